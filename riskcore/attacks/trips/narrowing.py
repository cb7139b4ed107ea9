"""What a trip's other columns say of its times and places.

A duration, a distance or a fare is known by its values and not its heading: the adversary learns from true trips how
each column goes with a trip's length in time and in space.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from riskcore.attacks.trips.fitting import Fact, Near, Question, Within
from riskcore.attacks.trips.lineup import Lineup, centres
from riskcore.core import spelling
from riskcore.core.cache import cached, cached_property
from riskcore.core.stats import Array
from riskcore.core.table import codes, numbers
from riskcore.kinds.trips.table import End, Trips
from riskcore.protect.source import Source

TAILS = (0.005, 0.2)  # an adversary who wants to be sure, and one who bets on the usual
RELATED = 0.5  # rank correlation
IN_A_BIN, MOST_BINS, MOST_LEARNT = 200, 50, 50_000
PARKING_M = 25


def lots(trips: Trips) -> Array:
    """A random-looking number for each trip that depends on that trip alone, and not on how the files are split."""
    drawn = np.zeros(len(trips), np.uint64)
    for end in trips.ends:
        if end.positions is not None:
            place = end.positions.x + end.positions.y
        else:
            names = spelling.fold(pd.Series(end.zones.categories, dtype="str"))  # type: ignore[union-attr]
            place = pd.util.hash_array(names.to_numpy(object))[codes(end.zones)]
        for column in (end.time, place):
            drawn = pd.util.hash_array(drawn + column.view(np.uint64))
    return drawn


def learnt_from(trips: Trips) -> Array:
    """The rows that the adversary learns from."""
    return np.argsort(lots(trips), kind="stable")[:MOST_LEARNT]


@cached
def sample_of(source: Source[Any], trips: Trips) -> Trips:
    return trips.take(learnt_from(trips))


def _lasted_s(start: End, end: End) -> Array:
    return np.asarray(np.floor(end.time) - np.floor(start.time))


def _went_m(trips: Trips) -> Array | None:
    start, end = (one.positions for one in trips.ends)
    return None if start is None or end is None else np.round(start.distance_m(end))


def learnt(value: Array, measured: Array, asked: Array) -> Array:
    """For each tail and each value `asked`, the least and the most that is `measured` of trips with such a value."""
    rows = np.flatnonzero(np.isfinite(value + measured))
    rows = rows[np.lexsort((measured[rows], value[rows]))]
    value, measured = value[rows], measured[rows]
    if not len(rows):
        return np.full((len(TAILS), 2, len(asked)), np.nan)
    slope = np.median(measured) / np.median(value) if np.median(value) > 0 else 0
    edges = np.unique(value[:: max(IN_A_BIN, len(value) // MOST_BINS)][1:-1])
    edges = edges[edges > value[0]]
    rests = np.split(measured - slope * value, np.searchsorted(value, edges))
    bounds = np.stack([np.quantile(rest, [(tail, 1 - tail) for tail in TAILS]) for rest in rests], axis=-1)
    return np.asarray(bounds[:, :, np.searchsorted(edges, np.nan_to_num(asked), "right")] + slope * asked)


@cached
def _lasted_by_places(source: Source[Any], sample: tuple[End, End], shown: tuple[End, End]) -> Array:
    """The distance between the two published places says something too."""

    def apart_m(start: End, end: End) -> Array:
        one, other = centres(source, start), centres(source, end)
        return np.nan_to_num(one[0].distance_m(other[0])) if one and other else np.zeros(len(start.time))

    return learnt(apart_m(*sample), _lasted_s(*sample), apart_m(*shown))


def _narrowest(found: list[Array]) -> Array:
    best = found[0]
    for other in found[1:]:
        best = np.where(np.isnan(best[:, :1]) | (np.diff(other, axis=1) < np.diff(best, axis=1)), other, best)
    return best


@dataclass(frozen=True, eq=False)
class Clues:
    """What a `sample` of the `true` trips teaches about the `shown`: all the source's, at their published places."""

    source: Source[Any]
    shown: Trips
    true: Trips
    sample: Trips

    @cached_property
    def lasted_s(self) -> Array:
        return _lasted_s(*self.true.ends)

    @cached_property
    def went_m(self) -> Array | None:
        return _went_m(self.true)

    def _telling(self, measured: Array | None) -> Iterator[tuple[str, Array]]:
        some = slice(5000)
        for name in self.shown.attributes.dropna(axis=1, how="all").columns.intersection(self.true.attributes.columns):
            value = numbers(self.sample.attributes[name])
            ranks = pd.DataFrame({"value": value[some], "measured": None if measured is None else measured[some]})
            if measured is not None and ranks.corr("spearman").iloc[0, 1] > RELATED:
                yield name, learnt(value, measured, numbers(self.shown.attributes[name]))

    @cached_property
    def _durations(self) -> tuple[list[str], Array]:
        found = dict(self._telling(_lasted_s(*self.sample.ends)))
        bounds = _narrowest([_lasted_by_places(self.source, self.sample.ends, self.shown.ends), *found.values()])
        return list(found), np.stack([np.floor(bounds[:, 0]), np.ceil(bounds[:, 1])], axis=1).clip(0)

    @cached_property
    def _lengths(self) -> tuple[list[str], Array | None]:
        found = dict(self._telling(_went_m(self.sample)))
        return list(found), _narrowest(list(found.values())) if found else None

    @property
    def columns(self) -> list[str]:
        """Those that narrow a trip down."""
        vehicle = [name] if (name := self.shown.vehicle) and self.shown.attributes[name].notna().any() else []
        return list(dict.fromkeys([*self._durations[0], *self._lengths[0], *vehicle]))

    def only(self, names: list[str]) -> "Clues":
        vehicle = self.shown.vehicle if self.shown.vehicle in names else None
        return replace(self, shown=replace(self.shown, attributes=self.shown.attributes[names], vehicle=vehicle))

    def facts(self, lineup: Lineup, rows: Array, side: int, both_ends: bool) -> list[Question]:
        """For each tail, what a record must also satisfy. The lineup's records are these `rows` of the shown trips."""
        questions, linked = [], chain(lineup, self.shown.vehicle)
        for tail in range(len(TAILS)):
            shortest, longest = self._durations[1][tail].take(rows, axis=1)
            time, other = lineup.times[side], lineup.times[1 - side]
            low, high = (
                (other.low + shortest, other.high + longest) if side else (other.low - longest, other.high - shortest)
            )
            facts: list[Fact] = [Within(time.value, low, high)]
            if both_ends:
                facts.append(Within(self.lasted_s, shortest, longest))
            if (lengths := self._lengths[1]) is not None:
                facts += self._by_length(lineup, rows, side, both_ends, *lengths[tail].take(rows, axis=1))
            questions.append((*linked[side], *(linked[1 - side] if both_ends else ()), *facts))
        return questions

    def _by_length(
        self, lineup: Lineup, rows: Array, side: int, both_ends: bool, least_m: Array, most_m: Array
    ) -> list[Fact]:
        if both_ends and self.went_m is not None:
            return [Within(self.went_m, np.floor(least_m), np.ceil(most_m))]
        at, found = self.true.ends[side].positions, centres(self.source, self.shown.ends[1 - side])
        if at is None or found is None:
            return []
        centre, radii_m = found
        off_m = lineup.reach_m if radii_m is None else radii_m[rows]
        return [Near(at, centre[rows], most_m + off_m, least_m - off_m)]


