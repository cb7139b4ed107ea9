"""Co-location on odd spans of time, and with outlying dates."""

import numpy as np
import pandas as pd
import pytest
from makers import MONDAY, Village

import riskcore

pytestmark = pytest.mark.usefixtures("colocation_alone")
STRAYS = {
    "a week early": [-7.3],
    "two days late": [2.2],
    "a year early": [-365],
    "1970": [-19_723],
    "on many days": [-400, -90, -30, -12, -6, -3, 9, 40],
}


def wanderers(seed, days, people=20, fixes=150):
    rng = np.random.default_rng(seed)
    x, y = rng.normal(0, 200, (2, people, fixes)).cumsum(axis=2).reshape(2, -1)
    minute = np.sort(rng.uniform(0, days * 1440, (people, fixes))).ravel().round() + rng.integers(1440)
    when = MONDAY + pd.to_timedelta(minute, unit="min")
    return pd.DataFrame({"subject": np.repeat(np.arange(people), fixes), "timestamp": when, "x": x, "y": y})


def with_strays(events, days):
    """Copies of some rows, so many days before the first event or after the last."""
    first = events["timestamp"].min()
    last = events["timestamp"].max()
    dates = [(first if day < 0 else last) + pd.Timedelta(days=day) for day in days]
    return pd.concat([events, events.sample(len(days), random_state=0).assign(timestamp=dates)])


def outcome(events, window_min=15, **options):
    result = riskcore.coloc_gate(events, radius_m=100, window_min=window_min, confirm="mask", **options)
    return result.verdict, result.figures["self_check"], result.figures["exposed_pairs"]


@pytest.mark.parametrize("strays", STRAYS)
@pytest.mark.parametrize(
    ("events", "verdict"),
    [
        (wanderers(0, days=3), "inconclusive"),
        (wanderers(1, days=2, people=10, fixes=20), "inconclusive"),
        (Village(60, days=30).live().frame(), "pass"),
        (Village(60, days=30).live().meet(0, 1).frame(), "fail"),
    ],
    ids=["three days", "200 rows", "a month", "a month with a pair"],
)
def test_outlying_dates_change_no_verdict(events, verdict, strays):
    assert outcome(with_strays(events, STRAYS[strays])) == outcome(events)
    assert outcome(events)[0] == verdict


def test_one_logger_with_a_wrong_clock_changes_no_verdict():
    events = wanderers(0, days=3)
    wrong = events["timestamp"] - pd.to_timedelta(200 * (events["subject"] == 0), unit="D")
    assert outcome(events.assign(timestamp=wrong)) == outcome(events) == ("inconclusive", False, 0)


def test_a_pair_who_meet_on_outlying_dates_is_still_scored():
    village = Village(200, days=30).live()
    for who in (0, 1):
        village.add(who, [20_000, 0], np.arange(12) * 5 * 1440 + np.arange(12) * 67 + 200 * 1440)
    assert outcome(village.frame()) == ("fail", True, 1)


@pytest.mark.parametrize("window_min", [0, 30])
@pytest.mark.parametrize("stray", [-(10**14), 2**31, 2**32 + 700])
def test_an_outlying_window_number_changes_no_verdict(stray, window_min):
    events = Village(60).live().meet(0, 1, place=[9250, 250]).frame()
    cell = (events["x"] // 500).astype(str) + "/" + (events["y"] // 500).astype(str)
    taps = events[["subject"]].assign(cell=cell, window=(events["timestamp"] - MONDAY) // pd.Timedelta(minutes=30))
    strayed = pd.concat([taps, taps.head(1).assign(window=stray)])
    assert outcome(strayed, window_min) == outcome(taps, window_min) == ("fail", True, 1)


@pytest.mark.parametrize("seed", range(40))
def test_any_span_of_time_gives_sound_scores_whatever_the_outliers(seed):
    rng = np.random.default_rng(seed)
    events = wanderers(seed, days=rng.choice([0.001, 0.4, 1, 2.5, 4.9, 5.1, 6, 11, 40]), people=8, fixes=60)
    if rng.random() < 0.3:  # two short spells, far apart
        events["timestamp"] += pd.to_timedelta(rng.integers(2, size=len(events)) * rng.integers(3, 900), unit="D")
    options = {
        "window_min": int(rng.choice([0, 1, 7, 15, 60, 240, 700, 1440, 10_080])),
        "lag_min": int(rng.choice([0, 45, 1440])),
        "timezone": rng.choice([None, "Australia/Lord_Howe"]),
    }
    events["timestamp"] = events["timestamp"].dt.tz_localize("UTC")
    strayed = with_strays(events, [rng.choice([-1, 1]) * rng.uniform(60, 15_000)])
    assert outcome(strayed, **options) == outcome(events, **options)
    pairs = riskcore.encounter_strength(strayed, radius_m=100, **options)
    assert pairs["observed"].between(1, 61).all()
    assert (pairs["expected"] > 0).all()
    assert np.isfinite(pairs[["expected", "evidence"]]).all(axis=None)
