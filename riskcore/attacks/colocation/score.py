"""Observed against expected encounters for every pair that met, one subject at a time.

Working memory is a few numbers per subject, so a crowd of thousands costs time and not space.
"""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from riskcore.attacks.colocation.habits import LAGGED, NARROWER, NEARNESS, TIERS, Around, Habits, Model, VisitTable
from riskcore.attacks.colocation.stays import PERIODS
from riskcore.core import errors
from riskcore.core.compiled import kernel
from riskcore.core.stats import Array, class_ids, offsets
from riskcore.core.threads import CORES, in_parallel

PPI_HALF = 5
FEW_OTHERS = 10  # fewer other visitors than this would explain themselves
SHORT_STAY_FACTOR = 3  # the most that being in the data at the same time can explain
LIST_EVERY_PAIR = 1_000_000  # past this many encounters, pairs that are unremarkable are not kept
# The scoring loop keeps two counts in one number, so that an encounter is one addition to one array. The hits are the
# multiples of this (`& -HIT`), and the other count is the rest (`& (HIT - 1)`).
HIT = 2**32
LEVELS = tuple(f"{tier} places{nearness}" for nearness in NEARNESS for tier in ("all", "rare", "rarest"))
LEVEL_COUNT = len(LEVELS)
SCORES = ["observed", "expected", "lambda", "ppi", "evidence", "level"]


def ppi(ratio: Array) -> Array:
    """Return the strength of a tie, from 0 to 1, given how many times more often than chance a pair met."""
    return ratio / (ratio + PPI_HALF)


