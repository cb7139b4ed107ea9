"""The sidebar's sliders. Streamlit's own report only on release, so these are a small component."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import streamlit as st

from riskcore.review.file import Dataset
from riskcore.review.words import describe_bands
from riskcore.ui.state import Session, guarded

RADII_M = (0, 10, 25, 50, 75, 100, 125, 150, 175, 200, 250, 300, 350, 400, 450, 500, 600, 750, 1000, 1250, 1500, 2000)
WINDOWS_MIN = (0, 5, 10, 15, 20, 30, 45, 60, 90, 120, 180, 240, 360, 480, 720, 1440)
THRESHOLDS = (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 15, 20, 25, 30, 40, 50)
HTML = """<div class="sliders"></div>
<template><label><span></span><output></output><input type="range" min="0" step="1"></label></template>"""
CSS = """label { display: grid; grid-template-columns: 1fr auto; margin-bottom: .55rem; font-size: .9rem; }
output { font-weight: 700; color: var(--st-primary-color); }
input { grid-column: 1 / 3; margin: .25rem 0 0; accent-color: var(--st-primary-color); cursor: pointer; }"""
SCRIPT = Path(__file__).with_name("sliders.js").read_text(encoding="utf-8")


@dataclass(frozen=True)
class Slider:
    """`name` is its parameter in the URL, and `path` its place in the review's controls."""

    name: str
    path: str
    datasets: tuple[Dataset, ...]
    label: str
    stops: Sequence[Any]
    text: Callable[[Any], str]
    help: str


def _threshold(dataset: Dataset, help: str) -> Slider:
    return Slider(
        f"k_{dataset}",
        f"{dataset}.k",
        (dataset,),
        "Suppression threshold",
        THRESHOLDS,
        lambda k: "off" if k == 1 else f"k = {k}",
        help,
    )


SLIDERS = (
    Slider(
        "radius",
        "blur.radius_m",
        ("points", "traces"),
        "Mask radius",
        RADII_M,
        lambda m: f"{m:,g} m" if m else "off",
        "How far each point may be moved.",
    ),
    Slider(
        "window",
        "blur.window_min",
        ("points", "traces"),
        "Cloak window",
        WINDOWS_MIN,
        lambda t: "off" if not t else f"{t} min" if t < 120 else f"{t / 60:g} h",
        "Times are rounded down to windows this long.",
    ),
    _threshold("points", "Drop records whose cell and attributes fewer than k people share."),
    _threshold("traces", "Drop events where fewer than k people are in the cell during the window."),
    Slider(
        "bands",
        "ledger.band_ratio",
        ("ledger",),
        "Mask: amounts",
        (1, 1.25, 1.5, 2, 3, 5, 10, 100, 0),
        describe_bands,
        "Each band's top is this many times its bottom.",
    ),
    Slider(
        "period",
        "ledger.period",
        ("ledger",),
        "Cloak: dates",
        ("month", "quarter", "year", "none"),
        lambda period: "no dates" if period == "none" else f"by {period}",
        "How finely dates are published.",
    ),
    _threshold("ledger", "Treat suppliers whose set of buyers fewer than k share."),
)
PATHS = {slider.name: f"review.controls.{slider.path}" for slider in SLIDERS}


def _component(key: str, data: dict[str, Any], **options: Any) -> None:
    # Registered at each use: the registry belongs to the running server, and outlives no restart of it.
    st.components.v2.component("riskcore_sliders", html=HTML, css=CSS, js=SCRIPT)(key=key, data=data, **options)


def follow_url(session: Session) -> None:
    """A new session takes its settings from the URL. From then on the URL follows the session."""
    if not st.session_state.get("read_url"):
        st.session_state["read_url"] = True
        for name in PATHS.keys() & st.query_params.keys():
            guarded(session.put)(PATHS[name], st.query_params[name])
    wanted = {name: str(session.get(path)).removesuffix(".0") for name, path in PATHS.items()}
    if st.query_params.to_dict() != wanted:
        st.query_params.from_dict(wanted)


def draw(session: Session, datasets: Sequence[Dataset]) -> None:
    def moved() -> None:
        move = st.session_state["sliders"].get("move") or {"id": None, "values": {}}
        st.session_state["last_move"] = move["id"]
        for name, value in move["values"].items():
            session.put(PATHS[name], value)

    rows = []
    for slider in SLIDERS:
        if set(slider.datasets) & set(datasets):
            value, stops = session.get(PATHS[slider.name]), list(slider.stops)
            if value not in stops:
                stops.insert(sum(stop < value for stop in stops if stop or stop is stops[0]), value)
            label = (
                f"Suppression: {slider.datasets[0]}"
                if slider.path.endswith(".k") and len(datasets) > 1
                else slider.label
            )
            texts = list(map(slider.text, stops))
            rows.append(
                {
                    "name": slider.name,
                    "label": label,
                    "help": slider.help,
                    "stops": stops,
                    "texts": texts,
                    "at": stops.index(value),
                }
            )
    _component("sliders", {"sliders": rows}, on_move_change=guarded(moved))


def drawn() -> None:
    """The last thing on a page: tells the sliders which move its figures belong to."""
    _component("drawn", {"drawn": st.session_state.get("last_move")}, height=0)
