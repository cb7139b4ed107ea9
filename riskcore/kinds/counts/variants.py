"""The counts that the search tries."""

from collections.abc import Iterator

import numpy as np

from riskcore.core.clock import DAY_S
from riskcore.core.settings import Budget, Counting
from riskcore.core.table import Table
from riskcore.kinds.kind import AnyControls, Way
from riskcore.protect.controls import DatasetControls
from riskcore.protect.source import Source

THRESHOLDS = (3, 5, 10, 20, 50)
PERIODS_S = {"week": 7 * DAY_S, "day": DAY_S, "hour": 3600}
CAPS = (2, 5, 20)
COUNT_WAYS = {"exact": Way("Exact counts", totals=True), "private": Way("Private counts", totals=True)}


def way_of(controls: DatasetControls) -> str:
    """Return which of the `COUNT_WAYS` these controls take."""
    return "private" if controls.is_noisy else "exact"


def plain_counting(counting: Counting, way: str, budget: Budget) -> Counting:
    """Return the counting with no threshold, and with as little noise as the way and the budget allow."""
    if way == "exact":
        return counting.replace(k=1, epsilon=None)
    return counting.replace(k=1, epsilon=budget.epsilon, delta=min(counting.delta, budget.delta))


def ladders(source: Source[Table], now: AnyControls, way: str, budget: Budget) -> Iterator[list[AnyControls]]:
    """Yield the ladders of each period. Noise passes whatever its cap, so each cap is a ladder of its own."""
    counting = plain_counting(now.counts, way, budget).replace(zones=source.zones is not None)
    times = source.table.times
    span_s = np.nanmax(times.seconds) - np.nanmin(times.seconds) if times else 0
    caps = (1,) if source.table.owners is None else CAPS
    for period in ("all", *(name for name, seconds in PERIODS_S.items() if seconds < span_s)):
        plain = now.replace(form="counts", counts=counting.replace(period=period))
        if way == "exact":
            yield [plain.put("counts.k", k) for k in THRESHOLDS]
        else:
            yield from ([plain.put("counts.cap", cap)] for cap in caps)


def in_larger_cells(source: Source[Table], now: AnyControls) -> list[AnyControls]:
    """Return the controls with each of the next three sizes of hexagon, for people who are too few for this one."""
    if source.zones or source.table.zone_names is not None:
        return []
    finest = now.counts.resolution - 1
    return [now.put("counts.resolution", resolution) for resolution in range(finest, max(finest - 3, 2), -1)]
