"""Every part of a file is read, refused or named, and typed values keep their types."""

import datetime
import gzip
import io
import json
import sqlite3
import zipfile
from decimal import Decimal

import geopandas
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyproj
import pytest
import shapely
from makers import payments, read

import riskcore
from riskcore import InputError
from riskcore.io.files import decode, open_sheet

POINT = {"type": "Point", "coordinates": [-0.1, 51.5]}
FEATURE = {"type": "Feature", "properties": {"age": 34}, "geometry": POINT}
PLACES = geopandas.GeoDataFrame({"age": [34, 35]}, geometry=shapely.points([(-0.1, 51.5), (-0.2, 51.6)]), crs=4326)
LONG = [2**62 + 1, None, 2**62 + 2]


def collection(*features, **members):
    return json.dumps({"type": "FeatureCollection", "features": features, **members}).encode()


def workbook(*rows, change=lambda book: None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    change(book)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def parquet(columns, **options):
    pq.write_table(pa.table(columns), buffer := io.BytesIO(), **options)
    return buffer.getvalue()


def geopackage(folder, *statements, frame=PLACES, **options):
    frame.to_file(path := folder / "a.gpkg", layer="places", SPATIAL_INDEX="NO", **options)
    database = sqlite3.connect(path)
    database.executescript(";".join(statements))
    database.close()
    return path.read_bytes()


def shapefile(folder):
    PLACES.to_file(folder / "a.shp")
    return {part.name: part.read_bytes() for part in folder.iterdir()}


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


NOWHERE = FEATURE | {"geometry": None}


@pytest.mark.parametrize(
    ("content", "unread"),
    [
        (collection(FEATURE, name="places"), ()),
        (json.dumps(FEATURE).encode(), ()),
        (collection(FEATURE | {"bbox": [-0.1, 51.5, -0.1, 51.5]}), ()),
        (collection(FEATURE | {"bbox": [-0.2, 51.4, -0.2, 51.4]}), ("the GeoJSON member 'bbox'",)),
        (collection(FEATURE | {"owner": "Ann"}, key=[1]), ("the GeoJSON members 'key', 'owner'",)),
        (collection(FEATURE | {"geometry": POINT | {"was": [0, 1]}}), ("the GeoJSON member 'was'",)),
        (collection(FEATURE | {"geometry": POINT | {"coordinates": [-0.1, 51.5, 7]}}), ("the height of 1 feature",)),
        (
            collection(FEATURE | {"geometry": {"type": "MultiPoint", "coordinates": [[-0.1, 51.5], [1, 2]]}}, NOWHERE),
            ("the further points of 1 feature",),
        ),
        (
            collection(FEATURE, FEATURE | {"geometry": {"type": "LineString", "coordinates": [[1, 1], [1, 2]]}}),
            ("the lines or areas of 1 feature",),
        ),
    ],
    ids=range(9),
)
def test_geojson_names_what_is_left_out(content, unread):
    assert open_sheet("a.geojson", content).unread == unread
    points = read(content, "points", "a.geojson")
    assert (list(points.positions.x), list(points.attributes["age"])) == ([-0.1], ["34"])


def test_feature_ids_and_a_property_called_geometry_are_columns():
    content = collection(FEATURE | {"id": "NHS-1", "properties": {"geometry": "a", "geometry lon": 5}})
    assert open_sheet("a.geojson", content).cells.iloc[0].to_dict() == {
        "feature id": "NHS-1",
        "geometry": "a",
        "geometry lon (2)": 5,
        "geometry lon": -0.1,
        "geometry lat": 51.5,
    }


@pytest.mark.parametrize("state", ["visible", "hidden", "veryHidden"])
def test_other_sheets_and_comments_are_named(state):
    def change(book):
        book.create_sheet("Empty")
        (names := book.create_sheet("Names", 0)).append(["Ann", "Smith"])
        names.sheet_state = state
        book["Sheet"]["A2"].comment = openpyxl.comments.Comment("Ann's house", "me")
        book.active = 1

    sheet = open_sheet("a.xlsx", workbook(["lat", "lon"], [51.5, -0.1], change=change))
    assert sheet.unread == ("the comments on its cells", "the sheet 'Names'")
    assert list(sheet.cells) == ["lat", "lon"]


def test_a_geopackage_names_its_other_tables_and_keeps_a_telling_fid(tmp_path):
    sheet = open_sheet("a.gpkg", geopackage(tmp_path, "CREATE TABLE names (n)", "UPDATE places SET fid = fid + 70"))
    assert (sheet.unread, list(sheet.cells["fid"])) == (("the table 'names'",), [71, 72])


def test_a_fid_that_only_counts_is_no_column(tmp_path):
    sheet = open_sheet("a.gpkg", geopackage(tmp_path, "PRAGMA journal_mode = WAL", FID="riskcore_row"))
    assert (sheet.unread, list(sheet.cells)) == ((), ["age", "geometry lon", "geometry lat"])


def test_a_geopackage_with_no_coordinate_system_is_in_local_metres(tmp_path):
    frame = geopandas.GeoDataFrame(geometry=shapely.points([(100, 200)]), crs=3857)
    changes = [f"UPDATE {table} SET srs_id = -1" for table in ("gpkg_contents", "gpkg_geometry_columns")]
    positions = read(geopackage(tmp_path, *changes, frame=frame), "points", "a.gpkg").positions
    assert (positions.x[0], positions.y[0], positions.geographic) == (100, 200, False)


def test_a_zip_holds_one_shapefile_and_its_other_files_are_named(tmp_path):
    parts = shapefile(tmp_path)
    assert open_sheet("a.zip", zipped(parts | {"__MACOSX/._a.shp": b""})).unread == ()
    extra_files = {"key.csv": b"1,Ann", "old/a.dbf": parts["a.dbf"]}
    assert open_sheet("a.zip", zipped(parts | extra_files)).unread == ("the file 'key.csv'", "the file 'old/a.dbf'")
    with pytest.raises(InputError, match="holds 2 shapefiles"):
        open_sheet("a.zip", zipped(parts | {f"old/{name}": part for name, part in parts.items()}))


def test_rows_deleted_from_a_shapefile_are_named(tmp_path):
    parts = shapefile(tmp_path)
    start = int.from_bytes(parts["a.dbf"][8:10], "little")
    parts["a.dbf"] = parts["a.dbf"][:start] + b"*" + parts["a.dbf"][start + 1 :]
    assert "marked as deleted" in open_sheet("a.zip", zipped(parts)).unread[0]


def test_another_format_under_a_map_files_name_is_not_opened(tmp_path):
    parts = shapefile(tmp_path)
    for name, content in [
        ("a.zip", zipped({"a.shp": collection(FEATURE)})),
        ("a.zip", zipped(parts | {"a.shp": collection(FEATURE)})),
        ("a.gpkg", collection(FEATURE)),
        ("a.gpkg", geopackage(tmp_path, "PRAGMA application_id = 0")),
    ]:
        with pytest.raises(InputError, match="cannot be opened"):
            open_sheet(name, content)


@pytest.mark.parametrize(("name", "content"), [("a.csv", b"lat,lon\n51,1\n"), ("a.geojson", collection(FEATURE))])
def test_proj_is_kept_off_the_network(name, content):
    pyproj.network.set_network_enabled(True)  # degrees to degrees needs no grid, so nothing could be fetched
    read(content, "points", name)
    assert not pyproj.network.is_network_enabled()


def test_a_second_geometry_is_a_position_and_a_covering_box_is_not():
    frame = PLACES.assign(home=PLACES.geometry.translate(1, 1).to_crs(3857))
    frame.to_parquet(buffer := io.BytesIO(), write_covering_bbox=True)
    sheet = open_sheet("a.parquet", buffer.getvalue())
    assert sheet.unread == ()
    assert sheet.cells.iloc[0].to_dict() == pytest.approx(
        {"age": 34, "geometry lon": -0.1, "geometry lat": 51.5, "home lon": 0.9, "home lat": 52.5}
    )
    table = pq.read_table(buffer)
    table = table.set_column(table.column_names.index("bbox"), "bbox", table["bbox"].take([1, 0]))
    assert "'bbox'" in open_sheet("a.parquet", parquet(table)).unread[0]


def test_a_stored_row_index_is_a_column():
    frame = pd.DataFrame({"x": [1, 2, 3], "y": 1})
    assert list(open_sheet("a.parquet", frame.to_parquet()).cells) == ["x", "y"]
    assert list(open_sheet("a.parquet", frame.iloc[[2, 0, 1]].to_parquet()).cells["row index"]) == [2, 0, 1]


@pytest.mark.parametrize("form", ["parquet", "dictionary", "decimal", "geoparquet", "geojson", "gpkg"])
def test_long_identifiers_beside_a_null_stay_apart(form, tmp_path):
    frame = geopandas.GeoDataFrame({"id": pd.array(LONG, "Int64")}, geometry=shapely.points([(1, 2)] * 3), crs=4326)
    place = {"lat": [1] * 3, "lon": [2] * 3}
    if form == "geoparquet":
        frame.to_parquet(buffer := io.BytesIO())
    name, write = {
        "parquet": ("a.parquet", lambda: parquet({"id": LONG, **place})),
        "dictionary": ("a.parquet", lambda: parquet({"id": pa.array(LONG).dictionary_encode(), **place})),
        "decimal": ("a.parquet", lambda: parquet({"id": [n and Decimal(n) for n in LONG], **place})),
        "geoparquet": ("a.parquet", lambda: buffer.getvalue()),
        "geojson": ("a.geojson", lambda: collection(*(FEATURE | {"properties": {"id": n}} for n in LONG))),
        "gpkg": ("a.gpkg", lambda: geopackage(tmp_path, frame=frame)),
    }[form]
    ids = read(write(), "points", name).ids
    assert (list(ids.categories), list(ids.codes)) == ([str(LONG[0]), str(LONG[2])], [0, -1, 1])


def test_identifiers_that_were_rounded_already_stop_a_pass():
    assert "rounded" in read("supplier,buyer\n4.61169E+18,a\n", "ledger").intake.doubts[0]
    rounded = pd.DataFrame({"supplier": [float(2**62)], "buyer": "a"})
    assert "rounded" in read(rounded.to_parquet(), "ledger", "a.parquet").intake.doubts[0]


def test_a_workbooks_numbers_have_no_separator():
    rows = [["a", "b", 12.345, datetime.date(2024, 3, 4)], [7, "b", "1.234,5", "13/03/2024"], ["Total", None, 1246.845]]
    ledger = read(workbook(["supplier", "buyer", "amount", "date"], *rows), "ledger", "a.xlsx", decimal=",")
    assert (list(ledger.amount), list(ledger.suppliers), list(ledger.day)) == (
        [12.345, 1234.5],
        ["a", "7"],
        [19786, 19795],
    )


def test_a_workbooks_date_and_time_cells_are_one_moment():
    row = ["a", 1, 1, datetime.date(2024, 6, 1), datetime.time(8, 15)]
    assert read(workbook(["subject", "x", "y", "date", "time"], row), "traces", "a.xlsx").time[0] == 1717229700


def test_int96_is_an_instant():
    table = {"subject": ["a"], "x": [1], "y": [1], "time": [datetime.datetime(2024, 6, 1, 8, 15)]}
    content = parquet(table, use_deprecated_int96_timestamps=True, store_schema=False)
    assert read(content, "traces", "a.parquet", timezone="America/New_York").time[0] == 1717229700


@pytest.mark.parametrize("date", [pa.date32(), pa.timestamp("ms"), pa.timestamp("us", "Europe/Paris")], ids=str)
def test_arrow_columns_give_the_same_figures_through_the_python_functions(date):
    plain = payments()
    typed = pa.table(
        {
            "supplier": pa.array([b"\xff" + name.encode() for name in plain["supplier"]]),
            "buyer": pa.array(list(plain["buyer"])).dictionary_encode(),
            "date": pa.array(pd.to_datetime(plain["date"])).cast(date),
            "amount": [Decimal(str(amount)) for amount in plain["amount"]],
        }
    )
    for frame in (typed.to_pandas(types_mapper=pd.ArrowDtype), typed.to_pandas()):
        assert riskcore.supplier_gate(frame).figures["rounds"] == riskcore.supplier_gate(plain).figures["rounds"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", ['title = "€ 5"', "ÅÄÖ,åäö\n", "€12.50\n" * 40])
def test_text_comes_back_as_it_was_saved(text, encoding):
    assert decode(text.encode(encoding), "a") == text


def test_bytes_that_are_not_text_are_refused():
    with pytest.raises(InputError, match="not text"):
        decode(b"lat,lon\0\1\x81", "a")


def far_cell(cell):
    return workbook(["lat", "lon"], [1, 2], change=lambda book: book.active.__setitem__(cell, 1))


def repeated_text(nest=lambda column: column):
    return parquet({"x": nest(pa.DictionaryArray.from_arrays(np.zeros(3000, "i4"), ["a" * 10**6]))}, store_schema=False)


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("a.csv", lambda: b"a," * 16_000 + b"\n" + b"1," * 16_000, "columns in a.csv: 16,000"),
        ("a.csv", lambda: b"lat,lon\n1,2\n" + b"x" * 2**22, "a line of over"),
        ("a.csv.gz", lambda: gzip.compress(b"," * 2**22), "a line of over"),
        ("a.csv", lambda: b'lat,lon\n1,"' + b"2\n" * 100_000, "row 2: .* 131,072 characters"),
        ("a.csv", lambda: b"a," * 900 + b"\n1" * 200_000, "cells"),
        ("a.parquet", lambda: parquet({str(n): [1] for n in range(1001)}), "columns"),
        ("a.parquet", repeated_text, "once unpacked"),
        (
            "a.parquet",
            lambda: repeated_text(lambda texts: pa.ListArray.from_arrays(range(3001), texts)),
            "once unpacked",
        ),
        ("a.xlsx", lambda: far_cell("A1048576"), "row 1,048,576"),
        ("a.xlsx", lambda: far_cell("XFD1048576"), "column XFD"),
    ],
)
def test_a_file_past_a_limit_is_refused_with_the_cause(name, make, cause):
    with pytest.raises(InputError, match=cause):
        open_sheet(name, make())


