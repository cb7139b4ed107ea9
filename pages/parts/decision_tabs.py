"""Recommend and compare."""

from collections.abc import Iterator
from functools import partial
from html import escape

import pandas as pd
import streamlit as st

from pages.parts import charts, exporting, show, signing, usefulness_tab
from pages.parts.background import Job
from pages.parts.state import Session, guarded
from riskcore.core.errors import InputError
from riskcore.core.stats import percent
from riskcore.kinds import Controls, Dataset
from riskcore.review import recommend as recommending
from riskcore.review.assessment import assess
from riskcore.review.candidate import Candidate, frontier
from riskcore.review.recommend import Offer
from riskcore.review.search import Search

MARKERS = {"fail": (charts.RED, "x"), "inconclusive": (charts.AMBER, "triangle-up"), "pass": (charts.GREEN, "circle")}


def _search(session: Session, search: Search) -> Iterator[None]:
    while search.running and search.answers(session.review):
        search.step()
        yield
    if search.answers(session.review):
        found = recommending.recommend(search)
        session.recommendation = found if session.search is search else session.recommendation


def _start(session: Session) -> None:
    session.drop_search()
    session.search = Search(session.review, session.workspace)
    session.searching = Job(_search(session, session.search))


def _settle_for_it(session: Session) -> None:
    if session.search and session.searching:
        session.searching.stopped, session.search.enough = True, True
        session.searching = Job(_search(session, session.search))


@st.fragment(run_every=1)
def _progress(session: Session) -> None:
    """The search runs on its own, so the room can read other pages meanwhile."""
    if not (search := session.search) or not session.searching or not session.searching.thread.is_alive():
        st.rerun()
    told = f"{len(search.candidates)} settings tried" if search.running else "Confirming on fresh draws"
    st.progress(search.progress, told)
    if picks := search.best():
        st.markdown("**The best so far**")
        show.notes(
            f"{one.dataset.capitalize()}, usefulness {percent(one.usefulness)}: {one.settings}." for one in picks
        )
    label = "Stop and take this" if picks else "Stop"
    st.button(label, key="stop", disabled=not search.running, on_click=_settle_for_it, args=(session,))


def recommend(session: Session) -> None:
    if session.search and not session.search.answers(session.review):
        session.drop_search()
        show.text("The settings have changed since the last search, so its recommendation no longer stands.")
    search, job = session.search, session.searching
    if job and job.thread.is_alive():
        _progress(session)
        return
    with st.container(horizontal=True):
        start, idle = guarded(partial(_start, session)), not session.review.datasets
        st.button("Find the best settings", type="secondary" if search else "primary", disabled=idle, on_click=start)
        if search is None:
            st.caption("Tries rows, zones, trips and counts, and offers the most useful of each that passes.")
    if job and job.problem:
        show.problem(job.problem)
    if search is None or (found := session.recommendation) is None:
        return
    show.notes(found.advice)
    if found.controls:
        st.button("Accept the recommendation", type="primary", on_click=_take, args=(session, found.controls))
    for dataset in session.review.datasets:
        if offers := [one for one in found.offers if one.found.dataset == dataset]:
            st.markdown(f"**Ways to publish the {dataset}**")
            offers.sort(key=lambda one: (not one.passes, -one.found.usefulness))
            for column, offer in zip(st.columns(len(offers)), offers, strict=True):
                with column.container(border=True):
                    _offer(session, offer)
    if st.toggle("Show every setting that was tried"):
        for column, dataset in zip(st.columns(len(session.review.datasets)), session.review.datasets, strict=True):
            with column:
                _frontier(session, search, dataset)
        st.caption("Click a point to move the sliders there.")


def _take(session: Session, controls: Controls) -> None:
    if session.search and session.recommendation:
        session.search.offered.add(controls)
        session.put("review", session.recommendation.recorded(session.review, controls))


