"""One rule for a signature, what it covers, and whom a looser budget is for."""

import datetime
import os

import pytest
from makers import districts, draft, make_review
from paging import Page
from releases import LATER, SIGN, ZONED, day, edit, reviewed, saved

import riskcore
from riskcore.review.saved import opened, read

TABLES = {"trips": day(0), "zones": districts(2)}
FAILING = {"blur": {"radius_m": 10}}
LOOSER = {"pi_unique": 0.3}


def in_the_app(path, **decision):
    """Return the review after a click on Sign, and the page's problem if it has one."""
    made = draft({})
    made.review, made.workspace, _ = opened(path)
    page = Page("decision", made.set({f"decision.{key}": value for key, value in decision.items()}))
    page.open("Sign and save").click("Sign the approval", "Sign and save")
    return page.session.review, page.problem


CASES = {  # the settings, what the signer fills in, and whether that is signed
    "passes": ({"controls": ZONED}, {}, True),
    "no approver": ({"controls": ZONED}, {"approver": " "}, False),
    "a date gone by": ({"controls": ZONED}, {"next_review": datetime.date(2020, 1, 1)}, False),
    "fails": ({"controls": FAILING}, {}, False),
    "fails, with the risks accepted": ({"controls": FAILING}, {"accepted_risks": "All"}, True),
    "looser": ({"controls": ZONED, "budget": LOOSER}, {}, False),
    "looser, with no reason": ({"controls": ZONED, "budget": LOOSER}, {"recipient": "A university"}, False),
    "looser, for someone": (
        {"controls": ZONED, "budget": LOOSER},
        {"recipient": "A university", "reason": "A study"},
        True,
    ),
    "more releases": ({"controls": ZONED, "budget": {"releases": 12}}, {}, False),
    "more releases, with a reason": ({"controls": ZONED, "budget": {"releases": 12}}, {"reason": "Monthly"}, True),
}


@pytest.mark.parametrize("case", CASES)
def test_the_app_the_command_and_the_function_sign_by_one_rule(cli, tmp_path, case):
    settings, filled, signs = CASES[case]
    filled = {"approver": "Ann", "next_review": LATER} | filled
    path = make_review(tmp_path, TABLES, **settings)
    unsigned = path.read_bytes()
    by_app, problem = in_the_app(path, **filled)
    cli("sign", path, *(word for key, value in filled.items() for word in (f"--{key.replace('_', '-')}", value)))
    by_command = read(path)
    path.write_bytes(unsigned)
    try:
        riskcore.sign_review(path, **filled)
    except riskcore.InputError:
        assert not signs
    assert [one.decision.approves for one in (by_app, by_command, read(path))] == [signs] * 3
    assert bool(problem) != signs
    assert not signs or by_app == by_command == read(path)


def test_an_approval_with_accepted_risks_releases_nothing_that_fails(cli, tmp_path):
    path = make_review(tmp_path, {"trips": day(0)}, controls=FAILING)
    assert cli("sign", path, *SIGN, "--accepted-risks", "All", "--json").json["signed"]
    assert cli("release", path, day(1), "--out", tmp_path / "out").status == 1
    assert cli("export", path, "--out", tmp_path / "out").status == 1
    assert not (tmp_path / "out").exists()


VOID = {
    "expired": lambda review: review.put("decision.next_review", datetime.date(2020, 1, 1)).decided("approved"),
    "not signed": lambda review: review.put("decision.signed", {}),
    "the decision changed": lambda review: review.put("decision.approver", "Another"),
}


@pytest.mark.parametrize("message", VOID)
def test_an_approval_that_does_not_stand_is_no_pass(cli, tmp_path, message):
    path = reviewed(tmp_path, TABLES, ZONED)
    edit(path, VOID[message])
    for run in (cli("check", path), cli("export", path, "--out", tmp_path / "out")):
        assert (run.status, message in run.out) == (3, True)
    assert not (tmp_path / "out").exists()


