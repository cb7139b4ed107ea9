import numpy as np
import pandas as pd
import pytest
from makers import MONDAY, Village
from scipy import stats

import riskcore
from riskcore.attacks.colocation import pairs
from riskcore.attacks.colocation.score import binomial_evidence, ppi, ratio_at
from riskcore.core import errors

pytestmark = pytest.mark.usefixtures("colocation_alone")
PAIR = {frozenset({"p0", "p1"})}


def colocate(cli, *releases, flags=(), radius_m=200, window_min=15, apply=True):
    frames = [release.frame() if isinstance(release, Village) else release for release in releases]
    blur = ["--radius-m", radius_m, "--window-min", window_min] if radius_m is not None else []
    return cli("colocate", *frames, *blur, "--json", *(["--apply"] if apply else ["--confirm", "mask"]), *flags).json


def exposed(figures):
    return {frozenset((pair["subject_a"], pair["subject_b"])) for pair in figures["worst_pairs"] if pair["exposed"]}


def test_ppi_values():
    assert ppi(34 / 2.1) == pytest.approx(0.76, abs=0.005)
    assert ratio_at(0.30) == pytest.approx(2.1, abs=0.05)


@pytest.mark.parametrize(
    ("hits", "trials", "chance"), [(12, 12, 0.1), (3, 50, 0.2), (11, 50, 0.2), (1, 1, 0.5), (300, 900, 0.1)]
)
def test_the_binomial_tail(hits, trials, chance):
    assert binomial_evidence(hits, trials, chance) == pytest.approx(-np.log10(stats.binom.sf(hits - 1, trials, chance)))


@pytest.mark.parametrize("weekly", [False, True])
def test_rejection_a_secret_pair_is_exposed_and_ranked_first(cli, weekly):
    figures = colocate(cli, Village().live().meet(0, 1, weekly=weekly))
    assert (figures["verdict"], exposed(figures), figures["worst_pairs"][0]["observed"]) == ("fail", PAIR, 12)
    assert figures["pairs"] == 300 * 299 // 2


def part_timers(village):
    return village.live(working=(village.rng.random((village.size, 7)) < 0.4)[:, village.weekday])


def weekly_regulars(village):
    own_day = village.weekday == village.everyone[:, None] % 7
    return village.live().habit(
        village.everyone,
        village.spots(8)[village.everyone % 8],
        village.rng.uniform(17, 19, village.size),
        0.95 * own_day,
        3,
    )


