"""Rows that repeat others. They hide nobody, so they must not count as a crowd."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from riskcore.core import spelling
from riskcore.core.geo import Positions
from riskcore.core.intake import A_COPY
from riskcore.core.stats import Array, class_ids
from riskcore.core.table import codes
from riskcore.core.verdict import Question
from riskcore.io import people, values
from riskcore.io.reading import Reading
from riskcore.io.roles import Role, heading_words

FEWEST_ROWS = 20  # distinct ones, below which a pattern may be chance
NEARLY_ALL = 0.9
COINCIDENCE = 0.01
WHOSE = ("subject", "pseudonym", "id", "vehicle")
DESCRIBING = (*WHOSE, "attribute", "sensitive", "publish", "withhold")
NOT_COPIES = Question("not-copies", "rows that are alike are different people's, and not copies")


def to_the_metre(positions: Positions) -> list[Array]:
    """Return the two coordinates, rounded to about a metre."""
    digits = 5 if positions.geographic else 0
    return [positions.x.round(digits), positions.y.round(digits)]


def to_the_second(seconds: Array) -> bool:
    """Return whether most of these times are finer than a minute."""
    known = seconds[np.isfinite(seconds)]
    return bool(np.count_nonzero(known % 60) > len(known) / 2)


def settle_copies(
    reading: Reading,
    where_and_when: Sequence[Array],
    positions: Positions | None,
    exact: Sequence[Role],
    asking: bool = True,
) -> None:
    """Set aside the rows that are surely copies and, if `asking`, doubt a file in which nearly every row recurs.

    `where_and_when` has each row's places and times. Where those are to the metre and the second, rows that
    agree in them and in the `exact` roles are copies. Elsewhere they must agree in all else, an identifier included. A
    column that differs on every row tells nothing, as copies may have been numbered afterwards.
    """
    used = np.flatnonzero(reading.keep)
    alike = class_ids(*(column[used] for column in where_and_when))
    if pd.Index(alike).is_unique:
        return
    columns = {}
    for name, role in reading.layout.columns.items():
        if role in (exact or DESCRIBING):
            column = codes(spelling.owners(reading.sheet.cells[name].iloc[used]))
            if not pd.Index(column[column >= 0]).is_unique:
                columns[name] = column
    whole = class_ids(alike, *columns.values())
    if exact and positions is None and _may_be_chance(np.bincount(whole)):
        return
    if exact or any(_identifies(reading, name, columns, alike, whole) for name in columns):
        copy = np.zeros(len(reading.keep), bool)
        copy[used] = pd.Index(whole).duplicated()
        reading.drop(copy, A_COPY, unread=False)
    elif asking and alike.any() and _seem_copied(np.bincount(whole), positions[used] if positions else None):
        doubt = f"{reading.sheet.name}: nearly every row recurs, and copies would count as a crowd. Remove any copies."
        reading.ask(doubt, question=NOT_COPIES)


def _may_be_chance(sizes: Array) -> bool:
    """Return whether rows agree only now and then, and only in twos, as different trips between two zones can."""
    return bool(sizes.max() <= 2 and np.mean(sizes > 1) < COINCIDENCE)


def _identifies(reading: Reading, name: str, columns: dict[str, Array], alike: Array, whole: Array) -> bool:
    """Return whether a column names the rows: it has another code for nearly each of those that differ without it."""
    different = whole.max() + 1
    column = columns[name]
    if different < FEWEST_ROWS or len(pd.unique(column[column >= 0])) < NEARLY_ALL * different:
        return False
    role = reading.layout.columns[name]
    if role in WHOSE:
        return role == "id"  # a person may well do the same thing twice
    without_it = class_ids(alike, *(other for other in columns.values() if other is not column))
    heading = " ".join(heading_words(name))
    if without_it.max() < NEARLY_ALL * whole.max() or re.search(people.PLACE, heading):
        return False
    is_headed_so = re.search(r"(?:id|no|number|ref|key|index)$", heading)
    return values.mostly(reading.sheet.cells[name], r"[\w.-]+" if is_headed_so else r"(?=.*\d)(?=.*[^\W\d])[\w-]+")


def _seem_copied(sizes: Array, positions: Positions | None) -> bool:
    """Return whether nearly every row recurs, given how often each does.

    Zones and grids make rows alike by design. There, only the same number of repeats throughout shows copying.
    """
    recurring = sizes[sizes > 1]
    if len(recurring) < FEWEST_ROWS or recurring.sum() < NEARLY_ALL * sizes.sum():
        return False
    repeats = int(np.percentile(recurring, 10, method="lower"))
    evenly = np.mean(sizes % repeats == 0) >= NEARLY_ALL
    return bool(evenly or (positions is not None and not _on_a_grid(positions)))


def _on_a_grid(positions: Positions) -> bool:
    """Return whether the positions lie on a few lines of latitude, or on evenly spaced ones."""
    lines = np.unique(positions.y)
    if len(lines) < FEWEST_ROWS:
        return True
    gaps = np.diff(lines)
    steps = gaps / gaps.min()
    apart_m = gaps.min() * (111_000 if positions.geographic else 1)
    return bool(apart_m > 2 and np.mean(abs(steps - steps.round()) < 0.05) >= NEARLY_ALL)
