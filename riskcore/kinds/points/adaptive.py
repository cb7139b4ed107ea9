"""A mask that grows where addresses are sparse, so that each point hides among about as many others."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from riskcore.core.cache import cached
from riskcore.core.geo import Positions
from riskcore.core.stats import Array, generator
from riskcore.core.threads import CORES
from riskcore.kinds.points.table import Points
from riskcore.protect.source import Source

LEAST = 0.25  # the smallest radius, over the stated one
MOST = 10  # and the largest
MOST_NEIGHBOURS = 64  # where more lie within the radius, a sample of the addresses stands for them
PROBES = 2000  # addresses at which the usual number of neighbours is measured


@dataclass(frozen=True, eq=False)
class Density:
    """How close the `addresses` lie. A point's radius reaches the nearest `neighbours`: `radius_m`, at the median."""

    addresses: Positions
    tree: KDTree
    neighbours: int
    radius_m: float

    def stretch(self, positions: Positions) -> Array:
        """Return each point's own radius, over the stated one."""
        reach_m, _ = self.tree.query(positions.xyz, [self.neighbours], workers=CORES)
        return np.asarray(np.clip(reach_m[:, 0] / self.radius_m, LEAST, MOST))


@cached
def density(source: Source[Points], radius_m: float) -> Density:
    """Return the density of the data's own positions, since it is the other records that hide one."""
    positions = source.table.positions
    by_place = np.lexsort((positions.y, positions.x))  # so that the order of the file's rows has no bearing
    shuffled = positions[by_place[generator(0).permutation(len(positions))]]
    neighbours = KDTree(shuffled.xyz).query_ball_point(shuffled.xyz[:PROBES], radius_m, return_length=True)
    usual = max(np.median(neighbours), 2)
    sampled_share = min(MOST_NEIGHBOURS / usual, 1)
    addresses = shuffled[: round(sampled_share * len(shuffled))]
    return Density(addresses, KDTree(addresses.xyz), min(round(sampled_share * usual), len(addresses)), radius_m)


@cached
def stretch_of(source: Source[Points], radius_m: float, positions: Positions) -> Array:
    """Return the radius at each of these positions, over the stated one."""
    return density(source, radius_m).stretch(positions)
