"""An export that is still in memory, while its review goes on being edited."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from riskcore.core.errors import InputError
from riskcore.io.parts import File
from riskcore.review import answers, approval, earlier
from riskcore.review.assessment import Assessment
from riskcore.review.file import Review
from riskcore.review.publishing import Publication
from riskcore.review.workspace import Workspace


def still_stands(publication: Publication, review: Review) -> bool:
    """Return whether it may be handed out: not if the review is of something else, rejected, or calls it destroyed."""
    if _basis(publication.review) != _basis(review):
        return False
    _, destroyed = answers.about_entry(publication.entries[0])
    return destroyed.key not in review.log.confirmed and review.decision.outcome != "rejected"


def written_up(audit: Assessment, review: Review, workspace: Workspace) -> Assessment:
    """Return an export's audit with what has been written or signed in the review since."""
    audited = audit.review.replace(title=review.title, impact=review.impact, provenance=review.provenance)
    if approval.stands(review, workspace):
        audited = audited.put("origin.decision", review.decision)
    return replace(audit, review=audited)


def keep_for_later_attacks(review: Review, workspace: Workspace, written: Mapping[str, bytes]) -> None:
    """Keep an export's sources and tables: a later export is attacked together with the first, and less the second."""
    sources = [workspace.file(entry) for entry in review.of(*review.datasets)]
    tables = [File.open(name, data) for name, data in written.items() if "_release" not in name]
    workspace.archive.files |= {file.sha256: file for file in (*sources, *tables)}


def take_earlier_files(workspace: Workspace, files: Sequence[tuple[str, bytes]]) -> None:
    """Keep sources and tables of the exports in the log, and refuse any other file."""
    entries = workspace.log.entries()
    wanted = {sha256 for entry in entries for sha256 in (*entry.sources, *entry.files)}
    headings = [column for entry in entries for layout in entry.layouts for column in layout.columns]
    for name, data in files:
        file = File.open(name, data, headings)
        if file.sha256 not in wanted:
            raise InputError(f"{name} is in no export of the log, or has changed since. Supply it as it was.")
        workspace.archive.files[file.sha256] = file


def _basis(review: Review) -> object:
    """Return all that an export's pass rests on. Signing changes none of it, and nor does anything that is typed."""
    recipes = [earlier.recipe(review, name) for name in review.datasets]
    tables = [(entry.sha256, entry.accepted) for entry in review.inputs]
    return recipes, tables, review.budget, review.adversary, review.facts, review.meetings
