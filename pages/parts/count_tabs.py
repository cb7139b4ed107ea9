"""The counts' picture, and the depth below it."""

import datetime
from functools import partial

import numpy as np
import pandas as pd
import streamlit as st

from pages.parts import charts, count_walk, frame, maps, panels, show, stepper, undo, uploads
from pages.parts.count_walk import Summed
from pages.parts.state import Session, number, setting
from riskcore.attacks.counts import follow_up
from riskcore.attacks.counts.outcome import Counts
from riskcore.core.stats import counted, percent
from riskcore.protect.cells import FEWEST_IN_CELL
from riskcore.protect.noise import most_advantage
from riskcore.review.earlier import Earlier

ROWS_SHOWN = 200
ADVANTAGE = "Advantage: how much more often those in the data are called present than those who are not."
EPSILON = (
    "ε sets how much noise is added: the lower, the more. It limits what anyone can learn of one person or supplier, "
    "whatever else they know. The ε of several exports add up."
)
HEADINGS = {"start_zone": "From", "end_zone": "To"}
DAYS = {"min_value": datetime.date(1900, 1, 1), "max_value": datetime.date(2200, 1, 1), "format": "YYYY-MM-DD"}


def advantages(session: Session, result: Summed) -> None:
    """A ledger's exact totals are not gated on membership, so their picture is of the totals that give someone away."""
    attack, height = result.table, stepper.HEIGHT - 75
    if not (mechanism := attack.totals.mechanism) and result.form == "ledger":
        ways = {"Under 3 suppliers": attack.small, "Two hold nearly all": attack.dominated}
        shares = [its.mean() for its in (*ways.values(), attack.subtracted.recovered | attack.subtracted.beside)]
        measure = charts.axis("Totals that give a supplier away", tickformat=".0%", range=[0, 1.02])
        names = [*ways, "By subtraction"]
        charts.rows("totals", names, shares, map(percent, shares), measure, (0, "Budget 0 %"), (), height)
        return
    chart, earlier = result.chart(), follow_up.advantages_unprotected(result) if isinstance(result, Counts) else ()
    words = "The most that ε allows," if mechanism else "Budget for the first,"
    measure = charts.axis("Advantage in telling who is counted", tickformat=".0%", range=[0, 1.02])
    limit, texts = (chart.limit, f"{words} {percent(chart.limit)}"), map(percent, chart.values)
    charts.rows("counts", chart.labels, chart.values, texts, measure, limit, earlier, height)
    st.caption(ADVANTAGE)


def other_data(session: Session, result: Counts) -> None:
    """A ledger's totals are judged on the ledger's own page."""
    review = session.review
    others = [name for name in review.datasets if review.of(name) and name not in review.published_as("counts")]
    if not (others := [name for name in others if name != result.source.dataset]):
        return
    with st.sidebar.popover("Count other data"):
        for name in others:
            control, value = ("pseudonyms", "totals") if name == "ledger" else ("form", "counts")
            if st.button(f"Publish the {name} as {value}"):
                path = f"review.controls.{name}.{control}"
                undo.undoable(session, f"publishing as {value}", session.put, path, value)()
                session.put("view.dataset", name)
                st.switch_page(frame.PAGES["Suppliers" if name == "ledger" else "Counts"])


def picture(session: Session, result: Summed) -> None:
    panels.beside(count_walk.draw, advantages)(session, result)
    if isinstance(result, Counts):
        other_data(session, result)


def map_of_counts(session: Session, result: Counts) -> None:
    if (found := follow_up.by_zone(result)) is None:
        show.text("These zones are only names, so there is no map. Add their polygons on the Data page.")
        return
    positions, table = found
    if not session.view.reveal:
        table = table[table["crowd"] >= FEWEST_IN_CELL]
    sides, telling = {"In the source": "before", "As published": "after"}, table["telling"] > 0
    for column, (title, name) in zip(st.columns(2), sides.items(), strict=True):
        value = np.sqrt(table[name] / max(table[name].max(), 1)).where(table[name] > 0)
        tips = [f"{session.label(zone)}: {count:,.0f}" for zone, count in table[["name", name]].to_numpy()]
        drawn = pd.DataFrame({"value": value, "ringed": telling & (name == "after"), "in_view": telling, "tip": tips})
        with column:
            st.markdown(f"**{title}**")
            maps.draw_zones(session, positions, f"counts {name}", table["shape"].to_numpy(), drawn)
    rest = "Grey: none. Outlined: a cell there gives someone away."
    rest += " Zones of one or two are drawn only when identifiers are shown."
    maps.legend("Over all periods", "few", "the busiest", rest)


