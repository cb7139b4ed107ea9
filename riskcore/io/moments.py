"""A row's instant, from one column or from a date and a time of day."""

import re

import numpy as np
import pandas as pd

from riskcore.core import spelling
from riskcore.core.clock import DAY_S, TimeZone
from riskcore.core.stats import Array
from riskcore.core.verdict import Choice
from riskcore.io import clues, times, values
from riskcore.io.guesses import Ambiguous, Content
from riskcore.io.reading import Reading
from riskcore.io.roles import heading_words

DURATION = r"^(?:(\d+) days?,? )?(\d+):(\d\d)(?::(\d\d(?:\.\d+)?))?$"
UNITS_S = {
    0.001: r"\bms\b|milli",
    1: r"\bs\b|sec(?:s|onds?)?\b",
    60: r"min(?:s|utes?)?\b",
    3600: r"\bh(?:rs?|ours?)?\b",
}
USUAL_TRIP_S = (150, 3600)  # the median trip lasts no less, and no more
LONGEST_S = 366 * DAY_S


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
                choice = Choice.of_role("They belong to these days", str(clock.name), f"{reading.side}clock")
                reading.doubt(column, f"these are days only, and '{clock.name}' holds times of day. {fix}", choice)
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


def durations_s(reading: Reading, column: pd.Series) -> Array:
    """Return how long each row lasts, from `1:05:30` or from a number in the unit that the column shows."""
    row, texts = spelling.distinct(column)
    parts = texts.str.extract(DURATION).astype(float)
    clocked_s = (parts.fillna({0: 0, 3: 0}) @ np.array([DAY_S, 3600, 60, 1])).to_numpy()[row]
    if pd.api.types.is_timedelta64_dtype(column):
        clocked_s = column.dt.total_seconds().to_numpy()
    numbers = np.full(len(column), np.nan)
    if np.isnan(clocked_s).any() and not pd.api.types.is_timedelta64_dtype(column):
        numbers = values.quantities(reading.guesses(column))
    if np.isfinite(numbers).any():
        numbers *= _unit_s(reading, column, float(np.nanmedian(numbers)))
    seconds = np.round(np.where(np.isnan(clocked_s), numbers, clocked_s))
    reading.drop(~(seconds < LONGEST_S), f"no usable duration in '{column.name}'")
    return seconds


def _unit_s(reading: Reading, column: pd.Series, usual: float) -> float:
    """Return the seconds in a duration of 1: as stated, or by the heading, or by what a usual trip could last."""
    guesses = reading.guesses(column)
    if guesses.stated.unit_s:
        return guesses.stated.unit_s
    heading = " ".join(heading_words(str(column.name)))
    named = [unit_s for unit_s, form in UNITS_S.items() if re.search(form, heading)]
    plausible = [unit_s for unit_s in UNITS_S if USUAL_TRIP_S[0] <= usual * unit_s <= USUAL_TRIP_S[1]]
    if not named and len(plausible) != 1:
        raise Ambiguous(
            f"{reading.where(column)}: are these seconds or minutes?",
            "Put the unit in the heading, as in duration_s or duration_min.",
            (Choice("Seconds", "unit_s", 1), Choice("Minutes", "unit_s", 60)),
        )
    guesses.made["unit_s"] = (named or plausible)[0]
    return (named or plausible)[0]
