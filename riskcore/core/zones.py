"""Named areas that stand in for positions: the user's polygons, or H3 hexagons."""

from abc import ABC, abstractmethod
from copy import copy
from dataclasses import dataclass
from itertools import product

import h3.api.basic_int as h3
import numpy as np
import pandas as pd
import shapely

from riskcore.core import spelling
from riskcore.core.cache import cached_property
from riskcore.core.errors import InputError
from riskcore.core.geo import Grid, Positions
from riskcore.core.intake import Intake
from riskcore.core.stats import Array

OUTSIDE = "Outside the zones"
TILES = 256  # across the zones. Most points lie in one that no border crosses, and need no test of their own
RESOLUTIONS = range(3, 13)


class Zones(ABC):
    geographic: bool

    @property
    @abstractmethod
    def label(self) -> str: ...

    @abstractmethod
    def of(self, positions: Positions) -> pd.Categorical:
        """The name of each position's zone."""

    @abstractmethod
    def outlines(self, names: pd.Index) -> Array:
        """Each zone's shape, or None for a name that has none."""

    def centres(self, names: pd.Index) -> Positions:
        """A point inside each zone, or NaN."""
        inside = shapely.point_on_surface(self.outlines(names))
        return Positions(shapely.get_x(inside), shapely.get_y(inside), self.geographic)

    def spoken(self, names: pd.Index) -> pd.Index:
        """Names for a sentence. A cell's own name is a position."""
        return names

    def radii_m(self, names: pd.Index) -> Array:
        """How far each zone reaches from its centre, or NaN."""
        corners, zone = shapely.get_coordinates(shapely.convex_hull(self.outlines(names)), return_index=True)
        away_m = Positions(corners[:, 0], corners[:, 1], self.geographic).distance_m(Zones.centres(self, names)[zone])
        return np.asarray(pd.Series(away_m).groupby(zone).max().reindex(range(len(names))))


@dataclass(frozen=True, eq=False)
class Polygons(Zones):
    """One valid shape to a name. `parents` names the larger area, such as a borough, that each lies in."""

    intake: Intake
    names: pd.Index
    shapes: Array
    parents: pd.Index | None
    geographic: bool

    @property
    def label(self) -> str:
        return f"{len(self.names):,} zones"

    @cached_property
    def _with_outside(self) -> pd.Index:
        return self.names.append(pd.Index([OUTSIDE]))

    @cached_property
    def _measures(self) -> tuple[Positions, Array]:
        return Zones.centres(self, self._with_outside), Zones.radii_m(self, self._with_outside)

    def centres(self, names: pd.Index) -> Positions:
        return self._measures[0][spelling.locate(names, self._with_outside)]

    def radii_m(self, names: pd.Index) -> Array:
        return self._measures[1][spelling.locate(names, self._with_outside)]

    def of(self, positions: Positions) -> pd.Categorical:
        """Where zones overlap, the smallest has the point. All that none covers is one more zone."""
        if positions.geographic != self.geographic:
            unplaced = "The data" if self.geographic else self.intake.name
            raise InputError(
                f"{unplaced} has no coordinate system, so the zones can't be laid over the data. Give it one, "
                "such as EPSG:27700."
            )
        found = np.full(len(positions), -1)
        if len(positions) > TILES**2:
            corner, side, tiles = self._tiles
            column, row = np.fmin(np.fmax(([positions.x, positions.y] - corner[:, None]) / side, 0), TILES - 1)
            found = tiles[column.astype(int), row.astype(int)]
        rows = np.flatnonzero(found < 0)
        found[rows] = self._search(positions.x[rows], positions.y[rows])
        return pd.Categorical.from_codes(found, self._with_outside)

    @cached_property
    def _tiles(self) -> tuple[Array, float, Array]:
        """Squares over the zones and a margin: their corner, their side, and each one's zone, or -1 at a border."""
        low, high = shapely.total_bounds(self.shapes).reshape(2, 2)
        side, steps = (high - low).max() / (TILES - 4), np.arange(TILES) - 1.5
        x, y = (at.ravel() for at in np.meshgrid(low[0] + side * steps, low[1] + side * steps, indexing="ij"))
        found, corner = self._search(x, y).reshape(TILES, TILES), low - 2 * side
        borders = (shapely.get_coordinates(shapely.segmentize(self.shapes, side / 4)) - corner) / side
        for shift in product((-0.13, 0.13), repeat=2):  # all of a border is within an eighth of one of its points
            found[tuple((borders + shift).astype(int).T)] = -1
        return corner, side, found

    def _search(self, x: Array, y: Array) -> Array:
        order = np.argsort(x)
        x, y, found = x[order], y[order], np.full(len(order), len(self.names))
        for zone in np.argsort(shapely.area(self.shapes), kind="stable"):
            west, south, east, north = self.shapes[zone].bounds
            strip = slice(np.searchsorted(x, west), np.searchsorted(x, east, "right"))
            free = (y[strip] >= south) & (y[strip] <= north) & (found[strip] == len(self.names))
            if len(rows := strip.start + np.flatnonzero(free)):
                shapely.prepare(own := copy(self.shapes[zone]))  # two threads in one prepared shape can abort GEOS
                found[rows[shapely.intersects_xy(own, x[rows], y[rows])]] = zone
        found[order] = found.copy()
        return found

    def outlines(self, names: pd.Index) -> Array:
        return np.append(self.shapes, np.array([None]))[spelling.locate(names, self._with_outside)]

    def parents_of(self, names: pd.Index) -> pd.Index | None:
        return (
            None
            if self.parents is None
            else self.parents.append(pd.Index([""]))[spelling.locate(names, self._with_outside)]
        )


