"""One file on the Data page: the account of its rows, its columns' roles, how it is read, and its preview."""

from collections.abc import Mapping
from functools import partial
from typing import Any
from zoneinfo import available_timezones

import pandas as pd
import streamlit as st

from pages.parts import columns, maps, personal, show, undo, uploads
from pages.parts.state import Session
from pages.parts.widgets import Widget, control, guarded
from riskcore.core.clock import timezone_name
from riskcore.core.stats import counted, listed
from riskcore.core.table import Table
from riskcore.io.file_types import FILE_TYPES, FileKind
from riskcore.io.parts import Input
from riskcore.io.roles import Role
from riskcore.review import editing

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


def each_of(session: Session, kind: FileKind) -> None:
    """Draw a card for each of the review's files of this kind."""
    for number, entry in enumerate(session.review.of(kind)):
        with st.container(border=True):
            _card(session, entry, f"{kind} {number}")


def _card(session: Session, entry: Input, key: str) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"**{show.code(entry.name)}**", width="stretch")
        remove = undo.undoable(session, f"removing {entry.name}", uploads.replace_input, session, entry, None)
        st.button("Remove", key=f"remove {key}", type="tertiary", on_click=remove)
    if entry in uploads.missing(session):
        return
    _if_changed(session, entry, key)
    in_doubt = True
    with show.problems():
        in_doubt = _account(session, entry)
    _roles(session, entry)
    if in_doubt:
        _reading_options(session, entry)
    further = st.expander("Time zone, coordinates and other options; rows; map", key=f"rows {key}", on_change="rerun")
    if further.open:
        with further:
            if not in_doubt:
                _reading_options(session, entry)
            with show.problems():
                _preview(session, entry)


def _if_changed(session: Session, entry: Input, key: str) -> None:
    file = session.workspace.file(entry)
    if file.sha256 == entry.sha256:
        return
    show.problem("This file has changed since the review was saved. Check its columns before you accept it.")
    changed = entry.replace(sha256=file.sha256)
    session.workspace.files[changed.key] = file
    accept = guarded(partial(uploads.replace_input, session, entry, changed))
    st.button("Accept the changed file", key=f"accept {key}", on_click=accept)


def _account(session: Session, entry: Input) -> bool:
    """Draw what became of the file's rows, and return whether anything about it is in doubt."""
    file = session.workspace.file(entry)
    table = file.table(entry.kind, entry.layout)
    intake = file.intake(entry.kind, entry.layout)
    words = f"{counted(intake.read, 'row')} read: {intake.used:,} used, {intake.read - intake.used:,} set aside."
    if isinstance(table, Table) and table.times and table.times.timezone:
        words += f" Times and habits follow this clock: {timezone_name(table.times.timezone)}."
    show.text(words)
    if intake.set_aside:
        reasons = [(why, f"{len(rows):,}", listed(rows, 30)) for why, rows in intake.set_aside.items()]
        show.grid(pd.DataFrame(reasons, columns=["Set aside because", "Rows", "Row numbers"]))
    show.notes([*intake.doubts, *(note for note in intake.notes if "set aside" not in note)])
    return bool(intake.doubts)


def _roles(session: Session, entry: Input) -> None:
    cells = session.workspace.file(entry).sheet.cells
    roles = entry.layout.over(cells.columns).columns

    def assign(column: str, role: Role) -> None:
        uploads.replace_input(session, entry, entry.put("layout.columns", editing.with_role(roles, column, role)))

    names = {role: ROLE_NAMES.get(role, role.replace("_", " ")) for role in FILE_TYPES[entry.kind].roles}
    options = {"options": names, "format_func": names.get, "placeholder": "not classified", "width": 208}
    if not session.view.reveal:
        st.caption("Check each column's role. Beside its name is only the form of its first cell.")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        for column in cells.columns:
            label = f"**{show.code(column)}** :gray[{show.code(_example(session, cells[column]))}]"
            key = f"role {entry.kind} {entry.key} {column}"
            control(st.selectbox, label, roles.get(column), partial(assign, column), key, **options)


def _example(session: Session, column: pd.Series) -> str:
    """Return the first cell, or only its form: any column may hold names or positions, whatever its role."""
    first = next((str(cell) for cell in column.head(100).dropna() if str(cell)), None)
    if first is None:
        return "(empty)"
    return (first if session.view.reveal else personal.outline(first))[:20]


def _reading_options(session: Session, entry: Input) -> None:
    def option(widget: Widget, label: str, name: str, **options: Any) -> None:
        def change(value: object) -> None:
            layout = entry.layout.put(name, None if value == "" else value)
            uploads.replace_input(session, entry, entry.replace(layout=layout))

        control(widget, label, entry.layout.get(name), change, f"{name} {entry.kind} {entry.key}", width=230, **options)

    def choice(label: str, name: str, names: Mapping[Any, str]) -> None:
        unset = {"index": None, "placeholder": "as the file shows"}
        option(st.selectbox, label, name, options=names, format_func=names.get, **unset)

    given = {role.rpartition("_")[2] for role in entry.layout.columns.values()}  # "start_lat" counts as "lat"
    allowed = set(FILE_TYPES[entry.kind].roles)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if "position" in given and entry.kind != "zones":
            choice("Order of the pair", "lat_first", {True: "latitude first", False: "longitude first"})
        if entry.kind == "zones":
            option(st.text_input, "Coordinate system", "crs", placeholder="as the file says")
        elif given & {"x", "position"}:
            option(st.text_input, "Coordinate system of x and y", "crs", placeholder="local metres, or EPSG:27700")
        elif "lat" in given:
            option(st.text_input, "Coordinate system", "crs", placeholder="EPSG:4326")
        if allowed & {"attribute", "time"}:
            choice("Time zone", "timezone", {zone: zone for zone in sorted(available_timezones())})
        if allowed & {"attribute", "time", "date"}:
            choice("Date order", "day_first", {True: "day first", False: "month first"})
        if entry.layout.one("amount"):
            choice("Decimal mark", "decimal", {".": "point: 1,234.50", ",": "comma: 1.234,50"})
            choice("Payments are", "payments_negative", {False: "positive", True: "negative"})
        if "amount" in allowed and not entry.layout.one("buyer"):
            option(st.checkbox, "One buyer paid it all", "one_buyer")
    if entry.kind == "points":
        columns.accepted_attributes(session, entry)
    if entry.kind == "targets":
        columns.paired(session, entry)


def _preview(session: Session, entry: Input) -> None:
    file = session.workspace.file(entry)
    left, right = st.columns([3, 2])
    rows = file.sheet.cells.head(5).astype("str").fillna("")
    left.dataframe(rows if session.view.reveal else rows.map(personal.outline))
    if not session.view.reveal:
        left.caption("Only the form of each cell is shown. Switch on “Show identifiers” to see what it holds.")
    table = file.table(entry.kind, entry.layout)
    if isinstance(table, Table) and table.coordinates and table.zone_names is None:
        with right:
            maps.where_the_data_is(session, table.coordinates[0], f"map {entry.kind} {entry.name}", height=240)
