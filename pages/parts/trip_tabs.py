"""The trips' curve and map, and the depth below them."""

from functools import partial

import numpy as np
import pandas as pd
import streamlit as st

from pages.parts import charts, maps, panels, show, stepper, uploads
from pages.parts.state import Session, control, setting
from riskcore.attacks.trips import follow_up
from riskcore.attacks.trips.outcome import STEPS, TripJoin
from riskcore.core.settings import Coarsening
from riskcore.core.stats import in_100, percent, spoken

SAW = {"one-end": "One end of a trip", "both-ends": "Both ends"}
NO_MAP = "These zones are only names, so there is no map. Add their polygons on the Data page."
WAYS = ("Known to the witness", "Accepted as unknown", "Withheld")


def curve(session: Session, result: TripJoin) -> None:
    steps, traces = list(range(len(STEPS))), []
    if before := result.unprotected:
        shares = before.chart().values
        traces.append(charts.line("Unprotected", steps, shares, line={"color": charts.GREY, "dash": "dot"}))
    for witness, colour, symbol in zip(
        result.witnesses, (charts.BLUE, charts.AMBER), ("circle", "square"), strict=True
    ):
        style = {"mode": "lines+markers", "line": {"color": colour, "width": 3}, "hovertemplate": "%{y:.1%}"}
        traces.append(charts.dots(f"Saw the {witness.name}", steps, witness.picked_out, colour, symbol, **style))
    x = {"ticktext": [step.replace(" ", "<br>", 2).replace("+<br>", "+ ") for step in STEPS]}
    groups = pd.concat(attempt.by_group for attempt in follow_up.deciding(result))
    area = next(iter(groups.nlargest(1, "low")["pi_unique"].clip(upper=1)), None)
    charts.steps_of_knowledge("trip curve", session.result(TripJoin), traces, x, "Trips picked out", area)


def witness_and_columns(session: Session, result: TripJoin) -> None:
    with st.container(horizontal=True):
        setting(st.radio, "The witness saw", "review.facts.of_trips", options=SAW, format_func=SAW.get)
        panels.share(session, "Budget: picked out", "review.budget.pi_unique")
        panels.share(session, "Budget: guessed", "review.budget.pi_guess")
        panels.share(session, "Budget: in any area or hour", "review.budget.pi_unique_area")
    if not len(names := result.source.table.attributes.columns):
        return
    st.caption("A witness sees how many got in, but not the tip. The report lists each column that you accept.")
    with st.container(horizontal=True):
        for name in names:
            with st.container(width=215):
                _column(session, result, name)
    if st.toggle("Show what each column gives away"):
        headings = {"column": "Column", "read": "Picked out by reading it %", "known": "By knowing its value %"}
        table = result.giveaways()
        show.table(table.assign(column=table["column"].map(spoken)), headings)
        st.caption("A duration, distance, fare or vehicle narrows a trip down even for a witness who never knew it.")


def _column(session: Session, result: TripJoin, name: str) -> None:
    rule = result.release.coarsening(name)

    def use(size: int | None, how: str = "bands") -> None:
        new = None if size is None else Coarsening.model_validate({"column": name, "rule": how, "size": size})
        session.put("review.controls.trips", session.review.controls.of("trips").with_rule(name, new))

    def choose(way: str) -> None:
        if way == WAYS[2] or (rule and not rule.size):
            use(0 if way == WAYS[2] else None, "prefix")
        for entry in session.review.of("trips"):
            accepted = [other for other in entry.accepted if other != name] + ([name] if way == WAYS[1] else [])
            uploads.replace_input(session, entry, entry.replace(accepted=accepted))

    way = WAYS[0 if name in result.known else 2 if rule and not rule.size else 1]
    control(st.selectbox, show.code(spoken(name)), way, choose, f"trip column {name}", options=WAYS)
    if way != WAYS[2] and follow_up.holds_numbers(result.source, name):
        width = partial(control, st.number_input, min_value=1, value=None, label_visibility="collapsed")
        width("Band width", rule and rule.size, use, f"trip band {name}", placeholder="Width of bands")


