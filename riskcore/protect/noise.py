"""Differential privacy: a cap on what one contributor adds, and OpenDP's discrete Laplace or Gaussian noise."""

import math
from bisect import bisect_left
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
from scipy import special

from riskcore.core.errors import InputError
from riskcore.core.settings import Counting
from riskcore.core.stats import Z_95, Array
from riskcore.protect.cells import Cells


@dataclass(frozen=True)
class Bound:
    """The most that one contributor changes: how many `cells`, by how much in `all`, and by how much in `each`."""

    cells: int
    all: int
    each: int

    @property
    def length(self) -> float:
        """The most that they move the table, as a Euclidean distance."""
        return math.nextafter(math.sqrt(self.all * self.each), math.inf)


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
    """The noise on one table. With a `threshold`, only values over it are published.

    The costs are OpenDP's, for the whole release. `rho` is that under zCDP, beside the thresholds' `rho_delta`.
    """

    scale: float
    threshold: int | None
    epsilon: float
    delta: float
    gaussian: bool = False
    rho: float = 0
    rho_delta: float = 0

    @property
    def name(self) -> str:
        return "Gaussian" if self.gaussian else "Laplace"

    @property
    def most_advantage(self) -> float:
        return most_advantage(self.epsilon, self.delta)

    @property
    def deviation(self) -> float:
        """The noise's standard deviation."""
        return self.scale if self.gaussian else math.sqrt(2) * self.scale

    @property
    def margin(self) -> int:
        """The most by which the noise moves 19 figures in 20."""
        return math.ceil(self.scale * (Z_95 if self.gaussian else math.log(20)))

    def log_density(self, scales: Array) -> Array:
        """Return the log of how likely noise of so many scales is, less a constant."""
        return -(scales**2) / 2 if self.gaussian else -abs(scales)

    def log_under(self, scales: Array) -> Array:
        """Return the log of the chance that the noise is under so many scales."""
        if self.gaussian:
            return np.asarray(special.log_ndtr(scales))
        return np.where(scales < 0, scales - np.log(2), np.log1p(-np.exp(-abs(scales)) / 2))

    def noise(self, count: int, rng: np.random.Generator) -> Array:
        """Return like noise from a fast, seeded sampler. It is for previews, and is never published."""
        if self.gaussian:
            return np.round(self.scale * rng.standard_normal(count))
        up, down = np.floor(self.scale * rng.standard_exponential((2, count)))
        return np.asarray(up - down)

    def preview(self, values: Array, rng: np.random.Generator) -> Array:
        """Return the values with seeded noise, and NaN where a cell is not published."""
        return self._over_threshold(values, values + self.noise(len(values), rng))

    def draw(self, values: Array) -> Array:
        """Return the values as `preview` does, with noise from OpenDP and the operating system's entropy."""
        measurement = _measurement(self.scale, self.threshold, self.gaussian)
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


Tables = tuple[tuple[Bound, bool], ...]  # each one's bound, and whether its cells are on a public list


@lru_cache(maxsize=1024)
def mechanisms(tables: Tables, epsilon: float, delta: float) -> tuple[Mechanism, ...]:
    """Return the noise for each table of a release, of whichever kind is the more accurate within ε and δ.

    The tables share the budget equally. Where cells are not listed, δ pays for a threshold.
    """
    if not delta and not all(listed for _, listed in tables):
        raise InputError(
            "With δ = 0 every cell of a public list is published, which takes polygons and stated dates. "
            "Give those, or a δ above 0."
        )
    options = [_laplace(tables, epsilon, delta)]
    if delta and max(bound.all / bound.each for bound, _ in tables) * len(tables) > 1:  # or else it can't win
        with suppress(InputError):
            options.append(_gaussian(tables, epsilon, delta))
    return min(options, key=lambda option: sum(max(noise.threshold or 0, 2 * noise.deviation) for noise in option))


def _laplace(tables: Tables, epsilon: float, delta: float) -> tuple[Mechanism, ...]:
    """Return Laplace noise. The tables' ε and δ add up."""
    unlisted = sum(not listed for _, listed in tables)
    share = epsilon / len(tables) if len(tables) == 1 else math.nextafter(epsilon / len(tables), 0)
    each = []
    for bound, listed in tables:
        scale = bound.all / share
        while (spent := _measurement(scale, None, False).map(bound.all)) > share:
            scale = math.nextafter(scale, math.inf)
        threshold, chance = (None, 0.0) if listed else _threshold(bound, scale, delta / unlisted, False)
        each.append(Mechanism(scale, threshold, spent, chance))
    chance = math.fsum(noise.delta for noise in each)
    rho = math.fsum(noise.epsilon**2 / 2 for noise in each)
    spent = math.fsum(noise.epsilon for noise in each)
    return tuple(replace(noise, epsilon=spent, delta=chance, rho=rho, rho_delta=chance) for noise in each)


