"""What only a browser shows: keys and drags, clicks on a map, reloads, saved files, and requests to other servers.

All share one server and one meeting, on small files.
"""

import io
import json
import os
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import numpy as np
import pytest
from browsing import PATIENCE_MS, Visitor, chromium, served
from makers import Village, on_earth, payments, people, rides
from PIL import Image
from playwright.sync_api import expect
from scipy import ndimage
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

pytestmark = [pytest.mark.browser, pytest.mark.xdist_group("browser")]
HOSTILE = "<img src=x> **x** ![x](y)"
TILE_COLOUR = (120, 255, 120)


class Tiles(SimpleHTTPRequestHandler):
    def end_headers(self):
        self.send_header("Access-Control-Allow-Origin", "*")
        super().end_headers()

    def log_message(self, *_):
        self.server.asked.append(self.path)


@pytest.fixture(scope="module")
def tiles(tmp_path_factory):
    """A stand-in for the street map, of one green tile."""
    folder = tmp_path_factory.mktemp("tiles")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Tiles, directory=folder)) as server:
        server.asked = []
        server.url = f"http://127.0.0.1:{server.server_port}"
        Image.new("RGB", (256, 256), TILE_COLOUR).save(folder / "tile.png")
        source = {"type": "raster", "tiles": [server.url + "/tile.png?at={z}/{x}/{y}"]}
        style = {"version": 8, "sources": {"s": source}, "layers": [{"id": "s", "type": "raster", "source": "s"}]}
        (folder / "style.json").write_text(json.dumps(style))
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    tables = {
        "Points": people().rename(columns={"age": HOSTILE}),
        "Traces": on_earth(Village(60).live().meet(0, 1, place=[9000, 500]).meet(2, 3, place=[-900, 7000]).frame()),
        "Trips": rides(1000),
        "Ledger": payments(100).replace({"buyer": {"b0": HOSTILE}}),
    }
    paths = {name: tmp_path_factory.mktemp("files") / f"{name}.csv" for name in tables}
    for name, table in tables.items():
        table.to_csv(paths[name], index=False)
    return paths


@pytest.fixture(scope="module")
def user(tiles, files):
    with chromium() as browser, served(env=os.environ | {"RISKCORE_BASEMAP": f"{tiles.url}/style.json"}) as address:
        user = Visitor(browser, address, "data?radius=750")  # a direct visit to a fresh server skips app.py
        user.page.route(lambda url: not url.startswith("http://127.0.0.1:"), lambda route: route.abort())
        assert user.slider("Mask radius").get_attribute("aria-valuetext") == "750 m"
        user.drop(*files.values())
        yield user
        assert user.outside == []


def at_300_m(user, page):
    user.go(page).slider("Mask radius").fill("11")
    return user.settle()


def walking(user, on=True):
    if user.page.locator(".walk").count() != on:
        user.page.get_by_text("Walk-through", exact=True).click()
    return user.settle()


def words(user):
    return user.page.locator(".walk .words").inner_text()


def pixels(user):
    return np.asarray(Image.open(io.BytesIO(user.map)).convert("RGB"), int)


def test_arrow_keys_step_through_and_figures_follow_a_hand_that_is_still_down(user):
    first = words(walking(at_300_m(user, "Join")))
    user.page.locator("h1").click()
    for key in ["ArrowRight"] * 3 + ["ArrowLeft"]:
        user.page.keyboard.press(key)
    assert words(user).startswith("Within 300 m")
    assert words(user.press("Mask radius", "ArrowRight")).startswith("Within 350 m")  # a slider keeps its own keys
    while (button := user.page.get_by_role("button", name="Next step")).is_enabled():
        button.click()
    box = user.slider("Mask radius").bounding_box()
    seen = {user.verdict}
    user.page.evaluate("() => document.addEventListener('input', () => (window.marked = document.body.dataset.stale))")
    user.page.mouse.move(box["x"] + box["width"] * 0.57, box["y"] + 8)
    user.page.mouse.down()
    for part in (0.8, 1):
        user.page.mouse.move(box["x"] + box["width"] * part, box["y"] + 8, steps=4)
        seen.add(user.settle().verdict)
    user.page.mouse.up()
    assert (len(seen), user.page.evaluate("window.marked")) == (3, "true")
    assert words(user).startswith(f"{first.removeprefix('Here is ').partition('.')[0]} is hidden among")
    user.click("Fill the screen")
    assert user.page.locator(".walk").bounding_box()["width"] == 1366
    assert user.click("Back to the page").page.locator(".walk").bounding_box()["width"] < 1366


