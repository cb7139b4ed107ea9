"""An approval serves new data that is like the reviewed: in its columns, its rows per day and its area."""

import datetime
import hashlib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from riskcore.geo import Positions
from riskcore.inputs import values
from riskcore.inputs.roles import heading_key
from riskcore.inputs.source import Input, Source
from riskcore.inputs.times import on_local_clock
from riskcore.protect.counts import moments
from riskcore.review.file import Extent, Tolerances
from riskcore.stats import percent
from riskcore.tables import Ledger
from riskcore.usefulness.located import place_of
from riskcore.verdict import Objection
from riskcore.zones import Squares

STRAY = 0.01  # of the rows, on days that don't count, such as those of a wrong clock
SQUARES_ACROSS, MOST_PLACES, FEWEST_IN_PLACE = 3, 50, 10
Period = tuple[datetime.datetime, datetime.datetime]


@dataclass(frozen=True, eq=False)
class Census:
    """Rows by the hour of the local clock and by place. Those of several files add up."""

    rows: int
    hours: pd.Series
    places: pd.Series

    @classmethod
    def of(cls, source: Source[Any], side_m: float) -> "Census":
        table, place = source.table, _place(source)
        if isinstance(place, Positions):
            place = Squares(side_m, place.geographic).of(place)
        if isinstance(table, Ledger):
            hours: Any = [] if table.day is None else 24 * table.day
        else:
            seconds, timezone = moments(table)
            hours = [] if seconds is None else on_local_clock(seconds[np.isfinite(seconds)], timezone) // 3600
        places = pd.Series(place).value_counts()
        names = values.fold(pd.Series(places.index, dtype="str"))
        digests = [hashlib.sha256(name.encode()).hexdigest()[:8] for name in names]
        return cls(len(table), pd.Series(hours, dtype=float).value_counts(), places.groupby(np.array(digests)).sum())

    def __add__(self, other: "Census") -> "Census":
        hours, places = self.hours.add(other.hours, fill_value=0), self.places.add(other.places, fill_value=0)
        return Census(self.rows + other.rows, hours, places)

    @property
    def rows_per_day(self) -> float:
        """Of the days that have any, whatever the hour at which a day is cut. Data with no dates is one day."""
        by_day = (np.sort(self.hours.groupby((self.hours.index + hour) // 24).sum()) for hour in range(24))
        return self.rows / max(min(int(np.count_nonzero(its.cumsum() > STRAY * self.rows)) for its in by_day), 1)

    @property
    def period(self) -> Period | None:
        """The first hour and the last, less strays."""
        if self.hours.empty:
            return None
        ends = np.quantile(self.hours.index, [STRAY, 1 - STRAY], weights=self.hours, method="inverted_cdf")
        first, last = (datetime.datetime(1970, 1, 1) + datetime.timedelta(hours=hour) for hour in ends)
        return first, last


def _place(source: Source[Any]) -> Positions | pd.Categorical:
    """A trip is where it starts, and a zone of known shape is at its centre. A ledger is nowhere."""
    if isinstance(source.table, Ledger):
        return pd.Categorical([])
    place = place_of(getattr(source.table, "start", source.table))
    if isinstance(place, Positions) or source.placed is None:
        return place
    centres = source.placed.centres(place.categories)[place.codes]
    return centres[np.isfinite(centres.x)]


def measured(source: Source[Any]) -> Extent:
    """Rounded, and only of well-filled places, as a review holds no data."""
    place = _place(source)
    side_m = Squares.over(place, SQUARES_ACROSS).side_m if isinstance(place, Positions) else 0
    census = Census.of(source, side_m)
    shares = (census.places[census.places >= FEWEST_IN_PLACE].nlargest(MOST_PLACES) / census.rows).round(3)
    return Extent(rows_per_day=float(f"{census.rows_per_day:.2g}"), square_m=side_m, places=shares.to_dict())


def nearest(reviewed: Sequence[Input], columns: Collection[str]) -> tuple[Input, list[str], list[str]]:
    """The reviewed file that these columns are most like, those that they add to its own, and those that they lack."""
    keys, found = set(map(heading_key, columns)), []
    for entry in reviewed:
        known = entry.layout.over(columns).columns
        missing = [name for name in entry.layout.columns if heading_key(name) not in keys]
        found.append((entry, [name for name in columns if name not in known], missing))
    return min(found, key=lambda one: len(one[1]) + len(one[2]))


def objections(dataset: str, new: Census, reviewed: Extent, tolerances: Tolerances) -> Iterator[Objection]:
    fix = "Check that these are the right files. If they are, review them and sign again."
    low, high = reviewed.rows_per_day / tolerances.rows, reviewed.rows_per_day * tolerances.rows
    if not low <= new.rows_per_day <= high:
        found = f"The {dataset} come to {new.rows_per_day:,.0f} rows a day"
        yield Objection("doubt", f"{found}, and the review's tolerance is {low:,.0f} to {high:,.0f}. {fix}")
    gained = np.array([new.places.get(name, 0) / new.rows - share for name, share in reviewed.places.items()])
    if (moved := (abs(gained).sum() + abs(gained.sum())) / 2) > tolerances.area:
        found = f"The area of the {dataset} differs from the reviewed one: {percent(moved)} of the rows lie elsewhere"
        yield Objection("doubt", f"{found}, and the review's tolerance is {percent(tolerances.area)}. {fix}")
