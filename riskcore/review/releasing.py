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
from riskcore.review.plan import between_days
from riskcore.review.publishing import Publication, publish, refused
from riskcore.review.split import cluster
from riskcore.review.split.dealer import Dealer, splits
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

        folder.keep = keep
        folder.sources = [path.parent for path in paths]
        publication = publish(review, workspace, form, folder)
    if review.decision.approves and "files" in approval.lapsed(review, workspace):
        way_on = f"To publish new data under this approval: riskcore release {review_file} FILE..."
        return replace(publication, assessment=publication.assessment.along_with(Objection("note", way_on)))
    return publication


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
        attempt = _Try(order, folder, stack)
        try:
            publication = attempt.run()
        except Exception as error:
            attempt.refused([])
            if isinstance(error, Ambiguous):
                raise InputError(f"{error.cause} Write them as the reviewed files did, {AGAIN}") from None
            raise
        if attempt.workspace.dealer:
            publication.figures()  # they are kept once counted, and the pieces are about to be deleted
        return publication


class _Try:
    """One try at a release. `plan` is the `signed` review as it applies to the new files. `step` is being checked."""

    def __init__(self, order: Order, folder: Folder, stack: ExitStack) -> None:
        self.order = order
        self.folder = folder
        self.stack = stack
        self.stored = saved.read(order.review_file)
        self.signed = self.stored
        if self.signed.origin or not self.signed.datasets:
            raise InputError(f"{order.review_file.name} reviews no source data. Give the review that was signed.")
        if order.cluster and not splits(self.signed):
            raise InputError(
                "Only a review of trips in zones alone, or of counts alone, runs on a cluster. Leave it out."
            )
        self.hashes = {path: sha256(path) for path in order.files}
        self.step: Step = "approval"
        self.side_tables = [entry for entry in self.signed.inputs if _outlasts_the_data(entry)]
        self.workspace = Workspace.beside(self.signed.replace(inputs=self.side_tables), order.folders)
        # Usefulness needs all the rows at once, and their number must not decide what a release says.
        self.workspace.measures_usefulness = not splits(self.signed)
        saved.open_log(self.workspace, self.signed, order.review_file, order.others)
        self.plan = self._planned_before_reading()

    def run(self) -> Publication:
        if stopping := _stopping(self._approval()):
            return self.refused(stopping)
        self.step = "columns"
        if len(set(self.hashes.values())) < len(self.order.files):
            raise InputError("One file is given twice, or two are copies. Give each once.")
        if not self.signed.log.id:
            self._bring_up_to_date()
        self._read()
        if stopping := _stopping(self._columns()):
            return self.refused(stopping)
        self.step = "tolerances"
        if stopping := _stopping(self._tolerances()):
            return self.refused(stopping)
        self.step = "attacks"
        self.folder.dated = True
        self.folder.sources = self.order.folders
        self.folder.keep = self._keep
        return publish(self.plan, self.workspace, self.order.form, self.folder)

    def refused(self, objections: Iterable[Objection]) -> Publication:
        return refused(Assessment(self.plan, self.workspace, (), tuple(objections)), self.step)

    def _approval(self) -> Iterator[Objection]:
        """Yield why the approval does not hold. The data's hashes are waived, and those of the side tables are not."""
        if self.signed.decision.outcome == "undecided":
            yield Objection("doubt", f"The review is not signed. {approval.SIGN}")
        yield from approval.objections(self.signed, self.workspace)
        yield from earlier.missing_log(self.signed, self.workspace)

    def _bring_up_to_date(self) -> None:
        """Measure an approval of an earlier format on its own files. If they are gone, the new ones stand in."""
        signed = self.signed
        folders = self.order.folders
        paths = [(locate(entry, signed, folders), entry.sha256) for entry in signed.inputs]
        if all(path and sha256(path) == wanted for path, wanted in paths):
            self.signed = _brought_up_to_date(signed, Workspace.beside(signed, folders))
        elif set(signed.datasets) - set(signed.reviewed):
            raise InputError(
                f"The approval doesn't say how much data it was for, and its files are gone. {approval.SIGN}"
            )
        else:
            self.signed = _learnt_from(signed, self.order.files, self.workspace, self.side_tables)

    def _read(self) -> None:
        """Read the new files. Each takes the place of the reviewed one whose columns are nearest to its own."""
        order = self.order
        reviewed = self.signed.of(*DATASETS)
        is_long = order.cluster or len(order.files) > 1 or chunks.is_long(order.files[0])
        if is_long and splits(self.signed):
            files = self._dealt_out()
        else:
            files = [File.open(path.name, read_bytes(path), extent.headings_of(reviewed)) for path in order.files]
        models = [extent.nearest(reviewed, file.sheet.cells.columns).entry for file in files]
        self.plan = self._dated(self._planned(models))
        self.workspace.files |= {entry.key: file for entry, file in zip(self.plan.of(*DATASETS), files, strict=True)}

    def _dealt_out(self) -> list[File]:
        """Deal the new files out to pieces on disk, and return each with its headings alone."""
        workers = self.stack.enter_context(cluster.started(self.order.cluster, self.order.workers, self.folder.scratch))
        dealer = Dealer(workers, self.signed.of(*DATASETS), self.folder.ready)
        self.workspace.dealer = dealer
        for path, hashed in self.hashes.items():
            dealer.add(path, hashed)
        dealt = self.workspace.dealt(self._dated(self._planned_before_reading()), self.signed.datasets[0])
        assert dealt is not None
        files = zip(self.hashes.items(), dealt.headings, strict=True)
        return [dealer.add(path, hashed, headings) for (path, hashed), headings in files]

    def _planned_before_reading(self) -> Review:
        return self._planned([self.signed.of(*DATASETS)[0]] * len(self.order.files))

    def _planned(self, models: Sequence[Input]) -> Review:
        """Return the review of the new files, each read as its model is, under the same signature."""
        home = self.order.folders[0]
        pairs = zip(models, self.order.files, strict=True)
        new = [model.replace(name=saved.seen_from(home, path), sha256=self.hashes[path]) for model, path in pairs]
        absent = set(DATASETS) - {entry.slot for entry in new}
        idle = [name for dataset in absent for name in KINDS[dataset].side_table_names]
        inputs = [*(entry for entry in self.side_tables if entry.kind not in idle), *new]
        return approval.amended(self.signed, self.signed.replace(inputs=inputs))

    def _dated(self, plan: Review) -> Review:
        """Return the plan with its counts between the days of this release."""
        first_day, last_day = self.order.days
        dated = plan
        for dataset in plan.published_as("counts"):
            counting = plan.controls.of(dataset).counts
            if (counting.first_day and not first_day) or (counting.last_day and not last_day):
                raise InputError("The review counts between stated days. State these: --first-day and --last-day.")
            dated = dated.replace(controls=between_days(dated.controls, dataset, first_day, last_day))
        return approval.amended(plan, dated)

    def _columns(self) -> Iterator[Objection]:
        for path, entry in zip(self.order.files, self.plan.of(*DATASETS), strict=True):
            match = extent.nearest([entry], self.workspace.file(entry).sheet.cells.columns)
            if match.added:
                text = f"{path.name} has columns that the review never classified: {listed(match.added)}."
                yield Objection("fail", f"{text} Remove them, {AGAIN}")
            if match.missing:
                text = f"{path.name} lacks the columns {listed(match.missing)}."
                yield Objection("doubt", f"{text} Restore them, {AGAIN}")

    def _tolerances(self) -> Iterator[Objection]:
        for name in self.plan.datasets:
            if name not in self.plan.reviewed:
                yield Objection("doubt", f"The approval doesn't say how much data it was for. {approval.SIGN}")
            else:
                census = self.workspace.census(self.plan, name)
                yield from extent.objections(name, census, self.plan.reviewed[name], self.plan.tolerances)

    def _keep(self, plan: Review) -> None:
        """Write the signed review again if it has gained a log, or held that log's lines."""
        signed = approval.amended(self.signed, self.signed.put("log.id", plan.log.id))
        if signed != self.stored or signed.log.carried:
            saved.save(signed, self.workspace, self.order.review_file)


