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


def starts(seconds: Array, span: Span) -> Array:
    """Return when each moment's period begins. A week begins on Monday."""
    if span == ALL:
        return np.zeros(len(seconds), np.int64)
    moments = np.floor(seconds).astype(np.int64).astype("datetime64[s]").astype(f"datetime64[{UNITS[span]}]")
    if span == "week":
        moments = moments - (moments.astype(np.int64) + 3) % 7  # 1970 began on a Thursday
    return np.asarray(moments.astype("datetime64[s]").astype(np.int64))


def lengths_s(start_s: Array, span: Span) -> Array:
    """Return how long each period lasts, given when it begins."""
    return np.full(len(start_s), np.inf) if span == ALL else starts(start_s + LONGEST_S[span], span) - start_s


def names(start_s: Array, span: Span) -> Array:
    """Return each period's name in ISO form. A week goes by its Monday."""
    if span == ALL:
        return np.full(len(start_s), ALL)
    return np.asarray(start_s.astype("datetime64[s]").astype(f"datetime64[{WRITTEN[span]}]").astype(str))


def parsed(column: pd.Series) -> Array:
    """Return the starts that a column of such names stands for."""
    number, distinct = pd.factorize(column)
    return np.asarray(np.array(list(distinct), "datetime64[s]").astype(np.int64)[number])


def midnight_s(day: datetime.date) -> int:
    return int(np.datetime64(day, "s").astype(np.int64))


def between(first: datetime.date, last: datetime.date, span: Span) -> Array:
    """Return the start of every period that these days touch."""
    step_s = LONGEST_S["hour" if span == "hour" else "day"]
    return np.unique(starts(np.arange(midnight_s(first), midnight_s(last) + LONGEST_S["day"], step_s), span))
