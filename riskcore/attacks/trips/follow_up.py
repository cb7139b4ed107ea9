"""Questions that follow the trips' verdict: where the risk lies, which flows are left, and who loses trips."""

from collections.abc import Iterable
from dataclasses import dataclass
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
from riskcore.core.settings import Budget
from riskcore.core.stats import Array, wilson
from riskcore.core.table import codes, numbers
from riskcore.core.zones import Squares, Zones
from riskcore.kinds.trips.table import End, Trips
from riskcore.kinds.trips.widening import DROPPED
from riskcore.protect import protect
from riskcore.protect.source import Source

FEWEST_SHOWN = 5
MOST_FLOWS = 150
EXAMPLES = 50


@dataclass(frozen=True)
class Fitting:
    """How many rows fit one trip, as the best witness learns more of it."""

    one_end: int
    both_ends: int | None  # None for a witness who saw only one
    at_best: int


def holds_numbers(source: Source[Trips], name: str) -> bool:
    return bool(np.isfinite(numbers(source.table.attributes[name])).mean() > 0.5)


def examples(result: TripJoin) -> list[int]:
    """Return trips to walk through: first the picked out, and of those, the ones with most company to begin with."""
    best = result.attempts[0]
    merit = np.where(best.sizes == 1, 2 + best.witness.sizes[0], best.sizes > 0)
    return list(pd.Series(merit, best.witness.index.order).nlargest(EXAMPLES).index)


def rows_fitting(result: TripJoin, trip: int) -> Fitting | None:
    """Return how many rows fit a trip, or None if it is not in the sample that was attacked."""
    best = result.attempts[0]
    sizes = best.witness.sizes
    places = np.flatnonzero(best.witness.index.order == trip)
    if not len(places):
        return None
    at = places[0]
    return Fitting(int(sizes[0][at]), int(sizes[2][at]) if result.both_ends else None, int(best.sizes[at]))


def deciding(result: TripJoin) -> list[Attempt]:
    """Return the attempts that the verdict speaks of: the plain counts if they fail already, and otherwise all."""
    budget = result.knowledge.budget
    plain = [witness.attempts[0] for witness in result.witnesses]
    in_an_area = any(_fails_in_an_area(attempt, budget) for attempt in plain)
    overall = any(wilson(attempt.pi_unique, attempt.witness.tried)[0] > budget.pi_unique for attempt in plain)
    return plain if in_an_area or overall else result.attempts


def _fails_in_an_area(attempt: Attempt, budget: Budget) -> bool:
    return bool((attempt.by_group["low"] > budget.pi_unique_area).any())


def risk_with_other_columns(result: TripJoin) -> float | None:
    """Return the share that the best witness picks out, if that is more than in any of the `deciding` attempts."""
    best = result.attempts[0].pi_unique
    return best if best > max(attempt.pi_unique for attempt in deciding(result)) else None


@cached_by_settings
def telling_columns(result: TripJoin) -> list[str]:
    """Return the columns that give trips away where place and time alone would not."""
    budget = result.knowledge.budget
    failing = [
        attempt
        for attempt in deciding(result)
        if attempt.pi_unique > budget.pi_unique or _fails_in_an_area(attempt, budget)
    ]
    columns: list[str] = []
    if any(attempt.narrowed for attempt in failing):
        columns += result.clues.columns
    if any(attempt.knows_attributes for attempt in failing):
        columns += result.known
    return columns


@cached
def _mapped(source: Source[Any], true: Trips) -> tuple[Zones, Positions] | None:
    """Return the zones to draw, and the positions that the map opens on. Mere names of zones have neither."""
    located = centres(source, true.start)
    if located is None:
        return None
    starts = located[0]
    positions = true.positions or starts[np.isfinite(starts.x)]
    return source.placed or source.zones or Squares.over(positions), positions


@cached
def _zones_at(source: Source[Any], end: End, zones: Zones) -> pd.Categorical:
    return end.zones if source.placed or end.positions is None else zones.of(end.positions)


def _starting_in(result: TripJoin, hours: str | None) -> Array | None:
    """Return which trips start in the hours of this name, or None for the whole day."""
    times = result.witnesses[0].groupings[-1]
    return None if hours is None else times.number == list(times.names).index(hours)


