"""The Data page's parts: an uploader, and for each file its columns, its preview and the account of its rows."""

from collections.abc import Callable
from functools import partial
from typing import Any
from zoneinfo import available_timezones

import pandas as pd
import streamlit as st

from pages.parts import browser, frame, maps, personal, show, undo, uploads
from pages.parts.meetings import KEPT_HOURS
from pages.parts.state import Session, control, guarded, setting
from pages.parts.uploads import uploader
from riskcore.core.clock import zone_name
from riskcore.core.stats import counted, listed
from riskcore.core.table import Table
from riskcore.io.file_types import FILE_TYPES, FileKind
from riskcore.io.parts import Input
from riskcore.io.roles import SHARED_ROLES, Role, match_column
from riskcore.kinds import KINDS, Dataset

PERIOD = (
    "The meeting works on a period that fits in memory, such as a day or a week. "
    "Its signed review then serves a month or a year."
)
ROLE_NAMES = {
    "subject": "person or device",
    "lat": "latitude",
    "lon": "longitude",
    "id": "true identity (for scoring)",
    "attribute": "others may know it",
    "sensitive": "sensitive value",
    "publish": "publish, unattacked",
    "withhold": "withhold",
    "name": "attribute name",
    "position": "position, in one cell",
    "clock": "time of day",
    "zone": "zone's name",
    "parent": "borough or larger area",
    "window_min": "window in minutes",
    "refund": "refund flag",
}
STATES = {
    False: "source data: try the controls on them",
    True: "a finished release: the sliders state how it was masked",
}
DATE_ORDERS = {True: "day first", False: "month first"}
DECIMAL_MARKS = {".": "point: 1,234.50", ",": "comma: 1.234,50"}
PROVENANCE = {"source": "Where it came from", "cost": "What it cost", "lawful_basis": "Lawful basis"}
PROVENANCE |= {"authorised_by": "Who authorised the test"}


def reopen(session: Session) -> None:
    take = partial(undo.take, session, "opening a review", uploads.reopen, session)
    uploader(session, "A saved review, with any log that lies beside it", take, several=True, types=uploads.SAVED)
    st.caption("A review file holds settings and the decision, and no data. Its files are asked for again.")
    if entries := [entry for entry in session.workspace.log.entries() if entry.tells]:
        show.text(f"The log holds {counted(len(entries), 'export')}.")


def memory(session: Session) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(
            f"Files stay in this app's memory, for this browser tab only, until {KEPT_HOURS} hours after it closes, "
            "or sooner if other meetings need the room. "
            "The page's address carries the settings and the names of files and columns, but no data."
        )
        with st.popover("End the meeting", type="tertiary"):
            st.write("This clears the files, the settings and the decision. It can't be undone.")
            st.button("Clear everything", on_click=browser.end_meeting)


def dataset_panel(dataset: Dataset, session: Session) -> None:
    left, right = st.columns([3, 2], gap="large")
    own = [entry for entry in session.review.of(dataset) if not uploads.is_sample(entry)]
    with right:
        others = [name for name in session.review.finished if name != dataset]

        def mark(finished: bool) -> None:
            session.put("review.finished", [*others, dataset] if finished else others)

        now = dataset in session.review.finished
        control(st.radio, "These files are", now, mark, f"finished {dataset}", options=STATES, format_func=STATES.get)
        further = bool(own) and FILE_TYPES[dataset].several
        beside = further and st.checkbox("Add the next upload as a further release", key=f"beside {dataset}")
        if len(session.review.of(dataset)) > 1:
            setting(st.checkbox, "Equal identifiers in two releases are one person", "review.releases_linked")
        if own or not session.review.of(dataset):
            take = undo.undoable(session, "taking the sample", uploads.use_sample, session, dataset)
            st.button("Use the sample", key=f"sample {dataset}", on_click=take)
    with left:
        _kind_uploader(session, dataset, beside)
        if KINDS[dataset].rows_are_events:
            st.caption(PERIOD)
    _files(session, dataset)
    for kind in (*KINDS[dataset].side_table_names, "earlier_counts"):
        with st.expander(f"{FILE_TYPES[kind].label} (optional)", key=f"aid {kind}", icon=_tick(session, kind)):
            _kind_uploader(session, kind, kind == "earlier_counts")
            _files(session, kind)
            if kind == "targets" and session.review.of(kind):
                _provenance()


