"""Search each form of release for the settings that meet the budget at the least loss."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

from riskcore.errors import InputError
from riskcore.review import options
from riskcore.review.candidate import Candidate, candidate, cost_of
from riskcore.review.export import as_exported, seeded_draws
from riskcore.review.file import Decision, Review
from riskcore.review.options import COUNTED, WAYS, Ladder, Way
from riskcore.review.workspace import Workspace
from riskcore.settings import Blur, Controls, Dataset

WORTH_COLUMNS = 0.1  # a form this far behind without columns is not given them back
NO_BEARING = ("controls", "decision", "pinned", "title", "impact", "alternatives", "provenance")
Steps = Iterator[None]


class Search:
    """Call `step` while it is `running`; stopping early keeps what was found.

    Loss is taken to be steady: it grows with every rung of a ladder, and with the blur. Risk is not, so a blur is
    passed over for its risk only where even the widest fails at once.
    """

    def __init__(self, review: Review, workspace: Workspace) -> None:
        self.asked, self.offered = _question(review), {review.controls}
        self.review, self.workspace = as_exported(review.replace(decision=Decision())), workspace
        self.located = [dataset for dataset in review.datasets if dataset != "ledger"]
        self.candidates: list[Candidate] = []
        self.running, self.complete, self.progress = True, False, 0.0
        self.start, self._lock, self._steps = review.controls, threading.Lock(), self._all_steps()
        self._tried: dict[tuple[Dataset, Controls], Candidate | None] = {}

    def answers(self, review: Review) -> bool:
        """Whether nothing has changed since it began, other than by taking a setting that it offered."""
        return _question(review) == self.asked and review.controls in self.offered

    def step(self) -> None:
        with self._lock:
            self.running = False  # and so it stays, if the step fails or is interrupted
            self.running = next(self._steps, False) is None

    def good(self, dataset: Dataset, way: Way | None = None, blur: Blur | None = None) -> list[Candidate]:
        """Those that could be recommended, most useful first."""
        found = [one for one in self.candidates if one.dataset == dataset and one.safe and one.keeps_enough]
        found = [one for one in found if way in (None, one.way) and (blur is None or one.fits(blur))]
        return sorted(found, key=lambda one: -one.usefulness)

    def shared_blurs(self, among: Sequence[Candidate]) -> list[Blur]:
        """Each radius that one of these needs, with each window."""
        now = self.start.blur
        parts = (
            {one.needs[name] for one in among if name in one.needs} or {now.get(name)}
            for name in ("radius_m", "window_min")
        )
        return [now.replace(radius_m=radius_m, window_min=window) for radius_m, window in product(*map(sorted, parts))]

    def tried(self, dataset: Dataset, controls: Controls) -> Candidate | None:
        """A pass is marginal unless it has a margin on each draw that an export is judged on.

        None where the setting is past a limit. If the current setting is refused too, the fault is elsewhere.
        """
        review = self.review.replace(controls=controls)
        try:
            found = candidate(dataset, review, self.workspace)
            others = (candidate(dataset, review, self.workspace, seed) for seed in seeded_draws(review, dataset)[1:])
            return replace(found, marginal=True) if found.safe and not all(one.safe for one in others) else found
        except InputError:
            candidate(dataset, self.review, self.workspace)
            return None

    def _all_steps(self) -> Steps:
        for dataset in self.review.datasets:
            if dataset in ("points", "trips"):
                found = candidate(dataset, self.review.put(f"controls.{dataset}.form", "rows"), self.workspace)
                objected = [name for one in found.objections for name in one.columns]
                self.start = options.withholding(self.start, dataset, objected)
        planned = [(dataset, way) for dataset in self.review.datasets for way in WAYS[dataset]]
        fixed = any(dataset in self.review.finished for dataset in self.located)  # that file has its blur already
        for done, (dataset, way) in enumerate(planned):
            self.progress = done / (len(planned) + 1)
            blurs = options.blurs(self.workspace.source(self.review, dataset), self.start, way)
            yield from self._search(dataset, way, [self.start.blur] if fixed else blurs, None)
        # The datasets share one blur, so each is also tried at those that suit the others.
        best = [found[0] for found in map(self.good, self.located) if found]
        for blur, dataset in product(self.shared_blurs(best), self.located):
            for way in (way for way in WAYS[dataset] if way not in COUNTED):
                if (anywhere := self.good(dataset, way)) and anywhere[0].usefulness > self._to_beat(
                    dataset, None, blur
                ):
                    yield from self._search(dataset, way, [blur], blur)
        self.complete, self.progress = True, 1.0

    def _to_beat(self, dataset: Dataset, way: Way | None, blur: Blur | None) -> float:
        return max((one.usefulness for one in self.good(dataset, way, blur)), default=-1)

    def _search(self, dataset: Dataset, way: Way, blurs: list[Blur], shared: Blur | None) -> Steps:
        """With no columns, then with those that can be given back, and then with all."""
        source = self.workspace.source(self.review, dataset)
        columns = [] if way in COUNTED else options.telling_columns(source, self.start)
        labels = [name for name in columns if source.table.attributes[name].dtype == "category"]
        for left_out in filter(None, dict.fromkeys([tuple(labels), tuple(columns)])):
            bare, before = options.withholding(self.start, dataset, left_out), len(self.candidates)
            yield from self._at_each_blur(dataset, way, bare, blurs, shared)
            if found := [one for one in self.good(dataset, way, shared) if one in self.candidates[before:]]:
                rivals = [
                    one.usefulness
                    for one in self.good(dataset)
                    if one.controls.get(dataset).coarsen == bare.get(dataset).coarsen
                ]
                if found[0].usefulness > max(rivals) - WORTH_COLUMNS:
                    yield from self._giving_back(found[0], left_out, blurs)
                break
        yield from self._at_each_blur(dataset, way, self.start, blurs, shared)

    def _at_each_blur(self, dataset: Dataset, way: Way, now: Controls, blurs: list[Blur], shared: Blur | None) -> Steps:
        source, too_lossy = self.workspace.source(self.review, dataset), list[Blur]()
        if len(blurs) > 2 and (widest := options.ladders(source, now.replace(blur=blurs[-1]), way, self.review.budget)):
            for controls in widest[0]:
                found = self._try(dataset, controls)
                yield
                if not (found and found.at_once):
                    break
                if not found.keeps_enough or controls is widest[0][-1]:
                    return
        for blur in blurs:
            if any(blur.radius_m >= one.radius_m and blur.window_min >= one.window_min for one in too_lossy):
                continue
            before = len(self._tried)
            ladders = options.ladders(source, now.replace(blur=blur), way, self.review.budget)
            for ladder in ladders:
                yield from self._climb(dataset, way, ladder, shared)
            if len(self._tried) == before and not any((dataset, ladder[0]) in self._tried for ladder in ladders):
                too_lossy.append(blur)

    def _climb(self, dataset: Dataset, way: Way, ladder: Ladder, shared: Blur | None) -> Steps:
        """Until a rung passes, or loses more than the best of its form so far."""
        for controls in ladder:
            try:
                usefulness = cost_of(dataset, self.review.replace(controls=controls), self.workspace).usefulness
            except InputError:
                return
            if usefulness <= self._to_beat(dataset, way, shared):
                return
            found = self._try(dataset, controls)
            yield
            if not found or found.safe or not found.keeps_enough:
                return

    def _giving_back(self, bare: Candidate, columns: Sequence[str], blurs: list[Blur]) -> Steps:
        """One column after another, as it was or else in bands. A wider mask leaves room for more of them."""
        dataset, blur = bare.dataset, bare.controls.blur
        source, chosen = self.workspace.source(self.review, dataset), self.review.analysis.column
        rules = {how.column: how for how in self.start.get(dataset).coarsen}
        wider = [one for one in blurs if one.window_min == blur.window_min and one.radius_m >= blur.radius_m]
        for blur in wider[:5:2]:
            controls = bare.controls.replace(blur=blur)
            for name in sorted(columns, key=lambda name: name != chosen):
                for rule in (rules.get(name), *(() if name in rules else options.bands_for(source, name))):
                    found = self._try(dataset, options.with_rule(controls, name, rule, dataset))
                    yield
                    if found and found.safe and found.keeps_enough:
                        controls = found.controls
                        break
            if controls.get(dataset).coarsen == self.start.get(dataset).coarsen:
                return

    def _try(self, dataset: Dataset, controls: Controls) -> Candidate | None:
        if (dataset, controls) not in self._tried:
            found = self._tried[dataset, controls] = self.tried(dataset, controls)
            self.candidates += [found] if found else []
        return self._tried[dataset, controls]


def _question(review: Review) -> Review:
    return review.replace(**{name: Review().get(name) for name in NO_BEARING})
