"""Maps can be recognised with no tiles, open on what the verdict is about, and show no house."""

import json
import struct
from itertools import combinations

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely
from makers import Village, districts, draft, people, rides
from paging import Page

from pages.parts import bearings, map_layers
from pages.parts.map_view import Window, backdrop
from riskcore.attacks.colocation.outcome import Colocation
from riskcore.attacks.join import follow_up
from riskcore.attacks.join.outcome import Join
from riskcore.attacks.trips import follow_up as trips
from riskcore.attacks.trips.outcome import TripJoin
from riskcore.core.errors import InputError
from riskcore.core.geo import DEGREE_M, Positions
from riskcore.io.parts import File
from riskcore.io.roles import Layout
from riskcore.io.streets import read_streets

HOBOKEN = Positions(np.array([-74.032]), np.array([40.744]), True)


def on_earth(table):
    placed = HOBOKEN.moved(table["x"].to_numpy() - 4000, table["y"].to_numpy() - 4000)
    return table.drop(columns=["x", "y"]).assign(lat=placed.y, lon=placed.x)


def village(place):
    return draft({"traces": on_earth(Village(100).live().meet(0, 1, place=place).frame())})


def names(page):
    return [label["t"] for label in page.layer("names")]


def osm_extract():
    """A street and a suburb in OpenStreetMap's binary format."""

    def number(value):
        return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + number(value >> 7)

    def field(tag, value):
        return (
            number(tag << 3) + number(value)
            if isinstance(value, int)
            else number(tag << 3 | 2) + number(len(value)) + value
        )

    def block(kind, content):
        header = field(1, kind) + field(3, len(blob := field(1, content)))
        return struct.pack(">I", len(header)) + header + blob

    def node(identity, lon, tags=b""):  # signed numbers are doubled, and negative ones are one less
        return field(1, field(1, 2 * identity) + tags + field(8, 2 * 407_440_000) + field(9, 2 * round(-lon * 1e7) - 1))

    words = [b"", b"highway", b"primary", b"name", b"High Street", b"place", b"suburb", "Åkerby".encode()]
    nodes = node(1, -74.07) + node(2, -74.06) + node(3, -74.02, field(2, b"\5\3") + field(3, b"\6\7"))
    way = field(3, field(1, 1) + field(2, b"\1\3") + field(3, b"\2\4") + field(8, b"\2\2"))
    data = field(1, b"".join(field(1, word) for word in words)) + field(2, nodes) + field(2, way)
    return block(b"OSMHeader", field(4, b"OsmSchema-V0.6")) + block(b"OSMData", data)


def test_the_sample_has_its_river_streets_and_districts():
    page = Page("colocation")
    assert all(page.layer(kind) for kind in ("water", "main", "minor", "outline"))
    assert len(set(names(page)) & set(bearings.town()[1].names)) >= 12
    assert (
        next(label["o"] for label in page.layer("names") if label["t"] == "Wrenham")[1] > 0
    )  # moved from under a disc
    assert set(page.tables[1]["place"]) <= set(bearings.town()[1].names)
    assert [disc["label"] for disc in page.badges()] == list("1234")


def test_a_users_map_has_the_nearest_names_and_then_their_own_streets():
    page = Page("colocation", village([4000, 4000]))
    assert "Hoboken" in names(page)
    assert set(page.tables[1]["place"]) == {"near Hoboken"}
    assert not page.layer("main")
    page.put("outline", read_streets("city.osm.pbf", osm_extract()))
    assert names(page) == ["Åkerby", "High Street"]
    assert page.layer("main") == [{"p": [[-74.07, 40.744], [-74.06, 40.744]]}]


def test_streets_are_read_from_tiles(tmp_path):
    lines = [shapely.LineString([(-74.04, lat), (-74.03, lat)]) for lat in (40.74, 40.75, 40.76)]
    roads = geopandas.GeoDataFrame({"kind": ["major_road", "minor_road", "path"]}, geometry=lines, crs=4326)
    roads.to_file(path := tmp_path / "city.pmtiles", layer="roads", driver="PMTiles", MINZOOM=10, MAXZOOM=10)
    found = read_streets(path.name, path.read_bytes()).features.sort_values("kind")
    assert list(found["kind"]) == ["main", "minor"]
    assert shapely.hausdorff_distance(found["shape"], lines[:2]).max() < 2e-4


