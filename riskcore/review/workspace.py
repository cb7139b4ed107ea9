"""One user's files, and the road from them to each attack's outcome."""

import weakref
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import Any, TypeVar

import numpy as np

from riskcore.attacks.outcome import Knowledge, Outcome, attack
from riskcore.core.cache import Cache, cached
from riskcore.core.errors import InputError
from riskcore.core.stats import Array
from riskcore.core.verdict import Objection
from riskcore.core.zones import Polygons
from riskcore.io.files import read_bytes, sha256
from riskcore.io.parts import File, Input, Named, Part
from riskcore.kinds import KINDS, Dataset
from riskcore.kinds.located import LocatedKind
from riskcore.protect import protect
from riskcore.protect.cost import Analysis
from riskcore.protect.release import Release
from riskcore.protect.source import Source, read_source
from riskcore.protect.totals import as_written
from riskcore.review import extent, people
from riskcore.review.archive import Archive
from riskcore.review.file import Review
from riskcore.review.log import Log
from riskcore.review.split.dealer import Dealer, Dealt

AnyOutcome = TypeVar("AnyOutcome", bound=Outcome[Any])
FileKey = tuple[str, str]  # a name and a hash
NO_SOURCE = "Totals can't be judged without their source. Supply it (--inputs names its folder)."
_PACKAGE = Path(__file__).parent.parent
APP_FOLDER = _PACKAGE / "_app" if (_PACKAGE / "_app").is_dir() else _PACKAGE.parent  # installed, or in a checkout
SAMPLE_REVIEW = APP_FOLDER / "sample_data" / "review.toml"


@dataclass(frozen=True)
class _Recipe:
    """All that a source is read from."""

    parts: tuple[Part, ...]
    finished: bool
    linked: bool
    zoning: Part | None


