"""A Parquet or CSV file of any length, as sheets that each fit in memory."""

import gzip
import io
import zlib
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from riskcore.core.errors import MAX_LINE_BYTES, InputError
from riskcore.io.files import open_sheet, read_bytes
from riskcore.io.sheets import ABOVE_HEADER, Sheet

ROWS = 500_000  # in a chunk of Parquet
BYTES = 32 * 2**20  # in a chunk of text


def is_long(path: Path) -> bool:
    """Return whether the file is worth reading in chunks."""
    return path.is_file() and path.stat().st_size > BYTES


def sheets(path: Path, headings: Collection[str]) -> Iterator[Sheet]:
    """Yield the file in chunks. Each is opened as a file would be, and its rows keep their numbers in the whole."""
    name = path.name.removesuffix(".gz")
    try:
        if path.suffix.lower() in (".parquet", ".geoparquet"):
            yield from _parquet(path, headings)
        elif Path(name).suffix.lower() in (".csv", ".tsv", ".txt"):
            yield from _text(path, name, headings)
        else:
            yield open_sheet(path.name, read_bytes(path), headings)
    except (OSError, EOFError, zlib.error, pa.ArrowException):
        raise InputError(f"{path.name} is damaged or cut short, or has the wrong ending. Save it again.") from None


def _renumbered(sheet: Sheet, rows_before: int) -> Sheet:
    return replace(sheet, cells=sheet.cells.set_axis(sheet.cells.index + rows_before))


def _parquet(path: Path, headings: Collection[str]) -> Iterator[Sheet]:
    file = pq.ParquetFile(path, coerce_int96_timestamp_unit="us", buffer_size=2**20, pre_buffer=False)
    if file.metadata.num_rows <= ROWS:
        yield open_sheet(path.name, read_bytes(path), headings)
        return
    old_times = any(leaf.physical_type == "INT96" for leaf in file.schema)
    rows_before = 0
    for batch in file.iter_batches(ROWS):
        table = pa.Table.from_batches([batch])
        data = io.BytesIO()
        pq.write_table(table, data, compression="none", use_dictionary=False, use_deprecated_int96_timestamps=old_times)
        yield _renumbered(open_sheet(path.name, data.getvalue(), headings), rows_before)
        rows_before += len(batch)


def _text(path: Path, name: str, headings: Collection[str]) -> Iterator[Sheet]:
    """Yield chunks of delimited text. Each later one is given the first's lines down to its header."""
    with path.open("rb") if name == path.name else gzip.open(path) as file:
        head = b""
        rows_before = 0
        data = file.read(BYTES)
        while True:
            data = _to_end_of_row(data, file)
            following = file.read(BYTES)
            if len(following) < BYTES // 2:  # a few closing lines would make a sheet with no rows
                data += following
                following = b""
            if following and (b"\0" in data or not data.endswith(b"\n")):
                raise InputError(f"{path.name} is too long to read unless it is CSV in UTF-8 or Parquet. Save it so.")
            sheet = open_sheet(name, head + data, headings)
            yield _renumbered(sheet, rows_before)
            if not following:
                return
            above_header = sum(len(rows) for reason, rows in sheet.set_aside if reason == ABOVE_HEADER)
            if not head:
                head_lines = data.split(b"\n", above_header + 1)[: above_header + 1]
                head = b"".join(line + b"\n" for line in head_lines)
            rows_before += len(sheet.cells) + sum(len(rows) for _, rows in sheet.set_aside) - above_header
            data = following


def _to_end_of_row(data: bytes, file: io.BufferedIOBase) -> bytes:
    """Return the data with as much more of the file as it takes to end with a line, outside any quotes."""
    data += file.readline(MAX_LINE_BYTES + 1)
    quotes = data.count(b'"')
    rest = bytearray()
    while quotes % 2 and len(rest) < MAX_LINE_BYTES:
        line = file.readline(MAX_LINE_BYTES)
        if not line:
            break
        rest += line
        quotes += line.count(b'"')
    return data + rest
