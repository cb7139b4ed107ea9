"""What a review's settings say about each dataset: which attacks it faces, and on which draws of the mask."""

import datetime
from typing import Any

from riskcore.attacks import ATTACKS
from riskcore.attacks.outcome import Outcome
from riskcore.io.parts import Input
from riskcore.kinds import KINDS, Controls, Dataset, Form
from riskcore.review.file import Review
from riskcore.review.workspace import Workspace

DRAWS = 4


def attacks_on(review: Review, dataset: Dataset) -> list[type[Outcome[Any]]]:
    """Return the attacks that the dataset faces in the form that it is published in."""
    return attacks_of_form(review.controls.form(dataset))


def attacks_of_form(form: Form) -> list[type[Outcome[Any]]]:
    return [kind for kind in ATTACKS if kind.form == form]


def first_outcome(review: Review, workspace: Workspace, dataset: Dataset, seed: int | None = None) -> Outcome[Any]:
    """Return the first attack on the dataset, for what all its attacks share, such as the release."""
    return workspace.outcome(review, attacks_on(review, dataset)[0], seed, dataset)


def attack_key(kind: type[Outcome[Any]], dataset: Dataset) -> str:
    """Return an attack's key in the JSON. It can meet two datasets, such as trips and traces that were cut up."""
    return kind.key if dataset == kind.form else f"{kind.key}_of_{dataset}"


def is_masked(review: Review, dataset: Dataset) -> bool:
    """Return whether an export moves this dataset's positions at random."""
    labelled = any(entry.layout.one(role) for entry in review.of(dataset) for role in ("zone", "start_zone", "cell"))
    return review.controls.of(dataset).moves_positions and not labelled and dataset not in review.finished


def controls_of(review: Review, dataset: Dataset) -> Controls:
    """Return the controls that bear on this dataset, with all others at their defaults."""
    return Controls().put(dataset, review.controls.of(dataset).in_force())


def between_days(
    controls: Controls, dataset: Dataset, first_day: datetime.date | None, last_day: datetime.date | None
) -> Controls:
    """Return the controls with the dataset counted between these days."""
    chosen = controls.of(dataset)
    return controls.put(dataset, chosen.replace(counts=chosen.counts.replace(first_day=first_day, last_day=last_day)))


def seeded_draws(review: Review, dataset: Dataset) -> range:
    """Return the draws of the mask that every export is also judged on, so that trying again can't help."""
    return range(review.seed, review.seed + (DRAWS if is_masked(review, dataset) else 1))


def as_exported(review: Review) -> Review:
    """Return the review as an export applies it, with some kinds of finished file taken as source data."""
    return review.replace(finished=[name for name in review.finished if not KINDS[name].is_always_rewritten])


def as_searched(before: Review, after: Review) -> Review:
    """Return a review that has taken a search's controls.

    A finished file that they alter, or that holds columns which an export leaves out, is then judged as its export.
    """
    if before.origin:
        return after

    def is_reworked(entry: Input) -> bool:
        if entry.slot not in after.finished:
            return False
        is_altered = after.controls.of(entry.slot) != before.controls.of(entry.slot)
        return entry.reworked or is_altered or bool(entry.layout.all("withhold") or entry.layout.all("id"))

    inputs = [entry.replace(reworked=is_reworked(entry)) for entry in after.inputs]
    return as_exported(after.replace(inputs=inputs))
