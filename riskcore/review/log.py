"""The record of exports, releases and failed tries: a JSON line to a dataset. It holds no data, and only grows."""

import datetime
import math
import os
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from pydantic import ConfigDict, Field, ValidationError

from riskcore.errors import InputError
from riskcore.settings import Budget, Dataset, Settings
from riskcore.stats import counted
from riskcore.verdict import Objection, Verdict

NAME = "riskcore-log.jsonl"
OPENING = b'{"date":"'
Step = Literal["approval", "columns", "tolerances", "attacks"]


class Entry(Settings):
    """`review` is its file's name, if it has one. With no `epsilon`, the export had no differential privacy.

    A release also has the `paths` of its sources and its own `folder`, both as seen from the log, the hashes of the
    files that were `reviewed`, and the `period` that it covers. A try that wrote nothing says what it was `stopped_by`.
    """

    model_config = ConfigDict(extra="ignore")

    date: datetime.date = Field(default_factory=datetime.date.today)
    id: str = Field(default_factory=lambda: secrets.token_hex(8))
    review: str
    dataset: Dataset
    totals: bool
    sources: tuple[str, ...]
    files: tuple[str, ...] = ()
    verdict: Verdict | None = None
    epsilon: float | None = Field(default=None, gt=0)
    delta: float = Field(default=0, ge=0)
    reviewed: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    folder: str = ""
    period: tuple[datetime.datetime, datetime.datetime] | None = None
    stopped_by: Step | None = None

    def overlaps(self, other: "Entry") -> bool:
        """Whether the two may be of the same people, or suppliers: they are of one review, or share a file."""
        one_review = self.review == other.review or not (self.review and other.review)
        alike = (self.dataset == "ledger") == (other.dataset == "ledger")
        return alike and (one_review or not {*self.sources, *self.reviewed}.isdisjoint(other.sources + other.reviewed))


@dataclass
class Log:
    """In the file at `path`, or else `held` in memory. A release's entries also name the files that were `reviewed`."""

    path: Path | None = None
    review: str = ""
    held: bytes = field(default=b"", repr=False)
    reviewed: tuple[str, ...] = ()

    @classmethod
    def beside(cls, review_file: Path) -> "Log":
        """One for the folder, so that saving a review under another name spends no budget twice."""
        return cls(review_file.with_name(NAME), review_file.name)

    def data(self) -> bytes:
        try:
            return self.path.read_bytes() if self.path and self.path.exists() else self.held
        except OSError as error:
            raise InputError(f"Cannot read the log {self.path}: {error.strerror}.") from None

    def entries(self) -> list[Entry]:
        return list(read(self.data()))

    def add(self, entries: Sequence[Entry]) -> list[Entry]:
        """Append them in one write, and return the log up to there. Of two runs at once, the later sees the earlier."""
        lines = b"".join(b"\n" + entry.model_dump_json().encode() for entry in entries)
        if self.path is None:
            self.held += lines
        else:
            with self.path.open("ab", buffering=0) as file:
                if file.write(lines) < len(lines):
                    raise OSError(0, "the disk is full")
                os.fsync(file.fileno())
        found = self.entries()
        return found[: found.index(entries[-1]) + 1]

    def take_in(self, data: bytes) -> None:
        """Add the entries of a copy that this log lacks."""
        known = set(self.entries())
        if new := [entry for entry in read(data) if entry not in known]:
            self.add(new)


def read(data: bytes) -> Iterator[Entry]:
    """A line that a kill cut short is passed over: an export's files are written only after its lines."""
    for number, line in enumerate(data.removeprefix(b"\xef\xbb\xbf").splitlines(), 1):
        line = line.strip()
        if OPENING.startswith(line[: len(OPENING)]) and not line.endswith(b"}"):
            continue
        try:
            yield Entry.model_validate_json(line)
        except ValidationError:
            raise InputError(f"Line {number} of {NAME} is damaged. Restore it: it says what was spent.") from None


def spent(entries: Sequence[Entry], like: Entry) -> tuple[float, float]:
    """The running ε and δ of the exports that may be of the same people."""
    same = [entry for entry in entries if entry.overlaps(like)]
    return math.fsum(entry.epsilon or 0 for entry in same), math.fsum(entry.delta for entry in same)


def objections(entries: Sequence[Entry], new: Entry, budget: Budget) -> Iterator[Objection]:
    """To one of the entries, in the light of them all."""
    earlier = [one for one in entries if one.overlaps(new) and one != new and one.files and one.epsilon is None]
    if new.epsilon is None:
        if tables := sum(one.totals and one.dataset == new.dataset and not one.folder for one in earlier if new.totals):
            text = f"The log holds {counted(tables, 'other export')} of exact totals."
            yield Objection("note", f"{text} If one was published, add it as public counts, to be subtracted.")
        return
    if earlier:
        yield Objection("note", f"The log also holds {counted(len(earlier), 'export')} with no noise, outside ε.")
    (epsilon, delta), most = spent(entries, new), (budget.releases * budget.epsilon, budget.releases * budget.delta)
    text = f"With this one, the exports add up to ε = {epsilon:g} and δ = {delta:.2g}"
    fix = "Publish no more of these people, or sign a review with a smaller ε or a larger budget."
    if epsilon > most[0] * (1 + 1e-9) or delta > most[1] * (1 + 1e-9):
        yield Objection("fail", f"{text}: over the budget of ε = {most[0]:g} and δ = {most[1]:g} in all. {fix}")
    elif epsilon > new.epsilon:
        yield Objection("note", f"{text}, of a budget of ε = {most[0]:g} and δ = {most[1]:g} in all.")
