"""A few times that are finer than the rest of their file's never hide anyone, and the verdict names them."""

import numpy as np
import pandas as pd
import pytest
from makers import draft, people, rides

import riskcore
from riskcore.attacks.identify.outcome import Identify
from riskcore.attacks.join.outcome import Join
from riskcore.attacks.trips.outcome import TripJoin
from riskcore.review.assessment import assess

ROWS = 1500
PLACES = people(ROWS)[["x", "y"]]
MASKED = riskcore.mask_points(PLACES, 200, seed=0)
SEEN = pd.Series(pd.Timestamp("2024-01-01") + pd.to_timedelta(np.random.default_rng(0).integers(2e7, size=ROWS), "s"))
SUBJECTS = [f"p{row % 100}" for row in range(ROWS)]
TRIPS = rides(ROWS).drop(columns=["start_time", "end_time"])
ATTACKS = {"points": Join, "traces": Identify, "trips": TripJoin}
STRAY = "most of the"


def tables(kind, published, known):
    if kind == "points":
        return {"points": MASKED.assign(seen=published), "targets": PLACES.assign(seen=known)}
    if kind == "traces":
        return {
            "traces": MASKED.assign(subject=SUBJECTS, timestamp=published),
            "true_traces": PLACES.assign(subject=SUBJECTS, timestamp=known),
        }
    return {
        "trips": TRIPS.assign(start_time=published, end_time=published),
        "true_trips": TRIPS.assign(start_time=known, end_time=known),
    }


def finding(kind, published, known, window_min=60, timezone=None):
    made = draft(tables(kind, published, known), blur__radius_m=200, blur__window_min=window_min)
    inputs = [entry.put("layout.timezone", timezone) for entry in made.review.inputs]
    made.set({"finished": [kind], "inputs": inputs})
    return assess(made.review, made.workspace, first=ATTACKS[kind]).results[0].finding


def with_a_stray(times, late):
    return times.mask(times.index == 5, times + pd.Timedelta(late))


@pytest.mark.parametrize("kind", ATTACKS)
@pytest.mark.parametrize("late", ["7s", "15min", "30min"])
@pytest.mark.parametrize("rounding", ["floor", "ceil"])
def test_one_stray_time_in_a_release_is_named_by_its_row(kind, late, rounding):
    hours = getattr(SEEN.dt, rounding)("60min")
    assert finding(kind, hours, SEEN).verdict == "fail"
    found = finding(kind, with_a_stray(hours, late), SEEN)
    assert (found.verdict, found.lines) == ("inconclusive", ())
    assert found.reason.startswith(f"{kind}.csv, row 7: {STRAY}")
    assert "rounded to 60 minutes, but not those of 1 row" in found.reason


@pytest.mark.parametrize("kind", ATTACKS)
def test_an_adversary_with_dates_and_a_few_times_is_not_taken_to_know_little(kind):
    known = SEEN.dt.floor("D").mask(SEEN.index % 10 == 0, SEEN)
    found = finding(kind, SEEN.dt.floor("60min"), known)
    assert (found.verdict, "are dates, but not those of 150 rows" in found.reason) == ("inconclusive", True)


@pytest.mark.parametrize("kind", ATTACKS)
def test_appointments_that_are_mostly_on_the_hour_in_both_files_are_attacked(kind):
    booked = SEEN.dt.floor("60min").mask(SEEN.index % 5 == 0, SEEN.dt.floor("15min"))
    assert finding(kind, booked, booked, window_min=15).verdict == "fail"


@pytest.mark.parametrize("kind", ATTACKS)
@pytest.mark.parametrize("window_min", [5, 10, 30, 120])
def test_appointments_on_the_quarter_hour_are_attacked_under_any_window(kind, window_min):
    booked = SEEN.dt.floor("15min").mask(SEEN.index % 50 == 0, SEEN.dt.floor("min"))
    assert finding(kind, booked.dt.floor(f"{window_min}min"), booked, window_min).verdict == "fail"


@pytest.mark.parametrize("kind", ATTACKS)
@pytest.mark.parametrize("window_min", [15, 240, 1440])
@pytest.mark.parametrize("clock", ["UTC", "Europe/London"])
def test_windows_on_either_side_of_a_change_of_the_clocks_have_no_strays(kind, window_min, clock):
    exact = SEEN.dt.tz_localize("UTC") - pd.Timedelta("70D")
    wall = exact.dt.tz_convert(clock).dt.tz_localize(None).dt.floor(f"{window_min}min")
    windows = wall.dt.tz_localize(clock, ambiguous=True, nonexistent="shift_forward")
    found = finding(kind, windows, exact, window_min, "Europe/London")
    assert not any(STRAY in objection.text for objection in found.objections)
    assert found.lines
