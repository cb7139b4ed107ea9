"""The sidebar's sliders. Streamlit's own report only on release, so these are a small component."""

from pathlib import Path
from typing import Any

import streamlit as st

from pages.parts import link
from pages.parts.state import Session, guarded, reported, setting
from riskcore.kinds import KINDS, Controls, Dataset
from riskcore.protect.controls import DatasetControls
from riskcore.protect.sliders import Control

HTML = """<div class="sliders"></div>
<template><label><span></span><output></output><input type="range" min="0" step="1"></label></template>"""
CSS = """label { display: grid; grid-template-columns: 1fr auto; margin-bottom: .55rem; font-size: .9rem; }
output { font-weight: 700; color: var(--st-primary-color); }
input { grid-column: 1 / 3; margin: .25rem 0 0; accent-color: var(--st-primary-color); cursor: pointer; }"""
SCRIPT = Path(__file__).with_name("sliders.js").read_text(encoding="utf-8")


def _component(key: str, data: dict[str, Any], **options: Any) -> None:
    # Registered at each use: the registry belongs to the running server, and outlives no restart of it.
    st.components.v2.component("riskcore_sliders", html=HTML, css=CSS, js=SCRIPT)(key=key, data=data, **options)


def draw(session: Session, now: DatasetControls, dataset: Dataset, page: str) -> list[Control]:
    """One dataset's sliders, which it returns, with its other controls a step further in."""

    def moved() -> None:
        move = reported("sliders").get("move") or {"id": None, "values": {}}
        for name, value in move["values"].items():
            session.put(f"review.{link.PATHS[name]}", value)
        st.session_state["last_move"] = move["id"]

    controls = KINDS[dataset].widgets_for(now)
    sliders = [control for control in controls if control.widget == "slider"]
    data = {"sliders": [_slider(now, control) for control in sliders], "page": page}
    _component("sliders", data, on_move_change=guarded(moved))
    further = [control for control in controls if control.widget != "slider"]
    with st.expander("More controls", key="more controls"):
        for control in further:
            label, path, tip = control.label, f"review.{link.PATHS[control.name]}", control.help or None
            if control.widget == "choice":
                setting(st.selectbox, label, path, options=control.stops, format_func=control.text, help=tip)
            elif control.widget == "switch":
                setting(st.checkbox, label, path, help=tip)
            else:
                setting(st.number_input, label, path, min_value=0, help=tip)
    usual = Controls().of(dataset)
    in_use = [_in_words(one, now.get(one.setting)) for one in further if now.get(one.setting) != usual.get(one.setting)]
    if in_use:
        st.caption(" · ".join(in_use))
    return sliders


def _in_words(control: Control, value: Any) -> str:
    if value == "zones":
        return "Your zones replace the mask, so its radius does nothing"
    if control.widget == "switch":
        return control.label if value else f"{control.label}: off"
    return f"{control.label}: {control.text(value)}"


def _slider(now: DatasetControls, control: Control) -> dict[str, Any]:
    stops = control.stops_with(value := now.get(control.setting))
    positions = {"stops": stops, "texts": list(map(control.text, stops)), "at": stops.index(value)}
    return {"name": control.name, "label": control.label, "help": control.help, **positions}


def drawn() -> None:
    """The last thing on a page: tells the sliders which move its figures belong to."""
    _component("drawn", {"drawn": st.session_state.get("last_move")}, height=0)