@pytest.mark.parametrize("data", [b"", b'{"type": "FeatureCollection", "features": []}', b"PMTiles\x03 cut short"])
def test_another_file_under_a_street_files_name_is_refused(data):
    with pytest.raises(InputError, match=r"city\.pmtiles is not an OpenStreetMap extract"):
        read_streets("city.pmtiles", data)


def test_a_map_opens_on_a_pair_who_meet_far_from_everyone_else():
    page = Page("colocation", village([23_000, 4000]))
    view = page.map["initialViewState"]
    (disc,) = page.badges()
    east_px = (disc["p"][0] - view["longitude"]) / 360 * 512 * 2 ** view["zoom"]
    assert 0 < east_px < 170 - 17  # half the narrowest map, less the disc
    assert disc["c"] == map_layers.BLUE
    assert page.put("review.controls.traces.blur.radius_m", 250).map["initialViewState"] == view


def test_a_disc_has_the_number_of_the_pair_whose_place_it_is():
    here = [12_000, 100]
    there = [12_000, 5000]
    town = Village(100).live().meet(0, 1, times=20, place=here).meet(0, 1, times=2, place=there).meet(2, 3, place=there)
    page = Page("colocation", draft({"traces": on_earth(town.frame())}, blur__radius_m=0))
    assert [disc["label"] for disc in page.badges()] == ["1", "2"]


def test_a_number_is_the_same_pair_before_and_after():
    town = Village(100).live().meet(0, 1, times=30, place=[12_000, 100])
    for others in range(4, 76, 6):  # in company, so that suppression leaves these meetings in
        town.meet(2, 3, *range(others, others + 6), times=1, place=[4000, 4000])
    page = Page("colocation", draft({"traces": on_earth(town.frame())}, blur__radius_m=0, controls__traces__k=3))
    before, after = (
        {badge["tip"].partition(":")[0]: badge["label"] for badge in page.badges(unprotected=unprotected)}
        for unprotected in (True, False)
    )
    strongest, still_exposed = before
    assert after == {still_exposed: "1"}
    assert before[still_exposed] == "1" != before[strongest]


def test_pairs_that_share_a_place_share_a_badge_that_counts_them():
    town = Village(100).live().meet(0, 1, times=20, place=[12_000, 100]).meet(2, 3, place=[12_000, 100])
    page = Page("colocation", draft({"traces": on_earth(town.frame())}, blur__radius_m=0))
    assert [badge["label"] for badge in page.badges()] == ["1 +1"]
    assert "1 more around here" in page.everything


def test_badges_never_overlap_and_count_every_exposed_pair_at_any_zoom():
    town = Village(100).live()
    for pair, place in enumerate(np.random.default_rng(0).uniform([10_000, 0], [16_000, 6000], (20, 2))):
        town = town.meet(2 * pair, 2 * pair + 1, place=place)
    page = Page("colocation", draft({"traces": on_earth(town.frame())}, blur__radius_m=0))
    exposed = page.session.outcome(Colocation).exposed_pairs
    shown = []
    for steps_in in np.arange(-8, 6, 0.5):
        badges = page.badges(steps_in)
        assert sum(1 + int(badge["label"].partition("+")[2] or 0) for badge in badges) == exposed
        pixels_per_degree = 512 * 2 ** (page.map["initialViewState"]["zoom"] + steps_in) / 360
        for one, other in combinations(badges, 2):
            east, north = abs(np.subtract(one["p"], other["p"])) * pixels_per_degree
            assert east > 16 + 4 * len(one["label"] + other["label"]) or north / np.cos(np.radians(40.75)) > 24
        shown.append(len(badges))
    assert shown == sorted(shown)
    assert (shown[0], exposed) == (1, 20) and shown[-1] > 15


def test_a_meeting_place_is_drawn_no_finer_than_a_few_streets_until_identifiers_are_shown():
    def side_m(reveal):
        page = Page("colocation", village([4000, 4000]).set({"controls.traces.blur.radius_m": 0}), reveal=reveal)
        return next(layer["cellSize"] for layer in page.map["layers"] if layer["id"].startswith("risk"))

    assert (side_m(False), side_m(True)) == (250, 50)


