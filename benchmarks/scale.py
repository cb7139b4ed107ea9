"""Ten times each sample, from the file to the verdict. Each case runs in a process of its own, for its peak memory."""

import multiprocessing
import resource
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import riskcore
from benchmarks.common import setting, show, source_data, town
from riskcore.io.file_types import FileKind
from riskcore.review.assessment import assess
from riskcore.review.workspace import SAMPLE_REVIEW
from sample_data import build


def payments(rows: int) -> pd.DataFrame:
    """Return a supplier for every 25 rows, with Zipf degrees over 300 buyers."""
    rng = np.random.default_rng(0)
    supplier = rng.integers(rows // 25, size=rows)
    degree = np.minimum(rng.zipf(2.5, rows // 25), 300)[supplier]
    buyer = (supplier * 7 + rng.integers(degree) * (1 + supplier % 11)) % 300
    date = np.datetime64("2025-01-01") + rng.integers(365, size=rows)
    return pd.DataFrame(
        {"supplier": supplier, "buyer": buyer, "date": date, "amount": rng.lognormal(8, 2, rows).round(2)}
    )


def tables(shared: Path, dataset: str, times: int) -> dict[FileKind, pd.DataFrame]:
    if dataset == "Points":
        subjects, targets = build.survey(np.random.default_rng(0), times)
        return {"points": subjects, "targets": targets}
    if dataset == "Traces":
        return {"traces": town(shared, "weekly", people=2000 * times)[0]}
    return {"ledger": payments(100_000 * times)}


def measure(paths: dict[FileKind, Path]) -> tuple[float, float, str]:
    """Return the seconds from the files to the verdict, the peak memory in GB, and the verdict."""
    riskcore.check_review(SAMPLE_REVIEW)  # loads the compiled loops
    start = time.perf_counter()
    data = source_data({kind: [path] for kind, path in paths.items()}).set(setting())
    verdict = assess(data.review, data.workspace).figures()["verdict"]
    return time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20, verdict


def run(shared: Path) -> None:
    rows = []
    for dataset in ("Points", "Traces", "Ledger"):
        results = []
        for times in (1, 10):
            with tempfile.TemporaryDirectory() as folder, multiprocessing.get_context("forkserver").Pool(1) as pool:
                made = tables(shared, dataset, times)
                for kind, table in made.items():
                    table.to_csv(Path(folder, f"{kind}.csv"), index=False)
                results.append(pool.apply(measure, ({kind: Path(folder, f"{kind}.csv") for kind in made},)))
        (small_s, _, _), (large_s, peak_gb, verdict) = results
        size = f"{len(next(iter(made.values()))):,}"
        rows.append(
            {
                "Data": dataset,
                "Rows at 10×": size,
                "1× (s)": small_s,
                "10× (s)": large_s,
                "Ratio": large_s / small_s,
                "Peak (GB)": peak_gb,
                "Verdict": verdict,
            }
        )
    show(rows)
