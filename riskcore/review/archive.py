"""The files behind the log's entries: earlier sources and earlier tables, found by their hashes."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from riskcore.io.files import read_bytes, sha256
from riskcore.io.parts import File
from riskcore.review.log import Entry

TABLES = ("*_counts*", "*_totals*")


class Archive:
    """Finds earlier files among the `files` that it holds, and then in the `folders`. The first of those is the log's.

    `names` gives the reviewed files' names by their hashes, as an entry of the first format may have no paths.
    """

    def __init__(self, folders: Sequence[Path] = (), names: Mapping[str, str] | None = None) -> None:
        self.folders = folders
        self.names = names or {}
        self.files: dict[str, File] = {}
        self._hashes: dict[Path, str] = {}

    def paths(self, entry: Entry) -> list[Path] | None:
        """Return where the entry's sources are, or None if one is gone or changed."""
        paths = [self._path(entry, number) for number in range(len(entry.sources))]
        return list(filter(None, paths)) if all(paths) else None

    def sources(self, entry: Entry, headings: Sequence[str]) -> list[File] | None:
        """Return the entry's sources, or None if one is gone or changed. They are known to have these `headings`."""
        for number, wanted in enumerate(entry.sources):
            if wanted not in self.files and (path := self._path(entry, number)):
                self.files[wanted] = File.open(path.name, read_bytes(path), headings)
        if any(wanted not in self.files for wanted in entry.sources):
            return None
        return [self.files[wanted] for wanted in entry.sources]

    def tables(self, entry: Entry) -> list[File] | None:
        """Return the tables of totals that the entry's export wrote, or None if one is gone or changed."""
        count = len(entry.controls.of(entry.dataset).counts.tables) if entry.controls else 1
        by_name = {}  # less the ending, as a table may have been written in several formats
        for wanted in entry.files:
            if wanted not in self.files and (path := self._first(self._tables(entry), wanted)):
                self.files[wanted] = File.open(path.name, read_bytes(path))
            if wanted in self.files:
                by_name[Path(self.files[wanted].sheet.name).stem] = self.files[wanted]
        return list(by_name.values()) if len(by_name) >= count else None

    def _path(self, entry: Entry, number: int) -> Path | None:
        wanted = entry.sources[number]
        name = entry.paths[number] if entry.paths else self.names.get(wanted, "")
        places = (folder / relative for folder in self.folders for relative in (name, Path(name).name))
        return self._first(places, wanted)

    def _tables(self, entry: Entry) -> Iterator[Path]:
        """Yield the files that may be the entry's table, the likeliest first."""
        if not self.folders:
            return
        home, *others = self.folders
        if entry.folder:
            yield from (home / entry.folder).glob("*")
        for pattern in TABLES:
            yield from home.glob(f"*/{pattern}")
        for folder in others:
            yield from folder.glob("*")

    def _first(self, paths: Iterator[Path], wanted: str) -> Path | None:
        """Return the first of these files that has the wanted hash."""
        for path in filter(Path.is_file, paths):
            if path not in self._hashes:
                self._hashes[path] = sha256(path)
            if self._hashes[path] == wanted:
                return path
        return None
