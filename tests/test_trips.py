"""The attack on trips, and widening."""

import numpy as np
import oracle_trips
import pandas as pd
import pytest
import shapely
from makers import MONDAY, Village, districts, draft, read, rides

from riskcore.attacks import gate
from riskcore.attacks.trips import fitting, follow_up
from riskcore.attacks.trips.outcome import TripJoin
from riskcore.core.geo import Grid, Positions
from riskcore.review.drawing import rehearsal

SHAPES = dict(zip(districts()["name"], shapely.from_wkt(districts()["wkt"]), strict=True))
EPOCH = pd.Timestamp(0)


def attack(trips, radius_m=None, window_min=15, **chosen):
    tables = {"trips": trips, "zones": districts()}
    chosen |= {"places": "zones" if radius_m is None else "masked"}
    return draft(tables, blur={"radius_m": radius_m or 0, "window_min": window_min}, controls__trips=chosen).outcome(
        TripJoin
    )


def plainly(trips):
    """With times in seconds and the oracle's zones."""
    seconds = {side: (trips[f"{side}_time"] - EPOCH).dt.total_seconds() for side in oracle_trips.SIDES}
    zones = {
        f"{side}_zone": [oracle_trips.zone_of(x, y, SHAPES) for x, y in trips[[f"{side}_x", f"{side}_y"]].to_numpy()]
        for side in oracle_trips.SIDES
    }
    return trips.assign(**seconds, **zones)


def published(result):
    table = pd.DataFrame({name: cells for name, (_, cells) in result.release.files()[0].columns.items()})
    return table.assign(
        **{side: (pd.to_datetime(table[f"{side}_time"]) - EPOCH).dt.total_seconds() for side in oracle_trips.SIDES}
    )


@pytest.fixture
def zones(tmp_path):
    path = tmp_path / "districts.csv"
    districts().to_csv(path, index=False)
    return "--zones", path


def test_unprotected_trips_are_picked_out(cli):
    run = cli("trips", rides(), "--radius-m", 1, "--window-min", 0, "--apply", "--json")
    assert (run.status, run.json["curve"][1]["pi_correct"], run.json["curve_from_end"][1]["pi_correct"]) == (1, 1, 1)
    assert run.json["curve"][-1]["attributes"] == ["start place", "start time", "end place", "end time"]


def test_trips_in_a_crowd_pass(cli):
    run = cli("trips", rides(side_m=600, hours=2), "--radius-m", 500, "--window-min", 60, "--apply", "--json")
    assert (run.status, run.json["curve"][1]["pi_unique"], run.json["kept"]) == (0, 0, 1)


@pytest.mark.parametrize(("seed", "radius_m", "k"), [(0, None, 1), (1, None, 4), (2, 300, 1), (3, 400, 3), (4, 0, 1)])
def test_the_curves_equal_the_oracle(seed, radius_m, k):
    trips = rides(300, seed, hours=3).assign(
        riders=lambda t: (t.index % 3).astype("str"), paid=lambda t: (t.index % 2).astype("str")
    )
    result = attack(trips, radius_m, k=k)
    for side, curve in zip(oracle_trips.SIDES, result.curves, strict=True):
        sizes = oracle_trips.candidates(published(result), plainly(trips), side, radius_m, ["riders", "paid"])
        assert [step.pi_unique for step in curve] == pytest.approx((sizes == 1).mean(axis=0))
        assert [step.median_candidates for step in curve] == list(np.median(sizes, axis=0))
        assert [step.pi_marketer for step in curve] == pytest.approx(((sizes > 0) / sizes.clip(1)).mean(axis=0))


