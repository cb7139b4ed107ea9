"""Search each way of publishing each dataset for the settings that meet the budget at the least loss."""

from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import replace
from functools import partial

import pandas as pd

from riskcore.attacks import gate
from riskcore.core.cache import cached_property
from riskcore.core.errors import InputError
from riskcore.core.table import Table
from riskcore.core.verdict import USEFUL_SHARE
from riskcore.kinds import KINDS
from riskcore.protect import protect
from riskcore.protect.controls import DatasetControls
from riskcore.protect.sliders import THRESHOLDS
from riskcore.protect.source import Source
from riskcore.review.candidate import Candidate, confirmed
from riskcore.review.column_variants import bands_for, telling_columns, worth_giving_back
from riskcore.review.file import Decision, Review
from riskcore.review.grid import SettingsGrid
from riskcore.review.plan import as_exported, attacks_on
from riskcore.review.sweep import Sweep, question_of
from riskcore.review.workspace import Workspace
from riskcore.usefulness import answers
from riskcore.usefulness.clusters import clustered_column

NEAR_ENOUGH = 0.05  # a way that can't win is searched to within this of its best
WORTH_COLUMNS = 0.03  # a way this far behind without columns is not given them back
FEW_COLUMNS = 4
REFINED = 2  # of a way's best settings, so many are tried at every k
MOST_REFUSED = 3  # columns in a row, after which the more telling ones are not tried
Steps = Iterator[None]


class Search:
    """The search of every dataset, or of the one that a sweep is given for. Call `step` while it is `running`."""

    def __init__(self, review: Review, workspace: Workspace, only: Sweep | None = None) -> None:
        self.asked = question_of(review)
        self.review = as_exported(review.replace(decision=Decision()))
        sweeps = [only] if only else [Sweep(review, workspace, name) for name in review.datasets]
        self.searches = {sweep.dataset: DatasetSearch(replace(sweep, review=self.review)) for sweep in sweeps}
        self.enough = False
        self.complete = False
        self.progress = 0.0
        self._steps = self._all_steps()

    def answers(self, review: Review) -> bool:
        """Return whether nothing has changed since it began, other than by sliders or by taking what it tried."""
        covered = all(search.covers(review.controls.of(name)) for name, search in self.searches.items())
        return covered and question_of(review) == self.asked

    @property
    def running(self) -> bool:
        return not (self.enough or self.complete)

    @property
    def candidates(self) -> list[Candidate]:
        return [tried for search in self.searches.values() for tried in search.candidates]

    def step(self) -> None:
        """Value or attack one more setting."""
        try:
            next(self._steps, None)
        except BaseException:
            self.enough = True
            raise

    def best(self) -> list[Candidate]:
        """Return the best of each dataset, or nothing if one has no useful pass yet."""
        picks = [search.best() for search in self.searches.values()]
        return list(filter(None, picks)) if all(picks) else []

    def _all_steps(self) -> Steps:
        """Search every way of every dataset. Totals are quick and come first, so there is soon something to offer."""
        planned = [(search, way) for search in self.searches.values() for way in search.kind.ways]
        planned.sort(key=lambda plan: not plan[0].kind.ways[plan[1]].totals)
        for done, (search, way) in enumerate(planned):
            self.progress = done / (len(planned) + 1)
            yield from search.of_way(way)
        self.progress = len(planned) / (len(planned) + 1)
        for search in self.searches.values():
            while fallen := search.fallen():
                yield from search.of_way(fallen.way)
        self.complete = True
        self.progress = 1.0


