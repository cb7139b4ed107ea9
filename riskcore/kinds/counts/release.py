"""A release of counts: people per zone and period, or trips per pair of zones and period."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from riskcore.core import periods, spelling
from riskcore.core.cache import cached, cached_property
from riskcore.core.errors import InputError
from riskcore.core.geo import Positions
from riskcore.core.settings import Counting, Span
from riskcore.core.stats import Array, share
from riskcore.core.table import Table
from riskcore.core.zones import Hexagons, Polygons, Squares, Zones
from riskcore.io.parts import Part
from riskcore.io.roles import Role
from riskcore.kinds.counts.cells import Grain, cells_of
from riskcore.protect.cells import Cells
from riskcore.protect.controls import DatasetControls
from riskcore.protect.cost import Cost
from riskcore.protect.placing import zoned
from riskcore.protect.release import Columns, Published
from riskcore.protect.source import Source
from riskcore.protect.totals import CellTable, Totals

LONGEST_LIST = 2_000_000  # OpenDP takes about 40 seconds over so many cells
UNCOUNTED = ("id", "pseudonym", "subject", "household", "attribute", "sensitive", "publish", "vehicle", "window_min")


class Tiles(Squares):
    """What stands in for hexagons in local metres. Each is named by its edges."""

    def of(self, positions: Positions) -> pd.Categorical:
        cells = super().of(positions)
        middle = super().centres(cells.categories)
        half = self.side_m / 2
        edges = np.column_stack([middle.x - half, middle.x + half, middle.y - half, middle.y + half])
        return cells.rename_categories(["x {:.0f} to {:.0f}, y {:.0f} to {:.0f}".format(*tile) for tile in edges])

    def centres(self, names: pd.Index) -> Positions:
        edges = np.array([re.findall(r"-?\d+", name) for name in names], float).reshape(-1, 4)
        return Positions(edges[:, :2].mean(axis=1), edges[:, 2:].mean(axis=1), False)


def in_counted_zones(source: Source[Any], counting: Counting) -> Source[Any]:
    """Return the source in the zones that it is counted in. A file that has zones of its own keeps them."""
    if source.table.zone_names is not None:
        return source if counting.epsilon is None else _with_listed_zones(source)
    if counting.zones and source.zones is None:
        raise InputError("The review has no zones. Add a file of polygons, or count in hexagons.")
    if counting.zones:
        return zoned(source, source.zones)
    hexagons = Hexagons(counting.resolution)
    if source.table.coordinates[0].geographic:
        return zoned(source, hexagons)
    return zoned(source, Tiles(float(f"{2 * hexagons.radius_m:.2g}"), False))


@cached
def _with_listed_zones(source: Source[Any]) -> Source[Any]:
    """Return the source with the review's polygons as its list of zones, however many other labels it has."""
    polygons = source.zones
    if polygons is None or source.placed is polygons:
        return source
    if (spelling.locate(source.table.zone_names, polygons.names) < 0).all():
        raise InputError(
            f"None of the zones in {source.table.intake.name} is among the polygons of {polygons.intake.name}. "
            "Choose the column that names them (--zone-name), or leave the polygons out."
        )
    return replace(source, placed=polygons)


class CountRelease(Totals[Table]):
    """Counts of rows by zone and period. Several files are counted together, as one table."""

    @property
    def counting(self) -> Counting:
        return self.controls.counts

    @property
    def zones(self) -> Zones | None:
        return self.source.placed

    @property
    def span(self) -> Span | None:
        """The periods in force. None where they are a file's own labels, and not times."""
        times = self.source.table.times
        if self.counting.period == periods.ALL:
            return "all"
        if times is not None:
            return "month" if times.monthly else self.counting.period
        return "all" if self.source.table.window_labels is None else None

    @cached_property
    def counted(self) -> Cells:
        """The true cells."""
        return cells_of(self.source, Grain.of(self.counting, self.span, self.private))

    @cached_property
    def summed(self) -> CellTable:
        table = CellTable(self.counted, self.counting, self.seed, self.final, self.written)
        listed = self._public_list(self.counted)
        if listed is None:
            return table
        place = listed.get_indexer(pd.MultiIndex.from_frame(self.counted.keys))
        return replace(table, listed=listed.to_frame(index=False), place=place)

    def _public_list(self, cells: Cells) -> pd.MultiIndex | None:
        """Return every cell that there could be, if the polygons and the stated dates say so without the data."""
        first = self.counting.first_day
        last = self.counting.last_day
        if not self.private or not isinstance(self.zones, Polygons):
            return None
        if self.span == periods.ALL:
            names = np.array([periods.ALL])
        elif self.span and first and last:
            names = periods.names(periods.between(first, last, self.span), self.span)
        else:
            return None
        zones = [cells.keys[name].cat.categories for name in cells.keys.columns[:-1]]
        if len(names) * len(zones[0]) ** len(zones) > LONGEST_LIST:
            return None
        return pd.MultiIndex.from_product([*zones, names], names=cells.keys.columns)

    @property
    def stated_sides(self) -> tuple[str, ...]:
        zones = self.source.table.place_names if isinstance(self.zones, Polygons) else ()
        return (*zones, "period") if self.span else zones

    @property
    def cells(self) -> pd.DataFrame:
        """The table as it is published."""
        return self.summed.table

    @property
    def true_cells(self) -> pd.DataFrame:
        """The table with no threshold, cap or noise."""
        return self.summed.true_table

    def periods_of(self, cells: pd.DataFrame) -> tuple[Array, Array] | None:
        """Return each cell's start on the local clock and its length, in seconds, if the periods are times."""
        if self.span is None or self.span == periods.ALL:
            return None
        start_s = periods.parsed(cells["period"])
        return start_s, periods.lengths_s(start_s, self.span)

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
        counted = int(cells.rows_in.sum()) / self.source.rows_read
        kept = share(cells.values[self.summed.shown].sum(), cells.values.sum()) * counted
        return Cost(kept=kept, figures={"kept": kept, "capped": self.summed.share_capped})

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
        return {name: role for name, role in super().published_columns(part).items() if role not in UNCOUNTED}

    def files(self) -> list[Published]:
        columns: Columns = {name: ("publish", column) for name, column in self.to_write().items()}
        return [Published(self.source.parts[0], columns)]
