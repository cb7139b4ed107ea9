"""The tables of one release as a single list of cells, so that an adversary reads them all at once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from riskcore.core.stats import Array, class_ids
from riskcore.protect.noise import Mechanism
from riskcore.protect.totals import CellTable


@dataclass(frozen=True, eq=False)
class Stack:
    """`who`, `cell` and `size` are of each contribution, as it is counted. The other arrays are of each cell.

    `rank` orders the cells by their names, and `lowest` is the least figure that one is shown with.
    """

    mechanisms: tuple[Mechanism, ...]  # one for each table, or none
    who: Array
    cell: Array
    size: Array
    table: Array
    place: Array
    period: Array
    rank: Array
    contributors: Array
    sums: Array
    found: Array
    shown: Array
    lowest: Array
    listed: Array

    @classmethod
    def of(cls, tables: Sequence[CellTable]) -> "Stack":
        table = np.repeat(np.arange(len(tables)), [len(totals.cells) for totals in tables])
        firsts = np.searchsorted(table, np.arange(len(tables)))
        who = tables[0].cells.who
        if len(tables) > 1:
            who = class_ids(np.concatenate([totals.cells.owner[totals.cells.who] for totals in tables]))
        place, period, rank = (np.concatenate(side) for side in zip(*map(_sides, tables), strict=True))
        return cls(
            mechanisms=tuple(totals.mechanism for totals in tables if totals.mechanism),
            who=who,
            cell=np.concatenate([first + totals.cells.cell for first, totals in zip(firsts, tables, strict=True)]),
            size=np.concatenate([totals.sizes for totals in tables]),
            table=table,
            place=class_ids(table, place),
            period=class_ids(table, period),
            rank=firsts[table] + rank,
            contributors=np.concatenate([totals.cells.contributors for totals in tables]),
            sums=np.concatenate([totals.sums for totals in tables]),
            found=np.concatenate([totals.found for totals in tables]),
            shown=np.concatenate([totals.shown for totals in tables]),
            lowest=np.array(list(map(_lowest, tables)))[table],
            listed=np.array([totals.listed is not None for totals in tables])[table],
        )

    @property
    def everyone(self) -> int:
        return int(self.who.max(initial=-1)) + 1

    def by_cell(self, of_each_table: Sequence[float]) -> Array:
        """Return a figure of each table for each of its cells."""
        return np.asarray(of_each_table)[self.table]


def _sides(totals: CellTable) -> tuple[Array, Array, Array]:
    """Return a number for each cell's place, one for its period, and its rank by name."""
    sides = [column.array for _, column in totals.cells.keys.items()]
    name_ranks = [side.categories.argsort().argsort()[side.codes] for side in sides]
    *zones, period = name_ranks
    return class_ids(*zones) if zones else np.zeros(len(period), np.int64), period, np.lexsort(name_ranks).argsort()


def _lowest(totals: CellTable) -> int:
    mechanism = totals.mechanism
    threshold = mechanism.threshold if mechanism and mechanism.threshold else 0
    return max(totals.counting.k, threshold + 1)
