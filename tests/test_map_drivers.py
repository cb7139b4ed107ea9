"""A map file is opened by its own format's driver alone, so it can't make GDAL read anything else."""

import io
import sqlite3
import zipfile
from contextlib import closing

import geopandas
import pyogrio
import pytest
import shapely

from riskcore.core.errors import InputError
from riskcore.io.streets import read_streets

ROADS = geopandas.GeoDataFrame({"kind": ["major_road"]}, geometry=[shapely.LineString([(1, 1), (1.01, 1)])], crs=4326)
OSM_START = b"\0\0\0\r\n\tOSMHeader"


@pytest.fixture
def virtual_file(tmp_path):
    """What tells GDAL to read another local file."""
    ROADS.to_file(other := tmp_path / "other.geojson", layer="roads")
    layer = f'<OGRVRTLayer name="roads"><SrcDataSource>{other}</SrcDataSource></OGRVRTLayer>'
    return f"<OGRVRTDataSource>{layer}</OGRVRTDataSource>".encode()


@pytest.fixture
def drivers(monkeypatch):
    """The driver that took each file that was handed to GDAL, or None where none could."""
    taken, list_layers, read_info = [], pyogrio.list_layers, pyogrio.read_info

    def watched(read):
        def reading(data, *args, **options):
            try:
                taken.append(read_info(data, list_layers(data)[0][0])["driver"])
            except Exception:
                taken.append(None)
            return read(data, *args, **options)

        return reading

    for name in ("list_layers", "read_info", "read_arrow", "read_dataframe"):
        monkeypatch.setattr(pyogrio, name, watched(getattr(pyogrio, name)))
    return taken


def geopackage(folder, *statements):
    ROADS.to_file(path := folder / "roads.gpkg", layer="roads")
    with closing(sqlite3.connect(path)) as database:
        database.executescript(";".join(statements))
    return path.read_bytes()


@pytest.mark.parametrize("name", ["city.pmtiles", "city.osm.pbf"])
@pytest.mark.parametrize("start", [b"", b"PMTiles\x03", b"PMTiles\x03\x7f", b"PMTiles\x03" + b" " * 119])
def test_a_virtual_file_behind_the_magic_bytes_never_reaches_gdal(name, start, virtual_file, drivers):
    with pytest.raises(InputError, match="is not an OpenStreetMap extract"):
        read_streets(name, start + virtual_file)
    assert drivers == []


@pytest.mark.parametrize("start", [b"PMTiles\x03\x7f" + bytes(7), OSM_START])
def test_a_virtual_file_behind_a_true_header_is_not_followed(start, virtual_file, drivers):
    with pytest.raises(InputError):
        read_streets("city.pbf", start + virtual_file)
    assert set(drivers) <= {None, "PMTiles", "OSM"}


@pytest.mark.parametrize("pragma", [f"application_id = {int.from_bytes(b'GPxx')}", "user_version = 7"])
def test_a_geopackage_of_an_unknown_version_is_not_left_to_the_sqlite_driver(pragma, tmp_path, drivers):
    assert len(read_streets("roads.gpkg", geopackage(tmp_path, f"PRAGMA {pragma}")).features) == 1
    assert set(drivers) == {"GPKG"}


@pytest.mark.parametrize("table", ["gpkg_spatial_ref_sys", "gpkg_geometry_columns"])
def test_a_geopackage_that_lacks_its_own_tables_is_not_left_to_the_sqlite_driver(table, tmp_path, drivers):
    with pytest.raises(InputError):
        read_streets("roads.gpkg", geopackage(tmp_path, f"DROP TABLE {table}"))
    assert set(drivers) <= {None, "GPKG"}


def test_a_geopackage_whose_own_tables_are_computed_never_reaches_gdal(tmp_path, drivers):
    view = "CREATE VIEW GPKG_extensions AS SELECT * FROM roads"
    with pytest.raises(InputError):
        read_streets("roads.gpkg", geopackage(tmp_path, "DROP TABLE gpkg_extensions", view))
    assert drivers == []


@pytest.mark.parametrize("part", ["roads.shp", "roads.shx", "roads.dbf", "roads.prj", "roads.vrt"])
def test_a_virtual_file_among_a_shapefiles_parts_is_not_followed(part, tmp_path, virtual_file, drivers):
    ROADS.to_file(tmp_path / "roads.shp")
    parts = {path.name: path.read_bytes() for path in tmp_path.glob("roads.*")}
    parts[part] = parts.get(part, b"")[:4] + virtual_file
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as zipped:
        for name, content in parts.items():
            zipped.writestr(name, content)
    try:
        read_streets("roads.zip", archive.getvalue())
    except InputError:
        assert part != "roads.vrt"
    assert set(drivers) <= {None, "ESRI Shapefile"}


def test_an_outline_with_no_shape_is_refused():
    empty = b'{"type": "FeatureCollection", "features": [{"type": "Feature", "properties": {}, "geometry": null}]}'
    with pytest.raises(InputError, match="holds no shapes"):
        read_streets("roads.geojson", empty)
