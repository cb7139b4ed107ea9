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
from riskcore.core.stats import Array, counted

OUTSIDE = "Outside the zones"
TILES = 256  # across the zones. Most points lie in one that no border crosses, and need no test of their own
RESOLUTIONS = range(3, 13)


class Zones(ABC):
    """A way to divide the ground into named areas."""

    geographic: bool

    @property
    @abstractmethod
    def label(self) -> str:
        """These zones, in words."""

    @property
    def noun(self) -> str:
        """The word for any one of them."""
        return "zone"

    @abstractmethod
    def of(self, positions: Positions) -> pd.Categorical:
        """Return the name of each position's zone."""

    @abstractmethod
    def outlines(self, names: pd.Index) -> Array:
        """Return each zone's shape, or None for a name that has none."""

    def centres(self, names: pd.Index) -> Positions:
        """Return a point inside each zone, or NaN."""
        inside = shapely.point_on_surface(self.outlines(names))
        return Positions(shapely.get_x(inside), shapely.get_y(inside), self.geographic)

    def spoken(self, names: pd.Index) -> pd.Index:
        """Return the names as a sentence may give them. A cell's own name is a position, so it is left out."""
        return names

    def radii_m(self, names: pd.Index) -> Array:
        """Return how far each zone reaches from its centre, or NaN."""
        corners, zone = shapely.get_coordinates(shapely.convex_hull(self.outlines(names)), return_index=True)
        centres = Zones.centres(self, names)
        away_m = Positions(corners[:, 0], corners[:, 1], self.geographic).distance_m(centres[zone])
        return np.asarray(pd.Series(away_m).groupby(zone).max().reindex(range(len(names))))


@dataclass(frozen=True, eq=False)
class _Tiles:
    """Squares over some polygons and a margin. `zone` has each one's zone, or -1 where a border may cross it."""

    corner: Array
    side: float
    zone: Array

    def zones_at(self, positions: Positions) -> Array:
        """Return the zone of each position's tile. One beyond the tiles is in the margin."""
        in_tiles = ([positions.x, positions.y] - self.corner[:, None]) / self.side
        column, row = np.fmin(np.fmax(in_tiles, 0), TILES - 1).astype(int)
        return np.asarray(self.zone[column, row])


@dataclass(frozen=True, eq=False)
class Polygons(Zones):
    """The user's zones, with one valid shape to a name. `parents` names the borough or the like that each lies in.

    Zones that were made from a table of `stations` have each one's position, and cover the ground nearest to it.
    """

    intake: Intake
    names: pd.Index
    shapes: Array
    parents: pd.Index | None
    geographic: bool
    stations: Positions | None = None

    @property
    def label(self) -> str:
        return counted(len(self.names), self.noun)

    @property
    def noun(self) -> str:
        return "zone" if self.stations is None else "station"

    @cached_property
    def _with_outside(self) -> pd.Index:
        return self.names.append(pd.Index([OUTSIDE]))

    def _numbers(self, names: pd.Index) -> Array:
        """Return each name's place among the zones. The outside, and any unknown name, index the place after them."""
        return spelling.locate(names, self._with_outside)

    @cached_property
    def _centres(self) -> Positions:
        return Zones.centres(self, self._with_outside)

    @cached_property
    def _radii_m(self) -> Array:
        return Zones.radii_m(self, self._with_outside)

    def centres(self, names: pd.Index) -> Positions:
        return self._centres[self._numbers(names)]

    def radii_m(self, names: pd.Index) -> Array:
        return self._radii_m[self._numbers(names)]

    def of(self, positions: Positions) -> pd.Categorical:
        """Return each position's zone. Of two that overlap, the smaller has it. All that none covers is one more."""
        if positions.geographic != self.geographic:
            unplaced = "The data" if self.geographic else self.intake.name
            raise InputError(
                f"{unplaced} has no coordinate system, so the zones can't be laid over the data. Give it one, "
                "such as EPSG:27700."
            )
        zone = self._tiles.zones_at(positions) if len(positions) > TILES**2 else np.full(len(positions), -1)
        unknown = np.flatnonzero(zone < 0)
        zone[unknown] = self._search(positions.x[unknown], positions.y[unknown])
        return pd.Categorical.from_codes(zone, self._with_outside)

    @cached_property
    def _tiles(self) -> _Tiles:
        low, high = shapely.total_bounds(self.shapes).reshape(2, 2)
        side = (high - low).max() / (TILES - 4)  # the margin is two tiles wide
        corner = low - 2 * side
        steps = np.arange(TILES) - 1.5
        x, y = np.meshgrid(low[0] + side * steps, low[1] + side * steps, indexing="ij")
        zone = self._search(x.ravel(), y.ravel()).reshape(TILES, TILES)
        borders = (shapely.get_coordinates(shapely.segmentize(self.shapes, side / 4)) - corner) / side
        for shift in product((-0.13, 0.13), repeat=2):  # all of a border is within an eighth of one of its points
            column, row = (borders + shift).astype(int).T
            zone[column, row] = -1
        return _Tiles(corner, side, zone)

    def _search(self, x: Array, y: Array) -> Array:
        """Return each point's zone, by trying the shapes from the smallest up on the points within their bounds."""
        outside = len(self.names)
        order = np.argsort(x)
        x = x[order]
        y = y[order]
        zone = np.full(len(order), outside)
        for number in np.argsort(shapely.area(self.shapes), kind="stable"):
            west, south, east, north = self.shapes[number].bounds
            strip = slice(np.searchsorted(x, west), np.searchsorted(x, east, "right"))
            may_be_inside = (y[strip] >= south) & (y[strip] <= north) & (zone[strip] == outside)
            rows = strip.start + np.flatnonzero(may_be_inside)
            if len(rows):
                shape = copy(self.shapes[number])  # two threads in one prepared shape can abort GEOS
                shapely.prepare(shape)
                zone[rows[shapely.intersects_xy(shape, x[rows], y[rows])]] = number
        unsorted = np.empty_like(zone)
        unsorted[order] = zone
        return unsorted

    def outlines(self, names: pd.Index) -> Array:
        return np.append(self.shapes, np.array([None]))[self._numbers(names)]

    def parents_of(self, names: pd.Index) -> pd.Index | None:
        """Return each zone's parent, which is empty for a name that has none. If no zone has one, return None."""
        if self.parents is None:
            return None
        return self.parents.append(pd.Index([""]))[self._numbers(names)]


