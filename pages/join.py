"""The join: one person picked out, and the escalation curve."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import streamlit as st

from pages.parts import bearings, charts, columns, frame, join_walk, maps, next_steps, show, tabs
from pages.parts.state import Session
from pages.parts.stepper import Focus
from pages.parts.widgets import control, guarded, number, pick, row_of, setting, share
from riskcore.attacks.curve import JoinResult
from riskcore.attacks.join import anonymity, follow_up, stronger
from riskcore.attacks.join.outcome import Join
from riskcore.attacks.join.targets import PRESETS
from riskcore.attacks.risk import Risk
from riskcore.core import areas
from riskcore.core.geo import Positions
from riskcore.core.settings import Coarsening, Preset
from riskcore.core.stats import Array, percent, spoken
from riskcore.protect.blur import DATE_PREFIXES
from riskcore.review.assessment import Result

MOST_ON_CURVE = 7  # with more steps, their names don't fit side by side
MOST_LISTED = 500
COLUMN_COSTS = {
    "name": "Column",
    "adds": "Adds %",
    "pi_unique": "So far %",
    "alone": "With only this %",
    "without": "With all but this %",
}
FIGURES = {
    "pi_unique": "Picked out",
    "pi_correct": "Picked out rightly",
    "pi_guess": "Won by a guess at random",
    "pi_marketer": "Expected by a marketer",
    "precision": "Single matches that are right",
    "pi_unique_present": "Picked out, of those in the release",
    "pi_inferred": "Sensitive value inferred",
}
AS_IT_IS, WITHHOLD, PREFIX, BANDS = "Leave as it is", "Withhold", "Codes to a prefix", "Numbers to bands"


def screen(session: Session) -> None:
    with show.problems():
        result = session.result(Join)
        join = session.outcome(Join)
        show.finding(result)
        next_steps.draw(session, result)
        with st.container(), show.problems():
            if session.view.walking:
                join_walk.walk(session, join).draw()
            else:
                picture(session, join, result)
        show.risk(session.risk(result))
        show.cost(result)
    depth = {"Every figure": every_figure, "Stronger attacks": stronger_attacks, "Familiar measures": familiar_measures}
    tabs.of_attack(
        session,
        Join,
        {
            "Adversary": adversary,
            "Who is exposed": who_is_exposed,
            "Columns": coarser_columns,
            "For specialists": tabs.one_of("join depth", depth),
        },
    )


def picture(session: Session, join: Join, result: Result) -> None:
    left, right = st.columns([2, 1])
    answers = session.risk(result)
    with left:
        escalation(join, result, answers)
    with right:
        show.worst_off(answers, join.by_area[0], session.label)


def escalation(join: Join, result: Result, answers: Risk) -> None:
    """Draw how many people are picked out as the adversary knows more."""
    if len(join.shown_curve) > MOST_ON_CURVE:
        charts.before_and_now(join, join.chart().topped_by(result.finding))
        return
    steps = range(len(join.shown_curve))
    traces = []
    if before := join.unprotected:
        traces.append(charts.unprotected_curve(before.chart().values[: len(steps)]))
    rates = np.array([step.pi_unique for step in join.shown_curve])
    low, high = np.array([step.intervals["pi_unique"] for step in join.shown_curve]).T
    spread = {"array": list(high - rates), "arrayminus": list(rates - low), "thickness": 1, "color": charts.BLUE}
    style = {"mode": "lines+markers", "line": {"color": charts.BLUE, "width": 4}, "error_y": spread}
    traces.append(charts.dots("Now", steps, rates, charts.BLUE, hovertemplate="%{y:.1%}") | style)
    x = charts.axis("The adversary knows", ticktext=[charts.wrapped(spoken(name), 10, 3) for name in join.step_names])
    charts.steps_of_knowledge("escalation", result, answers, traces, x, "People picked out")


# Adversary


def adversary(session: Session, join: Join) -> None:
    def start_from(preset: Preset) -> None:
        session.put("review.adversary", PRESETS[preset])

    left, right = st.columns([2, 3], gap="large")
    names = {preset: who.name for preset, who in PRESETS.items()}
    control(left.radio, "Start from", join.who.preset, start_from, "preset", options=list(names), format_func=names.get)
    with right:
        label = "Knows the address and, in this order"
        know = partial(session.put, "review.adversary.knows")
        control(st.multiselect, label, join.known, know, "knows", options=sorted(join.attributes), format_func=spoken)
        for entry in session.review.of(join.source.dataset):
            columns.accepted_attributes(session, entry)
        with st.container(horizontal=True):
            path = "review.adversary.assumed_radius_m"
            number("Radius they assume (m)", path, 0.0, None, 50.0, value=None, placeholder="the true one")
            share("Budget: picked out", "review.budget.pi_unique")
            share("Budget: guessed", "review.budget.pi_guess")
            share("Budget: in any area", "review.budget.pi_unique_area")
    if tables := session.review.of("targets"):
        columns.paired(session, tables[0])
        st.caption("The targets come from a table, with its own flaws. Remove it on the Data page to simulate them.")
    else:
        simulated_flaws(join)


def simulated_flaws(join: Join) -> None:
    coverage, skew, stale, absent, skew_by = st.columns(5)
    flaw = partial(setting, min_value=0.0, max_value=1.0, format="percent")
    flaw(coverage.slider, "Coverage", "review.adversary.coverage", min_value=0.01)
    flaw(skew.slider, "Unevenness of coverage", "review.adversary.skew")
    flaw(stale.slider, "Stale addresses", "review.adversary.stale_share")
    flaw(absent.slider, "Absent from the release", "review.adversary.absent_share", max_value=0.95)
    setting(skew_by.selectbox, "Skewed toward higher", "review.adversary.skew_by", options=join.attributes, index=None)


# Who is exposed


def who_is_exposed(session: Session, join: Join) -> None:
    places, times = join.by_area
    positions = join.source.original.table.positions
    shapes = follow_up.area_shapes(join)
    places = places.assign(name=area_names(session, positions, places["name"], shapes))
    focus = Focus("area", (join_walk.walk(session, join).focus.scope, join.release.controls, join.known))
    area = focus.get(lambda: 0)
    left, right = st.columns(2)
    with left:
        tips = [f"{percent(rate)} picked out. {name}" for rate, name in places[["pi_unique", "name"]].to_numpy()]
        rates = places.assign(shape=shapes["own"], tip=tips)
        budget = join.knowledge.budget
        maps.risk_by_area(session, positions, "risk by area", rates, budget, focus.choose, shapes["whole"][area])
    with right:
        headings = {"pi_unique": "Picked out %", "targets": "Of", "name": "Where"}
        pick("areas", places, headings, area, focus.choose, height=220)
        picked_out(session, join, places["members"][area])
    if len(times):
        worst = times.assign(name=times["name"].map(spoken)).head(5)
        show.table(worst, areas.HEADINGS | {"name": "The worst times of day"})


def area_names(session: Session, positions: Positions, names: pd.Series, shapes: pd.DataFrame) -> pd.Series:
    """Return the areas' names, with the nearest place before that of each square whose targets lie close together."""
    compact = shapes.dropna()
    middles = replace(positions, x=compact["x"].to_numpy(), y=compact["y"].to_numpy())
    nearest = pd.Series(bearings.of(session, positions).names(middles), compact.index, str)
    nearest = nearest.reindex(names.index, fill_value="")
    return (nearest + ": " + names.str.partition(",")[0]).where(nearest != "", names)


