"""Positions in ground metres, anywhere on Earth, with no map projection to outgrow."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from riskcore.core.cache import cached_property
from riskcore.core.stats import Array, class_ids, first_of_each

EQUATOR_M = 6_378_137.0
ECCENTRICITY_SQ = 6.69437999014e-3
DEGREE_M = 111_132.0
BAND_DEG = 0.25
ROW = 2**32  # a cell's key is row × ROW + column
ORIGIN = 2**30  # keeps rows and columns positive


def _degree_m(lat: Array) -> tuple[Array, Array]:
    """Metres in a degree east and in a degree north, on the WGS 84 ellipsoid."""
    cos = np.cos(np.radians(lat))
    squash = 1 - ECCENTRICITY_SQ * (1 - cos**2)
    across = np.radians(EQUATOR_M) / np.sqrt(squash)
    return across * np.maximum(cos, 1e-9), across * (1 - ECCENTRICITY_SQ) / squash


@dataclass(frozen=True, eq=False)
class Positions:
    """Longitude and latitude if `geographic`, otherwise local metres."""

    x: Array
    y: Array
    geographic: bool

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, rows: Array | slice) -> "Positions":
        return Positions(self.x[rows], self.y[rows], self.geographic)

    @staticmethod
    def joined(parts: Sequence["Positions"]) -> "Positions":
        x, y = np.concatenate([p.x for p in parts]), np.concatenate([p.y for p in parts])
        return Positions(x, y, parts[0].geographic)

    @cached_property
    def xyz(self) -> Array:
        """Cartesian metres. Up to 100 km, a straight line is within 0.001 % of the distance over the ground."""
        if not self.geographic:
            return np.column_stack([self.x, self.y, np.zeros(len(self))])
        lon, lat = np.radians(self.x), np.radians(self.y)
        sin = np.sin(lat)
        normal = EQUATOR_M / np.sqrt(1 - ECCENTRICITY_SQ * sin**2)
        ring = normal * np.cos(lat)
        return np.column_stack([ring * np.cos(lon), ring * np.sin(lon), normal * (1 - ECCENTRICITY_SQ) * sin])

    def rounded(self) -> "Positions":
        """To about a centimetre, as files are written."""
        digits = 7 if self.geographic else 2
        return Positions(self.x.round(digits), self.y.round(digits), self.geographic)

    def distance_m(self, other: "Positions") -> Array:
        return np.asarray(np.linalg.norm(self.xyz - other.xyz, axis=1))

    def moved(self, east_m: Array, north_m: Array) -> "Positions":
        if not self.geographic:
            return Positions(self.x + east_m, self.y + north_m, False)
        east, north = _degree_m(self.y + north_m / DEGREE_M / 2)
        lon = self.x + east_m / east
        return Positions(lon - 360 * np.floor((lon + 180) / 360), np.clip(self.y + north_m / north, -90, 90), True)

    def offset_m(self, origin: "Positions") -> tuple[Array, Array]:
        """Metres east and north of `origin`: the inverse of `moved`."""
        if not self.geographic:
            return self.x - origin.x, self.y - origin.y
        east, north = _degree_m((self.y + origin.y) / 2)
        return ((self.x - origin.x + 180) % 360 - 180) * east, (self.y - origin.y) * north

    def means(self, group: Array) -> "Positions":
        """The mean position of each group of nearby points."""
        origin, size = self[first_of_each(group)], np.bincount(group)
        east, north = self.offset_m(origin[group])
        return origin.moved(np.bincount(group, east) / size, np.bincount(group, north) / size)


@dataclass(frozen=True)
class Grid:
    """Square cells that depend on their size alone, so that two files always share them.

    On the globe, each quarter degree of latitude has a whole number of columns, at least `side_m` wide.
    """

    side_m: float
    geographic: bool

    @property
    def _row_deg(self) -> float:
        return self.side_m / 110_574  # the shortest degree of latitude

    def _columns(self, row: Array) -> Array:
        band = np.minimum(np.abs(row + 0.5) * self._row_deg / BAND_DEG, 90 / BAND_DEG).astype(np.int64)
        poleward = np.minimum((np.arange(90 / BAND_DEG + 1) + 1) * BAND_DEG + self._row_deg, 90)
        return np.asarray(np.maximum(360 * _degree_m(poleward)[0] // self.side_m, 1).astype(np.int64)[band])

    def cells(self, positions: Positions) -> Array:
        if self.geographic:
            row = np.floor(positions.y / self._row_deg).astype(np.int64)
            columns = self._columns(row)
            column = ((positions.x + 180) / 360 * columns).astype(np.int64) % columns
        else:
            row, column = (np.floor(v / self.side_m).astype(np.int64) for v in (positions.y, positions.x))
        return (row + ORIGIN) * ROW + column + ORIGIN

    def centres(self, cells: Array) -> Positions:
        row, column = cells // ROW - ORIGIN, cells % ROW - ORIGIN
        if self.geographic:
            return Positions((column + 0.5) / self._columns(row) * 360 - 180, (row + 0.5) * self._row_deg, True)
        return Positions((column + 0.5) * self.side_m, (row + 0.5) * self.side_m, False)

    def touching(self, cells: Array) -> sparse.csr_array:
        """Which of these sorted, distinct cells touch. Each touches itself."""
        row, column = cells // ROW - ORIGIN, cells % ROW - ORIGIN
        here = self._columns(row) if self.geographic else np.full(len(cells), ROW)
        links = []
        for step in (-1, 0, 1):
            there = self._columns(row + step) if self.geographic else here
            first, last = column - 1, column + 1
            if self.geographic:
                first, last = first * there // here, ((last + 1) * there - 1) // here
            for shift in range(int((last - first).max(initial=0)) + 1):
                other = np.minimum(first + shift, last)
                key = (row + step + ORIGIN) * ROW + (other % there if self.geographic else other) + ORIGIN
                found = np.minimum(np.searchsorted(cells, key), len(cells) - 1)
                hit = np.flatnonzero(cells[found] == key)
                links.append([hit, found[hit]])
        a, b = np.concatenate(links, axis=1)
        one_way = sparse.csr_array((np.ones(len(a)), (a, b)), shape=(len(cells), len(cells)))
        return (one_way + one_way.T).astype(bool).tocsr()


def at_main_place(owner: Array, positions: Positions, spread_m: float) -> Array:
    """Mark each owner's points at the place where most of them lie. A place's points are `spread_m` apart at most."""
    if not len(owner):
        return np.zeros(0, bool)
    owner = class_ids(owner)
    grid = Grid(spread_m, positions.geographic)
    cells, cell = np.unique(grid.cells(positions), return_inverse=True)
    own = sparse.csr_array((np.ones(len(owner)), (owner, cell)))
    busiest = (own @ grid.touching(cells) + own / len(owner)).multiply(own.astype(bool)).tocsr()
    order = np.lexsort((-busiest.data, np.repeat(np.arange(own.shape[0]), np.diff(busiest.indptr))))
    core = cell == busiest.indices[order[busiest.indptr[:-1]]][owner]
    return positions.distance_m(positions[core].means(owner[core])[owner]) <= spread_m
