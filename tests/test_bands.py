"""A band's label is true of every number in it."""

import numpy as np
import pandas as pd
import pytest
from makers import draft, people, rides

from riskcore.attacks.join.outcome import Join
from riskcore.attacks.trips.outcome import TripJoin
from riskcore.core.settings import Coarsening
from riskcore.core.table import numbers
from riskcore.io import values
from riskcore.protect.blur import coarsened

BY_5 = Coarsening(column="size", rule="bands", size=5)


def banded(cells, like=None):
    column = pd.Series(values.labels(pd.Series(cells)))
    return list(coarsened(column, BY_5, None if like is None else pd.Series(like, dtype="category")))


def plots():
    return people(600)[["id", "x", "y"]].assign(size=np.random.default_rng(0).uniform(0, 30, 600).round(1))


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        ([4.6, 5, -0.5, "none"], ["0 to <5", "5 to <10", "-5 to <0", "none"]),
        ([4, "5.0", -1, "inf"], ["0 to 4", "5 to 9", "-5 to -1", "inf"]),
    ],
)
def test_labels_are_true_and_banding_twice_changes_nothing(cells, labels):
    assert banded(cells) == banded(labels) == labels


def test_bands_take_the_labels_of_the_table_that_they_are_compared_with():
    assert banded([4, "5 to 9", "10 to 19"], like=["0 to <5"]) == ["0 to <5", "5 to <10", "10 to 19"]
    assert banded([4.6, "5 to <10"], like=["0 to 4"]) == ["0 to 4", "5 to 9"]


@pytest.mark.parametrize("rules", [[], [BY_5]])
def test_a_finished_file_of_banded_decimals_matches_the_true_numbers(rules):
    true = plots()
    made = draft({"points": true.assign(size=banded(true["size"])), "targets": true}, controls__points__coarsen=rules)
    join = made.set({"finished": ["points"]}).outcome(Join)
    assert (join.known, join.counts.own[:, 1].all()) == (["size"], True)


@pytest.mark.parametrize("whole", ["points", "targets"])
def test_bands_match_when_only_one_table_has_decimals(whole):
    tables = dict.fromkeys(["points", "targets"], plots())
    tables[whole] = plots().assign(size=plots()["size"].astype(int))
    join = draft(tables, controls__points__coarsen=[BY_5]).outcome(Join)
    assert (join.known, join.counts.own[:, 1].all()) == (["size"], True)


def test_the_true_trips_are_banded_as_the_finished_file_is():
    true = rides(600).assign(size=plots()["size"])
    tables = {"trips": true.assign(size=banded(true["size"].astype(int))), "true_trips": true}
    clues = draft(tables, controls__trips__coarsen=[BY_5]).set({"finished": ["trips"]}).outcome(TripJoin).clues
    assert set(clues.true.attributes["size"]) == set(clues.shown.attributes["size"])


def test_a_band_of_decimals_stands_for_its_middle():
    assert list(numbers(pd.Series(["0 to <5", "0 to 4"], dtype="category"))) == [2.5, 2]
