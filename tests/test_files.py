"""A file as people save it gives the same table as a clean one, or a message that names the cause."""

import gzip
import io
import zipfile

import geopandas
import numpy as np
import pandas as pd
import pytest
from makers import people, read

from riskcore import InputError
from riskcore.core import errors
from riskcore.io.files import read_bytes, sha256

CLEAN = (
    "supplier,buyer,date,amount\nCafé Nord,Police,2024-03-14,1234.5\nACME Ltd,Police,2024-04-20,-300\nACME "
    "Ltd,Parks,2024-04-21,20\n"
)
FRAME = pd.read_csv(io.StringIO(CLEAN))


def saved(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", CLEAN.encode("utf-8-sig")),
        ("a.csv", CLEAN.encode("utf-16")),
        ("a.csv", CLEAN.encode("cp1252")),
        ("a.csv", CLEAN.replace("\n", "\r\n")),
        ("a.csv", CLEAN.replace("\n", "\r")),
        ("a.csv", CLEAN.replace(",", ", ")),
        ("a.tsv", CLEAN.replace(",", "\t")),
        ("a.csv", "Spend, by month\n\n" + CLEAN.replace(",", ";").replace("1234.5", "1 234,50")),
        ("a.csv", "sep=;\n" + CLEAN.replace(",", ";")),
        ("a.csv", CLEAN.replace("amount\n", "amount,\n")),
        ("a.csv", CLEAN.replace("supplier,buyer", " SUPPLIER NAME ,Buyer")),
        ("a.csv", CLEAN.replace("\nACME", "\n\n,,,\nACME") + ",,,\n" * 50),
        ("a.csv", CLEAN.replace("\nACME Ltd,Parks", "\nSecond table\nsupplier,buyer,date,amount\nacme  ltd ,PARKS")),
        ("a.csv", CLEAN.replace("1234.5", '"£1,234.50"').replace("-300", "(300.00)")),
        ("a.csv", CLEAN + "Total,,,954.5\n"),
        ("a.csv", CLEAN + ",,Sum:,954.5\nAll amounts include VAT\n"),
        ("a.csv", CLEAN.replace("2024-03-14", "14/03/2024").replace("2024-04-20", "20-Apr-24")),
        ("a.csv", CLEAN.replace("2024-03-14", "3/14/24").replace("2024-04-20", "45402")),
        ("a.csv", CLEAN.replace("ACME Ltd,Parks", "\uff21CME\u00a0Ltd,Parks").replace(",20\n", ",\uff120\n")),
        ("a.csv.gz", gzip.compress(CLEAN.encode())),
        (
            "a.xlsx",
            saved(lambda to: FRAME.assign(date=pd.to_datetime(FRAME["date"])).to_excel(to, index=False, startrow=2)),
        ),
        ("a.parquet", saved(FRAME.to_parquet)),
    ],
    ids=lambda value: value if len(value) < 12 else "",
)
def test_every_spelling_gives_the_same_ledger(name, content):
    ledger = read(content, "ledger", name)
    assert list(ledger.suppliers) == ["Café Nord", "ACME Ltd", "ACME Ltd"]
    assert list(ledger.buyers.codes) == [1, 1, 0]
    assert list(ledger.amount) == [1234.5, -300, 20]
    assert list(ledger.month) == [650, 651, 651]


def test_every_row_is_accounted_for_by_its_number_in_the_file():
    intake = read(
        "Title\n" + CLEAN + "\nX,Parks,2024-01-13,#REF!\n#REF!,Parks,2024-01-13,5\nTotal,,,1\n", "ledger"
    ).intake
    assert (intake.read, intake.used) == (8, 3)
    assert {reason: list(rows) for reason, rows in intake.set_aside.items()} == {
        "above the header": [1],
        "empty": [6],
        "no usable amount in 'amount'": [7],
        "nothing usable in 'supplier'": [8],
        "a total, not a payment": [9],
    }


def test_accents_match_however_they_are_encoded_and_the_merge_is_noted():
    ledger = read(CLEAN + "Cafe\u0301 Nord,Police,2024-05-13,70\n", "ledger")
    assert len(ledger.suppliers.categories) == 2
    assert "merged 1 spelling" in ledger.intake.notes[0]


def test_a_firm_called_total_is_a_supplier():
    assert "Total" in read(CLEAN + "Total,Police,2024-05-13,70\n", "ledger").suppliers


