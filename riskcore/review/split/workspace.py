"""A workspace whose one dataset lies in pieces on disk, so that `assess` and `publish` need not know that it does."""

import secrets
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import pandas as pd

from riskcore.attacks.outcome import Knowledge, Outcome, attack
from riskcore.core.errors import InputError
from riskcore.core.intake import Intake
from riskcore.core.stats import generator
from riskcore.core.verdict import Objection
from riskcore.io import chunks
from riskcore.io.parts import File, Input
from riskcore.kinds import Controls, Dataset
from riskcore.protect.source import Source
from riskcore.review import drawing, extent
from riskcore.review.assessment import account, assess
from riskcore.review.drawing import Drawn, Export
from riskcore.review.file import Review, SourceFinding
from riskcore.review.log import Entry
from riskcore.review.split import counts, pieces, trips
from riskcore.review.split.cluster import Workers
from riskcore.review.workspace import AnyOutcome, Workspace
from riskcore.review.writing import Format, written

MOST_HANDS = 256


class PieceWorkspace(Workspace):
    """Trips are written to `scratch/out` while they are attacked, as each day is loaded only once for both."""

    def __init__(self, held: Workspace, workers: Workers, scratch: Path, form: Format) -> None:
        super().__init__(held.files)
        self.log, self.archive = held.log, held.archive
        self._held, self._workers, self._scratch, self._form = held, workers, scratch, form
        self._outcomes: dict[Controls, Outcome[Any]] = {}
        self._drawn: Outcome[Any] | None = None
        self._objections: list[Objection] = []
        self._days: list[tuple[Input, int]] = []

    def deal(self, review: Review, hashes: Mapping[Path, str]) -> list[File]:
        """Deal the files out to pieces, and return a stand-in for each that has its headings."""
        zoning = next(iter(self.parts(review.of("zones"))), None)
        if zoning:
            zoning.table.centres(zoning.table.names)  # found once, for all tasks
        dataset, size = review.datasets[0], sum(path.stat().st_size for path in hashes)
        square_m = review.reviewed[dataset].square_m if dataset in review.reviewed else 0
        folder = self._scratch / f"pieces-{secrets.token_hex(4)}"
        folder.mkdir()
        job = pieces.Job(review, zoning, square_m, folder, min(2 + size // chunks.BYTES, MOST_HANDS))
        headings, seen = zip(*self._workers.map(pieces.read, job, enumerate(map(Path.resolve, hashes))), strict=True)
        self._hashes = hashes
        self._job = replace(job, seen=pieces.whole(seen, zoning.table if zoning else None) if all(seen) else None)
        named = zip(hashes.items(), headings, strict=True)
        return [pieces.Held(path.name, pd.DataFrame(columns=its), None, sha256) for (path, sha256), its in named]

    def outcome(
        self, review: Review, kind: type[AnyOutcome], seed: int | None = None, dataset: Dataset | None = None
    ) -> AnyOutcome:
        if review.origin:
            return cast(AnyOutcome, self._drawn)
        if review.controls not in self._outcomes:
            self._outcomes[review.controls] = self._attacked(review)
        return cast(AnyOutcome, self._outcomes[review.controls])

    def _attacked(self, review: Review) -> Outcome[Any]:
        job = replace(self._job, review=review)
        settings = review.seed, review.budget, review.adversary, review.facts, review.meetings
        knowledge = Knowledge(
            *settings, self.parts(review.of("earlier_counts")), promised_k=review.controls.of(job.dataset).k
        )
        if review.controls.form(job.dataset) == "counts":
            return counts.WholeCounts(counts.counted(self._workers, job, review.seed), knowledge)
        days = trips.Days(job, knowledge, self._scratch / "out", self._form, secrets.randbits(128))
        outcome, self._objections, self._days = trips.released(self._workers, days)
        return cast(Outcome[Any], outcome)

    def origin(self, review: Review, dataset: Dataset) -> Source[Any] | None:
        return self._drawn.source if self._drawn else None

    def analysis(self, review: Review) -> None:
        """Usefulness is not measured again."""

    def census(self, review: Review, dataset: Dataset) -> extent.Census:
        assert self._job.seen is not None
        return self._job.seen.census

    def objections(self, review: Review, dataset: Dataset) -> Iterator[Objection]:
        yield from self.census(review, dataset).repeats()
        yield from self._objections

    def has_sources(self, review: Review, entry: Entry) -> bool:
        return self.archive.paths(entry) is not None

    def earlier_source(self, review: Review, entry: Entry) -> Source[Any] | None:
        return self._held.earlier_source(review, entry)

    def sharing_people(self, review: Review, dataset: Dataset, entries: Sequence[Entry]) -> list[Entry]:
        return list(entries)

    def including(
        self, review: Review, dataset: Dataset, entries: Sequence[Entry], like: Review | None = None
    ) -> tuple[Review, Workspace]:
        earlier = {path: "" for entry in entries for path in self.archive.paths(entry) or ()}
        whole = PieceWorkspace(self._held, self._workers, self._scratch, self._form)
        whole.deal(review, {**self._hashes, **earlier})
        if whole._job.seen is None:
            raise InputError("Earlier releases had other columns.")
        return review, whole

    def draw(self, review: Review, _: Workspace, seed: int) -> list[Drawn]:
        """As `drawing.draw`. The seed chooses what the cap leaves out."""
        outcome = self._outcomes[review.controls]
        if isinstance(outcome.release, counts.Whole):
            outcome = attack(replace(outcome.release, seed=seed).drawn(), type(outcome), outcome.knowledge)
            kept = outcome.release.rows_shown
            tables = outcome.release.files() if kept else []
        else:
            kept, tables = sum(rows for _, rows in self._days), self._days
        self._drawn, source = outcome, outcome.source
        used = source.table.intake.used
        rows = {"rows_set_aside": source.rows_read - used, "rows_removed": used - kept}
        whole = account(outcome, None).replace(settings=review.controls.describe(source.dataset), **rows)
        return [Drawn.of(outcome.release, tables, whole)]

    def write(
        self,
        review: Review,
        _: Workspace,
        drawn: Sequence[Drawn],
        form: Format,
        shuffle: int,
        labels: Mapping[Dataset, str],
        carried: Sequence[SourceFinding],
    ) -> Export:
        """As `drawing.write`. Each day's trips were read back as they were written."""
        assert self._drawn is not None
        (its,), data = drawn, {}
        files: list[File] = [
            pieces.Held(one.name, pd.DataFrame(), _Rows(one.name, n), one.sha256) for one, n in self._days
        ]
        if its.totals:
            name, table, roles = written(its.stem(labels[its.dataset]), its.tables[0], form, generator(shuffle, 9))
            data, files = {name: table}, [File.open(name, table, list(roles))]
            if its.epsilon:
                self._drawn = type(self._drawn)(replace(self._drawn.release, written=files[0]), self._drawn.knowledge)
        self.files |= {(file.sheet.name, file.sha256): file for file in files}
        inputs, records = [entry for entry, _ in self._days], list(map(its.record, files))
        return Export(data, assess(drawing.review_of_export(review, self, drawn, inputs, records, carried), self))


class _Rows:
    """All that the report asks of a written file."""

    def __init__(self, name: str, count: int) -> None:
        self.intake = Intake(name, count)
