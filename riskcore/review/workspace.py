"""One user's files, and the road from them to each attack's outcome."""

import weakref
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePath
from typing import Any, TypeVar

from riskcore.attacks.outcome import Knowledge, Outcome, attack
from riskcore.cache import Cache
from riskcore.errors import InputError
from riskcore.inputs.files import read_bytes, sha256
from riskcore.inputs.source import AIDS, File, Input, Named, Part, Source, read_source
from riskcore.protect import protect
from riskcore.protect.totals import as_written, is_private
from riskcore.review.file import Review
from riskcore.review.log import Log
from riskcore.settings import Dataset
from riskcore.zones import Polygons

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
        self.files, self.common, self.log = dict(files or {}), common, Log()
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._sources: dict[tuple[Dataset, bool], tuple[object, Source[Any]]] = {}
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
        return protect(source, review.origin.controls, review.seed).source

    def _source(
        self, review: Review, dataset: Dataset, entries: Sequence[Input], finished: bool, origin: bool
    ) -> Source[Any]:
        zoning = None if dataset == "ledger" else self._zoning(review)
        key = self.parts(entries), finished, review.releases_linked, zoning
        if self.common and not origin and (shared := self.common._sources.get((dataset, False))) and shared[0] == key:
            beside = self.parts(review.of(*AIDS[dataset], "earlier_counts"))
            if not review.origin and all(part.file in self.common.files.values() for part in beside):
                return shared[1]
        if self._sources.get((dataset, origin), (None,))[0] != key:
            self._sources[dataset, origin] = key, read_source(dataset, *key, self.cache)
        return self._sources[dataset, origin][1]

    def outcome(
        self, review: Review, kind: type[AnyOutcome], seed: int | None = None, dataset: Dataset | None = None
    ) -> AnyOutcome:
        """On `dataset`, or else the first of the attack's form. `seed` draws another mask for the same adversary."""
        if not (dataset := dataset or next(iter(review.published_as(kind.form)), None)):
            raise InputError(f"The review publishes no {kind.form}.")
        origin, seed = self.origin(review, dataset), review.seed if seed is None else seed
        if review.of(dataset):
            release = protect(self.source(review, dataset), review.controls, seed)
        elif origin and review.origin:
            release = protect(origin, review.origin.controls, seed)
            file = next(self.file(one) for one in review.totals if one.dataset == dataset)
            if is_private(release) and file.sha256 in (one.sha256 for one in review.totals):
                release = as_written(release, file)
        else:
            raise InputError(NO_SOURCE)
        account = review.origin.accounts.get(dataset) if review.origin else None
        thinned = bool(account and account.rows_removed)
        promised_k = review.origin.controls.get(dataset).k if review.origin else 1
        aids = self.parts(review.of(*AIDS[dataset]) + (review.of("earlier_counts") if release.totals else ()))
        settings = review.seed, review.budget, review.adversary, review.facts, review.meetings
        return attack(release, kind, Knowledge(*settings, aids, origin, account is not None, thinned, promised_k))


def locate(entry: Named, review: Review, folders: Sequence[Path]) -> Path | None:
    """The first folder is the review's own. Of two files with the right name, the one with the right hash."""
    folders = [*folders, *(folders[0] / hint for hint in (review.origin.folders if review.origin else ()))]
    paths = [folder / name for name in (entry.name, PurePath(entry.name).name) for folder in folders]
    found = [path for path in dict.fromkeys(paths) if path.is_file()]
    return next((path for path in found if len(found) == 1 or sha256(path) == entry.sha256), next(iter(found), None))
