"""Sheets to trips. Each end is read as a trace's event is."""

import re
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from riskcore.core import spelling
from riskcore.core.clock import TimeZone
from riskcore.core.stats import Array
from riskcore.core.table import codes
from riskcore.io import clues, copies, people, values
from riskcore.io.file_types import file_type
from riskcore.io.moments import moments
from riskcore.io.positions import read_positions
from riskcore.io.reading import Reading
from riskcore.io.roles import (
    HEADINGS,
    PLACE_ROLES,
    Given,
    Layout,
    Role,
    choose_first_free,
    heading_key,
    named_columns,
    role_of_each,
)
from riskcore.io.sheets import Sheet
from riskcore.kinds.trips.table import End, Trips

SIDES = {
    "start": "start(?:ed|ing)?|pickup|origin|begin|depart(?:ure)?|from|pu|o",
    "end": "end(?:ed|ing)?|dropoff|dest(?:ination)?|stop|finish|arriv(?:al|e)|to|do|d",
}
END_ROLES = [f"{side}_{part}" for side in SIDES for part in (*PLACE_ROLES, "zone", "time", "clock")]
TRIP_ROLES = (*END_ROLES, "window_min", "vehicle", "subject", "attribute")
ROLES = (*TRIP_ROLES, "publish", "withhold")
# What is left of a heading once its side is taken away. The first column to fit a form has the role.
PARTS = {
    "lat": [r".*lat(?:itude)?"],
    "lon": [r".*(?:lon|lng|long|longitude)"],
    "x": [r"x|xm|xcoord|eastings?"],
    "y": [r"y|ym|ycoord|northings?"],
    "time": [r"(?:date|datetime|timestamp|at|ts)(?:utc|local)?", r"time(?:utc|local)?"],
    "clock": [r"time|clock"],
    "zone": [r"zone(?:name|id)?", r"(?:locationid|h3|cell|area|district|.*tract|communityarea|(?:station|hub).*)?"],
}
WHOLE_TRIP: dict[Role, str] = {
    "window_min": r"windowmin",
    "vehicle": r"(?:vehicle|bike|bicycle|scooter|taxi|cab|car|device)(?:id|number|no)?|medallion",
    "subject": "|".join([*HEADINGS["pseudonym"], "rider", "riderid", "customerid"]),
}
ROW_NUMBER = r"(?:trip|route|ride|rental|feature|row)?(?:id|index)|fid"
DURATION = r"(\d+):(\d\d):(\d\d)"


def guess_roles(file: str, cells: pd.DataFrame, named: Given) -> dict[str, Role]:
    """Return a role for every column. One that nothing claims is an attribute, unless it only numbers the rows."""
    chosen = named_columns(file, cells.columns, named)
    keys = {column: heading_key(column) for column in cells.columns if column not in chosen.values()}
    for side, words in SIDES.items():
        given = {role.removeprefix(f"{side}_"): name for role, name in chosen.items() if role.startswith(side)}
        guessed = _guess_end(cells, _without_side(keys, words), given)
        chosen |= {f"{side}_{part}": name for part, name in guessed.items()}
    for role, form in WHOLE_TRIP.items():
        choose_first_free(chosen, role, [name for name, key in keys.items() if re.fullmatch(form, key)])
    attributes = [name for name in cells.columns if not re.fullmatch(ROW_NUMBER, heading_key(name))]
    return role_of_each(cells.columns, chosen, attributes)


def _without_side(keys: dict[str, str], words: str) -> dict[str, str]:
    """Return, for each column whose heading begins or ends with one of a side's `words`, the rest of its heading."""
    rests = {}
    for name, key in keys.items():
        if match := re.fullmatch(rf"(?:[tl]pep|trip)?(?:{words})(.*)|(.+?)(?:{words})", key):
            rests[name] = match[1] or match[2] or ""
    return rests


