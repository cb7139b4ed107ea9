"""Count the published trips that fit each true one, for several sets of facts in one pass."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from riskcore.core.cache import cached_property
from riskcore.core.compiled import CORES, in_parallel, kernel
from riskcore.core.geo import Grid, Positions
from riskcore.core.stats import Array, generator, offsets

MOST_COMPARISONS = 500_000_000  # past this, crowded places are tried on a sample of their trips
FEWEST_IN_CROWD = 50
SMALLEST_CELL_M = 100
MOST_FACTS = 31  # in one pass: the bits of an int32
SLACK_M = 0.02
FAR = 2**31 - 128  # the largest value that an int32 and a float32 share


def _whole(values: Array, unknown: int) -> Array:
    if values.dtype.kind == "f":
        values = np.fmin(np.fmax(values, -FAR), FAR) if unknown < 0 else np.fmax(np.fmin(values, FAR), -FAR)
    return values.astype(np.int32, copy=False)


@dataclass(frozen=True, eq=False)
class Within:
    """A target's whole number must lie in a record's range, both ends included. NaN leaves a range open."""

    value: Array
    low: Array
    high: Array

    def holds(self, target: Array, record: Array) -> Array:
        value = self.value[target]
        return np.asarray(~((value < self.low[record]) | (value > self.high[record])))


@dataclass(frozen=True, eq=False)
class Near:
    """A target's position must lie so far from a record's. NaN rules nothing out."""

    at: Positions
    centre: Positions
    most_m: Array | float
    least_m: Array | float = 0

    @cached_property
    def squares(self) -> Array:
        least_m, most_m, _ = np.broadcast_arrays(self.least_m, self.most_m, self.centre.x)
        return np.stack([np.maximum(least_m, 0), most_m + SLACK_M]) ** 2

    def holds(self, target: Array, record: Array) -> Array:
        square = ((self.at.xyz[target] - self.centre.xyz[record]) ** 2).sum(axis=1)
        return np.asarray(~((square < self.squares[0, record]) | (square > self.squares[1, record])))


Fact = Within | Near
Question = tuple[Fact, ...]
Answers = tuple[list[Array], list[Array]]


@dataclass(frozen=True, eq=False)
class Index:
    """The targets that are tried, in `order` of cell and time. One that stands for several has their `weight`."""

    targets: int
    order: Array
    cell: Array
    cells: Array
    weight: Array | None = None

    @classmethod
    def of(cls, cell: Array, time: Array) -> "Index":
        number, cells = pd.factorize(cell, sort=True)
        order = np.lexsort((time, number))
        return cls(len(order), order, number[order], cells)

    def thinned(self, time: Array, window_s: int, records: int) -> "Index":
        """Where few trips start together all are tried, since that is where the risk is."""
        edges = np.flatnonzero(np.diff(self.cell) | np.diff(time[self.order] // max(window_s, 1))) + 1
        crowds, most = (
            np.diff(edges, prepend=0, append=len(self.order)),
            max(MOST_COMPARISONS / records, FEWEST_IN_CROWD),
        )
        if crowds.max() <= most:
            return self
        chance = np.repeat(np.minimum(most / crowds, 1), crowds)
        tried = generator(0, 11).random(len(chance)) < chance
        return Index(self.targets, self.order[tried], self.cell[tried], self.cells, 1 / chance[tried])

    def by_target(self, values: Array) -> Array:
        """In the targets' own order, with 0 for those that were not tried."""
        found = np.zeros(self.targets, values.dtype)
        found[self.order] = values
        return found


def grid_for(place: Near) -> Grid:
    return Grid(max(float(np.max(place.most_m)) * 1.001 + 1, SMALLEST_CELL_M), place.at.geographic)


