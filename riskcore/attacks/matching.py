"""What the attacks share when they ask "which rows fit?": the facts that a row must fit, and where to look for it.

Each attack keeps its own compiled loop, as each is ordered for its question. On the trips' index of cells and times,
the join's counts took two to three times the processor time, and the known points' fits up to four times.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from riskcore.core.cache import cached_property
from riskcore.core.geo import Grid, Positions
from riskcore.core.stats import Array

ROUNDING_M = 0.02  # of written coordinates
SMALLEST_CELL_M = 100  # finer cells take longer to link up than they save


@dataclass(frozen=True, eq=False)
class Within:
    """A target's whole number must lie in a record's range, both ends included. NaN leaves a range open."""

    value: Array
    low: Array
    high: Array

    def holds(self, target: Array, record: Array) -> Array:
        """Return whether the fact holds for each of these pairs of rows."""
        value = self.value[target]
        return np.asarray(~((value < self.low[record]) | (value > self.high[record])))


@dataclass(frozen=True, eq=False)
class Near:
    """A target's position must lie so far from a record's. NaN rules nothing out."""

    at: Positions
    centre: Positions
    most_m: Array | float
    least_m: Array | float = 0

    @cached_property
    def squares(self) -> Array:
        """Two rows, with the squares of each record's least and greatest distance."""
        least_m, most_m, _ = np.broadcast_arrays(self.least_m, self.most_m, self.centre.x)
        return np.stack([np.maximum(least_m, 0), most_m + ROUNDING_M]) ** 2

    def holds(self, target: Array, record: Array) -> Array:
        """Return whether the fact holds for each of these pairs of rows."""
        square = ((self.at.xyz[target] - self.centre.xyz[record]) ** 2).sum(axis=1)
        return np.asarray(~((square < self.squares[0, record]) | (square > self.squares[1, record])))


Fact = Within | Near


def search_grid(reach_m: float, geographic: bool, slack_m: float = 0) -> Grid:
    """Return a grid on which two positions within reach of each other lie in cells that touch."""
    return Grid(max(reach_m * 1.001 + slack_m, SMALLEST_CELL_M), geographic)


@dataclass(frozen=True, eq=False)
class Neighbours:
    """The cell of each target and record, numbered from 0. Only those in cells that touch need to be compared.

    For the compiled loops, cell c touches `linked[links[c] : links[c + 1]]`.
    """

    of_target: Array
    of_record: Array
    links: Array
    linked: Array

    @classmethod
    def on_grid(cls, grid: Grid, target_keys: Array, record_keys: Array) -> "Neighbours":
        """Return the neighbours among a grid's cells, given by their keys."""
        cell, keys = pd.factorize(np.concatenate([target_keys, record_keys]), sort=True)
        of_target, of_record = np.split(cell, [len(target_keys)])
        touching = grid.touching(keys)
        return cls(of_target, of_record, touching.indptr.astype(np.int64), touching.indices.astype(np.int64))

    @classmethod
    def in_zones(cls, target_zones: Array, record_zones: Array) -> "Neighbours":
        """Return the targets' distinct zones as cells that touch only themselves. A record in none of them has -1."""
        itself = np.arange(len(target_zones) + 1)
        return cls(itself[:-1], pd.Index(target_zones).get_indexer(record_zones), itself, itself)

    @property
    def count(self) -> int:
        return len(self.links) - 1

    def comparisons(self) -> int:
        """Return how many pairs of a target and a record lie in cells of a grid that touch."""
        touching = sparse.csr_array((np.ones(len(self.linked), bool), self.linked, self.links), (self.count,) * 2)
        records_around = touching @ np.bincount(self.of_record, minlength=self.count)
        return int(records_around[self.of_target].sum())
