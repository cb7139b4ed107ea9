"""The adversary knows where a person lives and works, and looks for the trace that belongs to both addresses."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from riskcore.attacks.identify.fitting import Events
from riskcore.attacks.identify.truth import Success, Truth, View
from riskcore.core.cache import cached
from riskcore.core.clock import on_local_clock
from riskcore.core.geo import at_main_place
from riskcore.core.stats import Array, generator
from riskcore.core.table import codes
from riskcore.core.threads import in_parallel
from riskcore.kinds.traces.anchors import at_home_and_work, at_night, beside_silence, in_working_hours, places_of
from riskcore.kinds.traces.table import Traces
from riskcore.protect.source import Source

PLACE_M = 100
APPROACH_M = 300
FEWEST_DAYS = 2
NEAREST = 32
CHUNK = 50
MOST_PAIRS = 8_000_000  # among very many pseudonyms, fewer people are tried
FEWEST_PEOPLE = 300
LONGEST_TIMED_MIN = 360  # longer windows don't tell night from day


def home_and_work(truth: Truth) -> Success | None:
    """Return the best of several ways to score a trace, each at its best tolerance. None if nobody has both."""
    if truth.traces.window_names is not None:
        return None
    people, known = addresses(truth)
    if not len(people):
        return None
    singled_out = guessed = np.zeros(len(people), bool)
    for view in truth.views:
        for own, rival in _ways(truth, view, people, known):
            singled_out = max(singled_out, _alone_at_best_tolerance(own, rival), key=np.count_nonzero)
            guessed = max(guessed, own < rival, key=np.count_nonzero)
    return Success(people, singled_out, guessed.astype(float))


def _alone_at_best_tolerance(own: Array, rival: Array) -> Array:
    """Mark those whose own trace is within the tolerance and nobody else's is, at the one that marks most."""
    ahead = own < rival
    if not ahead.any():
        return ahead
    tolerances = np.sort(own[ahead])
    alone = np.searchsorted(tolerances, tolerances, "right") - np.searchsorted(
        np.sort(rival[ahead]), tolerances, "right"
    )
    best = tolerances[alone.argmax()]
    return np.asarray((own <= best) & (best < rival))


