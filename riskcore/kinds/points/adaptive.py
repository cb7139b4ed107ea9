"""A mask that grows where addresses are sparse, so that each point hides among about as many others."""

from dataclasses import dataclass
from itertools import chain

import numpy as np
from scipy.spatial import KDTree

from riskcore.core.cache import cached, cached_property
from riskcore.core.compiled import CORES
from riskcore.core.geo import Positions
from riskcore.core.stats import Array, generator
from riskcore.kinds.points.table import Points
from riskcore.protect.source import Source

LEAST, MOST = 0.25, 10  # times the stated radius
MOST_NEIGHBOURS = 64  # where more lie within the radius, a sample of the addresses stands for them
PROBES = 2000


@dataclass(frozen=True, eq=False)
class Density:
    """A point's radius reaches the `neighbours` nearest `addresses`. For the median address, that is `radius_m`."""

    addresses: Positions
    tree: KDTree
    neighbours: int
    radius_m: float

    def stretch(self, positions: Positions) -> Array:
        """Each point's own radius, over the stated one."""
        reach_m = self.tree.query(positions.xyz, [self.neighbours], workers=CORES)[0][:, 0]
        return np.asarray(np.clip(reach_m / self.radius_m, LEAST, MOST))

    @cached_property
    def _own_stretch(self) -> Array:
        return self.stretch(self.addresses)

    def crowding(self, positions: Positions, reach_m: float) -> Array:
        """How readily the addresses' own masks put a record at each position: 1 for each that has the stated radius."""
        stretch = self._own_stretch
        reached = KDTree(positions.xyz).query_ball_point(
            self.addresses.xyz, stretch * reach_m, workers=CORES, return_sorted=False
        )
        sizes = list(map(len, reached))
        found = np.fromiter(chain.from_iterable(reached), np.int64, sum(sizes))
        return np.bincount(found, np.repeat(stretch**-2, sizes), len(positions))


@cached
def density(source: Source[Points], radius_m: float) -> Density:
    """The data's own positions are the addresses, since it is the other records that hide one."""
    at = source.table.positions
    at = at[np.lexsort((at.y, at.x))[generator(0).permutation(len(at))]]  # whatever the order of the file's rows
    usual = max(np.median(KDTree(at.xyz).query_ball_point(at.xyz[:PROBES], radius_m, return_length=True)), 2)
    sampled = min(MOST_NEIGHBOURS / usual, 1)
    at = at[: round(sampled * len(at))]
    return Density(at, KDTree(at.xyz), min(round(sampled * usual), len(at)), radius_m)


@cached
def stretch_of(source: Source[Points], radius_m: float, positions: Positions) -> Array:
    return density(source, radius_m).stretch(positions)
