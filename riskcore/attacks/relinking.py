"""Join up pseudonyms that rotate. The adversary knows the release and its parameters, and nothing else."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.spatial import KDTree

from riskcore.core.cache import cached
from riskcore.core.clock import DAY_S, on_local_clock
from riskcore.core.compiled import kernel
from riskcore.core.geo import Grid
from riskcore.core.stats import Array, class_ids, first_of_each, generator, offsets
from riskcore.core.table import codes
from riskcore.core.threads import CORES, in_parallel
from riskcore.kinds.traces.anchors import SILENCE_S, places_of
from riskcore.kinds.traces.release import TraceRelease
from riskcore.kinds.traces.table import Traces

PLACE_M = 100
MOST_TRACES = 5000
NEAREST = 6  # cells that an event counts towards
ANYTIME = 0.3  # the part of likeness that ignores the time of day
NEWER = 5  # in its trace, a pseudonym weighs this many times the one before, so that a wrong join is soon forgotten
LEAST_LIKENESS = 0.05
LEAST_BID = 0.001
SLOT_S = 1800
OUTING_S = 3 * 3600
CHOICES = 16  # traces that a pseudonym tries before it starts its own
WORTH_THREADS = 50  # pseudonyms in one period
COMPARISONS = 20_000_000_000  # to stay within this, only the newest of a crowded cell's traces are compared
Profile = tuple[Array, Array, Array]  # where each pseudonym's entries start, and their column and weight


class Joins(NamedTuple):
    """Each pseudonym's joined trace."""

    trace_of: Array
    thorough: bool  # false if so many traces were passed over that an adversary with more time would do better


def _moments(traces: Traces) -> Array:
    """Return times that can be put in order. Window labels that are numbers sort as numbers."""
    if traces.window_names is None:
        return traces.time
    numbers = pd.to_numeric(traces.window_names, errors="coerce").to_numpy(float, na_value=np.nan)
    return traces.time if np.isnan(numbers).any() else np.asarray(numbers[traces.time])


def lifetimes(traces: Traces) -> tuple[Array, Array, Array]:
    """Return the subjects that have events, and when each is first and last seen."""
    subject = codes(traces.subjects)
    time = _moments(traces).astype(float)
    first = np.flatnonzero(np.diff(subject, prepend=-1))
    return subject[first], np.minimum.reduceat(time, first), np.maximum.reduceat(time, first)


def rotates(traces: Traces) -> bool:
    """Return whether, at some point well inside the data, the pseudonyms that live through it hold few events."""
    if not len(traces):
        return False
    subject, begin, end = lifetimes(traces)
    weight = np.bincount(codes(traces.subjects))[subject] / len(traces)
    order = np.argsort(np.concatenate([begin, end]), kind="stable")
    begun, ended = (np.cumsum(np.concatenate(step)[order]) for step in ([weight, 0 * weight], [0 * weight, weight]))
    inside = (ended >= 0.05) & (begun <= 0.95)
    return bool((begun - ended)[inside].min(initial=1) < 0.1)


@cached
def joins(release: TraceRelease) -> Joins | None:
    """Return how the release's pseudonyms are joined up, or None if they last."""
    if not len(release.rows):
        return None
    if release.controls.rotate == "never" and not rotates(release.source.table):
        return None
    return relink(release.table, release.reach_m)


def relinked(release: TraceRelease) -> Array | None:
    """Return the joined trace of each subject of the release."""
    result = joins(release)
    return result.trace_of if result else None


