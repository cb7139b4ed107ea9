"""Search the controls for the settings that meet the budget at the least loss."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from riskcore.attacks import gate
from riskcore.errors import InputError
from riskcore.inputs.source import AIDS
from riskcore.protect import protect
from riskcore.protect.blur import generalise
from riskcore.protect.ledger import detail_kept
from riskcore.review import options
from riskcore.review.assessment import attacks_on
from riskcore.review.export import DRAWS, as_exported, export, seeded_draws
from riskcore.review.file import Decision, Review
from riskcore.review.workspace import Workspace
from riskcore.settings import Blur, Controls, Dataset, TraceControls
from riskcore.stats import listed, percent
from riskcore.verdict import USEFUL_SHARE, Line, Objection, Verdict, worst


@dataclass(frozen=True)
class Candidate:
    """One dataset under one setting. `line` is the highest of the figures that share the headline's budget."""

    dataset: Dataset
    controls: Controls
    line: Line | None
    usefulness: float
    kept: float
    verdict: Verdict
    marginal: bool
    objections: tuple[Objection, ...]

    @property
    def risk(self) -> float:
        return self.line.value if self.line else 0

    @property
    def safe(self) -> bool:
        return self.verdict == "pass" and not self.marginal

    def onto(self, controls: Controls) -> Controls:
        """These settings for this dataset, and the given ones for the others."""
        blur = controls.blur if self.dataset == "ledger" else self.controls.blur
        return controls.replace(blur=blur).put(self.dataset, self.controls.get(self.dataset))


@dataclass(frozen=True)
class Recommendation:
    """`controls` is None if nothing was found that passes."""

    controls: Controls | None
    advice: tuple[str, ...]


def candidate(dataset: Dataset, review: Review, workspace: Workspace, seed: int | None = None) -> Candidate:
    """Attacks are run until one fails."""
    findings, marginal = [], False
    kinds = [kind for kind in attacks_on(review, dataset) if review.budget.strict or not kind.strict_only]
    for outcome in (workspace.outcome(review, kind, seed, dataset) for kind in kinds):
        findings.append(gate.finding(outcome, exporting=True))
        if findings[-1].verdict == "fail":
            break
        marginal = marginal or outcome.marginal
    verdict, cost = worst(found.verdict for found in findings), outcome.release.cost
    lines = [line for found in findings for line in found.lines]
    alike = [line for line in lines if line.limit == lines[0].limit]
    line = max(alike, key=lambda line: line.value, default=None)
    marginal = marginal or any(line.marginal for line in lines)
    objections = tuple(one for found in findings for one in found.objections)
    return Candidate(dataset, review.controls, line, cost.usefulness, cost.kept, verdict, marginal, objections)


