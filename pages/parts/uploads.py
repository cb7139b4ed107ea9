"""Put files into the session's review, and take them out."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import streamlit as st
from starlette.formparsers import MultiPartParser
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.runtime.uploaded_file_manager import UploadedFile

from pages.parts import show
from pages.parts.state import Session, sample_files, sample_review
from pages.parts.widgets import on_report
from riskcore.core.errors import MAX_FILE_BYTES, InputError
from riskcore.core.settings import Adversary
from riskcore.core.stats import listed
from riskcore.core.verdict import Choice
from riskcore.io.file_types import FILE_TYPES, FileKind
from riskcore.io.files import TABLE_TYPES
from riskcore.io.maps import ROUTE
from riskcore.io.parts import File, Input, Named
from riskcore.io.roles import match_column
from riskcore.io.streets import read_streets
from riskcore.kinds import DATASETS, KINDS, Dataset
from riskcore.kinds.located import LocatedKind
from riskcore.kinds.recognition import file_kind_of, kind_held_by
from riskcore.review import arrivals, editing
from riskcore.review.file import Provenance, Review, from_toml
from riskcore.review.log import NAME, is_log, lines_of

SAVED = ("toml", "jsonl")
STREETS = ("pbf", "pmtiles")
ANY = (*TABLE_TYPES, "toml", *STREETS)
Uploads = Sequence[tuple[str, bytes]]  # each file's name and content


def uploader(
    session: Session, label: str, take: Callable[[Uploads], object], *, types: Sequence[str] = TABLE_TYPES
) -> None:
    """Draw a box that hands its files over and empties itself: from then on they are in the session, on any page."""
    key = f"upload {label} {session.uploads}"

    def uploaded(files: Sequence[UploadedFile]) -> None:
        session.uploads += 1
        if context := get_script_run_ctx():
            for file in files:  # Streamlit's own copy would last as long as the session
                context.uploaded_file_mgr.remove_file(context.session_id, file.file_id)  # type: ignore[attr-defined]
        if files:
            take([(file.name, file.getvalue()) for file in files])

    MultiPartParser.spool_max_size = 2 * MAX_FILE_BYTES  # otherwise an upload over 1 MB goes through a file on disk
    st.file_uploader(label, accept_multiple_files=True, key=key, on_change=on_report(key, uploaded), type=types)


def ask_for_missing(session: Session) -> None:
    show.text(f"This review needs {listed((entry.name for entry in missing(session)), 30)}.")
    uploader(session, "The review's files", partial(supply, session))


def is_sample(entry: Input) -> bool:
    return any(entry.sha256 == known.sha256 for known in sample_review().inputs)


def uses_sample(session: Session, dataset: Dataset | None) -> bool:
    """Return whether this dataset, or with None any, is the sample's."""
    datasets = [dataset] if dataset else DATASETS
    return any(map(is_sample, session.review.of(*datasets)))


def may_quote(session: Session, dataset: Dataset) -> bool:
    """Return whether its cells may be shown. Any column of text may hold names, but the sample's are invented."""
    return session.view.reveal or all(map(is_sample, session.review.of(dataset)))


def set_inputs(session: Session, inputs: Sequence[Input]) -> None:
    """Make these the review's files. Any others leave memory, and so do settings about columns that have gone."""
    review = editing.with_inputs(session.review, inputs)
    session.workspace.keep(review)
    session.review = review


def replace_input(session: Session, old: Input, new: Input | None) -> None:
    """Change one of the review's files or, with None, remove it."""
    inputs = [new if entry == old else entry for entry in session.review.inputs]
    set_inputs(session, list(filter(None, inputs)))


def drop(session: Session, uploads: Uploads) -> None:
    """Take in any files: a review or its log, streets, the files that a review is waiting for, or new ones."""
    if len({name for name, _ in uploads}) < len(uploads):
        raise InputError("Two of the files have the same name. Rename one.")
    saved = [upload for upload in uploads if upload[0].lower().endswith(".toml") or _is_log(*upload)]
    reopen(session, saved)
    files = []
    for name, data in uploads:
        if (name, data) in saved:
            continue
        if name.lower().endswith(STREETS):
            session.outline = read_streets(name, data)
            continue
        file = File.open(name, data, _headings_waited_for(session))
        if _supplied(session, file):
            continue
        if _is_only_lines(file):
            session.outline = read_streets(name, data)
        else:
            files.append(file)
    # A list of stations can only be told from points once the data that names them is in.
    for file in sorted(files, key=lambda file: file_kind_of(file.sheet) in ("points", "zones")):
        _take_in(session, file)


