"""Zones from polygons and hexagons, for trips, points and traces; reading trips; and the adaptive mask."""

import io
from concurrent.futures import ThreadPoolExecutor

import geopandas
import h3
import numpy as np
import oracle_trips
import pandas as pd
import pytest
import shapely
from makers import Village, districts, draft, people, read, rides

from riskcore.attacks import gate
from riskcore.attacks.identify.outcome import Identify
from riskcore.attacks.join.outcome import Join
from riskcore.cli.output import plain
from riskcore.core.errors import InputError
from riskcore.core.geo import Positions
from riskcore.core.zones import OUTSIDE, Hexagons
from riskcore.review.drawing import rehearsal
from riskcore.review.saved import opened

RNG = np.random.default_rng(0)
LEEDS = np.array([430_000, 433_000])  # on the British grid


def on_the_map(shapes, path, crs=27700, **columns):
    frame = geopandas.GeoDataFrame(
        columns, geometry=shapely.transform(shapes, lambda xy: xy + LEEDS), crs=27700
    ).to_crs(crs)
    frame.to_parquet(path) if path.suffix == ".parquet" else frame.to_file(path)
    return path


def zones_in(path, **layout):
    return read(path.read_bytes(), "zones", path.name, **layout)


def in_degrees(x, y):
    at = geopandas.GeoSeries.from_xy(np.add(x, LEEDS[0]), np.add(y, LEEDS[1]), crs=27700).to_crs(4326)
    return Positions(at.x.to_numpy(), at.y.to_numpy(), True)


def test_threads_can_look_in_the_same_zones_at_once():
    """GEOS builds a prepared shape's index as it is first used, and aborts the process if two threads do."""
    circle, at = shapely.Point(0, 0).buffer(1000, quad_segs=500), Positions(*RNG.uniform(-999, 999, (2, 200)), False)
    zones = read(pd.DataFrame({"name": ["round"], "wkt": [circle.wkt]}), "zones")
    with ThreadPoolExecutor(4) as pool:
        for zone in pool.map(zones.of, [at] * 8):
            assert list(zone != OUTSIDE) == list(np.hypot(at.x, at.y) < 1000)
    assert not shapely.is_prepared(zones.shapes).any()


@pytest.mark.parametrize("seed", range(3))
def test_points_fall_in_the_zones_that_the_oracle_finds(seed):
    rng = np.random.default_rng(seed)
    shapes = {
        f"z{n}": shapely.MultiPoint(rng.normal(rng.uniform(1000, 3000, 2), 500, (6, 2))).convex_hull for n in range(12)
    }
    zones = read(pd.DataFrame({"name": list(shapes), "wkt": [shape.wkt for shape in shapes.values()]}), "zones")
    x, y = rng.uniform(0, 4000, (2, 400))
    assert list(zones.of(Positions(x, y, False))) == [
        oracle_trips.zone_of(*at, shapes) for at in zip(x, y, strict=True)
    ]
    assert "of zones overlap" in zones.intake.notes[0]
    on_borders = shapely.get_coordinates(shapely.segmentize(zones.shapes, 20))
    many = Positions(*np.vstack([rng.uniform(-2000, 6000, (70_000, 2)), on_borders, [[np.nan, 0]]]).T, False)
    few_at_a_time = [name for start in (0, 1) for name in zones.of(many[start::2])]
    assert "_tiles" not in vars(zones)
    at_once = zones.of(many)
    assert ([*at_once[::2], *at_once[1::2]], "_tiles" in vars(zones)) == (few_at_a_time, True)


@pytest.mark.parametrize(
    ("name", "crs"), [("z.geojson", 4326), ("z.gpkg", 27700), ("z.parquet", 3857), ("z.geojson", 27700)]
)
def test_polygons_in_any_coordinate_system_give_the_same_zones(tmp_path, name, crs):
    squares = districts(2)
    zones = zones_in(on_the_map(shapely.from_wkt(squares["wkt"]), tmp_path / name, crs, name=squares["name"]))
    assert list(zones.of(in_degrees([500, 3000, 9000], [3000, 500, 500]))) == ["A1", "B0", OUTSIDE]


def test_untidy_polygons_are_mended_and_say_so(tmp_path):
    bow_tie = shapely.Polygon([(0, 0), (1000, 1000), (1000, 0), (0, 1000)])
    boxes = [shapely.box(2000 * n, 0, 2000 * n + 1000, 1000) for n in range(1, 5)]
    names, boroughs = ["Bow", "Park", "park ", "Park", None, "Road"], ["N", "N", "N", "S", "S", "S"]
    path = on_the_map(
        [bow_tie, *boxes, shapely.LineString([(0, 0), (5, 5)])], tmp_path / "z.gpkg", name=names, borough=boroughs
    )
    zones = zones_in(path)
    placed = zones.of(in_degrees([100, 900, 2500, 4500, 6500, 8500], [500] * 6))
    assert list(placed) == ["Bow", "Bow", "Park (N)", "Park (N)", "Park (S)", "Zone 5"]
    assert all(
        words in " ".join(zones.intake.notes) for words in ("mended 1 shape", "joined 1 shape", "not an area (row 6)")
    )


