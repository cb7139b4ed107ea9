"""What was read, in a sentence that a data owner can check at a glance."""

import numpy as np
import pandas as pd

from riskcore.core.clock import DAY_S
from riskcore.core.geo import Positions
from riskcore.core.places import whereabouts
from riskcore.core.stats import counted
from riskcore.core.table import Table, codes
from riskcore.core.zones import Polygons, zones_named

SEASON_S = 92 * DAY_S


def where(table: Table, polygons: Polygons | None) -> str:
    """Return a phrase for where the rows are, such as "in Portland" or "in 40 zones". Without places it is empty."""
    names = table.zone_names
    if names is None:
        return whereabouts(table.coordinates[0]) or "in local metres" if table.coordinates else ""
    positions = positions_of(table, polygons)
    return f"in {counted(len(names), 'zone')} {whereabouts(positions) if positions else ''}".strip()


def positions_of(table: Table, polygons: Polygons | None) -> Positions | None:
    """Return where the rows are or begin: at their zones' centres, if they only name zones that are at hand."""
    names = table.zone_names
    if names is None:
        return next(iter(table.coordinates), None)
    zones = zones_named(names, polygons)
    if zones is None:
        return None
    centres = zones.centres(names)[codes(table.zone_columns[0])]
    return centres[np.isfinite(centres.x)]


def when(table: Table) -> str:
    """Return the day, month or months that nearly all the rows fall in. Without dates it is empty."""
    times = table.times
    if times is None or np.isnan(times.seconds).all():
        return ""
    local_s = times.local_s
    low, high = np.nanquantile(local_s, [0.001, 0.999], method="nearest")
    margin_s = (high - low) / 2 if high - low > SEASON_S else 0  # a long period may begin slowly
    usual_s = local_s[(local_s >= low - margin_s) & (local_s <= high + margin_s)]
    first, last = pd.to_datetime([usual_s.min(), usual_s.max()], unit="s")
    if first == last == pd.Timestamp(first.year, 1, 1):
        return str(first.year)
    if first.date() == last.date() and not times.monthly:
        return f"{first.day} {first:%B %Y}"
    return " to ".join(dict.fromkeys([f"{first:%B %Y}", f"{last:%B %Y}"]))
