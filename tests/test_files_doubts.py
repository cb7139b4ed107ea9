"""What could hide a risk in a file stops a pass until it is answered, and a clean file meets no question."""

import io
import json

import numpy as np
import openpyxl
import pandas as pd
import pytest
import shapely
from makers import MONDAY, districts, on_earth, people, read, rides

from riskcore import InputError
from riskcore.core.geo import Grid, Positions
from riskcore.core.zones import OUTSIDE

ROWS = 3000
WHO = np.random.default_rng(0).integers(300, size=ROWS)
PLACES = on_earth(people(ROWS))[["lat", "lon"]]


def keys(table):
    return [question.key for question in table.intake.questions.values()]


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        ("customer_id", WHO % 40),
        ("ref", [f"u{n}" for n in WHO]),
        ("col7", WHO),
        ("imei", 356_938_035_643_809 + 977 * (WHO % 50)),
        ("token", [f"{n * 2_654_435_761:x}" for n in WHO]),
        ("contact", [f"{'abcdefgh'[n % 8] * (1 + n // 8)}@example.org" for n in WHO]),
    ],
    ids=range(6),
)
def test_a_column_that_recurs_like_a_person_is_asked_about_until_one_is_named(heading, cells):
    points, trips = PLACES.assign(**{heading: cells}), rides(ROWS).assign(**{f"{heading}_": cells})
    assert keys(read(points, "points")) == [f"not-a-person={heading}"]
    assert read(points.assign(subject=WHO // 2), "points").intake.doubts == ()
    assert read(points, "points", named={"pseudonym": heading}).intake.doubts == ()
    assert read(points, "targets").intake.doubts == ()
    if heading != "customer_id":  # which the reader of trips takes for the rider
        assert keys(read(trips, "trips")) == [f"not-a-person={heading}_"]


def test_ordinary_attributes_are_not_asked_about():
    rng = np.random.default_rng(1)
    table = PLACES.assign(
        age=rng.integers(100, size=ROWS),
        built=rng.integers(1880, 2020, ROWS),
        worth=rng.lognormal(11, 0.7, ROWS).round(-2).astype(int),
        weight=rng.normal(70, 10, ROWS).round(1),
        seen=MONDAY + pd.to_timedelta(WHO, unit="D"),
        tip=rng.integers(500, size=ROWS),
        postcode=[f"AB{n}" for n in WHO],
        reference=[f"r{n}" for n in range(ROWS)],
    )
    assert read(table, "points").intake.doubts == ()


def test_counts_of_an_unnamed_customer_cannot_pass(cli):
    table = PLACES.assign(customer_id=[f"c{n}" for n in WHO])
    table.loc[:40, ["lat", "lon", "customer_id"]] = 52, 1, "c0"
    flags = "--zones", "h3:6", "--min-subjects", 10, "--json"
    asked = cli("counts", table, *flags)
    assert (asked.json["verdict"], "'customer_id' recurs" in asked.out) == ("inconclusive", True)
    assert "recurs" not in cli("counts", table, *flags, "--column", "pseudonym=customer_id").out


def test_a_row_number_is_not_taken_for_the_person_beside_a_column_that_recurs(cli):
    table = PLACES.assign(id=range(ROWS), badge=WHO, timestamp=MONDAY)
    flags = "--zones", "h3:8", "--epsilon", 1, "--json"
    asked = cli("counts", table, *flags)
    assert (asked.json["verdict"], "'id' differs on every row" in asked.out) == ("inconclusive", True)
    assert cli("counts", table, *flags, "--subject", "badge").json["verdict"] == "pass"


@pytest.mark.parametrize("numbered", ["", "id", "line"])
@pytest.mark.parametrize("times", [2, 2 + WHO[:600] % 5], ids=["twice", "unevenly"])
def test_repeated_points_cannot_pass(numbered, times):
    once = on_earth(people(600)).drop(columns="id")
    table = once.loc[once.index.repeat(times)]
    table = table.assign(**{numbered: range(len(table))}) if numbered else table
    assert (keys(read(once, "points")), keys(read(table, "points"))) == ([], ["not-copies"])


def test_crowds_on_a_grid_in_zones_or_at_one_address_are_no_copies():
    table = people(20_000)
    grid = Grid(100, False)
    snapped = grid.centres(grid.cells(Positions(table["x"].to_numpy(), table["y"].to_numpy(), False)))
    flats = table[["x", "y"]][:300].loc[WHO].assign(age=table["age"].to_numpy()[:ROWS])
    for alike in (pd.DataFrame({"x": snapped.x, "y": snapped.y}), pd.DataFrame({"zone": WHO, "sex": "f"}), flats):
        points = read(alike, "points")
        assert (len(points), points.intake.doubts) == (len(alike), ())


def test_rows_that_agree_to_the_metre_and_the_second_are_one():
    trips = rides(300)
    for kind, once in (("trips", trips), ("points", PLACES[:300].assign(seen=trips["start_time"], sex="f"))):
        table = read(pd.concat([once, once[:100]]).assign(line=range(400)), kind)
        assert list(table.rows) == list(range(2, 302))
        assert (len(table.intake.set_aside["a copy of an earlier row"]), table.intake.doubts) == (100, ())


def test_copies_of_trips_do_not_reach_the_threshold(cli):
    flags = "--zones", districts(8), "--window-min", 15, "--min-subjects", 10, "--drop-only", "--apply", "--json"
    once, copied = (cli("trips", pd.concat([rides(300)] * times), *flags).json for times in (1, 10))
    assert copied["verdict"] == once["verdict"] != "pass"


def test_trips_to_the_minute_stay_many_unless_nearly_all_recur():
    trips = rides(300)
    trips = trips.assign(**{name: trips[name].dt.floor("min") for name in ("start_time", "end_time")})
    together = read(pd.concat([trips, trips[:30]]), "trips")
    assert (len(together), together.intake.doubts) == (330, ())
    assert keys(read(pd.concat([trips] * 2), "trips")) == ["not-copies"]


def test_data_near_a_pole_may_have_its_axes_swapped():
    ohio = PLACES + np.array([-9.4, -83.6])
    swapped = ohio.set_axis(["lon", "lat"], axis=1)
    assert read(ohio, "points").intake.doubts == read(swapped, "points", crs="EPSG:4326").intake.doubts == ()
    assert "may be swapped" in read(swapped, "points").intake.doubts[0]


@pytest.mark.parametrize(("spread", "decimals"), [(1, 2), (5, 1), (1000, 6)])
def test_rounded_or_widespread_degrees_are_not_taken_for_metres(spread, decimals):
    table = ((PLACES - [51, 0]) * spread + [31.6, -83.6]).round(decimals).set_axis(["y", "x"], axis=1)
    assert any("look like degrees" in doubt for doubt in read(table, "points").intake.doubts)
    for crs in ("local", "EPSG:4326"):
        assert not any("look like degrees" in doubt for doubt in read(table, "points", crs=crs).intake.doubts)


def test_times_with_and_without_an_offset_need_a_time_zone():
    text = "subject,x,y,time\na,1,1,2024-06-13 08:15\nb,1,1,2024-06-13 06:15Z\n"
    intake, settled = read(text, "traces").intake, read(text, "traces", timezone="Europe/Berlin")
    assert "--timezone" in intake.doubts[0]
    assert intake.moot_under_noise == set(intake.doubts)
    assert (settled.time[0], settled.intake.doubts) == (settled.time[1], ())


@pytest.mark.parametrize(("kind", "others"), [("targets", {"x": 1, "y": 1}), ("ledger", {"supplier": 1, "buyer": 1})])
def test_dates_that_cannot_be_read_are_accounted_for(kind, others):
    def intake(*odd):
        return read(pd.DataFrame({"date": ["2024-06-13"] * 20 + list(odd), **others}), kind).intake

    assert "7 cells could not be read" in intake(*["13 juin 2024"] * 7).doubts[0]
    assert (intake("13 juin 2024").doubts, len(intake("13 juin 2024").unread_cells)) == ((), 1)
    assert intake(*["unknown"] * 7).doubts == intake(*["unknown"] * 7).unread_cells == ()


def test_a_public_count_whose_date_cannot_be_read_stops_a_pass():
    intake, _ = read("zone,day,people\nA,2024-06-13,5\nA,14 juin 2024,6\n", "earlier_counts")
    assert "can't be subtracted" in intake.doubts[0]


def test_a_ledgers_date_order_is_asked_for_unless_the_same_payments_share_a_period():
    text = "supplier,buyer,date\na,P,01/02/2024\nb,P,01/03/2024\nc,P,02/03/2024\n"
    with pytest.raises(InputError, match="--day-first"):
        read(text, "ledger")


def test_a_trip_through_the_hour_that_comes_twice_is_read():
    times = {"start_time": ["2024-10-27 02:55", "2024-10-27 02:05", "2024-10-26 02:55"]}
    times["end_time"] = ["2024-10-27 02:10", "2024-10-27 02:20", "2024-10-26 02:10"]
    trips = read(rides(3).assign(**times), "trips", timezone="Europe/Berlin")
    assert list(trips.end.time - trips.start.time) == [900, 900]
    assert list(trips.intake.set_aside["it ends before it starts"]) == [4]


def zones_file(**shapes):
    features = [
        {"type": "Feature", "properties": {"name": name}, "geometry": shapely.geometry.mapping(shape)}
        for name, shape in shapes.items()
    ]
    return read(json.dumps({"type": "FeatureCollection", "features": features}), "zones", "zones.geojson")


def test_a_zone_over_the_antimeridian_holds_what_lies_near_it():
    zones = zones_file(Across=shapely.box(179.9, -17, -179.9, -16), Band=shapely.box(-180, 60, 180, 61))
    at = Positions(np.array([179.95, -179.95, 179.8, 0, 0]), np.array([-16.5, -16.5, -16.5, -16.5, 60.5]), True)
    assert list(zones.of(at)) == ["Across", "Across", OUTSIDE, OUTSIDE, "Band"]
    assert zones.radii_m(pd.Index(["Across"]))[0] < 70_000
    with pytest.raises(InputError, match=r"row 1.*either way round"):
        zones_file(Wide=shapely.box(-100, 0, 100, 1))


def test_a_workbook_with_an_impossible_date_is_an_input_error(cli, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["supplier", "buyer", "date"])
    book.active.append(["a", "P", -1e20])
    book.active["C2"].number_format = "yyyy-mm-dd"
    book.save(saved := io.BytesIO())
    (path := tmp_path / "ledger.xlsx").write_bytes(saved.getvalue())
    run = cli("graph", path)
    assert (run.status, "impossible date" in run.err) == (2, True)


def test_the_reviewer_can_confirm_that_a_column_is_no_person_and_that_rows_are_no_copies(cli):
    table = pd.concat([PLACES.assign(badge=WHO)] * 2)
    flags = "counts", table, "--zones", "h3:8", "--epsilon", 1, "--confirm", "not-copies"
    assert "--confirm not-a-person=badge" in cli(*flags, "--json").out
    assert cli(*flags, "--confirm", "not-a-person=badge").status == 0


def test_mixed_clocks_stop_exact_counts_and_not_private_ones(cli):
    table = PLACES.assign(subject=range(ROWS), time=["2024-06-13 08:15+05:00"] + ["2024-06-13 08:15"] * (ROWS - 1))
    flags = "counts", table, "--zones", "h3:4", "--period", "day", "--json"
    assert cli(*flags).json["verdict"] == "inconclusive"
    assert cli(*flags, "--epsilon", 1).json["verdict"] == "pass"


def test_a_finished_file_with_a_date_that_no_attack_read_cannot_pass(cli):
    table = PLACES.assign(seen=["13 juin 2024"] + ["2024-06-13"] * (ROWS - 1))
    flags = "join", table, "--radius-m", 500, "--json"
    assert "so no attack used them" in cli(*flags, "--confirm", "mask").out
    assert cli(*flags, "--apply").json["verdict"] == "pass"


def test_data_that_really_is_polar_can_be_exported(cli, tmp_path):
    review = tmp_path / "review.toml"
    cli("join", PLACES + np.array([27, 15]), "--radius-m", 500, "--apply", "--crs", "EPSG:4326", "--save", review)
    assert cli("export", review, "--out", tmp_path / "out").status == 0
