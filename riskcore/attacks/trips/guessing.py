"""The best guess among masked trips. Its adversary saw many, weighs candidates by the mask, and uses each row once.

Trips in zones need none of this: all that share a zone and a window are alike, so a guess at random is the best.
"""

import numpy as np

from riskcore.attacks import assignment
from riskcore.attacks.assignment import Guesses, Pairs
from riskcore.attacks.matching import Near
from riskcore.attacks.trips import fitting
from riskcore.attacks.trips.witness import Attempt
from riskcore.core.masks import Mask
from riskcore.core.stats import Array

PAIRS_PER_TARGET = 4


def best_guess(attempt: Attempt, mask: Mask) -> Guesses:
    """Return how each target's best guess fares, given the facts that this attempt uses."""
    witness = attempt.witness
    lineup = witness.lineup
    index = witness.index
    facts = lineup.places[witness.side], lineup.times[witness.side], attempt.question
    (sizes,), _ = lineup.count(witness.side, [attempt.question])
    is_listed = assignment.listed_among(sizes, PAIRS_PER_TARGET)
    if index.weight is not None:
        is_listed &= index.weight == 1  # the others stand for a crowd
    in_crowd = (sizes > 0) & ~is_listed
    target, record = fitting.listed(index.only(is_listed), *facts)

    likelihood = np.ones(len(target))
    for side in (0, 1) if witness.both_ends else (witness.side,):
        place = lineup.places[side]
        assert isinstance(place, Near)
        distance_m = np.linalg.norm(place.at.xyz[target] - place.centre.xyz[record], axis=1)
        likelihood *= _density(mask, distance_m, lineup.reach_m)
    pairs = Pairs(target, record, likelihood)

    rivals = np.zeros(len(lineup.records))
    listed_records = np.flatnonzero(np.bincount(record))
    if in_crowd.any():
        rivals[listed_records] = fitting.fitting_each(listed_records, index.only(in_crowd), *facts)
    fitting_targets = max(witness.weight_of(sizes > 0), 1)
    records = max(len(lineup.records), 1)
    present_share = min(fitting_targets / max(witness.in_reach, 1), records / fitting_targets, 1)
    covered_share = min(fitting_targets / records, 1)
    chance = assignment.chances(pairs, present_share, covered_share, _crowd(pairs, len(rivals)), rivals)

    own = np.full(len(lineup.targets), -1) if lineup.own is None else lineup.own
    guesses = assignment.guesses(pairs, chance, own[target] == record, len(own))
    has_own = lineup.fits_own((*facts[:2], *attempt.question))
    return guesses.at_random(index.by_target(in_crowd), index.by_target(sizes), present_share, has_own)


def _density(mask: Mask, distance_m: Array, reach_m: float) -> Array:
    """Return the mask's density at each distance. None is ruled out, as the reach may allow for rounding too."""
    if not reach_m:
        return np.ones(len(distance_m))
    return np.maximum(mask.density(distance_m / reach_m * mask.reach), assignment.LEAST_DOUBT)


def _crowd(pairs: Pairs, records: int) -> Array:
    """Return about how many like it lie around each record: the mean candidates of the targets that it fits."""
    candidates = np.bincount(pairs.target)[pairs.target]
    return np.bincount(pairs.record, candidates, records) / np.maximum(np.bincount(pairs.record, None, records), 1)
