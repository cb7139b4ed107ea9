import io
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from browsing import Visitor, chromium, served
from makers import Village, payments, people
from PIL import Image

pytestmark = pytest.mark.browser
ROOT = Path(__file__).parent.parent
PAGES = ("Data", "Join", "Singling out", "Co-location", "Trips", "Suppliers", "Decision", "Overview")


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture(scope="module")
def address():
    with served() as started:
        yield started


@pytest.fixture
def visit(browser, address):
    visitors = []

    def open_page(path=""):
        visitors.append(Visitor(browser, address, path))
        return visitors[-1]

    yield open_page
    for visitor in visitors:
        assert visitor.outside == []
        visitor.page.context.close()


@pytest.fixture
def save(tmp_path):
    def write(name, table):
        table.to_csv(tmp_path / name, index=False)
        return tmp_path / name

    return write


def pixels(picture):
    return np.asarray(Image.open(io.BytesIO(picture)).convert("RGB"), int)


def test_a_direct_visit_to_a_fresh_server_takes_its_settings_from_the_url(visit):
    user = visit("join?radius=750&window=60&k_points=oops")
    assert user.slider("Mask radius").get_attribute("aria-valuetext") == "750 m"
    assert "Fail" in user.verdict
    assert ["valid integer" in problem for problem in user.problems] == [True]


def test_each_slider_changes_the_curve_the_map_and_the_table(visit, save):
    user = visit("data")
    times = [f"{minute // 60}:{minute % 60:02}" for minute in np.random.default_rng(0).integers(1440, size=2000)]
    user.upload("Points to publish", save("points.csv", people().drop(columns="age").assign(time=times)))
    user.click("Traces", "tab").upload("Traces to publish", save("traces.csv", Village().live().meet(0, 1).frame()))
    user.click("Ledger", "tab").upload("Ledger to publish", save("ledger.csv", payments()))
    located = ("Mask radius", "Cloak window", "Suppression threshold")
    views = {
        "Join": ("chart", located),
        "Co-location": ("map", located),
        "Suppliers": ("table", ("Mask: amounts", "Cloak: dates", located[2])),
    }
    for name, (view, sliders) in views.items():
        user.go(name)
        for slider in sliders:
            before = getattr(user, view)
            assert getattr(user.press(slider, "ArrowRight", 2), view) != before, (name, slider)
        assert user.problems == []
    user.go("Join")
    assert user.slider("Mask radius").get_attribute("aria-valuetext") == "500 m"
    assert "radius=500" in user.page.url
    assert "2,000 used" in user.go("Data").click("Points", "tab").page.inner_text("body")


def test_figures_follow_the_hand_and_are_marked_until_they_have_caught_up(visit):
    user = visit("join")
    box, seen = user.slider("Mask radius").bounding_box(), {user.verdict}
    user.page.evaluate("() => document.addEventListener('input', () => (window.marked = document.body.dataset.stale))")
    user.page.mouse.move(box["x"] + box["width"] * 0.52, box["y"] + 8)
    user.page.mouse.down()
    for part in (0.4, 0.25, 0.1):
        user.page.mouse.move(box["x"] + box["width"] * part, box["y"] + 8, steps=4)
        seen.add(user.settle().verdict)
    assert len(seen) == 4  # and the button is still down
    assert user.page.evaluate("window.marked") == "true"


def test_an_estimate_is_marked_and_gives_way_to_the_exact_figure(visit):
    user = visit("colocation")
    top = user.page.locator(".verdict").bounding_box()
    user.slider("Mask radius").press("End")
    assert user.page.locator(".estimate").inner_text().startswith("Estimate: about")
    assert user.page.locator(".verdict").bounding_box() == top
    assert user.settle().page.locator(".estimate").count() == 0


def test_the_map_is_readable_with_no_tiles_and_keeps_its_view(visit):
    user = visit("colocation")
    start = pixels(user.map)
    assert (start.min(axis=2) < 230).mean() > 0.05
    assert ((start[..., 0] - start[..., 1]) > 100).sum() > 2000
    box = user.page.get_by_test_id("stDeckGlJsonChart").bounding_box()
    user.page.mouse.move(box["x"] + 30, box["y"] + 30)
    user.page.mouse.down()
    user.page.mouse.move(box["x"] + 150, box["y"] + 80, steps=5)
    user.page.wait_for_timeout(500)
    user.page.mouse.up()
    user.page.mouse.move(0, 0)
    panned = pixels(user.map)
    after = pixels(user.press("Mask radius", "ArrowLeft").map)
    assert 0 < abs(after - panned).mean() < abs(after - start).mean() / 2