def test_zones_that_cannot_be_used_are_refused_with_the_cause(cli, tmp_path):
    far = on_the_map([shapely.box(50_000, 0, 60_000, 5000)], tmp_path / "far.geojson", 4326, name=["Far"])
    flags = "--window-min", 15, "--apply", "--zones"
    assert "has no coordinate system" in cli("trips", rides(), *flags, far).err
    assert "lies in any of the zones" in cli("trips", rides(), *flags, far, "--crs", "EPSG:27700").err
    assert "holds no areas" in cli("trips", rides(), *flags, people()[["age", "sex"]]).err
    assert "positions on Earth" in cli("trips", rides(), *flags, "h3:8").err
    assert "resolution from 3 to 12" in cli("trips", rides(), *flags, "h3:x").err
    assert "Add --apply" in cli("trips", rides(), "--window-min", 15, "--zones", districts()).err
    assert "no column 'nome'" in cli("trips", rides(), *flags, districts(), "--zone-name", "nome").err


def test_hexagons_are_h3_s_and_follow_the_slider():
    at = in_degrees(*RNG.uniform(0, 4000, (2, 50)))
    assert list(Hexagons(8).of(at)) == [h3.latlng_to_cell(lat, lon, 8) for lat, lon in zip(at.y, at.x, strict=True)]
    assert [Hexagons.of_size(radius_m).resolution for radius_m in (0, 75, 200, 500, 1500)] == [12, 10, 9, 8, 7]
    assert all(Hexagons.of_size(round(Hexagons(n).radius_m)) == Hexagons(n) for n in range(3, 13))


