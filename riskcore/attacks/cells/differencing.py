"""Subtraction. The adversary has another exact table of the same things, or the sums of this one's rows and columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import h3
import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.linalg import lsqr

from riskcore.core import periods, spelling
from riskcore.core.cache import cached_property
from riskcore.core.periods import ALL
from riskcore.core.settings import Span
from riskcore.core.stats import Array, class_ids, generator
from riskcore.core.zones import Hexagons, Polygons, Zones
from riskcore.kinds.counts.reader import split_key
from riskcore.protect.cells import FEWEST_IN_CELL, Cells, telling
from riskcore.protect.totals import CellTable

CENT = 0.005
# Two grids of hexagons disagree by their borders if at least so many sums miss, and over this share of them.
FEWEST_MISSES = 4
MOST_MISSED = 1 / 3
# Whose labels are the coarser.
OURS = -1
NEITHER = 0
THEIRS = 1
BOTH = 2  # each had to be summed to meet the other


@dataclass(frozen=True, eq=False)
class _Aligned:
    """One side of our table and of theirs, in labels that can be compared, and whose were the `coarser`."""

    ours: Array
    theirs: Array
    coarser: int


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

    @cached_property
    def covered(self) -> Array:
        """Our cells that can be subtracted from a sum."""
        return (self.group >= 0) & ~np.isin(self.group, self.blurred)

    def of(self, by_cell: Array) -> Array:
        """Return the same sums of a figure that each of our cells has."""
        return np.bincount(self.group[self.covered], by_cell[self.covered], len(self.values))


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
    """Yield the table summed over each of its sides in turn."""
    sides = [class_ids(column.array.codes) for _, column in cells.keys.items()]
    for summed in sides:
        if summed.any():
            group = class_ids(np.zeros(len(cells), int), *(side for side in sides if side is not summed))
            yield Sums(group, np.bincount(group, cells.values))


def as_public(totals: CellTable, span: Span | None) -> pd.DataFrame:
    """Return a published table in the form that an earlier one is read into."""
    table = totals.table
    *sides, _, measure = table.columns
    is_dated = span is not None and span != ALL
    return pd.DataFrame({split_key(name): _folded(table[name]) for name in sides}).assign(
        value=table[measure],
        period=_folded(table["period"]),
        span=span or "",
        start_s=periods.parsed(table["period"], span) if span and is_dated else 0,
    )


def compared(totals: CellTable, earlier: pd.DataFrame, zones: Zones | None, span: Span | None) -> Iterator[Sums]:
    """Yield each grain in the earlier table, summed to the finest grain that both it and ours fit into."""
    keys = totals.cells.keys
    ours = {split_key(str(name)): _folded(column) for name, column in keys.items() if name != "period"}
    if "zone" not in keys and "start_zone" not in earlier:
        earlier = earlier.rename(columns={"zone": "start_zone"})
    elif "zone" in keys and "zone" not in earlier:
        earlier = earlier.rename(columns={"start_zone": "zone"})
    earlier = earlier.assign(**{name: ALL for name in ours if name not in earlier})
    levels = [_level(earlier[name], zones) for name in ours]
    for (their_span, *their_levels), rows in earlier.groupby([earlier["span"], *levels]):
        sides = [_labels(ours[name], rows[name], level, zones) for name, level in zip(ours, their_levels, strict=True)]
        if "period" in keys:
            sides.append(_periods(keys["period"], span, rows, their_span))
        groups = class_ids(*(np.concatenate([side.ours, side.theirs]) for side in sides))
        our_group, their_group = np.split(groups, [len(keys)])
        shared = np.isin(our_group, their_group) & np.isin(our_group, our_group[totals.shown])
        coarser = {side.coarser for side in sides} if totals.cells.measure == "people" else set()
        if earlier.columns.difference(list(ours)).str.startswith("by ").any() and coarser:
            coarser.add(OURS)
        signs = tuple(sign for sign in (-1, 1) if coarser.isdisjoint((-sign, BOTH)))
        sums = Sums(np.where(shared, our_group, -1), np.bincount(their_group, rows["value"], len(keys)), signs)
        if isinstance(zones, Hexagons) and _borders_show(totals.cells, sums):
            crossed = np.any([_crossed(ours[name], rows[name], zones) for name in ours], axis=0)
            sums = replace(sums, blurred=tuple(np.unique(our_group[crossed])))
        yield sums


def _folded(labels: pd.Series) -> Array:
    return spelling.fold(spelling.text(labels)).to_numpy(object)


def _borders_show(cells: Cells, sums: Sums) -> bool:
    """Return whether the sums miss as when points change parent: often, both ways, and by more than a person or two.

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
    """Return whether each label stands for all zones, for a `parent` of some, or for its `own`."""
    level = pd.Series(np.where(labels == ALL, ALL, "own"), labels.index)
    if isinstance(zones, Polygons) and zones.parents is not None:
        parents = pd.Index(_folded(pd.Series(zones.parents)), dtype="str").unique()
        is_parent = spelling.locate(pd.Index(labels), parents) >= 0
        is_zone = spelling.locate(pd.Index(labels), zones.names) >= 0
        level[is_parent & ~is_zone] = "parent"
    return level


