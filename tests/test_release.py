"""Signing, and releasing new data under a signed review."""

import datetime
import json
import multiprocessing
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from makers import Village, districts, make_review, payments, rides

import riskcore
from riskcore.review import log, signing
from riskcore.review.file import from_toml, to_toml
from riskcore.review.saved import opened

LATER = datetime.date.today() + datetime.timedelta(days=400)
ZONED = {"trips": {"places": "zones", "k": 8}, "blur": {"window_min": 60}}
NOISY = {"trips": {"form": "counts", "counts": {"zones": True, "epsilon": 1}}}


def day(number, count=2000):
    trips = rides(count, seed=number)
    trips[["start_time", "end_time"]] += pd.Timedelta(days=number)
    return trips


def reviewed(folder, tables, controls, **settings):
    path = make_review(folder, tables, controls=controls, **{"budget": {"strict": True}} | settings)
    assert riskcore.sign_review(path, "The board", LATER).figures["signed"]
    return path


def edit(path, change):
    path.write_text(to_toml(change(from_toml(path.read_bytes(), path.name))), encoding="utf-8")


def logged(folder):
    return [json.loads(line) for line in (folder / log.NAME).read_text().split("\n") if line]


def saved(table, path):
    table.to_csv(path, index=False)
    return path


@pytest.fixture
def review(tmp_path):
    return reviewed(tmp_path, {"trips": day(0), "zones": districts(2)}, ZONED)


@pytest.fixture
def noisy(tmp_path):
    return reviewed(tmp_path, {"trips": day(0), "zones": districts(2)}, NOISY, budget={"releases": 2})


def test_the_command_signs_as_the_app_does(cli, tmp_path):
    path = make_review(tmp_path, {"trips": day(0), "zones": districts(2)}, controls=ZONED)
    review, workspace, _ = opened(path)
    in_the_app = review.put("decision.approver", "Ann").put("decision.next_review", LATER)
    assert cli("sign", path, "--approver", "Ann", "--next-review", LATER).status == 0
    assert opened(path)[0] == signing.decided(in_the_app, workspace, "approved")
    assert opened(path)[0].reviewed["trips"].rows_per_day == 2000


def test_what_does_not_pass_is_signed_only_with_its_risks_and_never_released(cli, tmp_path):
    path = make_review(tmp_path, {"trips": day(0)}, controls={"blur": {"radius_m": 10}})
    words, before = ["sign", path, "--approver", "Ann", "--next-review", LATER], path.read_bytes()
    assert (cli(*words).status, cli(*words[:-1], "2020-01-01").status, path.read_bytes()) == (1, 2, before)
    assert cli(*words, "--accepted-risks", "All", "--json").json["signed"]
    assert cli("release", path, day(1), "--out", tmp_path / "out").status == 1
    assert not (tmp_path / "out").exists()


def test_a_review_of_one_day_releases_a_week_with_its_own_files_gone(cli, tmp_path, review):
    (tmp_path / "trips.csv").unlink()
    week = pd.concat([day(number) for number in range(1, 8)])
    week.iloc[:3, :2] = pd.Timestamp("1999-01-01")
    run = cli("release", review, week.rename(columns=str.upper), "--out", tmp_path / "out", "--json")
    assert (run.status, run.json["files"], run.json["what_if"]) == (0, ["trips_release.csv"], False)
    written = pd.read_csv(tmp_path / "out" / "trips_release.csv")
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
    "expired": (3, lambda review: review.put("decision.next_review", datetime.date(2020, 1, 1)), day(1)),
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
    assert (run.status, "riskcore release" in run.out, os.listdir(tmp_path / "out")) == (3, True, ["report.html"])


def test_an_approval_from_before_tolerances_is_held_to_its_own_files(cli, tmp_path):
    path = make_review(tmp_path, {"ledger": payments()}, controls={"ledger": {"k": 3, "treatment": "drop-edges"}})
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


