"""A dataset as it was read: its files, and all their rows as one checked table."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np

from riskcore.core.cache import Cache, cached_property
from riskcore.core.stats import Array
from riskcore.core.table import Table, check_same_form
from riskcore.core.zones import Polygons, Zones, zones_named
from riskcore.io.parts import Part
from riskcore.protect.stations import located

if TYPE_CHECKING:
    from riskcore.kinds.kind import Kind

AnyTable = TypeVar("AnyTable", bound=Table, covariant=True)
Piece = TypeVar("Piece")
T = TypeVar("T")


class Partition(ABC, Generic[Piece]):
    """All the rows of a dataset that is too long for memory, in pieces that each fit."""

    @abstractmethod
    def map(self, work: Callable[[Piece], T]) -> Iterator[T]:
        """Yield the result of the work on each piece, in order. It may be done in another process."""


@dataclass(frozen=True, eq=False)
class Source(Generic[AnyTable]):
    """The files of one dataset, and their rows as one table.

    `part_of` is the file that each row came from. In `linked` files, equal identifiers are one person.
    `zoning` is the review's file of polygons, and `placed` the zones that the table's own labels name. A source that
    was cut into trips or put in zones keeps the `raw` one that it came from.

    If it lies in `pieces`, the table is only a sample, which shows its columns, its zones and its clock. Whatever is
    counted must then be counted in each piece, and added up.
    """

    kind: "Kind[Any, Any]"
    parts: tuple[Part, ...]
    table: AnyTable
    part_of: Array
    finished: bool
    linked: bool
    cache: Cache
    zoning: Part | None = None
    placed: Zones | None = None
    raw: "Source[Any] | None" = None
    pieces: Partition[Any] | None = None

    @property
    def dataset(self) -> str:
        return self.kind.name

    @property
    def original(self) -> "Source[Any]":
        """The source as it was read, before it was cut or put in zones. Pieces are put in zones as they are read."""
        return self if self.raw is None or self.pieces else self.raw

    @property
    def is_reworked(self) -> bool:
        """Whether it is finished, but is to be exported again and not published as it stands."""
        return self.finished and any(part.entry.reworked for part in self.parts)

    @property
    def row_count(self) -> int:
        """How many rows are in use, in all its pieces."""
        return self.table.intake.used if self.pieces else len(self.table)

    @property
    def zones(self) -> Polygons | None:
        return self.zoning.table if self.zoning else None

    @cached_property
    def read_back(self) -> str:
        """What was read, in a sentence, and who is one."""
        source = self.original
        return self.kind.read_back(source.table, self.zones, whole=not source.pieces)

    @cached_property
    def rows_read(self) -> int:
        """The files' rows of data, whether or not they could be used."""
        return sum(part.table.intake.used + part.table.intake.unusable for part in self.parts)


def read_source(
    kind: "Kind[Any, Any]", parts: Sequence[Part], finished: bool, linked: bool, zoning: Part | None, cache: Cache
) -> Source[Any]:
    """Read the files of one dataset into one table."""
    polygons = zoning.table if zoning else None
    if not finished:
        parts = [located(part, polygons) for part in parts]
    tables: list[Table] = [part.table for part in parts]
    table = tables[0]
    part_of = np.repeat(np.arange(len(tables)), list(map(len, tables)))
    have_owners = all(table.owners is not None for table in tables)
    linked = len(tables) > 1 and have_owners and (linked or not kind.publishes_owners)
    if len(tables) > 1:
        check_same_form(tables)
        table = table.concat(tables, linked)
        if (order := table.order()) is not None:
            table = table.take(order)
            part_of = part_of[order]
    names = table.zone_names
    placed = None if names is None else zones_named(names, polygons)
    return Source(kind, tuple(parts), table, part_of, finished, linked, cache, zoning, placed)
