"""Read each file once, chunk by chunk: put its rows in zones, deal them out to pieces, and sum up what they show."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from pathlib import Path

import numpy as np
import pandas as pd

from riskcore.core import spelling
from riskcore.core.cache import Cache
from riskcore.core.clock import Offsets, TimeZone, on_local_clock
from riskcore.core.errors import InputError
from riskcore.core.intake import Intake
from riskcore.core.stats import Array, class_ids, first_of_each
from riskcore.core.table import codes
from riskcore.core.verdict import Objection
from riskcore.core.zones import Polygons, Zones
from riskcore.io import chunks, times
from riskcore.io.parts import File, Input, Part
from riskcore.io.roles import match_column
from riskcore.io.sheets import Sheet
from riskcore.kinds import KINDS, Dataset
from riskcore.protect import protect
from riskcore.protect.controls import DatasetControls
from riskcore.protect.source import read_source
from riskcore.review import extent, people
from riskcore.review.file import Review
from riskcore.review.split import days
from riskcore.review.split.shards import Shard, intake_of_chunks

MOST_TEXTS = 100_000  # that are kept of an accepted column: far more than any signed list of categories allows


@dataclass(frozen=True, eq=False)
class Summary:
    """What reading shows of one chunk, or of many. Summaries add up.

    `zone_rows` has the first row in each zone. `clock` has how far the local clock was ahead at the first and the last
    moment, and on either side of each change. If the rows were `zoned_here` in no polygons, that was in a `grid`.
    `identifiers` are hashed. `texts` has the different cells of each accepted column, and `departures` says how any
    one chunk of it left its signed shape.
    """

    chunks: int
    census: extent.Census
    intake: Intake
    zone_rows: Shard
    clock: pd.Series
    chunk_timezone: TimeZone
    zoned_here: bool
    grid: Zones | None
    identifiers: tuple[Array, ...]
    texts: dict[str, pd.Series]
    departures: tuple[Objection, ...]

    def __add__(self, other: "Summary") -> "Summary":
        texts = {name: _distinct(pd.concat([cells, other.texts.get(name)])) for name, cells in self.texts.items()}
        return replace(
            self,
            chunks=self.chunks + other.chunks,
            census=self.census + other.census,
            intake=intake_of_chunks(self.intake, other.intake),
            zone_rows=_first_in_each_zone(Shard.joined([self.zone_rows, other.zone_rows])),
            clock=pd.concat([self.clock, other.clock]),
            chunk_timezone=self.chunk_timezone if isinstance(self.chunk_timezone, Offsets) else other.chunk_timezone,
            identifiers=self.identifiers + other.identifiers,
            texts=other.texts | texts,
            departures=tuple(dict.fromkeys(self.departures + other.departures)),
        )

    @property
    def timezone(self) -> TimeZone:
        """The clock of all the rows."""
        if not isinstance(self.chunk_timezone, Offsets):
            return self.chunk_timezone
        ahead_s = self.clock.to_numpy()
        return times.timezone_shown(self.clock.index.to_numpy() + ahead_s, ahead_s)[0]


@dataclass(frozen=True, eq=False)
class FileJob:
    """How to read the files of a dataset, and the `folder` to deal them to.

    Each file is read as the nearest of its own entry and the `reviewed` ones, under the `headings` of the first. Trips
    are dealt by day, and rows to be counted by person, to so many `pieces`.
    """

    review: Review
    dataset: Dataset
    reviewed: Sequence[Input]
    headings: Sequence[str]
    zoning: Part | None
    folder: Path
    pieces: int

    @property
    def controls(self) -> DatasetControls:
        return self.review.controls.of(self.dataset)


@dataclass(frozen=True)
class LongFile:
    """A file on disk, with its `number` among the dataset's."""

    number: int
    path: Path
    entry: Input


def first_headings(reviewed: Sequence[Input], path: Path) -> list[str]:
    """Return the headings of a file, as it spells them."""
    return list(next(chunks.sheets(path, extent.headings_of(reviewed))).cells.columns)