def addresses(truth: Truth) -> tuple[Array, Array]:
    """Return the people attacked who have both, and their home and workplace side by side.

    An address that was read off masked traces is moved by its likely error, or its own trace would fit exactly.
    """
    noise_m = 0 if truth.exact else truth.release.reach_m
    known, events = _addresses(truth.release.source, truth.traces, noise_m + PLACE_M)
    known = known + generator(truth.seed, 7, 3).normal(0, noise_m / 2, known.shape) / np.sqrt(events)
    people = truth.people[~np.isnan(known[truth.people]).any(axis=1)]
    people = people[: max(MOST_PAIRS // len(truth.views[0].owner), FEWEST_PEOPLE)]
    return people, known[people]


@cached
def _addresses(_: Source[Traces], traces: Traces, spread_m: float) -> tuple[Array, Array]:
    """Return each subject's home and workplace, and how many events each coordinate rests on."""
    home, work = at_home_and_work(traces, spread_m, FEWEST_DAYS)
    return _means(traces, np.flatnonzero(home), np.flatnonzero(work))


def _means(traces: Traces, home: Array, work: Array) -> tuple[Array, Array]:
    """Return each subject's mean position over two sets of rows, or NaN, and how many rows each coordinate rests on."""
    subject = codes(traces.subjects)
    xyz = places_of(traces).xyz
    count = len(traces.subjects.categories)
    sums = [np.bincount(subject[rows], xyz[rows, axis], count) for rows in (home, work) for axis in range(3)]
    events = np.repeat([np.bincount(subject[rows], minlength=count) for rows in (home, work)], 3, axis=0)
    events = np.where(events > 0, events, np.nan)
    return (sums / events).T, events.T


def estimates(traces: Traces, reach_m: float, timed: bool) -> Array:
    """Return each subject's main place at night and in working hours or, unless `timed`, its two main places."""
    subject = codes(traces.subjects)
    places = places_of(traces)
    local_s = on_local_clock(traces.time, traces.timezone)

    def main_place(during: Array) -> Array:
        rows = np.flatnonzero(during)
        return np.asarray(rows[at_main_place(subject[rows], places[rows], reach_m + PLACE_M)])

    if timed:
        return _means(traces, main_place(at_night(local_s)), main_place(in_working_hours(local_s)))[0]
    elsewhere = np.ones(len(traces), bool)
    first = main_place(elsewhere)
    elsewhere[first] = False
    return _means(traces, first, main_place(elsewhere))[0]


def _ways(truth: Truth, view: View, people: Array, known: Array) -> Iterator[tuple[Array, Array]]:
    """Yield, for each way to score a trace, the best score of the person's own traces and of the others'.

    Lower is better.
    """
    reach_m = truth.release.reach_m
    timed = truth.release.controls.blur.window_min <= LONGEST_TIMED_MIN
    yield _by_averages(view, people, known, reach_m, timed)
    yield from _by_visits(view, people, known, reach_m)
    ends = np.flatnonzero(beside_silence(view.traces))
    if len(ends) < 0.8 * len(view.traces):  # trips still begin and end near a place that was removed
        yield _by_averages(replace(view, traces=view.traces.take(ends)), people, known, reach_m + APPROACH_M, False)


def _by_averages(view: View, people: Array, known: Array, reach_m: float, timed: bool) -> tuple[Array, Array]:
    """Score a trace by how far its two averaged places are from the addresses."""
    places = estimates(view.traces, reach_m, timed)
    owner = view.owner
    if not timed:
        places = np.vstack([places, np.roll(places, 3, axis=1)])
        owner = np.tile(owner, 2)
    both = ~np.isnan(places).any(axis=1)
    away_m, nearest = KDTree(places[both]).query(known, NEAREST, distance_upper_bound=2 * (reach_m + APPROACH_M))
    away_m = away_m.round(2)
    own = np.append(owner[both], -1)[nearest] == people[:, None]
    return np.where(own, away_m, np.inf).min(axis=1), np.where(own, np.inf, away_m).min(axis=1)


def _by_visits(view: View, people: Array, known: Array, mask_m: float) -> Iterator[tuple[Array, Array]]:
    """Score a trace by how much of it is near both addresses, and then by how well those events centre on them."""
    subject = codes(view.traces.subjects)
    xyz = places_of(view.traces).xyz
    reach_m = mask_m + APPROACH_M
    axis = xyz[:: 1 + len(xyz) // 1000].std(axis=0).argsort()[1]
    events_of = np.bincount(subject)
    events = Events(subject, len(view.owner), xyz, xyz[:, axis] // reach_m, reach_m)  # its slots are bands of the map
    best = np.full((2, 2, len(people)), np.inf)

    def score(batch: Array) -> None:
        for rows in np.array_split(batch, 1 + len(batch) // CHUNK):
            places = np.hsplit(known[rows], 2)
            home, work = (events.fitting(at, at[:, [axis]] // reach_m + [-1, 0, 1], _fading) for at in places)
            visits = home.weight.multiply(work.weight)
            centred = home.centred(mask_m).multiply(work.centred(mask_m)).multiply(visits)
            visits.data /= events_of[visits.indices]
            for way, both in enumerate((visits.tocoo(), centred.tocoo())):
                rival = view.owner[both.col] != people[rows[both.row]]
                np.minimum.at(best[way], (rival.astype(int), rows[both.row]), -np.log(both.data).round(9))

    in_parallel(score, np.arange(len(people)))
    yield from ((own, rival) for own, rival in best)


def _fading(share_of_reach: Array) -> Array:
    """Return the weight of an event that lies so far from an address."""
    return np.exp(-2 * share_of_reach**2)
