"""A seeded table, written in a form drawn at random, comes back. Damaged, it gives a table or an InputError."""

import contextlib
import csv
import gzip
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from makers import read

from riskcore import InputError
from riskcore.io import times

NAMES = ["Café Nord", "Åsa & Örjan", 'Pipes 3"', "Smith, Jones; Co", "a|b", "€uro Ltd", "007", "Two\nlines", "Total"]
DATES = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d-%b-%y", "%B %d, %Y", "%Y%m%d", "%a %d %b %Y", "%Y/%m/%d"]
CLOCKS = ["%H:%M:%S", "%I:%M:%S %p", "%H:%M:%S.%f", "%H:%M:%S,000"]


def pick(rng, options):
    return options[rng.integers(len(options))]


def saved(rng, columns):
    """A name and the bytes of these columns, in any order, format and dialect."""
    frame = pd.DataFrame(columns).iloc[:, rng.permutation(len(columns))].rename(columns=pick(rng, [str, str.upper]))
    form = pick(rng, ["csv", "csv", "csv.gz", "xlsx", "parquet"])
    if form == "parquet":
        return "a.parquet", frame.to_parquet()
    rows = [*pick(rng, [[], [["Report, 2024"], []]]), list(frame), *frame.astype(object).to_numpy().tolist()]
    if rng.random() < 0.3:
        rows.insert(-2, pick(rng, [[], list(frame)]))
    if form == "xlsx":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(buffer := io.BytesIO())
        return "a.xlsx", buffer.getvalue()
    quoting, end = pick(rng, [csv.QUOTE_MINIMAL, csv.QUOTE_ALL]), pick(rng, ["\n", "\r\n"])
    csv.writer(text := io.StringIO(), delimiter=pick(rng, ",;\t|"), quoting=quoting, lineterminator=end).writerows(rows)
    data = text.getvalue().encode(pick(rng, ["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    return f"a.{form}", gzip.compress(data) if form == "csv.gz" else data


def moments(rng, count):
    """The first is on the 25th, which settles the order of day and month."""
    return pd.Series(pd.to_datetime([1719300000, *rng.integers(1.70e9, 1.73e9, count - 1)], unit="s"))


def ledger_file(rng, count=12):
    amount = (rng.integers(1, 10**9, count) / 100) * np.where(np.arange(count) == 3, -1, 1)
    names, days = [pick(rng, NAMES) for _ in range(count)], moments(rng, count).dt.floor("D")
    money = pick(
        rng,
        [
            float,
            lambda n: f"{n:.2f}",
            lambda n: f"£{n:,.2f}" if n >= 0 else f"(£{-n:,.2f})",
            lambda n: f"{n:,.2f} €".translate(str.maketrans(",.", ".,")),
            lambda n: f"{n:,.2f}".translate(str.maketrans(",.", "\u00a0,")),
        ],
    )
    sides = pick(
        rng,
        [
            {"amount": amount},
            {"amount": -amount},
            {"debit": np.maximum(amount, 0), "credit": np.maximum(-amount, 0)},
            {"amount": abs(amount)},
        ],
    )
    columns = {name: list(map(money, side)) for name, side in sides.items()}
    if (sides.get("amount", amount) > 0).all():
        columns["dr/cr"] = np.where(amount < 0, "CR", "DR")
    date = days if rng.random() < 0.2 else days.dt.strftime(pick(rng, DATES))
    truth = names, list(amount), list((days - pd.Timestamp(0)).dt.days)
    return *saved(rng, {"supplier": names, "buyer": "Parks", "date": date, **columns}), truth


def traces_file(rng, count=12):
    utc, (lon, lat) = moments(rng, count), rng.uniform((-120, 30), (-100, 50), (count, 2)).round(6).T
    ahead = pd.Timedelta(pick(rng, [0, -360, 330]), "min")
    local = utc.dt.tz_localize("UTC").dt.tz_convert(
        f"UTC{'-06:00' if ahead.days < 0 else '+05:30' if ahead else '+00:00'}"
    )
    date, clock, unit = pick(rng, DATES), pick(rng, CLOCKS), pick(rng, ["s", "ms", "us", "ns"])
    when = pick(
        rng,
        [
            {"timestamp": utc},
            {"timestamp": utc.dt.strftime(f"{date} {clock}")},
            {"timestamp": local.dt.strftime(f"{date} {clock}{pick(rng, ['%z', ' %z', ' GMT%z'])}")},
            {"timestamp": utc.dt.strftime(pick(rng, ["%Y%m%d%H%M%S", "%Y%m%dT%H%M%SZ"]))},
            {"timestamp": utc.dt.as_unit(unit).astype("int64")},
            {"date": utc.dt.strftime(date), "time": utc.dt.strftime(clock)},
            {"date": utc.dt.date, "time": utc.dt.time},
        ],
    )
    cell = pick(rng, ["POINT ({0} {1})", "{1}, {0}", "[{0},{1}]", "({1} {0})"])
    where = pick(
        rng,
        [
            {"lat": lat, "lon": lon},
            {"latitude": [f"{n}".replace(".", ",") for n in lat], "longitude": [f"{-n}° W" for n in lon]},
            {"coordinates": list(map(cell.format, lon, lat))},
        ],
    )
    truth = list(utc.dt.as_unit("s").astype("int64")), list(lon), list(lat)
    return *saved(rng, {"subject": [f"{n:03}" for n in range(count)], **when, **where}), truth


@pytest.mark.parametrize("seed", range(40))
def test_a_ledger_comes_back(seed):
    name, data, truth = ledger_file(np.random.default_rng(seed))
    ledger = read(data, "ledger", name)
    assert (list(ledger.suppliers), list(ledger.amount), list(ledger.day)) == truth
    assert ledger.intake.doubts == ()


@pytest.mark.parametrize("seed", range(40))
def test_traces_come_back_and_so_do_their_written_times(seed):
    name, data, truth = traces_file(np.random.default_rng(seed))
    traces = read(data, "traces", name)
    assert (list(traces.time), list(traces.positions.x), list(traces.positions.y)) == truth
    assert traces.intake.doubts == ()
    text = times.written(traces.time, traces.timezone)
    again = read(pd.DataFrame({"subject": traces.subjects, "time": text, "x": 1, "y": 1}), "traces")
    assert (list(again.time), again.timezone) == (truth[0], traces.timezone)


def damaged(rng, data):
    pieces = [*(bytes([byte]) for byte in b'"\n\r,;\t\0 -+.:()[]eTZ09\xff'), "٣²−°".encode(), b"9" * 30, b"1e999", b""]
    for at in rng.integers(len(data), size=rng.integers(1, 6)):
        data = data[:at] + pick(rng, pieces) + data[at + rng.integers(3) :]
    return data


@pytest.mark.parametrize("seed", range(40))
def test_a_damaged_file_gives_finite_values_or_an_input_error(seed):
    rng, kind = np.random.default_rng(seed), "ledger" if seed % 2 else "traces"
    name, data, _ = (ledger_file if seed % 2 else traces_file)(rng)
    with contextlib.suppress(InputError):
        table = read(damaged(rng, data), kind, name)
        assert np.isfinite(table.amount if seed % 2 else table.positions.xyz).all()
        assert table.intake.used == len(table) > 0