def count(index: Index, place: Fact, time: Within, questions: Sequence[Question], rank: Array) -> Answers:
    """For each question and target of the index: the records that fit it, and those among them of the lowest `rank`.

    Every question takes the place and the time as known. A place in zones is a range of one.
    """
    asked = [{place, *one} if isinstance(place, Near) else set(one) for one in questions]
    if len(facts := set[Fact]().union(*asked)) > MOST_FACTS and len(questions) > 1:
        halves = questions[: len(questions) // 2], questions[len(questions) // 2 :]
        one, other = (count(index, place, time, half, rank) for half in halves)
        return one[0] + other[0], one[1] + other[1]
    order, (record_cell, starts, links, linked) = index.order, _cells(index, place)
    ranges = [fact for fact in facts if isinstance(fact, Within)]
    rings = [fact for fact in facts if isinstance(fact, Near)]
    values, bounds = (
        np.empty((len(ranges) + 1, len(order)), np.int32),
        np.empty((len(ranges) + 1, 2, len(rank)), np.int32),
    )
    for number, fact in enumerate([time, *ranges]):
        earlier = next((n for n, other in enumerate([time, *ranges][:number]) if other.value is fact.value), None)
        values[number] = _whole(fact.value, -1)[order] if earlier is None else values[earlier]
        bounds[number, 0], bounds[number, 1] = _whole(fact.low, -1), _whole(fact.high, 1)
    at, discs = np.empty((len(rings), 3, len(order))), np.empty((len(rings), 5, len(rank)))
    for number, ring in enumerate(rings):
        at[number], discs[number, :3], discs[number, 3:] = ring.at.xyz[order].T, ring.centre.xyz.T, ring.squares
    bits = [sum(2**bit for bit, fact in enumerate([*ranges, *rings]) if fact in one) for one in asked]
    needs, answer = np.unique(np.array(bits, np.int32), return_inverse=True)

    found = np.zeros((2, len(needs), len(order)), np.int32)
    for number, level in enumerate(np.sort(pd.unique(rank))):
        records = np.flatnonzero((rank == level) & (record_cell >= 0))
        work = partial(_tally, needs, values, bounds, at, discs, records, record_cell, starts, links, linked, found[0])
        in_parallel(partial(work, CORES), np.arange(CORES))
        np.copyto(found[1], found[0], where=found[1] == 0 if number else True)
    return [found[0, one] for one in answer], [found[1, one] for one in answer]


def _cells(index: Index, place: Fact) -> tuple[Array, Array, Array, Array]:
    """Each record's cell or -1, where each cell's targets start, and the cells that each must be compared with."""
    if isinstance(place, Within):
        each = np.arange(len(index.cells) + 1)
        return pd.Index(index.cells).get_indexer(place.low), offsets(index.cell, len(index.cells)), each, each
    grid = grid_for(place)
    cell, cells = pd.factorize(np.concatenate([index.cells, grid.cells(place.centre)]), sort=True)
    touching, starts = grid.touching(cells), offsets(cell[index.cell], len(cells))
    return cell[len(index.cells) :], starts, touching.indptr.astype(np.int64), touching.indices.astype(np.int64)


@kernel
def _tally(
    needs: Array,
    values: Array,
    bounds: Array,
    at: Array,
    discs: Array,
    records: Array,
    record_cell: Array,
    starts: Array,
    links: Array,
    linked: Array,
    found: Array,
    turns: int,
    turn: Array,
) -> None:
    """The targets in a record's cell and window lie side by side. Each thread takes every so many cells.

    A question `needs` some facts, one bit for each: first the ranges other than the time, and then the rings.
    """
    missed = np.empty(np.diff(starts).max() + 1, np.int32)
    first, last, run = np.full(len(starts), 1), np.zeros(len(starts), np.int64), np.zeros((len(starts), 2), np.int64)
    for r in records:
        for link in range(links[record_cell[r]], links[record_cell[r] + 1]):
            cell = linked[link]
            if cell % turns != turn[0]:
                continue
            if first[cell] != bounds[0, 0, r] or last[cell] != bounds[0, 1, r]:
                first[cell], last[cell], times = (
                    bounds[0, 0, r],
                    bounds[0, 1, r],
                    values[0, starts[cell] : starts[cell + 1]],
                )
                run[cell, 0], run[cell, 1] = np.searchsorted(times, first[cell]), np.searchsorted(times, last[cell] + 1)
            if run[cell, 1] <= run[cell, 0]:
                continue
            begin, size = np.uint64(starts[cell] + run[cell, 0]), np.uint64(run[cell, 1] - run[cell, 0])
            for i in range(size):
                missed[i] = 0
            for fact in range(np.uint64(1), np.uint64(len(values))):
                low, high, bit = bounds[fact, 0, r], bounds[fact, 1, r], np.int32(1 << np.int64(fact) >> 1)
                for i in range(size):
                    value = values[fact, begin + i]
                    missed[i] |= bit if (value < low) | (value > high) else np.int32(0)
            for ring in range(np.uint64(len(at))):
                x, y, z = discs[ring, 0, r], discs[ring, 1, r], discs[ring, 2, r]
                least, most, bit = discs[ring, 3, r], discs[ring, 4, r], np.int32(1 << np.int64(ring) + len(values) - 1)
                for i in range(size):
                    t = begin + i
                    square = (at[ring, 0, t] - x) ** 2 + (at[ring, 1, t] - y) ** 2 + (at[ring, 2, t] - z) ** 2
                    missed[i] |= bit if (square < least) | (square > most) else np.int32(0)
            for question in range(np.uint64(len(needs))):
                need = needs[question]
                for i in range(size):
                    found[question, begin + i] += np.int32(missed[i] & need) == 0