def picked_out(session: Session, join: Join, members: Array) -> None:
    people = follow_up.picked_out(join, members)
    show.text(f"Picked out in the chosen area: {len(people):,}. Click one to follow them in the walk-through.")
    people = people.head(MOST_LISTED)
    targets = people["target"].tolist()
    headings = {"name": "Person"} if join.truth is None else {"name": "Person", "right": "Rightly"}
    rows = people.assign(name=join_walk.people(session, join, targets))
    walk = join_walk.walk(session, join)
    followed = row_of(targets, walk.example())
    pick("people", rows, headings, followed, lambda row: walk.follow(targets[row]), height=220)


# Columns


def coarser_columns(session: Session, join: Join) -> None:
    costs = follow_up.column_costs(join)
    show.text("How many each column picks out, beside the address. The most telling comes first.")
    show.table(costs.assign(name=costs["attribute"].map(spoken)), COLUMN_COSTS)
    order = "review.adversary.knows", tuple(costs["attribute"])
    st.button("Let the adversary know them in this order", on_click=guarded(session.put), args=order)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if column := st.selectbox("Coarsen a column", list(join.source.table.attributes.columns), format_func=spoken):
            coarsen(session, join, column)


def coarsen(session: Session, join: Join, column: str) -> None:
    """Draw the choice of one column's rule."""
    dataset = join.source.dataset

    def use(rule: Coarsening | None) -> None:
        session.use(dataset, session.review.controls.of(dataset).with_rule(column, rule))

    now = join.release.coarsening(column)
    rules = {AS_IT_IS: None, WITHHOLD: Coarsening(column=column, rule="prefix", size=0)}
    if not join.source.table.is_time(column):
        rules[PREFIX] = Coarsening(column=column, rule="prefix", size=3)
        if follow_up.can_be_banded(join, column) or (now and now.rule == "bands"):
            rules[BANDS] = Coarsening(column=column, rule="bands", size=10)
    elif column not in join.source.table.clocks:
        for unit, size in DATE_PREFIXES.items():
            rules[f"Keep the {unit}"] = Coarsening(column=column, rule="prefix", size=size)
    chosen = next((name for name, rule in rules.items() if rule == now), rule_name(now))
    control(st.selectbox, "How", chosen, lambda name: use(rules[name]), "coarsen how", options=list(rules))
    if now and now.size and PREFIX in rules:
        label = "Band width" if now.rule == "bands" else "Characters kept"
        control(st.number_input, label, now.size, lambda size: use(now.replace(size=size)), "coarsen size", min_value=1)


