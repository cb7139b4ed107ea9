"""Releasing new data under a signed review."""

import datetime
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from makers import districts, make_review, payments, visits
from releases import LATER, MASKED, NOISY, ZONED, day, edit, logged, reviewed, saved

import riskcore
from riskcore.review import log


@pytest.fixture
def review(tmp_path):
    return reviewed(tmp_path, {"trips": day(0), "zones": districts(2)}, ZONED)


def test_a_review_of_one_day_releases_a_week_with_its_own_files_gone(cli, tmp_path, review):
    (tmp_path / "trips.csv").unlink()
    week = pd.concat([day(number) for number in range(1, 8)])
    name = "trips_release_2024-01-02_2024-01-08.csv"
    week.iloc[:3, :2] = pd.Timestamp("1999-01-01")
    run = cli("release", review, week.rename(columns=str.upper), "--out", tmp_path / "out", "--json")
    assert (run.status, run.json["files"], run.json["what_if"]) == (0, [name], False)
    written = pd.read_csv(tmp_path / "out" / name)
    assert len(written) > 0.99 * len(week)
    assert written.groupby(["start_zone", "start_time", "window_min"]).size().min() >= 8
    assert "The board" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert cli("check", tmp_path / "out" / "review.toml", "--json").json["trips"] == run.json["trips"]


def test_a_day_may_be_cut_at_any_hour(cli, tmp_path, review):
    night = day(1)
    night[["start_time", "end_time"]] += pd.Timedelta(hours=13)
    assert cli("release", review, night, "--out", tmp_path / "out").status == 0