def test_more_facts_than_one_pass_holds_equal_the_oracle():
    trips = rides(300, hours=1)
    rng = np.random.default_rng(0)
    columns = {f"extra {number}": rng.choice(["a", "b"], len(trips), p=[0.97, 0.03]) for number in range(40)}
    trips = trips.assign(**columns)
    result = attack(trips, 900)
    sizes = oracle_trips.candidates(published(result), plainly(trips), "start", 900, list(columns))
    assert len(result.attack.curve_attributes) > fitting.MOST_FACTS and sizes[:, -1].mean() < sizes[:, -5].mean()
    assert [step.pi_marketer for step in result.curves[0]] == pytest.approx((1 / sizes).mean(axis=0))


@pytest.mark.parametrize(("seed", "radius_m", "both_ends"), [(0, None, False), (1, 400, False), (2, 400, True)])
def test_every_way_of_narrowing_equals_trying_each_pair(seed, radius_m, both_ends):
    trips = with_columns(rides(400, seed, hours=3)).assign(bike=lambda t: t.index % 40)
    result = attack(trips, radius_m, k=3)
    lineup = result.lineup
    rows = result.release.rows
    for side in (0, 1):
        questions = result.clues.facts(lineup, rows, side, both_ends)
        for question, every, finest in zip(questions, *lineup.count(side, questions), strict=True):
            facts = (lineup.places[side], lineup.times[side], *question)
            found = [list(lineup.indexes[side].by_target(sizes)) for sizes in (every, finest)]
            assert tuple(found) == oracle_trips.fitting(facts, len(trips), len(rows), lineup.window_s)


