"""Map files, each as a table with geometry and the names of its parts that the table leaves out.

geopandas is slow to import and most files don't need it, so it is imported on use.
"""

import io
import json
import re
import sqlite3
import sys
import warnings
import zipfile
from contextlib import closing
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyproj

from riskcore.core import errors
from riskcore.core.errors import InputError
from riskcore.core.stats import counted, listed

if TYPE_CHECKING:
    from geopandas import GeoSeries

Contents: TypeAlias = tuple[pd.DataFrame, list[str]]  # a file's table, and words for the parts that it leaves out

# Whole numbers beside a null would otherwise become floats, and dates Python objects.
FROM_ARROW: dict[str, Any] = {
    "types_mapper": lambda kind: pd.ArrowDtype(kind) if pa.types.is_integer(kind) else None,
    "date_as_object": False,
}
ROUTE = "geometry route"  # the heading of a map file's lines
_SHAPE = "riskcore shape"  # a name that no property has
_SHAPEFILE_PARTS = (".shp", ".shx", ".dbf", ".prj", ".cpg")
_SHAPEFILE_SIDECARS = (".sbn", ".sbx", ".qix", ".qpj", ".qmd", ".shp.xml", ".ds_store")
_GEOPACKAGE_TABLES = (
    r"sqlite_\w+|rtree_.+|gpkg_(contents|spatial_ref_sys|geometry_columns|ogr_contents|extensions|tile_matrix(_set)?"
    r"|metadata(_reference)?|data_columns|data_column_constraints)"
)
# GDAL reads these on opening a file, and so would run whatever a view or a virtual table says.
_COMPUTED_GEOPACKAGE_TABLES = (
    "SELECT name FROM sqlite_master WHERE name LIKE 'gpkg%' AND type IN ('table', 'view') AND NOT rootpage"
)
# GDAL offers a file to each of its drivers in turn, and pyogrio can't name the one to use. Some drivers follow a path
# or an address that they find anywhere in the text that a file begins with. That text ends at the first zero byte, so
# each signature here runs as far as one.
_SIGNATURES = {
    "PMTiles": rb"PMTiles\x03.[\0-\x3f]\0{6}",  # the root directory's offset, which is under 16,384
    "OSM": rb"\0\0\0.\n\tOSMHeader",
    "GPKG": rb"SQLite format 3\0.{52}GP",
    "ESRI Shapefile": rb"PK\x03\x04.\0",  # only ever an archive that `shapefile` has written
}
_GEOPACKAGE_VERSION = (10300).to_bytes(4)


def driver_of(data: bytes) -> str | None:
    """Return the GDAL driver that will take this file. With None, the file must not be handed to GDAL."""
    return next((driver for driver, start in _SIGNATURES.items() if re.match(start, data, re.DOTALL)), None)


def is_map(frame: pd.DataFrame) -> bool:
    """Return whether the frame is a GeoDataFrame. None can exist before geopandas is imported."""
    if "geopandas" not in sys.modules:
        return False
    import geopandas

    return isinstance(frame, geopandas.GeoDataFrame)


def on_earth(shapes: "GeoSeries") -> bool:
    """Return whether the shapes have a coordinate system that places them on Earth."""
    return shapes.crs is not None and (shapes.crs.is_geographic or shapes.crs.is_projected)


def in_degrees(shapes: "GeoSeries") -> "GeoSeries":
    pyproj.network.set_network_enabled(False)  # PROJ would fetch grids for the area that the data covers
    return shapes.to_crs(4326)


def coordinates(column: pd.Series, main: bool) -> tuple[list[pd.Series], list[str]]:
    """Return a column of shapes as two columns of numbers, and words for what those leave out.

    `main` says whether it is the table's own geometry.
    """
    import geopandas
    import shapely

    shapes = geopandas.GeoSeries(column)
    if on_earth(shapes):
        shapes = in_degrees(shapes)
    is_point = shapes.geom_type.isin(["Point", "MultiPoint"]) & ~shapes.is_empty
    points = shapely.get_geometry(shapes.where(is_point).to_numpy(), 0)
    left_out = {
        "the further points of {}": (is_point & (shapes.count_geometries() > 1)).sum(),
        "the lines or areas of {}": (shapes.count_coordinates() > 0).sum() - is_point.sum(),
        "the height of {}": np.count_nonzero(np.nan_to_num(shapely.get_z(points))),
    }
    stem = column.name
    if main:
        stem = "geometry"
    elif stem == "geometry":
        stem = "second geometry"
    x, y = ("x", "y") if main and not on_earth(shapes) else ("lon", "lat")
    axes = [pd.Series(shapely.get_x(points), name=f"{stem} {x}"), pd.Series(shapely.get_y(points), name=f"{stem} {y}")]
    return axes, [words.format(counted(count, "feature")) for words, count in left_out.items() if count]