@pytest.mark.parametrize("zones", ["h3:7", "polygons"])
def test_points_in_zones_are_joined_by_zone_and_exported_by_name(cli, tmp_path, zones):
    town = people(3000, 4000).assign(age=lambda t: t["age"] // 20)
    at = in_degrees(town["x"], town["y"])
    table = town.drop(columns=["x", "y"]).assign(lat=at.y, lon=at.x)
    if zones == "polygons":
        zones = on_the_map(shapely.from_wkt(districts()["wkt"]), tmp_path / "z.gpkg", name=districts()["name"])
    run = cli("join", table, "--zones", zones, "--apply", "--json", "--save", tmp_path / "review.toml")
    assert (run.status, cli("export", tmp_path / "review.toml", "--out", tmp_path / "out").status) == (0, 0)
    rows = pd.read_csv(file := tmp_path / "out/points_release.csv")
    assert sorted(rows) == ["age", "pseudonym", "sex", "zone"]
    sizes = rows.groupby(["zone", "age", "sex"])["zone"].transform("size")
    assert run.json["curve"][-1]["pi_marketer"] == pytest.approx((1 / sizes).mean())
    audit = cli("join", file, "--zones", zones, "--aux", table, "--json")
    assert audit.json["curve"][-1]["pi_marketer"] == pytest.approx((1 / sizes).mean())


def test_small_zones_fail_the_join_and_name_its_areas(cli):
    run = cli("join", people(3000, 4000), "--zones", districts(), "--apply", "--json")
    assert run.status == 1
    assert {area["name"] for area in run.json["areas"]} == {*districts()["name"], "West", "East"}


def test_zone_names_without_their_polygons_are_refused(cli):
    assert (
        "Add the file of their polygons"
        in cli("join", people().drop(columns=["x", "y"]).assign(zone="a"), "--radius-m", 0).err
    )


def test_traces_in_zones_are_attacked_as_their_labels_are(cli, tmp_path):
    events, squares = Village(60, days=28).live().frame(), districts(8, 8000)
    shapes = dict(zip(squares["name"], shapely.from_wkt(squares["wkt"]), strict=True))
    labelled = events[["subject", "timestamp"]].assign(
        cell=[oracle_trips.zone_of(x, y, shapes) for x, y in events[["x", "y"]].to_numpy()]
    )
    zoned = draft({"traces": events, "zones": squares}, controls__traces__places="zones").outcome(Identify)
    pd.testing.assert_frame_equal(
        zoned.known_points, draft({"traces": labelled}).outcome(Identify).known_points, atol=0.05
    )
    flags = "--zones", squares, "--window-min", 15, "--apply", "--save", tmp_path / "review.toml"
    assert cli("identify", events, *flags).status == 1
    done = rehearsal(*opened(tmp_path / "review.toml")[:2], 0)
    rows = pd.read_csv(io.BytesIO(done.files["traces_release.csv"]))
    assert (sorted(rows), sorted(rows["zone"])) == (["subject", "timestamp", "zone"], sorted(labelled["cell"]))
    assert plain(done.audit.figures())["identify"]["known_points"][3]["singled_out"] > 0.9


SPELLINGS = [
    "tpep_pickup_datetime tpep_dropoff_datetime pickup_x pickup_y dropoff_x dropoff_y",
    "started_at ended_at x_start y_start x_end y_end",
    "DepartureTime ArrivalTime OriginX OriginY DestinationX DestinationY",
    "starttime stoptime from_easting from_northing to_easting to_northing",
]


@pytest.mark.parametrize("headings", SPELLINGS)
def test_trips_are_found_under_their_usual_headings(headings):
    plain, other = read(rides(20), "trips"), read(rides(20).set_axis(headings.split(), axis=1).iloc[:, ::-1], "trips")
    for end, same in zip(plain.ends, other.ends, strict=True):
        assert (list(end.time), list(end.positions.x), list(end.positions.y)) == (
            list(same.time),
            list(same.positions.x),
            list(same.positions.y),
        )


def test_a_date_beside_a_time_is_one_moment_and_a_span_is_seconds():
    text = "TripID,StartDate,StartTime,EndDate,EndTime,StartHub,EndHub,Duration,BikeID,total,tolls\n"
    trips = read(text + "1,6/13/2018,23:50,6/14/2018,0:10,A,B,0:20:05,7,3,1\n", "trips")
    assert (trips.end.time[0] - trips.start.time[0], trips.vehicle, list(trips.zone_names)) == (
        1200,
        "BikeID",
        ["A", "B"],
    )
    assert trips.attributes.iloc[0].to_dict() == {"Duration": "1205", "BikeID": "7", "total": "3", "tolls": "1"}


def test_every_unusable_trip_is_accounted_for():
    table = rides(40).rename(columns=lambda name: name.replace("_x", "_lon").replace("_y", "_lat"))
    table.iloc[:, 2:] = table.iloc[:, 2:] / 1e5 + 1
    table.loc[0, ["start_lon", "start_lat"]] = table.loc[1, ["end_lon", "end_lat"]] = 0
    table.loc[2, "end_time"], table.loc[3, "end_time"] = None, table.loc[3, "start_time"] - pd.Timedelta(minutes=1)
    intake = read(table, "trips").intake
    assert (intake.used, intake.read, sorted(map(list, intake.set_aside.values()))) == (36, 40, [[2], [3], [4], [5]])
    assert list(intake.set_aside["'end_lat' and 'end_lon' are (0, 0), which stands for unknown"]) == [3]
    with pytest.raises(InputError, match="when and where a trip ends"):
        read(table.drop(columns=["end_lat", "end_lon"]), "trips")


def town_and_country(count=4000):
    rng = np.random.default_rng(1)
    x, y = rng.normal(0, np.where(np.arange(count) % 5, 400, 2500), (2, count)).round(1)
    return pd.DataFrame({"id": np.arange(count), "x": x, "y": y, "kind": rng.integers(4, size=count)})


def masked(places, radius_m, table=None):
    table = town_and_country() if table is None else table
    return draft({"points": table}, controls__points__places=places, blur__radius_m=radius_m).outcome(Join)


def test_the_adaptive_mask_protects_the_country_and_moves_the_town_less():
    fixed, adaptive = masked("masked", 300), masked("adaptive", 150)
    assert adaptive.chosen.pi_unique < fixed.chosen.pi_unique / 2
    assert (
        adaptive.release.cost.figures["median_displacement_m"]
        < 0.67 * fixed.release.cost.figures["median_displacement_m"]
    )


def test_the_adversary_searches_each_target_s_own_radius():
    table = town_and_country(500)
    join, at = masked("adaptive", 200, table), table[["x", "y"]].to_numpy()
    apart_m = np.sort(np.linalg.norm(at[:, None] - at, axis=2))
    radius_m = apart_m[:, int(np.median((apart_m <= 200).sum(axis=1))) - 1].clip(50, 2000)
    moved = join.release.table.positions
    near = np.hypot(at[:, :1] - moved.x, at[:, 1:] - moved.y) <= radius_m[:, None]
    assert near.diagonal().all()
    assert list(join.counts.candidates[:, 0]) == list(near.sum(axis=1))


def test_knowing_the_rule_finds_lone_houses_whose_masks_reach_into_town():
    """Each farm lies 1 km from a village of 30. Its mask takes in the village, but only its record is in the fields."""
    rng, centres = np.random.default_rng(0), 10_000 * np.arange(40)
    villages = np.repeat(centres, 30) + rng.normal(0, 30, 1200) + 1j * rng.normal(0, 30, 1200)
    at = np.append(villages, centres + 800j)
    join = masked("adaptive", 100, pd.DataFrame({"id": np.arange(1240), "x": at.real.round(1), "y": at.imag.round(1)}))
    correct = {attempt.attack: attempt.correct for attempt in join.stronger}
    assert join.chosen.pi_unique < 0.005 < 0.025 < correct["Giving each record to one person"]


def test_an_adaptive_export_is_audited_by_the_same_rule(cli, tmp_path):
    flags = "--radius-m", 250, "--adaptive", "--apply", "--json", "--save", tmp_path / "review.toml"
    what_if = cli("join", town_and_country(), *flags)
    audit = cli("export", tmp_path / "review.toml", "--out", tmp_path / "out", "--json")
    assert (what_if.status, audit.status, audit.json["join"]["curve"][-1]["targets_with_no_candidate"]) == (0, 0, 0)
    assert gate.finding(masked("adaptive", 10)).verdict == "fail"
