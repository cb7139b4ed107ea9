"""Singling out: its figures on Gowalla and a town, and its speed and answers beside scikit-mobility.

scikit-mobility needs Python 3.9, so SKMOB_PYTHON names the interpreter of an environment that has it.
"""

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.common import GOWALLA, median_s, setting, show, source_data, town
from riskcore.attacks.identify import known_points
from riskcore.attacks.identify.outcome import Identify
from riskcore.core.table import codes
from riskcore.kinds.traces.anchors import at_home_and_work
from riskcore.review.draft import Draft

PEER_PEOPLE = 300
PEER_TARGETS = 10


def run(shared: Path) -> None:
    gowalla = source_data({"traces": [shared / GOWALLA]}, timezone="America/New_York")
    people = source_data({"traces": [town(shared, "irregular")[0]]})
    _figures("", people, 100, 15, "week")  # warms up
    cases = [("Gowalla", gowalla, 200, 15, "never"), ("Gowalla", gowalla, 2000, 1440, "never")]
    cases += [("Town", people, 200, 15, rotate) for rotate in ("never", "week", "day")]
    show(_figures(*case) for case in cases)
    if python := os.environ.get("SKMOB_PYTHON"):
        _beside_peer(pd.read_csv(shared / GOWALLA).drop(columns="venue"), python)
    else:
        print("SKMOB_PYTHON is not set, so scikit-mobility was not run.")


def _figures(name: str, draft: Draft, radius_m: float, window_min: int, rotate: str) -> dict[str, Any]:
    result = draft.set(setting(radius_m, window_min) | {"controls.traces.rotate": rotate}).outcome(Identify)
    start = time.perf_counter()
    shares = result.attacks.set_index("attack")["singled_out"]
    row = {"Data": name, "Setting": f"{radius_m} m, {window_min} min", "New pseudonyms": rotate}
    by_attack = {attack: shares.get(attack, "–") for attack in ("1 moment", "4 moments", "Home and work", "Relinked")}
    return row | by_attack | {"Seconds": time.perf_counter() - start}


def _beside_peer(checkins: pd.DataFrame, python: str) -> None:
    """Time Riskcore and scikit-mobility, given the same known points at exact positions and by the day."""
    sizes = checkins.groupby("user").size()
    events = checkins[checkins["user"].isin(sizes[sizes >= 30].sample(PEER_PEOPLE, random_state=0).index)]
    draft = source_data({"traces": [events]}).set(setting(0, 1440))
    ours_s = median_s(lambda seed: draft.set({"seed": seed}).outcome(Identify).known_points, range(6))
    result = draft.outcome(Identify)
    traces = result.source.table
    rows = known_points.drawn(result.truth)[:PEER_TARGETS, 0]
    home_s = median_s(lambda _: at_home_and_work(traces, 100, 2), range(4))
    table = pd.DataFrame({"uid": codes(traces.subjects), "lat": traces.positions.y, "lng": traces.positions.x})
    table["datetime"] = pd.to_datetime(traces.time, unit="s")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "events.csv")
        table.assign(known=table.index.isin(rows)).to_csv(path, index=False)
        theirs = json.loads(
            subprocess.check_output([python, "-W", "ignore", Path(__file__).with_name("identify_worker.py"), path])
        )
    true, published = result.truth.events
    rows = np.sort(rows)
    candidates = np.diff(published.fitting(true.xyz[rows], true.slot[rows]).weight.indptr)
    homes = table[at_home_and_work(traces, 100, 2)[0]].groupby("uid")[["lat", "lng"]].mean()
    apart_m = np.hypot(*((homes - np.array(theirs["homes"])[homes.index]) * [111_000, 84_000]).to_numpy().T)
    tasks = {
        "Known points, per person": (ours_s / PEER_PEOPLE, theirs["points_s"] / PEER_TARGETS),
        "Homes, all people": (home_s, theirs["homes_s"]),
    }
    agreement = (
        f"{(candidates == theirs['candidates']).sum()} of {len(rows)} counts of candidates",
        f"{(apart_m <= 100).sum()} of {len(homes)} within 100 m",
    )
    show(
        {
            "Task": task,
            "Riskcore (s)": ours,
            "scikit-mobility (s)": peer,
            "Times faster": round(peer / ours),
            "Agree": agree,
        }
        for (task, (ours, peer)), agree in zip(tasks.items(), agreement, strict=True)
    )
