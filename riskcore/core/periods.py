"""The calendar periods that counts are given for. Times here are seconds on the local clock."""

import datetime

import numpy as np
import pandas as pd

from riskcore.core.settings import Span
from riskcore.core.stats import Array

ALL = "all"
# numpy's units: the one that a period's start is rounded to, and the one that its name is written in.
UNITS = {"hour": "h", "day": "D", "week": "D", "month": "M"}
WRITTEN = {"hour": "s", "day": "D", "week": "D", "month": "M"}
LONGEST_S = {"hour": 3600, "day": 86_400, "week": 7 * 86_400, "month": 31 * 86_400}
# Time can be folded: how long a period lasts, and how soon it comes round. Such periods start in the week of MONDAY_S.
FOLDS: dict[Span, tuple[int, int]] = {
    "hour-of-day": (3600, 86_400),
    "day-of-week": (86_400, 7 * 86_400),
    "hour-of-week": (3600, 7 * 86_400),
}
MONDAY_S = 4 * 86_400  # 1970 began on a Thursday
WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
# The spans that each one's periods add up to, the finest first.
FITS: dict[Span, tuple[Span, ...]] = {
    "hour": ("hour", "day", "week", "month", "hour-of-week", "hour-of-day", "day-of-week"),
    "day": ("day", "week", "month", "day-of-week"),
    "hour-of-week": ("hour-of-week", "hour-of-day", "day-of-week"),
}


def starts(seconds: Array, span: Span) -> Array:
    """Return when each moment's period begins. A week begins on Monday."""
    if span == ALL:
        return np.zeros(len(seconds), np.int64)
    if span in FOLDS:
        length_s, cycle_s = FOLDS[span]
        return np.asarray(MONDAY_S + (seconds - MONDAY_S) % cycle_s // length_s * length_s, np.int64)
    moments = np.floor(seconds).astype(np.int64).astype("datetime64[s]").astype(f"datetime64[{UNITS[span]}]")
    if span == "week":
        moments = moments - (moments.astype(np.int64) + 3) % 7  # 1970 began on a Thursday
    return np.asarray(moments.astype("datetime64[s]").astype(np.int64))


def lengths_s(start_s: Array, span: Span) -> Array:
    """Return how long each period lasts, given when it begins."""
    if span in FOLDS:
        return np.full(len(start_s), FOLDS[span][0])
    return np.full(len(start_s), np.inf) if span == ALL else starts(start_s + LONGEST_S[span], span) - start_s


def names(start_s: Array, span: Span) -> Array:
    """Return each period's name in ISO form. A week goes by its Monday, and a folded one is like `Mon 08:00`."""
    if span in FOLDS:
        form = {"hour-of-day": "{1:02}:00", "day-of-week": "{0}", "hour-of-week": "{0} {1:02}:00"}[span]
        day, hour = np.divmod((start_s - MONDAY_S) // 3600, 24)
        return np.array([form.format(WEEKDAYS[number], at) for number, at in zip(day, hour, strict=True)], str)
    if span == ALL:
        return np.full(len(start_s), ALL)
    return np.asarray(start_s.astype("datetime64[s]").astype(f"datetime64[{WRITTEN[span]}]").astype(str))


def cycle(span: Span) -> pd.Series:
    """Return the start of every period of a folded span, by its name in lower case."""
    length_s, cycle_s = FOLDS[span]
    start_s = MONDAY_S + np.arange(0, cycle_s, length_s)
    return pd.Series(start_s, np.char.lower(names(start_s, span)))


def common(first: Span, second: Span) -> Span:
    """Return the finest span that the periods of both add up to."""
    return next((span for span in FITS.get(first, (first,)) if span in FITS.get(second, (second,))), "all")


def parsed(column: pd.Series, span: Span) -> Array:
    """Return the starts that a column of such names stands for."""
    if span in FOLDS:
        return np.asarray(cycle(span)[column.astype("str").str.lower()])
    number, distinct = pd.factorize(column)
    return np.asarray(np.array(list(distinct), "datetime64[s]").astype(np.int64)[number])


def midnight_s(day: datetime.date) -> int:
    return int(np.datetime64(day, "s").astype(np.int64))


def between(first: datetime.date, last: datetime.date, span: Span) -> Array:
    """Return the start of every period that these days touch."""
    step_s = LONGEST_S["hour" if span == "hour" else "day"]
    return np.unique(starts(np.arange(midnight_s(first), midnight_s(last) + LONGEST_S["day"], step_s), span))
