"""From candidate counts to the figures of an escalation curve."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from riskcore.core.stats import Array, wilson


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


def step_of(
    known: Sequence[str], size: Array, own: Array, present: Array | None, alike: Array | None, weight: Array | None
) -> JoinResult:
    """`present` marks the targets that the release holds, where the truth is known. One may stand for `weight`."""
    unique, odds, everyone = size == 1, (size > 0) / np.maximum(size, 1), slice(None)
    samples: dict[str, tuple[Array, Array | slice]] = {"pi_unique": (unique, everyone), "pi_marketer": (odds, everyone)}
    if alike is not None:
        samples["pi_inferred"] = alike, everyone
    if present is not None:
        samples |= {"pi_correct": (unique & own, everyone), "pi_guess": (odds * own, everyone)}
        samples |= {"precision": (own, unique), "pi_unique_present": (unique, present)}
    rates, intervals = {}, {}
    for name, (marks, among) in samples.items():
        if len(sample := marks[among]):
            rates[name] = float(np.average(sample, weights=None if weight is None else weight[among]))
            intervals[name] = wilson(rates[name], len(sample))
    median = np.median(size) if weight is None else np.quantile(size, 0.5, weights=weight, method="inverted_cdf")
    return JoinResult(
        tuple(known),
        len(size),
        rates["pi_unique"],
        rates.get("pi_correct"),
        rates["pi_marketer"],
        rates.get("pi_guess"),
        rates.get("precision"),
        rates.get("pi_unique_present"),
        rates.get("pi_inferred"),
        float(median),
        int((size == 0).sum()),
        intervals,
    )