def _gaussian(tables: Tables, epsilon: float, delta: float) -> tuple[Mechanism, ...]:
    """Return Gaussian noise. The tables add up under zCDP, and half of δ goes to any thresholds."""
    unlisted = sum(not listed for _, listed in tables)
    for_epsilon = delta / 2 if unlisted else delta
    share = _most_rho(epsilon, for_epsilon) / len(tables)
    each = []
    for bound, listed in tables:
        scale = bound.length / math.sqrt(2 * share)
        while (spent := _measurement(scale, None, True).map(bound.length)) > share:
            scale = math.nextafter(scale, math.inf)
        threshold, chance = (None, 0.0) if listed else _threshold(bound, scale, delta / 2 / unlisted, True)
        each.append(Mechanism(scale, threshold, epsilon, chance, True, spent))
    chance = math.fsum(noise.delta for noise in each)
    rho = math.fsum(noise.rho for noise in each)
    return tuple(replace(noise, delta=for_epsilon + chance, rho=rho, rho_delta=chance) for noise in each)


def _threshold(bound: Bound, scale: float, delta: float, gaussian: bool) -> tuple[int, float]:
    """Return the lowest threshold that OpenDP finds within δ, and the δ that it spends."""
    changed = (bound.cells, bound.length, float(bound.each)) if gaussian else (bound.cells, bound.all, bound.each)

    def chance(threshold: int) -> float:
        return float(_measurement(scale, threshold, gaussian).map(changed)[1])

    highest = bound.each + math.ceil(scale * math.log(bound.cells / delta)) + 2
    if chance(highest) > delta:  # OpenDP rounds each cell's share of δ up, to 1e-16 at the least
        raise InputError(f"No threshold gives δ = {delta:g} with a cap of {bound.cells:,}. Lower the cap, or raise δ.")
    thresholds = range(bound.each + 1, highest + 1)
    threshold = thresholds[bisect_left(thresholds, True, key=lambda tried: chance(tried) <= delta)]
    return threshold, chance(threshold)


@lru_cache(maxsize=256)
def _most_rho(epsilon: float, delta: float) -> float:
    """Return the largest rho that is within ε at δ, by the bound of Canonne, Kamath and Steinke. OpenDP checks it."""
    order = 1 + np.geomspace(1e-3, 1e6, 4000)
    offset = (math.log(1 / delta) + order * np.log1p(-1 / order) - np.log(order - 1)) / (order - 1)
    rho = float(((epsilon - offset) / order).max()) * (1 - 1e-6)
    while epsilon_of(rho, delta) > epsilon:
        rho *= 0.999
    return rho


@lru_cache(maxsize=256)
def epsilon_of(rho: float, delta: float) -> float:
    """Return the ε that a cost of rho under zCDP comes to at this δ."""
    from opendp import combinators  # slow to import

    measurement = _measurement(math.nextafter(1 / math.sqrt(2 * rho), 0), None, True)
    return float(combinators.make_zCDP_to_approxDP(measurement).map(1.0).epsilon(delta))


def _measurement(scale: float, threshold: int | None, gaussian: bool) -> Any:
    from opendp import domains, measurements, metrics, mod  # slow to import

    mod.enable_features("contrib")
    whole = domains.atom_domain(T="i64")
    if threshold is None and gaussian:
        return measurements.make_gaussian(domains.vector_domain(whole), metrics.l2_distance(T="f64"), scale)
    if threshold is None:
        return measurements.make_laplace(domains.vector_domain(whole), metrics.l1_distance(T="i64"), scale)
    cells = domains.map_domain(whole, whole)
    if gaussian:
        distance = metrics.l02inf_distance(metrics.absolute_distance(T="f64"))
        return measurements.make_gaussian_threshold(cells, distance, scale, threshold)
    distance = metrics.l01inf_distance(metrics.absolute_distance(T="i64"))
    return measurements.make_laplace_threshold(cells, distance, scale, threshold)


def without_floor(noisy: Array) -> Array:
    """Return the values, with zero for those that are more often noise on an empty cell than not. It reads only them.

    An empty cell is as likely to come out negative as positive, so the negative values show how many those are.
    """
    sizes, size = np.unique(abs(noisy), return_inverse=True)
    gain = np.bincount(size, np.where(noisy < 0, 2 * noisy, noisy))[::-1].cumsum()[::-1]
    return np.where(noisy >= np.append(sizes, np.inf)[np.append(gain, 0).argmax()], noisy, 0)
