"""A pass is true of every byte that is published, and is the same by every door."""

import hashlib
import html
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from makers import Village, draft, make_review, payments, people
from paging import upload

import riskcore
from pages.parts import uploads
from pages.parts.state import Session
from riskcore.attacks.join.outcome import Join
from riskcore.attacks.join.targets import PRESETS
from riskcore.review.assessment import assess
from riskcore.review.drawing import rehearsal
from riskcore.review.file import from_toml, to_toml
from riskcore.review.recommend import recommend
from riskcore.review.search import Search
from riskcore.review.workspace import Workspace

WIDE = {"blur": {"radius_m": 500}}
RNG = np.random.default_rng(1)


def crowd(count=2000):
    return people(count).drop(columns="age")


def opened(path):
    review = from_toml(path.read_bytes(), path.name)
    return review, Workspace.beside(review, [path.parent])


def edit(path, change):
    path.write_text(to_toml(change(opened(path)[0])), encoding="utf-8")


def report_of(folder):
    return html.unescape(
        " ".join(re.sub(r"<[^>]+>", " ", (folder / "report.html").read_text(encoding="utf-8")).split())
    )


def at_stations(table):
    station = RNG.integers(60, size=len(table))
    return table.assign(
        x=table["x"].to_numpy()[station], y=table["y"].to_numpy()[station], note=[f"s{n}" for n in station]
    )


REVEALING = {
    "email addresses": lambda t: t.assign(note=np.where(t["id"] == 7, "write to ann@example.org", "none")),
    "street addresses": lambda t: t.assign(note=t["id"].astype(str) + " High Street"),
    "phone numbers": lambda t: t.assign(note="+44 7700 90" + t["id"].astype(str).str.zfill(4)),
    "account numbers": lambda t: t.assign(note="GB29NWBK6016133192" + t["id"].astype(str).str.zfill(4)),
    "people's names": lambda t: t.assign(note=["Ann L" + "".join(RNG.choice(list("aeimnort"), 6)) for _ in t["id"]]),
    "a second position": lambda t: t.assign(note=RNG.permutation(t["x"])),
    "exact times": lambda t: t.assign(note=pd.Timestamp("2024-05-01") + pd.to_timedelta(7 * t["id"], "min")),
    "one true place": at_stations,
}


@pytest.mark.parametrize("finished", [False, True])
@pytest.mark.parametrize("holds", REVEALING)
def test_a_column_that_names_people_or_undoes_the_mask_blocks_a_pass(cli, tmp_path, holds, finished):
    table = REVEALING[holds](crowd())
    table, finished = (riskcore.mask_points(table, 500, seed=0), ["points"]) if finished else (table, [])
    path = make_review(tmp_path, {"points": table}, {"note": "publish"}, controls=WIDE, finished=finished)
    for run in (cli("check", path, "--json"), cli("export", path, "--out", tmp_path / "out", "--json")):
        assert (run.status, holds in run.json["join"]["reason"]) == (1, True)
    path = make_review(tmp_path, {"points": table}, {"note": "withhold"}, controls=WIDE, finished=finished)
    answers = ["mask", "not-copies", "not-a-person=note"]
    assert cli("export", path, "--out", tmp_path / "without", *(f"--confirm={key}" for key in answers)).status == 0


@pytest.mark.parametrize("heading", ["dropoff_latitude", "End Station Name", "customerName", "E-mail"])
def test_a_heading_is_enough(cli, heading):
    table = crowd().assign(**{heading: RNG.integers(50, size=2000)})
    run = cli("join", table, "--radius-m", 500, "--apply", "--qids", "sex", "--accept", heading, "--x", "x", "--y", "y")
    assert (run.status, f"'{heading}' holds" in run.out) == (1, True)


def test_a_lone_latitude_in_a_finished_file_is_not_taken_for_attacked(cli):
    table = riskcore.mask_points(crowd().drop(columns="id"), 500, seed=0)
    flags = ["--radius-m", 500, "--confirm", "mask"]
    assert cli("join", table, *flags).status == 0
    assert "no attack uses: lat" in cli("join", table.assign(lat=table.index / 1e4), *flags).out