class DatasetSearch:
    """The search of one dataset. No other's settings bear on it."""

    def __init__(self, sweep: Sweep) -> None:
        self.sweep = sweep
        self.review = sweep.review
        self.workspace = sweep.workspace
        self.dataset = sweep.dataset
        self.kind = KINDS[sweep.dataset]
        self._confirmed: set[Candidate] = set()
        self._bases = {self._less_sliders(sweep.controls)}

    def covers(self, controls: DatasetControls) -> bool:
        """Return whether sliders alone lead to these controls from any that it began with or has judged."""
        return self._less_sliders(controls) in self._bases

    def _less_sliders(self, controls: DatasetControls) -> DatasetControls:
        usual = type(controls)()
        for slider in (widget for widget in self.kind.widgets if widget.widget == "slider"):
            controls = controls.put(slider.setting, usual.get(slider.setting))
        return controls

    def _judge(self, controls: DatasetControls) -> Candidate | None:
        self._bases.add(self._less_sliders(controls))
        return self.sweep.judge(controls)

    @property
    def candidates(self) -> list[Candidate]:
        return self.sweep.candidates

    def good(self, way: str | None = None) -> list[Candidate]:
        """Return those that could be recommended, most useful first. Of two that tie, the milder comes first."""
        passing = [tried for tried in reversed(self.candidates) if tried.safe and tried.keeps_enough]
        return sorted((tried for tried in passing if way in (None, tried.way)), key=_rank)

    def best(self, way: str | None = None) -> Candidate | None:
        """Return the best pass, unless it answers none of the chosen questions usefully."""
        return next((tried for tried in self.good(way)[:1] if tried.cost.useful), None)

    def fallen(self) -> Candidate | None:
        """Return the best if it fails on another draw or in a rehearsal. It is marginal from then on."""
        best = self.best()
        if best is None or best in self._confirmed:
            return None
        if confirmed(self.dataset, self.sweep.review_under(best.controls), self.workspace):
            self._confirmed.add(best)
            return None
        self.sweep.tried[best.controls] = replace(best, marginal=True)
        return best

    def of_way(self, way: str) -> Steps:
        """Try one way of publishing, until no setting of it is left that could do better."""
        if refined := self.kind.ways[way].refines:
            yield from self._refine(way, refined)
            return
        for start in self.kind.starts(self._source, self._start, way, self.review.analysis):
            yield from self._from(way, start)
        yield from self._between_rungs(way)

    def _from(self, way: str, start: DatasetControls) -> Steps:
        columns = [] if self.kind.ways[way].totals else telling_columns(self._attributes, start)
        to_beat = partial(self._to_beat, way)
        if len(columns) <= FEW_COLUMNS:
            yield from self._narrow(self._grid(way, start), to_beat)
        for coarser in self.kind.fallbacks(self._source, start, way):
            if not self.best(way):
                yield from self._narrow(self._grid(way, coarser), to_beat)
        yield from self._with_fewer_columns(way, start, columns)

    def _between_rungs(self, way: str) -> Steps:
        """Try every k under those of the way's best, as its ladders have only some."""
        for best in self.good(way)[:REFINED]:
            controls = best.controls
            sliders = self.kind.widgets_for(controls)
            for setting in (slider.setting for slider in sliders if slider.stops is THRESHOLDS):
                ladder = [controls.put(setting, k) for k in range(1, controls.get(setting) + 1)]
                yield from self._narrow(SettingsGrid([[ladder]]), partial(self._to_beat, way))

    @property
    def _source(self) -> Source[Table]:
        return self.sweep.source

    @property
    def _attributes(self) -> pd.DataFrame:
        return self.kind.attributes(self._source)

    @cached_property
    def _start(self) -> DatasetControls:
        """The review's own controls, less the columns that could never be published."""
        controls = self.sweep.controls
        if not controls.takes_rules:
            return controls
        review = self.sweep.review_under(controls.replace(form="rows"))
        outcome = self.workspace.outcome(review, attacks_on(review, self.dataset)[0], dataset=self.dataset)
        objections = gate.objections(outcome, whole_file=False)
        return controls.withholding(name for objection in objections for name in objection.columns)

    def _grid(self, way: str, start: DatasetControls) -> SettingsGrid:
        blurred = self.kind.blurs(self._source, start, way)
        ladders = [self.kind.ladders(self._source, controls, way, self.review.budget) for controls in blurred]
        return SettingsGrid(ladders, safest_first=self.kind.ways[way].seldom_passes)

    def _to_beat(self, *ways: str) -> float:
        return _bar([tried for way in ways for tried in self.good(way)], self.good())

    def _refine(self, way: str, refined: str) -> Steps:
        """Try a refinement around the best of the way that it refines. It is slow, so only where it may beat that."""
        for best in self.good(refined)[:1]:
            settings = self.kind.refinements(self._source, best.controls, way)
            grid = SettingsGrid([[[controls]] for controls in settings])
            yield from self._narrow(grid, partial(self._to_beat, way, refined))

    def _with_fewer_columns(self, way: str, start: DatasetControls, columns: Sequence[str]) -> Steps:
        """Withhold the labels or, if nothing then passes, the times too. Then give back what can be."""
        labels = [name for name in columns if self._attributes[name].dtype == "category"]
        for left_out in filter(None, dict.fromkeys([tuple(labels), tuple(columns)])):
            wanted = worth_giving_back(self._source, left_out, self.review.analysis)
            if any(self._beats_fewer_columns(best, len(left_out)) for best in self.good()[:1]):
                return
            bare = start.withholding(left_out)
            yield from self._narrow(self._grid(way, bare), partial(self._to_beat_with_columns_of, bare, way))
            passes = self._with_columns_of(bare, way)
            if not passes:
                continue
            best = passes[0]
            if self.kind.ways[way].best_with_columns:
                fullest = yield from self._giving_back(best.controls, wanted, attacking=False)
                yield from self._narrow(self._grid(way, fullest), partial(self._to_beat, way))
            elif best.usefulness > self._with_columns_of(bare)[0].usefulness - WORTH_COLUMNS:
                for roomy in (best.controls, *self.kind.with_room_for_columns(self._source, best.controls)):
                    yield from self._giving_back(roomy, wanted)
            return

    def _with_columns_of(self, controls: DatasetControls, way: str | None = None) -> list[Candidate]:
        rows = (tried for tried in self.good(way) if not tried.controls.is_totals)
        return [tried for tried in rows if tried.controls.rules == controls.rules]

    def _to_beat_with_columns_of(self, controls: DatasetControls, way: str) -> float:
        return _bar(self._with_columns_of(controls, way), self._with_columns_of(controls))

    def _beats_fewer_columns(self, best: Candidate, columns: int) -> bool:
        """Return whether it loses less in all than withholding one of so many columns would."""
        asked = [answer.question for answer in best.cost.answers]
        asked = [question for question in asked if question in self.review.analysis.preserve] or asked
        return "columns" in asked and best.usefulness > 1 - 1 / (columns * len(asked))

    def _giving_back(
        self, controls: DatasetControls, columns: Sequence[str], attacking: bool = True
    ) -> Generator[None, None, DatasetControls]:
        """Publish one column after another, in bands and then as it was, for as long as that helps and passes."""
        rules = {rule.column: rule for rule in self._start.rules}
        refused = 0
        for name in columns:
            before = controls
            bands = () if name in rules else bands_for(self._attributes[name])
            for fuller in (before.with_rule(name, rule) for rule in (*bands, rules.get(name))):
                helps = self._usefulness(fuller) >= self._usefulness(controls)
                tried = self._judge(fuller) if helps and attacking else None
                yield
                if not helps or (attacking and not (tried and tried.safe and tried.keeps_enough)):
                    break
                controls = fuller
            refused = refused + 1 if controls is before else 0
            if refused == MOST_REFUSED:
                break
        return controls

    def _usefulness(self, controls: DatasetControls) -> float:
        try:
            return answers.cost(protect(self._source, controls, self.review.seed), self.review.analysis).usefulness
        except InputError:
            return -1

    def _narrow(self, grid: SettingsGrid, to_beat: Callable[[], float]) -> Steps:
        """Value and attack the grid's settings until none is left that could do better."""
        for at, controls in enumerate(grid.settings):
            if controls in self.sweep.tried:
                self._attack(grid, at)
        while (chosen := grid.choose(to_beat())) is not None:
            if grid.valued[chosen]:
                self._attack(grid, chosen)
            else:
                self._value(grid, chosen, to_beat())
            yield

    def _attack(self, grid: SettingsGrid, at: int) -> None:
        tried = self._judge(grid.settings[at])
        grid.settled[at] = True
        if tried and tried.safe:
            grid.is_worth(at, tried.usefulness)
            grid.is_safe(at)
        elif tried and (tried.risk or tried.marginal or tried.verdict == "fail"):
            grid.is_unsafe(at)

    def _value(self, grid: SettingsGrid, at: int, to_beat: float) -> None:
        """Find a setting's usefulness, unless the share of rows kept already rules it out.

        No count is nearer the truth than that share, which is quicker to find.
        """
        controls = grid.settings[at]
        analysis = self.review.analysis
        try:
            release = protect(self._source, controls, self.review.seed)
            if controls.publishes_places:
                most = (
                    1
                    if analysis.column or clustered_column(self._source, analysis)
                    else len(release.rows) / len(release.source.table)
                )
                grid.keeps(at, most if release.share_kept >= USEFUL_SHARE else -1)
            if grid.may_beat(to_beat)[at]:
                grid.is_worth(at, answers.cost(release, analysis).usefulness)
        except InputError:
            grid.settled[at] = True


def _rank(tried: Candidate) -> tuple[bool, float, float, int]:
    blur = tried.controls.stated_blur
    return not tried.cost.useful, -tried.usefulness, blur.radius_m, blur.window_min


def _bar(of_the_way: Sequence[Candidate], every: Sequence[Candidate]) -> float:
    """Return the usefulness that makes a setting worth attacking, given the passes of its way and of all."""
    best = max((tried.usefulness for tried in of_the_way), default=-1)
    leader = max((tried.usefulness for tried in every), default=-1)
    return max(best, min(best + NEAR_ENOUGH, leader))
