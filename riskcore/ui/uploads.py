"""Put files into the session's review, and take them out."""

from collections.abc import Sequence

from riskcore.errors import InputError
from riskcore.inputs.roles import Kind, match_column
from riskcore.inputs.source import AIDS, File, Input, Named
from riskcore.review.file import Provenance, Review, from_toml
from riskcore.settings import DATASETS, Adversary, Controls, Dataset
from riskcore.ui.state import Session, sample


def is_sample(entry: Input) -> bool:
    return any(entry.sha256 == known.sha256 for known in sample()[0].inputs)


def uses_sample(session: Session, dataset: Dataset | None) -> bool:
    return any(map(is_sample, session.review.of(*([dataset] if dataset else DATASETS))))


def set_inputs(session: Session, inputs: Sequence[Input]) -> None:
    """Files that the review no longer names leave memory, and so do settings about columns that have gone."""
    review = session.review.replace(inputs=tuple(inputs))
    session.workspace.keep(review)
    columns = [column for entry in review.of("points") for column in entry.layout.columns]

    def fitted(controls: Controls) -> Controls:
        for name in DATASETS:
            own, its = controls.get(name), [column for entry in review.of(name) for column in entry.layout.columns]
            if rules := getattr(own, "coarsen", None):
                controls = controls.put(f"{name}.coarsen", [how for how in rules if match_column(how.column, its)])
            if getattr(own, "places", None) == "zones" and not review.of("zones"):
                controls = controls.put(f"{name}.places", "masked")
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


def upload(session: Session, kind: Kind, uploads: Sequence[tuple[str, bytes]], beside_others: bool) -> None:
    """A release of the user's own ends the sample, so that no verdict mixes the two by accident."""
    files = [File.open(name, data) for name, data in uploads]
    if len({name for name, _ in uploads}) < len(files):
        raise InputError("Two of the files have the same name. Rename one.")
    earlier = {entry.name: entry for entry in session.review.of(kind)}
    if kind in DATASETS:
        session.put("review.origin", None)  # its account was of other files
    if kind in DATASETS and any(map(is_sample, session.review.inputs)):
        own = tuple(entry for entry in session.review.inputs if not is_sample(entry))
        session.review = session.review.replace(inputs=own)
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


def use_sample(session: Session, dataset: Dataset) -> None:
    review, files = sample()
    session.workspace.files |= files
    session.put("review.origin", None)
    others = [entry for entry in session.review.inputs if entry.kind not in (dataset, *AIDS[dataset])]
    session.put("review.finished", tuple(name for name in session.review.finished if name != dataset))
    districts = () if session.review.of("zones") or not all(map(is_sample, others)) else review.of("zones")
    set_inputs(session, [*others, *review.of(dataset, *AIDS[dataset]), *districts])


def open_review(session: Session, name: str, data: bytes) -> None:
    """Files already at hand are used again if their bytes are the same; the rest are asked for."""
    review = from_toml(data, name)
    at_hand = {file.sha256: file for file in (*session.workspace.files.values(), *sample()[1].values())}
    session.workspace.files = {
        e.key: at_hand[e.sha256] for e in (*review.files, *review.sources) if e.sha256 in at_hand
    }
    session.workspace.keep(review)
    session.review, session.search, session.recommendation, session.export = review, None, None, None


def missing(session: Session) -> list[Named]:
    return [
        entry for entry in (*session.review.files, *session.review.sources) if entry.key not in session.workspace.files
    ]


def supply(session: Session, uploads: Sequence[tuple[str, bytes]]) -> None:
    """Match files to a reopened review by their bytes or, failing that, their names."""
    wanted, strays = missing(session), []
    headings = [column for entry in wanted if isinstance(entry, Input) for column in entry.layout.columns]
    for name, data in uploads:
        file = File.open(name, data, headings)
        by_name = [entry for entry in wanted if entry.name.rpartition("/")[2] == name and entry in session.review.files]
        fits = [entry for entry in wanted if entry.sha256 == file.sha256] or by_name
        session.workspace.files |= {entry.key: file for entry in fits}
        strays += [] if fits else [name]
    if strays:
        raise InputError(f"The review does not ask for {', '.join(strays)}. It needs the files listed below.")
