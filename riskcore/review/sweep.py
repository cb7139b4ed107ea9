"""One dataset of a review under one setting after another.

A sweep yields after each setting, so whoever reads it sets the pace. As the steps of a `BackgroundJob`, it pauses for
every page and can be cancelled in the middle of a setting. All that it computes is cached, for pages and other sweeps.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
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
from riskcore.review.assessment import Attack
from riskcore.review.candidate import Candidate, candidate
from riskcore.review.file import Review
from riskcore.review.plan import as_exported, attacks_on
from riskcore.review.workspace import Workspace

# For each outcome, the cached functions that it was given to, with their other arguments.
Asked = dict[Outcome[Any], list[tuple[Callable[..., object], Sequence[Hashable]]]]


Tried = dict[DatasetControls, Candidate | None]
NO_BEARING = ("controls", "decision", "pinned", "title", "impact", "alternatives", "provenance", "reviewed", "shapes")


@dataclass(frozen=True, eq=False)
class Sweep:
    """`tried` has each setting that it has judged, or None for one that is past a limit. Sweeps can share it.

    It judges as `assess` does, given `exporting` and the attack to run `first`.
    """

    review: Review
    workspace: Workspace
    dataset: Dataset
    tried: Tried = field(default_factory=dict)
    exporting: bool = True
    first: Attack | None = None

    @property
    def source(self) -> Source[Table]:
        return self.workspace.source(as_exported(self.review) if self.exporting else self.review, self.dataset)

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

    def judge(self, controls: DatasetControls, in_full: bool = False) -> Candidate | None:
        """Return a setting with its verdict and its usefulness, or None if it is past a limit."""
        if not self.knows(controls, in_full):
            judged = partial(candidate, self.dataset, workspace=self.workspace, exporting=self.exporting)
            try:
                self.tried[controls] = judged(self.review_under(controls), first=self.first, in_full=in_full)
            except InputError:
                judged(self.review)  # if that is refused too, the fault is elsewhere
                self.tried[controls] = None
        return self.tried[controls]

    def knows(self, controls: DatasetControls, in_full: bool = True) -> bool:
        """Return whether a setting needs no more judging."""
        tried = self.tried.get(controls)
        return controls in self.tried and (tried is None or tried.in_full or not in_full)

    def over(self, settings: Iterable[DatasetControls]) -> Iterator[Candidate | None]:
        """Yield each setting, judged in full and valued."""
        return (self.judge(controls, in_full=True) for controls in settings)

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


class Sweeps:
    """All that one meeting has tried. It is kept for as long as nothing but the controls changes."""

    def __init__(self) -> None:
        self._kept: dict[Hashable, tuple[object, Tried]] = {}

    def of_exports(self, review: Review, workspace: Workspace, dataset: Dataset) -> Sweep:
        """Return a sweep of what an export would make of each setting."""
        return self._sweep(Sweep(review, workspace, dataset))

    def as_on_a_page(self, review: Review, workspace: Workspace, dataset: Dataset, first: Attack | None) -> Sweep:
        """Return a sweep with the verdicts of a page. Those differ only for a finished file, or after an export."""
        is_alike = dataset not in review.finished and not workspace.log.entries()
        is_usual = first is attacks_on(review, dataset)[0]
        return self._sweep(Sweep(review, workspace, dataset, exporting=is_alike, first=None if is_usual else first))

    def _sweep(self, new: Sweep) -> Sweep:
        review = new.review
        workspace = new.workspace
        as_read = None if new.exporting else (review.inputs, review.finished)
        basis = (
            question_of(review),
            as_read,
            workspace.log.entries(),
            set(workspace.files),
            set(workspace.archive.files),
        )
        key = new.dataset, new.exporting, new.first
        if self._kept.get(key, (None,))[0] != basis:
            self._kept[key] = basis, new.tried
        return replace(new, tried=self._kept[key][1])


def question_of(review: Review) -> Review:
    """Return the review with all that can't change what an export makes of a setting at its default."""
    inputs = [entry.replace(reworked=False) for entry in review.inputs]
    usual = Review()
    plain = as_exported(review).replace(inputs=inputs, **{name: usual.get(name) for name in NO_BEARING})
    return plain.put("log.id", "")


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
