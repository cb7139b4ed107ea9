"""Risk by area and by time of day, since an average hides the few."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from riskcore.core.cache import cached_property
from riskcore.core.clock import DAY_S, TimeZone, on_local_clock
from riskcore.core.geo import Grid, Positions
from riskcore.core.stats import Array, class_ids, class_sizes, wilson
from riskcore.core.table import codes
from riskcore.core.zones import OUTSIDE, Hexagons, Polygons

ENOUGH = 100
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
    """The user's zones and their parents, or else the rows' own labels, or else squares. The finest come first."""
    if labels is not None and (hexagons := Hexagons.named(labels.categories)):
        positions, labels = positions or hexagons.centres(labels.categories)[codes(labels)], None
    if labels is None and positions is not None:
        if polygons is not None and polygons.geographic == positions.geographic:
            labels = polygons.of(positions)
        if labels is None or (labels == OUTSIDE).mean() > 0.5:
            return [_squares(positions)]
    assert labels is not None
    zone, names = codes(labels), labels.categories.astype("str")
    parents = None if polygons is None else polygons.parents_of(names)
    parent, wider = pd.factorize(pd.Index([""] * len(names)) if parents is None else parents)
    small = np.bincount(zone, minlength=len(names)) < ENOUGH
    partly = np.bincount(parent, ~small) > 0  # otherwise its pool is the parent itself
    pools = [
        "the least busy zones" if not name else f"the quieter zones of {name}" if some else ""
        for name, some in zip(wider, partly, strict=True)
    ]
    pooled = np.where(small, len(names) + parent, np.arange(len(names)))
    names = names.where(names != OUTSIDE, "the area outside the zones")
    return [Groups(pooled[zone], [*names, *pools]), Groups(parent[zone], list(wider))]


def _squares(positions: Positions) -> Groups:
    """Squares grow until they hold enough rows that no smaller square has taken. The last few are pooled."""
    side_m, cell, left = np.zeros(len(positions)), np.zeros(len(positions), np.int64), np.arange(len(positions))
    for side in SIDES_M:
        cells = Grid(side, positions.geographic).cells(positions[left])
        full = class_sizes(class_ids(cells)) >= ENOUGH
        side_m[left[full]], cell[left[full]], left = side, cells[full], left[~full]
    number = class_ids(side_m, cell)
    x, y = np.median([positions.x, positions.y], axis=1, keepdims=True)
    middle = Positions(x, y, positions.geographic)
    east_m, north_m = positions.offset_m(middle)
    members = pd.Series(number).groupby(number).indices.values()
    return Groups(number, [_area_name(east_m[its] + 1j * north_m[its]) for its in members])


def _area_name(offsets_m: Array) -> str:
    centre, across_km = offsets_m.mean(), max(np.ptp(offsets_m.real), np.ptp(offsets_m.imag)) / 1000
    if abs(centre) < 500 * max(across_km, 1):
        return "the middle" if across_km < 3 else f"an area {across_km:,.0f} km across, around the middle"
    direction = DIRECTIONS[round(np.arctan2(centre.real, centre.imag) / (np.pi / 4)) % 8]
    return f"an area {max(across_km, 1):,.0f} km across, {max(abs(centre) / 1000, 1):,.0f} km {direction} of the middle"


def hours_of(seconds: Array, zone: TimeZone, suffix: str = "") -> Groups:
    """An hour with too few rows is pooled with the next. Dates with no time of day have no hours."""
    hour = np.nan_to_num(on_local_clock(seconds, zone) % DAY_S // 3600, nan=24).astype(np.int64)
    sizes, first, names = np.bincount(hour, minlength=25)[:24], np.full(25, 24), [""] * 25
    start = 0
    for end in range(1, 25) if sizes[1:].any() else ():
        if end == 24 or min(sizes[start:end].sum(), sizes[end:].sum()) >= ENOUGH:
            first[start:end], names[start] = start, f"the hours {start:02}:00 to {end:02}:00{suffix}"
            start = end
    return Groups(first[hour], names)


def rates(groupings: Sequence[Groups], picked: Array, absent: Array, weight: Array | None = None) -> pd.DataFrame:
    """Each group's share of `picked` rows among those not `absent`, surest of being high first.

    A row that stands for several has their `weight`. `grouping` and `number` say which group it is.
    """
    columns: dict[str, list[Array]] = {name: [] for name in ("name", "targets", "pi_unique", "grouping", "number")}
    for grouping, groups in enumerate(groupings):
        size = len(groups.names)
        whole = tried = groups.sizes - np.bincount(groups.number[absent], minlength=size)
        if weight is not None:
            whole = np.bincount(groups.number, weight, size) - np.bincount(groups.number[absent], weight[absent], size)
        hits = np.bincount(groups.number[picked], None if weight is None else weight[picked], size)
        names = np.array(groups.names, object)
        shown = np.flatnonzero((tried > 0) & (names != ""))
        found = names[shown], tried[shown], hits[shown] / whole[shown], np.full(len(shown), grouping), shown
        for column, cells in zip(columns.values(), found, strict=True):
            column.append(cells)
    table = {name: np.concatenate(cells or [np.zeros(0)]) for name, cells in columns.items()}
    shares = zip(np.minimum(table["pi_unique"], 1).tolist(), table["targets"].tolist(), strict=True)
    table["low"] = np.array([wilson(rate, size)[0] for rate, size in shares])
    order = np.argsort(-table["low"], kind="stable")
    return pd.DataFrame({name: cells[order] for name, cells in table.items()})
