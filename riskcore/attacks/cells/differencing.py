"""Subtraction. The adversary has another exact table of the same things, or the sums of this one's rows and columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import h3
import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.linalg import lsqr

from riskcore.core import periods, spelling
from riskcore.core.periods import ALL
from riskcore.core.settings import Span
from riskcore.core.stats import Array, class_ids, generator
from riskcore.core.zones import Hexagons, Polygons, Zones
from riskcore.protect.cells import FEWEST_IN_CELL, Cells, telling
from riskcore.protect.totals import CellTable

SPANS = ("hour", "day", "week", "month", "all")
CENT = 0.005
# Two grids of hexagons disagree by their borders if at least so many sums miss, and over this share of them.
FEWEST_MISSES, MOST_MISSED = 4, 1 / 3
Aligned = tuple[Array, Array, int]  # our labels, theirs, and whose are coarser: 1 for theirs, -1 for ours


@dataclass(frozen=True, eq=False)
class Sums:
    """Public `values` that each cover a `group` of our cells. A cell that none covers is in group -1.

    A person can be in several cells and count once in their sum, so only differences of these `signs` are people.
    The `blurred` groups cover a slightly different area from their sums, so that their differences are nobody.
    """

    group: Array
    values: Array
    signs: tuple[int, ...] = (-1, 1)
    blurred: tuple[int, ...] = ()


@dataclass(frozen=True, eq=False)
class Differences:
    """The hidden cells that are `recovered`, and the shown cells `beside` a difference that is one or two people.

    `unexplained` counts the other sums of money that differ.
    """

    recovered: Array
    beside: Array
    small: int
    unexplained: int

    @property
    def count(self) -> int:
        return int(self.recovered.sum()) + self.small


def margins(cells: Cells) -> Iterator[Sums]:
    """The table summed over each of its sides in turn."""
    sides = [class_ids(column.array.codes) for _, column in cells.keys.items()]
    for summed in (side for side in sides if side.any()):
        group = class_ids(np.zeros(len(cells), int), *(side for side in sides if side is not summed))
        yield Sums(group, np.bincount(group, cells.values))


def compared(totals: CellTable, earlier: pd.DataFrame, zones: Zones | None, span: Span | None) -> Iterator[Sums]:
    """Each grain in the earlier table, and ours, summed to the finest grain that both fit into."""
    keys = totals.cells.keys
    ours = {name: spelling.fold(spelling.text(column)).to_numpy(object) for name, column in keys.items()}
    earlier = earlier if "zone" in keys or "start_zone" in earlier else earlier.rename(columns={"zone": "start_zone"})
    labels = [name for name in keys if name != "period"]
    earlier = earlier.assign(**{name: ALL for name in labels if name not in earlier})
    levels = [_level(earlier[name], zones) for name in labels]
    for (its_span, *its_levels), rows in earlier.groupby([earlier["span"], *levels]):
        sides = [_labels(ours[name], rows[name], level, zones) for name, level in zip(labels, its_levels, strict=True)]
        sides += [_periods(keys["period"], span, rows, its_span)] if "period" in keys else []
        group = class_ids(*(np.concatenate([one, other]) for one, other, _ in sides))
        group, theirs = group[: len(keys)], group[len(keys) :]
        shared = np.isin(group, theirs) & np.isin(group, group[totals.shown])
        coarser = {side[2] for side in sides} if totals.cells.measure == "people" else set()
        signs = tuple(sign for sign in (-1, 1) if -sign not in coarser)
        sums = Sums(np.where(shared, group, -1), np.bincount(theirs, rows["value"], len(keys)), signs)
        if isinstance(zones, Hexagons) and _borders_show(totals.cells, sums):
            crossed = np.any([_crossed(ours[name], rows[name], zones) for name in labels], axis=0)
            sums = replace(sums, blurred=tuple(np.unique(group[crossed])))
        yield sums


def _borders_show(cells: Cells, sums: Sums) -> bool:
    """Whether the sums miss as they do when points change parent: often, both ways, and by more than a person or two.

    Events at a few stations may all stay within their parents. The sums then agree, and the adversary can see that.
    """
    covered = sums.group >= 0
    ours = np.bincount(sums.group[covered], cells.values[covered], len(sums.values))
    missed = (sums.values - ours)[np.unique(sums.group[covered])]
    misses = np.count_nonzero(missed)
    if misses < FEWEST_MISSES or misses <= MOST_MISSED * len(missed):
        return False
    return bool(missed.min() < 0 < missed.max() and abs(missed).max() >= FEWEST_IN_CELL)


def _crossed(ours: Array, theirs: pd.Series, zones: Hexagons) -> Array:
    """Mark our cells whose larger hexagon has a filled smaller one across its border. Children don't tile a parent."""
    other = Hexagons.named(pd.Index(theirs.unique()))
    if other is None or other == zones:
        return np.zeros(len(ours), bool)
    resolution = min(zones.resolution, other.resolution)
    crossed: set[str] = set()
    for child in set(theirs if resolution == zones.resolution else ours):
        touched = {h3.latlng_to_cell(lat, lon, resolution) for lat, lon in h3.cell_to_boundary(child)}
        touched.add(h3.cell_to_parent(child, resolution))
        if len(touched) > 1:
            crossed |= touched
    return np.array([h3.cell_to_parent(cell, resolution) in crossed for cell in ours], bool)


