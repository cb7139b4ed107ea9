"""The entry point, and every attack's verdict on one screen."""

from functools import partial
from typing import Any

import streamlit as st

from riskcore.attacks import ATTACKS
from riskcore.attacks.outcome import Outcome
from riskcore.ui import frame, show
from riskcore.ui.state import Session


def card(kind: type[Outcome[Any]], session: Session) -> None:
    if not session.in_view(kind.form):
        show.banner("none", f"The review publishes no {kind.form}.", style="card")
        return
    result = session.result(kind)
    show.finding(result, style="card")
    show.bars(result.outcome)
    show.figures(result.account.cost.shown()[:2])


def overview(session: Session) -> None:
    top = st.container()
    for kind, column in zip(ATTACKS, st.columns(len(ATTACKS)), strict=True):
        with column:
            st.page_link(frame.PAGES[kind.title], label=f"**{kind.title}:** {kind.question}")
            frame.safely(partial(card, kind), session)
    with top:
        frame.safely(lambda session: show.overall(session.assessment()), session)


frame.page("Overview", "Is it safe to publish?", overview)
