"""Windows of time follow the local clock, and no clock or way of rounding hides anyone from an attack."""

import numpy as np
import pandas as pd
import pytest
from makers import Village, draft, people, rides
from scipy.spatial import KDTree

import riskcore
from riskcore.attacks.colocation.stays import Clock
from riskcore.attacks.identify.outcome import Identify
from riskcore.attacks.join.outcome import Join
from riskcore.attacks.trips.outcome import TripJoin
from riskcore.protect.blur import cloak
from riskcore.review.drawing import rehearsal

WEST = "America/Los_Angeles"
TIMEZONES = [WEST, "Asia/Kolkata", "Europe/London", "America/Santiago"]  # Santiago's clocks skip a midnight
HOMES = people(1500)[["id", "x", "y"]]
RELEASED = riskcore.mask_points(HOMES, 200, seed=0)
SEEN = pd.Series(pd.to_datetime(np.random.default_rng(0).integers(365 * 86_400, size=len(HOMES)), unit="s", utc=True))
SEEN += pd.Timestamp("2024-01-01") - pd.Timestamp(0)


def on_the_wall(timezone):
    return SEEN.dt.tz_convert(timezone).dt.tz_localize(None)


def in_timezone(made, timezone):
    return made.set({"inputs": [entry.put("layout.timezone", timezone) for entry in made.review.inputs]})


def joined(homes, published, known, window_min, timezone):
    tables = {"points": homes.assign(seen=published), "targets": HOMES.assign(seen=known)}
    return in_timezone(draft(tables, blur__radius_m=200, blur__window_min=window_min), timezone)


def picked_out(outcome):
    return outcome.figures()["curve"][-1]["pi_unique"]


def plainly_picked_out(windows):
    """The share of homes with one released record in reach and in their window."""
    in_reach = KDTree(RELEASED[["x", "y"]]).query_ball_point(HOMES[["x", "y"]], 200)
    return np.mean([(windows[rows] == windows[home]).sum() == 1 for home, rows in enumerate(in_reach)])


@pytest.mark.parametrize("timezone", TIMEZONES)
@pytest.mark.parametrize("window_min", [15, 60, 120, 240, 1440])
def test_a_window_starts_on_the_local_clock_and_is_one_window_to_the_attack(timezone, window_min):
    moments = pd.Series(pd.date_range("2024-01-01", "2025-01-01", freq="5min", tz="UTC"))
    seconds = moments.dt.as_unit("s").astype(int).to_numpy()
    starts = cloak(seconds, window_min, timezone)
    wall = moments.dt.tz_convert(timezone).dt.tz_localize(None).dt.floor(f"{window_min}min")
    wall_of_start = pd.to_datetime(starts, unit="s", utc=True).tz_convert(timezone).tz_localize(None)
    assert (wall_of_start.floor(f"{window_min}min") == wall).all()
    assert (wall_of_start == wall).mean() > 0.997
    assert (starts <= seconds).all()
    assert (cloak(starts, window_min, timezone) == starts).all()

    clock = Clock(60 * window_min, None, timezone)
    assert set(np.diff(clock.windows(np.unique(starts)))) == {1}
    assert (pd.to_datetime(clock.local_s(clock.windows(starts)), unit="s") == wall).all()


@pytest.mark.parametrize("timezone", TIMEZONES[:2])
@pytest.mark.parametrize("window_min", [240, 1440])
@pytest.mark.parametrize("dated", ["the release", "the adversary", "both"])
def test_a_date_fits_its_own_day_under_any_window_and_in_the_export(timezone, window_min, dated):
    days = on_the_wall(timezone).dt.date
    published = SEEN if dated == "the adversary" else days
    made = joined(HOMES, published, SEEN if dated == "the release" else days, window_min, timezone)
    (audit,) = rehearsal(made.review, made.workspace, 0).audit.results
    plain = plainly_picked_out(days.to_numpy())
    assert [picked_out(made.outcome(Join)), picked_out(audit.outcome)] == pytest.approx([plain, plain], abs=0.03)
    assert (pd.to_datetime(made.outcome(Join).release.table.times.local_s, unit="s").date == days).all()


