"""Which columns give a trip's two ends. Publishers lay those out in many ways."""

import re

import pandas as pd

from riskcore.io import clues, times, values
from riskcore.io.roles import (
    HEADINGS,
    PLACE_ROLES,
    Given,
    Role,
    choose_first_free,
    heading_key,
    heading_words,
    named_columns,
    role_of_each,
)

SIDES = {
    "start": "start(?:ed|ing)?|pick ?up|origin|orig|begin|depart(?:ure|ed)?|from|pu|o",
    "end": "end(?:ed|ing)?|drop ?off|dest(?:ination)?|stop|finish(?:ed)?|arriv(?:al|ed?)|return(?:ed)?|to|do|d",
}
END_ROLES = [f"{side}_{part}" for side in SIDES for part in (*PLACE_ROLES, "zone", "time", "clock")]
TRIP_ROLES = (*END_ROLES, "route", "duration", "window_min", "vehicle", "subject", "attribute")
ROLES = (*TRIP_ROLES, "publish", "withhold")
# What is left of a heading once its side is taken away. The first column to fit a form has the role.
PARTS = {
    "lat": [r"lat(?:itude)?", r".*lat(?:itude)?"],
    "lon": [r"lon|lng|long|longitude", r".*(?:lon|lng|long|longitude)"],
    "x": [r"x|xm|xcoord|eastings?"],
    "y": [r"y|ym|ycoord|northings?"],
    "time": [r"(?:date|datetime|timestamp|at|ts)(?:utc|local)?", r"time(?:utc|local)?"],
    "clock": [r"time|clock"],
    "zone": [r"zone(?:name|id)?", r"(?:locationid|h3|cell|area|district|.*tract|communityarea|(?:station|hub).*)?"],
}
# A side's word is whole, or runs on into one of these. So `starttime` is a start, and `dispatch_lat` no destination.
_PART = "lat|lon|lng|x|y|easting|northing|date|time|at|ts|clock|zone|location|station|hub|area|cell|district|census"
WHOLE_TRIP: dict[Role, str] = {
    "window_min": r"windowmin",
    "vehicle": r"(?:vehicle|bike|bicycle|scooter|taxi|cab|car|device)(?:id|number|no)?|medallion",
    "subject": "|".join([*HEADINGS["pseudonym"], "rider", "riderid", "customerid"]),
}
ROW_NUMBER = r"(?:trip|route|ride|rental|feature|row)?(?:id|index)|fid"
DURATION = (
    r"(?:trip|ride|rental|travel|total)?(?:duration.*|elapsed.*|sec(?:ond)?s|min(?:ute)?s)|traveltime.*|ridelength"
)


def guess_roles(file: str, cells: pd.DataFrame, named: Given) -> dict[str, Role]:
    """Return a role for every column. One that nothing claims is an attribute, unless it only numbers the rows."""
    chosen = named_columns(file, cells.columns, named)
    keys = {column: heading_key(column) for column in cells.columns if column not in chosen.values()}
    for side, words in SIDES.items():
        given = {role.removeprefix(f"{side}_"): name for role, name in chosen.items() if role.startswith(side)}
        free = [name for name in keys if name not in chosen.values()]
        guessed = _guess_end(cells, without_side(free, words), given)
        chosen |= {f"{side}_{part}": name for part, name in guessed.items()}
    if not any(role.removeprefix("start_") in (*PLACE_ROLES, "zone") for role in chosen):
        choose_first_free(chosen, "route", [name for name in keys if clues.holds_routes(cells[name])])
    _choose_times(chosen, cells)
    for role, form in WHOLE_TRIP.items():
        choose_first_free(chosen, role, [name for name, key in keys.items() if re.fullmatch(form, key)])
    attributes = [name for name in cells.columns if not re.fullmatch(ROW_NUMBER, heading_key(name))]
    return role_of_each(cells.columns, chosen, attributes)


def without_side(headings: list[str], words: str) -> dict[str, str]:
    """Return, for each column whose heading begins or ends with one of a side's `words`, the rest of its heading."""
    before = rf"(?:[tl]pep ?|trip ?|rental ?)?(?:{words})(?: |$|(?={_PART}))(.*)"
    after = rf"(.+ |{_PART}|latitude|longitude|datetime)(?:{words})"
    rests = {}
    for name in headings:
        if match := re.fullmatch(f"{before}|{after}", " ".join(heading_words(name))):
            rests[name] = (match[1] or match[2] or "").replace(" ", "")
    return rests


def _guess_end(cells: pd.DataFrame, rests: dict[str, str], given: dict[str, str]) -> dict[str, str]:
    """Return the column for each part of one end, given what is left of the headings of that side.

    One way of giving the place is kept: the one that the user named, or else the most exact.
    """
    chosen = dict(given)
    choose_first_free(chosen, "position", [name for name in rests if clues.holds_positions(cells[name])])
    bare = [name for name, rest in rests.items() if not rest and _holds_times(cells[name])]
    for part, forms in PARTS.items():
        fits = [name for form in forms for name, rest in rests.items() if re.fullmatch(form, rest)]
        choose_first_free(
            chosen, part, [*fits, *bare] if part == "time" else [name for name in fits if name not in bare]
        )
    ways = [way for way in ({"lat", "lon"}, {"x", "y"}, {"position"}, {"zone"}) if way <= chosen.keys()]
    way = max(ways, key=lambda way: bool(way & given.keys()), default=set())
    return {part: name for part, name in chosen.items() if part in (*way, *given, "time", "clock")}


def _holds_times(column: pd.Series) -> bool:
    return values.mostly(column, times.DATED) or clues.holds_clock(column)


def _choose_times(chosen: dict[Role, str], cells: pd.DataFrame) -> None:
    """Give a time of day its date, which may serve both ends, and let a duration stand in for an end time."""
    for side in SIDES:
        time = chosen.get(f"{side}_time")
        if time and f"{side}_clock" not in chosen and clues.holds_clock(cells[time]):
            chosen[f"{side}_clock"] = chosen.pop(f"{side}_time")
    free = [name for name in cells.columns if name not in chosen.values()]
    if "start_time" not in chosen:
        dated = [name for name in free if values.mostly(cells[name], times.DATED) or clues.counts_time(cells[name])]
        dated = [name for name in dated if not clues.holds_births(cells[name])]
        choose_first_free(chosen, "start_time", dated if len(dated) == 1 else [])
    if chosen.keys().isdisjoint(("end_time", "end_clock")):
        choose_first_free(chosen, "duration", [name for name in free if re.fullmatch(DURATION, heading_key(name))])