def test_each_target_lies_in_the_shape_of_its_area():
    join = draft({"points": on_earth(people(3000, 6000))}).outcome(Join)
    at = join.targets.positions
    shapes = follow_up.area_shapes(join)["own"].to_numpy()
    inside = [
        shapely.intersects_xy(shape, at.x[its], at.y[its])
        for shape, its in zip(shapes, join.by_area[0]["members"], strict=True)
    ]
    assert np.concatenate(inside).mean() > 0.95  # the squares overlap a little
    assert shapely.union_all(shapes).area == pytest.approx(shapely.area(shapes).sum())


def test_the_map_of_trips_shows_the_figure_of_the_verdict_and_is_linked_to_its_table():
    made = draft({"trips": rides(4000).assign(fare=range(4000)), "zones": districts()})
    page = Page("trips", made.set({"controls.trips.places": "zones"}))
    result = made.outcome(TripJoin)
    table = page.tables[0]
    assert f"{table['name'][0]}</span><b>{table['pi_unique'][0]:.1f} %" in page.html
    worst = json.loads(page.app.get("plotly_chart")[0].proto.spec)["data"][-1]
    assert (worst["name"], 100 * worst["y"][0]) == ("Worst off", 100)
    assert table["pi_unique"].min() < 50  # the fare alone would pick out every trip
    areas = trips.risk_by_area(result, None).set_index("name", drop=False)
    zones = trips.risk_by_zone(result, None)[1]
    for _, zone in zones.iterrows():
        assert trips.area_shape(result, areas.loc[trips.area_of_zone(result, zone)]).covers(zone["shape"])
    outline = page.layer("chosen")
    page.session.in_sight["trip area example"] = made.review.inputs, "B1"
    page.run()
    assert (list(page.tables[0].query("mark != ''")["name"]), page.layer("chosen") != outline) == (["B1"], True)
    assert "B1" in list(page.tables[0]["name"].head(5))  # in sight, with no scrolling


def test_a_large_street_file_is_cut_down_to_its_main_roads():
    rng = np.random.default_rng(0)
    window = Window(back := backdrop(HOBOKEN), back.box, 400)
    lines = shapely.linestrings([HOBOKEN.x[0], HOBOKEN.y[0]] + rng.uniform(-200, 200, (20_000, 2, 2)) / DEGREE_M)
    features = pd.DataFrame({"kind": ["minor"] * 19_900 + ["main"] * 100, "name": None, "shape": lines})
    found = bearings.Bearings(bearings.Streets("", features), None, True).lines(window)
    assert len(found["main"]) == 100
    assert 2 * (100 + len(found["minor"])) == pytest.approx(bearings.MOST_VERTICES, abs=2)


@pytest.mark.parametrize("places", ["zones", "hexagons"])
@pytest.mark.parametrize(("name", "dataset"), [("join", "points"), ("identify", "traces"), ("colocation", "traces")])
def test_a_release_in_zones_is_walked_through_and_mapped_in_them(name, dataset, places):
    table = people(1500, 8000) if name == "join" else Village(60).live().meet(0, 1, place=[9000, 9000]).frame()
    made = draft({dataset: on_earth(table)}).set({f"controls.{dataset}.places": places})
    corners = HOBOKEN.moved(*np.mgrid[-4100:6000:2000, -4100:6000:2000].reshape(2, -1))
    shapes = shapely.box(corners.x, corners.y, corners.x + 0.0237, corners.y + 0.018)
    zones = geopandas.GeoDataFrame({"name": [f"@@=<b>Ward {n}" for n in range(36)]}, geometry=shapes, crs=4326)
    made.add(File.open("zones.geojson", zones.to_json(drop_id=True).encode()), "zones", {}, Layout())
    page = Page(name, made)
    assert "zone" in str(page.steps[1])
    if name != "identify":
        page.open("Who is exposed")
        assert page.layer("zones")
        assert page.layer("chosen")
        assert {label[:11] for label in names(page)} == {" @@=<b>Ward"}
        assert not any(zone["tip"].startswith("@@") for zone in page.layer("zones"))
    assert len(list(page.visit())) >= 3
