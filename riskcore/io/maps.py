"""Map files, each as a table with geometry and the names of its parts that the table leaves out.

geopandas is slow to import and most files don't need it, so it is imported on use.
"""

import io
import json
import re
import sqlite3
import warnings
import zipfile
from contextlib import closing
from pathlib import PurePosixPath
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyproj

from riskcore.core import errors
from riskcore.core.errors import InputError
from riskcore.core.stats import counted, listed

# Whole numbers beside a null would otherwise become floats, and dates Python objects.
FROM_ARROW: dict[str, Any] = {
    "types_mapper": lambda kind: pd.ArrowDtype(kind) if pa.types.is_integer(kind) else None,
    "date_as_object": False,
}
_SHAPE = "riskcore shape"  # a name that no property has
_SHAPEFILE_PARTS = (".shp", ".shx", ".dbf", ".prj", ".cpg")
_SHAPEFILE_AIDS = (".sbn", ".sbx", ".qix", ".qpj", ".qmd", ".shp.xml", ".ds_store")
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
    """The GDAL driver that will take this file. With None, the file must not be handed to GDAL."""
    return next((driver for driver, start in _SIGNATURES.items() if re.match(start, data, re.DOTALL)), None)


def on_earth(shapes: Any) -> bool:
    return shapes.crs is not None and (shapes.crs.is_geographic or shapes.crs.is_projected)


def in_degrees(shapes: Any) -> Any:
    pyproj.network.set_network_enabled(False)  # PROJ would fetch grids for the area that the data covers
    return shapes.to_crs(4326)


def coordinates(column: pd.Series, main: bool) -> tuple[list[pd.Series], list[str]]:
    """A column of shapes as two columns of numbers, and what those leave out."""
    import geopandas
    import shapely

    shapes = geopandas.GeoSeries(column)
    shapes = in_degrees(shapes) if on_earth(shapes) else shapes
    is_point = shapes.geom_type.isin(["Point", "MultiPoint"]) & ~shapes.is_empty
    points = shapely.get_geometry(shapes.where(is_point).to_numpy(), 0)
    left = {
        "the further points of {}": (is_point & (shapes.count_geometries() > 1)).sum(),
        "the lines or areas of {}": (shapes.count_coordinates() > 0).sum() - is_point.sum(),
        "the height of {}": np.count_nonzero(np.nan_to_num(shapely.get_z(points))),
    }
    stem = "geometry" if main else "second geometry" if column.name == "geometry" else column.name
    x, y = ("x", "y") if main and not on_earth(shapes) else ("lon", "lat")
    axes = [pd.Series(shapely.get_x(points), name=f"{stem} {x}"), pd.Series(shapely.get_y(points), name=f"{stem} {y}")]
    return axes, [words.format(counted(count, "feature")) for words, count in left.items() if count]


def geojson(document: dict[str, Any]) -> tuple[Any, list[str]]:
    import geopandas
    from shapely.geometry import shape

    features = [document] if document["type"] == "Feature" else document["features"]
    frame = pd.DataFrame([feature.get("properties") or {} for feature in features], dtype=object)
    if any("id" in feature for feature in features):
        ids = pd.Series([feature.get("id") for feature in features], dtype=object)
        frame.insert(0, "feature id", ids, allow_duplicates=True)
    members = set() if document["type"] == "Feature" else document.keys() - {"features", "name", "bbox"}
    for feature in features:
        geometry = feature["geometry"] or {}
        own_box = feature.get("bbox") == 2 * geometry.get("coordinates", [])
        members |= feature.keys() - {"id", "properties", "geometry", "bbox" if own_box else None}
        members |= geometry.keys() - {"coordinates", "geometries"}
    frame[_SHAPE] = [feature["geometry"] and shape(feature["geometry"]) for feature in features]
    crs = (document.get("crs") or {}).get("properties", {}).get("name", 4326)
    foreign = sorted(members - {"type", "crs"})
    unread = [f"the GeoJSON member{'s' if foreign[1:] else ''} {listed(map(repr, foreign), 5)}"] if foreign else []
    return geopandas.GeoDataFrame(frame, geometry=_SHAPE, crs=crs), unread


def geoparquet(data: bytes, meta: Any) -> tuple[Any, list[str]]:
    import geopandas

    frame, unread = geopandas.read_parquet(io.BytesIO(data), to_pandas_kwargs=FROM_ARROW), []
    if covering := json.loads(meta.metadata[b"geo"])["columns"][frame.active_geometry_name].get("covering"):
        name = covering["bbox"]["xmin"][0]  # geopandas leaves this column out
        boxes = pq.read_table(io.BytesIO(data), columns=[name]).flatten().to_pandas()
        corners = boxes[[f"{name}.{corner}" for corner in ("xmin", "ymin", "xmax", "ymax")]]
        if not np.allclose(corners, frame.bounds, rtol=3e-7, equal_nan=True):
            unread.append(f"the column '{name}', whose boxes are not those of the points")
    return frame, unread


def shapefile(name: str, data: bytes) -> tuple[Any, list[str]]:
    archive = zipfile.ZipFile(io.BytesIO(data))
    members = [m for m in archive.namelist() if not m.endswith("/") and not PurePosixPath(m).name.startswith("._")]
    layers = [member for member in members if member.lower().endswith(".shp")]
    if len(layers) != 1:
        raise InputError(f"{name} holds {counted(len(layers), 'shapefile')}. Zip the one to assess on its own.")
    paths = [layers[0][:-4].lower() + suffix for suffix in _SHAPEFILE_PARTS]
    used = {member[-4:].lower(): member for member in members if member.lower() in paths}
    parts = {suffix: archive.read(member) for suffix, member in used.items()}
    unread = [f"the file '{m}'" for m in members if m not in used.values() and not m.lower().endswith(_SHAPEFILE_AIDS)]
    if not parts[".shp"].startswith(b"\0\0\x27\x0a") or ".shx" not in parts:
        raise ValueError("not a shapefile")
    with zipfile.ZipFile(flat := io.BytesIO(), "w") as copy:
        for suffix, content in parts.items():
            copy.writestr(f"layer{suffix}", content)
    frame = _layer(flat.getvalue(), "ESRI Shapefile", "layer")
    if int.from_bytes(parts.get(".dbf", b"")[4:8], "little") > len(frame):
        unread.append("the rows of its .dbf that are marked as deleted or have no shape")
    return frame, unread


def geopackage(name: str, data: bytes) -> tuple[Any, list[str]]:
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
    own = [table for table in tables if table in kinds or not re.fullmatch(_GEOPACKAGE_TABLES, table)]
    stored = [table for table in own if tables[table]]  # a virtual table may point at another file
    layers = [table for table in stored if kinds.get(table) == "features"] or stored
    if len(layers) != 1:
        raise InputError(f"{name} holds {len(layers)} map layers. Save the one to assess as a file of its own.")
    return _layer(data, "GPKG", layers[0]), [f"the table '{table}'" for table in own if table != layers[0]]


def _with_plain_header(data: bytes) -> bytes:
    """A GeoPackage marked with a version that GDAL knows, and as not in write-ahead mode.

    GDAL leaves an unknown version to its SQLite driver, whose tables can point at other files.
    A database in memory cannot be in write-ahead mode.
    """
    header = bytearray(data[:72])
    header[18:20] = b"\1\1"
    header[60:64] = _GEOPACKAGE_VERSION
    header[68:72] = b"GPKG"
    return bytes(header) + data[72:]


def _layer(data: bytes, driver: str, layer: str) -> Any:
    """One layer of a file, as a table with any geometry."""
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