class Search:
    """Call `step` until nothing is left `to_try`; stopping early keeps what was found.

    Risk need not fall steadily with any control, so no blur is passed over for its likely risk. Only loss is taken
    to be steady: each ladder of settings loses more at every rung, so it ends at the first that passes.
    """

    def __init__(self, review: Review, workspace: Workspace) -> None:
        self.asked, self.offered = _question(review), {review.controls}
        self.review, self.workspace = as_exported(review.replace(decision=Decision())), workspace
        self.located = [dataset for dataset in review.datasets if dataset != "ledger"]
        self.candidates: list[Candidate] = []
        self.fallbacks: list[Candidate] = []  # tried with coarser columns, once no candidate would do
        self.start, self._lock = review.controls, threading.Lock()
        if "points" in self.located:
            objections = candidate("points", self.review, workspace).objections
            self.start = options.withholding(self.start, "points", [name for one in objections for name in one.columns])
        sources = [workspace.source(self.review, dataset) for dataset in review.datasets]
        self.blurs = options.blurs(sources, review.controls.blur)
        self.to_try = options.ladders(sources, self.start, self.blurs)
        self.planned = len(self.to_try)

    def answers(self, review: Review) -> bool:
        """Whether nothing has changed since it began, other than by taking a setting that it offered."""
        return _question(review) == self.asked and review.controls in self.offered

    @property
    def progress(self) -> float:
        return 1 - len(self.to_try) / max(self.planned, 1)

    def step(self) -> None:
        with self._lock:
            if not self.to_try:
                return
            dataset, (controls, *higher) = self.to_try[0]
            worth_it = (
                self._ledger_could_win(controls) if dataset == "ledger" else self._could_win(dataset, controls.blur)
            )
            if found := self._try(dataset, controls) if worth_it else None:
                self.candidates.append(found)
            if found and higher and not found.safe and found.kept >= USEFUL_SHARE:
                self.to_try[0] = dataset, higher
            else:
                self.to_try.pop(0)

    def _good(self, dataset: Dataset) -> list[Candidate]:
        good = [one for one in self.candidates if one.dataset == dataset and one.safe and one.kept >= USEFUL_SHARE]
        return sorted(good, key=lambda one: -one.usefulness)

    def _together(self) -> list[tuple[float, Controls]]:
        """Points and traces share the blur. The settings that suit them all, most useful first."""
        by_blur = [{one.controls.blur: one for one in reversed(self._good(dataset))} for dataset in self.located]
        sets = ([each[blur] for each in by_blur] for blur in self.blurs if all(blur in each for each in by_blur))
        found = [(sum(one.usefulness for one in its), its[0].onto(its[-1].onto(self.start))) for its in sets]
        return sorted(found, key=lambda pair: -pair[0])

    def _at_most(self, dataset: Dataset, blur: Blur) -> float:
        return protect(
            self.workspace.source(self.review, dataset), Controls(blur=blur), self.review.seed
        ).cost.usefulness

    def _could_win(self, dataset: Dataset, blur: Blur) -> bool:
        """Not if this blur alone loses more than the best setting so far, or is of no use to the points."""
        if dataset != self.located[0] and all(one.controls.blur != blur for one in self._good(self.located[0])):
            return False
        return not (best := self._together()) or sum(self._at_most(one, blur) for one in self.located) > best[0][0]

    def _ledger_could_win(self, controls: Controls) -> bool:
        """Not if its coarser columns alone lose more than the best setting so far."""
        best, source = self._good("ledger"), self.workspace.source(self.review, "ledger")
        return not best or detail_kept(source, controls.ledger) >= best[0].usefulness

    def _try(self, dataset: Dataset, controls: Controls) -> Candidate | None:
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

    def _first_confirmed(self, datasets: Sequence[Dataset], settings: Iterable[Controls]) -> Controls | None:
        """The first that passes a rehearsal of its export."""
        inputs = self.review.of("zones", *datasets, *(kind for dataset in datasets for kind in AIDS[dataset]))
        for controls in settings:
            if all((found := self._try(dataset, controls)) and found.safe for dataset in datasets):
                review = self.review.replace(controls=controls, inputs=inputs)
                if export(review, self.workspace, "csv", review.seed + DRAWS).assessment.verdict == "pass":
                    return controls
        return None

    def _located_settings(self) -> Iterator[Controls]:
        """Best first. What gives way first is the traces' events, then the points' columns."""
        yield from (controls for _, controls in self._together())
        totals = self.start
        if "traces" in self.located:
            totals = self.start.replace(traces=TraceControls(aggregates_only=True))
        if "points" not in self.located:
            yield totals
            return
        yield from (one.onto(totals) for one in self._good("points") if "traces" in self.located)
        points = self.workspace.source(self.review, "points")
        blurs = sorted(self.blurs, key=lambda blur: -self._at_most("points", blur))
        for coarser in options.coarser_columns(points, self.start, self.blurs[-1]):
            widest = self._try("points", coarser.replace(blur=self.blurs[-1]))
            if widest and widest.line and widest.line.value > widest.line.limit:
                continue
            left = generalise(points.table, 0, coarser.points.coarsen)
            timed = "traces" in self.located or any(map(left.is_time, left.attributes.columns))
            for controls in (
                coarser.replace(blur=blur) for blur in blurs if timed or blur.window_min == blurs[0].window_min
            ):
                if self._keeps_enough("points", controls):
                    events = options.thresholds(controls, "traces") if "traces" in self.located else []
                    yield from (one for one in events if self._keeps_enough("traces", one))
                    yield controls.replace(traces=totals.traces)

    def _keeps_enough(self, dataset: Dataset, controls: Controls) -> bool:
        if found := self._try(dataset, controls):
            self.fallbacks.append(found)
        return bool(found and found.safe and found.kept >= USEFUL_SHARE)

    def recommend(self) -> Recommendation:
        """Settings that keep half of every dataset if there are any; else the columns or totals that would pass."""
        advice = ["The search was stopped early: better settings may exist."] if self.to_try else []
        controls = self._first_confirmed(self.located, self._located_settings()) if self.located else self.start
        failed = self.located[0] if self.located else "ledger"
        if controls and "ledger" in self.review.datasets:
            totals = controls.replace(ledger=controls.ledger.replace(k=3, treatment="pool", pseudonyms="totals"))
            settings, failed = [*(one.onto(controls) for one in self._good("ledger")), totals], "ledger"
            controls = self._first_confirmed(["ledger"], settings)
        if controls is None:
            tried = [one for one in self.candidates if one.dataset == failed and one.objections][-1:]
            causes = [f"At the last one: {one.objections[0].text}" for one in tried]
            return Recommendation(None, (*advice, f"{failed.capitalize()}: no setting tried passes.", *causes))
        self.offered.add(controls)
        return Recommendation(controls, (*advice, *(self._advice(one, controls) for one in self.review.datasets)))

    def _advice(self, dataset: Dataset, controls: Controls) -> str:
        release = protect(self.workspace.source(self.review, dataset), controls, self.review.seed)
        name = dataset.capitalize()
        if release.totals:
            totals = "totals per person" if dataset == "traces" else "totals by buyer and category"
            return f"{name}: no setting tried passes with half of the rows left as they are. Publish {totals} instead."
        draws = len(seeded_draws(self.review, dataset))
        advice = f"{name}: passes with {percent(release.cost.kept)} kept"
        advice += f", and with a margin on {draws} draws of the mask." if draws > 1 else "."
        added = [how for how in release.controls.points.coarsen if how not in self.review.controls.points.coarsen]
        if withheld := [how.column for how in added if not how.size]:
            advice += f" Withholding {listed(withheld, 1000)} is part of that."
        if banded := [how.column for how in added if how.size]:
            advice += f" It puts {listed(banded, 1000)} in bands."
        if dataset == "traces" and controls.traces.rotate != "never":
            advice += f" Everyone gets a new pseudonym each {controls.traces.rotate}."
        if dataset == "traces" and controls.traces.remove_stays:
            advice += " The places where people stay are left out."
        return advice


def _question(review: Review) -> Review:
    return review.replace(controls=Controls(), decision=Decision(), pinned=(), title="")


def frontier(candidates: list[Candidate]) -> list[Candidate]:
    """Those that no other beats on both risk and usefulness, most useful first, leaving out the inconclusive."""
    best: list[Candidate] = []
    for found in sorted(candidates, key=lambda found: (-found.usefulness, found.risk)):
        if found.verdict != "inconclusive" and (not best or found.risk < best[-1].risk):
            best.append(found)
    return best