def test_the_same_trips_get_no_second_mask(cli, tmp_path):
    path = reviewed(tmp_path, {"trips": day(0)}, {"blur": {"radius_m": 1500, "window_min": 240}})
    assert [cli("release", path, day(n), "--out", tmp_path / f"{out}").status for out, n in enumerate((1, 2, 1))] == [
        0,
        0,
        3,
    ]


def test_epsilon_adds_up_under_any_name_and_a_refusal_spends_none(cli, tmp_path, noisy):
    (copy := tmp_path / "copy.toml").write_bytes(noisy.read_bytes())
    assert cli("release", noisy, day(1, 9000), "--out", tmp_path / "0").status == 3
    runs = [cli("release", path, day(n), "--out", tmp_path / f"{n}") for n, path in enumerate([noisy, noisy, copy], 1)]
    assert ([run.status for run in runs], "ε = 3" in runs[2].out) == ([0, 0, 1], True)
    assert [line["epsilon"] for line in logged(tmp_path)] == [None, 1, 1, None]
    assert not (tmp_path / "3").exists()


def test_runs_at_once_share_neither_epsilon_nor_a_folder(tmp_path, noisy):
    def run(number, out):
        try:
            return riskcore.release(noisy, saved(day(number), tmp_path / f"{number}.csv"), tmp_path / out).verdict
        except riskcore.InputError:
            return "taken"

    with ThreadPoolExecutor(3) as pool:
        assert sorted(pool.map(run, (1, 2), "aa")) == ["pass", "taken"]
        assert sorted(pool.map(run, (3, 4, 5), "bcd")) == ["fail", "fail", "pass"]
    assert sum(line["epsilon"] or 0 for line in logged(tmp_path)) == 2


@pytest.mark.skipif(not hasattr(os, "fork"), reason="It forks, to spare the imports.")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize(("owner", "name"), [(Path, "write_bytes"), (log.Log, "add"), (Path, "rename")])
def test_a_kill_leaves_no_release_and_the_next_run_makes_it(tmp_path, owner, name):
    path = reviewed(tmp_path, {"trips": day(0)}, {"blur": {"radius_m": 1500, "window_min": 240}})
    new = saved(day(1), tmp_path / "new.csv")

    def killed():
        setattr(owner, name, lambda *_: os._exit(9))
        riskcore.release(path, new, tmp_path / "out")

    (child := multiprocessing.get_context("fork").Process(target=killed, daemon=True)).start()
    child.join(120)
    assert (child.exitcode, (tmp_path / "out").exists()) == (9, False)
    with (tmp_path / log.NAME).open("ab") as file:
        file.write(b'\n{"date":"2026-')
    assert riskcore.release(path, new, tmp_path / "out").passed
    assert not list(tmp_path.glob(".riskcore-work-*"))


