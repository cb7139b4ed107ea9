"""A release of points, traces or trips, and its source, each as a tally."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from riskcore.cache import cached
from riskcore.inputs.source import Source
from riskcore.inputs.times import DAY_S, on_local_clock
from riskcore.protect.placing import journeys, zoned
from riskcore.protect.release import Release
from riskcore.stats import Array, class_ids, class_sizes
from riskcore.tables import End, Points, Traces, Trips, codes
from riskcore.usefulness.tally import Areas, Place, Tally
from riskcore.zones import OUTSIDE, Squares

SQUARES_ACROSS = 32


def place_of(rows: Points | Traces | End) -> Place:
    labels = rows.cells if isinstance(rows, Traces) else rows.zones
    return rows.positions if labels is None else labels


def time_column(points: Points) -> str | None:
    return next(filter(points.is_time, points.attributes.columns), None)


def _local_s(table: Points | Traces | Trips, column: str | None) -> Array | None:
    if isinstance(table, Trips):
        return on_local_clock(table.start.time, table.timezone)
    if isinstance(table, Traces):
        return on_local_clock(table.time, table.timezone) if table.window_names is None else None
    if column is None or not table.is_time(column):
        return None
    return on_local_clock(table.attributes[column].to_numpy(), table.zone_of(column))


@cached
def true_tally(source: Source[Any]) -> Tally:
    """In the source's own zones, or else the review's, or else squares."""
    table, zones = source.table, source.placed
    if table.zone_names is None:
        zones = source.zones
        if zones and zones.geographic == table.positions.geographic and _mostly_inside(zones, table):
            table = zoned(source, zones).table
        else:
            zones = Squares.over(table.positions, SQUARES_ACROSS)
    ends = [place_of(one) for one in (table.ends if isinstance(table, Trips) else [table])]
    ends = [place if isinstance(place, pd.Categorical) or zones is None else zones.of(place) for place in ends]
    areas = Areas(zones, pd.api.types.union_categoricals(ends).categories)
    local_s = _local_s(table, time_column(table) if isinstance(table, Points) else None)
    by_date = local_s is not None and not np.nansum(local_s % DAY_S)
    journey = (ends[0], ends[1], None) if isinstance(table, Trips) else None
    if isinstance(table, Traces) and local_s is not None:
        a, b = journeys(source)
        journey = (ends[0][a], ends[0][b], None) if len(a) else None
    return Tally(areas, zones, ends[0], local_s, DAY_S if by_date else 0, None, journey)


def _mostly_inside(zones: Any, table: Any) -> bool:
    return bool((zones.of(table.positions[:: 1 + len(table) // 1000]) != OUTSIDE).mean() >= 0.5)


def tallies(release: Release[Any]) -> tuple[Tally, Tally]:
    source = release.source.raw or release.source
    true = true_tally(source)
    if release.form == "counts":
        return _of_counts(release, true)
    table = release.table
    if isinstance(table, Trips):
        return true, _of_trips(release, source, true)
    local_s = _local_s(table, time_column(source.table) if isinstance(table, Points) else None)
    width_s = np.maximum(60 * release.window_min, true.width_s)
    shown = Tally(true.areas, release.source.placed, place_of(table), local_s, width_s)
    if true.journey is None:
        return true, shown
    # A journey can be read off the traces if both its ends are published under one pseudonym.
    published = np.full(len(source.table), -1)
    published[release.rows] = np.arange(len(table))
    a, b = (published[rows] for rows in journeys(source))
    a, b = a[(a >= 0) & (b >= 0)], b[(a >= 0) & (b >= 0)]
    linked = codes(table.subjects)[a] == codes(table.subjects)[b]
    return true, replace(shown, journey=(shown.place[a[linked]], shown.place[b[linked]], None))


def _of_trips(release: Release[Trips], source: Source[Any], true: Tally) -> Tally:
    trips = release.table
    start, end = map(place_of, trips.ends)
    width_s: Any = 0 if trips.window_s is None else trips.window_s
    shown = Tally(true.areas, release.source.placed, start, _local_s(trips, None), width_s, None, (start, end, None))
    if isinstance(source.table, Trips):
        return shown
    # Of traces, both ends are events. One that also starts the next trip counts once.
    a, b = (rows[release.rows] for rows in journeys(source))
    last = np.flatnonzero(~np.isin(b, a))
    ended_s = on_local_clock(np.fmax(trips.end.time, trips.start.time)[last], trips.timezone)
    joined = pd.api.types.union_categoricals if isinstance(start, pd.Categorical) else type(start).joined
    width_s = np.broadcast_to(width_s, len(trips))
    local_s = np.concatenate([on_local_clock(trips.start.time, trips.timezone), ended_s])
    return replace(shown, place=joined([start, end[last]]), local_s=local_s, width_s=np.append(width_s, width_s[last]))


def _of_counts(release: Any, true: Tally) -> tuple[Tally, Tally]:
    """The source is counted as the cells are: where they count people, all of one person's rows in a cell make one."""
    cells, summed = release.cells, release.summed.cells
    if summed.measure == "people":
        table = release.source.table
        owner = codes(table.subjects) if isinstance(table, Traces) else table.people
        true = replace(true, weight=1 / class_sizes(class_ids(owner, summed.of_row)))
    *places, _, sizes = (cells[name] for name in cells.columns)
    places, weight = [pd.Categorical(place).remove_unused_categories() for place in places], sizes.to_numpy(float)
    local_s, width_s = release.periods_of(cells) or (None, 0)
    journey = (places[0], places[1], weight) if len(places) == 2 else None
    return true, Tally(true.areas, release.zones, places[0], local_s, width_s, weight, journey)
