"""Observed against expected encounters for every pair that met, one subject at a time.

Working memory is a few numbers per subject, so a crowd of thousands costs time and not space.
"""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from riskcore.attacks.colocation.habits import LAGGED, NARROWER, NEARNESS, Around, Habits, Model, Table
from riskcore.attacks.colocation.stays import PERIODS
from riskcore.core import errors
from riskcore.core.compiled import CORES, in_parallel, kernel
from riskcore.core.stats import Array, class_ids, offsets

PPI_HALF = 5
FEW_OTHERS = 10  # fewer other visitors than this would explain themselves
SHORT_STAY_FACTOR = 3  # the most that being in the data at the same time can explain
LIST_EVERY_PAIR = 1_000_000  # past this many encounters, pairs that are unremarkable are not kept
HIT = 2**32  # the scoring loop keeps two counts in one number: hits above this, and the other below
LEVELS = tuple(f"{tier} places{nearness}" for nearness in NEARNESS for tier in ("all", "rare", "rarest"))
SCORES = ["observed", "expected", "lambda", "ppi", "evidence", "level"]


def ppi(ratio: Array) -> Array:
    return ratio / (ratio + PPI_HALF)


def ratio_at(ppi: float) -> float:
    return PPI_HALF * ppi / (1 - ppi)


class Scores(NamedTuple):
    pairs: pd.DataFrame
    pooled: Array  # observed and expected over all these pairs, at each of the plain levels
    unlisted: int  # pairs over the threshold that met just once, where those are too many to list


class Trials(NamedTuple):
    """The stays, each a chance to meet. Those of a subject's that are `alike` are scored together."""

    starts: Array
    alike: Array
    since: Array
    follows: Array
    tier: Array
    near: Array
    usual: Array


class Excuses(NamedTuple):
    """Stays that are no evidence about certain others: at a `place`, those of a `kind` under what is `excused`."""

    place: Array  # of each stay, or -1
    kind: Array
    starts: Array  # of each place's part of `other` and `excused`
    other: Array
    excused: Array