def _level(labels: pd.Series, zones: Zones | None) -> pd.Series:
    level = pd.Series(np.where(labels == ALL, ALL, "own"), labels.index)
    if isinstance(zones, Polygons) and zones.parents is not None:
        larger = spelling.locate(
            pd.Index(labels), pd.Index(spelling.fold(spelling.text(pd.Series(zones.parents))).unique())
        )
        level[(larger >= 0) & (spelling.locate(pd.Index(labels), zones.names) < 0)] = "parent"
    return level


def _labels(ours: Array, theirs: pd.Series, level: str, zones: Zones | None) -> Aligned:
    if level == ALL:
        return np.full(len(ours), ALL, object), theirs.to_numpy(object), 1
    if level == "parent" and isinstance(zones, Polygons):
        parents = spelling.text(pd.Series(zones.parents_of(pd.Index(ours))))
        return spelling.fold(parents).to_numpy(object), theirs.to_numpy(object), 1
    if isinstance(zones, Hexagons) and (other := Hexagons.named(pd.Index(theirs.unique()))) and other != zones:
        resolution = min(zones.resolution, other.resolution)
        one, two = (np.array([h3.cell_to_parent(cell, resolution) for cell in its], object) for its in (ours, theirs))
        return one, two, 1 if resolution == other.resolution else -1
    return ours, theirs.to_numpy(object), 0


def _periods(ours: pd.Series, span: Span | None, rows: pd.DataFrame, theirs: Span) -> Aligned:
    if ALL in (span, theirs) or {span, theirs} == {"week", "month"}:
        return np.zeros(len(ours)), np.zeros(len(rows)), int(span != ALL) - int(theirs != ALL)
    if not span or not theirs:
        return spelling.fold(spelling.text(ours)).to_numpy(object), rows["period"].to_numpy(object), 0
    longer, start_s = max(span, theirs, key=SPANS.index), periods.parsed(ours)
    coarser = int(longer != span) - int(longer != theirs)
    return periods.starts(start_s, longer), periods.starts(rows["start_s"].to_numpy(), longer), coarser


def differences(totals: CellTable, public: Sequence[Sums]) -> Differences:
    """The adversary is taken to know which cells are hidden and which are empty."""
    cells, hidden = totals.cells, ~totals.shown
    equations, beside, small, unexplained = [], np.zeros(len(cells), bool), 0, 0
    for sums in public:
        covered = (sums.group >= 0) & ~np.isin(sums.group, sums.blurred)

        def summed(weights: Array, sums: Sums = sums, covered: Array = covered) -> Array:
            return np.bincount(sums.group[covered], weights[covered], len(sums.values))

        left = np.where(summed(covered) > 0, sums.values - summed(np.nan_to_num(totals.found)), 0)
        is_hidden = (summed(hidden) > 0) & (abs(left - summed(hidden * cells.values)) < CENT * (1 + summed(covered)))
        equations.append(np.where(covered & hidden & is_hidden[sums.group], sums.group, -1))
        few = _of_few(cells, sums, left) & ~is_hidden
        beside |= covered & ~hidden & few[sums.group]
        small += int(few.sum())
        unexplained += int(((abs(left) > CENT) & ~is_hidden & ~few).sum()) if cells.measure == "total" else 0
    recovered = np.any([_solved(equations, len(cells)), *(_together_telling(cells, one) for one in equations)], axis=0)
    return Differences(recovered, beside, small, unexplained)


def _of_few(cells: Cells, sums: Sums, left: Array) -> Array:
    """The differences that are under 3, or are just what one contributor put in."""
    few = (abs(left) < FEWEST_IN_CELL) & (cells.measure != "total")
    own = pd.Series(cells.size).groupby([sums.group[cells.cell], cells.who]).sum().drop(-1, errors="ignore")
    group = own.index.get_level_values(0).to_numpy()
    if cells.measure != "people":
        few[group[abs(own.to_numpy() + left[group]) < 2 * CENT]] = True
    return np.asarray(few & (abs(left) > CENT) & np.isin(np.sign(left), sums.signs))


def _together_telling(cells: Cells, equation: Array) -> Array:
    """Hidden cells whose known sum is itself of one or two contributors, or is dominated."""
    parts, found = np.flatnonzero(equation[cells.cell] >= 0), np.zeros(len(cells), bool)
    if len(parts):
        cell = cells.cell[parts]
        found[cell[telling(class_ids(equation[cell]), cells.who[parts], cells.size[parts])]] = True
    return found


def _solved(equations: Sequence[Array], cells: int) -> Array:
    """The cells that the equations fix. Made-up values are summed alike: least squares gives back only those."""
    known = [np.flatnonzero(equation >= 0) for equation in equations]
    if not any(map(len, known)):
        return np.zeros(cells, bool)
    matrix = sparse.vstack(
        [
            sparse.csr_array((np.ones(len(its)), (class_ids(equation[its]), its)), shape=(len(its), cells))
            for equation, its in zip(equations, known, strict=True)
        ]
    )
    made_up = generator(0).normal(size=(2, cells))
    back = [lsqr(matrix, matrix @ one, atol=1e-13, btol=1e-13, conlim=0)[0] for one in made_up]
    return np.asarray((abs(back - made_up) < 1e-6).all(axis=0))
