"""A release in pieces equals the same release in memory."""

import gzip
import os
import re
import shutil
import signal
from types import SimpleNamespace

import dask
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, SchedulerPlugin
from makers import MONDAY, Village, districts, make_review, rides
from releases import LATER, approve, edit, logged, saved

import riskcore
from riskcore.attacks.trips import narrowing
from riskcore.io import chunks
from riskcore.io.files import open_sheet
from riskcore.review.assessment import assess
from riskcore.review.saved import opened
from riskcore.review.split import cluster
from riskcore.review.split.dealer import Dealer
from riskcore.review.writing import written

LOOSE = {"pi_unique": 1, "pi_guess": 1, "pi_unique_area": 1, "membership": 1}
ZONED = {"trips": {"places": "zones", "k": 4}}
PAPERS = ["report.html", "review.toml", "README.md", "datapackage.json", "zones.geojson"]


def nights(count=6000):
    """Three nights of trips, so that many classes straddle midnight. Some last for days, and one is of 1999."""
    trips = rides(count)
    rng = np.random.default_rng(1)
    trips[["start_time", "end_time"]] += pd.Timedelta(hours=13)
    for name in ("start_time", "end_time"):
        trips[name] += pd.to_timedelta(np.arange(count) % 3, unit="D")
    trips.loc[:19, "end_time"] += pd.to_timedelta(rng.integers(1, 60, 20), unit="h")
    trips.loc[20, "start_time"] = pd.Timestamp("1999-01-01")
    trips.loc[21, "start_x"] = np.nan
    return trips


def on_earth(trips):
    for side in ("start", "end"):
        trips[f"{side}_lat"], trips[f"{side}_lon"] = 53 + trips.pop(f"{side}_y") / 111e3, trips.pop(f"{side}_x") / 67e3
    return trips


def with_clues(trips):
    rng = np.random.default_rng(2)
    lasted_s = (trips["end_time"] - trips["start_time"]).dt.total_seconds()
    km = np.hypot(trips["end_x"] - trips["start_x"], trips["end_y"] - trips["start_y"]) / 1000
    return trips.assign(secs=lasted_s, km=km.round(1), seats=rng.integers(1, 3, len(trips)), tip=rng.random(len(trips)))


def with_vehicles(trips):
    trips = trips.iloc[22:].sort_values("start_time")
    return trips.assign(vehicle=np.arange(len(trips)) % 300)


def named(trips):
    for side in ("start", "end"):
        trips[f"{side}_zone"] = "Zone " + (trips.pop(f"{side}_x") // 700 + 6 * (trips.pop(f"{side}_y") // 1500)).astype(
            str
        )
    return trips


def in_summer_time(trips):
    for name in ("start_time", "end_time"):
        trips[name] = (trips[name] + pd.Timedelta(days=88)).dt.tz_localize("UTC").dt.tz_convert("Europe/Paris")
    return trips


def with_riders(trips):
    return trips.assign(rider=np.random.default_rng(3).integers(400, size=len(trips)))


def counting(dataset, **counts):
    return {dataset: {"form": "counts", "counts": {"zones": True, "period": "day"} | counts}}


RULES = [{"column": "secs", "rule": "bands", "size": 120}, {"column": "tip", "rule": "prefix", "size": 0}]
CASES = {
    "zones": (nights, ZONED, {}),
    "no threshold": (nights, {"trips": {"places": "zones"}}, {}),
    "dropping": (nights, {"trips": ZONED["trips"] | {"widen": False}}, {}),
    "odd windows": (nights, ZONED | {"blur": {"window_min": 50}}, {}),
    "hexagons": (lambda: on_earth(nights()), {"trips": {"places": "hexagons", "k": 3}, "blur": {"radius_m": 500}}, {}),
    "clues": (lambda: with_clues(nights()), {"trips": ZONED["trips"] | {"coarsen": RULES}}, {}),
    "both ends": (lambda: with_clues(nights()), ZONED, {"facts": {"of_trips": "both-ends"}}),
    "vehicles": (lambda: with_vehicles(nights()), ZONED, {}),
    "riders": (lambda: with_riders(nights()), ZONED, {}),
    "named zones": (lambda: named(nights()), ZONED, {}),
    "summer time": (lambda: in_summer_time(nights()), ZONED, {}),
    "a named time zone": (nights, ZONED, {"timezone": "Asia/Kolkata"}),
    "flows": (nights, counting("trips", k=3), {}),
    "flows of riders": (lambda: in_summer_time(with_riders(nights())), counting("trips", k=3), {}),
    "people": (lambda: Village(200, days=14).live().frame(), counting("traces", k=5), {}),
}


