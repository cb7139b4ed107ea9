"""One contributor's part in the counts, and the counts by zone."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from riskcore.attacks.cells.table import TableAttack
from riskcore.attacks.counts.outcome import Counts
from riskcore.core.cache import cached
from riskcore.core.geo import Positions
from riskcore.core.stats import Array
from riskcore.core.zones import Zones
from riskcore.protect.source import Source

EXAMPLES = 50
MOST_ZONES = 3_000


@dataclass(frozen=True)
class Contributor:
    """`cell` is their emptiest, where they add `size` to a true `total`. `found` is what is published there, or NaN.

    They are in so many `cells`, of which so many are `shown`, and `telling` about them.
    """

    cell: int
    company: int
    size: float
    total: float
    found: float
    cells: int
    shown: int
    telling: int


def examples(attack: TableAttack) -> list[int]:
    """Those who have the least company somewhere, and of those, the ones in fewest cells: theirs is a short story."""
    cells = attack.totals.cells
    company = pd.Series(cells.contributors[cells.cell]).groupby(cells.who).agg(["min", "size"])
    return list(company.nsmallest(EXAMPLES, ["min", "size"]).index)


def contributor(attack: TableAttack, who: int) -> Contributor:
    """A cell that gives them away comes before one that is only emptier."""
    totals = attack.totals
    cells, parts = totals.cells, np.flatnonzero(totals.cells.who == who)
    own = cells.cell[parts]
    telling = attack.telling[own]
    first = np.lexsort((cells.contributors[own], ~telling))[0]
    cell = int(own[first])
    sizes = int(cells.contributors[cell]) - 1, cells.size[parts[first]], cells.values[cell]
    return Contributor(cell, *sizes, totals.found[cell], len(own), int(totals.shown[own].sum()), int(telling.sum()))


@cached
def advantages_unprotected(result: Counts) -> tuple[float, ...]:
    """There are none if the table is exact already, with no cell hidden."""
    return () if result.unprotected is result else result.unprotected.advantages


@cached
def _outlines(source: Source[Any], zones: Zones, names: tuple[str, ...]) -> tuple[Array, Positions]:
    centres = zones.centres(pd.Index(names))
    return zones.outlines(pd.Index(names)), centres[np.isfinite(centres.x)]


@cached
def by_zone(result: Counts) -> tuple[Positions, pd.DataFrame] | None:
    """The busiest zones' `shape`, their sums `before` and `after`, `telling` cells and `crowd` of contributors.

    Trips go by their start.
    """
    release, attack = result.release, result.table
    if release.zones is None:
        return None
    true, published = release.true_cells, release.cells
    side, measure = true.columns[0], true.columns[-1]
    zone, cells = true[side].astype("str"), release.summed.cells
    table = pd.DataFrame({"before": true[measure], "telling": attack.telling}).groupby(zone).sum()
    table = table.assign(crowd=pd.Series(cells.who).groupby(zone.array[cells.cell]).nunique())
    table = table.nlargest(MOST_ZONES, "before")
    table["after"] = published[measure].groupby(published[side].astype("str")).sum()
    shapes, centres = _outlines(result.source, release.zones, tuple(table.index))
    positions = result.source.raw.table.coordinates[0] if result.source.raw else centres
    table = table.fillna(0).assign(shape=shapes, name=release.zones.spoken(table.index))
    return positions, table[table["shape"].notna()]
