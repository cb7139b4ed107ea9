"""Moments, positions and ledgers, in the forms that real systems write."""

import numpy as np
import pandas as pd
import pytest
from makers import read

from riskcore import InputError
from riskcore.core.clock import on_local_clock, timezone_name
from riskcore.io import times
from riskcore.io.file_types import FILE_TYPES
from riskcore.io.files import open_sheet
from riskcore.io.roles import Layout, guess_roles
from riskcore.kinds.ledger.reader import read_ledger
from riskcore.kinds.points.reader import read_points
from riskcore.kinds.traces.reader import read_traces

MOMENT = 1718266500  # 08:15 UTC on 13 June 2024


def traces(named=None, layout=None, **columns):
    frame = pd.DataFrame(columns).assign(subject=lambda rows: [f"{n:04}" for n in rows.index], x=1, y=1)
    return read(frame, "traces", named=named, **(layout or {}))


def by_content(text, kind, reader):
    sheet = open_sheet("a.csv", text.encode())
    roles = guess_roles("a.csv", sheet.cells, FILE_TYPES[kind].roles, {})
    return roles, reader(sheet, Layout(columns=roles))


@pytest.mark.parametrize(
    "cell",
    [
        "Thu Jun 13 08:15:00 +0000 2024",
        "Thu Jun 13 04:15:00 EDT 2024",
        "Thu, 13 Jun 2024 08:15:00 GMT",
        "Thu Jun 13 2024 09:15:00 GMT+0100 (British Summer Time)",
        "13/Jun/2024:10:15:00 +0200",
        "20240613T081500Z",
        "20240613T1015+02",
        "2024-06-13 08:15:00,123Z",
        "2024-06-13 13:45:00.5+05:30",
        "2024-06-13T02:15−06:00",
        "2024-06-13T10:15+02:00[Europe/Paris]",
        "2024-06-13 10:15:00 +0200 CEST",
        "2024-06-13 09:15 UTC+1",
        "1718266500",
        "1718266500.25",
        "1718266500123456",
        "1718266500000000000",
        "202406130415",
        "20240613041500",
        "20240613 041500",
        "13.06.2024 04.15.00",
        "June 13th, 2024 at 4:15 a.m.",
        "45456.177083333",
    ],
)
def test_one_instant_whatever_zone_is_set(cell):
    assert traces(time=[cell], layout={"timezone": "America/New_York"}).time[0] == MOMENT


@pytest.mark.parametrize(
    "cell", ["2024-06-13 08:15 IST", "Thu Jun 13 08:15:00 JST 2024", "Jun 13 08:15", "2024-06-13 48:00", "1.71827E+12"]
)
def test_a_time_that_cannot_be_placed_is_not_guessed(cell):
    with pytest.raises(InputError, match="no usable date and time"):
        traces(time=[cell])


def test_offsets_are_the_local_clock_across_a_change_of_the_clocks():
    cells = ["2024-02-06T19:03:00-06:00", "2024-03-09T23:00:00-06:00", "2024-03-10T09:00:00-05:00"]
    table = traces(time=cells)
    assert list(table.time) == [pd.Timestamp(cell).timestamp() for cell in cells]
    assert list(on_local_clock(table.time, table.timezone)) == [pd.Timestamp(c[:19]).timestamp() for c in cells]
    assert list(times.written(np.append(table.time, np.nan), table.timezone)) == [*cells, ""]
    assert {table.timezone} == {traces(time=cells).timezone}


@pytest.mark.parametrize(
    ("cell", "zone", "name", "text"),
    [
        ("2024-06-13 08:15", None, "as written", "2024-06-13T08:15:00"),
        ("2024-06-13 08:15Z", None, "UTC", "2024-06-13T08:15:00+00:00"),
        ("2024-06-13 08:15-03:30", None, "the file's own offsets", "2024-06-13T08:15:00-03:30"),
        ("2024-06-13 08:15-03:30", "Europe/London", "Europe/London", "2024-06-13T12:45:00+01:00"),
    ],
)
def test_the_zone_is_named_and_written(cell, zone, name, text):
    table = traces(time=[cell], layout={"timezone": zone})
    assert (timezone_name(table.timezone), times.written(table.time, table.timezone)[0]) == (name, text)


def test_offsets_of_several_zones_follow_the_commonest_and_cannot_pass():
    table = traces(time=[f"2024-06-{day}T12:00{'+01:00' if day % 3 else '-05:00'}" for day in range(10, 30)])
    assert set(on_local_clock(table.time, table.timezone) - table.time) == {3600}
    assert "several zones" in table.intake.doubts[0]


