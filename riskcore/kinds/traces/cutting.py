"""Traces as trips: the journeys from one stop to the next."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from riskcore.core.cache import cached
from riskcore.core.errors import InputError
from riskcore.core.stats import Array
from riskcore.core.table import codes
from riskcore.kinds.traces.anchors import SILENCE_S, STAY_S, at_stops, places_of
from riskcore.kinds.traces.table import Traces
from riskcore.kinds.trips.table import End, Trips
from riskcore.protect.source import Source

SAME_STOP_M = 200
LONGEST_TRIP_S = 12 * 3600
DEFINITION = (
    f"A trip runs from a person's last event at one stop to their first at the next, if that is over {SAME_STOP_M} m "
    f"away and within {LONGEST_TRIP_S // 3600} hours. A stop is a stay of {STAY_S // 60} minutes, or an event beside "
    f"a silence of {SILENCE_S // 60} minutes. So a trip can start well before the person left."
)


@cached
def journeys(source: Source[Traces]) -> tuple[Array, Array]:
    """Return a person's last event at each stop, and their first at the next."""
    traces = source.table
    person = codes(traces.subjects)
    places = places_of(traces)
    stops = np.flatnonzero(at_stops(traces, SAME_STOP_M / 2))
    start = stops[:-1]
    end = stops[1:]
    is_journey = (person[start] == person[end]) & (source.part_of[start] == source.part_of[end])
    is_journey &= places[start].distance_m(places[end]) > SAME_STOP_M
    is_journey &= traces.time[end] - traces.time[start] <= LONGEST_TRIP_S
    return start[is_journey], end[is_journey]


@cached
def cut(source: Source[Traces]) -> Source[Any]:
    """Return the source with a trip for each journey. What lies between its ends is left out."""
    traces = source.table
    if traces.window_names is not None:
        raise InputError("Trips can't be cut from window labels that are not times.")
    start, end = journeys(source)
    events = End(traces.time.astype(float), traces.positions, traces.cells)
    if not len(start):
        raise InputError(f"Nobody in {traces.intake.name} goes from one stop to another within 12 hours.")
    table = Trips(
        traces.intake,
        traces.rows[start],
        events.take(start),
        events.take(end),
        pd.DataFrame(index=pd.RangeIndex(len(start))),
        people=codes(traces.subjects)[start],
        timezone=traces.timezone,
    )
    return replace(source, table=table, part_of=source.part_of[start], raw=source)  # type: ignore[arg-type]
