"""Questions that follow the verdict on singling out: how one person is found."""

import numpy as np
import pandas as pd

from riskcore.attacks.identify.known_points import drawn
from riskcore.attacks.identify.outcome import Identify
from riskcore.attacks.identify.truth import View
from riskcore.core.cache import cached
from riskcore.core.stats import Array
from riskcore.core.table import codes

CANDIDATES = 30


@cached
def _known_events(result: Identify) -> Array:
    return drawn(result.truth)


def events_of(result: Identify, person: int) -> tuple[Array, Array]:
    """Return a person's rows in the true traces, and in the release."""
    truth = result.truth
    owners = truth.views[0].owner[codes(result.release.table.subjects)]
    return np.flatnonzero(codes(truth.traces.subjects) == person), np.flatnonzero(owners == person)


def one_person(result: Identify, person: int) -> pd.DataFrame:
    """Return each known point: its `event` in the true traces, if it was `published`, and how many `others` still fit.

    `others` is NaN while no trace of the person's own fits any point.
    """
    truth = result.truth
    true, published = truth.events
    target = np.flatnonzero(truth.people == person)[0]
    known = _known_events(result)[target, : result.knowledge.facts.known_points]
    known = known[known >= 0]
    point, pseudonym = published.fitting(true.xyz[known], true.slot[known]).weight.nonzero()
    others = np.fmin.reduce([_others(view, person, point, pseudonym, len(known)) for view in truth.views])
    is_published = np.isin(np.arange(len(known)), point[truth.views[0].owner[pseudonym] == person])
    return pd.DataFrame({"event": known, "published": is_published, "others": others})


def _others(view: View, person: int, point: Array, pseudonym: Array, points: int) -> list[float]:
    """Count, after each point, other people's traces that fit every point which the person's most telling one fits."""
    traces, trace = np.unique(view.subject_of[pseudonym], return_inverse=True)
    fits = np.zeros((len(traces), points), bool)
    fits[trace, point] = True
    is_theirs = view.owner[traces] == person
    counts = []
    for known in range(1, points + 1):
        others = fits[~is_theirs, :known]
        alike = [others[:, fitted].all(axis=1).sum() for fitted in fits[is_theirs, :known] if fitted.any()]
        counts.append(min(alike, default=np.nan))
    return counts


def is_singled_out(result: Identify, person: int) -> bool:
    return bool(one_person(result, person)["others"].iloc[-1] == 0)


def examples(result: Identify) -> list[int]:
    """Return people to walk through: first the singled out, and of those, the ones who hold out longest."""

    def merit(person: int) -> tuple[bool, int, float]:
        others = one_person(result, person)["others"]
        return others.iloc[-1] == 0, (others > 0).sum(), others.fillna(0).iloc[0]

    return sorted(result.truth.people[:CANDIDATES].tolist(), key=merit, reverse=True)
