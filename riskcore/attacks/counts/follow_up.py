"""Questions that follow the verdict on counts or totals: one contributor's part in them, and the counts by zone."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from riskcore.attacks.cells.table import TableAttack
from riskcore.attacks.counts.outcome import Counts
from riskcore.core.cache import cached
from riskcore.core.geo import Positions
from riskcore.core.stats import Array
from riskcore.core.zones import Zones
from riskcore.protect.cells import FEWEST_IN_CELL
from riskcore.protect.noise import Mechanism
from riskcore.protect.source import Source

EXAMPLES = 50
MOST_ZONES = 3_000
Leak = Literal["subtraction", "alone", "one other", "dominated"]


@dataclass(frozen=True)
class Contributor:
    """One person or supplier, and the cell that says most about them."""

    cell: int
    company: int  # the others in that cell
    size: float  # what they add to it
    total: float  # its true value
    published: float  # NaN if it is hidden
    cells: int  # how many they are in
    cells_shown: int
    given_away_by: Leak | None


def examples(attack: TableAttack) -> list[int]:
    """Return those with the least company somewhere, and of those, the ones in fewest cells: a short story."""
    cells = attack.totals.cells
    company = pd.Series(cells.contributors[cells.cell]).groupby(cells.who).agg(["min", "size"])
    return list(company.nsmallest(EXAMPLES, ["min", "size"]).index)


def contributor(attack: TableAttack, who: int) -> Contributor:
    """Return their part in the table. A cell that gives them away comes before one that is only emptier."""
    totals = attack.totals
    cells = totals.cells
    contributions = np.flatnonzero(cells.who == who)
    their_cells = cells.cell[contributions]
    telling = attack.telling[their_cells]
    first = np.lexsort((cells.contributors[their_cells], ~telling))[0]
    cell = int(their_cells[first])
    return Contributor(
        cell=cell,
        company=int(cells.contributors[cell]) - 1,
        size=cells.size[contributions[first]],
        total=cells.values[cell],
        published=totals.found[cell],
        cells=len(their_cells),
        cells_shown=int(totals.shown[their_cells].sum()),
        given_away_by=_leak(attack, cell) if telling.any() else None,
    )


def _leak(attack: TableAttack, cell: int) -> Leak:
    """Return how a telling cell gives someone away."""
    if math.isnan(attack.totals.found[cell]) or not (attack.small | attack.dominated)[cell]:
        return "subtraction"
    contributors = attack.totals.cells.contributors[cell]
    if contributors >= FEWEST_IN_CELL:
        return "dominated"
    return "alone" if contributors == 1 else "one other"


def shares_telling(attack: TableAttack) -> list[float]:
    """Return the shares of the cells that are too small, that are dominated, and that subtraction gives away."""
    subtracted = attack.subtracted.recovered | attack.subtracted.beside
    return [attack.small.mean(), attack.dominated.mean(), subtracted.mean()]


def most_bets_won(mechanism: Mechanism) -> float:
    """Return how often, at best, anyone wins an even bet on whether someone is in the data."""
    return 0.5 + mechanism.most_advantage / 2


def cells_that_tell_nothing(attack: TableAttack) -> pd.DataFrame:
    """Return the published table without the cells that are too small or dominated."""
    return attack.totals.table[~(attack.small | attack.dominated)[attack.totals.shown]]


@cached
def advantages_unprotected(result: Counts) -> tuple[float, ...]:
    """Return the adversaries' advantages on the exact table with no cell hidden, unless it is that already."""
    return () if result.unprotected is result else result.unprotected.advantages


@cached
def _outlines_and_centres(source: Source[Any], zones: Zones, names: tuple[str, ...]) -> tuple[Array, Positions]:
    centres = zones.centres(pd.Index(names))
    return zones.outlines(pd.Index(names)), centres[np.isfinite(centres.x)]


@cached
def by_zone(result: Counts) -> tuple[Positions, pd.DataFrame] | None:
    """Return the positions that a map opens on, and the busiest zones. Trips go by their start.

    Each zone has its `name`, `shape`, sums `before` and `after`, `telling` cells and `crowd` of contributors.
    """
    release = result.release
    if release.zones is None:
        return None
    true = release.true_cells
    published = release.cells
    cells = release.summed.cells
    side = true.columns[0]
    measure = true.columns[-1]
    zone = true[side].astype("str")

    table = pd.DataFrame({"before": true[measure], "telling": result.table.telling}).groupby(zone).sum()
    table = table.assign(crowd=pd.Series(cells.who).groupby(zone.array[cells.cell]).nunique())
    table = table.nlargest(MOST_ZONES, "before")
    table["after"] = published[measure].groupby(published[side].astype("str")).sum()

    shapes, centres = _outlines_and_centres(result.source, release.zones, tuple(table.index))
    positions = result.source.raw.table.coordinates[0] if result.source.raw else centres
    table = table.fillna(0).assign(shape=shapes, name=release.zones.spoken(table.index))
    return positions, table[table["shape"].notna()]
