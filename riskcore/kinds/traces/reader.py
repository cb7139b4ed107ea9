"""Sheets to traces, and to the side tables that go with them."""

from functools import partial

import numpy as np
import pandas as pd

from riskcore.core import spelling
from riskcore.core.clock import TimeZone
from riskcore.core.intake import Intake
from riskcore.io import people, times, values
from riskcore.io.file_types import file_type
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
    subjects = reading.identifiers("subject")
    positions = cells = window_names = None
    if reading.has("cell"):
        cells = reading.identifiers("cell")
        column = reading.column("window" if reading.has("window") or not reading.has("time") else "time")
    else:
        positions, column = read_positions(reading), reading.column("time")
    zone: TimeZone = layout.timezone
    if (
        cells is None
        or reading.has("clock")
        or has_moments(reading, column, values.mostly(column, times.DATED), "labels")
    ):
        time, zone = moments(reading, column)
    else:
        windows = spelling.identifiers(column)
        time, window_names = np.where(windows.isna(), np.nan, windows.codes), windows.categories
        reading.drop(np.isnan(time), f"no usable date and time in '{column.name}'")
    if to_publish:
        people.ask_who_is_one(reading, "--subject COL, or in trips --column subject=COL")
    households = spelling.identifiers(reading.column("household"))[reading.keep] if reading.has("household") else None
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


def read_known_pairs(sheet: Sheet, layout: Layout) -> tuple[Intake, pd.DataFrame]:
    """Read pairs with `subject_a`, `subject_b` and `related`. With no column to say, every pair is related."""
    reading = Reading(sheet, layout, PAIR_ROLES)
    a, b = reading.identifiers("subject_a"), reading.identifiers("subject_b")
    related = np.ones(len(a), bool)
    if reading.has("related"):
        answer = values.labels(column := reading.column("related"))
        related = answer.isin(["yes", "y", "true", "1", "related"])
        unknown = ~related & ~answer.isin(["no", "n", "false", "0", "unrelated"])
        reading.drop(unknown, f"'{column.name}' is neither yes nor no")
    pairs = pd.DataFrame({"subject_a": a, "subject_b": b, "related": related})[reading.keep]
    return reading.finish()[0], pairs.astype({"subject_a": "str", "subject_b": "str"})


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
