"""Which setting to try next, so that each try rules out many others.

Risk is taken to fall, and loss to grow, with each rung of a ladder and with the blur. Only what suppression drops
shrinks with the blur.
"""

from collections.abc import Sequence

import numpy as np

from riskcore.core.stats import Array
from riskcore.protect.controls import DatasetControls


class SettingsGrid:
    """What is known so far of the settings of one way to publish. `ladders` has the same ladders for each blur.

    `safest_first` suits a form that is slow to attack and seldom passes, as one failure then settles a whole ladder.
    """

    def __init__(self, ladders: Sequence[Sequence[Sequence[DatasetControls]]], safest_first: bool = False) -> None:
        self.settings: list[DatasetControls] = []
        coordinates = []
        for at_one_blur in ladders:
            for number, rungs in enumerate(at_one_blur):
                for height, controls in enumerate(rungs):
                    blur = controls.stated_blur
                    self.settings.append(controls)
                    coordinates.append((number, height, blur.radius_m, blur.window_min))
        ladder, rung, radius_m, window_min = np.reshape(coordinates, (-1, 4)).T

        # Each of these says of a row's setting how each column's stands to it.
        higher = (ladder[:, None] == ladder) & (rung[:, None] <= rung)
        wider = (radius_m[:, None] <= radius_m) & (window_min[:, None] <= window_min)
        self._safer = higher & wider
        self._lossier = self._safer & (wider.T | (rung == 0)[:, None])
        self._thinner = higher & wider.T

        self.ceiling = np.ones(len(self.settings))  # the most usefulness that each may have
        self.valued = np.zeros(len(self.settings), bool)
        self.settled = np.zeros(len(self.settings), bool)
        self._milder_than_a_pass = np.zeros(len(self.settings), bool)
        self._effort = (1 + radius_m / 300) * (1 + window_min / 60)  # more blur leaves more rows to compare
        self._safest_first = safest_first

    def choose(self, to_beat: float) -> int | None:
        """Return the setting that rules out most, for its effort, whether it passes or fails.

        A ladder's mildest setting is valued first, as that puts a ceiling on all the others.
        """
        left = ~self.settled & self.may_beat(to_beat)
        if not left.any():
            return None
        mildest = left & ~self.valued & (self._safer.sum(axis=0) == 1)
        if mildest.any():
            return int(mildest.argmax())
        milder = left @ self._safer.astype(int)
        lossier = self._lossier.astype(int) @ left
        worth = milder if self._safest_first else np.minimum(milder, lossier) / self._effort
        return int(np.lexsort((self.ceiling, milder, worth, left))[-1])

    def may_beat(self, usefulness: float) -> Array:
        """Return which settings could do better than this. Scores stop at 0, so they can tie: the milder then wins."""
        return np.where(self._milder_than_a_pass, self.ceiling >= usefulness, self.ceiling > usefulness)

    def keeps(self, at: int, most_useful: float) -> None:
        """Record that what this setting drops leaves it no more useful than this."""
        np.minimum(self.ceiling, most_useful, out=self.ceiling, where=self._thinner[at])

    def is_worth(self, at: int, usefulness: float) -> None:
        """Record a setting's usefulness, which no lossier one can beat."""
        np.minimum(self.ceiling, usefulness, out=self.ceiling, where=self._lossier[at])
        self.valued[at] = True

    def is_safe(self, at: int) -> None:
        """Record a pass."""
        self._milder_than_a_pass = self._safer[:, at]
        self._safest_first = False

    def is_unsafe(self, at: int) -> None:
        """Record a fail, which settles every milder setting too."""
        self.settled |= self._safer[:, at]
