"""The ways to move a position. A function under `@mask` is all that a new one needs."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from riskcore.core.cache import cached_property
from riskcore.core.geo import Grid, Positions
from riskcore.core.stats import Array

ROUNDING_M = 0.02  # masks stop this far short of R, so that a written coordinate is still within it
GEOCODING_M = 25  # how far two sources may differ on where one address is
Move = Callable[[Positions, float, Generator], Positions]


@dataclass(frozen=True)
class Mask:
    """A way to move positions. An adversary searches as far as `reach`, and `likelihood` weighs a distance in radii."""

    label: str
    move: Move
    reach: float = 1
    likelihood: Callable[[Array], Array] = np.ones_like

    @cached_property
    def samples(self) -> Array:
        """Two draws of the offsets of the same scattered points, in radii, as complex numbers."""
        rng = np.random.default_rng(0)
        x, y = rng.uniform(0, 1e6, (2, 20_000))
        draws = [self.move(Positions(x, y, False), 1000, rng) for _ in range(2)]
        return np.array([moved.x - x + 1j * (moved.y - y) for moved in draws]) / 1000

    def density(self, distance: Array) -> Array:
        """Return the likelihood of each distance, in radii, scaled to a mean of 1 over the disc that is searched."""
        evenly = self.reach * np.sqrt(np.linspace(0, 1, 1000))
        return np.asarray(self.likelihood(distance) / self.likelihood(evenly).mean())

    @cached_property
    def spread(self) -> float:
        """An offset's standard deviation along one axis, in radii."""
        return float(self.samples.real.std())

    @cached_property
    def scatter(self) -> float:
        """The median distance between two records from one true place, in radii. It is 0 if nothing is random."""
        return float(np.median(abs(self.samples[0] - self.samples[1])))


MASKS: dict[str, Mask] = {}


def mask(label: str, reach: float = 1, likelihood: Callable[[Array], Array] = np.ones_like) -> Callable[[Move], Move]:
    """Return a decorator that lists a way to move positions, under its function's name."""

    def register(move: Move) -> Move:
        MASKS[move.__name__] = Mask(label, move, reach, likelihood)
        return move

    return register


def _in_ring(positions: Positions, radius_m: float, rng: Generator, inner: float) -> Positions:
    """Move each position evenly over a ring, whose hole is the `inner` share of the radius."""
    length_m = np.sqrt(rng.uniform(inner**2, 1, len(positions))) * max(radius_m - ROUNDING_M, 0)
    bearing = rng.uniform(0, 2 * np.pi, len(positions))
    return positions.moved(length_m * np.sin(bearing), length_m * np.cos(bearing))


@mask("Disc")
def disc(positions: Positions, radius_m: float, rng: Generator) -> Positions:
    return _in_ring(positions, radius_m, rng, 0)


@mask("Donut", likelihood=lambda distance: (distance > 0.499).astype(float))
def donut(positions: Positions, radius_m: float, rng: Generator) -> Positions:
    return _in_ring(positions, radius_m, rng, 0.5)


@mask("Gaussian", reach=1.5, likelihood=lambda distance: np.exp(-2 * distance**2))
def gaussian(positions: Positions, radius_m: float, rng: Generator) -> Positions:
    return positions.moved(*rng.normal(0, max(radius_m - ROUNDING_M, 0) / 2, (2, len(positions))))


@mask("Snap to grid")
def grid(positions: Positions, radius_m: float, rng: Generator) -> Positions:
    """Move each position to the centre of a cell whose corners are within the radius."""
    side_m = radius_m * np.sqrt(2)
    if positions.geographic:
        side_m *= 0.98  # on the globe, cells run up to 2 % wide
    cells = Grid(max(side_m, 0.1), positions.geographic)
    return cells.centres(cells.cells(positions))
