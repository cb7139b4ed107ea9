"""Layouts that publishers use give the trips or traces that the plain layout gives."""

import gzip
import io
import json
import zipfile

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely
from makers import MONDAY, districts, read, rides

from riskcore import InputError
from riskcore.io.parts import File
from riskcore.kinds.recognition import file_kind_of

LOCAL = rides(60, hours=16).sort_values("start_time", ignore_index=True)
LOCAL.loc[59, ["start_time", "end_time"]] = MONDAY + pd.to_timedelta([86_101, 86_900], unit="s")  # past midnight
TIMES = LOCAL[["start_time", "end_time"]]
PLACES = pd.DataFrame(
    {
        f"{side}_{axis}": (origin + LOCAL[f"{side}_{source}"] / 1e5).round(6)
        for side in ("start", "end")
        for axis, source, origin in (("lat", "y", 51), ("lon", "x", 1))
    }
)
PLAIN = TIMES.join(PLACES)
LASTED = TIMES["end_time"] - TIMES["start_time"]
SECONDS = LASTED.dt.total_seconds().astype(int)
ENDS = PLACES[["start_lon", "start_lat", "end_lon", "end_lat"]].to_numpy().reshape(-1, 2, 2)
STARTED = PLAIN.drop(columns="end_time")


def clocks(form="%H:%M:%S"):
    return {name: TIMES[name].dt.strftime(form) for name in TIMES}


def mds(version):
    trips = []
    for (started, ended), (start, end) in zip(
        TIMES.to_numpy("datetime64[ms]").astype(int).tolist(), ENDS.tolist(), strict=True
    ):
        trip = {"trip_id": f"t{started}", "start_time": started, "end_time": ended, "provider_name": "Wheels"}
        if version == 2:
            trip |= {
                "start_location": {"lat": start[1], "lng": start[0]},
                "end_location": {"lat": end[1], "lng": end[0]},
            }
        else:
            points = [
                {"type": "Feature", "properties": {"timestamp": at}, "geometry": {"type": "Point", "coordinates": xy}}
                for at, xy in ((ended, end), (started, start))
            ]
            trip["route"] = {"type": "FeatureCollection", "features": points}
        trips.append(trip)
    return trips


