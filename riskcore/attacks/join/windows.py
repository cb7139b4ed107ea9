"""Put two tables' times in the same windows: the wider of those that they show, whatever was stated."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from riskcore.attacks.join.candidates import encode
from riskcore.core.clock import DAY_S, TimeZone, on_local_clock, roundings_s
from riskcore.core.stats import Array, class_ids
from riskcore.io.times import window_shown
from riskcore.kinds.points.table import Points
from riskcore.protect.blur import cloak

FAR_M = 1e8  # further than any two places
MOST_TESTED = 20_000  # targets, to tell how times were rounded
BEYOND_CHANCE = 4  # standard deviations


class Windows(NamedTuple):
    """Windows that start `origin_s` after 1970, with the records' and the targets' `times` on their clock."""

    width_s: int
    origin_s: int
    times: list[Array]

    def starts(self, later_s: int) -> list[Array]:
        """Return where the window starts that holds each time, were that so much later."""
        return [
            (seconds + later_s - self.origin_s) // self.width_s * self.width_s + self.origin_s for seconds in self.times
        ]


def in_one_window(records: Points, targets: Points, name: str, stated_min: int, labels: Sequence[str]) -> list[Array]:
    """Return both tables' times, rounded down. If the coarser were rounded to the nearest or up, so are the finer.

    That shows in how near each target comes to a record that agrees on the time and on the `labels`.
    """
    windows = _windows(records, targets, name, stated_min)
    best, *others = map(windows.starts, roundings_s(windows.width_s))
    if np.array_equal(np.concatenate(best), np.concatenate(others[-1]), equal_nan=True):
        return best
    codes = [np.concatenate(encode(records, targets, label)) for label in labels]
    best_m = _nearest_m(records, targets, class_ids(np.concatenate(best), *codes))
    for other in others:
        other_m = _nearest_m(records, targets, class_ids(np.concatenate(other), *codes))
        gains, by_chance = np.sign(best_m - other_m)
        if gains.sum() - by_chance.sum() > BEYOND_CHANCE * np.sqrt(abs(gains).sum() + abs(by_chance).sum()):
            best, best_m = other, other_m
    return best


def _nearest_m(records: Points, targets: Points, classes: Array) -> Array:
    """Return how far some targets are from the nearest record of their class, and how far if they swap homes.

    A fuller class is nearer to anyone, and the second row measures that. `classes` has the records' first.
    """
    apart_m = 2 * FAR_M * classes
    tree = KDTree(np.column_stack([records.positions.xyz, apart_m[: len(records)]]), balanced_tree=False)
    tested = slice(None, None, 1 + len(targets) // MOST_TESTED)
    homes = targets.positions.xyz[tested]
    swapped = np.roll(homes, len(homes) // 2, axis=0)
    asked = [np.column_stack([places, apart_m[len(records) :][tested]]) for places in (homes, swapped)]
    distances_m, _ = tree.query(asked, distance_upper_bound=FAR_M)
    return np.asarray(np.minimum(distances_m, FAR_M))


def _windows(records: Points, targets: Points, name: str, stated_min: int) -> Windows:
    tables = records, targets
    times = [table.attributes[name].to_numpy() for table in tables]
    timezones = [table.timezone_of(name) for table in tables]
    local = list(map(on_local_clock, times, timezones))
    if (name in records.clocks) != (name in targets.clocks):
        return _shown([seconds % DAY_S for seconds in local], stated_min)
    has_dates = name not in records.clocks and not all((seconds % DAY_S > 0).any() for seconds in local)
    if has_dates and 60 * stated_min <= DAY_S:
        days = _shown([seconds // DAY_S * DAY_S for seconds in local], stated_min)
        return Windows(max(days.width_s, DAY_S), days.origin_s, local)  # a date is a whole day, on the local clock
    clocks = dict.fromkeys([None, *timezones])  # windows may count in UTC, or on either table's clock
    on_each = (_shown(_on_one_clock(times, timezone, stated_min), stated_min) for timezone in clocks)
    return max(on_each, key=lambda windows: windows.width_s)


def _on_one_clock(times: list[Array], timezone: TimeZone, stated_min: int) -> list[Array]:
    """Return both tables' times on this clock. A window whose first hour the clocks skipped gets that hour back."""
    published, known = (on_local_clock(seconds, timezone) for seconds in times)
    if np.array_equal(cloak(times[0], stated_min, timezone), times[0], equal_nan=True):
        published = cloak(published, stated_min, None)
    return [published, known]


def _shown(times: list[Array], stated_min: int) -> Windows:
    """Return the records' windows, or those of the targets if each holds several of these."""
    published, known = times
    theirs = Windows(*window_shown(known, 1), times)
    own = Windows(*window_shown(published, 60 * stated_min), times)
    return theirs if theirs.width_s > own.width_s and theirs.width_s % own.width_s == 0 else own
