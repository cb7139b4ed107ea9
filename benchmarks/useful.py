"""Releases that analysts want: groups, counts that answer questions, and what recommending them takes."""

import io
import resource
import time
from pathlib import Path
from typing import Any

import h3
import numpy as np
import pandas as pd
import pyproj

from benchmarks.common import GOWALLA, show, source_data
from benchmarks.trips import LUCAS
from riskcore.attacks import gate
from riskcore.attacks.join.outcome import Join
from riskcore.kinds.counts.caps import with_best_caps
from riskcore.protect import protect
from riskcore.review.assessment import assess
from riskcore.review.draft import Draft
from riskcore.review.publishing import publish
from riskcore.review.recommend import recommend
from riskcore.review.saved import opened
from riskcore.review.search import Search
from riskcore.review.workspace import SAMPLE_REVIEW

OHIO = "EPSG:32122"
RADII_M = np.round(250 * 2 ** (np.arange(30) / 8))


def _in_squares(frame: pd.DataFrame) -> pd.Series:
    return frame.groupby([frame["x"] // 1000, frame["y"] // 1000]).size()


def _exported(draft: Draft) -> list[pd.DataFrame]:
    export = publish(draft.review, draft.workspace, "csv").export
    assert export, "It did not pass."
    return [pd.read_csv(io.BytesIO(data)) for data in export.files.values()]


def _measured(draft: Draft, houses: pd.DataFrame) -> dict[str, Any]:
    (result,) = assess(draft.review, draft.workspace, exporting=True).results
    release = result.outcome.release
    moved = release.table.positions
    x, y = pyproj.Transformer.from_crs(4326, OHIO, always_xy=True).transform(moved.x, moved.y)
    off = _in_squares(pd.DataFrame({"x": x, "y": y})).sub(_in_squares(houses), fill_value=0).abs().sum()
    figures = release.cost.figures
    return {
        "Verdict": result.finding.verdict,
        "Kept": release.share_kept,
        **{name: line.value for name, line in result.risk.answers.items()},
        "Median move (m)": round(figures["median_displacement_m"]),
        "Blanked": figures.get("rows_blanked", 0),
        "1 km counts off": off / len(houses),
    }


def groups(shared: Path) -> None:
    """Put Lucas County in groups, beside the smallest disc whose best guess is no better."""
    houses = pd.read_csv(shared / LUCAS)
    rows = []
    for known in (["beds", "baths"], ["beds", "baths", "stories", "wall"]):
        draft = source_data({"points": [houses[["x", "y", *known]]]}, crs=OHIO)
        draft.set({"controls.points": {"places": "groups", "k": 6, "blur": {"radius_m": 0}}})
        grouped = _measured(draft, houses)
        for radius_m in RADII_M:
            draft.set({"controls.points": {"blur": {"radius_m": radius_m}}})
            if gate.risk(draft.outcome(Join)).answers["guessed"].value <= grouped["guessed"]:
                break
        rows.append({"Known": len(known), "Form": "groups of 6", **grouped})
        rows.append({"Known": len(known), "Form": f"{radius_m:,.0f} m disc", **_measured(draft, houses)})
    show(rows)


def groups_at_scale(shared: Path) -> None:
    """Group and attack ten copies of the county, side by side."""
    houses = pd.read_csv(shared / LUCAS).head(25_000)[["x", "y", "beds", "baths"]]
    rows = []
    for copies in (1, 1, 10):  # the first only warms up
        frame = pd.concat([houses.assign(x=houses["x"] + 60_000 * copy) for copy in range(copies)], ignore_index=True)
        draft = source_data({"points": [frame]}, crs="local")
        draft.set({"controls.points": {"places": "groups", "k": 6, "blur": {"radius_m": 0}}})
        source = draft.workspace.source(draft.review, "points")
        began = time.perf_counter()
        assert len(protect(source, draft.review.controls.of("points"), 0).table) == len(frame)
        grouping_s = time.perf_counter() - began
        verdict = assess(draft.review, draft.workspace, verdict_only=True).verdict
        peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
        rows.append({"Points": len(frame), "Grouping (s)": grouping_s, "With attacks (s)": time.perf_counter() - began})
        rows[-1] |= {"Verdict": verdict, "Peak (MB)": peak_mb}
    show(rows[1:])


def patients(shared: Path) -> None:
    """Export private counts of cases and controls, and compare each area's rate with the truth."""
    houses = pd.read_csv(shared / LUCAS)
    people = houses[["x", "y"]].assign(result=np.where(houses["year_built"] < 1930, "positive", "negative"))
    lon, lat = pyproj.Transformer.from_crs(OHIO, 4326, always_xy=True).transform(people["x"], people["y"])
    cell = [h3.latlng_to_cell(*place, 8) for place in zip(lat, lon, strict=True)]
    true = pd.crosstab(np.array(cell), people["result"])
    true = true[true.sum(axis=1) >= 100]
    draft = source_data({"points": [people]}, crs=OHIO)
    draft.set({"controls.points": {"form": "counts", "counts": {"epsilon": 1, "by": ["result"]}}})
    (table,) = _exported(draft)
    shown = table.pivot_table(table.columns[-1], "zone", "result").reindex(true.index).fillna(0)
    rates = [counts["positive"] / counts.sum(axis=1) for counts in (true, shown)]
    show([{"Areas": len(true), "Correlation": rates[0].corr(rates[1].fillna(0))}])


def daily_counts(_: Path) -> None:
    """Count the sample's traces by district and day, at ε = 1 and the best cap."""
    review, workspace, _paths = opened(SAMPLE_REVIEW)
    draft = source_data({"traces": [SAMPLE_REVIEW.with_name(entry.name) for entry in review.of("traces")]})
    source = workspace.source(review, "traces")
    days = pd.to_datetime(source.table.times.local_s, unit="s")
    counting = {
        "zones": True,
        "period": "day",
        "epsilon": 1,
        "first_day": days.min().date(),
        "last_day": days.max().date(),
    }
    draft.set({"controls.traces": {"form": "counts", "counts": counting}})
    controls = with_best_caps(source, draft.review.controls.of("traces"))
    errors = []
    for seed in range(10):
        table = protect(source, controls, seed).drawn().summed
        shown = table.table.iloc[:, -1].sum()
        found = np.nan_to_num(table.found)
        errors.append((abs(found - table.cells.values).sum() + shown - found.sum()) / table.cells.values.sum())
    show([{"Cap": controls.counts.cap, "Noise": table.mechanism.name, "Off": np.mean(errors), "At worst": max(errors)}])


def check_ins(shared: Path) -> None:
    """Recommend for Gowalla, for where, when in the week, and between which areas."""
    draft = source_data({"traces": [shared / GOWALLA]}, timezone="America/New_York")
    draft.set({"analysis.preserve": ["areas", "week", "flows"]})
    search = Search(draft.review, draft.workspace)
    began = time.perf_counter()
    while search.running:
        search.step()
    print(*recommend(search).advice, f"({time.perf_counter() - began:.0f} s)\n")
    (best,) = search.best()
    print(best.settings, "\n")
    show(answer.model_dump(include={"question", "error", "useful"}) for answer in best.cost.answers)


def run(shared: Path) -> None:
    for part in (groups_at_scale, groups, patients, daily_counts, check_ins):
        part(shared)