def test_calling_an_edited_review_format_1_does_not_sign_it(cli, tmp_path):
    path = reviewed(tmp_path, TABLES, ZONED)
    edit(path, lambda review: review.put("controls.trips.k", 2))
    path.write_text(path.read_text(encoding="utf-8").replace("format_version = 3", "format_version = 1"))
    assert cli("release", path, day(1), "--out", tmp_path / "out").status == 3


@pytest.mark.parametrize("outcome", ["approved", "rejected"])
def test_no_command_saves_over_a_decision(cli, tmp_path, outcome):
    path = reviewed(tmp_path, TABLES, ZONED)
    edit(path, lambda review: review.decided(outcome))
    (other := tmp_path / "other.toml").write_bytes(before := path.read_bytes())
    runs = [
        cli("trips", day(0), "--radius-m", 900, "--window-min", 60, "--save", path),
        cli("recommend", other, "--save", path),
    ]
    assert [(run.status, f"was {outcome}" in run.err) for run in runs] == [(2, True)] * 2
    with pytest.raises(riskcore.InputError, match="another name"):
        riskcore.save_review(path, {"trips": tmp_path / "trips.csv"})
    assert path.read_bytes() == before
    assert cli("sign", path, *SIGN).status == (2 if outcome == "rejected" else 0)


def test_a_changed_file_is_accepted_where_the_signature_is_refused(cli, tmp_path):
    path = reviewed(tmp_path, TABLES, ZONED)
    saved(day(1), tmp_path / "trips.csv")
    made = draft({})
    made.review, made.workspace, _ = opened(path)
    page = Page("decision", made).open("Sign and save")
    for label in ("Accept the changed files", "Sign the approval"):
        page.click(label, "Sign and save")
    assert (page.problem, page.session.assessment().verdict) == ("", "pass")
    assert "--confirm changed-files" in cli("sign", path, *SIGN).err
    assert cli("sign", path, *SIGN, "--confirm", "changed-files").status == cli("check", path).status == 0


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes.")
def test_a_signed_review_keeps_its_mode(cli, tmp_path):
    path = make_review(tmp_path, TABLES, controls=ZONED)
    path.chmod(0o600)
    assert (cli("sign", path, *SIGN).status, path.stat().st_mode & 0o777) == (0, 0o600)


def test_a_looser_budget_is_for_its_recipient_and_never_for_publication(cli, tmp_path):
    path = tmp_path / "review.toml"
    out = tmp_path / "out"
    zones = saved(districts(2), tmp_path / "zones.csv")
    words = ["trips", day(0), "--zones", zones, "--window-min", 60, "--min-subjects", 8, "--apply", "--save", path]
    assert cli(*words, "--json").json["audience"] == "publication"
    assert cli(*words, "--budget", 0.3).out.startswith("PASS for a named recipient, and not for publication")
    run = cli("export", path, "--out", out, "--json")
    assert (run.status, run.json["files"], "name the recipient" in run.err) == (3, [], True)
    assert cli("sign", path, *SIGN, "--recipient", "A university", "--reason", "A study").status == 0
    run = cli("export", path, "--out", out)
    assert (run.status, "Publish" in run.out, "Give A university only" in run.out) == (0, False, True)
    assert "For A university alone. Not for publication." in (out / "report.html").read_text(encoding="utf-8")
    assert riskcore.check_review(out / "review.toml").figures["audience"] == "A university"


def test_more_releases_state_their_total_and_are_still_for_publication(cli, tmp_path):
    path = tmp_path / "review.toml"
    zones = saved(districts(2), tmp_path / "zones.csv")
    assert cli("counts", day(0), "--zones", zones, "--epsilon", 1, "--releases", 12, "--save", path).status == 0
    assert cli("export", path, "--out", tmp_path / "out").status == 3
    assert cli("sign", path, *SIGN, "--reason", "Monthly").status == 0
    assert cli("export", path, "--out", tmp_path / "out", "--json").json["audience"] == "publication"
    assert "add up to ε = 12" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
