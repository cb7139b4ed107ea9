"""The adversary knows a few true places and times, drawn at random from a person's own events."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from riskcore.attacks.identify.truth import Truth, View
from riskcore.core.masks import MASKS
from riskcore.core.stats import Array, generator, offsets
from riskcore.core.table import codes

MOST_POINTS = 5
FITTING = 1000  # one more point fitted outweighs any difference in log likelihood
SETS = np.arange(2**MOST_POINTS)  # a set of a person's known points, one bit for each
HOLDS = (SETS[:, None] & SETS == SETS).astype(float)  # whether the row's set holds the column's


def drawn(truth: Truth) -> Array:
    """The known events of each person attacked, as rows of the true traces. -1 where a person has no more."""
    starts = offsets(codes(truth.traces.subjects), len(truth.present))
    size, luck = np.diff(starts)[truth.people], generator(truth.seed, 7, 2).random((len(truth.present), MOST_POINTS))
    chosen = np.zeros((len(size), MOST_POINTS), np.int64)
    for turn in range(MOST_POINTS):
        pick = (luck[truth.people, turn] * (size - turn)).astype(np.int64)
        for earlier in np.sort(chosen[:, :turn]).T:
            pick += pick >= earlier
        chosen[:, turn] = pick
    return np.where(np.arange(MOST_POINTS) < size[:, None], starts[truth.people, None] + chosen, -1)


def known_points(truth: Truth) -> pd.DataFrame:
    """For 1 to 5 `points`, the share of people `singled_out`, and the share for whom the likeliest trace is right.

    A person is singled out if some trace of theirs, as published or as relinked, fits known points that nobody
    else's fits all of. So neither a point that was removed nor a change of pseudonym hides them.
    """
    attacks, rows = (_attack(truth.people, view, *way) for way in _ways(truth) for view in truth.views), []
    for points, found in enumerate(zip(*attacks, strict=True), 1):
        share = float(np.any([alone for alone, _ in found], axis=0).mean())
        rows.append({"points": points, "singled_out": share, "guessed": max(share, *(right for _, right in found))})
    return pd.DataFrame(rows)


def _ways(truth: Truth) -> Iterator[tuple[sparse.csr_array, bool]]:
    """How likely each pseudonym makes each known point: by its events there, and in a dense log by their mean too."""
    (true, published), known, mask = truth.events, drawn(truth).T, MASKS[truth.release.controls.blur.mask]
    xyz, slot = true.xyz[known.ravel()], np.where(known < 0, -1, true.slot[known]).ravel()
    fits, radius_m = published.fitting(xyz, slot), published.reach_m / mask.reach
    point = np.repeat(np.arange(len(slot)), np.diff(fits.weight.indptr))
    own = truth.views[0].owner[fits.weight.indices] == np.tile(truth.people, MOST_POINTS)[point]
    dense, own_m = own.any() and fits.weight.data[own].mean() > 2, fits.nearest_m[own]
    if dense and mask.scatter:
        yield fits.centred(radius_m), False
    if truth.exact and radius_m and own.any():
        # The stated mask is a claim: search no further than people's own events lie, and heed its shape if they do.
        if (furthest_m := float(np.quantile(own_m, 0.99))) < 0.8 * radius_m:
            fits = replace(published, reach_m=furthest_m).fitting(xyz, slot)
        elif not mask.scatter:  # on a grid, the nearest position is the point's own cell
            fits.weight.data[fits.nearest_m > pd.Series(fits.nearest_m).groupby(point).transform("min") + 1] = 0
            fits.weight.eliminate_zeros()
        elif mask.likelihood is not np.ones_like and mask.likelihood(own_m / radius_m).min() > 0:
            fits = published.fitting(xyz, slot, lambda share: mask.likelihood(share * mask.reach))
    yield fits.weight, True


def _attack(people: Array, view: View, weight: sparse.csr_array, by_share: bool) -> Iterator[tuple[Array, float]]:
    """After each point, who is singled out, and how often the likeliest trace that fits most is the person's.

    If `by_share`, a trace's weight counts as a share of all its events.
    """
    size, count = np.bincount(codes(view.traces.subjects)), len(view.subject_of)
    joins = sparse.csr_array((np.ones(count), (np.arange(count), view.subject_of)))
    # One sum keeps both: the real part is the set of points that a trace fits, and the imaginary part its score.
    found = sparse.csr_array((len(people), len(view.owner)), dtype=complex)
    for turn in range(MOST_POINTS):
        fit = weight[turn * len(people) : (turn + 1) * len(people)] @ joins
        fit.data /= size[fit.indices] if by_share else 1
        fit.data = 2**turn + 1j * (FITTING + np.log(fit.data / np.repeat(fit.sum(axis=1), np.diff(fit.indptr))))
        found = found + fit
        target, subject = np.repeat(np.arange(len(people)), np.diff(found.indptr)), found.indices
        own, fitted, score = view.owner[subject] == people[target], found.data.real.astype(int), found.data.imag
        counts = np.bincount((2 * target + own) * len(SETS) + fitted, minlength=2 * len(people) * len(SETS))
        holders, rows = counts.reshape(-1, 2, len(SETS)) @ HOLDS, np.flatnonzero(own | view.doubtful[subject])
        others, theirs = holders[target[rows], :, fitted[rows]].T
        alone = rows[np.where(own[rows], others == 0, others + theirs == 1)]
        top = np.zeros(len(people))
        np.maximum.at(top, target, score)
        best = np.flatnonzero(score > top[target] - 1e-9)
        right = own[best] / np.bincount(target[best])[target[best]]
        yield np.bincount(target[alone], minlength=len(people)) > 0, float(right.sum() / len(people))
