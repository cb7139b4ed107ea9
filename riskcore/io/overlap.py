"""Whether several files hold the same rows, which would count twice towards a crowd."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from riskcore.core.geo import Positions
from riskcore.core.stats import Array, class_ids
from riskcore.core.table import Table, codes
from riskcore.io import copies

FEWEST_SHARED = 5
FEWEST_CROWDS = 20


def overlapping(table: Table, part_of: Array) -> tuple[int, int] | None:
    """Return the numbers of two files that share more rows than two samples of one population would."""
    alike = class_ids(*_where_and_when(table))
    sizes = [np.bincount(alike[part_of == part], minlength=alike.max() + 1) for part in range(part_of.max() + 1)]
    for first, second in combinations(range(len(sizes)), 2):
        if _beyond_chance(sizes[first], sizes[second]) or _equally_often(sizes[first], sizes[second]):
            return first, second
    return None


def _where_and_when(table: Table) -> Sequence[Array]:
    columns = [table.times.seconds] if table.times else []
    for place in table.places:
        columns += copies.to_the_metre(place) if isinstance(place, Positions) else [codes(place)]
    return columns


def _beyond_chance(first: Array, second: Array) -> bool:
    """Return whether more of the second file's rows are in the first than new rows would be.

    A new row is unlike all of a file's about as often as that file's own rows are alone in it (Good and Turing).
    """
    rows = second.sum()
    expected = rows * (1 - np.count_nonzero(first == 1) / max(first.sum(), 1))
    return bool(second[first > 0].sum() > 1.2 * expected + 4 * np.sqrt(expected) + max(FEWEST_SHARED, rows / 500))


def _equally_often(first: Array, second: Array) -> bool:
    """Return whether all the crowds, or most of many that both files have, are of the very same size in each."""
    if np.array_equal(first, second):
        return bool(first.sum() > FEWEST_CROWDS)
    both = (first > 4) & (second > 4)
    return bool(both.sum() >= FEWEST_CROWDS and np.mean(first[both] == second[both]) > 0.5)
