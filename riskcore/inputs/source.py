"""A dataset as it was read: its files, and all their rows as one checked table."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import PurePath
from typing import Any, Generic, TypeVar

import numpy as np
import pandas as pd

from riskcore.cache import Cache, cached_property
from riskcore.errors import InputError
from riskcore.geo import Positions
from riskcore.inputs import counts, ledgers, locations, polygons, trips, values
from riskcore.inputs.files import Sheet, open_sheet
from riskcore.inputs.roles import Given, Kind, Layout, guess_roles, match_column
from riskcore.settings import Dataset, Settings
from riskcore.stats import Array
from riskcore.tables import End, Intake, Ledger, Points, Traces, Trips, codes, joined_intake
from riskcore.zones import Polygons, Zones, zones_named

Table = TypeVar("Table", Points, Traces, Trips, Ledger)
READERS: dict[Kind, Callable[[Sheet, Layout], Any]] = {
    "points": locations.read_points,
    "targets": partial(locations.read_points, kind="targets"),
    "addresses": partial(locations.read_points, kind="addresses"),
    "marginals": locations.read_marginals,
    "traces": locations.read_traces,
    "true_traces": partial(locations.read_traces, kind="true_traces"),
    "trips": trips.read_trips,
    "true_trips": partial(trips.read_trips, kind="true_trips"),
    "zones": polygons.read_zones,
    "earlier_counts": counts.read_counts,
    "known_pairs": locations.read_known_pairs,
    "ledger": ledgers.read_ledger,
    "public_graph": partial(ledgers.read_ledger, kind="public_graph"),
}
GUESSES = {
    "trips": trips.guess_roles,
    "true_trips": trips.guess_roles,
    "zones": polygons.guess_roles,
    "earlier_counts": counts.guess_roles,
}
AIDS: dict[Dataset, tuple[Kind, ...]] = {
    "points": ("targets", "addresses", "marginals"),
    "traces": ("known_pairs", "true_traces"),
    "trips": ("true_trips",),
    "ledger": ("public_graph",),
}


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

    kind: Kind
    layout: Layout
    accepted: tuple[str, ...] = ()
    confirmed: tuple[str, ...] = ()
    paired: dict[str, str] = {}  # noqa: RUF012
    made_from: Dataset | None = None

    @property
    def slot(self) -> Kind:
        """Its place in the review."""
        return self.made_from or self.kind


class File:
    """One file, known by the hash of all its bytes."""

    def __init__(self, sheet: Sheet, sha256: str = "") -> None:
        self.sheet, self.sha256 = sheet, sha256
        self._tables: dict[Kind, tuple[Layout, Any]] = {}

    @classmethod
    def open(cls, name: str, data: bytes, headings: Sequence[str] = ()) -> "File":
        """`headings` are column names known to be in it."""
        return cls(open_sheet(name, data, headings), hashlib.sha256(data).hexdigest())

    def table(self, kind: Kind, layout: Layout) -> Any:
        held = self._tables.get(kind)
        if held is None or held[0] != layout:
            held = self._tables[kind] = layout, READERS[kind](self.sheet, layout)
        return held[1]

    def intake(self, kind: Kind, layout: Layout) -> Intake:
        table = self.table(kind, layout)
        return table[0] if isinstance(table, tuple) else table.intake

    def entry(self, kind: Kind, named: Given | None = None, layout: Layout | None = None) -> Input:
        """This file as a review's input, with a guessed role for every column that isn't named."""
        guess: Any = GUESSES.get(kind, partial(guess_roles, kind=kind))
        columns = guess(self.sheet.name, self.sheet.cells, named=named or {})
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
        for side in trips.SIDES:
            own = [{f"{side}_{role}" for role in way} for way in ways]
            idle |= set().union(*own) - next((way for way in own if way <= roles), set())
        idle |= {"time"} if {"cell", "window"} <= roles else set() if "cell" in roles else {"window"}
        return layout.replace(
            columns={name: "withhold" if role in idle else role for name, role in layout.columns.items()}
        )


@dataclass(frozen=True, eq=False)
class Source(Generic[Table]):
    """`part_of` is the file that each row came from. In `linked` files, equal identifiers are one person.

    `zoning` is the review's file of polygons, and `placed` the zones that the table's own labels name. A source that
    was cut into trips or put in zones keeps the `raw` one that it came from.
    """

    dataset: Dataset
    parts: tuple[Part, ...]
    table: Table
    part_of: Array
    finished: bool
    linked: bool
    cache: Cache
    zoning: Part | None = None
    placed: Zones | None = None
    raw: "Source[Any] | None" = None

    @property
    def zones(self) -> Polygons | None:
        return self.zoning.table if self.zoning else None

    @cached_property
    def rows_read(self) -> int:
        """The files' rows of data, whether or not they could be used."""
        return sum(part.table.intake.used + part.table.intake.unusable for part in self.parts)


def read_source(
    dataset: Dataset, parts: Sequence[Part], finished: bool, linked: bool, zoning: Part | None, cache: Cache
) -> Source[Any]:
    tables = [part.table for part in parts]
    table, part_of = tables[0], np.repeat(np.arange(len(tables)), list(map(len, tables)))
    linked = linked and len(tables) > 1
    if len(tables) > 1:
        if dataset == "ledger":
            raise InputError("A review takes one ledger. Put the rows in one file.")
        check_same_form(tables)
        if dataset == "points":
            linked = linked and all(one.pseudonyms is not None for one in tables)
            table = _joined_points(tables, linked)
        elif isinstance(table, Trips):
            table = _joined_trips(tables, parts)
        else:
            table = _joined_traces(tables, linked).sorted()
            part_of = part_of[table.rows]
            table = replace(table, rows=np.concatenate([one.rows for one in tables])[table.rows])
    names = getattr(table, "zone_names", None)
    placed = None if names is None else zones_named(names, zoning.table if zoning else None)
    return Source(dataset, tuple(parts), table, part_of, finished, linked, cache, zoning, placed)


