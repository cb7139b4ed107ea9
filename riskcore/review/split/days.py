"""Trips in zones, a day at a time: widening them, and loading a day for the attack.

A day holds every trip that starts or ends in it, and so the whole of each of its classes. A trip over midnight is in
two days. Short of k in one, it is barred from the other's first window too, until no day changes.
"""

import gc
import math
import pickle
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

import numpy as np
import pandas as pd

from riskcore.attacks.trips import narrowing
from riskcore.attacks.trips.lineup import LONG
from riskcore.attacks.trips.witness import hour_of_day
from riskcore.core.clock import winter_ahead_s
from riskcore.core.stats import Array, quantile
from riskcore.core.table import codes
from riskcore.io.roles import match_column
from riskcore.kinds.trips.controls import WideningControls
from riskcore.kinds.trips.days import AllDays, Day, Days, release_of_day
from riskcore.kinds.trips.release import trips_by_window
from riskcore.kinds.trips.table import Trips
from riskcore.kinds.trips.widening import DROPPED, Borders, windows_min
from riskcore.protect.controls import DatasetControls
from riskcore.protect.source import Source
from riskcore.review.split.cluster import Workers, put
from riskcore.review.split.shards import Shard, Store

SPARE = 1.5  # a day offers so many times its share of the adversary's sample
T = TypeVar("T")


def span_s(controls: DatasetControls) -> int:
    """Return the length of a piece: a day, or as many as it takes to end with a window."""
    return 60 * math.lcm(controls.stated_blur.window_min or 1, 1440)


def of_ends(trips: Trips, span_s: int) -> list[Array]:
    """Return the day in which each trip starts, and the one in which it ends. An undated end goes by the start."""
    ended = np.where(np.isnan(trips.end.time), trips.start.time, trips.end.time)
    return [trips.window_of(seconds, span_s).astype(np.int64) for seconds in (trips.start.time, ended)]


def by_zone(trips: Trips, counted: Array | slice = slice(None)) -> Array:
    """Count the trips by the zone of either end."""
    return np.array(
        [np.bincount(codes(zones)[counted], minlength=len(zones.categories)) for zones in trips.zone_columns]
    )


@dataclass(frozen=True, eq=False)
class Legacy:
    """What a day's trips mean for the days after it.

    A trip that is dated by its start alone may have ended later, and a vehicle's trips bound its next: those are the
    `rivals`. `odd_windows_min` has, by row, the window of each trip that starts in the day and lacks the first.
    """

    rivals: Shard
    odd_windows_min: pd.Series


@dataclass(frozen=True, eq=False)
class DayStore:
    """A store of trips by day, and the names of all their zones. Each day leaves its `Legacy` there.

    `banded_values` has all the values of each column that is put in bands, as one with decimals changes every label.
    """

    store: Store
    span_s: int
    zone_names: pd.Index
    banded_values: dict[str, pd.Index] = field(default_factory=dict)

    @classmethod
    def of(cls, store: Store, controls: DatasetControls, sample: Trips) -> "DayStore":
        """Return the store of source data. The `sample` lists all its zones and values, if only as categories."""
        banded = [rule.column for rule in controls.rules if rule.rule == "bands" and rule.size]
        values = {
            name: column.cat.categories for name, column in sample.attributes.items() if match_column(name, banded)
        }
        return cls(store, span_s(controls), sample.zone_names, values)

    def joined(self, shards: Sequence[Shard]) -> Shard:
        """Return the shards as one, with the same lists of zones and of banded values as every other day."""
        # Tables with one list of zones are joined with no need to compare their spellings.
        shard = Shard.joined([replace(shard, table=shard.table.with_zone_names(self.zone_names)) for shard in shards])
        trips = shard.table.with_zone_names(self.zone_names)
        banded = {
            name: trips.attributes[name].cat.set_categories(values) for name, values in self.banded_values.items()
        }
        return replace(shard, table=replace(trips, attributes=trips.attributes.assign(**banded)))

    def load(self, day: int) -> Shard:
        return self.joined(self.store.shards(day))

    def legacies(self, days: range) -> list[Legacy]:
        paths = map(self._legacy_path, days)
        return [pickle.loads(path.read_bytes()) for path in paths if path.exists()]

    def leave(self, day: int, legacy: Legacy) -> None:
        put(self._legacy_path(day), pickle.dumps(legacy))

    def _legacy_path(self, day: int) -> Path:
        return self.store.folder / str(day) / "legacy"


