"""The adversary knows a few true places and times, drawn at random from a person's own events."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from riskcore.attacks.identify.truth import Truth, View
from riskcore.core.masks import MASKS
from riskcore.core.stats import Array, generator, offsets
from riskcore.core.table import codes

MOST_POINTS = 5
FITTING = 1000  # one more point fitted outweighs any difference in log likelihood
SETS = np.arange(2**MOST_POINTS)  # a set of a person's known points, one bit for each, so that it can index a table
HOLDS = (SETS[:, None] & SETS == SETS).astype(float)  # whether the row's set holds the column's


class KnownFits(NamedTuple):
    """How likely each pseudonym makes each known point. If `by_share`, it counts as a share of a trace's events."""

    weight: sparse.csr_array
    by_share: bool


class AfterPoint(NamedTuple):
    """Who is singled out so far, and how often the likeliest of the traces that fit most points is the person's."""

    singled_out: Array
    guessed: float


def drawn(truth: Truth) -> Array:
    """Return the known events of each person attacked, as rows of the true traces. -1 where a person has no more."""
    starts = offsets(codes(truth.traces.subjects), len(truth.present))
    events = np.diff(starts)[truth.people]
    luck = generator(truth.seed, 7, 2).random((len(truth.present), MOST_POINTS))
    chosen = np.zeros((len(events), MOST_POINTS), np.int64)
    for turn in range(MOST_POINTS):
        pick = (luck[truth.people, turn] * (events - turn)).astype(np.int64)
        for earlier in np.sort(chosen[:, :turn]).T:  # step over those that are taken
            pick += pick >= earlier
        chosen[:, turn] = pick
    return np.where(np.arange(MOST_POINTS) < events[:, None], starts[truth.people, None] + chosen, -1)


def known_points(truth: Truth) -> pd.DataFrame:
    """Return, for 1 to 5 `points`, the share of people `singled_out`, and that whose likeliest trace is `guessed`.

    A person is singled out if some trace of theirs, as published or as relinked, fits known points that nobody
    else's fits all of. So neither a point that was removed nor a change of pseudonym hides them.
    """
    attacks = [_attack(truth.people, view, fits) for fits in _ways(truth) for view in truth.views]
    rows = []
    for points, results in enumerate(zip(*attacks, strict=True), 1):
        singled_out = float(np.any([result.singled_out for result in results], axis=0).mean())
        guessed = max(singled_out, *(result.guessed for result in results))
        rows.append({"points": points, "singled_out": singled_out, "guessed": guessed})
    return pd.DataFrame(rows)


def _ways(truth: Truth) -> Iterator[KnownFits]:
    """Yield the ways to weigh a pseudonym: by its events at a known point, and in a dense log by their mean too."""
    true, published = truth.events
    known = drawn(truth).T
    mask = MASKS[truth.release.controls.blur.mask]
    radius_m = published.reach_m / mask.reach
    xyz = true.xyz[known.ravel()]
    slot = np.where(known < 0, -1, true.slot[known]).ravel()
    fits = published.fitting(xyz, slot)
    point = _row_of_entries(fits.weight)
    own = truth.views[0].owner[fits.weight.indices] == np.tile(truth.people, MOST_POINTS)[point]
    own_m = fits.nearest_m[own]
    if mask.scatter and own.any() and fits.weight.data[own].mean() > 2:
        yield KnownFits(fits.centred(radius_m), by_share=False)
    if truth.exact and radius_m and own.any():
        # The stated mask is a claim: search no further than people's own events lie, and heed its shape if they do.
        furthest_m = float(np.quantile(own_m, 0.99))
        if furthest_m < 0.8 * radius_m:
            fits = replace(published, reach_m=furthest_m).fitting(xyz, slot)
        elif not mask.scatter:  # on a grid, the nearest position is the point's own cell
            fits.weight.data[fits.nearest_m > pd.Series(fits.nearest_m).groupby(point).transform("min") + 1] = 0
            fits.weight.eliminate_zeros()
        elif mask.likelihood is not np.ones_like and mask.likelihood(own_m / radius_m).min() > 0:
            fits = published.fitting(xyz, slot, lambda share: mask.likelihood(share * mask.reach))
    yield KnownFits(fits.weight, by_share=True)


def _attack(people: Array, view: View, fits: KnownFits) -> Iterator[AfterPoint]:
    """Yield the result after each known point."""
    events = np.bincount(codes(view.traces.subjects))
    pseudonyms = len(view.subject_of)
    joins = sparse.csr_array((np.ones(pseudonyms), (np.arange(pseudonyms), view.subject_of)))
    # By person and trace: the set of points that the trace fits, and its score. Both are sums of positive terms in
    # the same places, so their entries stay in step.
    sets = sparse.csr_array((len(people), len(view.owner)), dtype=np.int8)
    scores = sparse.csr_array(sets.shape)
    for turn in range(MOST_POINTS):
        fit = fits.weight[turn * len(people) : (turn + 1) * len(people)] @ joins
        if fits.by_share:
            fit.data /= events[fit.indices]
        fit.data = FITTING + np.log(fit.data / np.repeat(fit.sum(axis=1), np.diff(fit.indptr)))
        scores = scores + fit
        sets = sets + sparse.csr_array((np.full(fit.nnz, 2**turn, np.int8), fit.indices, fit.indptr), fit.shape)

        target = _row_of_entries(scores)
        own = view.owner[scores.indices] == people[target]
        singled_out = _singled_out(len(people), target, own, view.doubtful[scores.indices], sets.data)
        yield AfterPoint(singled_out, _guessed(len(people), target, own, scores.data))


def _row_of_entries(matrix: sparse.csr_array) -> Array:
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))


def _singled_out(people: int, target: Array, own: Array, doubtful: Array, fitted: Array) -> Array:
    """Return whether each person has a trace that fits a set of points which nobody else's fits all of.

    The arrays have an entry for each target and trace that fits any point. A `doubtful` trace may be the person's,
    so it counts if no other trace at all fits its set.
    """
    by_set = np.bincount((2 * target + own) * len(SETS) + fitted, minlength=2 * people * len(SETS))
    holders = by_set.reshape(people, 2, len(SETS)) @ HOLDS
    entries = np.flatnonzero(own | doubtful)
    others, theirs = holders[target[entries], :, fitted[entries]].T
    alone = entries[np.where(own[entries], others == 0, others + theirs == 1)]
    return np.bincount(target[alone], minlength=people) > 0


def _guessed(people: int, target: Array, own: Array, score: Array) -> float:
    """Return the share of people whose best-scoring trace is their own. A tie is settled by lot."""
    top = np.zeros(people)
    np.maximum.at(top, target, score)
    best = np.flatnonzero(score > top[target] - 1e-9)
    right = own[best] / np.bincount(target[best])[target[best]]
    return float(right.sum() / people)
