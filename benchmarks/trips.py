"""New York's day of taxis against geopandas and pandas, and the adaptive mask against a fixed one."""

import resource
import time
from pathlib import Path
from typing import Any

import geopandas
import numpy as np
import pandas as pd

from benchmarks.common import median_s, show, source_data
from riskcore.attacks import gate
from riskcore.attacks.join.outcome import Join
from riskcore.attacks.trips import follow_up
from riskcore.attacks.trips.outcome import TripJoin
from riskcore.protect.cost import Analysis
from riskcore.usefulness import answers

TAXIS = "data/trips/nyc_yellow_2015-12-01.csv.gz"
ZONES = "data/zones/nyc_taxi_zones.geojson"
LUCAS = "data/points/lucas_county_house_sales.csv.gz"
SIDES = {"start": "pickup", "end": "dropoff"}
WINDOWS_MIN = (15, 10, 20, 30, 5, 45)


def usable(shared: Path) -> pd.DataFrame:
    rows = pd.read_csv(shared / TAXIS, parse_dates=["tpep_pickup_datetime", "tpep_dropoff_datetime"])
    rows = rows[(rows["pickup_latitude"] != 0) & (rows["dropoff_latitude"] != 0)].reset_index(drop=True)
    return rows.assign(
        **{side: rows[f"tpep_{word}_datetime"].astype("datetime64[s]").astype(int) for side, word in SIDES.items()}
    )


def plain_step(rows: pd.DataFrame, zones: Any, window_min: int, k: int) -> list[float]:
    """Return the worse end's four steps, by spatial joins and then widening and the curve as group-bys."""
    trips = rows[list(SIDES)].copy()
    for side, word in SIDES.items():
        at = geopandas.GeoDataFrame(
            geometry=geopandas.points_from_xy(rows[f"{word}_longitude"], rows[f"{word}_latitude"], crs=4326)
        )
        joined = at.sjoin(zones, how="left", predicate="intersects")
        trips[f"{side}_zone"] = joined["number"][~joined.index.duplicated()].fillna(-1).astype(int)
    longest = np.ceil((trips["end"] - trips["start"]).quantile(0.995))
    left = trips
    sizes = np.zeros((2, 4, len(trips)), int)
    for window in (window_min, 60, 240, 1440) if k > 1 else (window_min,):
        width = 60 * window
        widened = window > window_min
        stay = left.assign(start=left["start"] // width, end=left["start" if widened else "end"] // width)
        while k > 1 and len(stay):
            enough = np.minimum(*(stay.groupby([f"{side}_zone", side])[side].transform("size") for side in SIDES)) >= k
            if enough.all():
                break
            stay = stay[enough]
        left = left.drop(stay.index)
        for back in range(2 + int(longest // width) if widened else 1):  # a widened trip may end in a later window
            true = trips.assign(start=trips["start"] // width, end=trips["end"] // width - back)
            in_time = trips["end"] < (true["end"] + 1) * width + longest
            for number, (side, other) in enumerate((SIDES, reversed(SIDES))):
                keys = [f"{side}_zone", side, f"{other}_zone", other]
                for step in range(4):
                    if "end" in keys[: step + 1] or not back:
                        size = true.join(stay.groupby(keys[: step + 1]).size().rename("size"), keys[: step + 1])["size"]
                        sizes[number, step] += size.fillna(0).astype(int) * (in_time | ("end" not in keys[: step + 1]))
    return list((sizes == 1).mean(axis=2).max(axis=0))


def run(shared: Path) -> None:
    made = source_data({"trips": [shared / TAXIS], "zones": [shared / ZONES]}).set({"controls.trips.places": "zones"})
    columns = list(made.workspace.source(made.review, "trips").table.attributes)
    made.set({"controls.trips": made.review.controls.of("trips").withholding(columns)})

    def step(window_min: int, k: int) -> TripJoin:
        result = made.set({"controls.trips.blur.window_min": window_min, "controls.trips.k": k}).outcome(TripJoin)
        gate.finding(result)
        result.chart()
        answers.cost(result.release, Analysis())
        return result

    ours = {k: median_s(lambda window, k=k: step(window, k), WINDOWS_MIN) for k in (1, 5)}  # type: ignore[misc]
    peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    rows = usable(shared)
    zones = geopandas.read_file(shared / ZONES)
    results = []
    zones = zones.assign(number=pd.factorize(zones["zone"])[0])[["number", "geometry"]]
    for k, seconds in ours.items():
        theirs = median_s(lambda window, k=k: plain_step(rows, zones, window, k), WINDOWS_MIN[:4])  # type: ignore[misc]
        apart = max(abs(np.subtract(step(15, k).chart().values, plain_step(rows, zones, 15, k))))
        results.append({"k": k, "Riskcore (s)": seconds, "geopandas and pandas (s)": theirs, "ratio": theirs / seconds})
        results[-1] |= {"largest difference in the curve": apart, "peak (GB)": peak_gb}
    show(results)
    show(follow_up.kept_by_area(step(15, 5))[["name", "trips", "widening", "finest", "dropping"]])
    start = time.perf_counter()
    made.set({"controls.trips.places": "masked", "controls.trips.blur.radius_m": 300})
    print(f"300 m and 15 min: {gate.finding(step(15, 1)).reason} ({time.perf_counter() - start:.1f} s)")


def adaptive(shared: Path) -> None:
    """Show, at each fixed radius, the smallest adaptive one whose worst figure under any attack is no higher."""
    made = source_data({"points": [shared / LUCAS]}, crs="EPSG:32122")
    results = []

    def risk_and_move(places: str, radius_m: float) -> tuple[float, float]:
        join = made.set({"controls.points.places": places, "controls.points.blur.radius_m": radius_m}).outcome(Join)
        risk = max(join.chosen.pi_unique, *(attack["correct"] for attack in join.every_attack))
        return risk, join.release.cost.figures["median_displacement_m"]

    for knows in ([], ["beds", "baths"], ["beds", "baths", "stories", "wall"]):
        made.set({"adversary.knows": knows})
        for radius_m in (300, 750):
            risk, fixed_m = risk_and_move("masked", radius_m)
            tried = (risk_and_move("adaptive", radius_m * part) for part in np.arange(0.2, 1.5, 0.05))
            adaptive_risk, moved_m = next(pair for pair in tried if pair[0] <= risk)
            results.append({"knows": ", ".join(["address", *knows]), "fixed radius (m)": radius_m, "risk": risk})
            results[-1] |= {"adaptive risk": adaptive_risk, "fixed move (m)": fixed_m, "adaptive move (m)": moved_m}
            results[-1] |= {"ratio": moved_m / fixed_m}
    show(results)
