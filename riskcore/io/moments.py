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
    names = f"'{column.name}'"
    if not reading.has("clock"):
        shown, ahead = reading.shown(column)
        days_only = not np.nansum(shown % DAY_S)
        for clock in filter(clues.holds_clock, reading.unused() if days_only else ()):
            fix = "Mark that as the clock (--clock), or remove it."
            reading.doubt(column, f"these are days only, and '{clock.name}' holds times of day. {fix}")
    elif has_moments(reading, clock := reading.column("clock"), clues.holds_moments(clock), "times of day"):
        shown, ahead = reading.shown(clock)
        reading.notes.append(f"{reading.where(clock)} has its own dates, so {names} is not used.")
        names = f"'{clock.name}'"
    else:
        seconds, ahead = times.time_of_day(reading.guesses(clock))
        shown, names = reading.shown(column)[0] // DAY_S * DAY_S + seconds, f"{names} and '{clock.name}'"
    blank = (spelling.text(column) == "").to_numpy() if may_be_blank else False
    reading.drop(np.isnan(shown) & np.logical_not(blank), f"no usable date and time in {names}")
    zone = reading.zone(column, shown[reading.keep], ahead[reading.keep])
    seconds = times.in_utc(shown, ahead, zone)
    if after is not None:
        early = seconds < after
        seconds[early] = times.in_utc(shown[early], ahead[early], zone, first_time=False)
    return seconds, zone


def has_moments(reading: Reading, column: pd.Series, seems_to: bool, otherwise: Content) -> bool:
    """Return whether a column is read as instants: as the review states, or else as it `seems_to`."""
    return reading.guesses(column).holds(lambda: "moments" if seems_to else otherwise) == "moments"
