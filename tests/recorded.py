"""Seeded reviews of every kind and form. `python tests/recorded.py` prints what they give, to guard a redesign."""

import hashlib
import json

import numpy as np
from makers import Village, districts, draft, on_earth, payments, people, rides, visits

from riskcore.cli.output import plain
from riskcore.review.assessment import assess
from riskcore.review.drawing import rehearsal

EXPORT_SEED = 11
WORDS = ("read", "who_is_one", "reason", "warnings")


def reviews():
    """Each review's tables and settings, by its name."""
    homes, trips, ledger, zones = people(2500, 2000), rides(4000), payments(), districts(3)
    events = Village(60, 28).live().meet(0, 1).frame()
    ill = homes.assign(diagnosis=np.where(homes["id"] % 7 == 0, "positive", "negative"))
    no_age = [{"column": "age", "rule": "prefix", "size": 0}]
    decades = [{"column": "age", "rule": "bands", "size": 10}]

    def case(tables, **settings):
        return tables, settings

    def counts(**counting):
        return {"form": "counts", "counts": counting}

    return {
        "points": case({"points": homes}),
        "points, age withheld": case({"points": homes}, controls__points__coarsen=no_age),
        "points in bands": case({"points": homes}, controls__points={"coarsen": decades, "k": 3}),
        "points, donut": case({"points": homes}, blur__mask="donut", controls__points__coarsen=no_age),
        "points, Gaussian": case({"points": homes}, blur__mask="gaussian", controls__points__coarsen=decades),
        "points on a grid": case({"points": homes}, blur__mask="grid", controls__points__coarsen=no_age),
        "points, adaptive": case({"points": homes}, controls__points={"places": "adaptive", "coarsen": no_age}),
        "points in zones": case({"points": homes, "zones": zones}, controls__points={"places": "zones", "k": 2}),
        "points in hexagons": case({"points": on_earth(homes)}, controls__points={"places": "hexagons", "k": 2}),
        "points with targets": case({"points": homes, "targets": homes[::3]}, controls__points__coarsen=decades),
        "points with a diagnosis": case({"points": ill}, controls__points__coarsen=no_age),
        "finished points": case({"points": homes.drop(columns=["id", "age"])}, finished=["points"]),
        "counts of points": case({"points": homes}, controls__points=counts(k=5)),
        "private counts of points": case({"points": homes}, controls__points=counts(epsilon=1)),
        "traces": case({"traces": events}),
        "traces, suppressed": case({"traces": events}, controls__traces__k=3),
        "traces with no anchors": case({"traces": events}, controls__traces__remove_anchors=True),
        "traces, rotated": case({"traces": events}, controls__traces__rotate="day"),
        "traces with a lag": case({"traces": events}, meetings__lag_min=30),
        "traces in zones": case({"traces": events, "zones": districts(4, 8000)}, controls__traces__places="zones"),
        "traces of labels": case({"traces": visits()}, blur__window_min=1440),
        "finished traces": case({"traces": events}, finished=["traces"]),
        "trips from traces": case({"traces": events}, controls__traces={"form": "trips", "k": 2}),
        "counts of traces": case({"traces": visits(3000)}, controls__traces=counts(k=10)),
        "daily counts of traces": case({"traces": visits()}, controls__traces=counts(period="day")),
        "private counts of traces": case({"traces": visits(3000)}, controls__traces=counts(epsilon=1, cap=2)),
        "trips": case({"trips": trips}),
        "trips, widely masked": case({"trips": trips}, blur={"radius_m": 1500, "window_min": 60}),
        "trips in zones": case({"trips": trips, "zones": zones}, controls__trips={"places": "zones", "k": 10}),
        "trips, dropped": case(
            {"trips": trips, "zones": zones}, controls__trips={"places": "zones", "k": 10, "widen": False}
        ),
        "trips, both ends": case(
            {"trips": trips, "zones": zones}, controls__trips={"places": "zones", "k": 5}, facts__of_trips="both-ends"
        ),
        "finished trips": case({"trips": trips}, finished=["trips"]),
        "flows": case({"trips": trips, "zones": zones}, controls__trips=counts(zones=True, k=10)),
        "private flows": case({"trips": trips, "zones": zones}, controls__trips=counts(zones=True, epsilon=1)),
        "ledger": case({"ledger": ledger}),
        "ledger, pooled": case({"ledger": ledger}, controls__ledger={"k": 3, "k_covers": "contract", "period": "year"}),
        "ledger, edges dropped": case({"ledger": ledger}, controls__ledger={"k": 2, "treatment": "drop-edges"}),
        "ledger by row": case({"ledger": ledger}, controls__ledger={"pseudonyms": "row", "period": "none"}),
        "finished ledger": case({"ledger": ledger}, finished=["ledger"]),
        "totals": case({"ledger": ledger}, controls__ledger={"pseudonyms": "totals", "k": 3}),
        "private totals": case(
            {"ledger": payments(3000)},
            controls__ledger={"pseudonyms": "totals", "counts": {"epsilon": 1, "cap": 1, "clip": 1000}},
        ),
    }


def _rounded(value):
    if isinstance(value, dict):
        return {key: _rounded(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_rounded, value))
    return float(f"{value:.6g}") if isinstance(value, float) else value


def _digest(data):
    return hashlib.sha256(data).hexdigest()[:12]


def _short(value):
    return _digest(json.dumps(value).encode()) if value and isinstance(value, dict | list) else value


def outputs(tables, settings):
    """The figures of `check`, with each table of them as a digest, and a digest of each file that an export makes."""
    made = draft(tables, **settings)
    figures = _rounded(plain(assess(made.review, made.workspace).figures()))
    found = {"verdict": figures["verdict"]}
    for attack, its in figures.items():
        if isinstance(its, dict) and "reason" in its:
            found |= {f"{attack}.{key}": _short(value) for key, value in its.items() if key not in WORDS}
    if not any(key.endswith(".epsilon") and value for key, value in found.items()):  # published noise has no seed
        files = rehearsal(made.review, made.workspace, EXPORT_SEED, verdict_only=True).files
        found |= {name: _digest(data) for name, data in files.items()}
    return found


if __name__ == "__main__":
    lines = [f"{json.dumps(name)}: {json.dumps(outputs(*review))}" for name, review in reviews().items()]
    print("{\n" + ",\n".join(lines) + "\n}")
