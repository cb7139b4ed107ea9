"""Observed against expected encounters for every pair that met, one subject at a time.

Working memory is a few numbers per subject, so a crowd of thousands costs time and not space.
"""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse

from riskcore import errors
from riskcore.colocation.habits import NARROWER, Around, Habits, Model
from riskcore.compiled import CORES, in_parallel, kernel
from riskcore.stats import Array, offsets

PPI_HALF = 5
FEW_OTHERS = 10  # fewer other visitors than this would explain themselves
SHORT_STAY_FACTOR = 3  # the most that being in the data at the same time can explain
LIST_EVERY_PAIR = 1_000_000  # past this many encounters, pairs that are unremarkable are not kept
LEVELS = ("all places", "rare places", "rarest places", "rare places, with lag", "rarest places, with lag")
SCORES = ["observed", "expected", "lambda", "ppi", "evidence", "level"]


def ppi(ratio: Array) -> Array:
    return ratio / (ratio + PPI_HALF)


def ratio_at(ppi: float) -> float:
    return PPI_HALF * ppi / (1 - ppi)


def score_pairs(
    models: Sequence[Model], threshold: float, only: Array | None = None, trials: Array | None = None
) -> tuple[pd.DataFrame, Array]:
    """Each pair's strongest score, and (observed, expected) pooled over all pairs at each level.

    A second model has a lag, and is scored at rare habits only. `only` lists the pairs wanted, as rows (a, b).
    `trials` marks the stays that count. Evidence is -log10 of the chance of so many encounters.
    """
    stays = models[0].stays
    wanted = np.zeros((0, 2), np.int64) if only is None else np.unique(np.concatenate([only, only[:, ::-1]]), axis=0)
    subjects = np.arange(stays.subjects) if only is None else np.unique(wanted[:, 0])
    wanted_from = offsets(wanted[:, 0], stays.subjects)
    room, rows, pooled = errors.MAX_SCORED_PAIRS // CORES, [], np.zeros((len(LEVELS), 2))
    for lagged, model in enumerate(models):
        tier = model.tier
        counts = ~model.in_crowd & (tier >= lagged) & (True if trials is None else trials)
        floor = 0.0 if model.near.sum() <= LIST_EVERY_PAIR else ratio_at(threshold)
        arguments = (
            model.around, model.habits, stays.starts, stays.first - stays.first.min() - model.reach, stays.follows,
            counts, tier, model.near, model.usual, _spans(model), wanted_from, wanted[:, 1].copy(), lagged, floor, room,
        )  # fmt: skip
        for found, totals in in_parallel(partial(_score, *arguments), subjects):
            errors.check_limit(len(found) * CORES, room * CORES, "pairs that met", NARROWER)
            rows.append(found)
            pooled[3 * lagged : 3 + 2 * lagged] += totals[lagged:] / 2
    return _strongest(np.concatenate(rows), stays.subjects, threshold), pooled


def _spans(model: Model) -> Array:
    """When each subject is in the data, as shares of all its stays."""
    stays = model.stays
    spans = np.tile([0.0, 1.0], (stays.subjects, 1))
    if stays.day_windows > 1:
        present = np.flatnonzero(np.diff(stays.starts))
        begin = np.minimum.reduceat(stays.first, stays.starts[present])
        end = np.maximum.reduceat(stays.first, stays.starts[present])
        firsts = stays.first[stays.by_time]
        # Someone seen n times was probably there an average gap before the first time, and after the last.
        pad = (end - begin) // np.maximum(np.diff(stays.starts)[present] - 1, 1) + stays.day_windows
        spans[present, 0] = np.searchsorted(firsts, begin - pad) / len(stays)
        spans[present, 1] = np.searchsorted(firsts, end + pad, "right") / len(stays)
    return spans


