"""Cells to instants, as seconds since 1970 in UTC, and those to the local clock."""

import numpy as np
import pandas as pd

from riskcore.errors import InputError
from riskcore.inputs.values import composed, distinct
from riskcore.stats import Array

DAY_S = 86_400
CLOCK = r"(?i)\d{1,2}:\d{2}(?::\d{2}(?:\.\d+)?)? ?(?:[ap]m)?"
_NUMERIC_DATE = r"^(\d{1,2})[/.-](\d{1,2})[/.-](\d{4}|\d{2})(?:[ ,T]+(.*))?$"
_MONTH = r"(?i)(?:^|[^a-z])(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?[ ,/-]+'?\d"
_ZONED = r"(?i)\d:\d{2}(?::\d{2}(?:\.\d+)?)? ?(?:[ap]m )?(?:z|utc|gmt|[+-]\d{2}(?::?\d{2})?)$"


class AmbiguousDates(InputError):
    """Dates that read both day first and month first."""


def looks_like_dates(texts: pd.Series) -> pd.Series:
    with_day = texts.str.match(r"\d{4}[-/.]\d{1,2}[-/.]\d{1,2}") | texts.str.match(_NUMERIC_DATE)
    return with_day | (texts.str.contains(_MONTH) & texts.str.contains(r"\d.*[ ,/-].*\d\d"))


def has_zone(column: pd.Series) -> bool:
    """Whether the column's times say which zone they are in."""
    return bool(column.head(100).astype("str").str.contains(_ZONED).any())


def instants(column: pd.Series, where: str, timezone: str | None, day_first: bool | None) -> Array:
    """Seconds since 1970, NaN where unreadable. A time with no zone of its own is in `timezone`, or else UTC."""
    if pd.api.types.is_datetime64_any_dtype(column):
        return _seconds(column if column.dt.tz else _in_zone(column, timezone))
    row, texts = distinct(column)
    texts = composed(texts)
    iso = texts.str.match(r"\d{4}-\d\d-\d\d").to_numpy()
    seconds, local = np.full(len(texts), np.nan), np.ones(len(texts), bool)
    seconds[iso] = _parsed(texts[iso], "ISO8601")

    rest = np.isnan(seconds)
    counts = rest & texts.str.fullmatch(r"\d{5}(?:\.\d+)?|\d{9,10}(?:\.\d+)?|\d{12,13}(?:\.0)?").to_numpy()
    count = texts[counts].astype(float).to_numpy()  # a spreadsheet's days, or seconds or milliseconds since 1970
    seconds[counts] = np.select([count < 1e5, count < 1e11], [np.round((count - 25_569) * DAY_S), count], count / 1000)
    local[counts] = count < 1e5

    written = _year_first(_periods(texts[rest & ~counts]), where, day_first)
    found = _parsed(written.where(written.str.match(r"\d{4}")), "ISO8601")
    spelt = np.isnan(found) & (looks_like_dates(written) | written.str.contains(_MONTH)).to_numpy()
    found[spelt] = _parsed(written[spelt], "mixed")
    seconds[rest & ~counts] = found

    seconds[(seconds < -3e9) | (seconds > 7e9)] = np.nan  # before 1875 or after 2191: not a date of this data
    if timezone:
        local &= ~texts.str.contains(_ZONED).to_numpy()
        seconds[local] = _seconds(_in_zone(pd.Series(pd.to_datetime(seconds[local], unit="s")), timezone))
    return np.floor(seconds)[row]


def _parsed(texts: pd.Series, form: str) -> Array:
    return _seconds(pd.to_datetime(texts, format=form, errors="coerce", utc=True, cache=False))


def _periods(texts: pd.Series) -> pd.Series:
    """Rewrite a year, quarter or month (2024.0, Q2 2024, 03/2024, Mar-24) as its start."""
    texts = texts.str.replace(r"^(\d+)\.0$", r"\1", regex=True)
    texts = texts.str.replace(r"(?i)^(\d{4})[ -]?q([1-4])$", r"q\2 \1", regex=True)
    for quarter in range(4):
        texts = texts.str.replace(rf"(?i)^q{quarter + 1}[ -]?(\d{{4}})$", rf"\1-{3 * quarter + 1:02}", regex=True)
    texts = texts.str.replace(r"^(\d{1,2})[/.-](\d{4})$", r"\2-\1", regex=True)
    return texts.str.replace(r"^([A-Za-z]{3,9})[ -](\d{2})$", r"1 \1 20\2", regex=True)


def clock_seconds(column: pd.Series) -> Array:
    """Times of day such as `08:15` or `8:15 pm`, as seconds since midnight."""
    row, texts = distinct(column)
    dated = ("1970-01-01 " + texts).where(texts.str.fullmatch(CLOCK))
    return _parsed(dated, "mixed")[row]


def on_local_clock(seconds: Array, timezone: str | None) -> Array:
    """The same instants as the zone's wall clock shows them."""
    if timezone is None or not len(seconds):
        return seconds
    step, quarters = pd.factorize(seconds // 900, use_na_sentinel=False)  # clocks change on a quarter hour
    utc = pd.Series(pd.to_datetime(quarters * 900, unit="s", utc=True))
    ahead = _seconds(utc.dt.tz_convert(timezone).dt.tz_localize(None)) - quarters * 900
    return np.asarray(seconds + ahead[step]).astype(seconds.dtype)


def _seconds(times: pd.Series) -> Array:
    times = times.dt.tz_convert(None) if times.dt.tz else times
    return np.where(times.isna(), np.nan, times.to_numpy("datetime64[s]").astype(np.int64))


def _in_zone(naive: pd.Series, timezone: str | None) -> pd.Series:
    return naive.dt.tz_localize(timezone or "UTC", ambiguous=np.ones(len(naive), bool), nonexistent="shift_forward")


def _year_first(texts: pd.Series, where: str, day_first: bool | None) -> pd.Series:
    """Rewrite dates such as 13/04/2021 as 2021-04-13."""
    numeric = texts.str.match(_NUMERIC_DATE)
    if not numeric.any():
        return texts
    first, second, year, rest = (texts[numeric].str.replace(_NUMERIC_DATE, rf"\{n}", regex=True) for n in (1, 2, 3, 4))
    if day_first is None:
        day_first, month_first = (bool((part.astype(int) > 12).any()) for part in (first, second))
        differ = first.astype(int) != second.astype(int)
        if day_first and month_first:
            rows = [(part.astype(int) > 12).idxmax() for part in (first, second)]
            raise InputError(f"{where}: row {rows[0]} has the day first and row {rows[1]} the month. Use one order.")
        if not day_first and not month_first and differ.any():
            raise AmbiguousDates(
                f"{where}, row {differ.idxmax()}: is '{texts[differ.idxmax()]}' day first or month first? "
                "Choose the date order (--day-first or --month-first)."
            )
    day, month = (first, second) if day_first else (second, first)
    year = year.where(year.str.len() == 4, np.where(year.astype(int) < 69, "20", "19") + year)
    return texts.mask(numeric, (year + "-" + month.str.zfill(2) + "-" + day.str.zfill(2) + " " + rest).str.strip())
