"""Who puts how much into each cell of a table of counts or totals."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from riskcore.core.cache import cached_property
from riskcore.core.stats import Array, class_ids, first_of_each

FEWEST_IN_CELL = 3
DOMINANCE = 0.1
Measure = Literal["people", "trips", "payments", "total"]
Unit = Literal["person", "record", "trip", "supplier"]
PLURALS: dict[Unit, str] = {"person": "people", "record": "records", "trip": "trips", "supplier": "suppliers"}


@dataclass(frozen=True, eq=False)
class Cells:
    """`keys` has a row for each cell that the data fills, and `of_row` is each source row's cell, or -1.

    A contribution is all that one contributor puts into one cell: `who`, `cell` and `size`. A contributor is a `unit`.
    """

    keys: pd.DataFrame
    of_row: Array
    who: Array
    cell: Array
    size: Array
    measure: Measure
    unit: Unit

    @classmethod
    def of(
        cls, keys: pd.DataFrame, of_row: Array, owner: Array, measure: Measure, unit: Unit, amount: Array | None = None
    ) -> "Cells":
        """`owner` and `amount` are those of each source row."""
        rows = np.flatnonzero(of_row >= 0)
        part = class_ids(owner[rows] * len(keys) + of_row[rows])
        first = rows[first_of_each(part)]
        size = (
            np.ones(len(first))
            if measure == "people"
            else np.bincount(part, amount if amount is None else amount[rows])
        )
        return cls(keys, of_row, class_ids(owner[first]), of_row[first], size.astype(float), measure, unit)

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def values(self) -> Array:
        return np.bincount(self.cell, self.size, len(self))

    @cached_property
    def contributors(self) -> Array:
        return np.bincount(self.cell, minlength=len(self))

    @cached_property
    def everyone(self) -> int:
        return int(self.who.max(initial=-1)) + 1

    @cached_property
    def dominated(self) -> Array:
        return dominated(self.cell, self.size, len(self))


def dominated(cell: Array, size: Array, cells: int) -> Array:
    """The cells whose second largest contributor can put the largest within 10 %. Refunds can cancel the rest."""
    if (size == 1).all():
        return np.isin(np.bincount(cell, minlength=cells), (1, 2))
    order = np.lexsort((-abs(size), cell))
    cell, size = cell[order], size[order]
    rank = np.arange(len(cell)) - np.searchsorted(cell, cell)
    largest, rest = (np.bincount(cell, size * which, cells) for which in (rank == 0, rank >= 2))
    return np.asarray(abs(rest) < DOMINANCE * abs(largest))


def telling(cell: Array, owner: Array, amount: Array | None, fewest: int = FEWEST_IN_CELL) -> Array:
    """Mark the rows in a cell that has too few contributors, or is dominated."""
    found = Cells.of(pd.DataFrame(index=range(cell.max(initial=-1) + 1)), cell, owner, "total", "supplier", amount)
    return np.asarray((found.contributors < fewest) | found.dominated)[cell]
