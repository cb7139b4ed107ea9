"""How soon the sliders show the way, and how soon the Overview answers."""

import time
from pathlib import Path

import numpy as np

from benchmarks.browser import MOVE, STEPS, releases, server
from benchmarks.common import show
from tests.browsing import Visitor, chromium

# The turn shows once a pass lies beside a stop that is none or, if nothing passes, once the last stop is known.
UNTIL_THE_TURN = """async (input) => {
    const marks = () => [...input.closest("label").querySelectorAll(".marks b")].map((mark) => mark.className);
    const turns = (all) => all.some((mark, at) => at && ![mark, all[at - 1]].includes("unknown")
        && (mark === "pass") !== (all[at - 1] === "pass"));
    const never = (all) => new Set(all.filter((mark) => mark !== "unknown").map((mark) => mark === "pass")).size === 1
        && all.at(all.includes("pass") ? 0 : -1) !== "unknown";
    while (!turns(marks()) && !never(marks())) await new Promise((next) => setTimeout(next, 30));
    return turns(marks());
}"""
UNDER_THE_THUMB = """(input) => {
    const label = input.closest("label");
    const marks = [...label.querySelectorAll(".marks b")];
    const stops = marks.flatMap((mark, at) => (mark.className === "unknown" ? [] : [at]));
    return Math.max(...stops.map((stop) => {
        const start = performance.now();
        input.value = stop;
        input.dispatchEvent(new Event("input"));
        return label.querySelector("small").textContent.includes("useful") ? performance.now() - start : Infinity;
    }));
}"""
PAGES = ("Join", "Singling out", "Co-location", "Trips", "Suppliers")


def _jump_s(visitor: Visitor, label: str) -> float:
    slider = visitor.slider(label)
    last = int(slider.get_attribute("max"))
    return float(np.median(slider.evaluate(MOVE, [round(last * part) for part in (0.8, 0.05, 1, 0.2, 0.9)])))


def run(_: Path) -> None:
    """Time each release's Overview from a new server, and then each page's jump, or its way to the turn."""
    overviews = []
    pages: dict[str, dict[str, object]] = {page: {"Page": page} for page in PAGES}
    with chromium() as browser:
        for release, python in releases().items():
            began = time.perf_counter()
            with server(python) as (address, _):
                tab = browser.new_page()
                tab.goto(address)
                tab.wait_for_selector(".verdict", timeout=120_000)
                first_s = time.perf_counter() - began
                tab.close()
                visitor = Visitor(browser, address)
                jump_s = _jump_s(visitor, "Mask radius")
                overviews.append({"Release": release, "First verdict (s)": first_s, "Jump (s)": jump_s})
                for page in PAGES:
                    label = STEPS[page][1][0][0]
                    visitor.page.context.close()
                    visitor = Visitor(browser, address, "data")
                    began = time.perf_counter()
                    visitor.page.get_by_test_id("stSidebar").get_by_role("link", name=page).click()
                    visitor.page.wait_for_selector(".figures")
                    if release != "now":
                        pages[page]["Earlier jump (s)"] = _jump_s(visitor.settle(), label)
                        continue
                    visitor.settle()
                    pages[page]["It turns"] = visitor.slider(label).evaluate(UNTIL_THE_TURN)
                    pages[page]["Known after (s)"] = time.perf_counter() - began
                    pages[page]["Under the thumb (ms)"] = visitor.slider(label).evaluate(UNDER_THE_THUMB)
                visitor.page.context.close()
    show(overviews)
    show(pages.values())
