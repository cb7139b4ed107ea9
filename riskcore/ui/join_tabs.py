"""The join's curve, and the depth below it."""

from functools import partial

import numpy as np
import pandas as pd
import streamlit as st

from riskcore.attacks import areas
from riskcore.attacks.curve import JoinResult
from riskcore.attacks.join import anonymity, follow_up, stronger
from riskcore.attacks.join.outcome import Join
from riskcore.attacks.join.targets import PRESETS
from riskcore.review.options import with_rule
from riskcore.settings import Coarsening
from riskcore.stats import percent
from riskcore.ui import charts, data_panel, maps, show
from riskcore.ui.state import Session, control, guarded, number, setting

FIGURES = {
    "pi_unique": ("Picked out", charts.BLUE, "circle"),
    "pi_correct": ("Picked out rightly", charts.GREEN, "diamond"),
    "pi_guess": ("Won by guessing", charts.AMBER, "square"),
    "pi_marketer": ("Expected by a marketer", charts.PURPLE, "triangle-up"),
    "precision": ("Single matches that are right", "#444", "x"),
}
MORE_FIGURES = {"pi_unique_present": "Picked out, of those in the release", "pi_inferred": "Sensitive value inferred"}
COLUMN_COSTS = {
    "adds": "Adds %",
    "pi_unique": "So far %",
    "alone": "With only this %",
    "without": "With all but this %",
}
FLAWS = {"skew": "Skew of coverage", "stale_share": "Stale addresses", "absent_share": "Absent from the release"}


def escalation(session: Session, join: Join) -> None:
    steps, budget, traces = list(range(len(join.shown_curve))), join.knowledge.budget.pi_unique, []
    if before := join.unprotected:
        traces.append(
            charts.line(
                "Unmasked", steps, before.chart().values[: len(steps)], line={"color": charts.GREY, "dash": "dot"}
            )
        )
    for figure, (name, colour, symbol) in FIGURES.items():
        rates = np.array([getattr(step, figure) for step in join.shown_curve], float)
        low, high = np.array([step.intervals.get(figure, (np.nan, np.nan)) for step in join.shown_curve]).T
        trace = charts.dots(name, steps, rates, colour, symbol, mode="lines+markers", line={"color": colour})
        trace["error_y"] = {
            "array": list(high - rates),
            "arrayminus": list(rates - low),
            "thickness": 1,
            "color": colour,
        }
        trace |= {"hovertemplate": "%{y:.1%}", "visible": figure in ("pi_unique", "pi_correct") or "legendonly"}
        if figure == "pi_unique":
            trace |= {"mode": "lines+markers+text", "text": list(map(percent, rates)), "textposition": "top center"}
            trace |= {"line": {"color": colour, "width": 4}, "textfont": {"color": colour, "size": 14}, "zorder": 1}
        traces += [] if np.isnan(rates).all() else [trace]
    beyond = {"type": "rect", "yref": "paper", "y0": 0, "y1": 1, "x0": len(join.known) + 0.5, "x1": len(steps)}
    beyond |= {"layer": "below", "fillcolor": "#f1f2f5", "line": {"width": 0}, "name": "Beyond this adversary"}
    layout = {"shapes": [beyond | {"showlegend": True}] if len(join.known) < len(steps) - 1 else []}
    x = {"tickvals": steps, "ticktext": list(map(charts.plain, join.step_names)), "range": [-0.4, len(steps) - 0.6]}
    y, limit = charts.share_axis("Share of targets"), (budget, f"Budget {percent(budget)}")
    charts.draw("escalation", traces, x=x, y=y, limit=limit, height=370, layout=layout)


