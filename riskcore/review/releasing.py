"""Apply a signed review to new data. The output's folder appears, whole, only if everything holds."""

import datetime
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from filelock import FileLock

from riskcore import report
from riskcore.errors import InputError
from riskcore.inputs.files import read_bytes
from riskcore.inputs.roles import heading_key
from riskcore.inputs.source import AIDS, File, Input
from riskcore.review import assessment, extent, log
from riskcore.review.earlier import Earlier, identifiers, sha256, unfinished
from riskcore.review.export import Export, export
from riskcore.review.file import Carried, Decision, Extent, Review, from_toml, to_toml
from riskcore.review.saved import seen_from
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
    home = order.review_file.parent
    try:
        with FileLock(home / f"{log.NAME}.lock"):
            check_folder(order.out)
            for left_by_a_kill in home.glob(".riskcore-work-*"):
                shutil.rmtree(left_by_a_kill, ignore_errors=True)
            with tempfile.TemporaryDirectory(prefix=".riskcore-work-", dir=home) as scratch:
                return Try(replace(order, out=order.out.resolve()), review, book, Path(scratch).resolve()).run()
    except OSError as error:
        cause = f"Cannot write {error.filename or order.out}: {error.strerror}."
        raise InputError(f"{cause} Both the review's folder and the output's need room, and leave to write.") from None


class Try:
    """`plan` is the review as it applies to the new files. `step` is what is being checked."""

    def __init__(self, order: Order, review: Review, book: log.Log, scratch: Path) -> None:
        self.order, self.review, self.book, self.scratch = order, review, book, scratch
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
            totals=totals or getattr(chosen, "aggregates_only", False),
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
        for path in self.order.files:
            name = seen_from(self.order.folders[0], path)
            file = File.open(name, read_bytes(path), [column for one in reviewed for column in one.layout.columns])
            entry = min(reviewed, key=lambda one: sum(map(len, _differences(one, file))))
            added, missing = _differences(entry, file)
            again = "or review the new columns and sign again."
            if added:
                new = f"{path.name} has columns that the review never classified: {listed(added)}."
                yield Objection("fail", f"{new} Remove them, {again}")
            if missing:
                yield Objection("doubt", f"{path.name} lacks the columns {listed(missing)}. Restore them, {again}")
            entry = entry.replace(name=name, sha256=file.sha256)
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
            earlier = Earlier(self.review, logged, entry, self.order.folders)
            found = list(earlier.notes())
            if not (entry.totals and self.plan.controls.get(name).counts.epsilon):
                public = list(earlier.public_counts(self.workspace))
                found += [one for one in public if isinstance(one, Objection)]
                people = [identifiers(part) for part in self.workspace.parts(self.plan.of(name))]
                everyone = None if None in people else set[str]().union(*filter(None, people))
                found += earlier.together(self.plan, Workspace(self.workspace.files), everyone)
                self.plan = self.plan.replace(inputs=[*self.plan.inputs, *(i for i in public if isinstance(i, Input))])
            key = assessment.attack_key(assessment.attacks_on(self.plan, name)[0], name)
            carried += [Carried(attack=key, verdict=VERDICT_OF[one.effect], text=one.text) for one in found]
        done = export(self.plan, self.workspace, self.order.form, secrets.randbits(128))
        carried += done.assessment.review.get("origin.carried")
        folders = [seen_from(self.order.out, folder.resolve()) for folder in self.order.folders]
        origin = done.assessment.review.get("origin").replace(
            decision=self.review.decision, carried=carried, folders=folders
        )
        audited = done.assessment.review.replace(origin=origin)
        return replace(done, assessment=assessment.assess(audited, done.assessment.workspace))

    def _published(self, done: Export) -> Released:
        """The log comes before the folder's name, so no kill leaves a release that the log doesn't know."""
        out, found, entries = self.order.out, done.assessment, []
        for spent in done.entries:
            kept = spent.model_dump(include={"files", "epsilon", "delta"})
            own = self.entries[spent.dataset].replace(id=done.entries[0].id, **kept)
            entries.append(own.replace(verdict="pass", folder=seen_from(self.order.folders[0], out)))
        papers = {"review.toml": to_toml(found.review), "report.html": report.render(found)}
        (ready := self.scratch / "out").mkdir(exist_ok=True)
        for name, data in ({name: text.encode() for name, text in papers.items()} | done.files).items():
            (ready / name).write_bytes(data)
        waiting = Path(shutil.move(ready, unfinished(out, entries[0])))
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
        return Released(found, list(done.files))


def _differences(entry: Input, file: File) -> tuple[list[str], list[str]]:
    """The columns that the file adds to the reviewed ones, and those that it lacks."""
    known, found = entry.layout.over(file.sheet.cells.columns).columns, set(map(heading_key, file.sheet.cells.columns))
    added = [name for name in file.sheet.cells.columns if name not in known]
    return added, [name for name in entry.layout.columns if heading_key(name) not in found]
