"""What a release can still answer, with its counts before and after."""

from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from pages.parts import charts, maps, show, uploads
from pages.parts.state import Session
from riskcore.core.stats import percent
from riskcore.kinds import Dataset
from riskcore.kinds.ledger.questions import spend_by_buyer
from riskcore.kinds.ledger.release import LedgerRelease
from riskcore.protect import protect
from riskcore.protect.release import Release
from riskcore.usefulness import answers
from riskcore.usefulness.tally import Tally

FEWEST_SHOWN = 5
MOST_AREAS = 1500


def draw(session: Session, dataset: Dataset) -> None:
    review = session.review
    release = protect(session.workspace.source(review, dataset), review.controls.of(dataset), review.seed)
    cost = answers.cost(release, review.analysis)
    left, right = st.columns([2, 3], gap="large")
    if not cost.answers:
        left.caption(
            "These files are judged as they stand, or nothing of them is left, so there is nothing to compare."
        )
        return
    with left:
        show.notes(cost.sentences)
        show.text(f"Usefulness: {percent(cost.usefulness)}, the mean score of the questions that matter.")
    with right:
        if tallies := release.source.kind.tallies(release, review.analysis):
            _maps(session, release, *tallies)
        else:
            _buyers(session, release)


def _maps(session: Session, release: Release[Any], true: Tally, shown: Tally) -> None:
    zones = None if shown.place is None else true.areas.zones
    source = release.source.original
    if zones is None:
        show.text("These places are only names, so there is no map.")
        return
    busiest = np.argsort(-true.by_area[:-1])[:MOST_AREAS]
    busiest = busiest[true.by_area[busiest] >= FEWEST_SHOWN]
    names = true.areas.names[busiest]
    shapes = zones.outlines(names)
    drawn = pd.notna(shapes)
    positions = source.table.coordinates[0] if source.table.zone_names is None else zones.centres(names)[drawn]

    def shading(tally: Tally) -> maps.Shading:
        sizes = tally.by_area[busiest].clip(0)
        tips = [f"{name}: {size:,.0f}" for name, size in zip(zones.spoken(names), sizes, strict=True)]
        rows = pd.DataFrame({"value": np.sqrt(sizes / true.by_area.max()).clip(max=1), "ringed": False, "tip": tips})
        return maps.Shading(shapes[drawn], rows[drawn])

    maps.before_and_after(session, positions, "usefulness", shading(true), shading(shown), height=300)
    maps.legend("Count", "0", f"{true.by_area.max():,.0f}", f"Areas with fewer than {FEWEST_SHOWN} are not drawn.")


def _buyers(session: Session, release: LedgerRelease) -> None:
    spend = spend_by_buyer(release).nlargest(12, "before")
    quoted = uploads.may_quote(session, release.source.dataset)
    names = [charts.plain(name) if quoted else f"Buyer {rank}" for rank, name in enumerate(spend.index, 1)]
    bars = [
        charts.bars("In the source", names, spend["before"], charts.GREY),
        charts.bars("As published", names, spend["after"]),
    ]
    charts.draw("spend by buyer", bars, x={"type": "category"}, y=charts.axis("The largest buyers' totals"))
