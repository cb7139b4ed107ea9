"""A sheet of cells under its header, from a typed table or from a grid with titles and gaps."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa

from riskcore.core import errors, spelling
from riskcore.core.errors import InputError, check_limit
from riskcore.core.stats import Array
from riskcore.io import maps
from riskcore.io.roles import headings_in

if TYPE_CHECKING:
    from geopandas import GeoSeries

HEAD_ROWS = 100  # the header is looked for among so many
ABOVE_HEADER = "above the header"
SMALLER = "Split the file, or assess a shorter period or a smaller area."
_DATA = re.compile(r"(?i)[-−+(£$€ ]*\d[\d.,:/ tz+°)-]*|point ?\(.*|\S+@\S+\.\S+")
_YEAR = re.compile(r"(?:19|20)\d\d")


@dataclass(frozen=True, eq=False)
class Sheet:
    """A file's table. `cells` is indexed by the row's number in the file, counted from 1 as a spreadsheet does.

    `set_aside` gives, by reason, the rows that hold no data. `unread` names the file's parts that are not in `cells`.
    `shapes` is a map file's geometry, if it has any areas.
    """

    name: str
    cells: pd.DataFrame
    set_aside: tuple[tuple[str, Array], ...] = ()
    unread: tuple[str, ...] = ()
    shapes: "GeoSeries | None" = None


def check_size(name: str, rows: int, columns: int) -> None:
    """Refuse a table that is past the limits."""
    check_limit(rows, errors.MAX_ROWS, f"rows in {name}", SMALLER)
    check_limit(columns, errors.MAX_COLUMNS, f"columns in {name}", "Keep only the columns that are to be published.")
    check_limit(rows * columns, errors.MAX_CELLS, f"cells (rows × columns) in {name}", SMALLER)


def sheet_from_frame(frame: pd.DataFrame, name: str, unread: Sequence[str] = ()) -> Sheet:
    """Return a table that already has its header as a sheet. Each column of points becomes two, after the others."""
    check_size(name, *frame.shape)
    geometry = frame.active_geometry_name if maps.is_map(frame) else None
    plain = []
    placed = []
    unread = list(unread)
    for heading, column in frame.reset_index(drop=True).items():
        if column.dtype.name == "geometry" and (routes := maps.routes(column)) is not None:
            placed.append(routes)
        elif column.dtype.name == "geometry":
            axes, left_out = maps.coordinates(column, main=heading == geometry)
            placed += axes
            unread += left_out
        else:
            plain.append(_typed(column))
    names = _distinct(column.name for column in (*placed, *plain))  # where names clash, the points keep theirs
    cells = pd.DataFrame(dict(zip(names, (*placed, *plain), strict=True)), pd.RangeIndex(len(frame)))
    cells = cells[names[len(placed) :] + names[: len(placed)]].set_axis(np.arange(len(cells)) + 1)
    has_areas = geometry in frame and frame.geom_type.str.contains("Polygon").any()
    return Sheet(name, cells, unread=tuple(unread), shapes=frame.geometry if has_areas else None)


def _typed(column: pd.Series) -> pd.Series:
    """Return the same values, in a type that the readers know."""
    if isinstance(column.dtype, pd.ArrowDtype):
        column = pa.array(column).to_pandas(**maps.FROM_ARROW).set_axis(column.index).rename(column.name)
    if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.categories.dtype != "str":
        column = column.cat.rename_categories(column.cat.categories.astype(object)).astype(object)
    if column.dtype != object:
        return column
    kind = pd.api.types.infer_dtype(column)
    if kind == "bytes":
        is_text = b" ".join(column.dropna()).decode(errors="surrogateescape").isprintable()
        return column.map(bytes.decode if is_text else bytes.hex, na_action="ignore")
    return column.infer_objects() if kind in ("string", "floating", "datetime") else column


def sheet_from_grid(grid: pd.DataFrame, name: str, wanted: set[str], unread: Sequence[str] = ()) -> Sheet:
    """Return the table that stands among titles and empty rows. `wanted` are the keys of headings known to be in it."""
    grid = grid.set_axis(np.arange(len(grid)) + 1)
    texts = grid.apply(spelling.text)
    filled = texts != ""
    widths = filled.sum(axis=1)
    if not widths.any():
        raise InputError(f"{name} is empty. Give a file with a header row and at least one row of data.")
    top = _header_row(name, texts.loc[widths.index[widths > 0][:HEAD_ROWS]], wanted)
    header = texts.loc[top]
    named = header.index[header != ""]
    below = grid.index > top
    again = below & np.all([texts[column].str.lower() == header[column].lower() for column in named[:3]], axis=0)
    data = below & ~again & (widths > 0).to_numpy()
    # A separator inside an unquoted value shifts the rest of its row under the wrong headings.
    beyond = filled.loc[data, grid.columns > named.max()].any(axis=1)
    if beyond.any():
        raise InputError(
            f"{name}, row {beyond.idxmax()} has more cells than the header has names. Put quotes around any value "
            "that holds the separator, or give every column a heading."
        )
    columns = grid.columns[(header != "") | filled[data].any()]
    cells = texts.loc[data, columns]
    for column in columns[grid.dtypes[columns] == np.dtype(object)]:
        cells[column] = _typed(grid.loc[data, column].where(filled.loc[data, column], None))
    reasons = {ABOVE_HEADER: grid.index < top, "empty": below & (widths == 0), "repeats the header": again}
    set_aside = tuple((reason, grid.index[rows].to_numpy()) for reason, rows in reasons.items() if rows.any())
    names = _distinct(header[column] or f"column {column + 1}" for column in columns)
    return Sheet(name, cells.set_axis(names, axis=1), set_aside, tuple(unread))


def _header_row(name: str, head: pd.DataFrame, wanted: set[str]) -> int:
    """Return the row with the most known headings, or else the first full one, unless that holds data."""
    rows = head.to_numpy()
    figures = [sum(bool(_DATA.fullmatch(cell[:99])) and not cell.isdigit() for cell in row) for row in rows]
    known = pd.Series([headings_in(row, wanted) for row in rows], head.index)
    known[known <= figures] = 0  # a payment by "card" to a "customer" is no header
    widths = (head != "").sum(axis=1)
    top = known.idxmax() if known.any() else (widths > 0.6 * widths.max()).idxmax()
    if not known.any() and any(_DATA.fullmatch(cell[:99]) and not _YEAR.fullmatch(cell) for cell in head.loc[top]):
        raise InputError(f"{name} has no header: row {top} holds data. Add a first row that names each column.")
    return int(top)


def _distinct(names: Iterable[object]) -> list[str]:
    """Return the names with single spaces, and with a number after each that repeats an earlier one."""
    taken: dict[str, None] = {}
    for name in names:
        stem = " ".join(str(name).split())
        heading = stem
        number = 1
        while heading in taken:
            number += 1
            heading = f"{stem} ({number})"
        taken[heading] = None
    return list(taken)