def routes(column: pd.Series) -> pd.Series | None:
    """Return a column of shapes as WKT, if most of them are lines or have several points. Otherwise return None."""
    import geopandas

    shapes = geopandas.GeoSeries(column)
    has_ends = ~shapes.geom_type.isin(["Polygon", "MultiPolygon"]) & (shapes.count_coordinates() > 1)
    if not has_ends.mean() > 0.5:
        return None
    return (in_degrees(shapes) if on_earth(shapes) else shapes).to_wkt(rounding_precision=-1).rename(ROUTE)


def geojson(document: dict[str, Any]) -> Contents:
    """Read a feature or a collection of them. GDAL is not used, so every member is accounted for."""
    import geopandas
    from shapely.geometry import shape

    features = [document] if document["type"] == "Feature" else document["features"]
    frame = pd.DataFrame([feature.get("properties") or {} for feature in features], dtype=object)
    if any("id" in feature for feature in features):
        ids = pd.Series([feature.get("id") for feature in features], dtype=object)
        frame.insert(0, "feature id", ids, allow_duplicates=True)
    frame[_SHAPE] = [shape(feature["geometry"]) if feature["geometry"] else feature["geometry"] for feature in features]
    crs = (document.get("crs") or {}).get("properties", {}).get("name", 4326)
    unread = []
    if foreign := _foreign_members(document, features):
        noun = "members" if len(foreign) > 1 else "member"
        unread.append(f"the GeoJSON {noun} {listed(map(repr, foreign), 5)}")
    return geopandas.GeoDataFrame(frame, geometry=_SHAPE, crs=crs), unread


def _foreign_members(document: dict[str, Any], features: list[dict[str, Any]]) -> list[str]:
    """Return the names of the members that are not read. A box that only repeats its point holds nothing."""
    members = set() if document["type"] == "Feature" else document.keys() - {"features", "name", "bbox"}
    for feature in features:
        geometry = feature["geometry"] or {}
        read = {"id", "properties", "geometry"}
        if feature.get("bbox") == 2 * geometry.get("coordinates", []):
            read.add("bbox")
        members |= feature.keys() - read
        members |= geometry.keys() - {"coordinates", "geometries"}
    return sorted(members - {"type", "crs"})


def geoparquet(data: bytes, meta: pq.FileMetaData) -> Contents:
    import geopandas

    frame = geopandas.read_parquet(io.BytesIO(data), to_pandas_kwargs=FROM_ARROW)
    unread = []
    if covering := json.loads(meta.metadata[b"geo"])["columns"][frame.active_geometry_name].get("covering"):
        name = covering["bbox"]["xmin"][0]  # geopandas leaves this column out
        boxes = pq.read_table(io.BytesIO(data), columns=[name]).flatten().to_pandas()
        corners = boxes[[f"{name}.{corner}" for corner in ("xmin", "ymin", "xmax", "ymax")]]
        if not np.allclose(corners, frame.bounds, rtol=3e-7, equal_nan=True):
            unread.append(f"the column '{name}', whose boxes are not those of the points")
    return frame, unread


