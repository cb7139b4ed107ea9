"""The join's best guess. Its adversary weighs each candidate by the mask, and gives each record to one target."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from riskcore.attacks import assignment
from riskcore.attacks.assignment import Guesses, Pairs
from riskcore.attacks.join.candidates import Matcher
from riskcore.core.masks import MASKS
from riskcore.core.settings import Blur
from riskcore.core.stats import Array, class_ids, class_sizes, first_of_each
from riskcore.core.table import codes
from riskcore.kinds.points.adaptive import Density
from riskcore.kinds.points.table import Points

SAME_SPOT_M = 1.0
PAIRS_PER_TARGET = 40  # on a county's houses, listing more changes the figure by under 0.1 points


@dataclass(frozen=True, eq=False)
class BestGuess:
    """How each target's best guess fares, and the `chance` of each listed `target` and published `record`."""

    guesses: Guesses
    target: Array
    record: Array
    chance: Array


@dataclass(frozen=True, eq=False)
class Guesser:
    """An adversary with named `targets`, who knows these attributes, the mask, and any `rule` that adapts it."""

    targets: Points
    known: Sequence[str]
    blur: Blur
    rule: Density | None
    truth: Array | None

    def best_guess(self, records: Points, sizes: Array, file: Array | None = None) -> BestGuess:
        """Return the best guess among these records. `sizes` are the targets' numbers of candidates.

        Given each record's `file`, a person must fit in every file that holds them.
        """
        person = records.people
        is_listed = assignment.listed_among(sizes, PAIRS_PER_TARGET)
        pairs, record = self._pairs(records, np.flatnonzero(is_listed), file)

        people = int(np.count_nonzero(np.bincount(person)))
        fitting = max(int(np.count_nonzero(sizes)), 1)
        present_share = min(people / fitting, 1)
        covered_share = min(fitting / people, 1)
        crowd, rivals = self._around(records, record, np.flatnonzero((sizes > 0) & ~is_listed), covered_share)
        chance = assignment.chances(pairs, present_share, covered_share, crowd, rivals)

        is_own = np.zeros(len(record), bool)
        has_own = np.zeros(len(sizes), bool)
        if self.truth is not None:
            identity = self.truth[pairs.target]
            is_own = (codes(records.ids)[record] == identity) & (identity >= 0)
            has_own = (self.truth >= 0) & np.isin(self.truth, codes(records.ids))
        guesses = assignment.guesses(pairs, chance, is_own, len(sizes))
        in_crowd = (sizes > 0) & ~is_listed
        return BestGuess(guesses.at_random(in_crowd, sizes, present_share, has_own), pairs.target, record, chance)

    def _pairs(self, records: Points, listed: Array, file: Array | None) -> tuple[Pairs, Array]:
        """Return each listed target with each person who fits it, and one of that person's records."""
        matcher = Matcher(records, self.targets, self.known, self.blur.reach_m)
        matches = matcher.listed(listed, len(self.known))
        matches["likelihood"] = self._likelihood(matches)
        person = records.people
        matches["person"] = person[matches["record"]]
        if np.bincount(person).max() > 1:
            matches = _by_person(matches, person, np.zeros(len(person), np.int64) if file is None else file)
        matches = matches[matches["likelihood"] > 0]
        pairs = Pairs(*(matches[name].to_numpy() for name in ("target", "person", "likelihood")))
        return pairs, matches["record"].to_numpy()

    def _likelihood(self, matches: pd.DataFrame) -> Array:
        """Return the density with which the mask puts each match's record where it is."""
        mask = MASKS[self.blur.mask]
        distance_m = matches["distance_m"].to_numpy()
        if not mask.scatter:
            # A record snapped from the target's cell stands at the nearest of the grid's points, on any grid.
            nearest_m = matches.groupby("target")["distance_m"].transform("min").to_numpy()
            return np.asarray(distance_m <= nearest_m + SAME_SPOT_M, float)
        stretch = 1 if self.targets.stretch is None else self.targets.stretch[matches["target"]]
        return np.asarray(mask.density(distance_m / stretch / max(self.blur.radius_m, SAME_SPOT_M)) / stretch**2)

    def _around(self, records: Points, listed: Array, unlisted: Array, covered_share: float) -> tuple[Array, Array]:
        """Return, at each person with a `listed` record, the density of like records and of the `unlisted` targets."""
        person = records.people
        crowd = np.ones(person.max() + 1)
        rivals = np.zeros(len(crowd))
        rows = np.flatnonzero(np.bincount(listed))
        if not len(rows):
            return crowd, rivals
        probes = replace(records.take(rows), stretch=None)
        stretch = self.rule.stretch(probes.positions) if self.rule else np.ones(len(rows))

        def density(counted: Points, probes: Points) -> Array:
            counted = replace(counted, sensitive=None)
            sizes = Matcher(counted, probes, self.known, self.blur.reach_m).count(None).candidates[:, -1]
            return np.asarray(sizes / stretch**2)

        if covered_share < assignment.NEARLY_EVERYONE:
            crowd[person[rows]] = density(records, replace(probes, stretch=stretch) if self.rule else probes)
        if len(unlisted):
            rivals[person[rows]] = density(replace(self.targets.take(unlisted), pseudonyms=None), probes)
        return crowd, rivals


def _by_person(matches: pd.DataFrame, person: Array, file: Array) -> pd.DataFrame:
    """Return a match for each target and person: their likeliest record in each file, with all files' evidence."""
    appearance = class_ids(person, file)
    files_holding = np.bincount(person[first_of_each(appearance)])
    matches = matches.sort_values("likelihood", ascending=False, kind="stable")
    matches = matches.iloc[first_of_each(class_ids(matches["target"].to_numpy(), appearance[matches["record"]]))]
    pair = class_ids(matches["target"].to_numpy(), matches["person"].to_numpy())
    fits_everywhere = class_sizes(pair) == files_holding[matches["person"]]
    likelihood = matches["likelihood"].groupby(pair).transform("prod") * fits_everywhere
    return matches.assign(likelihood=likelihood).iloc[first_of_each(pair)].sort_values("target", kind="stable")
