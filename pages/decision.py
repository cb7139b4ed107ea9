"""The end of the meeting: the signed review, the report and the release."""

import pandas as pd

from pages.parts import exporting, frame, show, signing, tabs
from pages.parts.state import Session
from riskcore.core.stats import percent


def screen(session: Session) -> None:
    with show.problems():
        assessment = session.assessment(verdict_only=True)
        show.overall(assessment)
        rows = []
        for result in assessment.results:
            kept = percent(result.account.cost.kept)
            rows.append([result.title, show.MARKS[result.finding.verdict], kept, result.account.settings])
        show.grid(pd.DataFrame(rows, columns=["Attack", "Verdict", "Data kept", "Settings"]))
    tabs.draw(session, "decision tab", {"Sign and save": signing.draw, "Export": exporting.draw})


frame.page("Decision", "Decision", screen)