@dataclass(frozen=True)
class Hexagons(Zones):
    """The cells of H3 at one resolution."""

    resolution: int
    geographic: bool = True

    @classmethod
    def of_size(cls, radius_m: float) -> "Hexagons":
        """Return those whose corners lie nearest to this far from their centre."""
        return min(map(cls, RESOLUTIONS), key=lambda hexagons: abs(np.log(hexagons.radius_m / max(radius_m, 1))))

    @classmethod
    def named(cls, names: pd.Index) -> "Hexagons | None":
        """Return the grid that these are all cells of, if there is one."""
        if not names.astype("str").str.fullmatch(r"(?i)8[0-9a-f]{14}").all():
            return None
        cells = list(map(h3.str_to_int, names))
        if not all(map(h3.is_valid_cell, cells)):
            return None
        resolutions = set(map(h3.get_resolution, cells))
        return cls(resolutions.pop()) if len(resolutions) == 1 else None

    @cached_property
    def radius_m(self) -> float:
        return float(h3.average_hexagon_edge_length(self.resolution, "m"))

    @property
    def label(self) -> str:
        across_m = float(f"{2 * self.radius_m:.2g}")  # to two figures
        return f"hexagons {across_m:,.0f} m across (H3 resolution {self.resolution})"

    @property
    def noun(self) -> str:
        return "hexagon"

    def of(self, positions: Positions) -> pd.Categorical:
        if not positions.geographic:
            raise InputError("Hexagons need positions on Earth. Give the coordinate system of x and y.")
        row, spots = pd.factorize(positions.x + 1j * positions.y)  # as one number, so that each is looked up once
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
    """A grid for maps and measures, where the review has no zones."""

    side_m: float
    geographic: bool

    @classmethod
    def over(cls, positions: Positions, across: int = 16, outliers: int = 2) -> "Squares":
        """Return squares of a round size, about so many to the data's width, less this percentage at each end."""
        low, high = np.percentile(positions[:: 1 + len(positions) // 10_000].xyz, [outliers, 100 - outliers], axis=0)
        side_m = max(float(np.linalg.norm(high - low)) / np.sqrt(2) / across, 100)
        sizes_m = (first * 10.0**power for power in range(2, 7) for first in (1, 2, 5))
        return cls(min(sizes_m, key=lambda size_m: abs(np.log(size_m / side_m))), positions.geographic)

    @property
    def size(self) -> str:
        """A side, in words."""
        return f"{self.side_m / 1000:g} km" if self.side_m >= 1000 else f"{self.side_m:g} m"

    @property
    def label(self) -> str:
        return f"{self.size} squares"

    @property
    def noun(self) -> str:
        return f"{self.size} square"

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
        return pd.Index([f"a {self.noun}"] * len(names))


def zones_named(names: pd.Index, polygons: Polygons | None) -> Zones | None:
    """Return the zones that a file's own labels refer to, if they are at hand."""
    if polygons is not None and (spelling.locate(names, polygons.names) >= 0).mean() >= 0.5:
        return polygons
    return Hexagons.named(names)