@pytest.mark.parametrize("page", ["data", "join", "identify", "colocation", "trips", "suppliers", "decision"])
def test_every_tab_opens_on_the_sample(visit, page):
    user = visit(page)
    for tab in user.page.get_by_role("tab").all():
        tab.click()
        assert user.settle().problems == [], tab.inner_text()


def test_users_text_stays_text_and_identifiers_stay_hidden(visit, save):
    user, hostile = visit("data"), "<img src=x> **x** ![x](y)"
    user.upload("Points to publish", save("points.csv", people().rename(columns={"age": hostile})))
    ledger = payments().replace({"buyer": {"b0": hostile}}).assign(supplier=lambda t: "secret " + t["supplier"])
    user.click("Ledger", "tab").upload("Ledger to publish", save("ledger.csv", ledger))
    for page in ("Data", "Suppliers", "Join"):
        assert user.go(page).page.locator("[data-testid=stMain] img").count() == 0
        assert "secret s" not in user.page.content()
    assert hostile in user.verdict
    assert hostile in user.page.locator(".walk").inner_text()
    assert "<img" in user.page.locator(".js-plotly-plot").first.text_content()


def test_bad_input_gets_a_message_and_no_verdict(visit, save):
    user = visit("data").upload("Points to publish", save("points.csv", people().drop(columns="x")))
    assert "no column for the position" in user.problems[0]
    assert "no column for the position" in user.go("Overview").problems[0]
    assert user.page.locator(".verdict:not(.none)").count() == 0


def test_five_users_keep_their_own_data_and_a_changed_row_is_noticed(visit, save):
    def ledger(alone):
        buyers = ["shared"] * (60_000 - alone) + [f"own {n}" for n in range(alone)]
        return save("ledger.csv", pd.DataFrame({"supplier": range(60_000), "buyer": buyers}))

    users = [visit("data").click("Ledger", "tab") for _ in range(5)]
    for alone, user in enumerate(users, 2):
        user.upload("Ledger to publish", ledger(alone))
    for alone, user in enumerate(users, 2):
        assert f"picks out {alone} suppliers" in user.go("Suppliers").verdict
    users[0].go("Data").click("Ledger", "tab").upload("Ledger to publish", ledger(3))
    assert "picks out 3 suppliers" in users[0].go("Suppliers").verdict


