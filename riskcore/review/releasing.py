"""Apply a signed review to new data. The output's folder appears, whole, only if everything holds."""

import datetime
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock

from riskcore import report
from riskcore.errors import InputError
from riskcore.inputs import chunks
from riskcore.inputs.files import read_bytes, sha256
from riskcore.inputs.source import AIDS, File, Input
from riskcore.review import assessment, earlier, extent, log
from riskcore.review.earlier import unfinished
from riskcore.review.export import Export, export
from riskcore.review.file import Carried, Decision, Extent, Review, from_toml, to_toml
from riskcore.review.saved import seen_from
from riskcore.review.split import cluster, counts, pieces
from riskcore.review.split import export as in_pieces
from riskcore.review.workspace import Workspace, locate
from riskcore.review.writing import Format, check_folder
from riskcore.settings import DATASETS, Dataset
from riskcore.stats import listed
from riskcore.verdict import VERDICT_OF, Objection

LAST_TIME = ("true_traces", "true_trips")  # the truth of the reviewed files, and of no others
SIGN = "Sign it with `riskcore sign`, or on the Decision page."


@dataclass(frozen=True)
class Order:
    """What to release, and where to. `days` are the first and the last to count, if the review states such days."""

    review_file: Path
    files: Sequence[Path]
    out: Path
    form: Format = "csv"
    others: Sequence[Path] = ()
    days: tuple[datetime.date | None, datetime.date | None] = (None, None)
    cluster: str | None = None
    workers: int | None = None

    @property
    def folders(self) -> list[Path]:
        return [self.review_file.parent, *self.others]


@dataclass(frozen=True, eq=False)
class Released:
    """`files` names the data files that were written: none, unless the verdict is a pass."""

    assessment: assessment.Assessment
    files: Sequence[str] = ()

    def figures(self) -> dict[str, Any]:
        return self.assessment.figures() | {"files": list(self.files)}


def release(order: Order) -> Released:
    """Releases of one folder of reviews take turns, so that each sees all before it. Every try is logged."""
    review, book = from_toml(read_bytes(order.review_file), order.review_file.name), log.Log.beside(order.review_file)
    if review.origin or not review.datasets:
        raise InputError(f"{order.review_file.name} reviews no source data. Give the review that was signed.")
    if order.out.is_mount() or order.out.resolve() == Path.cwd():
        raise InputError(f"A release makes its folder in one step, which {order.out} rules out. Name one inside it.")
    if order.cluster and not pieces.splits(review):
        raise InputError("Only a review of trips in zones alone, or of counts alone, runs on a cluster. Leave it out.")
    split = pieces.splits(review) and (order.cluster or len(order.files) > 1 or chunks.is_long(order.files[0]))
    home = order.review_file.parent
    try:
        with FileLock(home / f"{log.NAME}.lock"):
            check_folder(order.out)
            for left_by_a_kill in home.glob(".riskcore-work-*"):
                shutil.rmtree(left_by_a_kill, ignore_errors=True)
            with tempfile.TemporaryDirectory(prefix=".riskcore-work-", dir=home, ignore_cleanup_errors=True) as work:
                order = replace(order, out=order.out.resolve())
                return (SplitTry if split else Try)(order, review, book, Path(work).resolve()).run()
    except OSError as error:
        cause = f"Cannot write {error.filename or order.out}: {error.strerror}."
        raise InputError(f"{cause} Both the review's folder and the output's need room, and leave to write.") from None