def score_pairs(
    models: Sequence[Model], threshold: float, only: Array | None = None, excuses: Excuses | None = None
) -> Scores:
    """Each pair's strongest score. Evidence is -log10 of the chance of so many encounters.

    `only` lists the pairs wanted, as rows (a, b).
    """
    stays = models[0].stays
    wanted = np.zeros((0, 2), np.int64) if only is None else np.unique(np.concatenate([only, only[:, ::-1]]), axis=0)
    subjects = np.arange(stays.subjects) if only is None else np.unique(wanted[:, 0])
    wanted_by = offsets(wanted[:, 0], stays.subjects), np.ascontiguousarray(wanted[:, 1], np.int64)
    room, rows, sums = errors.MAX_SCORED_PAIRS // CORES, [], []
    skipped = excuses or Excuses(np.full(len(stays), -1), *np.zeros((4, 0), np.int64))
    for model in models:
        alike = class_ids(model.habits.of_stay, excuses.place, excuses.kind) if excuses else model.habits.of_stay
        floor = 0.0 if model.near.sum() <= LIST_EVERY_PAIR else ratio_at(threshold)
        trials = Trials(stays.starts, alike, model.since, stays.follows, model.tier, model.near, model.usual)
        given = (model.around, model.habits, model.table(len(subjects)), trials, skipped, stays.presence, *wanted_by)
        for least_hits in (1, 2):
            score = partial(_score, *given, model.nearness, floor, room, least_hits)
            found, pooled, once = zip(*in_parallel(score, subjects), strict=True)
            if max(map(len, found)) <= room:
                break
        errors.check_limit(CORES * max(map(len, found)), CORES * room, "pairs that met again", NARROWER)
        rows.append(np.concatenate(found))
        sums.append((np.sum(pooled, axis=0) / 2, sum(once) // 2))
    return Scores(_strongest(np.concatenate(rows), stays.subjects, threshold), *sums[0])


def _strongest(rows: Array, subjects: int, threshold: float) -> pd.DataFrame:
    key, observed, expected, evidence = _best_levels(rows, subjects, threshold)
    (pair, level), ratio = np.divmod(key.astype(np.int64), len(LEVELS)), observed / expected
    scores = dict(zip(SCORES, (observed.astype(int), expected, ratio, ppi(ratio), evidence, level), strict=True))
    return pd.DataFrame({"a": pair // subjects, "b": pair % subjects, **scores}, copy=False)


@kernel
def _best_levels(rows: Array, subjects: int, threshold: float) -> Array:
    """Keep the weaker of a pair's two directions, then its strongest level, preferring one over the threshold."""
    width, starts = 9 * subjects, np.zeros(subjects + 2, np.int64)
    a, order = rows[:, 0].astype(np.int64) // width, np.empty(len(rows), np.int64)
    for one in a:
        starts[one + 2] += 1
    starts = np.cumsum(starts)
    for row, one in enumerate(a):
        order[starts[one + 1]] = row
        starts[one + 1] += 1
    waiting, kept_at = np.full(width, -1), np.full(subjects, -1)
    best, merits, count = np.empty((4, len(rows) // 2)), np.empty(subjects), 0
    for one in range(subjects):
        before = count
        for row in order[starts[one] : starts[one + 1]]:
            at = np.int64(rows[row, 0]) - one * width
            twin, waiting[at], b, level = waiting[at], row, at // 9, at % 9
            if twin < 0 or a[twin] != one:
                continue
            lower = rows[twin, 1] / rows[twin, 2] - rows[row, 1] / rows[row, 2]
            weaker = twin if (lower or rows[twin, 1] - rows[row, 1]) <= 0 else row
            evidence, ratio = min(rows[twin, 3], rows[row, 3]), rows[weaker, 1] / rows[weaker, 2]
            score = ratio / (ratio + PPI_HALF)
            ties = 1e-9 * np.rint(100 * score) + 1e-10 * (level % 3) - 3e-10 * (level // 3)  # the rarest, plainly seen
            merit = np.rint(1e6 * evidence) / 1e6 + 1e4 * (score > threshold) + ties
            if kept_at[b] < before:
                kept_at[b], merits[b], count = count, -1, count + 1
            if merit > merits[b]:
                to, merits[b] = kept_at[b], merit
                best[0, to], best[1, to], best[2, to], best[3, to] = (
                    rows[row, 0],
                    rows[weaker, 1],
                    rows[weaker, 2],
                    evidence,
                )
    return best[:, :count].copy()


def encounters(models: Sequence[Model], pairs: pd.DataFrame) -> pd.DataFrame:
    """The stays behind each pair's score: its row in `pairs`, a's `stay`, and b's `other` stay that was near it."""
    found = []
    for model in models:
        rows = np.flatnonzero(pairs["level"] // 3 == model.nearness)
        a, b, level = (pairs[column].to_numpy(np.int64)[rows] for column in ("a", "b", "level"))
        met = _meetings(a, b, level % 3, model.around, model.stays.starts, model.since, model.tier)
        found.append(np.column_stack([rows[met[:, 0]], met[:, 1:]]))
    return pd.DataFrame(np.concatenate(found), columns=["pair", "stay", "other"])


@kernel
def _meetings(a: Array, b: Array, level: Array, around: Around, starts: Array, since: Array, tier: Array) -> Array:
    met, count = np.empty(((starts[a + 1] - starts[a]).sum(), 3), np.int64), 0
    for pair in range(len(a)):
        for e in range(starts[a[pair]], starts[a[pair] + 1]):
            if tier[e] >= level[pair]:
                for j in range(around.low[e], around.high[e]):
                    if around.subject[j] == b[pair] and around.last[j] >= since[e]:
                        met[count, 0], met[count, 1], met[count, 2] = pair, e, around.stay[j]
                        count += 1
                        break
    return met[:count]


@kernel
def binomial_evidence(hits: int, trials: int, chance: float) -> float:
    """-log10 P(X ≥ hits). Summed in logs, as real pairs go past what a float can hold."""
    if hits == 0 or chance >= 1:
        return 0.0
    upper = hits > trials * chance
    k, odds = hits if upper else hits - 1, chance / (1 - chance)
    log_term = math.lgamma(trials + 1) - math.lgamma(k + 1) - math.lgamma(trials - k + 1)
    log_term += k * math.log(chance) + (trials - k) * math.log1p(-chance)
    term = total = 1.0
    while term > 1e-12 * total:
        term *= (trials - k) / (k + 1) * odds if upper else k / (trials - k + 1) / odds
        total += term
        k += 1 if upper else -1
    log_tail = log_term + math.log(total) if upper else math.log1p(-total * math.exp(log_term))
    return max(-log_tail / math.log(10), 0.0)


@kernel
def _excuse(excuses: Excuses, e: int, excused_at: Array, mark: int) -> None:
    """Mark the subjects about whom this stay is no evidence."""
    for k in range(excuses.starts[excuses.place[e]], excuses.starts[excuses.place[e] + 1]):
        if excuses.kind[e] < excuses.excused[k]:
            excused_at[excuses.other[k]] = mark


@kernel
def _add_everyone(
    visits: Array, together: Array, company: int, trials: int, others: float, due: Array, counts: Array
) -> None:
    """What `_score` does for each listed visitor, in a loop that the processor runs on several subjects at once."""
    for b in range(len(visits)):
        unmet = max(np.float64(company) - np.int32(together[b]), 0.0) + trials
        due[b] += min(visits[b] * (unmet / (others - visits[b])), trials)
        counts[b] += (together[b] & -HIT) + trials * (visits[b] > 0)
        together[b] = 0


@kernel
def _both_in(presence: Array, a: int, partners: Array) -> Array:
    """How much likelier a is to meet each partner for being in the data at the same time."""
    factor = np.empty(len(partners))
    for k, b in enumerate(partners):
        both_in = 0.0
        for period in range(PERIODS):
            both_in += presence[a, period] * presence[b, period]
        factor[k] = min(max(PERIODS * both_in, 1 / SHORT_STAY_FACTOR), SHORT_STAY_FACTOR)
    return factor


@kernel
def _score(
    around: Around,
    habits: Habits,
    table: Table,
    stays: Trials,
    excuses: Excuses,
    presence: Array,
    wanted_from: Array,
    wanted: Array,
    nearness: int,
    floor: float,
    room: int,
    least_hits: int,
    subjects: Array,
) -> tuple[Array, Array, int]:
    """Rows of (key, observed, expected, evidence) for each subject a toward each b; pooled totals; pairs not listed."""
    starts, alike, since, follows, tier, near, usual = stays
    n, place = len(starts) - 1, excuses.place
    counts, due, again = np.zeros((3, n), np.int64), np.zeros((3, n)), np.zeros((3, n), np.int32)
    marks = np.full((4, n), -1, np.int32)
    last_turn, marked, is_wanted, excused_at = marks[0], marks[1], marks[2], marks[3]
    together, listed, partners = np.zeros(n, np.int64), np.zeros(n, np.bool_), np.empty(n, np.uint32)
    who, until, visitor, visits = around.subject, around.last, habits.visitor, habits.visits
    all_subjects, turn = np.arange(n).astype(np.uint32), np.int32(0)
    rows, used, pooled, unlisted = np.empty((100_000 + 3 * n, 4)), 0, np.zeros((3, 2)), 0
    for a in subjects:
        own = starts[a] + np.flatnonzero(tier[starts[a] : starts[a + 1]] >= 0)
        own, known, i, everyone = own[np.argsort(alike[own])], 0, 0, False
        while i < len(own):  # one of a's habits at a time
            first, one, company, rhythm, unclaimed = i, own[i], 0, 0.0, 0
            habit, its_tier, excusing = habits.of_stay[one], np.uint8(tier[one]), place[one] >= 0
            if excusing:
                _excuse(excuses, one, excused_at, one)
            while i < len(own) and alike[own[i]] == alike[one]:
                e, begins, turn = own[i], since[own[i]], np.int32(turn + 1)
                for j in range(np.uint64(around.low[e]), np.uint64(around.high[e])):
                    if until[j] >= begins:
                        b = np.uint32(who[j])
                        together[b] += 1 + (HIT & (last_turn[b] - turn))  # a hit on the first time in this turn
                        last_turn[b], unclaimed = turn, unclaimed + 1
                company, rhythm, i = company + near[e], rhythm + usual[e], i + 1
            begin, end = np.uint64(habits.starts[habit]), np.uint64(habits.ends[habit])
            busy, others, trials = end - begin >= FEW_OTHERS + 2, habits.total[habit], i - first
            prior, row = trials / rhythm, table.row[habit]
            if row >= 0 and not excusing:
                others -= table.visits[row, a]
                _add_everyone(table.visits[row], together, company, trials, others + prior, due[0], counts[0])
                everyone, end, unclaimed = True, begin, 0  # no list is left to go through
            for j in range(begin, end):
                others -= visits[j] * (visitor[j] == np.uint32(a))
            for j in range(begin, end):
                b = visitor[j]
                hits, seen, together[b] = together[b] & -HIT, together[b] & (HIT - 1), 0
                unclaimed -= seen
                if not counts[its_tier, b] and not listed[b]:
                    partners[known], listed[b] = b, True
                    known += 1
                if not (excusing and excused_at[b] == one):
                    # The other visitors' share of that day, after adding one visit a day at the population's rhythm.
                    q = (max(company - seen, 0) + trials) / (others + prior - visits[j]) if busy else rhythm
                    due[its_tier, b] += min(visits[j] * q, trials)
                    counts[its_tier, b] += hits + trials
            for e in own[first : i if unclaimed else first]:  # as the clocks change, b can be near and not of the habit
                for j in range(around.low[e], around.high[e]):
                    b = np.uint32(who[j])
                    if together[b] and not listed[b]:
                        partners[known], listed[b] = b, True
                        known += 1
                    counts[its_tier, b] += (together[b] & -HIT) * (excused_at[b] != one)
                    together[b] = 0

        for e in own:  # company kept through one outing is one encounter
            if follows[e] and tier[e - 1] >= 0:
                for step in (e - 1, e):
                    if place[step] >= 0:
                        _excuse(excuses, step, excused_at, e)
                for j in range(around.low[e - 1], around.high[e - 1]):
                    if until[j] >= since[e - 1] and excused_at[who[j]] != e:
                        marked[who[j]] = e
                for j in range(around.low[e], around.high[e]):
                    if until[j] >= since[e] and marked[who[j]] == e:
                        marked[who[j]] = -1
                        again[min(tier[e], tier[e - 1]), who[j]] += 1

        if used + 3 * n > len(rows):
            rows = np.concatenate((rows, rows))
        is_wanted[wanted[wanted_from[a] : wanted_from[a + 1]]] = a
        to_score = all_subjects if everyone else partners[:known]
        for b, both_in in zip(to_score, _both_in(presence, np.uint32(a), to_score)):  # noqa: B905
            hits, repeats, trials, expected, met_once = 0, 0, 0, 0.0, False
            listed[b] = False
            for level in range(2, -1, -1):
                if counts[level, b] or again[level, b]:
                    hit, tried = counts[level, b] // HIT, counts[level, b] & (HIT - 1)
                    off_beat = max(hit - tried, 0)  # near with no habit in common counts as fully expected
                    hits, repeats, trials = hits + hit, repeats + again[level, b], trials + tried + off_beat
                    expected += min(due[level, b] * (both_in if level < 2 else 1), tried) + off_beat
                    counts[level, b] = again[level, b] = due[level, b] = 0
                if b == a or expected == 0 or level < (nearness == LAGGED) or (len(wanted) and is_wanted[b] != a):
                    continue
                pooled[level, 0] += hits
                pooled[level, 1] += expected
                if len(wanted) or hits > floor * expected or (hits > 4 and hits > expected + 2 * np.sqrt(expected)):
                    met, once = hits - repeats, (hits - repeats) / hits if hits else 1.0
                    met_once = met < least_hits and not len(wanted)
                    if not met_once:
                        odds = 0.0  # one encounter is no pattern, however odd its hour
                        if met > 1:
                            odds = binomial_evidence(met, max(round(trials * once), met), expected / trials)
                        key = (np.int64(min(a, b)) * n + np.int64(max(a, b))) * 9 + 3 * nearness + level
                        rows[used, 0], rows[used, 1], rows[used, 2], rows[used, 3] = key, met, expected * once, odds
                        used += 1
            unlisted += met_once
        if used > room:
            break
    return rows[:used], pooled, unlisted