def adversary(session: Session, join: Join) -> None:
    left, right = st.columns([2, 3], gap="large")
    names = {preset: who.name for preset, who in PRESETS.items()}

    def start_from(preset: str) -> None:
        session.put("review.adversary", PRESETS[preset])  # type: ignore[index]

    control(left.radio, "Start from", join.who.preset, start_from, "preset", options=list(names), format_func=names.get)
    with right:
        know, options = partial(session.put, "review.adversary.knows"), sorted(join.attributes)
        control(st.multiselect, "Knows the address and, in this order", join.known, know, "knows", options=options)
        for entry in session.review.of("points"):
            data_panel.accepted_columns(session, entry)
        with st.container(horizontal=True):
            number("Radius they assume (m)", "review.adversary.assumed_radius_m", 0.0, None, 50.0, value=None)
            number("Budget: share picked out", "review.budget.pi_unique", 0.0, 1.0, 0.01)
            number("Budget: share guessed", "review.budget.pi_guess", 0.0, 1.0, 0.01)
            number("Budget: in any area", "review.budget.pi_unique_area", 0.0, 1.0, 0.01)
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

    names = {figure: name for figure, (name, _, _) in FIGURES.items()} | MORE_FIGURES
    rows = {name: [with_interval(step, figure) for step in join.shown_curve] for figure, name in names.items()}
    rows["Median candidates"] = [f"{step.median_candidates:,g}" for step in join.shown_curve]
    rows["Targets with no candidate"] = [f"{step.targets_with_no_candidate:,}" for step in join.shown_curve]
    st.dataframe(pd.DataFrame(rows, join.step_names).T.dropna(how="all"), placeholder="–")
    show.text(f"{len(join.records):,} records against {len(join.targets):,} targets, with 95 % intervals.")
    if group := join.worst_subgroup:
        rate = f"{percent(group['pi_unique'])} of {group['targets']:,} targets picked out"
        show.text(f"Worst subgroup: {group['attribute']} = {group['value']}, with {rate}.")
    if join.anonymity:
        show.table(pd.DataFrame([vars(join.anonymity)]), anonymity.HEADINGS, anonymity.TIPS)
        st.caption(f"A class shares a square of {session.review.controls.blur.cell_m:,g} m and every attribute.")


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
    show.table(costs, {"attribute": "Worst-case order", **COLUMN_COSTS})
    order = "review.adversary.knows", tuple(costs["attribute"])
    st.button("Use the worst-case order", on_click=guarded(session.put), args=order)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if column := st.selectbox("Coarsen a column", list(join.source.table.attributes.columns)):
            _coarsen(session, join, column)


def _coarsen(session: Session, join: Join, column: str) -> None:
    now, withheld = join.release.coarsening(column), Coarsening(column=column, rule="prefix", size=0)
    ways = {"Leave as it is": None, "Withhold": withheld}
    if not join.source.table.is_time(column):
        ways["Numbers to bands"] = withheld.replace(rule="bands", size=10)
        ways["Codes to a prefix"] = withheld.replace(size=3)

    def use(rule: Coarsening | None) -> None:
        session.put("review.controls", with_rule(session.review.controls, column, rule))

    way = list(ways)[0 if now is None else 1 if not now.size else 2 if now.rule == "bands" else 3]
    control(st.selectbox, "How", way, lambda name: use(ways[name]), "coarsen how", options=list(ways))
    if now and now.size:
        label = "Band width" if now.rule == "bands" else "Characters kept"
        control(st.number_input, label, now.size, lambda size: use(now.replace(size=size)), "coarsen size", min_value=1)


def by_radius(session: Session, join: Join) -> None:
    if join.source.finished:
        show.text("A finished release has one radius. Load the source data to try others.")
        return
    with st.spinner("Trying every radius"):
        curve = follow_up.radius_curve(join).set_index("radius_m")
    risk, now = curve["pi_unique"], [session.review.controls.blur.radius_m]
    passing = curve.index[curve["verdict"] == "pass"][:1]
    show.text(
        f"The smallest radius that passes is {passing[0]:,g} m." if len(passing) else "No radius up to 2,000 m passes."
    )
    traces = [
        charts.line("Picked out", risk.index, risk, mode="lines+markers"),
        charts.dots("Now", now, risk[now], charts.AMBER, "diamond", 16),
        charts.dots("Smallest that passes", passing, risk[passing], charts.GREEN, "star", 18),
    ]
    limit = join.knowledge.budget.pi_unique, "Budget"
    charts.draw("radius", traces, x=charts.axis("Mask radius (m)"), y=charts.share_axis(), limit=limit)


