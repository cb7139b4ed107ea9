"""What a release can still answer, with its counts before and after."""

from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from riskcore.cost import QUESTIONS
from riskcore.protect import protect
from riskcore.protect.release import Release
from riskcore.stats import percent
from riskcore.ui import charts, maps, panels, show
from riskcore.ui.state import Session, setting
from riskcore.usefulness import answers

FEWEST_SHOWN = 5
MOST_AREAS = 1500


def draw(session: Session) -> None:
    review = session.review
    if not (datasets := [name for name in review.datasets if review.of(name)]):
        return
    dataset = st.segmented_control("Dataset", datasets, default=datasets[0], format_func=str.capitalize, required=True)
    release = protect(session.workspace.source(review, dataset or datasets[0]), review.controls, review.seed)
    cost, (left, right) = answers.cost(release, review.analysis), st.columns([2, 3], gap="large")
    if not cost.answers:
        left.caption(
            "These files are judged as they stand, or nothing of them is left, so there is nothing to compare."
        )
        return
    with left:
        show.notes(cost.sentences)
        show.text(f"Usefulness: {percent(cost.usefulness)}, the mean score of the questions to preserve.")
        options = list(dict.fromkeys([*(one.question for one in cost.answers), *review.analysis.preserve]))
        label, path = "The recommendation must preserve", "review.analysis.preserve"
        setting(st.multiselect, label, path, options=options, format_func=QUESTIONS.get, placeholder="All of them")
        if dataset in ("points", "trips"):
            _column(session, release)
    with right:
        if dataset == "ledger":
            _buyers(session, release)
        else:
            _maps(session, release)


def _column(session: Session, release: Release[Any]) -> None:
    names = [*answers.other_columns(release.source), *filter(None, [session.review.analysis.column])]
    with st.container(horizontal=True):
        setting(st.selectbox, "Also ask for the", "review.analysis.statistic", options=["median", "total"])
        setting(
            st.selectbox,
            "of this column, by area",
            "review.analysis.column",
            options=list(dict.fromkeys(names)),
            index=None,
        )


def _maps(session: Session, release: Release[Any]) -> None:
    true, shown = answers.tallied(release)
    zones, source = true.areas.zones, release.source.raw or release.source
    if zones is None:
        show.text("These places are only names, so there is no map.")
        return
    busiest = np.argsort(-true.by_area[:-1])[:MOST_AREAS]
    busiest = busiest[true.by_area[busiest] >= FEWEST_SHOWN]
    names = true.areas.names[busiest]
    shapes, centres = zones.outlines(names), zones.centres(names)
    drawn = pd.notna(shapes)
    positions = source.table.positions if source.table.zone_names is None else centres[drawn]
    for column, (title, tally) in zip(
        st.columns(2), {"In the source": true, "As published": shown}.items(), strict=True
    ):
        sizes = tally.by_area[busiest].clip(0)
        tips = [f"{name}: {size:,.0f}" for name, size in zip(zones.spoken(names), sizes, strict=True)]
        found = pd.DataFrame({"value": np.sqrt(sizes / true.by_area.max()).clip(max=1), "ringed": False, "tip": tips})
        with column:
            st.markdown(f"**{title}**")
            maps.draw_zones(session, positions, f"counts {title}", shapes[drawn], found[drawn], height=300)
    maps.legend("Count", "0", f"{true.by_area.max():,.0f}", f"Areas with fewer than {FEWEST_SHOWN} are not drawn.")


def _buyers(session: Session, release: Release[Any]) -> None:
    spend = answers.spend_by_buyer(release).nlargest(12, "before")
    quoted = panels.may_quote(session, "ledger")
    names = [charts.plain(name) if quoted else f"Buyer {rank}" for rank, name in enumerate(spend.index, 1)]
    bars = [
        charts.bars("In the source", names, spend["before"], charts.GREY),
        charts.bars("As published", names, spend["after"]),
    ]
    charts.draw("spend by buyer", bars, x={"type": "category"}, y=charts.axis("The largest buyers' totals"))
