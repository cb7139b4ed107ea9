"""Rows on disk. A piece is a folder, with a shard from each chunk of the files that had rows for it."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from riskcore.core.cache import Cache
from riskcore.core.clock import TimeZone
from riskcore.core.intake import Intake, joined_intake
from riskcore.core.stats import Array
from riskcore.core.table import Table
from riskcore.core.zones import Zones
from riskcore.io.file_types import FileKind
from riskcore.io.parts import File, Input, Part
from riskcore.io.roles import Layout
from riskcore.io.sheets import Sheet
from riskcore.kinds import KINDS
from riskcore.protect.source import Partition, Source
from riskcore.review.split.cluster import Workers, put

COPIED_ROLES = ("attribute", "vehicle", "publish")
ROWS_IN_A_FILE = 2**40  # at most. A row is known by its file's number times this, plus its own
MOST_NOTES = 4  # of many chunks, the first few notes stand for all
T = TypeVar("T")


class Excerpt(File):
    """Some rows of a long file. They were read along with the rest, so their table is at hand."""

    def __init__(self, sheet: Sheet, sha256: str, table: Table) -> None:
        super().__init__(sheet, sha256)
        self._table = table

    def table(self, kind: FileKind, layout: Layout) -> Table:
        return self._table


@dataclass(frozen=True, eq=False)
class Shard:
    """Some rows as a table in zones, and the `cells` that an export copies, indexed by the table's `rows`."""

    table: Any
    cells: pd.DataFrame

    @classmethod
    def of(cls, part: Part, table: Table, file_number: int) -> "Shard":
        """Return the rows of one chunk of a file, numbered apart from those of other files."""
        copied = [name for name, role in part.layout.columns.items() if role in COPIED_ROLES]
        rows = file_number * ROWS_IN_A_FILE + table.rows
        cells = part.cells[copied].loc[table.rows].astype("str").set_axis(rows)
        return cls(replace(table, rows=rows, intake=Intake(table.intake.name, 0)), cells)

    @classmethod
    def joined(cls, shards: Sequence["Shard"]) -> "Shard":
        if len(shards) == 1:
            return shards[0]
        tables = [shard.table for shard in shards]
        return cls(tables[0].concat(tables, linked=True), pd.concat([shard.cells for shard in shards]))

    def take(self, rows: Array) -> "Shard":
        return Shard(self.table.take(rows), self.cells.iloc[rows])

    def deal(self, folder: Path, pieces: Sequence[Array]) -> None:
        """Put each row in every piece that one of these arrays gives it."""
        for piece in pd.unique(np.concatenate(pieces)):
            shard = self.take(np.flatnonzero(np.equal(pieces, piece).any(axis=0)))
            if shard.table.owners is not None:  # or each shard would list every person of the chunk
                shard = replace(shard, table=shard.table.concat([shard.table], linked=True))
            (folder / str(piece)).mkdir(exist_ok=True)
            put(folder / str(piece) / f"{self.table.rows.min():020}", pickle.dumps(shard))


def intake_of_chunks(first: Intake, second: Intake) -> Intake:
    """Return the account of the rows of two chunks."""
    both = joined_intake([first, second])
    set_aside = dict(first.set_aside)
    for reason, rows in second.set_aside.items():
        set_aside[reason] = np.concatenate([set_aside.get(reason, rows[:0]), rows])
    return replace(
        both,
        name=first.name,
        set_aside=set_aside,
        notes=tuple(dict.fromkeys(both.notes))[:MOST_NOTES],
        doubts=tuple(dict.fromkeys(both.doubts)),
        unusable=first.unusable + second.unusable,
    )


@dataclass(frozen=True, eq=False)
class Store:
    """The `folder` of a dataset's pieces, and what holds of all its rows. Any of them can then be made a `Source`.

    They are read as one file, by this `entry`. If they were `zoned_here`, that file has positions.
    """

    folder: Path
    entry: Input
    intake: Intake
    timezone: TimeZone
    zoning: Part | None
    placed: Zones | None
    finished: bool
    zoned_here: bool

    @property
    def numbers(self) -> list[int]:
        """The pieces that have any rows."""
        return sorted(int(path.name) for path in self.folder.iterdir())

    def shards(self, piece: int) -> list[Shard]:
        """Return a piece's rows, in the order of the files."""
        return [pickle.loads(path.read_bytes()) for path in sorted(self.folder.glob(f"{piece}/[0-9]*"))]

    def source(self, shard: Shard, pieces: Partition[Any] | None = None) -> Source[Any]:
        """Return the rows as a source. As the sample of these `pieces`, it has every heading of the files."""
        entry = self.entry
        table = replace(shard.table, intake=self.intake, timezone=self.timezone)
        cells = shard.cells.reindex(columns=list(entry.layout.columns)) if pieces else shard.cells
        part = Part(entry, Excerpt(Sheet(entry.name, cells), entry.sha256, table))
        source = Source(
            kind=KINDS[entry.kind],
            parts=(part,),
            table=table,
            part_of=np.zeros(len(table), np.int8),
            finished=self.finished,
            linked=False,
            cache=Cache(),
            zoning=self.zoning,
            placed=self.placed,
            pieces=pieces,
        )
        return replace(source, raw=source) if self.zoned_here else source


@dataclass(frozen=True, eq=False)
class PiecesByPerson(Partition[Source[Any]]):
    """Rows to be counted. Each piece has all the rows of some people."""

    workers: Workers
    store: Store

    def map(self, work: Callable[[Source[Any]], T]) -> Iterator[T]:
        return self.workers.map(_work_on_people, (self.store, work), self.store.numbers)


def _work_on_people(job: tuple[Store, Callable[[Source[Any]], T]], piece: int) -> T:
    store, work = job
    return work(store.source(Shard.joined(store.shards(piece))))
