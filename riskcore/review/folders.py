"""Publish into a folder, so that neither a kill nor a second run leaves a release that the log does not know."""

import logging
import shutil
import signal
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from riskcore import report
from riskcore.core.errors import InputError
from riskcore.io.files import sha256
from riskcore.review import saved
from riskcore.review.drawing import Export
from riskcore.review.file import Review, to_toml
from riskcore.review.log import NAME, Entry, Log
from riskcore.review.publishing import Outlet
from riskcore.review.writing import check_folder

SCRATCH = ".riskcore-work-"
STAGED = "staged"  # in a scratch folder: a file that says where its output waits


class Folder(Outlet):
    """The folder `out`. Data files may already lie in `ready`, and its review looks for its sources in `sources`."""

    def __init__(self, home: Path, out: Path, scratch: Path) -> None:
        self.out = out
        self.scratch = scratch
        self.ready = scratch / "out"
        self.ready.mkdir()
        self.folder = saved.seen_from(home, out)
        self.sources: Sequence[Path] = ()
        self.keep: Callable[[Review], object] = lambda _: None

    def prepare(self, review: Review) -> None:
        self.keep(review)

    def deliver(self, export: Export, export_id: str, log_it: Callable[[], None]) -> None:
        """Move the files in. They wait under a hidden name until they are in the log. A folder that exists is kept."""
        for name, data in (self._records(export) | export.papers | export.files).items():
            (self.ready / name).write_bytes(data)
        beside, inside = _waiting_places(self.out, export_id)
        waiting = inside if self.out.exists() else beside
        (self.scratch / STAGED).write_text(str(waiting), encoding="utf-8")
        shutil.move(self.ready, waiting)
        log_it()
        if waiting == inside:
            for path in list(waiting.iterdir()):
                path.rename(self.out / path.name)
            waiting.rmdir()
        else:
            waiting.rename(self.out)
        (self.scratch / STAGED).unlink()

    def _records(self, export: Export) -> dict[str, bytes]:
        folders = dict.fromkeys(saved.seen_from(self.out, folder.resolve()) for folder in self.sources)
        review = export.audit.review.put("origin.folders", list(folders))
        return {"report.html": report.render(export.audit).encode(), "review.toml": to_toml(review).encode()}


@contextmanager
def publishing_to(review_file: Path, out: Path) -> Iterator[Folder]:
    """Yield the outlet once it is this run's turn. Runs that share a log take turns, so each sees all before it."""
    saved.read(review_file)  # before anything is made beside it
    home = review_file.parent
    try:
        with _turn(home), _unwinding_on_sigterm():
            _clear_up(review_file)
            check_folder(out)
            scratch = Path(tempfile.mkdtemp(prefix=SCRATCH, dir=home)).resolve()
            try:
                yield Folder(home, out.resolve(), scratch)
            finally:
                _clear_up(review_file)
    except OSError as error:
        cause = f"Cannot write {error.filename or out}: {error.strerror}."
        raise InputError(f"{cause} Both the review's folder and the output's need room, and leave to write.") from None


@contextmanager
def _turn(home: Path) -> Iterator[None]:
    lock = FileLock(home / f"{NAME}.lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        logging.getLogger("riskcore").warning("Waiting for another export or release that shares the log in %s.", home)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


@contextmanager
def _unwinding_on_sigterm() -> Iterator[None]:
    """Unwind on SIGTERM, unless the program has its own handler. Ending at once would leave source rows on disk."""
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return

    def stop(number: int, _: object) -> None:
        raise SystemExit(128 + number)

    signal.signal(signal.SIGTERM, stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _waiting_places(out: Path, export_id: str) -> tuple[Path, Path]:
    """Return where an export waits: beside a new folder, or inside one that exists."""
    return out.parent / f".{out.name}.unfinished-{export_id}", out / f".unfinished-{export_id}"


def _clear_up(review_file: Path) -> None:
    """Remove what stopped runs have left. An export that was logged, but never delivered, is taken back."""
    home = review_file.parent
    log = Log.beside(review_file)
    scratches = list(home.glob(f"{SCRATCH}*"))
    notes = [scratch / STAGED for scratch in scratches]
    noted = [Path(note.read_text(encoding="utf-8")) for note in notes if note.exists()]
    entries = [entry for entry in log.entries() if entry.folder and entry.files]
    for export_id, folder in {entry.id: home / entry.folder for entry in entries}.items():
        of_export = [entry for entry in entries if entry.id == export_id]
        places = [place for place in _waiting_places(folder, export_id) if place.exists()]
        was_noted = any(place.name.endswith(export_id) for place in noted)
        if (places or was_noted) and not _holds_any(folder, of_export):
            log.add([entry.replace(files=(), epsilon=None, delta=0, verdict=None) for entry in of_export])
        noted += places
    for leftover in (*(place for place in noted if ".unfinished-" in place.name), *scratches):
        shutil.rmtree(leftover, ignore_errors=True)


def _holds_any(folder: Path, entries: Sequence[Entry]) -> bool:
    held = {sha256(path) for path in folder.glob("*") if path.is_file()}
    return any(held.intersection(entry.files) for entry in entries)
