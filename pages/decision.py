"""The end of the meeting: recommended settings, the signed review, the report and the release."""

import pandas as pd
import streamlit as st

from riskcore.review.assessment import TITLES, assess
from riskcore.review.words import describe
from riskcore.stats import percent
from riskcore.ui import decision_tabs, frame, show
from riskcore.ui.state import Session


def summary(session: Session) -> None:
    assessment = assess(session.review, session.desk, quick=True)
    show.overall(assessment)
    rows = [
        (
            TITLES[dataset],
            show.MARKS[result.finding.verdict],
            describe(session.review.controls, dataset),
            percent(result.finding.kept),
        )
        for dataset, result in assessment.results.items()
    ]
    st.dataframe(pd.DataFrame(rows, columns=["Attack", "Verdict", "Settings", "Data kept"]), hide_index=True)
    show.notes(words for verdict, words in assessment.objections if verdict != assessment.verdict or verdict == "pass")


def decision(session: Session) -> None:
    frame.safely(summary, session)
    frame.tabs(session, "decision tab", decision_tabs.TABS)


frame.page("Decision", "Decision", decision)
