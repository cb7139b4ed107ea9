"""New York's day, repeated, through `riskcore release` on Dask: time, and the memory of all processes together."""

import datetime
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import psutil

import riskcore
from benchmarks.common import show
from benchmarks.trips import TAXIS, ZONES

TIMES = ["tpep_pickup_datetime", "tpep_dropoff_datetime"]
DAYS = 81  # 30 million trips
ROWS = {"controls.trips.places": "zones", "controls.trips.k": 5}
COUNTS = {"controls.trips.form": "counts", "controls.trips.counts": {"zones": True, "period": "day", "epsilon": 1}}


def repeated(shared: Path, folder: Path, days: int) -> list[Path]:
    """Write a Parquet file a day. The original has no trip over midnight, so its clock is moved on by some hours."""
    day = pd.read_csv(shared / TAXIS, parse_dates=TIMES)
    paths = [folder / f"day_{n:03}.parquet" for n in range(days)]
    for number, path in enumerate(paths):
        later = {name: day[name] + pd.Timedelta(days=number, hours=5, minutes=20) for name in TIMES}
        day.assign(**later).to_parquet(path, index=False)
    return paths


def signed(shared: Path, folder: Path, settings: dict[str, Any]) -> Path:
    """Return a signed review of the original day, with every attribute withheld."""
    folder.mkdir()
    headings = pd.read_csv(shared / TAXIS, nrows=0).columns
    attributes = [name for name in headings if "pickup" not in name and "dropoff" not in name]
    rules = [{"column": name, "rule": "prefix", "size": 0} for name in attributes]
    files: Any = {"trips": shared / TAXIS, "zones": shared / ZONES}
    path = folder / "review.toml"
    riskcore.save_review(path, files, settings | {"controls.trips.coarsen": rules})
    assert riskcore.sign_review(path, "Benchmark", datetime.date.max).passed
    return path


def timed(review: Path, files: Sequence[Path], workers: int) -> dict[str, Any]:
    """Time the whole command, with the start of its cluster. Memory is the most resident, sampled 5 times a second."""
    out = review.with_name("out")
    words = ["release", review, *files, "--out", out, "--workers", workers]
    log = review.with_name("riskcore-log.jsonl")
    unspent = log.read_bytes()
    start = time.perf_counter()
    peak = 0
    run = psutil.Popen([sys.executable, "-m", "riskcore", *map(str, words)], stdout=subprocess.DEVNULL)
    while run.poll() is None:
        try:
            peak = max(peak, sum(process.memory_info().rss for process in (run, *run.children(recursive=True))))
        except psutil.NoSuchProcess:
            continue
        time.sleep(0.2)
    seconds = time.perf_counter() - start
    shutil.rmtree(out, ignore_errors=True)
    log.write_bytes(unspent)
    return {"workers": workers, "exit status": run.returncode, "time (s)": round(seconds), "peak (GB)": peak / 1e9}


def run(shared: Path, days: int = DAYS) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        files = repeated(shared, Path(scratch), days)
        results = []
        rows = signed(shared, Path(scratch, "rows"), ROWS)
        counts = signed(shared, Path(scratch, "counts"), COUNTS)
        trips_a_day = len(pd.read_parquet(files[0], columns=TIMES[:1]))
        runs = [(rows, days // 9, 2), (rows, days // 3, 2), (rows, days, 2), (rows, days, 1), (counts, days, 2)]
        for review, count, workers in runs:
            results.append(
                {"form": review.parent.name, "trips": f"{count * trips_a_day:,}"}
                | timed(review, files[:count], workers)
            )
            print(results[-1], file=sys.stderr, flush=True)
    show(results)
