"""Which subjects have an event that fits a known place and time.

A few thousand points are looked up among very many events, so building the index is most of the work, and one sort is
the cheapest. The trips' index of cells took 37 ms against 9 on 139,000 check-ins at 200 m and 15 min, and 36 against 28
at 2 km and a day.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from riskcore.attacks.matching import ROUNDING_M
from riskcore.core.cache import cached_property
from riskcore.core.compiled import kernel
from riskcore.core.stats import Array

RINGS = 64  # the steps of distance in which a likelihood is tabulated
STAY_M = 30  # how far true fixes stray from the place of a stay
WEIGHT = 3  # the columns of `_scan`'s sums that follow x, y and z
NEAREST = 4


class Fits(NamedTuple):
    """A row for each known point and a column for each subject. `weight` sums the likelihood of the events that fit.

    The two arrays follow its entries.
    """

    weight: sparse.csr_array
    nearest_m: Array
    mean_away_sq: Array

    def centred(self, radius_m: float) -> sparse.csr_array:
        """Return how likely it is that those events were masked from the very point, going by their mean."""
        variance = radius_m**2 / 4 / self.weight.data + STAY_M**2
        likelihood = self.weight.copy()
        likelihood.data = np.exp(-np.minimum(self.mean_away_sq / variance / 2, 50)) / variance
        return likelihood


class _Sweep(NamedTuple):
    """The events in order of slot, and along the widest `axis` within each. One sorted key holds both."""

    axis: int
    slot_width_m: float
    keys: Array
    xyz: Array
    subject: Array


@dataclass(frozen=True, eq=False)
class Events:
    """Events fit each other within `reach_m`, and only in the same `slot` of time."""

    subject: Array
    subjects: int
    xyz: Array
    slot: Array
    reach_m: float

    @cached_property
    def _sweep(self) -> _Sweep:
        axis = int(self.xyz[:: 1 + len(self.xyz) // 1000].std(axis=0).argmax())
        slot_width_m = np.ptp(self.xyz[:, axis]) + 4 * self.reach_m + 4
        keys = self.slot * slot_width_m + self.xyz[:, axis]
        order = np.argsort(keys)
        return _Sweep(axis, slot_width_m, keys[order], self.xyz[order], self.subject[order])

    def fitting(self, xyz: Array, slot: Array, likelihood: Callable[[Array], Array] = np.ones_like) -> Fits:
        """Return the subjects who have events that fit each of these points.

        A point may have a row of slots. `likelihood` takes distances as shares of the reach.
        """
        sweep = self._sweep
        key = slot.reshape(len(xyz), -1 if len(xyz) else 1) * sweep.slot_width_m + xyz[:, [sweep.axis]]
        low = np.searchsorted(sweep.keys, key - (self.reach_m + 1))
        high = np.searchsorted(sweep.keys, key + (self.reach_m + 1))
        rings = likelihood(np.arange(1, RINGS + 2) / RINGS)
        room = np.minimum((high - low).sum(axis=1), self.subjects).sum()
        starts, subject, sums = _scan(
            xyz.copy(), low, high, sweep.xyz, sweep.subject, self.subjects, self.reach_m + ROUNDING_M, rings, room
        )
        weight = sparse.csr_array((sums[:, WEIGHT].copy(), subject, starts), (len(xyz), self.subjects))
        mean_away_sq = (sums[:, :3] ** 2).sum(axis=1) / sums[:, WEIGHT] ** 2
        return Fits(weight, sums[:, NEAREST], mean_away_sq)


@kernel
def _scan(
    xyz: Array,
    low: Array,
    high: Array,
    places: Array,
    subject: Array,
    subjects: int,
    reach_m: float,
    rings: Array,
    room: int,
) -> tuple[Array, Array, Array]:
    """Return where each point's entries start, their subjects, and their sums.

    The sums are the weighted offset along each axis, the weight, and the least distance.
    """
    starts = np.zeros(len(xyz) + 1, np.int64)
    entry_of = np.full(subjects, -1)
    count = 0
    fitting = np.empty(room, np.int64)
    sums = np.zeros((room, 5))
    for point in range(len(xyz)):
        x, y, z = xyz[point, 0], xyz[point, 1], xyz[point, 2]
        for slot in range(low.shape[1]):
            for event in range(low[point, slot], high[point, slot]):
                dx, dy, dz = places[event, 0] - x, places[event, 1] - y, places[event, 2] - z
                if dx**2 + dy**2 + dz**2 > reach_m**2:
                    continue
                away_m = np.sqrt(dx**2 + dy**2 + dz**2)
                who = subject[event]
                weight = rings[int(away_m / reach_m * RINGS)]
                if weight > 0:
                    if entry_of[who] < starts[point]:
                        entry_of[who] = count
                        fitting[count] = who
                        sums[count, NEAREST] = away_m
                        count += 1
                    entry = entry_of[who]
                    sums[entry, 0] += weight * dx
                    sums[entry, 1] += weight * dy
                    sums[entry, 2] += weight * dz
                    sums[entry, WEIGHT] += weight
                    sums[entry, NEAREST] = min(sums[entry, NEAREST], away_m)
        starts[point + 1] = count
    return starts, fitting[:count], sums[:count]
