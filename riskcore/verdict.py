"""What an attack concludes, and the rules that every attack's conclusion obeys."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from riskcore.stats import percent

Verdict = Literal["pass", "inconclusive", "fail"]
SEVERITY: tuple[Verdict, ...] = ("pass", "inconclusive", "fail")
USEFUL_SHARE = 0.5


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    return max(verdicts, key=SEVERITY.index, default="inconclusive")


@dataclass(frozen=True)
class Finding:
    """A verdict with its reason in one plain sentence. The reason names no person, supplier or position."""

    verdict: Verdict
    reason: str
    what_if: bool
    kept: float
    warnings: tuple[str, ...] = ()


def conclude(
    verdict: Verdict, reason: str, *, what_if: bool, kept: float, doubts: Iterable[str], warnings: Iterable[str]
) -> Finding:
    """A pass stands only if nothing casts doubt on it, and it says so when it was bought by deleting the data."""
    doubts, warnings = list(doubts), list(warnings)
    if kept == 0:
        verdict, reason = "inconclusive", "The controls leave nothing to publish. Lower the suppression threshold."
    elif verdict == "pass" and doubts:
        verdict, reason = "inconclusive", doubts.pop(0)
    if verdict == "pass" and kept < USEFUL_SHARE:
        warnings.append(f"Only {percent(kept)} of the data is kept. Deleting data passes any test.")
    return Finding(verdict, reason, what_if, kept, tuple(dict.fromkeys(doubts + warnings)))
