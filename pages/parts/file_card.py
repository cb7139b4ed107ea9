"""One file on the Data page: what was read beside a map, its open questions, and its columns and options."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any
from zoneinfo import available_timezones

import pandas as pd
import streamlit as st

from pages.parts import columns, maps, next_steps, personal, show, undo, uploads
from pages.parts.state import Session
from pages.parts.widgets import Widget, control, guarded, setting
from riskcore.attacks.files import about_file
from riskcore.core.clock import timezone_name
from riskcore.core.errors import InputError
from riskcore.core.stats import counted, listed
from riskcore.core.table import Table
from riskcore.core.verdict import Objection
from riskcore.core.zones import Polygons
from riskcore.io.file_types import FILE_TYPES, FileKind
from riskcore.io.guesses import Ambiguous
from riskcore.io.parts import Input
from riskcore.io.reading import OWNERS
from riskcore.io.roles import Role, match_column
from riskcore.io.streets import as_outline
from riskcore.kinds import DATASETS, Dataset
from riskcore.kinds.read_back import positions_of
from riskcore.review import arrivals, editing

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
    "spread": "group's spread in metres",
    "refund": "refund flag",
    "route": "both ends, in one cell",
    "pseudonym": "person or pseudonym",
}


FINISHED = {False: "Source data: try the controls on it", True: "A finished release: the sliders state its mask"}


def each_of(session: Session, kind: FileKind) -> None:
    """Draw a card for each of the review's files of this kind."""
    for number, entry in enumerate(session.review.of(kind)):
        with st.container(border=True):
            _card(session, entry, f"{kind} {number}", is_first=number == 0)


def _card(session: Session, entry: Input, key: str, is_first: bool) -> None:
    words, picture = st.columns([5, 2]) if entry.slot in DATASETS else (st.container(), None)
    with words:
        _heading(session, entry, key)
        if entry in uploads.missing(session):
            return
        _if_changed(session, entry, key)
        is_read = _account(session, entry, key)
        if is_first and entry.slot in DATASETS:
            _about_the_dataset(session, entry.slot)
    if picture and is_read:
        with picture, show.problems():
            _map(session, entry, key)
    name = f"rows {key}" if is_read else f"mend {key}"  # so that it opens anew for a file that can't be read
    further = st.expander("Columns, rows and options", expanded=not is_read, key=name, on_change="rerun")
    if further.open:
        with further:
            _roles(session, entry)
            _reading_options(session, entry)
            with show.problems():
                _rows(session, entry, is_read)
            if entry.kind == "targets":
                _provenance()


def _heading(session: Session, entry: Input, key: str) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"**{show.code(entry.name)}**", width="stretch")
        kinds = arrivals.kinds_in_words()

        def read_as(kind: FileKind) -> None:
            undo.take(session, f"reading {entry.name} as {kinds[kind].lower()}", uploads.read_as, session, entry, kind)

        options = {"options": kinds, "format_func": kinds.get, "label_visibility": "collapsed", "width": 230}
        control(st.selectbox, f"What {show.code(entry.name)} is", entry.kind, read_as, f"kind {key}", **options)
        remove = undo.undoable(session, f"removing {entry.name}", uploads.replace_input, session, entry, None)
        st.button("Remove", key=f"remove {key}", type="tertiary", on_click=remove)


def _about_the_dataset(session: Session, dataset: Dataset) -> None:
    review = session.review

    def mark(finished: bool) -> None:
        others = [name for name in review.finished if name != dataset]
        session.put("review.finished", [*others, dataset] if finished else others)

    options = {"options": FINISHED, "format_func": FINISHED.get, "horizontal": True, "label_visibility": "collapsed"}
    control(st.radio, "These files are", dataset in review.finished, mark, f"finished {dataset}", **options)
    if len(review.of(dataset)) > 1:
        link = partial(session.put, "review.releases_linked")
        control(
            st.checkbox,
            "Equal identifiers in two files are one person",
            review.releases_linked,
            link,
            f"linked {dataset}",
        )


def _if_changed(session: Session, entry: Input, key: str) -> None:
    file = session.workspace.file(entry)
    if file.sha256 == entry.sha256:
        return
    show.problem("This file has changed since the review was saved. Check its columns before you accept it.")
    changed = entry.replace(sha256=file.sha256)
    session.workspace.files[changed.key] = file
    accept = guarded(partial(uploads.replace_input, session, entry, changed))
    st.button("Accept the changed file", key=f"accept {key}", on_click=accept)


def _account(session: Session, entry: Input, key: str) -> bool:
    """Draw what was read and each open question with its answers. Return whether the file could be read."""
    (part,) = session.workspace.parts([entry])
    try:
        intake = part.intake
    except Ambiguous as question:
        choices = tuple(replace(choice, file=entry.name) for choice in question.choices)
        _ask(session, entry, Objection("doubt", str(question), choices=choices), key)
        return False
    except InputError as error:
        show.problem(str(error))
        return False
    show.lead(arrivals.read_back(part, _zones(session)))
    show.notes(f"{counted(len(rows), 'row')} set aside: {why}." for why, rows in intake.set_aside.items())
    for number, objection in enumerate(about_file(part)):
        is_answered = objection.question and objection.question.key in entry.confirmed
        if objection.effect != "note" and not is_answered:
            _ask(session, entry, objection, f"{key} {number}")
    return True