def _learnt_from(signed: Review, paths: Sequence[Path], held: Workspace, side_tables: Sequence[Input]) -> Review:
    """Return the approval with the reading and the shapes that the start of each new file shows."""
    reviewed = signed.of(*DATASETS)
    workspace = Workspace(held.files)
    matched: dict[int, Input] = {}  # by their place among the review's inputs
    for path in paths:
        file = File(next(chunks.sheets(path, extent.headings_of(reviewed))))
        match = extent.nearest(reviewed, file.sheet.cells.columns)
        number = signed.inputs.index(match.entry)
        if match.is_exact and number not in matched:
            matched[number] = match.entry
            workspace.files[match.entry.key] = file
    today = signing.recorded(signed.replace(inputs=[*matched.values(), *side_tables]), workspace)
    settled = dict(zip(matched, today.inputs, strict=False))
    inputs = [settled.get(number, entry) for number, entry in enumerate(signed.inputs)]
    return approval.amended(signed, signed.replace(inputs=inputs, shapes=today.shapes))


def _outlasts_the_data(entry: Input) -> bool:
    """Return whether a reviewed file also serves the releases of later periods."""
    return entry.slot not in DATASETS and not FILE_TYPES[entry.kind].of_one_period


def _stopping(objections: Iterable[Objection]) -> list[Objection]:
    return [objection for objection in objections if objection.effect != "note"]
