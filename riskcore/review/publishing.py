"""The one way out for data: `export`, `release` and the app all publish here, and only on a pass."""

import datetime
import secrets
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, count
from typing import Any

from riskcore.core.errors import InputError
from riskcore.core.threads import in_turn
from riskcore.core.verdict import EFFECT_OF, Objection
from riskcore.kinds import KINDS, Dataset
from riskcore.review import answers, approval, drawing, earlier, plan
from riskcore.review.assessment import Assessment, assess, stops_an_export
from riskcore.review.drawing import Export
from riskcore.review.file import Review, SourceFinding
from riskcore.review.log import Entry, Step, new_id
from riskcore.review.workspace import Workspace
from riskcore.review.writing import Format

NEW_MASK = (
    "Each export draws a new mask, and two of the same people would narrow down where everyone is. "
    "So a second release of these rows is refused, unless the first was destroyed unpublished."
)
DROWNED = "The noise that was drawn left no figure to publish, and its ε is spent. Take larger cells, or a lower cap."


class Outlet:
    """Where a passing export goes. This one leaves it in memory, for the app to offer.

    `folder` is the destination as seen from the log. Files of a `dated` outlet carry their period in their names.
    """

    folder = ""
    dated = False

    def prepare(self, review: Review) -> None:
        """Keep the review, which now names its log. Nothing has been drawn yet."""

    def deliver(self, export: Export, export_id: str, log_it: Callable[[], None]) -> None:
        """Hand the files over. They must be in the log before anyone can have them."""
        log_it()


@dataclass(frozen=True, eq=False)
class Publication:
    """What came of a try. There is an `export` only if the verdict is a pass, and then the `assessment` is its audit.

    `review` is the one that was published under, which names its log. `notes` are for whoever asked, and no report.
    """

    review: Review
    assessment: Assessment
    export: Export | None = None
    notes: Sequence[str] = ()
    entries: Sequence[Entry] = ()
    rewrite: Callable[[Format], Export] | None = field(default=None, repr=False)

    @property
    def files(self) -> list[str]:
        return [file.name for file in self.export.written] if self.export else []

    @property
    def pack(self) -> list[str]:
        """The names of all that may be published."""
        return [*self.files, *self.export.papers] if self.export else []

    def figures(self) -> dict[str, Any]:
        figures = self.assessment.figures()
        warnings = list(dict.fromkeys([*self.notes, *figures["warnings"]]))
        return figures | {"warnings": warnings, "files": self.files, "pack": self.pack}


def publish(review: Review, workspace: Workspace, form: Format, outlet: Outlet | None = None) -> Publication:
    """Export the review's data if it passes as a what-if, on every seeded draw, and then as it was really drawn.

    Every try is logged. The real draw comes from the operating system.
    """
    if review.totals:
        raise InputError("This review audits exported totals. Export from the review of their source instead.")
    outlet = outlet or Outlet()
    what_if = _what_if(review, workspace)
    if _stops(what_if.every_objection):
        return refused(what_if, "approval" if _stops(what_if.objections) else "attacks")

    review = with_log(review, workspace)
    outlet.prepare(review)
    entries = _entries(review, workspace, outlet)
    drawn = drawing.draw(review, workspace, secrets.randbits(128))
    if not all(dataset.tables for dataset in drawn):
        drowned = what_if.along_with(Objection("doubt", DROWNED))
        return replace(refused(drowned, "attacks", entries), review=review)

    write = partial(
        drawing.write,
        review,
        workspace,
        drawn,
        shuffle=secrets.randbits(128),
        labels={entry.dataset: entry.label for entry in entries},
        carried=list(_source_findings(what_if)),
    )
    export = write(form)
    if export.audit.verdict != "pass":
        failed = replace(what_if, results=export.audit.results)
        return replace(refused(failed, "attacks", entries), review=review)

    entries = _with_files(entries, export)
    outlet.deliver(export, entries[0].id, partial(workspace.log.add, entries))
    return Publication(review, export.audit, export, list(_notes(what_if)), entries, write)


def in_format(publication: Publication, workspace: Workspace, form: Format) -> Publication:
    """Return the same draw in another format. That is no further release, so it spends nothing."""
    assert publication.rewrite is not None
    export = publication.rewrite(form)
    if export.audit.verdict != "pass":
        raise InputError("In that format the files don't pass their audit. Keep the format that they were made in.")
    entries = _with_files(publication.entries, export)
    workspace.log.add(entries)
    return replace(publication, assessment=export.audit, export=export, entries=entries)


def with_log(review: Review, workspace: Workspace) -> Review:
    """Return the review naming the workspace's log, which is started if need be. A missing log is not replaced."""
    if review.log.id in workspace.log.ids() or answers.log_is_missing(review, workspace.log):
        return review
    return approval.amended(review, review.put("log.id", workspace.log.start()))