def zipped(**members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, text in members.items():
            archive.writestr(name.replace("_", "."), text)
    return buffer.getvalue()


def as_lines():
    frame = geopandas.GeoDataFrame(TIMES.astype(str), geometry=shapely.linestrings(ENDS), crs=4326)
    return frame.to_json(drop_id=True)


PAST_24 = clocks()["end_time"].mask(TIMES.index == 59, "24:08:20")
LAYOUTS = {
    "seconds.csv": STARTED.assign(trip_seconds=SECONDS),
    "no unit.csv": STARTED.assign(tripduration=SECONDS),
    "minutes.csv": STARTED.assign(**{"Duration (min)": (SECONDS / 60).round(3)}),
    "minutes with commas.csv": STARTED.assign(duration=(SECONDS / 60).round(3)).to_csv(
        sep=";", decimal=",", index=False
    ),
    "milliseconds.csv": STARTED.assign(duration_ms=1000 * SECONDS),
    "clocked.csv": STARTED.assign(ride_length=LASTED.astype(str).str[7:]),
    "timedelta.csv": STARTED.assign(duration=LASTED),
    "one date.csv": PLAIN.assign(date="01 Jan 2024", **clocks()),
    "one date, am and pm.csv": PLAIN.assign(**{"Service Day": "2024-01-01"}, **clocks("%I:%M:%S %p")),
    "start date.csv": PLAIN.assign(start_date="2024-01-01", **clocks()),
    "past 24.csv": PLAIN.assign(date="2024-01-01", **clocks() | {"end_time": PAST_24}),
    "past 24, two dates.csv": PLAIN.assign(
        start_date="2024-01-01", end_date="2024-01-01", **clocks() | {"end_time": PAST_24}
    ),
    "departure.csv": PLAIN.rename(columns={"start_time": "Departure", "end_time": "Return"}),
    "dispatch.csv": pd.DataFrame({"dispatch_lat": 50.5, "dispatch_lon": 0.5, "total_lat": 2.5}, PLAIN.index).join(
        PLAIN
    ),
    "multipoint.csv": TIMES.assign(geom=shapely.to_wkt(shapely.multipoints(ENDS))),
    "line.csv": TIMES.assign(path=["SRID=4326;" + wkt.lower() for wkt in shapely.to_wkt(shapely.linestrings(ENDS))]),
    "lines.geojson": as_lines(),
    "mds 2.json": json.dumps({"version": "2.0.0", "trips": mds(2)}, indent=2),
    "mds 1.json": json.dumps({"version": "1.2.0", "data": {"trips": mds(1)}, "links": {"next": None}}),
    "list.json": ("\ufeff" + json.dumps(mds(2))).encode("utf-16-le"),
    "lines.jsonl": "\r\n".join(map(json.dumps, mds(2))) + "\r\n\r\n",
    "lines.json": "\n".join(map(json.dumps, mds(1))),
    "lines.ndjson.gz": gzip.compress("\n".join(map(json.dumps, mds(2))).encode()),
    **{f"pandas {how}.json": PLAIN.to_json(orient=how, date_format="iso") for how in ("columns", "records", "split")},
    "trips.zip": zipped(trips_csv=PLAIN.to_csv(index=False)),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_each_layout_gives_the_same_trips(name):
    content = LAYOUTS[name]
    content = content.to_csv(index=False) if isinstance(content, pd.DataFrame) else content
    file = File.open(name, content.encode() if isinstance(content, str) else content)
    assert file_kind_of(file.sheet) == "trips"
    trips = file.table("trips", file.entry("trips").layout)
    assert (trips.intake.doubts, trips.intake.unread_cells, file.sheet.unread) == ((), (), ())
    for end, plain in zip(trips.ends, read(PLAIN, "trips").ends, strict=True):
        assert np.array_equal(end.time, plain.time)
        assert end.positions.distance_m(plain.positions).max() < 0.01


def test_a_duration_with_a_point_for_its_thousands_is_asked_about():
    table = STARTED.assign(duration_s=["1.351", *["216"] * (len(STARTED) - 1)])
    with pytest.raises(InputError, match="decimal or for thousands"):
        read(table, "trips")
    trips = read(table, "trips", decimal=",")
    assert set(trips.end.time - trips.start.time) == {216, 1351}


def test_a_duration_that_could_be_seconds_or_minutes_is_asked_about():
    table = STARTED.assign(duration=100)
    with pytest.raises(InputError, match="'duration': are these seconds or minutes"):
        read(table, "trips")
    trips = read(table, "trips", unit_s=60)
    assert set(trips.end.time - trips.start.time) == {6000}


def test_a_finished_file_with_durations_is_attacked_in_the_windows_of_its_starts(cli):
    trips = rides(3000)
    zones = {f"{side}_zone": np.where(trips[f"{side}_x"] > 2000, "East", "West") for side in ("start", "end")}
    table = pd.DataFrame(
        {"start_time": trips["start_time"].dt.floor("h"), **zones, "trip_seconds": 60 * (trips.index % 20)}
    )
    assert (
        cli("trips", table, "--window-min", 60, "--confirm", "not-copies", "--json").json["risk"]["picked_out"] < 0.01
    )


def test_trips_with_no_end_time_can_be_counted_and_not_published(cli):
    table = rides(3000).drop(columns="end_time")
    assert cli("counts", table, "--zones", districts(2), "--epsilon", 1).status == 0
    refused = cli("trips", table, "--zones", districts(2), "--window-min", 60, "--apply")
    assert (refused.status, "when a trip ends" in refused.err) == (2, True)


def test_points_between_the_ends_stop_a_finished_file(cli):
    lines = shapely.linestrings(np.stack([ENDS[:, 0], ENDS.mean(axis=1), ENDS[:, 1]], axis=1))
    table = TIMES.assign(route=shapely.to_wkt(lines))
    assert "points between the two ends" in read(table, "trips").intake.unread_cells[0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"version": "2.0.0", "note": "x"}', "sound JSON, but holds no list of records"),
        ('{"version": "2.0.0", "trips": []}', "no rows of data"),
        ('[{"a": 1},\n {"a": 2,}]', "line 2, character"),
        ('{"a": 1}\n\n{"a": 2}\n{"a": ', "line 4, character"),
        (" ", "is empty"),
    ],
)
def test_a_refusal_of_json_names_its_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        File.open("trips.json", text.encode())


def test_members_beside_the_records_are_named_as_not_read():
    file = File.open("trips.json", json.dumps({"trips": mds(2), "riders": [{"name": "x"}]}).encode())
    assert file.sheet.unread == ("the JSON member 'riders'",)


