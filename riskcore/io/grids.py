"""Delimited text and workbooks, whose table may stand anywhere among titles and notes."""

import csv
import datetime
import io
import re
import statistics
import zipfile
from collections.abc import Iterable
from itertools import chain, compress, islice

import pandas as pd
import pyarrow as pa
import pyarrow.csv
from python_calamine import CalamineWorkbook, SheetVisibleEnum

from riskcore.core import errors
from riskcore.core.errors import InputError
from riskcore.core.stats import listed
from riskcore.io.roles import headings_in
from riskcore.io.sheets import HEAD_ROWS, Sheet, check_size, sheet_from_grid

_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s[^<>]*?\br=["']([A-Z]{1,3})(\d+)["'][^<>/]*>""")
# What a workbook may hold beside its cells: how the part's name begins, a pattern in it, and the words for it.
_ATTACHMENTS = (
    ("xl/comments", rb"", "the comments on its cells"),
    ("xl/worksheets/", rb"<(?:\w+:)?f[ >]", "its formulas"),
    ("xl/pivotcache/", rb"", "the data behind its pivot tables"),
    ("xl/externallinks/", rb"", "the values kept from linked workbooks"),
    ("xl/embeddings/", rb"", "its embedded files"),
    ("xl/drawings/drawing", rb"Anchor", "its charts, pictures or text boxes"),
)


def check_lines(name: str, data: bytes) -> None:
    """Refuse text with a line that is past the limit."""
    step = errors.MAX_LINE_BYTES
    for start in range(0, len(data) - step, step):
        if all(data.find(end, start, start + step + 1) < 0 for end in b"\n\r"):
            raise InputError(f"{name} has a line of over {step:,} bytes, the limit. Put each row on a line of its own.")


def delimited(name: str, text: str, wanted: set[str]) -> Sheet:
    """Return the table in delimited text. `wanted` are the keys of headings known to be in it.

    The separator is the one that shows a header. Dialect sniffers go by the first rows, so a title misleads them.
    """
    lines = io.StringIO(text[:100_000] or "\n", newline=None).readlines()
    heads = {sep: list(islice(csv.reader(lines, delimiter=sep, skipinitialspace=True), HEAD_ROWS)) for sep in ",;\t|"}

    def fit(sep: str) -> tuple[int, bool, float]:
        widths = [len(row) for row in heads[sep] if row] or [0]
        is_even = min(widths) == max(widths) > 1  # decimal commas split the rows, and not the header
        return _most_headings(heads[sep], wanted), is_even, statistics.median(map(len, heads[sep]))

    sep = max(heads, key=fit)
    line_count = max(text.count("\n"), text.count("\r"))
    if not text.endswith(("\n", "\r")):
        line_count += 1
    check_size(name, line_count - HEAD_ROWS, 1)
    data = text.encode()
    grid = _regular_grid(data, sep, line_count, len(heads[sep][0]))
    if grid is None:
        grid = _ragged_grid(name, data, sep)
    return sheet_from_grid(grid, name, wanted)


def _regular_grid(data: bytes, sep: str, lines: int, width: int) -> pd.DataFrame | None:
    """Return the cells the fast way, or None unless the file is within the limits and each line is one full row."""
    if b' "' in data or not 1 < width <= errors.MAX_COLUMNS or lines * width > errors.MAX_CELLS:
        return None
    names = list(map(str, range(width)))
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=8 * errors.MAX_LINE_BYTES),
            pyarrow.csv.ParseOptions(delimiter=sep, newlines_in_values=True, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid:
        return None
    return table.to_pandas().set_axis(range(width), axis=1) if len(table) == lines else None


def _ragged_grid(name: str, data: bytes, sep: str) -> pd.DataFrame:
    """Return the cells of rows of any lengths. They are taken a few at a time, to keep few Python strings alive."""
    lines = chain(io.TextIOWrapper(io.BytesIO(data), "utf-8"), ["\n"])  # only an open quote swallows this empty row
    rows = csv.reader(lines, delimiter=sep, skipinitialspace=True)
    parts = []
    count = 0
    width = 0
    while True:
        batch: list[list[str]] = []
        try:
            batch.extend(islice(rows, 200))
        except csv.Error:
            raise _open_quote(name, count + len(batch) + 1) from None
        if not batch:
            break
        count += len(batch)
        ends_with_empty_row = not batch[-1]
        if max(map(len, batch)) > errors.MAX_COLUMNS:  # a spreadsheet may save thousands of empty columns
            batch = list(map(_up_to_last_filled, batch))
        width = max(width, *map(len, batch))
        check_size(name, max(count - HEAD_ROWS, 1), width)
        parts.append(pa.array(batch, pa.large_list(pa.large_string())))
    if not ends_with_empty_row:
        raise _open_quote(name, count)
    whole = pa.concat_arrays(parts)
    bounds = whole.offsets.to_numpy()[:-1]  # without the empty row that was added
    starts = bounds[:-1]
    ends = bounds[1:]
    columns = {n: whole.values.take(pa.array(starts + n, mask=starts + n >= ends)) for n in range(width)}
    grid = pd.DataFrame({n: column.to_pandas() for n, column in columns.items()})
    if rows.line_num > count:
        _check_quotes(name, grid, sep)
    return grid


def _up_to_last_filled(row: list[str]) -> list[str]:
    return row[: max(compress(range(1, len(row) + 1), row), default=0)]


def _check_quotes(name: str, grid: pd.DataFrame, sep: str) -> None:
    """Refuse a cell whose lines each have a row's separators: between two stray quotes, whole rows become one cell."""
    widths = grid.notna().sum(axis=1)
    in_a_row = int(widths[widths > 0].mode().max()) - 1
    separator = re.escape(sep)
    for number, (_, column) in enumerate(grid.items()):
        cells = column[column.str.contains("\n", regex=False)]
        in_first_line = cells.str.replace(r"(?s)\n.*", "", regex=True).str.count(separator)
        ends_its_row = in_first_line >= in_a_row - number
        holds_rows = ends_its_row & (cells.str.count(separator) >= cells.str.count("\n+") * max(in_a_row, 1))
        if holds_rows.any():
            raise _open_quote(name, holds_rows.idxmax() + 1)


def _open_quote(name: str, row: int) -> InputError:
    return InputError(
        f"{name}, row {row}: a cell runs on over other rows, or past {csv.field_size_limit():,} characters. "
        "Check the quotes there. If they are right, save the file as xlsx."
    )


def workbook(name: str, data: bytes, wanted: set[str]) -> Sheet:
    """Return the table on the one sheet that ranks highest: by having a header, and then by being visible."""
    unread = _check_parts(name, zipfile.ZipFile(io.BytesIO(data))) if data.startswith(b"PK") else []
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    ranks = {}
    for page in book.sheets_metadata:
        cells = book.get_sheet_by_name(page.name)
        if cells.height:
            head = (map(str, row) for row in cells.to_python(nrows=HEAD_ROWS))
            ranks[page.name] = _most_headings(head, wanted) > 0, page.visible == SheetVisibleEnum.Visible
    tables = [title for title in ranks if ranks[title] == max(ranks.values())]
    if len(tables) > 1:
        raise InputError(f"{name} has tables on several sheets ({listed(tables)}). Put the data on one sheet.")
    rows = book.get_sheet_by_name(tables[0]).to_python(skip_empty_area=False) if tables else []
    check_size(name, len(rows) - HEAD_ROWS, max(map(len, rows), default=0))
    unread += [f"the sheet '{title}'" for title in ranks if title not in tables]
    return sheet_from_grid(pd.DataFrame([list(map(_plain, row)) for row in rows], dtype=object), name, wanted, unread)


def _check_parts(name: str, archive: zipfile.ZipFile) -> list[str]:
    """Check the extent of each sheet, and return words for what is attached to the sheets."""
    attached = set()
    for member in archive.namelist():
        content = archive.read(member)
        for prefix, pattern, words in _ATTACHMENTS:
            if member.lower().startswith(prefix) and re.search(pattern, content):
                attached.add(words)
        if "calcChain" not in member:
            _check_extent(name, content)
    return sorted(attached)


def _check_extent(name: str, xml: bytes) -> None:
    """Refuse a sheet that is nearly all empty. The reader would fill in every cell up to the farthest."""
    letters = {b"A"}
    height = 0
    filled = 0
    for cell in _FILLED_CELL.finditer(xml):
        letters.add(cell[1])
        height = max(height, int(cell[2]))
        filled += 1
    last = max(letters, key=lambda column: (len(column), column))
    width = sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(last)))
    if height * width > 500_000 + 20 * filled:
        raise InputError(
            f"{name} has a sheet that is nearly all empty, yet reaches row {height:,} and column {last.decode()}. "
            "Delete the stray cells far from the table."
        )


def _plain(cell: object) -> object:
    """Return a cell as it was typed. A workbook stores every number as a float, and midnight as a date."""
    if type(cell) is float and cell.is_integer() and abs(cell) < 1e15:
        return int(cell)
    return datetime.datetime.combine(cell, datetime.time()) if type(cell) is datetime.date else cell


def _most_headings(rows: Iterable[Iterable[str]], wanted: set[str]) -> int:
    return max((headings_in(row, wanted) for row in rows), default=0)
