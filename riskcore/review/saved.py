"""A review on disk, with its files and its log beside it."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from riskcore.core.errors import InputError
from riskcore.io.files import read_bytes
from riskcore.review.archive import Archive
from riskcore.review.file import Review, from_toml, to_toml
from riskcore.review.log import Log
from riskcore.review.publishing import with_log
from riskcore.review.workspace import Workspace, locate
from riskcore.review.writing import write_file


def read(path: Path) -> Review:
    return from_toml(read_bytes(path), path.name)


def opened(path: Path, others: Sequence[Path] = ()) -> tuple[Review, Workspace, list[Path]]:
    """Return the review, its files, and where they are. They are looked for beside it, and then in the `others`."""
    review = read(path)
    folders = [path.parent, *others]
    workspace = Workspace.beside(review, folders)
    open_log(workspace, review, path, others)
    paths = (locate(entry, review, folders) for entry in (*review.files, *review.sources))
    return review, workspace, list(filter(None, paths))


def open_log(workspace: Workspace, review: Review, path: Path, others: Sequence[Path] = ()) -> None:
    """Give the workspace the log of the review at this path, and the folders in which earlier files may be."""
    workspace.log = Log.beside(path)
    workspace.log.take_in(review.log.carried)
    workspace.archive = Archive([path.parent, *others], {entry.sha256: entry.name for entry in review.inputs})


def begun_at(path: Path, review: Review, workspace: Workspace) -> Review:
    """Return a new review that is to be saved at this path, under the log of that folder.

    If a review there names a log that has gone, so does the new one: saving again must not forget what was spent.
    """
    check_replaceable(path)
    open_log(workspace, review, path)
    in_folder = list(_reviews([path, *sorted(path.parent.glob("*.toml"))]))
    for other in in_folder:
        workspace.log.take_in(other.log.carried)
    predecessors = _reviews([path]) if workspace.log.ids() else in_folder
    return review.put("log.id", next((other.log.id for other in predecessors if other.log.id), ""))


def check_replaceable(path: Path) -> None:
    """Refuse to write over a review that holds a decision."""
    for review in _reviews([path]):
        if review.decision.outcome != "undecided":
            raise InputError(f"{path} holds a review that was {review.decision.outcome}. Save under another name.")


def _reviews(paths: Sequence[Path]) -> Iterator[Review]:
    """Yield those of these files that are reviews."""
    for path in filter(Path.is_file, paths):
        with suppress(InputError):
            yield read(path)


def save(review: Review, workspace: Workspace, path: Path) -> Review:
    """Write the review, and see that its log is beside it. Return the review as it was written."""
    if workspace.log.path != Log.beside(path).path:
        lines = workspace.log.lines()
        workspace.log = Log.beside(path)
        workspace.log.take_in(lines)
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}. Choose a folder that exists and can be written to.")
    review = with_log(review, workspace).put("log.carried", ())
    workspace.log.flush()
    write_file(path, to_toml(review).encode())
    return review


def seen_from(folder: Path, path: Path) -> str:
    """Return the way from the folder to the path. On Windows there is none between two drives, so it is given whole."""
    whole = path.parent.resolve() / path.name
    try:
        return Path(os.path.relpath(whole, folder.resolve())).as_posix()
    except ValueError:
        return whole.as_posix()