class Try:
    """`plan` is the review as it applies to the new files. `step` is what is being checked."""

    def __init__(self, order: Order, review: Review, book: log.Log, scratch: Path) -> None:
        self.order, self.review, self.book, self.scratch = order, review, book, scratch
        self.ready = scratch / "out"
        self.ready.mkdir()
        self.hashes = {path: sha256(path) for path in order.files}
        self.step: log.Step = "approval"
        self.plan, self.workspace = review, Workspace()
        self.entries = {name: self._entry(name, order.files) for name in review.datasets}

    def _entry(self, dataset: Dataset, paths: Sequence[Path]) -> log.Entry:
        chosen, home = self.review.controls.get(dataset), self.order.folders[0]
        totals = self.review.controls.form(dataset) == "counts" or getattr(chosen, "pseudonyms", "") == "totals"
        return log.Entry(
            review=self.book.review,
            dataset=dataset,
            totals=totals,
            sources=tuple(self.hashes[path] for path in paths),
            paths=tuple(seen_from(home, path) for path in paths),
            reviewed=tuple(entry.sha256 for entry in self.review.of(dataset)),
        )

    def run(self) -> Released:
        try:
            found = self._attempt()
        except Exception:
            self.book.add([entry.replace(stopped_by=self.step) for entry in self.entries.values()])
            raise
        if found.files:
            return found
        stopped = {"stopped_by": self.step, "verdict": found.assessment.verdict}
        self.book.add([entry.replace(**stopped) for entry in self.entries.values()])
        return found

    def _refused(self, objections: Iterable[Objection]) -> Released | None:
        if not (stopping := tuple(one for one in objections if one.effect != "note")):
            return None
        return Released(assessment.Assessment(self.review, self.workspace, (), stopping))

    def _attempt(self) -> Released:
        if refused := self._refused(self._approval()):
            return refused
        self.step = "columns"
        if refused := self._refused(self._read()):
            return refused
        self.step = "tolerances"
        censuses = {name: self._census(name) for name in self.entries}
        if refused := self._refused(one for name in censuses for one in self._within(name, censuses[name])):
            return refused
        self.step = "attacks"
        done = self._attacked()
        return self._published(done) if done.assessment.verdict == "pass" else Released(done.assessment)

    def _approval(self) -> Iterator[Objection]:
        """The hashes of the reviewed data are waived. Those of the zones and the adversary's tables are not."""
        decision, aids = self.review.decision, [one for one in self.review.inputs if one.slot not in DATASETS]
        self.plan = self.review.replace(inputs=[one for one in aids if one.kind not in LAST_TIME], decision=Decision())
        self.workspace = Workspace.beside(self.plan, self.order.folders)
        self.workspace.log = replace(self.book, reviewed=tuple(one.sha256 for one in self.review.of(*DATASETS)))
        if decision.outcome != "rejected" and not (decision.approves and decision.signed):
            yield Objection("doubt", f"The review is not signed. {SIGN}")
        elif expired := assessment.expired(self.review):
            yield Objection("doubt", expired)
        yield from assessment.decision_objections(self.review, self.workspace)

    def _read(self) -> Iterator[Objection]:
        """Each file takes the place of the reviewed one whose columns are nearest to its own."""
        if len(set(self.hashes.values())) < len(self.order.files):
            raise InputError("One file is given twice, or two are copies. Give each once.")
        reviewed, paths = self.review.of(*DATASETS), dict[Dataset, list[Path]]()
        for path, file in zip(self.order.files, self._opened(), strict=True):
            entry, added, missing = extent.nearest(reviewed, file.sheet.cells.columns)
            again = "or review the new columns and sign again."
            if added:
                new = f"{path.name} has columns that the review never classified: {listed(added)}."
                yield Objection("fail", f"{new} Remove them, {again}")
            if missing:
                yield Objection("doubt", f"{path.name} lacks the columns {listed(missing)}. Restore them, {again}")
            entry = entry.replace(name=seen_from(self.order.folders[0], path), sha256=file.sha256)
            self.workspace.files[entry.key] = file
            self.plan = self.plan.replace(inputs=[*self.plan.inputs, entry])
            paths.setdefault(entry.slot, []).append(path)  # type: ignore[arg-type]
        self.entries = {name: self._entry(name, its) for name, its in paths.items()}
        idle = [kind for name in DATASETS if name not in paths for kind in AIDS[name]]
        self.plan = self.plan.replace(inputs=[entry for entry in self.plan.inputs if entry.kind not in idle])
        for name in (name for name in paths if name in self.plan.published_as("counts")):
            for key, day in zip(("first_day", "last_day"), self.order.days, strict=True):
                if not day and self.review.controls.get(name).counts.get(key):
                    raise InputError("The review counts between stated days. State these: --first-day and --last-day.")
            counting = self.review.controls.get(name).counts
            counting = counting.replace(first_day=self.order.days[0], last_day=self.order.days[1])
            self.plan = self.plan.put(f"controls.{name}.counts", counting)

    def _opened(self) -> Iterable[File]:
        headings = [column for entry in self.review.of(*DATASETS) for column in entry.layout.columns]
        return (File.open(path.name, read_bytes(path), headings) for path in self.order.files)

    def _reviewed(self, dataset: Dataset) -> Extent:
        """An approval that is older than tolerances has its own files measured."""
        if dataset not in self.review.reviewed:
            own = self.review.replace(inputs=self.review.of(dataset, "zones"))
            paths = [(locate(entry, own, self.order.folders), entry.sha256) for entry in own.inputs]
            if not all(path and sha256(path) == wanted for path, wanted in paths):
                raise InputError(f"The approval doesn't say how much data it was for, and its files are gone. {SIGN}")
            measured = extent.measured(Workspace.beside(own, self.order.folders).source(own, dataset))
            self.review = self.review.replace(reviewed=self.review.reviewed | {dataset: measured})
        return self.review.reviewed[dataset]

    def _census(self, dataset: Dataset) -> extent.Census:
        return extent.Census.of(self.workspace.source(self.plan, dataset), self._reviewed(dataset).square_m)

    def _within(self, dataset: Dataset, census: extent.Census) -> Iterator[Objection]:
        self.entries[dataset] = self.entries[dataset].replace(period=census.period)
        return extent.objections(dataset, census, self._reviewed(dataset), self.review.tolerances)

    def _attacked(self) -> Export:
        """The export, with what the log holds against it. It is logged once it is known to pass."""
        logged, carried = self.book.entries(), []
        for name, entry in self.entries.items():
            before = earlier.Earlier(self.review, logged, entry, self.order.folders)
            found = list(before.notes())
            if not (entry.totals and self.plan.controls.get(name).counts.epsilon):
                (sources, hindrances), public = before.sources(), list(before.public_counts(self.workspace))
                found += [*hindrances, *(one for one in public if isinstance(one, Objection))]
                found += self._together(name, sources) if sources else []
                self.plan = self.plan.replace(inputs=[*self.plan.inputs, *(i for i in public if isinstance(i, Input))])
            key = assessment.attack_key(assessment.attacks_on(self.plan, name)[0], name)
            carried += [Carried(attack=key, verdict=VERDICT_OF[one.effect], text=one.text) for one in found]
        done = self._exported(secrets.randbits(128), carried)
        folders = [seen_from(self.order.out, folder.resolve()) for folder in self.order.folders]
        audited = done.assessment.review.put("origin.decision", self.review.decision).put("origin.folders", folders)
        return replace(done, assessment=replace(done.assessment, review=audited))

    def _together(self, dataset: Dataset, sources: list[list[Path]]) -> Iterable[Objection]:
        return earlier.together(self.plan, self.workspace, dataset, sources)

    def _exported(self, seed: int, carried: list[Carried]) -> Export:
        return export(self.plan, self.workspace, self.order.form, seed, carried)

    def _papers(self, found: assessment.Assessment) -> dict[str, str]:
        return {"review.toml": to_toml(found.review), "report.html": report.render(found)}

    def _published(self, done: Export) -> Released:
        """The log comes before the folder's name, so no kill leaves a release that the log doesn't know."""
        out, found, entries = self.order.out, done.assessment, []
        for spent in done.entries:
            kept = spent.model_dump(include={"files", "epsilon", "delta"})
            own = self.entries[spent.dataset].replace(id=done.entries[0].id, **kept)
            entries.append(own.replace(verdict="pass", folder=seen_from(self.order.folders[0], out)))
        for name, data in ({name: text.encode() for name, text in self._papers(found).items()} | done.files).items():
            (self.ready / name).write_bytes(data)
        waiting = Path(shutil.move(self.ready, unfinished(out, entries[0])))
        try:
            whole = self.book.add(entries)
            # An export takes no turn, and may have spent ε meanwhile.
            late = (one for entry in entries for one in log.objections(whole, entry, self.review.budget))
            refused = self._refused(late)
        except BaseException:
            shutil.rmtree(waiting)
            raise
        if refused:
            shutil.rmtree(waiting)
            return refused
        if out.exists():
            out.rmdir()
        waiting.rename(out)
        return Released(found, [file.name for file in found.review.get("origin.files")])