def who_is_exposed(session: Session, join: Join) -> None:
    (places, times), positions = join.by_area, join.source.table.positions
    grid, members = maps.backdrop(positions).grid, places.explode("members")
    members["cell"] = grid.cells(join.targets.positions[members["members"].to_numpy(int)])
    found = members.drop_duplicates("cell")
    found = found[found["cell"].isin(maps.backdrop(positions).density.index)]
    tips = [f"{percent(rate)} picked out in {name}" for rate, name in found[["pi_unique", "name"]].to_numpy()]
    left, right = st.columns([3, 2], gap="large")
    with left:
        maps.draw(
            session,
            positions,
            "risk by area",
            grid,
            found.assign(value=found["pi_unique"], solid=True, ringed=False, tip=tips),
        )
        maps.legend(
            "Picked out", "0", "100 %", f"Each square has its worst area's rate. An area holds {areas.ENOUGH} targets."
        )
        show.table(pd.concat([places.head(5), times.head(5)]), areas.HEADINGS)
    if not len(join.records):
        return
    with right:
        k, outliers = join.hiding_places["spatial_k"], join.hiding_places.head(100)
        tip = "How many addresses are as close to a masked point as its true one."
        worst, mean = ("worst spatial k", f"{k.min():,}", tip), ("mean spatial k", f"{k.mean():,.1f}", "")
        show.figures([worst, mean, ("records under k = 5", percent((k < 5).mean()), "")])
        rows = [session.shown("Record", f"row {row}") for row in outliers["row"]]
        show.table(outliers.assign(row=rows), anonymity.PLACE_HEADINGS | {"row": "The most isolated"}, height=290)
        if not session.review.of("addresses"):
            st.caption("Addresses are the data's own positions. An address file would count more.")


def one_target(session: Session, join: Join) -> None:
    sizes, (left, right) = join.counts.candidates, st.columns([2, 3], gap="large")
    target = left.number_input(
        "Target number", 1, len(sizes), key="target", help="From the top of the adversary's table."
    )
    later = target + np.flatnonzero(sizes[target:, len(join.known)] == 1)
    left.button(
        "Next one picked out",
        disabled=not len(later),
        on_click=lambda: st.session_state.update(target=int(later[0]) + 1),
    )
    names = [f"{show.code(name)} {size:,} left" for name, size in zip(join.step_names, sizes[target - 1], strict=False)]
    step = left.radio("Knowing", range(len(names)), format_func=names.__getitem__)
    near = follow_up.one_target(join, target - 1).sort_values(["own", "depth"], ascending=False).head(2000)
    turn, reach_m = np.linspace(0, 2 * np.pi, 90), join.assumed.reach_m
    groups = [
        ("Ruled out", near[near["depth"] < step], charts.GREY, "circle", 5),
        ("Candidate", near[near["depth"] >= step], charts.BLUE, "circle", 9),
        ("Their own record", near[near["own"]], charts.RED, "circle-open", 18),
    ]
    traces = [charts.line("The disc", reach_m * np.sin(turn), reach_m * np.cos(turn), charts.GREY)]
    traces += [
        charts.dots(name, rows["east"], rows["north"], colour, symbol, size)
        for name, rows, colour, symbol, size in groups
    ]
    traces.append(charts.dots("The target", [0], [0], "black", "cross", 12))
    with right:
        charts.draw("disc", traces, x=charts.axis("Metres east of the target"), y={"scaleanchor": "x"}, height=400)


TABS = {
    "Adversary": adversary,
    "Every figure": every_figure,
    "Stronger attacks": stronger_attacks,
    "Columns": columns,
    "Radius": by_radius,
    "Who is exposed": who_is_exposed,
    "One target": one_target,
}