@dataclass(frozen=True)
class Hexagons(Zones):
    resolution: int
    geographic: bool = True

    @classmethod
    def of_size(cls, radius_m: float) -> "Hexagons":
        """Those whose corners lie nearest to this far from their centre."""
        return min(map(cls, RESOLUTIONS), key=lambda one: abs(np.log(one.radius_m / max(radius_m, 1))))

    @classmethod
    def named(cls, names: pd.Index) -> "Hexagons | None":
        """The grid that these are all cells of, if there is one."""
        if not names.astype("str").str.fullmatch(r"(?i)8[0-9a-f]{14}").all():
            return None
        found = {h3.get_resolution(cell) if h3.is_valid_cell(cell) else -1 for cell in map(h3.str_to_int, names)}
        return cls(found.pop()) if len(found) == 1 and -1 not in found else None

    @cached_property
    def radius_m(self) -> float:
        return float(h3.average_hexagon_edge_length(self.resolution, "m"))

    @property
    def label(self) -> str:
        return f"hexagons {float(f'{2 * self.radius_m:.2g}'):,.0f} m across (H3 resolution {self.resolution})"

    def of(self, positions: Positions) -> pd.Categorical:
        if not positions.geographic:
            raise InputError("Hexagons need positions on Earth. Give the coordinate system of x and y.")
        row, spots = pd.factorize(positions.x + 1j * positions.y)
        cells = [h3.latlng_to_cell(spot.imag, spot.real, self.resolution) for spot in spots.tolist()]
        cell, distinct = pd.factorize(np.array(cells, np.int64), sort=True)
        return pd.Categorical.from_codes(cell[row], pd.Index(map(h3.int_to_str, distinct.tolist()), dtype="str"))

    def outlines(self, names: pd.Index) -> Array:
        rings = [h3.cell_to_boundary(h3.str_to_int(name)) for name in names.tolist()]
        lat, lon = np.array([corner for ring in rings for corner in ring]).reshape(-1, 2).T
        ring = np.repeat(np.arange(len(rings)), list(map(len, rings)))
        lon = lon - 360 * np.round((lon - lon[np.searchsorted(ring, ring)]) / 360)  # across the date line
        return np.asarray(shapely.polygons(shapely.linearrings(lon, lat, indices=ring)) if rings else [], object)

    def spoken(self, names: pd.Index) -> pd.Index:
        return pd.Index(["a hexagon"] * len(names))

    def centres(self, names: pd.Index) -> Positions:
        lat, lon = np.array([h3.cell_to_latlng(h3.str_to_int(name)) for name in names]).reshape(-1, 2).T
        return Positions(lon, lat, True)


@dataclass(frozen=True)
class Squares(Zones):
    """For maps and measures, where the review has no zones."""

    side_m: float
    geographic: bool

    @classmethod
    def over(cls, positions: Positions, across: int = 16) -> "Squares":
        """Of a round size, about so many to the width of the data."""
        low, high = np.percentile(positions[:: 1 + len(positions) // 10_000].xyz, [2, 98], axis=0)
        side_m = max(float(np.linalg.norm(high - low)) / np.sqrt(2) / across, 100)
        sizes_m = (first * 10.0**power for power in range(2, 7) for first in (1, 2, 5))
        return cls(min(sizes_m, key=lambda size_m: abs(np.log(size_m / side_m))), positions.geographic)

    @property
    def size(self) -> str:
        return f"{self.side_m / 1000:g} km" if self.side_m >= 1000 else f"{self.side_m:g} m"

    @property
    def label(self) -> str:
        return f"{self.size} squares"

    def of(self, positions: Positions) -> pd.Categorical:
        cell, cells = pd.factorize(Grid(self.side_m, self.geographic).cells(positions), sort=True)
        return pd.Categorical.from_codes(cell, pd.Index(cells).astype("str"))

    def centres(self, names: pd.Index) -> Positions:
        return Grid(self.side_m, self.geographic).centres(names.to_numpy().astype(np.int64))

    def outlines(self, names: pd.Index) -> Array:
        half_m = np.full(len(names), self.side_m / 2)
        low, high = (self.centres(names).moved(sign * half_m, sign * half_m) for sign in (-1, 1))
        return np.asarray(shapely.box(low.x, low.y, high.x, high.y))

    def spoken(self, names: pd.Index) -> pd.Index:
        return pd.Index([f"a {self.size} square"] * len(names))


def zones_named(names: pd.Index, polygons: Polygons | None) -> Zones | None:
    """The zones that a file's own labels refer to, if they are at hand."""
    if polygons is not None and (spelling.locate(names, polygons.names) >= 0).mean() >= 0.5:
        return polygons
    return Hexagons.named(names)
