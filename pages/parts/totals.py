"""The parts that counts and a ledger's totals share."""

import numpy as np
import pandas as pd
import streamlit as st

from pages.parts import charts, show, stepper
from pages.parts.addresses import PAGES
from pages.parts.charts import Limit
from pages.parts.count_walk import Labels, Summed
from pages.parts.state import Session
from pages.parts.widgets import number, setting
from riskcore.attacks.counts import follow_up
from riskcore.core.stats import counted, percent
from riskcore.protect.noise import most_advantage
from riskcore.review.earlier import Earlier

ROWS_SHOWN = 200
CHART_HEIGHT = stepper.HEIGHT - 45
HEADINGS = {"start_zone": "From", "end_zone": "To"}


def labels(session: Session, result: Summed, column: pd.Series) -> list[str]:
    """Return one side of the table, as the room may see it."""
    names = column.astype("str").fillna("")
    if column.name == "period":
        return ["at any time" if name == "all" else name.replace("T", " ")[:16] for name in names]
    return list(map(str if result.table.zones else session.label, names))


def advantages(result: Summed, unprotected: tuple[float, ...] = ()) -> None:
    """Draw how well each adversary tells who is in the table."""
    chart = result.chart()
    words = "The most that ε allows," if result.table.totals.mechanism else "Budget for the first,"
    limit = Limit(chart.limit, f"{words} {percent(chart.limit)}")
    measure = charts.bar_share_axis("Advantage in telling who is counted")
    texts = map(percent, chart.values)
    charts.rows("counts", chart.labels, chart.values, texts, measure, limit, before=unprotected, height=CHART_HEIGHT)
    st.caption("Advantage: how much more often those in the data are called present than those who are not.")


def subtraction(session: Session, result: Summed) -> None:
    attack = result.table
    show.text("A hidden cell is safe only until it can be worked out from other figures.")
    setting(st.checkbox, "The totals of this table's rows and columns are published too", "review.facts.totals_public")
    if result.release.private:
        show.text(
            "Under noise, subtracting gains nothing beyond what ε allows. Exact figures elsewhere are outside it."
        )
        return
    cases = {"From what is public now": attack.subtracted, "With its totals too": attack.differences(True)}
    rows = [(name, int(differences.recovered.sum()), differences.small) for name, differences in cases.items()]
    show.grid(pd.DataFrame(rows, columns=["Subtracting", "Hidden cells recovered", "Differences of one or two"]))
    hidden = counted(int((~attack.totals.shown).sum()), "cell")
    earlier = counted(len(attack.earlier), "earlier table")
    show.text(f"The threshold hides {hidden}. The review has {earlier} to subtract.")
    st.page_link(PAGES["Data"], label="Drop in counts or totals that are already public", icon=":material/upload:")


def noise_bound(result: Summed) -> None:
    """Draw the most that anyone can gain at each ε, and what was measured at this one."""
    epsilons = np.linspace(0, 5, 51)
    bounds = [most_advantage(epsilon, 0) for epsilon in epsilons]
    traces = [charts.line("The most that anyone can gain", epsilons, bounds)]
    if mechanism := result.table.totals.mechanism:
        measured = [mechanism.epsilon], [result.table.membership.knowing_everyone_else]
        traces.append(charts.dots("Measured, knowing everyone else", *measured, charts.AMBER, "diamond", 13))
    charts.draw("bound", traces, x=charts.axis("Privacy loss ε"), y=charts.share_axis("Advantage"), height=280)


def explain_epsilon() -> None:
    show.text(
        "ε sets how much noise is added: the lower, the more. It limits what anyone can learn of one person or "
        "supplier, whatever else they know. The ε of several exports add up."
    )


def noise_budget() -> None:
    number("Budget: ε of one export", "review.budget.epsilon", 0.01, 100.0, 0.25)
    number("Budget: releases in all", "review.budget.releases", 1.0, None, 1.0)


def spent(session: Session, result: Summed) -> None:
    """Draw how much of the budget earlier exports have used."""
    budget = result.knowledge.budget
    epsilon, _ = Earlier(session.review_for(result.form), session.workspace, result.source.dataset).spent
    show.text(f"Exports so far have spent ε = {epsilon:g} of {budget.releases * budget.epsilon:g}.")


def noise_in_full(result: Summed) -> None:
    for listing in result.table.listings():
        show.grid(listing.texts())


def largest_cells(session: Session, result: Summed, labels_of: Labels) -> None:
    """Draw the top of the table. A cell that gives someone away is left out until identifiers are shown."""
    table = result.table.totals.table
    *sides, measure = table.columns
    rows = table if session.view.reveal or result.release.private else follow_up.cells_that_tell_nothing(result.table)
    rows = rows.nlargest(ROWS_SHOWN, measure)
    rows = rows.assign(**{side: labels_of(rows[side]) for side in sides})
    show.table(rows, {name: HEADINGS.get(name, name.capitalize()) for name in table.columns}, height=330)
    preview = " This noise is a preview: an export draws its own." if result.release.private else ""
    st.caption(f"The largest of {counted(len(table), 'cell')}.{preview}")
