"""The one way out for data: `export`, `release`, the app and Dask all publish here, and only on a pass."""

import datetime
import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from riskcore.core.errors import InputError
from riskcore.core.turns import in_turn
from riskcore.core.verdict import EFFECT_OF, Objection
from riskcore.kinds import KINDS, Dataset
from riskcore.review import answers, approval, drawing, earlier, plan
from riskcore.review.assessment import Assessment, assess
from riskcore.review.drawing import Drawn, Export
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


@dataclass(frozen=True)
class Press:
    """What draws the release and writes its bytes."""

    draw: Callable[..., Sequence[Drawn]] = drawing.draw
    write: Callable[..., Export] = drawing.write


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

    def figures(self) -> dict[str, Any]:
        figures = self.assessment.figures()
        return figures | {"warnings": list(dict.fromkeys([*self.notes, *figures["warnings"]])), "files": self.files}


def publish(
    review: Review, workspace: Workspace, form: Format, outlet: Outlet | None = None, press: Press | None = None
) -> Publication:
    """Export the review's data if it passes as a what-if, on every seeded draw, and then as it was really drawn.

    Every try is logged. The real draw comes from the operating system.
    """
    if review.totals:
        raise InputError("This review audits exported totals. Export from the review of their source instead.")
    outlet, press = outlet or Outlet(), press or Press()
    what_if = _what_if(review, workspace)
    if _stops(what_if):
        return refused(what_if, "approval" if _stops(replace(what_if, results=())) else "attacks")
    review = with_log(review, workspace)
    outlet.prepare(review)
    entries = _entries(review, workspace, outlet)
    drawn = press.draw(review, workspace, secrets.randbits(128))
    if not all(its.tables for its in drawn):
        return replace(refused(what_if.along_with(Objection("doubt", DROWNED)), "attacks", entries), review=review)
    labels = {entry.dataset: entry.label for entry in entries}
    carried = list(_source_findings(what_if))
    write = partial(
        press.write, review, workspace, drawn, shuffle=secrets.randbits(128), labels=labels, carried=carried
    )
    export = write(form=form)
    if export.audit.verdict != "pass":
        return replace(refused(replace(what_if, results=export.audit.results), "attacks", entries), review=review)
    entries = _with_files(entries, export)
    outlet.deliver(export, entries[0].id, partial(workspace.log.add, entries))
    return Publication(review, export.audit, export, list(_notes(what_if)), entries, lambda form: write(form=form))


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
    review, workspace = assessment.review, assessment.workspace
    entries = drawn or [earlier.bare_entry(review, workspace, name) for name in review.datasets]
    stopped = {"id": new_id(), "stopped_by": step, "verdict": assessment.verdict, "folder": "", "label": ""}
    if not answers.log_is_missing(review, workspace.log):
        workspace.log.add([entry.replace(**stopped) for entry in entries])
    return Publication(review, assessment)


def _stops(assessment: Assessment) -> bool:
    """What rests on a preview's noise says nothing of the real draw, and a refusal for it would tell of the source."""
    return any(one.effect != "note" and not one.by_chance for one in assessment.every_objection)


def _what_if(review: Review, workspace: Workspace) -> Assessment:
    """Assess the export on the review's own draw of the mask, and then on the others."""
    found = assess(review, workspace, exporting=True, verdict_only=True)
    if _stops(found):
        return assess(review, workspace, exporting=True)
    for dataset in review.datasets:
        seeds = plan.seeded_draws(plan.as_exported(review), dataset)[1:]
        rows = next(len(result.outcome.source.table) for result in found.results if result.dataset == dataset)
        on_draw = partial(_on_draw, review, workspace, dataset)
        for other in (other for other in in_turn(on_draw, seeds, rows) if other.verdict != "pass"):
            text = f"On another draw of the same mask: {other.leading.finding.discreet_reason}"
            return found.along_with(Objection(EFFECT_OF[other.verdict], text))
    return found


def _on_draw(review: Review, workspace: Workspace, dataset: Dataset, seed: int) -> Assessment:
    return assess(review, workspace, dataset=dataset, verdict_only=True, exporting=True, seed=seed)


def _entries(review: Review, workspace: Workspace, outlet: Outlet) -> list[Entry]:
    export_id, logged = new_id(), workspace.log.entries()
    entries = [earlier.entry_for(plan.as_exported(review), workspace, name) for name in review.datasets]
    labels = [_label(entry, logged) if outlet.dated else "" for entry in entries]
    return [
        one.replace(id=export_id, folder=outlet.folder, label=its) for one, its in zip(entries, labels, strict=True)
    ]


def _label(entry: Entry, logged: Sequence[Entry]) -> str:
    """Return the period for a file's name, unlike any before. Under noise only stated days may be told."""
    days: list[datetime.date | None] = [moment.date() for moment in entry.period or ()]
    if entry.epsilon and entry.controls:
        counting = entry.controls.of(entry.dataset).counts
        days = [counting.first_day, counting.last_day]
    if not days or None in days or not (entry.totals or KINDS[entry.dataset].is_of_a_period):
        days = [datetime.date.today()]
    label = "_".join(map(str, dict.fromkeys(days)))
    taken = {one.label for one in logged if one.dataset == entry.dataset and one.files}
    return next(one for one in (label, *(f"{label}_v{n}" for n in range(2, len(taken) + 2))) if one not in taken)


def _with_files(entries: Sequence[Entry], export: Export) -> list[Entry]:
    hashes: Mapping[Dataset, list[str]] = {
        entry.dataset: [*entry.files, *(file.sha256 for file in export.written if file.dataset == entry.dataset)]
        for entry in entries
    }
    return [entry.replace(files=list(dict.fromkeys(hashes[entry.dataset])), verdict="pass") for entry in entries]


def _source_findings(what_if: Assessment) -> Iterator[SourceFinding]:
    """Yield what the audit can't find again: what the log said, and what the reviewer has confirmed."""
    for result in what_if.results:
        answered = (one for one in result.finding.objections if one.question)
        for one in (*result.from_log, *answered):
            yield SourceFinding(attack=result.key, verdict="pass", text=one.discreet or one.text)


def _notes(what_if: Assessment) -> Iterator[str]:
    """Yield what the export did to positions, and what was lost in reading the source."""
    review = what_if.review
    located = [name for name in review.datasets if review.controls.of(name).publishes_places]
    if any(plan.is_masked(review, name) for name in located):
        yield NEW_MASK
    for name in (name for name in located if name in review.finished):
        yield f"The {name} are a finished release, so nothing is moved or cloaked: the export gives them no new mask."
    for result in what_if.results:
        yield from (note for part in result.outcome.source.parts for note in part.table.intake.notes)