def _guess_end(cells: pd.DataFrame, rests: dict[str, str], given: dict[str, str]) -> dict[str, str]:
    """Return the column for each part of one end, given what is left of the headings of that side.

    One way of giving the place is kept: the one that the user named, or else the most exact.
    """
    chosen = dict(given)
    if pairs := [name for name in rests if clues.holds_positions(cells[name])]:
        chosen.setdefault("position", pairs[0])
    for part, forms in PARTS.items():
        fits = [name for form in forms for name, rest in rests.items() if re.fullmatch(form, rest)]
        choose_first_free(chosen, part, fits)
    ways = [way for way in ({"lat", "lon"}, {"x", "y"}, {"position"}, {"zone"}) if way <= chosen.keys()]
    way = max(ways, key=lambda way: bool(way & given.keys()), default=set())
    return {part: name for part, name in chosen.items() if part in (*way, *given, "time", "clock")}


def read_trips(sheet: Sheet, layout: Layout, to_publish: bool = True) -> Trips:
    """Read trips. Beside a column of windows, a blank end time is that of a trip dated by its start alone."""
    reading = Reading(sheet, layout, ROLES)
    window_s = _windows_s(reading) if reading.has("window_min") else None
    start, _ = _read_end(reading, "start")
    end, timezone = _read_end(reading, "end", may_be_blank=window_s is not None, after=start.time)
    if (start.positions is None) != (end.positions is None):
        raise reading.missing("both ends in one form (two positions, or two zones)")
    reading.drop(end.time < start.time, "it ends before it starts")
    subjects = reading.identifiers("subject") if reading.has("subject") else None
    riders = None if subjects is None else codes(subjects)
    names = [name for name, role in reading.layout.columns.items() if role in ("attribute", "vehicle", "publish")]
    labels = {name: _labels(reading, sheet.cells[name]) for name in names}
    attributes = pd.DataFrame(labels, pd.RangeIndex(len(sheet.cells)))
    _check_copies(reading, start, end, attributes, riders)
    if to_publish:
        people.ask_who_is_one(reading, "--column subject=COL")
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
        attributes,
        window_s,
        riders,
        vehicle=reading.layout.one("vehicle"),
        timezone=timezone,
        rider_names=None if subjects is None else subjects.categories,
    )
    return trips.take(np.flatnonzero(reading.keep)).with_shared_zones()


def _windows_s(reading: Reading) -> Array:
    """Return the width of each row's window."""
    column = reading.column("window_min")
    minutes = values.coordinates(column)
    reading.drop(~((minutes >= 0) & (minutes < 1e6)), f"no usable number of minutes in '{column.name}'")
    return np.nan_to_num(60 * minutes).clip(0, 6e7).astype(np.int64)


def _read_end(
    reading: Reading, side: str, may_be_blank: bool = False, after: Array | None = None
) -> tuple[End, TimeZone]:
    """Read one side's place and time. Meanwhile the layout has only that side's columns, under an event's roles."""
    layout = reading.layout
    roles = {name: role.removeprefix(f"{side}_") for name, role in layout.columns.items() if role.startswith(side)}
    reading.layout = layout.replace(columns=roles)
    if not reading.has("time") or not set(roles.values()) - {"time", "clock"}:
        usual = f"{side}_time, with {side}_lat and {side}_lon or {side}_zone"
        raise reading.missing(f"when and where a trip {side}s (usually called {usual})")
    positions = None if reading.has("zone") else read_positions(reading)
    zones = reading.identifiers("zone") if positions is None else None
    time, timezone = moments(reading, reading.column("time"), may_be_blank, after)
    reading.layout = layout
    return End(time, positions, zones), timezone


def _check_copies(reading: Reading, start: End, end: End, attributes: pd.DataFrame, riders: Array | None) -> None:
    """Set aside trips that agree at both ends to the metre and the second. Ask about repeats among coarser ones."""
    if not reading.keep.any():
        return
    columns = []
    for side in (start, end):
        place = [codes(side.zones)] if side.positions is None else copies.to_the_metre(side.positions)
        columns += [side.time, *place]
    exact = copies.to_the_second(start.time[reading.keep])
    if exact:
        whose = [codes(attributes[name].array) for name in reading.layout.all("vehicle")]
        if riders is not None:
            whose.append(riders)
        copies.set_copies_aside(reading, [column[reading.keep] for column in (*columns, *whose)])
    if not exact or riders is not None:  # the riders may only number the rows
        positions = start.take(reading.keep).positions
        copies.ask_about_copies(reading, [column[reading.keep] for column in columns], positions)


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
