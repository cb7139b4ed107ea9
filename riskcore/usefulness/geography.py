"""The areas in which an analyst would count, and the source counted in them."""

from typing import Any

import numpy as np
import pandas as pd

from riskcore.core.cache import cached
from riskcore.core.clock import DAY_S
from riskcore.core.geo import Grid, Positions
from riskcore.core.stats import class_ids, class_sizes
from riskcore.core.table import Place, Table
from riskcore.core.zones import OUTSIDE, Polygons, Squares, Zones
from riskcore.protect.placing import zoned
from riskcore.protect.source import Source
from riskcore.usefulness.tally import Areas, Tally

SIDES_M = [first * 10.0**power for power in range(2, 7) for first in (1, 2, 5)]
OUTLIERS = 5  # in %, at each end. Squares are fitted to the rest
USUAL_IN_SQUARE = 20  # rows, beside the typical one
USUAL_IN_FLOW = 10


@cached
def analysts_zones(source: Source[Table], area_m: float | None) -> Zones | None:
    """Return the source's own zones, or else the review's, or else its stations, or else squares."""
    table = source.table
    if table.zone_names is not None:
        return source.placed
    positions = table.coordinates[0]
    if area_m:
        return Squares(area_m, positions.geographic)
    if source.zones and _mostly_inside(positions, source.zones):
        return source.zones
    if stations := source.kind.stations(source):
        return stations
    return _filled([positions], Squares.over(positions, outliers=OUTLIERS).side_m, USUAL_IN_SQUARE)


def _mostly_inside(positions: Positions, zones: Zones) -> bool:
    if zones.geographic != positions.geographic:
        return False
    sample = positions[:: 1 + len(positions) // 1000]
    return bool((zones.of(sample) != OUTSIDE).mean() >= 0.5)


def _filled(ends: list[Positions], least_m: float, usual: int) -> Squares:
    """Return the smallest squares, from this size up, in which the typical row has so many like it."""
    geographic = ends[0].geographic
    for side_m in (least_m, *(size_m for size_m in SIDES_M if size_m > least_m)):
        sizes = class_sizes(class_ids(*(Grid(side_m, geographic).cells(end) for end in ends)))
        if np.median(sizes) >= min(usual, len(sizes) / 4):
            break
    return Squares(side_m, geographic)


@cached
def true_tally(source: Source[Table], zones: Zones | None, fitted: bool) -> Tally:
    """Return the source counted in these zones. Squares that were `fitted` to it are larger for its flows."""
    table = source.table
    if table.zone_names is None and not (fitted and isinstance(zones, Squares)):
        table = zoned(source, zones).table
    ends = [zones.of(place) if zones and isinstance(place, Positions) else place for place in table.places]
    areas = Areas(zones, pd.api.types.union_categoricals(ends).categories)
    journey = _journey(source, ends)
    if journey and fitted and isinstance(zones, Squares):
        journey = _journey(source, list(table.places))
        assert journey is not None
        larger = _filled(list(journey), zones.side_m, USUAL_IN_FLOW)
        for_flows = Areas(larger, pd.api.types.union_categoricals(list(map(larger.of, journey))).categories)
        areas = Areas(zones, areas.names, for_flows)
    local_s = table.time_of_day_s
    by_date = local_s is not None and not np.nansum(local_s % DAY_S)
    place = journey[0] if journey and len(ends) == 2 else ends[0]
    return Tally(areas, zones, place, local_s, DAY_S if by_date else 0, journey=journey and (*journey, None))


def _journey(source: Source[Any], ends: list[Place]) -> tuple[Place, Place] | None:
    """Return where each journey starts and ends: a row's own two places, or those of two rows."""
    if len(ends) == 2:
        return ends[0], ends[1]
    between_rows = source.kind.journeys(source)
    if between_rows is None or not len(between_rows[0]):
        return None
    return ends[0][between_rows[0]], ends[0][between_rows[1]]


def own_grid(placed: Zones | None, asked: Zones | None) -> Zones | None:
    """Return the hexagons or tiles that a release is in, where the analyst has no zones of their own."""
    return placed if isinstance(asked, Squares) and placed and not isinstance(placed, Polygons) else None
