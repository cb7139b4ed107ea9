"""Times that are finer than the rest of their table's.

An attack takes a table's times to be as fine as the finest. The rounded ones then fit nobody, and would read as safe.
"""

from collections.abc import Iterator, Sequence
from itertools import permutations
from typing import NamedTuple

import numpy as np

from riskcore.core.clock import TimeZone, clocks_of_windows, on_local_clock, roundings_s
from riskcore.core.stats import Array, counted, wilson
from riskcore.core.table import Table, Times
from riskcore.core.verdict import Objection
from riskcore.io.times import window_shown
from riskcore.protect.blur import cloak

USUAL_STEPS_MIN = (1, 5, 10, 15, 30, 60, 1440)
MOST_TESTED = 5000  # rows, before a whole table is read


class _Column(NamedTuple):
    """The times that are filled in, with the rows that they are on."""

    file: str
    rows: Array
    seconds: Array


def stray_times(what: str, stated_min: int, *tables: tuple[Table, Times]) -> Iterator[Objection]:
    """Yield an objection if most of one table's times were rounded, but not all, and the other's were not."""
    clocks = clocks_of_windows(*(times.timezone for _, times in tables))
    columns = [_filled_in(table, times) for table, times in tables]
    if not all(len(column.rows) for column in columns):
        return
    steps_min = sorted({*USUAL_STEPS_MIN, stated_min} - {0}, reverse=True)
    for one, other in permutations(columns):
        for step_min in steps_min:
            strays = _strays(one.seconds, other.seconds, step_min, clocks)
            if strays is None:
                continue
            if strays.any():
                yield Objection("broken", _in_words(one, what, step_min, one.rows[strays]))
            break


def _filled_in(table: Table, times: Times) -> _Column:
    filled = ~np.isnan(times.seconds)
    return _Column(table.intake.name, table.rows[filled], times.seconds[filled])


def _strays(seconds: Array, others: Array, step_min: int, clocks: Sequence[TimeZone]) -> Array | None:
    """Return which times lie between the steps, or None if the times were not rounded to such steps.

    Appointments fall on the hour unrounded, but then the other table's do too.
    """
    tested = _sample(seconds)
    shares = {clock: np.mean(cloak(tested, step_min, clock) == tested) for clock in clocks}
    best = max(shares.values())
    if best <= 0.5:
        return None
    between = {clock: cloak(seconds, step_min, clock) != seconds for clock in clocks if shares[clock] == best}
    clock = min(between, key=lambda clock: between[clock].sum())
    if not between[clock].any():
        return between[clock]
    others_s = on_local_clock(_sample(others), clock)
    window_s = max(window_shown(local_s, 0)[0] for local_s in (on_local_clock(seconds, clock), others_s))
    by_chance = max(np.mean((others_s + later_s) % (60 * step_min) < window_s) for later_s in roundings_s(window_s))
    at_least, _ = wilson(best, len(tested))
    _, at_most = wilson(by_chance, len(others_s))
    return between[clock] if at_least > (1 + at_most) / 2 else None


def _sample(seconds: Array) -> Array:
    return seconds[:: 1 + len(seconds) // MOST_TESTED]


def _in_words(column: _Column, what: str, step_min: int, rows: Array) -> str:
    rounded = "are dates" if step_min == 1440 else f"are rounded to {counted(step_min, 'minute')}"
    return (
        f"{column.file}, row {rows.min()}: most of the {what} {rounded}, but not those of {counted(len(rows), 'row')}, "
        "so the two files can't be compared. Round them all alike."
    )
