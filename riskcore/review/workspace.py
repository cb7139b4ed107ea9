"""One user's files, and the road from them to each attack's outcome."""

import weakref
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePath
from typing import Any, TypeVar

from riskcore.attacks import shapes
from riskcore.attacks.outcome import Knowledge, Outcome, attack
from riskcore.core import spelling
from riskcore.core.cache import Cache, cached
from riskcore.core.errors import InputError
from riskcore.core.verdict import Objection
from riskcore.core.zones import Polygons
from riskcore.io.files import read_bytes, sha256
from riskcore.io.parts import File, Input, Named, Part
from riskcore.io.roles import Layout, match_column
from riskcore.kinds import KINDS, Dataset
from riskcore.kinds.located import LocatedKind
from riskcore.protect import protect
from riskcore.protect.cost import Analysis
from riskcore.protect.source import Source, read_source
from riskcore.protect.totals import as_written
from riskcore.review import extent
from riskcore.review.archive import Archive
from riskcore.review.file import Review
from riskcore.review.log import Entry, Log

AnyOutcome = TypeVar("AnyOutcome", bound=Outcome[Any])
NO_SOURCE = "Totals can't be judged without their source. Supply it (--inputs names its folder)."
_PACKAGE = Path(__file__).parent.parent
APP_FOLDER = _PACKAGE / "_app" if (_PACKAGE / "_app").is_dir() else _PACKAGE.parent  # installed, or in a checkout
SAMPLE_REVIEW = APP_FOLDER / "sample_data" / "review.toml"


