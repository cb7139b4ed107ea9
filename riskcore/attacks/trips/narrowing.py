"""What a trip's other columns say of its times and places.

A duration, a distance or a fare is known by its values and not its heading: the adversary learns from true trips how
each column goes with a trip's length in time and in space.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from riskcore.attacks.matching import Fact, Near, Within
from riskcore.attacks.trips.fitting import Question
from riskcore.attacks.trips.lineup import Lineup, centres
from riskcore.core import spelling
from riskcore.core.cache import cached, cached_property
from riskcore.core.stats import Array
from riskcore.core.table import codes, numbers
from riskcore.kinds.trips.table import End, Trips
from riskcore.protect.source import Source

TAILS = (0.005, 0.2)  # an adversary who wants to be sure, and one who bets on the usual
RELATED = 0.5  # rank correlation
IN_A_BIN = 200  # trips, at the least
MOST_BINS = 50
MOST_LEARNT = 50_000  # trips
MOST_RANKED = 5000  # of those, to tell whether a column is related at all
PARKING_M = 25


def lots(trips: Trips) -> Array:
    """Return a random-looking number for each trip. It depends on that trip alone, however the files are split."""
    drawn = np.zeros(len(trips), np.uint64)
    for end in trips.ends:
        if end.positions is not None:
            place = end.positions.x + end.positions.y
        else:
            names = spelling.fold(pd.Series(trips.zone_names, dtype="str"))
            place = pd.util.hash_array(names.to_numpy(object))[codes(end.zones)]
        for column in (end.time, place):
            drawn = pd.util.hash_array(drawn + column.view(np.uint64))
    return drawn


def learnt_from(trips: Trips) -> Array:
    """Return the rows that the adversary learns from."""
    return np.argsort(lots(trips), kind="stable")[:MOST_LEARNT]


@cached
def sample_of(source: Source[Any], trips: Trips) -> Trips:
    """Return the trips that the adversary learns from."""
    return trips.take(learnt_from(trips))


def _lasted_s(start: End, end: End) -> Array:
    return np.asarray(np.floor(end.time) - np.floor(start.time))


def _went_m(trips: Trips) -> Array | None:
    start, end = (end.positions for end in trips.ends)
    return None if start is None or end is None else np.round(start.distance_m(end))


def _learnt(value: Array, measured: Array, asked: Array) -> Array:
    """Return, for each tail and each value `asked`, the least and the most that is `measured` of trips with that value.

    The measure is taken to be proportional to the value, and what is left over is bounded in each bin of values.
    """
    rows = np.flatnonzero(np.isfinite(value + measured))
    if not len(rows):
        return np.full((len(TAILS), 2, len(asked)), np.nan)
    rows = rows[np.lexsort((measured[rows], value[rows]))]
    value = value[rows]
    measured = measured[rows]
    slope = np.median(measured) / np.median(value) if np.median(value) > 0 else 0
    edges = np.unique(value[:: max(IN_A_BIN, len(value) // MOST_BINS)][1:-1])
    edges = edges[edges > value[0]]
    residuals = np.split(measured - slope * value, np.searchsorted(value, edges))
    bounds = np.stack([np.quantile(in_bin, [(tail, 1 - tail) for tail in TAILS]) for in_bin in residuals], axis=-1)
    return np.asarray(bounds[:, :, np.searchsorted(edges, np.nan_to_num(asked), "right")] + slope * asked)


@cached
def _lasted_by_places(source: Source[Any], sample: tuple[End, End], shown: tuple[End, End]) -> Array:
    """Return the bounds on each trip's duration that the distance between its two published places gives."""

    def apart_m(start: End, end: End) -> Array:
        at_start = centres(source, start)
        at_end = centres(source, end)
        if at_start is None or at_end is None:
            return np.zeros(len(start.time))
        return np.nan_to_num(at_start[0].distance_m(at_end[0]))

    return _learnt(apart_m(*sample), _lasted_s(*sample), apart_m(*shown))


def _narrowest(bounds: list[Array]) -> Array:
    """Return, for each tail and trip, the narrowest of several bounds."""
    best = bounds[0]
    for other in bounds[1:]:
        is_better = np.isnan(best[:, :1]) | (np.diff(other, axis=1) < np.diff(best, axis=1))
        best = np.where(is_better, other, best)
    return best


@dataclass(frozen=True, eq=False)
class _Bounds:
    """For each tail, the least and the most that each shown trip can measure, and the `columns` that say so."""

    columns: list[str]
    by_tail: Array

    def of(self, tail: int, rows: Array) -> tuple[Array, Array]:
        least, most = self.by_tail[tail].take(rows, axis=1)
        return least, most


