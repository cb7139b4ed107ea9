"""Trips: one trip picked out, and the curve from either end."""

import pandas as pd
import streamlit as st

from pages.parts import charts, columns, frame, maps, next_steps, show, tabs, trip_walk
from pages.parts.state import Session
from pages.parts.stepper import Focus
from pages.parts.widgets import control, number, pick, row_of, setting, share
from riskcore.attacks.risk import Risk
from riskcore.attacks.trips import follow_up
from riskcore.attacks.trips.outcome import STEPS, TripJoin
from riskcore.core.settings import Coarsening
from riskcore.core.stats import in_100, percent, spoken
from riskcore.review.assessment import Result

SAW = {"one-end": "One end of a trip", "both-ends": "Both ends"}
KNOWN, ACCEPTED, WITHHELD = "Known to the witness", "Accepted as unknown", "Withheld"
KEPT = {
    "name": "Trips that start in",
    "trips": "Trips",
    "widening": "Kept by widening %",
    "finest": "In the finest window %",
    "dropping": "Kept by dropping only %",
}


def screen(session: Session) -> None:
    with show.problems():
        result = session.result(TripJoin)
        outcome = session.outcome(TripJoin)
        show.finding(result)
        next_steps.draw(session, result)
        with st.container(), show.problems():
            if session.view.walking:
                trip_walk.walk(session, outcome).draw()
            else:
                picture(session, outcome, result)
        show.risk(session.risk(result))
        show.cost(result)
    tabs.of_attack(
        session,
        TripJoin,
        {
            "Where and when": where_and_when,
            "Witness and columns": witness_and_columns,
            "Flows": flows,
            "What is kept": what_is_kept,
        },
    )


def picture(session: Session, outcome: TripJoin, result: Result) -> None:
    left, right = st.columns([2, 1])
    answers = session.risk(result)
    with left:
        curve(outcome, result, answers)
    with right:
        show.worst_off(answers, follow_up.risk_by_area(outcome, None), session.label, "by place and time alone")


def curve(outcome: TripJoin, result: Result, answers: Risk) -> None:
    """Draw how many trips are picked out as a witness of either end knows more."""
    traces = []
    if before := outcome.unprotected:
        traces.append(charts.unprotected_curve(before.chart().values))
    steps = range(len(STEPS))
    marks = [(charts.BLUE, "circle"), (charts.AMBER, "square")]
    for witness, (colour, symbol) in zip(outcome.witnesses, marks, strict=True):
        style = {"mode": "lines+markers", "line": {"color": colour, "width": 3}, "hovertemplate": "%{y:.1%}"}
        traces.append(charts.dots(f"Saw the {witness.name}", steps, witness.picked_out, colour, symbol) | style)
    x = {"ticktext": [step.replace(" ", "<br>", 2).replace("+<br>", "+ ") for step in STEPS]}
    beyond = {f"{days}<br>days": learnt.value for days, learnt in outcome.sightings.items()}
    charts.steps_of_knowledge("trip curve", result, answers, traces, x, "Trips picked out", beyond)


# Where and when


def where_and_when(session: Session, outcome: TripJoin) -> None:
    left, right = st.columns(2)
    times = {name: f"{name} ({percent(rate)} picked out)" for name, rate in follow_up.risk_by_hours(outcome).items()}
    hours = right.selectbox(
        "Trips that start in", times, None, times.__getitem__, key="hours", placeholder="the whole day"
    )
    areas = follow_up.risk_by_area(outcome, hours)
    names = areas["name"].tolist()
    focus = Focus("trip area", session.review.inputs)
    chosen = row_of(names, focus.get(lambda: "")) or 0
    with right:
        rows = areas.assign(name=list(map(session.label, names)))
        headings = {"pi_unique": "Picked out %", "targets": "Of trips", "name": "Where"}
        pick("trip areas", rows, headings, chosen, lambda row: focus.choose(names[row]), height=320)
        if risk := follow_up.risk_with_other_columns(outcome):
            show.text(
                "This witness goes by place and time alone. "
                f"One who also uses the other columns picks out {in_100(risk)} trips on average."
            )
    with left:
        risk_map(session, outcome, hours, focus, areas.iloc[chosen] if names else None)


