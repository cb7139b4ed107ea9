"""Write trips that lie in pieces as one file, and read them back as pieces, for the audit."""

import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from riskcore.attacks.trips import narrowing
from riskcore.core.errors import InputError
from riskcore.core.intake import Intake
from riskcore.core.stats import Array, generator
from riskcore.core.zones import zones_named
from riskcore.io.files import sha256
from riskcore.io.parts import File, Input, Part
from riskcore.kinds.trips.days import release_of_day
from riskcore.kinds.trips.release import trips_by_window
from riskcore.kinds.trips.table import Trips
from riskcore.kinds.trips.widening import DROPPED
from riskcore.protect.source import Source
from riskcore.review.split import days
from riskcore.review.split.cluster import put
from riskcore.review.split.days import DayLoader, DaysOnDisk, DayStore, Legacy, WidenedDays
from riskcore.review.split.shards import Shard, intake_of_chunks
from riskcore.review.writing import Format, finished_input, written


@dataclass(frozen=True, eq=False)
class _Printing:
    """How to write each day. Its bytes go to the folder `drafts`, and the rows that they hold to `read_back`."""

    true: WidenedDays
    stem: str
    form: Format
    shuffle: int
    drafts: Path
    read_back: DayStore


@dataclass(frozen=True, eq=False)
class _WrittenDay:
    """The file of the trips that start in one day, and what reading it back shows."""

    path: Path
    entry: Input
    intake: Intake
    sample: Shard
    by_window: pd.Series
    by_zone: Array


def write(pieces: DaysOnDisk, stem: str, form: Format, shuffle: int, out: Path) -> Source[Trips]:
    """Write the release into the folder `out`, and return it as it is read back. Rows are shuffled within each day."""
    true = pieces.loader.true
    scratch = pieces.workers.scratch
    drafts = Path(tempfile.mkdtemp(dir=scratch))
    store = replace(true.trips.store, folder=Path(tempfile.mkdtemp(dir=scratch)), finished=True, zoned_here=False)
    job = _Printing(true, stem, form, shuffle, drafts, replace(true.trips, store=store))
    written_days = list(filter(None, pieces.workers.map(_write_day, job, enumerate(true.trips.store.numbers))))

    entry = written_days[0].entry
    if any(day.entry.layout != entry.layout for day in written_days):
        raise InputError("The files differ in the order or the roles of their columns. Give all the same.")
    _join([day.path for day in written_days], out / entry.name)
    shutil.rmtree(drafts)

    published_by_zone = np.sum([day.by_zone for day in written_days], axis=0)
    zone_names = true.trips.zone_names[published_by_zone.any(axis=0)]
    store = replace(
        store,
        entry=entry.replace(sha256=sha256(out / entry.name)),
        intake=reduce(intake_of_chunks, (day.intake for day in written_days)),
        placed=zones_named(zone_names, store.zoning.table if store.zoning else None),
    )
    read_back = DayStore(store, true.trips.span_s, zone_names)
    loader = DayLoader(replace(true, all_days=replace(true.all_days, published_by_zone=published_by_zone)), read_back)
    by_window = days.added_counts([day.by_window for day in written_days])
    sample = read_back.joined([day.sample for day in written_days])
    return store.source(sample, DaysOnDisk(pieces.workers, loader, by_window))


def _write_day(job: _Printing, numbered: tuple[int, int]) -> _WrittenDay | None:
    number, day = numbered
    true = job.true
    source = true.trips.store.source(true.trips.load(day))
    starts_here = days.of_ends(source.table, true.trips.span_s)[0] == day
    windows = true.windows_min(source.table, true.trips.legacies(range(day, day + 1)))
    release = release_of_day(source, true.controls, np.where(starts_here, windows, DROPPED))
    if not release.row_count:
        return None
    (table,) = release.files()
    source.cache.clear()
    name, data, roles = written(job.stem, table, job.form, generator(job.shuffle, 9, number))
    path = job.drafts / str(day)
    put(path, data)

    file = File.open(name, data, list(roles))
    part = Part(finished_input(source.dataset, release.form, file, roles, table), file)
    trips: Trips = part.table
    shard = Shard.of(part, trips, number)
    shard.deal(job.read_back.store.folder, days.of_ends(trips, true.trips.span_s))
    is_rival = np.isnan(trips.end.time) | (trips.vehicle is not None)
    job.read_back.leave(day, Legacy(shard.take(np.flatnonzero(is_rival)), pd.Series(dtype=np.int64)))
    assert trips.window_s is not None
    every = 1 + source.table.intake.used // narrowing.MOST_LEARNT
    return _WrittenDay(
        path=path,
        entry=part.entry,
        intake=trips.intake,
        sample=shard.take(np.arange(0, len(trips), every)),
        by_window=trips_by_window(trips.window_s // 60),
        by_zone=days.by_zone(trips.with_zone_names(true.trips.zone_names)),
    )


def _join(paths: Sequence[Path], whole: Path) -> None:
    """Write files with the same columns as one."""
    if whole.suffix == ".parquet":
        schema = pa.unify_schemas(list(map(pq.read_schema, paths)), promote_options="permissive")
        with pq.ParquetWriter(whole, schema) as writer:
            for path in paths:
                writer.write_table(pq.read_table(path).cast(schema))
        return
    with whole.open("wb") as target:
        for number, path in enumerate(paths):
            with path.open("rb") as day:
                if number:
                    day.readline()  # the header
                shutil.copyfileobj(day, target)
