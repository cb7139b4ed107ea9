"""The other tools' side of `peers.py`, run in their own environment."""

import json
import statistics
import sys
import time
from pathlib import Path

import geopandas
import pandas as pd
from maskmypy import analysis, donut
from pycanon import anonymity

folder = Path(sys.argv[1])
houses, sample = (
    geopandas.GeoDataFrame(geometry=geopandas.points_from_xy(table["x"], table["y"]), crs=32122)
    for table in (pd.read_csv(folder / f"{name}.csv") for name in ("houses", "sample"))
)
seconds = []
for seed in range(1, 5):
    start = time.perf_counter()
    masked = donut(sample, 100, 200, distribution="areal", seed=seed)
    k = analysis.k_anonymity(sample, masked, houses)["k_anonymity"]
    seconds.append(time.perf_counter() - start)
result = {
    "seconds": statistics.median(seconds[1:]),
    "masked": {"x": masked.geometry.x.tolist(), "y": masked.geometry.y.tolist(), "k": k.tolist()},
    "k": {
        p.stem: int(anonymity.k_anonymity(pd.read_csv(p), ["cell", "wall", "stories"])) for p in folder.glob("k*.csv")
    },
}
print(json.dumps(result))
