"""The Data page's parts: an uploader, and for each file its columns, its preview and the account of its rows."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any
from zoneinfo import available_timezones

import pandas as pd
import streamlit as st
from starlette.formparsers import MultiPartParser
from streamlit.runtime.scriptrunner import get_script_run_ctx

from riskcore.errors import MAX_FILE_BYTES
from riskcore.inputs.files import TABLE_TYPES
from riskcore.inputs.roles import ROLES, SHARED_ROLES, Kind, Role, match_column
from riskcore.inputs.source import AIDS, Input
from riskcore.inputs.times import zone_name
from riskcore.settings import Dataset
from riskcore.stats import counted, listed
from riskcore.ui import frame, maps, show, uploads
from riskcore.ui.state import Session, control, guarded, setting

UPLOADS: dict[Kind, tuple[str, str]] = {
    "points": ("Points to publish", "A row per record: a position, and attributes such as age."),
    "targets": ("The adversary's table", "Named people with a position and attributes. Without one, it is simulated."),
    "addresses": ("Address points", "For spatial k, and to simulate targets on when there is no adversary's table."),
    "marginals": ("Marginals", "Rows of attribute, value and share, for the targets simulated on address points."),
    "traces": ("Traces to publish", "A row per event: subject, position and time, or subject, cell and window."),
    "known_pairs": ("Known pairs", "subject_a, subject_b and optionally related (yes or no), to check the attack on."),
    "true_traces": ("True traces", "Unmasked events of some of the people, which the adversary knows a few of."),
    "trips": ("Trips to publish", "A row per trip: when and where it started and ended, as positions or zones."),
    "true_trips": ("True trips", "Unprotected trips that a witness saw. For auditing a finished release."),
    "zones": ("Zones", "Named polygons, such as districts. They name the areas at risk, and can replace the mask."),
    "ledger": ("Ledger to publish", "A row per payment: supplier and buyer, with date and amount if there are any."),
    "public_graph": (
        "A public graph",
        "Rows of supplier and buyer, for seed and extend. Without one, it is simulated.",
    ),
}
ROLE_NAMES = {
    "lat": "latitude",
    "lon": "longitude",
    "id": "true identity (scores the attack)",
    "attribute": "attribute others may know",
    "sensitive": "sensitive value",
    "publish": "publish: accepted, not attacked",
    "withhold": "withhold",
    "name": "attribute name",
    "position": "position, in one cell",
    "clock": "time of day",
    "zone": "zone's name",
    "parent": "larger area, such as a borough",
    "window_min": "window in minutes",
    "refund": "refund flag",
}
HARMLESS = (
    "attribute date time clock window credit refund currency amount category buyer name value weight related".split()
)
STATES = {
    False: "source data: try the controls on them",
    True: "a finished release: the sliders state how it was masked",
}
DATE_ORDERS = {True: "day first", False: "month first"}
DECIMAL_MARKS = {".": "point: 1,234.50", ",": "comma: 1.234,50"}
PROVENANCE = {"source": "Where it came from", "cost": "What it cost", "lawful_basis": "Lawful basis"}
PROVENANCE |= {"authorised_by": "Who authorised the test"}


def uploader(
    session: Session,
    label: str,
    take: Callable[[list[tuple[str, bytes]]], object],
    *,
    several: bool = False,
    types: Sequence[str] = TABLE_TYPES,
) -> None:
    """Hands its files over and empties itself: from then on they are in the session, whatever page is open."""
    key = f"upload {label} {session.uploads}"

    def uploaded() -> None:
        held, context = st.session_state[key], get_script_run_ctx()
        files = held if several else list(filter(None, [held]))
        session.uploads += 1
        for file in files if context else ():  # Streamlit's own copy would last as long as the session
            context.uploaded_file_mgr.remove_file(context.session_id, file.file_id)  # type: ignore[union-attr]
        if files:
            take([(file.name, file.getvalue()) for file in files])

    MultiPartParser.spool_max_size = 2 * MAX_FILE_BYTES  # otherwise an upload over 1 MB goes through a file on disk
    st.file_uploader(label, accept_multiple_files=several, key=key, on_change=guarded(uploaded), type=types)


def reopen(session: Session) -> None:
    uploader(session, "A saved review", lambda files: uploads.open_review(session, *files[0]), types=["toml"])
    st.caption("A review file holds settings and the decision, and no data. Its files are asked for again.")


def ask_for_missing(session: Session) -> None:
    show.text(f"This review needs {listed(entry.name for entry in uploads.missing(session))}.")
    uploader(session, "The review's files", partial(uploads.supply, session), several=True)


def dataset_panel(dataset: Dataset, session: Session) -> None:
    left, right = st.columns([3, 2], gap="large")
    with right:
        others = [name for name in session.review.finished if name != dataset]

        def mark(finished: bool) -> None:
            session.put("review.finished", [*others, dataset] if finished else others)

        now = dataset in session.review.finished
        control(st.radio, "These files are", now, mark, f"finished {dataset}", options=STATES, format_func=STATES.get)
        beside = dataset != "ledger" and st.checkbox(
            "Add the next upload as a further release", key=f"beside {dataset}"
        )
        if len(session.review.of(dataset)) > 1:
            setting(st.checkbox, "Equal identifiers in two releases are one person", "review.releases_linked")
        st.button(
            "Use the sample", key=f"sample {dataset}", on_click=guarded(uploads.use_sample), args=(session, dataset)
        )
    with left:
        _kind_uploader(session, dataset, beside)
    _files(session, dataset)
    for kind in (*AIDS[dataset], *(() if dataset == "ledger" else ("zones",))):
        with st.expander(f"{UPLOADS[kind][0]} (optional)", expanded=kind == "targets" or bool(session.review.of(kind))):
            _kind_uploader(session, kind, False)
            _files(session, kind)
            if kind == "targets" and session.review.of(kind):
                _provenance()


def _kind_uploader(session: Session, kind: Kind, beside: bool) -> None:
    label, hint = UPLOADS[kind]
    uploader(
        session,
        label,
        lambda files: uploads.upload(session, kind, files, beside),
        several=kind in ("points", "traces", "trips"),
    )
    st.caption(hint)


def _provenance() -> None:
    *columns, last = st.columns(5)
    for column, (name, label) in zip(columns, PROVENANCE.items(), strict=True):
        setting(column.text_input, label, f"review.provenance.{name}")
    setting(last.date_input, "Delete by", "review.provenance.delete_by")


def _files(session: Session, kind: Kind) -> None:
    for number, entry in enumerate(session.review.of(kind)):
        with st.container(border=True):
            name, remove = st.columns([6, 1], vertical_alignment="center")
            name.markdown(f"**{show.code(entry.name)}**")
            replace = guarded(partial(uploads.replace_input, session, entry))
            remove.button("Remove", key=f"remove {kind} {number}", on_click=replace, args=(None,))
            if entry in uploads.missing(session):
                continue
            if (sha256 := session.workspace.file(entry).sha256) != entry.sha256:
                show.problem(
                    "This file has changed since the review was saved. Check its columns before you accept it."
                )
                changed = entry.replace(sha256=sha256)
                session.workspace.files[changed.key] = session.workspace.file(entry)
                st.button("Accept the changed file", key=f"accept {kind} {number}", on_click=replace, args=(changed,))
            _roles(session, entry)
            _reading_options(session, entry)
            frame.safely(partial(_account, entry), session)


def _roles(session: Session, entry: Input) -> None:
    columns = session.workspace.file(entry).sheet.cells.columns
    roles, key = entry.layout.over(columns).columns, f"role {entry.kind} {entry.key}"

    def assign(column: str, role: Role) -> None:
        others = {c: "withhold" if r == role and role not in SHARED_ROLES else r for c, r in roles.items()}
        uploads.replace_input(session, entry, entry.put("layout.columns", others | {column: role}))

    names = {role: ROLE_NAMES.get(role, role.replace("_", " ")) for role in ROLES[entry.kind]}
    choice = partial(
        control, st.selectbox, options=names, format_func=names.get, placeholder="not classified", width=210
    )
    with st.container(horizontal=True):
        for column in columns:
            choice(show.code(column), roles.get(column), partial(assign, column), f"{key} {column}")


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

        control(widget, label, entry.layout.get(name), change, f"{name} {entry.kind} {entry.key}", width=210, **options)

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
        if entry.kind in ("points", "targets", "traces", "true_traces", "trips", "true_trips"):
            choice("Time zone", "timezone", {zone: zone for zone in sorted(available_timezones())})
        if entry.kind in ("points", "targets", "traces", "true_traces", "trips", "true_trips", "ledger"):
            choice("Date order", "day_first", DATE_ORDERS)
        if entry.layout.one("amount"):
            choice("Decimal mark", "decimal", DECIMAL_MARKS)
            choice("Payments are", "payments_negative", {False: "positive", True: "negative"})
        if entry.kind == "ledger" and not entry.layout.one("buyer"):
            option(st.checkbox, "One buyer paid it all", "one_buyer")
    if entry.kind == "points":
        accepted_columns(session, entry)
    if entry.kind == "targets":
        paired_columns(session, entry)


def _account(entry: Input, session: Session) -> None:
    file = session.workspace.file(entry)
    preview = file.sheet.cells.head(5).astype("str")
    if not session.view.reveal:
        roles = entry.layout.over(preview.columns).columns
        preview = preview.assign(**{column: "•••" for column in preview.columns if roles.get(column) not in HARMLESS})
    left, right = st.columns([3, 2])
    with left:
        st.dataframe(preview)
        if not session.view.reveal:
            st.caption("Switch on “Show identifiers” in the sidebar to see the hidden cells.")
        table, intake = file.table(entry.kind, entry.layout), file.intake(entry.kind, entry.layout)
        show.text(f"{counted(intake.read, 'row')} read: {intake.used:,} used, {intake.read - intake.used:,} set aside.")
        if zone := getattr(table, "timezone", None):
            show.text(f"Times are shown, and habits are followed, on this clock: {zone_name(zone)}.")
        if intake.set_aside:
            reasons = pd.DataFrame([(why, len(rows), listed(rows, 30)) for why, rows in intake.set_aside.items()])
            st.dataframe(reasons.set_axis(["Set aside because", "Rows", "Row numbers"], axis=1), hide_index=True)
        show.notes([*intake.doubts, *(note for note in intake.notes if "set aside" not in note)])
    if (positions := getattr(table, "positions", None)) is not None and table.zone_names is None:
        with right:
            maps.draw(session, positions, f"map {entry.kind} {entry.name}", height=240)
