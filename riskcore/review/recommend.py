"""Search the controls for the settings that meet the budget at the least loss."""

import threading
from dataclasses import dataclass
from itertools import product

from riskcore.colocation.study import Releases
from riskcore.errors import InputError
from riskcore.join import explore
from riskcore.join.gate import Join
from riskcore.review.assessment import Result, join_plan, run
from riskcore.review.desk import Desk
from riskcore.review.file import Dataset, Review
from riskcore.settings import Blur, Coarsening, Controls, LedgerControls
from riskcore.stats import listed, percent
from riskcore.verdict import USEFUL_SHARE, Verdict

RADII_M = (50, 100, 200, 300, 500, 750, 1000, 2000)
WINDOWS_MIN = (15, 60, 240, 1440)
THRESHOLDS = (1, 2, 3, 5, 10, 20)
FRESH_DRAWS = 3


@dataclass(frozen=True)
class Candidate:
    """One dataset under one setting. `risk` is its gated figure: a share, or for traces the exposed pairs."""

    dataset: Dataset
    controls: Controls
    risk: float
    usefulness: float
    kept: float
    verdict: Verdict

    @property
    def acceptable(self) -> bool:
        return self.verdict == "pass" and self.kept >= USEFUL_SHARE

    def onto(self, controls: Controls) -> Controls:
        """These settings for this dataset, and the given ones for the others."""
        blur = controls.blur if self.dataset == "ledger" else self.controls.blur
        return controls.but(blur=blur, **{self.dataset: getattr(self.controls, self.dataset)})


@dataclass(frozen=True)
class Recommendation:
    """`controls` is None if nothing was found that passes."""

    controls: Controls | None
    advice: tuple[str, ...]


def candidate(dataset: Dataset, controls: Controls, result: Result) -> Candidate:
    verdict, kept = result.finding.verdict, result.finding.kept
    if isinstance(result, Join):
        return Candidate(dataset, controls, result.chosen.pi_unique, result.cost.usefulness, kept, verdict)
    if not isinstance(result, Releases):
        exact = result.cost["spend_kept_exact"]
        return Candidate(dataset, controls, result.exposed_share, exact, exact, verdict)
    if result.union is None:
        return Candidate(dataset, controls, 0, 0, kept, verdict)
    if verdict == "pass" and result.union.artefacts:  # the exported file must pass its own audit too
        verdict = "inconclusive"
    return Candidate(dataset, controls, result.union.exposed_pairs, result.union.cost.usefulness, kept, verdict)


