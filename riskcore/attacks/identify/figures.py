"""The figures of singling out in traces: by known points, by home and work, and by joining up pseudonyms."""

import numpy as np
import pandas as pd

from riskcore.attacks.identify.home_and_work import Success, home_and_work
from riskcore.attacks.identify.known_points import known_points
from riskcore.attacks.identify.truth import Truth, truth_of
from riskcore.attacks.masking import radius_of_grid_m, radius_of_offsets_m
from riskcore.attacks.outcome import Outcome
from riskcore.attacks.relinking import lifetimes, relinked
from riskcore.core.cache import cached_property
from riskcore.core.masks import MASKS
from riskcore.core.stats import Array, wilson
from riskcore.kinds.traces.release import TraceRelease

FEWEST_MATCHED = 0.1


class IdentifyFigures(Outcome[TraceRelease]):
    """What each of the adversaries achieves."""

    @cached_property
    def truth(self) -> Truth:
        return truth_of(self.release, self.knowledge)

    @cached_property
    def tried(self) -> bool:
        """Whether any event is published, and the true traces have enough to do with them."""
        if not len(self.release.rows):
            return False
        owned = self.truth.views[0].owner[lifetimes(self.release.table)[0]] >= 0
        return bool(max(owned.mean(), self.truth.present.mean()) >= FEWEST_MATCHED)

    @cached_property
    def shown_radius_m(self) -> float | None:
        """The radius that the file shows. A grid shows its own; a random mask, only against the true traces."""
        blur = self.release.blur
        if not MASKS[blur.mask].scatter:
            return radius_of_grid_m(self.source.table.positions)
        if self.knowledge.side_table("true_traces") is None or not self.tried:
            return None
        return radius_of_offsets_m(self.truth.offsets_m(still_m=blur.radius_m / 5), blur)

    @cached_property
    def known_points(self) -> pd.DataFrame:
        """`points`, the shares `singled_out` and `guessed`, and the interval of the first from `low` to `high`."""
        if not self.tried:
            return pd.DataFrame(columns=["points", "singled_out", "guessed", "low", "high"])
        shares = known_points(self.truth)
        low, high = zip(*(wilson(share, len(self.truth.people)) for share in shares["singled_out"]), strict=True)
        return shares.assign(low=low, high=high)

    @cached_property
    def home_and_work(self) -> Success | None:
        return home_and_work(self.truth) if self.tried else None

    @cached_property
    def rejoined(self) -> Array:
        """For each time that a person's pseudonym changes, whether relinking puts the right one next."""
        trace_of = relinked(self.release) if self.tried else None
        if trace_of is None:
            return np.zeros(0, bool)
        pseudonym, begin, end = lifetimes(self.release.table)

        def following(group: Array) -> Array:
            """Return the next pseudonym of each one's group, or -1."""
            order = np.lexsort((end, begin, group))
            after = np.full(len(group), -1)
            same = (np.diff(group[order]) == 0) & (group[order][1:] >= 0)
            after[order[:-1][same]] = order[1:][same]
            return after

        true = following(self.truth.views[0].owner[pseudonym])
        guessed = following(trace_of[pseudonym])
        if self.joins_are_unscored:
            return np.asarray(guessed >= 0)
        return np.asarray((guessed == true)[true >= 0])

    @property
    def joins_are_unscored(self) -> bool:
        """Whether the pseudonyms rotated before Riskcore saw them, with nothing to say which joins are right."""
        return self.truth.key is not None and self.release.controls.rotate == "never"