def chain(lineup: Lineup, vehicle: str | None) -> list[list[Fact]]:
    """For each end, what the same vehicle's trip before or after says of it.

    One trip ends before the next starts. Where most vehicles stay put in between, it also ends where the next starts.
    """
    records, (started, ended) = lineup.records, lineup.times
    if vehicle is None or not len(records) or (number := codes(records.attributes[vehicle].array)).max() < 0:
        return [[], []]
    order = np.lexsort((ended.low, started.low, number))
    before, after = order[:-1], order[1:]
    follows = (number[before] == number[after]) & (number[before] >= 0) & (started.high[before] < started.low[after])
    follows &= ended.low[before] <= started.high[after]
    before, after = before[follows], after[follows]
    earliest, latest, unknown = np.full((3, len(records)), np.nan)
    earliest[after], latest[before] = ended.low[before], started.high[after]
    facts: list[list[Fact]] = [[Within(started.value, earliest, unknown)], [Within(ended.value, unknown, latest)]]
    start, end = lineup.places
    if isinstance(start, Near) and isinstance(end, Near) and len(before):
        parked = end.centre[before].distance_m(start.centre[after]) <= 2 * lineup.reach_m + PARKING_M
        for its, own, other, rows, others in (
            (facts[0], start, end, after, before),
            (facts[1], end, start, before, after),
        ):
            beside = np.full(len(records), -1)
            beside[rows[parked]] = others[parked]
            reach_m = np.where(beside < 0, np.nan, lineup.reach_m + PARKING_M)
            its += [Near(own.at, other.centre[beside], reach_m)] if parked.mean() > 0.5 else []
    return facts