class Search:
    """Call `step` until nothing is left `to_try`; stopping early keeps what was found.

    Risk need not fall steadily with any control, so every radius and window is tried. Only loss is taken to be
    steady: a higher threshold never keeps more, so thresholds end at the first that passes.
    """

    def __init__(self, review: Review, desk: Desk) -> None:
        self.review, self.desk, self._lock = review, desk, threading.Lock()
        self.candidates: list[Candidate] = []
        self.located = [dataset for dataset in review.datasets if dataset != "ledger"]
        self.to_try: list[tuple[Dataset, Controls]] = []
        now = review.controls
        if "ledger" in review.datasets:
            self.to_try += [("ledger", now.but(ledger=defence)) for defence in self._defences()]
        for blur, dataset in product(self._blurs(), self.located):
            self.to_try.append(
                (dataset, _with_k(now.but(blur=blur, traces=now.traces.but(aggregates_only=False)), dataset, 1))
            )
        self.planned = len(self.to_try)

    def _blurs(self) -> list[Blur]:
        blur = self.review.controls.blur
        if not self.located or set(self.located) & set(self.review.finished):
            return [blur]  # a finished release has been blurred already
        points = self.desk.points(self.review).source if "points" in self.located else None
        timed = "traces" in self.located or (points is not None and any(map(points.is_time, points.attributes.columns)))
        windows = WINDOWS_MIN if timed else (blur.window_min,)
        return [blur.but(radius_m=radius_m, window_min=window) for radius_m, window in product(RADII_M, windows)]

    def _defences(self) -> list[LedgerControls]:
        plain = self.review.controls.ledger.but(k=1, treatment="pool", keep_buyers=0, pseudonyms="supplier")
        buyers = self.desk.ledger(self.review).source.buyers
        return [
            plain,
            *(plain.but(k=k, treatment=how) for k in THRESHOLDS[1:] for how in ("pool", "drop-edges")),
            *(plain.but(keep_buyers=kept) for kept in sorted({buyers // 2, buyers // 4} - {0})),
            *(plain.but(pseudonyms=how) for how in ("buyer", "row", "totals")),
        ]

    @property
    def progress(self) -> float:
        return 1 - len(self.to_try) / max(self.planned, 1)

    def step(self) -> None:
        with self._lock:
            if not self.to_try:
                return
            dataset, controls = self.to_try[0]
            found = self._try(dataset, controls, self.review, self.desk)
            self.candidates += [found] if found else []
            higher = [k for k in THRESHOLDS if k > getattr(controls, dataset).k]
            if found and dataset != "ledger" and found.verdict != "pass" and higher and found.kept >= USEFUL_SHARE:
                self.to_try[0] = dataset, _with_k(controls, dataset, higher[0])
            else:
                self.to_try.pop(0)

    def _try(self, dataset: Dataset, controls: Controls, review: Review, desk: Desk) -> Candidate | None:
        """None where the setting is past a limit. If the current setting is refused too, the fault is elsewhere."""
        try:
            return candidate(dataset, controls, run(dataset, review.but(controls=controls), desk, quick=True))
        except InputError:
            run(dataset, review, desk)
            return None

    def _confirmed(self, dataset: Dataset, controls: Controls) -> bool:
        """Whether it passes on fresh draws of the mask too."""
        desk = Desk(self.desk.files)
        draws = (self.review.but(seed=self.review.seed + 1 + draw) for draw in range(FRESH_DRAWS))
        return all(
            (found := self._try(dataset, controls, review, desk)) and found.verdict == "pass" for review in draws
        )

    def recommend(self) -> Recommendation:
        controls, advice = (
            self.review.controls,
            ["The search was stopped early: better settings may exist."] * bool(self.to_try),
        )
        good = [found for found in self.candidates if found.acceptable]
        settled = self._best_blur([d for d in self.located if any(found.dataset == d for found in good)], good)
        if not settled:  # no one blur serves both: let the points have theirs
            settled = self._best_blur(["points"], good) or self._best_blur(["traces"], good)
        if ledgers := [found for found in good if found.dataset == "ledger"]:
            settled.append(max(ledgers, key=lambda found: found.usefulness))
        for found in settled:
            controls = found.onto(controls)
            confirmed = "" if found.dataset == "ledger" else f", also on {FRESH_DRAWS} fresh draws of the mask"
            advice.append(f"{found.dataset.capitalize()}: passes with {percent(found.kept)} kept{confirmed}.")
        for dataset in self.review.datasets:
            if dataset not in [found.dataset for found in settled]:
                way_out, how = self._way_out(dataset, controls)
                advice.append(f"{dataset.capitalize()}: no setting tried passes with half of the data left. {how}")
                if way_out is None:
                    return Recommendation(None, tuple(advice))
                controls = way_out
        return Recommendation(controls, tuple(advice))

    def _best_blur(self, datasets: list[Dataset], good: list[Candidate]) -> list[Candidate]:
        by_blur: dict[Blur, list[Candidate]] = {}
        for found in good:
            if found.dataset in datasets:
                by_blur.setdefault(found.controls.blur, []).append(found)
        complete = [together for together in by_blur.values() if len(together) == len(datasets)]
        for together in sorted(complete, key=lambda together: -sum(found.usefulness for found in together)):
            if all(self._confirmed(found.dataset, found.controls) for found in together):
                return together
        return []

    def _way_out(self, dataset: Dataset, controls: Controls) -> tuple[Controls | None, str]:
        """The columns to withhold, or the aggregate release, that would pass."""
        if dataset == "traces":
            return controls.but(
                traces=controls.traces.but(k=1, aggregates_only=True)
            ), "Publish totals per person instead."
        if dataset == "ledger":
            totals = controls.but(ledger=controls.ledger.but(k=1, pseudonyms="totals"))
            if self._confirmed(dataset, totals):
                return totals, "Publish totals by buyer and category instead."
            return None, "Not even totals by buyer and category do: publish totals over several buyers."
        controls, withheld = _with_k(controls, dataset, 1), []
        costs = explore.column_costs(self.desk.points(self.review), join_plan(self.review.but(controls=controls)))
        for column in costs.sort_values("alone", ascending=False, kind="stable")["attribute"]:
            withheld.append(column)
            rules = (
                *(how for how in controls.points.coarsen if how.column != column),
                Coarsening(column=column, rule="prefix", size=0),
            )
            controls = controls.but(points=controls.points.but(coarsen=rules))
            if self._confirmed(dataset, controls):
                return controls, f"Withholding {listed(withheld)} would pass."
        return (
            None,
            "Withholding every column is not enough, or the test is inconclusive: publish counts by area instead.",
        )


def _with_k(controls: Controls, dataset: Dataset, k: int) -> Controls:
    return controls.but(**{dataset: getattr(controls, dataset).but(k=k)})


def frontier(candidates: list[Candidate]) -> list[Candidate]:
    """Those that no other beats on both risk and usefulness, most useful first. An inconclusive one has no risk figure."""
    best: list[Candidate] = []
    for found in sorted(candidates, key=lambda found: (-found.usefulness, found.risk)):
        if found.verdict != "inconclusive" and (not best or found.risk < best[-1].risk):
            best.append(found)
    return best
