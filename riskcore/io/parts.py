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
from riskcore.io.roles import Given, Layout
from riskcore.io.sheets import Sheet


class Named(Settings):
    """A file as a review names it."""

    name: str
    sha256: str

    @property
    def key(self) -> tuple[str, str]:
        return self.name, self.sha256


class Input(Named):
    """`accepted` attributes may be published although no adversary knows them.

    `confirmed` has the keys of the questions about it that the reviewer has answered.
    In a table of targets, `paired` gives its own column for each of the release's attributes that it names otherwise.
    An exported file is `made_from` another kind of dataset if traces were cut into its trips.
    """

    kind: FileKind
    layout: Layout
    accepted: tuple[str, ...] = ()
    confirmed: tuple[str, ...] = ()
    paired: dict[str, str] = {}  # noqa: RUF012
    made_from: FileKind | None = None

    @property
    def slot(self) -> FileKind:
        """Its place in the review."""
        return self.made_from or self.kind


class File:
    """One file, known by the hash of all its bytes."""

    def __init__(self, sheet: Sheet, sha256: str = "") -> None:
        self.sheet, self.sha256 = sheet, sha256
        self._tables: dict[FileKind, tuple[Layout, Any]] = {}

    @classmethod
    def open(cls, name: str, data: bytes, headings: Sequence[str] = ()) -> "File":
        """Parse a file's bytes. `headings` are column names known to be in it."""
        return cls(open_sheet(name, data, headings), hashlib.sha256(data).hexdigest())

    def table(self, kind: FileKind, layout: Layout) -> Any:
        held = self._tables.get(kind)
        if held is None or held[0] != layout:
            held = self._tables[kind] = layout, FILE_TYPES[kind].read(self.sheet, layout)
        return held[1]

    def intake(self, kind: FileKind, layout: Layout) -> Intake:
        table = self.table(kind, layout)
        return table[0] if isinstance(table, tuple) else table.intake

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
    def cells(self) -> pd.DataFrame:
        return self.file.sheet.cells

    @cached_property
    def layout(self) -> Layout:
        """The roles in force. One that the reader passes over, such as a lone latitude, is as good as withheld."""
        layout = self.entry.layout.over(self.cells.columns)
        roles = set(layout.columns.values())
        ways: list[set[str]] = [{"cell"}, {"zone"}, {"lat", "lon"}, {"x", "y"}, {"position"}]
        idle = set().union(*ways) - next((way for way in ways if way <= roles), set())
        for side in ("start", "end"):
            own = [{f"{side}_{role}" for role in way} for way in ways]
            idle |= set().union(*own) - next((way for way in own if way <= roles), set())
        idle |= {"time"} if {"cell", "window"} <= roles else set() if "cell" in roles else {"window"}
        return layout.replace(
            columns={name: "withhold" if role in idle else role for name, role in layout.columns.items()}
        )
