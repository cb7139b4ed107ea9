"""From a slider's move to the first changed figure painted in Chromium, beside the same pages drawn from constants."""

import sys
from pathlib import Path

import numpy as np

from benchmarks.common import show
from tests.browsing import Visitor, chromium, served

# A page's path, its slider, and the stops to visit: each for the first time, so that nothing comes from a cache.
MOVES = {
    "Overview": ("", [("Mask radius", range(3, 17)), ("Cloak window", range(1, 8))]),
    "Join": ("join", [("Mask radius", range(3, 17)), ("Cloak window", range(1, 8))]),
    "Co-location": ("colocation", [("Mask radius", range(3, 17)), ("Cloak window", range(1, 8))]),
    "Suppliers": ("suppliers", [("Suppression threshold", range(1, 15)), ("Mask: amounts", range(6))]),
}
TIME_A_MOVE = """(input, stop) => new Promise((done) => {
    const main = document.querySelector('[data-testid=stMain]'), start = performance.now();
    const figures = () => [...main.querySelectorAll('.verdict, .estimate, .figures, .js-plotly-plot')];
    const shown = () => figures().map((e) => e.textContent).join();
    const before = shown(), times = [];
    input.value = stop;
    input.dispatchEvent(new Event('input'));
    const look = () => {
        const settled = !document.body.dataset.stale;
        if (!times.length && (settled || shown() !== before)) times.push(performance.now() - start);
        settled ? done([times[0], performance.now() - start]) : requestAnimationFrame(look);
    };
    requestAnimationFrame(look);
})"""


def timings(visitor: Visitor, moves: list[tuple[str, range]]) -> np.ndarray:
    times = []
    warm = visitor.slider(moves[0][0])  # also leaves the constant app with both of its results
    for stop in (moves[0][1].stop, warm.input_value()):
        warm.evaluate(TIME_A_MOVE, stop)
    for label, stops in moves:
        start = int(visitor.slider(label).input_value())
        for stop in [*(stop for stop in stops if stop != start), start]:
            times.append(visitor.slider(label).evaluate(TIME_A_MOVE, stop))
            visitor.settle()
        times.pop()  # back at the start, which is cached
    visitor.page.context.close()
    return np.array(times) / 1000


def run(_: Path) -> None:
    results = {}
    with chromium() as browser:
        for name, command in {"live": ("riskcore", "app"), "constant": ("benchmarks.constant_app",)}.items():
            with served((sys.executable, "-m", *command, "--no-browser", "--port")) as address:
                results[name] = {
                    page: timings(Visitor(browser, address, path), moves) for page, (path, moves) in MOVES.items()
                }
    rows = []
    for page in MOVES:
        (first, whole), (floor, _) = (np.percentile(results[name][page], 95, axis=0) for name in results)
        median = np.median(results["live"][page][:, 0])
        rows.append(
            {
                "Page": page,
                "Median (s)": median,
                "95th (s)": first,
                "Constants, 95th (s)": floor,
                "Ratio": first / floor,
                "Whole page, 95th (s)": whole,
            }
        )
    show(rows)
