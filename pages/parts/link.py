"""A page's address: every setting that bears on a verdict, and no data.

Each control that has been moved has a parameter of its own. All else is packed into the last one: `changes` to the
sample's review, or a `review` of other files, which it knows by their names and columns. A hash
would be a fact about the data, so only the sample's files have one.
"""

import base64
import json
import zlib
from collections.abc import Mapping
from functools import reduce
from typing import Any

from riskcore.core.errors import InputError
from riskcore.kinds import KINDS
from riskcore.review import migrations
from riskcore.review.file import Decision, Review

PATHS = {widget.name: f"controls.{name}.{widget.setting}" for name, kind in KINDS.items() for widget in kind.widgets}
# In a link of format 2, these set the one blur that all datasets had.
OF_EVERY_DATASET = ("radius", "window", "mask")
# These may name people, and change no verdict.
WRITTEN_UP = ("title", "provenance", "decision", "impact", "alternatives", "pinned")
# These tell of the data, and bear only on an approval or an export.
MEASURED = ("reviewed", "shapes", "origin")
LONGEST_PACKED = 8000
LONGEST_UNPACKED = 2**20
TOO_LONG = "too-long"
OF_AN_EXPORT = "of-an-export"
NO_LINK = {TOO_LONG: "This review has too many columns for a link.", OF_AN_EXPORT: "An export's review has no link."}
Document = dict[str, Any]


def address(review: Review, sample: Review) -> dict[str, str]:
    """Return the parameters of a link to this review."""
    if review.origin:
        return {"review": OF_AN_EXPORT}
    public = {entry.key for entry in sample.inputs}
    inputs = [entry if entry.key in public else entry.replace(sha256="") for entry in review.inputs]
    of_the_sample = any(entry.key in public for entry in inputs)
    usual = _document(sample if of_the_sample else Review())
    now = _document(review.replace(inputs=inputs))
    parameters = _take_out_controls(now, usual)
    rest = _difference(now, usual)
    if not of_the_sample:
        parameters["review"] = _packed(rest)
    elif rest:
        parameters["changes"] = _packed(rest)
    return parameters


def _take_out_controls(now: Document, usual: Document) -> dict[str, str]:
    """Return a parameter for each control that has been moved, and put that back to its usual value in `now`."""
    parameters = {}
    for name, path in PATHS.items():
        *parents, last = path.split(".")
        settings = reduce(dict.__getitem__, parents, now)
        usual_value = reduce(dict.__getitem__, parents, usual)[last]
        if settings[last] not in (usual_value, None):
            parameters[name] = str(settings[last]).removesuffix(".0")
            settings[last] = usual_value
    return parameters


def _packed(changes: Document) -> str:
    text = json.dumps(changes, separators=(",", ":"))
    packed = base64.urlsafe_b64encode(zlib.compress(text.encode(), 9)).decode().rstrip("=")
    return packed if len(packed) <= LONGEST_PACKED and len(text) < LONGEST_UNPACKED else TOO_LONG


def _unpacked(packed: str) -> Document:
    text = zlib.decompressobj().decompress(base64.urlsafe_b64decode(packed + "=="), LONGEST_UNPACKED)
    return migrations.with_present_keys(json.loads(text))


def is_link(parameters: Mapping[str, str]) -> bool:
    return not parameters.keys().isdisjoint([*PATHS, *OF_EVERY_DATASET, "changes", "review"])


def read(parameters: Mapping[str, str], sample: Review) -> tuple[Review, str | None]:
    """Return a link's review, and what was wrong with it. A damaged one gives an empty review, never the sample."""
    review = Review() if "review" in parameters else sample
    packed = parameters.get("review", parameters.get("changes"))
    if packed is not None:
        if packed in NO_LINK:
            return Review(), f"{NO_LINK[packed]} Ask for its review file, and open that."
        try:
            changed = Review.model_validate(_merged(_document(review), _unpacked(packed)))
        except (ValueError, zlib.error, RecursionError, AttributeError, TypeError):
            return Review(), "This link is cut short or damaged, so there is no verdict. Ask for it again."
        review = written_up_as(review, changed)
    parameters = _for_each_dataset(parameters)
    problems = []
    for name, path in PATHS.items():
        if name in parameters:
            try:
                review = review.put(path, parameters[name])
            except InputError as error:
                problems.append(f"The link's “{name}” was not used. {error}")
    return review, " ".join(problems) or None


def _for_each_dataset(parameters: Mapping[str, str]) -> dict[str, str]:
    """Return the parameters with a shared blur given to each dataset that has none of its own."""
    shared = [name for name in OF_EVERY_DATASET if name in parameters]
    spread = {f"{name}_{dataset}": parameters[name] for name in shared for dataset in migrations.SHARED_THE_BLUR}
    return spread | dict(parameters)


def written_up_as(other: Review, review: Review) -> Review:
    """Return a review from a link, with what links leave out taken from another."""
    rejected = {"decision": _rejection(review.decision)} if review.decision.outcome == "rejected" else {}
    return review.replace(**{name: other.get(name) for name in WRITTEN_UP} | rejected)


def on_the_files_of(held: Review, review: Review) -> Review:
    """Return a review from a link to the files that are already in the meeting, with all that the link left out."""
    inputs = [entry.replace(sha256=known.sha256) for entry, known in zip(review.inputs, held.inputs, strict=False)]
    review = review.replace(inputs=inputs, reviewed=held.reviewed, shapes=held.shapes)
    return written_up_as(held, review.put("log.id", review.log.id or held.log.id))


def _rejection(decision: Decision) -> Decision:
    """Return what a link carries of a decision: a rejection, as that fails a review, but never an approval."""
    return Decision(outcome="rejected") if decision.outcome == "rejected" else Decision()


def _document(review: Review) -> Document:
    document = review.model_dump(mode="json", exclude={*WRITTEN_UP, *MEASURED, "inputs"})
    document["decision"] = {"outcome": _rejection(review.decision).outcome}
    document["inputs"] = [entry.model_dump(mode="json", exclude_defaults=True) for entry in review.inputs]
    document["log"] = review.log.model_dump(mode="json", exclude={"carried"})
    return document


def _difference(now: Document, usual: Document) -> Document:
    """Return what has changed. Values are compared as text, since the order of a file's columns matters."""
    changes = {}
    for key, value in now.items():
        if json.dumps(value) != json.dumps(usual.get(key)):
            nested = isinstance(value, dict) and isinstance(usual.get(key), dict)
            changes[key] = _difference(value, usual[key]) if nested else value
    return changes


def _merged(usual: object, changes: object) -> object:
    if not (isinstance(usual, dict) and isinstance(changes, dict)):
        return changes
    return usual | {key: _merged(usual.get(key), value) for key, value in changes.items()}
