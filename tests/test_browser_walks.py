"""What only a browser shows: the arrow keys, clicks on a map, the fit on a projector, and the street map's requests."""

import io
import json
import os
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from browsing import Visitor, chromium, served
from PIL import Image
from playwright.sync_api import expect
from scipy import ndimage

pytestmark = pytest.mark.browser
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
        server.asked, server.url = [], f"http://127.0.0.1:{server.server_port}"
        Image.new("RGB", (256, 256), TILE_COLOUR).save(folder / "tile.png")
        source = {"type": "raster", "tiles": [server.url + "/tile.png?at={z}/{x}/{y}"]}
        style = {"version": 8, "sources": {"s": source}, "layers": [{"id": "s", "type": "raster", "source": "s"}]}
        (folder / "style.json").write_text(json.dumps(style))
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def user(tiles):
    with chromium() as browser, served(env=os.environ | {"RISKCORE_BASEMAP": f"{tiles.url}/style.json"}) as address:
        visitor = Visitor(browser, address, "join")
        visitor.page.route(lambda url: not url.startswith("http://127.0.0.1:"), lambda route: route.abort())
        yield visitor


def words(user):
    return user.page.locator(".walk .words").inner_text()


def pixels(user):
    return np.asarray(Image.open(io.BytesIO(user.map)).convert("RGB"), int)


def test_arrow_keys_step_through_and_a_slider_hides_the_person(user):
    first = words(user.go("Join"))
    for key in ["ArrowRight"] * 3 + ["ArrowLeft"]:
        user.page.keyboard.press(key)
    assert words(user).startswith("Within 300 m")
    assert words(user.press("Mask radius", "ArrowRight")).startswith("Within 350 m")  # a slider keeps its own keys
    while (button := user.page.get_by_role("button", name="Next step")).is_enabled():
        button.click()
    name = first.removeprefix("Here is ").partition(".")[0]
    assert words(user.press("Mask radius", "End")).startswith(f"{name} is hidden among")
    assert not words(user.click("Someone else")).startswith(name)
    user.slider("Mask radius").fill("11")


def test_a_click_on_the_map_chooses_its_pair_and_another_pair_moves_the_ring(user):
    def middles(marked):
        blobs, count = ndimage.label(ndimage.binary_closing(marked, iterations=3))
        return [
            at
            for n in range(1, count + 1)
            if (blobs == n).sum() > 250
            for at in [np.mean(np.nonzero(blobs == n), axis=1)]
        ]

    def ring():
        return middles(abs(pixels(user) - [0, 102, 204]).sum(axis=2) < 40)[0]

    first, start, picture = words(user.settle().go("Co-location")), ring(), pixels(user)
    y, x = max(middles((picture[..., 0] > 130) & (picture[..., 1] < 50)), key=lambda at: np.hypot(*(at - start)))
    user.page.get_by_test_id("stDeckGlJsonChart").hover(position={"x": x, "y": y})
    user.page.get_by_text(": exposed, met").wait_for()
    user.page.mouse.down()
    user.page.mouse.up()
    user.page.wait_for_timeout(1000)
    assert words(user.settle()) != first
    assert ring() == pytest.approx([y, x], abs=8)
    user.click("Another pair")
    assert ring() != pytest.approx([y, x], abs=30)
    user.page.set_viewport_size({"width": 1366, "height": 1250})
    user.settle().page.get_by_test_id("stDataFrame").first.click(position={"x": 150, "y": 52}, delay=100)
    expect(user.page.locator(".walk .words")).to_have_text(first, timeout=30_000)
    user.settle()
    assert ring() == pytest.approx(start, abs=2)


@pytest.mark.parametrize("width", [1366, 1024])
def test_the_verdict_the_pictures_and_the_cost_fit_a_projector(user, width):
    user.page.set_viewport_size({"width": width, "height": 768})
    for name in ("Join", "Singling out", "Co-location", "Suppliers"):
        user.go(name).page.get_by_test_id("stMain").evaluate("main => main.scrollTo(0, 0)")
        cost = user.page.locator(".figures").first.bounding_box()
        assert cost["y"] + cost["height"] <= 768, name
        assert user.page.locator(".walk").evaluate("walk => walk.scrollWidth <= walk.clientWidth"), name


def test_the_street_map_is_fetched_only_once_it_is_switched_on(user, tiles):
    def green():
        return (abs(pixels(user.go("Co-location")) - TILE_COLOUR).sum(axis=2) < 30).mean()

    assert (green(), tiles.asked) == (0, [])
    user.go("Data").click("Maps", "tab").page.get_by_text("Fetch a street map").click()
    assert tiles.url.removeprefix("http://") in user.settle().page.inner_text("body")
    assert green() > 0.3
    assert {path.partition("?")[0] for path in tiles.asked} == {"/style.json", "/tile.png"}
    assert user.outside == []
