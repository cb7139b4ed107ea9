"""People who keep the same hours are not exposed, and those who only look like them are."""

import numpy as np
import pytest
import towns
from makers import Village

import riskcore

pytestmark = pytest.mark.usefixtures("colocation_alone")
DAY = np.arange(84)
TWICE_A_WEEK = np.isin(DAY % 7, [1, 4])
TWO_IN_EIGHT = DAY // 2 % 4 == 0
YARD = [-5000, 0]
IN_TOWN = [4000, 4000]


def statuses(events, radius_m=200, window_min=15):
    """The pairs of numbers that have each status, chance aside."""
    events = riskcore.mask_points(events.frame() if isinstance(events, Village) else events, radius_m, seed=0)
    pairs = riskcore.encounter_strength(events, radius_m=radius_m, window_min=window_min).query("status != 'chance'")
    return {
        status: {
            tuple(sorted((int(a[1:]), int(b[1:]))))
            for a, b in zip(of_status.subject_a, of_status.subject_b, strict=True)
        }
        for status, of_status in pairs.groupby("status")
    }


@pytest.mark.parametrize("build", towns.TOWNS, ids=lambda build: build.__name__)
def test_in_a_town_of_shared_hours_only_the_planted_pair_is_exposed(build):
    assert statuses(build(0).meet(0, 1))["exposed"] == {(0, 1)}


def crew(size):
    return Village().live().habit(np.arange(size), YARD, 5, 0.9 * TWO_IN_EIGHT, 4)


@pytest.mark.parametrize("size", [3, 4, 8])
def test_a_small_crew_is_reported_as_a_group_and_may_be_a_secret_one(size):
    asked, confirmed = (
        riskcore.coloc_gate(crew(size).frame(), radius_m=200, window_min=15, confirm=keys)
        for keys in (["mask"], ["mask", "routines"])
    )
    assert (asked.verdict, "--confirm routines" in asked.figures["reason"]) == ("inconclusive", True)
    assert (confirmed.verdict, confirmed.figures["cohort_sizes"]) == ("pass", [size])


def test_two_alone_on_a_rota_are_a_pair():
    assert statuses(crew(2))["exposed"] == {(0, 1)}


def test_two_of_a_crew_can_still_meet_elsewhere_or_at_work_out_of_hours():
    village = crew(6)
    assert statuses(village.meet(0, 1, place=village.homes[0]).meet(2, 3, place=YARD))["exposed"] == {(0, 1), (2, 3)}


@pytest.mark.parametrize(("size", "times", "weekly"), [(3, 30, False), (6, 12, False), (4, 12, True)])
@pytest.mark.parametrize("window_min", [15, 60])
def test_a_group_that_keeps_no_duty_hours_stays_exposed(size, times, weekly, window_min):
    village = Village().live().meet(*range(size), times=times, weekly=weekly)
    assert len(statuses(village, window_min=window_min)["exposed"]) == size * (size - 1) // 2


def test_a_few_friends_with_many_places_close_together_are_no_cohort():
    village = Village().live()
    for step in range(4):
        village.meet(*range(5), times=6, place=[-5000 + 400 * (step % 2), 400 * (step // 2)])
    assert len(statuses(village)["exposed"]) == 10


def among_passers_by(who):
    village = Village().live().habit(np.arange(100, 130), IN_TOWN, 15, 0.03)
    return village.habit(np.array(who), IN_TOWN, 15, TWICE_A_WEEK, 2)


@pytest.mark.parametrize("who", [(0, 1), (900, 901)], ids=["residents", "seen nowhere else"])
def test_a_pair_at_a_set_hour_in_a_public_place_stays_exposed(who):
    assert statuses(among_passers_by(who))["exposed"] == {who}


def test_one_who_calls_at_anothers_home_is_no_colleague():
    village = Village()
    village.homes[0] = IN_TOWN
    village.live().habit(np.arange(100, 130), IN_TOWN, 15, 0.02).habit(np.array([900]), YARD, 21, 0.6)
    assert statuses(village.habit(np.array([0, 900]), IN_TOWN, 15, TWICE_A_WEEK, 2))["exposed"] == {(0, 900)}


def test_colleagues_on_one_rota_are_excused_in_office_hours_only():
    village = Village().live(working=np.arange(300)[:, None] % 290 > 0)
    village.habit(np.array([0, 290]), village.works[0], 9, 0.95 * (DAY % 4 == 0), 3)
    assert (0, 290) in statuses(village)["neighbours"]
    village.habit(np.array([0, 290]), village.works[0], 23, DAY % 7 == 2, 2)
    assert statuses(village)["exposed"] == {(0, 290)}


def test_a_family_of_three_are_co_residents_and_no_crew():
    village = (
        Village().habit(np.arange(3), YARD, 22, 0.95 * (DAY % 3 == 0), 3).habit(np.arange(3, 300), IN_TOWN, 9, 0.3)
    )
    assert statuses(village)["co-residents"] == {(0, 1), (0, 2), (1, 2)}


def test_no_score_or_status_depends_on_names_or_the_order_of_rows():
    events = riskcore.mask_points(towns.commuters_by_turns(1, size=300).meet(0, 1).frame(), 200, seed=0)
    names = events["subject"].unique()
    renamed = dict(zip(names, np.random.default_rng(0).permutation(names), strict=True))

    def scores(events, name):
        pairs = riskcore.encounter_strength(events, radius_m=200, window_min=15).round(5)
        return {frozenset(map(name, (p.subject_a, p.subject_b))): p[3:] for p in pairs.itertuples()}

    shuffled = events.assign(subject=events["subject"].map(renamed)).sample(frac=1, random_state=0)
    assert scores(shuffled, str) == scores(events, renamed.get)