def _worst(tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """Return each group's worst row in any of the tables, the worst group first."""
    return pd.concat(tables).sort_values("low", ascending=False, kind="stable").drop_duplicates("name")


@cached
def risk_by_hours(result: TripJoin) -> pd.Series:
    """Return the share picked out, by the name of the hours in which the trips start, in the order of the day."""
    times = result.witnesses[0].groupings[-1]
    return _worst(attempt.rates([times]) for attempt in deciding(result)).set_index("name")["pi_unique"].sort_index()


@cached
def risk_by_area(result: TripJoin, hours: str | None) -> pd.DataFrame:
    """Return the areas that the verdict names, each at its worse `side`, for trips that start then."""
    among = _starting_in(result, hours)
    tables = []
    for attempt in deciding(result):
        witness = attempt.witness
        tables.append(attempt.rates(witness.groupings[:-1], among).assign(side=witness.side))
    return _worst(tables).query(f"targets >= {FEWEST_SHOWN}").reset_index(drop=True)


@cached
def risk_by_zone(result: TripJoin, hours: str | None) -> tuple[Positions, pd.DataFrame] | None:
    """Return the map's positions, and each zone's `shape` and rate at its worse `side`, for trips that start then."""
    true = result.clues.true
    mapped = _mapped(result.source, true)
    if mapped is None:
        return None
    zones, positions = mapped
    among = _starting_in(result, hours)
    tables = []
    for attempt in deciding(result):
        side = attempt.witness.side
        labels = _zones_at(result.source, true.ends[side], zones)
        rates = attempt.rates([areas.Groups(codes(labels), labels.categories)], among)
        tables.append(rates.assign(side=side).query(f"targets >= {FEWEST_SHOWN}"))
    table = _worst(tables)
    table = table.assign(shape=zones.outlines(pd.Index(table["name"])), zone=table["name"]).dropna(subset="shape")
    return positions, table.assign(name=zones.spoken(pd.Index(table["name"]))).reset_index(drop=True)


def _on_the_map(result: TripJoin, side: int) -> tuple[Zones, pd.Categorical]:
    """Return the map's zones, and the one that holds this end of each trip."""
    mapped = _mapped(result.source, result.clues.true)
    assert mapped
    zones, _ = mapped
    return zones, _zones_at(result.source, result.clues.true.ends[side], zones)


def area_shape(result: TripJoin, area: pd.Series) -> shapely.Geometry:
    """Return the zones that hold an area's trips, as one shape."""
    zones, labels = _on_the_map(result, area["side"])
    groups = result.witnesses[area["side"]].groupings[area["grouping"]]
    in_area = labels[groups.number == area["number"]]
    return shapely.union_all(zones.outlines(pd.Index(in_area.unique().astype("str"))))


def area_of_zone(result: TripJoin, zone: pd.Series) -> str:
    """Return the name of the finest area that most of a zone's trips are in."""
    _, labels = _on_the_map(result, zone["side"])
    in_zone = np.asarray(labels == zone["zone"])
    for groups in result.witnesses[zone["side"]].groupings[:-1]:
        if name := groups.names[np.bincount(groups.number[in_zone]).argmax()]:
            return name
    return ""


def _trips_between(source: Source[Any], trips: Trips, zones: Zones) -> pd.DataFrame:
    """Return the `start`, the `end` and the size of each flow that is large enough to show."""
    start, end = (_zones_at(source, side, zones) for side in trips.ends)
    sizes = pd.DataFrame({"start": start, "end": end}).groupby(["start", "end"], observed=True).size()
    return sizes[sizes >= FEWEST_SHOWN].reset_index().astype({"start": "str", "end": "str"})


@cached
def flows(result: TripJoin) -> tuple[Positions, pd.DataFrame] | None:
    """Return the map's positions, and the busiest flows between two zones.

    Each has its `start` at `x0` and `y0`, its `end` at `x1` and `y1`, and its trips `before` and `after`.
    """
    source = result.source
    mapped = _mapped(source, result.clues.true)
    if mapped is None:
        return None
    zones, positions = mapped
    before = _trips_between(source, source.table, zones)
    after = _trips_between(source, result.release.table, zones)
    table = before.merge(after, "left", ["start", "end"]).fillna(0)
    table = table.set_axis(["start", "end", "before", "after"], axis=1).query("start != end")
    table = table.nlargest(MOST_FLOWS, "before")
    start = pd.Index(table["start"])
    end = pd.Index(table["end"])
    origins = zones.centres(start)
    destinations = zones.centres(end)
    table = table.assign(x0=origins.x, y0=origins.y, x1=destinations.x, y1=destinations.y)
    return positions, table.assign(start=zones.spoken(start), end=zones.spoken(end)).dropna()


@cached
def kept_by_area(result: TripJoin) -> pd.DataFrame:
    """Return the share of each area's `trips` kept by `widening`, in the `finest` window, and by `dropping` only."""
    release = result.release
    source = result.source
    widened = protect(source, release.controls.replace(widen=True), release.seed)
    dropped = protect(source, release.controls.replace(widen=False), release.seed)
    kept = {
        "widening": widened.windows_min != DROPPED,
        "dropping": dropped.windows_min != DROPPED,
        "finest": widened.windows_min == release.blur.window_min,
    }
    places = groupings(source, source.table.start, source.table.timezone)[:-1]
    widest = next((groups for groups in reversed(places) if any(groups.names)), places[0])
    table = pd.DataFrame(kept).groupby(widest.number).mean()
    table = table.assign(name=np.array(widest.names, object)[table.index], trips=widest.sizes[table.index])
    return table[(table["name"] != "") & (table["trips"] >= FEWEST_SHOWN)].sort_values("dropping")
