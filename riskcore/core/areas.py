"""Risk by area and by time of day, since an average hides the few."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from riskcore.core.cache import cached_property
from riskcore.core.clock import DAY_S, TimeZone, on_local_clock
from riskcore.core.geo import Grid, Positions
from riskcore.core.stats import Array, class_ids, class_sizes, quantile
from riskcore.core.table import codes
from riskcore.core.zones import OUTSIDE, Hexagons, Polygons

ENOUGH = 100  # rows in a group, below which it is pooled with others
SIDES_M = [250 * 2**step for step in range(12)]
DIRECTIONS = "north north-east east south-east south south-west west north-west".split()
HEADINGS = {"name": "Where or when", "targets": "Targets", "pi_unique": "Picked out %", "low": "At least %"}


@dataclass(frozen=True, eq=False)
class Groups:
    """Each row's group, and the groups' names. A group with no name is passed over."""

    number: Array
    names: Sequence[str]

    @cached_property
    def sizes(self) -> Array:
        return np.bincount(self.number, minlength=len(self.names))


def areas_of(positions: Positions | None, labels: pd.Categorical | None, polygons: Polygons | None) -> list[Groups]:
    """Return the rows grouped by the user's zones and their parents, or else by their labels, or else by squares.

    The finest grouping comes first. Hexagons go into squares too, as a hexagon's name is a position.
    """
    hexagons = None if labels is None else Hexagons.named(labels.categories)
    if labels is not None and hexagons:
        if not positions:
            positions = hexagons.centres(labels.categories)[codes(labels)]
        labels = None
    if labels is None and positions is not None:
        if polygons is not None and polygons.geographic == positions.geographic:
            labels = polygons.of(positions)
        if labels is None or (labels == OUTSIDE).mean() > 0.5:
            return [_squares(positions)]
    assert labels is not None
    return _zones_and_parents(labels, polygons)


def _zones_and_parents(labels: pd.Categorical, polygons: Polygons | None) -> list[Groups]:
    """Return the rows by zone, with each parent's small zones pooled, and by parent."""
    zone = codes(labels)
    names = labels.categories.astype("str")
    parents = None if polygons is None else polygons.parents_of(names)
    parent, parent_names = pd.factorize(pd.Index([""] * len(names)) if parents is None else parents)
    is_small = np.bincount(zone, minlength=len(names)) < ENOUGH
    has_large_zone = np.bincount(parent, ~is_small) > 0
    pool_names = list(map(_pool_name, parent_names, has_large_zone))
    group = np.where(is_small, len(names) + parent, np.arange(len(names)))
    names = names.where(names != OUTSIDE, "the area outside the zones")
    return [Groups(group[zone], [*names, *pool_names]), Groups(parent[zone], list(parent_names))]


def _pool_name(parent: str, has_large_zone: bool) -> str:
    """Return the name for a parent's small zones. If it has no others, their pool is the parent, and needs none."""
    if not parent:
        return "the least busy zones"
    return f"the quieter zones of {parent}" if has_large_zone else ""


def _squares(positions: Positions) -> Groups:
    """Return the rows by squares that grow until they hold enough that no smaller one has. The last few are pooled."""
    side_m = np.zeros(len(positions))
    cell = np.zeros(len(positions), np.int64)
    unplaced = np.arange(len(positions))
    for size_m in SIDES_M:
        cells = Grid(size_m, positions.geographic).cells(positions[unplaced])
        full = class_sizes(class_ids(cells)) >= ENOUGH
        side_m[unplaced[full]] = size_m
        cell[unplaced[full]] = cells[full]
        unplaced = unplaced[~full]
    number = class_ids(side_m, cell)
    x, y = np.median([positions.x, positions.y], axis=1, keepdims=True)
    east_m, north_m = positions.offset_m(Positions(x, y, positions.geographic))
    members = pd.Series(number).groupby(number).indices.values()
    return Groups(number, [_area_name(east_m[rows], north_m[rows]) for rows in members])


def _area_name(east_m: Array, north_m: Array) -> str:
    """Return words for where points lie, given their offsets from the middle of the data."""
    across_km = max(np.ptp(east_m), np.ptp(north_m)) / 1000
    away_km = np.hypot(east_m.mean(), north_m.mean()) / 1000
    if away_km < max(across_km, 1) / 2:
        return "the middle" if across_km < 3 else f"an area {across_km:,.0f} km across, around the middle"
    direction = _direction(east_m.mean(), north_m.mean())
    return f"an area {max(across_km, 1):,.0f} km across, {max(away_km, 1):,.0f} km {direction} of the middle"


def _direction(east_m: float, north_m: float) -> str:
    return DIRECTIONS[round(math.atan2(east_m, north_m) / (math.pi / 4)) % 8]


def area_names(noun: str, centres: Positions, rows: Array) -> list[str]:
    """Return words for where each cell of a grid lies from the middle of the data, given how many `rows` each has."""
    x, y = (np.array([quantile(axis, rows, 0.5)]) for axis in (centres.x, centres.y))
    names = []
    for east_m, north_m in zip(*centres.offset_m(Positions(x, y, centres.geographic)), strict=True):
        away_km = math.hypot(east_m, north_m) / 1000
        where = f"{away_km:,.0f} km {_direction(east_m, north_m)} of the middle" if away_km >= 1 else "near the middle"
        names.append(f"a {noun} {where}")
    return names


def hours_of(seconds: Array, timezone: TimeZone, suffix: str = "") -> Groups:
    """Return the rows grouped by the local hour. An hour with too few rows is pooled with the next.

    Rows with no time are in a 25th group with no name, and so are dates with no time of day.
    """
    hour = np.nan_to_num(on_local_clock(seconds, timezone) % DAY_S // 3600, nan=24).astype(np.int64)
    sizes = np.bincount(hour, minlength=25)[:24]
    group_of_hour = np.full(25, 24)
    names = [""] * 25
    if sizes[1:].any():
        start = 0
        for end in range(1, 25):
            if end == 24 or min(sizes[start:end].sum(), sizes[end:].sum()) >= ENOUGH:
                group_of_hour[start:end] = start
                names[start] = f"the hours {start:02}:00 to {end:02}:00{suffix}"
                start = end
    return Groups(group_of_hour[hour], names)
