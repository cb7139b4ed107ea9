"""The Recommend tab: the search as it runs, what it recommends, and all that it tried."""

from collections.abc import Iterator
from html import escape

import streamlit as st

from pages.parts import charts, show
from pages.parts.charts import Limit
from pages.parts.state import Session
from pages.parts.widgets import guarded
from riskcore.core.stats import percent
from riskcore.core.threads import BackgroundJob
from riskcore.kinds import Controls, Dataset
from riskcore.review.candidate import Candidate, frontier
from riskcore.review.recommend import Offer, Recommendation, recommend
from riskcore.review.search import Search

MARKERS = {"fail": (charts.RED, "x"), "inconclusive": (charts.AMBER, "triangle-up"), "pass": (charts.GREEN, "circle")}


def draw(session: Session) -> None:
    if session.search and not session.search.answers(session.review):
        session.drop_search()
        show.text("The settings have changed since the last search, so its recommendation no longer stands.")
    search = session.search
    job = session.searching
    if job and job.thread.is_alive():
        _progress(session)
        return
    with st.container(horizontal=True):
        st.button(
            "Find the best settings",
            type="secondary" if search else "primary",
            disabled=not session.review.datasets,
            on_click=guarded(_start),
            args=(session,),
        )
        if search is None:
            st.caption("Tries rows, zones, trips and counts, and offers the most useful of each that passes.")
    if job and job.problem:
        show.problem(job.problem)
    if search and session.recommendation:
        _recommendation(session, search, session.recommendation)


def _start(session: Session) -> None:
    session.drop_search()
    session.search = Search(session.review, session.workspace)
    session.searching = BackgroundJob(_steps(session, session.search))


def _settle_for_the_best_so_far(session: Session) -> None:
    if session.search and session.searching:
        session.searching.cancel()
        session.search.enough = True
        session.searching = BackgroundJob(_steps(session, session.search))


def _steps(session: Session, search: Search) -> Iterator[None]:
    """Search for as long as the review asks the same question, and then leave the recommendation in the session."""
    while search.running and search.answers(session.review):
        search.step()
        yield
    if search.answers(session.review):
        recommendation = recommend(search)
        if session.search is search:
            session.recommendation = recommendation


@st.fragment(run_every=1)
def _progress(session: Session) -> None:
    """Draw how far the search has come. It runs on its own, so the room can read other pages meanwhile."""
    search = session.search
    if not search or not session.searching or not session.searching.thread.is_alive():
        st.rerun()
    words = f"{len(search.candidates)} settings tried" if search.running else "Confirming on fresh draws"
    st.progress(search.progress, words)
    picks = search.best()
    if picks:
        st.markdown("**The best so far**")
        show.notes(
            f"{pick.dataset.capitalize()}, usefulness {percent(pick.usefulness)}: {pick.settings}." for pick in picks
        )
    label = "Stop and take this" if picks else "Stop"
    st.button(label, key="stop", disabled=not search.running, on_click=_settle_for_the_best_so_far, args=(session,))


def _recommendation(session: Session, search: Search, recommendation: Recommendation) -> None:
    datasets = session.review.datasets
    show.notes(recommendation.advice)
    if recommendation.controls:
        st.button("Accept the recommendation", type="primary", on_click=_take, args=(session, recommendation.controls))
    for dataset in datasets:
        if offers := recommendation.offers_for(dataset):
            st.markdown(f"**Ways to publish the {dataset}**")
            for column, offer in zip(st.columns(len(offers)), offers, strict=True):
                with column.container(border=True):
                    _offer(session, offer)
    if st.toggle("Show every setting that was tried"):
        for column, dataset in zip(st.columns(len(datasets)), datasets, strict=True):
            with column:
                _frontier(session, search, dataset)
        st.caption("Click a point to move the sliders there.")


def _take(session: Session, controls: Controls) -> None:
    if session.search and session.recommendation:
        session.search.offered.add(controls)
        session.review = session.recommendation.recorded(session.review, controls)


def _offer(session: Session, offer: Offer) -> None:
    if not offer.passes:
        st.html(f"<b>{offer.form}</b><br><small>No setting tried passes with enough of the data left.</small>")
        return
    best = offer.candidate
    lines = "".join(f"<li>{escape(line)}</li>" for line in best.cost.sentences)
    heading = f"<b>{offer.form}</b><br>Usefulness {percent(best.usefulness)}"
    st.html(f'{heading}<ul class="notes">{lines}</ul><small>{escape(offer.settings)}</small>')
    controls = best.onto(session.review.controls)
    in_use = controls == session.review.controls
    label = "In use" if in_use else "Use this"
    st.button(label, f"offer {best.dataset} {best.way}", disabled=in_use, on_click=_take, args=(session, controls))


def _frontier(session: Session, search: Search, dataset: Dataset) -> None:
    """Draw risk against usefulness, for the settings that are held to the same budget as the last one tried."""
    key = f"frontier {dataset}"
    lines = {tried: tried.line for tried in search.candidates if tried.dataset == dataset and tried.line}
    if not lines:
        return
    *_, last_line = lines.values()
    candidates = [tried for tried, line in lines.items() if line.limit == last_line.limit]

    def clicked() -> None:
        for point in st.session_state[key]["selection"]["points"]:
            _take(session, candidates[point["customdata"][0]].onto(session.review.controls))

    traces = [charts.line("Frontier", *_plotted(frontier(candidates)), charts.GREY, hoverinfo="skip")]
    for verdict, (colour, symbol) in MARKERS.items():
        numbered = {number: tried for number, tried in enumerate(candidates) if tried.verdict == verdict}
        tips = [charts.plain(tried.settings) for tried in numbered.values()]
        about = {"customdata": [[number] for number in numbered], "hovertext": tips, "hoverinfo": "text"}
        traces.append(charts.dots(verdict, *_plotted(list(numbered.values())), colour, symbol, 10) | about)
    x = charts.axis(f"Usefulness of the {dataset}", tickformat=".0%")
    y = charts.axis(last_line.name, tickformat=".0%" if last_line.limit else "")
    limit = Limit(last_line.limit, "Budget")
    charts.draw(key, traces, x=x, y=y, limit=limit, on_select=guarded(clicked), selection_mode="points")


def _plotted(candidates: list[Candidate]) -> tuple[list[float], list[float]]:
    return [tried.usefulness for tried in candidates], [tried.risk for tried in candidates]
