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
LONGEST, LONGEST_UNPACKED = 8000, 2**20
TOO_LONG, OF_AN_EXPORT = "too-long", "of-an-export"
NO_LINK = {TOO_LONG: "This review has too many columns for a link.", OF_AN_EXPORT: "An export's review has no link."}
Document = dict[str, Any]


def address(review: Review, sample: Review) -> dict[str, str]:
    if review.origin:
        return {"review": OF_AN_EXPORT}
    public = {entry.key for entry in sample.inputs}
    review = review.replace(inputs=[one if one.key in public else one.replace(sha256="") for one in review.inputs])
    packed_as = "changes" if any(entry.key in public for entry in review.inputs) else "review"
    then, now, named = _document(sample if packed_as == "changes" else Review()), _document(review), {}
    for name, path in PATHS.items():
        *parents, last = path.split(".")
        own, usual = (reduce(dict.__getitem__, parents, document) for document in (now, then))
        if own[last] not in (usual[last], None):
            named[name], own[last] = str(own[last]).removesuffix(".0"), usual[last]
    if (rest := _difference(now, then)) or packed_as == "review":
        text = json.dumps(rest, separators=(",", ":"))
        packed = base64.urlsafe_b64encode(zlib.compress(text.encode(), 9)).decode().rstrip("=")
        named[packed_as] = packed if len(packed) <= LONGEST and len(text) < LONGEST_UNPACKED else TOO_LONG
    return named


def is_link(parameters: Mapping[str, str]) -> bool:
    return not parameters.keys().isdisjoint([*PATHS, *OF_EVERY_DATASET, "changes", "review"])


def read(parameters: Mapping[str, str], sample: Review) -> tuple[Review, str | None]:
    """The review, and what was wrong with the link. A damaged one gives an empty review, and never the sample."""
    review = usual = Review() if "review" in parameters else sample
    problems = []
    if (packed := parameters.get("review", parameters.get("changes"))) in NO_LINK:
        return Review(), f"{NO_LINK[str(packed)]} Ask for its review file, and open that."
    if packed is not None:
        try:
            text = zlib.decompressobj().decompress(base64.urlsafe_b64decode(packed + "=="), LONGEST_UNPACKED)
            changes = migrations.with_present_keys(json.loads(text))
            review = Review.model_validate(_merged(_document(review), changes))
        except (ValueError, zlib.error, RecursionError, AttributeError, TypeError):
            return Review(), "This link is cut short or damaged, so there is no verdict. Ask for it again."
        review = written_up_as(usual, review)
    parameters = _for_each_dataset(parameters)
    for name in (name for name in PATHS if name in parameters):
        try:
            review = review.put(PATHS[name], parameters[name])
        except InputError as error:
            problems.append(f"The link's “{name}” was not used. {error}")
    return review, " ".join(problems) or None


def _for_each_dataset(parameters: Mapping[str, str]) -> dict[str, str]:
    shared = [name for name in OF_EVERY_DATASET if name in parameters]
    own = {f"{name}_{dataset}": parameters[name] for name in shared for dataset in migrations.SHARED_THE_BLUR}
    return own | dict(parameters)


def written_up_as(other: Review, review: Review) -> Review:
    """A review from a link, with what links leave out taken from another."""
    rejected = {"decision": _rejection(review.decision)} if review.decision.outcome == "rejected" else {}
    return review.replace(**{name: other.get(name) for name in WRITTEN_UP} | rejected)


def on_the_files_of(held: Review, review: Review) -> Review:
    """Return a review from a link to the files that are already in the meeting, with all that the link left out."""
    inputs = [entry.replace(sha256=its.sha256) for entry, its in zip(review.inputs, held.inputs, strict=False)]
    review = review.replace(inputs=inputs, reviewed=held.reviewed, shapes=held.shapes)
    return written_up_as(held, review.put("log.id", review.log.id or held.log.id))


def _rejection(decision: Decision) -> Decision:
    """A rejection fails a review, so it travels. An approval is only ever in a review file."""
    return Decision(outcome="rejected") if decision.outcome == "rejected" else Decision()


def _document(review: Review) -> Document:
    document = review.model_dump(mode="json", exclude={*WRITTEN_UP, *MEASURED, "inputs"})
    document["decision"] = {"outcome": _rejection(review.decision).outcome}
    document["inputs"] = [entry.model_dump(mode="json", exclude_defaults=True) for entry in review.inputs]
    document["log"] = review.log.model_dump(mode="json", exclude={"carried"})
    return document


def _difference(now: Document, then: Document) -> Document:
    changed = {key: value for key, value in now.items() if json.dumps(value) != json.dumps(then.get(key))}
    return {
        key: _difference(value, then[key]) if isinstance(value, dict) and isinstance(then.get(key), dict) else value
        for key, value in changed.items()
    }


def _merged(then: Any, changes: Any) -> Any:
    if not (isinstance(then, dict) and isinstance(changes, dict)):
        return changes
    return then | {key: _merged(then.get(key), value) for key, value in changes.items()}