def test_thousands_of_empty_columns_are_no_obstacle():
    assert len(read("".join(f"{row}{',' * 16_382}\n" for row in ("lat,lon", "1,2")), "points")) == 1


@pytest.mark.parametrize("named", [None, {"lat": "north"}])
@pytest.mark.parametrize("rest", ["51.5,-0.1", "Customer", "2024-01-01"])
def test_a_file_with_no_header_is_told_so_without_quoting_it(rest, named):
    with pytest.raises(InputError, match="no header") as refusal:
        read(f"Ann Smith,Mill Lane,{rest}\nBob Jones,High Street,{rest}\n", "points", named=named)
    assert not any(cell in str(refusal.value) for cell in ("Smith", "Mill", rest))


def test_a_row_of_data_that_holds_usual_words_is_no_header():
    with pytest.raises(InputError, match="no header: row 1"):
        read("Ann Smith,Debit,Card,12.50,2024-01-01\n", "ledger")


@pytest.mark.parametrize("encoding", ["PLAIN", "DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
def test_parquet_text_is_read_in_every_encoding(encoding):
    content = parquet({"supplier": ["a", "b"], "buyer": ["c", "d"]}, use_dictionary=False, column_encoding=encoding)
    assert list(read(content, "ledger", "a.parquet").buyers) == ["c", "d"]


def test_parquet_text_that_is_not_utf_8_is_damage():
    content = parquet({"supplier": ["Acme"], "buyer": ["b"]}, compression=None).replace(b"Acme", b"Acm\xff")
    with pytest.raises(InputError, match="cannot be opened"):
        open_sheet("a.parquet", content)


def test_formulas_are_named_as_they_may_show_the_true_position():
    assert open_sheet("a.xlsx", workbook(["lat", "lon"], [1, "=51.5+0.001"])).unread == ("its formulas",)