def _zones(session: Session) -> Polygons | None:
    """Return the review's zones, unless their own card has a problem to show."""
    with suppress(InputError):
        return session.workspace.zones(session.review)
    return None


def _ask(session: Session, entry: Input, objection: Objection, key: str) -> None:
    show.question(objection.text)
    with st.container(horizontal=True):
        next_steps.answers(session, entry.slot if entry.slot in DATASETS else None, objection, key)


def _map(session: Session, entry: Input, key: str) -> None:
    (part,) = session.workspace.parts([entry])
    if positions := positions_of(part.table, _zones(session)):
        maps.where_the_data_is(session, positions, f"map {key}", height=190)


def _roles(session: Session, entry: Input) -> None:
    cells = session.workspace.file(entry).sheet.cells
    roles = entry.layout.over(cells.columns).columns

    controls = session.review.controls.of(entry.slot) if entry.slot in DATASETS else None
    by_rule = [match_column(rule.column, roles) for rule in controls.rules if not rule.size] if controls else []

    def assign(column: str, role: Role) -> None:
        if controls and column in by_rule:
            session.use(entry.slot, controls.with_rule(column, None))
        uploads.replace_input(session, entry, entry.put("layout.columns", editing.with_role(roles, column, role)))

    names = {role: ROLE_NAMES.get(role, role.replace("_", " ")) for role in FILE_TYPES[entry.kind].roles}
    options = {"options": names, "format_func": names.get, "placeholder": "not classified", "width": 208}
    if not session.view.reveal:
        st.caption("Check each column's role. Beside its name is only the form of its first cell.")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        for column in cells.columns:
            label = f"**{show.code(column)}** :gray[{show.code(_example(session, cells[column]))}]"
            key = f"role {entry.kind} {entry.key} {column}"
            role = "withhold" if column in by_rule else roles.get(column)
            control(st.selectbox, label, role, partial(assign, column), key, **options)


def _example(session: Session, column: pd.Series) -> str:
    """Return the first cell, or only its form: any column may hold names or positions, whatever its role."""
    first = next((str(cell) for cell in column.head(100).dropna() if str(cell)), None)
    if first is None:
        return "(empty)"
    return (first if session.view.reveal else personal.outline(first))[:20]


def _reading_options(session: Session, entry: Input) -> None:
    def option(widget: Widget, label: str, name: str, **options: Any) -> None:
        def change(value: object) -> None:
            layout = entry.layout.put(name, None if value == "" and name == "crs" else value)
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
        if entry.layout.one("duration"):
            choice("Durations are in", "unit_s", {1: "seconds", 60: "minutes", 3600: "hours", 0.001: "milliseconds"})
        if entry.slot in DATASETS and not set(OWNERS).isdisjoint(entry.layout.columns.values()):
            scopes = {"": "nothing: it is unique"} | {name: name for name in entry.layout.columns}
            choice("The identifier is only unique within", "within", scopes)
        if "amount" in allowed and not entry.layout.one("buyer"):
            option(st.checkbox, "One buyer paid it all", "one_buyer")
    if entry.kind == "points":
        columns.accepted_attributes(session, entry)
    if entry.kind == "targets":
        columns.paired(session, entry)
    if entry.kind == "zones":
        st.button(
            "Only draw these under the maps",
            on_click=undo.undoable(session, "drawing the zones", _only_draw, session, entry),
        )


def _only_draw(session: Session, entry: Input) -> None:
    session.outline = as_outline(entry.name, session.workspace.parts([entry])[0].table)
    uploads.replace_input(session, entry, None)


def _rows(session: Session, entry: Input, is_read: bool) -> None:
    """Draw the first rows, and what became of all."""
    (part,) = session.workspace.parts([entry])
    rows = part.cells.head(5).astype("str").fillna("")
    st.dataframe(rows if session.view.reveal else rows.map(personal.outline))
    if not session.view.reveal:
        st.caption("Only the form of each cell is shown. Switch on “Show identifiers” to see what it holds.")
    if not is_read:
        return
    intake = part.intake
    words = f"{counted(intake.read, 'row')} read: {intake.used:,} used, {intake.read - intake.used:,} set aside."
    times = part.table.times if isinstance(part.table, Table) else None
    if times and times.timezone:
        words += f" Times and habits follow this clock: {timezone_name(times.timezone)}."
    show.text(words)
    if intake.set_aside:
        reasons = [(why, f"{len(rows):,}", listed(rows, 30)) for why, rows in intake.set_aside.items()]
        show.grid(pd.DataFrame(reasons, columns=["Set aside because", "Rows", "Row numbers"]))
    show.notes(note for note in intake.notes if "set aside" not in note)


def _provenance() -> None:
    source, cost, basis, authority, deletion = st.columns(5)
    setting(source.text_input, "Where it came from", "review.provenance.source")
    setting(cost.text_input, "What it cost", "review.provenance.cost")
    setting(basis.text_input, "Lawful basis", "review.provenance.lawful_basis")
    setting(authority.text_input, "Who authorised the test", "review.provenance.authorised_by")
    setting(deletion.date_input, "Delete by", "review.provenance.delete_by")