def test_a_date_with_no_zone_does_not_take_another_columns_offset():
    points = read("x,y,born,seen\n1,1,1980-01-02,2024-02-06T19:03-06:00\n", "points")
    shown = [times.written(points.attributes[name], points.timezone_of(name))[0] for name in ("born", "seen")]
    assert shown == ["1980-01-02T00:00:00", "2024-02-06T19:03:00-06:00"]


@pytest.mark.parametrize("clock", ["08:15", "8:15:00 AM", "0815", "81500", "08.15", "8h15", "0.34375", "10:15+02:00"])
@pytest.mark.parametrize("date", ["2024-06-13", "6/13/2024", "20240613", "2024-06-13 00:00:00"])
def test_a_date_and_a_time_are_one_moment(date, clock):
    assert traces(date=[date], time=[clock]).time[0] == MOMENT


@pytest.mark.parametrize("no_day", ["1899-12-30 ", "1900-01-01 ", "1970-01-01T", "0 days "])
def test_a_time_of_day_on_a_programs_day_zero_takes_the_date_beside_it(no_day):
    assert traces(date=["2024-06-13"], time=[f"{no_day}08:15:00"]).time[0] == MOMENT


@pytest.mark.parametrize("named", [{"time": "StartDate"}, {"time": "StartTime"}])
def test_naming_either_half_finds_the_other(named):
    halves = {"EndDate": ["2024-06-14"], "EndTime": ["9:00"], "StartDate": ["2024-06-13"], "StartTime": ["8:15"]}
    assert traces(named, **halves).time[0] == MOMENT


def test_a_date_and_a_time_under_any_headings_are_paired_or_stop_a_pass():
    text = "subject,x,y,pvm,klo,duration\na,1,1,13.6.2024,8:15,0:05\n"
    roles, table = by_content(text, "traces", read_traces)
    assert (roles["pvm"], roles["klo"], table.time[0]) == ("time", "clock", MOMENT)
    unpaired = read_traces(open_sheet("a.csv", text.encode()), Layout(columns=roles | {"klo": "withhold"}))
    assert "'klo' holds times of day" in unpaired.intake.doubts[0]


def test_a_whole_timestamp_beside_a_date_stands_alone():
    text = f"subject,x,y,date,time\na,1,1,2024-06-12,{MOMENT}\n"
    roles, table = by_content(text, "traces", read_traces)
    assert (roles["date"], table.time[0], read(text, "traces").time[0]) == ("withhold", MOMENT, MOMENT)


@pytest.mark.parametrize(
    ("heading", "cell"),
    [
        ("geom", "POINT (11.5 48.25)"),
        ("WKT", "SRID=4326;Point(11.5 48.25)"),
        ("geometry", "SRID=3857;POINT(1280174.144 6148548.155)"),
        ("lat_lng", "(48.25, 11.5)"),
        ("lonlat", "11.5 48.25"),
        ("lat/lon", "48,25; 11,5"),
        ("location", "48°15'N 11°30'E"),
        ("position", "11.5E, 48.25N"),
    ],
    ids=range(8),
)
def test_a_position_in_one_cell(heading, cell):
    points = read(pd.DataFrame({"id": [1], heading: cell}), "points")
    assert (points.positions.x[0], points.positions.y[0]) == pytest.approx((11.5, 48.25), abs=1e-4)
    assert (points.positions.geographic, points.intake.doubts, list(points.attributes)) == (True, (), [])


def test_a_geometry_in_hexadecimal_is_refused_and_never_an_attribute():
    cell = "0101000020E610000000000000000027400000000000204840"
    with pytest.raises(InputError, match=r"no usable position in .*'the_geom'"):
        read(f"id,the_geom\n1,{cell}\n", "points")
    assert list(read(f"lat,lon,location\n48.25,11.5,{cell}\n", "points").attributes) == []


def test_a_pair_that_reads_both_ways_cannot_pass_until_its_order_is_given():
    text = 'id,coords\n1,"48.25, 11.5"\n'
    assert "--lat-first" in read(text, "points").intake.doubts[0]
    for lat_first, north in ((True, 48.25), (False, 11.5)):
        points = read(text, "points", lat_first=lat_first)
        assert (points.positions.y[0], points.intake.doubts) == (north, ())
    points = read('id,coords\n1,"-122.5, 45.5"\n', "points")
    assert (points.positions.y[0], points.intake.doubts) == (45.5, ())


