"""The join: the verdict, the escalation curve and the cost."""

from riskcore.review.assessment import run_join
from riskcore.ui import charts, frame, join_tabs, show
from riskcore.ui.state import Session


def join(session: Session) -> None:
    review = session.review
    result = run_join(review, session.desk)
    show.finding(result.finding)
    charts.escalation(result, session.desk.points(review).unprotected(review.adversary))
    show.cost(result.cost, "records")
    show.notes(result.finding.warnings)


def page(session: Session) -> None:
    frame.safely(join, session)  # the tabs stay, as they hold the settings that mend an error
    frame.tabs(session, "join tab", join_tabs.TABS)


frame.page("Join", "Join: who can be named?", page, "points", frame.mask_shape)
