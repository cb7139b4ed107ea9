"""The questions that only the reviewer can answer, and how an answer gets into the review."""

from collections.abc import Sequence

from riskcore.attacks.questions import KEYS, mask_question
from riskcore.core.errors import InputError
from riskcore.core.stats import listed
from riskcore.core.verdict import Question
from riskcore.kinds import KINDS
from riskcore.review.file import Review
from riskcore.review.log import NAME, Entry, Log
from riskcore.review.workspace import Workspace

OTHER_PEOPLE = "other-people"
DESTROYED = "destroyed"
LOG_LOST = "log-lost"
CHANGED_FILES = "changed-files"


def about_entry(entry: Entry) -> tuple[Question, Question]:
    """Return the two answers that take an earlier export out of the count."""
    others = f"other {KINDS[entry.dataset].population}"
    return (
        Question(f"{OTHER_PEOPLE}={entry.id}", f"{entry.name} was of {others}"),
        Question(f"{DESTROYED}={entry.id}", f"{entry.name} was destroyed unpublished"),
    )


def log_lost(log_id: str) -> Question:
    """Return the answer that lets a review go on without the log that it names."""
    return Question(
        f"{LOG_LOST}={log_id}", "a log of exports was lost, and that nothing in it is out about these people"
    )


def log_is_missing(review: Review, log: Log) -> bool:
    """Return whether the review names a log that is not at hand, and has not given it up."""
    named = review.log.id
    return bool(named) and named not in log.ids() and log_lost(named).key not in review.log.confirmed


def answered(review: Review, workspace: Workspace, keys: Sequence[str]) -> Review:
    """Return the review with these questions answered. One about the data is answered for every dataset."""
    for key in keys:
        name = key.partition("=")[0]
        if name in (OTHER_PEOPLE, DESTROYED, LOG_LOST):
            review = _answered_about_log(review, workspace.log, key)
        elif name == CHANGED_FILES:
            review = with_changed_files(review, workspace)
        elif name in KEYS:
            for dataset in review.datasets:
                radius_m = review.controls.of(dataset).stated_blur.radius_m
                stated = mask_question(radius_m).key if key == "mask" else key
                review = review.confirming(dataset, stated)
        else:
            known = listed([*KEYS, OTHER_PEOPLE, DESTROYED, LOG_LOST, CHANGED_FILES], 30)
            raise InputError(f"There is no question '{key}' to confirm. Choose from: {known}.")
    return review


def _answered_about_log(review: Review, log: Log, key: str) -> Review:
    if key.startswith(LOG_LOST):
        if not log_is_missing(review, log):
            return review
        key = log_lost(review.log.id).key
    elif not any(question.key == key for entry in log.entries() for question in about_entry(entry)):
        raise InputError(f"{NAME} has no export that '{key}' could be about. Copy the id from the verdict.")
    return review.put("log.confirmed", list(dict.fromkeys([*review.log.confirmed, key])))


def with_changed_files(review: Review, workspace: Workspace) -> Review:
    """Return the review of its files as they are now, which the workspace then holds under their new hashes."""
    inputs = [entry.replace(sha256=workspace.file(entry).sha256) for entry in review.inputs]
    workspace.files |= {new.key: workspace.file(old) for old, new in zip(review.inputs, inputs, strict=True)}
    return review if tuple(inputs) == review.inputs else review.replace(inputs=inputs, alternatives=())
