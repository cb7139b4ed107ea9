"""Upload or pick a sample, confirm the columns, and see what was read."""

from functools import partial

import streamlit as st

from pages.parts import data_panel, frame, map_options, uploads
from pages.parts.state import Session
from riskcore.kinds import DATASETS


def data(session: Session) -> None:
    with st.container():
        if uploads.missing(session):
            frame.ask_for_missing(session)
    panels = {dataset.capitalize(): partial(data_panel.dataset_panel, dataset) for dataset in DATASETS}
    others = {"Zones": data_panel.zones_panel, "Maps": map_options.panel, "Open a review": data_panel.reopen}
    frame.tabs(session, "data tab", panels | others)
    data_panel.memory(session)


tab = st.session_state.get("data tab", "Points")
frame.page("Data", "Data", data, sliders_of=next((name for name in DATASETS if name == tab.lower()), None))
