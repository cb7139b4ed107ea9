"""Cells to instants, as seconds since 1970 in UTC, and those to the local clock."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from riskcore.core.clock import DAY_S, Offsets, TimeZone, on_local_clock
from riskcore.core.errors import InputError
from riskcore.core.spelling import composed, distinct
from riskcore.core.stats import Array, first_of_each
from riskcore.io.guesses import DATE_ORDERS, Ambiguous, Guesses, Notation
from riskcore.io.values import typed_numbers

SERIAL_1970 = 25_569  # a spreadsheet's number for 1 January 1970
_HOURS_AHEAD = {"Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3}
_HOURS_AHEAD |= {"EDT": -4, "EST": -5, "CDT": -5, "CST": -6, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8}
_OFFSET = rf"(?:UTC|GMT)? ?[+-]\d\d?(?::?\d\d)?|{'|'.join(_HOURS_AHEAD)}"
_HALF = r"[AP]\.?M\.?"
_NO_DAY = r"0 days |(?:1899-12-3[01]|19[07]0-01-01)[ T]"  # what some programs put before a time of day
CLOCK = rf"(?i)(?:{_NO_DAY})?\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:{_HALF})? ?(?:{_OFFSET})?"
_MOMENT = (
    r"^(?P<before>.*?)(?P<clock>(?:^|[ ,:_]+|T)\d\d?[:H]\d\d(?::\d\d)?|[ T]\d\d?\.\d\d(?:\.\d\d)?|T(?:\d\d){1,3})"
    rf"(?:[.,]\d+)? ?(?P<half>{_HALF})? ?(?:(?P<offset>{_OFFSET})(?: [A-Z]+T| UTC| ?[(\[].*[)\]])?)?"
    rf"(?P<after> .*\d{{4}})?$"
)
_COMPACT = r"(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:(?:[0-2]\d|3[01])(?:(?:[01]\d|2[0-3])(?:[0-5]\d){0,2})?)?"
_YEAR_FIRST = r"\d{4}[-/.]\d\d?[-/.]\d\d?"
_YEAR_LAST = r"\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)"
_MONTH = r"(?:JAN|FEB|MAR|APR|MAY|JUN|JUL|AUG|SEP|OCT|NOV|DEC)[A-Z]*\.?"
_SPELT = rf"(?:\d+(?:ST|ND|RD|TH)?[ ./-]*{_MONTH}|{_MONTH}[ /-]*\d\d?(?:ST|ND|RD|TH)?\b)[ ,/-]*'?\d+"
_WEEKDAY = r"(?:MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*[., ]+"
DAY = rf"(?i)(?:{_WEEKDAY})?(?:{_YEAR_FIRST}|{_YEAR_LAST}|{_SPELT})"
DATED = rf"{DAY}.*|\d{{8}}T\d.*"
MONTH = rf"(?i)(?:19|20)\d\d[/-](?:0?[1-9]|1[0-2])|\d\d?[/.-](?:19|20)\d\d|{_MONTH}[ ,/-]*(?:\d{{4}}|'?\d\d)"
# A year, month or quarter (2024, 03/2024, 202403, Mar-24, Q2 2024), and its first day.
_PERIODS = {
    r"^(\d{4})$": r"\1-1-1",
    r"^(\d\d?)[/.-](\d{4})$": r"\2-\1-1",
    r"^(\d{4})[/.M-]?(\d\d?)$": r"\1-\2-1",
    rf"^({_MONTH})[ /-]'?(\d\d)$": r"1 \1 20\2",
    rf"^({_MONTH})[ ,/-]*(\d{{4}})$": r"1 \1 \2",
    **{rf"^Q{n}[ -]?(\d{{4}})$": rf"\1-{3 * n - 2}-1" for n in (1, 2, 3, 4)},
    **{rf"^(\d{{4}})[ -]?Q{n}$": rf"\1-{3 * n - 2}-1" for n in (1, 2, 3, 4)},
}


class AmbiguousDates(Ambiguous):
    """Dates that read both day first and month first."""


def instants(column: pd.Series, where: str, timezone: TimeZone, day_first: bool | None) -> Array:
    """Return seconds since 1970, NaN where unreadable. A time with no offset is in `timezone`, or else UTC."""
    return in_utc(*as_shown(Guesses(column, where, Notation(day_first=day_first))), timezone)


def as_shown(guesses: Guesses) -> tuple[Array, Array]:
    """Return each cell's own clock as seconds since 1970, and how far that is ahead of UTC. NaN is unknown."""
    column = guesses.column
    if pd.api.types.is_datetime64_any_dtype(column):
        shown = _seconds(column.dt.tz_localize(None))
        ahead = shown - _seconds(column.dt.tz_convert(None)) if column.dt.tz else np.full(len(shown), np.nan)
    else:
        row, texts = distinct(column)
        shown, ahead = np.full((2, len(texts)), np.nan)
        usual = texts.str.fullmatch(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\dZ?").to_numpy()  # most files: a fast way
        shown[usual] = _parsed(texts[usual].str[:19], "ISO8601")
        ahead[usual & texts.str.endswith("Z").to_numpy()] = 0
        rest = np.isnan(shown)
        if rest.any():
            typed = typed_numbers(column.iloc[first_of_each(row)[rest]])
            shown[rest], ahead[rest] = _any_form(composed(texts[rest]), typed, guesses)
        shown = shown[row]
        ahead = ahead[row]
    return np.where((shown < -3e9) | (shown > 7e9), np.nan, shown), ahead  # 1875 to 2191; the rest stand for unknown


def _any_form(texts: pd.Series, typed: Array, guesses: Guesses) -> tuple[Array, Array]:
    """Return what `as_shown` does, for distinct texts in any form. `typed` has those that are stored as numbers."""
    texts = texts.str.replace(r"^(\d+)[.,]0+$", r"\1", regex=True)
    is_count = texts.str.fullmatch(r"[0-9]+(?:[.,][0-9]+)?").to_numpy()
    count = np.where(np.isnan(typed), texts.where(is_count).str.replace(",", ".").astype(float), typed)
    compact = texts.str.fullmatch(_COMPACT)
    ten = (texts.str.len() == 10) & is_count
    question = "are ten digits a date and an hour, or seconds since 1970?"
    if not guesses.vote_on_texts("ten_digit_dates", ten & compact, ten & ~compact, question):
        compact &= ~ten
    count[compact.to_numpy()] = np.nan
    counted = ((count >= 1e4) & (count < 1e5)) | (count >= 1e8)
    rest = texts[~counted].str.replace(r"^(\d{8})[ _-]?(\d\d)", r"\1T\2", regex=True)
    dates, clock, offset = _split(rest)
    shown, ahead = np.zeros((2, len(texts)))
    shown[~counted] = _midnights(dates, guesses) + clock
    ahead[~counted] = offset
    count = count[counted]
    rows = texts.index[counted]
    early = count < SERIAL_1970
    since_1970 = _days_since_1970(rows[early], rows[~early & (count < 1e5)], guesses)
    days = np.round((count - np.where(early & since_1970, 0, SERIAL_1970)) * DAY_S)
    per_second = 1000.0 ** np.maximum(np.floor((np.log10(count) - 8) / 3), 0)  # seconds down to nanoseconds
    shown[counted] = np.where(count < 1e5, days, np.floor(count / per_second + 5e-7))
    ahead[counted] = np.where(count < 1e5, np.nan, 0)
    return shown, ahead


def _days_since_1970(early: pd.Index, late: pd.Index, guesses: Guesses) -> bool:
    """Return whether the `early` five-digit dates, which a spreadsheet would put before 1970, count from 1970.

    They do unless they are births, or several owners have `late` ones. Between the two readings lies a refusal, so
    that no one owner can turn one into the other.
    """
    if guesses.stated.days_since_1970 is not None:
        return guesses.stated.days_since_1970
    if re.search(r"(?i)birth|born|dob", str(guesses.column.name)) or not len(early) + len(late):
        return False
    since_1970 = not len(late)
    if len(early) and len(late):
        for_1970, against = (guesses.count_owners(guesses.rows_like(rows)) for rows in (early, late))
        if against == 2 or against == for_1970 == 1:
            raise guesses.undecided("are five digits a spreadsheet's date, or days since 1970?", early, late)
        since_1970 = against == 1
    guesses.made["days_since_1970"] = since_1970
    return since_1970


def _split(texts: pd.Series) -> tuple[pd.Series, Array, Array]:
    """Return each text's date, its seconds since midnight (0 if it has no time) and its seconds ahead of UTC."""
    texts = texts.str.upper().str.replace("−", "-").str.replace(" AT ", " ")
    parts = pc.extract_regex(pa.array(texts, pa.large_string()), _MOMENT).flatten()
    before, clock, half, offset, after = (part.to_pandas().astype("str").set_axis(texts.index) for part in parts)
    row, clocks = distinct(clock)
    digits = clocks.str.replace(r"^\D*(\d)\D", r"0\1", regex=True).str.replace(r"\D", "", regex=True)
    number = digits.str.pad(6, "right", "0").astype(int).to_numpy()[row]
    hour = number // 10_000
    minute = number // 100 % 100
    second = number % 100
    hour[half.str.startswith("P") & (hour < 12)] += 12
    hour[half.str.startswith("A") & (hour == 12)] = 0
    on_the_clock = (hour < 48) & (minute < 60) & (second <= 60)  # timetables run on past 24:00, into the next day
    seconds = np.where(on_the_clock, hour * 3600 + minute * 60 + second, np.nan)
    row, offsets = distinct(offset)
    ahead = np.array([_ahead_s(name) for name in offsets], float)[row]
    seconds[abs(ahead) > 16 * 3600] = np.nan
    dates = texts[before.isna()]
    for period, first_day in _PERIODS.items():
        dates = dates.str.replace(period, first_day, regex=True)
    return (before + after).fillna(dates), seconds, ahead


def _ahead_s(offset: str) -> float:
    """Return the seconds ahead of UTC that a text such as `+01:00` or `CET` stands for, or NaN."""
    digits = offset.lstrip("UTCGM +-").replace(":", "")
    if not digits.isdigit():
        return 3600 * _HOURS_AHEAD.get(offset, np.nan)
    hours, minutes = divmod(int(digits), 100) if len(digits) > 2 else (int(digits), 0)
    return (-60 if "-" in offset else 60) * (hours * 60 + minutes)


def _midnights(dates: pd.Series, guesses: Guesses) -> Array:
    """Return when each date begins. Only whole dates go to pandas, which would fill in a missing part."""
    row, texts = distinct(dates)
    texts = texts.str.replace(f"^{_WEEKDAY}", "", regex=True)
    seconds = _parsed(texts.where(texts.str.fullmatch(rf"{_YEAR_FIRST}|\d{{8}}")), "ISO8601")
    spelt = texts.str.fullmatch(_SPELT).to_numpy()
    numeric = texts.str.fullmatch(_YEAR_LAST).to_numpy()
    seconds[spelt] = _parsed(texts[spelt], "mixed")
    seconds[numeric] = _in_order(texts[numeric].str.replace("[/.]", "-", regex=True), guesses)
    return seconds[row]


def _in_order(texts: pd.Series, guesses: Guesses) -> Array:
    """Read dates such as 13-04-2021 in the order given, or else in the one that reads them all."""
    dmy, mdy = (np.fmax(_parsed(texts, f"{order}-%Y"), _parsed(texts, f"{order}-%y")) for order in ("%d-%m", "%m-%d"))
    where = guesses.where
    day_first = guesses.stated.day_first
    if day_first is not None:
        return dmy if day_first else mdy
    by_day = texts.index[np.isnan(mdy) & ~np.isnan(dmy)]
    by_month = texts.index[np.isnan(dmy) & ~np.isnan(mdy)]
    if len(by_day) and len(by_month):
        raise InputError(f"{where}: row {by_day[0]} has the day first and row {by_month[0]} the month. Use one order.")
    differ = texts.index[abs(dmy - mdy) > 0]
    if not len(by_day) and not len(by_month) and len(differ):
        raise AmbiguousDates(
            f"{where}, row {differ[0]}: is the date day first or month first? No day is over 12.",
            "Choose the date order (--day-first or --month-first).",
            DATE_ORDERS,
        )
    if len(by_day) or len(by_month):
        guesses.made["day_first"] = bool(len(by_day))
    return dmy if len(by_day) else mdy


def time_of_day(guesses: Guesses) -> tuple[Array, Array]:
    """Read `08:15`, `8:15 pm`, `0815` or a share of a day, as seconds since midnight and seconds ahead of UTC."""
    row, texts = distinct(guesses.column)
    is_share = texts.str.fullmatch(r"0\.[0-9]+")
    others = ~is_share & ~texts.isin(["", "0"])
    if guesses.vote_on_texts("shares_of_day", is_share, others, "are these shares of a day, or hours and minutes?"):
        share = pd.to_numeric(texts.where(is_share | (texts == "0"))).to_numpy(float)
        return np.round(share * DAY_S)[row], np.full(len(row), np.nan)
    texts = composed(texts).str.replace(rf"^(?:{_NO_DAY})|\.0$", "", regex=True)
    bare = texts.str.fullmatch(r"\d{1,6}")
    if bare.any():
        texts = texts.mask(bare, _padded(texts[bare], guesses))
    dates, seconds, ahead = _split("1970-01-01T" + texts)
    return np.where(dates == "1970-01-01", seconds, np.nan)[row], ahead[row]


def _padded(digits: pd.Series, guesses: Guesses) -> pd.Series:
    """Give back the leading zeros that times such as 0815 lose when they are stored as numbers."""
    size = digits.str.len()
    if guesses.vote_on_texts("clock_has_seconds", size > 4, size <= 4, "do these times have seconds?"):
        return digits.str.zfill(6)
    has_minutes = guesses.vote_on_texts("clock_has_minutes", size > 2, size <= 2, "do these times have minutes?")
    digits = digits.str.zfill(4 if has_minutes else 2)
    return digits.mask(digits.str.len() % 2 == 1, "0" + digits)


def clock_seconds(column: pd.Series) -> Array:
    """Return a column of times of day as seconds since midnight."""
    return time_of_day(Guesses(column, f"Column '{column.name}'"))[0]


def timezone_shown(shown: Array, ahead: Array) -> tuple[TimeZone, bool]:
    """Return the time zone that the offsets trace, and whether it fits them all. If none does, the commonest offset."""
    known = np.isfinite(shown + ahead)
    if not ahead[known].any():
        return ("UTC" if known.any() else None), True
    order = np.argsort((shown - ahead)[known], kind="stable")
    seconds = (shown - ahead)[known][order].astype(np.int64)
    ahead = ahead[known][order].astype(np.int64)
    before_change = np.flatnonzero(np.diff(ahead))
    if (
        len(before_change) > 2 + np.ptp(seconds) / (30 * DAY_S)
        or (seconds[before_change] == seconds[before_change + 1]).any()
    ):
        return Offsets((int(pd.Series(ahead).mode()[0]),)), False
    changes = (seconds[before_change] + seconds[before_change + 1] + 1) // 2
    return Offsets(tuple(ahead[[*before_change, -1]].tolist()), tuple(changes.tolist())), True


def in_utc(shown: Array, ahead: Array, timezone: TimeZone, first_time: bool = True) -> Array:
    """Return instants. A time with no offset is on the named time zone's clock, and never takes another row's offset.

    `first_time` says which is meant of an hour that comes twice.
    """
    seconds = shown - np.nan_to_num(ahead)
    local = np.isnan(ahead) & ~np.isnan(shown)
    if isinstance(timezone, str):
        naive = pd.Series(pd.to_datetime(shown[local], unit="s"))
        aware = naive.dt.tz_localize(timezone, ambiguous=np.full(len(naive), first_time), nonexistent="shift_forward")
        seconds[local] = _seconds(aware.dt.tz_convert(None))
    return np.asarray(seconds)


def window_shown(times: Array, stated_s: int) -> tuple[int, int]:
    """Return the width of the windows that these times are the starts of, and where one starts."""
    seen = pd.unique(times[~np.isnan(times)]).astype(np.int64)
    if len(seen) >= 10:
        width_s = int(np.gcd.reduce(seen - seen[0]))
    elif stated_s and not (seen % stated_s).any():
        width_s = stated_s
    else:
        width_s = int(np.gcd.reduce([*seen, DAY_S]))
    start_s = seen[0] % width_s if len(seen) else 0
    return width_s, start_s


def written(seconds: Array, timezone: TimeZone) -> Array:
    """Return ISO text on the time zone's clock, with its offset if there is a time zone. NaN is left blank."""
    row, moments = pd.factorize(np.floor(np.asarray(seconds, float)))
    minutes = (on_local_clock(moments, timezone) - moments).astype(np.int64) // 60
    texts = np.datetime_as_string((moments.astype(np.int64) + 60 * minutes).astype("datetime64[s]"))
    if timezone is not None:
        step, offsets = pd.factorize(minutes)
        names = [f"{'-' if offset < 0 else '+'}{abs(offset) // 60:02}:{abs(offset) % 60:02}" for offset in offsets]
        texts = np.char.add(texts, np.array(names, str)[step])
    return np.append(texts, "")[row]


def _parsed(texts: pd.Series, form: str) -> Array:
    return _seconds(pd.to_datetime(texts, format=form, errors="coerce", utc=True, cache=False).dt.tz_convert(None))


def _seconds(naive: pd.Series) -> Array:
    return np.where(naive.isna(), np.nan, naive.to_numpy("datetime64[s]").astype(np.int64))
