"""Upload or pick a sample, confirm the columns, and see what was read."""

from functools import partial
from urllib.parse import urlsplit

import streamlit as st

from pages.parts import browser, file_card, frame, maps, show, tabs, undo, uploads
from pages.parts.meetings import KEPT_HOURS
from pages.parts.state import Session
from pages.parts.uploads import Uploads
from pages.parts.widgets import control, setting
from riskcore.core.stats import counted, listed
from riskcore.io.file_types import FILE_TYPES, FileKind
from riskcore.io.streets import read_streets
from riskcore.kinds import DATASETS, KINDS, Dataset

DATASET_TABS = {dataset.capitalize(): dataset for dataset in DATASETS}
FINISHED = {
    False: "source data: try the controls on them",
    True: "a finished release: the sliders state how it was masked",
}


def screen(session: Session) -> None:
    with st.container():
        if uploads.missing(session):
            uploads.ask_for_missing(session)
    datasets = {name: partial(one_dataset, dataset=dataset) for name, dataset in DATASET_TABS.items()}
    tabs.draw(session, "data tab", {**datasets, "Zones": zones, "Maps": under_the_maps, "Open a review": reopen})
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(
            f"Files stay in this app's memory, for this browser tab only, until {KEPT_HOURS} hours after it closes, "
            "or sooner if other meetings need the room. "
            "The page's address carries the settings and the names of files and columns, but no data."
        )
        with st.popover("End the meeting", type="tertiary"):
            st.write("This clears the files, the settings and the decision. It can't be undone.")
            st.button("Clear everything", on_click=browser.end_meeting)


def one_dataset(session: Session, dataset: Dataset) -> None:
    left, right = st.columns([3, 2], gap="large")
    with right:
        beside_others = about_the_files(session, dataset)
    with left:
        uploader(session, dataset, beside_others)
        if KINDS[dataset].rows_are_events:
            st.caption(
                "The meeting works on a period that fits in memory, such as a day or a week. "
                "Its signed review then serves a month or a year."
            )
    file_card.each_of(session, dataset)
    for kind in (*KINDS[dataset].side_table_names, "earlier_counts"):
        icon = ":material/check:" if session.review.of(kind) else ":material/add:"
        with st.expander(f"{FILE_TYPES[kind].label} (optional)", key=f"aid {kind}", icon=icon):
            uploader(session, kind, beside_others=kind == "earlier_counts")
            file_card.each_of(session, kind)
            if kind == "targets" and session.review.of(kind):
                provenance()


def about_the_files(session: Session, dataset: Dataset) -> bool:
    """Draw what the reviewer says of a dataset's files, and return whether the next upload goes beside them."""
    review = session.review

    def mark(finished: bool) -> None:
        others = [name for name in review.finished if name != dataset]
        session.put("review.finished", [*others, dataset] if finished else others)

    options = {"options": FINISHED, "format_func": FINISHED.get}
    control(st.radio, "These files are", dataset in review.finished, mark, f"finished {dataset}", **options)
    entries = review.of(dataset)
    has_own_files = not all(map(uploads.is_sample, entries))
    beside_others = False
    if has_own_files and FILE_TYPES[dataset].several:
        beside_others = st.checkbox("Add the next upload as a further release", key=f"beside {dataset}")
    if len(entries) > 1:
        setting(st.checkbox, "Equal identifiers in two releases are one person", "review.releases_linked")
    if has_own_files or not entries:
        take = undo.undoable(session, "taking the sample", uploads.use_sample, session, dataset)
        st.button("Use the sample", key=f"sample {dataset}", on_click=take)
    return beside_others


def uploader(session: Session, kind: FileKind, beside_others: bool) -> None:
    def take(files: Uploads) -> None:
        step = f"uploading {listed((name for name, _ in files), 2)}"
        undo.take(session, step, uploads.upload, session, kind, files, beside_others)

    uploads.uploader(session, FILE_TYPES[kind].label, take, several=FILE_TYPES[kind].several)
    st.caption(FILE_TYPES[kind].hint)


def provenance() -> None:
    source, cost, basis, authority, deletion = st.columns(5)
    setting(source.text_input, "Where it came from", "review.provenance.source")
    setting(cost.text_input, "What it cost", "review.provenance.cost")
    setting(basis.text_input, "Lawful basis", "review.provenance.lawful_basis")
    setting(authority.text_input, "Who authorised the test", "review.provenance.authorised_by")
    setting(deletion.date_input, "Delete by", "review.provenance.delete_by")


def zones(session: Session) -> None:
    uploader(session, "zones", beside_others=False)
    file_card.each_of(session, "zones")


def under_the_maps(session: Session) -> None:
    def take(files: Uploads) -> None:
        undo.take(session, "adding the streets", session.put, "outline", read_streets(*files[0]))

    show.text("Maps show your zones, or else the nearest place names. For streets and water, add a file of the area.")
    types = ["pbf", "pmtiles", "geojson", "json", "gpkg", "zip"]
    uploads.uploader(session, "Streets (.osm.pbf or PMTiles), or an outline", take, types=types)
    if session.outline:
        show.text(f"{session.outline.name} is drawn under every map that it overlaps.")
        st.button("Remove it", on_click=undo.undoable(session, "removing the streets", session.put, "outline", None))
    setting(st.toggle, "Fetch a street map from the internet", "view.basemap")
    st.caption(
        f"It comes from {show.code(urlsplit(maps.basemap()).netloc)}, which learns what area you are looking at. "
        "Nothing else ever leaves this machine."
    )
    st.caption("Place names: GeoNames, CC BY 4.0. Streets from an extract or tiles: © OpenStreetMap contributors.")


def reopen(session: Session) -> None:
    take = partial(undo.take, session, "opening a review", uploads.reopen, session)
    label = "A saved review, with any log that lies beside it"
    uploads.uploader(session, label, take, several=True, types=uploads.SAVED)
    st.caption("A review file holds settings and the decision, and no data. Its files are asked for again.")
    if entries := [entry for entry in session.workspace.log.entries() if entry.tells]:
        show.text(f"The log holds {counted(len(entries), 'export')}.")


open_tab = st.session_state.get("data tab", next(iter(DATASET_TABS)))
frame.page("Data", "Data", screen, sliders_of=DATASET_TABS.get(open_tab))
