"""The best guess of an adversary who holds many targets, and knows that each record belongs to one person.

A record that fits a lone house and a crowded street is the lone house's, if that house has no other. Belief propagation
over the one-to-one assignment draws all such conclusions at once. It is exact where the candidate pairs form no loop,
and close elsewhere: tests/oracle_assignment.py lists every assignment of small cases.
"""

from dataclasses import dataclass

import numpy as np

from riskcore.core.compiled import kernel
from riskcore.core.stats import Array, offsets

MOST_PASSES = 25  # on a county's houses, 15 come within half a point of 40
SETTLED = 1e-3  # the most that any chance may still move in the last pass
LEAST_DOUBT = 0.002  # no adversary is surer than this that every target is present, or every record a target's
NEARLY_EVERYONE = 0.98  # with so many of the records a target's, the density of the others need not be measured
FEWEST_PAIRS = 200_000  # that are listed, however few the targets
CONFIDENT = 2 / 3
TIE = 1e-9


@dataclass(frozen=True, eq=False)
class Pairs:
    """Each target and record that fit, once, in order of target.

    `likelihood` is the density with which the target's mask puts a record there. It is 1 all over a disc of the reach.
    """

    target: Array
    record: Array
    likelihood: Array


@dataclass(frozen=True, eq=False)
class Guesses:
    """A row for each target. Where several records are the likeliest, the adversary takes one at random."""

    confidence: Array  # the chance, as the adversary sees it, that the guess is right
    presence: Array  # the chance, as the adversary sees it, that any of the candidates is the target's own
    right: Array  # the chance that the guess really is right. It is 0 without the truth

    @property
    def named(self) -> Array:
        """Whether the adversary is sure enough of each guess to put a name to the record."""
        return np.asarray(self.confidence >= CONFIDENT)

    def at_random(self, marked: Array, sizes: Array, present_share: float, has_own: Array) -> "Guesses":
        """Return the guesses, with each marked target taking any of its candidates. `sizes` says how many it has."""
        chance = 1 / np.maximum(sizes, 1)
        return Guesses(
            np.where(marked, present_share * chance, self.confidence),
            np.where(marked, present_share, self.presence),
            np.where(marked, has_own * chance, self.right),
        )

    def or_surer(self, other: "Guesses") -> "Guesses":
        """Return, for each target, whichever of two guesses the adversary is surer of."""
        surer = other.confidence > self.confidence
        return Guesses(
            np.where(surer, other.confidence, self.confidence),
            np.where(surer, other.presence, self.presence),
            np.where(surer, other.right, self.right),
        )


def listed_among(sizes: Array, pairs_per_target: int) -> Array:
    """Mark the targets whose candidates are worth listing: those with fewest, up to so many each on average.

    In a large crowd a guess is seldom right, however it is made. Targets with equally many are listed alike.
    """
    pairs_up_to = np.cumsum(np.bincount(sizes, sizes))
    room = max(pairs_per_target * len(sizes), FEWEST_PAIRS)
    return np.asarray((sizes > 0) & (pairs_up_to[sizes] <= room))


def chances(pairs: Pairs, present_share: float, covered_share: float, crowd: Array, rivals: Array | int = 0) -> Array:
    """Return the chance that each pair is a true one.

    `present_share` of the targets are in the release, and `covered_share` of the records are a target's. For each
    record, `crowd` is how many like it lie within a mask's reach, itself included, and `rivals` how many targets fit it
    that have too many candidates to be listed.
    """
    strangers = max(1 - covered_share, LEAST_DOUBT) * crowd + present_share * rivals
    absent_share = max(1 - present_share, LEAST_DOUBT)
    return marginals(pairs, present_share * pairs.likelihood / (absent_share * strangers[pairs.record]))


def marginals(pairs: Pairs, odds: Array) -> Array:
    """Return each pair's share of all one-to-one assignments, where one weighs the product of its pairs' `odds`."""
    if not len(odds):
        return np.zeros(0)
    starts = offsets(pairs.target, int(pairs.target[-1]) + 1)
    return _propagate(starts, pairs.record.astype(np.int32), odds.astype(float), MOST_PASSES, SETTLED)


def guesses(pairs: Pairs, chance: Array, is_own: Array, targets: int) -> Guesses:
    """Return how each target's likeliest record fares. `is_own` marks the true pairs, and only scores the guess."""
    confidence = np.zeros(targets)
    np.maximum.at(confidence, pairs.target, chance)
    likeliest = np.flatnonzero(chance >= confidence[pairs.target] * (1 - TIE))
    guesser = pairs.target[likeliest]
    ties = np.bincount(guesser, minlength=targets)
    right = np.bincount(guesser, is_own[likeliest], targets) / np.maximum(ties, 1)
    return Guesses(confidence, np.bincount(pairs.target, chance, targets), right)


@kernel
def _propagate(starts: Array, record: Array, odds: Array, most_passes: int, settled: float) -> Array:
    """Return each pair's chance. A target's pairs lie from its start to the next target's.

    A target's `claim` on a record is the odds that it takes that record, were the record free. A record is as likely to
    be free for one target as the other targets' claims on it are weak.
    """
    claim = np.zeros(len(record))
    chance = np.zeros(len(record))
    all_claims = np.ones(record.max() + 1)
    pull = np.empty(np.diff(starts).max())
    for _ in range(most_passes):
        moved = 0.0
        for target in range(len(starts) - 1):
            first = starts[target]
            size = starts[target + 1] - first
            total = 1.0
            for i in range(size):
                pair = first + i
                pull[i] = odds[pair] / max(all_claims[record[pair]] - claim[pair], 1.0)
                total += pull[i]
            for i in range(size):
                pair = first + i
                new_claim = odds[pair] / max(total - pull[i], 1.0)
                all_claims[record[pair]] += new_claim - claim[pair]
                claim[pair] = new_claim
                moved = max(moved, abs(pull[i] / total - chance[pair]))
                chance[pair] = pull[i] / total
        if moved < settled:
            break
    return chance
