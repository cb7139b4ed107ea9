"""A workspace's way to files that stay on disk."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

import pandas as pd

from riskcore.core.cache import cached_property
from riskcore.core.errors import InputError
from riskcore.core.intake import Intake
from riskcore.core.stats import counted
from riskcore.core.zones import zones_named
from riskcore.io import chunks
from riskcore.io.parts import File, Input, Part
from riskcore.io.sheets import Sheet
from riskcore.kinds import KINDS, Dataset
from riskcore.kinds.trips.controls import WideningControls
from riskcore.protect.source import Partition, Source
from riskcore.review import extent
from riskcore.review.file import Review
from riskcore.review.split import days, reading, writing
from riskcore.review.split.cluster import Workers
from riskcore.review.split.reading import FileJob, LongFile, Summary
from riskcore.review.split.shards import PiecesByPerson, Store
from riskcore.review.writing import Format

MOST_PIECES = 256  # of people


def splits(review: Review) -> bool:
    """Return whether the review publishes one dataset, in a form that can be released piece by piece."""
    if len(review.datasets) != 1 or review.facts.sightings > 1:  # a rider's days would lie in different pieces
        return False
    if any(entry.layout.one("lat") or entry.layout.one("x") for entry in review.of("zones")):
        return False  # the zones are stations, which may stand for positions
    (dataset,) = review.datasets
    roles = review.of(dataset)[0].layout.columns.values()
    return KINDS[dataset].splits(review.controls.of(dataset), roles, dataset in review.finished)


@dataclass(frozen=True, eq=False)
class Dealt:
    """A dataset's files, dealt out to pieces. There is no `summary` unless all their `headings` were as reviewed."""

    workers: Workers
    job: FileJob
    files: Sequence[LongFile]
    headings: Sequence[list[str]]
    _summary: Summary | None

    @property
    def summary(self) -> Summary:
        if self._summary is None:
            raise InputError("Some of the files have other columns than were reviewed.")
        return self._summary

    @cached_property
    def source(self) -> Source[Any]:
        """All the files as one source in pieces, in the places that are to be published."""
        controls = self.job.controls
        store = self._store()
        sample = self.summary.zone_rows
        if not controls.is_totals:
            trips = days.DayStore.of(store, controls, sample.table)
            return days.widened(self.workers, trips, cast(WideningControls, controls))
        source = store.source(sample, PiecesByPerson(self.workers, store))
        return source if store.zoned_here else source.kind.prepared(source, controls)

    def _store(self) -> Store:
        job = self.job
        summary = self.summary
        polygons = job.zoning.table if job.zoning else None
        if summary.zoned_here:
            placed = summary.grid or polygons
        else:
            placed = zones_named(summary.zone_rows.table.zone_names, polygons)
        intake = self._intake()
        entry = extent.nearest([self.files[0].entry, *job.reviewed], job.headings).entry
        return Store(
            folder=job.folder,
            entry=entry.replace(name=intake.name, layout=entry.layout.over(job.headings)),
            intake=intake,
            timezone=summary.timezone,
            zoning=job.zoning,
            placed=placed,
            finished=job.dataset in job.review.finished,
            zoned_here=summary.zoned_here,
        )

    def _intake(self) -> Intake:
        """Return the account of all the rows. Its notes are each of one chunk, so it gives the sum too."""
        intake = self.summary.intake
        if len(self.files) > 1:
            intake = replace(intake, name=f"The data in {counted(len(self.files), 'file')}")
        if intake.unusable and self.summary.chunks > 1:
            total = f"{intake.name}: {counted(intake.unusable, 'row')} set aside in all."
            intake = replace(intake, notes=(total, *intake.notes))
        return intake


class Dealer:
    """Reads files on these workers, as the `reviewed` ones were read, and writes their trips into the folder `out`."""

    def __init__(self, workers: Workers, reviewed: Sequence[Input], out: Path) -> None:
        self.written: dict[str, Source[Any]] = {}  # each file that it wrote, as read back, by its hash
        self._workers = workers
        self._reviewed = reviewed
        self._out = out
        self._paths: dict[str, Path] = {}
        self._dealt: dict[object, Dealt] = {}

    def add(self, path: Path, sha256: str, headings: Sequence[str] = ()) -> File:
        """Note where a file is, and return it with none of its rows."""
        self._paths[sha256] = path.resolve()
        return File(Sheet(path.name, pd.DataFrame(columns=list(headings))), sha256)

    def dealt(self, review: Review, dataset: Dataset, zoning: Part | None) -> Dealt:
        """Return the dataset's files, dealt out under the review's controls. That is done once."""
        entries = review.of(dataset)
        key = tuple(entry.sha256 for entry in entries), review.controls.of(dataset).in_force()
        if key not in self._dealt:
            files = [LongFile(number, self._paths[entry.sha256], entry) for number, entry in enumerate(entries)]
            self._dealt[key] = self._deal(review, dataset, files, zoning)
        return self._dealt[key]

    def _deal(self, review: Review, dataset: Dataset, files: Sequence[LongFile], zoning: Part | None) -> Dealt:
        if zoning:
            zoning.table.centres(zoning.table.names)  # found once, for all tasks
        (headings,) = self._workers.map(reading.first_headings, self._reviewed, [files[0].path])
        size = sum(file.path.stat().st_size for file in files)
        job = FileJob(
            review=review,
            dataset=dataset,
            reviewed=self._reviewed,
            headings=headings,
            zoning=zoning,
            folder=Path(tempfile.mkdtemp(dir=self._workers.scratch)),
            pieces=min(2 + size // chunks.BYTES, MOST_PIECES),
        )
        of_each_file, summaries = zip(*self._workers.map(reading.read_file, job, files), strict=True)
        summary = sum(summaries[1:], summaries[0]) if all(summaries) else None
        return Dealt(self._workers, job, files, of_each_file, summary)

    def write(self, pieces: Partition[Any], stem: str, form: Format, shuffle: int) -> Part:
        """Write rows that lie in pieces as one file, and return it with the entry by which it is read back."""
        assert isinstance(pieces, days.DaysOnDisk)
        source = writing.write(pieces, stem, form, shuffle, self._out)
        (part,) = source.parts
        self.written[part.entry.sha256] = source
        return part