def prepared(folder, table, controls, timezone=None, **settings):
    """The signed review of the whole table, and the table in three files by time."""
    dataset, time = ("trips", "start_time") if "start_time" in table else ("traces", "timestamp")
    table = table.sort_values(time, ignore_index=True)
    zones = {} if "start_lat" in table else {"zones": districts(4, 4000 if dataset == "trips" else 8000)}
    path = make_review(folder, {dataset: table} | zones, controls=controls, budget=LOOSE, **settings)
    if timezone:
        edit(
            path,
            lambda review: review.replace(
                inputs=[review.inputs[0].put("layout.timezone", timezone), *review.inputs[1:]]
            ),
        )
    approve(path)
    thirds = np.array_split(table.index, 3)
    files = [saved(table.loc[rows], folder / f"{number}.csv") for number, rows in enumerate(thirds[:2])]
    table.loc[thirds[2]].to_parquet(folder / "2.parquet", index=False)
    return path, [*files, folder / "2.parquet"]


def flat(value, path=""):
    """Each figure by its path. The sentence on what was read says less of data in pieces."""
    if isinstance(value, dict | list | tuple):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return {
            name: leaf for key, item in items if key != "read" for name, leaf in flat(item, f"{path}/{key}").items()
        }
    return {path: round(value, 10) if isinstance(value, float) else value}


def rows_in(folder):
    (path,) = (path for path in folder.iterdir() if path.name not in PAPERS)
    table = pd.read_csv(path, dtype=str) if path.suffix == ".csv" else pd.read_parquet(path)
    return table.sort_values(list(table.columns), ignore_index=True)


def figures_of(result):
    """The verdict's figures. Notes on reading name each file and its rows, so they differ.

    Sightings of one rider can't be added up over days, so only data in memory shows them.
    """
    key = "counts" if result["trips"]["verdict"] == "not assessed" else "trips"
    return flat({name: value for name, value in result[key].items() if name not in ("warnings", "sightings")})


def names_in(folder):
    return sorted(path.name.replace("_v2", "") for path in folder.iterdir())


def assert_as_in_memory(folder, path, in_pieces):
    approve(path, [f"destroyed={logged(folder)[-1]['id']}"])
    in_memory = riskcore.release(path, folder / f"{opened(path)[0].datasets[0]}.csv", folder / "whole")
    assert (in_pieces.verdict, in_memory.verdict) == ("pass", "pass"), in_pieces.warnings
    assert figures_of(in_pieces.figures) == figures_of(in_memory.figures)
    assert names_in(folder / "out") == names_in(folder / "whole")
    pd.testing.assert_frame_equal(rows_in(folder / "out"), rows_in(folder / "whole"))


def what_if_in_pieces(folder, path, files):
    review, workspace, _ = opened(path)
    (reviewed,) = review.of(*review.datasets)
    scratch = folder / "scratch"
    scratch.mkdir()
    workspace.dealer = Dealer(cluster.Workers(scratch), [reviewed], scratch)
    workspace.measures_usefulness = False
    entries = [reviewed.replace(name=file.name, sha256=file.name) for file in files]
    workspace.files |= {(file.name, file.name): workspace.dealer.add(file, file.name) for file in files}
    return assess(review.replace(inputs=[*review.of("zones"), *entries]), workspace).figures()


