"""Publish from a saved review: its own files, or new ones under its signature."""

import datetime
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from riskcore.core.errors import InputError
from riskcore.core.stats import listed
from riskcore.core.verdict import Objection
from riskcore.io import chunks
from riskcore.io.file_types import FILE_TYPES
from riskcore.io.files import read_bytes, sha256
from riskcore.io.guesses import Ambiguous
from riskcore.io.parts import File, Input
from riskcore.kinds import DATASETS, KINDS
from riskcore.review import answers, approval, earlier, extent, saved, signing
from riskcore.review.assessment import Assessment
from riskcore.review.file import Review
from riskcore.review.folders import Folder, publishing_to
from riskcore.review.log import Step
from riskcore.review.publishing import Press, Publication, publish, refused
from riskcore.review.split import cluster, pieces
from riskcore.review.split.workspace import PieceWorkspace
from riskcore.review.workspace import Workspace, locate
from riskcore.review.writing import Format

AGAIN = "or review the new files and sign again."


def export(
    review_file: Path, out: Path, form: Format, others: Sequence[Path] = (), confirm: Sequence[str] = ()
) -> Publication:
    """Publish the review's own files, with these questions answered first."""
    with publishing_to(review_file, out) as folder:
        stored, workspace, paths = saved.opened(review_file, others)
        review = answers.answered(stored, workspace, confirm)
        if review != stored and review.decision.approves:
            raise InputError("An answer is part of what is signed. Give --confirm to `riskcore sign` instead.")
        if not review.log.id and approval.stands(review, workspace):
            review = _brought_up_to_date(review, workspace)

        def keep(review: Review) -> None:
            if review != stored or review.log.carried:
                saved.save(review, workspace, review_file)

        folder.keep, folder.sources = keep, [path.parent for path in paths]
        done = publish(review, workspace, form, folder)
    if review.decision.approves and "files" in approval.lapsed(review, workspace):
        way_on = f"To publish new data under this approval: riskcore release {review_file} FILE..."
        return replace(done, assessment=done.assessment.along_with(Objection("note", way_on)))
    return done


def _brought_up_to_date(review: Review, workspace: Workspace) -> Review:
    """Return an approval of an earlier format with all that one records today. What it had recorded stays."""
    today = signing.recorded(review, workspace)
    return approval.amended(review, today.replace(reviewed=today.reviewed | review.reviewed))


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


def release(order: Order) -> Publication:
    """Publish new files under a signed review, if they are like the reviewed ones and pass."""
    with publishing_to(order.review_file, order.out) as folder, ExitStack() as stack:
        attempt = _Attempt(order, folder, stack)
        try:
            return attempt.run()
        except Exception as error:
            attempt.refused([])
            if isinstance(error, Ambiguous):
                raise InputError(f"{error.cause} Write them as the reviewed files did, {AGAIN}") from None
            raise


