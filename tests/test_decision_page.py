"""The end of a meeting: answering questions, signing, exporting, and taking the review and its log away."""

import io

import pandas as pd
import pytest
from makers import draft, on_earth, people, visits
from paging import Page, upload
from releases import LATER

from pages.parts import uploads
from pages.parts.state import Searching, fresh
from riskcore import report
from riskcore.core.errors import InputError
from riskcore.review import log
from riskcore.review.file import from_toml
from riskcore.review.recommend import recommend
from riskcore.review.search import Search

HOMES = people()[["x", "y", "sex", "age"]]
PRIVATE = {"controls__points": {"form": "counts", "counts": {"epsilon": 1, "resolution": 7}}, "budget__releases": 2}


def csv(name, table):
    return [(name, table.to_csv(index=False).encode())]


def exported(made):
    return Page("decision", made).open("Export").click("Export the release", "Export")


def sign(page):
    page.open("Sign and save").app.text_input("review.decision.approver").input("The review board")
    page.session.put("review.decision.next_review", LATER)
    return page.click("Sign the approval", "Sign and save")


def spent(session):
    return [entry.epsilon for entry in session.workspace.log.entries() if entry.tells]


def test_the_whole_meeting(cli, tmp_path):
    page = Page("join", draft({"points": HOMES}))
    page = sign(Page("decision", page.click("Groups of 6").session))
    assert ("verdict pass" in page.html, "Approved by The review board" in page.html) == (True, True)
    assert "approval has lapsed: the controls changed" in page.put("review.controls.points.blur.radius_m", 350).html
    assert "lapsed" not in page.put("review.controls.points.blur.radius_m", 0).html
    page.open("Export").click("Export the release", "Export")
    published = pd.read_csv(io.BytesIO(page.session.export.publication.export.files["points_release.csv"]))
    assert published.groupby(list(published), dropna=False).size().min() >= 6

    (saved := tmp_path / "review.toml").write_text(page.saved, encoding="utf-8")
    HOMES.to_csv(tmp_path / "points.csv", index=False)
    run = cli("check", saved, "--json")
    assert (run.status, run.json["join"]["reason"] in Page("join", page.session).html) == (0, True)

    uploads.reopen(later := fresh(), [(saved.name, saved.read_bytes())])
    uploads.supply(later, csv("points.csv", HOMES))
    assert (later.review, later.assessment().verdict) == (page.session.review, "pass")

    assert cli("export", saved, "--out", tmp_path / "again").status == 0  # groups are not drawn at random
    again = pd.read_csv(tmp_path / "again/points_release.csv")
    assert again.value_counts(dropna=False).sort_index().equals(published.value_counts(dropna=False).sort_index())


def test_one_click_answers_a_question_and_the_report_lists_it():
    page = Page("join", draft({"points": HOMES[["x", "y"]]}, finished=["points"]))
    assert "verdict inconclusive" in page.html
    assert "verdict pass" in page.click("I confirm that the positions").html
    assert "The reviewer confirms that the positions really were masked" in report.render(page.session.assessment())
    assert "verdict inconclusive" in page.put("review.controls.points.blur.radius_m", 500).html


def test_an_export_outlives_typing_signing_and_another_format():
    page = exported(draft({"points": on_earth(people())}, **PRIVATE))
    first = pd.read_csv(io.BytesIO(page.session.export.publication.export.files["points_counts.csv"]))
    sign(page).session.put("view.export_format", "geoparquet")
    assert page.open("Export").downloads == ["Download the release"]
    assert "points_counts.parquet, README.md, datapackage.json" in page.html
    again = pd.read_parquet(io.BytesIO(page.session.export.publication.export.files["points_counts.parquet"]))
    pd.testing.assert_frame_equal(first, again, check_dtype=False)
    assert spent(page.session) == [1]
    page.app.session_state["saving"] = {}
    assert "The review board" in page.click("Its report", "Export").saved


@pytest.mark.parametrize(
    "change", [("review.controls.points.counts.epsilon", 5), ("review.decision.outcome", "rejected")]
)
def test_nothing_is_offered_once_the_review_no_longer_passes(change):
    page = exported(draft({"points": on_earth(people())}, **PRIVATE))
    page.session.put(*change)
    assert page.open("Export").downloads == []
    assert (page.click("Export the release", "Export").downloads, spent(page.session)) == ([], [1])


def test_a_second_mask_needs_the_first_destroyed():
    page = exported(draft({"points": HOMES[["x", "y"]]}))
    page.session.put("review.controls.points.blur.radius_m", 400)
    assert page.open("Export").click("Export the release", "Export").downloads == []
    assert "second mask" in page.html
    assert page.click("Destroyed unpublished", "Export").click("Export the release", "Export").downloads


def test_what_was_spent_travels_with_the_review_to_a_new_meeting_and_to_the_log_s_file(cli, tmp_path):
    table = on_earth(people())
    text = exported(draft({"points": table}, **PRIVATE)).saved
    uploads.reopen(later := fresh(), [("review.toml", text.encode())])
    assert spent(later) == [1]
    (path := tmp_path / "review.toml").write_text(text, encoding="utf-8")
    table.to_csv(tmp_path / "points.csv", index=False)
    assert [cli("export", path, "--out", tmp_path / out).status for out in "ab"] == [0, 1]
    assert from_toml(path.read_bytes(), path.name).log.carried == ()
    assert [entry.epsilon for entry in log.Log.beside(path).entries()] == [1, 1, None]


def test_a_review_from_a_command_asks_for_its_log(cli, tmp_path):
    cli("counts", visits(3000), "--epsilon", 1, "--save", path := tmp_path / "review.toml")
    uploads.reopen(session := fresh(), [(path.name, path.read_bytes())])
    uploads.supply(session, csv("table1.csv", visits(3000)))
    page = exported(session)
    assert (page.downloads, "log is missing" in page.html) == ([], True)
    with pytest.raises(InputError, match="damaged"):
        uploads.take_logs(page.session, [(log.NAME, b"lat,lon")])
    uploads.take_logs(page.session, [(log.NAME, (tmp_path / log.NAME).read_bytes())])
    assert page.open("Export").click("Export the release", "Export").downloads


def test_the_report_lists_the_alternatives_of_these_files_alone():
    page = Page("decision", draft({"points": HOMES[["x", "y"]].head(600)}))
    search = Search(page.session.review, page.session.workspace)
    for _ in range(10):
        search.step()
    page.session.searches["points"] = Searching(search, recommend(search))
    assert "Exact counts" in report.render(page.open("Sign and save").session.assessment())
    upload(page.session, "points", csv("other.csv", people(500, seed=1)), False)
    assert "Exact counts" not in report.render(page.open("Sign and save").session.assessment())
