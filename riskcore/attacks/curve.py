"""From candidate counts to the figures of an escalation curve."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from riskcore.core.stats import Array, quantile, wilson


@dataclass(frozen=True)
class JoinResult:
    """One step of the curve. Shares are over all targets; those that need the truth are None without it."""

    attributes: tuple[str, ...]
    targets: int
    pi_unique: float
    pi_correct: float | None
    pi_marketer: float
    pi_guess: float | None
    precision: float | None
    pi_unique_present: float | None
    pi_inferred: float | None
    median_candidates: float
    targets_with_no_candidate: int
    intervals: dict[str, tuple[float, float]]


@dataclass(frozen=True, eq=False)
class StepTally:
    """The targets at one step of a curve, by their number of candidates. The tallies of several pieces add up.

    `counts` has a row for each such number: the `targets` that were tried, and the `weight` that they stand for. Where
    the truth is known, it has those whom the release holds (`present` and `present_weight`), and the weight of those
    whose `own` record is a candidate. With a sensitive column, it has the weight of those whose candidates are `alike`.
    """

    counts: pd.DataFrame
    sampled: bool

    @classmethod
    def of(
        cls, candidates: Array, own: Array, present: Array | None, alike: Array | None, weight: Array | None
    ) -> "StepTally":
        """Tally targets, given each one's number of candidates. One of a sample stands for its `weight`."""
        targets = np.bincount(candidates)
        numbers = np.flatnonzero(targets)

        def summed(values: Array) -> Array:
            return np.bincount(candidates, values)[numbers]

        def weighed(marks: Array) -> Array:
            return summed(marks if weight is None else marks * weight)

        counts = {"targets": targets[numbers], "weight": targets[numbers] if weight is None else summed(weight)}
        if present is not None:
            counts |= {"present": summed(present), "present_weight": weighed(present), "own": weighed(own)}
        if alike is not None:
            counts["alike"] = weighed(alike)
        return cls(pd.DataFrame(counts, numbers, dtype=float), weight is not None)

    def __add__(self, other: "StepTally") -> "StepTally":
        return StepTally(self.counts.add(other.counts, fill_value=0), self.sampled or other.sampled)

    def result(self, known: Sequence[str]) -> JoinResult:
        """Return the figures of the step at which the adversary knows these attributes."""
        shares = self._shares()
        rates = {name: rate for name, (rate, _) in shares.items()}
        candidates = self.counts.index.to_numpy()
        targets = self.counts["targets"].to_numpy()
        if self.sampled:
            median = np.quantile(candidates, 0.5, weights=self.counts["weight"].to_numpy(), method="inverted_cdf")
        else:
            median = quantile(candidates, targets, 0.5)
        return JoinResult(
            attributes=tuple(known),
            targets=int(targets.sum()),
            pi_unique=rates["pi_unique"],
            pi_correct=rates.get("pi_correct"),
            pi_marketer=rates["pi_marketer"],
            pi_guess=rates.get("pi_guess"),
            precision=rates.get("precision"),
            pi_unique_present=rates.get("pi_unique_present"),
            pi_inferred=rates.get("pi_inferred"),
            median_candidates=float(median),
            targets_with_no_candidate=int(targets[candidates == 0].sum()),
            intervals={name: wilson(rate, trials) for name, (rate, trials) in shares.items()},
        )

    def _shares(self) -> dict[str, tuple[float, int]]:
        """Return each share that the counts can give, with the number of targets that it rests on."""
        candidates = self.counts.index.to_numpy()
        counts = {name: column.to_numpy() for name, column in self.counts.items()}
        unique = candidates == 1
        chance = np.where(candidates > 0, 1 / np.maximum(candidates, 1), 0)
        weight = counts["weight"]
        targets = counts["targets"]
        shares = {}

        def add(name: str, part: Array, whole: Array, tried: Array) -> None:
            if tried.sum():
                shares[name] = float(part.sum() / whole.sum()), int(tried.sum())

        add("pi_unique", weight[unique], weight, targets)
        add("pi_marketer", weight * chance, weight, targets)
        if "alike" in counts:
            add("pi_inferred", counts["alike"], weight, targets)
        if "present" in counts:
            add("pi_correct", counts["own"][unique], weight, targets)
            add("pi_guess", counts["own"] * chance, weight, targets)
            add("precision", counts["own"][unique], weight[unique], targets[unique])
            add("pi_unique_present", counts["present_weight"][unique], counts["present_weight"], counts["present"])
        return shares


def step_of(
    known: Sequence[str], size: Array, own: Array, present: Array | None, alike: Array | None, weight: Array | None
) -> JoinResult:
    """Return one step's figures, for targets that are all in memory. The arguments are those of `StepTally.of`."""
    return StepTally.of(size, own, present, alike, weight).result(known)
