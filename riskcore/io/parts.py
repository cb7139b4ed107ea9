"""A file, and the entry by which a review names it and says how it is read."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

import pandas as pd

from riskcore.core.cache import cached_property
from riskcore.core.intake import Intake
from riskcore.core.settings import Settings
from riskcore.io.file_types import FILE_TYPES, FileKind
from riskcore.io.files import open_sheet
from riskcore.io.roles import Given, Layout, Role
from riskcore.io.sheets import Sheet

WAYS_TO_PLACE = ({"cell"}, {"zone"}, {"lat", "lon"}, {"x", "y"}, {"position"})  # in the order that readers try them


class Named(Settings):
    """A file as a review names it."""

    name: str
    sha256: str

    @property
    def key(self) -> tuple[str, str]:
        return self.name, self.sha256


class Input(Named):
    """A review's entry for a file: what it holds, and how it is read.

    `accepted` attributes may be published although no adversary knows them.
    `confirmed` has the keys of the questions about it that the reviewer has answered.
    In a table of targets, `paired` gives its own column for each of the release's attributes that it names otherwise.
    An exported file is `made_from` another kind of dataset if traces were cut into its trips.
    A finished file that is `reworked` will not go out itself, and is judged by what an export of it would hold.
    """

    kind: FileKind
    layout: Layout
    accepted: tuple[str, ...] = ()
    confirmed: tuple[str, ...] = ()
    paired: dict[str, str] = {}  # noqa: RUF012
    made_from: FileKind | None = None
    reworked: bool = False

    @property
    def slot(self) -> FileKind:
        """Its place in the review."""
        return self.made_from or self.kind


class File:
    """One file, known by the hash of all its bytes."""

    def __init__(self, sheet: Sheet, sha256: str = "") -> None:
        self.sheet = sheet
        self.sha256 = sha256
        self._tables: dict[FileKind, tuple[Layout, Any]] = {}

    @classmethod
    def open(cls, name: str, data: bytes, headings: Sequence[str] = ()) -> "File":
        """Parse a file's bytes. `headings` are column names known to be in it."""
        return cls(open_sheet(name, data, headings), hashlib.sha256(data).hexdigest())

    def table(self, kind: FileKind, layout: Layout) -> Any:
        """Return what the reader of this kind of file gives. It is kept until the layout changes."""
        last_layout, table = self._tables.get(kind, (None, None))
        if last_layout != layout:
            table = FILE_TYPES[kind].read(self.sheet, layout)
            self._tables[kind] = layout, table
        return table

    def intake(self, kind: FileKind, layout: Layout) -> Intake:
        """Return the account of the file's rows, as it is read so."""
        return self.table(kind, layout).intake

    def entry(self, kind: FileKind, named: Given | None = None, layout: Layout | None = None) -> Input:
        """Return this file as a review's input, with a guessed role for every column that isn't named."""
        columns = FILE_TYPES[kind].guessed_roles(self.sheet.name, self.sheet.cells, named or {})
        layout = (layout or Layout()).replace(columns=columns)
        return Input(kind=kind, name=self.sheet.name, sha256=self.sha256, layout=layout)


@dataclass(frozen=True)
class Part:
    """A file with the review's entry for it."""

    entry: Input
    file: File

    def __hash__(self) -> int:
        return hash(self.file)

    @property
    def name(self) -> str:
        return PurePath(self.entry.name).name

    @cached_property
    def table(self) -> Any:
        return self.file.table(self.entry.kind, self.entry.layout)

    @property
    def intake(self) -> Intake:
        intake: Intake = self.table.intake
        return intake

    @property
    def cells(self) -> pd.DataFrame:
        return self.file.sheet.cells

    @cached_property
    def layout(self) -> Layout:
        """The roles in force. One that the reader passes over, such as a lone latitude, is as good as withheld."""
        layout = self.entry.layout.over(self.cells.columns)
        unread = _passed_over(set(layout.columns.values()))
        columns = {name: "withhold" if role in unread else role for name, role in layout.columns.items()}
        return layout.replace(columns=columns)


def _passed_over(roles: set[Role]) -> set[Role]:
    """Return the roles that a reader leaves unread in a file that has these. It takes one way to give each place."""
    unread: set[Role] = set()
    for prefix in ("", "start_", "end_"):
        ways = [{prefix + role for role in way} for way in WAYS_TO_PLACE]
        taken = next((way for way in ways if way <= roles), set())
        unread |= set().union(*ways) - taken
    if "cell" not in roles:
        unread.add("window")
    elif "window" in roles:
        unread.add("time")
    if roles & {"end_time", "end_clock"}:
        unread.add("duration")
    if "route" in roles:
        unread |= {side + role for side in ("start_", "end_") for way in WAYS_TO_PLACE for role in way}
    return unread