def where_and_when(session: Session, result: TripJoin) -> None:
    (left, right), by_hours = st.columns(2), follow_up.risk_by_hours(result)
    times = {name: f"{name} ({percent(rate)} picked out)" for name, rate in by_hours.items()}
    hours = right.selectbox(
        "Trips that start in", times, None, times.__getitem__, key="hours", placeholder="the whole day"
    )
    table, scope = follow_up.risk_by_area(result, hours), session.review.inputs
    names, name = table["name"].tolist(), stepper.followed("trip area", scope, str, bool)
    row, choose = names.index(name) if name in names else 0, partial(stepper.follow, "trip area", scope)
    with right:
        rows = table.assign(name=list(map(session.label, names)))
        headings = {"pi_unique": "Picked out %", "targets": "Of trips", "name": "Where"}
        panels.pick("trip areas", rows, headings, row, lambda row: choose(names[row]), height=320)
        if (best := result.attempts[0]).pi_unique > max(one.pi_unique for one in follow_up.deciding(result)):
            more = f"One who also uses the other columns picks out {in_100(best.pi_unique)} trips on average."
            show.text(f"This witness goes by place and time alone. {more}")
    with left:
        if (found := follow_up.risk_by_zone(result, hours)) is None:
            show.text(NO_MAP)
            return
        (positions, zones), limit = found, result.knowledge.budget.pi_unique_area
        tips = [f"{name}: {in_100(rate)} picked out" for name, rate in zones[["name", "pi_unique"]].to_numpy()]
        drawn = pd.DataFrame({"value": zones["pi_unique"], "ringed": zones["low"] > limit, "tip": tips})

        def click(zone: int) -> None:
            choose(follow_up.area_of_zone(result, zones.iloc[zone]))

        chosen = follow_up.area_shape(result, table.iloc[row]) if names else None
        maps.draw_zones(session, positions, "trip risk", zones["shape"].to_numpy(), drawn, None, 480, click, chosen)
        maps.legend(
            "Picked out", "0", "100 %", f"Outlined: over the budget of {percent(limit)} for an area. Click one."
        )


def flows(session: Session, result: TripJoin) -> None:
    if (found := follow_up.flows(result)) is None:
        show.text(NO_MAP)
        return
    positions, table = found
    for column, (title, name) in zip(
        st.columns(2), {"In the source": "before", "As published": "after"}.items(), strict=True
    ):
        tips = [
            f"{start} to {end}: {trips:,.0f} trips" for start, end, trips in table[["start", "end", name]].to_numpy()
        ]
        arcs = table.assign(weight=table[name] / max(table["before"].max(), 1), tip=tips)[table[name] > 0]
        with column:
            st.markdown(f"**{title}**")
            nothing = pd.DataFrame(columns=["value", "ringed", "tip"])
            maps.draw_zones(session, positions, f"flows {name}", np.zeros(0, object), nothing, arcs)
    st.caption("The busiest flows between two zones. Those of fewer than 5 trips are not drawn.")


def what_is_kept(session: Session, result: TripJoin) -> None:
    if result.release.controls.k == 1:
        show.text("Nothing is widened or dropped until the suppression threshold is raised.")
        return
    headings = {"name": "Trips that start in", "trips": "Trips", "widening": "Kept by widening %"}
    headings |= {"finest": "In the finest window %", "dropping": "Kept by dropping only %"}
    left, right = st.columns([3, 2])
    with left:
        table = follow_up.kept_by_area(result)
        show.table(table.assign(name=table["name"].map(session.label)), headings)
    with right:
        show.table(result.release.windows, {"window_min": "Window, minutes", "trips": "Trips", "share": "Of all %"})
    st.caption(
        "A widened trip is dated by its start alone: its end time would tell that it began near a window's edge."
    )


TABS = {
    "Where and when": where_and_when,
    "Witness and columns": witness_and_columns,
    "Flows": flows,
    "What is kept": what_is_kept,
}
