"""Which setting to try next, so that each try rules out many others.

Risk is taken to fall, and loss to grow, with each rung of a ladder and with the blur. Only what suppression drops
shrinks with the blur.
"""

from collections.abc import Sequence

import numpy as np

from riskcore.core.stats import Array
from riskcore.protect.controls import DatasetControls


class Grid:
    """`ladders` has the same ladders for each blur. `ceiling` is the most usefulness that each setting may have.

    `safest_first` suits a form that is slow to attack and seldom passes, as one failure then settles a whole ladder.
    """

    def __init__(self, ladders: Sequence[Sequence[Sequence[DatasetControls]]], safest_first: bool = False) -> None:
        found = [(one, n, rung) for its in ladders for n, ladder in enumerate(its) for rung, one in enumerate(ladder)]
        self.settings = [one for one, _, _ in found]
        places = [(n, rung, one.stated_blur.radius_m, one.stated_blur.window_min) for one, n, rung in found]
        ladder, rung, radius_m, window_min = np.reshape(places, (-1, 4)).T
        # Each of these says of a row's setting how each column's stands to it.
        higher, wider = (ladder[:, None] == ladder) & (rung[:, None] <= rung), radius_m[:, None] <= radius_m
        wider &= window_min[:, None] <= window_min
        self._safer = higher & wider
        self._lossier = self._safer & (wider.T | (rung == 0)[:, None])
        self._thinner = higher & wider.T
        self.ceiling, self.valued = np.ones(len(found)), np.zeros(len(found), bool)
        self._effort = (1 + radius_m / 300) * (1 + window_min / 60)  # more blur leaves more rows to compare
        self.settled, self._milder = np.zeros(len(found), bool), np.zeros(len(found), bool)
        self._safest_first = safest_first

    def choose(self, to_beat: float) -> int | None:
        """The setting that rules out most, for its effort, whether it passes or fails.

        A ladder's mildest setting is valued first, as that puts a ceiling on all the others.
        """
        if not (left := ~self.settled & self.may_beat(to_beat)).any():
            return None
        if (mildest := left & ~self.valued & (self._safer.sum(axis=0) == 1)).any():
            return int(mildest.argmax())
        milder, lossier = left @ self._safer.astype(int), self._lossier.astype(int) @ left
        worth = milder if self._safest_first else np.minimum(milder, lossier) / self._effort
        return int(np.lexsort((self.ceiling, milder, worth, left))[-1])

    def may_beat(self, usefulness: float) -> Array:
        """Scores stop at 0, so settings can tie. The milder then wins."""
        return np.where(self._milder, self.ceiling >= usefulness, self.ceiling > usefulness)

    def keeps(self, at: int, most_useful: float) -> None:
        """What this setting drops leaves it no more useful than this."""
        np.minimum(self.ceiling, most_useful, out=self.ceiling, where=self._thinner[at])

    def is_worth(self, at: int, usefulness: float) -> None:
        np.minimum(self.ceiling, usefulness, out=self.ceiling, where=self._lossier[at])
        self.valued[at] = True

    def is_safe(self, at: int) -> None:
        self._milder, self._safest_first = self._safer[:, at], False

    def is_unsafe(self, at: int) -> None:
        self.settled |= self._safer[:, at]
