"""Who puts how much into each cell of a table of counts or totals."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from riskcore.core.cache import cached_property
from riskcore.core.stats import Array, class_ids, first_of_each
from riskcore.core.table import codes

FEWEST_IN_CELL = 3
DOMINANCE = 0.1
Measure = Literal["people", "trips", "payments", "total"]
Unit = Literal["person", "record", "trip", "supplier"]
PLURALS: dict[Unit, str] = {"person": "people", "record": "records", "trip": "trips", "supplier": "suppliers"}


@dataclass(frozen=True, eq=False)
class Cells:
    """The cells that the data fills, and the contributions to them.

    `keys` has a row for each cell, and `rows_in` says how many source rows it holds. `of_row` is each source row's
    cell, or -1. It is empty where the rows are not in memory.

    A contribution is all that one contributor puts into one cell: `who`, `cell` and `size`. A contributor is a `unit`.
    """

    keys: pd.DataFrame
    rows_in: Array
    of_row: Array
    who: Array
    cell: Array
    size: Array
    measure: Measure
    unit: Unit
    owner: Array  # each contributor's number among the source's, by which they are found in other tables

    @classmethod
    def of(
        cls, keys: pd.DataFrame, of_row: Array, owner: Array, measure: Measure, unit: Unit, amount: Array | None = None
    ) -> "Cells":
        """Return the cells of some rows, given the cell, the `owner` and any `amount` of each."""
        rows = np.flatnonzero(of_row >= 0)
        contribution = class_ids(owner[rows] * len(keys) + of_row[rows])
        first = rows[first_of_each(contribution)]
        if measure == "people":
            size = np.ones(len(first))
        else:
            size = np.bincount(contribution, None if amount is None else amount[rows]).astype(float)
        rows_in = np.bincount(of_row[rows], minlength=len(keys))
        who, owners = pd.factorize(owner[first])
        return cls(keys, rows_in, of_row, who, of_row[first], size, measure, unit, owners)

    @classmethod
    def added_up(cls, pieces: Sequence["Cells"]) -> "Cells":
        """Return the cells of several pieces as one table. No contributor may be in two."""
        sides = {
            name: pd.api.types.union_categoricals([piece.keys[name] for piece in pieces], sort_categories=True)
            for name in pieces[0].keys
        }
        joint_cell = class_ids(*map(codes, sides.values())).astype(np.int32)
        who = []
        cell = []
        contributors_before = cells_before = 0
        for piece in pieces:
            who.append(piece.who + contributors_before)
            cell.append(joint_cell[piece.cell + cells_before])
            contributors_before += piece.everyone
            cells_before += len(piece)
        return replace(
            pieces[0].without_rows(),
            keys=pd.DataFrame(sides).iloc[first_of_each(joint_cell)].reset_index(drop=True),
            rows_in=np.bincount(joint_cell, np.concatenate([piece.rows_in for piece in pieces])).astype(np.int64),
            who=np.concatenate(who),
            cell=np.concatenate(cell),
            size=np.concatenate([piece.size for piece in pieces], dtype=float),
        )

    def without_rows(self) -> "Cells":
        """Return counted cells in the least memory, for a piece to hand back. Their sizes must be whole."""
        return replace(
            self,
            of_row=np.zeros(0, np.int64),
            owner=np.zeros(0, np.int64),
            who=self.who.astype(np.int32),
            cell=self.cell.astype(np.int32),
            size=self.size.astype(np.int32),
        )

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def heading(self) -> str:
        """What the figures are called. Where nothing says whose the rows are, they are not people."""
        return "records" if self.measure == "people" and self.unit != "person" else self.measure

    @cached_property
    def values(self) -> Array:
        """Each cell's true count or total."""
        return np.bincount(self.cell, self.size, len(self))

    @cached_property
    def contributors(self) -> Array:
        """How many contributors each cell has."""
        return np.bincount(self.cell, minlength=len(self))

    @cached_property
    def everyone(self) -> int:
        """How many contributors the table has."""
        return int(self.who.max(initial=-1)) + 1

    @cached_property
    def dominated(self) -> Array:
        """The cells whose second largest contributor can put the largest within 10 %. Refunds can cancel the rest."""
        if (self.size == 1).all():
            return np.isin(self.contributors, (1, 2))
        order = np.lexsort((-abs(self.size), self.cell))
        cell = self.cell[order]
        size = self.size[order]
        rank = np.arange(len(cell)) - np.searchsorted(cell, cell)
        largest = np.bincount(cell, np.where(rank == 0, size, 0), len(self))
        rest = np.bincount(cell, np.where(rank >= 2, size, 0), len(self))
        return np.asarray(abs(rest) < DOMINANCE * abs(largest))


def telling(cell: Array, owner: Array, amount: Array | None, fewest: int = FEWEST_IN_CELL) -> Array:
    """Mark the rows in a cell that has too few contributors, or is dominated."""
    keys = pd.DataFrame(index=range(cell.max(initial=-1) + 1))
    cells = Cells.of(keys, cell, owner, "total", "supplier", amount)
    return np.asarray((cells.contributors < fewest) | cells.dominated)[cell]
