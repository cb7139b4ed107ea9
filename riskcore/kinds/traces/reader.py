"""Sheets to traces, and to the side tables that go with them."""

from functools import partial

import numpy as np
import pandas as pd

from riskcore.core import spelling
from riskcore.core.clock import TimeZone
from riskcore.core.stats import Array
from riskcore.io import copies, owners, people, times, values
from riskcore.io.file_types import SideTable, file_type
from riskcore.io.moments import has_moments, moments
from riskcore.io.positions import read_positions
from riskcore.io.reading import Reading
from riskcore.io.roles import PLACE_ROLES, Layout
from riskcore.io.sheets import Sheet
from riskcore.kinds.traces.table import Traces

EVENT_ROLES = ("subject", *PLACE_ROLES, "time", "clock", "cell", "window")
ROLES = (*EVENT_ROLES, "household", "publish", "withhold")
PAIR_ROLES = ("subject_a", "subject_b", "related", "withhold")


def read_traces(sheet: Sheet, layout: Layout, to_publish: bool = True) -> Traces:
    """Read events. Only traces that are `to_publish` are asked who is one person."""
    reading = Reading(sheet, layout, ROLES)
    reading.column("subject")  # a file without one is refused for that, before anything else
    cells = reading.identifiers("cell") if reading.has("cell") else None
    positions = read_positions(reading) if cells is None else None
    subjects = owners.required_owners(reading, positions)
    by_window = cells is not None and (reading.has("window") or not reading.has("time"))
    column = reading.column("window" if by_window else "time")
    timezone: TimeZone = layout.timezone
    window_names = None
    if cells is None or _holds_times(reading, column):
        time, timezone = moments(reading, column)
    else:
        time, window_names = _window_labels(reading, column)
    if positions is not None and copies.to_the_second(time[reading.keep]):
        copies.settle_copies(reading, [time, *copies.to_the_metre(positions)], positions, copies.WHOSE)
    owners.settle_row_numbers(reading, subjects)
    if to_publish:
        flag = "--subject COL, or in trips --column subject=COL"
        people.ask_who_is_one(reading, subjects, positions or cells, "subject", flag)
    if to_publish and positions:
        people.ask_about_namesakes(reading, subjects, positions, time)
    households = spelling.owners(reading.column("household"))[reading.keep] if reading.has("household") else None
    intake, rows = reading.finish()
    return Traces(
        intake,
        rows,
        subjects=reading.kept(subjects),
        time=time[reading.keep].astype(np.int64),
        positions=None if positions is None else positions[reading.keep],
        cells=None if cells is None else reading.kept(cells),
        window_names=window_names,
        households=households,
        timezone=timezone,
    ).sorted()


def _holds_times(reading: Reading, windows: pd.Series) -> bool:
    """Return whether a column of windows has times, and not labels."""
    return reading.has("clock") or has_moments(reading, windows, values.mostly(windows, times.DATED), "labels")


def _window_labels(reading: Reading, column: pd.Series) -> tuple[Array, pd.Index]:
    """Return the number of each row's window, and the windows' names."""
    windows = spelling.identifiers(column)
    reading.drop(windows.isna(), f"no usable date and time in '{column.name}'")
    return windows.codes, windows.categories


def read_known_pairs(sheet: Sheet, layout: Layout) -> SideTable:
    """Read pairs with `subject_a`, `subject_b` and `related`. With no column to say, every pair is related."""
    reading = Reading(sheet, layout, PAIR_ROLES)
    first = reading.identifiers("subject_a")
    second = reading.identifiers("subject_b")
    related = np.ones(len(first), bool)
    if reading.has("related"):
        column = reading.column("related")
        answer = values.labels(column)
        related = answer.isin(["yes", "y", "true", "1", "related"])
        unknown = ~related & ~answer.isin(["no", "n", "false", "0", "unrelated"])
        reading.drop(unknown, f"'{column.name}' is neither yes nor no")
    pairs = pd.DataFrame({"subject_a": first, "subject_b": second, "related": related})[reading.keep]
    intake, _ = reading.finish()
    return SideTable(intake, pairs.astype({"subject_a": "str", "subject_b": "str"}))


TRACES_FILE = file_type(
    "traces",
    "Traces to publish",
    "A row per event: subject, position and time, or subject, cell and window.",
    ROLES,
    read_traces,
    several=True,
)
KNOWN_PAIRS = file_type(
    "known_pairs",
    "Known pairs",
    "Two people to a row, and perhaps whether they are related, to check the attack.",
    PAIR_ROLES,
    read_known_pairs,
    by_name=True,
)
TRUE_TRACES = file_type(
    "true_traces",
    "True traces",
    "Unmasked events of some of the people, which the adversary knows a few of.",
    (*EVENT_ROLES, "withhold"),
    partial(read_traces, to_publish=False),
    of_one_period=True,
)
