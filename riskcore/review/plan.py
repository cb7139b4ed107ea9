"""What a review's settings say about each dataset, before any file is read."""

from typing import Any

from riskcore.attacks import ATTACKS
from riskcore.attacks.outcome import Outcome
from riskcore.kinds import KINDS, Controls, Dataset
from riskcore.review.file import Review

DRAWS = 4


def attacks_on(review: Review, dataset: Dataset) -> list[type[Outcome[Any]]]:
    return [kind for kind in ATTACKS if kind.form == review.controls.form(dataset)]


def attack_key(kind: type[Outcome[Any]], dataset: Dataset) -> str:
    """Return an attack's key in the JSON. It can meet two datasets, such as trips and traces that were cut up."""
    return kind.key if dataset == kind.form else f"{kind.key}_of_{dataset}"


def is_masked(review: Review, dataset: Dataset) -> bool:
    """Whether an export moves this dataset's positions at random."""
    labelled = any(entry.layout.one(role) for entry in review.of(dataset) for role in ("zone", "start_zone", "cell"))
    return review.controls.of(dataset).moves_positions and not labelled and dataset not in review.finished


def controls_of(review: Review, dataset: Dataset) -> Controls:
    """Return the controls that bear on this dataset, with all others at their defaults."""
    return Controls().put(dataset, review.controls.of(dataset).in_force())


def seeded_draws(review: Review, dataset: Dataset) -> range:
    """Return the draws of the mask that every export is also judged on, so that trying again can't help."""
    return range(review.seed, review.seed + (DRAWS if is_masked(review, dataset) else 1))


def as_exported(review: Review) -> Review:
    """Return the review as an export applies it, with some kinds of finished file taken as source data."""
    return review.replace(finished=[name for name in review.finished if not KINDS[name].is_always_rewritten])
