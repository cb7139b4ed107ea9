"""What a user waits for outside the sliders: the recommendation, the first start and the list of commands."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.browser import command, releases, server
from benchmarks.common import GOWALLA, median_s, show
from benchmarks.trips import TAXIS, ZONES
from riskcore.review.recommend import recommend
from riskcore.review.saved import opened
from riskcore.review.search import Search
from tests.browsing import Visitor, chromium

ROOT = Path(__file__).parent.parent


def riskcore(python: str, *words: object) -> str:
    """Run a command, and return what it prints."""
    return subprocess.run([*command(python), *map(str, words)], capture_output=True, text=True, check=False).stdout


def searching(shared: Path) -> None:
    """Time the first release's sample by each release's command, and then real files as the app searches them."""
    with tempfile.TemporaryDirectory() as folder:
        sample = subprocess.check_output(["git", "archive", "4b4ac93", "sample_data"], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", folder], input=sample, check=True)
        review = Path(folder, "sample_data/review.toml")
        for release, python in releases().items():
            riskcore(python, "check", review)  # compiles, if need be
            began = time.perf_counter()
            said = riskcore(python, "recommend", review)
            print(f"{release}: {time.perf_counter() - began:.0f} s\n{said.split('==')[0]}", flush=True)
        commands = {
            "New York's day": ("trips", shared / TAXIS, "--zones", shared / ZONES),
            "Gowalla": ("colocate", shared / GOWALLA, "--radius-m", 200),
        }
        rows = []
        review = Path(folder, "review.toml")
        for name, words in commands.items():
            review.unlink(missing_ok=True)
            riskcore(sys.executable, *words, "--window-min", 15, "--apply", "--save", review)
            rows.append({"Data": name} | _timed_search(review))
        show(rows)


def _timed_search(review: Path) -> dict[str, object]:
    search = Search(*opened(review)[:2])
    seconds_by_usefulness = {}
    began = time.perf_counter()
    while search.running:
        search.step()
        for best in search.best():
            seconds_by_usefulness.setdefault(best.usefulness, time.perf_counter() - began)
    advice = recommend(search).advice
    return {
        "First pass (s)": seconds_by_usefulness[min(seconds_by_usefulness)],
        "Best (s)": seconds_by_usefulness[max(seconds_by_usefulness)],
        "Confirmed (s)": time.perf_counter() - began,
        "Advice": advice[0],
    }


def starting(_: Path) -> None:
    """Time the way from the command to the Overview's figures, in a new environment."""
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        python = f"{folder}/bin/python"
        began = time.perf_counter()
        subprocess.run(["git", "clone", "--quiet", ROOT, f"{folder}/source"], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", f"{folder}/source"], check=True)
        seconds = {"Install (s)": time.perf_counter() - began}
        for start in ("First start (s)", "Second (s)"):
            began = time.perf_counter()
            with server(python) as (address, _):
                assert Visitor(browser, address).verdict
                seconds[start] = time.perf_counter() - began
        for release, installed in (releases() | {"now": python}).items():
            seconds[f"--help, {release} (s)"] = median_s(lambda python: riskcore(python, "--help"), [installed] * 6)
    show([seconds])