@pytest.mark.parametrize(("window_min", "shown_min"), [(420, 1440), (2000, 2000), (10_080, 10_080)])
def test_dates_are_matched_under_windows_that_do_not_divide_a_day(window_min, shown_min):
    days = on_the_wall(WEST).dt.floor("D")
    made = joined(HOMES, days.dt.date, days.dt.date, window_min, WEST)
    (audit,) = rehearsal(made.review, made.workspace, 0).audit.results
    plain = plainly_picked_out(days.dt.floor(f"{shown_min}min").to_numpy())
    assert [picked_out(made.outcome(Join)), picked_out(audit.outcome)] == pytest.approx([plain, plain], abs=0.03)


@pytest.mark.parametrize("rounding", ["floor", "round", "ceil"])
@pytest.mark.parametrize("clock", ["UTC", WEST])
@pytest.mark.parametrize("coarser", ["the release", "the adversary"])
def test_a_finished_file_s_windows_are_found_on_either_clock_however_they_were_rounded(rounding, clock, coarser):
    windows = getattr(on_the_wall(clock).dt, rounding)("240min")
    written = windows.dt.tz_localize(clock)
    times = (written, SEEN) if coarser == "the release" else (SEEN, written)
    made = joined(RELEASED, *times, 0, WEST).set({"finished": ["points"]})
    assert picked_out(made.outcome(Join)) == pytest.approx(plainly_picked_out(windows.to_numpy()), abs=0.005)


@pytest.mark.parametrize("rounding", ["floor", "round", "ceil"])
def test_everyone_in_finished_traces_is_attacked_however_their_times_were_rounded(rounding):
    true = people(1500)[["x", "y"]].assign(subject=[f"p{row % 100}" for row in range(1500)], timestamp=SEEN)
    published = riskcore.mask_points(true, 200, seed=0).assign(timestamp=getattr(SEEN.dt, rounding)("60min"))
    made = draft({"traces": published, "true_traces": true}, blur__radius_m=200, blur__window_min=60)
    figures = made.set({"finished": ["traces"]}).outcome(Identify).figures()
    assert figures["people_tried"] == 100
    assert figures["known_points"][-1]["singled_out"] == 1


@pytest.mark.parametrize("window_min", [240, 1440])
def test_finished_trips_in_local_windows_are_attacked_in_them_across_a_change_of_the_clocks(window_min):
    true = rides(len(SEEN)).assign(start_time=SEEN, end_time=SEEN)
    wall = on_the_wall(WEST).dt.floor(f"{window_min}min")
    zones = {f"{side}_zone": (true[f"{side}_x"] // 500).map("z{:.0f}".format) for side in ("start", "end")}
    true = true[["start_time", "end_time"]].assign(**zones)
    published = true.assign(start_time=wall.dt.tz_localize(WEST), end_time=wall.dt.tz_localize(WEST))
    made = in_timezone(draft({"trips": published, "true_trips": true}, blur__window_min=window_min), WEST)
    alone = published.groupby(["start_zone", "start_time"])["end_zone"].transform("size") == 1
    outcome = made.set({"finished": ["trips"]}).outcome(TripJoin)
    assert outcome.tallies.verdict.ends[0].matched.value > 0.99
    assert outcome.figures()["curve"][1]["pi_unique"] == pytest.approx(alone.mean(), abs=0.005)


def test_the_last_hour_of_the_longest_day_singles_people_out_too():
    events = Village(30, days=1).live().frame()
    events["timestamp"] = "2024-11-03 23:30"
    made = in_timezone(draft({"traces": events.drop_duplicates("subject")}, blur__window_min=1440), WEST)
    assert set(made.outcome(Identify).release.table.times.local_s % 86_400) == {0}
    true, _ = made.outcome(Identify).truth.events
    assert (true.slot == 0).all()


def test_strangers_who_come_just_before_the_busy_hour_do_not_change_the_rounding():
    rng = np.random.default_rng(1)
    day = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(300, size=len(HOMES)), unit="D")
    seen = pd.Series(day + pd.to_timedelta(9 * 60 + rng.integers(60, size=len(HOMES)), unit="min"))
    strangers = people(4 * len(HOMES), seed=1)[["x", "y"]].assign(seen=np.tile(seen - pd.Timedelta("1h"), 4))
    seen[:10] += pd.Timedelta("1h")
    targets = pd.concat([HOMES.assign(seen=seen), strangers.assign(id=np.arange(len(strangers)) + len(HOMES))])
    made = draft({"points": HOMES.assign(seen=seen), "targets": targets}, blur__radius_m=200, blur__window_min=60)
    compared = made.outcome(Join).compared
    assert compared.targets.attributes["seen"][: len(HOMES)].equals(compared.records.attributes["seen"])
