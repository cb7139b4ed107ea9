"""Rows counted by area, time and flow, as an analyst would count them. A zone or a window is spread out evenly."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import shapely
from scipy import sparse

from riskcore.core import spelling
from riskcore.core.cache import cached_property
from riskcore.core.clock import DAY_S
from riskcore.core.geo import Positions
from riskcore.core.periods import MONDAY_S
from riskcore.core.stats import Array
from riskcore.core.table import Place, codes
from riskcore.core.zones import Zones

PROBES_ACROSS = 7  # points across a zone, by which it is shared among the areas that it overlaps
DAY_MIN = 1440
WEEK_H = 168
WINDOW_KEY = 2**24  # a window's key is its start × this + its length, both in minutes


class _Located(NamedTuple):
    """Each row's area or, where there are `shares`, its own zone. They are each such zone's share of each area."""

    number: Array
    shares: sparse.csr_array | None = None


class _Windows(NamedTuple):
    """The distinct windows of some rows, and how many rows each has."""

    start_min: Array
    length_min: Array
    rows: Array


@dataclass(frozen=True, eq=False)
class Areas:
    """The areas that the source has rows in. One more number stands for everywhere else."""

    zones: Zones | None
    names: pd.Index
    for_flows: "Areas | None" = None  # larger ones, where these would leave a journey or two to a flow

    def __len__(self) -> int:
        return len(self.names) + 1

    @property
    def noun(self) -> str:
        """The word for one of them, with its size if it is a square."""
        return "zone" if self.zones is None else self.zones.noun

    @property
    def plural(self) -> str:
        """The word for several, with no size."""
        return f"{self.noun.split()[-1]}s"

    def numbers(self, labels: pd.Categorical) -> Array:
        """Return the area that each label names."""
        if labels.categories.equals(self.names):
            return codes(labels)
        area = spelling.locate(labels.categories, self.names) % len(self)  # -1 becomes the number for everywhere else
        return area[codes(labels)]

    def located(self, place: Place, zones: Zones | None) -> _Located:
        """Return where rows lie among the areas. If their place is a label, it names one of these `zones`."""
        if isinstance(place, Positions):
            assert self.zones is not None
            return _Located(self.numbers(self.zones.of(place)))
        if zones is None or self.zones is None or zones == self.zones:
            return _Located(self.numbers(place))
        shapes = zones.outlines(place.categories)
        steps = (np.arange(PROBES_ACROSS) + 0.5) / PROBES_ACROSS
        west, south, east, north = shapely.bounds(shapes).T[:, :, None]
        x = west + (east - west) * np.repeat(steps, len(steps))
        y = south + (north - south) * np.tile(steps, len(steps))
        zone, probe = np.nonzero(shapely.intersects_xy(shapes[:, None], x, y))
        area = self.numbers(self.zones.of(Positions(x[zone, probe], y[zone, probe], zones.geographic)))
        shares = sparse.csr_array((1 / np.bincount(zone)[zone], (zone, area)), (len(shapes), len(self)))
        return _Located(codes(place), shares)


@dataclass(frozen=True, eq=False)
class Tally:
    """Rows at a `place`, in the window of `width_s` from `local_s`. A row may stand for `weight` of them.

    A `journey` has a start, an end and a weight. None is what the rows don't tell. Times that are folded come round
    again after `cycle_s`. Under a cap, the figures stand only `as_shares`.
    """

    areas: Areas
    zones: Zones | None
    place: Place | None
    local_s: Array | None = None
    width_s: Array | int = 0
    weight: Array | None = None
    journey: tuple[Place, Place, Array | None] | None = None
    cycle_s: float = np.inf
    as_shares: bool = False

    @cached_property
    def _located(self) -> _Located:
        assert self.place is not None
        return self.areas.located(self.place, self.zones)

    @property
    def area(self) -> Array:
        """The area that holds most of each row."""
        number, shares = self._located
        return number if shares is None else shares.argmax(axis=1)[number]

    @cached_property
    def by_area(self) -> Array:
        """The rows in each area."""
        number, shares = self._located
        if shares is None:
            return np.bincount(number, self.weight, len(self.areas))
        return np.asarray(np.bincount(number, self.weight, shares.shape[0]) @ shares)

    @cached_property
    def _ends(self) -> tuple[_Located, _Located]:
        assert self.journey is not None
        areas = self.areas.for_flows or self.areas
        start, end = (
            self._located if place is self.place and areas is self.areas else areas.located(place, self.zones)
            for place in self.journey[:2]
        )
        return start, end

    def _flows_of(self, start_zone: Array, end_zone: Array, weight: Array) -> sparse.sparray:
        start, end = self._ends
        areas = len(self.areas.for_flows or self.areas)
        shape = [areas if side.shares is None else side.shares.shape[0] for side in (start, end)]
        flows = sparse.csr_array((weight, (start_zone, end_zone)), shape)
        return flows if start.shares is None else start.shares.T @ flows @ end.shares

    @cached_property
    def _pairs(self) -> tuple[Array, Array, Array]:
        """A number for each journey's pair of ends, and each pair's start and end."""
        start, end = self._ends
        ends = end.number.max(initial=0) + 1
        pair, pairs = pd.factorize(start.number * ends + end.number)
        return pair, *np.divmod(pairs, ends)

    @cached_property
    def flows(self) -> sparse.sparray | None:
        """The journeys from each area to each other."""
        if self.journey is None:
            return None
        pair, start, end = self._pairs
        return self._flows_of(start, end, np.bincount(pair, self.journey[2]).astype(float))

    @cached_property
    def flows_by_hour(self) -> sparse.sparray | None:
        """The same for each hour of the day, one below the other, where each row is a journey."""
        if self.journey is None or self.journey[0] is not self.place or not self._tells_hours:
            return None
        pair, start, end = self._pairs
        by_hour = self._by_hour(pair, len(start))
        return sparse.vstack([self._flows_of(start[rows > 0], end[rows > 0], rows[rows > 0]) for rows in by_hour.T])

    @property
    def _tells_hours(self) -> bool:
        return self.local_s is not None and np.min(self.width_s, initial=DAY_S) < DAY_S

    def _by_hour(self, group: Array, groups: int) -> Array:
        """Return the rows of each group in each hour of the day."""
        assert self.local_s is not None
        dated = np.isfinite(self.local_s)
        width_s = np.broadcast_to(self.width_s, len(dated))[dated]
        start_min = (self.local_s[dated] % DAY_S // 60).astype(np.int64)
        length_min = np.clip(width_s // 60, 1, DAY_MIN).astype(np.int64)
        window, keys = pd.factorize(start_min * WINDOW_KEY + length_min)
        start_min, length_min = np.divmod(keys[:, None], WINDOW_KEY)
        edges = 60 * np.arange(49)
        in_hour = np.diff(np.clip(edges - start_min, 0, length_min)) / length_min
        weight = np.ones(len(window)) if self.weight is None else self.weight[dated]
        rows = sparse.coo_array((weight, (group[dated], window)), (groups, len(keys)))
        return np.asarray(rows @ (in_hour[:, :24] + in_hour[:, 24:])).reshape(groups, 24)

    @cached_property
    def by_area_and_hour(self) -> Array | None:
        """The rows in each area and hour of the day."""
        if self.place is None or not self._tells_hours:
            return None
        number, shares = self._located
        if shares is None:
            return self._by_hour(number, len(self.areas))
        return np.asarray(shares.T @ self._by_hour(number, shares.shape[0]))

    @cached_property
    def by_hour_of_week(self) -> Array | None:
        """The rows in each hour from Monday on, unless no window is shorter than a week, or days are folded."""
        if self.local_s is None or self.cycle_s <= DAY_S or np.min(self.width_s, initial=7 * DAY_S) >= 7 * DAY_S:
            return None
        start_min, length_min, rows = self._windows
        week_min = 60 * WEEK_H
        since_monday = (start_min - MONDAY_S // 60) % week_min
        over_two_weeks = _spread(since_monday, np.minimum(length_min, week_min), rows, 2 * week_min)
        return np.asarray(over_two_weeks.reshape(2, WEEK_H, 60).sum(axis=(0, 2)))

    @cached_property
    def _windows(self) -> _Windows:
        assert self.local_s is not None
        dated = slice(None) if np.isfinite(self.local_s).all() else np.isfinite(self.local_s)
        start_min = np.floor(self.local_s[dated] / 60).astype(np.int64)
        length_min = np.maximum(np.broadcast_to(self.width_s, len(self.local_s))[dated] // 60, 1).astype(np.int64)
        window, keys = pd.factorize(start_min * WINDOW_KEY + length_min)
        rows = np.bincount(window, None if self.weight is None else self.weight[dated])
        return _Windows(keys // WINDOW_KEY, keys % WINDOW_KEY, rows)

    @cached_property
    def by_quarter_hour(self) -> Array | None:
        """The rows in each quarter hour of the day, unless no window is shorter than a day."""
        if not self._tells_hours:
            return None
        start_min, length_min, rows = self._windows
        over_two_days = _spread(start_min % DAY_MIN, np.minimum(length_min, DAY_MIN), rows, 2 * DAY_MIN)
        return np.asarray(over_two_days.reshape(2, 96, 15).sum(axis=(0, 2)))

    @cached_property
    def by_day(self) -> pd.Series | None:
        """The rows on each day, counted from 1970. A window of up to a day counts on the day of its middle."""
        if self.local_s is None or self.cycle_s < np.inf or not len(self._windows.rows):
            return None
        start_min, length_min, rows = self._windows
        day = (start_min + np.minimum(length_min, DAY_MIN) // 2) // DAY_MIN
        days = np.maximum(length_min // DAY_MIN, 1)
        sizes = _spread(day - day.min(), days, rows, np.ptp(day) + days.max())
        return pd.Series(sizes, day.min() + np.arange(len(sizes)))


def _spread(first: Array, length: Array, weight: Array, size: int) -> Array:
    """Return `size` bins, with each weight spread evenly over `length` of them from its `first`."""
    rises, falls = (np.bincount(at, weight / length, size + 1) for at in (first, first + length))
    return np.cumsum(rises - falls)[:size].round(6)