class Workspace:
    """Files, the log, and the results that have been computed from them.

    A file is held under the name and hash that its review gives it, even if it has changed since. A dataset that is
    just as in the `common` workspace, with no file of the user's beside it, shares its results. With a `dealer`, the
    datasets' rows stay on disk, in pieces.
    """

    def __init__(self, files: Mapping[FileKey, File] | None = None, common: "Workspace | None" = None) -> None:
        self.files = dict(files or {})
        self.common = common
        self.log = Log()
        self.archive = Archive()
        self.dealer: Dealer | None = None
        self.measures_usefulness = True
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._sources: dict[tuple[Dataset, bool], tuple[_Recipe, Source[Any]]] = {}
        self._extended: dict[tuple[FileKey, ...], Workspace] = {}
        self.cache = Cache()
        self.cache.given += [self.files, self._sources]
        self._let_go = weakref.finalize(self, self.cache.clear)  # results point back at their cache

    @classmethod
    def beside(cls, review: Review, folders: Sequence[Path]) -> "Workspace":
        """Open the review's files in these folders. An exported release's source is used if it is there, unchanged."""
        workspace = cls()
        for entry in (*review.files, *review.sources):
            path = locate(entry, review, folders)
            is_needed = entry in review.files
            if path is None and is_needed:
                fix = "Put it beside the review, or name its folder (--inputs)."
                raise InputError(f"The review needs the file {entry.name}. {fix}")
            if path and entry.key not in workspace.files and (is_needed or sha256(path) == entry.sha256):
                headings = list(entry.layout.columns) if isinstance(entry, Input) else []
                workspace.files[entry.key] = File.open(path.name, read_bytes(path), headings)
        return workspace

    def afresh(self, files: Mapping[FileKey, File]) -> "Workspace":
        """Return a workspace that reads these files as this one would, and shares neither its results nor its log."""
        workspace = Workspace(files)
        workspace.dealer = self.dealer
        workspace.measures_usefulness = self.measures_usefulness
        return workspace

    def extended(self, review: Review, files: Mapping[FileKey, File]) -> "Workspace":
        """Return a workspace for a review that names these files too. It is kept, with its results."""
        key = tuple(entry.key for entry in review.inputs)
        return self._extended.setdefault(key, self.afresh({**self.files, **files}))

    def keep(self, review: Review) -> None:
        """Let go of every file that the review doesn't name, and of all that was computed from it."""
        named = {entry.key for entry in (*review.files, *review.sources)}
        if self.files.keys() - named:
            self.files = {key: file for key, file in self.files.items() if key in named}
            self._let_go()
            self._start_afresh()

    # From files to sources

    def file(self, entry: Named) -> File:
        if entry.key not in self.files:
            raise InputError(f"The review needs the file {entry.name}. Upload it on the Data page.")
        return self.files[entry.key]

    def parts(self, entries: Sequence[Input]) -> tuple[Part, ...]:
        return tuple(Part(entry, self.file(entry)) for entry in entries)

    def zones(self, review: Review) -> Polygons | None:
        zoning = self._zoning(review)
        return zoning.table if zoning else None

    def _zoning(self, review: Review) -> Part | None:
        entries = review.of("zones")
        if len(entries) > 1:
            raise InputError("A review takes one file of zones. Put the shapes in one file.")
        return next(iter(self.parts(entries)), None)

    def dealt(self, review: Review, dataset: Dataset) -> Dealt | None:
        """Return the dataset's files as they were dealt out to pieces, unless they are in memory."""
        return self.dealer.dealt(review, dataset, self._zoning(review)) if self.dealer else None

    def source(self, review: Review, dataset: Dataset) -> Source[Any]:
        """Return the dataset's files as one source."""
        entries = review.of(dataset)
        if self.dealer and entries[0].sha256 in self.dealer.written:
            return self.dealer.written[entries[0].sha256]
        if dealt := self.dealt(review, dataset):
            return dealt.source
        recipe = self._recipe(review, dataset, entries, dataset in review.finished)
        return self._shared(review, dataset, recipe) or self._read(dataset, recipe, is_origin=False)

    def origin(self, review: Review, dataset: Dataset) -> Source[Any] | None:
        """Return the source of an exported release, in the release's form and zones, if it is at hand."""
        origin = review.origin
        entries = [entry for entry in review.sources if entry.slot == dataset]
        if not origin or not entries or any(entry.key not in self.files for entry in entries):
            return None
        if self.dealer:
            as_exported = review.replace(inputs=entries, controls=origin.controls)
            return self.dealer.dealt(as_exported, dataset, self._zoning(review)).source
        recipe = self._recipe(review, dataset, entries, dataset in origin.finished)
        return protect(self._read(dataset, recipe, is_origin=True), origin.controls.of(dataset), review.seed).source

    def _recipe(self, review: Review, dataset: Dataset, entries: Sequence[Input], finished: bool) -> _Recipe:
        zoning = self._zoning(review) if isinstance(KINDS[dataset], LocatedKind) else None
        return _Recipe(self.parts(entries), finished, review.releases_linked, zoning)

    def _shared(self, review: Review, dataset: Dataset, recipe: _Recipe) -> Source[Any] | None:
        """Return the common workspace's source, if nothing of the user's own could reach its results."""
        if not self.common or review.origin:
            return None
        common_recipe, source = self.common._sources.get((dataset, False), (None, None))
        if common_recipe != recipe:
            return None
        side_tables = self.parts(review.of(*KINDS[dataset].side_table_names, "earlier_counts"))
        return source if all(part.file in self.common.files.values() for part in side_tables) else None

    def _read(self, dataset: Dataset, recipe: _Recipe, is_origin: bool) -> Source[Any]:
        held_recipe, source = self._sources.get((dataset, is_origin), (None, None))
        if source is None or held_recipe != recipe:
            source = read_source(
                KINDS[dataset], recipe.parts, recipe.finished, recipe.linked, recipe.zoning, self.cache
            )
            self._sources[dataset, is_origin] = recipe, source
        return source

    # From sources to outcomes

    def outcome(
        self, review: Review, kind: type[AnyOutcome], seed: int | None = None, dataset: Dataset | None = None
    ) -> AnyOutcome:
        """Return the attack on the `dataset`, or else on the first that is published in the attack's form.

        `seed` draws another mask for the same adversary.
        """
        dataset = dataset or next(iter(review.published_as(kind.form)), None)
        if dataset is None:
            raise InputError(f"The review publishes no {kind.form}.")
        release = self._release(review, dataset, review.seed if seed is None else seed)
        return attack(release, kind, self._knowledge(review, dataset, release.totals))

    def _release(self, review: Review, dataset: Dataset, seed: int) -> Release[Any]:
        """Return the dataset's release. Exported totals are made again from their source, with their own noise."""
        if review.of(dataset):
            return protect(self.source(review, dataset), review.controls.of(dataset), seed)
        origin = self.origin(review, dataset)
        if origin is None or review.origin is None:
            raise InputError(NO_SOURCE)
        release = protect(origin, review.origin.controls.of(dataset), seed)
        tables = [table for table in review.totals if table.dataset == dataset]
        files = tuple(map(self.file, tables))
        is_unchanged = all(file.sha256 == table.sha256 for file, table in zip(files, tables, strict=True))
        return as_written(release, files) if release.private and is_unchanged else release

    def _knowledge(self, review: Review, dataset: Dataset, totals: bool) -> Knowledge:
        side_tables = review.of(*KINDS[dataset].side_table_names)
        if totals:
            side_tables += review.of("earlier_counts")
        knowledge = Knowledge(
            review.seed, review.budget, review.adversary, review.facts, review.meetings, self.parts(side_tables)
        )
        if review.origin is None:
            return knowledge
        applied = review.origin.controls.of(dataset)
        account = review.origin.accounts.get(dataset)
        return replace(
            knowledge,
            origin=self.origin(review, dataset),
            exported=account is not None and review.controls.of(dataset).stated_blur == applied.stated_blur,
            thinned=account is not None and account.rows_removed > 0,
            promised_k=applied.k,
        )

    def analysis(self, review: Review) -> Analysis | None:
        """Return the questions on which usefulness is measured, if it is."""
        return review.analysis if self.measures_usefulness else None

    # What the files show with no attack

    def census(self, review: Review, dataset: Dataset) -> extent.Census:
        """Count the dataset's rows by time and place."""
        dealt = self.dealt(review, dataset)
        return dealt.summary.census if dealt else extent.census_for(review, self.source(review, dataset))

    def identifiers(self, review: Review, dataset: Dataset) -> Array:
        """Return the hashes of the identifiers in the dataset's files."""
        if dealt := self.dealt(review, dataset):
            return np.concatenate([np.zeros(0, np.uint64), *dealt.summary.identifiers])
        return _identifiers(self.source(review, dataset))

    def objections(self, review: Review, dataset: Dataset) -> Iterator[Objection]:
        """Yield doubts about repeated trips, and about accepted columns that have lost their shape."""
        dealt = self.dealt(review, dataset)
        chunks = dealt.summary.chunks if dealt else len(review.of(dataset))
        if KINDS[dataset].rows_are_events and chunks > 1:
            yield from self.census(review, dataset).repeats()
        if not review.decision.approves:
            return
        if dealt:
            yield from dealt.summary.departures
            yield from extent.departures(review, dataset, dealt.summary.texts)
            return
        for part in self.parts(review.of(dataset)):
            yield from extent.departures(review, dataset, extent.accepted_cells(review, dataset, part.cells))


@cached
def _identifiers(source: Source[Any]) -> Array:
    return np.concatenate(list(map(people.in_file, source.parts)))


def locate(entry: Named, review: Review, folders: Sequence[Path]) -> Path | None:
    """Return where a file is. The first folder is the review's own. Of two with the right name, the hash decides."""
    hints = review.origin.folders if review.origin else ()
    folders = [*folders, *(folders[0] / hint for hint in hints)]
    paths = [folder / name for name in (entry.name, PurePath(entry.name).name) for folder in folders]
    existing = [path for path in dict.fromkeys(paths) if path.is_file()]
    if len(existing) < 2:
        return next(iter(existing), None)
    return next((path for path in existing if sha256(path) == entry.sha256), existing[0])