def test_control_ordinary_columns_are_accepted_by_name(cli):
    table = crowd().assign(
        price=RNG.lognormal(7, 1, 2000).round(2), kind=RNG.choice(["Legal Services", "Road Works"], 2000)
    )
    table = table.assign(side=np.where(table["x"] < 1500, "west", "east"), mobile=RNG.choice(["yes", "no"], 2000))
    names = ["price", "kind", "side", "mobile"]
    finished = riskcore.mask_points(table, 500, seed=0)
    words = ["join", finished.drop(columns="id"), "--radius-m", 500, "--qids", "sex", "--confirm", "mask", "--json"]
    assert cli(*words).status == 1
    run = cli(*words, *(word for name in names for word in ("--accept", name)))
    assert (run.status, run.json["accepted_columns"]) == (0, names)


def test_a_second_identifier_undoes_a_ledger_s_pseudonyms():
    ledger = payments(buyers=2).assign(date="2024-01-01", amount=100)
    ledger = ledger.assign(ref=lambda t: "r" + t["supplier"], line=lambda t: t.index % 7)
    assert "second identifier" in riskcore.supplier_gate(ledger, accept=["ref", "line"]).figures["reason"]
    assert riskcore.supplier_gate(ledger.drop(columns="ref"), accept=["line"]).passed


def test_an_attribute_beyond_the_adversary_needs_accepting(cli):
    words = ["join", people(), "--radius-m", 500, "--apply", "--knows", "sex", "--json"]
    assert "no attack uses: age" in cli(*words).json["reason"]
    assert [cli(*words, *extra).status for extra in ([], ["--accept", "age"])] == [3, 0]


def totals_review(folder, ledger, k=1, **tables):
    controls = WIDE | {"ledger": {"pseudonyms": "totals", "k": k}}
    return make_review(folder, {"ledger": ledger, **tables}, controls=controls)


@pytest.mark.parametrize("amounts", [[5], [5, 5], [1000, 400, 50, 40], [-1000, 400, 50]])
def test_totals_that_give_a_supplier_away_fail_until_they_are_left_out(cli, tmp_path, amounts):
    telling = pd.DataFrame({"supplier": range(len(amounts)), "buyer": "small", "date": "2024-01-15", "amount": amounts})
    ledger = pd.concat([payments(), telling])
    assert cli("export", totals_review(tmp_path, ledger, points=crowd()), "--out", tmp_path / "all").status == 1
    assert cli("export", totals_review(tmp_path, ledger, k=3), "--out", tmp_path / "safe").status == 0
    assert set(pd.read_csv(tmp_path / "safe" / "ledger_totals.csv")["buyer"]) == set(payments()["buyer"])


def test_exported_totals_are_checked_through_their_source(cli, tmp_path):
    out = tmp_path / "out"
    assert cli("export", totals_review(tmp_path, payments()), "--out", out).status == 0
    assert cli("check", out / "review.toml").status == 0
    alone = shutil.copytree(out, tmp_path / "far" / "away")
    assert "without their source" in cli("check", alone / "review.toml").out
    assert [cli("check", alone / "review.toml", *extra).status for extra in ([], ["--inputs", tmp_path])] == [3, 0]
    (out / "ledger_totals.csv").write_text("buyer,total\nb0,1\n")
    assert cli("check", out / "review.toml").status == 3


