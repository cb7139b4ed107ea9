"""Sheets to points, and to the side tables that go with them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from riskcore.core import spelling
from riskcore.core.clock import TimeZone
from riskcore.core.errors import InputError
from riskcore.core.geo import Positions
from riskcore.core.intake import Intake
from riskcore.core.stats import counted
from riskcore.core.table import codes
from riskcore.io import clues, copies, people, times, values
from riskcore.io.file_types import file_type
from riskcore.io.guesses import Content
from riskcore.io.positions import read_positions
from riskcore.io.reading import Reading
from riskcore.io.roles import PLACE_ROLES, Layout, Role
from riskcore.io.sheets import Sheet
from riskcore.kinds.points.table import Points

ROLES = (*PLACE_ROLES, "zone", "id", "pseudonym", "attribute", "sensitive", "publish", "withhold")
TARGET_ROLES = (*PLACE_ROLES, "zone", "id", "attribute", "withhold")
ADDRESS_ROLES = (*PLACE_ROLES, "withhold")
MARGINAL_ROLES = ("name", "value", "weight", "withhold")


def read_points(sheet: Sheet, layout: Layout, roles: Sequence[Role] = ROLES) -> Points:
    """Read records. With no pseudonym column, the truth column is what ties one person's records together."""
    reading = Reading(sheet, layout, roles)
    zones = reading.identifiers("zone") if reading.has("zone") else None
    nowhere = np.zeros(len(sheet.cells))  # until the zones' polygons are at hand
    positions = read_positions(reading) if zones is None else Positions(nowhere, nowhere, False)
    pseudonyms = reading.identifiers("pseudonym") if reading.has("pseudonym") else None
    attributes, clocks, as_written, zone = _attributes(reading)
    if "publish" in roles:
        attributes = _without_copies(reading, attributes, positions if zones is None else zones)
        people.ask_who_is_one(reading, "--pseudonym COL, or in counts --column pseudonym=COL")
    ids = reading.kept(spelling.identifiers(reading.column("id"))) if reading.has("id") else None
    if ids is not None and len(ids) > 20 and len(ids.categories) < 2:
        reading.notes.append(f"{reading.where(reading.column('id'))} tells nobody apart, so it is not used.")
        ids = None
    if pseudonyms is not None:
        pseudonyms = reading.kept(pseudonyms)
    elif ids is not None:
        pseudonyms = ids
        if ids.isna().any():  # a record with no identifier is a person of its own
            pseudonyms = pd.Categorical(np.where(ids.isna(), [f"{sheet.name} {n}" for n in range(len(ids))], ids))
    sensitive = values.labels(reading.column("sensitive"))[reading.keep] if reading.has("sensitive") else None
    intake, rows = reading.finish()
    frame = pd.DataFrame(attributes, index=pd.RangeIndex(len(rows)))
    positions, zones = positions[reading.keep], None if zones is None else reading.kept(zones)
    return Points(intake, rows, positions, frame, clocks, ids, pseudonyms, sensitive, zone, as_written, zones)


def _without_copies(reading: Reading, attributes: dict[str, Any], place: Positions | pd.Categorical) -> dict[str, Any]:
    """Set aside records that agree to the metre and the second, ask about other repeats, and return what is left.

    Records that share an identifier count as one person already. A column that differs on every row tells nothing.
    """
    used = reading.keep.copy()
    owners = reading.owners().to_numpy()[used]
    if not used.any() or (reading.owner and len(pd.unique(owners)) < people.ROW_NUMBER_SHARE * len(owners)):
        return attributes
    positions = place[used] if isinstance(place, Positions) else None
    columns = [codes(place[used])] if isinstance(place, pd.Categorical) else copies.to_the_metre(place[used])
    moments = [column for column in attributes.values() if not isinstance(column, pd.Categorical)]
    columns += moments
    if reading.owner is None and positions is not None and any(map(copies.to_the_second, moments)):
        labels = [codes(column) for column in attributes.values() if isinstance(column, pd.Categorical)]
        copies.set_copies_aside(reading, columns + [column for column in labels if not pd.Index(column).is_unique])
    else:
        copies.ask_about_copies(reading, columns, positions)
    return {name: column[reading.keep[used]] for name, column in attributes.items()}


