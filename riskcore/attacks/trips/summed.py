"""The witnesses of a release in pieces. Each piece counts its own targets, and those counts add up to the whole's."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from riskcore.attacks.curve import JoinResult, step_of
from riskcore.attacks.trips.fitting import Within
from riskcore.attacks.trips.outcome import TripJoin
from riskcore.attacks.trips.witness import Attempt, Witness, zone_groups
from riskcore.core import areas
from riskcore.core.cache import cached_property
from riskcore.core.clock import DAY_S, on_local_clock
from riskcore.core.stats import Array, class_ids, first_of_each, quantile, wilson
from riskcore.core.table import codes


def _distinct(rows: pd.DataFrame) -> pd.DataFrame:
    """Equal rows as one, with the sum of their `n`."""
    number = class_ids(*(column.to_numpy() for name, column in rows.items() if name != "n"))
    return rows.iloc[first_of_each(number)].assign(n=np.bincount(number, rows["n"]).astype(np.int64))


@dataclass(frozen=True, eq=False)
class Tally:
    """One witness's targets, with `n` of each kind.

    `curve` has them by their candidates at each step, whether their own trip is one, and whether its end is a secret.
    `where` has them by zone and hour, and by which attempts pick them out. `sizes` counts them, for each attempt, by
    their number of candidates.
    """

    curve: pd.DataFrame
    where: pd.DataFrame
    sizes: pd.DataFrame

    @classmethod
    def of(cls, witness: Witness, attributes: dict[str, Within], own: Array) -> "Tally":
        """Of the targets marked as the piece's `own`."""
        lineup, order = witness.lineup, witness.index.order
        end, mine = lineup.targets.ends[witness.side], own[order]
        assert lineup.own is not None
        each = {"n": 1, "present": (lineup.own >= 0)[order]}
        curve: dict[str, Any] = each | {"no secret": witness.no_secret}
        for number, (sizes, fits) in enumerate(witness.steps(attributes)):
            curve |= {f"size {number}": sizes, f"own {number}": fits}
        hour = (on_local_clock(end.time, lineup.targets.timezone) % DAY_S // 3600).astype(np.int64)
        picked = sum((one.sizes == 1) << number for number, one in enumerate(witness.attempts))
        where = {"zone": codes(end.zones)[order], "hour": hour[order], "picked": picked}
        where |= each | {"tried": witness.attempts[0].sizes > 0}
        counts = pd.DataFrame([pd.Series(np.bincount(one.sizes[mine], minlength=2)) for one in witness.attempts])
        return cls(_distinct(pd.DataFrame(curve)[mine]), _distinct(pd.DataFrame(where)[mine]), counts.fillna(0))

    def __add__(self, other: "Tally") -> "Tally":
        curve, where = (_distinct(pd.concat(two)) for two in ((self.curve, other.curve), (self.where, other.where)))
        return Tally(curve, where, self.sizes.add(other.sizes, fill_value=0))


@dataclass(frozen=True, eq=False)
class _Groups(areas.Groups):
    """Of rows that each stand for `weight` targets."""

    weight: Array

    @cached_property
    def sizes(self) -> Array:
        return np.bincount(self.number, self.weight, len(self.names)).astype(np.int64)


@dataclass(frozen=True, eq=False)
class _Attempt(Attempt):
    """Its `sizes` are how many targets have each number of candidates. `picked` marks rows of the tally's `where`."""

    picked: Array
    weight: Array

    @cached_property
    def _tally(self) -> Array:
        return self.sizes

    @cached_property
    def by_group(self) -> pd.DataFrame:
        rows = np.flatnonzero(self.picked)
        return areas.rates(self.witness.groupings, rows, rows[:0], self.weight)


@dataclass(frozen=True, eq=False)
class _Witness(Witness):
    """The `plain` witness of a sample, with the tally's figures. So many attributes are `known`."""

    plain: Witness
    tally: Tally
    known: int

    @property
    def weight(self) -> Array:
        return self.tally.curve["n"].to_numpy()

    @cached_property
    def no_secret(self) -> Array:
        return self.tally.curve["no secret"].to_numpy()

    @cached_property
    def _tried(self) -> Array:
        return (self.tally.where["n"] * self.tally.where["tried"]).to_numpy()

    @property
    def tried(self) -> int:
        return int(self._tried.sum())

    @cached_property
    def in_reach(self) -> float:
        return self.tried

    def _per(self, name: str, rows: Any = slice(None)) -> Array:
        where, size = self.tally.where, 24 if name == "hour" else len(self.lineup.source.table.zone_names)
        return np.bincount(where[name][rows], where["n"][rows], size).astype(np.int64)

    @cached_property
    def groupings(self) -> list[areas.Groups]:
        source, where = self.lineup.source, self.tally.where
        places = zone_groups(source.table.zone_names, self._per("zone"), source.zones)
        hour = np.repeat(np.arange(24), np.minimum(self._per("hour"), areas.ENOUGH))
        hours, by_hour = areas.hours_of(3600.0 * hour, None), np.zeros(24, np.int64)
        by_hour[hour] = hours.number
        found = [_Groups(one.number[where["zone"]], one.names, self._tried) for one in places]
        return [*found, _Groups(by_hour[where["hour"]], hours.names, self._tried)]

    @cached_property
    def _counted(self) -> tuple[list[Array], list[Attempt]]:
        steps = [0, 1, 2, *([2 + self.known] if self.known else [])]
        picked, sizes = self.tally.where["picked"].to_numpy(), self.tally.sizes.to_numpy()
        attempts: list[Attempt] = [
            _Attempt(self, one.narrowed, one.knows_attributes, sizes[number], picked >> number & 1, self._tried)
            for number, one in enumerate(self.plain.attempts)
        ]
        return [self.tally.curve[f"size {step}"].to_numpy() for step in steps], attempts

    @cached_property
    def _by_zone(self) -> Array:
        return self._per("zone", self.tally.where["present"])[self.tally.where["zone"]]

    @cached_property
    def picked_out(self) -> list[float]:
        alone = float(np.average(self._by_zone == 1, weights=self.tally.where["n"]))
        return [alone, *(self.share(sizes == 1) for sizes in self.sizes)]

    def curve(self, attributes: dict[str, Within]) -> tuple[JoinResult, ...]:
        names, curve, where = [*self.step_names, *attributes], self.tally.curve, self.tally.where
        steps = [_step(names[:1], self._by_zone, where["present"].to_numpy(), where)]
        for number in range(len(names) - 1):
            size, own = (curve[f"{name} {number}"].to_numpy() for name in ("size", "own"))
            steps.append(_step(names[: number + 2], size, own, curve))
        return tuple(steps)


def _step(known: list[str], size: Array, own: Array, rows: pd.DataFrame) -> JoinResult:
    """Each row is `n` targets that were all tried, and no sample of them."""
    n, present = rows["n"].to_numpy(), rows["present"].to_numpy()
    step, among = step_of(known, size, own, present, None, n), {"precision": size == 1, "pi_unique_present": present}
    return replace(
        step,
        targets=int(n.sum()),
        median_candidates=quantile(size, n, 0.5),
        targets_with_no_candidate=int(n[size == 0].sum()),
        intervals={name: wilson(getattr(step, name), int(n[among.get(name, ...)].sum())) for name in step.intervals},
    )


@dataclass(frozen=True, eq=False)
class SummedJoin(TripJoin):
    """Its release is of the sample that the adversary learns from. Every count is of the whole."""

    tallies: tuple[Tally, ...]
    smallest: int | None

    @cached_property
    def witnesses(self) -> list[Witness]:
        plain = TripJoin(self.release, self.knowledge).witnesses
        return [
            _Witness(
                one.lineup, one.side, one.rows, one.clues, one.attributes, one.both_ends, one, tally, len(self.known)
            )
            for one, tally in zip(plain, self.tallies, strict=True)
        ]

    @cached_property
    def smallest_class(self) -> int | None:
        return self.smallest

    @property
    def sizes(self) -> tuple[int, int, int]:
        curve = self.tallies[0].curve
        return int(curve["n"].sum()), int(curve["n"].sum()), int(curve["n"] @ curve["present"])

    @property
    def unprotected(self) -> None:
        return None
