"""The best guess, against every assignment of small cases."""

from itertools import permutations

import numpy as np
import oracle_assignment
import pytest

from riskcore.attacks import assignment
from riskcore.attacks.assignment import Pairs


def propagated(odds):
    target, record = np.nonzero(odds)
    chance = np.zeros_like(odds, float)
    chance[target, record] = assignment.marginals(Pairs(target, record, odds[target, record]), odds[target, record])
    return chance


def street(rng, houses, fading):
    """The odds of houses along a street and their records, each moved by up to 1."""
    homes = rng.uniform(0, houses / 1.5, houses)
    away = abs(homes[:, None] - homes - rng.uniform(-1, 1, houses))
    return 1000 * (away <= 1) * np.exp(-fading * away**2)


@pytest.mark.parametrize("seed", range(10))
def test_with_no_loop_it_equals_the_enumeration(seed):
    rng = np.random.default_rng(seed)
    odds = np.zeros((6, 6))
    for node in range(6):  # each target and each record hangs from one that came before
        odds[node, rng.integers(node + 1)] = rng.lognormal(1, 2)
        if node < 5:
            odds[rng.integers(node + 1), node + 1] = rng.lognormal(1, 2)
    assert propagated(odds) == pytest.approx(oracle_assignment.marginals(odds), abs=0.005)


@pytest.mark.parametrize("fading", [0, 2])
def test_with_loops_its_guess_is_all_but_the_best_and_its_confidence_is_near_the_truth(fading):
    rng = np.random.default_rng(fading)
    best, won, believed, by_counting = np.zeros(4)
    for _ in range(25):
        odds = street(rng, 6, fading)
        exact, found = oracle_assignment.marginals(odds), propagated(odds)
        best += exact.max(axis=1).sum()
        won += exact[np.arange(6), found.argmax(axis=1)].sum()
        believed += found.max(axis=1).sum()
        by_counting += (1 / np.count_nonzero(odds, axis=1)).sum()
    assert won > 0.99 * best > 1.1 * by_counting
    assert 0.97 * best < believed < 1.25 * best


def test_a_lone_house_takes_its_record_from_the_crowd():
    pairs = Pairs(np.array([0, 1, 1, 2, 2, 2]), np.array([0, 0, 1, 0, 1, 2]), np.ones(6))
    chance = assignment.chances(pairs, 1, 1, crowd=np.full(3, 3))
    guesses = assignment.guesses(pairs, chance, pairs.target == pairs.record, 4)
    assert guesses.right.tolist() == [1, 1, 1, 0]
    assert guesses.confidence == pytest.approx([1, 1, 1, 0], abs=0.03)


def test_control_a_crowd_that_is_all_alike_is_guessed_at_random():
    target, record = np.divmod(np.arange(100), 10)
    pairs = Pairs(target, record, np.ones(100))
    guesses = assignment.guesses(pairs, assignment.chances(pairs, 1, 1, np.full(10, 10)), target == record, 10)
    assert guesses.right == pytest.approx(np.full(10, 0.1))
    assert guesses.confidence == pytest.approx(np.full(10, 0.1), abs=0.005)


@pytest.mark.parametrize("seed", range(40))
def test_it_is_confident_of_every_pair_that_elimination_forces(seed):
    fits = (np.random.default_rng(seed).random((5, 5)) < 0.3) | np.eye(5, dtype=bool)
    whole = [order for order in permutations(range(5)) if fits[range(5), order].all()]
    forced = [target for target in range(5) if all(order[target] == target for order in whole)]
    pairs = Pairs(*np.nonzero(fits), np.ones(fits.sum()))
    guesses = assignment.guesses(pairs, assignment.chances(pairs, 1, 1, np.ones(5)), pairs.target == pairs.record, 5)
    assert (guesses.named & (guesses.right == 1))[forced].all()