def _attributes(reading: Reading) -> tuple[dict[str, Any], frozenset[str], frozenset[str], TimeZone]:
    """Each attribute's labels or seconds, which are times of day, which dates have no zone, and the others' zone."""
    attributes: dict[str, Any] = {}
    clocks, as_written = set(), set()
    zone: TimeZone = reading.layout.timezone
    for name in reading.layout.all("attribute"):
        column = reading.sheet.cells[name][reading.keep]
        attributes[name] = labels = values.labels(column)
        guesses = reading.guesses(column)
        content = guesses.holds(partial(_content, column[labels.notna()]))
        if content == "times of day":
            seconds = times.time_of_day(guesses)[0]
            clocks.add(name)
        elif content == "moments":
            shown, ahead = times.as_shown(guesses)
            seconds = times.in_utc(shown, ahead, own := reading.zone(column, shown, ahead))
            if not own:
                as_written.add(name)
            zone = zone or own
        else:
            continue
        attributes[name] = seconds
        if (unread := np.isnan(seconds) & labels.notna()).any():
            which = f"{counted(unread.sum(), 'value')} could not be read as a time"
            text = f"{which}, first in row {column.index[unread][0]}. They count as missing."
            reading.unread_times(column, unread, text)
    return attributes, frozenset(clocks), frozenset(as_written if zone else ()), zone


def _content(column: pd.Series) -> Content:
    """Guess what an attribute holds."""
    if values.mostly(column, times.CLOCK):
        return "times of day"
    return "moments" if values.mostly(column, times.DATED) or clues.counts_time(column) else "labels"


def read_marginals(sheet: Sheet, layout: Layout) -> tuple[Intake, pd.DataFrame]:
    """Read how common each value of each attribute is: `attribute`, `value` and `weight`."""
    reading = Reading(sheet, layout, MARGINAL_ROLES)
    names, labels = reading.identifiers("name"), values.labels(reading.column("value"))
    column = reading.column("weight")
    shares = column.map(lambda cell: cell.rstrip("% ") if isinstance(cell, str) else cell)
    comma = spelling.text(shares).str.fullmatch(r"0,\d+|\d+,(?:\d\d?|\d{4,})").any()
    guesses = reading.guesses(shares)
    if not guesses.stated.decimal:  # unlike money, a share is often written to three decimals
        decimal = "," if comma else "."
        if spelling.text(shares).str.contains("[.,]").any():
            guesses.made["decimal"] = decimal
        guesses = replace(guesses, stated=guesses.stated.replace(decimal=decimal))
    weight, _ = values.amounts(guesses)
    if (weight < 0).any():
        raise InputError(
            f"{reading.where(column)}, row {column.index[weight < 0][0]} is negative. Give a share or count."
        )
    reading.drop(spelling.text(reading.column("value")).str.fullmatch(values.TOTAL), "a total", unread=False)
    reading.drop(np.isnan(weight), f"no usable number in '{column.name}'")
    table = pd.DataFrame({"attribute": names, "value": labels, "weight": weight})[reading.keep]
    return reading.finish()[0], table[table["weight"] > 0]


POINTS_FILE = file_type(
    "points",
    "Points to publish",
    "A row per record: a position, and attributes such as age.",
    ROLES,
    read_points,
    several=True,
)
TARGETS = file_type(
    "targets",
    "The adversary's table",
    "Named people with a position and attributes. Without one, it is simulated.",
    TARGET_ROLES,
    partial(read_points, roles=TARGET_ROLES),
)
ADDRESSES = file_type(
    "addresses",
    "Address points",
    "The homes that each point hides among. Simulated targets live at them.",
    ADDRESS_ROLES,
    partial(read_points, roles=ADDRESS_ROLES),
)
MARGINALS = file_type(
    "marginals",
    "Population shares",
    "Rows of attribute, value and share, for the simulated targets.",
    MARGINAL_ROLES,
    read_marginals,
)
