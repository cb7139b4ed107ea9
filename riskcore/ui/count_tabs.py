"""The counts' picture, and the depth below it."""

import datetime
from functools import partial

import numpy as np
import pandas as pd
import streamlit as st

from riskcore.attacks.counts import follow_up
from riskcore.attacks.counts.outcome import ADVERSARIES, Counts
from riskcore.protect.cells import FEWEST_IN_CELL
from riskcore.protect.noise import most_advantage
from riskcore.review import log
from riskcore.review.assessment import log_entry
from riskcore.stats import counted, percent
from riskcore.ui import charts, maps, panels, show, stepper, uploads
from riskcore.ui.state import Session, control, number, setting

ROWS_SHOWN = 200
ADVANTAGE = "Advantage: how much more often those in the data are called present than those who are not."
HEADINGS = {"zone": "Zone", "start_zone": "From", "end_zone": "To", "period": "Period"}
HEADINGS |= {"people": "People", "trips": "Trips"}
DAYS = {"min_value": datetime.date(1900, 1, 1), "max_value": datetime.date(2200, 1, 1), "format": "YYYY-MM-DD"}


def advantages(session: Session, result: Counts) -> None:
    chart, before = result.chart(), result.unprotected
    words = "The most that ε allows," if result.release.private else "Budget for the first,"
    measure = charts.axis("Advantage in telling who is counted", tickformat=".0%", range=[0, 1.02])
    limit, earlier = (chart.limit, f"{words} {percent(chart.limit)}"), () if before is result else before.advantages
    texts = map(percent, chart.values)
    charts.rows(result.key, ADVERSARIES, chart.values, texts, measure, limit, earlier, stepper.HEIGHT - 60)
    st.caption(ADVANTAGE)


def map_of_counts(session: Session, result: Counts) -> None:
    if (found := follow_up.by_zone(result)) is None:
        show.text("These zones are only names, so there is no map. Add their polygons on the Data page.")
        return
    positions, table = found
    if not session.view.reveal:
        table = table[(table["before"] >= FEWEST_IN_CELL) | (table["after"] >= FEWEST_IN_CELL)]
    sides = {"In the source": "before", "As published": "after"}
    for column, (title, name) in zip(st.columns(2), sides.items(), strict=True):
        value = np.sqrt(table[name] / max(table[name].max(), 1)).where(table[name] > 0)
        tips = [f"{session.label(zone)}: {count:,.0f}" for zone, count in table[["name", name]].to_numpy()]
        drawn = pd.DataFrame({"value": value, "ringed": (table["telling"] > 0) & (name == "after"), "tip": tips})
        with column:
            st.markdown(f"**{title}**")
            maps.draw_zones(session, positions, f"counts {name}", table["shape"].to_numpy(), drawn)
    rest = "Outlined: a cell there gives someone away. Zones of one or two are drawn only when identifiers are shown."
    maps.legend("Over all periods", "few", "the busiest", rest)


def subtraction(session: Session, result: Counts) -> None:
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
    hidden, tables = counted(int((~result.release.summed.shown).sum()), "cell"), len(result.table.earlier)
    show.text(f"The threshold hides {hidden}. The review has {counted(tables, 'earlier table')} to subtract.")
    add = partial(uploads.upload, session, "earlier_counts", beside_others=True)
    uploads.uploader(session, "Exact counts or totals that are already public", add, several=True)


def noise_and_budget(session: Session, result: Counts) -> None:
    path, budget = f"review.controls.{result.source.dataset}.counts", result.knowledge.budget
    left, right = st.columns(2)
    with left:
        _bound(result)
    with right:
        with st.container(horizontal=True):
            panels.share(session, "Budget: advantage, if exact", "review.budget.membership")
            number("Budget: ε of one export", "review.budget.epsilon", 0.01, 100.0, 0.25)
        with st.container(horizontal=True):
            for label, name in (("First day counted", "first_day"), ("Last day counted", "last_day")):
                change = partial(session.put, f"{path}.{name}")
                control(partial(st.date_input, value=None), label, session.get(f"{path}.{name}"), change, name, **DAYS)
        st.caption("Under noise, your zones with stated days are a public list, so that every cell can be published.")
        epsilon, _ = log.spent(session.workspace.log.entries(), log_entry(result.release, session.workspace))
        show.text(f"Exports so far have spent ε = {epsilon:g} of {budget.releases * budget.epsilon:g}.")
    for listing in result.table.listings():
        show.grid(listing.texts())


def _bound(result: Counts) -> None:
    epsilons, mechanism = np.linspace(0, 5, 51), result.release.summed.mechanism
    traces = [charts.line("The most that anyone can gain", epsilons, [most_advantage(one, 0) for one in epsilons])]
    if mechanism:
        measured = [mechanism.epsilon], [result.advantages[1]]
        traces.append(charts.dots("Measured, knowing everyone else", *measured, charts.AMBER, "diamond", 13))
    charts.draw("bound", traces, x=charts.axis("Privacy loss ε"), y=charts.share_axis("Advantage"), height=280)


def published(session: Session, result: Counts) -> None:
    cells, zones = result.release.cells, result.release.zones
    rows = cells.nlargest(ROWS_SHOWN, cells.columns[-1])
    if not session.view.reveal:
        rows = rows[rows.iloc[:, -1] >= FEWEST_IN_CELL]
    for side in cells.columns[:-2]:
        rows[side] = [str(name) if zones else session.label(name) for name in rows[side]]
    show.table(rows, {name: HEADINGS[name] for name in cells.columns}, height=330)
    noise = " This noise is a preview: an export draws its own." if result.release.private else ""
    st.caption(f"The largest of {counted(len(cells), 'cell')}.{noise}")


TABS = {"Map": map_of_counts, "Subtraction": subtraction, "Noise and budget": noise_and_budget, "The table": published}