def test_an_export_faces_the_what_if_s_adversary(cli, tmp_path):
    """At stations, targets made up from the masked file would stand where nobody lives, and be picked out."""
    table = at_stations(people(3000, 9000)).drop(columns="note").assign(age=lambda t: t["age"] // 5)
    best = tmp_path / "best.toml"
    assert cli("recommend", make_review(tmp_path, {"points": table}), "--save", best).status == 0
    what_if = cli("check", best, "--json").json["join"]["curve"][-1]["pi_unique"]
    for seed in (11, 12, 13):
        audit = rehearsal(*opened(best), seed).audit
        assert (audit.verdict, audit.results[0].outcome.curve[-1].pi_unique) == (
            "pass",
            pytest.approx(what_if, abs=0.02),
        )


def test_exporting_again_cannot_rescue_marginal_settings(cli, tmp_path):
    made = draft({"points": people()}, blur__radius_m=800)
    rates = sorted(
        made.workspace.outcome(made.review, Join, seed).chosen.intervals["pi_unique"][1] for seed in range(4)
    )
    path = make_review(
        tmp_path, {"points": people()}, controls=made.review.controls, budget={"pi_unique": rates[-1] - 1e-9}
    )
    assert rates[0] < rates[-1]
    for out in "abcdef":
        assert (cli("export", path, "--out", tmp_path / out).status != 0, (tmp_path / out).exists()) == (True, False)


def test_the_export_s_report_tells_the_truth_from_source_to_release(cli, tmp_path):
    points = crowd().assign(secret=range(2000), price=range(2000), x=lambda t: t["x"].mask(t.index < 100))
    controls = {"blur": {"radius_m": 200}, "points": {"k": 12}, "ledger": {"k": 3, "band_ratio": 0, "period": "none"}}
    controls["ledger"]["k_covers"] = "contract"
    roles = {"secret": "withhold", "price": "publish"}
    path = make_review(tmp_path, {"points": points, "ledger": payments()}, roles, controls=controls)
    run = cli("export", path, "--out", tmp_path / "out", "--json")
    out = tmp_path / "out"
    rows = len(pd.read_csv(out / "points_release.csv"))
    report = report_of(out)
    assert run.json["join"]["kept"] == rows / 2000 < 0.9
    assert f"2,000 read; 100 set aside as unusable; {1900 - rows} removed" in report
    assert "200 m disc mask, k = 12" in report
    assert "no amounts, no dates, k = 3 by pooling" in report
    assert "Columns removed: secret." in report.partition("A pass means")[0]
    assert "Columns accepted, and not attacked price" in report
    assert "Columns removed: date, amount" in report
    for file in (
        tmp_path / "points.csv",
        out / "points_release.csv",
        tmp_path / "ledger.csv",
        out / "ledger_release.csv",
    ):
        assert hashlib.sha256(file.read_bytes()).hexdigest() in report


def test_the_export_of_a_finished_release_says_that_nothing_moves(cli, tmp_path):
    path = make_review(tmp_path, {"points": crowd().drop(columns="id")}, finished=["points"])
    run = cli("export", path, "--out", tmp_path / "out", "--confirm", "mask")
    assert "nothing is moved" in run.err
    assert "draws a new mask" not in run.err
    assert set(pd.read_csv(tmp_path / "out" / "points_release.csv")["x"]) == set(crowd()["x"])


@pytest.fixture
def approved(tmp_path):
    path = make_review(tmp_path, {"points": crowd()}, controls=WIDE, decision={"approver": "The board"})
    edit(path, lambda review: review.decided("approved"))
    return path


CHANGES = {
    "controls": lambda review: review.put("controls.points.blur.radius_m", 600),
    "budget": lambda review: review.put("budget.pi_unique", 0.5),
    "adversary": lambda review: review.put("adversary.coverage", 0.5),
    "columns": lambda review: review.replace(inputs=[review.inputs[0].replace(accepted=["sex"])]),
}


@pytest.mark.parametrize("part", [*CHANGES, "files"])
def test_an_approval_lapses_with_what_it_was_signed_for(cli, tmp_path, approved, part):
    assert cli("export", approved, "--out", tmp_path / "signed").status == 0
    assert "The board" in report_of(tmp_path / "signed")
    if part == "files":
        crowd(1999).to_csv(tmp_path / "points.csv", index=False)
    else:
        edit(approved, CHANGES[part])
    for words in (
        ["check", approved, "--report", tmp_path / "report.html"],
        ["export", approved, "--out", tmp_path / "out"],
    ):
        run = cli(*words)
        assert (run.status, f"lapsed: the {part} changed" in run.out + run.err) == (3, True)
    assert ("The board" in report_of(tmp_path), (tmp_path / "out").exists()) == (False, False)


def test_an_approval_outlives_a_new_title_and_a_recommendation_ends_it(cli, tmp_path, approved):
    edit(approved, lambda review: review.replace(title="Renamed", pinned=[review.controls]))
    assert cli("check", approved).status == 0
    assert "undecided" in cli("recommend", approved, "--save", tmp_path / "new.toml").err
    assert opened(tmp_path / "new.toml")[0].decision.outcome == "undecided"


def test_a_rejected_review_does_not_pass(cli, tmp_path, approved):
    edit(approved, lambda review: review.decided("rejected"))
    assert cli("check", approved).status == cli("export", approved, "--out", tmp_path / "out").status == 1


def test_a_what_if_does_not_save_a_finished_file(cli, tmp_path):
    path = tmp_path / "review.toml"
    assert cli("graph", payments(), "--min-subjects", 3, "--k-covers", "contract", "--save", path).status == 0
    assert (cli("check", path).status, "As they stand" in cli("check", path).out) == (1, True)
    assert cli("export", path, "--out", tmp_path / "out").status == 0


def test_a_saved_review_runs_from_its_own_folder(cli, tmp_path, monkeypatch):
    (tmp_path / "reviews").mkdir()
    cli("join", crowd(), "--aux", crowd(), "--radius-m", 500, "--apply", "--save", tmp_path / "reviews" / "r.toml")
    monkeypatch.chdir(tmp_path / "reviews")
    assert cli("export", "r.toml", "--out", "out").status == cli("check", "out/review.toml").status == 0
    assert "own files" in cli("graph", payments(), "--save", tmp_path / "table1.csv").err


def test_points_and_targets_with_one_name_are_both_found(cli, tmp_path):
    path = make_review(tmp_path, {"points": crowd(), "targets": crowd().head(900)}, controls=WIDE)
    edit(path, lambda review: review.replace(inputs=[entry.replace(name="points.csv") for entry in review.inputs]))
    (tmp_path / "theirs").mkdir()
    (tmp_path / "targets.csv").rename(tmp_path / "theirs" / "points.csv")
    run = cli("check", path, "--inputs", tmp_path / "theirs", "--json")
    assert (run.status, run.json["join"]["records"], run.json["join"]["targets"]) == (0, 2000, 900)


@pytest.mark.parametrize("adversary", [PRESETS["broker"], PRESETS["broker"].replace(knows=["age", "sex"])])
def test_an_adversary_follows_the_data(adversary):
    made = draft({"points": people()}, adversary=adversary)
    session = Session(made.review, made.workspace)
    entry = made.review.inputs[0]
    without = entry.put("layout.columns", entry.layout.columns | {"age": "withhold"})
    uploads.replace_input(session, entry, without)
    assert (session.outcome(Join).known, session.assessment().verdict) == (["sex"], "pass")
    uploads.replace_input(session, without, entry)
    assert (session.outcome(Join).known, session.assessment().verdict) == (["age", "sex"], "fail")
    other = people().rename(columns={"age": "years", "sex": "gender"})
    upload(session, "points", [("other.csv", other.to_csv(index=False).encode())], False)
    assert (session.outcome(Join).known, session.assessment().verdict) == (["years", "gender"], "fail")


def test_a_wrong_guess_at_the_radius_never_improves_the_verdict(cli):
    run = cli("join", people(), "--radius-m", 100, "--apply", "--assumed-radius-m", 5000, "--json")
    assert (run.json["curve"][-1]["pi_unique"], run.status) == (0, 1)


def test_a_recommendation_goes_stale():
    made = draft({"ledger": payments()})
    search = Search(made.review, made.workspace)
    while search.running:
        search.step()
    accepted = made.review.replace(controls=recommend(search).controls)
    assert assess(accepted, made.workspace).verdict == "pass"
    assert search.answers(made.review)
    assert search.answers(accepted.put("decision.approver", "The board"))
    assert not search.answers(made.review.put("controls.ledger.keep_buyers", 11))
    assert not search.answers(made.review.put("budget.spend_share", 0.01))


@pytest.mark.parametrize("hours", [0, 5])
def test_times_in_two_zones_are_inconclusive(cli, hours):
    seen = pd.Timestamp("2024-05-01") + pd.to_timedelta(RNG.integers(3 * 24, size=2000), "h")
    points = crowd().drop(columns="id").assign(seen=seen)
    run = cli(
        "join", points, "--aux", points.assign(seen=seen + pd.Timedelta(hours=hours)), "--radius-m", 150, "--apply"
    )
    assert (run.status, "-5 h, so the tables are in two time zones" in run.out) == ((3, True) if hours else (1, False))


@pytest.mark.usefixtures("colocation_alone")
def test_the_sentence_agrees_with_a_likely_pair(cli):
    flags = "--radius-m", 200, "--window-min", 15, "--confirm", "mask", "--json"
    runs = [cli("colocate", Village().live().meet(0, 1, times=n).frame(), *flags).json for n in (0, 4, 5, 6, 7)]
    unexposed = [run for run in runs if not run["exposed_pairs"]]
    assert all(("No pair of people meets" in run["reason"]) == (run["tail_share"] == 0) for run in unexposed)
    assert "No pair of people meets" in runs[0]["reason"]


def test_the_report_gives_the_figure_for_singling_out(cli, tmp_path):
    cli("check", make_review(tmp_path, {"traces": Village(60).live().frame()}), "--report", tmp_path / "report.html")
    assert "Singling out Not tested" not in report_of(tmp_path)
    assert re.search(r"4 moments [\d.]+ % [\d.]+ %", report_of(tmp_path))