def _strongest(rows: Array, subjects: int, threshold: float) -> pd.DataFrame:
    """Keep the weaker of a pair's two directions, then its strongest level, preferring one over the threshold."""
    key = rows[:, 0].astype(np.int64)
    order = np.argsort(key)
    twin = np.flatnonzero(np.diff(key[order]) == 0)
    one, other, key = rows[order[twin]], rows[order[twin + 1]], key[order[twin]]
    lower = (one[:, 1] / one[:, 2] - other[:, 1] / other[:, 2], one[:, 1] - other[:, 1])
    _, observed, expected, _ = np.where(np.where(lower[0] == 0, lower[1], lower[0])[:, None] <= 0, one, other).T
    evidence, ratio, pair = np.minimum(one[:, 3], other[:, 3]), observed / expected, key // len(LEVELS)
    merit = np.round(evidence, 6) + 1e6 * (ppi(ratio) > threshold) + 1e-7 * ppi(ratio).round(2)
    begins = np.flatnonzero(np.diff(pair, prepend=-1))
    top = np.flatnonzero(merit == np.repeat(np.maximum.reduceat(merit, begins), np.diff(begins, append=len(pair))))
    best = top[np.diff(pair[top], prepend=-1) > 0]
    scores = observed[best].astype(int), expected[best], ratio[best], ppi(ratio[best]), evidence[best]
    columns = dict(zip(SCORES, (*scores, key[best] % len(LEVELS)), strict=True))
    return pd.DataFrame({"a": pair[best] // subjects, "b": pair[best] % subjects, **columns})


def encounters(models: Sequence[Model], pairs: pd.DataFrame) -> pd.DataFrame:
    """The stays behind each pair's score: its row in `pairs`, a's `stay`, and b's `other` stay that was near it."""
    found = []
    for lagged, model in enumerate(models):
        level, stays = pairs["level"].to_numpy(), model.stays
        rows = np.flatnonzero((level > 2) == lagged)
        tier = np.where(model.in_crowd, -1, model.tier).astype(np.int8)
        a, b = pairs["a"].to_numpy()[rows], pairs["b"].to_numpy()[rows]
        since = stays.first - stays.first.min() - model.reach
        met = _meetings(a, b, level[rows] - 2 * lagged, model.around, stays.starts, since, tier)
        found.append(np.column_stack([rows[met[:, 0]], met[:, 1:]]))
    return pd.DataFrame(np.concatenate(found), columns=["pair", "stay", "other"])


def partners_in_common(a: Array, b: Array, subjects: int, enough: int) -> Array:
    """For each of these links, whether its ends are both linked to `enough` others."""
    links = sparse.csr_array((np.ones(2 * len(a), bool), (np.r_[a, b], np.r_[b, a])), shape=(subjects, subjects))
    links.sort_indices()
    return np.asarray(_in_common(a, b, links.indptr.astype(np.int64), links.indices.astype(np.int64), enough))


@kernel
def _in_common(a: Array, b: Array, starts: Array, partner: Array, enough: int) -> Array:
    common = np.zeros(len(a), np.int64)
    for link in range(len(a)):
        i, j = starts[a[link]], starts[b[link]]
        while i < starts[a[link] + 1] and j < starts[b[link] + 1] and common[link] < enough:
            common[link] += partner[i] == partner[j]
            i, j = i + (partner[i] <= partner[j]), j + (partner[j] <= partner[i])
    return common >= enough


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
def _score(
    around: Around, habits: Habits, starts: Array, since: Array, follows: Array, counts: Array,
    tier: Array, near: Array, usual: Array, spans: Array, wanted_from: Array, wanted: Array, lagged: int,
    floor: float, room: int, subjects: Array,
) -> tuple[Array, Array]:  # fmt: skip
    """Rows of (key, observed, expected, evidence) for each subject a toward each b, and the pooled totals."""
    n = len(starts) - 1
    hit, again = np.zeros((3, n), np.int32), np.zeros((3, n), np.int32)
    tried, due = np.zeros((3, n), np.int32), np.zeros((3, n))
    last_stay, last_subject = np.full(n, -1, np.int32), np.full(n, -1, np.int32)
    together, partners, marked = np.zeros(n, np.int32), np.empty(n, np.int32), np.full(n, -1, np.int32)
    is_wanted = np.full(n, -1, np.int32)
    rows, used, pooled = np.empty((100_000 + 3 * n, 4)), 0, np.zeros((3, 2))
    for a in subjects:
        own = starts[a] + np.flatnonzero(counts[starts[a] : starts[a + 1]])
        own, known, i = own[np.argsort(habits.of_stay[own])], 0, 0
        while i < len(own):
            habit, level, trials, company, rhythm = habits.of_stay[own[i]], tier[own[i]], 0, 0, 0.0
            hit_here, tried_here, due_here = hit[level], tried[level], due[level]
            while i < len(own) and habits.of_stay[own[i]] == habit:
                e, begins = own[i], since[own[i]]
                for j in range(np.uint64(around.low[e]), np.uint64(around.high[e])):
                    if around.last[j] >= begins:
                        b = np.uint32(around.subject[j])
                        together[b] += 1
                        hit_here[b] += last_stay[b] != e
                        last_stay[b] = e
                        if last_subject[b] != a:
                            last_subject[b], partners[known] = a, b
                            known += 1
                trials, company, rhythm, i = trials + 1, company + near[e], rhythm + usual[e], i + 1
            begin, end = np.uint64(habits.starts[habit]), np.uint64(habits.ends[habit])
            busy, others = end - begin >= FEW_OTHERS + 2, habits.total[habit] + trials / rhythm
            if busy:
                for j in range(begin, end):
                    others -= habits.visits[j] * (habits.visitor[j] == a)
            for j in range(begin, end):
                b, visits = np.uint32(habits.visitor[j]), habits.visits[j]
                # The other visitors' share of that day, after adding one visit a day at the population's rhythm.
                q = (max(company - together[b], 0) + trials) / (others - visits) if busy else rhythm
                due_here[b] += min(visits * q, trials)
                tried_here[b] += trials
                together[b] = 0
                if last_subject[b] != a:
                    last_subject[b], partners[known] = a, b
                    known += 1

        for e in own:  # company kept through one outing is one encounter
            if follows[e] and counts[e - 1]:
                for j in range(around.low[e - 1], around.high[e - 1]):
                    if around.last[j] >= since[e - 1]:
                        marked[around.subject[j]] = e
                for j in range(around.low[e], around.high[e]):
                    if around.last[j] >= since[e] and marked[around.subject[j]] == e:
                        marked[around.subject[j]] = -1
                        again[min(tier[e], tier[e - 1]), around.subject[j]] += 1

        if used + 3 * known > len(rows):
            rows = np.concatenate((rows, rows))
        is_wanted[wanted[wanted_from[a] : wanted_from[a + 1]]] = a
        for b in partners[:known]:
            overlap = max(min(spans[a, 1], spans[b, 1]) - max(spans[a, 0], spans[b, 0]), 0)
            both_in = overlap / ((spans[a, 1] - spans[a, 0]) * (spans[b, 1] - spans[b, 0]))
            both_in = min(max(both_in, 1 / SHORT_STAY_FACTOR), SHORT_STAY_FACTOR)
            hits, repeats, trials, expected = 0, 0, 0, 0.0
            for level in range(2, -1, -1):
                # As the clocks change, b can be near with no habit in common. That counts as fully expected.
                off_beat = max(hit[level, b] - tried[level, b], 0)
                hits, repeats = hits + hit[level, b], repeats + again[level, b]
                trials += tried[level, b] + off_beat
                expected += min(due[level, b] * (both_in if level < 2 else 1), tried[level, b]) + off_beat
                hit[level, b] = again[level, b] = tried[level, b] = due[level, b] = together[b] = 0
                if b == a or level < lagged or expected == 0 or (len(wanted) and is_wanted[b] != a):
                    continue
                pooled[level, 0] += hits
                pooled[level, 1] += expected
                if len(wanted) or hits > floor * expected or (hits > 4 and hits > expected + 2 * np.sqrt(expected)):
                    once = (hits - repeats) / hits if hits else 1.0
                    tries = max(round(trials * once), hits - repeats)
                    rows[used, 0] = (np.int64(min(a, b)) * n + max(a, b)) * 5 + level + 2 * lagged
                    rows[used, 1], rows[used, 2] = hits - repeats, expected * once
                    # One encounter is no pattern, however odd its hour.
                    rows[used, 3] = (
                        binomial_evidence(hits - repeats, tries, expected / trials) if hits - repeats > 1 else 0
                    )
                    used += 1
        if used > room:
            break
    return rows[:used], pooled
