"""Spatial k against MaskMyPy, and k-anonymity against pycanon, on the Lucas County houses.

They pin older libraries than Riskcore needs, so they run in an environment of their own.
"""

import json
import os
import subprocess
import tempfile
import venv
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import median_s, setting, show, source_data
from riskcore.attacks.join.anonymity import spatial_k
from riskcore.attacks.join.outcome import Join
from riskcore.core.geo import Grid, Positions
from riskcore.core.settings import Blur
from riskcore.core.stats import Array
from riskcore.protect.blur import mask

ENVIRONMENT = Path(__file__).parent.parent / ".venv-peers"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
DONUT = Blur(radius_m=200, mask="donut")


def run(shared: Path) -> None:
    if not PYTHON.exists():
        venv.create(ENVIRONMENT, with_pip=True)
        subprocess.run([PYTHON, "-m", "pip", "install", "-q", "maskmypy==1.1.0", "pycanon==1.3.6"], check=True)
    houses = pd.read_csv(shared / "data/points/lucas_county_house_sales.csv.gz")

    def positions(table: pd.DataFrame) -> Positions:
        return Positions(table["x"].to_numpy(), table["y"].to_numpy(), False)

    def k_of(masked: Positions) -> Array:
        return spatial_k(masked, masked.distance_m(positions(sample)), positions(houses))

    sample = houses.sample(10_000, random_state=0)
    ours_s = median_s(lambda seed: k_of(mask(positions(sample), DONUT, np.random.default_rng(seed))), range(8))

    data = source_data({"points": [houses[["x", "y", "wall", "stories"]]]}).set(setting(1000))
    cases = {}
    for k in (1, 5, 20):
        result = data.set({"controls.points.k": k}).outcome(Join)
        cells = Grid(result.assumed.cell_m, False).cells(result.records.positions)
        cases[k] = result.records.attributes.assign(cell=cells), result.anonymity.k_anonymity

    with tempfile.TemporaryDirectory() as folder:
        for name, frame in {
            "houses": houses,
            "sample": sample,
            **{f"k{k}": case[0] for k, case in cases.items()},
        }.items():
            frame.to_csv(Path(folder, f"{name}.csv"), index=False)
        theirs = json.loads(
            subprocess.check_output([PYTHON, "-W", "ignore", Path(__file__).with_name("peers_worker.py"), folder])
        )
    difference = pd.Series(k_of(positions(pd.DataFrame(theirs["masked"]))) - theirs["masked"]["k"])
    show(
        [
            {
                "Riskcore (s)": ours_s,
                "MaskMyPy (s)": theirs["seconds"],
                "Times faster": round(theirs["seconds"] / ours_s, 1),
            }
        ]
    )
    show(difference.value_counts().sort_index().rename_axis("Spatial k, ours less theirs").reset_index(name="Points"))
    show({"Threshold": k, "Riskcore's k": ours, "pycanon's k": theirs["k"][f"k{k}"]} for k, (_, ours) in cases.items())
