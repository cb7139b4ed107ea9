"""The sidebar's sliders, with what is known of each stop. Streamlit's own report only on release."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import streamlit as st

from pages.parts import link, live, undo
from pages.parts.marks import mark
from pages.parts.state import Session
from pages.parts.widgets import on_report, setting
from riskcore.kinds import KINDS, Controls, Dataset
from riskcore.protect.controls import DatasetControls
from riskcore.protect.sliders import Control
from riskcore.review.sweep import Sweep
from riskcore.review.tracks import Track

HTML, CSS, SCRIPT = (Path(__file__).with_suffix(end).read_text(encoding="utf-8") for end in (".html", ".css", ".js"))
WIDGETS = {widget.name: widget for kind in KINDS.values() for widget in kind.widgets}


def _component(key: str, data: dict[str, Any], **options: Any) -> None:
    # Registered at each use: the registry belongs to the running server, and outlives no restart of it.
    st.components.v2.component("riskcore_sliders", html=HTML, css=CSS, js=SCRIPT)(key=key, data=data, **options)


def draw(session: Session, now: DatasetControls, dataset: Dataset, page: str) -> list[Control]:
    """Draw one dataset's sliders, with its other controls a step further in, and return the sliders."""

    def moved(report: Any) -> None:
        move = report.get("move") or {"id": None, "values": {}}
        st.session_state["last_move"] = move["id"]
        for name, value in move["values"].items():
            slider = WIDGETS[name]
            step = f"{slider.label.lower()}: {slider.text(value)}"
            undo.take(session, step, session.put, f"review.{link.PATHS[name]}", value, gesture=move.get("gesture", ""))

    controls = KINDS[dataset].widgets_for(now)
    sliders = [control for control in controls if control.widget == "slider"]
    data = {"sliders": [_slider(now, control) for control in sliders], "page": page}
    _component("sliders", data, on_move_change=on_report("sliders", moved))
    further = [control for control in controls if control.widget != "slider"]
    with st.expander("More controls", key="more controls"):
        for control in further:
            _further_control(control)
    usual = Controls().of(dataset)
    moved_from_usual = [control for control in further if now.get(control.setting) != usual.get(control.setting)]
    in_use = [_in_words(control, now.get(control.setting)) for control in moved_from_usual]
    if in_use:
        st.caption(" · ".join(in_use))
    return sliders


def _further_control(control: Control) -> None:
    path = f"review.{link.PATHS[control.name]}"
    tip = control.help or None
    if control.widget == "choice":
        setting(st.selectbox, control.label, path, options=control.stops, format_func=control.text, help=tip)
    elif control.widget == "switch":
        setting(st.checkbox, control.label, path, help=tip)
    else:
        setting(st.number_input, control.label, path, min_value=0, help=tip)


def _in_words(control: Control, value: object) -> str:
    if value == "zones":
        return "Your zones replace the mask, so its radius does nothing"
    if control.widget == "switch":
        return control.label if value else f"{control.label}: off"
    return f"{control.label}: {control.text(value)}"


def _slider(now: DatasetControls, control: Control) -> dict[str, Any]:
    value = now.get(control.setting)
    stops = control.stops_with(value)
    positions = {"stops": stops, "texts": list(map(control.text, stops)), "at": stops.index(value)}
    return {"name": control.name, "label": control.label, "help": control.help, **positions}


def drawn() -> None:
    """Tell the sliders which move the page's figures belong to. It is the last thing on a page."""
    _component("drawn", {"drawn": st.session_state.get("last_move")}, height=0)


def fill_in(session: Session, sweep: Sweep, tracks: Sequence[Track]) -> None:
    """Send the tracks their marks, for as long as the background adds to them."""
    live.filling("tracks", partial(_marks, session, sweep, tracks), every_ms=250)


def _marks(session: Session, sweep: Sweep, tracks: Sequence[Track]) -> bool:
    more = session.is_working and not all(track.is_filled for track in tracks)
    sliders = (widget for widget in KINDS[sweep.dataset].widgets_for(sweep.controls) if widget.widget == "slider")
    data = {
        "tracks": {track.slider.name: list(map(mark, track.marks)) for track in tracks},
        "values": {slider.name: sweep.controls.get(slider.setting) for slider in sliders},
        "idle": "Says how the file was made" if sweep.source.finished else "Does nothing to this data",
    }
    _component("marks", data, height=0)
    return more


def clear_tracks() -> None:
    """Take all marks off the tracks, where there is no data to judge."""
    _component("marks", {"tracks": None}, height=0)