def shapefile(name: str, data: bytes) -> Contents:
    """Read the one shapefile in a zip. GDAL is given a new archive, with only that file's parts."""
    archive = zipfile.ZipFile(io.BytesIO(data))
    files = [member for member in archive.namelist() if not member.endswith("/")]
    members = [member for member in files if not PurePosixPath(member).name.startswith("._")]  # macOS adds those
    layers = [member for member in members if member.lower().endswith(".shp")]
    if len(layers) != 1:
        raise InputError(f"{name} holds {counted(len(layers), 'shapefile')}. Zip the one to assess on its own.")
    paths = [layers[0][:-4].lower() + suffix for suffix in _SHAPEFILE_PARTS]
    used = {member[-4:].lower(): member for member in members if member.lower() in paths}
    parts = {suffix: archive.read(member) for suffix, member in used.items()}
    others = [member for member in members if member not in used.values()]
    unread = [f"the file '{member}'" for member in others if not member.lower().endswith(_SHAPEFILE_SIDECARS)]
    if not parts[".shp"].startswith(b"\0\0\x27\x0a") or ".shx" not in parts:
        raise ValueError("not a shapefile")
    flat = io.BytesIO()
    with zipfile.ZipFile(flat, "w") as copy:
        for suffix, content in parts.items():
            copy.writestr(f"layer{suffix}", content)
    frame = _layer(flat.getvalue(), "ESRI Shapefile", "layer")
    rows_in_dbf = int.from_bytes(parts.get(".dbf", b"")[4:8], "little")
    if rows_in_dbf > len(frame):
        unread.append("the rows of its .dbf that are marked as deleted or have no shape")
    return frame, unread


def geopackage(name: str, data: bytes) -> Contents:
    """Read the one layer of a GeoPackage, once SQLite has shown that GDAL would run nothing in it."""
    if driver_of(data) != "GPKG":
        raise ValueError("not a GeoPackage")
    data = _with_plain_header(data)
    with closing(sqlite3.connect(":memory:")) as database:
        database.deserialize(data)
        tables = dict(database.execute("SELECT name, rootpage FROM sqlite_master WHERE type = 'table'"))
        computed = database.execute(_COMPUTED_GEOPACKAGE_TABLES).fetchall()
        if computed or not tables["gpkg_contents"]:
            raise ValueError("not a GeoPackage")
        kinds = dict(database.execute("SELECT table_name, data_type FROM gpkg_contents"))
    user_tables = [table for table in tables if table in kinds or not re.fullmatch(_GEOPACKAGE_TABLES, table)]
    stored = [table for table in user_tables if tables[table]]  # a virtual table may point at another file
    layers = [table for table in stored if kinds.get(table) == "features"] or stored
    if len(layers) != 1:
        raise InputError(f"{name} holds {len(layers)} map layers. Save the one to assess as a file of its own.")
    return _layer(data, "GPKG", layers[0]), [f"the table '{table}'" for table in user_tables if table != layers[0]]


def _with_plain_header(data: bytes) -> bytes:
    """Return the GeoPackage marked with a version that GDAL knows, and as not in write-ahead mode.

    GDAL leaves an unknown version to its SQLite driver, whose tables can point at other files.
    A database in memory cannot be in write-ahead mode.
    """
    header = bytearray(data[:72])
    header[18:20] = b"\1\1"
    header[60:64] = _GEOPACKAGE_VERSION
    header[68:72] = b"GPKG"
    return bytes(header) + data[72:]


def _layer(data: bytes, driver: str, layer: str) -> pd.DataFrame:
    """Return one layer of a file, as a table with any geometry."""
    import geopandas
    import pyogrio

    if driver_of(data) != driver:
        raise ValueError("another format")
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # a file in memory has no name
        about = pyogrio.read_info(data, layer)
        if about["driver"] != driver:
            raise ValueError("another format")
        errors.check_limit(about["features"], errors.MAX_ROWS, "features in one layer", "Split the file.")
        meta, table = pyogrio.read_arrow(data, layer, return_fids=driver == "GPKG")
    if driver == "GPKG" and np.array_equal(table[0], np.arange(len(table)) + 1):
        table = table.remove_column(0)
    if not meta["geometry_type"]:
        return table.to_pandas(**FROM_ARROW)
    shapes = meta["geometry_name"] or "wkb_geometry"
    frame = table.drop_columns(shapes).to_pandas(**FROM_ARROW).reindex(pd.RangeIndex(len(table)))
    frame[_SHAPE] = geopandas.GeoSeries.from_wkb(table[shapes].to_numpy(), crs=meta["crs"])
    return geopandas.GeoDataFrame(frame, geometry=_SHAPE)