def _is_only_lines(file: File) -> bool:
    """Return whether it is a map of lines with no times: streets or borders, and not trips."""
    roles = file.entry("trips").layout.columns if ROUTE in file.sheet.cells else {}
    return bool(roles) and "start_time" not in roles.values()


def _take_in(session: Session, file: File) -> None:
    own = session.review.replace(inputs=[entry for entry in session.review.inputs if not is_sample(entry)])
    kind = arrivals.proposed_kind(file, own, session.workspace)
    like_the_others = any(arrivals.has_columns_of(file, entry) for entry in own.of(kind))
    add(session, kind, file, FILE_TYPES[kind].several and (like_the_others or kind not in DATASETS))
    if kind in DATASETS and not own.of("zones"):
        for entry in own.of("points"):
            earlier = session.workspace.files.get(entry.key)
            if earlier and arrivals.is_list_of_stations(earlier, session.review, session.workspace):
                read_as(session, entry, "zones")


def add(session: Session, kind: FileKind, file: File, beside_others: bool) -> None:
    """Put a file in the review. One with an earlier file's name and columns is read as that was."""
    if file.sheet.cells.empty:
        raise InputError(f"{file.sheet.name} has a header but no rows of data. Check that it is the right file.")
    earlier = next((entry for entry in session.review.of(kind) if entry.name == file.sheet.name), None)
    if kind in DATASETS:
        session.put("review.origin", None)  # its account was of other files
        _end_the_sample(session)
    entry = file.entry(kind)
    if earlier:
        paired = {name: theirs for name, theirs in earlier.paired.items() if match_column(theirs, entry.layout.columns)}
        same_columns = list(earlier.layout.columns) == list(entry.layout.columns)
        entry = entry.replace(paired=paired, layout=earlier.layout if same_columns else entry.layout)
    others = [other for other in session.review.inputs if other.kind != kind or (beside_others and other != earlier)]
    session.workspace.files[entry.key] = file
    set_inputs(session, [*others, entry])
    session.review = arrivals.with_zones_matched(session.review, session.workspace)
    if kind in ("trips", "zones") and session.review.of("zones"):
        session.put("review.controls.trips.places", "zones")
    if kind in (*DATASETS, "zones") and session.review.of("zones"):
        for dataset in session.review.datasets if kind == "zones" else [kind]:
            if isinstance(KINDS[dataset], LocatedKind):
                session.put(f"review.controls.{dataset}.counts.zones", True)


def read_as(session: Session, entry: Input, kind: FileKind) -> None:
    """Take one of the review's files for another kind."""
    file = session.workspace.file(entry)
    replace_input(session, entry, None)
    add(session, kind, file, beside_others=FILE_TYPES[kind].several)


def choose(session: Session, choice: Choice) -> None:
    """Read a file as an answer says. Points that turn out to be a person's dated events become traces."""
    entry = next(entry for entry in session.review.inputs if entry.name == choice.file)
    file = session.workspace.file(entry)
    changed = editing.with_choice(entry, choice)
    if choice.value == "pseudonym" and len(session.review.inputs) == 1 + len(session.review.of("zones")):
        named = {"subject": choice.column}
        kind = kind_held_by(file.sheet, named)
        changed = changed if kind == entry.kind else file.entry(kind, named, entry.layout)
    replace_input(session, entry, changed)


def _end_the_sample(session: Session) -> None:
    """Take the sample out of the review, so that no verdict mixes it with the user's own data by accident.

    Its exports go too: they are of nobody, so they spend nothing of a real file's budget.
    """
    review = session.review
    if not any(map(is_sample, review.inputs)):
        return
    review = review.replace(inputs=[entry for entry in review.inputs if not is_sample(entry)], alternatives=())
    if review.title == sample_review().title:
        review = review.replace(title=Review().title, provenance=Provenance(), adversary=Adversary())
    session.review = review
    log = session.workspace.log
    invented = {entry.sha256 for entry in sample_review().inputs}
    session.workspace.log = log.without([entry for entry in log.entries() if invented.issuperset(entry.sources)])