def ratio_at(ppi: float) -> float:
    """Return how many times more often than chance a pair must meet to have this PPI."""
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
    """Return each pair's strongest score. Evidence is -log10 of the chance of so many encounters.

    `only` lists the pairs wanted, as rows (a, b).
    """
    stays = models[0].stays
    wanted = np.zeros((0, 2), np.int64) if only is None else np.unique(np.concatenate([only, only[:, ::-1]]), axis=0)
    subjects = np.arange(stays.subjects) if only is None else np.unique(wanted[:, 0])
    wanted_by = offsets(wanted[:, 0], stays.subjects), np.ascontiguousarray(wanted[:, 1], np.int64)
    room = errors.MAX_SCORED_PAIRS // CORES
    rows = []
    sums = []
    skipped = excuses or Excuses(np.full(len(stays), -1), *np.zeros((4, 0), np.int64))
    for model in models:
        alike = class_ids(model.habits.of_stay, excuses.place, excuses.kind) if excuses else model.habits.of_stay
        floor = 0.0 if model.near.sum() <= LIST_EVERY_PAIR else ratio_at(threshold)
        trials = Trials(stays.starts, alike, model.since, stays.follows, model.tier, model.near, model.usual)
        inputs = (model.around, model.habits, model.table(len(subjects)), trials, skipped, stays.presence, *wanted_by)
        for least_hits in (1, 2):
            score = partial(_score, *inputs, model.nearness, floor, room, least_hits)
            rows_by_core, pooled, once = zip(*in_parallel(score, subjects), strict=True)
            if max(map(len, rows_by_core)) <= room:
                break
        errors.check_limit(CORES * max(map(len, rows_by_core)), CORES * room, "pairs that met again", NARROWER)
        rows.append(np.concatenate(rows_by_core))
        sums.append((np.sum(pooled, axis=0) / 2, sum(once) // 2))
    return Scores(_strongest(np.concatenate(rows), stays.subjects, threshold), *sums[0])


def _strongest(rows: Array, subjects: int, threshold: float) -> pd.DataFrame:
    """Return each pair's scores at its strongest level."""
    key, observed, expected, evidence = _best_levels(rows, subjects, threshold)
    pair, level = np.divmod(key.astype(np.int64), LEVEL_COUNT)
    ratio = observed / expected
    scores = dict(zip(SCORES, (observed.astype(int), expected, ratio, ppi(ratio), evidence, level), strict=True))
    return pd.DataFrame({"a": pair // subjects, "b": pair % subjects, **scores}, copy=False)


@kernel
def _best_levels(rows: Array, subjects: int, threshold: float) -> Array:
    """Keep the weaker of a pair's two directions, then its strongest level, preferring one over the threshold."""
    width = LEVEL_COUNT * subjects
    starts = np.zeros(subjects + 2, np.int64)
    subject_of_row = rows[:, 0].astype(np.int64) // width
    order = np.empty(len(rows), np.int64)
    for subject in subject_of_row:
        starts[subject + 2] += 1
    starts = np.cumsum(starts)
    for row, subject in enumerate(subject_of_row):
        order[starts[subject + 1]] = row
        starts[subject + 1] += 1
    waiting = np.full(width, -1)
    kept_at = np.full(subjects, -1)
    best = np.empty((4, len(rows) // 2))
    merits = np.empty(subjects)
    count = 0
    for subject in range(subjects):
        before = count
        for row in order[starts[subject] : starts[subject + 1]]:
            slot = np.int64(rows[row, 0]) - subject * width
            twin = waiting[slot]  # the same pair and level in the other direction
            waiting[slot] = row
            b = slot // LEVEL_COUNT
            level = slot % LEVEL_COUNT
            if twin < 0 or subject_of_row[twin] != subject:
                continue
            lower = rows[twin, 1] / rows[twin, 2] - rows[row, 1] / rows[row, 2]
            if lower == 0:
                lower = rows[twin, 1] - rows[row, 1]
            weaker = twin if lower <= 0 else row
            evidence = min(rows[twin, 3], rows[row, 3])
            ratio = rows[weaker, 1] / rows[weaker, 2]
            score = ratio / (ratio + PPI_HALF)
            # Ties go to the higher score, and then to the rarest place that is plainly seen.
            ties = 1e-9 * np.rint(100 * score) + 1e-10 * (level % TIERS) - 3e-10 * (level // TIERS)
            merit = np.rint(1e6 * evidence) / 1e6 + 1e4 * (score > threshold) + ties
            if kept_at[b] < before:
                kept_at[b] = count
                merits[b] = -1
                count = count + 1
            if merit > merits[b]:
                kept = kept_at[b]
                merits[b] = merit
                best[0, kept] = rows[row, 0]
                best[1, kept] = rows[weaker, 1]
                best[2, kept] = rows[weaker, 2]
                best[3, kept] = evidence
    return best[:, :count].copy()


def encounters(models: Sequence[Model], pairs: pd.DataFrame) -> pd.DataFrame:
    """Return the stays behind each pair's score: its row in `pairs`, a's `stay`, and b's `other` stay near it."""
    by_model = []
    for model in models:
        rows = np.flatnonzero(pairs["level"] // TIERS == model.nearness)
        a, b, level = (pairs[column].to_numpy(np.int64)[rows] for column in ("a", "b", "level"))
        met = _meetings(a, b, level % TIERS, model.around, model.stays.starts, model.since, model.tier)
        by_model.append(np.column_stack([rows[met[:, 0]], met[:, 1:]]))
    return pd.DataFrame(np.concatenate(by_model), columns=["pair", "stay", "other"])


@kernel
def _meetings(a: Array, b: Array, level: Array, around: Around, starts: Array, since: Array, tier: Array) -> Array:
    """Return a row of (pair, a's stay, b's stay) for each stay of a's, at the pair's tier or rarer, with b near."""
    met = np.empty(((starts[a + 1] - starts[a]).sum(), 3), np.int64)
    count = 0
    for pair in range(len(a)):
        for stay in range(starts[a[pair]], starts[a[pair] + 1]):
            if tier[stay] >= level[pair]:
                for j in range(around.low[stay], around.high[stay]):
                    if around.subject[j] == b[pair] and around.last[j] >= since[stay]:
                        met[count, 0], met[count, 1], met[count, 2] = pair, stay, around.stay[j]
                        count += 1
                        break
    return met[:count]


@kernel
def binomial_evidence(hits: int, trials: int, chance: float) -> float:
    """Return -log10 P(X ≥ hits). It is summed in logs, as real pairs go past what a float can hold."""
    if hits == 0 or chance >= 1:
        return 0.0
    upper = hits > trials * chance
    k = hits if upper else hits - 1
    odds = chance / (1 - chance)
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
def _excuse(excuses: Excuses, stay: int, excused_at: Array, mark: int) -> None:
    """Mark the subjects about whom this stay is no evidence."""
    for k in range(excuses.starts[excuses.place[stay]], excuses.starts[excuses.place[stay] + 1]):
        if excuses.kind[stay] < excuses.excused[k]:
            excused_at[excuses.other[k]] = mark


@kernel
def _add_everyone(
    visits: Array, together: Array, company: int, trials: int, others: float, due: Array, counts: Array
) -> None:
    """Do what `_score` does for each listed visitor, in a loop that the processor runs on several subjects at once."""
    for b in range(len(visits)):
        unmet = max(np.float64(company) - np.int32(together[b]), 0.0) + trials
        due[b] += min(visits[b] * (unmet / (others - visits[b])), trials)
        counts[b] += (together[b] & -HIT) + trials * (visits[b] > 0)
        together[b] = 0


@kernel
def _both_in(presence: Array, a: int, partners: Array) -> Array:
    """Return how much likelier a is to meet each partner for being in the data at the same time."""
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
    table: VisitTable,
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
    """Score each of these subjects a toward each b that it met.

    Return rows of (key, observed, expected, evidence), the pooled totals, and how many pairs are not listed.
    """
    starts, alike, since, follows, tier, near, usual = stays
    subject_count = len(starts) - 1
    place = excuses.place
    counts = np.zeros((3, subject_count), np.int64)
    due = np.zeros((3, subject_count))
    again = np.zeros((3, subject_count), np.int32)
    marks = np.full((4, subject_count), -1, np.int32)
    last_turn = marks[0]
    marked = marks[1]
    is_wanted = marks[2]
    excused_at = marks[3]
    together = np.zeros(subject_count, np.int64)
    listed = np.zeros(subject_count, np.bool_)
    partners = np.empty(subject_count, np.uint32)
    who = around.subject
    until = around.last
    visitor = habits.visitor
    visits = habits.visits
    all_subjects = np.arange(subject_count).astype(np.uint32)
    turn = np.int32(0)
    rows = np.empty((100_000 + 3 * subject_count, 4))
    used = 0
    pooled = np.zeros((3, 2))
    unlisted = 0
    for a in subjects:
        stays_of_a = starts[a] + np.flatnonzero(tier[starts[a] : starts[a + 1]] >= 0)
        stays_of_a = stays_of_a[np.argsort(alike[stays_of_a])]
        partner_count = 0
        i = 0
        scores_all = False
        while i < len(stays_of_a):  # one of a's habits at a time
            first = i
            example = stays_of_a[i]
            company = 0
            rhythm = 0.0
            unclaimed = 0
            habit = habits.of_stay[example]
            habit_tier = np.uint8(tier[example])
            excusing = place[example] >= 0
            if excusing:
                _excuse(excuses, example, excused_at, example)
            while i < len(stays_of_a) and alike[stays_of_a[i]] == alike[example]:
                stay = stays_of_a[i]
                begins = since[stays_of_a[i]]
                turn = np.int32(turn + 1)
                for j in range(np.uint64(around.low[stay]), np.uint64(around.high[stay])):
                    if until[j] >= begins:
                        b = np.uint32(who[j])
                        # A hit on b's first time in this turn: only then is the difference negative, with that bit set.
                        together[b] += 1 + (HIT & (last_turn[b] - turn))
                        last_turn[b] = turn
                        unclaimed = unclaimed + 1
                company = company + near[stay]
                rhythm = rhythm + usual[stay]
                i = i + 1
            begin, end = np.uint64(habits.starts[habit]), np.uint64(habits.ends[habit])
            busy = end - begin >= FEW_OTHERS + 2
            others = habits.total[habit]
            trials = i - first
            prior = trials / rhythm
            row = table.row[habit]
            if row >= 0 and not excusing:
                others -= table.visits[row, a]
                _add_everyone(table.visits[row], together, company, trials, others + prior, due[0], counts[0])
                scores_all = True  # no list is left to go through
                end = begin
                unclaimed = 0
            for j in range(begin, end):
                others -= visits[j] * (visitor[j] == np.uint32(a))
            for j in range(begin, end):
                b = visitor[j]
                hits = together[b] & -HIT
                seen = together[b] & (HIT - 1)
                together[b] = 0
                unclaimed -= seen
                if not counts[habit_tier, b] and not listed[b]:
                    partners[partner_count] = b
                    listed[b] = True
                    partner_count += 1
                if not (excusing and excused_at[b] == example):
                    # The other visitors' share of that day, after adding one visit a day at the population's rhythm.
                    per_visit = (max(company - seen, 0) + trials) / (others + prior - visits[j]) if busy else rhythm
                    due[habit_tier, b] += min(visits[j] * per_visit, trials)
                    counts[habit_tier, b] += hits + trials
            if not unclaimed:
                continue
            for stay in stays_of_a[first:i]:  # as the clocks change, b can be near and not of the habit
                for j in range(around.low[stay], around.high[stay]):
                    b = np.uint32(who[j])
                    if together[b] and not listed[b]:
                        partners[partner_count] = b
                        listed[b] = True
                        partner_count += 1
                    counts[habit_tier, b] += (together[b] & -HIT) * (excused_at[b] != example)
                    together[b] = 0

        for stay in stays_of_a:  # company kept through one outing is one encounter
            if follows[stay] and tier[stay - 1] >= 0:
                for step in (stay - 1, stay):
                    if place[step] >= 0:
                        _excuse(excuses, step, excused_at, stay)
                for j in range(around.low[stay - 1], around.high[stay - 1]):
                    if until[j] >= since[stay - 1] and excused_at[who[j]] != stay:
                        marked[who[j]] = stay
                for j in range(around.low[stay], around.high[stay]):
                    if until[j] >= since[stay] and marked[who[j]] == stay:
                        marked[who[j]] = -1
                        again[min(tier[stay], tier[stay - 1]), who[j]] += 1

        if used + 3 * subject_count > len(rows):
            rows = np.concatenate((rows, rows))
        is_wanted[wanted[wanted_from[a] : wanted_from[a + 1]]] = a
        to_score = all_subjects if scores_all else partners[:partner_count]
        for b, both_in in zip(to_score, _both_in(presence, np.uint32(a), to_score)):  # noqa: B905
            hits = 0
            repeats = 0
            trials = 0
            expected = 0.0
            met_once = False
            listed[b] = False
            for level in range(2, -1, -1):
                if counts[level, b] or again[level, b]:
                    hit = counts[level, b] // HIT
                    tried = counts[level, b] & (HIT - 1)
                    off_beat = max(hit - tried, 0)  # near with no habit in common counts as fully expected
                    hits = hits + hit
                    repeats = repeats + again[level, b]
                    trials = trials + tried + off_beat
                    expected += min(due[level, b] * (both_in if level < 2 else 1), tried) + off_beat
                    counts[level, b] = 0
                    again[level, b] = 0
                    due[level, b] = 0
                if b == a or expected == 0 or level < (nearness == LAGGED) or (len(wanted) and is_wanted[b] != a):
                    continue
                pooled[level, 0] += hits
                pooled[level, 1] += expected
                if len(wanted) or hits > floor * expected or (hits > 4 and hits > expected + 2 * np.sqrt(expected)):
                    met = hits - repeats
                    once = (hits - repeats) / hits if hits else 1.0
                    met_once = met < least_hits and not len(wanted)
                    if not met_once:
                        evidence = 0.0  # one encounter is no pattern, however odd its hour
                        if met > 1:
                            evidence = binomial_evidence(met, max(round(trials * once), met), expected / trials)
                        key = (
                            (np.int64(min(a, b)) * subject_count + np.int64(max(a, b))) * LEVEL_COUNT
                            + TIERS * nearness
                            + level
                        )
                        rows[used, 0], rows[used, 1], rows[used, 2], rows[used, 3] = key, met, expected * once, evidence
                        used += 1
            unlisted += met_once
        if used > room:
            break
    return rows[:used], pooled, unlisted
