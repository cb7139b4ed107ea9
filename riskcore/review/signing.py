"""Record a decision. The app, `riskcore sign` and `sign_review` all sign here."""

import datetime
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from riskcore.errors import InputError
from riskcore.review import extent
from riskcore.review.assessment import assess
from riskcore.review.export import as_exported
from riskcore.review.file import Conclusion, Decision, Review, to_toml
from riskcore.review.saved import opened
from riskcore.review.workspace import Workspace
from riskcore.review.writing import write_file
from riskcore.verdict import Objection


def decided(review: Review, workspace: Workspace, outcome: Conclusion) -> Review:
    """An approval also records how much data it was given for, and where that lay."""
    datasets = [name for name in review.datasets if review.of(name)] if outcome.startswith("approved") else []
    reviewed = {name: extent.measured(workspace.source(review, name)) for name in datasets}
    return review.replace(reviewed=reviewed).decided(outcome)


def sign(path: Path, decision: Decision, tolerances: dict[str, Any], folders: Sequence[Path] = ()) -> dict[str, Any]:
    """Assess a saved review, and approve it in its file if it passes or its risks are accepted. Gives the figures."""
    if not decision.approver.strip():
        raise InputError("Name the approver.")
    if not decision.next_review or decision.next_review < datetime.date.today():
        raise InputError("The next review is in the past, so the approval would have expired. Give a later date.")
    review, workspace, _ = opened(path, folders)
    for entry in (entry for entry in review.files if workspace.file(entry).sha256 != entry.sha256):
        raise InputError(f"{entry.name} has changed since the review was saved. Save the review again, then sign.")
    chosen = review.tolerances.replace(**{name: value for name, value in tolerances.items() if value is not None})
    review = review.replace(decision=decision.replace(outcome="undecided"), tolerances=chosen)
    found = assess(as_exported(review), workspace)
    if signs := found.verdict == "pass" or bool(decision.accepted_risks):
        outcome: Conclusion = "approved with conditions" if decision.conditions else "approved"
        write_file(path, to_toml(decided(review, workspace, outcome)).encode())
    else:
        fix = "Find settings that pass (riskcore recommend), or say which risks you accept (--accepted-risks)."
        found = replace(found, objections=(*found.objections, Objection("note", f"Not signed. {fix}")))
    return found.figures() | {"signed": signs}