def use_sample(session: Session, dataset: Dataset) -> None:
    """Take the sample of one dataset, with its districts unless the review has zones or any file of the user's."""
    kinds = (dataset, *KINDS[dataset].side_table_names)
    session.workspace.files |= sample_files()
    finished = [name for name in session.review.finished if name != dataset]
    session.review = session.review.replace(origin=None, finished=finished)
    others = [entry for entry in session.review.inputs if entry.kind not in kinds]
    inputs = [*others, *sample_review().of(*kinds)]
    if not session.review.of("zones") and all(map(is_sample, others)):
        inputs += sample_review().of("zones")
    set_inputs(session, inputs)


def open_review(session: Session, review: Review) -> None:
    """Go over to another review. Files at hand are used again if their bytes are the same; the rest are asked for."""
    at_hand = {file.sha256: file for file in (*session.workspace.files.values(), *sample_files().values())}
    wanted = (*review.files, *review.sources)
    session.workspace.files |= {entry.key: at_hand[entry.sha256] for entry in wanted if entry.sha256 in at_hand}
    session.workspace.keep(review)
    session.workspace.log.take_in(review.log.carried)
    session.review = review.put("log.carried", ())
    session.drop_searches()


def reopen(session: Session, uploads: Uploads) -> None:
    """Open a review, its log, or both. A log is added to the meeting's own, and no undo takes back what was spent."""
    reviews = [from_toml(data, name) for name, data in uploads if not _is_log(name, data)]
    if len(reviews) > 1:
        raise InputError("Open one review at a time.")
    take_logs(session, uploads)
    for review in reviews:
        open_review(session, review)


def take_logs(session: Session, uploads: Uploads) -> None:
    """Add the lines of logs, and of the logs that reviews carry, to the meeting's own."""
    for name, data in uploads:
        session.workspace.log.take_in(
            lines_of(data) if name.lower().endswith(".jsonl") else from_toml(data, name).log.carried
        )


def _is_log(name: str, data: bytes) -> bool:
    """Return whether a file is a log of exports, whatever it has been renamed to. Data can be JSON Lines too."""
    return name.lower().endswith(".jsonl") and (name.startswith(Path(NAME).stem) or is_log(data))


def missing(session: Session) -> list[Named]:
    """Return the files that the review names and the session lacks."""
    named: list[Named] = [*session.review.files, *session.review.sources]
    return [entry for entry in named if entry.key not in session.workspace.files]


def lacks_files(session: Session, dataset: Dataset | None) -> bool:
    """Return whether a verdict on one dataset, or on all, has to wait for a file."""
    review = session.review
    needed = review.of(dataset, *KINDS[dataset].side_table_names, "zones") if dataset else review.files
    return any(entry.key not in session.workspace.files for entry in needed)


def supply(session: Session, uploads: Uploads) -> None:
    """Match files to a reopened review by their bytes or, failing that, their names.

    A link knows no hashes, so there a file may also go by its columns, and the review then takes its hash.
    """
    strays = [
        name for name, data in uploads if not _supplied(session, File.open(name, data, _headings_waited_for(session)))
    ]
    if strays:
        raise InputError(f"The review does not ask for {', '.join(strays)}. It needs the files that are listed.")


def _headings_waited_for(session: Session) -> list[str]:
    return [column for entry in missing(session) if isinstance(entry, Input) for column in entry.layout.columns]


def _supplied(session: Session, file: File) -> bool:
    """Give the file to the review if it is one that is missing, and return whether it is."""
    entries = _asking_for(session, file.sheet.name, file)
    for entry in entries:
        known = entry if entry.sha256 else entry.replace(sha256=file.sha256)
        session.workspace.files[known.key] = file
        session.put("review.inputs", [known if other == entry else other for other in session.review.inputs])
    return bool(entries)


def _asking_for(session: Session, name: str, file: File) -> Sequence[Named]:
    """Return the review's missing files that this one is."""
    wanted = missing(session)
    if by_bytes := [entry for entry in wanted if entry.sha256 == file.sha256]:
        return by_bytes
    needed = [entry for entry in wanted if entry in session.review.files]
    if by_name := [entry for entry in needed if entry.name.rpartition("/")[2] == name]:
        return by_name
    from_a_link = [entry for entry in wanted if isinstance(entry, Input) and not entry.sha256]
    by_columns = [entry for entry in from_a_link if set(entry.layout.columns) == set(file.sheet.cells.columns)]
    return by_columns if len(by_columns) == 1 else []