def shifted(trips):
    trips.loc[: len(trips) // 3, ["start_x", "end_x"]] += 50_000
    return trips


REFUSALS = {
    "not signed": (3, lambda review: review.decided("undecided"), day(1)),
    "'rejected'": (1, lambda review: review.decided("rejected"), day(1)),
    "expired": (
        3,
        lambda review: review.put("decision.next_review", datetime.date(2020, 1, 1)).decided("approved"),
        day(1),
    ),
    "the decision changed": (3, lambda review: review.put("decision.approver", "Another"), day(1)),
    "lapsed: the decision": (3, lambda review: review.put("decision.next_review", None), day(1)),
    "marked approved": (3, lambda review: review.put("decision.signed", {}), day(1)),
    "lapsed: the log": (3, lambda review: review.put("log.id", ""), day(1)),
    "the controls changed": (3, lambda review: review.put("controls.trips.k", 2), day(1)),
    "the tolerances changed": (3, lambda review: review.put("tolerances.rows", 100), day(1)),
    "never classified: phone": (1, None, day(1).assign(phone=1)),
    "lacks the columns end_y": (3, None, day(1).drop(columns="end_y")),
    "1,000 rows a day": (3, None, day(1, 1000)),
    "4,000 rows a day": (3, None, day(1, 4000)),
    "lie elsewhere": (3, None, shifted(day(1))),
    "leaves no rows": (2, None, day(1).assign(start_time="soon")),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_nothing_is_written_unless_all_holds_and_the_try_is_logged(cli, tmp_path, review, message):
    status, change, trips = REFUSALS[message]
    if change:
        edit(review, change)
    run = cli("release", review, trips, "--out", tmp_path / "out")
    assert (run.status, message in run.out + run.err) == (status, True), run
    assert not [path for path in tmp_path.iterdir() if path.is_dir()]
    assert [(bool(line["stopped_by"]), line["files"]) for line in logged(tmp_path)] == [(True, [])]


def test_other_zones_end_the_approval(cli, tmp_path, review):
    saved(districts(4), tmp_path / "zones.csv")
    run = cli("release", review, day(1), "--out", tmp_path / "out")
    assert (run.status, "the files changed" in run.out) == (3, True)


def test_an_export_writes_no_new_data_under_an_old_approval(cli, tmp_path, review):
    saved(day(1), tmp_path / "trips.csv")
    run = cli("export", review, "--out", tmp_path / "out")
    assert (run.status, "riskcore release" in run.out, (tmp_path / "out").exists()) == (3, True, False)


def test_an_approval_from_before_tolerances_is_held_to_its_own_files(cli, tmp_path):
    path = make_review(tmp_path, {"ledger": payments()}, controls={"ledger": {"pseudonyms": "totals", "k": 3}})
    edit(path, lambda review: review.decided("approved"))
    assert cli("release", path, payments(900, seed=1), "--out", tmp_path / "out").status == 3
    assert cli("release", path, payments(seed=1), "--out", tmp_path / "out").status == 0


def test_a_retry_is_visible_and_the_log_only_grows(cli, tmp_path, review):
    assert cli("release", review, day(1, 4000), "--out", tmp_path / "out").status == 3
    before = (tmp_path / log.NAME).read_bytes()
    assert riskcore.sign_review(review, "The board", LATER, rows_within=3).passed
    assert "refused 1 time before" in cli("release", review, day(1, 4000), "--out", tmp_path / "out").err
    assert "refused 1 time before" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert (tmp_path / log.NAME).read_bytes().startswith(before)
    assert [line["verdict"] for line in logged(tmp_path)] == ["inconclusive", "pass"]


def test_each_release_has_a_name_of_its_own(tmp_path, review):
    names = [
        riskcore.release(review, saved(day(n), tmp_path / f"{n}.csv"), tmp_path / out)
        for n, out in zip((1, 2, 2), "abc", strict=True)
    ]
    assert [one.figures["files"] for one in names] == [
        [f"trips_release_2024-01-{end}.csv"] for end in ("02", "03", "03_v2")
    ]


def test_under_noise_a_name_tells_nothing_of_the_source(tmp_path):
    path = reviewed(tmp_path, {"trips": day(0), "zones": districts(2)}, NOISY)
    found = riskcore.release(path, saved(day(1), tmp_path / "new.csv"), tmp_path / "out")
    assert found.figures["files"] == [f"trips_counts_{datetime.date.today()}.csv"]


def test_rows_that_are_set_aside_are_warned_of(cli, tmp_path, review):
    trips = day(1, 2400)
    run = cli(
        "release", review, trips.assign(end_x=trips["end_x"].mask(trips.index % 6 == 0)), "--out", tmp_path / "out"
    )
    assert (run.status, "400" in run.err, "set aside" in run.err) == (0, True, True)


@pytest.mark.parametrize("controls", [ZONED, MASKED])
def test_files_that_overlap_are_refused(cli, tmp_path, here, controls):
    path = reviewed(tmp_path, {"trips": day(0), "zones": districts(2)}, controls)
    trips = day(1)
    run = cli("release", path, trips[:1100], trips[1000:], "--out", tmp_path / "out")
    assert (run.status, "About 4.8 % of the trips are given twice" in run.out) == (3, True), run
    assert cli("release", path, trips[:1000], trips[1000:], "--out", tmp_path / "out").status == 0


def day_first(trips):
    return trips.assign(**{name: trips[name].dt.strftime("%d/%m/%Y %H:%M") for name in ("start_time", "end_time")})


def test_new_files_are_read_as_the_signed_ones_were(cli, tmp_path):
    path = reviewed(tmp_path, {"trips": day_first(day(20)), "zones": districts(2)}, ZONED)
    run = cli("release", path, day_first(day(32)), "--out", tmp_path / "out", "--json")
    assert run.json["files"] == ["trips_release_2024-02-02.csv"]
    run = cli("release", path, day_first(day(33)), "--out", tmp_path / "next", "--json")
    assert run.json["files"] == ["trips_release_2024-02-03.csv"]


def test_a_spelling_that_was_never_signed_gets_advice_that_release_can_follow(cli, tmp_path, review):
    run = cli("release", review, day_first(day(1)), "--out", tmp_path / "out")
    assert (run.status, "--" in run.err, "as the reviewed files did" in run.err) == (2, False, True)


def noted(trips, *odd):
    notes = pd.Series(["ok", "late"] * (len(trips) // 2))
    notes[: len(odd)] = odd
    return trips.assign(note=notes)


@pytest.mark.parametrize("files", [1, 2])
def test_an_accepted_column_must_keep_its_shape(cli, tmp_path, here, files):
    path = reviewed(tmp_path, {"trips": noted(day(0)), "zones": districts(2)}, ZONED, roles={"note": "publish"})
    remarks = [f"the rider with the red coat lost key {n} again" for n in range(10)]
    for out, (first, odd, status) in enumerate([(1, remarks, 3), (3, ["early"] * 50, 0)]):
        tables = [noted(day(first + n), *odd) for n in range(files)]
        run = cli("release", path, *tables, "--out", tmp_path / str(out))
        assert (run.status, "'note' is not as it was signed" in run.out) == (status, bool(status)), run


def test_one_heavy_contributor_does_not_decide_whether_private_counts_go_out(cli, tmp_path):
    events = visits(3000)
    path = reviewed(tmp_path, {"traces": events}, {"traces": {"form": "counts", "counts": {"epsilon": 1}}})
    moments = events["timestamp"].min() + pd.to_timedelta(np.arange(20_000) * 10, "s")
    heavy = pd.DataFrame({"subject": "busy", "zone": "Z11", "timestamp": moments})
    assert cli("release", path, pd.concat([events, heavy]), "--out", tmp_path / "out").status == 0
    assert cli("release", path, visits(9000), "--out", tmp_path / "more").status == 3


def test_counts_between_stated_days_take_new_ones(cli, tmp_path):
    counts = NOISY["trips"]["counts"] | {"period": "day", "first_day": "2024-01-01", "last_day": "2024-01-01"}
    path = reviewed(tmp_path, {"trips": day(0), "zones": districts(2)}, {"trips": {"form": "counts", "counts": counts}})
    words = ["release", path, day(1), "--out", tmp_path / "out"]
    assert "--first-day" in cli(*words).err
    assert cli(*words, "--first-day", "2024-01-02", "--last-day", "2024-01-03").status == 0
    assert set(pd.read_csv(tmp_path / "out" / "trips_counts_2024-01-02_2024-01-03.csv")["period"]) == {
        "2024-01-02",
        "2024-01-03",
    }


@pytest.mark.parametrize("language", ["sh", "python"])
def test_the_guide_works_as_written(tmp_path, monkeypatch, capsys, language):
    root = Path(__file__).parent.parent
    guide = (root / "docs" / "releases.md").read_text(encoding="utf-8")
    code = "".join(re.findall(rf"(?s)```{language}\n(.*?)```", guide))
    shutil.copytree(root / "sample_data", tmp_path / "sample_data")
    sample = tmp_path / "sample_data" / "synthetic_trips.parquet"
    trips = pd.read_parquet(sample)
    trips.filter(regex="^(start|end)_").nsmallest(4000, "start_time").to_parquet(sample, index=False)  # for speed
    monkeypatch.chdir(tmp_path)
    if language == "python":
        exec(code, {})
        assert re.fullmatch(r"pass \['trips_release_[\d_-]+\.csv'\]\n", capsys.readouterr().out)
        return
    monkeypatch.setenv("PYTHONPATH", str(root))
    subprocess.run(["bash", "-ec", f'riskcore() {{ "$0" -m riskcore "$@"; }}\n{code}', sys.executable], check=True)
    assert len(pd.read_csv(next(Path("public").glob("trips_release_*.csv")))) > 1000
