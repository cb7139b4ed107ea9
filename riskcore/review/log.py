"""The record of exports, releases and refused tries: a JSON line to a dataset. It holds no rows, and only grows."""

import datetime
import os
import re
import secrets
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

from riskcore.core.errors import InputError
from riskcore.core.settings import Settings
from riskcore.core.verdict import Verdict
from riskcore.io.roles import Layout
from riskcore.kinds import Controls, Dataset, Form

NAME = "riskcore-log.jsonl"
OPENING = b'{"date":"'
Step = Literal["approval", "columns", "tolerances", "attacks"]
Period = tuple[datetime.datetime, datetime.datetime]  # the first hour and the last, on the local clock
Box = tuple[float, float, float, float]  # west, south, east and north, in degrees


def new_id() -> str:
    return secrets.token_hex(8)


class Start(Settings):
    """The line that gives a log the id by which reviews name it. Logs that were merged have several."""

    date: datetime.date = Field(default_factory=datetime.date.today)
    log: str = Field(default_factory=new_id)


class Entry(Settings):
    """One dataset in one export. A later line with the same `id` and `dataset` takes its place.

    An entry of the first format has no `form`, nor any of the fields after that.
    """

    model_config = ConfigDict(extra="ignore")

    date: datetime.date = Field(default_factory=datetime.date.today)
    id: str = Field(default_factory=new_id)
    review: str  # its file's name, if it has one
    dataset: Dataset
    totals: bool
    sources: tuple[str, ...]  # hashes
    files: tuple[str, ...] = ()  # the hashes of what was written
    verdict: Verdict | None = None
    epsilon: float | None = Field(default=None, gt=0)
    delta: float = Field(default=0, ge=0)
    paths: tuple[str, ...] = ()  # of the sources, as seen from the log
    folder: str = ""  # of the output, as seen from the log
    period: Period | None = None
    stopped_by: Step | None = None  # of a try that wrote nothing
    form: Form | None = None
    area: Box | None = None
    masked: bool = False
    controls: Controls | None = None
    layouts: tuple[Layout, ...] = ()  # of the sources
    recipe: str = ""  # a digest of the sources and of all that was done to them
    label: str = ""  # the period in the names of a release's files
    rho: float | None = None  # its cost under zCDP, beside the δ of its thresholds
    rho_delta: float = 0

    @property
    def tells(self) -> bool:
        """Whether anything about the data came of it. Noise that was drawn counts even if nothing was written."""
        return bool(self.files or self.epsilon)

    @property
    def name(self) -> str:
        return f"the export of {self.date}" + (f" to {self.folder}" if self.folder else "")


_LINE = TypeAdapter[Entry | Start](Entry | Start)


class Log:
    """The lines of the file at `path`, and any that are only held in memory. `review` names the review at work."""

    def __init__(self, path: Path | None = None, review: str = "") -> None:
        self.path = path
        self.review = review
        self._held: list[str] = []
        self._parsed: dict[str, Entry | Start] = {}

    @classmethod
    def beside(cls, review_file: Path) -> "Log":
        """Return the log of the review's folder. It has one, so that another name spends no budget twice."""
        return cls(review_file.with_name(NAME), review_file.name)

    def lines(self) -> list[str]:
        """Return every line once, those on disk first."""
        return list(dict.fromkeys([*self._on_disk(), *self._held]))

    def ids(self) -> list[str]:
        """Return the ids by which reviews may name this log."""
        return [record.log for record in self._records() if isinstance(record, Start)]

    def entries(self) -> list[Entry]:
        """Return the entries, oldest first."""
        latest = {(record.id, record.dataset): record for record in self._records() if isinstance(record, Entry)}
        return list(latest.values())

    def start(self) -> str:
        """Return the log's id, giving it one if it has none."""
        if not self.ids():
            self.add([Start()])
        return self.ids()[0]

    def add(self, records: Sequence[Entry | Start]) -> None:
        self._write([record.model_dump_json() for record in records])

    def take_in(self, lines: Iterable[str]) -> None:
        """Hold the lines of a copy. They reach the file with the next that is added, or on `flush`."""
        self._held += self._checked(lines)

    def flush(self) -> None:
        """Write the lines that are only held in memory."""
        self._write([])

    def without(self, entries: Sequence[Entry]) -> "Log":
        """Return a copy in memory that lacks these entries."""
        copy = Log()
        copy.take_in(line for line in self.lines() if self._parsed[line] not in entries)
        return copy

    def _write(self, new: list[str]) -> None:
        """Append in one write, so that two runs at once can't mix their lines."""
        if self.path is None:
            self.take_in(new)
            return
        stored = set(self._on_disk())
        data = "".join(f"\n{line}" for line in (*self.lines(), *new) if line not in stored).encode()
        if not data:
            return
        try:
            with self.path.open("ab", buffering=0) as file:
                if file.write(data) < len(data):
                    raise OSError(0, "the disk is full")
                os.fsync(file.fileno())
        except OSError as error:
            fix = "Keep the review in a folder that can be written to."
            raise InputError(f"Cannot add to the log {self.path}: {error.strerror}. {fix}") from None

    def _records(self) -> Iterator[Entry | Start]:
        return (self._parsed[line] for line in self.lines())

    def _on_disk(self) -> list[str]:
        try:
            data = self.path.read_bytes() if self.path and self.path.exists() else b""
        except OSError as error:
            raise InputError(f"Cannot read the log {self.path}: {error.strerror}.") from None
        return self._checked(lines_of(data))

    def _checked(self, lines: Iterable[str]) -> list[str]:
        """Parse the lines, and return the whole ones. One that a kill cut short came before any file was written."""
        whole = []
        for number, line in enumerate(map(str.strip, lines), 1):
            if OPENING.startswith(line.encode()[: len(OPENING)]) and not _ends_its_object(line):
                continue
            try:
                if line not in self._parsed:
                    self._parsed[line] = _LINE.validate_json(line)
            except ValidationError:
                raise InputError(f"Line {number} of {NAME} is damaged. Restore it: it says what was spent.") from None
            whole.append(line)
        return whole


def is_log(data: bytes) -> bool:
    """Return whether JSON Lines begin as a log does, and not as a table of data."""
    first = lines_of(data[:100_000])[0]
    return bool(re.search(r'"log": ?"|"review": ?".*"sources": ?\[', first))


def lines_of(data: bytes) -> list[str]:
    return data.decode("utf-8-sig", "replace").split("\n")


def _ends_its_object(line: str) -> bool:
    """Return whether a line closes every brace. Those in the names of files and columns are taken out first."""
    bare = re.sub(r'"(?:[^"\\]|\\.)*"', "", line)
    return line.endswith("}") and bare.count("{") <= bare.count("}")