def test_wkt_in_metres_and_wkt_that_is_no_point():
    points = read('id,wkt\n1,POINT (5000 200)\n2,"MULTIPOINT (1 2, 3 4)"\n', "points")
    assert (list(points.positions.x), points.positions.geographic) == ([5000], False)
    assert "further points" in points.intake.doubts[0]


def test_a_position_is_found_by_its_form_and_a_second_copy_is_withheld():
    assert by_content("id,where,location\n1,POINT (1 2),Park\n", "points", read_points)[0] == {
        "id": "id",
        "where": "position",
        "location": "attribute",
    }
    assert by_content('lat,lon,location\n2,1,"(2.0, 1.0)"\n', "points", read_points)[0]["location"] == "withhold"


@pytest.mark.parametrize("cell", ["−1.5", "–1,5", "1.5° W", "-1.5° W", "W 1.5", "1°30'W", "-1° 29' 60\"", "'-1.5"])
def test_a_coordinate_as_people_type_it(cell):
    assert read(pd.DataFrame({"lat": [51], "lon": cell}), "points").positions.x[0] == pytest.approx(-1.5)


def ledger(layout=None, **columns):
    return read(pd.DataFrame(columns).assign(supplier="s", buyer="b"), "ledger", **(layout or {}))


@pytest.mark.parametrize(
    "columns",
    [
        {"amount": [-10, -20, -30, -40, 5]},
        {"debit": [10, 20, 30, 40, None], "credit": [None] * 4 + [5]},
        {"Debit amount": [10, 20, 30, 40, 0], "Credit amount": [0, 0, 0, 0, -5]},
        {"debit": [None] * 4 + [5], "credit": [10, 20, 30, 40, None]},
        {"Paid out": [-10, -20, -30, -40, "-"], "Paid in": ["-"] * 4 + [5]},
        {"amount": [10, 20, 30, 40, -5], "debit": [10, 20, 30, 40, 0], "credit": [0, 0, 0, 0, 5]},
        {"amount": [10, 20, 30, 40, 5], "is_refund": [False] * 4 + [True]},
        {"amount": [10, 20, 30, 40, -5], "refund": [""] * 4 + ["Y"]},
        {"amount": [10, 20, 30, 40, 5], "credit": [0, 0, 0, 0, 1]},
        {"amount": [10, 20, 30, 40, 5], "Dr/Cr": ["DR"] * 4 + ["CR"]},
        {"amount": [10, 20, 30, 40, 5], "side": ["Dr."] * 4 + ["Cr."]},
        {"amount": [10, 20, 30, 40, 5], "type": ["Invoice"] * 3 + ["Journal", "Credit"]},
        {"amount": [-10, -20, -30, -40, 5], "D/C": ["D"] * 4 + ["C"]},
        {"amount": ["10 DR", "20 Dr", "30DR", "40", "5 CR"]},
    ],
    ids=" ".join,
)
def test_payments_and_a_refund_however_they_are_booked(columns):
    table = ledger(**columns)
    assert (list(table.amount), table.intake.doubts) == ([10, 20, 30, 40, -5], ())


def test_a_ledger_of_both_signs_cannot_pass_until_the_sign_is_given():
    assert "which sign" in ledger(amount=[-10, -20, 50]).intake.doubts[0]
    for negative, total in ((True, -20), (False, 20)):
        table = ledger({"payments_negative": negative}, amount=[-10, -20, 50])
        assert (table.amount.sum(), table.intake.doubts) == (total, ())


def test_a_refund_flag_under_any_heading_is_netted_off_or_stops_a_pass():
    text = "supplier,buyer,amount,kind,card type\na,b,10,Invoice,debit\na,b,4,Credit note,credit\n"
    roles, table = by_content(text, "ledger", read_ledger)
    assert (roles["kind"], roles["card type"], table.amount.sum()) == ("refund", "withhold", 6)
    unmarked = read_ledger(open_sheet("a.csv", text.encode()), Layout(columns=roles | {"kind": "withhold"}))
    assert "'kind' seems to mark refunds" in unmarked.intake.doubts[0]
    with pytest.raises(InputError, match="row 3 says neither refund nor payment"):
        ledger(amount=[10, 20], refund=[0, 12.5])