def test_the_whole_meeting(visit, save, cli, tmp_path):
    files = [save("points.csv", people().assign(age=lambda t: t["age"] // 2)), save("ledger.csv", payments())]
    user = visit("data").upload("Points to publish", files[0])
    user.click("Ledger", "tab").upload("Ledger to publish", files[1]).go("Decision")
    assert "Fail" in user.verdict

    user.click("Find the best settings").page.get_by_role("button", name="Accept the recommendation").wait_for()
    point = user.settle().page.locator(".js-plotly-plot .points path").first
    point.scroll_into_view_if_needed()
    point.click(force=True)
    assert user.settle().slider("Mask radius").get_attribute("aria-valuetext") == "50 m"
    assert "Pass" in user.click("Accept the recommendation").verdict
    user.click("Compare", "tab").click("Pin these settings")
    assert "Pin 1" in user.page.locator("[data-testid=stDataFrame] canvas:has(table)").last.text_content()

    user.click("Sign and save", "tab").page.get_by_label("Approver").fill("The review board")
    user.page.keyboard.press("Enter")
    user.settle().choose("Outcome", "approved").press("Mask radius", "ArrowRight")
    assert "approval has lapsed: the controls changed" in user.verdict
    assert "lapsed" not in user.press("Mask radius", "ArrowLeft").page.inner_text("body")
    review = user.settle().download("Save the review", tmp_path / "review.toml")
    assert "The review board" in user.download("Download the report", tmp_path / "report.html").read_text(
        encoding="utf-8"
    )
    user.click("Export", "tab").click("Export the release")
    assert len(pd.read_csv(user.download("points_release.csv", tmp_path / "points_release.csv"))) >= 1000
    user.download("ledger_release.csv", tmp_path / "ledger_release.csv")
    stated = user.page.inner_text("body")
    audit = cli("check", user.download("Its review file", tmp_path / "release.toml"), "--json").json
    assert (audit["verdict"], audit["join"]["reason"] in stated) == ("pass", True)
    verdicts = user.go("Overview").page.locator(".verdict").all_inner_texts()

    later = (
        visit("data")
        .click("Open a review", "tab")
        .upload("A saved review", review)
        .upload("The review's files", *files)
    )
    assert later.go("Overview").page.locator(".verdict").all_inner_texts() == verdicts
    again = later.go("Decision").click("Sign and save", "tab").download("Save the review", tmp_path / "again.toml")
    assert again.read_bytes() == review.read_bytes()
    run = cli("check", review, "--json")
    assert run.status == 0
    assert all(run.json[attack]["reason"] in " ".join(verdicts) for attack in ("join", "suppliers"))
    assert 'outcome = "approved"' in review.read_text(encoding="utf-8")


def test_a_reload_keeps_the_meeting_and_its_link_gives_others_only_the_settings(visit, save, address):
    file = save("points.csv", people())
    user = visit("data").upload("Points to publish", file).go("Join").more().choose("Mask shape", "Gaussian")
    verdict, link = user.verdict, user.page.url.removeprefix(f"{address}/")
    assert user.reload().verdict == verdict
    assert user.page.evaluate("sessionStorage.meeting") not in link + str(user.page.context.cookies())

    own_tab, user.page = user.page, user.page.context.new_page()
    user.page.goto(own_tab.url)
    user.page.wait_for_selector("h1")
    assert "the files are not" in user.settle().verdict
    assert user.upload("The review's files", file).verdict == verdict

    user.page = own_tab
    own_tab.goto(f"{address}/join?radius=750")
    own_tab.get_by_text("synthetic sample").wait_for()
    own_tab.get_by_role("button", name="Undo").click()
    assert user.settle().verdict == verdict
    user.go("Data").page.get_by_role("button", name="End the meeting").click()
    assert "synthetic sample" in user.click("Clear everything").reload().page.inner_text("h1")
    assert "Undo" not in user.page.inner_text("body")


def test_nothing_is_lost_to_a_quick_hand(visit, save):
    user = visit("data").upload("Points to publish", save("points.csv", people())).go("Join")
    for _ in range(4):
        user.slider("Mask radius").press("ArrowRight")
    assert "radius=500" in user.go("Decision").page.url
    user.click("Sign and save", "tab")
    for turn, button in enumerate(["Save the review", "Download the report"] * 3):
        for box in ("Approver", "Accepted risks"):
            user.page.get_by_label(box).fill(f"{box} {turn}")
        text = user.download(button, save("saved", pd.DataFrame())).read_text(encoding="utf-8")
        assert f"Accepted risks {turn}" in text


def test_a_search_can_be_stopped(visit):
    user = visit("decision")
    user.page.get_by_role("button", name="Find the best settings").click()
    user.page.get_by_text("settings tried").wait_for()
    user.page.get_by_role("button", name="Stop").click()
    user.page.get_by_text("stopped early").wait_for()
    assert user.settle().page.get_by_role("button", name="Search on").is_visible()


def test_streamlit_run_works_too(browser):
    with served(
        (sys.executable, "-m", "streamlit", "run", "app.py", "--server.headless=true", "--server.port"), cwd=ROOT
    ) as address:
        assert "Fail" in Visitor(browser, address, "suppliers").verdict


def test_the_installed_app_has_its_pages_samples_and_theme(browser, tmp_path):
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", tmp_path / "site", ROOT], check=True
    )
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    where = subprocess.check_output(
        [sys.executable, "-c", "import riskcore.review.workspace as w; print(w.APP_FOLDER)"],
        cwd=tmp_path,
        env=environment,
        text=True,
    )
    assert Path(where.strip()).is_relative_to(tmp_path)
    with served(cwd=tmp_path, env=environment) as address:
        user = Visitor(browser, address)
        for name in PAGES:
            assert "synthetic sample" in user.go(name).page.inner_text("h1")
            assert user.problems == []
        assert (
            user.page.locator("output").first.evaluate("value => getComputedStyle(value).color") == "rgb(31, 95, 139)"
        )
        assert user.outside == []