def subtraction(session: Session, result: Summed) -> None:
    show.text("A hidden cell is safe only until it can be worked out from other figures.")
    setting(st.checkbox, "The totals of this table's rows and columns are published too", "review.facts.totals_public")
    if result.release.private:
        show.text(
            "Under noise, subtracting gains nothing beyond what ε allows. Exact figures elsewhere are outside it."
        )
        return
    cases = {"From what is public now": result.table.subtracted, "With its totals too": result.table.differences(True)}
    rows = [(name, int(found.recovered.sum()), found.small) for name, found in cases.items()]
    show.grid(pd.DataFrame(rows, columns=["Subtracting", "Hidden cells recovered", "Differences of one or two"]))
    hidden, tables = counted(int((~result.table.totals.shown).sum()), "cell"), len(result.table.earlier)
    show.text(f"The threshold hides {hidden}. The review has {counted(tables, 'earlier table')} to subtract.")
    add = partial(uploads.upload, session, "earlier_counts", beside_others=True)
    uploads.uploader(session, "Exact counts or totals that are already public", add, several=True)


def noise_and_budget(session: Session, result: Summed) -> None:
    path, budget = f"review.controls.{result.source.dataset}.counts", result.knowledge.budget
    left, right = st.columns(2)
    with left:
        _bound(result)
    with right:
        show.text(EPSILON)
        with st.container(horizontal=True):
            number("Budget: ε of one export", "review.budget.epsilon", 0.01, 100.0, 0.25)
            number("Budget: releases in all", "review.budget.releases", 1.0, None, 1.0)
            if isinstance(result, Counts):
                panels.share(session, "Budget: advantage", "review.budget.membership")
        if isinstance(result, Counts):
            with st.container(horizontal=True):
                for label, name in (("First day counted", "first_day"), ("Last day counted", "last_day")):
                    setting(partial(st.date_input, value=None), label, f"{path}.{name}", **DAYS)
            st.caption("Under noise, small cells can be published only if your zones and these days list them all.")
        epsilon, _ = Earlier(session.review_for(result.form), session.workspace, result.source.dataset).spent
        show.text(f"Exports so far have spent ε = {epsilon:g} of {budget.releases * budget.epsilon:g}.")
    for listing in result.table.listings():
        show.grid(listing.texts())


def _bound(result: Summed) -> None:
    epsilons, mechanism = np.linspace(0, 5, 51), result.table.totals.mechanism
    traces = [charts.line("The most that anyone can gain", epsilons, [most_advantage(one, 0) for one in epsilons])]
    if mechanism:
        measured = [mechanism.epsilon], [result.table.membership.knowing_everyone_else]
        traces.append(charts.dots("Measured, knowing everyone else", *measured, charts.AMBER, "diamond", 13))
    charts.draw("bound", traces, x=charts.axis("Privacy loss ε"), y=charts.share_axis("Advantage"), height=280)


def published(session: Session, result: Summed) -> None:
    attack, table = result.table, result.table.totals.table
    discreet = not (session.view.reveal or result.release.private)
    rows = table[~(attack.small | attack.dominated)[attack.totals.shown]] if discreet else table
    rows = rows.nlargest(ROWS_SHOWN, table.columns[-1])
    rows = rows.assign(**{side: count_walk.labels(session, result, rows[side]) for side in table.columns[:-1]})
    show.table(rows, {name: HEADINGS.get(name, name.capitalize()) for name in table.columns}, height=330)
    noise = " This noise is a preview: an export draws its own." if result.release.private else ""
    st.caption(f"The largest of {counted(len(table), 'cell')}.{noise}")


OF_TOTALS = {"Subtraction": subtraction, "Noise and budget": noise_and_budget, "The table": published}
TABS = {"Map": map_of_counts, **OF_TOTALS}
