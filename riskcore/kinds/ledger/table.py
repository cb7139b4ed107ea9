"""A ledger: a payment for each row."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from riskcore.core import spelling
from riskcore.core.clock import DAY_S
from riskcore.core.errors import InputError
from riskcore.core.stats import Array
from riskcore.core.table import Place, Table, Times, codes, taken
from riskcore.core.zones import Zones


@dataclass(frozen=True, eq=False)
class Ledger(Table):
    """Payments. `month` and `day` count from 1970 and are NaN where unknown; `amount` is None if the file has none."""

    suppliers: pd.Categorical
    buyers: pd.Categorical
    month: Array
    amount: Array | None
    amount_estimated: bool = False
    categories: pd.Categorical | None = None
    day: Array | None = None

    place_names = ()

    @property
    def places(self) -> tuple[Place, ...]:
        return ()

    @property
    def times(self) -> Times | None:
        return None if self.day is None else Times(self.day * DAY_S, None)

    @property
    def owners(self) -> Array:
        return codes(self.suppliers)

    def take(self, rows: Array) -> Self:
        return replace(
            self,
            rows=self.rows[rows],
            suppliers=self.suppliers[rows],
            buyers=self.buyers[rows],
            month=self.month[rows],
            amount=taken(self.amount, rows),
            categories=taken(self.categories, rows),
            day=taken(self.day, rows),
        )

    @classmethod
    def concat(cls, tables: Sequence[Self], linked: bool) -> Self:
        raise InputError("A review takes one ledger. Put the rows in one file.")

    def in_zones(self, zones: Zones) -> Self:
        return self

    def row_keys(self) -> list[Any]:
        """Return what a payment goes by: its parties, day and amount."""
        parties = [spelling.fold(pd.Series(names, dtype="str")) for names in (self.suppliers, self.buyers)]
        return [*parties, *(np.round(column, 2) for column in (self.day, self.amount) if column is not None)]
