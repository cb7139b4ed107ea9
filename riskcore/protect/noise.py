"""Differential privacy: a cap on what one contributor adds, and OpenDP's discrete Laplace noise."""

import math
from bisect import bisect_left
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from riskcore.core.errors import InputError
from riskcore.core.settings import Counting
from riskcore.core.stats import Array
from riskcore.protect.cells import Cells


@dataclass(frozen=True)
class Bound:
    """The most that one contributor changes: how many `cells`, by how much in `all`, and by how much in `each`."""

    cells: int
    all: int
    each: int


def bound_of(cells: Cells, counting: Counting) -> Bound:
    """Return the most that one contributor can change, under the cap and the clip."""
    cap = 1 if cells.unit in ("record", "trip") else counting.cap
    if cells.measure == "total":
        return Bound(cap, cap * counting.clip, counting.clip)
    return Bound(cap, cap, 1 if cells.measure == "people" else cap)


def capped(cells: Cells, bound: Bound, rng: np.random.Generator) -> Array:
    """Return what is left of each contribution. That depends on nobody else's data.

    A person keeps cells or trips drawn at random. A supplier keeps its largest totals, clipped, in whole units.
    """
    if cells.measure == "total":
        kept = _turn(cells.who, rng, -cells.size) < bound.cells
        return np.where(kept, np.clip(cells.size, 0, bound.each).round(), 0)
    if cells.everyone == len(cells.who):
        return np.minimum(cells.size, bound.all)
    part = np.repeat(np.arange(len(cells.size)), cells.size.astype(np.int64))
    return np.bincount(part, _turn(cells.who[part], rng) < bound.all)


def _turn(who: Array, rng: np.random.Generator, *by: Array) -> Array:
    """Return each item's place among its contributor's. Ties fall at random: the cells' order depends on others."""
    order = np.lexsort((rng.random(len(who)), *by, who))
    turn = np.zeros(len(who), np.int64)
    turn[order] = np.arange(len(who)) - np.searchsorted(who[order], who[order])
    return turn


@dataclass(frozen=True)
class Mechanism:
    """Laplace noise. With a `threshold`, only values over it are published. `epsilon` and `delta` are OpenDP's own."""

    scale: float
    threshold: int | None
    epsilon: float
    delta: float

    @property
    def most_advantage(self) -> float:
        return most_advantage(self.epsilon, self.delta)

    def noise(self, count: int, rng: np.random.Generator) -> Array:
        """Return the same distribution from a fast, seeded sampler. It is for previews, and is never published."""
        up, down = np.floor(self.scale * rng.standard_exponential((2, count)))
        return np.asarray(up - down)

    def preview(self, values: Array, rng: np.random.Generator) -> Array:
        """Return the values with seeded noise, and NaN where a cell is not published."""
        return self._over_threshold(values, values + self.noise(len(values), rng))

    def draw(self, values: Array) -> Array:
        """Return the values as `preview` does, with noise from OpenDP and the operating system's entropy."""
        measurement = _measurement(self.scale, self.threshold)
        whole = values.astype(np.int64)
        if self.threshold is None:
            return np.array(measurement(whole.tolist()), float)
        filled = np.flatnonzero(whole)
        noisy = np.full(len(values), np.nan)
        drawn = measurement(dict(zip(filled.tolist(), whole[filled].tolist(), strict=True))) if len(filled) else {}
        noisy[list(drawn)] = list(drawn.values())
        return self._over_threshold(values, noisy)

    def _over_threshold(self, values: Array, noisy: Array) -> Array:
        """Hide all but the values over the threshold. OpenDP lets an equal one through, which its δ doesn't pay for."""
        return noisy if self.threshold is None else np.where((values > 0) & (noisy > self.threshold), noisy, np.nan)


def most_advantage(epsilon: float, delta: float) -> float:
    """Return the true less the false positive rate that no test of one contributor's presence can beat."""
    return min(math.tanh(epsilon / 2) + 2 * delta / (math.exp(epsilon) + 1), 1)


@lru_cache(maxsize=256)
def mechanism(bound: Bound, epsilon: float, delta: float, listed: bool) -> Mechanism:
    """Return the least noise that OpenDP finds within `epsilon`. Unless cells are `listed`, δ pays for a threshold."""
    scale = bound.all / epsilon
    while (spent := _measurement(scale, None).map(bound.all)) > epsilon:
        scale = math.nextafter(scale, math.inf)
    if listed:
        return Mechanism(scale, None, spent, 0.0)
    if not delta:
        raise InputError(
            "With δ = 0 every cell of a public list is published, which takes polygons and stated dates. "
            "Give those, or a δ above 0."
        )

    def loss(threshold: int) -> Any:
        return _measurement(scale, threshold).map((bound.cells, bound.all, bound.each))

    highest = bound.each + math.ceil(scale * math.log(bound.cells / delta)) + 2
    if loss(highest)[1] > delta:  # OpenDP rounds each cell's share of δ up, to 1e-16 at the least
        raise InputError(f"No threshold gives δ = {delta:g} with a cap of {bound.cells:,}. Lower the cap, or raise δ.")
    thresholds = range(bound.each + 1, highest + 1)
    threshold = thresholds[bisect_left(thresholds, True, key=lambda tried: loss(tried)[1] <= delta)]
    return Mechanism(scale, threshold, *loss(threshold))


def _measurement(scale: float, threshold: int | None) -> Any:
    from opendp import domains, measurements, metrics, mod  # slow to import

    mod.enable_features("contrib")
    whole = domains.atom_domain(T="i64")
    if threshold is None:
        return measurements.make_laplace(domains.vector_domain(whole), metrics.l1_distance(T="i64"), scale)
    distance = metrics.l01inf_distance(metrics.absolute_distance(T="i64"))
    return measurements.make_laplace_threshold(domains.map_domain(whole, whole), distance, scale, threshold)


def without_floor(noisy: Array) -> Array:
    """Return the values, with zero for those that are more often noise on an empty cell than not. It reads only them.

    An empty cell is as likely to come out negative as positive, so the negative values show how many those are.
    """
    sizes, size = np.unique(abs(noisy), return_inverse=True)
    gain = np.bincount(size, np.where(noisy < 0, 2 * noisy, noisy))[::-1].cumsum()[::-1]
    return np.where(noisy >= np.append(sizes, np.inf)[np.append(gain, 0).argmax()], noisy, 0)
