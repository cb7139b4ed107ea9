"""The search of the dataset in view, as it runs beside the pages."""

from collections.abc import Iterator

from pages.parts.state import Searching, Session
from riskcore.core.threads import BackgroundJob
from riskcore.kinds import Dataset
from riskcore.review.recommend import recommend
from riskcore.review.search import Search
from riskcore.review.sweep import Sweep


def of(session: Session, dataset: Dataset) -> Searching | None:
    """Return the dataset's search, unless the review now asks another question."""
    searching = session.searches.get(dataset)
    if searching and not searching.search.answers(session.review):
        session.searches.pop(dataset).job.cancel()
        return None
    return searching


def start(session: Session, sweep: Sweep) -> Searching:
    """Search from the present setting. Any other search that is under way gives way, and keeps what it has tried."""
    session.drop_searches(unfinished_only=True)
    searching = Searching(Search(sweep.review, sweep.workspace, sweep))
    searching.job = BackgroundJob(_steps(session, searching))
    session.searches[sweep.dataset] = searching
    return searching


def _steps(session: Session, searching: Searching) -> Iterator[None]:
    search = searching.search
    while search.running and search.answers(session.review):
        search.step()
        yield
    if search.complete:
        searching.recommendation = recommend(search)
