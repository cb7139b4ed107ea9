"""Sheets to points, and to the side tables that go with them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd

from riskcore.core import spelling
from riskcore.core.clock import DAY_S, TimeZone
from riskcore.core.errors import InputError
from riskcore.core.geo import Positions
from riskcore.core.stats import Array, counted
from riskcore.core.table import Place, codes, taken
from riskcore.io import clues, copies, owners, people, times, values
from riskcore.io.file_types import SideTable, file_type
from riskcore.io.guesses import Content
from riskcore.io.parts import Input
from riskcore.io.positions import read_positions
from riskcore.io.reading import Reading
from riskcore.io.roles import PLACE_ROLES, Layout, Role, find_column, match_column
from riskcore.io.sheets import Sheet
from riskcore.kinds.points.table import Points

ROLES = (*PLACE_ROLES, "zone", "id", "pseudonym", "spread", "attribute", "sensitive", "publish", "withhold")
TARGET_ROLES = (*PLACE_ROLES, "zone", "id", "attribute", "withhold")
ADDRESS_ROLES = (*PLACE_ROLES, "withhold")
MARGINAL_ROLES = ("name", "value", "weight", "withhold")


AttributeColumns = dict[str, pd.Categorical | Array]  # labels, or seconds


@dataclass
class _Attributes:
    """The attributes of the rows in use, with what `Points` has to know about their times."""

    timezone: TimeZone
    columns: AttributeColumns = field(default_factory=dict)
    clocks: set[str] = field(default_factory=set)
    without_timezone: set[str] = field(default_factory=set)


def read_points(sheet: Sheet, layout: Layout, roles: Sequence[Role] = ROLES) -> Points:
    """Read records. With no pseudonym column, the truth column is what ties one person's records together."""
    reading = Reading(sheet, layout, roles)
    zones = reading.identifiers("zone") if reading.has("zone") else None
    nowhere = np.zeros(len(sheet.cells))  # until the zones' polygons are at hand
    positions = read_positions(reading) if zones is None else Positions(nowhere, nowhere, False)
    place = positions if zones is None else zones
    spread_m = _spreads_m(reading) if reading.has("spread") else None
    to_publish = "publish" in roles
    named = _whose(reading, positions if zones is None else None, to_publish)
    attributes = _attributes(reading)
    if "id" in roles:
        attributes.columns = _without_copies(reading, attributes.columns, place, named, to_publish)
    if to_publish:
        people.ask_who_is_one(reading, named, place, "pseudonym", "--pseudonym COL, or in counts --subject COL")
    named = None if named is None else reading.kept(named)
    ids = named
    if reading.has("pseudonym"):
        ids = reading.kept(spelling.owners(reading.column("id"))) if reading.has("id") else None
    sensitive = values.labels(reading.column("sensitive"))[reading.keep] if reading.has("sensitive") else None
    columns = pd.DataFrame(attributes.columns, index=pd.RangeIndex(reading.keep.sum()))
    dates = _dates(reading, columns, attributes.clocks)
    intake, rows = reading.finish()
    return Points(
        intake,
        rows,
        positions=positions[reading.keep],
        attributes=columns,
        clocks=frozenset(attributes.clocks),
        ids=ids,
        pseudonyms=None if named is None else _as_pseudonyms(named, sheet.name),
        sensitive=sensitive,
        timezone=attributes.timezone,
        as_written=frozenset(attributes.without_timezone if attributes.timezone else ()),
        zones=None if zones is None else reading.kept(zones),
        spread_m=taken(spread_m, reading.keep),
        dates=dates,
        births=frozenset(name for name in columns if clues.holds_births(columns[name])),
    )


def _spreads_m(reading: Reading) -> Array:
    """Return how far the members of each record's group may be from its place."""
    column = reading.column("spread")
    spread_m = values.coordinates(column, ".")
    reading.drop(~(spread_m >= 0), f"no usable number of metres in '{column.name}'")
    return spread_m


def _whose(reading: Reading, positions: Positions | None, to_publish: bool) -> pd.Categorical | None:
    """Return whose each record is, if a column tells them apart.

    A record with no identifier is a person of its own only where every other one is.
    """
    if reading.owner is None:
        return None
    if not reading.has("pseudonym") and len(reading.named) > 20 and len(reading.named.categories) < 2:
        reading.note(reading.column("id"), "it tells nobody apart, so it is not used.")
        reading.owner = None
        return None
    named = owners.read_owners(reading, positions)
    if reading.has("pseudonym") or (to_publish and not owners.differs_on_every_row(named[reading.keep])):
        owners.set_nobody_aside(reading, named)
    return named


def _as_pseudonyms(ids: pd.Categorical, file: str) -> pd.Categorical:
    """Return the identifiers with none missing: a record that has none is a person of its own."""
    if not ids.isna().any():
        return ids
    return pd.Categorical(np.where(ids.isna(), [f"{file} {row}" for row in range(len(ids))], ids))