def refused(assessment: Assessment, step: Step, drawn: Sequence[Entry] = ()) -> Publication:
    """Log a try that wrote nothing. Any noise that was `drawn` for it is spent."""
    review = assessment.review
    workspace = assessment.workspace
    entries = drawn or [earlier.bare_entry(review, workspace, dataset) for dataset in review.datasets]
    stopped = {"id": new_id(), "stopped_by": step, "verdict": assessment.verdict, "folder": "", "label": ""}
    if not answers.log_is_missing(review, workspace.log):
        workspace.log.add([entry.replace(**stopped) for entry in entries])
    return Publication(review, assessment)


def _stops(objections: Iterable[Objection]) -> bool:
    return any(map(stops_an_export, objections))


def _what_if(review: Review, workspace: Workspace) -> Assessment:
    """Assess the export on the review's own draw of the mask, and then on the others."""
    what_if = assess(review, workspace, exporting=True, verdict_only=True)
    if _stops(what_if.every_objection):
        return assess(review, workspace, exporting=True)
    for dataset in review.datasets:
        seeds = plan.seeded_draws(plan.as_exported(review), dataset)[1:]
        rows = next(len(result.outcome.source.table) for result in what_if.results if result.dataset == dataset)
        for other in in_turn(partial(_on_draw, review, workspace, dataset), seeds, rows):
            if other.verdict != "pass":
                text = f"On another draw of the same mask: {other.leading.finding.discreet_reason}"
                return what_if.along_with(Objection(EFFECT_OF[other.verdict], text))
    return what_if


def _on_draw(review: Review, workspace: Workspace, dataset: Dataset, seed: int) -> Assessment:
    return assess(review, workspace, dataset=dataset, verdict_only=True, exporting=True, seed=seed)


def _entries(review: Review, workspace: Workspace, outlet: Outlet) -> list[Entry]:
    """Return what the export adds to the log, less its files and its verdict."""
    export_id = new_id()
    entries = []
    for dataset in review.datasets:
        entry = earlier.entry_for(plan.as_exported(review), workspace, dataset)
        label = _unused(_period_label(entry), dataset, workspace.log.entries()) if outlet.dated else ""
        entries.append(entry.replace(id=export_id, folder=outlet.folder, label=label))
    return entries


def _period_label(entry: Entry) -> str:
    """Return the period for a file's name, or else today. Under noise only stated days may be told."""
    days: list[datetime.date | None] = [moment.date() for moment in entry.period or ()]
    if entry.epsilon and entry.controls:
        counting = entry.controls.of(entry.dataset).counts
        days = [counting.first_day, counting.last_day]
    if not days or None in days or not (entry.totals or KINDS[entry.dataset].is_of_a_period):
        days = [datetime.date.today()]
    return "_".join(map(str, dict.fromkeys(days)))


def _unused(label: str, dataset: Dataset, logged: Sequence[Entry]) -> str:
    """Return the label, with a version number if an earlier release of the dataset has it."""
    taken = {entry.label for entry in logged if entry.dataset == dataset and entry.files}
    versions = chain([label], (f"{label}_v{number}" for number in count(2)))
    return next(version for version in versions if version not in taken)


def _with_files(entries: Sequence[Entry], export: Export) -> list[Entry]:
    """Return the entries as those of a pass, with the hashes of the export's files added."""
    passed = []
    for entry in entries:
        hashes = [*entry.files, *(file.sha256 for file in export.written if file.dataset == entry.dataset)]
        passed.append(entry.replace(files=list(dict.fromkeys(hashes)), verdict="pass"))
    return passed


def _source_findings(what_if: Assessment) -> Iterator[SourceFinding]:
    """Yield what the audit can't find again: what the log said, and what the reviewer has confirmed."""
    for result in what_if.results:
        answered = (objection for objection in result.finding.objections if objection.question)
        for objection in (*result.from_log, *answered):
            yield SourceFinding(attack=result.key, verdict="pass", text=objection.discreet or objection.text)


def _notes(what_if: Assessment) -> Iterator[str]:
    """Yield what the export did to positions, and what was lost in reading the source."""
    review = what_if.review
    located = [name for name in review.datasets if review.controls.of(name).publishes_places]
    if any(plan.is_masked(review, name) for name in located):
        yield NEW_MASK
    for name in located:
        if name in review.finished:
            text = f"The {name} are a finished release, so nothing is moved or cloaked"
            yield f"{text}: the export gives them no new mask."
    for result in what_if.results:
        yield from (note for part in result.outcome.source.parts for note in part.table.intake.notes)
