"""Trips in zones, a day at a time.

A day holds every trip that starts or ends in it, and so the whole of each of its classes. A trip over midnight is in
two days. Short of k in one, it is barred from the other's first window too, until no day changes.
"""

from dataclasses import dataclass, field, replace
from functools import reduce
from operator import add
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from riskcore.attacks.columns import revealing_columns
from riskcore.attacks.outcome import Knowledge
from riskcore.attacks.trips import narrowing
from riskcore.attacks.trips.lineup import LONG, Lineup
from riskcore.attacks.trips.outcome import TripJoin
from riskcore.attacks.trips.summed import SummedJoin, Tally
from riskcore.attacks.trips.truth import lineup_of
from riskcore.core import spelling
from riskcore.core.cache import cached_property
from riskcore.core.stats import Array, generator, quantile
from riskcore.core.table import codes
from riskcore.core.verdict import Objection
from riskcore.io.parts import File, Input
from riskcore.kinds.trips.release import TripRelease
from riskcore.kinds.trips.table import Trips
from riskcore.kinds.trips.widening import DROPPED, windows_min
from riskcore.protect.blur import coarsened_attributes
from riskcore.protect.source import Source
from riskcore.review.drawing import finished_input
from riskcore.review.split import pieces
from riskcore.review.split.cluster import Workers, put
from riskcore.review.workspace import drift_of
from riskcore.review.writing import Format, written


@dataclass(frozen=True, eq=False)
class Days:
    """`barred` has the window of each trip over midnight that lacks the first. Adversaries learn from the `sample`."""

    job: pieces.Job
    knowledge: Knowledge
    out: Path
    form: Format
    seed: int
    barred: pd.Series = field(default_factory=lambda: pd.Series(index=np.zeros(0, np.int64), dtype=np.int64))
    sample: Trips | None = None

    @property
    def longest_s(self) -> float:
        assert self.job.seen is not None
        return float(np.ceil(quantile(self.job.seen.lasted.index.to_numpy(), self.job.seen.lasted.to_numpy(), LONG)))

    def widened(self, day: int) -> tuple[Source[Trips], Array, Array]:
        """The day's trips, which of their ends are in it, and their windows."""
        source, blur, chosen = self.job.loaded(day), self.job.controls.blur, self.job.controls
        trips, here = source.table, np.equal(pieces.days_of(self.job, source.table), day)
        barred = np.isin(trips.rows, self.barred.index)
        found = windows_min(
            trips, [codes(end.zones) for end in trips.ends], blur.window_min, chosen.k, chosen.widen, here, barred
        )
        elsewhere = self.barred.reindex(trips.rows, fill_value=DROPPED).to_numpy()
        return source, here, np.where(here[0] | (found == blur.window_min), found, elsewhere)


@dataclass(frozen=True, eq=False)
class _Piece(TripRelease):
    given: Array

    reproducible = False

    @cached_property
    def windows_min(self) -> Array:
        return self.given


@dataclass(frozen=True, eq=False)
class _PieceJoin(TripJoin):
    days: Days

    @cached_property
    def lineup(self) -> Lineup:
        return replace(lineup_of(self.release, self.knowledge), longest_s=self.days.longest_s, tries_all=True)

    @cached_property
    def clues(self) -> narrowing.Clues:
        sample = self.days.sample
        assert sample is not None
        attributes = coarsened_attributes(sample.attributes, self.release.coarsen)
        return replace(TripJoin.clues.func(self), sample=replace(sample, attributes=attributes))


@dataclass(frozen=True, eq=False)
class _Whole(TripRelease):
    """A sample stands for the trips, of which so many `got` each window."""

    got: pd.Series

    reproducible = False

    @property
    def altered(self) -> bool:
        """What was attacked is what was written."""
        return False

    @property
    def _by_window(self) -> tuple[pd.Series, int]:
        return self.got.drop(DROPPED, errors="ignore").sort_index().astype(int), int(self.got.sum())

    @property
    def share_kept(self) -> float:
        return float(self._by_window[0].sum() / self.source.rows_read)


def _barred(days: Days, day: int) -> pd.DataFrame:
    """The trips over midnight that don't get the first window, by whether they `start` here, with their `other` day."""
    source, here, windows = days.widened(day)
    other = np.sum(pieces.days_of(days.job, source.table), axis=0) - day
    found = pd.DataFrame({"start": here[0], "window": windows, "other": other}, source.table.rows)
    return found[(other != day) & (windows != days.job.controls.blur.window_min)]


def _sampled(days: Days, day: int) -> tuple[Trips, pd.DataFrame]:
    """With room to spare, the day's part of the trips that the adversary learns from."""
    trips = (source := days.job.loaded(day)).table
    early = narrowing.lots(trips) / 2**64 <= 1.5 * narrowing.MOST_LEARNT / trips.intake.used
    return pieces.shard(source, np.flatnonzero(early & (pieces.days_of(days.job, trips)[0] == day)))


