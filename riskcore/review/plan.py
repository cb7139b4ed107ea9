"""What a review's settings say about each dataset, before any file is read."""

from typing import Any

from riskcore.attacks import ATTACKS
from riskcore.attacks.outcome import Outcome
from riskcore.review.file import Review
from riskcore.settings import ZONED, Controls, Dataset

DRAWS = 4


def attacks_on(review: Review, dataset: Dataset) -> list[type[Outcome[Any]]]:
    return [kind for kind in ATTACKS if kind.form == review.controls.form(dataset)]


def attack_key(kind: type[Outcome[Any]], dataset: Dataset) -> str:
    """Return an attack's key in the JSON. It can meet two datasets, such as trips and traces that were cut up."""
    return kind.key if dataset == kind.form else f"{kind.key}_of_{dataset}"


def is_masked(review: Review, dataset: Dataset) -> bool:
    """Whether an export moves this dataset's positions at random."""
    if review.controls.form(dataset) in ("ledger", "counts") or dataset in review.finished:
        return False
    labelled = any(entry.layout.one(role) for entry in review.of(dataset) for role in ("zone", "start_zone", "cell"))
    return not labelled and review.controls.get(dataset).places not in ZONED


def is_totals(review: Review, dataset: Dataset) -> bool:
    """Whether this dataset is published as sums, and not as rows."""
    if dataset == "ledger":
        return review.controls.ledger.pseudonyms == "totals"
    return review.controls.form(dataset) == "counts"


def is_noisy(review: Review, dataset: Dataset) -> bool:
    """Whether this dataset is published under differential privacy."""
    return is_totals(review, dataset) and review.controls.get(dataset).counts.epsilon is not None


def controls_of(review: Review, dataset: Dataset) -> Controls:
    """Return the controls that bear on this dataset, with all others at their defaults."""
    own = Controls().put(dataset, review.controls.get(dataset))
    return own if dataset == "ledger" or is_totals(review, dataset) else own.replace(blur=review.controls.blur)


def seeded_draws(review: Review, dataset: Dataset) -> range:
    """Return the draws of the mask that every export is also judged on, so that trying again can't help."""
    return range(review.seed, review.seed + (DRAWS if is_masked(review, dataset) else 1))


def as_exported(review: Review) -> Review:
    """Return the review as an export applies it: a ledger is always written in the stated bands and periods."""
    return review.replace(finished=[name for name in review.finished if name != "ledger"])