@dataclass(frozen=True, eq=False)
class WidenedDays:
    """Source data with its windows settled. `overnight_min` has those of overnight trips that lack the first."""

    trips: DayStore
    controls: WideningControls
    overnight_min: pd.Series
    all_days: AllDays

    def windows_min(self, trips: Trips, legacies: Sequence[Legacy]) -> Array:
        """Return the window of each of these trips, given the legacies of the days that they come from."""
        odd = pd.concat([self.overnight_min, *(legacy.odd_windows_min for legacy in legacies)])
        return odd[~odd.index.duplicated()].reindex(trips.rows, fill_value=self.controls.blur.window_min).to_numpy()


@dataclass(frozen=True, eq=False)
class DayLoader:
    """What a worker needs to load a day of the `true` trips or, once they are `written`, of the trips as read back."""

    true: WidenedDays
    written: DayStore | None = None

    def load(self, day: int) -> Day:
        true = self.true
        published = self.written or true.trips
        span_s = published.span_s
        earlier = published.legacies(range(day - 1 - int(true.all_days.longest_s // span_s), day))
        rivals = [legacy.rivals for legacy in earlier]
        rival_rows = np.concatenate([[-1], *(shard.table.rows for shard in rivals)])
        shards = [
            shard.take(np.flatnonzero(~np.isin(shard.table.rows, rival_rows))) for shard in published.store.shards(day)
        ]
        source = published.store.source(published.joined([*rivals, *shards] or [self._nothing()]))
        first_s = day * span_s - winter_ahead_s(source.table.timezone)
        if self.written:
            origin = true.trips.store.source(true.trips.load(day))
            return Day(source, None, origin, first_s, first_s + span_s, true.all_days)
        windows = true.windows_min(source.table, [*earlier, *published.legacies(range(day, day + 1))])
        return Day(source, windows, None, first_s, first_s + span_s, true.all_days)

    def _nothing(self) -> Shard:
        """Return a shard with no rows, for a day of which nothing was written."""
        assert self.written is not None
        store = self.written.store
        return store.shards(store.numbers[0])[0].take(np.zeros(0, np.int64))


@dataclass(frozen=True, eq=False)
class DaysOnDisk(Days):
    """The days of a release, for these workers to load."""

    workers: Workers
    loader: DayLoader
    trips_by_window: pd.Series

    def map(self, work: Callable[[Day], T]) -> Iterator[T]:
        return self.workers.map(_work_on_day, (self.loader, work), self.loader.true.trips.store.numbers)


def _work_on_day(job: tuple[DayLoader, Callable[[Day], T]], number: int) -> T:
    loader, work = job
    day = loader.load(number)
    try:
        return work(day)
    finally:
        day.source.cache.clear()  # results point back at their cache
        gc.collect()  # and attempts at their witness. Left to Python, they added a fifth to the peak of memory


@dataclass(frozen=True, eq=False)
class _Widening:
    """One round of widening. The `barred` rows have fallen short of k in some day's first window."""

    trips: DayStore
    controls: WideningControls
    barred: Array


@dataclass(frozen=True, eq=False)
class _Widened:
    """What widening shows of the trips that start in one day. `by_duration` counts them by their seconds.

    `overnight` has, by row, the trips over midnight that lack the first window: whether each `starts_here`, its
    `window_min` if so, and its `other_day`.
    """

    overnight: pd.DataFrame
    sample: Shard
    by_duration: pd.Series
    by_window: pd.Series
    true_by_zone: Array
    true_by_hour: Array
    published_by_zone: Array


def widened(workers: Workers, trips: DayStore, controls: WideningControls) -> Source[Trips]:
    """Settle every trip's window, and return the trips as a source in pieces."""
    days = _settled(workers, trips, controls)
    overnight = pd.concat(day.overnight for day in days)
    offered = trips.joined([day.sample for day in days])
    sample = offered.take(narrowing.learnt_from(offered.table))
    durations = added_counts([day.by_duration for day in days])
    all_days = AllDays(
        sample=sample.table,
        longest_s=float(np.ceil(quantile(durations.index.to_numpy(), durations.to_numpy(), LONG))),
        true_by_zone=np.sum([day.true_by_zone for day in days], axis=0),
        true_by_hour=np.sum([day.true_by_hour for day in days], axis=0),
        published_by_zone=np.sum([day.published_by_zone for day in days], axis=0),
    )
    true = WidenedDays(trips, controls, overnight.loc[overnight["starts_here"], "window_min"], all_days)
    pieces = DaysOnDisk(workers, DayLoader(true), added_counts([day.by_window for day in days]))
    return trips.store.source(sample, pieces)


def added_counts(counts: Sequence[pd.Series]) -> pd.Series:
    """Return the sum of these counts for each of their labels, in the labels' order."""
    return pd.concat(counts).groupby(level=0).sum()


def _settled(workers: Workers, trips: DayStore, controls: WideningControls) -> list[_Widened]:
    """Widen each day, and again for as long as it gives the first window to a trip that another day does not."""
    latest: dict[int, _Widened] = {}
    barred = np.zeros(0, np.int64)
    unsettled = trips.store.numbers
    while unsettled:
        results = workers.map(_widen_day, _Widening(trips, controls, barred), unsettled)
        latest |= zip(unsettled, results, strict=True)
        overnight = pd.concat(day.overnight for day in latest.values())
        barred = overnight.index.unique().to_numpy()
        in_one_day_alone = ~overnight.index.duplicated(keep=False)
        unsettled = np.unique(overnight["other_day"][in_one_day_alone]).tolist()
    return list(latest.values())


def _widen_day(job: _Widening, day: int) -> _Widened:
    controls = job.controls
    shard = job.trips.load(day)
    source = job.trips.store.source(shard)
    trips: Trips = source.table
    start_day, end_day = of_ends(trips, job.trips.span_s)
    starts_here = start_day == day
    borders = Borders(np.array([starts_here, end_day == day]), np.isin(trips.rows, job.barred))
    places = [codes(end.zones) for end in trips.ends]
    windows = windows_min(trips, places, controls.blur.window_min, controls.k, controls.widen, borders)

    is_odd = windows != controls.blur.window_min
    is_published = starts_here & (windows != DROPPED)
    has_vehicles = trips.vehicle in release_of_day(source, controls, windows).published_columns(source.parts[0])
    rivals = shard.take(np.flatnonzero(is_published if has_vehicles else is_published & is_odd))
    job.trips.leave(day, Legacy(rivals, pd.Series(windows, trips.rows)[starts_here & is_odd]))

    other_day = np.where(starts_here, end_day, start_day)
    overnight = pd.DataFrame({"starts_here": starts_here, "window_min": windows, "other_day": other_day}, trips.rows)
    is_offered = narrowing.lots(trips) / 2**64 <= SPARE * narrowing.MOST_LEARNT / trips.intake.used
    hours = [hour_of_day(end, trips.timezone)[starts_here] for end in trips.ends]
    return _Widened(
        overnight=overnight[is_odd & (start_day != end_day)],
        sample=shard.take(np.flatnonzero(starts_here & is_offered)),
        by_duration=pd.Series(trips.end.time - trips.start.time)[starts_here].value_counts(),
        by_window=trips_by_window(windows[is_published]),
        true_by_zone=by_zone(trips, starts_here),
        true_by_hour=np.array([np.bincount(hour, minlength=24) for hour in hours]),
        published_by_zone=by_zone(trips, is_published),
    )