def short_stayers(village):
    """A month each. The two who meet do so in all three."""
    return village.live(present=np.arange(village.days) // 28 == village.everyone[:, None] % 3)


def shifts(village):
    on_duty = np.arange(village.days) // 3 % 4 == np.arange(80)[:, None] % 4
    return village.live().habit(np.arange(80), [4000, 4000], 5, 0.95 * on_duty, 4)


def a_class_and_concerts(village):
    village.live().habit(np.arange(25), [2000, 2000], 18, 0.85 * (village.weekday == 2), 3)
    for day in range(5, 80, 9):
        village.add(np.arange(100, 220), [day * 100, 12_000], day * 1440 + village.rng.normal(1100, 8, 120))
    return village


def neighbours_with_odd_hours(village):
    village.homes[:2] = [[20_000, 0], [20_250, 0]]
    return village.live().habit(np.arange(2), village.homes[:2], 3, 0.95 * (village.weekday > 4), 3)


def strangers_on_one_train(village):
    for stop in range(40):
        village.add(np.arange(2), [-2000 - 600 * stop, 0], 5000 + 2 * stop)
    return village.live()


HABITS = [
    Village.live,
    part_timers,
    weekly_regulars,
    short_stayers,
    shifts,
    a_class_and_concerts,
    neighbours_with_odd_hours,
    strangers_on_one_train,
]


@pytest.mark.parametrize("habits", HABITS, ids=lambda habits: habits.__name__)
@pytest.mark.parametrize(("radius_m", "window_min"), [(200, 15), (600, 60)])
def test_control_shared_habits_expose_nobody_and_hide_nobody(cli, habits, radius_m, window_min):
    village = habits(Village())
    routines = ["--confirm", "routines"] if habits in (shifts, short_stayers) else []
    figures = colocate(cli, village, flags=routines, radius_m=radius_m, window_min=window_min)
    assert (figures["verdict"], figures["exposed_pairs"]) == ("pass", 0)
    assert 0.8 < figures["null_lambda"] < 1.25
    assert exposed(colocate(cli, village.meet(0, 1), radius_m=radius_m, window_min=window_min)) == PAIR


def test_cohorts_and_crowds_are_reported_and_two_of_a_shift_can_still_meet(cli):
    figures = colocate(cli, shifts(Village()).meet(0, 4))
    assert (figures["cohort_sizes"], exposed(figures)) == ([20] * 4, {frozenset({"p0", "p4"})})
    assert colocate(cli, a_class_and_concerts(Village()))["crowd_sizes"] == pytest.approx([120] * 9, abs=2)


def test_a_wide_mask_does_not_drown_a_pair_in_town(cli):
    assert (
        exposed(colocate(cli, Village(400, side_m=5000).live().meet(0, 1, times=20, place=[2500, 2500]), radius_m=1000))
        == PAIR
    )


def test_a_group_is_all_its_pairs(cli):
    assert colocate(cli, Village().live().meet(0, 1, 2, 3))["exposed_pairs"] == 6


def test_a_dead_drop_needs_the_lag(cli):
    village = Village().live().meet(0, 1, lag_min=45)
    assert colocate(cli, village)["verdict"] == "pass"
    assert exposed(colocate(cli, village, flags=["--lag-min", 60])) == PAIR


def couples():
    village = Village()
    village.homes[11:30:2] = village.homes[10:30:2]
    for first in range(10, 30, 2):
        late = np.flatnonzero(village.rng.random(village.days) < 0.45) * 1440 + 1400.0
        late += village.rng.normal(0, 25, len(late))
        village.add(first, village.homes[first], late).add(first + 1, village.homes[first], late)
    return village.live()


def test_coresidents_are_inconclusive_until_accepted_or_declared(cli):
    figures = colocate(cli, couples())
    assert (figures["verdict"], figures["coresident_pairs"], figures["exposed_pairs"]) == ("inconclusive", 10, 0)
    assert colocate(cli, couples(), flags=["--confirm", "coresidents"])["verdict"] == "pass"
    events = couples().frame()
    number = events["subject"].str[1:].astype(int)
    declared = colocate(cli, events.assign(household=(number // 2).where(number.between(10, 29))))
    assert (declared["verdict"], declared["subjects"]) == ("pass", 290)


def test_a_secret_pair_among_couples_is_not_taken_for_one(cli):
    figures = colocate(cli, couples().meet(0, 1, weekly=True))
    assert (figures["verdict"], exposed(figures)) == ("fail", PAIR)
    assert {pair["subject_a"] for pair in figures["coresidents"]} <= {f"p{n}" for n in range(10, 30, 2)}
    assert figures["coresident_pairs"] >= 9


def test_removing_anchors_removes_homes_and_work_but_no_meeting(cli):
    figures = colocate(cli, couples().meet(0, 1, times=9), flags=["--remove-anchors"])
    assert (figures["coresident_pairs"], exposed(figures)) == (0, PAIR)
    assert figures["kept"] == pytest.approx(0.2 / (0.2 + 0.6 + 0.75 * 5 / 7), abs=0.03)


CHANGES = {
    "moved": lambda t: t.assign(x=t["x"] + 217, y=t["y"] - 90_333),
    "later": lambda t: t.assign(timestamp=t["timestamp"] + pd.Timedelta(minutes=7)),
    "shuffled": lambda t: t.sample(frac=1, random_state=0),
    "doubled": lambda t: pd.concat([t, t]),
    "logged often": lambda t: pd.concat(
        [t.assign(timestamp=t["timestamp"] + pd.Timedelta(minutes=m)) for m in range(0, 60, 10)]
    ),
    "on the globe": lambda t: t.assign(
        lon=(179.95 + t["x"] / 55_800 + 180) % 360 - 180, lat=60 + t["y"] / 111_400
    ).drop(columns=["x", "y"]),
}


@pytest.mark.parametrize("change", CHANGES)
def test_the_same_pair_is_found_with_the_same_count(cli, change):
    figures = colocate(cli, CHANGES[change](Village().live().meet(0, 1).frame()))
    assert (exposed(figures), figures["worst_pairs"][0]["observed"]) == (PAIR, 12)


def test_renaming_subjects_renames_the_pair(cli):
    events = Village().live().meet(0, 1).frame()
    assert exposed(colocate(cli, events.assign(subject="00" + events["subject"].str[:0:-1]))) == {
        frozenset({"000", "001"})
    }


def test_habits_follow_the_local_clock_and_windows_do_not(cli):
    events = Village(days=150).live().frame()
    local = events["timestamp"].dt.tz_localize("Europe/London", nonexistent="shift_forward")
    in_utc = events.assign(timestamp=local.dt.tz_convert("UTC").dt.strftime("%Y-%m-%dT%H:%MZ"))
    zone = ["--timezone", "Europe/London"]
    assert colocate(cli, in_utc, flags=zone)["worst_pairs"] == colocate(cli, events, flags=zone)["worst_pairs"]

    def met(*stamps):
        night = pd.DataFrame({"subject": ["a", "b"], "x": 0, "y": 0, "timestamp": stamps})
        return len(riskcore.encounter_strength(night, window_min=15, timezone="Europe/London"))

    assert met("2024-03-31T00:55Z", "2024-03-31T02:05+01:00") == 1
    assert met("2024-10-27T01:30+01:00", "2024-10-27T01:30+00:00") == 0


@pytest.mark.parametrize(
    "window",
    [lambda t: t.dt.floor("30min"), lambda t: (t - MONDAY) // pd.Timedelta(minutes=30)],
    ids=["times", "numbers"],
)
def test_labels_need_no_radius_or_window(cli, window):
    def taps(village):
        events = village.frame()
        cell = (events["x"] // 500).astype(str) + "/" + (events["y"] // 500).astype(str)
        return pd.DataFrame({"subject": events["subject"], "cell": cell, "window": window(events["timestamp"])})

    assert colocate(cli, taps(Village().live()), radius_m=None, apply=False)["verdict"] == "pass"
    assert (
        exposed(colocate(cli, taps(Village().live().meet(0, 1, place=[9250, 250])), radius_m=None, apply=False)) == PAIR
    )


def test_labels_expose_a_pair_who_share_a_station_most_days_at_one_hour(cli):
    days = MONDAY + pd.to_timedelta(np.flatnonzero(np.arange(30) % 3) * 24 + 14, unit="h")
    pair = pd.DataFrame({"subject": ["p0", "p1"] * 20, "cell": "yard", "window": days.repeat(2)})
    others = pd.DataFrame(
        {"subject": np.arange(720) % 50, "cell": "hub", "window": pd.date_range(MONDAY, periods=720, freq="h")}
    )
    assert exposed(colocate(cli, pd.concat([pair, others]), radius_m=None, apply=False)) == PAIR


def test_neighbours_chance_meetings_at_home_do_not_hide_their_secret_ones(cli):
    village = Village()
    village.homes[:2] = [[20_000, 0], [20_250, 0]]
    village.live().habit(np.arange(2), village.homes[:2], 7, 0.6, 5)
    assert exposed(colocate(cli, village.meet(0, 1))) == PAIR


def test_opaque_labels_work_with_a_warning(cli):
    rng = np.random.default_rng(0)
    noise = pd.DataFrame(
        {
            "subject": rng.integers(60, size=3000),
            "cell": rng.integers(30, size=3000),
            "window": rng.integers(400, size=3000),
        }
    )
    pair = pd.DataFrame({"subject": [0, 1] * 12, "cell": 99, "window": np.repeat(np.arange(12) * 30, 2)})
    figures = colocate(
        cli, pd.concat([noise, pair]).assign(window=lambda t: "w" + t["window"].astype(str)), radius_m=None, apply=False
    )
    assert exposed(figures) == {frozenset({"0", "1"})}
    assert any("time of day" in warning for warning in figures["warnings"])


def test_a_lag_that_could_not_be_tested_is_no_pass(cli):
    subject, cell, window = np.random.default_rng(0).integers([60, 30, 400], size=(3000, 3)).T
    taps = pd.DataFrame({"subject": subject, "cell": cell, "window": [f"w{number}" for number in window]})
    assert colocate(cli, taps, radius_m=None, apply=False)["verdict"] == "pass"
    figures = colocate(cli, taps, flags=["--lag-min", 60], radius_m=None, apply=False)
    assert (figures["verdict"], "lag was not tested" in figures["reason"]) == ("inconclusive", True)


def test_five_thousand_people_in_one_window(cli):
    village = Village(100).live().meet(0, 1).add(np.arange(1000, 6000), [-5000, 0], 20_000)
    figures = colocate(cli, village)
    assert (figures["subjects"], figures["crowd_sizes"], exposed(figures)) == (5100, [5000], PAIR)


def test_pairs_too_many_to_list_are_counted(cli, monkeypatch):
    village = Village().live().meet(0, 1)
    listed = colocate(cli, village)
    monkeypatch.setattr(errors, "MAX_SCORED_PAIRS", 24_000)
    assert exposed(colocate(cli, village)) == exposed(listed)
    monkeypatch.setattr(errors, "MAX_SCORED_PAIRS", 100)
    assert "pairs that met again" in cli("colocate", village.frame(), "--radius-m", 200, "--window-min", 15).err


@pytest.mark.parametrize("limit", ["MAX_ENCOUNTERS", "MAX_HABIT_VISITORS"])
def test_too_many_encounters_are_refused(cli, monkeypatch, limit):
    monkeypatch.setattr(errors, limit, 5000)
    run = cli("colocate", Village().live().frame(), "--radius-m", 200, "--window-min", 15)
    assert run.status == 2
    assert "smaller mask radius" in run.err


def test_an_attack_that_could_not_find_a_pair_is_inconclusive(cli):
    figures = colocate(cli, Village(days=14).live(), window_min=1440)
    assert (figures["verdict"], figures["self_check"]) == ("inconclusive", False)


def test_a_lag_takes_no_exposed_pair_away(cli, monkeypatch):
    explained = pairs._explained

    def excusing_all_under_a_lag(scored, models, setup):
        table, cohorts = explained(scored, models, setup)
        if any(model.nearness == pairs.LAGGED for model in models):
            table.loc[:, "status"] = pairs.CHANCE
        return table, cohorts

    monkeypatch.setattr(pairs, "_explained", excusing_all_under_a_lag)
    assert exposed(colocate(cli, Village().live().meet(0, 1), flags=["--lag-min", 60])) == PAIR
