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
    """Return the metres in a degree east and in a degree north, on the WGS 84 ellipsoid."""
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
        """Return the parts one after the other."""
        x = np.concatenate([part.x for part in parts])
        y = np.concatenate([part.y for part in parts])
        return Positions(x, y, parts[0].geographic)

    @cached_property
    def xyz(self) -> Array:
        """Cartesian metres. Up to 100 km, a straight line is within 0.001 % of the distance over the ground."""
        if not self.geographic:
            return np.column_stack([self.x, self.y, np.zeros(len(self))])
        lon = np.radians(self.x)
        lat = np.radians(self.y)
        sin = np.sin(lat)
        normal = EQUATOR_M / np.sqrt(1 - ECCENTRICITY_SQ * sin**2)
        ring = normal * np.cos(lat)
        return np.column_stack([ring * np.cos(lon), ring * np.sin(lon), normal * (1 - ECCENTRICITY_SQ) * sin])

    def rounded(self) -> "Positions":
        """Return the positions to about a centimetre, as files are written."""
        digits = 7 if self.geographic else 2
        return Positions(self.x.round(digits), self.y.round(digits), self.geographic)

    def distance_m(self, other: "Positions") -> Array:
        """Return the straight distance to the other's position in the same row."""
        return np.asarray(np.linalg.norm(self.xyz - other.xyz, axis=1))

    def moved(self, east_m: Array, north_m: Array) -> "Positions":
        """Return the positions moved over the ground. Longitudes wrap at 180°, and latitudes stop at a pole."""
        if not self.geographic:
            return Positions(self.x + east_m, self.y + north_m, False)
        degree_east_m, degree_north_m = _degree_m(self.y + north_m / DEGREE_M / 2)
        lon = self.x + east_m / degree_east_m
        lat = self.y + north_m / degree_north_m
        return Positions(lon - 360 * np.floor((lon + 180) / 360), np.clip(lat, -90, 90), True)

    def offset_m(self, origin: "Positions") -> tuple[Array, Array]:
        """Return the metres east and north of `origin`: the inverse of `moved`."""
        if not self.geographic:
            return self.x - origin.x, self.y - origin.y
        degree_east_m, degree_north_m = _degree_m((self.y + origin.y) / 2)
        return ((self.x - origin.x + 180) % 360 - 180) * degree_east_m, (self.y - origin.y) * degree_north_m

    def means(self, group: Array) -> "Positions":
        """Return the mean position of each group of nearby points."""
        origin = self[first_of_each(group)]
        size = np.bincount(group)
        east_m, north_m = self.offset_m(origin[group])
        return origin.moved(np.bincount(group, east_m) / size, np.bincount(group, north_m) / size)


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
        """Return how many columns go round the globe in each of these rows."""
        band = np.minimum(np.abs(row + 0.5) * self._row_deg / BAND_DEG, 90 / BAND_DEG).astype(np.int64)
        poleward = np.minimum((np.arange(90 / BAND_DEG + 1) + 1) * BAND_DEG + self._row_deg, 90)
        return np.asarray(np.maximum(360 * _degree_m(poleward)[0] // self.side_m, 1).astype(np.int64)[band])

    def cells(self, positions: Positions) -> Array:
        """Return the key of each position's cell."""
        if self.geographic:
            row = np.floor(positions.y / self._row_deg).astype(np.int64)
            columns = self._columns(row)
            column = ((positions.x + 180) / 360 * columns).astype(np.int64) % columns
        else:
            row = np.floor(positions.y / self.side_m).astype(np.int64)
            column = np.floor(positions.x / self.side_m).astype(np.int64)
        return _key(row, column)

    def centres(self, cells: Array) -> Positions:
        row, column = _row_and_column(cells)
        if self.geographic:
            return Positions((column + 0.5) / self._columns(row) * 360 - 180, (row + 0.5) * self._row_deg, True)
        return Positions((column + 0.5) * self.side_m, (row + 0.5) * self.side_m, False)

    def touching(self, cells: Array) -> sparse.csr_array:
        """Return which of these sorted, distinct cells touch. Each touches itself."""
        row, column = _row_and_column(cells)
        columns_here = self._columns(row) if self.geographic else np.full(len(cells), ROW)
        links = []
        for step in (-1, 0, 1):
            columns_there = self._columns(row + step) if self.geographic else columns_here
            first = column - 1
            last = column + 1
            if self.geographic:  # the next row may have another number of columns
                first = first * columns_there // columns_here
                last = ((last + 1) * columns_there - 1) // columns_here
            for shift in range(int((last - first).max(initial=0)) + 1):
                beside = np.minimum(first + shift, last)
                key = _key(row + step, beside % columns_there if self.geographic else beside)
                nearest = np.minimum(np.searchsorted(cells, key), len(cells) - 1)
                hit = np.flatnonzero(cells[nearest] == key)
                links.append([hit, nearest[hit]])
        cell, neighbour = np.concatenate(links, axis=1)
        one_way = sparse.csr_array((np.ones(len(cell)), (cell, neighbour)), shape=(len(cells), len(cells)))
        return (one_way + one_way.T).astype(bool).tocsr()


def _key(row: Array, column: Array) -> Array:
    return (row + ORIGIN) * ROW + column + ORIGIN


def _row_and_column(cells: Array) -> tuple[Array, Array]:
    return cells // ROW - ORIGIN, cells % ROW - ORIGIN


def at_main_place(owner: Array, positions: Positions, spread_m: float) -> Array:
    """Mark each owner's points at the place where most of them lie. A place's points are `spread_m` apart at most."""
    if not len(owner):
        return np.zeros(0, bool)
    owner = class_ids(owner)
    grid = Grid(spread_m, positions.geographic)
    cells, cell = np.unique(grid.cells(positions), return_inverse=True)
    points = sparse.csr_array((np.ones(len(owner)), (owner, cell)))  # by owner and cell
    around = points @ grid.touching(cells) + points / len(owner)  # a cell's own points break a tie
    around = around.multiply(points.astype(bool)).tocsr()
    owner_of_entry = np.repeat(np.arange(points.shape[0]), np.diff(around.indptr))
    busiest_first = np.lexsort((-around.data, owner_of_entry))
    main_cell = around.indices[busiest_first[around.indptr[:-1]]]
    in_main_cell = cell == main_cell[owner]
    centres = positions[in_main_cell].means(owner[in_main_cell])
    return positions.distance_m(centres[owner]) <= spread_m
