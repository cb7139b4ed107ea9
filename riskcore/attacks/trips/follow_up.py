"""Questions that follow the trips' verdict: where the risk lies, which flows are left, and who loses trips."""

from typing import Any

import numpy as np
import pandas as pd

from riskcore.attacks import areas
from riskcore.attacks.trips.outcome import TripJoin
from riskcore.attacks.trips.scene import centres
from riskcore.attacks.trips.witness import groupings
from riskcore.cache import cached
from riskcore.geo import Positions
from riskcore.inputs.source import Source
from riskcore.protect import protect
from riskcore.protect.widening import DROPPED
from riskcore.stats import Array
from riskcore.tables import End, Trips, codes, numbers
from riskcore.zones import Squares, Zones

FEWEST_SHOWN = 5
MOST_FLOWS = 150


def holds_numbers(source: Source[Trips], name: str) -> bool:
    return bool(np.isfinite(numbers(source.table.attributes[name])).mean() > 0.5)


@cached
def _mapped(source: Source[Any], true: Trips) -> tuple[Zones, Positions] | None:
    """The zones to draw, and the positions that the map opens on."""
    if (found := centres(true.start, source.placed)) is None:
        return None
    positions = true.positions or found[0][np.isfinite(found[0].x)]
    return source.placed or source.zones or Squares.over(positions), positions


@cached
def _zones_at(source: Source[Any], end: End, zones: Zones) -> pd.Categorical:
    return end.zones if source.placed or end.positions is None else zones.of(end.positions)


def hour_names(result: TripJoin) -> list[str]:
    return list(filter(None, result.witnesses[0].groupings[-1].names))


@cached
def risk_by_zone(result: TripJoin, hours: str | None) -> tuple[Positions, pd.DataFrame] | None:
    """Each zone's `shape` and rate at its worse end, under the attempt that does best, for trips that start then."""
    true = result.clues.true
    if (mapped := _mapped(result.source, true)) is None:
        return None
    (zones, positions), times, tables = mapped, result.witnesses[0].groupings[-1], []
    among = None if hours is None else times.number == list(times.names).index(hours)
    for witness in result.witnesses:
        labels = _zones_at(result.source, true.ends[witness.side], zones)
        groups = areas.Groups(codes(labels), labels.categories)
        tables += [attempt.rates([groups], among) for attempt in witness.attempts]
    table = (
        pd.concat(tables).query(f"targets >= {FEWEST_SHOWN}").sort_values("low").drop_duplicates("name", keep="last")
    )
    table = table.assign(shape=zones.outlines(pd.Index(table["name"]))).dropna(subset="shape")
    return positions, table.assign(name=zones.spoken(pd.Index(table["name"])))


@cached
def flows(result: TripJoin) -> tuple[Positions, pd.DataFrame] | None:
    """The busiest pairs of zones: `start` and `end` with their centres, and the trips `before` and `after`."""
    source = result.source
    if (mapped := _mapped(source, result.clues.true)) is None:
        return None
    (zones, positions), sizes = mapped, {}
    for name, trips in {"before": source.table, "after": result.release.table}.items():
        start, end = (_zones_at(source, one, zones) for one in trips.ends)
        pairs = pd.DataFrame({"start": start, "end": end}).groupby(["start", "end"], observed=True).size()
        sizes[name] = pairs[pairs >= FEWEST_SHOWN].reset_index().astype({"start": "str", "end": "str"})
    table = sizes["before"].merge(sizes["after"], "left", ["start", "end"]).fillna(0)
    table = table.set_axis(["start", "end", "before", "after"], axis=1).query("start != end")
    table = table.nlargest(MOST_FLOWS, "before")
    start, end = (pd.Index(table[side]) for side in ("start", "end"))
    at = {"x0": zones.centres(start).x, "y0": zones.centres(start).y}
    at |= {"x1": zones.centres(end).x, "y1": zones.centres(end).y}
    return positions, table.assign(**at, start=zones.spoken(start), end=zones.spoken(end)).dropna()


@cached
def kept_by_area(result: TripJoin) -> pd.DataFrame:
    """The share of each area's `trips` kept by `widening`, in the `finest` window, and by `dropping` only."""
    release, source = result.release, result.source
    path = f"{source.dataset}.widen"
    widened, dropped = (protect(source, release.controls.put(path, way), release.seed) for way in (True, False))
    kept: dict[str, Array] = {"widening": widened.windows_min != DROPPED, "dropping": dropped.windows_min != DROPPED}
    kept["finest"] = widened.windows_min == release.blur.window_min
    places = groupings(source, source.table, 0)[:-1]
    widest = next((groups for groups in reversed(places) if any(groups.names)), places[0])
    table = pd.DataFrame(kept).groupby(widest.number).mean()
    table = table.assign(name=np.array(widest.names, object)[table.index], trips=widest.sizes[table.index])
    return table[(table["name"] != "") & (table["trips"] >= FEWEST_SHOWN)].sort_values("dropping")
