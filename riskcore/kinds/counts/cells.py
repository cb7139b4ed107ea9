"""Count a source's rows into cells. The cells of its pieces add up, so data in memory is the case of one piece."""

import datetime
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from riskcore.core import periods, spelling
from riskcore.core.cache import cached
from riskcore.core.clock import DAY_S, on_local_clock
from riskcore.core.errors import InputError
from riskcore.core.settings import Coarsening, Counting, Span
from riskcore.core.stats import class_ids, first_of_each
from riskcore.core.table import Table, Times, codes
from riskcore.core.zones import OUTSIDE, Polygons
from riskcore.io.roles import find_column, match_column
from riskcore.protect.cells import Cells
from riskcore.protect.columns import labels_of
from riskcore.protect.source import Source

BLANK = "(blank)"
OWN_HEADINGS = ("zone", "start_zone", "end_zone", "period", "people", "records", "trips")


@dataclass(frozen=True)
class Grain:
    """The settings that decide which cell a row is in."""

    span: Span
    first_day: datetime.date | None
    last_day: datetime.date | None
    private: bool
    by_place: bool
    by: tuple[tuple[str, Coarsening | None], ...]

    @classmethod
    def of(cls, counting: Counting, span: Span | None, rules: tuple[Coarsening, ...]) -> "Grain":
        by = tuple(
            (name, next((rule for rule in rules if match_column(rule.column, [name])), None)) for name in counting.by
        )
        private = counting.epsilon is not None
        return cls(span or counting.period, counting.first_day, counting.last_day, private, counting.by_place, by)


@dataclass(frozen=True, eq=False)
class _CountedPiece:
    """A piece's cells and, if its rows have owners, the first row that each of them has in those cells."""

    cells: Cells
    first_rows: Table | None


@cached
def cells_of(source: Source[Table], grain: Grain) -> Cells:
    """Return the cells that the source fills. Under noise the polygons list the zones, and all else lies outside."""
    zone_names = source.table.zone_names
    if grain.private and grain.by_place and isinstance(source.placed, Polygons):
        zone_names = source.placed.names.append(pd.Index([OUTSIDE]))
    if source.pieces:
        cells = _added_up(source.pieces.map(partial(_counted_piece, grain, zone_names)))
    else:
        cells = _count(grain, zone_names, source)
    if not len(cells):
        name = source.table.intake.name
        raise InputError(f"Nothing in {name} lies between the first day and the last. Check those dates.")
    return cells


def _count(grain: Grain, zone_names: pd.Index, source: Source[Table]) -> Cells:
    table = source.table
    everywhere = pd.Categorical.from_codes(np.zeros(len(table), int), [periods.ALL])
    places = _zones(table, zone_names) if grain.by_place else {"zone": everywhere}
    keys = pd.DataFrame(places | _splits(source, grain) | {"period": _periods(table, grain)})
    measure = "trips" if len(table.place_names) == 2 else source.kind.measure
    rows = np.flatnonzero(keys["period"].notna())
    of_row = np.full(len(table), -1)
    of_row[rows] = class_ids(*(codes(column.array)[rows] for _, column in keys.items()))
    keys = keys.iloc[rows[first_of_each(of_row[rows])]].reset_index(drop=True)
    if table.owners is not None and table.intake.owner:
        return Cells.of(keys, of_row, table.owners, measure, "person")
    return Cells.of(keys, of_row, np.arange(len(table)), measure, source.kind.unit)


def _zones(table: Table, names: pd.Index) -> dict[str, pd.Categorical]:
    """Return each row's zones, as one of these names. The last stands for any label that is not among them."""
    columns = dict(zip(table.place_names, table.zone_columns, strict=True))
    if names.equals(table.zone_names):
        return columns
    number = spelling.locate(table.zone_names, names) % len(names)
    return {side: pd.Categorical.from_codes(number[codes(column)], names) for side, column in columns.items()}


def _splits(source: Source[Table], grain: Grain) -> dict[str, pd.Categorical]:
    """Return each row's value in the columns that split the table. A blank is a value too."""
    splits = {}
    for name, rule in grain.by:
        column = labels_of(source, name, rule)
        names = column.cat.categories.astype("str")
        blank = names.get_loc(BLANK) if BLANK in names else len(names)
        number = np.where(column.isna(), blank, column.cat.codes)
        splits[split_heading(source, name)] = pd.Categorical.from_codes(number, names.union([BLANK], sort=False))
    return splits


def split_heading(source: Source[Table], name: str) -> str:
    """Return the heading under which a table of counts carries one of the source's columns."""
    heading = find_column(name, source.parts[0].cells.columns, source.parts[0].name)
    return f"{heading} (source)" if match_column(heading, OWN_HEADINGS) else heading


def _periods(table: Table, grain: Grain) -> pd.Categorical:
    """Return each row's period, missing where the row is not counted.

    Under noise, a clock that was only read off the data gives way to UTC.
    """
    times = table.times
    if times is None and grain.span == "hour-of-day" and table.time_of_day_s is not None:
        times = Times(table.time_of_day_s, None)
    if times is None:
        if grain.first_day or grain.last_day:
            raise InputError(f"{table.intake.name} has no dates, so it can't be counted between two. Clear them.")
        if table.window_labels is not None and grain.span != periods.ALL:
            return table.window_labels
        return pd.Categorical.from_codes(np.zeros(len(table), int), [periods.ALL])
    timezone = times.timezone if isinstance(times.timezone, str) or not grain.private else None
    local_s = on_local_clock(np.nan_to_num(times.seconds), timezone)
    dated = ~np.isnan(times.seconds)
    counted = dated | (grain.span == periods.ALL)
    if grain.first_day:
        counted &= dated & (local_s >= periods.midnight_s(grain.first_day))
    if grain.last_day:
        counted &= dated & (local_s < periods.midnight_s(grain.last_day) + DAY_S)
    number, start_s = pd.factorize(periods.starts(local_s, grain.span), sort=True)
    return pd.Categorical.from_codes(np.where(counted, number, -1), periods.names(start_s, grain.span))


def _counted_piece(grain: Grain, zone_names: pd.Index, source: Source[Table]) -> _CountedPiece:
    cells = _count(grain, zone_names, source)
    if cells.unit != "person":
        return _CountedPiece(cells.without_rows(), None)
    rows = np.flatnonzero(cells.of_row >= 0)
    first = rows[first_of_each(class_ids(source.table.contributors[rows]))]
    return _CountedPiece(cells.without_rows(), source.table.take(first))


def _added_up(counted: Iterable[_CountedPiece]) -> Cells:
    """Return the pieces' cells as one table. People are numbered as in one table, so that every draw is the same."""
    pieces = list(counted)
    if len({piece.cells.unit for piece in pieces}) > 1:
        raise InputError("Only some of the files say whose each row is. Give all the same columns.")
    cells = Cells.added_up([piece.cells for piece in pieces])
    first_rows = [piece.first_rows for piece in pieces if piece.first_rows]
    if not first_rows:
        return cells
    people = first_rows[0].concat(first_rows, linked=True)
    order = people.order()
    if order is None:
        order = np.argsort(people.rows)
    return replace(cells, who=np.argsort(order)[cells.who])
