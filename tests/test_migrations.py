"""Reviews and logs of every released format open whole, and are judged by today's gate. Those releases wrote them."""

import json
import shutil
import tomllib
from pathlib import Path

import pandas as pd
import pytest
from releases import SIGN, day

import riskcore
from riskcore.review import log
from riskcore.review.file import from_toml, to_toml
from riskcore.review.saved import read

FIXTURES = Path(__file__).parent / "fixtures"
RETIRED = ("format_version", "strict", "aggregates_only", "signed")


def holds(outer, inner):
    """Whether every key and value of one document is in another."""
    if isinstance(inner, dict):
        return all(key in outer and holds(outer[key], value) for key, value in inner.items() if key not in RETIRED)
    if isinstance(inner, list):
        return len(outer) == len(inner) and all(map(holds, outer, inner))
    return outer == inner


@pytest.mark.parametrize("path", sorted(FIXTURES.rglob("*.toml")), ids=lambda path: str(path.relative_to(FIXTURES)))
def test_a_review_opens_whole(path):
    review = read(path)
    opened = tomllib.loads(to_toml(review))
    stored = tomllib.loads(path.read_text(encoding="utf-8"))
    for controls in (stored.get("controls"), stored.get("origin", {}).get("controls"), *stored.get("pinned", ())):
        if controls and (shared_blur := controls.pop("blur", None)):
            for dataset in ("points", "traces", "trips"):
                controls.setdefault(dataset, {})["blur"] = shared_blur
    assert holds(opened, stored)
    assert from_toml(to_toml(review).encode(), "again.toml") == review


def copied(name, tmp_path):
    return shutil.copytree(FIXTURES / name, tmp_path / "copy") / "review.toml"


def test_a_format_1_approval_had_no_signature_and_needs_one(cli, tmp_path):
    run = cli("check", copied("version_1", tmp_path))
    assert (run.status != 0, "marked approved, but it is not signed" in run.out) == (True, True)


@pytest.mark.parametrize("name", ["review.toml", "release/review.toml"])
def test_a_format_2_review_of_a_ledger_is_now_asked_about_guessing_and_nothing_else_stops_it(name):
    checked = riskcore.check_review(FIXTURES / "version_2" / name)
    figures = checked.figures
    failing = [key for key, result in figures.items() if isinstance(result, dict) and result["verdict"] == "fail"]
    assert (failing, "guesses right" in figures["suppliers"]["reason"]) == (["suppliers"], True)
    assert not any("lapsed" in warning for warning in checked.warnings)


@pytest.mark.parametrize("name", ["trips/review.toml", "trips/private.toml"])
def test_a_format_2_approval_stands(name):
    assert riskcore.check_review(FIXTURES / "version_2" / name).verdict == "pass"


def paid(number):
    return day(number, 1200).assign(paid=["card", "cash"] * 600)


@pytest.mark.parametrize("gone", [[], [log.NAME], [log.NAME, "trips.csv"]])
def test_it_keeps_releasing_and_gains_a_log_and_its_shapes(cli, tmp_path, gone):
    path = copied("version_2/trips", tmp_path)
    for name in gone:
        path.with_name(name).unlink()
    assert cli("release", path, paid(2).head(700), "--out", tmp_path / "a").status == 0
    review = read(path)
    assert ([review.log.id], list(review.shapes["trips"])) == (log.Log.beside(path).ids(), ["paid"])
    assert (review.decision.approver, review.decision.signed) == ("The board", review.digests)
    assert cli("release", path, paid(3).head(700), "--out", tmp_path / "b").status == 0
    chatty = paid(4).head(700).assign(paid=[f"by the rider in the coat number {n}" for n in range(700)])
    assert "not as it was signed" in cli("release", path, chatty, "--out", tmp_path / "c").out


def test_the_first_log_format_still_counts(cli, tmp_path):
    path = copied("version_2/trips", tmp_path)
    before = path.with_name(log.NAME).read_bytes()
    stored = [json.loads(line) for line in before.split(b"\n") if line]
    entries = log.Log.beside(path).entries()
    assert [(one.id, one.epsilon, list(one.files)) for one in entries] == [
        (line["id"], line["epsilon"], line["files"]) for line in stored
    ]
    corrected = pd.read_csv(path.with_name("trips.csv")).iloc[1:]
    for table in (corrected, paid(1).head(700)):
        assert "may already be in the export" in cli("release", path, table, "--out", tmp_path / "again").out
    assert [cli("export", path.with_name("private.toml"), "--out", tmp_path / out).status for out in "ab"] == [0, 1]
    assert path.with_name(log.NAME).read_bytes().startswith(before)


@pytest.mark.parametrize(
    ("old", "new", "part"),
    [("k = 10", "k = 9", "controls"), ("strict = true", "strict = true\nreleases = 3", "budget")],
)
def test_a_format_2_signature_still_notices_a_change(cli, tmp_path, old, new, part):
    path = copied("version_2/trips", tmp_path)
    path.write_text(
        path.read_text(encoding="utf-8").replace("releases = 4.0\n", "").replace(old, new), encoding="utf-8"
    )
    assert f"lapsed: the {part} changed" in cli("release", path, paid(2).head(700), "--out", tmp_path / "out").out


def test_a_review_of_totals_per_person_says_what_changed_and_needs_signing_again(cli, tmp_path):
    path = copied("version_2/totals_per_person", tmp_path)
    for words in (["check", path], ["release", path, path.with_name("traces.csv"), "--out", tmp_path / "out"]):
        run = cli(*words)
        assert (run.status != 0, "totals per person" in run.out, "lapsed" in run.out) == (True, True, True)
    cli("sign", path, *SIGN, "--accepted-risks", "All")
    assert (read(path).notice, (tmp_path / "out").exists()) == ("", False)