@pytest.mark.parametrize(
    ("cells", "amounts"),
    [
        (["1.234,50", "1.234"], [1234.5, 1234]),
        (["1,234", "12.5"], [1234, 12.5]),
        (["1,234", "25,000"], [1234, 25000]),
        (["-£124,282.20", "300.00-", "−5", "1'200.00", "EUR 7"], [-124282.2, -300, -5, 1200, 7]),
        (["10k-40k", "<1k", "1m+", "10-40k", "minus 1 to 100"], [20000, 500, 2e6, 20000, -10]),
    ],
)
def test_amounts(cells, amounts):
    assert list(read(pd.DataFrame({"supplier": "s", "buyer": "b", "amount": cells}), "ledger").amount) == pytest.approx(
        amounts
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("supplier,buyer\n", "no rows"),
        ("who,buyer,amount\na,b,1\n", "no column for supplier.*who, buyer, amount"),
        ("supplier,amount\na,1\n", "no column for the buyer.*--one-buyer"),
        ("supplier,buyer,amount\na,b,1\nA, Ltd,b,2\n", "row 3 has more cells"),
        ('supplier,buyer,amount\na,b,1\n"c,b,2\n', "quotes"),
        ("supplier,buyer,amount\na,b,1.234\n", "column 'amount', row 2.*--decimal"),
        ("supplier,buyer,amount\na,b,many\n", "no usable amount.*no rows"),
        ("supplier,buyer,date\na,b,03/04/2021\na,b,03/05/2021\nc,b,03/04/2021\n", "row 2.*day first or month first"),
        ("supplier,buyer,date\na,b,13/04/2021\na,b,04/13/2021\n", "row 2 has the day first and row 3 the month"),
    ],
)
def test_bad_ledgers_name_the_file_and_the_cause(content, message):
    with pytest.raises(InputError, match=f"file.csv.*{message}"):
        read(content, "ledger")


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet", "a.gpkg", "a.zip", "a.geojson", "a.csv.gz"])
def test_a_damaged_file_is_named(name):
    with pytest.raises(InputError, match=f"{name}( cannot be opened|, line 1, character 1 is not valid JSON)"):
        read(CLEAN, "ledger", name)


def test_ambiguous_dates_are_a_question_only_where_they_change_the_result():
    dates = "supplier,buyer,date\na,b,03/04/2021\na,b,03/05/2021\n"
    assert list(read(dates, "ledger", day_first=True).month) == [615, 616]
    assert list(read(dates, "ledger", day_first=False).month) == [614, 614]
    assert "same figures" in read("supplier,buyer,date\na,b,03/04/2021\nc,b,03/04/2021\n", "ledger").intake.notes[0]


def times_of(cells, **layout):
    return read(pd.DataFrame({"subject": range(len(cells)), "x": 1, "y": 1, "time": cells}), "traces", **layout).time


def test_one_instant_however_it_is_written():
    cells = [
        "2024-06-13T12:00Z",
        "2024-06-13T14:00+02:00",
        "1718280000",
        "\uff11718280000",
        "1718280000000",
        "13/06/2024 13:00",
        "13 Jun 2024 1:00 PM",
    ]
    assert set(times_of(cells, timezone="Europe/London")) == {1718280000}


def test_the_same_day_and_hour_in_two_months_differ():
    assert np.diff(times_of(["2024-01-13 09:00", "2024-02-13 09:00"]))[0] == 31 * 86400


def test_a_time_of_day_alone_is_no_timestamp():
    with pytest.raises(InputError, match="no usable date and time"):
        times_of(["09:00", "10:30"])


def test_bad_positions_are_set_aside_and_counted():
    points = read("lat,lon\n51.5,-0.1\n,\n0,0\ninf,1\n95,1\n51.5,\n51.5° N,0.1° W\n", "points")
    assert list(points.rows) == [2, 8]
    assert list(points.positions.x) == [-0.1, -0.1]
    assert points.intake.read == 7


def test_degrees_in_x_and_y_are_not_taken_for_metres():
    with pytest.raises(InputError, match="look like degrees"):
        read("x,y\n-0.1234,51.5071\n-0.1201,51.5113\n", "points")


def zipped_shapefile(frame, folder):
    frame.to_file(folder / "points.shp")
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for part in folder.iterdir():
            archive.write(part, f"inner/{part.name}")
    return buffer.getvalue()


@pytest.mark.parametrize("name", ["a.geojson", "a.gpkg", "a.parquet", "a.zip"])
def test_spatial_files_bring_their_own_coordinate_system(name, tmp_path):
    frame = geopandas.GeoDataFrame(
        {"code": ["02139"]}, geometry=geopandas.points_from_xy([-0.1], [51.5]), crs=4326
    ).to_crs(3857)
    writers = {
        "a.geojson": lambda: frame.to_json(),
        "a.gpkg": lambda: saved(lambda to: frame.to_file(to, driver="GPKG", layer="a")),
        "a.parquet": lambda: saved(frame.to_parquet),
        "a.zip": lambda: zipped_shapefile(frame, tmp_path),
    }
    points = read(writers[name](), "points", name)
    assert (points.positions.x[0], points.positions.y[0]) == pytest.approx((-0.1, 51.5))
    assert list(points.attributes["code"]) == ["02139"]


@pytest.mark.parametrize(
    ("limit", "name", "pack", "message"),
    [
        ("MAX_FILE_BYTES", "a.csv", bytes, "bytes in a.csv"),
        ("MAX_UNPACKED_BYTES", "a.csv.gz", gzip.compress, "once unpacked"),
        ("MAX_ROWS", "a.csv", bytes, "rows in a.csv"),
    ],
)
def test_limits_refuse_and_say_what_to_change(monkeypatch, limit, name, pack, message):
    monkeypatch.setattr(errors, limit, 1000)
    with pytest.raises(InputError, match=f"{message}.*limit is 1,000. Split"):
        read(pack(people().to_csv().encode()), "points", name)


@pytest.mark.parametrize("use", [read_bytes, sha256])
def test_a_missing_file_is_named_with_the_fix(tmp_path, use):
    with pytest.raises(InputError, match=r"Cannot read .*gone\.csv: .*Check the file's name and folder"):
        use(tmp_path / "gone.csv")
