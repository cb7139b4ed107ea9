"""Groups: neighbours who agree on the known attributes, and share one place.

A random mask wastes movement on those who are already in a crowd, and never gives the rare enough. A group is as wide
as its members need. A value is blanked only where too few in reach have it, and no record is dropped.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from riskcore.core.geo import Grid, Positions
from riskcore.core.stats import Array, class_ids, offsets
from riskcore.kinds.points.splitting import split

SPREADS_M = np.round(25 * 2 ** (np.arange(41) / 2))  # an exact one would be some member's own distance
GRID_SHARE = 0.4  # a group's place is on a grid this fine, as a share of its spread
FAR_M = 1e8  # between classes, as one more coordinate


@dataclass(frozen=True, eq=False)
class Members:
    """The records to group. Each row of `values` is a column's codes, the most important first.

    `file` keeps records apart. `secret` numbers each one's sensitive value, or is -1, and no value may hold its
    `telling_share` of a group.
    """

    positions: Positions
    person: Array
    file: Array
    values: Array
    secret: Array
    telling_share: Array


@dataclass(frozen=True, eq=False)
class Grouping:
    """Each record's `group`, its published `place` and `spread_m`, and which of its values are `blanked`."""

    group: Array
    place: Positions
    spread_m: Array
    blanked: Array


def grouped(members: Members, k: int, cap_m: float) -> Grouping:
    """Put every record in a group of at least k people. With a cap, values are blanked before anyone moves further."""
    count = len(members.positions)
    middle = Positions(
        np.median(members.positions.x)[None], np.median(members.positions.y)[None], members.positions.geographic
    )
    metres = np.array(members.positions.offset_m(middle))
    group = np.full(count, -1)
    blanked = np.zeros(members.values.shape, bool)
    for blank in _ways_to_blank(len(members.values)):
        rows = np.flatnonzero(group < 0)
        if not len(rows):
            break
        alike = class_ids(members.file[rows], *members.values[~blank][:, rows])
        if cap_m and not blank.all():
            rows, alike = _with_company(rows, alike, metres, k, cap_m)
        formed = _split(members, metres, rows, alike, k)
        if cap_m and not blank.all():
            formed = _within(members.positions[rows], formed, cap_m)
        rows = rows[formed >= 0]
        group[rows] = group.max() + 1 + formed[formed >= 0]
        blanked[:, rows] = blank[:, None]
    for file in np.unique(members.file[group < 0]):
        _take_in_the_last(members, metres, group, blanked, members.file == file, k)
    group = class_ids(group)
    place, spread_m = places(members.positions, group)
    return Grouping(group, place[group], spread_m[group], blanked)


def _ways_to_blank(columns: int) -> Iterator[Array]:
    """Yield which columns to blank: none, then each alone, then ever more. The least important go first."""
    number = np.arange(columns)
    yield np.zeros(columns, bool)
    yield from (number == column for column in number[::-1])
    yield from (number >= column for column in number[-2::-1])


def _with_company(rows: Array, alike: Array, metres: Array, k: int, cap_m: float) -> tuple[Array, Array]:
    """Return those of the rows that have k of their class in reach, and their classes."""
    points = np.column_stack([*metres[:, rows], FAR_M * alike])
    away_m, _ = KDTree(points, balanced_tree=False).query(points, [k], distance_upper_bound=cap_m)
    has_company = np.isfinite(away_m[:, 0])
    return rows[has_company], class_ids(alike[has_company])


def _split(members: Members, metres: Array, rows: Array, alike: Array, k: int) -> Array:
    """Return a group for each of the rows, or -1 where its class is too small or not mixed."""
    x, y = metres[:, rows]
    order = np.lexsort((y, x, alike))  # so that the order of the file's rows has no bearing
    starts = offsets(alike, alike.max(initial=-1) + 1)
    person = class_ids(members.person[rows]).astype(np.int64)
    return np.asarray(split(x.copy(), y.copy(), person, members.secret[rows], members.telling_share, order, starts, k))


def _within(positions: Positions, formed: Array, cap_m: float) -> Array:
    """Return the groups without those that would move anyone past the cap."""
    rows = np.flatnonzero(formed >= 0)
    if len(rows):
        group = class_ids(formed[rows])
        place, _ = places(positions[rows], group)
        too_far = np.bincount(group, positions[rows].distance_m(place[group]) > cap_m) > 0
        formed[rows[too_far[group]]] = -1
    return formed


def _take_in_the_last(members: Members, metres: Array, group: Array, blanked: Array, in_file: Array, k: int) -> None:
    """Group a file's last few records with the nearest others, who give up their values too."""
    last = np.flatnonzero(in_file & (group < 0))
    others = np.flatnonzero(in_file & (group >= 0))
    away_m, _ = KDTree(metres[:, last].T).query(metres[:, others].T)
    fewest_values_lost = np.lexsort((away_m, ~blanked[:, others].all(axis=0) & (len(blanked) > 0)))
    nearest = np.array(list(dict.fromkeys(group[others[fewest_values_lost]])), int)
    taken = 1
    while True:
        rows = np.union1d(last, np.flatnonzero(np.isin(group, nearest[:taken])))
        formed = _split(members, metres, rows, np.zeros(len(rows), np.int64), k)
        if formed[0] >= 0 or taken >= len(nearest):  # with too few in all, the attack will say so
            break
        taken *= 2
    group[rows] = group.max() + 1 + formed.clip(0)
    blanked[:, rows] = True


def places(positions: Positions, group: Array) -> tuple[Positions, Array]:
    """Return each group's place and spread.

    An exact mean would tell someone who holds every address which of them are in the data, so it is rounded.
    """
    mean = positions.means(group)
    size_m = _spreads_m(positions.distance_m(mean[group]), group)
    x = mean.x.copy()
    y = mean.y.copy()
    for spread_m in np.unique(size_m):
        grid = Grid(GRID_SHARE * spread_m, positions.geographic)
        rounded = grid.centres(grid.cells(mean[size_m == spread_m]))
        x[size_m == spread_m] = rounded.x
        y[size_m == spread_m] = rounded.y
    place = Positions(x, y, positions.geographic).rounded()
    return place, np.maximum(_spreads_m(positions.distance_m(place[group]), group), size_m)


def _spreads_m(distance_m: Array, group: Array) -> Array:
    farthest_m = np.zeros(group.max() + 1)
    np.maximum.at(farthest_m, group, distance_m)
    return np.asarray(SPREADS_M[np.searchsorted(SPREADS_M, farthest_m)])
