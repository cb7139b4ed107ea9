"""The one rule for approving a review. The app, `riskcore sign` and `sign_review` all sign here."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from riskcore.attacks import gate
from riskcore.attacks.shapes import Shape, shape_of
from riskcore.core.errors import InputError
from riskcore.core.verdict import Objection
from riskcore.io.settled import settled_layout
from riskcore.kinds import DATASETS, Dataset
from riskcore.review import answers, approval, extent, plan, saved
from riskcore.review.assessment import Assessment, assess
from riskcore.review.file import Conclusion, Decision, Review
from riskcore.review.publishing import with_log
from riskcore.review.workspace import Workspace

NOT_SIGNED = "Not signed. Find settings that pass, or say which risks you accept (--accepted-risks)."


@dataclass(frozen=True, eq=False)
class Signing:
    """The assessment that a signature was asked for, and the `approved` review if it was given."""

    assessment: Assessment
    approved: Review | None

    def figures(self) -> dict[str, Any]:
        return self.assessment.figures() | {"signed": self.approved is not None}


def sign(review: Review, workspace: Workspace) -> Signing:
    """Approve the review as its decision is filled in, if it passes or the decision names the risks that it accepts."""
    _check(review, workspace)
    decision = review.decision
    review = review.decided("undecided").replace(notice=review.notice if review.origin else "", shapes={})
    assessment = assess(plan.as_exported(review), workspace)
    if assessment.verdict != "pass" and not decision.accepted_risks.strip():
        return Signing(assessment.along_with(Objection("note", NOT_SIGNED)), None)
    review = with_log(recorded(review, workspace), workspace).put("decision.signed_on", datetime.date.today())
    conclusion: Conclusion = "approved with conditions" if decision.conditions.strip() else "approved"
    return Signing(assessment, review.decided(conclusion))


def _check(review: Review, workspace: Workspace) -> None:
    """Refuse a decision that is not filled in, or a review whose files have changed."""
    decision = review.decision
    if decision.outcome == "rejected":
        raise InputError("This review was rejected, and a signature would erase that. Save a new review, and sign it.")
    if not decision.approver.strip():
        raise InputError("Name the approver.")
    if not decision.next_review:
        raise InputError("Give the date of the next review, on which the approval ends.")
    if decision.next_review < datetime.date.today():
        raise InputError("The next review is in the past, so the approval would have expired. Give a later date.")
    if wanted := approval.unstated(review.budget, decision.recipient, decision.reason):
        raise InputError(wanted)
    for entry in review.files:
        if workspace.file(entry).sha256 != entry.sha256:
            way_out = f"If it is the one to review now, accept it as it is (--confirm {answers.CHANGED_FILES})."
            raise InputError(f"{entry.name} has changed since the review was saved. {way_out}")


def recorded(review: Review, workspace: Workspace) -> Review:
    """Return the review with what an approval is given for: how each file is read, its extent, and its shapes."""
    datasets = [name for name in review.datasets if review.of(name)]
    reviewed = {
        name: extent.measured(workspace.source(review, name), review.controls.of(name).is_noisy) for name in datasets
    }
    shapes = {name: _shapes(review, workspace, name) for name in datasets}
    shapes = {name: by_column for name, by_column in shapes.items() if by_column}
    inputs = [
        part.entry.replace(layout=settled_layout(part)) if part.entry.slot in DATASETS else part.entry
        for part in workspace.parts(review.inputs)
    ]
    return review.replace(reviewed=reviewed, shapes=shapes, inputs=inputs)


def _shapes(review: Review, workspace: Workspace, dataset: Dataset) -> dict[str, Shape]:
    """Return the shape of each column that is accepted by name."""
    review = plan.as_exported(review)
    outcome = plan.first_outcome(review, workspace, dataset)
    cells: dict[str, list[pd.Series]] = {}
    for part in workspace.parts(review.of(dataset)):
        for name in gate.unattacked(outcome, part)[0]:
            cells.setdefault(name, []).append(part.cells[name])
    return {name: shape_of(pd.concat(columns, ignore_index=True)) for name, columns in cells.items()}


def settings(rows_within: float | None, area_within: float | None, **impact: str | None) -> dict[str, Any]:
    """Return what a signature may change, by its key in the review. None leaves a setting as it is."""
    tolerances = {"tolerances.rows": rows_within, "tolerances.area": area_within}
    return tolerances | {f"impact.{name}": words for name, words in impact.items()}


def sign_file(
    path: Path, decision: Decision, settings: dict[str, Any], confirm: Sequence[str] = (), folders: Sequence[Path] = ()
) -> Signing:
    """Sign a saved review in its file, with these `settings` changed and these questions answered."""
    review, workspace, _ = saved.opened(path, folders)
    review = answers.answered(review, workspace, confirm)
    for key, value in settings.items():
        if value is not None:
            review = review.put(key, value)
    signing = sign(review.replace(decision=decision.replace(outcome=review.decision.outcome)), workspace)
    if signing.approved:
        saved.save(signing.approved, workspace, path)
    return signing
