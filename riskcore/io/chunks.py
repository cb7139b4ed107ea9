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
from riskcore.io.sheets import Sheet

ROWS, BYTES = 500_000, 32 * 2**20


def is_long(path: Path) -> bool:
    """Whether it is worth reading in chunks."""
    return path.is_file() and path.stat().st_size > BYTES


def sheets(path: Path, headings: Collection[str]) -> Iterator[Sheet]:
    """Each is opened as a file of its own would be, and its rows keep their numbers in the whole."""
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


def _renumbered(sheet: Sheet, before: int) -> Sheet:
    return replace(sheet, cells=sheet.cells.set_axis(sheet.cells.index + before))


def _parquet(path: Path, headings: Collection[str]) -> Iterator[Sheet]:
    file, before = pq.ParquetFile(path, coerce_int96_timestamp_unit="us", buffer_size=2**20, pre_buffer=False), 0
    if file.metadata.num_rows <= ROWS:
        yield open_sheet(path.name, read_bytes(path), headings)
        return
    old_times = any(leaf.physical_type == "INT96" for leaf in file.schema)
    for batch in file.iter_batches(ROWS):
        table, data = pa.Table.from_batches([batch]), io.BytesIO()
        pq.write_table(table, data, compression="none", use_dictionary=False, use_deprecated_int96_timestamps=old_times)
        yield _renumbered(open_sheet(path.name, data.getvalue(), headings), before)
        before += len(batch)


def _text(path: Path, name: str, headings: Collection[str]) -> Iterator[Sheet]:
    """A chunk ends with a line, outside any quotes. Each later one is given the first's lines down to its header."""
    with path.open("rb") if name == path.name else gzip.open(path) as file:
        head, before, data = b"", 0, file.read(BYTES)
        while True:
            data += file.readline(MAX_LINE_BYTES + 1)
            rest, open_quote = bytearray(), data.count(b'"') % 2
            while open_quote and len(rest) < MAX_LINE_BYTES and (line := file.readline(MAX_LINE_BYTES)):
                rest += line
                open_quote ^= line.count(b'"') % 2
            data, following = data + rest, file.read(BYTES)
            if len(following) < BYTES // 2:  # a few closing lines would make a sheet with no rows
                data, following = data + following, b""
            if following and (b"\0" in data or not data.endswith(b"\n")):
                raise InputError(f"{path.name} is too long to read unless it is CSV in UTF-8 or Parquet. Save it so.")
            sheet = open_sheet(name, head + data, headings)
            yield _renumbered(sheet, before)
            if not following:
                return
            above = sum(len(rows) for reason, rows in sheet.set_aside if reason == "above the header") + 1
            head = head or b"".join(line + b"\n" for line in data.split(b"\n", above)[:above])
            before += len(sheet.cells) + sum(len(rows) for _, rows in sheet.set_aside) + 1 - above
            data = following