class SplitTry(Try):
    """The same steps, with the rows left to Dask's workers."""

    def run(self) -> Released:
        with ExitStack() as self.stack:
            return super().run()

    def _dealt(self, paths: Sequence[Path], folder: str) -> tuple[pieces.Job, list[list[str]]]:
        """The files in pieces, and each one's headings."""
        zoning = next(iter(self.workspace.parts(self.plan.of("zones"))), None)
        square_m, size = self._reviewed(self.review.datasets[0]).square_m, sum(path.stat().st_size for path in paths)
        job = pieces.Job(self.review, zoning, square_m, self.scratch / folder, min(2 + size // chunks.BYTES, 256))
        job.folder.mkdir()
        if zoning:
            zoning.table.centres(zoning.table.names)  # found once, for all tasks
        numbered = enumerate(path.resolve() for path in paths)
        headings, seen = zip(*self.workers.map(pieces.read, job, numbered), strict=True)
        return replace(job, seen=pieces.whole(seen, zoning.table if zoning else None) if all(seen) else None), list(
            headings
        )

    def _opened(self) -> Iterable[File]:
        self.workers = self.stack.enter_context(cluster.started(self.order.cluster, self.order.workers, self.scratch))
        self.job, headings = self._dealt(self.order.files, "new")
        named = zip(self.order.files, headings, strict=True)
        return (pieces.Held(path.name, pd.DataFrame(columns=its), None, self.hashes[path]) for path, its in named)

    def _census(self, dataset: Dataset) -> extent.Census:
        assert self.job.seen is not None
        return self.job.seen.census

    def _together(self, dataset: Dataset, sources: list[list[Path]]) -> Iterable[Objection]:
        job, _ = self._dealt([*self.order.files, *(path for paths in sources for path in paths)], "all")
        if job.seen is None:
            return [Objection("doubt", "Earlier releases had other columns. Review them together with this one.")]
        whole = counts.counted(self.workers, replace(job, review=earlier.undated(self.plan, dataset)), self.plan.seed)
        outcome = counts.WholeCounts(whole, in_pieces.knowledge_of(self.plan, self.workspace))
        return [earlier.judged_together(outcome, len(sources))]

    def _exported(self, seed: int, carried: list[Carried]) -> Export:
        job = replace(self.job, review=self.plan)
        return in_pieces.export(self.workers, job, self.workspace, self.ready, self.order.form, seed, carried)

    def _papers(self, found: assessment.Assessment) -> dict[str, str]:
        """`check` would take each day's file of trips for a release of its own, so those get no review."""
        return super()._papers(found) if found.review.totals else {"report.html": report.render(found)}
