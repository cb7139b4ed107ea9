"""Co-location's false alarms, in towns where people merely keep the same hours."""

import importlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import riskcore
from benchmarks.common import show

SEEDS = range(100, 120)
RADIUS_M = 200
WINDOW_MIN = 15


def _row(build: Callable[[int], Any]) -> dict[str, object]:
    """Return the false alarms in one kind of town. Each also holds one pair who meet 12 times in an empty place."""
    innocent = []
    planted_found = 0
    sharing = 0
    for seed in SEEDS:
        events = riskcore.mask_points(build(seed).meet(0, 1).frame(), RADIUS_M, seed=seed)
        pairs = riskcore.encounter_strength(events, radius_m=RADIUS_M, window_min=WINDOW_MIN)
        planted = pairs[["subject_a", "subject_b"]].isin(["p0", "p1"]).all(axis=1)
        innocent.append(int((pairs["exposed"] & ~planted).sum()))
        planted_found += int((pairs["exposed"] & planted).sum())
        sharing += int((pairs["status"] == "co-residents").any())
    return {
        "Town": build.__name__.replace("_", " ").capitalize(),
        "No innocent pair exposed": f"{innocent.count(0)} of {len(SEEDS)}",
        "Most exposed": max(innocent),
        "Planted pair found": f"{planted_found} of {len(SEEDS)}",
        "Towns with false co-residents": sharing,
    }


def run(shared: Path) -> None:
    """Show a row for each of the tests' own towns. Nothing is read from `shared`."""
    sys.path.append(str(Path(__file__).parent.parent / "tests"))
    show(map(_row, importlib.import_module("towns").TOWNS))
