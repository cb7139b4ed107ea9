"""The stations that a file of trips itself names and places."""

import re

import numpy as np
import pandas as pd

from riskcore.core import spelling
from riskcore.core.cache import cached
from riskcore.core.geo import Positions
from riskcore.core.zones import Polygons
from riskcore.io import values
from riskcore.io.parts import Part
from riskcore.io.polygons import ground_of
from riskcore.kinds.trips.roles import SIDES, without_side
from riskcore.kinds.trips.table import Trips
from riskcore.protect.source import Source

NEARLY_ALL = 0.95
AT_STATION_M = 50


@cached
def stations_of(source: Source[Trips]) -> Polygons | None:
    """Return the stations, if columns headed so name nearly every end, and each name's ends are at one spot.

    Spots with no such column could as well be homes, so they are never taken for stations.
    """
    part = source.parts[0]
    headings = [_naming(part, words) for words in SIDES.values()]
    if None in headings or source.pieces or part.table.zone_names is not None:
        return None
    names = spelling.identifiers(pd.concat([part.cells[heading].loc[part.table.rows] for heading in headings]))
    if names.notna().mean() < NEARLY_ALL:
        return None
    ends = Positions.joined(part.table.coordinates)[names.notna()]
    names = names[names.notna()]
    middles = pd.DataFrame({"x": ends.x, "y": ends.y}).groupby(names, observed=True).median()
    spots = Positions(middles["x"].to_numpy(), middles["y"].to_numpy(), ends.geographic)
    station = middles.index.get_indexer(names)
    if np.mean(ends.distance_m(spots[station]) < AT_STATION_M) < NEARLY_ALL:
        return None
    return Polygons(
        part.table.intake, pd.Index(middles.index, dtype="str"), ground_of(spots), None, ends.geographic, spots
    )


def _naming(part: Part, side: str) -> str | None:
    """Return the column that names one side's stations. Words go before codes."""
    rests = without_side(list(part.cells.columns), side)
    headed = [
        name for name, rest in rests.items() if re.fullmatch(r"(?:station|hub|dock)(?:name|id|no|number|code)?", rest)
    ]
    return min(headed, key=lambda name: values.mostly(part.cells[name], r"[\d.]+"), default=None)
