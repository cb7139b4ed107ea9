"""Timing, loading and printing."""

import runpy
import statistics
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from riskcore.core.settings import Blur
from riskcore.io.file_types import FILE_TYPES, FileKind
from riskcore.io.parts import File
from riskcore.io.roles import Layout, guess_roles
from riskcore.io.sheets import sheet_from_frame
from riskcore.review.draft import Draft

GOWALLA = "data/checkins/gowalla_nyc_checkins.csv.gz"
UK_LEDGER = "data/ledgers/uk_central_2011_12.csv.gz"


def median_s(work: Callable[[Any], object], cases: Iterable[Any]) -> float:
    """The median time over the cases. The first only warms up."""
    seconds = []
    for case in cases:
        start = time.perf_counter()
        work(case)
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds[1:])


def from_frame(frame: pd.DataFrame, kind: FileKind) -> Any:
    return FILE_TYPES[kind].read(
        sheet_from_frame(frame, kind), Layout(columns=guess_roles(kind, frame.columns, FILE_TYPES[kind].roles, {}))
    )


def from_file(path: Path, kind: FileKind, **layout: Any) -> Any:
    file = File.open(path.name, path.read_bytes())
    return file.table(kind, file.entry(kind, layout=Layout(**layout)).layout)


def town(shared: Path, kinds: str, seed: int = 0, people: int = 2000) -> tuple[pd.DataFrame, pd.DataFrame]:
    """90 days of traces, and the truth."""
    return runpy.run_path(str(shared / "town.py"))["build"](people, 90, seed, kinds.split(","))


def source_data(tables: Mapping[FileKind, Iterable[pd.DataFrame | Path]], **layout: Any) -> Draft:
    """A review of these frames or files. Its `set` changes settings, and its `outcome` runs an attack."""
    draft = Draft().set({"finished": ()})
    for kind, its in tables.items():
        for number, one in enumerate(its):
            frame = isinstance(one, pd.DataFrame)
            file = File(sheet_from_frame(one, f"{kind} {number}")) if frame else File.open(one.name, one.read_bytes())
            draft.add(file, kind, {}, Layout(**layout))
    return draft


def setting(radius_m: float = 200, window_min: int = 15, k: int = 1, lag_min: int = 0) -> dict[str, Any]:
    blur = Blur(radius_m=radius_m, window_min=window_min)
    return {"controls.traces.blur": blur, "controls.traces.k": k, "meetings.lag_min": lag_min}


def show(rows: Iterable[Mapping[str, Any]] | pd.DataFrame) -> None:
    table = pd.DataFrame(rows)
    lines = [list(table.columns), ["---"] * table.shape[1], *table.astype(object).to_numpy().tolist()]
    for line in lines:
        print("| " + " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in line) + " |")
    print(flush=True)
