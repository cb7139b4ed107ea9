"""The counts that the search tries."""

from collections.abc import Iterator

import numpy as np

from riskcore.core.clock import DAY_S
from riskcore.core.settings import Budget, Counting
from riskcore.core.table import Table
from riskcore.io.roles import match_column
from riskcore.kinds.counts.caps import with_best_caps
from riskcore.kinds.counts.controls import FURTHER
from riskcore.kinds.kind import AnyControls, Way
from riskcore.protect.columns import labels_of
from riskcore.protect.controls import DatasetControls
from riskcore.protect.cost import Analysis
from riskcore.protect.source import Source
from riskcore.usefulness.clusters import MOST_VALUES, clustered_column
from riskcore.usefulness.columns import other_columns

THRESHOLDS = (3, 5, 10, 20, 50)
PERIODS_S = {"week": 7 * DAY_S, "day": DAY_S, "hour": 3600, "hour-of-day": DAY_S}  # with the span that each needs
COUNT_WAYS = {
    "exact": Way("Exact counts", totals=True),
    "private": Way("Private counts", totals=True),
    "tables": Way("Several tables of counts", totals=True),
}
FLOWS_WAY = {"flows": Way("Flows between areas", totals=True)}


def way_of(controls: DatasetControls) -> str:
    """Return which way of counting these controls take."""
    if controls.counts.more:
        return "tables"
    if controls.counts.flows:
        return "flows"
    return "private" if controls.is_noisy else "exact"


def plain_counting(counting: Counting, way: str, budget: Budget) -> Counting:
    """Return the counting with no threshold, and with as little noise as the way and the budget allow."""
    if way == "exact":
        return counting.replace(k=1, epsilon=None)
    return counting.replace(k=1, epsilon=budget.epsilon, delta=min(counting.delta, budget.delta))


def with_splits(source: Source[Table], now: AnyControls, analysis: Analysis) -> list[AnyControls]:
    """Return the controls as they are, and split by the column that matters most, if that has few values."""
    wanted = next(iter(analysis.columns), None) or clustered_column(source, analysis)
    name = match_column(wanted or "", other_columns(source))
    if now.counts.by or not name or labels_of(source, name, None).nunique() > MOST_VALUES:
        return [now]
    return [now, now.replace(counts=split_by(source, now.counts, [name]))]


def split_by(source: Source[Table], counting: Counting, names: list[str]) -> Counting:
    """Return the table split by these columns. The attributes among them are known, and the rest sensitive."""
    return counting.replace(by=names, known=[name for name in names if name in source.parts[0].layout.all("attribute")])


def ladders(source: Source[Table], now: AnyControls, way: str, budget: Budget) -> Iterator[list[AnyControls]]:
    """Yield a ladder of thresholds for each exact table. Under noise, each table is tried at its best cap."""
    plain = now.counts.replace(zones=source.zones is not None, by_place=True, flows=False, more=(), period="all")
    for counting in _tables(source, plain, way):
        if way != "private":
            exact = now.replace(form="counts", counts=plain_counting(counting, "exact", budget))
            yield [exact.put("counts.k", k) for k in THRESHOLDS]
        if way != "exact":
            private = now.replace(form="counts", counts=plain_counting(counting, "private", budget))
            yield [with_best_caps(source, private)]


def _tables(source: Source[Table], plain: Counting, way: str) -> list[Counting]:
    times = source.table.times
    span_s = np.nanmax(times.seconds) - np.nanmin(times.seconds) if times else 0
    if way in ("exact", "private"):
        return [plain, *(plain.replace(period=name) for name, seconds in PERIODS_S.items() if seconds < span_s)]
    if not span_s:
        return []
    journeys = source.kind.journeys(source)
    has_journeys = journeys is not None and len(journeys[0]) > 0
    if way == "flows":
        return [plain.replace(flows=True)] if has_journeys else []
    when = FURTHER["when"] if span_s >= 7 * DAY_S else FURTHER["when"].replace(period="hour-of-day")
    if not has_journeys:
        return [plain.replace(more=[when])]
    sizes = [None] if _has_zones(source) else [None, max(plain.resolution - 1, 3)]  # flows are the thinner
    return [plain.replace(more=[when, FURTHER["flows"].replace(resolution=size)]) for size in sizes]


def _has_zones(source: Source[Table]) -> bool:
    return source.zones is not None or source.table.zone_names is not None


def in_larger_cells(source: Source[Table], now: AnyControls) -> list[AnyControls]:
    """Return the controls with each of the next three sizes of hexagon, for people who are too few for this one."""
    if _has_zones(source):
        return []
    finest = now.counts.resolution - 1
    return [now.put("counts.resolution", resolution) for resolution in range(finest, max(finest - 3, 2), -1)]
