"""Counts of targets that add up over the pieces of a release, and the shares that follow from them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from riskcore.core.areas import Groups
from riskcore.core.stats import Array, share, wilson


@dataclass(frozen=True)
class Proportion:
    """A share that keeps its numerator and its denominator, so that those of several pieces add up."""

    part: float
    whole: float

    def __add__(self, other: "Proportion") -> "Proportion":
        return Proportion(self.part + other.part, self.whole + other.whole)

    @property
    def value(self) -> float:
        return share(self.part, self.whole)


@dataclass(frozen=True, eq=False)
class GroupTally:
    """The targets in each group, such as an area or a time of day. The arrays run through one grouping after another.

    So many were `tried`, and they stand for a `weight` of targets, of which `picked_out` have one candidate.
    """

    names: tuple[Sequence[str], ...]  # of each grouping's groups
    tried: Array
    weight: Array
    picked_out: Array

    @classmethod
    def of(cls, groupings: Sequence[Groups], left_out: Array, weight: Array | None) -> "GroupTally":
        """Tally all targets but those `left_out`, with none picked out yet. One of a sample stands for its `weight`."""
        tried = _joined(groups.sizes for groups in groupings) - _by_group(groupings, left_out, None)
        weights = tried
        if weight is not None:
            weights = _by_group(groupings, slice(None), weight) - _by_group(groupings, left_out, weight)
        return cls(tuple(groups.names for groups in groupings), tried, weights, np.zeros(len(tried)))

    def picking_out(self, groupings: Sequence[Groups], targets: Array, weight: Array | None) -> "GroupTally":
        """Return the tally with these of its targets picked out."""
        return replace(self, picked_out=_by_group(groupings, targets, weight))

    def __add__(self, other: "GroupTally") -> "GroupTally":
        return GroupTally(
            self.names, self.tried + other.tried, self.weight + other.weight, self.picked_out + other.picked_out
        )

    def rates(self) -> pd.DataFrame:
        """Return the share picked out in each group that has a name and a target, surest of being high first.

        `low` is the lower end of the share's interval. `grouping` and `number` say which group it is.
        """
        sizes = list(map(len, self.names))
        names = np.array([name for names in self.names for name in names], object)
        shown = np.flatnonzero((self.tried > 0) & (names != ""))
        rates = self.picked_out[shown] / self.weight[shown]
        samples = zip(np.minimum(rates, 1).tolist(), self.tried[shown].tolist(), strict=True)
        columns = {
            "name": names[shown],
            "targets": self.tried[shown],
            "pi_unique": rates,
            "grouping": np.repeat(np.arange(len(sizes)), sizes)[shown],
            "number": _joined(map(np.arange, sizes))[shown],
            "low": np.array([wilson(rate, tried)[0] for rate, tried in samples]),
        }
        order = np.argsort(-columns["low"], kind="stable")
        return pd.DataFrame({heading: column[order] for heading, column in columns.items()})


def _by_group(groupings: Sequence[Groups], targets: Array | slice, weight: Array | None) -> Array:
    """Return how many of these targets each group has, or their weight."""
    weights = None if weight is None else weight[targets]
    return _joined(np.bincount(groups.number[targets], weights, len(groups.names)) for groups in groupings)


def _joined(arrays: Iterable[Array]) -> Array:
    """Return the arrays end to end. There may be none."""
    return np.concatenate([np.zeros(0, np.int64), *arrays])
