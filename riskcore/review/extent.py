"""An approval serves new data that is like the reviewed: in its columns, its rows per day and its area."""

import datetime
import hashlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from riskcore.attacks import shapes
from riskcore.core import spelling
from riskcore.core.cache import cached
from riskcore.core.clock import on_local_clock
from riskcore.core.geo import Positions
from riskcore.core.stats import Array, percent
from riskcore.core.table import Table
from riskcore.core.verdict import Objection
from riskcore.core.zones import Squares
from riskcore.io.parts import Input
from riskcore.io.roles import heading_key, match_column
from riskcore.kinds import Dataset
from riskcore.protect.source import Source
from riskcore.review.file import Extent, Review, Tolerances
from riskcore.review.log import Box, Period

STRAY = 0.01  # of the rows, on days that don't count, such as those of a wrong clock
OUTLYING = 0.001  # of the rows, at each end of a period and each side of an area
HEAVIEST = 0.99  # under noise, nobody counts for more rows than this share of people stay within
SQUARES_ACROSS = 3
MOST_PLACES = 50
FEWEST_IN_PLACE = 10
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
        place = _place(source)
        east = north = places = pd.Series(dtype=float)
        if isinstance(place, Positions):
            if place.geographic:
                east = _summed(weights, np.floor(TENTHS * place.x))
                north = _summed(weights, np.floor(TENTHS * place.y))
            if side_m:
                known = np.isfinite(place.x)
                places = _summed(weights[known], Squares(side_m, place.geographic).of(place[known]))
        else:
            places = _summed(weights, place)
        names = spelling.fold(pd.Series(places.index, dtype="str"))
        digests = np.array([hashlib.sha256(name.encode()).hexdigest()[:8] for name in names])
        hours = _summed(weights, _hours(source.table))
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
        if not len(self.lots):
            return
        repeated = 1 - len(np.unique(self.lots)) / len(self.lots)
        if repeated > COINCIDENCE:
            text = f"About {percent(repeated)} of the trips are given twice, with the same times and places."
            yield Objection("doubt", f"{text} The files overlap: give each trip once.")

    @property
    def rows_per_day(self) -> float:
        """The rows of a day that has any, whatever the hour at which a day is cut. Data with no dates is one day."""
        days = min(self._busy_days(hour) for hour in range(24))
        return self.rows / max(days, 1)

    def _busy_days(self, shift_h: int) -> int:
        """Count the days, less the quietest, which hold only stray rows."""
        by_day = np.sort(self.hours.groupby((self.hours.index + shift_h) // 24).sum())
        return int(np.count_nonzero(by_day.cumsum() > STRAY * self.rows))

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
        west, east = _ends(self.east)
        south, north = _ends(self.north)
        return west / TENTHS, south / TENTHS, (east + 1) / TENTHS, (north + 1) / TENTHS


@cached
def _census(source: Source[Any], side_m: float, capped: bool) -> Census:
    return Census.of(source, side_m, capped)


def census_for(review: Review, source: Source[Any]) -> Census:
    """Count a source's rows by time and place, in the squares of the review's approval if it has one."""
    approved = review.reviewed.get(source.dataset)
    return _census(source, approved.square_m if approved else 0, review.controls.of(source.dataset).is_noisy)


def _summed(weights: Array, keys: Array | pd.Categorical) -> pd.Series:
    return pd.Series(weights).groupby(keys, observed=True).sum() if len(keys) else pd.Series(dtype=float)


def _lots(source: Source[Table]) -> Array:
    """Return the lowest hashes of each file's events."""
    columns = source.table.row_keys() if source.kind.rows_are_events else []
    if not columns:
        return np.zeros(0, np.uint64)
    hashes = hashed_rows(columns)
    by_file = [np.unique(hashes[source.part_of == part])[:LOTS] for part in range(len(source.parts))]
    return np.sort(np.concatenate(by_file))[:LOTS]


def hashed_rows(columns: Sequence[Any]) -> Array:
    """Return a hash of each row that these columns form."""
    return np.asarray(pd.util.hash_pandas_object(pd.DataFrame(dict(enumerate(columns))), index=False))


def _ends(counts: pd.Series) -> list[float]:
    return np.quantile(counts.index, [OUTLYING, 1 - OUTLYING], weights=counts, method="inverted_cdf").tolist()


def _hours(table: Table) -> Array:
    """Return each row's hour since 1970 on the local clock, or NaN. Data with no dates gives none."""
    if table.times is None:
        return np.zeros(0)
    seconds = table.times.seconds
    local_s = on_local_clock(np.nan_to_num(seconds), table.times.timezone)
    return np.where(np.isfinite(seconds), local_s // 3600, np.nan)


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
    """Return each row's place: a trip's start, the centre of a zone of known shape, and none for a ledger."""
    place = next(iter(source.table.places), pd.Categorical([]))
    if isinstance(place, Positions) or source.placed is None:
        return place
    return source.placed.centres(place.categories)[place.codes]


def measured(source: Source[Any], capped: bool) -> Extent:
    """Return the source's extent: rounded, and only of well-filled places, as a review holds no data."""
    place = _place(source)
    side_m = Squares.over(place[np.isfinite(place.x)], SQUARES_ACROSS).side_m if isinstance(place, Positions) else 0
    census = _census(source, side_m, capped)
    shares = (census.places[census.places >= FEWEST_IN_PLACE].nlargest(MOST_PLACES) / census.rows).round(3)
    return Extent(rows_per_day=float(f"{census.rows_per_day:.2g}"), square_m=side_m, places=shares.to_dict())


@dataclass(frozen=True)
class ColumnMatch:
    """A reviewed file's `entry`, the columns that a new file has `added` to its own, and those that are `missing`."""

    entry: Input
    added: list[str]
    missing: list[str]

    @property
    def is_exact(self) -> bool:
        return not self.added and not self.missing


def headings_of(entries: Sequence[Input]) -> list[str]:
    """Return the headings that a file like any of these is known to have."""
    return [column for entry in entries for column in entry.layout.columns]


def nearest(reviewed: Sequence[Input], columns: Collection[str]) -> ColumnMatch:
    """Return the match with the reviewed file that these columns are most like."""
    keys = set(map(heading_key, columns))
    matches = []
    for entry in reviewed:
        known = entry.layout.over(columns).columns
        added = [name for name in columns if name not in known]
        missing = [name for name in entry.layout.columns if heading_key(name) not in keys]
        matches.append(ColumnMatch(entry, added, missing))
    return min(matches, key=lambda match: len(match.added) + len(match.missing))


def accepted_cells(review: Review, dataset: Dataset, cells: pd.DataFrame) -> dict[str, pd.Series]:
    """Return the columns whose shapes were signed, by their signed names."""
    headings = {name: match_column(name, cells.columns) for name in review.shapes.get(dataset, {})}
    return {name: cells[heading] for name, heading in headings.items() if heading}


def departures(review: Review, dataset: Dataset, accepted: Mapping[str, pd.Series]) -> Iterator[Objection]:
    """Yield a doubt for each of these accepted columns that has left its signed shape."""
    for name, cells in accepted.items():
        if how := shapes.departure(review.shapes[dataset][name], cells):
            text = f"The accepted column '{name}' is not as it was signed: {how}."
            yield Objection("doubt", f"{text} Remove what is new, or review the column and sign again.")


def objections(dataset: Dataset, new: Census, reviewed: Extent, tolerances: Tolerances) -> Iterator[Objection]:
    """Yield a doubt if the new data's rows per day, or its area, are too far from the reviewed."""
    fix = "Check that these are the right files. If they are, review them and sign again."
    low = reviewed.rows_per_day / tolerances.rows
    high = reviewed.rows_per_day * tolerances.rows
    if not low <= new.rows_per_day <= high:
        text = f"The {dataset} come to {new.rows_per_day:,.0f} rows a day"
        yield Objection("doubt", f"{text}, and the review's tolerance is {low:,.0f} to {high:,.0f}. {fix}")
    gained = np.array([new.places.get(name, 0) / new.rows - share for name, share in reviewed.places.items()])
    moved = (abs(gained).sum() + abs(gained.sum())) / 2  # the second term is what all other places gained
    if moved > tolerances.area:
        text = f"The area of the {dataset} differs from the reviewed one: {percent(moved)} of the rows lie elsewhere"
        yield Objection("doubt", f"{text}, and the review's tolerance is {percent(tolerances.area)}. {fix}")
