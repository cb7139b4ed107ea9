"""Private counts: Gowalla's busiest cells, and error and time beside dp_mobility_report.

That pins older libraries than Riskcore needs, so it runs in an environment of its own.
"""

import io
import json
import subprocess
import tempfile
import time
import venv
from pathlib import Path
from typing import Any

import geopandas
import h3
import numpy as np
import pandas as pd

from benchmarks import peers
from benchmarks.common import GOWALLA, show, source_data
from benchmarks.trips import SIDES, TAXIS, ZONES
from riskcore.core.zones import OUTSIDE
from riskcore.kinds import Dataset
from riskcore.protect import protect
from riskcore.review.log import Log
from riskcore.review.publishing import publish

ENVIRONMENT = peers.ENVIRONMENT / "counts"
PYTHON = ENVIRONMENT / peers.PYTHON.relative_to(peers.ENVIRONMENT)
PINS = "dp-mobility-report==0.2.11 diffprivlib==0.6.4 pandas<2.2 numpy<2 scikit-learn<1.5 geopandas<1 fiona<1.10"
EXPORTS = 20
RUNS = 3
CAP = 5


def busiest(shared: Path) -> None:
    checkins = pd.read_csv(shared / GOWALLA)
    cells = checkins.groupby([h3.latlng_to_cell(lat, lon, 8) for lat, lon in checkins[["lat", "lon"]].to_numpy()])
    truths = {"people": cells["user"].nunique().nlargest(20).index, "check-ins": cells.size().nlargest(20).index}
    draft = source_data({"traces": [shared / GOWALLA]})
    rows = []
    for cap in (5, 10):
        draft.set({"controls.traces": {"form": "counts", "counts": {"epsilon": 1, "cap": cap}}})
        for _ in range(EXPORTS):
            draft.workspace.log = Log()
            done = publish(draft.review, draft.workspace, "csv")
            table = pd.read_csv(io.BytesIO(done.export.files["traces_counts.csv"]))
            still_lead = {name: table.nlargest(20, "people")["zone"].isin(true).sum() for name, true in truths.items()}
            rows.append({"cap": cap, "passes": done.assessment.verdict == "pass", "cells": len(table), **still_lead})
    figures = pd.DataFrame(rows).groupby("cap").agg(["min", "mean"])
    show(figures.set_axis(list(map(", ".join, figures.columns)), axis=1).reset_index())


def run(shared: Path) -> None:
    if not PYTHON.exists():
        venv.create(ENVIRONMENT, with_pip=True)
        subprocess.run([PYTHON, "-m", "pip", "install", "-q", *PINS.split(), "opencv-python<4.10"], check=True)
    zones = geopandas.read_file(shared / ZONES)
    zones = geopandas.GeoDataFrame({"name": "z" + zones["OBJECTID"].astype(str)}, geometry=zones.make_valid())
    checkins = _in_zones(pd.read_csv(shared / GOWALLA, parse_dates=["timestamp"]), zones, "")
    checkins = checkins.assign(timestamp=checkins["timestamp"].dt.tz_localize(None)).sort_values(["user", "timestamp"])
    events = checkins.rename(columns={"user": "subject", "timestamp": "time"}).drop(columns="venue")
    ahead = events.groupby("subject").shift(-1)
    moves = events.add_prefix("start_").join(ahead.add_prefix("end_")).rename(columns={"start_subject": "subject"})
    moves = moves[(ahead["time"] - events["time"]).between(pd.Timedelta(seconds=1), pd.Timedelta(hours=12))]
    ends = {"tpep_{}_datetime": "time", "{}_latitude": "lat", "{}_longitude": "lon"}
    names = {theirs.format(word): f"{side}_{ours}" for side, word in SIDES.items() for theirs, ours in ends.items()}
    taxis = pd.read_csv(shared / TAXIS, usecols=list(names), parse_dates=list(names)[::3]).rename(columns=names)
    taxis = _in_zones(_in_zones(taxis[taxis["end_time"] > taxis["start_time"]], zones, "start_"), zones, "end_")
    cases: dict[str, tuple[Dataset, pd.DataFrame]] = {
        "Gowalla, people per zone": ("traces", events.drop_duplicates(["subject", "zone"])),
        "Gowalla, flows": ("trips", moves),
        "Taxis, flows": ("trips", taxis),
    }
    show(row | {"Table": name} for name, case in cases.items() for row in _compared(*case, zones))


def _in_zones(rows: pd.DataFrame, zones: Any, side: str) -> pd.DataFrame:
    """Return the rows with their true zones, by a spatial join. Rows in no zone, or in several, are left out."""
    points = geopandas.points_from_xy(rows[f"{side}lon"], rows[f"{side}lat"], crs=4326)
    names = geopandas.GeoDataFrame(geometry=points, index=rows.index).sjoin(zones)["name"]
    return rows.join(names[~names.index.duplicated(keep=False)].rename(f"{side}zone"), how="inner")


def _compared(dataset: Dataset, rows: pd.DataFrame, zones: Any) -> list[dict[str, Any]]:
    """Return each tool's time and error.

    The peer caps trips, of two visits each. So its visits come in pairs, and Riskcore's cap on them is doubled.
    """
    sides = [name for name in rows if str(name).endswith("zone")]
    true = rows.groupby(rows[sides].sum(axis=1)).size()
    rows = rows.drop(columns=sides).reset_index(drop=True)
    outlines = zones.to_wkt().rename(columns={"geometry": "wkt"})
    ours = []
    counting = {"zones": True, "epsilon": 1, "cap": CAP * (3 - len(sides))}
    for seed in range(RUNS + 1):
        start = time.process_time()
        draft = source_data({dataset: [rows], "zones": [outlines]})
        draft.set({f"controls.{dataset}": {"form": "counts", "counts": counting}})
        release = protect(draft.workspace.source(draft.review, dataset), draft.review.controls.of(dataset), seed)
        table = release.drawn().cells
        seconds = time.process_time() - start
        table = table[(table[sides] != OUTSIDE).all(axis=1)]
        ours.append({"seconds": seconds, "cells": table.iloc[:, -1].set_axis(table[sides].sum(axis=1))})
    with tempfile.TemporaryDirectory() as folder:
        rows.to_csv(Path(folder, "rows.csv"), index=False)
        outlines.to_csv(Path(folder, "zones.csv"), index=False)
        worker = [PYTHON, "-W", "ignore", Path(__file__).with_name("counts_worker.py"), folder, str(CAP), str(RUNS)]
        theirs = json.loads(subprocess.check_output(worker))

    def error(cells: Any, scaled: bool) -> float:
        counts = pd.Series(cells, dtype=float)
        if scaled:
            counts = counts * true.sum() / counts.sum()
        return float(100 * counts.sub(true, fill_value=0).abs().sum() / true.sum())

    return [
        {"Tool": tool, "Rows": len(rows), "CPU seconds": float(np.median([run["seconds"] for run in runs]))}
        | {
            heading: float(np.mean([error(run["cells"], scaled) for run in runs]))
            for heading, scaled in (("Error %", False), ("Error of shares %", True))
        }
        for tool, runs in (("Riskcore", ours[1:]), ("dp_mobility_report", theirs))
    ]
