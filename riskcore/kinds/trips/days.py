"""Trips in zones that are too many for memory, as the attack meets them: a day at a time."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from riskcore.core.stats import Array
from riskcore.io.roles import match_column
from riskcore.kinds.trips.controls import WideningControls
from riskcore.kinds.trips.release import TripRelease
from riskcore.kinds.trips.table import Trips
from riskcore.protect.source import Partition, Source


@dataclass(frozen=True, eq=False)
class AllDays:
    """What the attack on one day needs to know of all the trips. Each array has a row for either end.

    The adversary learns from the `sample`, and takes a trip that is dated by its start alone to last up to `longest_s`.
    """

    sample: Trips
    longest_s: float
    true_by_zone: Array
    true_by_hour: Array
    published_by_zone: Array


@dataclass(frozen=True, eq=False)
class Day:
    """Every trip that starts or ends from `first_s` to just before `until_s`, and every other that could fit one.

    Source data comes with each trip's window. Written trips have theirs, and come with the true ones as `origin`.
    """

    source: Source[Trips]
    windows_min: Array | None
    origin: Source[Trips] | None
    first_s: int
    until_s: int
    all_days: AllDays

    def holds(self, seconds: Array) -> Array:
        """Mark the instants that are in this day. Each end is counted in one day alone."""
        return np.asarray((self.first_s <= seconds) & (seconds < self.until_s))


class Days(Partition[Day]):
    """The days of a release, with how many of its trips are published in each width of window."""

    trips_by_window: pd.Series


def release_of_day(source: Source[Trips], controls: WideningControls, windows_min: Array | None) -> TripRelease:
    """Return the release of one day's trips. Withheld columns are not even read, so their rules are left out."""
    columns = source.parts[0].cells.columns
    rules = [rule for rule in controls.rules if match_column(rule.column, columns)]
    return TripRelease(source, controls.replace(coarsen=rules), 0, windows_min)
