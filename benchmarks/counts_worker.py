"""dp_mobility_report's side of `counts.py`, run in its own environment. All of ε goes to the one table."""

import json
import sys
import time
from pathlib import Path

import geopandas
import pandas as pd
from dp_mobility_report import DpMobilityReport

folder = Path(sys.argv[1])
cap = int(sys.argv[2])
runs = int(sys.argv[3])
rows = pd.read_csv(folder / "rows.csv")
zones = pd.read_csv(folder / "zones.csv")
tiles = geopandas.GeoDataFrame(
    {"tile_id": zones["name"]}, geometry=geopandas.GeoSeries.from_wkt(zones["wkt"], crs=4326)
)
flows = "start_lat" in rows
personal = "subject" in rows
rows["uid"] = rows["subject"] if personal else rows.index
if flows:
    ends = (rows.rename(columns=lambda name, side=side: name.removeprefix(side)) for side in ("start_", "end_"))
    points = pd.concat(end.assign(tid=end.index)[["uid", "tid", "time", "lat", "lon"]] for end in ends)
else:
    rows = rows.sample(frac=1, random_state=0)
    points = rows.assign(tid=rows.groupby(["uid", rows.groupby("uid").cumcount() // 2]).ngroup())
points = points.assign(datetime=pd.to_datetime(points["time"]), lng=points["lon"]).reset_index(drop=True)
analysis = "od_flows" if flows else "visits_per_tile"
results = []
for _ in range(runs):
    start = time.process_time()
    report = DpMobilityReport(points, tiles, 1, personal, cap if personal else 1, [analysis], disable_progress_bar=True)
    section = report.report[analysis]
    seconds = time.process_time() - start
    table = section.data
    assert section.privacy_budget == 1
    keys = table["origin"] + table["destination"] if flows else table["tile_id"]
    counts = table["flow" if flows else "visits"]
    results.append({"seconds": seconds, "cells": dict(zip(keys, counts.tolist(), strict=True))})
print(json.dumps(results))
