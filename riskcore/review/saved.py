"""A review on disk, with its files and its log beside it."""

import os
from collections.abc import Sequence
from pathlib import Path

from riskcore.inputs.files import read_bytes
from riskcore.review.file import Review, from_toml
from riskcore.review.log import Log
from riskcore.review.workspace import Workspace, locate


def opened(path: Path, others: Sequence[Path] = ()) -> tuple[Review, Workspace, list[Path]]:
    """The review, its files, and where they are. They are looked for beside it, and then in the `others`."""
    review, folders = from_toml(read_bytes(path), path.name), [path.parent, *others]
    workspace = Workspace.beside(review, folders)
    workspace.log = Log.beside(path)
    paths = (locate(entry, review, folders) for entry in (*review.files, *review.sources))
    return review, workspace, list(filter(None, paths))


def seen_from(folder: Path, path: Path) -> str:
    return Path(os.path.relpath(path.parent.resolve() / path.name, folder.resolve())).as_posix()
