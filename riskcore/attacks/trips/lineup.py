"""The published trips beside the true ones, as the facts that a witness can hold one against the other."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from riskcore.attacks.matching import Fact, Near, Within
from riskcore.attacks.trips import fitting
from riskcore.attacks.trips.fitting import Index, Question
from riskcore.core import spelling
from riskcore.core.cache import cached, cached_property
from riskcore.core.geo import Grid, Positions
from riskcore.core.stats import Array
from riskcore.core.table import codes, taken
from riskcore.kinds.trips.days import Day
from riskcore.kinds.trips.table import End, Trips
from riskcore.protect.source import Source

LONG = 0.995  # a trip dated by its start alone is taken to have ended within this quantile of durations


@dataclass(frozen=True, eq=False)
class _Clock:
    """The true trips' times at either end, in whole seconds from `zero_s`, and how long the `LONG` ones last."""

    zero_s: float
    times_s: list[Array]
    longest_s: float


@dataclass(frozen=True, eq=False)
class Lineup:
    """The published `records` and the true `targets`. Both tables have zones, or neither.

    A record began within `window_s` of `early_s` before its time, and within `reach_m` of its position. `own` is each
    target's record, or -1, where that is known. One `day` of a release in pieces tries the ends that lie in that day,
    and all of them, however crowded.
    """

    source: Source[Any]
    records: Trips
    targets: Trips
    window_s: Array
    reach_m: float
    own: Array | None
    early_s: Array | int = 0
    day: Day | None = None

    @cached_property
    def _clock(self) -> _Clock:
        return _clock(self.source, self.targets)

    @cached_property
    def places(self) -> list[Fact]:
        """For either end, the fact that the places agree."""
        return [self._place(true, shown) for true, shown in zip(self.targets.ends, self.records.ends, strict=True)]

    def _place(self, true: End, shown: End) -> Fact:
        if true.zones is None or shown.zones is None:
            assert true.positions is not None and shown.positions is not None
            return Near(true.positions, shown.positions, self.reach_m)
        zone = shown.zones.codes
        if not shown.zones.categories.equals(true.zones.categories):
            zone = spelling.locate(shown.zones.categories, true.zones.categories)[zone]
        return Within(true.zones.codes, zone, zone)

    @cached_property
    def times(self) -> list[Within]:
        """For either end, the fact that the times agree. They are in seconds from the middle of the data."""
        clock = self._clock
        longest_s = self.day.all_days.longest_s if self.day else clock.longest_s
        started, ended = (np.floor(end.time - clock.zero_s - self.early_s) for end in self.records.ends)
        rest_s = np.maximum(self.window_s, 1) - 1
        undated = np.isnan(ended)
        ended = np.where(undated, started, ended)
        ended_by = ended + rest_s + np.where(undated, longest_s, 0)
        return [Within(clock.times_s[0], started, started + rest_s), Within(clock.times_s[1], ended, ended_by)]

    @cached_property
    def indexes(self) -> list[Index]:
        """For either end, the targets that are tried."""
        return [self._index_of_day(side) if self.day else self._thinned_index(side) for side in (0, 1)]

    def _thinned_index(self, side: int) -> Index:
        place = self.places[side]
        grid = fitting.grid_for(place) if isinstance(place, Near) else None
        cells_searched = 9 if grid else 1
        narrowest_s = int(self.window_s.min()) if len(self.window_s) else 0
        index = _index(self.source, self.targets, side, grid)
        return index.thinned(self.times[side].value, narrowest_s, cells_searched * len(self.source.table))

    def _index_of_day(self, side: int) -> Index:
        targets = np.flatnonzero(self.counted_here(side))
        index = Index.of(codes(self.targets.ends[side].zones)[targets], self.times[side].value[targets])
        return replace(index, targets=len(self.targets), order=targets[index.order])

    def counted_here(self, side: int) -> Array:
        """Mark the targets whose end on this side is counted here, and not in another day."""
        return self.day.holds(self.targets.ends[side].time) if self.day else np.ones(len(self.targets), bool)

    def of_other_days(self, side: int) -> Array:
        """Return the targets that are not `counted_here`."""
        return np.flatnonzero(~self.counted_here(side))

    def count(self, side: int, questions: list[Question], parts: dict[int, int] | None = None) -> fitting.Answers:
        """Count each target's candidates, in the index's order: all of them, and those in the narrowest windows."""
        index = self.indexes[side]
        if not len(index.order):  # a day in which trips only start, or only end
            nobody = [np.zeros(0, np.int32) for _ in questions]
            return nobody, nobody
        return fitting.count(index, self.places[side], self.times[side], questions, self.window_s, parts)

    def other_end(self, side: int) -> Question:
        """Return the facts that the other end's place agrees, and its time."""
        return self.places[1 - side], self.times[1 - side]

    def fits_own(self, facts: Question) -> Array:
        """Mark the targets whose own record is known to fit these facts."""
        fits = np.zeros(len(self.targets), bool)
        if self.own is not None:
            present = np.flatnonzero(self.own >= 0)
            fits[present] = np.all([fact.holds(present, self.own[present]) for fact in facts], axis=0)
        return fits

    def sampled(self, most: int) -> "Lineup":
        """Return the lineup with so many targets at most, evenly spread."""
        rows = np.unique(np.linspace(0, len(self.targets) - 1, most).astype(np.int64))
        return replace(self, targets=self.targets.take(rows), own=taken(self.own, rows))


@cached
def _clock(source: Source[Any], targets: Trips) -> _Clock:
    zero_s = np.floor(np.median(targets.start.time))
    times_s = [np.floor(end.time - zero_s).clip(-fitting.FAR, fitting.FAR).astype(np.int32) for end in targets.ends]
    longest_s = np.ceil(np.quantile(targets.end.time - targets.start.time, LONG))
    return _Clock(float(zero_s), times_s, float(longest_s))


@cached
def _index(source: Source[Any], targets: Trips, side: int, grid: Grid | None) -> Index:
    end = targets.ends[side]
    cell = codes(end.zones) if grid is None or end.positions is None else grid.cells(end.positions)
    return Index.of(cell, _clock(source, targets).times_s[side])


@cached
def centres(source: Source[Any], end: End) -> tuple[Positions, Array | None] | None:
    """Return where a reader puts each end and, for a zone, how far off that can be. Mere names give None."""
    zones = source.placed
    if end.zones is None or zones is None:
        return None if end.positions is None else (end.positions, None)
    names: pd.Index = end.zones.categories
    return zones.centres(names)[codes(end.zones)], zones.radii_m(names)[codes(end.zones)]
