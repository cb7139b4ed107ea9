"""Co-location on suppressed and on several releases, and the evidence that it shows."""

from itertools import product

import pandas as pd
import pytest
from makers import Village, draft
from test_colocation import PAIR, colocate, exposed

import riskcore
from riskcore.attacks.colocation import evidence
from riskcore.attacks.colocation.outcome import Colocation

pytestmark = pytest.mark.usefixtures("colocation_alone")


def test_strangers_whom_suppression_makes_look_related_are_not_exposed_but_stop_a_pass(cli):
    events = Village().live().frame()
    masked = riskcore.mask_points(events, 200, seed=0)
    figures = colocate(cli, masked, flags=["--min-subjects", 2], apply=False)
    outsider = colocate(cli, riskcore.suppress_rare_cells(masked, 2, radius_m=200, window_min=15), apply=False)
    assert figures["accused_by_chance"] == outsider["exposed_pairs"] > 0
    assert (figures["exposed_pairs"], figures["verdict"]) == (0, "inconclusive")


def test_the_smallest_k_that_clears_a_group_and_the_pair_under_each_control(cli):
    figures = colocate(cli, Village().live().meet(0, 1, 2, times=30), flags=["--details"])
    *lower, clearing = figures["suppression_sweep"]
    assert lower[0]["exposed_pairs"] == 3
    assert all(row["exposed_pairs"] for row in lower)
    assert (clearing["exposed_pairs"], clearing["k"] <= 4, clearing["kept"] < lower[-1]["kept"]) == (0, True, True)
    assert [row["exposed"] for row in figures["worst_pair_under_controls"]] == [True, True, True, False, False]


def test_risk_can_emerge_from_two_releases(cli):
    events = Village().live().meet(0, 1).frame()
    even = events["subject"].str[-1].astype(int) % 2 == 0
    figures = colocate(cli, events[even], events[~even])
    assert (figures["per_release_pass"], figures["joined_pass"], figures["emergent_risk"]) == (
        [True, True],
        False,
        True,
    )
    assert (figures["verdict"], figures["shared_subjects"], exposed(figures)) == ("fail", 0, PAIR)


def test_equal_identifiers_are_one_subject_unless_the_user_says_otherwise(cli):
    events = Village(100).live().frame()
    halves = events.iloc[::2], events.iloc[1::2]
    assert [colocate(cli, *halves, flags=flags)["subjects"] for flags in ([], ["--unlinked"])] == [100, 200]


def test_positions_need_the_radius(cli):
    assert "--radius-m" in cli("colocate", Village(20).live().frame()).err


def test_known_pairs_check_the_attack(cli):
    known = pd.DataFrame(
        {"subject_a": ["p1", "p5", "nobody"], "subject_b": ["p0", "p15", "p0"], "related": ["yes", "no", "yes"]}
    )
    ours, raw, *_ = colocate(cli, Village().live().meet(0, 1), flags=["--known-pairs", known])["known_pairs"]
    assert (ours["exposed"], ours["top_100"], ours["unrelated_accused"], raw["exposed"]) == (1, 0.01, 0, 0)


def test_a_pair_is_explained_and_mapped_where_it_met():
    events = Village().live().meet(0, 1, place=[12_000, 200]).frame()
    result = draft({"traces": events}, finished=["traces"], blur__radius_m=200).outcome(Colocation)
    met = evidence.meetings_of(result, result.ranking.head(1))
    assert evidence.explain(result.ranking.iloc[0], met).startswith(
        "They were near each other 12 times, at one place that at most 4"
    )
    heat = evidence.heat(result)
    assert set(heat["cell"][heat["exposed"]]) == set(met["cell"])
    assert set(met["place"]) == {"11925, 225"}


def test_the_brief_verdict_is_the_full_one():
    alone = Village(120).live().frame()
    paired = Village(120).live().meet(0, 1, 2).frame()
    seen = []
    for events, window_min, k in [*product([alone, paired], [15], [1, 2, 4]), (alone[alone.index < 60], 10_080, 1)]:
        settings = {"blur": {"radius_m": 300, "window_min": window_min}, "controls__traces__k": k}
        outcome = draft({"traces": events}, **settings).outcome(Colocation)
        brief = outcome.judged(verdict_only=True)
        skipped = "before" not in vars(outcome)
        assert (brief.verdict, brief.reason) == (outcome.judged().verdict, outcome.judged().reason)
        seen.append((brief.verdict, skipped))
    assert {("pass", True), ("fail", False), ("inconclusive", False)} <= set(seen)
