"""Adversaries who do more than count. Each names one record for some targets, and is scored on those claims."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from riskcore.attacks.join.candidates import Candidates, Matcher
from riskcore.core.geo import at_main_place
from riskcore.core.masks import MASKS
from riskcore.core.settings import Blur
from riskcore.core.stats import Array, class_ids, first_of_each
from riskcore.kinds.points.table import Points

BEST_GUESS = "Giving each record to one person"
HEADINGS = {"attack": "Attack", "named": "Names someone %", "correct": "Names them rightly %"}


@dataclass(frozen=True)
class Stronger:
    """The shares of all targets that an attack names, and names rightly (None without the truth)."""

    attack: str
    named: float
    correct: float | None


def scored(attack: str, named: Array, right: Array, has_truth: bool) -> Stronger:
    """Return the result of an attack, given which targets it names and the chance that it is right for each."""
    return Stronger(attack, float(named.mean()), float((named * right).mean()) if has_truth else None)


def from_counts(attack: str, counts: Candidates, has_truth: bool) -> Stronger:
    """Return the result of naming each target that has one candidate at the last step."""
    return scored(attack, counts.candidates[:, -1] == 1, counts.own[:, -1], has_truth)


def can_average(records: Points, blur: Blur) -> bool:
    """Return whether some people have several points, each moved at random."""
    return bool(np.bincount(records.people).max(initial=0) > 1 and MASKS[blur.mask].scatter)


def by_averaging(records: Points, targets: Points, known: Sequence[str], blur: Blur, truth: Array | None) -> Candidates:
    """Return the candidates of an adversary who matches on each pseudonym's mean position.

    The mean of a pseudonym's n points at its main place is √n times closer to the truth than one of them.
    """
    rows = np.flatnonzero(at_main_place(records.people, records.positions, blur.reach_m * 1.5 + 50))
    person = class_ids(records.people[rows])
    means = records.positions[rows].means(person)
    reach_m = np.minimum(3.5 * MASKS[blur.mask].spread * blur.radius_m / np.sqrt(np.bincount(person)), blur.reach_m)
    averaged = replace(records.take(rows), positions=means[person])
    distinct = first_of_each(class_ids(person, *(averaged.attributes[name].factorize()[0] for name in known)))
    return Matcher(averaged.take(distinct), targets, known, reach_m[person[distinct]]).count(truth)
