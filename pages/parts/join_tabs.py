"""The join's curve, and the depth below it."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import streamlit as st

from pages.parts import bearings, charts, data_panel, join_walk, maps, panels, show, stepper
from pages.parts.frame import Panel
from pages.parts.state import Session, control, guarded, number, setting
from riskcore.attacks.curve import JoinResult
from riskcore.attacks.join import anonymity, follow_up, stronger
from riskcore.attacks.join.outcome import Join
from riskcore.attacks.join.targets import PRESETS
from riskcore.core import areas
from riskcore.core.settings import Coarsening
from riskcore.core.stats import percent, spoken

FIGURES = {
    "pi_unique": "Picked out",
    "pi_correct": "Picked out rightly",
    "pi_guess": "Won by guessing",
    "pi_marketer": "Expected by a marketer",
    "precision": "Single matches that are right",
    "pi_unique_present": "Picked out, of those in the release",
    "pi_inferred": "Sensitive value inferred",
}
MOST_ON_CURVE = 5  # with more steps, their names don't fit side by side
LISTED = 500
COLUMN_COSTS = {
    "adds": "Adds %",
    "pi_unique": "So far %",
    "alone": "With only this %",
    "without": "With all but this %",
}
FLAWS = {"skew": "Unevenness of coverage", "stale_share": "Stale addresses", "absent_share": "Absent from the release"}


def escalation(session: Session, join: Join) -> None:
    result = session.result(Join)
    if len(join.shown_curve) > MOST_ON_CURVE:
        charts.before_and_now(join, join.chart().topped_by(result.finding))
        return
    steps, traces = list(range(len(join.shown_curve))), []
    if before := join.unprotected:
        grey = {"color": charts.GREY, "dash": "dot"}
        traces.append(charts.line("Unprotected", steps, before.chart().values[: len(steps)], line=grey))
    rates = np.array([step.pi_unique for step in join.shown_curve])
    low, high = np.array([step.intervals["pi_unique"] for step in join.shown_curve]).T
    spread = {"array": list(high - rates), "arrayminus": list(rates - low), "thickness": 1, "color": charts.BLUE}
    style = {"mode": "lines+markers", "line": {"color": charts.BLUE, "width": 4}, "error_y": spread}
    traces.append(charts.dots("Now", steps, rates, charts.BLUE, hovertemplate="%{y:.1%}") | style)
    x = charts.axis("The adversary knows", ticktext=[charts.wrapped(spoken(name), 10, 3) for name in join.step_names])
    charts.steps_of_knowledge("escalation", result, traces, x, "People picked out")


def adversary(session: Session, join: Join) -> None:
    left, right = st.columns([2, 3], gap="large")
    names = {preset: who.name for preset, who in PRESETS.items()}

    def start_from(preset: str) -> None:
        session.put("review.adversary", PRESETS[preset])  # type: ignore[index]

    control(left.radio, "Start from", join.who.preset, start_from, "preset", options=list(names), format_func=names.get)
    with right:
        know, options = partial(session.put, "review.adversary.knows"), sorted(join.attributes)
        control(
            st.multiselect,
            "Knows the address and, in this order",
            join.known,
            know,
            "knows",
            options=options,
            format_func=spoken,
        )
        for entry in session.review.of("points"):
            data_panel.accepted_columns(session, entry)
        with st.container(horizontal=True):
            number(
                "Radius they assume (m)",
                "review.adversary.assumed_radius_m",
                0.0,
                None,
                50.0,
                value=None,
                placeholder="the true one",
            )
            panels.share(session, "Budget: picked out", "review.budget.pi_unique")
            panels.share(session, "Budget: guessed", "review.budget.pi_guess")
            panels.share(session, "Budget: in any area", "review.budget.pi_unique_area")
    if session.review.of("targets"):
        data_panel.paired_columns(session, session.review.of("targets")[0])
        st.caption("The targets come from a table, with its own flaws. Remove it on the Data page to simulate them.")
        return
    first, *columns, last = st.columns(5)
    setting(first.slider, "Coverage", "review.adversary.coverage", min_value=0.01, max_value=1.0, format="percent")
    for column, (name, label) in zip(columns, FLAWS.items(), strict=True):
        most = 0.95 if name == "absent_share" else 1.0
        setting(column.slider, label, f"review.adversary.{name}", min_value=0.0, max_value=most, format="percent")
    setting(last.selectbox, "Skewed toward higher", "review.adversary.skew_by", options=join.attributes, index=None)


def every_figure(session: Session, join: Join) -> None:
    def with_interval(step: JoinResult, figure: str) -> str | None:
        rate = getattr(step, figure)
        return None if rate is None else "{} ({} to {})".format(*map(percent, (rate, *step.intervals[figure])))

    rows = {name: [with_interval(step, figure) for step in join.shown_curve] for figure, name in FIGURES.items()}
    rows["Median candidates"] = [f"{step.median_candidates:,g}" for step in join.shown_curve]
    rows["Targets with no candidate"] = [f"{step.targets_with_no_candidate:,}" for step in join.shown_curve]
    st.dataframe(pd.DataFrame(rows, list(map(spoken, join.step_names))).T.dropna(how="all"), placeholder="–")
    show.text(f"{len(join.records):,} records against {len(join.targets):,} targets, with 95 % intervals.")
    if group := join.worst_subgroup:
        rate = f"{percent(group['pi_unique'])} of {group['targets']:,} targets picked out"
        value = join_walk.value(session, join, group["attribute"], group["value"])
        show.text(f"The worst subgroup has {spoken(group['attribute'])} {value}, with {rate}.")


def familiar_measures(session: Session, join: Join) -> None:
    if not join.anonymity:
        show.text("No record is left to measure.")
        return
    show.table(pd.DataFrame([vars(join.anonymity)]), anonymity.HEADINGS, anonymity.TIPS)
    st.caption(f"A class shares a square of {join.release.blur.cell_m:,g} m, or a zone, and every attribute.")
    k, tip = join.hiding_places["spatial_k"], "How many addresses are as close to a masked point as its true one."
    worst, mean = ("worst spatial k", f"{k.min():,}", tip), ("mean spatial k", f"{k.mean():,.1f}", tip)
    show.figures([worst, mean, ("records under k = 5", percent((k < 5).mean()), tip)])
    if not session.review.of("addresses"):
        st.caption("Addresses are the data's own positions. An address file would count more.")


def stronger_attacks(session: Session, join: Join) -> None:
    step = join.curve[len(join.known)]
    counting = stronger.Stronger("Counting candidates", step.pi_unique, step.pi_correct)
    show.table(pd.DataFrame([vars(counting), *join.every_attack]), stronger.HEADINGS)
    st.caption(
        "Ranking names a record that holds two thirds of the likelihood under the mask. Elimination gives each record "
        "to at most one target. Averaging needs several points per pseudonym. Any of them can turn a pass into a fail."
    )


def columns(session: Session, join: Join) -> None:
    costs = follow_up.column_costs(join)
    show.text("How many people each column picks out, beside the address. The most telling comes first.")
    show.table(costs.assign(name=costs["attribute"].map(spoken)), {"name": "Column", **COLUMN_COSTS})
    order = "review.adversary.knows", tuple(costs["attribute"])
    st.button("Let the adversary know them in this order", on_click=guarded(session.put), args=order)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if column := st.selectbox("Coarsen a column", list(join.source.table.attributes.columns), format_func=spoken):
            _coarsen(session, join, column)


def _coarsen(session: Session, join: Join, column: str) -> None:
    now, withheld = join.release.coarsening(column), Coarsening(column=column, rule="prefix", size=0)
    ways = {"Leave as it is": None, "Withhold": withheld}
    if not join.source.table.is_time(column):
        ways["Codes to a prefix"] = withheld.replace(size=3)
        labels = join.source.table.attributes[column].cat.categories
        if pd.to_numeric(labels, errors="coerce").notna().any() or (now and now.rule == "bands"):
            ways["Numbers to bands"] = withheld.replace(rule="bands", size=10)

    def use(rule: Coarsening | None) -> None:
        session.put("review.controls.points", session.review.controls.of("points").with_rule(column, rule))

    way = list(ways)[0 if now is None else 1 if not now.size else 3 if now.rule == "bands" else 2]
    control(st.selectbox, "How", way, lambda name: use(ways[name]), "coarsen how", options=list(ways))
    if now and now.size:
        label = "Band width" if now.rule == "bands" else "Characters kept"
        control(st.number_input, label, now.size, lambda size: use(now.replace(size=size)), "coarsen size", min_value=1)


def by_radius(session: Session, join: Join) -> None:
    if join.source.finished:
        show.text("A finished release has one radius. Load the source data to try others.")
        return
    if join.source.placed and join.source.placed is join.source.zones:
        show.text("Zones take the place of the mask. Raise the threshold, or try coarser columns.")
        return
    with st.spinner("Trying every radius"):
        curve = follow_up.radius_curve(join).set_index("radius_m")
    risk, now = curve["pi_unique"], [join.release.controls.blur.radius_m]
    passing = curve.index[curve["verdict"] == "pass"][:1]
    show.text(
        f"The smallest radius that passes is {passing[0]:,g} m." if len(passing) else "No radius up to 2,000 m passes."
    )
    for radius_m in passing.drop(now, errors="ignore"):
        st.button(
            f"Use {radius_m:,g} m",
            on_click=guarded(session.put),
            args=("review.controls.points.blur.radius_m", radius_m),
        )
    traces = [
        charts.line("Picked out", risk.index, risk, mode="lines+markers"),
        charts.dots("Now", now, risk[now], charts.AMBER, "diamond", 16),
        charts.dots("Smallest that passes", passing, risk[passing], charts.GREEN, "star", 18),
    ]
    limit = join.knowledge.budget.pi_unique, "Budget"
    charts.draw("radius", traces, x=charts.axis("Mask radius (m)"), y=charts.share_axis(), limit=limit)


def who_is_exposed(session: Session, join: Join) -> None:
    (places, times), positions = join.by_area, (join.source.original).table.positions
    shapes, limit = follow_up.area_shapes(join), join.knowledge.budget.pi_unique_area
    compact = shapes.dropna()
    around = bearings.of(session, positions).names(
        replace(positions, x=compact["x"].to_numpy(), y=compact["y"].to_numpy())
    )
    around = pd.Series([name and f"{name}: " for name in around], compact.index, str).reindex(
        places.index, fill_value=""
    )
    places = places.assign(name=(around + places["name"].str.partition(",")[0]).where(around != "", places["name"]))
    scope = join_walk.scope(session), join.release.controls, join.known
    area, choose = stepper.followed("area", scope, lambda: 0, lambda _: False), partial(stepper.follow, "area", scope)
    tips = [f"{percent(rate)} picked out. {name}" for rate, name in places[["pi_unique", "name"]].to_numpy()]
    found = places.assign(value=places["pi_unique"], ringed=places["low"] > limit, tip=tips)
    left, right = st.columns(2)
    with left:
        own, chosen = shapes["own"].to_numpy(), shapes["whole"][area]
        maps.draw_zones(session, positions, "risk by area", own, found, None, 480, choose, chosen)
        maps.legend(
            "Picked out", "0", "100 %", f"Outlined: over the budget of {percent(limit)} for an area. Click one."
        )
    with right:
        panels.pick(
            "areas", places, {"pi_unique": "Picked out %", "targets": "Of", "name": "Where"}, area, choose, height=220
        )
        _picked_out(session, join, area)
    if len(times):
        show.table(
            times.assign(name=times["name"].map(spoken)).head(5), areas.HEADINGS | {"name": "The worst times of day"}
        )


def _picked_out(session: Session, join: Join, area: int) -> None:
    people = follow_up.picked_out(join, join.by_area[0]["members"][area])
    show.text(f"Picked out in the chosen area: {len(people):,}. Click one to follow them in the walk-through above.")
    targets = people["target"].head(LISTED).tolist()
    rows = people.head(LISTED).assign(name=join_walk.person(session, join, targets))
    headings = {"name": "Person"} | ({} if join.truth is None else {"right": "Rightly"})
    followed = join_walk.followed(session, join)

    def follow(row: int) -> None:
        stepper.follow(join.key, join_walk.scope(session), targets[row])

    panels.pick("people", rows, headings, targets.index(followed) if followed in targets else None, follow, height=220)


TABS: dict[str, Panel[Join]] = {
    "Adversary": adversary,
    "Who is exposed": who_is_exposed,
    "What would help": panels.OneOf("join help", {"A wider mask": by_radius, "Coarser columns": columns}),
    "For specialists": panels.OneOf(
        "join depth",
        {"Every figure": every_figure, "Stronger attacks": stronger_attacks, "Familiar measures": familiar_measures},
    ),
}
