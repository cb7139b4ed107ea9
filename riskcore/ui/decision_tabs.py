"""Recommend and compare."""

import pandas as pd
import streamlit as st

from riskcore.controls import describe
from riskcore.review.recommend import Candidate, Search, candidate, frontier
from riskcore.settings import Dataset
from riskcore.stats import percent
from riskcore.ui import charts, show, signing
from riskcore.ui.state import Session, guarded

MARKERS = {"fail": (charts.RED, "x"), "inconclusive": (charts.AMBER, "triangle-up"), "pass": (charts.GREEN, "circle")}


def recommend(session: Session) -> None:
    if session.search and not session.search.answers(session.review):
        session.search = session.recommendation = None
        show.text("The settings have changed since the last search, so its recommendation no longer stands.")
    with st.container(horizontal=True):
        if start := st.button("Find the best settings", type="primary", disabled=not session.review.datasets):
            session.search, session.recommendation = Search(session.review, session.workspace), None
        if (search := session.search) is None:
            st.caption(
                "Tries radii, windows, thresholds and the ledger's defences, then rehearses the best one's export."
            )
            return
        unfinished = st.empty()
        if running := start or (bool(search.to_try) and unfinished.button("Search on")):
            unfinished.button("Stop")  # any click ends this run, and the search keeps what it has
    with st.container():
        if running:
            bar, session.recommendation = st.progress(0.0), None
            while search.to_try:
                search.step()
                bar.progress(search.progress, f"{len(search.candidates)} settings tried")
            st.rerun()
        if session.recommendation is None:
            with st.spinner("Confirming on fresh draws"):
                session.recommendation = search.recommend()
    datasets, controls = session.review.datasets, session.recommendation.controls
    show.notes(session.recommendation.advice)
    if controls:
        show.text(f"Recommended: {'; '.join(f'{name}: {describe(controls, name)}' for name in datasets)}.")
        st.button("Accept the recommendation", type="primary", on_click=session.put, args=("review.controls", controls))
    for column, dataset in zip(st.columns(len(datasets)), datasets, strict=True):
        with column:
            _frontier(session, search, dataset)
    st.caption(
        "Click a point to move the sliders there. Usefulness is the share kept, less what drifts on the map and in "
        "time; for a ledger, the spend kept exact, less what coarser columns lose."
    )


def _frontier(session: Session, search: Search, dataset: Dataset) -> None:
    key, tried = (
        f"frontier {dataset}",
        [one for one in search.candidates + search.fallbacks if one.dataset == dataset and one.line],
    )
    if not tried or not (line := tried[0].line):
        return
    tried = [one for one in tried if one.line and one.line.limit == line.limit]

    def clicked() -> None:
        for point in st.session_state[key]["selection"]["points"]:
            search.offered.add(controls := tried[point["customdata"][0]].onto(session.review.controls))
            session.put("review.controls", controls)

    def plotted(candidates: list[Candidate]) -> tuple[list[float], list[float]]:
        return [one.usefulness for one in candidates], [one.risk for one in candidates]

    traces = [charts.line("Frontier", *plotted(frontier(tried)), charts.GREY, hoverinfo="skip")]
    for verdict, marker in MARKERS.items():
        these = {number: one for number, one in enumerate(tried) if one.verdict == verdict}
        tips = [charts.plain(describe(one.controls, dataset)) for one in these.values()]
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
    table: dict[str, dict[str, str]] = {}
    for name, controls in {"Now": review.controls, **pins}.items():
        rows = table[name] = {}
        for dataset in review.datasets:
            found = candidate(dataset, review.replace(controls=controls), session.workspace)
            rows[dataset.capitalize()] = show.MARKS[found.verdict]
            rows[f"{dataset.capitalize()}: settings"] = describe(controls, dataset)
            if found.line:
                rows[f"{dataset.capitalize()}: risk"] = (
                    percent(found.risk) if found.line.limit else f"{found.risk:,.0f}"
                )
            rows[f"{dataset.capitalize()}: usefulness"] = percent(found.usefulness)
    st.dataframe(pd.DataFrame(table), height="content")


TABS = {"Recommend": recommend, "Compare": compare, "Sign and save": signing.sign, "Export": signing.export}
