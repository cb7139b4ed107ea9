"""Which subjects have an event that fits a known place and time."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from riskcore.core.cache import cached_property
from riskcore.core.compiled import kernel
from riskcore.core.stats import Array

RINGS = 64
STAY_M = 30  # how far true fixes stray from the place of a stay
ROUNDING_M = 0.02  # of written coordinates


class Fits(NamedTuple):
    """`weight` sums the likelihood of a subject's events that fit a point. The arrays follow its entries."""

    weight: sparse.csr_array
    nearest_m: Array
    mean_away_sq: Array

    def centred(self, radius_m: float) -> sparse.csr_array:
        """How likely it is that those events were masked from the very point, going by their mean."""
        variance, found = radius_m**2 / 4 / self.weight.data + STAY_M**2, self.weight.copy()
        found.data = np.exp(-np.minimum(self.mean_away_sq / variance / 2, 50)) / variance
        return found


@dataclass(frozen=True, eq=False)
class Events:
    """Events fit each other within `reach_m`, and only in the same `slot` of time."""

    subject: Array
    subjects: int
    xyz: Array
    slot: Array
    reach_m: float

    @cached_property
    def _index(self) -> tuple[int, float, Array, Array, Array]:
        """The events in order of slot, and along the widest axis within each."""
        axis = int(self.xyz[:: 1 + len(self.xyz) // 1000].std(axis=0).argmax())
        width = np.ptp(self.xyz[:, axis]) + 4 * self.reach_m + 4
        order = np.argsort(key := self.slot * width + self.xyz[:, axis])
        return axis, width, key[order], self.xyz[order], self.subject[order]

    def fitting(self, xyz: Array, slot: Array, likelihood: Callable[[Array], Array] = np.ones_like) -> Fits:
        """A point may have a row of slots. `likelihood` takes distances as shares of the reach."""
        axis, width, keys, places, subject = self._index
        key = slot.reshape(len(xyz), -1 if len(xyz) else 1) * width + xyz[:, [axis]]
        low, high = (np.searchsorted(keys, key + way * (self.reach_m + 1)) for way in (-1, 1))
        rings = likelihood(np.arange(1, RINGS + 2) / RINGS)
        room = np.minimum((high - low).sum(axis=1), self.subjects).sum()
        starts, found, sums = _scan(
            xyz.copy(), low, high, places, subject, self.subjects, self.reach_m + ROUNDING_M, rings, room
        )
        weight = sparse.csr_array((sums[:, 3].copy(), found, starts), (len(xyz), self.subjects))
        return Fits(weight, sums[:, 4], (sums[:, :3] ** 2).sum(axis=1) / sums[:, 3] ** 2)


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
    """For each point and subject found: the weighted offset along each axis, the weight, and the least distance."""
    starts, entry_of, count = np.zeros(len(xyz) + 1, np.int64), np.full(subjects, -1), 0
    found, sums = np.empty(room, np.int64), np.zeros((room, 5))
    for point in range(len(xyz)):
        x, y, z = xyz[point, 0], xyz[point, 1], xyz[point, 2]
        for slot in range(low.shape[1]):
            for event in range(low[point, slot], high[point, slot]):
                dx, dy, dz = places[event, 0] - x, places[event, 1] - y, places[event, 2] - z
                if dx**2 + dy**2 + dz**2 > reach_m**2:
                    continue
                away_m, who = np.sqrt(dx**2 + dy**2 + dz**2), subject[event]
                weight = rings[int(away_m / reach_m * RINGS)]
                if weight > 0:
                    if entry_of[who] < starts[point]:
                        entry_of[who], found[count], sums[count, 4] = count, who, away_m
                        count += 1
                    entry = entry_of[who]
                    sums[entry, 0] += weight * dx
                    sums[entry, 1] += weight * dy
                    sums[entry, 2] += weight * dz
                    sums[entry, 3] += weight
                    sums[entry, 4] = min(sums[entry, 4], away_m)
        starts[point + 1] = count
    return starts, found[:count], sums[:count]
