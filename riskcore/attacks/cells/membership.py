"""Is this person in the data? The adversary knows the person's own cells, and reads the table.

Each target is tried against the table with them in it, and against the table with them held out. The advantage is the
share who are called present in the first case less that in the second. Under noise, each is tried on a draw of their
own, as the guarantee is about all draws.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from riskcore.core.cache import cached_property
from riskcore.core.stats import Array, class_ids, generator
from riskcore.protect.totals import CellTable

TARGETS = 5_000
REFERENCES = 64  # with one, a threshold could learn the very counts that it is tried on
REFERENCE_SHARE = 1 / 3  # tripled, a third of the others errs as much as another population of the same size
IMPOSSIBLE = -1e9
BUSY = 10
SHRINK = 0.01  # the clues are much alike, so their blend needs steadying


@dataclass(frozen=True, eq=False)
class Membership:
    totals: CellTable
    seed: int

    @cached_property
    def targets(self) -> Array:
        return generator(self.seed, 13).permutation(self.totals.cells.everyone)[:TARGETS].copy()

    @cached_property
    def _own(self) -> tuple[Array, Array, Array]:
        """The targets' contributions: whose, to which cell, and how much. They know which ones a cap left."""
        cells, number = self.totals.cells, np.full(self.totals.cells.everyone, -1)
        number[self.targets] = np.arange(len(self.targets))
        parts = np.flatnonzero((number[cells.who] >= 0) & (self.totals.sizes != 0))
        keys = (column.array for _, column in cells.keys.items())
        names = [key.categories.argsort().argsort()[key.codes[cells.cell[parts]]] for key in keys]
        parts = parts[np.lexsort((*names, cells.who[parts]))]  # so that no draw depends on how the files are split
        return number[cells.who[parts]], cells.cell[parts], self.totals.sizes[parts]

    @property
    def lowest(self) -> int:
        """The least count that is shown."""
        mechanism = self.totals.mechanism
        return max(self.totals.counting.k, (mechanism.threshold or 0) + 1 if mechanism else 1)

    @cached_property
    def views(self) -> tuple[Array, Array]:
        """What the table says of each of those cells, with the target in and held out. NaN if it is hidden."""
        totals, (_, cell, size) = self.totals, self._own
        if totals.mechanism is None:
            enough = totals.shown[cell] & (totals.cells.contributors[cell] > self.lowest)
            return totals.found[cell], np.where(enough, totals.found[cell] - size, np.nan)
        noise = totals.mechanism.noise(len(cell), generator(self.seed, 14))
        with_them, without = (
            np.where((sums + noise >= self.lowest) & ((sums > 0) | (totals.listed is not None)), sums + noise, np.nan)
            for sums in (totals.sums[cell], totals.sums[cell] - size)
        )
        return with_them, without

    def _per_target(self, weights: Array) -> Array:
        return np.bincount(self._own[0], weights, len(self.targets))

    @cached_property
    def knowing_everyone_else(self) -> float:
        """This adversary subtracts all the others, and takes the likelier case. Only noise stops them."""
        (_, cell, size), mechanism = self._own, self.totals.mechanism
        if mechanism is None:
            return float(np.mean(self._per_target(~np.isnan(self.views[0])) > 0))
        others = self.totals.sums[cell] - size
        room = np.maximum(self.lowest - 0.5 - others, -100 * mechanism.scale)  # no cell is hidden beyond that
        hidden = _log_noise_under((room - size) / mechanism.scale) - _log_noise_under(room / mechanism.scale)
        with_them, without = (
            self._per_target(
                np.where(np.isnan(view), hidden, (abs(view - others) - abs(view - others - size)) / mechanism.scale)
            )
            for view in self.views
        )
        return max(float(np.mean(with_them > 1e-9) - np.mean(without > 1e-9)), 0)

    @cached_property
    def expected(self) -> tuple[Array, Array]:
        """What a reference population that lacks the target suggests for each of their cells.

        The first reads it cell by cell. The second evens it out: the place's share times the period's total.
        """
        cells, (target, cell, _), rng = self.totals.cells, self._own, generator(self.seed, 15)
        *places, period = (class_ids(column.array.codes) for _, column in cells.keys.items())
        labels = np.arange(len(cells)), class_ids(*places), period
        matrix = sparse.coo_array((self.totals.sizes, (cells.cell, cells.who)))
        found, turn = np.zeros((4, len(cell))), (target % REFERENCES).astype(np.uint8)
        for number in range(REFERENCES):
            known = (rng.random(cells.everyone) < REFERENCE_SHARE * REFERENCES / (REFERENCES - 1)) / REFERENCE_SHARE
            known[self.targets[number::REFERENCES]] = 0
            parts, by_cell = np.flatnonzero(turn == number), np.atleast_1d(matrix @ known)
            sums = [np.bincount(its, by_cell) for its in labels]
            found[:3, parts] = [its_sums[its[cell[parts]]] for its_sums, its in zip(sums, labels, strict=True)]
            found[3, parts] = max(sums[2].sum(), 1)
        return found[0], found[1] * found[2] / found[3]

    @cached_property
    def _drift(self) -> Array:
        """Added to a busy cell and to its reference alike. Otherwise the choosers would learn its very count."""
        others = np.nan_to_num(np.minimum(*self.views))
        return np.where(others >= BUSY, 5 * np.sqrt(abs(others)), 0) * generator(self.seed, 16).random(len(others))

    def scores(self, view: Array) -> Array:
        """Each way to rank the targets: by which of their cells appear, and by how far those exceed the reference.

        A row sums one kind of clue over a target's cells, or takes its mean.
        """
        size, mechanism, seen = self._own[2], self.totals.mechanism, ~np.isnan(view)
        absent = np.where(seen, view < size, self.lowest == 1) & (mechanism is None)
        view, by_cell, evened = (its + self._drift for its in (view, *self.expected))
        clues = [seen, np.nan_to_num(1 / view)]
        for expected in (by_cell, evened, (by_cell + 2 * evened) / 3):
            value = np.where(seen, view, np.minimum(expected + size / 2, self.lowest - 1))
            variance = (expected + 0.5) * size.mean() + (2 * mechanism.scale**2 if mechanism else 0)
            clues.append(np.where(absent, IMPOSSIBLE, size * (value - expected - size / 2) / variance))
            clues += [np.log((value + 0.5) / (expected + 1)), seen / (expected + 1)]
            clues.append(~seen * np.minimum(expected, self.lowest))
        sums = np.array(list(map(self._per_target, clues)))
        return np.vstack([sums, sums / np.maximum(self._per_target(np.ones(len(view))), 1)])

    @cached_property
    def _scores(self) -> Array:
        return np.array(list(map(self.scores, self.views)))

    def rankings(self, chooser: Array) -> Array:
        """The scores with the targets in and held out, and then the blend that best parts the `chooser` targets."""
        tamed = np.arcsinh(self._scores)
        present, absent = tamed[:, :, chooser]
        spread = np.cov(np.hstack([present, absent]))
        weights = np.linalg.solve(spread + np.diag(SHRINK * spread.diagonal() + 1e-9), (present - absent).mean(axis=1))
        return np.concatenate([self._scores, (weights @ tamed)[:, None]], axis=1)

    @cached_property
    def with_a_reference(self) -> float:
        """Half of the targets choose the score and its threshold for the other half."""
        if len(self.targets) < 2:
            return self.knowing_everyone_else
        odd, won = np.arange(len(self.targets)) % 2 == 1, 0
        for chooser in (odd, ~odd):
            with_them, without = self.rankings(chooser)
            best = [best_threshold(one[chooser], other[chooser]) for one, other in zip(with_them, without, strict=True)]
            score = max(range(len(best)), key=lambda number: best[number][0])
            least = best[score][1]
            won += int((with_them[score, ~chooser] >= least).sum() - (without[score, ~chooser] >= least).sum())
        return max(won / len(self.targets), 0)


def best_threshold(present: Array, absent: Array) -> tuple[int, float]:
    """The most by which those present outnumber those absent from some score up, and that score."""
    tried = np.unique(present)
    gain = np.searchsorted(np.sort(absent), tried) - np.searchsorted(np.sort(present), tried)
    return int(gain.max()), float(tried[gain.argmax()])


def _log_noise_under(scales: Array) -> Array:
    """The Laplace distribution's log CDF. Importing scipy.stats for it would add half a second to every command."""
    return np.where(scales < 0, scales - np.log(2), np.log1p(-np.exp(-abs(scales)) / 2))
