"""What an analyst can still learn from released traces: where people go, and one person's history."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from riskcore.core.clock import on_local_clock
from riskcore.core.geo import Positions
from riskcore.core.stats import percent
from riskcore.core.table import codes
from riskcore.kinds.traces.cutting import journeys
from riskcore.kinds.traces.release import TraceRelease
from riskcore.kinds.trips import tally_of_trips
from riskcore.kinds.trips.release import TripRelease
from riskcore.protect.cost import Answer
from riskcore.protect.release import Release
from riskcore.usefulness.answers import share_left
from riskcore.usefulness.tally import Tally


def with_journeys(release: TraceRelease, shown: Tally) -> Tally:
    """Return the tally with the journeys that can be read off it: both ends are published under one pseudonym."""
    source = release.source.original
    published = np.full(len(source.table), -1)
    published[release.rows] = np.arange(len(release.table))
    start, end = (published[rows] for rows in journeys(source))
    whole = (start >= 0) & (end >= 0)
    start = start[whole]
    end = end[whole]
    pseudonym = codes(release.table.subjects)
    linked = pseudonym[start] == pseudonym[end]
    (place,) = release.table.places
    return replace(shown, journey=(place[start[linked]], place[end[linked]], None))


def tally_of_cut_trips(release: TripRelease, true: Tally) -> Tally:
    """Return the trips with both ends counted as events. An end that also starts the next trip counts once."""
    trips = release.table
    shown = tally_of_trips(release, true)
    start_rows, end_rows = (rows[release.rows] for rows in journeys(release.source.original))
    unshared_ends = np.flatnonzero(~np.isin(end_rows, start_rows))
    ended_s = on_local_clock(np.fmax(trips.end.time, trips.start.time)[unshared_ends], trips.timezone)
    start, end = trips.places
    joined = pd.api.types.union_categoricals if isinstance(start, pd.Categorical) else Positions.joined
    width_s = np.broadcast_to(shown.width_s, len(trips))
    return replace(
        shown,
        place=joined([start, end[unshared_ends]]),
        local_s=np.concatenate([trips.times.local_s, ended_s]),
        width_s=np.append(width_s, width_s[unshared_ends]),
    )


def history(release: Release[Any]) -> Answer:
    """Return how much of each person's history stays under one pseudonym."""
    kept = 0.0
    if isinstance(release, TraceRelease):
        kept = release.cost.figures.get("history_kept", 1) * release.cost.kept
    if not kept:
        return share_left("history", 0, "Nobody can be followed over time.")
    sentence = f"{percent(kept)} of each person's history stays together."
    return share_left("history", kept, sentence)
