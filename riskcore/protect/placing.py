"""A source in the form that it is to be published in: cut into trips, and with zones for positions."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from riskcore.anchors import at_stops, places_of
from riskcore.cache import cached
from riskcore.errors import InputError
from riskcore.geo import Positions
from riskcore.inputs.source import Source, check_same_form
from riskcore.settings import ZONED, Controls
from riskcore.stats import Array
from riskcore.tables import End, Points, Traces, Trips, codes
from riskcore.zones import OUTSIDE, Hexagons, Polygons, Zones

SAME_STOP_M = 200
LONGEST_TRIP_S = 12 * 3600


def prepared(source: Source[Any], controls: Controls) -> Source[Any]:
    """A file that has zones of its own, or is finished, keeps its places."""
    places = controls.get(source.dataset).places
    if isinstance(source.table, Traces) and controls.form(source.dataset) == "trips":
        source = cut(source)
    if source.table.zone_names is not None:
        return zoned(source, source.placed) if isinstance(source.table, Points) else source
    if source.finished or places not in ZONED:
        return source
    if places == "zones" and source.zones is None:
        raise InputError("The review has no zones. Add a file of polygons, or choose hexagons or masked positions.")
    return zoned(source, source.zones if places == "zones" else Hexagons.of_size(controls.blur.radius_m))


@cached
def journeys(source: Source[Traces]) -> tuple[Array, Array]:
    """A person's last event at each stop, and their first at the next."""
    traces = source.table
    stops, person, places = np.flatnonzero(at_stops(traces, SAME_STOP_M / 2)), codes(traces.subjects), places_of(traces)
    a, b = stops[:-1], stops[1:]
    moved = (person[a] == person[b]) & (places[a].distance_m(places[b]) > SAME_STOP_M)
    moved &= (traces.time[b] - traces.time[a] <= LONGEST_TRIP_S) & (source.part_of[a] == source.part_of[b])
    return a[moved], b[moved]


@cached
def cut(source: Source[Traces]) -> Source[Any]:
    """Each journey is a trip. What lies between its ends is left out."""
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


@cached
def zoned(source: Source[Any], zones: Zones | None) -> Source[Any]:
    table = source.table
    if zones is None:
        raise InputError(f"{table.intake.name} names zones. Add the file of their polygons, so that it can be joined.")
    if (found := in_zones(table, zones)).zone_names.tolist() == [OUTSIDE]:
        raise InputError(
            f"Nothing in {table.intake.name} lies in any of the zones. Check that they cover the same place, and "
            "the coordinate system of each."
        )
    return replace(source, table=found, placed=zones, raw=source.raw or source)


def like(table: Any, source: Source[Any]) -> Any:
    """An adversary's table, in the release's zones if it has any."""
    table = table if source.placed is None else in_zones(table, source.placed)
    check_same_form([source.table, table])
    return table


def in_zones(table: Any, zones: Zones) -> Any:
    """Trips keep their true positions beside their zones. A point stands at its zone's centre, and an event nowhere."""
    if isinstance(table, Points):
        names = zones.of(table.positions).remove_unused_categories() if table.zones is None else table.zones
        return replace(table, zones=names, positions=_apart(zones, names.categories)[codes(names)])
    if table.zone_names is not None:
        return table
    if isinstance(table, Traces) and table.positions is not None:
        return replace(table, cells=zones.of(table.positions).remove_unused_categories(), positions=None)
    start, end = (replace(one, zones=zones.of(one.positions)) for one in table.ends)
    return replace(table, start=start, end=end).with_shared_zones()


def _apart(zones: Zones, names: pd.Index) -> Positions:
    """Each zone's centre, nudged by its name so that no two coincide. Names with no shape stand beside the rest."""
    centres = zones.centres(names)
    known = zones.centres(zones.names) if isinstance(zones, Polygons) else centres
    x, y = np.nan_to_num(centres.x, nan=known.x.min()), np.nan_to_num(centres.y, nan=known.y.min())
    hashed = pd.util.hash_array(names.str.casefold().to_numpy(object))
    return Positions(x, y, zones.geographic).moved(hashed % 2**16 / 2**16, hashed // 2**16 % 2**16 / 2**16)