def risk_map(session: Session, outcome: TripJoin, hours: str | None, focus: Focus, area: pd.Series | None) -> None:
    mapped = follow_up.risk_by_zone(outcome, hours)
    if mapped is None:
        show.text(maps.ONLY_NAMES)
        return
    positions, zones = mapped

    def choose(zone: int) -> None:
        focus.choose(follow_up.area_of_zone(outcome, zones.iloc[zone]))

    tips = [f"{name}: {in_100(rate)} picked out" for name, rate in zones[["name", "pi_unique"]].to_numpy()]
    chosen = None if area is None else follow_up.area_shape(outcome, area)
    maps.risk_by_area(session, positions, "trip risk", zones.assign(tip=tips), outcome.knowledge.budget, choose, chosen)


# Witness and columns


def witness_and_columns(session: Session, outcome: TripJoin) -> None:
    with st.container(horizontal=True):
        setting(st.radio, "The witness saw", "review.facts.of_trips", options=SAW, format_func=SAW.get)
        number("Days on which one rider is seen", "review.facts.sightings", 1, 5, 1, width=220)
        share("Budget: picked out", "review.budget.pi_unique")
        share("Budget: guessed", "review.budget.pi_guess")
        share("Budget: worst off", "review.budget.pi_unique_area")
    names = outcome.source.table.attributes.columns
    if names.empty:
        return
    st.caption("A witness sees how many got in, but not the tip. The report lists each column that you accept.")
    with st.container(horizontal=True):
        for name in names:
            with st.container(width=215):
                one_column(session, outcome, name)
    if st.toggle("Show what each column gives away"):
        headings = {"column": "Column", "read": "Picked out by reading it %", "known": "By knowing its value %"}
        table = outcome.giveaways()
        show.table(table.assign(column=table["column"].map(spoken)), headings)
        st.caption("A duration, distance, fare or vehicle narrows a trip down even for a witness who never knew it.")


def one_column(session: Session, outcome: TripJoin, name: str) -> None:
    """Draw whether a column is known, accepted or withheld, and its bands."""
    dataset = outcome.source.dataset
    rule = outcome.release.coarsening(name)
    is_withheld = rule is not None and not rule.size

    def use(new_rule: Coarsening | None) -> None:
        session.use(dataset, session.review.controls.of(dataset).with_rule(name, new_rule))

    def choose(choice: str) -> None:
        if choice == WITHHELD:
            use(Coarsening(column=name, rule="prefix", size=0))
        elif is_withheld:
            use(None)
        for entry in session.review.of(dataset):
            columns.accept(session, entry, [name], [name] if choice == ACCEPTED else [])

    def band(width: int | None) -> None:
        use(None if width is None else Coarsening(column=name, rule="bands", size=width))

    if name in outcome.known:
        now = KNOWN
    elif is_withheld:
        now = WITHHELD
    else:
        now = ACCEPTED
    choices = KNOWN, ACCEPTED, WITHHELD
    control(st.selectbox, show.code(spoken(name)), now, choose, f"trip column {name}", options=choices)
    if now != WITHHELD and follow_up.holds_numbers(outcome.source, name):
        options = {"min_value": 1, "value": None, "label_visibility": "collapsed", "placeholder": "Width of bands"}
        control(st.number_input, "Band width", rule.size if rule else None, band, f"trip band {name}", **options)


# Flows


def flows(session: Session, outcome: TripJoin) -> None:
    mapped = follow_up.flows(outcome)
    if mapped is None:
        show.text(maps.ONLY_NAMES)
        return
    positions, table = mapped

    def arcs(side: str) -> maps.Shading:
        ends = table[["start", "end", side]].to_numpy()
        tips = [f"{start} to {end}: {trips:,.0f} trips" for start, end, trips in ends]
        weight = table[side] / max(table["before"].max(), 1)
        return maps.Shading(arcs=table.assign(weight=weight, tip=tips)[table[side] > 0])

    maps.before_and_after(session, positions, "flows", arcs("before"), arcs("after"))
    st.caption("The busiest flows between two zones. Those of fewer than 5 trips are not drawn.")


# What is kept


def what_is_kept(session: Session, outcome: TripJoin) -> None:
    if outcome.release.controls.k == 1:
        show.text("Nothing is widened or dropped until the suppression threshold is raised.")
        return
    left, right = st.columns([3, 2])
    with left:
        table = follow_up.kept_by_area(outcome)
        show.table(table.assign(name=table["name"].map(session.label)), KEPT)
    with right:
        show.table(outcome.release.windows, {"window_min": "Window, minutes", "trips": "Trips", "share": "Of all %"})
    st.caption(
        "A widened trip is dated by its start alone: its end time would tell that it began near a window's edge."
    )


frame.attack_page(TripJoin, screen)
