"""Upload or pick a sample, confirm the columns, and see what was read."""

from functools import partial

import streamlit as st

from riskcore.inputs.files import read_outline
from riskcore.settings import DATASETS
from riskcore.ui import data_panel, frame, uploads
from riskcore.ui.state import Session, setting


def map_options(session: Session) -> None:
    setting(st.toggle, "Show a street map under the data", "view.basemap")
    st.caption(
        "Its tiles come from Carto, which learns what area you are looking at. Nothing else ever leaves this machine."
    )
    uploads.uploader(
        session,
        "An outline to draw instead",
        lambda files: session.put("outline", read_outline(*files[0])),
        types=["geojson", "json", "gpkg", "zip"],
    )
    if session.outline:
        st.button("Remove the outline", on_click=session.put, args=("outline", None))


def data(session: Session) -> None:
    with st.container():
        if uploads.missing(session):
            frame.ask_for_missing(session)
    panels = {dataset.capitalize(): partial(data_panel.dataset_panel, dataset) for dataset in DATASETS}
    others = {"Zones": data_panel.zones_panel, "Maps": map_options, "Open a review": data_panel.reopen}
    frame.tabs(session, "data tab", panels | others)
    data_panel.memory(session)


tab = st.session_state.get("data tab", "Points")
frame.page("Data", "Data", data, sliders_of=next((name for name in DATASETS if name == tab.lower()), None))