@pytest.mark.parametrize("case", CASES)
def test_figures_and_rows_equal_those_in_memory(here, monkeypatch, tmp_path, case):
    monkeypatch.setattr(narrowing, "MOST_LEARNT", 2000)
    if case == "vehicles":  # of a vehicle's two trips in one window, the audit takes the upper row for the earlier
        for module in ("drawing", "split.writing"):
            monkeypatch.setattr(
                f"riskcore.review.{module}.generator", lambda *_: SimpleNamespace(permutation=np.arange)
            )
    table, controls, settings = CASES[case]
    path, files = prepared(tmp_path, table(), controls, **settings)
    assert figures_of(what_if_in_pieces(tmp_path, path, files)) == figures_of(riskcore.check_review(path).figures)
    assert_as_in_memory(tmp_path, path, riskcore.release(path, files, tmp_path / "out"))


def without_hashes(path):
    """The rows are shuffled afresh, so a written file's hash is its local."""
    return re.sub("[0-9a-f]{64}", "", path.read_text(encoding="utf-8"))


@pytest.mark.parametrize(
    ("case", "form"), [("clues", "csv"), ("clues", "geoparquet"), ("flows", "csv"), ("people", "csv")]
)
def test_a_long_file_gives_the_folder_that_a_short_one_does(here, monkeypatch, tmp_path, case, form):
    table, controls, settings = CASES[case]
    table = table().dropna()  # a note on rows set aside is of one chunk
    short = tmp_path / "short"
    short.mkdir()
    prepared(short, table, controls, **settings)
    saved(table.rename(columns=str.upper), short / "new.csv")
    long = shutil.copytree(short, tmp_path / "long")
    in_memory = riskcore.release(short / "review.toml", short / "new.csv", short / "out", form=form)
    monkeypatch.setattr(chunks, "BYTES", (long / "new.csv").stat().st_size // 4)
    in_pieces = riskcore.release(long / "review.toml", long / "new.csv", long / "out", form=form)

    assert (in_pieces.verdict, in_pieces.warnings) == ("pass", in_memory.warnings)
    assert flat(in_pieces.figures) == flat(in_memory.figures)
    assert names_in(long / "out") == names_in(short / "out") == sorted([*in_memory.figures["files"], *PAPERS])
    for name in ("README.md", "zones.geojson"):
        assert (long / "out" / name).read_bytes() == (short / "out" / name).read_bytes()
    pd.testing.assert_frame_equal(rows_in(long / "out"), rows_in(short / "out"))
    for name in PAPERS:
        assert without_hashes(long / "out" / name) == without_hashes(short / "out" / name)
    checked = riskcore.check_review(long / "out" / "review.toml")
    assert (checked.verdict, figures_of(checked.figures)) == ("pass", figures_of(in_pieces.figures))


def test_bands_are_labelled_alike_on_a_day_that_has_no_decimals(here, tmp_path):
    trips = nights()[22:].sort_values("start_time", ignore_index=True)
    trips["fare"] = np.where(trips.index == 0, 2.5, trips.index % 10)
    bands = [{"column": "fare", "rule": "bands", "size": 5}]
    path, files = prepared(tmp_path, trips, {"trips": ZONED["trips"] | {"coarsen": bands}})
    assert riskcore.release(path, files, tmp_path / "out").passed
    assert set(rows_in(tmp_path / "out")["fare"]) == {"0 to <5", "5 to <10"}


def test_what_was_written_in_pieces_is_attacked_again(here, monkeypatch, tmp_path):
    """A fault in writing loses each day's last trips, and so takes some classes under k."""
    path, files = prepared(tmp_path, nights(), ZONED)

    def cut_short(*arguments):
        name, data, roles = written(*arguments)
        return name, b"".join(data.splitlines(True)[:1000]), roles

    monkeypatch.setattr("riskcore.review.split.writing.written", cut_short)
    result = riskcore.release(path, files, tmp_path / "out")
    assert (result.verdict, "fewer than 4 trips" in result.figures["trips"]["reason"]) == ("fail", True)
    assert not (tmp_path / "out").exists()


def test_an_accepted_column_keeps_its_shape_over_all_chunks(here, tmp_path):
    """Each file has few enough categories, and all three together have too many."""
    trips = nights().assign(note=["ok", "late"] * 3000)
    path, files = prepared(tmp_path, trips, ZONED, roles={"note": "publish"})
    for number, rows in enumerate(np.array_split(trips.index, 3)):
        notes = [f"{'abc'[number]}{letter}" for letter in "abcdefghij"] * 200
        files[number] = saved(trips.loc[rows].assign(note=notes), tmp_path / f"noted{number}.csv")
    result = riskcore.release(path, files, tmp_path / "out")
    assert (result.verdict, "many more values" in result.figures["trips"]["reason"]) == ("inconclusive", True)


def test_pieces_with_nothing_left_give_their_figures(here, tmp_path):
    path, files = prepared(tmp_path, nights(), {"trips": {"places": "zones", "k": 5000}})
    result = riskcore.release(path, files, tmp_path / "out")
    assert (result.verdict, result.figures["trips"]["published"]) == ("inconclusive", 0)


def test_a_shortfall_spreads_back_over_several_midnights(here, tmp_path):
    """Each trip needs the one that starts with it and the one that ends with it, and the last ends alone."""
    pairs = [(day, day + more) for day in range(4) for more in (0, 1)]
    start, end = (MONDAY + pd.to_timedelta(days, unit="D") for days in zip(*[(0, 0), *pairs][1:], strict=True))
    chain = pd.DataFrame({"start_time": start, "end_time": end, "start_zone": "a", "end_zone": "a"})
    trips = pd.concat([chain, *[chain.assign(start_zone="b", end_zone="b")] * 20])
    path, files = prepared(tmp_path, trips, {"trips": {"k": 2, "widen": False}})
    assert_as_in_memory(tmp_path, path, riskcore.release(path, files, tmp_path / "out"))
    assert set(rows_in(tmp_path / "out")["start_zone"]) == {"b"}


class Kills(SchedulerPlugin):
    """The first worker that is given a day to write."""

    def __init__(self, scheduler):
        self.scheduler = scheduler
        self.killed = False

    def transition(self, key, start, finish, *_, **__):
        if finish == "processing" and str(key).startswith("_write_day") and not self.killed:
            self.killed = True
            os.kill(self.scheduler.tasks[key].processing_on.pid, getattr(signal, "SIGKILL", signal.SIGTERM))


LOOPBACK = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}