def gpx(tag="trkpt", extra=""):
    points = "".join(
        f'<{tag} lon="0.5" lat="51.{n:02}"><time>2024-06-13T08:{n:02}:07Z</time>{extra}</{tag}>' for n in range(30)
    )
    return f'<?xml version="1.0"?>\n<gpx xmlns="http://www.topografix.com/GPX/1/0"><trk><trkseg>{points}</trkseg></trk></gpx>'


@pytest.mark.parametrize("text", [gpx(), "\n" + gpx("wpt"), gpx(extra="<extensions><a:speed>1</a:speed></extensions>")])
def test_a_gpx_file_is_one_persons_trace(text):
    traces = read(text, "traces", "walk.gpx")
    assert (list(traces.subjects.categories), traces.positions.y[29], traces.time[1] - traces.time[0]) == (
        ["walk"],
        51.29,
        60,
    )


def test_several_gpx_files_are_not_taken_for_a_crowd_unasked(cli, tmp_path):
    paths = [tmp_path / f"day {n}.gpx" for n in range(60)]
    for path in paths:
        path.write_text(gpx())
    flags = "--zones", "h3:3", "--epsilon", 1, "--cap", 1
    assert "--confirm a-person-each" in cli("counts", *paths, *flags).out
    assert cli("counts", *paths, *flags, "--confirm", "a-person-each").status == 0


def test_gpx_reads_no_other_file(tmp_path):
    (other := tmp_path / "other.txt").write_text("canary")
    text = gpx(extra="<name>&x;</name>").replace("<gpx", f'<!DOCTYPE gpx [<!ENTITY x SYSTEM "{other.as_uri()}">]><gpx')
    assert "canary" not in File.open("walk.gpx", text.encode()).sheet.cells.to_csv()


STATIONS = pd.DataFrame(
    {
        "id": [7, 8, 9, 10],
        "name": ["Dock", "Hill", "Park", "Mill"],
        "latitude": 51 + np.arange(4) / 500,
        "longitude": 1.0,
    }
)


def between_stations():
    trips = rides(3000)[["start_time", "end_time"]]
    start, end = np.random.default_rng(0).integers(7, 11, (2, len(trips)))
    return trips.assign(from_station_id=start, to_station_id=end)


def exported(cli, tmp_path, *arguments):
    assert cli(*arguments, "--save", tmp_path / "r.toml").status == 0
    done = cli("export", tmp_path / "r.toml", "--out", tmp_path / "out", "--json")
    assert done.status == 0, done.out
    return pd.read_csv(tmp_path / "out" / done.json["files"][0], dtype=str)


def test_a_table_of_stations_gives_the_trips_their_positions(cli, tmp_path):
    flags = "--zones", STATIONS, "--radius-m", 300, "--window-min", 60, "--apply"
    release = exported(cli, tmp_path, "trips", between_stations(), *flags)
    assert (len(release), release["start_lat"].astype(float).between(50.997, 51.009).all()) == (3000, True)


def test_stations_can_be_the_zones_and_trips_from_unlisted_ones_are_accounted_for(cli, tmp_path):
    trips = between_stations()
    trips.loc[:9, "to_station_id"] = 99
    arguments = "trips", trips, "--zones", STATIONS, "--window-min", 60, "--apply"
    assert "10 rows set aside, a station that" in cli(*arguments).err
    release = exported(cli, tmp_path, *arguments)
    assert (
        release["start_zone"].value_counts().to_dict()
        == trips["from_station_id"][10:].astype(str).value_counts().to_dict()
    )


@pytest.mark.parametrize("codes", [[1, 2, 3, 4], ["0601", "0602", "0603", "0604"]])
def test_zones_are_matched_by_the_column_that_fits(cli, codes):
    zones = districts(2).assign(OBJECTID=[4, 3, 2, 1], LocationID=codes)
    start, end = np.random.default_rng(0).choice([int(code) for code in codes], (2, 3000))
    trips = rides(3000)[["start_time", "end_time"]].assign(PULocationID=start, DOLocationID=end)
    counted = cli("counts", trips, "--zones", zones, "--epsilon", 1, "--json").json
    assert (counted["cells"], counted["delta"]) == (25, 0)
    assert "named by 'LocationID'" in cli("read", trips, zones).out


def test_labels_that_no_polygon_has_are_said_to_be_so(cli):
    assert (
        "None of the zones in"
        in cli("trips", between_stations(), "--zones", districts(), "--window-min", 60, "--apply").err
    )
