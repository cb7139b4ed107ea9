"""Where people sleep, work and stay, as their traces show it."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from riskcore.core.clock import DAY_S, on_local_clock
from riskcore.core.geo import Grid, Positions, at_main_place
from riskcore.core.stats import Array, class_sizes
from riskcore.core.table import codes
from riskcore.kinds.traces.table import Traces

EVENING_S = 18 * 3600
MORNING_S = 6 * 3600
ANCHOR_DAYS = 10  # at a place, before it counts as a home or workplace
STAY_S = 20 * 60
SILENCE_S = 3600
SILENT_DAYS = 3  # on which someone falls silent at a place, before it counts as one where they stay
BREAK_S = 10 * SILENCE_S  # stands for any silence, and for the step from one owner to the next
LABELS_APART_M = 100_000.0


def places_of(traces: Traces) -> Positions:
    """Return each event's position. Labels stand on a line, further apart than anything counts as near."""
    if traces.positions is not None:
        return traces.positions
    return Positions(codes(traces.cells) * LABELS_APART_M, np.zeros(len(traces)), False)


def at_night(local_s: Array) -> Array:
    return np.asarray((local_s % DAY_S >= EVENING_S) | (local_s % DAY_S < MORNING_S))


def in_working_hours(local_s: Array) -> Array:
    return np.asarray(~at_night(local_s) & ((local_s // DAY_S + 3) % 7 < 5))  # 1970 began on a Thursday


def at_anchor(
    owner: Array, positions: Positions, during: Array, day: Array, spread_m: float, days: int = ANCHOR_DAYS
) -> Array:
    """Mark all points at each owner's main place during these hours, if the owner is there on enough days."""
    rows = np.flatnonzero(during)
    rows = rows[at_main_place(owner[rows], positions[rows], spread_m)]
    if len(rows):
        rows = rows[class_sizes(owner[rows], day[rows]) >= days]
    if not len(rows):
        return np.zeros(len(owner), bool)
    anchored, group = np.unique(owner[rows], return_inverse=True)
    anchor = np.minimum(np.searchsorted(anchored, owner), len(anchored) - 1)
    centres = positions[rows].means(group)
    return (anchored[anchor] == owner) & (positions.distance_m(centres[anchor]) <= spread_m)


def at_home_and_work(traces: Traces, spread_m: float, days: int = ANCHOR_DAYS) -> tuple[Array, Array]:
    """Mark the events at home (the main place at night), and those at work (the main other one on weekdays)."""
    owner = codes(traces.subjects)
    local_s = on_local_clock(traces.time, traces.timezone)
    places = places_of(traces)
    night = (local_s - MORNING_S) // DAY_S
    home = at_anchor(owner, places, at_night(local_s), night, spread_m, days)
    # Work is where the day is spent, which tells it from the station on the way there.
    long_until_next = (np.diff(local_s, append=0) > 2 * 3600) & (np.diff(owner, append=-1) == 0)
    next_is_near = np.append(places[1:].distance_m(places[:-1]) <= spread_m, True)
    may_be_work = in_working_hours(local_s) & ~home & (long_until_next | next_is_near)
    return home, at_anchor(owner, places, may_be_work, local_s // DAY_S, spread_m, days)


def at_stay_places(traces: Traces, spread_m: float) -> Array:
    """Mark each owner's events around every place where they once lingered, or fall silent on several days.

    Whole cells are marked, as a circle would show its centre.
    """
    owner = codes(traces.subjects)
    places = places_of(traces)
    grid = Grid(spread_m, places.geographic)
    cells, cell = np.unique(grid.cells(places), return_inverse=True)

    def around(rows: Array) -> Array:
        """Return, for each event, how many of these rows are its owner's and lie in or beside its cell."""
        marked = sparse.csr_array((np.ones(len(rows)), (owner[rows], cell[rows])), (owner.max() + 1, len(cells)))
        return np.asarray((marked @ grid.touching(cells)).sorted_indices()[owner, cell])

    silent = np.flatnonzero(beside_silence(traces))
    _, once_a_day = np.unique(np.column_stack([owner, cell, traces.time // DAY_S])[silent], axis=0, return_index=True)
    habitual = silent[around(silent[once_a_day])[silent] >= SILENT_DAYS]
    return around(np.union1d(habitual, np.flatnonzero(_lingers(traces, spread_m)))) > 0


def outings(traces: Traces, spread_m: float) -> Array:
    """Number the outings. One begins after a silence, or as a stay draws to its end."""
    lingers = _lingers(traces, spread_m)
    resumes = _after_silence(traces)
    stretch = np.cumsum(resumes) - 1  # a number for each run of events with no silence
    falls_silent_s = traces.time[np.roll(resumes, -1)][stretch]
    stay_ends = np.roll(lingers, 1) & ~lingers & (falls_silent_s - traces.time >= STAY_S)
    return np.cumsum(resumes | stay_ends)


def at_stops(traces: Traces, spread_m: float) -> Array:
    """Mark the events that are not on the way: those of a stay, to its last, and those beside a silence."""
    backward = traces.take(np.arange(len(traces))[::-1])
    has_lingered = _lingers(replace(backward, time=-backward.time), spread_m)[::-1]
    return np.asarray(_lingers(traces, spread_m) | has_lingered | beside_silence(traces))


def beside_silence(traces: Traces) -> Array:
    """Mark the last event before each silence, and the first after it."""
    resumes = _after_silence(traces)
    return np.asarray(resumes | np.roll(resumes, -1))


def _after_silence(traces: Traces) -> Array:
    """Mark each owner's first event, and each that follows a silence."""
    return (np.diff(codes(traces.subjects), prepend=-1) != 0) | (np.diff(traces.time, prepend=0) > SILENCE_S)


def _lingers(traces: Traces, spread_m: float) -> Array:
    """Mark the events whose owner is still there 20 minutes later, and halfway to then."""
    elapsed_s = np.cumsum(np.where(_after_silence(traces), BREAK_S, np.diff(traces.time, prepend=0)))
    later = np.minimum(np.searchsorted(elapsed_s, elapsed_s + STAY_S), len(elapsed_s) - 1)
    halfway = (np.arange(len(later)) + later) // 2
    places = places_of(traces)
    still_there = np.maximum(places.distance_m(places[later]), places.distance_m(places[halfway])) <= spread_m
    waited_s = elapsed_s[later] - elapsed_s
    return np.asarray(still_there & (waited_s >= STAY_S) & (waited_s < BREAK_S))