def test_a_real_cluster_gives_the_same_and_survives_the_loss_of_a_worker(tmp_path):
    with LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as local:
        kills = Kills(local.scheduler)
        local.scheduler.add_plugin(kills)
        for case in ("people", "clues"):
            folder = tmp_path / case
            folder.mkdir()
            path, files = prepared(folder, CASES[case][0](), CASES[case][1])
            found = riskcore.release(path, files, folder / "out", cluster=local.scheduler_address)
            assert_as_in_memory(folder, path, found)
        files[0].write_text(files[0].read_text().partition("\n")[0])
        with pytest.raises(riskcore.InputError, match="no rows"):
            riskcore.release(path, files[:1], folder / "none", cluster=local.scheduler_address)
    assert kills.killed


def test_a_cluster_with_no_worker_left_is_given_up(monkeypatch, tmp_path):
    monkeypatch.setattr(cluster, "PATIENCE_S", 0.2)
    impatient = dask.config.set({"distributed.comm.timeouts.connect": "3s"})
    with impatient, LocalCluster(n_workers=0, **LOOPBACK) as local, Client(local) as client:
        with pytest.raises(riskcore.InputError, match="has had no worker"):
            list(cluster.Workers(tmp_path, client).map(max, 1, [2]))
        local.scheduler.loop.add_callback(local.scheduler.close)
        with pytest.raises(riskcore.InputError, match="is gone"):
            list(cluster.Workers(tmp_path, client).map(max, 1, [2]))


