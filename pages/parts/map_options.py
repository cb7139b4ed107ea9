"""The Data page's choice of what is drawn under the data."""

from urllib.parse import urlsplit

import streamlit as st

from pages.parts import maps, show, undo, uploads
from pages.parts.state import Session, setting
from riskcore.io.streets import read_streets


def panel(session: Session) -> None:
    show.text("Maps show your zones, or else the nearest place names. For streets and water, add a file of the area.")
    uploads.uploader(
        session,
        "Streets (.osm.pbf or PMTiles), or an outline",
        lambda files: undo.take(session, "adding the streets", session.put, "outline", read_streets(*files[0])),
        types=["pbf", "pmtiles", "geojson", "json", "gpkg", "zip"],
    )
    if session.outline:
        show.text(f"{session.outline.name} is drawn under every map that it overlaps.")
        st.button("Remove it", on_click=undo.undoable(session, "removing the streets", session.put, "outline", None))
    setting(st.toggle, "Fetch a street map from the internet", "view.basemap")
    st.caption(
        f"It comes from {show.code(urlsplit(maps.basemap()).netloc)}, which learns what area you are looking at. "
        "Nothing else ever leaves this machine."
    )
    st.caption("Place names: GeoNames, CC BY 4.0. Streets from an extract or tiles: © OpenStreetMap contributors.")
