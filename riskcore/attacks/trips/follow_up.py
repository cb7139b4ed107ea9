"""Questions that follow the trips' verdict: where the risk lies, which flows are left, and who loses trips."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import shapely

from riskcore.attacks.outcome import cached_by_settings
from riskcore.attacks.trips.lineup import centres
from riskcore.attacks.trips.outcome import TripJoin
from riskcore.attacks.trips.witness import Attempt, groupings
from riskcore.core import areas
from riskcore.core.cache import cached
from riskcore.core.geo import Positions
from riskcore.core.stats import Array, wilson
from riskcore.core.table import codes, numbers
from riskcore.core.zones import Squares, Zones
from riskcore.kinds.trips.table import End, Trips
from riskcore.kinds.trips.widening import DROPPED
from riskcore.protect import protect
from riskcore.protect.source import Source

FEWEST_SHOWN = 5
MOST_FLOWS = 150


def holds_numbers(source: Source[Trips], name: str) -> bool:
    return bool(np.isfinite(numbers(source.table.attributes[name])).mean() > 0.5)


@cached
def _mapped(source: Source[Any], true: Trips) -> tuple[Zones, Positions] | None:
    """The zones to draw, and the positions that the map opens on."""
    if (found := centres(source, true.start)) is None:
        return None
    positions = true.positions or found[0][np.isfinite(found[0].x)]
    return source.placed or source.zones or Squares.over(positions), positions


@cached
def _zones_at(source: Source[Any], end: End, zones: Zones) -> pd.Categorical:
    return end.zones if source.placed or end.positions is None else zones.of(end.positions)


def deciding(result: TripJoin) -> list[Attempt]:
    """The attempts that the verdict speaks of: the plain counts if they fail already, and otherwise all."""
    budget, plain = result.knowledge.budget, [witness.attempts[0] for witness in result.witnesses]
    in_an_area = any((one.by_group["low"] > budget.pi_unique_area).any() for one in plain)
    overall = any(wilson(one.pi_unique, one.witness.tried)[0] > budget.pi_unique for one in plain)
    return plain if in_an_area or overall else result.attempts


@cached_by_settings
def telling_columns(result: TripJoin) -> list[str]:
    """Those that give trips away where place and time alone would not."""
    budget = result.knowledge.budget

    def fails(one: Attempt) -> bool:
        return one.pi_unique > budget.pi_unique or (one.by_group["low"] > budget.pi_unique_area).any()

    failing = list(filter(fails, deciding(result)))
    read = result.clues.columns if any(one.narrowed for one in failing) else []
    return [*read, *(result.known if any(one.knows_attributes for one in failing) else [])]


def _starting_in(result: TripJoin, hours: str | None) -> Array | None:
    times = result.witnesses[0].groupings[-1]
    return None if hours is None else times.number == list(times.names).index(hours)


def _worst(tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables).sort_values("low", ascending=False, kind="stable").drop_duplicates("name")


@cached
def risk_by_hours(result: TripJoin) -> pd.Series:
    """By the name of the hours in which the trips start, in the order of the day."""
    times = result.witnesses[0].groupings[-1]
    return _worst(one.rates([times]) for one in deciding(result)).set_index("name")["pi_unique"].sort_index()


@cached
def risk_by_area(result: TripJoin, hours: str | None) -> pd.DataFrame:
    """The areas that the verdict names, each at its worse `side`, for trips that start then."""
    among = _starting_in(result, hours)
    tables = (one.rates(one.witness.groupings[:-1], among).assign(side=one.witness.side) for one in deciding(result))
    return _worst(tables).query(f"targets >= {FEWEST_SHOWN}").reset_index(drop=True)


@cached
def risk_by_zone(result: TripJoin, hours: str | None) -> tuple[Positions, pd.DataFrame] | None:
    """Each zone's `shape` and rate at its worse `side`, for trips that start then."""
    true = result.clues.true
    if (mapped := _mapped(result.source, true)) is None:
        return None
    (zones, positions), among, tables = mapped, _starting_in(result, hours), []
    for one in deciding(result):
        labels = _zones_at(result.source, true.ends[side := one.witness.side], zones)
        tables.append(one.rates([areas.Groups(codes(labels), labels.categories)], among).assign(side=side))
    table = _worst(table.query(f"targets >= {FEWEST_SHOWN}") for table in tables)
    table = table.assign(shape=zones.outlines(pd.Index(table["name"])), zone=table["name"]).dropna(subset="shape")
    return positions, table.assign(name=zones.spoken(pd.Index(table["name"]))).reset_index(drop=True)


def _on_the_map(result: TripJoin, side: int) -> tuple[Zones, pd.Categorical]:
    mapped = _mapped(result.source, result.clues.true)
    assert mapped
    return mapped[0], _zones_at(result.source, result.clues.true.ends[side], mapped[0])


def area_shape(result: TripJoin, area: pd.Series) -> shapely.Geometry:
    """The zones that hold its trips."""
    zones, labels = _on_the_map(result, area["side"])
    its = labels[result.witnesses[area["side"]].groupings[area["grouping"]].number == area["number"]]
    return shapely.union_all(zones.outlines(pd.Index(its.unique().astype("str"))))


def area_of_zone(result: TripJoin, zone: pd.Series) -> str:
    """The name of the finest area that most of its trips are in."""
    its = np.asarray(_on_the_map(result, zone["side"])[1] == zone["zone"])
    names = (one.names[np.bincount(one.number[its]).argmax()] for one in result.witnesses[zone["side"]].groupings[:-1])
    return next(filter(None, names), "")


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
    widened, dropped = (protect(source, release.controls.replace(widen=way), release.seed) for way in (True, False))
    kept: dict[str, Array] = {"widening": widened.windows_min != DROPPED, "dropping": dropped.windows_min != DROPPED}
    kept["finest"] = widened.windows_min == release.blur.window_min
    places = groupings(source, source.table.start, source.table.timezone)[:-1]
    widest = next((groups for groups in reversed(places) if any(groups.names)), places[0])
    table = pd.DataFrame(kept).groupby(widest.number).mean()
    table = table.assign(name=np.array(widest.names, object)[table.index], trips=widest.sizes[table.index])
    return table[(table["name"] != "") & (table["trips"] >= FEWEST_SHOWN)].sort_values("dropping")
