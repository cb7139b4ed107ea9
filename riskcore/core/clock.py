"""The local clock that days and habits follow. Instants are seconds since 1970 in UTC."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from riskcore.core.stats import Array

DAY_S = 86_400


@dataclass(frozen=True)
class Offsets:
    """The clock that a file's own offsets show: `ahead_s` of UTC, moving to the next at each of `changes`."""

    ahead_s: tuple[int, ...]
    changes: tuple[int, ...] = ()


TimeZone = str | Offsets | None  # a time zone by name, or None where times are taken as they are written


def on_local_clock(seconds: Array, timezone: TimeZone) -> Array:
    """Return the same instants as the zone's wall clock shows them."""
    if timezone in (None, "UTC") or not len(seconds):
        return seconds
    return np.asarray(seconds + ahead_of_utc_s(seconds, timezone)).astype(seconds.dtype)


def zone_name(zone: TimeZone) -> str:
    return "the file's own offsets" if isinstance(zone, Offsets) else zone or "as written"


def ahead_of_utc_s(seconds: Array, zone: TimeZone) -> Array:
    """Return how far the clock is ahead of UTC at each instant."""
    if isinstance(zone, Offsets):
        return np.array(zone.ahead_s)[np.searchsorted(zone.changes, seconds, "right")]
    step, quarters = pd.factorize(seconds // 900, use_na_sentinel=False)  # clocks change on a quarter hour
    utc = pd.Series(pd.to_datetime(quarters * 900, unit="s", utc=True))
    local = utc.dt.tz_convert(zone).dt.tz_localize(None)
    local_s = (local - pd.Timestamp(0).as_unit("s")).dt.total_seconds().to_numpy()
    return np.asarray(local_s - quarters * 900)[step]
