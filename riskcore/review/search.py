"""Search each form of release for the settings that meet the budget at the least loss."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from riskcore.attacks import gate
from riskcore.errors import InputError
from riskcore.protect import protect
from riskcore.review import options
from riskcore.review.candidate import Candidate, candidate, confirmed, needs_of
from riskcore.review.file import Decision, Review
from riskcore.review.grid import Grid
from riskcore.review.options import COUNTED, WAYS, Way
from riskcore.review.plan import as_exported, attacks_on
from riskcore.review.workspace import Workspace
from riskcore.settings import Blur, Controls, Dataset
from riskcore.stats import Array
from riskcore.usefulness import answers
from riskcore.verdict import USEFUL_SHARE

NEAR_ENOUGH = 0.05  # a form that can't win is searched to within this of its best
WORTH_COLUMNS = 0.03  # a form this far behind without columns is not given them back
SHARED_BLURS = 3
FEW_COLUMNS = 4
MOST_REFUSED = 3  # columns in a row, after which the more telling ones are not tried
NO_BEARING = ("controls", "decision", "pinned", "title", "impact", "alternatives", "provenance", "reviewed", "shapes")
Steps = Iterator[None]


class Search:
    """Call `step` while it is `running`; setting `enough` ends it early, and keeps what was found."""

    def __init__(self, review: Review, workspace: Workspace) -> None:
        self.asked, self.offered = _question(review), {review.controls}
        self.review, self.workspace = as_exported(review.replace(decision=Decision())), workspace
        self.located = [dataset for dataset in review.datasets if dataset != "ledger"]
        self._blur_is_given = any(name in self.review.finished for name in self.located)
        self.candidates: list[Candidate] = []
        self.enough, self.complete, self.progress = False, False, 0.0
        self.start, self._steps = review.controls, self._all_steps()
        self._tried: dict[tuple[Dataset, Controls], int | None] = {}
        self._confirmed: set[Candidate] = set()

    def answers(self, review: Review) -> bool:
        """Whether nothing has changed since it began, other than by taking a setting that it offered."""
        return _question(review) == self.asked and review.controls in self.offered

    @property
    def running(self) -> bool:
        return not (self.enough or self.complete)

    def step(self) -> None:
        try:
            next(self._steps, None)
        except BaseException:
            self.enough = True
            raise

    def good(self, dataset: Dataset, way: Way | None = None) -> list[Candidate]:
        """Those that could be recommended, most useful first. Of two that tie, the later was tried for being milder."""
        found = [one for one in self.candidates if one.dataset == dataset and one.safe and one.keeps_enough]
        found = [one for one in reversed(found) if way in (None, one.way)]
        return sorted(found, key=lambda one: -one.usefulness)

    def together(self, datasets: Sequence[Dataset]) -> list[list[Candidate]]:
        """For each blur that suits all these datasets, the best of each. The most useful in all come first."""
        now, good = self.start.blur, [self.good(dataset) for dataset in datasets]
        radii_m, windows_min = (
            sorted({one.needs.get(name, now.get(name)) for its in good for one in its})
            for name in ("radius_m", "window_min")
        )
        blurs = (now.replace(radius_m=radius_m, window_min=window) for radius_m in radii_m for window in windows_min)
        sets = ([one for its in good for one in [one for one in its if one.fits(blur)][:1]] for blur in blurs)
        whole = [picks for picks in sets if len(picks) == len(datasets)]
        return sorted(whole, key=lambda picks: -sum(one.usefulness for one in picks))

    def best(self) -> list[Candidate]:
        """One for each dataset, or none."""
        return next(iter(self.together(self.review.datasets)), [])

    def fallen(self) -> Candidate | None:
        """The first of the best that fails on another draw or in a rehearsal. It is marginal from then on."""
        for found in (one for one in self.best() if one not in self._confirmed):
            if not confirmed(found.dataset, self.review.replace(controls=found.controls), self.workspace):
                self.candidates = [replace(one, marginal=True) if one is found else one for one in self.candidates]
                return found
            self._confirmed.add(found)
        return None

    def _all_steps(self) -> Steps:
        for dataset in self.review.datasets:
            if dataset in ("points", "trips"):
                review = self.review.put(f"controls.{dataset}.form", "rows")
                outcome = self.workspace.outcome(review, attacks_on(review, dataset)[0], dataset=dataset)
                objected = [name for one in gate.objections(outcome, whole_file=False) for name in one.columns]
                self.start = options.withholding(self.start, dataset, objected)
        planned = [(dataset, way) for dataset in self.review.datasets for way in WAYS[dataset]]
        planned.sort(key=lambda one: one[1] not in COUNTED)  # they are quick, so that there is soon something to offer
        for done, (dataset, way) in enumerate(planned):
            self.progress = done / (len(planned) + 1)
            yield from self._search(dataset, way, self._blurs(dataset, way))
        self.progress = len(planned) / (len(planned) + 1)
        while picks := self.best():
            yield from self._nearby(picks)
            if picks == self.best():
                if not (found := self.fallen()):
                    break
                yield from self._search(found.dataset, found.way, self._blurs(found.dataset, found.way))
                yield from self._nearby(picks)
        self.complete, self.progress = True, 1.0

    def _nearby(self, picks: list[Candidate]) -> Steps:
        """These forms at their blur and those next to it, where one dataset may gain more than another loses."""
        if len(blurred := [one for one in picks if one.needs]) < 2 or self._blur_is_given:
            return
        blurs = options.next_to(self.start.blur.replace(**(needs := needs_of(picks))), needs)
        later = {one.dataset: self._grid(one.dataset, one.way, blurs, one.controls) for one in blurred}
        for dataset, grid in list(later.items())[1:]:
            for at in grid.first_rungs:
                self._value(grid, at, dataset, -1)
                yield
        for dataset in list(later):
            grid = later.pop(dataset)
            yield from self._narrow(grid, dataset, partial(self._to_lead, grid, dataset, later))

    def _to_lead(self, grid: Grid, dataset: Dataset, later: dict[Dataset, Grid]) -> Array:
        """The usefulness that each setting must exceed, if those searched `later` reach their ceilings at its blur."""
        good = {name: self.good(name) for name in self.review.datasets}
        lead = sum(one.usefulness for one in self.best())

        def at(blur: Blur) -> float:
            fitting = {name: [one.usefulness for one in its if one.fits(blur)] for name, its in good.items()}
            best = {name: max(its, default=-np.inf) for name, its in fitting.items()}
            best |= {name: max(best[name], its.ceiling_at(blur)) for name, its in later.items()}
            return max(best.pop(dataset), lead - sum(best.values()))

        return np.array([at(one.blur) for one in grid.settings])

    def _grid(self, dataset: Dataset, way: Way, blurs: list[Blur], now: Controls) -> Grid:
        source = self.workspace.source(self.review, dataset)
        ladders = [options.ladders(source, now.replace(blur=one), way, self.review.budget) for one in blurs]
        return Grid(ladders, safest_first=way == "rotated")

    def _blurs(self, dataset: Dataset, way: Way) -> list[Blur]:
        """The datasets share one blur. A finished file has it already, and else the earlier ones narrow the choice."""
        if self._blur_is_given:
            return [self.start.blur]
        blurs = options.blurs(self.workspace.source(self.review, dataset), self.start, way)
        if way in COUNTED or dataset not in self.located[1:]:
            return blurs
        sets = self.together(self.located[: self.located.index(dataset)])
        needs = list(map(needs_of, sets)) or [{}]
        needs = [one for number, one in enumerate(needs) if one not in needs[:number]][:SHARED_BLURS]
        return list(dict.fromkeys(blur.replace(**one) for one in needs for blur in blurs))

    def _search(self, dataset: Dataset, way: Way, blurs: list[Blur]) -> Steps:
        source = self.workspace.source(self.review, dataset)
        columns = [] if way in (*COUNTED, "adaptive") else options.telling_columns(source, self.start)
        grid = partial(self._grid, dataset, way, blurs)

        def to_beat() -> float:
            """An adaptive mask is slow to attack, and only worth it where it beats a fixed one."""
            own = self.good(dataset, way) + (self.good(dataset, "rows") if way == "adaptive" else [])
            return _bar(own, self.good(dataset))

        whole = grid(self.start) if len(columns) <= FEW_COLUMNS else Grid([])
        if way == "adaptive":
            fixed = [one.controls for one in self.good(dataset, "rows")[:1]]
            whole = Grid([[[one]] for controls in fixed for one in options.adapted(source, controls, blurs)])
        yield from self._narrow(whole, dataset, to_beat)
        for coarser in options.in_larger_cells(source, self.start) if way in COUNTED else ():
            yield from () if self.good(dataset, way) else self._narrow(grid(coarser), dataset, to_beat)
        labels = [name for name in columns if source.table.attributes[name].dtype == "category"]
        for left_out in filter(None, dict.fromkeys([tuple(labels), tuple(columns)])):
            if any(self._beats_fewer_columns(one, len(left_out)) for one in self.good(dataset)[:1]):
                break
            bare = options.withholding(self.start, dataset, left_out)
            alike = partial(self._with_columns_of, bare, dataset)
            yield from self._narrow(grid(bare), dataset, lambda alike=alike: _bar(alike(way), alike(None)))  # type: ignore[misc]
            if found := alike(way):
                if found[0].usefulness > alike(None)[0].usefulness - WORTH_COLUMNS:
                    for start in options.with_room_for_columns(found[0].controls, dataset, blurs):
                        yield from self._giving_back(dataset, start, left_out)
                break

    def _with_columns_of(self, controls: Controls, dataset: Dataset, way: Way | None) -> list[Candidate]:
        found = (one for one in self.good(dataset, way) if one.way not in COUNTED)
        return [one for one in found if one.controls.get(dataset).coarsen == controls.get(dataset).coarsen]

    def _beats_fewer_columns(self, found: Candidate, columns: int) -> bool:
        """Whether it loses less in all than withholding one of so many columns would."""
        asked = [one.question for one in found.cost.answers]
        asked = [one for one in asked if one in self.review.analysis.preserve] or asked
        return "columns" in asked and found.usefulness > 1 - 1 / (columns * len(asked))

    def _narrow(self, grid: Grid, dataset: Dataset, to_beat: Callable[[], float | Array]) -> Steps:
        """Until no setting is left that could do better."""

        def attack(at: int) -> None:
            found, grid.settled[at] = self._try(dataset, grid.settings[at]), True
            if found and found.safe:
                grid.is_worth(at, found.usefulness)
                grid.is_safe(at)
            elif found and (found.risk or found.marginal or found.verdict == "fail"):
                grid.is_unsafe(at)

        for known in (at for at, one in enumerate(grid.settings) if (dataset, one) in self._tried):
            attack(known)
        while (at := grid.choose(to_beat())) is not None:
            if grid.valued[at]:
                attack(at)
            else:
                self._value(grid, at, dataset, to_beat())
            yield

    def _value(self, grid: Grid, at: int, dataset: Dataset, to_beat: float | Array) -> None:
        """No count is nearer the truth than the share of rows kept, which is quicker to find than usefulness."""
        controls, analysis = grid.settings[at], self.review.analysis
        try:
            release = protect(self.workspace.source(self.review, dataset), controls, self.review.seed)
            if dataset != "ledger" and options.way_of(controls, dataset) not in COUNTED:
                most = 1 if analysis.column else len(release.rows) / len(release.source.table)
                grid.keeps(at, most if release.share_kept >= USEFUL_SHARE else -1)
            if grid.may_beat(to_beat)[at]:
                grid.is_worth(at, answers.cost(release, analysis).usefulness)
        except InputError:
            grid.settled[at] = True

    def _giving_back(self, dataset: Dataset, controls: Controls, columns: Sequence[str]) -> Steps:
        """One column after another, in bands and then as it was."""
        source, chosen = self.workspace.source(self.review, dataset), self.review.analysis.column
        rules, refused = {how.column: how for how in self.start.get(dataset).coarsen}, 0
        for name in sorted(columns, key=lambda name: name != chosen):
            before = controls
            for rule in (*(() if name in rules else options.bands_for(source, name)), rules.get(name)):
                found = self._try(dataset, options.with_rule(controls, name, rule, dataset))
                yield
                if not (found and found.safe and found.keeps_enough):
                    break
                controls = found.controls
            if (refused := refused + 1 if controls is before else 0) == MOST_REFUSED:
                return

    def _try(self, dataset: Dataset, controls: Controls) -> Candidate | None:
        """None where the setting is past a limit. If the current setting is refused too, the fault is elsewhere."""
        if (dataset, controls) not in self._tried:
            try:
                self.candidates.append(candidate(dataset, self.review.replace(controls=controls), self.workspace))
                self._tried[dataset, controls] = len(self.candidates) - 1
            except InputError:
                candidate(dataset, self.review, self.workspace)
                self._tried[dataset, controls] = None
        return None if (at := self._tried[dataset, controls]) is None else self.candidates[at]


def _bar(own: Sequence[Candidate], every: Sequence[Candidate]) -> float:
    """The usefulness that a setting must exceed to be worth attacking, given the passes of its own form and of all."""
    best, leader = (max((one.usefulness for one in these), default=-1) for these in (own, every))
    return max(best, min(best + NEAR_ENOUGH, leader))


def _question(review: Review) -> Review:
    return review.replace(**{name: Review().get(name) for name in NO_BEARING}).put("log.id", "")