def test_a_click_on_the_map_chooses_its_pair_and_a_click_in_the_table_moves_the_ring(user):
    def middles(marked):
        blobs, count = ndimage.label(ndimage.binary_opening(ndimage.binary_closing(marked, iterations=3), iterations=5))
        return [np.mean(np.nonzero(blobs == n), axis=1) for n in range(1, count + 1) if (blobs == n).sum() > 50]

    def ring(picture):
        return middles(abs(picture - [0, 102, 204]).sum(axis=2) < 40)[0]

    def followed():
        return user.page.get_by_text("They were near each other").inner_text()

    user.page.set_viewport_size({"width": 1366, "height": 1350})
    walking(at_300_m(user, "Co-location"), False)
    first = followed()
    picture = pixels(user)
    discs = middles(abs(picture - [28, 36, 48]).sum(axis=2) < 30)
    y, x = min(discs, key=lambda at: at[0])  # the scale bar is as dark, and lies lowest
    user.page.get_by_test_id("stDeckGlJsonChart").last.hover(position={"x": x, "y": y})
    user.page.get_by_text(": exposed, met").wait_for()
    user.page.mouse.down()
    user.page.mouse.up()
    user.page.mouse.move(0, 0)  # or its tooltip would hide the badge
    expect(user.page.get_by_text("They were near each other")).not_to_have_text(first, timeout=PATIENCE_MS)
    assert ring(pixels(user.settle())) == pytest.approx([y, x], abs=8)
    table = user.page.get_by_test_id("stDataFrame").first
    row = next(n for n, text in enumerate(table.locator("tbody tr").all_text_contents()) if first[:6] in text)
    table.hover(position=(cell := {"x": 150, "y": 52 + 35 * row}))
    table.click(position=cell, delay=100)
    expect(user.page.get_by_text("They were near each other")).to_have_text(first, timeout=PATIENCE_MS)
    assert ring(pixels(user.settle())) == pytest.approx(ring(picture), abs=2)


def test_the_street_map_is_fetched_only_while_it_is_switched_on(user, tiles):
    def switch():
        user.go("Data").page.get_by_text("Maps", exact=True).click()
        user.page.get_by_text("Fetch a street map").click()
        assert tiles.url.removeprefix("http://") in user.settle().page.inner_text("body")

    def green():
        return (abs(pixels(user) - TILE_COLOUR).sum(axis=2) < 30).mean()

    assert (user.go("Co-location") and green(), tiles.asked) == (0, [])
    switch()
    user.go("Co-location")
    assert any(green() > 0.3 for _ in range(10))
    assert {path.partition("?")[0] for path in tiles.asked} == {"/style.json", "/tile.png"}


def test_each_page_fits_the_smaller_projector_and_users_text_stays_text(user):
    walking(at_300_m(user, "Join"), False)  # where its verdict names a column
    user.page.set_viewport_size({"width": 1024, "height": 768})
    for name in ("Singling out", "Co-location", "Trips", "Suppliers", "Join"):
        user.go(name).page.get_by_test_id("stMain").evaluate("main => main.scrollTo(0, 0)")
        cost = user.page.locator(".figures").first.bounding_box()
        assert cost["y"] + cost["height"] <= 768, name
        assert user.page.get_by_test_id("stMain").evaluate("main => main.scrollWidth <= main.clientWidth"), name
        assert (user.problems, user.page.locator("[data-testid=stMain] img").count()) == ([], 0), name
    assert HOSTILE in user.verdict
    assert "<img" in user.page.locator(".js-plotly-plot").first.text_content()


def test_nothing_is_lost_to_a_quick_hand(user, tmp_path):
    at_300_m(user, "Join")
    for _ in range(4):
        user.slider("Mask radius").press("ArrowRight")
    assert "radius_points=500" in user.go("Decision").page.url
    user.click("Sign and save", "tab")
    for turn, (button, box) in enumerate(
        [("Save the review", "Why publish it"), ("Download the report", "Conditions")]
    ):
        user.page.get_by_label(box).fill(f"Typed last, {turn}")
        assert f"Typed last, {turn}" in user.download(button, tmp_path / "saved").read_text(encoding="utf-8")


def test_a_move_that_never_reached_the_server_is_sent_again(user):
    at_300_m(user, "Join")
    lost = "{sent: 'lost', moved: {radius_points: 400}}"
    user.page.evaluate(f"() => {{ Object.assign(window.riskcore, {lost}); document.body.dataset.stale = 'true'; }}")
    assert "radius_points=400" in user.settle().page.url


def test_no_message_rests_on_the_browser_s_cache_whose_miss_would_end_the_connection(user):
    frames = user.go("Co-location").frames_of_a_reload()
    assert max(map(len, frames)) > 10_000  # from which Streamlit would cache one
    assert not any(ForwardMsg.FromString(frame).metadata.cacheable for frame in frames)


