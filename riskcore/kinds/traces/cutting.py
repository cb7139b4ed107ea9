"""Traces as trips: the journeys from one stop to the next."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from riskcore.core.cache import cached
from riskcore.core.errors import InputError
from riskcore.core.stats import Array
from riskcore.core.table import codes
from riskcore.kinds.traces.anchors import at_stops, places_of
from riskcore.kinds.traces.table import Traces
from riskcore.kinds.trips.table import End, Trips
from riskcore.protect.source import Source

SAME_STOP_M = 200
LONGEST_TRIP_S = 12 * 3600


@cached
def journeys(source: Source[Traces]) -> tuple[Array, Array]:
    """Return a person's last event at each stop, and their first at the next."""
    traces = source.table
    stops, person, places = np.flatnonzero(at_stops(traces, SAME_STOP_M / 2)), codes(traces.subjects), places_of(traces)
    a, b = stops[:-1], stops[1:]
    moved = (person[a] == person[b]) & (places[a].distance_m(places[b]) > SAME_STOP_M)
    moved &= (traces.time[b] - traces.time[a] <= LONGEST_TRIP_S) & (source.part_of[a] == source.part_of[b])
    return a[moved], b[moved]


@cached
def cut(source: Source[Traces]) -> Source[Any]:
    """Return the source with a trip for each journey. What lies between its ends is left out."""
    traces = source.table
    if traces.window_names is not None:
        raise InputError("Trips can't be cut from window labels that are not times.")
    (a, b), events = journeys(source), End(traces.time.astype(float), traces.positions, traces.cells)
    if not len(a):
        raise InputError(f"Nobody in {traces.intake.name} goes from one stop to another within 12 hours.")
    table = Trips(
        traces.intake,
        traces.rows[a],
        events.take(a),
        events.take(b),
        pd.DataFrame(index=pd.RangeIndex(len(a))),
        people=codes(traces.subjects)[a],
        timezone=traces.timezone,
    )
    return replace(source, table=table, part_of=source.part_of[a], raw=source)  # type: ignore[arg-type]
