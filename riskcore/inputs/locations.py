"""Sheets to points and traces, and to the side tables that go with them."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from riskcore.errors import InputError
from riskcore.geo import Positions
from riskcore.inputs import clues, copies, people, times, values
from riskcore.inputs.guesses import Content
from riskcore.inputs.positions import read_positions
from riskcore.inputs.reading import Reading
from riskcore.inputs.roles import Kind, Layout
from riskcore.inputs.sheets import Sheet
from riskcore.stats import Array, counted
from riskcore.tables import Intake, Points, Traces, Zone, codes


def read_points(sheet: Sheet, layout: Layout, kind: Kind = "points") -> Points:
    """With no pseudonym column, the truth column is what ties one person's records together."""
    reading = Reading(sheet, layout, kind)
    zones = reading.identifiers("zone") if reading.has("zone") else None
    nowhere = np.zeros(len(sheet.cells))  # until the zones' polygons are at hand
    positions = read_positions(reading) if zones is None else Positions(nowhere, nowhere, False)
    pseudonyms = reading.identifiers("pseudonym") if reading.has("pseudonym") else None
    attributes, clocks, as_written, zone = _attributes(reading)
    if kind == "points":
        attributes = _without_copies(reading, attributes, positions if zones is None else zones)
        people.ask_who_is_one(reading, "--pseudonym COL, or in counts --column pseudonym=COL")
    ids = reading.kept(values.identifiers(reading.column("id"))) if reading.has("id") else None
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


def _attributes(reading: Reading) -> tuple[dict[str, Any], frozenset[str], frozenset[str], Zone]:
    """Each attribute's labels or seconds, which are times of day, which dates have no zone, and the others' zone."""
    attributes: dict[str, Any] = {}
    clocks, as_written = set(), set()
    zone: Zone = reading.layout.timezone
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


def _has_moments(reading: Reading, column: pd.Series, seems_to: bool, otherwise: Content) -> bool:
    return reading.guesses(column).holds(lambda: "moments" if seems_to else otherwise) == "moments"


def read_traces(sheet: Sheet, layout: Layout, kind: Kind = "traces") -> Traces:
    reading = Reading(sheet, layout, "traces")
    subjects = reading.identifiers("subject")
    positions = cells = window_names = None
    if reading.has("cell"):
        cells = reading.identifiers("cell")
        column = reading.column("window" if reading.has("window") or not reading.has("time") else "time")
    else:
        positions, column = read_positions(reading), reading.column("time")
    zone: Zone = layout.timezone
    if (
        cells is None
        or reading.has("clock")
        or _has_moments(reading, column, values.mostly(column, times.DATED), "labels")
    ):
        time, zone = moments(reading, column)
    else:
        windows = values.identifiers(column)
        time, window_names = np.where(windows.isna(), np.nan, windows.codes), windows.categories
        reading.drop(np.isnan(time), f"no usable date and time in '{column.name}'")
    if kind == "traces":
        people.ask_who_is_one(reading, "--subject COL, or in trips --column subject=COL")
    households = values.identifiers(reading.column("household"))[reading.keep] if reading.has("household") else None
    intake, rows = reading.finish()
    return Traces(
        intake,
        rows,
        reading.kept(subjects),
        time[reading.keep].astype(np.int64),
        None if positions is None else positions[reading.keep],
        None if cells is None else reading.kept(cells),
        window_names,
        households,
        zone,
    ).sorted()


def moments(
    reading: Reading, column: pd.Series, may_be_blank: bool = False, after: Array | None = None
) -> tuple[Array, Zone]:
    """Return instants and their clock, from one column or from a date and the time of day beside it.

    In the hour that comes twice, a time is the first one, unless that lies before the row's moment in `after`.
    """
    names = f"'{column.name}'"
    if not reading.has("clock"):
        shown, ahead = reading.shown(column)
        days_only = not np.nansum(shown % times.DAY_S)
        for clock in filter(clues.holds_clock, reading.unused() if days_only else ()):
            fix = "Mark that as the clock (--clock), or remove it."
            reading.doubt(column, f"these are days only, and '{clock.name}' holds times of day. {fix}")
    elif _has_moments(reading, clock := reading.column("clock"), clues.holds_moments(clock), "times of day"):
        shown, ahead = reading.shown(clock)
        reading.notes.append(f"{reading.where(clock)} has its own dates, so {names} is not used.")
        names = f"'{clock.name}'"
    else:
        seconds, ahead = times.time_of_day(reading.guesses(clock))
        shown, names = reading.shown(column)[0] // times.DAY_S * times.DAY_S + seconds, f"{names} and '{clock.name}'"
    blank = (values.text(column) == "").to_numpy() if may_be_blank else False
    reading.drop(np.isnan(shown) & np.logical_not(blank), f"no usable date and time in {names}")
    zone = reading.zone(column, shown[reading.keep], ahead[reading.keep])
    seconds = times.in_utc(shown, ahead, zone)
    if after is not None:
        early = seconds < after
        seconds[early] = times.in_utc(shown[early], ahead[early], zone, first_time=False)
    return seconds, zone


def read_known_pairs(sheet: Sheet, layout: Layout) -> tuple[Intake, pd.DataFrame]:
    """Pairs with `subject_a`, `subject_b` and `related`. With no column to say, every pair is related."""
    reading = Reading(sheet, layout, "known_pairs")
    a, b = reading.identifiers("subject_a"), reading.identifiers("subject_b")
    related = np.ones(len(a), bool)
    if reading.has("related"):
        answer = values.labels(column := reading.column("related"))
        related = answer.isin(["yes", "y", "true", "1", "related"])
        unknown = ~related & ~answer.isin(["no", "n", "false", "0", "unrelated"])
        reading.drop(unknown, f"'{column.name}' is neither yes nor no")
    pairs = pd.DataFrame({"subject_a": a, "subject_b": b, "related": related})[reading.keep]
    return reading.finish()[0], pairs.astype({"subject_a": "str", "subject_b": "str"})


def read_marginals(sheet: Sheet, layout: Layout) -> tuple[Intake, pd.DataFrame]:
    """How common each value of each attribute is: `attribute`, `value` and `weight`."""
    reading = Reading(sheet, layout, "marginals")
    names, labels = reading.identifiers("name"), values.labels(reading.column("value"))
    column = reading.column("weight")
    shares = column.map(lambda cell: cell.rstrip("% ") if isinstance(cell, str) else cell)
    comma = values.text(shares).str.fullmatch(r"0,\d+|\d+,(?:\d\d?|\d{4,})").any()
    guesses = reading.guesses(shares)
    if not guesses.stated.decimal:  # unlike money, a share is often written to three decimals
        decimal = "," if comma else "."
        if values.text(shares).str.contains("[.,]").any():
            guesses.made["decimal"] = decimal
        guesses = replace(guesses, stated=guesses.stated.replace(decimal=decimal))
    weight, _ = values.amounts(guesses)
    if (weight < 0).any():
        raise InputError(
            f"{reading.where(column)}, row {column.index[weight < 0][0]} is negative. Give a share or count."
        )
    reading.drop(values.text(reading.column("value")).str.fullmatch(values.TOTAL), "a total", unread=False)
    reading.drop(np.isnan(weight), f"no usable number in '{column.name}'")
    table = pd.DataFrame({"attribute": names, "value": labels, "weight": weight})[reading.keep]
    return reading.finish()[0], table[table["weight"] > 0]
