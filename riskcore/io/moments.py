"""A row's instant, from one column or from a date and a time of day."""

import numpy as np
import pandas as pd

from riskcore.core import spelling
from riskcore.core.clock import DAY_S, TimeZone
from riskcore.core.stats import Array
from riskcore.io import clues, times
from riskcore.io.guesses import Content
from riskcore.io.reading import Reading


def moments(
    reading: Reading, column: pd.Series, may_be_blank: bool = False, after: Array | None = None
) -> tuple[Array, TimeZone]:
    """Return instants and their clock, from one column or from a date and the time of day beside it.

    In the hour that comes twice, a time is the first one, unless that lies before the row's moment in `after`.
    """
    shown, ahead, headings = _as_shown(reading, column)
    unusable = np.isnan(shown)
    if may_be_blank:
        unusable &= (spelling.text(column) != "").to_numpy()
    reading.drop(unusable, f"no usable date and time in {headings}")
    timezone = reading.timezone(column, shown[reading.keep], ahead[reading.keep])
    seconds = times.in_utc(shown, ahead, timezone)
    if after is not None:
        early = seconds < after
        seconds[early] = times.in_utc(shown[early], ahead[early], timezone, first_time=False)
    return seconds, timezone


def _as_shown(reading: Reading, column: pd.Series) -> tuple[Array, Array, str]:
    """Return each row's own clock in seconds, how far that is ahead of UTC, and the headings that they came from."""
    if not reading.has("clock"):
        shown, ahead = reading.shown(column)
        if not np.nansum(shown % DAY_S):
            for clock in filter(clues.holds_clock, reading.unused()):
                fix = "Mark that as the clock (--clock), or remove it."
                reading.doubt(column, f"these are days only, and '{clock.name}' holds times of day. {fix}")
        return shown, ahead, f"'{column.name}'"
    clock = reading.column("clock")
    if has_moments(reading, clock, clues.holds_moments(clock), "times of day"):
        shown, ahead = reading.shown(clock)
        reading.notes.append(f"{reading.where(clock)} has its own dates, so '{column.name}' is not used.")
        return shown, ahead, f"'{clock.name}'"
    since_midnight_s, ahead = times.time_of_day(reading.guesses(clock))
    dates, _ = reading.shown(column)
    return dates // DAY_S * DAY_S + since_midnight_s, ahead, f"'{column.name}' and '{clock.name}'"


def has_moments(reading: Reading, column: pd.Series, seems_to: bool, otherwise: Content) -> bool:
    """Return whether a column is read as instants: as the review states, or else as it `seems_to`."""
    return reading.guesses(column).holds(lambda: "moments" if seems_to else otherwise) == "moments"
