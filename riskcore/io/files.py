"""Open a file as a sheet, by the ending of its name and within the limits."""

import gzip
import hashlib
import io
import json
import zipfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from bs4.dammit import UnicodeDammit

from riskcore.core import errors
from riskcore.core.errors import InputError, check_limit
from riskcore.core.stats import listed
from riskcore.io import grids, maps, records
from riskcore.io.roles import heading_key
from riskcore.io.sheets import SMALLER, Sheet, check_size, sheet_from_frame

JSON_TYPES = ("json", "geojson", "jsonl", "ndjson", "geojsonl")
TABLE_TYPES = ("csv", "tsv", "txt", "gz", "xlsx", "parquet", "geoparquet", *JSON_TYPES, "gpx", "gpkg", "zip")


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the file's name and folder.") from None


def read_bytes(path: Path) -> bytes:
    """Return a file's content, if it can be read and is within the limit."""
    with _reading(path):
        check_limit(path.stat().st_size, errors.MAX_FILE_BYTES, f"bytes in {path.name}", SMALLER)
        return path.read_bytes()


def sha256(path: Path) -> str:
    """Return the hash of a file of any size, as a release's files may be past what `read_bytes` takes."""
    with _reading(path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def check_not_an_input(path: Path, inputs: Iterable[Path]) -> None:
    """Refuse to write at a path that is one of the inputs."""
    if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
        raise InputError(f"{path} is one of the review's own files. Choose another name.")


def decode(data: bytes, name: str) -> str:
    """Return a file's text. UTF-8 is tried before Windows-1252, and a byte order mark before both."""
    if not data:
        return ""
    decoded = UnicodeDammit(data, user_encodings=["utf-8", "cp1252"])
    text = decoded.unicode_markup or ""
    if "\0" in text or decoded.original_encoding not in ("utf-8", "cp1252", decoded.detector.sniffed_encoding):
        raise InputError(f"{name} is not text in UTF-8, UTF-16 or Windows-1252, or holds NULs. Save it as 'CSV UTF-8'.")
    return text


def open_sheet(name: str, data: bytes, headings: Collection[str] = ()) -> Sheet:
    """Return the table in a file. `headings` are column names that the user gave, which help to find its header."""
    check_limit(len(data), errors.MAX_FILE_BYTES, f"bytes in {name}", SMALLER)
    wanted = set(map(heading_key, headings))
    suffix = _suffix(name)
    try:
        data = _unpacked(name, data)
        if suffix == ".zip" and (inside := _lone_table(name, data)):
            member, others = inside
            sheet = open_sheet(f"{name}: {member}", zipfile.ZipFile(io.BytesIO(data)).read(member), headings)
            return replace(sheet, name=name, unread=(*sheet.unread, *(f"the file '{other}'" for other in others)))
        if suffix in (".xlsx", ".xls", ".ods"):
            return grids.workbook(name, data, wanted)
        if suffix in (".parquet", ".geoparquet"):
            frame, unread = _parquet(name, data)
        elif suffix[1:] in JSON_TYPES:
            frame, unread = records.from_json(name, decode(data, name))
        elif suffix == ".gpx":
            frame, unread = records.from_gpx(name, data)
        elif suffix in (".gpkg", ".zip"):
            frame, unread = _map(name, data)
        else:
            grids.check_lines(name, data)
            return grids.delimited(name, decode(data, name), wanted)
        return sheet_from_frame(frame, name, unread)
    except InputError:
        raise
    except MemoryError:
        raise InputError(f"{name} is too large for this computer's memory. {SMALLER}") from None
    except BaseException as error:  # each reader has its own errors, and their text may quote a cell
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise  # a panic in calamine's Rust is no Exception, and its class can't be imported
        raise InputError(
            f"{name} cannot be opened as a {suffix or 'CSV'} file: it is damaged, holds an impossible date, or its "
            "name has the wrong ending. Save it again as CSV, xlsx, Parquet, GeoJSON, GeoPackage or a zipped shapefile."
        ) from error


def read_outline(name: str, data: bytes) -> dict[str, Any]:
    """Return a map file's shapes as GeoJSON, without their properties, to draw under the data."""
    try:
        frame, _ = _map(name, _unpacked(name, data))
        return json.loads(maps.in_degrees(frame.geometry).simplify(1e-4).to_json())
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"{name} is not a GeoJSON, GeoPackage or zipped shapefile with a coordinate system."
        ) from error


def _suffix(name: str) -> str:
    return Path(name.lower().removesuffix(".gz")).suffix


