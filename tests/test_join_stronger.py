"""Each stronger attack beats the plain count where it should, and does no better than chance on shuffled truth."""

import numpy as np
import pandas as pd
import pytest
from makers import people

from riskcore import mask_points
from riskcore.attacks.join.stronger import BEST_GUESS

EVERYONE = people(1500, 3000)[["id", "x", "y"]]
CASES = {
    "by the mask's likelihood": ([mask_points(EVERYONE, 60, mask="gaussian", seed=1)], 60, ["--mask", "gaussian"]),
    "by elimination": ([mask_points(EVERYONE, 50, seed=1)], 50, []),
    "Averaging repeated points": ([mask_points(pd.concat([EVERYONE] * 30), 150, seed=1)], 150, []),
    "Exact positions": ([EVERYONE], 300, []),
}


def attack(cli, releases, radius_m, flags, targets=EVERYONE):
    figures = cli("join", *releases, "--aux", targets, "--radius-m", radius_m, "--json", *flags).json
    return figures, {row["attack"]: row["correct"] for row in figures["stronger"]}


def shuffled():
    return EVERYONE.assign(id=np.random.default_rng(5).permutation(1500))


@pytest.mark.parametrize("name", CASES)
def test_it_beats_the_plain_count(cli, name):
    figures, stronger = attack(cli, *CASES[name])
    assert stronger.get(name, stronger[BEST_GUESS]) > figures["curve"][0]["pi_correct"] + 0.15


@pytest.mark.parametrize("name", CASES)
def test_it_is_no_better_than_chance_on_shuffled_truth(cli, name):
    _, stronger = attack(cli, *CASES[name], shuffled())
    assert stronger.get(name, stronger[BEST_GUESS]) < 5 / 1500


@pytest.mark.parametrize("name", ["Averaging repeated points", "Exact positions"])
def test_a_release_that_only_a_stronger_attack_breaks_is_no_pass(cli, name):
    figures, _ = attack(cli, *CASES[name])
    assert figures["curve"][0]["pi_unique"] < 0.01
    assert figures["verdict"] == "fail"
    assert name.lower() in figures["reason"]


def test_without_the_truth_it_is_inconclusive(cli):
    assert attack(cli, *CASES["Exact positions"], EVERYONE[["x", "y"]])[0]["verdict"] == "inconclusive"


def test_intersection_over_releases(cli):
    releases = [mask_points(EVERYONE, 100, seed=seed) for seed in range(4)]
    linked, stronger = attack(cli, releases, 100, [])
    unlinked, _ = attack(cli, releases, 100, ["--unlinked"])
    assert unlinked["curve"][0]["pi_correct"] == stronger["The best single release"] < 0.09
    assert linked["curve"][0]["pi_correct"] > 0.25
    assert attack(cli, releases, 100, [], shuffled())[0]["curve"][0]["pi_correct"] < 5 / 1500
