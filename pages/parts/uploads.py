"""Put files into the session's review, and take them out."""

from collections.abc import Callable, Sequence

import streamlit as st
from starlette.formparsers import MultiPartParser
from streamlit.runtime.scriptrunner import get_script_run_ctx

from pages.parts.state import Session, guarded, reported, sample
from riskcore.core.errors import MAX_FILE_BYTES, InputError
from riskcore.core.settings import Adversary
from riskcore.io.file_types import FileKind
from riskcore.io.files import TABLE_TYPES
from riskcore.io.parts import File, Input, Named
from riskcore.io.roles import match_column
from riskcore.kinds import DATASETS, KINDS, Controls, Dataset
from riskcore.review.file import Provenance, Review, from_toml
from riskcore.review.log import lines_of

SAVED = ("toml", "jsonl")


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
        held, context = reported(key), get_script_run_ctx()
        files = held if several else list(filter(None, [held]))
        session.uploads += 1
        for file in files if context else ():  # Streamlit's own copy would last as long as the session
            context.uploaded_file_mgr.remove_file(context.session_id, file.file_id)  # type: ignore[union-attr]
        if files:
            take([(file.name, file.getvalue()) for file in files])

    MultiPartParser.spool_max_size = 2 * MAX_FILE_BYTES  # otherwise an upload over 1 MB goes through a file on disk
    st.file_uploader(label, accept_multiple_files=several, key=key, on_change=guarded(uploaded), type=types)


def is_sample(entry: Input) -> bool:
    return any(entry.sha256 == known.sha256 for known in sample()[0].inputs)


def uses_sample(session: Session, dataset: Dataset | None) -> bool:
    return any(map(is_sample, session.review.of(*([dataset] if dataset else DATASETS))))


def set_inputs(session: Session, inputs: Sequence[Input]) -> None:
    """Files that the review no longer names leave memory, and so do settings about columns that have gone."""
    review = session.review.replace(inputs=tuple(inputs))
    if [entry.sha256 for entry in review.of(*DATASETS)] != [entry.sha256 for entry in session.review.of(*DATASETS)]:
        review = review.replace(alternatives=())
    session.workspace.keep(review)
    columns = [column for entry in review.of("points") for column in entry.layout.columns]

    def fitted(controls: Controls) -> Controls:
        for name in DATASETS:
            own = controls.of(name) if review.of("zones") else controls.of(name).without_zones()
            held = [column for entry in review.of(name) for column in entry.layout.columns]
            for rule in (rule for rule in own.rules if not match_column(rule.column, held)):
                own = own.with_rule(rule.column, None)
            controls = controls.put(name, own)
        return controls

    who, attributes = (
        review.adversary,
        [name for entry in review.of("points") for name in entry.layout.all("attribute")],
    )
    if not all(match_column(name, columns) for name in who.knows or ()):
        who = who.replace(knows=None)
    who = who.replace(skew_by=who.skew_by and match_column(who.skew_by, attributes))
    session.review = review.replace(
        adversary=who, controls=fitted(review.controls), pinned=[*map(fitted, review.pinned)]
    )


def replace_input(session: Session, old: Input, new: Input | None) -> None:
    set_inputs(session, list(filter(None, (new if entry == old else entry for entry in session.review.inputs))))


def upload(session: Session, kind: FileKind, uploads: Sequence[tuple[str, bytes]], beside_others: bool) -> None:
    """A release of the user's own ends the sample, so that no verdict mixes the two by accident."""
    files = [File.open(name, data) for name, data in uploads]
    if len({name for name, _ in uploads}) < len(files):
        raise InputError("Two of the files have the same name. Rename one.")
    earlier = {entry.name: entry for entry in session.review.of(kind)}
    if kind in DATASETS:
        session.put("review.origin", None)  # its account was of other files
    if kind in DATASETS and any(map(is_sample, session.review.inputs)):
        own = tuple(entry for entry in session.review.inputs if not is_sample(entry))
        session.review = session.review.replace(inputs=own, alternatives=())
        _forget_exports_of_the_sample(session)
        if session.review.title == sample()[0].title:
            session.review = session.review.replace(
                title=Review().title, provenance=Provenance(), adversary=Adversary()
            )
    inputs = [e for e in session.review.inputs if e.kind != kind or (beside_others and e.name not in dict(uploads))]
    for file in files:
        entry, before = file.entry(kind), earlier.get(file.sheet.name)
        if before and list(before.layout.columns) == list(entry.layout.columns):
            entry = entry.replace(layout=before.layout)
        session.workspace.files[entry.key] = file
        inputs.append(entry)
    set_inputs(session, inputs)
    if kind in ("trips", "zones") and session.review.of("zones"):
        session.put("review.controls.trips.places", "zones")