def _labels(ours: Array, their_column: pd.Series, level: str, zones: Zones | None) -> _Aligned:
    theirs = their_column.to_numpy(object)
    if level != ALL and (ours == ALL).all():
        return _Aligned(ours, np.full(len(theirs), ALL, object), OURS)
    if level == ALL:
        return (
            _Aligned(ours, theirs, NEITHER)
            if (ours == ALL).all()
            else _Aligned(np.full(len(ours), ALL, object), theirs, THEIRS)
        )
    if level == "parent" and isinstance(zones, Polygons):
        return _Aligned(_folded(pd.Series(zones.parents_of(pd.Index(ours)))), theirs, THEIRS)
    if isinstance(zones, Hexagons):
        their_grid = Hexagons.named(pd.Index(their_column.unique()))
        if their_grid and their_grid != zones:
            resolution = min(zones.resolution, their_grid.resolution)
            coarser = THEIRS if resolution == their_grid.resolution else OURS
            return _Aligned(_parents(ours, resolution), _parents(theirs, resolution), coarser)
    return _Aligned(ours, theirs, NEITHER)


def _parents(hexagons: Array, resolution: int) -> Array:
    return np.array([h3.cell_to_parent(hexagon, resolution) for hexagon in hexagons], object)


def _periods(ours: pd.Series, span: Span | None, rows: pd.DataFrame, their_span: Span) -> _Aligned:
    if ALL in (span, their_span):
        return _Aligned(np.zeros(len(ours)), np.zeros(len(rows)), _coarser(span == ALL, their_span == ALL))
    if not span or not their_span:
        return _Aligned(_folded(ours), rows["period"].to_numpy(object), NEITHER)
    longer = periods.common(span, their_span)
    our_starts = periods.starts(periods.parsed(ours, span), longer)
    their_starts = periods.starts(rows["start_s"].to_numpy(), longer)
    return _Aligned(our_starts, their_starts, _coarser(span == longer, their_span == longer))


def _coarser(ours_is_longest: bool, theirs_is_longest: bool) -> int:
    if ours_is_longest == theirs_is_longest:
        return NEITHER if ours_is_longest else BOTH
    return OURS if ours_is_longest else THEIRS


def differences(totals: CellTable, public: Sequence[Sums]) -> Differences:
    """Subtract the table from the public sums. The adversary knows which cells are hidden and which are empty."""
    cells = totals.cells
    hidden = ~totals.shown
    equations = []  # for each set of sums, the one that each hidden cell is known to be part of, or -1
    beside = np.zeros(len(cells), bool)
    small = unexplained = 0
    for sums in public:
        covered = sums.covered
        cells_in_sum = sums.of(covered)
        left = np.where(cells_in_sum > 0, sums.values - sums.of(np.nan_to_num(totals.found)), 0)
        is_all_hidden = abs(left - sums.of(hidden * cells.values)) < CENT * (1 + cells_in_sum)
        is_all_hidden &= sums.of(hidden) > 0
        equations.append(np.where(covered & hidden & is_all_hidden[sums.group], sums.group, -1))
        few = _of_few(cells, sums, left) & ~is_all_hidden
        beside |= covered & ~hidden & few[sums.group]
        small += int(few.sum())
        if cells.measure == "total":
            unexplained += int(((abs(left) > CENT) & ~is_all_hidden & ~few).sum())
    recovered = _solved(equations, len(cells))
    for equation in equations:
        recovered |= _together_telling(cells, equation)
    return Differences(recovered, beside, small, unexplained)


def _of_few(cells: Cells, sums: Sums, left: Array) -> Array:
    """Mark the differences that are under 3, or are just what one contributor put in."""
    few = (abs(left) < FEWEST_IN_CELL) & (cells.measure != "total")
    if cells.measure != "people":
        put_in = pd.Series(cells.size).groupby([sums.group[cells.cell], cells.who]).sum().drop(-1, errors="ignore")
        group = put_in.index.get_level_values(0).to_numpy()
        few[group[abs(put_in.to_numpy() + left[group]) < 2 * CENT]] = True
    return np.asarray(few & (abs(left) > CENT) & np.isin(np.sign(left), sums.signs))


def _together_telling(cells: Cells, equation: Array) -> Array:
    """Mark the hidden cells whose known sum is itself of one or two contributors, or is dominated."""
    contributions = np.flatnonzero(equation[cells.cell] >= 0)
    marked = np.zeros(len(cells), bool)
    if len(contributions):
        cell = cells.cell[contributions]
        marked[cell[telling(class_ids(equation[cell]), cells.who[contributions], cells.size[contributions])]] = True
    return marked


def _solved(equations: Sequence[Array], cells: int) -> Array:
    """Mark the cells that the equations fix. Made-up values are summed alike: least squares gives back only those."""
    if not any((equation >= 0).any() for equation in equations):
        return np.zeros(cells, bool)
    blocks = []
    for equation in equations:
        terms = np.flatnonzero(equation >= 0)
        blocks.append(sparse.csr_array((np.ones(len(terms)), (class_ids(equation[terms]), terms)), (len(terms), cells)))
    matrix = sparse.vstack(blocks)
    made_up = generator(0).normal(size=(2, cells))
    solved = [lsqr(matrix, matrix @ values, atol=1e-13, btol=1e-13, conlim=0)[0] for values in made_up]
    return np.asarray((abs(solved - made_up) < 1e-6).all(axis=0))