def _lone_table(name: str, data: bytes) -> tuple[str, list[str]] | None:
    """Return the name of the one table in a zip that has no shapefile, and those of its other files."""
    paths = zipfile.ZipFile(io.BytesIO(data)).namelist()
    members = [path for path in paths if not path.endswith("/") and not Path(path).name.startswith(".")]
    tables = [member for member in members if _suffix(member)[1:] in set(TABLE_TYPES) - {"zip", "txt"}]
    if not tables or any(_suffix(member) == ".shp" for member in members):
        return None
    if len(tables) > 1:
        raise InputError(f"{name} holds several tables ({listed(tables, 4)}). Unpack it, and give each on its own.")
    return tables[0], [member for member in members if member not in tables]


def _map(name: str, data: bytes) -> maps.Contents:
    suffix = _suffix(name)
    if suffix == ".zip":
        return maps.shapefile(name, data)
    if suffix == ".gpkg":
        return maps.geopackage(name, data)
    return maps.geojson(json.loads(decode(data, name)))


def _check_unpacked(name: str, size: int) -> None:
    check_limit(size, errors.MAX_UNPACKED_BYTES, f"bytes in {name} once unpacked", SMALLER)


def _unpacked(name: str, data: bytes) -> bytes:
    """Return a gzipped file's content, and any other as it is. Refuse an archive that would unpack past the limit."""
    if name.lower().endswith(".gz"):
        _check_unpacked(name, gzip.GzipFile(fileobj=io.BytesIO(data)).seek(errors.MAX_UNPACKED_BYTES + 1))
        data = gzip.GzipFile(fileobj=io.BytesIO(data)).read()
    if data.startswith(b"PK\x03\x04"):
        _check_unpacked(name, sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).infolist()))
    return data


def _parquet(name: str, data: bytes) -> maps.Contents:
    meta = pq.read_metadata(io.BytesIO(data))
    _check_parquet(name, data, meta)
    if b"geo" in (meta.metadata or {}):
        frame, unread = maps.geoparquet(data, meta)
    else:
        table = pq.ParquetFile(io.BytesIO(data), coerce_int96_timestamp_unit="us").read()
        frame = table.to_pandas(**maps.FROM_ARROW)
        unread = []
    if any(frame.index.names) or not frame.index.equals(pd.RangeIndex(len(frame))):
        frame = frame.reset_index(names=[level or "row index" for level in frame.index.names], allow_duplicates=True)
    for leaf in meta.schema:
        if leaf.physical_type == "INT96" and leaf.path in frame and frame[leaf.path].dt.tz is None:
            frame[leaf.path] = frame[leaf.path].dt.tz_localize("UTC")  # this type has no other zone
    return frame, unread


def _check_parquet(name: str, data: bytes, meta: pq.FileMetaData) -> None:
    """Refuse a file that would unpack past the limits.

    A text is stored once however often it occurs, so its copies are measured before they are made.
    """
    check_size(name, meta.num_rows, meta.num_columns)
    groups = [meta.row_group(number) for number in range(meta.num_row_groups)]
    chunks = [(leaf, group.column(number)) for group in groups for number, leaf in enumerate(meta.schema)]
    size = sum(chunk.num_values * max(8, leaf.length) for leaf, chunk in chunks)
    _check_unpacked(name, max(size, sum(group.total_byte_size for group in groups)))
    texts = {leaf.path for leaf in meta.schema if leaf.physical_type == "BYTE_ARRAY"}
    deltas = texts & {leaf.path for leaf, chunk in chunks if "DELTA" in " ".join(chunk.encodings)}
    file = pq.ParquetFile(io.BytesIO(data), read_dictionary=list(texts - deltas))
    for paths, rows in ((texts - deltas, 2**16), (deltas, 256)):  # deltas can only be measured by unpacking them
        if not paths:
            continue
        for batch in file.iter_batches(rows, columns=list(paths)):
            size += sum(map(_copied_bytes, batch.columns))
            _check_unpacked(name, size)
            batch.validate(full=True)  # the reader takes it on trust that text is UTF-8


def _copied_bytes(array: pa.Array) -> int:
    """Return the bytes that the array would take with each of its texts written out."""
    if pa.types.is_struct(array.type):
        return sum(map(_copied_bytes, array.flatten()))
    if pa.types.is_dictionary(array.type):
        return int(pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0)
    return _copied_bytes(array.values) if pa.types.is_nested(array.type) else int(array.nbytes)