def test_a_reload_keeps_the_meeting_and_its_link_gives_another_tab_only_the_settings(user, files):
    verdict = user.go("Join").more().choose("Mask shape", "Gaussian").verdict
    assert user.reload().verdict == verdict
    assert user.lose_the_connection().press("Mask radius", "ArrowRight").verdict != verdict
    assert user.lose_the_connection().press("Mask radius", "ArrowLeft").verdict == verdict
    assert user.page.evaluate("sessionStorage.meeting") not in user.page.url + str(user.page.context.cookies())

    own_tab = user.page
    user.page = user.page.context.new_page()
    try:
        user.page.goto(own_tab.url)
        user.page.wait_for_selector("h1")
        assert "the files are not" in user.settle().verdict
        assert user.upload("The review's files", files["Points"]).verdict == verdict
        user.go("Data").page.get_by_role("button", name="End the meeting").click()
        assert "synthetic sample" in user.click("Clear everything").reload().page.inner_text("h1")
    finally:
        user.page.close()
        user.page = own_tab
    own_tab.goto(own_tab.url.partition("/join")[0] + "/data?radius=750")
    own_tab.get_by_text("synthetic sample").wait_for()
    assert user.click("Undo", exact=False).go("Join").verdict == verdict


def test_each_dataset_keeps_its_own_blur_in_the_sliders_and_the_address_and_undo_restores_it(user):
    def radius(page):
        return user.go(page).slider("Mask radius").get_attribute("aria-valuetext")

    def parameters():
        return set(urlsplit(user.page.url).query.split("&"))

    at_300_m(user, "Co-location")
    at_300_m(user, "Join").press("Mask radius", "ArrowRight")
    assert (radius("Co-location"), radius("Join")) == ("300 m", "350 m")
    user.go("Singling out").press("Cloak window", "ArrowRight")
    assert {"radius_points=350", "window_traces=20"} <= parameters()
    assert "radius_traces" not in user.page.url and "window_points" not in user.page.url

    own_address = user.page.url
    user.page.goto(f"{own_address}&radius=1000&window=60")  # as links were when all shared one blur
    user.page.wait_for_selector("h1")
    assert (radius("Co-location"), radius("Join")) == ("1,000 m", "350 m")
    assert {"radius_traces=1000", "window_points=60", "window_traces=20"} <= parameters()
    user.click("Undo", exact=False)
    assert (radius("Co-location"), urlsplit(user.page.url).query) == ("300 m", urlsplit(own_address).query)


def test_the_track_fills_in_and_its_figures_follow_the_thumb_with_no_server(user):
    at_300_m(user, "Join")
    track = user.page.locator("label", has=user.slider("Mask radius"))
    expect(track.locator(".marks .unknown")).to_have_count(0, timeout=PATIENCE_MS)
    marks = [mark.get_attribute("class") for mark in track.locator(".marks b").all()]
    at_once = """(input, stop) => {
        input.value = stop;
        input.dispatchEvent(new Event("input"));
        return [...input.getRootNode().querySelectorAll("small")].map((words) => [words.className, words.textContent]);
    }"""
    for stop in (1, len(marks) - 1):
        (verdict, figures), *others = user.slider("Mask radius").evaluate(at_once, stop)
        assert (verdict, "useful" in figures, others[-1][1]) == (marks[stop], True, "Not yet known")
        assert verdict in user.settle().verdict.lower()


def test_back_and_a_reload_return_to_the_page_and_the_tab(user):
    at_300_m(user, "Join").click("Columns", "tab").press("Mask radius", "ArrowRight", 3)
    assert user.reload().page.get_by_role("tab", selected=True).inner_text() == "Columns"
    user.go("Trips").press("Cloak window", "ArrowRight", 2).page.go_back()
    user.page.wait_for_function("document.title.startsWith('Join')")
    assert user.settle().slider("Mask radius").get_attribute("aria-valuetext") == "450 m"


@pytest.mark.parametrize("page", ["Join", "Trade-offs"])
def test_a_page_has_no_gap_without_its_parts_that_fill_in(user, page):
    """Their messages are dropped if they are asked for again before those were sent."""
    frames = user.go(page).frames_of_a_reload()
    messages = [message for message in map(ForwardMsg.FromString, frames) if message.HasField("delta")]
    dropped = {tuple(message.metadata.delta_path) for message in messages if message.delta.fragment_id}
    kept = {tuple(message.metadata.delta_path) for message in messages} - dropped
    assert dropped
    assert not [path for path in dropped if (*path[:-1], path[-1] + 1) in kept]


def test_the_trade_offs_fill_in_unasked_and_a_click_goes_there(user):
    at_300_m(user, "Join").go("Trade-offs")
    user.page.get_by_role("button", name="Mask radius 2,000 m, Suppression threshold off").click()
    expect(user.slider("Mask radius")).to_have_attribute("aria-valuetext", "2,000 m", timeout=PATIENCE_MS)
    user.settle().click("Undo going to a setting", exact=False)
    assert user.slider("Mask radius").get_attribute("aria-valuetext") == "300 m"
    user.page.get_by_role("button", name="Use the recommendation").click()
    expect(user.page.get_by_role("button", name="Use the recommendation")).to_be_disabled(timeout=PATIENCE_MS)
    assert "Pass" in user.go("Join").verdict
