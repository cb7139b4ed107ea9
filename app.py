"""The entry point, and every attack's verdict on one screen."""

from functools import partial
from typing import Any

import streamlit as st

from pages.parts import frame, next_steps, show
from pages.parts.state import Session
from riskcore.attacks import ATTACKS
from riskcore.attacks.outcome import Outcome
from riskcore.core.stats import percent
from riskcore.kinds import Dataset
from riskcore.review.assessment import assess


def row(kind: type[Outcome[Any]], dataset: Dataset, session: Session) -> None:
    name, words, figure = st.columns([3, 10, 4], vertical_alignment="center")
    name.page_link(frame.PAGES[kind.title], label=f"**{kind.title}**", icon=":material/chevron_right:")
    name.caption(kind.question)
    with words:
        result = assess(session.review, session.workspace, dataset=dataset, first=kind, verdict_only=True).results[0]
        found = result.finding
        kept = f"{percent(result.account.cost.kept)} of the {dataset} kept."
        show.banner(found.verdict, found.reason, kept, style="row")
    with figure:
        deciding = next((line for line in found.lines if line.sentence in found.reason), None)
        if deciding and 0 < deciding.limit < 1 and deciding.value <= 1:
            show.gauge(deciding)
        next_steps.buttons(session, result, most=1, lead="Try: ")


def overview(session: Session) -> None:
    with st.container():
        frame.safely(lambda session: show.overall(session.assessment(verdict_only=True)), session)
    with st.container(key="attacks"):
        for kind in ATTACKS:
            for dataset in session.review.published_as(kind.form):
                frame.safely(partial(row, kind, dataset), session)
    if not session.review.datasets:
        st.page_link(frame.PAGES["Data"], label="Upload a file, or take the sample", icon=":material/upload:")


frame.page("Overview", "Is it safe to publish?", overview)
