"""One table of counts: the zones that it is counted in, its periods, and its cells."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from riskcore.core import periods, spelling
from riskcore.core.cache import cached, cached_property
from riskcore.core.errors import InputError
from riskcore.core.geo import Positions
from riskcore.core.settings import Coarsening, Counting, Span
from riskcore.core.stats import Array
from riskcore.core.zones import Hexagons, Polygons, Squares, Zones
from riskcore.io.parts import File
from riskcore.io.roles import match_column
from riskcore.kinds.counts.cells import Grain, cells_of, split_heading
from riskcore.protect import noise
from riskcore.protect.cells import Cells
from riskcore.protect.placing import zoned
from riskcore.protect.source import Source
from riskcore.protect.totals import CellTable

LONGEST_LIST = 2_000_000  # OpenDP takes about 40 seconds over so many cells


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
    if not counting.by_place:
        return source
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


@dataclass(frozen=True, eq=False)
class CountTable:
    """The `source`, which is in its zones, counted in one way. `rules` coarsen the columns that split it."""

    source: Source[Any]
    counting: Counting
    rules: tuple[Coarsening, ...] = ()

    @property
    def zones(self) -> Zones | None:
        return self.source.placed if self.counting.by_place else None

    @property
    def zone_headings(self) -> tuple[str, ...]:
        return self.source.table.place_names if self.counting.by_place else ()

    @property
    def split_headings(self) -> list[str]:
        return [split_heading(self.source, name) for name in self.counting.by]

    @property
    def sensitive_headings(self) -> list[str]:
        """Those of the columns that split it which others are not said to know."""
        by = (name for name in self.counting.by if not match_column(name, self.counting.known))
        return [split_heading(self.source, name) for name in by]

    @cached_property
    def span(self) -> Span | None:
        """The periods in force. None where they are a file's own labels, and not times."""
        table = self.source.table
        period = self.counting.period
        if period == periods.ALL:
            return period
        if times := table.times:
            return "month" if times.monthly else period
        if period == "hour-of-day" and table.time_of_day_s is not None:
            return period
        return "all" if table.window_labels is None else None

    @cached_property
    def counted(self) -> Cells:
        """The true cells."""
        return cells_of(self.source, Grain.of(self.counting, self.span, self.rules))

    @cached_property
    def public_list(self) -> pd.MultiIndex | None:
        """Every cell that there could be under noise, if the polygons and the stated dates say so without the data."""
        counting = self.counting
        if counting.epsilon is None or counting.by or (counting.by_place and not isinstance(self.zones, Polygons)):
            return None
        if self.span == periods.ALL:
            names = np.array([periods.ALL])
        elif self.span and self.span in periods.FOLDS:
            names = periods.names(periods.cycle(self.span).to_numpy(), self.span)
        elif self.span and counting.first_day and counting.last_day:
            names = periods.names(periods.between(counting.first_day, counting.last_day, self.span), self.span)
        else:
            return None
        keys = self.counted.keys
        zones = [keys[name].cat.categories for name in keys.columns[:-1]]
        if len(names) * len(zones[0]) ** len(zones) > LONGEST_LIST:
            return None
        return pd.MultiIndex.from_product([*zones, names], names=keys.columns)

    @property
    def exposure(self) -> tuple[noise.Bound, bool]:
        """What its noise depends on: how much one contributor can change, and whether its cells are listed."""
        return noise.bound_of(self.counted, self.counting), self.public_list is not None

    def summed(
        self, seed: int, share: noise.Mechanism | None, final: bool = False, written: File | None = None
    ) -> CellTable:
        """Return the cells as they are published, under this `share` of the release's noise."""
        table = CellTable(self.counted, self.counting, seed, final, written, share=share)
        listed = self.public_list
        if listed is None:
            return table
        place = listed.get_indexer(pd.MultiIndex.from_frame(self.counted.keys))
        return replace(table, listed=listed.to_frame(index=False), place=place)

    @property
    def stated_sides(self) -> tuple[str, ...]:
        """The columns whose labels are not spelt by the data."""
        zones = self.zone_headings if isinstance(self.zones, Polygons) else ()
        return (*zones, "period") if self.span else zones

    def periods_of(self, cells: pd.DataFrame) -> tuple[Array, Array] | None:
        """Return each cell's start on the local clock and its length, in seconds, if the periods are times."""
        if self.span is None or self.span == periods.ALL:
            return None
        start_s = periods.parsed(cells["period"], self.span)
        return start_s, periods.lengths_s(start_s, self.span)


def tables_of(first: Source[Any], counting: Counting, rules: tuple[Coarsening, ...]) -> list[CountTable]:
    """Return the tables of a release, given the source as the first of them counts it."""
    main, *more = counting.tables
    sources = (in_counted_zones(first.kind.to_count(first.original, table), table) for table in more)
    return [CountTable(first, main, rules), *map(CountTable, sources, more, [rules] * len(more))]


def shares_of_noise(tables: list[CountTable]) -> tuple[noise.Mechanism | None, ...]:
    """Return the noise on each of a release's tables."""
    counting = tables[0].counting
    if counting.epsilon is None:
        return (None,) * len(tables)
    return noise.mechanisms(tuple(table.exposure for table in tables), counting.epsilon, counting.delta)