def test_pieces_are_refused_as_one_file_is(here, cli, tmp_path):
    path, files = prepared(tmp_path, with_clues(nights()), ZONED)
    words = ["release", path, *files, "--out", tmp_path / "out"]
    first = pd.read_csv(files[0])
    saved(first.assign(seats=first["seats"].astype(str).mask(first.index == 5, "ann@example.org")), files[0])
    assert "holds email addresses" in cli(*words).out
    saved(first.assign(phone=1), files[0])
    assert "never classified: phone" in cli(*words).out
    saved(pd.concat(first.assign(end_x=first["end_x"] + 2 * step) for step in range(4)), files[0])
    assert "rows a day" in cli(*words).out
    saved(first, files[0])
    edit(path, lambda review: review.put("budget.pi_unique", 0.09))
    approve(path)
    assert cli(*words).status == 1
    assert [line["stopped_by"] for line in logged(tmp_path)] == ["attacks", "columns", "tolerances", "attacks"]
    assert not [path for path in tmp_path.iterdir() if path.is_dir()]


def test_private_counts_cap_a_person_over_all_files_and_spend_epsilon(here, tmp_path):
    events = Village(300, days=14).live().frame()
    controls = counting("traces", epsilon=50, cap=2, period="all")
    path, files = prepared(tmp_path, events, controls)
    edit(path, lambda review: review.put("budget.epsilon", 50).put("budget.releases", 1))
    assert riskcore.sign_review(path, "The board", LATER, recipient="The council", reason="A test").passed
    assert riskcore.release(path, files, tmp_path / "out").figures["counts"]["epsilon"] == pytest.approx(50)
    assert 560 <= rows_in(tmp_path / "out")["people"].astype(int).sum() <= 600
    assert f"{len(events):,}" not in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert riskcore.check_review(tmp_path / "out" / "review.toml").passed
    assert riskcore.release(path, files, tmp_path / "again").verdict == "fail"


def test_exact_counts_of_strangers_are_not_attacked_together(here, tmp_path):
    path, files = prepared(tmp_path, Village(200, days=21).live().frame(), counting("traces", k=5))
    assert riskcore.release(path, files[:2], tmp_path / "a").passed
    later = Village(200, days=42).live().frame().query("timestamp >= '2024-01-29'")
    later = later.assign(subject="new " + later["subject"])
    files = [saved(later[number::2], tmp_path / f"later{number}.csv") for number in (0, 1)]
    result = riskcore.release(path, files, tmp_path / "b")
    assert (result.passed, any("Together with" in text for text in result.warnings)) == (True, False)


def test_exact_counts_of_the_same_people_are_attacked_together(here, tmp_path):
    path, files = prepared(tmp_path, Village(200, days=21).live().frame(), counting("traces", k=5))
    alone = riskcore.release(path, files[:2], tmp_path / "a")
    later = saved(Village(200, days=42).live().frame().query("timestamp >= '2024-01-29'"), tmp_path / "later.csv")
    found = riskcore.release(path, [later, files[2]], tmp_path / "b")
    assert alone.passed and any("Together with 1 earlier release" in text for text in found.warnings)


@pytest.mark.parametrize("name", ["long.csv", "long.csv.gz", "long.parquet"])
def test_chunks_hold_the_rows_of_the_whole_under_their_own_numbers(monkeypatch, tmp_path, name):
    monkeypatch.setattr(chunks, "ROWS", 70)
    monkeypatch.setattr(chunks, "BYTES", 4000)
    table = rides(400).assign(note=["plain", 'two\n"lines"'] * 200)
    text = ("\ufeffTrips;of May\n\n" + table.to_csv(index=False, sep=";", lineterminator="\r\n") + "\r\n").encode()
    data = {"long.csv": text, "long.csv.gz": gzip.compress(text), "long.parquet": table.to_parquet()}[name]
    (tmp_path / name).write_bytes(data)
    found = [sheet.cells for sheet in chunks.sheets(tmp_path / name, list(table))]
    assert len(found) > 4
    pd.testing.assert_frame_equal(pd.concat(found), open_sheet(name, data, list(table)).cells)