@dataclass(frozen=True, eq=False)
class _Done:
    tallies: list[Tally]
    smallest: list[int]
    got: pd.Series
    objections: list[Objection]
    files: list[tuple[Input, int]]

    def __add__(self, other: "_Done") -> "_Done":
        lists = self.smallest + other.smallest, self.objections + other.objections, self.files + other.files
        got = self.got.add(other.got, fill_value=0)
        return _Done(list(map(add, self.tallies, other.tallies)), lists[0], got, *lists[1:])


def _released(days: Days, day: int) -> _Done:
    """Write the trips that start in the day. Attack the ends that lie in it, with every row that could fit them."""
    job, (source, here, windows), shards, given = days.job, days.widened(day), [], []
    objections, files = _written(days, day, _Piece(source, job.controls, 0, np.where(here[0], windows, DROPPED)))
    got, first_min = pd.Series(windows[here[0]]).value_counts(), job.controls.blur.window_min
    for before in (one for one in job.pieces if day - 1 - days.longest_s // job.span_s <= one < day):
        # A trip dated by its start alone may have ended today. A vehicle's other trips bound today's.
        earlier, there, its = days.widened(before)
        rows = np.flatnonzero(there[0] & ((its > first_min) | (earlier.table.vehicle is not None)))
        shards.append(pieces.shard(earlier, rows))
        given.append(its[rows])
    rest = np.flatnonzero(~np.isin(source.table.rows, np.concatenate([[-1], *(trips.rows for trips, _ in shards)])))
    source = job.source([*shards, pieces.shard(source, rest)])
    join = _PieceJoin(_Piece(source, job.controls, 0, np.concatenate([*given, windows[rest]])), days.knowledge, days)
    here = np.equal(pieces.days_of(job, source.table), day)
    tallies = [Tally.of(witness, join.facts, own) for witness, own in zip(join.witnesses, here, strict=True)]
    starts, ends = here[:, join.release.rows]
    ends = np.where(np.isnan(join.release.table.end.time), starts, ends)
    smallest = [int(its[own].min()) for its, own in zip(join.class_sizes, (starts, ends), strict=True) if own.any()]
    source.cache.clear()
    return _Done(tallies, smallest, got, objections, files)


def _written(days: Days, day: int, release: _Piece) -> tuple[list[Objection], list[tuple[Input, int]]]:
    """The bytes are read back, and must say of places and times just what is attacked."""
    if not len(release.rows):
        return [], []
    stem, (table,) = f"trips_release_{np.datetime64(day * days.job.span_s, 's').astype('M8[D]')}", release.files()
    name, data, roles = written(stem, table, days.form, generator(days.seed, 9, day % 2**32))
    put(days.out / name, data)
    entry = finished_input("trips", "trips", file := File.open(name, data, list(roles)), roles, table)
    found = [*revealing_columns(release), *drift_of(days.job.review, "trips", release.source.parts[0])]
    if _digest(file.table(entry.kind, entry.layout), release.table) != _digest(release.table, release.table):
        found.append(Objection("doubt", f"{name} does not read back as it was written. Try another format (--format)."))
    release.source.cache.clear()
    return found, [(entry, len(release.rows))]


def _digest(trips: Trips, like: Trips) -> int:
    """The same for the same rows in any order."""
    zones = [spelling.locate(end.zones.categories, like.zone_names)[end.zones.codes] for end in trips.ends]  # type: ignore[union-attr]
    columns = [*zones, *(np.nan_to_num(np.floor(end.time)) for end in trips.ends), trips.window_s]
    return int(pd.util.hash_pandas_object(pd.DataFrame(dict(enumerate(columns)), dtype=float), index=False).sum())


def released(workers: Workers, days: Days) -> tuple[Any, list[Objection], list[tuple[Input, int]]]:
    """The attack on the whole, what else the pieces hold against it, and each written file with its rows."""
    job, unsettled = days.job, days.job.pieces
    while unsettled:
        found = pd.concat(workers.map(_barred, days, unsettled)).sort_values("start")
        news = ~found.index.isin(days.barred.index) & ~found.index.duplicated(keep=False)
        unsettled = np.unique(found["other"][news]).tolist()
        barred = pd.concat([days.barred, found["window"]])  # the last word is that of the day in which it starts
        days = replace(days, barred=barred[~barred.index.duplicated(keep="last")])
    source = job.source(list(workers.map(_sampled, days, job.pieces)))
    source = pieces.with_every_heading(job, job.source([pieces.shard(source, narrowing.learnt_from(source.table))]))
    done = reduce(add, workers.map(_released, replace(days, sample=source.table), job.pieces))
    whole = _Whole(source, job.review.controls.of("trips"), 0, done.got)
    join = SummedJoin(whole, days.knowledge, tuple(done.tallies), min(done.smallest, default=None))
    return join, list(dict.fromkeys(done.objections)), done.files