def read_file(job: FileJob, file: LongFile) -> tuple[list[str], Summary | None]:
    """Return the file's headings and, unless they differ from the reviewed ones, what it holds."""
    models = [file.entry, *job.reviewed]
    summaries = []
    for sheet in chunks.sheets(file.path, extent.headings_of(models)):
        headings = list(sheet.cells.columns)
        match = extent.nearest(models, headings)
        if not match.is_exact:
            return headings, None
        part = Part(_with_unread_columns(match.entry, job.controls), File(_respelt(sheet, job.headings)))
        summaries.append(_deal_chunk(job, part, file.number))
    return headings, reduce(add, summaries)


def _respelt(sheet: Sheet, headings: Sequence[str]) -> Sheet:
    return replace(sheet, cells=sheet.cells.rename(columns=lambda name: match_column(name, headings) or name))


def _with_unread_columns(entry: Input, controls: DatasetControls) -> Input:
    """Return the entry without the columns that are not published. A vehicle's is read, as it tells copies apart."""
    withheld = [rule.column for rule in controls.rules if not rule.size]
    roles = entry.layout.columns
    copied = [name for name, role in roles.items() if role in ("attribute", "publish")]
    unread = [name for name in copied if controls.is_totals or match_column(name, withheld)]
    return entry.put("layout.columns", roles | dict.fromkeys(unread, "withhold"))


def _deal_chunk(job: FileJob, part: Part, file_number: int) -> Summary:
    kind = KINDS[job.dataset]
    raw = read_source(kind, [part], finished=False, linked=False, zoning=job.zoning, cache=Cache())
    census = extent.census_for(job.review, raw)
    source = protect(raw, job.controls, 0).source
    raw.cache.clear()
    table = source.table
    if table.window_labels is not None:
        raise InputError(f"{part.name} has no times that can be read. Give dates, or count one file at a time.")
    shard = Shard.of(part, table, file_number)
    if job.controls.is_totals:
        shard.deal(job.folder, [_pieces_by_person(part, shard, job.pieces)])
    else:
        shard.deal(job.folder, days.of_ends(table, days.span_s(job.controls)))
    zoned_here = raw.table.zone_names is None
    is_exact_count = job.controls.is_totals and not job.controls.is_noisy
    accepted = extent.accepted_cells(job.review, job.dataset, part.cells)
    return Summary(
        chunks=1,
        census=census,
        intake=raw.table.intake,
        zone_rows=_first_in_each_zone(shard),
        clock=_clock(kind.clock_moments_s(table), table.timezone),
        chunk_timezone=table.timezone,
        zoned_here=zoned_here,
        grid=source.placed if zoned_here and not isinstance(source.placed, Polygons) else None,
        identifiers=(people.in_file(part),) if is_exact_count else (),  # no other form is linked to earlier ones
        texts={name: _distinct(cells) for name, cells in accepted.items()},
        departures=tuple(extent.departures(job.review, job.dataset, accepted)),
    )


def _pieces_by_person(part: Part, shard: Shard, pieces: int) -> Array:
    """Return each row's piece. Where nothing says whose the rows are, the chunk is a piece of its own."""
    identifier = people.identifier(part.layout)
    if identifier is None:
        return np.full(len(shard.table), shard.table.rows[0])
    row, texts = spelling.distinct(part.cells[identifier].loc[part.table.rows])
    return (people.hashed(texts) % pieces).astype(np.int64)[row]


def _first_in_each_zone(shard: Shard) -> Shard:
    firsts = [first_of_each(class_ids(codes(zones))) for zones in shard.table.zone_columns]
    return shard.take(np.unique(np.concatenate(firsts)))


def _clock(seconds: Array, timezone: TimeZone) -> pd.Series:
    ahead_s = pd.Series(on_local_clock(seconds, timezone) - seconds, seconds).sort_index()
    return ahead_s[(ahead_s.diff() != 0) | (ahead_s.diff(-1) != 0)]


def _distinct(cells: pd.Series) -> pd.Series:
    return spelling.text(cells).drop_duplicates().head(MOST_TEXTS)
