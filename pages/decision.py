"""The end of the meeting: recommended settings, the signed review, the report and the release."""

import pandas as pd

from pages.parts import decision_tabs, frame, show
from pages.parts.state import Session
from riskcore.core.stats import percent


def summary(session: Session) -> None:
    show.overall(assessment := session.assessment(verdict_only=True))
    rows = [
        (one.title, show.MARKS[one.finding.verdict], percent(one.account.cost.kept), one.account.settings)
        for one in assessment.results
    ]
    show.grid(pd.DataFrame(rows, columns=["Attack", "Verdict", "Data kept", "Settings"]))


def decision(session: Session) -> None:
    frame.safely(summary, session)
    frame.tabs(session, "decision tab", decision_tabs.TABS)


frame.page("Decision", "Decision", decision)
