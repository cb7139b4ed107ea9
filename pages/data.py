"""Drop in any file, see what was read, and answer what is still open."""

from urllib.parse import urlsplit

import streamlit as st

from pages.parts import browser, file_card, frame, maps, show, undo, uploads
from pages.parts.meetings import KEPT_HOURS
from pages.parts.state import Session
from pages.parts.uploads import Uploads
from pages.parts.widgets import setting
from riskcore.core.stats import counted, listed
from riskcore.io.file_types import FILE_TYPES
from riskcore.kinds import DATASETS
from riskcore.review.arrivals import kinds_in_words


def screen(session: Session) -> None:
    drop_box(session)
    with st.container():
        for kind in kinds_in_words():
            file_card.each_of(session, kind)
    with st.expander("What else can be dropped here"):
        show.notes(f"{file_type.label}. {file_type.hint}" for file_type in FILE_TYPES.values())
        show.notes(
            [
                "A saved review, with any log that lies beside it. It holds no data, so its files are asked for again.",
                "Streets (.osm.pbf or PMTiles) or a map of lines, to draw under every map.",
            ]
        )
    with st.expander("Maps"):
        under_the_maps(session)
    footer(session)


def drop_box(session: Session) -> None:
    def take(files: Uploads) -> None:
        undo.take(session, f"uploading {listed((name for name, _ in files), 2)}", uploads.drop, session, files)

    with st.container():
        if missing := uploads.missing(session):
            show.text(f"This review needs {listed((entry.name for entry in missing), 30)}.")
    with st.container(key="drop"):
        label = "Drop in any file: data, zones, the adversary's table or a saved review"
        uploads.uploader(session, label, take, types=uploads.ANY)


def under_the_maps(session: Session) -> None:
    show.text("Maps show your zones, or else the nearest place names. For streets and water, drop in a file of them.")
    if session.outline:
        show.text(f"{session.outline.name} is drawn under every map that it overlaps.")
        st.button("Remove it", on_click=undo.undoable(session, "removing the streets", session.put, "outline", None))
    setting(st.toggle, "Fetch a street map from the internet", "view.basemap")
    st.caption(
        f"It comes from {show.code(urlsplit(maps.basemap()).netloc)}, which learns what area you are looking at. "
        "Nothing else ever leaves this machine."
    )
    st.caption("Place names: GeoNames, CC BY 4.0. Streets from an extract or tiles: © OpenStreetMap contributors.")


def footer(session: Session) -> None:
    exports = [entry for entry in session.workspace.log.entries() if entry.tells]
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(
            f"Files stay in this app's memory, for this browser tab only, until {KEPT_HOURS} hours after it closes, "
            "or sooner if other meetings need the room. "
            "The page's address carries the settings and the names of files and columns, but no data."
            + (f" The log holds {counted(len(exports), 'export')}." if exports else "")
        )
        if others := [dataset for dataset in DATASETS if not uploads.uses_sample(session, dataset)]:
            with st.popover("Use the sample", type="tertiary"):
                for dataset in others:
                    take = undo.undoable(session, "taking the sample", uploads.use_sample, session, dataset)
                    st.button(f"Sample {dataset}", on_click=take)
        with st.popover("End the meeting", type="tertiary"):
            st.write("This clears the files, the settings and the decision. It can't be undone.")
            st.button("Clear everything", on_click=browser.end_meeting)


frame.page("Data", "Data", screen)