class _Attempt:
    """One try at a release. `plan` is the `signed` review as it applies to the new files. `step` is being checked."""

    def __init__(self, order: Order, folder: Folder, stack: ExitStack) -> None:
        self.order, self.folder, self.stack = order, folder, stack
        self.stored = self.signed = saved.read(order.review_file)
        if self.signed.origin or not self.signed.datasets:
            raise InputError(f"{order.review_file.name} reviews no source data. Give the review that was signed.")
        if order.cluster and not pieces.splits(self.signed):
            raise InputError(
                "Only a review of trips in zones alone, or of counts alone, runs on a cluster. Leave it out."
            )
        self.hashes = {path: sha256(path) for path in order.files}
        self.step: Step = "approval"
        self.side_tables = [entry for entry in self.signed.inputs if _outlasts_the_data(entry)]
        self.workspace = Workspace.beside(self.signed.replace(inputs=self.side_tables), order.folders)
        saved.open_log(self.workspace, self.signed, order.review_file, order.others)
        self.plan = self._planned([self.signed.of(*DATASETS)[0]] * len(order.files))

    def run(self) -> Publication:
        if stopping := _stopping(self._approval()):
            return self.refused(stopping)
        self.step = "columns"
        if len(set(self.hashes.values())) < len(self.order.files):
            raise InputError("One file is given twice, or two are copies. Give each once.")
        if not self.signed.log.id:
            self._bring_up_to_date()
        press = self._read()
        if stopping := _stopping(self._columns()):
            return self.refused(stopping)
        self.step = "tolerances"
        if stopping := _stopping(self._tolerances()):
            return self.refused(stopping)
        self.step = "attacks"
        self.folder.dated, self.folder.sources, self.folder.keep = True, self.order.folders, self._keep
        return publish(self.plan, self.workspace, self.order.form, self.folder, press)

    def refused(self, objections: Iterable[Objection]) -> Publication:
        return refused(Assessment(self.plan, self.workspace, (), tuple(objections)), self.step)

    def _approval(self) -> Iterator[Objection]:
        """The hashes of the reviewed data are waived. Those of the zones and the adversary's tables are not."""
        if self.signed.decision.outcome == "undecided":
            yield Objection("doubt", f"The review is not signed. {approval.SIGN}")
        yield from approval.objections(self.signed, self.workspace)
        yield from earlier.missing_log(self.signed, self.workspace)

    def _bring_up_to_date(self) -> None:
        """An approval of an earlier format is measured on its own files. If they are gone, the new ones stand in."""
        signed, folders = self.signed, self.order.folders
        paths = [(locate(entry, signed, folders), entry.sha256) for entry in signed.inputs]
        if all(path and sha256(path) == wanted for path, wanted in paths):
            self.signed = _brought_up_to_date(signed, Workspace.beside(signed, folders))
        elif set(signed.datasets) - set(signed.reviewed):
            raise InputError(
                f"The approval doesn't say how much data it was for, and its files are gone. {approval.SIGN}"
            )
        else:
            self.signed = _learnt_from(signed, self.order.files, self.workspace, self.side_tables)

    def _read(self) -> Press:
        """Each file takes the place of the reviewed one whose columns are nearest to its own."""
        order, reviewed, press = self.order, self.signed.of(*DATASETS), Press()
        long = order.cluster or len(order.files) > 1 or chunks.is_long(order.files[0])
        if long and pieces.splits(self.signed):
            workers = self.stack.enter_context(cluster.started(order.cluster, order.workers, self.folder.scratch))
            self.workspace = split = PieceWorkspace(self.workspace, workers, self.folder.scratch, order.form)
            files = split.deal(self.signed, self.hashes)
            press = Press(split.draw, split.write)
            self.folder.with_review = self.signed.controls.of(self.signed.datasets[0]).is_totals
        else:
            headings = [column for entry in reviewed for column in entry.layout.columns]
            files = [File.open(path.name, read_bytes(path), headings) for path in order.files]
        self.plan = self._dated(
            self._planned([extent.nearest(reviewed, file.sheet.cells.columns)[0] for file in files])
        )
        self.workspace.files |= {entry.key: file for entry, file in zip(self.plan.of(*DATASETS), files, strict=True)}
        return press

    def _planned(self, models: Sequence[Input]) -> Review:
        """Return the review of the new files, each read as its model is, under the same signature."""
        home = self.order.folders[0]
        pairs = zip(models, self.order.files, strict=True)
        new = [model.replace(name=saved.seen_from(home, path), sha256=self.hashes[path]) for model, path in pairs]
        idle = [
            kind
            for name in DATASETS
            if all(entry.slot != name for entry in new)
            for kind in KINDS[name].side_table_names
        ]
        inputs = [*(entry for entry in self.side_tables if entry.kind not in idle), *new]
        return approval.amended(self.signed, self.signed.replace(inputs=inputs))

    def _dated(self, plan: Review) -> Review:
        """Return the plan with its counts between the days of this release."""
        first_day, last_day = self.order.days
        dated = plan
        for name in plan.published_as("counts"):
            counting = plan.controls.of(name).counts
            if (counting.first_day and not first_day) or (counting.last_day and not last_day):
                raise InputError("The review counts between stated days. State these: --first-day and --last-day.")
            dated = dated.put(f"controls.{name}.counts", counting.replace(first_day=first_day, last_day=last_day))
        return approval.amended(plan, dated)

    def _columns(self) -> Iterator[Objection]:
        for path, entry in zip(self.order.files, self.plan.of(*DATASETS), strict=True):
            _, added, missing = extent.nearest([entry], self.workspace.file(entry).sheet.cells.columns)
            if added:
                new = f"{path.name} has columns that the review never classified: {listed(added)}."
                yield Objection("fail", f"{new} Remove them, {AGAIN}")
            if missing:
                yield Objection("doubt", f"{path.name} lacks the columns {listed(missing)}. Restore them, {AGAIN}")

    def _tolerances(self) -> Iterator[Objection]:
        for name in self.plan.datasets:
            if name not in self.plan.reviewed:
                yield Objection("doubt", f"The approval doesn't say how much data it was for. {approval.SIGN}")
            else:
                census = self.workspace.census(self.plan, name)
                yield from extent.objections(name, census, self.plan.reviewed[name], self.plan.tolerances)

    def _keep(self, plan: Review) -> None:
        """The signed review is written again only if it has gained a log, or held that log's lines."""
        signed = approval.amended(self.signed, self.signed.put("log.id", plan.log.id))
        if signed != self.stored or signed.log.carried:
            saved.save(signed, self.workspace, self.order.review_file)


def _learnt_from(signed: Review, paths: Sequence[Path], held: Workspace, side_tables: Sequence[Input]) -> Review:
    """Return the approval with the reading and the shapes that the start of each new file shows."""
    reviewed, workspace = signed.of(*DATASETS), Workspace(held.files)
    headings = [column for entry in reviewed for column in entry.layout.columns]
    stand_ins: dict[int, Input] = {}
    for path in paths:
        file = File(next(iter(chunks.sheets(path, headings))))
        model, added, missing = extent.nearest(reviewed, file.sheet.cells.columns)
        if not (added or missing or signed.inputs.index(model) in stand_ins):
            stand_ins[signed.inputs.index(model)] = model
            workspace.files[model.key] = file
    today = signing.recorded(signed.replace(inputs=[*stand_ins.values(), *side_tables]), workspace)
    settled = dict(zip(stand_ins, today.inputs, strict=False))
    inputs = [settled.get(number, entry) for number, entry in enumerate(signed.inputs)]
    return approval.amended(signed, signed.replace(inputs=inputs, shapes=today.shapes))


def _outlasts_the_data(entry: Input) -> bool:
    """Return whether a reviewed file also serves the releases of later periods."""
    return entry.slot not in DATASETS and not FILE_TYPES[entry.kind].of_one_period


def _stopping(objections: Iterable[Objection]) -> list[Objection]:
    return [one for one in objections if one.effect != "note"]
