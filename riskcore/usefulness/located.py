"""The questions that are asked of all data with places: how many where, when, and from where to where."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from riskcore.core.areas import Groups, areas_of
from riskcore.core.cache import cached
from riskcore.core.clock import DAY_S
from riskcore.core.geo import Positions
from riskcore.core.stats import Array
from riskcore.core.table import Table
from riskcore.core.zones import OUTSIDE, Squares, Zones
from riskcore.protect.cost import Answer
from riskcore.protect.placing import zoned
from riskcore.protect.release import Release
from riskcore.protect.source import Source
from riskcore.usefulness.answers import ENOUGH, compared, loss_in_words
from riskcore.usefulness.tally import Areas, Tally

SQUARES_ACROSS = 32
BUSIEST = 20


@cached
def true_tally(source: Source[Table]) -> Tally:
    """Return the source counted in its own zones, or else in the review's, or else in squares."""
    table = source.table
    zones = source.placed
    if table.zone_names is None:
        positions = table.coordinates[0]
        if source.zones and _mostly_inside(positions, source.zones):
            zones = source.zones
            table = zoned(source, zones).table
        else:
            zones = Squares.over(positions, SQUARES_ACROSS)
    ends = [zones.of(place) if zones and isinstance(place, Positions) else place for place in table.places]
    areas = Areas(zones, pd.api.types.union_categoricals(ends).categories)
    local_s = table.time_of_day_s
    by_date = local_s is not None and not np.nansum(local_s % DAY_S)
    journey = (ends[0], ends[1], None) if len(ends) == 2 else None
    if between_rows := source.kind.journeys(source):
        start, end = between_rows
        if len(start):
            journey = (ends[0][start], ends[0][end], None)
    return Tally(areas, zones, ends[0], local_s, width_s=DAY_S if by_date else 0, journey=journey)


def _mostly_inside(positions: Positions, zones: Zones) -> bool:
    if zones.geographic != positions.geographic:
        return False
    sample = positions[:: 1 + len(positions) // 1000]
    return bool((zones.of(sample) != OUTSIDE).mean() >= 0.5)


def by_area_and_time(rows: str, true: Tally, shown: Tally) -> Iterator[Answer]:
    """Yield an answer for each way in which the source can be counted. `rows` is the word for what is counted."""
    area = true.areas.noun
    areas = compared("areas", f"{rows} per {area}", true.areas.plural, true.by_area, shown.by_area)
    yield areas.replace(sentence=areas.sentence + _still_busiest(true.by_area, shown.by_area))
    if true.by_quarter_hour is not None:
        yield compared("times", f"{rows} by time of day", "quarter hours", true.by_quarter_hour, shown.by_quarter_hour)
    if true.by_day is not None and np.count_nonzero(true.by_day) > 2:
        yield compared("days", f"{rows} per day", "days", *_on_the_same_days(true.by_day, shown.by_day))
    if true.flows is not None:
        cells = (true.flows if shown.flows is None else true.flows + abs(shown.flows)).nonzero()
        after = None if shown.flows is None else shown.flows.tocsr()[cells]
        yield compared("flows", f"Trips between {area}s", "flows", true.flows[cells], after)


def _on_the_same_days(true: pd.Series, shown: pd.Series | None) -> tuple[Array, Array | None]:
    if shown is None:
        return true.to_numpy(), None
    before, after = true.align(shown, fill_value=0)
    return before.to_numpy(), after.to_numpy()


def _still_busiest(true: Array, shown: Array) -> str:
    """Say how many of the busiest areas still lead. A cap can spoil the figures, and leave their order."""
    if np.count_nonzero(true) < 2 * BUSIEST or np.allclose(true, shown):
        return ""
    before, after = (np.argsort(-sizes[:-1], kind="stable")[:BUSIEST] for sizes in (true, shown))
    return f" Of the {BUSIEST} busiest, {np.isin(before, after[shown[after] > 0]).sum()} still lead."


@cached
def _regions(source: Source[Any]) -> Groups:
    """Return the source's rows grouped into the finest areas that have names."""
    true = true_tally(source)
    labels = None if isinstance(true.zones, Squares) else true.place
    positions = next(iter(source.table.coordinates), None)
    groupings = areas_of(positions, labels, source.zones)
    return next((groups for groups in groupings if any(groups.names)), groupings[0])


def area_that_loses(release: Release[Any], true: Tally, shown: Tally) -> str:
    """Say in which region the counts fall furthest short. Of those that lose alike, it names the largest."""
    regions = _regions(release.source.original)
    short = (1 - shown.by_area / np.maximum(true.by_area, 1e-9)).clip(0)
    lost = np.bincount(regions.number, short[true.area], len(regions.names)) / np.maximum(regions.sizes, 1)
    lost[(regions.sizes < ENOUGH) | (np.array(regions.names) == "")] = 0
    if lost.max() < 0.001:
        return "No area loses anything."
    name = regions.names[int(np.lexsort((regions.sizes, lost.round(2)))[-1])]
    return f"The loss is greatest in {name}, where counts fall short by {loss_in_words(release, lost.max())}."
