"""Earlier exports count, and the log that says so can't be lost by accident."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from makers import Village, districts, make_review, on_earth, people, visits
from releases import LATER, MASKED, NOISY, SIGN, ZONED, approve, day, edit, logged, reviewed, saved

import riskcore
from riskcore.review import log
from riskcore.review.saved import read

TABLES = {"trips": day(0), "zones": districts(2)}
EXACT = {"trips": {"form": "counts", "counts": {"zones": True, "period": "day", "k": 5}}}


@pytest.fixture
def noisy(tmp_path):
    return reviewed(tmp_path, TABLES, NOISY, budget={"releases": 2})


def statuses(cli, path, *tables):
    runs = [cli("release", path, table, "--out", path.with_name(f"out{n}")) for n, table in enumerate(tables)]
    return [run.status for run in runs]


def test_saving_a_review_starts_the_log_that_it_names(cli, tmp_path):
    for name in ("one.toml", "two.toml"):
        cli("counts", visits(3000), "--epsilon", 1, "--save", tmp_path / name)
    ids = log.Log.beside(tmp_path / "one.toml").ids()
    assert [read(tmp_path / name).log.id for name in ("one.toml", "two.toml")] == ids * 2


@pytest.mark.parametrize("loss", ["deleted", "emptied", "copied away"])
def test_without_its_log_a_review_passes_by_no_door(cli, tmp_path, noisy, loss):
    if loss == "copied away":
        noisy = shutil.copytree(tmp_path, tmp_path / "away", ignore=shutil.ignore_patterns(log.NAME)) / noisy.name
    elif loss == "deleted":
        (tmp_path / log.NAME).unlink()
    else:
        (tmp_path / log.NAME).write_text("")
    out = ["--out", tmp_path / "out"]
    new = ["counts", day(0), "--zones", tmp_path / "zones.csv", "--epsilon", 1]
    for words in (
        ["check", noisy],
        ["sign", noisy, *SIGN],
        ["export", noisy, *out],
        ["release", noisy, day(1), *out],
        [*new, "--save", noisy.with_name("new.toml")],
    ):
        run = cli(*words)
        assert (run.status, "log is missing" in run.out) == (3, True), run
    assert not (tmp_path / "out").exists()
    assert cli("sign", noisy, *SIGN, "--confirm", "log-lost").status == cli("export", noisy, *out).status == 0
    assert "a log of exports was lost" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")


def test_a_log_that_cannot_be_written_lets_nothing_out(cli, tmp_path, monkeypatch):
    path = reviewed(tmp_path, TABLES, ZONED)

    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(log.os, "fsync", full)
    run = cli("export", path, "--out", tmp_path / "out")
    assert (run.status, "Cannot add to the log" in run.err, (tmp_path / "out").exists()) == (2, True, False)


@pytest.mark.parametrize("cut", [1, 12, 200, -3, -1])
def test_a_line_that_a_kill_cut_short_is_passed_over(tmp_path, noisy, cut):
    riskcore.release(noisy, saved(day(1), tmp_path / "{new}.csv"), tmp_path / "out")
    line = (tmp_path / log.NAME).read_text().split("\n")[-1]
    with (tmp_path / log.NAME).open("a") as file:
        file.write(f"\n{line[:cut]}\n{line[: line.index('}}') + 2]}")
    assert len(log.Log.beside(noisy).entries()) == 1


def test_epsilon_adds_up_under_any_name_and_a_refusal_spends_none(cli, tmp_path, noisy):
    copy = tmp_path / "copy.toml"
    copy.write_bytes(noisy.read_bytes())
    assert cli("release", noisy, day(1, 9000), "--out", tmp_path / "0").status == 3
    runs = [cli("release", path, day(n), "--out", tmp_path / f"{n}") for n, path in enumerate([noisy, noisy, copy], 1)]
    assert ([run.status for run in runs], "ε = 3" in runs[2].out) == ([0, 0, 1], True)
    assert [line["epsilon"] for line in logged(tmp_path)] == [None, 1, 1, None]
    assert not (tmp_path / "3").exists()


def test_epsilon_is_remembered_in_other_bytes_and_not_held_against_another_city(cli, tmp_path):
    homes = on_earth(people(3000))
    words = ["--zones", "h3:7", "--epsilon", 1, "--releases", 1, "--save"]
    first = tmp_path / "first.toml"
    cli("counts", homes, *words, first)
    assert cli("export", first, "--out", tmp_path / "out").status == 0
    homes.to_parquet(tmp_path / "same.parquet")
    assert cli("counts", tmp_path / "same.parquet", *words, tmp_path / "same.toml").status == 1
    assert cli("counts", homes.assign(lat=homes["lat"] + 2), *words, tmp_path / "far.toml").status == 0


@pytest.mark.parametrize(
    ("answer", "said"), [("other-people", "of other people"), ("destroyed", "destroyed unpublished")]
)
def test_the_reviewer_can_take_an_export_out_of_the_count_and_the_report_says_so(cli, tmp_path, answer, said):
    path = make_review(tmp_path, {"trips": day(0)}, controls=MASKED)
    assert cli("export", path, "--out", tmp_path / "a").status == 0
    key = f"{answer}={logged(tmp_path)[0]['id']}"
    again = ["export", path, "--out", tmp_path / "b"]
    assert key in cli(*again).out
    assert cli(*again, "--confirm", f"{answer}=another").status == 2
    assert cli(*again, "--confirm", key).status == 0
    assert said in (tmp_path / "b" / "report.html").read_text(encoding="utf-8")
    assert (read(path).log.confirmed, cli("export", path, "--out", tmp_path / "c").status) == ((key,), 3)


def test_a_review_that_was_exported_says_what_was_spent(cli, tmp_path, noisy):
    for spent in (1, 2):
        assert cli("export", noisy, "--out", tmp_path / str(spent)).status == 0
        assert cli("check", noisy, "--report", tmp_path / "report.html").status == 0
        assert f"so far add up to ε = {spent} " in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert cli("export", noisy, "--out", tmp_path / "3").status == 1


def test_runs_at_once_share_neither_epsilon_nor_a_folder(tmp_path, noisy, caplog):
    def run(number, out):
        try:
            return riskcore.release(noisy, saved(day(number), tmp_path / f"{number}.csv"), tmp_path / out).verdict
        except riskcore.InputError:
            return "taken"

    with ThreadPoolExecutor(3) as pool:
        assert sorted(pool.map(run, (1, 2), "aa")) == ["pass", "taken"]
        assert sorted(pool.map(run, (3, 4, 5), "bcd")) == ["fail", "fail", "pass"]
    assert sum(line["epsilon"] or 0 for line in logged(tmp_path)) == 2
    assert "Waiting for another export" in caplog.text


def test_the_same_trips_get_no_second_mask_by_any_command(cli, tmp_path):
    path = reviewed(tmp_path, {"trips": day(0)}, MASKED)
    assert cli("export", path, "--out", tmp_path / "export").status == cli("check", path).status == 0
    with_the_end_of_the_last = pd.concat([day(1).nlargest(60, "start_time"), day(2), day(3)])
    assert statuses(cli, path, day(0), day(1), with_the_end_of_the_last, day(2)) == [3, 0, 3, 0]


def test_trips_in_zones_go_out_again_only_unchanged(cli, tmp_path):
    assert statuses(cli, reviewed(tmp_path, TABLES, ZONED), day(1), day(1), day(1).iloc[1:], day(2)) == [0, 0, 3, 0]


def test_exact_counts_of_trips_that_are_out_as_rows_are_refused(cli, tmp_path):
    assert statuses(cli, reviewed(tmp_path, TABLES, ZONED), day(1)) == [0]
    words = ["--zones", tmp_path / "zones.csv", "--min-subjects", 5, "--save", tmp_path / "counts.toml"]
    assert [cli("counts", day(n), *words).status for n in (1, 2)] == [3, 0]


def test_points_get_no_second_mask_though_new_points_go_out(cli, tmp_path):
    def homes(seed):
        return people(seed=seed)[["x", "y"]]

    path = reviewed(tmp_path, {"points": homes(0)}, {})
    files = [saved(table, tmp_path / f"{n}.csv") for n, table in enumerate([homes(1), homes(1)[::-1], homes(2)])]
    assert statuses(cli, path, *files) == [0, 3, 0]


def test_exact_counts_of_the_same_period_are_subtracted_under_any_review(cli, tmp_path):
    path = reviewed(tmp_path, TABLES, EXACT)
    assert statuses(cli, path, day(1), day(2)) == [0, 0]
    words = ["--zones", tmp_path / "zones.csv", "--period", "day", "--min-subjects", 5, "--save", tmp_path / "new.toml"]
    for run in (cli("release", path, day(1).iloc[1:], "--out", tmp_path / "c"), cli("counts", day(1).iloc[1:], *words)):
        assert (run.status, "Subtracting" in run.out) == (1, True), run
    shutil.rmtree(tmp_path / "out0")
    assert "gone or changed" in cli("counts", day(1).iloc[1:], *words).out


def test_people_who_recur_are_attacked_across_releases(cli, tmp_path):
    """Two people meet three times in each period, which is chance in one and evidence in two."""
    village = Village(150, days=84).live()
    for first in (0, 28, 56):
        for who in (0, 1):
            village.add(who, [20_000, 0], (first + np.array([3, 12, 22])) * 1440 + [700, 800, 900])
    events = village.frame()
    month = (events["timestamp"] - pd.Timestamp("2024-01-01")).dt.days.clip(0, 83) // 28
    months = [rows for _, rows in events.groupby(month)]
    only_meetings = {"singled_out": 1, "pi_guess": 1}
    path = make_review(tmp_path, {"traces": months[0]}, controls={"blur": {"radius_m": 100}}, budget=only_meetings)
    approve(path)
    first, second = (saved(month, tmp_path / f"{number}.csv") for number, month in enumerate(months[:2]))
    assert cli("release", path, first, "--out", tmp_path / "a").status == 0
    run = cli("release", path, second, "--out", tmp_path / "b")
    assert (run.status, "Together with 1 earlier release" in run.out) == (1, True), run
    strangers = saved(months[1].assign(subject="new " + months[1]["subject"]), tmp_path / "strangers.csv")
    assert cli("release", path, strangers, "--out", tmp_path / "b").status == 0
    first.unlink()
    (tmp_path / "traces.csv").unlink()
    assert "is gone or changed" in cli("release", path, months[2], "--out", tmp_path / "c").out


def test_an_earlier_release_is_attacked_under_its_own_controls_too(cli, tmp_path):
    """Each mask alone hides a person. Those who fit both are fewer, the more so under the earlier, smaller one."""
    panel = people(3000)[["id", "x", "y"]].rename(columns={"id": "pseudonym"})
    path = reviewed(tmp_path, {"points": panel}, {"blur": {"radius_m": 110}})
    assert cli("export", path, "--out", tmp_path / "a").status == 0
    edit(path, lambda review: review.put("controls.points.blur.radius_m", 600))
    found = riskcore.sign_review(path, "The board", LATER)
    assert (found.verdict, "Together with 1 earlier release" in found.figures["join"]["reason"]) == ("fail", True)


def paid_monthly(month, spelt="Firm {} Ltd"):
    """Each has a speciality of its own at one buyer, and shares its second buyer with others, who change monthly."""
    rows = [(spelt.format(n), "Hall", f"trade {n}") for n in range(36)]
    rows += [(spelt.format(n), f"School {n % 6 if month == 1 else n // 6}", "meals") for n in range(36)]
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
    path = make_review(tmp_path, {"ledger": paid_monthly(1)}, controls={"ledger": controls})
    edit(path, lambda review: review.put("facts.of_suppliers", "buyers"))
    edit(path, lambda review: review.replace(inputs=[review.inputs[0].replace(accepted=["category"])]))
    assert riskcore.sign_review(path, "The board", LATER).passed
    assert cli("release", path, tmp_path / "ledger.csv", "--out", tmp_path / "a").status == 0
    run = cli("release", path, paid_monthly(2, spelt), "--out", tmp_path / "b")
    assert (run.status, "100 % of one release's spend" in run.out) == (status, bool(status)), run
    assert (tmp_path / "b").exists() != bool(status)
    corrected = cli("release", path, paid_monthly(1).query("supplier != 'Firm 3 Ltd'"), "--out", tmp_path / "c")
    assert (corrected.status != 0, (tmp_path / "c").exists()) == (True, False)
