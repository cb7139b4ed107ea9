"""The end of the meeting: recommended settings, the signed review, the report and the release."""

import pandas as pd
import streamlit as st

from pages.parts import exporting, frame, recommending, show, signing, tabs, usefulness_tab
from pages.parts.state import Session
from riskcore.core.errors import InputError
from riskcore.core.stats import percent
from riskcore.kinds import Controls
from riskcore.review.assessment import assess


def screen(session: Session) -> None:
    with show.problems():
        assessment = session.assessment(verdict_only=True)
        show.overall(assessment)
        rows = []
        for result in assessment.results:
            kept = percent(result.account.cost.kept)
            rows.append([result.title, show.MARKS[result.finding.verdict], kept, result.account.settings])
        show.grid(pd.DataFrame(rows, columns=["Attack", "Verdict", "Data kept", "Settings"]))
    tabs.draw(
        session,
        "decision tab",
        {
            "Recommend": recommending.draw,
            "Usefulness": usefulness_tab.draw,
            "Compare": compare,
            "Sign and save": signing.draw,
            "Export": exporting.draw,
        },
    )


def compare(session: Session) -> None:
    review = session.review
    pins = {f"Pin {number}": controls for number, controls in enumerate(review.pinned, 1)}
    with st.container(horizontal=True):
        pin = "review.pinned", (*review.pinned, review.controls)
        st.button("Pin these settings", disabled=review.controls in review.pinned, on_click=session.put, args=pin)
        st.button("Clear the pins", disabled=not pins, on_click=session.put, args=("review.pinned", ()))
        for name, controls in pins.items():
            st.button(f"Go to {name.lower()}", on_click=session.put, args=("review.controls", controls))
    table = {name: summary(session, controls) for name, controls in {"Now": review.controls, **pins}.items()}
    show.grid(pd.DataFrame(table).fillna("–").rename_axis(" ").reset_index())


def summary(session: Session, controls: Controls) -> dict[str, str]:
    """Return one column of the comparison. A pin that the data no longer allows says why, and stops no other."""
    rows = {}
    for dataset in session.review.datasets:
        name = dataset.capitalize()
        rows[f"{name}: settings"] = controls.describe(dataset)
        try:
            result = assess(session.review.replace(controls=controls), session.workspace, dataset=dataset).leading
        except InputError as error:
            rows[f"{name}: verdict"] = str(error)
            continue
        cost = result.account.cost
        rows[f"{name}: verdict"] = f"{show.MARKS[result.finding.verdict]}. {show.worded(result.finding.reason)}"
        rows[f"{name}: usefulness"] = " ".join([f"{percent(cost.usefulness)}.", *cost.sentences])
    return rows


frame.page("Decision", "Decision", screen)
