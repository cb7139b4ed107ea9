"""What is written, where, and what the exit status says when something goes wrong on the way."""

import csv
import io
import os
import subprocess
import sys
from pathlib import Path

import geopandas
import pandas as pd
import pytest
from makers import Village, draft, make_review, payments, people

from riskcore.core import compiled
from riskcore.review.drawing import rehearsal

WIDE = {"blur": {"radius_m": 800}}
TOTALS = {"ledger": {"pseudonyms": "totals", "k": 3}}


def command(*words, **options):
    return subprocess.run([sys.executable, *map(str, words)], check=False, cwd=Path(__file__).parent.parent, **options)


@pytest.fixture
def review(tmp_path):
    return make_review(tmp_path, {"ledger": payments()}, controls=TOTALS)


@pytest.mark.parametrize("form", ["gpkg", "geoparquet"])
def test_columns_that_a_map_file_keeps_for_itself_are_written(cli, tmp_path, form):
    names = ["geom", "geometry", "Kind", "kind", "fid", "riskcore_row"]
    points = people(800).drop(columns="age").assign(**{name: lambda t, name=name: t["sex"] + name for name in names})
    path = make_review(tmp_path, {"points": points}, dict.fromkeys(names, "publish"), controls=WIDE)
    assert cli("export", path, "--out", tmp_path / "out", "--format", form).status == 0
    read = geopandas.read_file if form == "gpkg" else geopandas.read_parquet
    written = read(next((tmp_path / "out").glob("points_release.*"))).query("sex == 'f'").iloc[0]
    assert {f"f{name}" for name in names} <= set(map(str, written))


@pytest.mark.parametrize("text", ["=1+1", "a\r=1+1", "a;=1+1", "a\t@SUM(1)", "a\n -1+1", 'a;"=1+1'])
def test_no_cell_becomes_a_formula_whatever_a_spreadsheet_splits_on(cli, tmp_path, text):
    points = people(800).drop(columns="age").assign(sex=lambda t: t["sex"].replace("f", text))
    path = tmp_path / "review.toml"
    points.to_parquet(tmp_path / "points.parquet")
    cli("join", tmp_path / "points.parquet", "--radius-m", 800, "--apply", "--save", path)
    run = cli("export", path, "--out", tmp_path / "out", "--json")
    assert run.json["join"]["curve"][-1]["targets_with_no_candidate"] == 0
    written = (tmp_path / "out" / "points_release.csv").read_bytes().decode()
    for separator in ",;\t":
        cells = [cell for row in csv.reader(io.StringIO(written, newline=""), delimiter=separator) for cell in row]
        assert [cell for cell in cells if "1+1" in cell or "SUM" in cell]
        assert not [cell for cell in cells if cell.strip().startswith(("=", "@", "-1+"))]


def test_an_empty_folder_is_written_into_and_keeps_its_mode(cli, tmp_path, review, monkeypatch):
    (out := tmp_path / "private").mkdir(0o700)
    before = out.stat()
    monkeypatch.chdir(out)
    assert cli("export", review, "--out", ".").status == cli("check", "review.toml").status == 0
    assert (out.stat().st_ino, out.stat().st_mode) == (before.st_ino, before.st_mode)


def test_a_folder_that_cannot_be_written_is_refused_before_any_work(cli, tmp_path, review):
    (tmp_path / "ledger.csv").unlink()
    assert "Cannot write" in cli("export", review, "--out", tmp_path / "no" / "such").err


def test_a_closed_pipe_is_no_verdict(review):
    reader, writer = os.pipe()
    os.close(reader)
    assert command("-m", "riskcore", "check", review, stdout=writer, stderr=writer).returncode not in (0, 1, 3)
    os.close(writer)


def test_a_failure_to_load_is_no_verdict(review):
    broken = "import sys; sys.modules['scipy'] = None; from riskcore.cli import main; main()"
    done = command("-c", broken, "check", review, capture_output=True, text=True)
    assert (done.returncode, "no verdict" in done.stderr) == (2, True)


def test_a_windows_1252_console_gets_the_verdict(tmp_path):
    path = make_review(tmp_path, {"ledger": payments()}, controls=TOTALS, title="Ελλάδα €")
    done = command(
        "-m", "riskcore", "check", path, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"}
    )
    assert (done.returncode, "€: PASS" in done.stdout.decode("cp1252")) == (0, True)


def test_a_kernel_runs_where_it_cannot_be_cached():
    assert compiled.kernel(eval("lambda x: x + 1"))(1) == 2  # with no file, as with a read-only one, there is no cache


def test_a_deeply_nested_review_is_bad_input(cli, tmp_path):
    (tmp_path / "deep.toml").write_text("a = " + "[" * 100_000)
    assert "nested too deeply" in cli("check", tmp_path / "deep.toml").err


def test_a_part_of_a_finished_file_that_was_not_read_stops_a_pass(cli, tmp_path):
    with pd.ExcelWriter(path := tmp_path / "ledger.xlsx") as book:
        payments(buyers=1).to_excel(book, sheet_name="Payments", index=False)
        pd.DataFrame({"key": ["s0 is Acme"]}).to_excel(book, sheet_name="Key", index=False)
        book.sheets["Key"].sheet_state = "hidden"
    words = ["graph", path, "--knows", "buyers", "--accept", "date", "--accept", "amount"]
    run = cli(*words)
    assert (run.status, "'Key'" in run.out, cli(*words, "--apply").status) == (3, True, 0)


def test_a_second_geometry_is_a_position(cli, tmp_path):
    town = people(800)
    at = geopandas.points_from_xy(town["x"] / 70_000, 50 + town["y"] / 111_000, crs=4326)
    geopandas.GeoDataFrame({"home": at, "end": at[::-1]}, geometry="home").to_parquet(path := tmp_path / "a.parquet")
    assert "'end lon' holds a second position" in cli("join", path, "--radius-m", 800, "--apply").err


def test_an_export_keeps_the_clock_that_its_source_s_offsets_show():
    events = Village(30).live().frame()
    events["date"], events["time"] = events["timestamp"].dt.date, events.pop("timestamp").dt.strftime("%H:%M-06:00")
    made = draft({"traces": events})
    written = pd.read_csv(io.BytesIO(rehearsal(made.review, made.workspace, 0).files["traces_release.csv"]))["date"]
    assert set(written.str[-6:]) == {"-06:00"}
    assert sorted(written.str[11:13]) == sorted(events["time"].str[:2])
