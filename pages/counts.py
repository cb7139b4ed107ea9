"""Counts: one person in them, and how well anyone can tell who is."""

from functools import partial

import numpy as np
import pandas as pd
import streamlit as st

from pages.parts import count_walk, counted, frame, maps, next_steps, show, tabs, totals, undo
from pages.parts.addresses import PAGES, title_for
from pages.parts.state import Session
from pages.parts.widgets import share
from riskcore.attacks.counts import follow_up
from riskcore.attacks.counts.outcome import Counts
from riskcore.core.errors import InputError
from riskcore.kinds import KINDS
from riskcore.protect.cells import FEWEST_IN_CELL


def screen(session: Session) -> None:
    try:
        result = session.result(Counts)
    except InputError as error:
        show.problem(str(error))
        counted.draw(session)
        return
    with show.problems():
        counts = session.outcome(Counts)
        show.finding(result)
        next_steps.draw(session, result)
        with st.container(), show.problems():
            if session.view.walking:
                count_walk.walk(session, counts, partial(totals.labels, session, counts)).draw()
            else:
                totals.advantages(counts, follow_up.advantages_unprotected(counts))
        other_data(session, counts)
        show.cost(result)
    tabs.of_attack(
        session,
        Counts,
        {
            "Map": map_of_counts,
            "What is counted": lambda session, _: counted.draw(session),
            "Subtraction": totals.subtraction,
            "Noise and budget": noise_and_budget,
            "The table": the_table,
        },
    )


def other_data(session: Session, counts: Counts) -> None:
    """Offer, in the sidebar, to sum each other dataset. A ledger's totals are judged on the ledger's own page."""
    review = session.review
    counted_already = {*review.published_as(counts.form), counts.source.dataset}
    others = [dataset for dataset in review.datasets if review.of(dataset) and dataset not in counted_already]
    if not others:
        return
    with st.sidebar.popover("Count other data"):
        for dataset in others:
            now = review.controls.of(dataset)
            summed = now.as_totals().replace(counts=now.counts)
            form = KINDS[dataset].form(summed)
            noun = form if form == counts.form else "totals"
            if st.button(f"Publish the {dataset} as {noun}"):
                undo.undoable(session, f"publishing as {noun}", session.use, dataset, summed)()
                session.put("view.dataset", dataset)
                st.switch_page(PAGES[title_for(form)])


def map_of_counts(session: Session, counts: Counts) -> None:
    mapped = follow_up.by_zone(counts)
    if mapped is None:
        show.text(maps.ONLY_NAMES)
        return
    positions, zones = mapped
    if not session.view.reveal:
        zones = zones[zones["crowd"] >= FEWEST_IN_CELL]
    telling = zones["telling"] > 0

    def shading(side: str, ringed: pd.Series | bool) -> maps.Shading:
        value = np.sqrt(zones[side] / max(zones[side].max(), 1)).where(zones[side] > 0)
        tips = [f"{session.label(zone)}: {count:,.0f}" for zone, count in zones[["name", side]].to_numpy()]
        rows = pd.DataFrame({"value": value, "ringed": ringed, "in_view": telling, "tip": tips})
        return maps.Shading(zones["shape"].to_numpy(), rows)

    maps.before_and_after(session, positions, "counts", shading("before", False), shading("after", telling))
    key = "Grey: none. Outlined: a cell there gives someone away."
    key += " Zones of one or two are drawn only when identifiers are shown."
    maps.legend("Over all periods", "few", "the busiest", key)


def noise_and_budget(session: Session, counts: Counts) -> None:
    left, right = st.columns(2)
    with left:
        totals.noise_bound(counts)
    with right:
        totals.explain_epsilon()
        with st.container(horizontal=True):
            totals.noise_budget()
            share("Budget: advantage", "review.budget.membership")
        totals.spent(session, counts)
    totals.noise_in_full(counts)


def the_table(session: Session, counts: Counts) -> None:
    totals.largest_cells(session, counts, partial(totals.labels, session, counts))


frame.attack_page(Counts, screen)
