"""One dataset of a review under one setting after another.

A sweep yields after each setting, so whoever reads it sets the pace. As the steps of a `BackgroundJob`, it pauses for
every page and can be cancelled in the middle of a setting. All that it computes is cached, for pages and other sweeps.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any

from riskcore.attacks.outcome import Outcome
from riskcore.core import cache, memory
from riskcore.core.errors import InputError
from riskcore.core.table import Table
from riskcore.core.threads import in_turn
from riskcore.kinds import Dataset
from riskcore.protect.controls import DatasetControls
from riskcore.protect.source import Source
from riskcore.review.candidate import Candidate, candidate
from riskcore.review.file import Review
from riskcore.review.workspace import Workspace

# For each outcome, the cached functions that it was given to, with their other arguments.
Asked = dict[Outcome[Any], list[tuple[Callable[..., object], Sequence[Hashable]]]]


class Sweep:
    """`tried` has each setting that it has judged, or None for one that is past a limit."""

    def __init__(self, review: Review, workspace: Workspace, dataset: Dataset) -> None:
        self.review = review
        self.workspace = workspace
        self.dataset = dataset
        self.tried: dict[DatasetControls, Candidate | None] = {}

    @property
    def source(self) -> Source[Table]:
        return self.workspace.source(self.review, self.dataset)

    @property
    def controls(self) -> DatasetControls:
        """The review's own setting."""
        return self.review.controls.of(self.dataset)

    @property
    def candidates(self) -> list[Candidate]:
        """All that it has judged so far, in order. Another thread may ask while it runs."""
        return list(filter(None, list(self.tried.values())))

    def review_under(self, controls: DatasetControls) -> Review:
        return with_controls(self.review, self.dataset, controls)

    def judge(self, controls: DatasetControls) -> Candidate | None:
        """Return a setting with the verdict and the usefulness of its export, or None if it is past a limit."""
        if controls not in self.tried:
            try:
                self.tried[controls] = candidate(self.dataset, self.review_under(controls), self.workspace)
            except InputError:
                candidate(self.dataset, self.review, self.workspace)  # if that is refused too, the fault is elsewhere
                self.tried[controls] = None
        return self.tried[controls]

    def over(self, settings: Iterable[DatasetControls]) -> Iterator[Candidate | None]:
        """Yield each setting, judged and valued."""
        return map(self.judge, settings)

    def ahead_of(self, page: cache.Task, settings: Iterable[DatasetControls], *, in_full: bool) -> Iterator[None]:
        """Compute under each setting whatever a page asked of the review's own, so that it would find that ready.

        A page that shows attacks `in_full` needs their charts and their arrays. So it gets only as many settings as
        fit in memory together, or the last would push out the first. Verdicts are kept even when the arrays go.
        """
        asked = self._asked_by(page)
        given = [files for outcome in asked for files in outcome.source.cache.given]
        fitting = int(cache.room_for_results() / max(memory.weight(asked, given), 1)) - 1
        if fitting < 1:
            return
        rows = max((len(outcome.source.table) for outcome in asked), default=0)
        for controls in islice(settings, fitting) if in_full else settings:
            list(in_turn(partial(_ask_again, asked, controls, in_full), list(asked), rows))
            yield

    def _asked_by(self, page: cache.Task) -> Asked:
        asked: Asked = {}
        for function, owner, *arguments in [call.key for call in page.calls]:
            if isinstance(owner, Outcome) and owner.source.dataset == self.dataset:
                asked.setdefault(owner, []).append((function, arguments))
        return {outcome: calls for outcome, calls in asked.items() if outcome.is_under(self.controls)}


def with_controls(review: Review, dataset: Dataset, controls: DatasetControls) -> Review:
    """Return the review with these controls for one dataset."""
    return review.replace(controls=review.controls.put(dataset, controls))


def _ask_again(asked: Asked, controls: DatasetControls, with_chart: bool, outcome: Outcome[Any]) -> None:
    with suppress(InputError, LookupError):  # a question may not apply there, and its page will say so
        there = outcome.under(controls)
        for function, arguments in asked[outcome]:
            cache.cached(function)(there, *arguments)
        if with_chart:
            there.chart()