def _without_copies(
    reading: Reading, attributes: AttributeColumns, place: Place, named: pd.Categorical | None, to_publish: bool
) -> AttributeColumns:
    """Set aside the records that are copies, ask about other repeats, and return the attributes of the rest."""
    used = reading.keep.copy()
    if not used.any():
        return attributes
    positions = place if isinstance(place, Positions) else None
    columns = [codes(place)] if positions is None else copies.to_the_metre(positions)
    moments = [column for column in attributes.values() if not isinstance(column, pd.Categorical)]
    columns += [pd.Series(seconds, np.flatnonzero(used)).reindex(range(len(used))).to_numpy() for seconds in moments]
    exact = positions is not None and any(map(copies.to_the_second, moments))
    roles = (*copies.WHOSE, "attribute") if exact and not reading.has("spread") else ()
    is_settled = named is not None and not owners.differs_on_every_row(named[used])  # copies then add no person
    copies.settle_copies(reading, columns, positions, roles, asking=to_publish and not is_settled)
    if named is not None:
        owners.settle_row_numbers(reading, named)
    return {name: column[reading.keep[used]] for name, column in attributes.items()}


def _dates(reading: Reading, attributes: pd.DataFrame, clocks: set[str]) -> tuple[str, ...]:
    """Return the attributes that could date a record, the likeliest first. The review may have chosen one."""
    dated = [name for name, column in attributes.items() if name not in clocks and _holds_dates(column)]
    if reading.layout.dated_by:
        return (find_column(reading.layout.dated_by, dated, reading.sheet.name),)
    return tuple(sorted(dated, key=lambda name: clues.holds_births(attributes[name])))


def _holds_dates(column: pd.Series) -> bool:
    return pd.api.types.is_float_dtype(column) or values.mostly(column, times.MONTH)


def _attributes(reading: Reading) -> _Attributes:
    """Read each attribute as labels or as seconds. The time zone is the stated one, or else the first one shown."""
    attributes = _Attributes(reading.layout.timezone)
    for name in reading.layout.all("attribute"):
        column = reading.sheet.cells[name][reading.keep]
        labels = values.labels(column)
        guesses = reading.guesses(column)
        content = guesses.holds(partial(_content, column[labels.notna()]))
        if content == "times of day":
            seconds = times.time_of_day(guesses)[0] % DAY_S
            attributes.clocks.add(name)
        elif content == "moments":
            shown, ahead = times.as_shown(guesses)
            timezone = reading.timezone(column, shown, ahead)
            seconds = times.in_utc(shown, ahead, timezone)
            if not timezone:
                attributes.without_timezone.add(name)
            attributes.timezone = attributes.timezone or timezone
        else:
            attributes.columns[name] = labels
            continue
        attributes.columns[name] = seconds
        unread = np.isnan(seconds) & labels.notna()
        if unread.any():
            which = f"{counted(unread.sum(), 'value')} could not be read as a time"
            text = f"{which}, first in row {column.index[unread][0]}. They count as missing."
            reading.unread_times(column, unread, text)
    return attributes


def _content(column: pd.Series) -> Content:
    """Guess what an attribute holds."""
    if values.mostly(column, times.CLOCK):
        return "times of day"
    return "moments" if values.mostly(column, times.DATED) or clues.counts_time(column) else "labels"


def shared_attributes(release: Input, targets: Sequence[Input]) -> list[str]:
    """Return the release's attributes that every table of targets has too, by that name or paired with another."""
    known = [[*entry.layout.all("attribute"), *entry.paired] for entry in targets]
    return [name for name in release.layout.all("attribute") if all(match_column(name, names) for names in known)]


def read_marginals(sheet: Sheet, layout: Layout) -> SideTable:
    """Read how common each value of each attribute is: `attribute`, `value` and `weight`."""
    reading = Reading(sheet, layout, MARGINAL_ROLES)
    names = reading.identifiers("name")
    labels = values.labels(reading.column("value"))
    column = reading.column("weight")
    shares = column.map(lambda cell: cell.rstrip("% ") if isinstance(cell, str) else cell)
    weight = values.quantities(reading.guesses(shares))
    if (weight < 0).any():
        raise InputError(
            f"{reading.where(column)}, row {column.index[weight < 0][0]} is negative. Give a share or count."
        )
    reading.drop(spelling.text(reading.column("value")).str.fullmatch(values.TOTAL), "a total", unread=False)
    reading.drop(np.isnan(weight), f"no usable number in '{column.name}'")
    table = pd.DataFrame({"attribute": names, "value": labels, "weight": weight})[reading.keep]
    intake, _ = reading.finish()
    return SideTable(intake, table[table["weight"] > 0])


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