def _offer(session: Session, offer: Offer) -> None:
    found = offer.found
    if not offer.passes:
        st.html(f"<b>{offer.form}</b><br><small>No setting tried passes with enough of the data left.</small>")
        return
    lines = "".join(f"<li>{escape(line)}</li>" for line in found.cost.sentences)
    heading = f"<b>{offer.form}</b><br>Usefulness {percent(found.usefulness)}"
    st.html(f'{heading}<ul class="notes">{lines}</ul><small>{escape(offer.settings)}</small>')
    controls = found.onto(session.review.controls)
    chosen = controls == session.review.controls
    label, key = "In use" if chosen else "Use this", f"offer {found.dataset} {found.way}"
    st.button(label, key, disabled=chosen, on_click=_take, args=(session, controls))


def _frontier(session: Session, search: Search, dataset: Dataset) -> None:
    key, tried = f"frontier {dataset}", [one for one in search.candidates if one.dataset == dataset and one.line]
    if not tried or not (line := tried[-1].line):
        return
    tried = [one for one in tried if one.line and one.line.limit == line.limit]

    def clicked() -> None:
        for point in st.session_state[key]["selection"]["points"]:
            _take(session, tried[point["customdata"][0]].onto(session.review.controls))

    def plotted(candidates: list[Candidate]) -> tuple[list[float], list[float]]:
        return [one.usefulness for one in candidates], [one.risk for one in candidates]

    traces = [charts.line("Frontier", *plotted(frontier(tried)), charts.GREY, hoverinfo="skip")]
    for verdict, marker in MARKERS.items():
        these = {number: one for number, one in enumerate(tried) if one.verdict == verdict}
        tips = [charts.plain(one.settings) for one in these.values()]
        about: charts.Spec = {"customdata": [[number] for number in these], "hovertext": tips, "hoverinfo": "text"}
        traces.append(charts.dots(verdict, *plotted(list(these.values())), *marker, 10, **about))
    x = charts.axis(f"Usefulness of the {dataset}", tickformat=".0%")
    y = charts.axis(line.name, tickformat=".0%" if line.limit else "")
    charts.draw(
        key, traces, x=x, y=y, limit=(line.limit, "Budget"), on_select=guarded(clicked), selection_mode="points"
    )


def compare(session: Session) -> None:
    review, pins = session.review, {f"Pin {number}": one for number, one in enumerate(session.review.pinned, 1)}
    with st.container(horizontal=True):
        more = "review.pinned", (*review.pinned, review.controls)
        st.button("Pin these settings", disabled=review.controls in review.pinned, on_click=session.put, args=more)
        st.button("Clear the pins", disabled=not pins, on_click=session.put, args=("review.pinned", ()))
        for name, controls in pins.items():
            st.button(f"Go to {name.lower()}", on_click=session.put, args=("review.controls", controls))
    table = {name: _summary(session, controls) for name, controls in {"Now": review.controls, **pins}.items()}
    show.grid(pd.DataFrame(table).fillna("–").rename_axis(" ").reset_index())


def _summary(session: Session, controls: Controls) -> dict[str, str]:
    """A pin that the data no longer allows says why, and leaves the others standing."""
    rows = {}
    for dataset in session.review.datasets:
        name = dataset.capitalize()
        rows[f"{name}: settings"] = controls.describe(dataset)
        try:
            result = assess(session.review.replace(controls=controls), session.workspace, dataset=dataset).leading
        except InputError as error:
            rows[f"{name}: verdict"] = str(error)
            continue
        found, cost = result.finding, result.account.cost
        rows[f"{name}: verdict"] = f"{show.MARKS[found.verdict]}. {show.worded(found.reason)}"
        rows[f"{name}: usefulness"] = " ".join([f"{percent(cost.usefulness)}.", *cost.sentences])
    return rows


TABS = {
    "Recommend": recommend,
    "Usefulness": usefulness_tab.draw,
    "Compare": compare,
    "Sign and save": signing.draw,
    "Export": exporting.draw,
}