@pytest.mark.parametrize("seed", range(6))
def test_widening_equals_the_oracle(seed):
    trips = rides(900, seed, hours=14)
    k = 2 + seed % 3
    widen = seed != 3
    trips = trips.assign(user=trips.index // 3) if seed % 2 else trips
    wanted = oracle_trips.windows(plainly(trips).assign(person=trips.get("user", trips.index)), 15, k, widen)
    assert list(attack(trips, k=k, widen=widen).release.windows_min) == list(wanted)
    assert len(set(wanted)) > 1


def test_widening_keeps_the_outskirts_that_dropping_loses():
    result = attack(rides(6000), k=5)
    kept = follow_up.kept_by_area(result)
    assert (kept["widening"] > 0.98).all()
    assert (kept["dropping"] < kept["widening"] - 0.05).all()
    assert (kept["finest"] == kept["dropping"]).all()
    ends = published(result).groupby("window_min")["end"].count()
    assert (list(ends.index[:3]), list(ends.index[ends > 0])) == ([15, 60, 240], [15])


def test_an_export_has_k_at_both_ends_when_counted_afresh(cli, zones, tmp_path):
    flags = *zones, "--window-min", 15, "--apply", "--min-subjects", 10, "--save", tmp_path / "review.toml"
    assert cli("trips", rides(8000).assign(user=lambda t: t.index), *flags).status == 0
    run = cli("export", tmp_path / "review.toml", "--out", tmp_path / "out", "--json")
    file = tmp_path / "out/trips_release.csv"
    assert (run.status, run.json["trips"]["smallest_class"], oracle_trips.smallest_class(file)) == (0, 10, 10)
    assert list(pd.read_csv(file)) == ["start_zone", "end_zone", "start_time", "end_time", "window_min"]
    assert set(pd.read_csv(file)["start_zone"]) <= set(SHAPES)
    assert cli("trips", file, "--window-min", 15).status == 0
    assert cli("check", tmp_path / "out/review.toml").status == 0


def test_a_masked_export_has_k_in_the_cells_that_its_bytes_show(cli, tmp_path):
    flags = "--radius-m", 500, "--window-min", 15, "--apply", "--min-subjects", 20, "--save", tmp_path / "review.toml"
    cli("trips", rides(8000), *flags)
    assert cli("export", tmp_path / "review.toml", "--out", tmp_path / "out").status == 0
    rows = pd.read_csv(tmp_path / "out/trips_release.csv")
    assert (
        rows.groupby([rows["start_x"] // 1000, rows["start_y"] // 1000, "start_time", "window_min"]).size().min() >= 20
    )


def test_a_quiet_area_fails_by_name_though_the_average_is_low(cli, zones):
    busy = rides(6000, side_m=900)
    quiet = rides(150, 1, side_m=1000, hours=100)
    quiet[["start_x", "start_y", "end_x", "end_y"]] += 3000
    run = cli("trips", pd.concat([busy, quiet]), *zones, "--radius-m", 300, "--window-min", 15, "--apply", "--json")
    assert (run.status, run.json["curve"][1]["pi_unique"] < 0.03) == (1, True)
    assert "in D3. The average is" in run.json["reason"]
    assert run.json["areas"][0]["name"] == "D3"


def test_the_worse_end_counts_and_both_ends_are_gated_if_chosen(cli):
    from_one_stand = rides().assign(start_x=0.5, start_y=0.5)
    flags = "--radius-m", 100, "--window-min", 15, "--apply", "--json"
    found = cli("trips", from_one_stand, *flags).json
    assert (found["verdict"], found["curve"][1]["pi_unique"], "trip end" in found["reason"]) == ("fail", 0, True)
    flags = "--radius-m", 1200, "--window-min", 15, "--apply", "--json", "--min-subjects", 20
    one, both = (cli("trips", rides(hours=3), *flags, "--knows", knows).json for knows in ("one-end", "both-ends"))
    assert both["pi_unique"] > 2 * one["pi_unique"]


def with_columns(trips):
    straight_m = np.hypot(trips["end_x"] - trips["start_x"], trips["end_y"] - trips["start_y"])
    lasted_s = (trips["end_time"] - trips["start_time"]).dt.total_seconds()
    tip = np.random.default_rng(0).integers(500, size=len(trips))
    return trips.assign(
        secs=lasted_s, miles=(straight_m / 1609).round(3), fare=(3 + straight_m / 400).round(2), tip=tip
    )


def test_a_duration_a_distance_and_a_fare_narrow_a_trip_down_and_a_tip_does_not():
    result = attack(with_columns(rides(3000, hours=3)), 400)
    read = result.giveaways().set_index("column")["read"]
    assert result.clues.columns == ["secs", "miles", "fare"]
    assert (read[["secs", "miles", "fare"]] > read["None"] + 0.01).all()
    assert read["tip"] == read["None"]


def test_an_exact_duration_gives_what_plain_arithmetic_does():
    trips = with_columns(rides(1000, hours=3))[[*rides(1), "secs"]]
    result = attack(trips)
    true = plainly(trips)
    rows = published(result).astype({"secs": float})
    first = np.maximum(rows["start"], rows["end"] - rows["secs"])
    last = np.minimum(rows["start"], rows["end"] - rows["secs"]) + 899
    sizes = [
        ((rows["start_zone"] == zone) & (first <= at) & (at <= last)).sum()
        for zone, at in true[["start_zone", "start"]].to_numpy()
    ]
    by_time_alone = result.clues.facts(result.lineup, result.release.rows, 0, False)[0][:1]
    assert list(result.witnesses[0].index.by_target(result.lineup.count(0, [by_time_alone])[0][0])) == sizes
    assert result.attempts[0].pi_unique >= np.mean(np.equal(sizes, 1))


def test_a_vehicle_that_stays_put_chains_its_trips():
    trips = rides(3000, hours=1).sort_values("start_time", ignore_index=True)
    trips["bike"], later = trips.index % 500, pd.to_timedelta(trips.index // 500, unit="h") * 2
    trips[["start_time", "end_time"]] = trips[["start_time", "end_time"]].add(later, axis=0)
    shuffled = attack(trips, 300).giveaways().set_index("column")["read"]
    trips.loc[500:, ["start_x", "start_y"]] = trips[["end_x", "end_y"]].to_numpy()[:-500]
    chained = attack(trips, 300).giveaways().set_index("column")["read"]
    assert chained["bike"] > chained["None"] + 0.02
    assert shuffled["bike"] == pytest.approx(shuffled["None"], abs=0.002)


def test_a_row_whose_ends_fall_in_two_windows_began_near_the_edge():
    """Each hour has 6 trips of 12 minutes from one zone, and the last runs into the next hour."""
    minutes = (60 * np.arange(200)[:, None] + [5, 14, 23, 32, 41, 57]).ravel()
    began = MONDAY + pd.to_timedelta(minutes, unit="min")
    trips = rides(len(minutes), side_m=900).assign(start_time=began, end_time=began + pd.Timedelta(minutes=12))
    result = attack(trips, window_min=60)
    assert result.curves[0][1].pi_unique == 0
    assert result.attempts[0].pi_unique == pytest.approx(1 / 6, abs=0.01)
    assert gate.finding(result).verdict == "fail"


def test_a_wide_row_is_no_cover_for_one_in_a_narrow_window():
    """Every narrow window has one trip with a dog, and so has the wide one that lies over them."""
    start = [*(MONDAY + pd.to_timedelta(15 * (np.arange(480) // 5), unit="min")), *[MONDAY] * 5]
    rows = pd.DataFrame(
        {"start_zone": "a", "end_zone": "b", "start_time": start, "window_min": [15] * 480 + [1440] * 5}
    )
    rows = rows.assign(end_time=rows["start_time"].where(rows["window_min"] == 15), dog=rows.index % 5 == 0)
    result = draft({"trips": rows}, finished=["trips"]).outcome(TripJoin)
    assert result.attempts[0].pi_unique == pytest.approx(0.2, abs=0.01)


def test_an_attribute_is_known_until_it_is_accepted_or_withheld(cli, zones):
    trips = rides(8000).assign(tip=np.random.default_rng(0).integers(500, size=8000))
    flags = *zones, "--window-min", 15, "--apply", "--min-subjects", 10, "--json"
    known = cli("trips", trips, *flags)
    accepted = cli("trips", trips, *flags, "--accept", "tip")
    assert (known.status, "knows its tip" in known.json["reason"]) == (1, True)
    assert (accepted.status, accepted.json["accepted_columns"]) == (0, ["tip"])
    assert cli("trips", trips, *flags, "--withhold", "tip").status == 0


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("dock", lambda t: (t["end_x"] // 200).astype("str") + "/" + (t["end_y"] // 200).astype("str")),
        ("paid", lambda t: t["end_time"]),
        ("note", lambda t: t["end_x"] + 0.123),
    ],
)
def test_a_column_that_undoes_either_end_blocks_a_pass_even_if_accepted(cli, zones, name, cells):
    flags = *zones, "--window-min", 15, "--apply", "--min-subjects", 10, "--accept", name
    run = cli("trips", rides(8000).assign(**{name: cells}), *flags)
    assert (run.status, f"the column '{name}' holds" in run.out) == (1, True)


def finished(trips, how="floor", radius_m=0):
    rng = np.random.default_rng(5)
    places = ["start_x", "start_y", "end_x", "end_y"]
    moved = trips[places] + rng.uniform(-radius_m, radius_m, (len(trips), 4)) * 0.7
    return trips.assign(**moved, **{name: getattr(trips[name].dt, how)("15min") for name in ("start_time", "end_time")})


def test_a_finished_file_is_attacked_as_fine_as_it_really_is(cli):
    trips = rides(hours=2)
    flags = ("--radius-m", 1500, "--window-min", 15, "--json", "--confirm", "mask")
    assert cli("trips", finished(trips, radius_m=1500), *flags, "--aux", trips).status == 0
    barely_moved = cli("trips", finished(trips, radius_m=40), *flags, "--aux", trips)
    assert (barely_moved.status, "smaller than stated" in barely_moved.err) == (1, True)
    uncloaked = cli(
        "trips",
        finished(trips, radius_m=1500).assign(start_time=trips["start_time"], end_time=trips["end_time"]),
        *flags,
    )
    assert (uncloaked.status, "finer than the stated window" in uncloaked.err) == (1, True)


@pytest.mark.parametrize("how", ["floor", "round", "ceil"])
def test_rounded_coordinates_and_times_are_audited_as_they_are(cli, how):
    trips = rides(2000, hours=3)
    places = ["start_x", "start_y", "end_x", "end_y"]
    rows = finished(trips, how).assign(**trips[places].round(-3))
    wanted = (rows.groupby(["start_x", "start_y", "start_time"])["end_x"].transform("size") == 1).mean()
    flags = "--radius-m", 700, "--window-min", 15, "--json"
    assert cli("trips", rows, *flags).json["curve"][1]["pi_unique"] == pytest.approx(wanted)
    assert cli("trips", rows, *flags, "--aux", trips).json["curve"][1]["pi_unique"] == pytest.approx(wanted, abs=0.002)


def test_a_finished_file_s_duration_is_found_without_the_truth(cli):
    trips = rides(3000, hours=3)
    rows = finished(trips, radius_m=400).assign(minutes=(with_columns(trips)["secs"] / 60).round())
    flags = "--radius-m", 400, "--window-min", 15, "--json", "--accept", "minutes"
    alone = cli("trips", rows, *flags).json
    with_truth = cli("trips", rows, *flags, "--aux", trips.assign(minutes=rows["minutes"])).json
    assert alone["narrowing_columns"] == with_truth["narrowing_columns"] == ["minutes"]
    assert alone["pi_unique"] > 1.5 * alone["curve"][1]["pi_unique"]
    assert alone["pi_unique"] == pytest.approx(with_truth["pi_unique"], abs=0.015)


def test_true_trips_of_another_day_test_nothing(cli):
    trips = rides(hours=2)
    other = trips.assign(**{name: trips[name] + pd.Timedelta(hours=5) for name in ("start_time", "end_time")})
    run = cli("trips", finished(trips, radius_m=1500), "--radius-m", 1500, "--window-min", 15, "--aux", other)
    assert (run.status, "same time zone" in run.out) == (3, True)


def test_a_rider_s_pseudonym_makes_a_finished_file_fail(cli):
    rows = finished(rides(hours=2), radius_m=1500).assign(rider=lambda t: t.index // 5)
    run = cli("trips", rows, "--radius-m", 1500, "--window-min", 15)
    assert (run.status, "ties one person's trips together" in run.out) == (1, True)


def test_a_crowd_is_sampled_and_a_lone_trip_never_is(monkeypatch):
    trips = rides(6000, hours=2)
    exact = attack(trips, 300)
    exact_curve = exact.curves[0]
    exact_share = exact.attempts[0].pi_unique
    monkeypatch.setattr(fitting, "MOST_COMPARISONS", 1)
    monkeypatch.setattr(fitting, "FEWEST_IN_CROWD", 10)
    sampled = attack(trips, 300)
    assert sampled.curves[0][1].targets < len(trips)
    assert sampled.attempts[0].pi_unique == pytest.approx(exact_share, abs=0.003)
    assert sampled.curves[0][2].pi_unique == pytest.approx(exact_curve[2].pi_unique, abs=0.04)
    index = sampled.witnesses[0].index
    cell = Grid(301.3, False).cells(Positions(trips["start_x"].to_numpy(), trips["start_y"].to_numpy(), False))
    assert (index.by_target(index.weight)[pd.Series(cell).groupby(cell).transform("size") <= 10] == 1).all()


def test_traces_are_cut_into_trips_between_their_stops(cli, tmp_path):
    minute = np.arange(0, 300, 2)
    x = np.interp(minute, [0, 60, 80, 200, 230, 300], [0, 0, 3000, 3000, 9000, 9000])
    logged = pd.DataFrame(
        {"subject": "a", "timestamp": MONDAY + pd.to_timedelta(minute, unit="min"), "x": x, "y": 500.5}
    )
    trips = draft({"traces": logged}, controls__traces__form="trips").outcome(TripJoin).source.table
    minutes = [list((end.time - MONDAY.timestamp()) / 60) for end in trips.ends]
    assert (minutes, list(trips.start.positions.x), list(trips.end.positions.x)) == (
        [[60, 200], [80, 230]],
        [0, 3000],
        [3000, 9000],
    )


def test_cut_traces_are_exported_with_no_pseudonym_and_k_people(cli, tmp_path):
    districts(2, 8000).to_csv(tmp_path / "zones.csv", index=False)
    flags = "--from-traces", "--zones", tmp_path / "zones.csv", "--window-min", 60, "--apply", "--min-subjects", 20
    assert cli("trips", Village(days=14).live().frame(), *flags, "--save", tmp_path / "review.toml").status == 0
    run = cli("export", tmp_path / "review.toml", "--out", tmp_path / "out", "--json")
    assert (run.status, run.json["trips"]["what_if"], run.json["identify"]["verdict"]) == (0, False, "not assessed")
    assert list(pd.read_csv(tmp_path / "out/traces_trips.csv")) == [
        "start_zone",
        "end_zone",
        "start_time",
        "end_time",
        "window_min",
    ]
    assert oracle_trips.smallest_class(tmp_path / "out/traces_trips.csv") >= 20
    assert cli("check", tmp_path / "out/review.toml").status == 0


def test_the_recommendation_keeps_what_columns_it_can_and_its_export_passes(cli, zones, tmp_path):
    trips = with_columns(rides(8000, hours=3)).assign(paid=lambda t: np.where(t.index % 7, "card", "cash"))
    assert cli("trips", trips, *zones, "--window-min", 15, "--apply", "--save", tmp_path / "review.toml").status == 1
    run = cli("recommend", tmp_path / "review.toml", "--save", tmp_path / "best.toml")
    assert "publish trips in zones" in run.out
    assert cli("export", tmp_path / "best.toml", "--out", tmp_path / "out").status == 0
    rows = pd.read_csv(tmp_path / "out/trips_release.csv")
    report = (tmp_path / "out/report.html").read_text()
    assert (len(rows) > 0.99 * len(trips), "paid" in rows, rows.get("tip", pd.Series()).nunique() < 10) == (
        True,
        True,
        True,
    )
    removed = report.partition("Columns removed:")[2].partition("</td>")[0]
    assert all(name in removed or f"{name} in bands of" in report for name in ("secs", "miles", "tip"))


def test_a_zone_spelt_differently_at_the_two_ends_is_one_zone():
    rows = "start_zone,end_zone,start_time,end_time\nOld Town,OLD\xa0TOWN.,2024-03-13 08:00,2024-03-13 08:15\n"
    assert list(read(rows, "trips").zone_names) == ["Old Town"]


def test_trips_in_the_reviews_zones_are_not_attacked_again_at_another_radius():
    made = draft({"trips": rides(300), "zones": districts()}, controls__trips__places="zones")
    first = made.outcome(TripJoin)
    wider = made.review.controls.trips.put("blur.radius_m", 1000)
    assert first.under(wider) is first
    assert first.under(wider.put("places", "masked")).release.blur.radius_m == 1000


def test_a_day_wide_window_begins_at_the_local_midnight():
    made = draft({"trips": rides(600, hours=14), "zones": districts(2)}, controls__trips={"places": "zones", "k": 60})
    (entry, zones) = made.review.inputs
    made.set({"inputs": [entry.put("layout.timezone", "America/Los_Angeles"), zones]})
    trips = made.outcome(TripJoin).release.table
    day_wide = trips.window_s == 86_400
    assert day_wide.sum() > 20
    assert set(trips.times.local_s[day_wide] % 86_400) == {0}
    (audit,) = rehearsal(made.review, made.workspace, 0).audit.results
    assert sorted(audit.outcome.lineup.window_s) == sorted(trips.window_s)