@pytest.mark.parametrize(
    ("columns", "mixed"),
    [
        ({"amount": [1, 2], "currency": ["GBP", "JPY"]}, True),
        ({"amount": ["£1", "€2"]}, True),
        ({"amount": ["£1", "€2"], "currency": ""}, True),
        ({"debit": ["£3", ""], "credit": ["", "€2"]}, True),
        ({"amount": [1, 2], "Transaction currency": ["GBP", "JPY"]}, True),
        ({"amount": ["$1", "$2"], "currency": "CAD"}, False),
        ({"amount": ["£1", "2 GBP"]}, False),
        ({"amount": [1, 2], "currency": ["GBP", "gbp"]}, False),
        ({"Amount (GBP)": [1, 2], "currency": ["GBP", "JPY"]}, False),
    ],
)
def test_several_currencies_are_never_one_silent_sum(columns, mixed):
    assert any("2 currencies" in doubt for doubt in ledger(**columns).intake.doubts) == mixed


def test_a_last_full_stop_merges_suppliers_but_not_categories():
    table = read("supplier,buyer,category\nA Ltd,b,Training\nA Ltd.,b,Training.\n", "ledger")
    assert (list(table.suppliers), list(table.categories)) == (["A Ltd", "A Ltd"], ["Training", "Training."])


def test_a_suppliers_number_is_preferred_to_its_name():
    assert list(read("Supplier name,Supplier no.,buyer\nA Ltd,7,b\nA Limited,7,c\n", "ledger").suppliers) == ["7", "7"]


@pytest.mark.parametrize(
    "period", ["2024-04", "202404", "Apr-24", "April 2024", "04/2024", "Q2 2024", "2024-Q2", "19814"]
)
def test_a_period_is_its_first_day(period):
    table = ledger(date=[period, "unknown"])
    assert (table.day[0], table.month[0], np.isnan(table.day[1])) == (19814, 651, True)


@pytest.mark.parametrize("end", ['Pipes 3",b,1', "c,b,1", '"C, Ltd",b,1', 'c,b",1'])
def test_a_stray_quote_is_refused_at_its_row(end):
    with pytest.raises(InputError, match=r"row 3: .*quotes"):
        read(f'supplier,buyer,amount\na,b,1\n"Big Firm,b,1\na,b,1\n{end}\na,b,1\n', "ledger")


def test_a_value_may_span_lines():
    assert list(read('supplier,buyer,amount\n"A Ltd\n1 High St, Leeds",b,1\nc,b,2\n', "ledger").rows) == [2, 3]


@pytest.mark.parametrize(
    "cells",
    [
        ["39249.89", "39,249.89", "39.249,89", "39 249,89", "39249,890", "39249.889999999999"],
        ["O'Neil Ltd", "O’Neil Ltd.", "o'neil  ltd"],
    ],
)
def test_one_attribute_value_however_it_is_typed(cells):
    assert len(read(pd.DataFrame({"x": 1, "y": 1, "a": cells}), "points").attributes["a"].cat.categories) == 1


@pytest.mark.parametrize("cells", [["6,807", "6,380.5"], ["6.807", "6.380,5"]])
def test_metres_with_thousands_and_a_totals_row(cells):
    points = read(pd.DataFrame({"id": [1, 2, "Total"], "x": [*cells, 13187], "y": 1000}), "points")
    assert list(points.positions.x) == [6807, 6380.5]


def test_metres_whose_commas_read_both_ways_cannot_pass():
    assert "decimals or thousands" in read('x,y\n"530,123",180456\n', "points").intake.doubts[0]
    for cells, metres in ((["999,123", "1,000,123"], [999123, 1000123]), (["999,125", "1000,5"], [999.125, 1000.5])):
        points = read(pd.DataFrame({"x": cells, "y": 1000}), "points")
        assert (list(points.positions.x), points.intake.doubts) == (metres, ())


@pytest.mark.parametrize("cell", ["45456", "20240613", "1718236800"])
def test_a_number_is_a_date_where_its_heading_says_so(cell):
    points = read(pd.DataFrame({"x": [1], "y": 1, "VisitDate": cell, "price": cell}), "points")
    assert list(points.attributes.iloc[0]) == [1718236800, cell]


def test_a_spreadsheets_birth_dates_may_all_lie_before_1970():
    points = read("x,y,date_of_birth\n1,1,18264\n", "points")
    assert points.attributes["date_of_birth"][0] == pd.Timestamp("1950-01-01").timestamp()


def test_a_date_and_a_time_of_day_are_two_attributes_of_points():
    points = read("x,y,date,time\n1,1,2024-06-13,08:15\n", "points")
    assert (list(points.attributes.iloc[0]), points.clocks) == ([1718236800, 29700], {"time"})


def test_amounts_with_an_exponent_leave_no_mark_in_doubt():
    assert list(ledger(amount=["1.2345E+03", "2.025E+01"]).amount) == [1234.5, 20.25]
