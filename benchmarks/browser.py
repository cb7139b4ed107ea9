"""The app in Chromium: from a slider's move to the exact page, and a server under many visitors."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil

from benchmarks.common import GOWALLA, show
from tests.browsing import Visitor, chromium, served

REST_S = 3
BLUR = [("Mask radius", [1, 1, -1, -1, -1, -1]), ("Cloak window", [1, 1, -1, -1])]
LOCATED = [*BLUR, ("Suppression threshold", [1, 1])]
# A page's address, and the steps that a hand takes there from the sample's settings. Its trips are in zones, unmasked.
STEPS = {
    "Overview": ("", LOCATED),
    "Join": ("join", LOCATED),
    "Singling out": ("identify", LOCATED),
    "Co-location": ("colocation", LOCATED),
    "Trips": ("trips", [("Cloak window", [1, 1, 1, -1, -1, -1, -1, 1]), ("Suppression threshold", [1] * 4)]),
    "Suppliers": ("suppliers", [("Suppression threshold", [1, 1, 1, 1, -1, 1]), ("Mask: amounts", [-1] * 6)]),
    "Counts": ("counts", [("Suppression threshold", [1] * 6), ("Period", [-1] * 3), ("Zone size", [1, -1, -1])]),
    "Decision": ("decision", LOCATED),
}
OF_TRACES = ("Overview", "Singling out", "Co-location", "Decision")
MOVE = """async (input, stops) => {
    const seconds = [];
    for (const stop of stops) {
        const start = performance.now();
        input.value = stop;
        input.dispatchEvent(new Event('input'));
        while (document.body.dataset.stale) {
            await new Promise(changed => new MutationObserver(changed).observe(document.body, {attributes: true}));
        }
        seconds.push((performance.now() - start) / 1000);
    }
    return seconds;
}"""


def releases() -> dict[str, str]:
    """Return this one's Python and, if `RELEASED_PYTHON` names one that has it installed, an earlier release's."""
    earlier = os.environ.get("RELEASED_PYTHON")
    return {"now": sys.executable} | ({"earlier": earlier} if earlier else {})


def command(python: str) -> list[str]:
    """Return the words that start Riskcore. Another Python is isolated, so that it runs its own and not this one."""
    isolation = [] if python == sys.executable else ["-I"]
    return [python, *isolation, "-m", "riskcore"]


@contextmanager
def server(python: str = sys.executable) -> Iterator[tuple[str, psutil.Process]]:
    """Yield the address and the process of a fresh server."""
    with served((*command(python), "app", "--no-browser", "--port")) as address:
        port = address.rpartition(":")[2]
        yield address, next(child for child in psutil.Process().children() if port in child.cmdline())


def step(visitor: Visitor, label: str, way: int) -> float:
    slider = visitor.slider(label)
    return slider.evaluate(MOVE, [int(slider.input_value()) + way])[0]


def timings(visitor: Visitor, steps: list[tuple[str, list[int]]], jumps: bool) -> dict[str, float]:
    """Return a page's times. The floor is the same page flipping between two stops that it has already computed."""
    rested = []
    for label, ways in steps:
        for way in ways:
            time.sleep(REST_S)
            rested.append(step(visitor, label, way))
    slider = visitor.slider(steps[0][0])
    at = int(slider.input_value())
    last = int(slider.get_attribute("max"))
    floor = np.percentile(slider.evaluate(MOVE, [at - 1, at] * 6)[2:], 95)
    slow = np.percentile(rested, 95)
    figures = {"Floor (s)": floor, "Step, median (s)": np.median(rested), "95th (s)": slow, "Ratio": slow / floor}
    if jumps:
        for label, ways in reversed(steps[1:]):
            step(visitor, label, -sum(ways))
        seconds = slider.evaluate(MOVE, [round(last * part) for part in (0.8, 0.05, 1, 0.2, 0.9)])
        worst = max(seconds)
        figures |= {"Jump, median (s)": np.median(seconds), "Worst (s)": worst, "Its ratio": worst / floor}
    assert not visitor.problems, visitor.problems
    visitor.page.context.close()
    return figures


def run(_: Path) -> None:
    """Time every page, each on a server of its own, or it would find the results of the page before."""
    rows = []
    with chromium() as browser:
        for release, python in releases().items():
            for page, (path, steps) in STEPS.items():
                with server(python) as (address, _):
                    figures = timings(Visitor(browser, address, path), steps, jumps=True)
                rows.append({"Release": release, "Page": page} | figures)
                print(rows[-1], file=sys.stderr)
    show(rows)


def with_gowalla(browser: object, address: str, shared: Path) -> Visitor:
    visitor = Visitor(browser, address, "data")
    return visitor.drop(shared / GOWALLA)


def gowalla(shared: Path) -> None:
    with chromium() as browser, server() as (address, _):
        visits = ((page, with_gowalla(browser, address, shared).go(page)) for page in OF_TRACES)
        show({"Page": page} | timings(visitor, STEPS[page][1], jumps=False) for page, visitor in visits)


def sessions(shared: Path) -> None:
    """Measure memory under 30 visitors in turn, each on other stops and every third with a file. It needs Linux."""
    gigabytes = []
    rng = np.random.default_rng(0)
    with chromium() as browser, server() as (address, process):
        for number in range(30):
            visitor = with_gowalla(browser, address, shared) if number % 3 == 2 else Visitor(browser, address)
            visitor.go("Co-location").slider("Mask radius").evaluate(MOVE, rng.integers(2, 18, 2).tolist())
            assert not visitor.problems, visitor.problems
            visitor.page.context.close()
            status = Path(f"/proc/{process.pid}/status").read_text()
            gigabytes.append([int(status.split(name)[1].split()[0]) * 1024 / 1e9 for name in ("VmRSS:", "VmHWM:")])
    tens = enumerate(np.reshape(gigabytes, (-1, 10, 2)), 1)
    show({"Visitors": 10 * n, "Mean GB": ten[:, 0].mean(), "Peak GB so far": ten[-1, 1]} for n, ten in tens)


def crowd(_: Path) -> None:
    """Four users take a step every 3 s each, in turn, while a fifth searches. Then the server is told to end."""
    pages = ("Join", "Co-location", "Trips", "Suppliers")
    seconds = {}
    with chromium() as browser:
        for company in (False, True):
            with server() as (address, process):
                users = {page: Visitor(browser, address, STEPS[page][0]) for page in pages}
                steps = {page: [(label, way) for label, ways in STEPS[page][1] for way in ways][:8] for page in pages}
                turns = [(page, turn) for page in pages for turn in range(8)]
                if company:
                    searcher = Visitor(browser, address, "tradeoffs?of=traces")
                    turns = [(page, turn) for turn in range(8) for page in pages]
                for page, turn in turns:
                    time.sleep(REST_S / len(pages) if company else REST_S)
                    seconds.setdefault((page, company), []).append(step(users[page], *steps[page][turn]))
                if company:
                    assert searcher.page.get_by_text("Searching").is_visible(), "The search ended too soon."
                    began = time.perf_counter()
                    process.terminate()
                    process.wait(60)
                    print(f"SIGTERM during the search ended the server in {time.perf_counter() - began:.1f} s.\n")
                for context in browser.contexts:
                    context.close()
    means = [(page, np.mean(seconds[page, False]), np.mean(seconds[page, True])) for page in pages]
    show({"Page": page, "Alone (s)": a, "Among five (s)": b, "Ratio": b / a} for page, a, b in means)
