"""Sheets to trips. Each end is read as a trace's event is."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from riskcore.core import spelling
from riskcore.core.clock import DAY_S, TimeZone, on_local_clock
from riskcore.core.geo import Positions
from riskcore.core.stats import Array
from riskcore.core.table import Place, codes
from riskcore.io import copies, owners, people, times, values
from riskcore.io.file_types import file_type
from riskcore.io.moments import durations_s, moments
from riskcore.io.positions import read_positions, read_route
from riskcore.io.reading import Reading
from riskcore.io.roles import Layout
from riskcore.io.sheets import Sheet
from riskcore.kinds.trips.roles import ROLES, TRIP_ROLES, guess_roles
from riskcore.kinds.trips.table import End, Trips

DURATION = r"(\d+):(\d\d):(\d\d)"


def read_trips(sheet: Sheet, layout: Layout, to_publish: bool = True) -> Trips:
    """Read trips. Beside a column of windows, a blank end time is that of a trip dated by its start alone."""
    reading = Reading(sheet, layout, ROLES)
    window_s = _windows_s(reading) if reading.has("window_min") else None
    start_place, end_place = _places(reading)
    started, ended, timezone = _times(reading, may_be_blank=window_s is not None)
    start = End.at(started, start_place)
    end = End.at(ended, end_place)
    reading.drop(end.time < start.time, "it ends before it starts")
    subjects = owners.required_owners(reading) if reading.has("subject") else None
    names = [name for name, role in reading.layout.columns.items() if role in ("attribute", "vehicle", "publish")]
    labels = {name: _labels(reading, sheet.cells[name]) for name in names}
    _check_copies(reading, start, end, subjects, to_publish)
    if to_publish:
        people.ask_who_is_one(reading, subjects, start_place, "subject", "--column subject=COL")
    intake, _ = reading.finish()
    if start.zones is not None:  # one zone may be spelt differently at the two ends
        both = spelling.identifiers(pd.concat([pd.Series(start.zones), pd.Series(end.zones)]))
        start = replace(start, zones=both[: len(sheet.cells)])
        end = replace(end, zones=both[len(sheet.cells) :])
    trips = Trips(
        intake,
        sheet.cells.index.to_numpy(),
        start,
        end,
        pd.DataFrame(labels, pd.RangeIndex(len(sheet.cells))),
        window_s,
        None if subjects is None else codes(subjects),
        vehicle=reading.layout.one("vehicle"),
        timezone=timezone,
        rider_names=None if subjects is None else subjects.categories,
        by_duration=_ends_by_duration(reading),
    )
    return trips.take(np.flatnonzero(reading.keep)).with_shared_zones()


def _windows_s(reading: Reading) -> Array:
    """Return the width of each row's window."""
    column = reading.column("window_min")
    minutes = values.coordinates(column)
    reading.drop(~((minutes >= 0) & (minutes < 1e6)), f"no usable number of minutes in '{column.name}'")
    return np.nan_to_num(60 * minutes).clip(0, 6e7).astype(np.int64)


def _missing(reading: Reading, side: str) -> Exception:
    usual = f"{side}_time, with {side}_lat and {side}_lon or {side}_zone"
    return reading.missing(f"when and where a trip {side}s (usually called {usual})")


def _places(reading: Reading) -> tuple[Place, Place]:
    """Return where each trip starts and ends."""
    if reading.has("route"):
        return read_route(reading, reading.column("route"))
    places: list[Place] = []
    for side in ("start", "end"):
        with reading.one_side(f"{side}_"):
            if not set(reading.layout.columns.values()) - {"time", "clock"}:
                raise _missing(reading, side)
            places.append(reading.identifiers("zone") if reading.has("zone") else read_positions(reading))
    if isinstance(places[0], Positions) != isinstance(places[1], Positions):
        raise reading.missing("both ends in one form (two positions, or two zones)")
    return places[0], places[1]


def _ends_by_duration(reading: Reading) -> bool:
    return reading.has("duration") and not reading.has("end_time") and not reading.has("end_clock")


def _times(reading: Reading, may_be_blank: bool) -> tuple[Array, Array, TimeZone]:
    """Return when each trip starts and ends, and their clock. Where nothing dates the ends, they are NaN."""
    with reading.one_side("start_"):
        if not reading.has("time"):
            raise _missing(reading, "start")
        started, timezone = moments(reading, reading.column("time"))
    if _ends_by_duration(reading):
        return started, started + durations_s(reading, reading.column("duration")), timezone
    with reading.one_side("end_"):
        if reading.has("time"):
            return started, *moments(reading, reading.column("time"), may_be_blank, after=started)
        if reading.has("clock"):
            return started, _next_at(reading, reading.column("clock"), started, timezone), timezone
    return started, np.full(len(started), np.nan), timezone


def _next_at(reading: Reading, clock: pd.Series, started: Array, timezone: TimeZone) -> Array:
    """Return when the clock next shows each time of day, after the start. That may be past midnight."""
    since_midnight_s, ahead = times.time_of_day(reading.guesses(clock))
    reading.drop(np.isnan(since_midnight_s), f"no usable time of day in '{clock.name}'")
    local_s = on_local_clock(np.nan_to_num(started), timezone)
    lasted_s = (since_midnight_s - local_s) % DAY_S
    reading.drop(lasted_s > DAY_S - 3600, "it ends before it starts")  # sooner that, than lasting nearly a day
    if isinstance(timezone, str):  # the clocks may change on the way
        return np.fmax(times.in_utc(local_s + lasted_s, ahead, timezone), started)
    return started + lasted_s


def _check_copies(reading: Reading, start: End, end: End, subjects: pd.Categorical | None, to_publish: bool) -> None:
    """Set aside trips that agree at both ends to the metre and the second. Ask about repeats among coarser ones."""
    if not reading.keep.any():
        return
    columns = []
    for side in (start, end):
        place = [codes(side.zones)] if side.positions is None else copies.to_the_metre(side.positions)
        columns += [side.time, *place]
    exact = copies.WHOSE if copies.to_the_second(start.time[reading.keep]) else ()
    copies.settle_copies(reading, columns, start.positions, exact, asking=to_publish)
    if subjects is not None:
        owners.settle_row_numbers(reading, subjects)


def _labels(reading: Reading, column: pd.Series) -> pd.Categorical:
    """Return an attribute's labels. A duration such as `1:05:30` becomes seconds, to be banded and compared."""
    content = reading.guesses(column).holds(lambda: "durations" if values.mostly(column, DURATION) else "labels")
    if content == "labels":
        return values.labels(column)
    row, texts = spelling.distinct(column)
    seconds = texts.str.extract(f"^{DURATION}$").astype(float) @ np.array([3600, 60, 1])
    return values.labels(seconds.astype("str").fillna(texts))[row]


TRIPS_FILE = file_type(
    "trips",
    "Trips to publish",
    "A row per trip: when and where it started and ended, as positions or zones.",
    ROLES,
    read_trips,
    guess=guess_roles,
    several=True,
)
TRUE_TRIPS = file_type(
    "true_trips",
    "True trips",
    "Unprotected trips that a witness saw. For auditing a finished release.",
    (*TRIP_ROLES, "withhold"),
    partial(read_trips, to_publish=False),
    guess=guess_roles,
    of_one_period=True,
)
