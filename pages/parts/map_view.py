"""Where a map looks: the ground that the data covers, and the window onto it."""

from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
import shapely
from cachetools import cached

from riskcore.core.geo import DEGREE_M, Grid, Positions
from riskcore.core.stats import Array

SQUARES_ACROSS = 40
MOST_SQUARES = 1500
FINEST_M = 250  # a smaller square, over streets, would show a house
FEWEST_SHOWN = 5  # a square with fewer points would show where somebody is
PIXEL_M = 78_271  # at zoom 0, on the equator
MARGIN_PX = 18
ASPECT = 0.86  # the narrowest that a map gets, on a 1,024 px screen


@dataclass(frozen=True, eq=False)
class Backdrop:
    """What stays still while the sliders move. `box` has the south-west and north-east of the data, in metres."""

    centre: Positions
    box: Array
    grid: Grid
    density: pd.Series

    def lonlat(self, positions: Positions) -> Array:
        """Return the map's coordinates. Local metres are laid out around (0°, 0°), where degrees are square."""
        if positions.geographic:
            return np.column_stack([positions.x, positions.y]).round(5)
        return (np.column_stack(positions.offset_m(self.centre)) / DEGREE_M).round(5)

    def placed(self, shapes: Array) -> Array:
        """Return shapes in the map's coordinates, given them in the data's."""
        return shapely.transform(shapes, lambda xy: self.lonlat(Positions(xy[:, 0], xy[:, 1], self.centre.geographic)))

    def at(self, metres: Array) -> Array:
        """Return the map's coordinates of places so far east and north of the centre."""
        return self.lonlat(self.centre.moved(*np.atleast_2d(metres).T))


@cached(WeakKeyDictionary(), key=lambda positions: positions)
def backdrop(positions: Positions) -> Backdrop:
    """Return the ground that nearly all the positions cover, in whole squares so that it shows none of them."""
    middle = Positions(np.median(positions.x)[None], np.median(positions.y)[None], positions.geographic)
    box = np.percentile(positions.offset_m(middle), [0.5, 99.5], axis=1)
    extent_m = np.ptp(box, axis=0).max()
    round_side_m = float(f"{extent_m / SQUARES_ACROSS:.1g}")
    grid = Grid(max(round_side_m, FINEST_M), positions.geographic)
    counts = pd.Series(grid.cells(positions)).value_counts().head(MOST_SQUARES)
    fewest = min(FEWEST_SHOWN, 1 + len(positions) // 500)
    box = (box / grid.side_m + [[-1], [1]]).round() * grid.side_m
    return Backdrop(grid.centres(grid.cells(middle)), box, grid, counts[counts >= fewest])


@dataclass(frozen=True, eq=False)
class Window:
    """What a map opens on. The browser keeps the user's pan and zoom for as long as this stays the same."""

    back: Backdrop
    box: Array
    height: int

    def holding(self, focus: Positions) -> "Window":
        """Return a window that also shows the `focus`, with room to spare, so that it seldom has to widen again."""
        metres = np.column_stack(focus.offset_m(self.back.centre))
        spare_m = 2 * self.back.grid.side_m
        if ((metres >= self.box[0]) & (metres <= self.box[1])).all():
            return self
        corners = np.vstack([self.box, metres - spare_m, metres + spare_m])
        return replace(self, box=np.array([corners.min(axis=0), corners.max(axis=0)]))

    @property
    def pixel_m(self) -> float:
        return float((np.ptp(self.box, axis=0) / (np.array([ASPECT, 1]) * self.height - 2 * MARGIN_PX)).max())

    @property
    def middle(self) -> Array:
        return np.asarray(self.back.at(self.box.mean(axis=0))[0])

    @property
    def zoom(self) -> float:
        return float(np.log2(PIXEL_M * np.cos(np.radians(self.middle[1])) / self.pixel_m))

    @property
    def bounds(self) -> Array:
        """West, south, east and north of all that a wide screen shows."""
        half = np.array([0.9, 0.55]) * self.height * self.pixel_m
        return self.back.at(self.box.mean(axis=0) + np.array([-half, half])).ravel()

    def pixels(self, lonlat: Array) -> Array:
        """Return how many pixels east and north of the middle these places are."""
        return (lonlat - self.middle) * [np.cos(np.radians(self.middle[1])), 1] * DEGREE_M / self.pixel_m
