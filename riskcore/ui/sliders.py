"""The sidebar's sliders. Streamlit's own report only on release, so these are a small component."""

from pathlib import Path
from typing import Any

import streamlit as st

from riskcore.controls import CONTROLS, HELP, Control
from riskcore.settings import DATASETS, Dataset
from riskcore.ui.state import Session, guarded, setting

HTML = """<div class="sliders"></div>
<template><label><span></span><output></output><input type="range" min="0" step="1"></label></template>"""
CSS = """label { display: grid; grid-template-columns: 1fr auto; margin-bottom: .55rem; font-size: .9rem; }
output { font-weight: 700; color: var(--st-primary-color); }
input { grid-column: 1 / 3; margin: .25rem 0 0; accent-color: var(--st-primary-color); cursor: pointer; }"""
SCRIPT = Path(__file__).with_name("sliders.js").read_text(encoding="utf-8")
PATHS = {control.name: f"review.controls.{control.path}" for control in CONTROLS}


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


def draw(session: Session, dataset: Dataset | None) -> None:
    """One dataset's controls, or the sliders of all."""

    def moved() -> None:
        move = st.session_state["sliders"].get("move") or {"id": None, "values": {}}
        st.session_state["last_move"] = move["id"]
        for name, value in move["values"].items():
            session.put(PATHS[name], value)

    datasets = [dataset] if dataset else session.review.datasets or DATASETS
    now = session.review.controls
    controls = [control for control in CONTROLS if any(control.applies_to(one, now) for one in datasets)]
    sliders = [_slider(session, control, len(datasets) > 1) for control in controls if control.widget == "slider"]
    _component("sliders", {"sliders": sliders}, on_move_change=guarded(moved))
    for control in controls if dataset else ():
        label, path, tip = control.label, PATHS[control.name], HELP.get(control.name)
        if control.widget == "choice":
            setting(st.selectbox, label, path, options=control.stops, format_func=control.text, help=tip)
        elif control.widget == "switch":
            setting(st.checkbox, label, path, help=tip)
        elif control.widget == "number":
            setting(st.number_input, label, path, min_value=0, help=tip)


def _slider(session: Session, control: Control, several: bool) -> dict[str, Any]:
    value, stops = session.get(PATHS[control.name]), list(control.stops)
    if value not in stops:
        stops.insert(sum(stop < value for stop in stops if stop or stop is stops[0]), value)
    dataset, _, name = control.path.partition(".")
    label = f"Suppression: {dataset}" if several and name == "k" else control.label
    positions = {"stops": stops, "texts": list(map(control.text, stops)), "at": stops.index(value)}
    return {"name": control.name, "label": label, "help": HELP.get(control.name, ""), **positions}


def drawn() -> None:
    """The last thing on a page: tells the sliders which move its figures belong to."""
    _component("drawn", {"drawn": st.session_state.get("last_move")}, height=0)
