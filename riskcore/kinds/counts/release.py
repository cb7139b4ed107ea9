"""A release of counts: people per zone and period, or trips per pair of zones and period."""

from typing import Any

import pandas as pd

from riskcore.core.cache import cached_property
from riskcore.core.settings import Coarsening, Counting, Span
from riskcore.core.stats import Array, share
from riskcore.core.table import Table
from riskcore.core.zones import Zones
from riskcore.io.parts import Part
from riskcore.io.roles import Role, match_column
from riskcore.kinds.counts.table import CountTable, shares_of_noise, tables_of
from riskcore.protect.cells import Cells
from riskcore.protect.controls import DatasetControls
from riskcore.protect.cost import Cost
from riskcore.protect.release import Columns, Published
from riskcore.protect.source import Source
from riskcore.protect.totals import CellTable, Totals

MEANINGS = {
    "zone": "The zone, or `all` for the whole area.",
    "start_zone": "The zone in which the trips start.",
    "end_zone": "The zone in which the trips end.",
    "period": (
        "When the period starts, on the data's clock, or `all` for the whole time. "
        "A weekday or an hour with no date stands for every such one."
    ),
    "people": "The people in this cell, each counted once. One may be in many cells, so a sum is of visits.",
    "records": "The records in this cell.",
    "trips": "The trips in this cell.",
}
SEEDS_APART = 1000  # so that no two tables have the same preview of noise
UNCOUNTED = ("id", "pseudonym", "subject", "household", "attribute", "sensitive", "publish", "vehicle", "window_min")


class CountRelease(Totals[Table]):
    """Counts of rows by zone and period, in one table or several. Several files are counted together.

    Where just one table is spoken of, it is the first.
    """

    @property
    def counting(self) -> Counting:
        return self.controls.counts

    @cached_property
    def tables(self) -> list[CountTable]:
        return tables_of(self.source, self.counting, self.controls.rules)

    @property
    def sources(self) -> list[Source[Any]]:
        return [table.source for table in self.tables if table.counting.by_place]

    @property
    def zones(self) -> Zones | None:
        return self.tables[0].zones

    @property
    def span(self) -> Span | None:
        return self.tables[0].span

    @property
    def counted(self) -> Cells:
        return self.tables[0].counted

    @cached_property
    def every_table(self) -> list[CellTable]:
        files = self.written or [None] * len(self.tables)
        each = zip(self.tables, shares_of_noise(self.tables), files, strict=True)
        return [
            table.summed(self.seed + number * SEEDS_APART, share, self.final, file)
            for number, (table, share, file) in enumerate(each)
        ]

    @cached_property
    def summed(self) -> CellTable:
        return self.every_table[0]

    @property
    def cells(self) -> pd.DataFrame:
        """The table as it is published."""
        return self.summed.table

    @property
    def true_cells(self) -> pd.DataFrame:
        """The table with no threshold, cap or noise."""
        return self.summed.true_table

    @cached_property
    def rows(self) -> Array:
        return self.summed.rows

    @property
    def row_count(self) -> int:
        return int(self.counted.rows_in[self.summed.shown].sum())

    @cached_property
    def table(self) -> Table:
        return self.source.table.take(self.rows)

    @cached_property
    def cost(self) -> Cost:
        """What is kept of the trips, or of the visits. A visit is one person in one cell."""
        cells = self.counted
        counted = int(cells.rows_in.sum()) / (len(self.source.table) if self.is_of_journeys else self.source.rows_read)
        kept = share(cells.values[self.summed.shown].sum(), cells.values.sum()) * counted
        return Cost(kept=kept, figures={"kept": kept, "capped": self.summed.share_capped})

    @property
    def is_of_journeys(self) -> bool:
        """Whether its rows were cut from the source's, and are fewer."""
        return type(self.source.table) is not type(self.source.original.table)

    @property
    def coarsen(self) -> tuple[Coarsening, ...]:
        return self.controls.in_force().rules

    @property
    def altered(self) -> bool:
        return True

    @property
    def as_it_stands(self) -> DatasetControls:
        return super().as_it_stands.replace(form="rows")

    @property
    def as_exported(self) -> DatasetControls:
        return self.controls

    def published_columns(self, part: Part) -> dict[str, Role]:
        columns = {name: role for name, role in super().published_columns(part).items() if role not in UNCOUNTED}
        by = [name for table in self.counting.tables for name in table.by]
        return columns | {name: "attribute" for name in part.cells.columns if match_column(name, by)}

    @property
    def meanings(self) -> dict[str, str]:
        return MEANINGS

    def files(self) -> list[Published]:
        files = []
        for table, totals in zip(self.tables, self.every_table, strict=True):
            cells = self.to_write(totals, table.stated_sides)
            columns: Columns = {name: ("publish", column) for name, column in cells.items()}
            files.append(Published(self.source.parts[0], columns))
        return files