@dataclass(frozen=True, eq=False)
class Clues:
    """What a `sample` of the `true` trips teaches about the `shown`: all the source's, at their published places."""

    source: Source[Any]
    shown: Trips
    true: Trips
    sample: Trips

    @cached_property
    def _true_lasted_s(self) -> Array:
        return _lasted_s(*self.true.ends)

    @cached_property
    def _true_went_m(self) -> Array | None:
        return _went_m(self.true)

    def _by_column(self, measured: Array) -> dict[str, Array]:
        """Return the bounds that each column gives, of those that rise with this measure of the sample."""
        published = self.shown.attributes.dropna(axis=1, how="all").columns
        bounds = {}
        for name in published.intersection(self.true.attributes.columns):
            value = numbers(self.sample.attributes[name])
            pairs = pd.DataFrame({"value": value[:MOST_RANKED], "measured": measured[:MOST_RANKED]})
            if pairs.corr("spearman").iloc[0, 1] > RELATED:
                bounds[name] = _learnt(value, measured, numbers(self.shown.attributes[name]))
        return bounds

    @cached_property
    def _durations_s(self) -> _Bounds:
        by_column = self._by_column(_lasted_s(*self.sample.ends))
        bounds = _narrowest([_lasted_by_places(self.source, self.sample.ends, self.shown.ends), *by_column.values()])
        return _Bounds(list(by_column), np.stack([np.floor(bounds[:, 0]), np.ceil(bounds[:, 1])], axis=1).clip(0))

    @cached_property
    def _lengths_m(self) -> _Bounds | None:
        went_m = _went_m(self.sample)
        by_column = {} if went_m is None else self._by_column(went_m)
        return _Bounds(list(by_column), _narrowest(list(by_column.values()))) if by_column else None

    @property
    def columns(self) -> list[str]:
        """Those that narrow a trip down."""
        columns = list(self._durations_s.columns)
        if self._lengths_m:
            columns += self._lengths_m.columns
        vehicle = self.shown.vehicle
        if vehicle and self.shown.attributes[vehicle].notna().any():
            columns.append(vehicle)
        return list(dict.fromkeys(columns))

    def only(self, names: list[str]) -> "Clues":
        """Return the clues that these columns alone give."""
        vehicle = self.shown.vehicle if self.shown.vehicle in names else None
        return replace(self, shown=replace(self.shown, attributes=self.shown.attributes[names], vehicle=vehicle))

    def facts(self, lineup: Lineup, rows: Array, side: int, both_ends: bool) -> list[Question]:
        """Return, for each tail, what a record must also satisfy. The records are these `rows` of the shown trips."""
        by_vehicle = _by_vehicle(lineup, self.shown.vehicle)
        chained = by_vehicle[side] + by_vehicle[1 - side] if both_ends else by_vehicle[side]
        questions = []
        for tail in range(len(TAILS)):
            facts = self._by_duration(lineup, side, both_ends, *self._durations_s.of(tail, rows))
            if self._lengths_m:
                facts += self._by_length(lineup, rows, side, both_ends, *self._lengths_m.of(tail, rows))
            questions.append((*chained, *facts))
        return questions

    def _by_duration(self, lineup: Lineup, side: int, both_ends: bool, least_s: Array, most_s: Array) -> list[Fact]:
        started, ended = lineup.times
        facts: list[Fact] = []
        if side == 0:
            facts.append(Within(started.value, ended.low - most_s, ended.high - least_s))
        else:
            facts.append(Within(ended.value, started.low + least_s, started.high + most_s))
        if both_ends:
            facts.append(Within(self._true_lasted_s, least_s, most_s))
        return facts

    def _by_length(
        self, lineup: Lineup, rows: Array, side: int, both_ends: bool, least_m: Array, most_m: Array
    ) -> list[Fact]:
        if both_ends and self._true_went_m is not None:
            return [Within(self._true_went_m, np.floor(least_m), np.ceil(most_m))]
        seen_at = self.true.ends[side].positions
        other_end = centres(self.source, self.shown.ends[1 - side])
        if seen_at is None or other_end is None:
            return []
        centre, radii_m = other_end
        off_m = lineup.reach_m if radii_m is None else radii_m[rows]
        return [Near(seen_at, centre[rows], most_m + off_m, least_m - off_m)]


def _by_vehicle(lineup: Lineup, vehicle: str | None) -> list[list[Fact]]:
    """Return, for either end, what the same vehicle's trip before or after says of it.

    One trip ends before the next starts. Where most vehicles stay put in between, it also ends where the next starts.
    """
    records = lineup.records
    if vehicle is None or records.attributes[vehicle].isna().all():
        return [[], []]
    started, ended = lineup.times
    before, after = _consecutive(codes(records.attributes[vehicle].array), started, ended)
    earliest, latest, unbounded = np.full((3, len(records)), np.nan)
    earliest[after] = ended.low[before]
    latest[before] = started.high[after]
    of_start: list[Fact] = [Within(started.value, earliest, unbounded)]
    of_end: list[Fact] = [Within(ended.value, unbounded, latest)]
    start, end = lineup.places
    if isinstance(start, Near) and isinstance(end, Near) and len(before):
        parked = end.centre[before].distance_m(start.centre[after]) <= 2 * lineup.reach_m + PARKING_M
        if parked.mean() > 0.5:
            of_start.append(_where_parked(start, end, after[parked], before[parked], lineup.reach_m))
            of_end.append(_where_parked(end, start, before[parked], after[parked], lineup.reach_m))
    return [of_start, of_end]


def _consecutive(vehicle: Array, started: Within, ended: Within) -> tuple[Array, Array]:
    """Return the pairs of records of one vehicle of which the second surely follows the first."""
    order = np.lexsort((ended.low, started.low, vehicle))
    before = order[:-1]
    after = order[1:]
    follows = (vehicle[before] == vehicle[after]) & (vehicle[before] >= 0)
    follows &= (started.high[before] < started.low[after]) & (ended.low[before] <= started.high[after])
    return before[follows], after[follows]


def _where_parked(place: Near, other_place: Near, records: Array, neighbours: Array, reach_m: float) -> Near:
    """Return the fact that this end of these records is near the other end of their neighbours."""
    neighbour = np.full(len(place.centre), -1)
    neighbour[records] = neighbours
    return Near(place.at, other_place.centre[neighbour], np.where(neighbour < 0, np.nan, reach_m + PARKING_M))