@cached
def pooled_joins(release: TraceRelease) -> Array | None:
    """Return the joins for scoring pairs. Where traces far outnumber a day's pseudonyms, short ones are pooled.

    Fragments are slow to score, and those of the same weeks look like a cohort. A pool keeps all their meetings.
    """
    trace_of = relinked(release)
    if trace_of is None:
        return None
    size = np.bincount(trace_of[codes(release.table.subjects)], minlength=trace_of.max() + 1)
    people = np.unique(lifetimes(release.table)[1] // DAY_S, return_counts=True)[1].max()
    if (size > 0).sum() <= max(MOST_TRACES, 2 * people):
        return trace_of
    usual = size.sum() / people
    pool = generator(0).integers(size[size < usual / 2].sum() // usual + 1, size=len(size))
    return class_ids(np.where(size[trace_of] < usual / 2, -1 - pool[trace_of], trace_of))


def joined(traces: Traces, trace_of: Array | None) -> Traces:
    """Return the traces with their pseudonyms joined up.

    Each joined trace takes the name and the household of one pseudonym, or wrong joins would chain households.
    """
    if trace_of is None:
        return traces
    subject = trace_of[codes(traces.subjects)]
    names = traces.subjects.categories[first_of_each(trace_of)]
    order = np.lexsort((traces.time, subject))
    households = None if traces.households is None else traces.households[order[first_of_each(subject[order])[subject]]]
    return replace(traces, subjects=pd.Categorical.from_codes(subject, names), households=households).take(order)


class Pseudonyms(NamedTuple):
    """The pseudonyms to join: when each begins and ends, where, and in which `period` it takes its turn."""

    begin: Array
    end: Array
    enters: Array
    leaves: Array
    period: Array
    near_m: float  # two places this far apart may be one
    pause: float  # the usual time between two fixes
    continuous: bool  # whether one begins where another ended


def _pseudonyms(traces: Traces, subject: Array, reach_m: float) -> Pseudonyms:
    """Return when and where each pseudonym begins and ends, and its period.

    Pseudonyms that follow on from each other, as those of GPS logs and of outings do, are taken as they come.

    Others are taken a day or a week at a time. Events of one window have no order, so they count as their mean.
    """
    _, begin, end = lifetimes(traces)
    time = _moments(traces)
    order = np.lexsort((time, subject))
    fix = np.flatnonzero(np.diff(subject, prepend=-1) | (np.diff(time[order], prepend=0) != 0))
    xyz = np.add.reduceat(places_of(traces).xyz[order], fix) / np.diff(fix, append=len(order))[:, None]
    near_m = 2 * (reach_m + PLACE_M)
    same = np.diff(subject[fix]) == 0
    pause = float(np.median(np.diff(time[order][fix])[same])) if same.any() else 1.0
    steady = (np.linalg.norm(np.diff(xyz, axis=0), axis=1)[same] <= near_m).sum() > len(fix) / 2
    steady &= len(order) / len(fix) >= pause / SILENCE_S
    enters = xyz[np.append(True, ~same)]
    leaves = xyz[np.append(~same, True)]
    lifetime = np.quantile(end - begin, 0.9)
    if steady or (traces.window_names is None and 0 < lifetime < OUTING_S):
        return Pseudonyms(begin, end, enters, leaves, begin // pause, float(near_m), pause, True)
    period = begin / max(lifetime, pause)
    if traces.window_names is None:
        day = on_local_clock(begin.astype(np.int64), traces.timezone) // DAY_S
        period = ((day + 3) // 7 if lifetime > DAY_S else day).astype(float)
    return Pseudonyms(begin, end, enters, leaves, period, float(near_m), pause, False)


def relink(traces: Traces, reach_m: float) -> Joins:
    """Join the pseudonyms up: in order of time, each continues the finished trace that it is most like."""
    present = lifetimes(traces)[0]
    subject = np.searchsorted(present, codes(traces.subjects))
    pseudonyms = _pseudonyms(traces, subject, reach_m)
    profiles = _profiles(traces, subject, reach_m, timed=not pseudonyms.continuous and traces.window_names is None)
    order = np.lexsort(
        (*pseudonyms.enters.T, pseudonyms.end, pseudonyms.begin, pseudonyms.period)
    )  # by place, so that no name settles a tie
    trace, passed_over = _follow(order, profiles, pseudonyms)
    trace_of = np.arange(len(traces.subjects.categories))
    trace_of[present] = -1 - trace  # apart from the numbers of the subjects who have no event
    return Joins(class_ids(trace_of), pseudonyms.continuous or passed_over < 0.1)


def _profiles(traces: Traces, subject: Array, reach_m: float, timed: bool) -> sparse.csr_array:
    """Return a row of length 1 for each pseudonym. Its columns are cells and, if `timed`, each cell at each half hour.

    An event counts towards the cells and half hours around it, as two masked visits to one place seldom share a cell.
    A published household counts as one more cell.
    """
    places = places_of(traces)
    blur_m = max(reach_m, PLACE_M)
    events = np.arange(len(traces))
    grid = Grid(1.2 * blur_m, places.geographic)
    centres = KDTree(grid.centres(np.unique(grid.cells(places))).xyz)
    away_m, cell = centres.query(places.xyz, NEAREST, distance_upper_bound=1.5 * blur_m, workers=CORES)
    near = np.isfinite(away_m)
    weight = np.exp(-((away_m[near] / (0.6 * blur_m)) ** 2) / 2)
    visits = sparse.csr_array((weight, cell[near], np.append(0, near.sum(axis=1).cumsum())), (len(events), centres.n))
    if traces.households is not None:
        rows = np.flatnonzero(traces.households.notna())
        shape = len(events), len(traces.households.categories)
        households = sparse.csr_array((np.ones(len(rows)), (rows, codes(traces.households)[rows])), shape)
        visits = sparse.hstack([visits, households], "csr")

    def summed(slots: int, slot: Array, share: Array) -> sparse.csr_array:
        """Return each pseudonym's visits by cell and slot, as a row of length 1.

        `slot` and `share` have a row for each slot that an event counts towards.
        """
        row, groups = pd.factorize((subject * slots + slot).ravel())
        sums = (sparse.csr_array((share.ravel(), (row, np.tile(events, len(slot))))) @ visits).tocoo()
        column = pd.factorize(sums.col.astype(np.int64) * slots + groups[sums.row] % slots)[0]
        profile = sparse.csr_array((np.sqrt(sums.data), (groups[sums.row] // slots, column)))
        profile.data /= (
            np.bincount(profile.indices, np.minimum(profile.data, 1))[profile.indices] ** 0.25
        )  # rare ones weigh more
        profile.data /= np.repeat(
            np.sqrt(np.add.reduceat(profile.data**2, profile.indptr[:-1])), np.diff(profile.indptr)
        )
        return profile

    anytime = summed(1, np.zeros((1, len(events)), int), np.ones((1, len(events))))
    if not timed:
        return anytime
    slot, late = np.divmod(on_local_clock(traces.time, traces.timezone) % DAY_S, SLOT_S)
    if np.ptp(slot) == 0:
        return anytime
    slots = DAY_S // SLOT_S
    by_time = summed(slots, np.stack([slot, (slot + 1) % slots]), np.stack([SLOT_S - late, late]) / SLOT_S)
    return sparse.hstack([anytime * ANYTIME**0.5, by_time * (1 - ANYTIME) ** 0.5], "csr")


class Followed(NamedTuple):
    """The traces so far, numbered as they began. Their profiles are listed by column, from `room` to `filled`."""

    room: Array
    filled: Array
    visitor: Array
    weight: Array
    length_sq: Array
    scale: Array  # what the latest pseudonym's weights were multiplied by
    latest: Array  # its end, period and last place


def _follow(order: Array, profiles: sparse.csr_array, pseudonyms: Pseudonyms) -> tuple[Array, float]:
    """Return each pseudonym's trace, and the share of comparisons that were passed over."""
    count = len(order)
    room = offsets(profiles.indices, profiles.shape[1])
    lists = np.zeros(room[-1], np.uint32), np.zeros(room[-1])
    so_far = Followed(room, room[:-1].copy(), *lists, np.zeros(count), np.ones(count), np.zeros((count, 5)))
    profile = profiles.indptr.astype(np.int64), profiles.indices.astype(np.int64), profiles.data
    most = max(COMPARISONS // (10 if pseudonyms.continuous else 1) // profiles.nnz, CHOICES)
    trace_of = np.full(count, -1)
    traces = 0
    tally = np.array([1, 0])
    edges = np.flatnonzero(np.diff(pseudonyms.period[order], prepend=np.nan, append=np.nan))
    done = 0
    for large in (*np.flatnonzero(np.diff(edges) >= WORTH_THREADS), len(edges) - 1):
        traces = _follow_small(
            so_far, traces, profile, most, pseudonyms, order, edges[done : large + 1], trace_of, tally
        )
        batch = order[edges[large] : edges[min(large + 1, len(edges) - 1)]]
        done = large + 1
        likeness, choice = _no_choices(len(batch))
        compare = partial(_compare, so_far, traces, profile, most, pseudonyms, batch, likeness, choice)
        tally += np.sum(in_parallel(compare, np.arange(len(batch))), axis=0)
        traces = _extend(so_far, traces, profile, most, pseudonyms, batch, _auction(likeness, choice, traces), trace_of)
    return trace_of, tally[1] / tally[0]


@kernel
def _no_choices(rows: int) -> tuple[Array, Array]:
    return np.full((rows, CHOICES), LEAST_LIKENESS), np.zeros((rows, CHOICES), np.int64)


@kernel
def _follow_small(
    so_far: Followed,
    traces: int,
    profile: Profile,
    most: int,
    pseudonyms: Pseudonyms,
    order: Array,
    edges: Array,
    trace_of: Array,
    tally: Array,
) -> int:
    """Take `_follow`'s steps for a run of small periods, of which a GPS log has one for nearly every pseudonym."""
    for period in range(len(edges) - 1):
        batch = order[edges[period] : edges[period + 1]]
        likeness, choice = _no_choices(len(batch))
        listed, passed_over = _compare(
            so_far, traces, profile, most, pseudonyms, batch, likeness, choice, np.arange(len(batch))
        )
        tally[0] += listed
        tally[1] += passed_over
        traces = _extend(so_far, traces, profile, most, pseudonyms, batch, _auction(likeness, choice, traces), trace_of)
    return traces


@kernel
def _compare(
    so_far: Followed,
    traces: int,
    profile: Profile,
    most: int,
    pseudonyms: Pseudonyms,
    batch: Array,
    likeness: Array,
    choice: Array,
    rows: Array,
) -> tuple[int, int]:
    """Fill in these rows' likeliest traces. Return how many entries were listed, and how many were passed over.

    Likeness is the cosine of two profiles. It rises for a pseudonym that begins where a continuous trace ended, and
    when; otherwise it falls with each period that the trace has missed.
    """
    room, filled, visitor, weight, length_sq, _, latest = so_far
    starts, columns, weights = profile
    overlap = np.zeros(traces)
    met = np.empty(traces + 1, np.uint32)
    length = np.sqrt(length_sq[:traces])
    listed = passed_over = 0
    for row in rows:
        pseudonym = batch[row]
        met_count = np.uint64(0)
        weakest = 0
        bar = LEAST_LIKENESS
        for at in range(starts[pseudonym], starts[pseudonym + 1]):
            oldest = room[columns[at]]
            newest = filled[columns[at]]
            column_weight = weights[at]
            first = max(oldest, newest - most)
            listed = listed + newest - oldest
            passed_over = passed_over + first - oldest
            for entry in range(np.uint64(first), np.uint64(newest)):  # unsigned indices need no wrapping
                trace = visitor[entry]
                met[met_count] = trace  # kept only if it is new, so that the loop has no branch
                met_count += np.uint64(overlap[trace] == 0)
                overlap[trace] += column_weight * weight[entry]
        x, y, z = pseudonyms.enters[pseudonym]
        begin = pseudonyms.begin[pseudonym]
        period = pseudonyms.period[pseudonym]
        for trace in met[:met_count]:
            score = overlap[trace] / length[trace]
            overlap[trace] = 0
            if pseudonyms.continuous:
                away_sq = (x - latest[trace, 2]) ** 2 + (y - latest[trace, 3]) ** 2 + (z - latest[trace, 4]) ** 2
                score += (1 + (begin - latest[trace, 0] <= 2 * pseudonyms.pause)) / (
                    1 + away_sq / pseudonyms.near_m**2
                ) ** 2
            elif score > bar:
                score *= 2 / (1 + period - latest[trace, 1])
            if score > bar and latest[trace, 0] <= begin:
                likeness[row, weakest] = score
                choice[row, weakest] = trace
                weakest = likeness[row].argmin()
                bar = likeness[row, weakest]
    return listed, passed_over


@kernel
def _extend(
    so_far: Followed,
    traces: int,
    profile: Profile,
    most: int,
    pseudonyms: Pseudonyms,
    batch: Array,
    won: Array,
    trace_of: Array,
) -> int:
    """Add each pseudonym to the trace that it `won`, or to a new one. Return how many traces there then are."""
    room, filled, visitor, weight, length_sq, scale, latest = so_far
    starts, columns, weights = profile
    for row, pseudonym in enumerate(batch):
        trace = traces if won[row] < 0 else won[row]
        trace_of[pseudonym] = trace
        traces = traces + (won[row] < 0)
        scale[trace] = scale[trace] * NEWER
        latest[trace, 0], latest[trace, 1] = pseudonyms.end[pseudonym], pseudonyms.period[pseudonym]
        latest[trace, 2], latest[trace, 3], latest[trace, 4] = pseudonyms.leaves[pseudonym]
        for at in range(starts[pseudonym], starts[pseudonym + 1]):
            column = columns[at]
            column_weight = weights[at] * scale[trace]
            entry = filled[column] if won[row] < 0 else max(room[column], filled[column] - most)
            while entry < filled[column] and visitor[entry] != trace:
                entry += 1
            visitor[entry] = trace
            filled[column] = max(filled[column], entry + 1)
            length_sq[trace] += column_weight * (2 * weight[entry] + column_weight)
            weight[entry] += column_weight
        if scale[trace] > 1e100:  # or it would overflow. No weight may fall to 0, which marks a trace as not met
            for entry in range(len(weight)):
                weight[entry] = max(weight[entry] / scale[visitor[entry]], 1e-100)
            for other in range(traces):
                length_sq[other] = length_sq[other] / scale[other] ** 2
                scale[other] = 1
    return traces


@kernel
def _auction(likeness: Array, choice: Array, traces: int) -> Array:
    """Give each row one of its choices, or -1, so that the total likeness is all but the greatest."""
    price = np.zeros(traces + 1)
    holder = np.full(traces + 1, -1)
    won = np.full(len(choice), -1)
    for newcomer in range(len(choice)):
        row = newcomer
        while row >= 0:
            best = LEAST_LIKENESS
            second = LEAST_LIKENESS
            wanted = -1
            for pick in range(CHOICES):
                worth = likeness[row, pick] - price[choice[row, pick]]
                if worth > best:
                    second = best
                    best = worth
                    wanted = choice[row, pick]
                elif worth > second:
                    second = worth
            won[row] = wanted
            if wanted < 0:
                break
            price[wanted] += best - second + LEAST_BID
            outbid = holder[wanted]
            holder[wanted] = row
            row = outbid
    return won
