"""Is this person in the data? The adversary knows the person's own cells, and reads the table.

Each target is tried against the table with them in it, and against the table with them held out. The advantage is the
share who are called present in the first case less that in the second. Under noise, each is tried on a draw of their
own, as the guarantee is about all draws.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from riskcore.attacks.cells.stack import Stack
from riskcore.core.cache import cached_property
from riskcore.core.stats import Array, generator

TARGETS = 5_000
REFERENCES = 64  # with one, a threshold could learn the very counts that it is tried on
REFERENCE_SHARE = 1 / 2  # doubled, half of the others err as much as the largest like population would
IMPOSSIBLE = -1e9
TRIALS = 10_000  # over all splits, as fewer targets need more of those for a steady figure
MOST_SPLITS = 16
COVARIED_CELLS = 100  # the busiest, whose covariance is estimated
BUSY = 10
STEADYING = 0.01  # the share of each cell's variance that is added to it, as the covariance rests on a sample
SHRINK = 0.01  # the clues are much alike, so their blend needs steadying


@dataclass(frozen=True, eq=False)
class Contributions:
    """What the targets put into the table: by which `target`, into which `cell`, and of what `size`."""

    target: Array
    cell: Array
    size: Array


@dataclass(frozen=True, eq=False)
class Membership:
    """Two adversaries who know a target's own cells: one with a reference population, and one who knows all others."""

    cells: Stack
    seed: int

    @cached_property
    def targets(self) -> Array:
        return generator(self.seed, 13).permutation(self.cells.everyone)[:TARGETS].copy()

    @cached_property
    def contributions(self) -> Contributions:
        """The targets' own. The adversary knows which of them a cap left."""
        cells = self.cells
        target_of = np.full(cells.everyone, -1)
        target_of[self.targets] = np.arange(len(self.targets))
        chosen = np.flatnonzero((target_of[cells.who] >= 0) & (cells.size != 0))
        by_name = np.lexsort((cells.rank[cells.cell[chosen]], cells.who[chosen]))
        chosen = chosen[by_name]  # so no draw depends on how the files are split
        return Contributions(target_of[cells.who[chosen]], cells.cell[chosen], cells.size[chosen])

    @cached_property
    def lowest(self) -> Array:
        """The least count that each contribution's cell is shown with."""
        return self.cells.lowest[self.contributions.cell]

    @cached_property
    def views(self) -> tuple[Array, Array]:
        """What the tables say of each contribution's cell, with the target in and held out. NaN if it is hidden."""
        cells = self.cells
        cell = self.contributions.cell
        size = self.contributions.size
        if not cells.mechanisms:
            still_shown = cells.shown[cell] & (cells.contributors[cell] > self.lowest)
            return cells.found[cell], np.where(still_shown, cells.found[cell] - size, np.nan)
        rng = generator(self.seed, 14)
        noise = np.zeros(len(cell))
        for number, mechanism in enumerate(cells.mechanisms):
            in_table = cells.table[cell] == number
            noise[in_table] = mechanism.noise(in_table.sum(), rng)

        def published(sums: Array) -> Array:
            may_appear = (sums > 0) | cells.listed[cell]
            return np.where(may_appear & (sums + noise >= self.lowest), sums + noise, np.nan)

        return published(cells.sums[cell]), published(cells.sums[cell] - size)

    def _per_target(self, weights: Array) -> Array:
        return np.bincount(self.contributions.target, weights, len(self.targets))

    @cached_property
    def knowing_everyone_else(self) -> float:
        """The advantage of one who subtracts all the others, and takes the likelier case. Only noise stops them."""
        cells = self.cells
        if not cells.mechanisms:
            return float(np.mean(self._per_target(~np.isnan(self.views[0])) > 0))
        noise = cells.mechanisms[0]  # all are of one kind
        scale = cells.by_cell([mechanism.scale for mechanism in cells.mechanisms])[self.contributions.cell]
        size = self.contributions.size
        others = cells.sums[self.contributions.cell] - size
        room = np.maximum(self.lowest - 0.5 - others, -100 * scale)  # no cell is hidden beyond that
        log_odds_if_hidden = noise.log_under((room - size) / scale) - noise.log_under(room / scale)

        def share_called_present(view: Array) -> float:
            moved = view - others
            log_odds_if_shown = noise.log_density((moved - size) / scale) - noise.log_density(moved / scale)
            log_odds = self._per_target(np.where(np.isnan(view), log_odds_if_hidden, log_odds_if_shown))
            return float(np.mean(log_odds > 1e-9))

        with_them, without = map(share_called_present, self.views)
        return max(with_them - without, 0)

    def _references(self) -> Iterator[Array]:
        """Yield what each contributor weighs in each reference population. One lacks all the targets that it serves."""
        rng = generator(self.seed, 15)
        chance = REFERENCE_SHARE * REFERENCES / (REFERENCES - 1)
        for reference in range(REFERENCES):
            weight = (rng.random(self.cells.everyone) < chance) / REFERENCE_SHARE
            weight[self.targets[reference::REFERENCES]] = 0
            yield weight

    @cached_property
    def likelihood_ratios(self) -> Array:
        """Each target's log likelihood ratio when in the table and when held out, if its counts were jointly normal.

        People who go to one place tend to go to another, so the reference errs in both together. Its covariance takes
        that out. Only exact cells that stay shown without any one person are used.
        """
        cells = self.cells
        ratios = np.zeros((2, len(self.targets)))
        usable = np.flatnonzero(cells.shown & (cells.contributors > cells.lowest))
        if cells.mechanisms or not len(usable):
            return ratios
        ranked = np.sort(cells.found[usable])[::-1]
        busiest = usable[cells.found[usable] > ranked[COVARIED_CELLS]] if len(usable) > COVARIED_CELLS else usable
        shape = cells.everyone, len(cells.found)
        traces = sparse.csc_array((cells.size.astype(float), (cells.who, cells.cell)), shape)[:, busiest].tocsr()
        for reference, weight in enumerate(self._references()):
            like_them = traces[np.flatnonzero(weight)]
            expected = like_them.sum(axis=0) / REFERENCE_SHARE
            moments = (like_them.T @ like_them).toarray() / REFERENCE_SHARE
            covariance = moments + np.diag(STEADYING * moments.diagonal() + 1)
            own = traces[self.targets[reference::REFERENCES]].toarray()
            direction = np.linalg.solve(covariance, own.T).T
            own_part = (direction * own).sum(axis=1)
            with_them = direction @ (cells.found[busiest] - expected) - own_part / 2
            ratios[:, reference::REFERENCES] = with_them, with_them - own_part
        return ratios

    @cached_property
    def _expected(self) -> tuple[Array, Array]:
        """What a reference population that lacks the target suggests for each contribution's cell.

        The first reads it cell by cell. The second evens it out: the place's share times the period's total.
        """
        cells = self.cells
        place = cells.place
        period = cells.period
        sizes = sparse.coo_array((cells.size, (cells.cell, cells.who)))
        reference_of = (self.contributions.target % REFERENCES).astype(np.uint8)
        in_cell, evened = np.zeros((2, len(reference_of)))
        for reference, weight in enumerate(self._references()):
            by_cell = np.atleast_1d(sizes @ weight)
            by_place = np.bincount(place, by_cell)
            by_period = np.bincount(period, by_cell)
            served = np.flatnonzero(reference_of == reference)
            cell = self.contributions.cell[served]
            in_cell[served] = by_cell[cell]
            in_table = np.maximum(np.bincount(cells.table, by_cell), 1)[cells.table[cell]]
            evened[served] = by_place[place[cell]] * by_period[period[cell]] / in_table
        return in_cell, evened

    @cached_property
    def _drift(self) -> Array:
        """What is added to a busy cell and its reference alike. Otherwise the choosers would learn its very count."""
        others = np.nan_to_num(np.minimum(*self.views))
        return np.where(others >= BUSY, 5 * np.sqrt(abs(others)), 0) * generator(self.seed, 16).random(len(others))

    def _scores_of(self, view: Array) -> Array:
        """Return each way to rank the targets: by which of their cells appear, and how far those exceed the reference.

        A row sums one kind of clue over a target's cells, or takes its mean.
        """
        size = self.contributions.size
        mechanisms = self.cells.mechanisms
        seen = ~np.isnan(view)
        surely_absent = np.where(seen, view < size, self.lowest == 1) & (not mechanisms)
        view, in_cell, evened = (figure + self._drift for figure in (view, *self._expected))
        noise_variance = np.zeros(1)
        if mechanisms:
            noise_variance = self.cells.by_cell([noise.deviation**2 for noise in mechanisms])[self.contributions.cell]
        clues = [seen, np.nan_to_num(1 / view)]
        for expected in (in_cell, evened, (in_cell + 2 * evened) / 3):
            value = np.where(seen, view, np.minimum(expected + size / 2, self.lowest - 1))
            variance = (expected + 0.5) * size.mean() + noise_variance
            clues += [
                np.where(surely_absent, IMPOSSIBLE, size * (value - expected - size / 2) / variance),
                np.log((value + 0.5) / (expected + 1)),
                seen / (expected + 1),
                np.where(seen, 0, np.minimum(expected, self.lowest)),
            ]
        sums = np.array(list(map(self._per_target, clues)))
        return np.vstack([sums, sums / np.maximum(self._per_target(np.ones(len(view))), 1)])

    @cached_property
    def _scores(self) -> Array:
        by_clues = np.array(list(map(self._scores_of, self.views)))
        return np.concatenate([by_clues, self.likelihood_ratios[:, None]], axis=1)

    def rankings(self, chooser: Array) -> Array:
        """Return the scores with the targets in and held out, and last the blend that best parts the `chooser` ones."""
        tamed = np.arcsinh(self._scores)
        present, absent = tamed[:, :, chooser]
        spread = np.cov(np.hstack([present, absent]))
        weights = np.linalg.solve(spread + np.diag(SHRINK * spread.diagonal() + 1e-9), (present - absent).mean(axis=1))
        return np.concatenate([self._scores, (weights @ tamed)[:, None]], axis=1)

    @cached_property
    def splits(self) -> list[Array]:
        """Several ways to mark half of the targets."""
        rng = generator(self.seed, 17)
        count = min(math.ceil(TRIALS / len(self.targets)), MOST_SPLITS)
        return [rng.permutation(len(self.targets)) % 2 == 1 for _ in range(count)]

    @cached_property
    def with_a_reference(self) -> float:
        """The advantage of one with a reference.

        Half of the targets choose a score and a threshold for the rest. It is the mean over several such splits,
        or what the likelihood ratio gets with no choosing, if that is more.
        """
        if len(self.targets) < 2:
            return self.knowing_everyone_else
        won = sum(self._won_on_the_rest(chooser) + self._won_on_the_rest(~chooser) for chooser in self.splits)
        rightly, wrongly = (self.likelihood_ratios > 0).mean(axis=1)
        return max(won / (len(self.splits) * len(self.targets)), float(rightly - wrongly), 0)

    def _won_on_the_rest(self, chooser: Array) -> int:
        """Return by how many more of the other targets are called present when they are, than when they are not."""
        with_them, without = self.rankings(chooser)
        gains, thresholds = zip(*map(_best_threshold, with_them[:, chooser], without[:, chooser]), strict=True)
        best = int(np.argmax(gains))
        called_present = (scores[best, ~chooser] >= thresholds[best] for scores in (with_them, without))
        rightly, wrongly = map(np.count_nonzero, called_present)
        return int(rightly - wrongly)


def _best_threshold(present: Array, absent: Array) -> tuple[int, float]:
    """Return the most by which those present outnumber those absent from some score up, and that score."""
    tried = np.unique(present)
    gain = np.searchsorted(np.sort(absent), tried) - np.searchsorted(np.sort(present), tried)
    return int(gain.max()), float(tried[gain.argmax()])
