"""The local clock that days and habits follow. Instants are seconds since 1970 in UTC."""

from dataclasses import dataclass
from functools import cache
from typing import TypeVar

import numpy as np
import pandas as pd

from riskcore.core.stats import Array

DAY_S = 86_400
MIDWINTERS_S = (1_736_899_200, 1_752_537_600)  # 15 January and 15 July 2025
QUARTER_HOUR_S = 900  # clocks change on a quarter hour
Seconds = TypeVar("Seconds", int, Array)


@dataclass(frozen=True)
class Offsets:
    """The clock that a file's own offsets show: `ahead_s` of UTC, moving to the next at each of `changes`."""

    ahead_s: tuple[int, ...]
    changes: tuple[int, ...] = ()


TimeZone = str | Offsets | None  # a time zone by name, or None where times are taken as they are written


def on_local_clock(seconds: Array, timezone: TimeZone) -> Array:
    """Return the same instants as the time zone's wall clock shows them."""
    if timezone in (None, "UTC") or not len(seconds):
        return seconds
    return np.asarray(seconds + ahead_of_utc_s(seconds, timezone)).astype(seconds.dtype)


def roundings_s(window_s: Seconds) -> list[Seconds]:
    """Return what to add to a time so that rounding it down rounds it down, to the nearest window, or up."""
    return [0 * window_s, window_s // 2, window_s - (window_s > 0)]


@cache
def winter_ahead_s(timezone: TimeZone) -> int:
    """Return how far a named time zone is ahead of UTC outside summer time. It is one figure, whatever the data."""
    return int(ahead_of_utc_s(np.array(MIDWINTERS_S), timezone).min()) if isinstance(timezone, str) else 0


def clocks_of_windows(*timezones: TimeZone) -> list[TimeZone]:
    """Return the clocks that a file's windows may count on: UTC, the local one, or the local one as it is in winter."""
    in_winter = (Offsets((ahead_s,)) for ahead_s in map(winter_ahead_s, timezones) if ahead_s)
    return list(dict.fromkeys([None, *timezones, *in_winter]))


def summer_ahead_s(timezone: TimeZone) -> int:
    """Return how far the clock is ahead of UTC when it is furthest ahead."""
    if isinstance(timezone, Offsets):
        return max(timezone.ahead_s)
    return int(ahead_of_utc_s(np.array(MIDWINTERS_S), timezone).max()) if timezone else 0


def timezone_name(timezone: TimeZone) -> str:
    """Return the time zone in words."""
    if isinstance(timezone, Offsets):
        return "the file's own offsets"
    return timezone or "as written"


def ahead_of_utc_s(seconds: Array, timezone: TimeZone) -> Array:
    """Return how far the clock is ahead of UTC at each instant."""
    if isinstance(timezone, Offsets):
        return np.array(timezone.ahead_s)[np.searchsorted(timezone.changes, seconds, "right")]
    quarter, quarters = pd.factorize(seconds // QUARTER_HOUR_S, use_na_sentinel=False)
    utc_s = quarters * QUARTER_HOUR_S
    local = pd.Series(pd.to_datetime(utc_s, unit="s", utc=True)).dt.tz_convert(timezone).dt.tz_localize(None)
    local_s = (local - pd.Timestamp(0).as_unit("s")).dt.total_seconds().to_numpy()
    return np.asarray(local_s - utc_s)[quarter]