class Workspace:
    """A file is held under the name and hash that its review gives it, even if it has changed since.

    A dataset that is just as in the `common` workspace, with no file of the user's beside it, shares its results.
    """

    def __init__(self, files: Mapping[tuple[str, str], File] | None = None, common: "Workspace | None" = None) -> None:
        self.files = dict(files or {})
        self.common = common
        self.log = Log()
        self.archive = Archive()
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._sources: dict[tuple[Dataset, bool], tuple[object, Source[Any]]] = {}
        self._joint: dict[object, Workspace] = {}
        self.cache = Cache()
        self.cache.given += [self.files, self._sources]
        self._let_go = weakref.finalize(self, self.cache.clear)  # results point back at their cache

    @classmethod
    def beside(cls, review: Review, folders: Sequence[Path]) -> "Workspace":
        """The source of an exported release is used if it is there, unchanged."""
        workspace, needed = cls(), review.files
        for entry in (*needed, *review.sources):
            path = locate(entry, review, folders)
            if path is None and entry in needed:
                fix = "Put it beside the review, or name its folder (--inputs)."
                raise InputError(f"The review needs the file {entry.name}. {fix}")
            if path and entry.key not in workspace.files and (entry in needed or sha256(path) == entry.sha256):
                headings = list(entry.layout.columns) if isinstance(entry, Input) else []
                workspace.files[entry.key] = File.open(path.name, read_bytes(path), headings)
        return workspace

    def keep(self, review: Review) -> None:
        """Let go of every file that the review doesn't name, and of all that was computed from it."""
        named = {entry.key for entry in (*review.files, *review.sources)}
        if self.files.keys() - named:
            self.files = {key: file for key, file in self.files.items() if key in named}
            self._let_go()
            self._start_afresh()

    def file(self, entry: Named) -> File:
        if entry.key not in self.files:
            raise InputError(f"The review needs the file {entry.name}. Upload it on the Data page.")
        return self.files[entry.key]

    def parts(self, entries: Sequence[Input]) -> tuple[Part, ...]:
        return tuple(Part(entry, self.file(entry)) for entry in entries)

    def zones(self, review: Review) -> Polygons | None:
        return part.table if (part := self._zoning(review)) else None

    def _zoning(self, review: Review) -> Part | None:
        if len(entries := review.of("zones")) > 1:
            raise InputError("A review takes one file of zones. Put the shapes in one file.")
        return next(iter(self.parts(entries)), None)

    def source(self, review: Review, dataset: Dataset) -> Source[Any]:
        return self._source(review, dataset, review.of(dataset), dataset in review.finished, False)

    def origin(self, review: Review, dataset: Dataset) -> Source[Any] | None:
        """The source that an exported release was made from, if it is at hand, in the release's form and zones."""
        entries = [entry for entry in review.sources if entry.slot == dataset]
        if not review.origin or not entries or any(entry.key not in self.files for entry in entries):
            return None
        source = self._source(review, dataset, entries, dataset in review.origin.finished, True)
        return protect(source, review.origin.controls.of(dataset), review.seed).source

    def _source(
        self, review: Review, dataset: Dataset, entries: Sequence[Input], finished: bool, origin: bool
    ) -> Source[Any]:
        zoning = self._zoning(review) if isinstance(KINDS[dataset], LocatedKind) else None
        key = self.parts(entries), finished, review.releases_linked, zoning
        if self.common and not origin and (shared := self.common._sources.get((dataset, False))) and shared[0] == key:
            beside = self.parts(review.of(*KINDS[dataset].side_table_names, "earlier_counts"))
            if not review.origin and all(part.file in self.common.files.values() for part in beside):
                return shared[1]
        if self._sources.get((dataset, origin), (None,))[0] != key:
            self._sources[dataset, origin] = key, read_source(KINDS[dataset], *key, self.cache)
        return self._sources[dataset, origin][1]

    def outcome(
        self, review: Review, kind: type[AnyOutcome], seed: int | None = None, dataset: Dataset | None = None
    ) -> AnyOutcome:
        """On `dataset`, or else the first of the attack's form. `seed` draws another mask for the same adversary."""
        if not (dataset := dataset or next(iter(review.published_as(kind.form)), None)):
            raise InputError(f"The review publishes no {kind.form}.")
        origin, seed = self.origin(review, dataset), review.seed if seed is None else seed
        if review.of(dataset):
            release = protect(self.source(review, dataset), review.controls.of(dataset), seed)
        elif origin and review.origin:
            release = protect(origin, review.origin.controls.of(dataset), seed)
            file = next(self.file(one) for one in review.totals if one.dataset == dataset)
            if release.private and file.sha256 in (one.sha256 for one in review.totals):
                release = as_written(release, file)
        else:
            raise InputError(NO_SOURCE)
        account = review.origin.accounts.get(dataset) if review.origin else None
        blur = review.controls.of(dataset).stated_blur
        exported = bool(review.origin and account and blur == review.origin.controls.of(dataset).stated_blur)
        thinned = bool(account and account.rows_removed)
        promised_k = review.origin.controls.of(dataset).k if review.origin else 1
        side_tables = self.parts(
            review.of(*KINDS[dataset].side_table_names) + (review.of("earlier_counts") if release.totals else ())
        )
        settings = review.seed, review.budget, review.adversary, review.facts, review.meetings
        return attack(release, kind, Knowledge(*settings, side_tables, origin, exported, thinned, promised_k))

    def analysis(self, review: Review) -> Analysis | None:
        """Return the questions on which usefulness is measured, if it can be."""
        return review.analysis

    def census(self, review: Review, dataset: Dataset) -> extent.Census:
        """Count the dataset's rows by time and place, in the squares of the approval if there is one."""
        side_m = review.reviewed[dataset].square_m if dataset in review.reviewed else 0
        return extent.census(self.source(review, dataset), side_m, review.controls.of(dataset).is_noisy)

    def objections(self, review: Review, dataset: Dataset) -> Iterator[Objection]:
        """Yield what the files show that no attack does: repeated trips, and accepted columns that lost their shape."""
        if KINDS[dataset].rows_are_events and len(review.of(dataset)) > 1:
            yield from self.census(review, dataset).repeats()
        for part in self.parts(review.of(dataset)) if review.decision.approves else ():
            yield from drift_of(review, dataset, part)

    def has_sources(self, review: Review, entry: Entry) -> bool:
        """Whether the sources of an earlier export are at hand."""
        return self._earlier_files(review, entry) is not None

    def _earlier_files(self, review: Review, entry: Entry) -> list[File] | None:
        self.archive.files |= {file.sha256: file for file in self.files.values() if file.sha256 in entry.sources}
        layouts = entry.layouts or [its.layout for its in review.of(entry.dataset)]
        return self.archive.sources(entry, [column for layout in layouts for column in layout.columns])

    def including(
        self, review: Review, dataset: Dataset, entries: Sequence[Entry], like: Review | None = None
    ) -> tuple[Review, "Workspace"]:
        """Return the review with the sources of earlier exports added, and a workspace that holds them all.

        An entry that does not say how its files were read has them read as `like` reads its own.
        """
        like = like or review
        model, inputs, files = like.of(dataset)[0], list(review.inputs), dict(self.files)
        for entry in entries:
            for number, file in enumerate(self._earlier_files(like, entry) or ()):
                layout = entry.layouts[number] if entry.layouts else model.layout
                inputs.append(model.replace(name=f"{entry.id}/{file.sheet.name}", sha256=file.sha256, layout=layout))
                files[inputs[-1].key] = file
        held = self._joint.setdefault(tuple(entry.key for entry in inputs), Workspace(files))
        return review.replace(inputs=inputs), held

    def earlier_source(self, review: Review, entry: Entry) -> Source[Any] | None:
        if not self.has_sources(review, entry):
            return None
        alone, held = self.including(review.replace(inputs=review.of("zones")), entry.dataset, [entry], like=review)
        return held.source(alone, entry.dataset)

    def sharing_people(self, review: Review, dataset: Dataset, entries: Sequence[Entry]) -> list[Entry]:
        """Return the earlier exports that have an identifier in common with the dataset, or may have."""
        people = _people(self.source(review, dataset))

        def shares(entry: Entry) -> bool:
            source = self.earlier_source(review, entry)
            theirs = _people(source) if source else set()
            return not (people and theirs) or not people.isdisjoint(theirs)

        return list(filter(shares, entries))


def identifier(layout: Layout) -> str | None:
    """Return the column that says whose a row is."""
    return layout.one("subject") or layout.one("pseudonym") or layout.one("id")


@cached
def _people(source: Source[Any]) -> set[str]:
    columns = (part.cells[name] for part in source.parts if (name := identifier(part.layout)))
    return {name for column in columns for name in spelling.fold(spelling.distinct(column)[1])}


def drift_of(review: Review, dataset: Dataset, part: Part) -> Iterator[Objection]:
    for name, signed in review.shapes.get(dataset, {}).items():
        column = match_column(name, part.cells.columns)
        if column and (how := shapes.departure(signed, part.cells[column])):
            text = f"The accepted column '{name}' is not as it was signed: {how}."
            yield Objection("doubt", f"{text} Remove what is new, or review the column and sign again.")


def locate(entry: Named, review: Review, folders: Sequence[Path]) -> Path | None:
    """The first folder is the review's own. Of two files with the right name, the one with the right hash."""
    folders = [*folders, *(folders[0] / hint for hint in (review.origin.folders if review.origin else ()))]
    paths = [folder / name for name in (entry.name, PurePath(entry.name).name) for folder in folders]
    found = [path for path in dict.fromkeys(paths) if path.is_file()]
    return next((path for path in found if len(found) == 1 or sha256(path) == entry.sha256), next(iter(found), None))