def _forget_exports_of_the_sample(session: Session) -> None:
    """They are of nobody, so they spend nothing of a real file's budget."""
    invented, entries = {entry.sha256 for entry in sample()[0].inputs}, session.workspace.log.entries()
    session.workspace.log = session.workspace.log.without([one for one in entries if invented.issuperset(one.sources)])


def use_sample(session: Session, dataset: Dataset) -> None:
    review, files = sample()
    session.workspace.files |= files
    session.put("review.origin", None)
    others = [entry for entry in session.review.inputs if entry.kind not in (dataset, *KINDS[dataset].side_table_names)]
    session.put("review.finished", tuple(name for name in session.review.finished if name != dataset))
    districts = () if session.review.of("zones") or not all(map(is_sample, others)) else review.of("zones")
    set_inputs(session, [*others, *review.of(dataset, *KINDS[dataset].side_table_names), *districts])


def open_review(session: Session, review: Review) -> None:
    """Files already at hand are used again if their bytes are the same; the rest are asked for."""
    at_hand = {file.sha256: file for file in (*session.workspace.files.values(), *sample()[1].values())}
    wanted = (*review.files, *review.sources)
    session.workspace.files |= {entry.key: at_hand[entry.sha256] for entry in wanted if entry.sha256 in at_hand}
    session.workspace.keep(review)
    session.workspace.log.take_in(review.log.carried)
    session.review = review.put("log.carried", ())
    session.drop_search()


def reopen(session: Session, uploads: Sequence[tuple[str, bytes]]) -> None:
    """A review, its log, or both. A log is added to the meeting's own, and no undo takes back what was spent."""
    reviews = [from_toml(data, name) for name, data in uploads if not _is_log(name)]
    if len(reviews) > 1:
        raise InputError("Open one review at a time.")
    take_logs(session, uploads)
    for review in reviews:
        open_review(session, review)


def take_logs(session: Session, uploads: Sequence[tuple[str, bytes]]) -> None:
    """Add the lines of logs, and of the logs that reviews carry, to the meeting's own."""
    for name, data in uploads:
        session.workspace.log.take_in(lines_of(data) if _is_log(name) else from_toml(data, name).log.carried)


def _is_log(name: str) -> bool:
    return name.lower().endswith(".jsonl")


def missing(session: Session) -> list[Named]:
    return [
        entry for entry in (*session.review.files, *session.review.sources) if entry.key not in session.workspace.files
    ]


def lacks_files(session: Session, dataset: Dataset | None) -> bool:
    """Whether a verdict on one dataset, or on all, has to wait for a file."""
    review = session.review
    needed = review.of(dataset, *KINDS[dataset].side_table_names, "zones") if dataset else review.files
    return any(entry.key not in session.workspace.files for entry in needed)


def supply(session: Session, uploads: Sequence[tuple[str, bytes]]) -> None:
    """Match files to a reopened review by their bytes or, failing that, their names.

    A link knows no hashes, so there a file may also go by its columns, and the review then takes its hash.
    """
    headings = [column for entry in missing(session) if isinstance(entry, Input) for column in entry.layout.columns]
    strays = []
    for name, data in uploads:
        file = File.open(name, data, headings)
        fits = _fitting(session, name, file)
        strays += [] if fits else [name]
        for entry in fits:
            known = entry if entry.sha256 else entry.replace(sha256=file.sha256)
            session.workspace.files[known.key] = file
            session.put("review.inputs", [known if one == entry else one for one in session.review.inputs])
    if strays:
        raise InputError(f"The review does not ask for {', '.join(strays)}. It needs the files that are listed.")


def _fitting(session: Session, name: str, file: File) -> list[Named]:
    wanted, columns = missing(session), set(file.sheet.cells.columns)
    by_bytes = [entry for entry in wanted if entry.sha256 == file.sha256]
    by_name: list[Named] = [
        entry for entry in wanted if entry.name.rpartition("/")[2] == name and entry in session.review.files
    ]
    linked = [entry for entry in wanted if isinstance(entry, Input) and not entry.sha256]
    by_columns: list[Named] = [entry for entry in linked if set(entry.layout.columns) == columns]
    return by_bytes or by_name or (by_columns if len(by_columns) == 1 else [])
