"""All that the trips' verdict, chart and figures rest on. Each piece tallies its own targets, and they add up."""

from dataclasses import dataclass, replace
from operator import add
from typing import Protocol

import numpy as np
import pandas as pd

from riskcore.attacks.curve import StepTally
from riskcore.attacks.tally import GroupTally, Proportion
from riskcore.attacks.trips.groups import TripGroups
from riskcore.core.cache import cached_property
from riskcore.core.stats import Array, share
from riskcore.core.verdict import Objection


@dataclass(frozen=True, eq=False)
class AttemptTally:
    """What one way of counting gets, for someone who saw this `end` of each trip.

    Its shares are of the targets that have any candidate, as the absent protect nobody. So many of those were `tried`,
    and they stand for `in_reach`. `by_candidates` has the targets with no candidate, with one, with two, and so on.
    """

    end: str
    narrowed: bool
    knows_attributes: bool
    tried: int
    in_reach: float
    by_candidates: Array
    other_end_given_away: Proportion
    groups: GroupTally

    def __add__(self, other: "AttemptTally") -> "AttemptTally":
        by_candidates = np.zeros(max(len(self.by_candidates), len(other.by_candidates)))
        by_candidates[: len(self.by_candidates)] += self.by_candidates
        by_candidates[: len(other.by_candidates)] += other.by_candidates
        return replace(
            self,
            tried=self.tried + other.tried,
            in_reach=self.in_reach + other.in_reach,
            by_candidates=by_candidates,
            other_end_given_away=self.other_end_given_away + other.other_end_given_away,
            groups=self.groups + other.groups,
        )

    @property
    def pi_unique(self) -> float:
        return share(float(self.by_candidates[1]), self.in_reach)

    @property
    def pi_guess(self) -> float:
        """The mean of 1 / candidates."""
        right_guesses = float(self.by_candidates[1:] @ (1 / np.arange(1, len(self.by_candidates))))
        return share(right_guesses, self.in_reach)

    @cached_property
    def by_group(self) -> pd.DataFrame:
        return self.groups.rates()


@dataclass(frozen=True, eq=False)
class EndTally:
    """What someone gets who saw this end of each trip. The first of the `attempts` is the plain count.

    Of all `targets`, some are `matched` by a published trip at both ends, and some in the known attributes too.
    """

    name: str
    targets: int
    attempts: tuple[AttemptTally, ...]
    matched: Proportion
    matched_with_attributes: Proportion

    def __add__(self, other: "EndTally") -> "EndTally":
        return EndTally(
            self.name,
            self.targets + other.targets,
            tuple(map(add, self.attempts, other.attempts)),
            self.matched + other.matched,
            self.matched_with_attributes + other.matched_with_attributes,
        )

    @property
    def plain(self) -> AttemptTally:
        return self.attempts[0]


@dataclass(frozen=True, eq=False)
class VerdictTally:
    """All that a verdict needs. `blanks` has, for each known attribute, the true trips that lack it."""

    ends: tuple[EndTally, ...]
    narrowing_columns: list[str]
    blanks: dict[str, Proportion]
    narrowest_window_s: float

    def __add__(self, other: "VerdictTally") -> "VerdictTally":
        fewer, most = sorted([other.narrowing_columns, self.narrowing_columns], key=len)
        return VerdictTally(
            tuple(map(add, self.ends, other.ends)),
            list(dict.fromkeys([*most, *fewer])),
            {name: blank + other.blanks[name] for name, blank in self.blanks.items()},
            min(self.narrowest_window_s, other.narrowest_window_s),
        )

    @cached_property
    def attempts(self) -> list[AttemptTally]:
        """Those at either end, the most successful first."""
        attempts = (attempt for end in self.ends for attempt in end.attempts)
        return sorted(attempts, key=lambda attempt: -attempt.pi_unique)


class TripTallies(Protocol):
    """The tallies of a whole release: those of its one piece in memory, or the sum of those of its days."""

    @property
    def verdict(self) -> VerdictTally: ...

    @property
    def groups(self) -> list[TripGroups]:
        """For either end, every attempt's successes in each group."""

    @property
    def picked_out(self) -> list[list[Proportion]]:
        """For either end, the curve in brief: the four steps, and then every known attribute at once."""

    @property
    def steps(self) -> list[list[StepTally]]:
        """For either end, every step of the curve."""

    @property
    def smallest_class(self) -> int | None:
        """The fewest published trips that share a place and a window, if any are published."""


@dataclass(frozen=True, eq=False)
class DayTallies:
    """All the `TripTallies` of one day or of several, and the objections to those days' columns."""

    verdict: VerdictTally
    groups: list[TripGroups]
    picked_out: list[list[Proportion]]
    steps: list[list[StepTally]]
    smallest_class: int | None
    objections: list[Objection]

    def __add__(self, other: "DayTallies") -> "DayTallies":
        return DayTallies(
            self.verdict + other.verdict,
            list(map(add, self.groups, other.groups)),
            [list(map(add, *ends)) for ends in zip(self.picked_out, other.picked_out, strict=True)],
            [list(map(add, *ends)) for ends in zip(self.steps, other.steps, strict=True)],
            min(filter(None, [self.smallest_class, other.smallest_class]), default=None),
            list(dict.fromkeys([*self.objections, *other.objections])),
        )