def zones_panel(session: Session) -> None:
    _kind_uploader(session, "zones", False)
    _files(session, "zones")


def _tick(session: Session, kind: FileKind) -> str:
    return ":material/check:" if session.review.of(kind) else ":material/add:"


def _kind_uploader(session: Session, kind: FileKind, beside: bool) -> None:
    def take(files: list[tuple[str, bytes]]) -> None:
        step = f"uploading {listed((name for name, _ in files), 2)}"
        undo.take(session, step, uploads.upload, session, kind, files, beside)

    uploader(session, FILE_TYPES[kind].label, take, several=FILE_TYPES[kind].several)
    st.caption(FILE_TYPES[kind].hint)


def _provenance() -> None:
    *columns, last = st.columns(5)
    for column, (name, label) in zip(columns, PROVENANCE.items(), strict=True):
        setting(column.text_input, label, f"review.provenance.{name}")
    setting(last.date_input, "Delete by", "review.provenance.delete_by")


def _files(session: Session, kind: FileKind) -> None:
    for number, entry in enumerate(session.review.of(kind)):
        with st.container(border=True):
            with st.container(horizontal=True, vertical_alignment="center"):
                st.markdown(f"**{show.code(entry.name)}**", width="stretch")
                remove = undo.undoable(session, f"removing {entry.name}", uploads.replace_input, session, entry, None)
                st.button("Remove", key=f"remove {kind} {number}", type="tertiary", on_click=remove)
            if entry in uploads.missing(session):
                continue
            if (sha256 := session.workspace.file(entry).sha256) != entry.sha256:
                show.problem(
                    "This file has changed since the review was saved. Check its columns before you accept it."
                )
                changed = entry.replace(sha256=sha256)
                session.workspace.files[changed.key] = session.workspace.file(entry)
                accept = guarded(partial(uploads.replace_input, session, entry, changed))
                st.button("Accept the changed file", key=f"accept {kind} {number}", on_click=accept)
            troubled = not frame.safely(partial(_account, entry), session)
            _roles(session, entry)
            if troubled:
                _reading_options(session, entry)
            further = st.expander(
                "Time zone, coordinates and other options; rows; map", key=f"rows {kind} {number}", on_change="rerun"
            )
            if further.open:
                with further:
                    if not troubled:
                        _reading_options(session, entry)
                    frame.safely(partial(_preview, entry), session)


def _roles(session: Session, entry: Input) -> None:
    cells = session.workspace.file(entry).sheet.cells
    roles, key = entry.layout.over(cells.columns).columns, f"role {entry.kind} {entry.key}"

    def assign(column: str, role: Role) -> None:
        others = {c: "withhold" if r == role and role not in SHARED_ROLES else r for c, r in roles.items()}
        uploads.replace_input(session, entry, entry.put("layout.columns", others | {column: role}))

    names = {role: ROLE_NAMES.get(role, role.replace("_", " ")) for role in FILE_TYPES[entry.kind].roles}
    choice = partial(control, st.selectbox, options=names, format_func=names.get, placeholder="not classified")
    if not session.view.reveal:
        st.caption("Check each column's role. Beside its name is only the form of its first cell.")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        for column in cells.columns:
            label = f"**{show.code(column)}** :gray[{show.code(_example(session, cells[column]))}]"
            choice(label, roles.get(column), partial(assign, column), f"{key} {column}", width=208)


def _example(session: Session, column: pd.Series) -> str:
    """Any column may hold names or positions, whatever its role, so only the form of a cell is shown."""
    first = next((str(cell) for cell in column.head(100).dropna() if str(cell)), "(empty)")
    return (first if session.view.reveal or first == "(empty)" else personal.outline(first))[:20]


def accepted_columns(session: Session, entry: Input) -> None:
    def accept(names: list[str]) -> None:
        uploads.replace_input(session, entry, entry.replace(accepted=names))

    attributes, label = (
        entry.layout.all("attribute"),
        "Accepted for publication, even if the adversary doesn't know them",
    )
    now = [name for name in entry.accepted if name in attributes]
    control(st.multiselect, label, now, accept, f"accepted {entry.key}", options=attributes)


