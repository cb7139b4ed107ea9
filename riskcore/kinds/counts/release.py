"""A release of counts: people per zone and period, or trips per pair of zones and period."""

import datetime
import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from riskcore.core import periods, spelling
from riskcore.core.cache import cached, cached_property
from riskcore.core.clock import DAY_S, on_local_clock
from riskcore.core.errors import InputError
from riskcore.core.geo import Positions
from riskcore.core.settings import Counting, Span
from riskcore.core.stats import Array, class_ids, first_of_each, share
from riskcore.core.table import Table, codes
from riskcore.core.zones import OUTSIDE, Hexagons, Polygons, Squares, Zones
from riskcore.io.parts import Part
from riskcore.io.roles import Role
from riskcore.protect.cells import Cells
from riskcore.protect.controls import DatasetControls
from riskcore.protect.cost import Cost
from riskcore.protect.placing import zoned
from riskcore.protect.release import Published
from riskcore.protect.source import Source
from riskcore.protect.totals import CellTable, Totals

LONGEST_LIST = 2_000_000  # OpenDP takes about 40 seconds over so many cells
UNCOUNTED = ("id", "pseudonym", "subject", "household", "attribute", "sensitive", "publish", "vehicle", "window_min")
Day = datetime.date | None


class Tiles(Squares):
    """What stands in for hexagons in local metres. Each is named by its edges."""

    def of(self, positions: Positions) -> pd.Categorical:
        cells = super().of(positions)
        middle, half = super().centres(cells.categories), self.side_m / 2
        edges = np.column_stack([middle.x - half, middle.x + half, middle.y - half, middle.y + half])
        return cells.rename_categories(["x {:.0f} to {:.0f}, y {:.0f} to {:.0f}".format(*its) for its in edges])

    def centres(self, names: pd.Index) -> Positions:
        edges = np.array([re.findall(r"-?\d+", name) for name in names], float).reshape(-1, 4)
        return Positions(edges[:, :2].mean(axis=1), edges[:, 2:].mean(axis=1), False)


def in_counted_zones(source: Source[Any], counting: Counting) -> Source[Any]:
    """Return the source in the zones that it is counted in. A file that has zones of its own keeps them."""
    if source.table.zone_names is not None:
        return source if counting.epsilon is None else _with_listed_zones(source)
    if counting.zones and source.zones is None:
        raise InputError("The review has no zones. Add a file of polygons, or count in hexagons.")
    grid: Any = Hexagons(counting.resolution)
    if not source.table.coordinates[0].geographic:
        grid = Tiles(float(f"{2 * grid.radius_m:.2g}"), False)
    return zoned(source, source.zones if counting.zones else grid)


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


def _zones(source: Source[Any], private: bool) -> dict[str, pd.Categorical]:
    """Return each row's zones. Under noise, the polygons list them all, and any other label lies outside."""
    table = source.table
    found = dict(zip(table.place_names, table.zone_columns, strict=True))
    if not private or not isinstance(source.placed, Polygons):
        return found
    names = source.placed.names.append(pd.Index([OUTSIDE]))
    number = spelling.locate(table.zone_names, source.placed.names) % len(names)
    return {name: pd.Categorical.from_codes(number[codes(column)], names) for name, column in found.items()}


def _periods(table: Table, span: Span, first: Day, last: Day, private: bool) -> pd.Categorical:
    """Return each row's period, missing where the row is not counted.

    Under noise, a clock that was only read off the data gives way to UTC.
    """
    if table.times is None:
        if first or last:
            raise InputError(f"{table.intake.name} has no dates, so it can't be counted between two. Clear them.")
        if table.window_labels is not None and span != periods.ALL:
            return table.window_labels
        return pd.Categorical.from_codes(np.zeros(len(table), int), [periods.ALL])
    seconds, timezone = table.times.seconds, table.times.timezone
    dated = ~np.isnan(seconds)
    local = on_local_clock(np.nan_to_num(seconds), timezone if isinstance(timezone, str) or not private else None)
    counted = dated | (span == periods.ALL)
    if first:
        counted &= dated & (local >= periods.midnight_s(first))
    if last:
        counted &= dated & (local < periods.midnight_s(last) + DAY_S)
    number, start_s = pd.factorize(periods.starts(local, span), sort=True)
    return pd.Categorical.from_codes(np.where(counted, number, -1), periods.names(start_s, span))


@cached
def _cells(source: Source[Any], span: Span, first: Day, last: Day, private: bool) -> Cells:
    table = source.table
    keys = pd.DataFrame(_zones(source, private) | {"period": _periods(table, span, first, last, private)})
    rows, of_row = np.flatnonzero(keys["period"].notna()), np.full(len(table), -1)
    if not len(rows):
        raise InputError(f"Nothing in {table.intake.name} lies between the first day and the last. Check those dates.")
    of_row[rows] = class_ids(*(codes(column.array)[rows] for _, column in keys.items()))
    keys = keys.iloc[rows[first_of_each(of_row[rows])]].reset_index(drop=True)
    if all(part.table.owners is not None for part in source.parts):
        return Cells.of(keys, of_row, table.contributors, source.kind.measure, "person")
    return Cells.of(keys, of_row, np.arange(len(table)), source.kind.measure, source.kind.unit)


class CountRelease(Totals[Any]):
    """Several files are counted together, as one table."""

    @property
    def counting(self) -> Counting:
        return self.controls.counts

    @property
    def zones(self) -> Zones | None:
        return self.source.placed

    @property
    def span(self) -> Span | None:
        """The periods in force. None where they are a file's own labels, and not times."""
        if self.source.table.times is not None or self.counting.period == periods.ALL:
            return self.counting.period
        return "all" if self.source.table.window_labels is None else None

    @cached_property
    def counted(self) -> Cells:
        counting = self.counting
        return _cells(self.source, counting.period, counting.first_day, counting.last_day, self.private)

    @cached_property
    def summed(self) -> CellTable:
        counting, cells = self.counting, self.counted
        if (every := self._public_list(cells)) is None:
            return CellTable(cells, counting, self.seed, self.final, self.written)
        place = every.get_indexer(pd.MultiIndex.from_frame(cells.keys))
        return CellTable(cells, counting, self.seed, self.final, self.written, every.to_frame(index=False), place)

    def _public_list(self, cells: Cells) -> pd.MultiIndex | None:
        """Every cell that there could be, where the polygons and the stated dates say so without the data."""
        first, last = self.counting.first_day, self.counting.last_day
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
        """As published."""
        return self.summed.table

    @property
    def true_cells(self) -> pd.DataFrame:
        """With no threshold, cap or noise."""
        return self.summed.true_table

    def periods_of(self, cells: pd.DataFrame) -> tuple[Array, Array] | None:
        """Each cell's start on the local clock and its length, in seconds. None unless the periods are times."""
        if self.span is None or self.span == periods.ALL:
            return None
        start_s = periods.parsed(cells["period"])
        return start_s, periods.lengths_s(start_s, self.span)

    @cached_property
    def rows(self) -> Array:
        return self.summed.rows

    @cached_property
    def table(self) -> Any:
        return self.source.table.take(self.rows)

    @cached_property
    def cost(self) -> Cost:
        """A visit is one person in one cell."""
        cells = self.summed.cells
        counted = np.count_nonzero(cells.of_row >= 0) / self.source.rows_read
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
        return [Published(self.source.parts[0], {name: ("publish", its) for name, its in self.to_write().items()})]
