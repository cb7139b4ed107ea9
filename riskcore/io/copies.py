"""Rows that repeat others. They hide nobody, so they must not count as a crowd."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from riskcore.core import spelling
from riskcore.core.geo import Positions
from riskcore.core.stats import Array, class_ids
from riskcore.core.table import codes
from riskcore.core.verdict import Question
from riskcore.io.reading import Reading

FEWEST_ROWS = 20  # distinct ones, below which a pattern may be chance
NEARLY_ALL = 0.9
DESCRIBING = ("attribute", "sensitive", "vehicle", "subject", "publish", "withhold")
NOT_COPIES = Question("not-copies", "rows that are alike are different people's, and not copies")


def to_the_metre(positions: Positions) -> list[Array]:
    """Return the two coordinates, rounded to about a metre."""
    digits = 5 if positions.geographic else 0
    return [positions.x.round(digits), positions.y.round(digits)]


def to_the_second(seconds: Array) -> bool:
    """Return whether most of these times are finer than a minute."""
    known = seconds[np.isfinite(seconds)]
    return bool(np.count_nonzero(known % 60) > len(known) / 2)


def set_copies_aside(reading: Reading, columns: Sequence[Array]) -> None:
    """Keep the first of the rows that agree in these columns, which have a value for each row in use."""
    copy = np.zeros(len(reading.keep), bool)
    copy[reading.keep] = pd.Index(class_ids(*columns)).duplicated()
    reading.drop(copy, "a copy of an earlier row", unread=False)


def ask_about_copies(reading: Reading, where_and_when: Sequence[Array], positions: Positions | None) -> None:
    """Doubt a file whose rows nearly all recur, but for a column that numbers them. Arrays are of the rows in use.

    Zones and grids make rows alike by design. There, only the same number of repeats throughout shows copying.
    """
    alike = class_ids(*where_and_when)
    if not alike.any():
        return  # the flats of one block
    for name, role in reading.layout.columns.items():
        if not _nearly_all_recur(alike):
            return
        if role in DESCRIBING:
            column = codes(spelling.identifiers(reading.sheet.cells[name][reading.keep]))
            if not pd.Index(column).is_unique:
                alike = class_ids(alike, column)
    sizes = np.bincount(alike)
    if len(sizes) < FEWEST_ROWS or not _nearly_all_recur(alike):
        return
    repeats = int(np.percentile(sizes[sizes > 1], 10, method="lower"))
    evenly = np.mean(sizes % repeats == 0) >= NEARLY_ALL
    if evenly or (positions is not None and not _on_a_grid(positions)):
        reading.ask(
            f"{reading.sheet.name}: nearly every row recurs, and copies would count as a crowd. Remove any copies.",
            NOT_COPIES,
        )


def _nearly_all_recur(alike: Array) -> bool:
    return bool(np.mean(np.bincount(alike) > 1) >= NEARLY_ALL)


def _on_a_grid(positions: Positions) -> bool:
    """Return whether the positions lie on a few lines of latitude, or on evenly spaced ones."""
    lines = np.unique(positions.y)
    if len(lines) < FEWEST_ROWS:
        return True
    gaps = np.diff(lines)
    steps = gaps / gaps.min()
    apart_m = gaps.min() * (111_000 if positions.geographic else 1)
    return bool(apart_m > 2 and np.mean(abs(steps - steps.round()) < 0.05) >= NEARLY_ALL)