def paired_columns(session: Session, targets: Input) -> None:
    """For each attribute that the adversary's table seems to lack, the choice of its column there."""

    def pair(name: str, own: str | None) -> None:
        paired = {key: value for key, value in (targets.paired | {name: own}).items() if value}
        uploads.replace_input(session, targets, targets.replace(paired=paired))

    theirs = targets.layout.all("attribute")
    names = dict.fromkeys(name for entry in session.review.of("points") for name in entry.layout.all("attribute"))
    with st.container(horizontal=True):
        for name in (name for name in names if not match_column(name, theirs)):
            label, now = f"{show.code(name)} in the adversary's table", targets.paired.get(name)
            control(
                st.selectbox, label, now, partial(pair, name), f"pair {name}", options=theirs, index=None, width=260
            )


def _reading_options(session: Session, entry: Input) -> None:
    def option(widget: Callable[..., Any], label: str, name: str, **options: Any) -> None:
        def change(value: Any) -> None:
            uploads.replace_input(session, entry, entry.put(f"layout.{name}", None if value == "" else value))

        control(widget, label, entry.layout.get(name), change, f"{name} {entry.kind} {entry.key}", width=230, **options)

    def choice(label: str, name: str, names: dict[Any, str]) -> None:
        option(
            st.selectbox, label, name, options=names, format_func=names.get, index=None, placeholder="as the file shows"
        )

    with st.container(horizontal=True, vertical_alignment="bottom"):
        parts = {role.rpartition("_")[2] for role in entry.layout.columns.values()}
        if "position" in parts and entry.kind != "zones":
            choice("Order of the pair", "lat_first", {True: "latitude first", False: "longitude first"})
        if entry.kind == "zones":
            option(st.text_input, "Coordinate system", "crs", placeholder="as the file says")
        elif parts & {"x", "position"}:
            option(st.text_input, "Coordinate system of x and y", "crs", placeholder="local metres, or EPSG:27700")
        elif "lat" in parts:
            option(st.text_input, "Coordinate system", "crs", placeholder="EPSG:4326")
        allowed = set(FILE_TYPES[entry.kind].roles)
        if allowed & {"attribute", "time"}:
            choice("Time zone", "timezone", {zone: zone for zone in sorted(available_timezones())})
        if allowed & {"attribute", "time", "date"}:
            choice("Date order", "day_first", DATE_ORDERS)
        if entry.layout.one("amount"):
            choice("Decimal mark", "decimal", DECIMAL_MARKS)
            choice("Payments are", "payments_negative", {False: "positive", True: "negative"})
        if "amount" in allowed and not entry.layout.one("buyer"):
            option(st.checkbox, "One buyer paid it all", "one_buyer")
    if entry.kind == "points":
        accepted_columns(session, entry)
    if entry.kind == "targets":
        paired_columns(session, entry)


def _account(entry: Input, session: Session) -> bool:
    """True if nothing about it is in doubt."""
    file = session.workspace.file(entry)
    table, intake = file.table(entry.kind, entry.layout), file.intake(entry.kind, entry.layout)
    read = f"{counted(intake.read, 'row')} read: {intake.used:,} used, {intake.read - intake.used:,} set aside."
    zone = table.times.timezone if isinstance(table, Table) and table.times else None
    show.text(f"{read} Times and habits follow this clock: {zone_name(zone)}." if zone else read)
    if intake.set_aside:
        reasons = pd.DataFrame([(why, f"{len(rows):,}", listed(rows, 30)) for why, rows in intake.set_aside.items()])
        show.grid(reasons.set_axis(["Set aside because", "Rows", "Row numbers"], axis=1))
    show.notes([*intake.doubts, *(note for note in intake.notes if "set aside" not in note)])
    return not intake.doubts


def _preview(entry: Input, session: Session) -> None:
    file, (left, right) = session.workspace.file(entry), st.columns([3, 2])
    rows = file.sheet.cells.head(5).astype("str").fillna("")
    left.dataframe(rows if session.view.reveal else rows.map(personal.outline))
    if not session.view.reveal:
        left.caption("Only the form of each cell is shown. Switch on “Show identifiers” to see what it holds.")
    table = file.table(entry.kind, entry.layout)
    if isinstance(table, Table) and table.coordinates and table.zone_names is None:
        with right:
            maps.draw(session, table.coordinates[0], f"map {entry.kind} {entry.name}", height=240)
