"""The adversary knows where a person lives and works, and looks for the trace that belongs to both addresses."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from riskcore.attacks.identify.fitting import Events
from riskcore.attacks.identify.truth import Truth, View
from riskcore.core.cache import cached
from riskcore.core.clock import on_local_clock
from riskcore.core.compiled import in_parallel
from riskcore.core.geo import at_main_place
from riskcore.core.stats import Array, generator
from riskcore.core.table import codes
from riskcore.kinds.traces.anchors import at_home_and_work, at_night, beside_silence, in_working_hours, places_of
from riskcore.kinds.traces.table import Traces
from riskcore.protect.source import Source

PLACE_M, APPROACH_M = 100, 300
FEWEST_DAYS = 2
NEAREST, CHUNK = 32, 50
MOST_PAIRS, FEWEST_PEOPLE = 8_000_000, 300  # among very many pseudonyms, fewer people are tried
LONGEST_TIMED_MIN = 360  # longer windows don't tell night from day


@dataclass(frozen=True)
class Found:
    """Shares of the `people` who have both addresses."""

    people: int
    singled_out: float
    guessed: float


def home_and_work(truth: Truth) -> Found | None:
    """The best of several ways to score a trace, each at its best tolerance. None if nobody has both addresses."""
    if truth.traces.window_names is not None:
        return None
    people, known = addresses(truth)
    if not len(people):
        return None
    singled_out = guessed = 0.0
    for view in truth.views:
        for own, rival in _ways(truth, view, people, known):
            # A tolerance singles out those whose own trace is within it, and nobody else's.
            own, rival = np.sort(own[own < rival]), np.sort(rival[own < rival])
            alone = np.searchsorted(own, own, "right") - np.searchsorted(rival, own, "right")
            singled_out, guessed = max(singled_out, alone.max(initial=0)), max(guessed, len(own))
    return Found(len(people), float(singled_out / len(people)), guessed / len(people))


def addresses(truth: Truth) -> tuple[Array, Array]:
    """The people attacked who have both, and their home and workplace side by side.

    An address that was read off masked traces is moved by its likely error, or its own trace would fit exactly.
    """
    noise_m = 0 if truth.exact else truth.release.reach_m
    known, events = _addresses(truth.release.source, truth.traces, noise_m + PLACE_M)
    known = known + generator(truth.seed, 7, 3).normal(0, noise_m / 2, known.shape) / np.sqrt(events)
    people = truth.people[~np.isnan(known[truth.people]).any(axis=1)]
    people = people[: max(MOST_PAIRS // len(truth.views[0].owner), FEWEST_PEOPLE)]
    return people, known[people]


@cached
def _addresses(_: Source[Any], traces: Traces, spread_m: float) -> tuple[Array, Array]:
    home, work = at_home_and_work(traces, spread_m, FEWEST_DAYS)
    return _means(traces, np.flatnonzero(home), np.flatnonzero(work))


def _means(traces: Traces, home: Array, work: Array) -> tuple[Array, Array]:
    """Each subject's mean position over two sets of rows, or NaN, and how many rows each coordinate rests on."""
    subject, xyz, count = codes(traces.subjects), places_of(traces).xyz, len(traces.subjects.categories)
    sums = [np.bincount(subject[rows], xyz[rows, axis], count) for rows in (home, work) for axis in range(3)]
    events = np.repeat([np.bincount(subject[rows], minlength=count) for rows in (home, work)], 3, axis=0)
    events = np.where(events > 0, events, np.nan)
    return (sums / events).T, events.T


def estimates(traces: Traces, reach_m: float, timed: bool) -> Array:
    """Each subject's main place at night and in working hours or, unless `timed`, its two main places."""
    subject, places, local_s = codes(traces.subjects), places_of(traces), on_local_clock(traces.time, traces.timezone)

    def main_place(during: Array) -> Array:
        rows = np.flatnonzero(during)
        return np.asarray(rows[at_main_place(subject[rows], places[rows], reach_m + PLACE_M)])

    if timed:
        return _means(traces, main_place(at_night(local_s)), main_place(in_working_hours(local_s)))[0]
    elsewhere = np.ones(len(traces), bool)
    elsewhere[first := main_place(elsewhere)] = False
    return _means(traces, first, main_place(elsewhere))[0]


def _ways(truth: Truth, view: View, people: Array, known: Array) -> Iterator[tuple[Array, Array]]:
    """For each way to score a trace, the best score of the person's own traces and of the others'. Lower is better."""
    reach_m, timed = truth.release.reach_m, truth.release.controls.blur.window_min <= LONGEST_TIMED_MIN
    yield _by_averages(view, people, known, reach_m, timed)
    yield from _by_visits(view, people, known, reach_m)
    ends = np.flatnonzero(beside_silence(view.traces))
    if len(ends) < 0.8 * len(view.traces):  # trips still begin and end near a place that was removed
        yield _by_averages(replace(view, traces=view.traces.take(ends)), people, known, reach_m + APPROACH_M, False)


def _by_averages(view: View, people: Array, known: Array, reach_m: float, timed: bool) -> tuple[Array, Array]:
    """By how far a trace's two averaged places are from the addresses."""
    places, owner = estimates(view.traces, reach_m, timed), view.owner
    if not timed:
        places, owner = np.vstack([places, np.roll(places, 3, axis=1)]), np.tile(owner, 2)
    both = ~np.isnan(places).any(axis=1)
    away_m, found = KDTree(places[both]).query(known, NEAREST, distance_upper_bound=2 * (reach_m + APPROACH_M))
    away_m, own = away_m.round(2), np.append(owner[both], -1)[found] == people[:, None]
    return np.where(own, away_m, np.inf).min(axis=1), np.where(own, np.inf, away_m).min(axis=1)


def _by_visits(view: View, people: Array, known: Array, mask_m: float) -> Iterator[tuple[Array, Array]]:
    """By how much of a trace is near both addresses, and then by how well those events centre on them."""
    subject, xyz, reach_m = codes(view.traces.subjects), places_of(view.traces).xyz, mask_m + APPROACH_M
    axis, size = xyz[:: 1 + len(xyz) // 1000].std(axis=0).argsort()[1], np.bincount(subject)
    events = Events(subject, len(view.owner), xyz, xyz[:, axis] // reach_m, reach_m)  # its slots are bands of the map
    best = np.full((2, 2, len(people)), np.inf)

    def score(some: Array) -> None:
        for rows in np.array_split(some, 1 + len(some) // CHUNK):
            places = np.hsplit(known[rows], 2)
            home, work = (events.fitting(at, at[:, [axis]] // reach_m + [-1, 0, 1], _fading) for at in places)
            visits = home.weight.multiply(work.weight)
            centred = home.centred(mask_m).multiply(work.centred(mask_m)).multiply(visits)
            visits.data /= size[visits.indices]
            for way, both in enumerate((visits.tocoo(), centred.tocoo())):
                rival = view.owner[both.col] != people[rows[both.row]]
                np.minimum.at(best[way], (rival.astype(int), rows[both.row]), -np.log(both.data).round(9))

    in_parallel(score, np.arange(len(people)))
    yield from ((own, rival) for own, rival in best)


def _fading(share_of_reach: Array) -> Array:
    return np.exp(-2 * share_of_reach**2)
