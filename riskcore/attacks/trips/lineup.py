"""The published trips beside the true ones, as the facts that a witness can hold one against the other."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from riskcore.attacks.trips import fitting
from riskcore.attacks.trips.fitting import Fact, Index, Near, Question, Within
from riskcore.core import spelling
from riskcore.core.cache import cached, cached_property
from riskcore.core.geo import Grid, Positions
from riskcore.core.stats import Array
from riskcore.core.table import codes
from riskcore.kinds.trips.table import End, Trips
from riskcore.protect.source import Source

LONG = 0.995  # a trip dated by its start alone is taken to have ended within this quantile of durations


@dataclass(frozen=True, eq=False)
class Lineup:
    """A record began within `window_s` of `early_s` before its time, and within `reach_m` of its position.

    `own` is each target's record, or -1, where that is known. Both tables have zones, or neither. A piece of a
    release is told the `longest_s` that the whole's trips last, and `tries_all` its targets, however crowded.
    """

    source: Source[Any]
    records: Trips
    targets: Trips
    window_s: Array
    reach_m: float
    own: Array | None
    early_s: Array | int = 0
    longest_s: float | None = None
    tries_all: bool = False

    @cached_property
    def _clock(self) -> tuple[float, list[Array], float]:
        return _clock(self.source, self.targets)

    @cached_property
    def places(self) -> list[Fact]:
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
        """In seconds from the middle of the data."""
        zero, (started, ended), longest_s = self._clock
        longest_s = longest_s if self.longest_s is None else self.longest_s
        start, end = (np.floor(one.time - zero - self.early_s) for one in self.records.ends)
        rest_s, undated = np.maximum(self.window_s, 1) - 1, np.isnan(end)
        end = np.where(undated, start, end)
        return [Within(started, start, start + rest_s), Within(ended, end, end + rest_s + undated * longest_s)]

    @cached_property
    def indexes(self) -> list[Index]:
        found, usual_s = [], int(self.window_s.min()) if len(self.window_s) else 0
        for side, place in enumerate(self.places):
            grid = fitting.grid_for(place) if isinstance(place, Near) else None
            index, cells = _index(self.source, self.targets, side, grid), 9 if grid else 1
            records = 1 if self.tries_all else cells * len(self.source.table)
            found.append(index.thinned(self.times[side].value, usual_s, records))
        return found

    def count(self, side: int, questions: list[Question]) -> fitting.Answers:
        """The candidates to one who saw this end, in its index's order: all, and those in the narrowest windows."""
        return fitting.count(self.indexes[side], self.places[side], self.times[side], questions, self.window_s)

    def other_end(self, side: int) -> Question:
        return self.places[1 - side], self.times[1 - side]

    def fits_own(self, facts: Question) -> Array:
        fits = np.zeros(len(self.targets), bool)
        if self.own is not None:
            present = np.flatnonzero(self.own >= 0)
            fits[present] = np.all([fact.holds(present, self.own[present]) for fact in facts], axis=0)
        return fits

    def sampled(self, most: int) -> "Lineup":
        rows = np.unique(np.linspace(0, len(self.targets) - 1, most).astype(np.int64))
        return replace(self, targets=self.targets.take(rows), own=None if self.own is None else self.own[rows])


@cached
def _clock(source: Source[Any], targets: Trips) -> tuple[float, list[Array], float]:
    zero, longest_s = np.floor(np.median(targets.start.time)), np.quantile(targets.end.time - targets.start.time, LONG)
    times = [np.floor(end.time - zero).clip(-fitting.FAR, fitting.FAR).astype(np.int32) for end in targets.ends]
    return float(zero), times, float(np.ceil(longest_s))


@cached
def _index(source: Source[Any], targets: Trips, side: int, grid: Grid | None) -> Index:
    end = targets.ends[side]
    cell = codes(end.zones) if grid is None or end.positions is None else grid.cells(end.positions)
    return Index.of(cell, _clock(source, targets)[1][side])


@cached
def centres(source: Source[Any], end: End) -> tuple[Positions, Array | None] | None:
    """Where a reader puts each trip's end and, for a zone, how far off that can be. None if names are all there is."""
    if end.zones is None or (zones := source.placed) is None:
        return None if end.positions is None else (end.positions, None)
    names: pd.Index = end.zones.categories
    return zones.centres(names)[codes(end.zones)], zones.radii_m(names)[codes(end.zones)]