def test_people_who_recur_are_attacked_across_releases(cli, tmp_path):
    """Two people meet three times in each period, which is chance in one and evidence in two."""
    village = Village(150, days=84).live()
    for first in (0, 28, 56):
        for who in (0, 1):
            village.add(who, [20_000, 0], (first + np.array([3, 12, 22])) * 1440 + [700, 800, 900])
    events = village.frame()
    months = [
        its for _, its in events.groupby((events["timestamp"] - pd.Timestamp("2024-01-01")).dt.days.clip(0, 83) // 28)
    ]
    path = reviewed(tmp_path, {"traces": months[0]}, {"blur": {"radius_m": 100}}, budget={})
    first, second = (saved(month, tmp_path / f"{number}.csv") for number, month in enumerate(months[:2]))
    assert cli("release", path, first, "--out", tmp_path / "a").status == 0
    run = cli("release", path, second, "--out", tmp_path / "b")
    assert (run.status, "Together with 1 earlier release" in run.out) == (1, True), run
    strangers = saved(months[1].assign(subject="new " + months[1]["subject"]), tmp_path / "strangers.csv")
    assert cli("release", path, strangers, "--out", tmp_path / "b").status == 0
    first.unlink(), (tmp_path / "traces.csv").unlink()
    assert "is gone or changed" in cli("release", path, second, "--out", tmp_path / "c").out


def paid_monthly(month, spelt="Firm {} Ltd"):
    """Each has a speciality of its own at one buyer, and shares its second buyer with others, who change monthly."""
    rows = [(spelt.format(n), "Hall", f"trade {n}") for n in range(16)]
    rows += [(spelt.format(n), f"School {n % 4 if month == 1 else n // 4}", "meals") for n in range(16)]
    return pd.DataFrame(rows, columns=["supplier", "buyer", "category"]).assign(date=f"2024-0{month}-15", amount=500)


@pytest.mark.parametrize(
    ("spelt", "controls", "status"),
    [
        ("FIRM {} Limited", {}, 1),
        ("Stranger {}", {}, 0),
        ("Firm {} Ltd", {"withhold_categories": True}, 0),
        ("Firm {} Ltd", {"pseudonyms": "row"}, 0),
    ],
)
def test_suppliers_with_twins_each_month_stand_alone_once_their_months_are_linked(
    cli, tmp_path, spelt, controls, status
):
    path = reviewed(tmp_path, {"ledger": paid_monthly(1)}, {"ledger": controls}, budget={})
    assert cli("release", path, tmp_path / "ledger.csv", "--out", tmp_path / "a").status == 0
    run = cli("release", path, paid_monthly(2, spelt), "--out", tmp_path / "b")
    assert (run.status, "100 % of one release's spend" in run.out) == (status, bool(status)), run
    assert (tmp_path / "b").exists() != bool(status)


def test_exact_counts_of_the_same_period_are_subtracted(cli, tmp_path):
    exact = {"trips": {"form": "counts", "counts": {"zones": True, "period": "day", "k": 5}}}
    path = reviewed(tmp_path, {"trips": day(0), "zones": districts(2)}, exact)
    assert cli("release", path, day(1), "--out", tmp_path / "a").status == 0
    assert cli("release", path, day(2), "--out", tmp_path / "b").status == 0
    run = cli("release", path, day(1).iloc[1:], "--out", tmp_path / "c")
    assert (run.status, "Subtracting" in run.out) == (1, True), run


def test_counts_between_stated_days_take_new_ones(cli, tmp_path):
    counts = NOISY["trips"]["counts"] | {"period": "day", "first_day": "2024-01-01", "last_day": "2024-01-01"}
    path = reviewed(tmp_path, {"trips": day(0), "zones": districts(2)}, {"trips": {"form": "counts", "counts": counts}})
    words = ["release", path, day(1), "--out", tmp_path / "out"]
    assert "--first-day" in cli(*words).err
    assert cli(*words, "--first-day", "2024-01-02", "--last-day", "2024-01-03").status == 0
    assert set(pd.read_csv(tmp_path / "out" / "trips_counts.csv")["period"]) == {"2024-01-02", "2024-01-03"}


@pytest.mark.parametrize("language", ["sh", "python"])
def test_the_guide_works_as_written(tmp_path, monkeypatch, capsys, language):
    root = Path(__file__).parent.parent
    guide = (root / "docs" / "releases.md").read_text(encoding="utf-8")
    code = "".join(re.findall(rf"(?s)```{language}\n(.*?)```", guide))
    shutil.copytree(root / "sample_data", tmp_path / "sample_data")
    trips = pd.read_parquet(sample := tmp_path / "sample_data" / "synthetic_trips.parquet")
    trips.filter(regex="^(start|end)_").nsmallest(4000, "start_time").to_parquet(sample, index=False)  # for speed
    monkeypatch.chdir(tmp_path)
    if language == "python":
        exec(code, {})
        assert capsys.readouterr().out == "pass ['trips_release.csv']\n"
        return
    monkeypatch.setenv("PYTHONPATH", str(root))
    subprocess.run(["bash", "-ec", f'riskcore() {{ "$0" -m riskcore "$@"; }}\n{code}', sys.executable], check=True)
    assert len(pd.read_csv("public/trips_release.csv")) > 1000
