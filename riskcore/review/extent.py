"""An approval serves new data that is like the reviewed: in its columns, its rows per day and its area."""

import datetime
import hashlib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from riskcore.core import spelling
from riskcore.core.cache import cached
from riskcore.core.clock import on_local_clock
from riskcore.core.geo import Positions
from riskcore.core.stats import Array, percent
from riskcore.core.table import Table
from riskcore.core.verdict import Objection
from riskcore.core.zones import Squares
from riskcore.io.parts import Input
from riskcore.io.roles import heading_key
from riskcore.kinds import Dataset
from riskcore.protect.source import Source
from riskcore.review.file import Extent, Review, Tolerances
from riskcore.review.log import Box, Period

STRAY = 0.01  # of the rows, on days that don't count, such as those of a wrong clock
OUTLYING = 0.001  # of the rows, at each end of a period and each side of an area
HEAVIEST = 0.99  # under noise, nobody counts for more rows than this share of people stay within
SQUARES_ACROSS, MOST_PLACES, FEWEST_IN_PLACE = 3, 50, 10
LOTS = 8192
COINCIDENCE = 0.005  # of the trips. So many may agree to the second by chance, in busy zones
TENTHS = 10  # an area is known to a tenth of a degree


@dataclass(frozen=True, eq=False)
class Census:
    """Rows by the hour of the local clock, by place, and by tenths of a degree. Those of several files add up.

    `lots` is a sample of the trips: the lowest hashes, each once for every file that has it.
    """

    rows: float
    hours: pd.Series
    places: pd.Series
    east: pd.Series
    north: pd.Series
    lots: Array

    @classmethod
    def of(cls, source: Source[Any], side_m: float, capped: bool = False) -> "Census":
        """Count the rows, with positions in squares of this side. If `capped`, no one contributor can sway it."""
        weights = _capped_weights(source.table) if capped else np.ones(len(source.table))

        def count(keys: Any) -> pd.Series:
            return pd.Series(weights).groupby(keys, observed=True).sum() if len(keys) else pd.Series(dtype=float)

        place = _place(source)
        east = north = count([])
        if isinstance(place, Positions):
            known = np.isfinite(place.x)
            if place.geographic:
                east, north = (count(np.floor(TENTHS * axis)) for axis in (place.x, place.y))
            squares = Squares(side_m, place.geographic).of(place[known]) if side_m else pd.Categorical([])
            places = pd.Series(weights[known][: len(squares)]).groupby(squares, observed=True).sum()
        else:
            places = count(place)
        names = spelling.fold(pd.Series(places.index, dtype="str"))
        digests = np.array([hashlib.sha256(name.encode()).hexdigest()[:8] for name in names])
        hours = count(_hours(source.table))
        return cls(float(weights.sum()), hours, places.groupby(digests).sum(), east, north, _lots(source))

    def __add__(self, other: "Census") -> "Census":
        return Census(
            self.rows + other.rows,
            self.hours.add(other.hours, fill_value=0),
            self.places.add(other.places, fill_value=0),
            self.east.add(other.east, fill_value=0),
            self.north.add(other.north, fill_value=0),
            np.sort(np.concatenate([self.lots, other.lots]))[:LOTS],
        )

    def repeats(self) -> Iterator[Objection]:
        """Yield a doubt if the same trips are in several files, or parts of one, where they would count as a crowd."""
        if len(self.lots) and (again := 1 - len(np.unique(self.lots)) / len(self.lots)) > COINCIDENCE:
            text = f"About {percent(again)} of the trips are given twice, with the same times and places."
            yield Objection("doubt", f"{text} The files overlap: give each trip once.")

    @property
    def rows_per_day(self) -> float:
        """Of the days that have any, whatever the hour at which a day is cut. Data with no dates is one day."""
        by_day = (np.sort(self.hours.groupby((self.hours.index + hour) // 24).sum()) for hour in range(24))
        return self.rows / max(min(int(np.count_nonzero(its.cumsum() > STRAY * self.rows)) for its in by_day), 1)

    @property
    def period(self) -> Period | None:
        """The first hour and the last, less outliers."""
        if self.hours.empty:
            return None
        first, last = (datetime.datetime(1970, 1, 1) + datetime.timedelta(hours=hour) for hour in _ends(self.hours))
        return first, last

    @property
    def box(self) -> Box | None:
        """The area, less outliers. It is unknown unless the rows are somewhere on Earth."""
        if self.east.empty:
            return None
        (west, east), (south, north) = _ends(self.east), _ends(self.north)
        return west / TENTHS, south / TENTHS, (east + 1) / TENTHS, (north + 1) / TENTHS


@cached
def census(source: Source[Any], side_m: float = 0, capped: bool = False) -> Census:
    return Census.of(source, side_m, capped)


def _lots(source: Source[Table]) -> Array:
    """Return the lowest hashes of each file's events."""
    if not source.kind.rows_are_events or not (columns := source.table.row_keys()):
        return np.zeros(0, np.uint64)
    hashes = hashed_rows(columns)
    each = [np.unique(hashes[source.part_of == part])[:LOTS] for part in range(len(source.parts))]
    return np.sort(np.concatenate(each))[:LOTS]


def hashed_rows(columns: Sequence[Any]) -> Array:
    return np.asarray(pd.util.hash_pandas_object(pd.DataFrame(dict(enumerate(columns))), index=False))


def _ends(counts: pd.Series) -> list[float]:
    return np.quantile(counts.index, [OUTLYING, 1 - OUTLYING], weights=counts, method="inverted_cdf").tolist()


def _hours(table: Table) -> Array:
    """Return each row's hour since 1970 on the local clock, or NaN. Data with no dates gives none."""
    if table.times is None:
        return np.zeros(0)
    seconds, timezone = table.times.seconds, table.times.timezone
    return np.where(np.isfinite(seconds), on_local_clock(np.nan_to_num(seconds), timezone) // 3600, np.nan)


def _capped_weights(table: Table) -> Array:
    who = pd.factorize(table.contributors)[0]
    rows = np.bincount(who)
    return np.minimum(1, np.quantile(rows, HEAVIEST, method="lower") / rows)[who]


def within_stated_days(period: Period | None, review: Review, dataset: Dataset) -> Period | None:
    """Return the part of the period that the review counts, where it counts between stated days."""
    counting = review.controls.of(dataset).counts
    if period is None or not review.controls.of(dataset).is_totals:
        return period
    first = datetime.datetime.combine(counting.first_day or period[0], datetime.time())
    last = datetime.datetime.combine(counting.last_day or period[1], datetime.time(23))
    return max(first, period[0]), min(last, period[1])


def _place(source: Source[Any]) -> Positions | pd.Categorical:
    """A trip is where it starts, and a zone of known shape is at its centre. A ledger is nowhere."""
    place = next(iter(source.table.places), pd.Categorical([]))
    if isinstance(place, Positions) or source.placed is None:
        return place
    return source.placed.centres(place.categories)[place.codes]


def measured(source: Source[Any], capped: bool) -> Extent:
    """Return the source's extent: rounded, and only of well-filled places, as a review holds no data."""
    place = _place(source)
    side_m = Squares.over(place[np.isfinite(place.x)], SQUARES_ACROSS).side_m if isinstance(place, Positions) else 0
    found = census(source, side_m, capped)
    shares = (found.places[found.places >= FEWEST_IN_PLACE].nlargest(MOST_PLACES) / found.rows).round(3)
    return Extent(rows_per_day=float(f"{found.rows_per_day:.2g}"), square_m=side_m, places=shares.to_dict())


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