def check_same_form(tables: Sequence[Any]) -> None:
    def form(table: Any) -> str:
        if not isinstance(table, Traces) and table.zone_names is not None:
            return "zones"
        if table.positions is None:
            return "cells and times" if table.window_names is None else "cells and window labels"
        return "positions on Earth" if table.positions.geographic else "x and y in no known coordinate system"

    for table in tables[1:]:
        if form(table) != form(tables[0]):
            raise InputError(
                f"{tables[0].intake.name} has {form(tables[0])}, but {table.intake.name} has {form(table)}. "
                "Give them in one form, or give the zones' polygons or the coordinate system of x and y (--crs)."
            )


def renamed(table: Points, like: Points, paired: Mapping[str, str] | None = None) -> Points:
    """With attributes under the other table's spelling of their names, or under the names `paired` with them."""
    spelt = {name: match_column(name, like.attributes.columns) or name for name in table.attributes.columns}
    names = spelt | dict(paired or {})
    clocks, as_written = (frozenset(map(names.__getitem__, its)) for its in (table.clocks, table.as_written))
    attributes = table.attributes[list(dict.fromkeys([*(paired or ()), *spelt]))].rename(columns=names)
    attributes = attributes.loc[:, ~attributes.columns.duplicated()]
    return replace(table, attributes=attributes, clocks=clocks, as_written=as_written)


def _identifiers(tables: Sequence[Any], column: Callable[[Any], Any], linked: bool = True) -> Any:
    """One column over all the tables, or None if none has it. Unless `linked`, no two tables share a value."""
    columns = list(map(column, tables))
    if all(one is None for one in columns):
        return None
    texts = [pd.Series(one, range(len(table)), "str") for one, table in zip(columns, tables, strict=True)]
    return values.identifiers(pd.concat(texts if linked else [f"{n}:" + one for n, one in enumerate(texts, 1)]))


def _joined_points(tables: Sequence[Points], linked: bool) -> Points:
    """An attribute that one file lacks is missing there."""
    tables = [renamed(table, tables[0]) for table in tables]
    attributes = pd.concat([table.attributes for table in tables], ignore_index=True)
    for name in attributes.columns:
        if not all(table.is_time(name) for table in tables if name in table.attributes):
            attributes[name] = attributes[name].astype("str").astype("category")
    return replace(
        tables[0],
        intake=joined_intake([table.intake for table in tables]),
        rows=np.concatenate([table.rows for table in tables]),
        positions=Positions.joined([table.positions for table in tables]),
        attributes=attributes,
        ids=_identifiers(tables, lambda table: table.ids),
        pseudonyms=_identifiers(tables, lambda table: table.pseudonyms if linked else table.people, linked),
        sensitive=_identifiers(tables, lambda table: table.sensitive),
        zones=_identifiers(tables, lambda table: table.zones),
    )


def _joined_traces(tables: Sequence[Traces], linked: bool) -> Traces:
    time, positions = np.concatenate([table.time for table in tables]), [t.positions for t in tables if t.positions]
    windows = _identifiers(tables, lambda table: None if table.window_names is None else table.window_names[table.time])
    return replace(
        tables[0],
        intake=joined_intake([table.intake for table in tables]),
        rows=np.arange(len(time)),
        subjects=_identifiers(tables, lambda table: table.subjects, linked),
        time=time if windows is None else codes(windows),
        positions=Positions.joined(positions) if positions else None,
        cells=_identifiers(tables, lambda table: table.cells),
        window_names=None if windows is None else windows.categories,
        households=_identifiers(tables, lambda table: table.households, linked),
    )


def _joined_trips(tables: Sequence[Trips], parts: Sequence[Part]) -> Trips:
    def end(side: int) -> End:
        ends = [table.ends[side] for table in tables]
        positions = [one.positions for one in ends if one.positions]
        zones = _identifiers(tables, lambda table: table.ends[side].zones)
        return End(
            np.concatenate([one.time for one in ends]), Positions.joined(positions) if positions else None, zones
        )

    def whole(column: Callable[[Trips], Any]) -> Any:
        return None if any(column(table) is None for table in tables) else np.concatenate(list(map(column, tables)))

    if len({tuple(sorted(table.attributes.columns)) for table in tables}) > 1:
        raise InputError(f"{parts[0].name} and the other files of trips differ in their columns. Give all the same.")
    attributes = pd.concat([table.attributes for table in tables], ignore_index=True).astype("str").astype("category")
    riders = {
        part.table: part.cells[name].loc[part.table.rows] for part in parts for name in part.layout.all("subject")
    }
    people = codes(values.identifiers(pd.concat(riders.values()))) if len(riders) == len(tables) else None
    return replace(
        tables[0],
        intake=joined_intake([table.intake for table in tables]),
        rows=whole(lambda table: table.rows),
        start=end(0),
        end=end(1),
        attributes=attributes,
        window_s=whole(lambda table: table.window_s),
        people=people,
    ).with_shared_zones()
