"""What a user waits for outside the sliders: the recommendation, the first start and the list of commands."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.browser import releases, server
from benchmarks.common import GOWALLA, median_s, show
from benchmarks.trips import TAXIS, ZONES
from riskcore.review.recommend import recommend
from riskcore.review.saved import opened
from riskcore.review.search import Search
from tests.browsing import Visitor, chromium

ROOT = Path(__file__).parent.parent


def riskcore(python: str, *words: object) -> str:
    command = [python, *([] if python == sys.executable else ["-I"]), "-m", "riskcore", *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout


def searching(shared: Path) -> None:
    """The first release's sample by each release's command, and then real files as the app searches them."""
    with tempfile.TemporaryDirectory() as folder:
        sample = subprocess.check_output(["git", "archive", "4b4ac93", "sample_data"], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", folder], input=sample, check=True)
        for release, python in releases().items():
            riskcore(python, "check", review := Path(folder, "sample_data/review.toml"))  # compiles, if need be
            began, said = time.perf_counter(), riskcore(python, "recommend", review)
            print(f"{release}: {time.perf_counter() - began:.0f} s\n{said.split('==')[0]}", flush=True)
        rows, review = [], Path(folder, "review.toml")
        for name, words in {
            "New York's day": ("trips", shared / TAXIS, "--zones", shared / ZONES),
            "Gowalla": ("colocate", shared / GOWALLA, "--radius-m", 200),
        }.items():
            review.unlink(missing_ok=True)
            riskcore(sys.executable, *words, "--window-min", 15, "--apply", "--save", review)
            search, best = Search(*opened(review)[:2]), {}
            began = time.perf_counter()
            while search.running:
                search.step()
                for one in search.best():
                    best.setdefault(one.usefulness, time.perf_counter() - began)
            advice = recommend(search).advice
            rows.append({"Data": name, "First pass (s)": best[min(best)], "Best (s)": best[max(best)]})
            rows[-1] |= {"Confirmed (s)": time.perf_counter() - began, "Advice": advice[0]}
        show(rows)


def starting(_: Path) -> None:
    """From the command to the Overview's figures, in a new environment."""
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        python, began = f"{folder}/bin/python", time.perf_counter()
        subprocess.run(["git", "clone", "--quiet", ROOT, f"{folder}/source"], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", f"{folder}/source"], check=True)
        found = {"Install (s)": time.perf_counter() - began}
        for start in ("First start (s)", "Second (s)"):
            began = time.perf_counter()
            with server(python) as (address, _):
                assert Visitor(browser, address).verdict
                found[start] = time.perf_counter() - began
        for release, its in (releases() | {"now": python}).items():
            found[f"--help, {release} (s)"] = median_s(lambda one: riskcore(one, "--help"), [its] * 6)
    show([found])
