"""Rows counted by area, time and flow, as an analyst would count them. A zone or a window is spread out evenly."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import shapely
from scipy import sparse

from riskcore.core import spelling
from riskcore.core.cache import cached_property
from riskcore.core.clock import DAY_S
from riskcore.core.geo import Positions
from riskcore.core.stats import Array
from riskcore.core.table import Place, codes
from riskcore.core.zones import Zones

PROBES_ACROSS = 7


@dataclass(frozen=True, eq=False)
class Areas:
    """The areas that the source has rows in. One more number stands for everywhere else."""

    zones: Zones | None
    names: pd.Index

    def __len__(self) -> int:
        return len(self.names) + 1

    def numbers(self, labels: pd.Categorical) -> Array:
        same = labels.categories.equals(self.names)
        return codes(labels) if same else (spelling.locate(labels.categories, self.names) % len(self))[codes(labels)]

    def located(self, place: Place, zones: Zones | None) -> tuple[Array, Any]:
        """Each row's area, and None; or else its own zone, and each such zone's share of each area."""
        if isinstance(place, Positions):
            assert self.zones is not None
            return self.numbers(self.zones.of(place)), None
        if zones is None or self.zones is None or zones == self.zones:
            return self.numbers(place), None
        shapes, steps = zones.outlines(place.categories), (np.arange(PROBES_ACROSS) + 0.5) / PROBES_ACROSS
        west, south, east, north = shapely.bounds(shapes).T[:, :, None]
        x, y = west + (east - west) * np.repeat(steps, len(steps)), south + (north - south) * np.tile(steps, len(steps))
        zone, probe = np.nonzero(shapely.intersects_xy(shapes[:, None], x, y))
        area = self.numbers(self.zones.of(Positions(x[zone, probe], y[zone, probe], zones.geographic)))
        return codes(place), sparse.csr_array((1 / np.bincount(zone)[zone], (zone, area)), (len(shapes), len(self)))


@dataclass(frozen=True, eq=False)
class Tally:
    """Rows at a `place`, in the window of `width_s` from `local_s`. A row may stand for `weight` of them.

    A `journey` has a start, an end and a weight. None is what the rows don't tell.
    """

    areas: Areas
    zones: Zones | None
    place: Place
    local_s: Array | None = None
    width_s: Array | int = 0
    weight: Array | None = None
    journey: tuple[Place, Place, Array | None] | None = None

    @cached_property
    def _located(self) -> tuple[Array, Any]:
        return self.areas.located(self.place, self.zones)

    @property
    def area(self) -> Array:
        """The area that holds most of each row."""
        number, shares = self._located
        return number if shares is None else shares.argmax(axis=1)[number]

    @cached_property
    def by_area(self) -> Array:
        number, shares = self._located
        if shares is None:
            return np.bincount(number, self.weight, len(self.areas))
        return np.asarray(np.bincount(number, self.weight, shares.shape[0]) @ shares)

    @cached_property
    def flows(self) -> Any:
        if self.journey is None:
            return None
        *ends, weight = self.journey
        (a, out), (b, into) = (
            self._located if end is self.place else self.areas.located(end, self.zones) for end in ends
        )
        shape = [len(self.areas) if shares is None else shares.shape[0] for shares in (out, into)]
        pair, pairs = pd.factorize(a * shape[1] + b)
        flows = sparse.csr_array((np.bincount(pair, weight).astype(float), np.divmod(pairs, shape[1])), tuple(shape))
        return flows if out is None else out.T @ flows @ into

    @cached_property
    def _windows(self) -> tuple[Array, Array, Array]:
        """The minute at which each distinct window starts, its minutes, and its rows."""
        assert self.local_s is not None
        dated = slice(None) if np.isfinite(self.local_s).all() else np.isfinite(self.local_s)
        minutes = np.maximum(np.broadcast_to(self.width_s, len(self.local_s))[dated] // 60, 1).astype(np.int64)
        row, windows = pd.factorize(np.floor(self.local_s[dated] / 60).astype(np.int64) * 2**24 + minutes)
        return windows // 2**24, windows % 2**24, np.bincount(row, None if self.weight is None else self.weight[dated])

    @cached_property
    def by_quarter_hour(self) -> Array | None:
        if self.local_s is None or np.min(self.width_s, initial=DAY_S) >= DAY_S:
            return None
        start, minutes, rows = self._windows
        by_minute = _spread(start % 1440, np.minimum(minutes, 1440), rows, 2880)
        return np.asarray(by_minute.reshape(2, 96, 15).sum(axis=(0, 2)))

    @cached_property
    def by_day(self) -> pd.Series | None:
        if self.local_s is None or not len(self._windows[0]):
            return None
        start, minutes, rows = self._windows
        day, days = (start + np.minimum(minutes, 1440) // 2) // 1440, np.maximum(minutes // 1440, 1)
        sizes = _spread(day - day.min(), days, rows, np.ptp(day) + days.max())
        return pd.Series(sizes, day.min() + np.arange(len(sizes)))


def _spread(first: Array, length: Array, weight: Array, size: int) -> Array:
    rises, falls = (np.bincount(at, weight / length, size + 1) for at in (first, first + length))
    return np.cumsum(rises - falls)[:size].round(6)