def rule_name(rule: Coarsening | None) -> str:
    if rule is None:
        return AS_IT_IS
    if not rule.size:
        return WITHHOLD
    return BANDS if rule.rule == "bands" else PREFIX


# For specialists


def every_figure(session: Session, join: Join) -> None:
    def with_interval(step: JoinResult, figure: str) -> str | None:
        rate = getattr(step, figure)
        if rate is None:
            return None
        low, high = step.intervals[figure]
        return f"{percent(rate)} ({percent(low)} to {percent(high)})"

    rows = {name: [with_interval(step, figure) for step in join.shown_curve] for figure, name in FIGURES.items()}
    rows["Median candidates"] = [f"{step.median_candidates:,g}" for step in join.shown_curve]
    rows["Targets with no candidate"] = [f"{step.targets_with_no_candidate:,}" for step in join.shown_curve]
    st.dataframe(pd.DataFrame(rows, list(map(spoken, join.step_names))).T.dropna(how="all"), placeholder="–")
    base = f"Shares of all {len(join.targets):,} targets, with 95 % intervals, against {len(join.records):,} records."
    show.text(f"{base} These count candidates. The verdict takes the best of this and the stronger attacks.")
    if group := join.worst_subgroup:
        rate = f"{percent(group['pi_unique'])} of {group['targets']:,} targets picked out"
        value = join_walk.value(session, join, group["attribute"], group["value"])
        show.text(f"The worst subgroup has {spoken(group['attribute'])} {value}, with {rate}.")


def stronger_attacks(session: Session, join: Join) -> None:
    show.table(follow_up.strategies(join), stronger.HEADINGS)
    st.caption(
        "Ranking names a record that holds two thirds of the likelihood under the mask. Elimination gives each record "
        "to at most one target. Averaging needs several points per pseudonym. Any of them can turn a pass into a fail."
    )


def familiar_measures(session: Session, join: Join) -> None:
    if not join.anonymity:
        show.text("No record is left to measure.")
        return
    show.table(pd.DataFrame([vars(join.anonymity)]), anonymity.HEADINGS, anonymity.TIPS)
    st.caption(f"A class shares a square of {join.release.blur.cell_m:,g} m, or a zone, and every attribute.")
    k = follow_up.spatial_k(join)
    tip = "How many addresses are as close to a masked point as its true one."
    show.figures(
        [
            ("worst spatial k", f"{k.worst:,}", tip),
            ("mean spatial k", f"{k.mean:,.1f}", tip),
            (f"records under k = {follow_up.SMALL_SPATIAL_K}", percent(k.share_small), tip),
        ]
    )
    if not session.review.of("addresses"):
        st.caption("Addresses are the data's own positions. An address file would count more.")


frame.attack_page(Join, screen)
