"""Count the published trips that fit each true one, for several sets of facts in one pass."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from riskcore.attacks.matching import Fact, Near, Neighbours, Within, search_grid
from riskcore.core.compiled import kernel
from riskcore.core.geo import Grid
from riskcore.core.stats import Array, generator, offsets
from riskcore.core.threads import CORES, in_parallel

MOST_COMPARISONS = 500_000_000  # past this, crowded places are tried on a sample of their trips
FEWEST_IN_CROWD = 50
MOST_FACTS = 31  # in one pass: the bits of an int32
FAR = 2**31 - 128  # the largest value that an int32 and a float32 share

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
        """Return the index of all targets, given the key of the cell and the time of each."""
        number, cells = pd.factorize(cell, sort=True)
        order = np.lexsort((time, number))
        return cls(len(order), order, number[order], cells)

    def thinned(self, time: Array, window_s: int, records: int) -> "Index":
        """Return the index with a sample of each crowd. Where few trips start together all stay: the risk is there."""
        window = time[self.order] // max(window_s, 1)
        edges = np.flatnonzero((np.diff(self.cell) != 0) | (np.diff(window) != 0)) + 1
        crowds = np.diff(edges, prepend=0, append=len(self.order))
        most = max(MOST_COMPARISONS / records, FEWEST_IN_CROWD)
        if crowds.max() <= most:
            return self
        chance = np.repeat(np.minimum(most / crowds, 1), crowds)
        tried = generator(0, 11).random(len(chance)) < chance
        return Index(self.targets, self.order[tried], self.cell[tried], self.cells, 1 / chance[tried])

    def only(self, marked: Array) -> "Index":
        """Return the index of the marked targets. The marks follow its order."""
        weight = None if self.weight is None else self.weight[marked]
        return Index(self.targets, self.order[marked], self.cell[marked], self.cells, weight)

    def by_target(self, values: Array) -> Array:
        """Return values that follow the index in the targets' own order, with 0 for those that were not tried."""
        reordered = np.zeros(self.targets, values.dtype)
        reordered[self.order] = values
        return reordered


def grid_for(place: Near) -> Grid:
    return search_grid(float(np.max(place.most_m)), place.at.geographic, slack_m=1)


def count(
    index: Index,
    place: Fact,
    time: Within,
    questions: Sequence[Question],
    rank: Array,
    parts: Mapping[int, int] | None = None,
) -> Answers:
    """Count, for each question and target of the index, the records that fit, and those of them of the lowest `rank`.

    Every question takes the place and the time as known. A place in zones is a range of one. A question in `parts`
    counts a part of another's records, so it takes the rank that is that one's lowest.
    """
    asked = [{place, *question} if isinstance(place, Near) else set(question) for question in questions]
    facts = set[Fact]().union(*asked)
    if len(facts) > MOST_FACTS and len(questions) > 1 and not parts:
        half = len(questions) // 2
        every, lowest = count(index, place, time, questions[:half], rank)
        later_every, later_lowest = count(index, place, time, questions[half:], rank)
        return every + later_every, lowest + later_lowest

    ranges = [fact for fact in facts if isinstance(fact, Within)]
    rings = [fact for fact in facts if isinstance(fact, Near)]
    values, bounds = _range_arrays([time, *ranges], index.order, len(rank))
    at, discs = _ring_arrays(rings, index.order, len(rank))
    bits = [sum(2**bit for bit, fact in enumerate([*ranges, *rings]) if fact in question) for question in asked]
    needs, row_of_question = np.unique(np.array(bits, np.int32), return_inverse=True)

    layout = _layout(index, place)
    fitting = np.zeros((len(needs), len(index.order)), np.int32)
    of_lowest_rank = np.zeros((len(questions), len(index.order)), np.int32)
    wholes = [(parts or {}).get(number, number) for number in range(len(questions))]
    for level in np.sort(pd.unique(rank)):
        records = np.flatnonzero((rank == level) & (layout.record_cell >= 0))
        in_parallel(
            partial(_tally, needs, values, bounds, at, discs, records, *layout, fitting, CORES), np.arange(CORES)
        )
        none_so_far = of_lowest_rank == 0
        for number, whole in enumerate(wholes):
            np.copyto(of_lowest_rank[number], fitting[row_of_question[number]], where=none_so_far[whole])
    return [fitting[row] for row in row_of_question], list(of_lowest_rank)


def listed(index: Index, place: Fact, time: Within, question: Question) -> tuple[Array, Array]:
    """Return each target of the index and each record that fits it, in order of target."""
    layout = _layout(index, place)
    records = np.flatnonzero(layout.record_cell >= 0)
    arrays = _arrays(index, place, time, question)
    sizes = _pairs(*arrays, records, *layout, np.ones(len(index.order)), np.zeros(0, np.int64)).astype(np.int64)
    at = np.empty(sizes.sum(), np.int64)
    _pairs(*arrays, records[sizes > 0], *layout, np.ones(len(index.order)), at)
    target = index.order[at]
    order = np.argsort(target, kind="stable")
    return target[order], np.repeat(records, sizes)[order]


def fitting_each(records: Array, index: Index, place: Fact, time: Within, question: Question) -> Array:
    """Return how many of the index's targets fit each of these records. One of a sample counts for its weight."""
    weight = np.ones(len(index.order)) if index.weight is None else index.weight
    arrays = _arrays(index, place, time, question)
    return _pairs(*arrays, records, *_layout(index, place), weight, np.zeros(0, np.int64))


class _Layout(NamedTuple):
    """Each record's cell or -1, where each cell's targets start, and the cells that each cell touches."""

    record_cell: Array
    starts: Array
    links: Array
    linked: Array


def _layout(index: Index, place: Fact) -> _Layout:
    if isinstance(place, Within):
        cells = Neighbours.in_zones(index.cells, place.low)
    else:
        grid = grid_for(place)
        cells = Neighbours.on_grid(grid, index.cells, grid.cells(place.centre))
    return _Layout(cells.of_record, offsets(cells.of_target[index.cell], cells.count), cells.links, cells.linked)


def _arrays(index: Index, place: Fact, time: Within, question: Question) -> tuple[Array, Array, Array, Array]:
    """Return the facts of one question as the compiled loops read them. The index sees to a place in zones."""
    ranges = [time, *(fact for fact in question if isinstance(fact, Within))]
    rings = [fact for fact in (place, *question) if isinstance(fact, Near)]
    return *_range_arrays(ranges, index.order, len(time.low)), *_ring_arrays(rings, index.order, len(time.low))


def _whole(values: Array, unknown: int) -> Array:
    """Return the values in 32 bits, with NaN as `unknown`, which is `FAR` or `-FAR`."""
    if values.dtype.kind == "f":  # fmin and fmax prefer a number to NaN, so the inner one decides
        values = np.fmin(np.fmax(values, -FAR), FAR) if unknown < 0 else np.fmax(np.fmin(values, FAR), -FAR)
    return values.astype(np.int32, copy=False)


def _range_arrays(ranges: Sequence[Within], order: Array, records: int) -> tuple[Array, Array]:
    """Return, for each range, the targets' values in this order, and the records' lower and upper bounds."""
    values = np.empty((len(ranges), len(order)), np.int32)
    bounds = np.empty((len(ranges), 2, records), np.int32)
    for number, fact in enumerate(ranges):
        first = next(earlier for earlier, other in enumerate(ranges) if other.value is fact.value)
        values[number] = _whole(fact.value, -FAR)[order] if first == number else values[first]
        bounds[number, 0] = _whole(fact.low, -FAR)
        bounds[number, 1] = _whole(fact.high, FAR)
    return values, bounds


def _ring_arrays(rings: Sequence[Near], order: Array, records: int) -> tuple[Array, Array]:
    """Return, for each ring, the targets' x, y and z in this order, and the records' with their two squared radii."""
    at = np.empty((len(rings), 3, len(order)))
    discs = np.empty((len(rings), 5, records))
    for number, ring in enumerate(rings):
        at[number] = ring.at.xyz[order].T
        discs[number, :3] = ring.centre.xyz.T
        discs[number, 3:] = ring.squares
    return at, discs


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
    fitting: Array,
    turns: int,
    turn: Array,
) -> None:
    """Add each of these records to the counts of the targets that it fits.

    The targets in a record's cell and window lie side by side. Each thread takes every so many cells.

    A question `needs` some facts, one bit for each: first the ranges other than the time, and then the rings. With
    what each target `missed` as bits too, a fact is tested once for all questions, and several targets at a time.
    """
    missed = np.empty(np.diff(starts).max() + 1, np.int32)
    first = np.full(len(starts), 1)
    last = np.zeros(len(starts), np.int64)
    run = np.zeros((len(starts), 2), np.int64)
    for record in records:
        for link in range(links[record_cell[record]], links[record_cell[record] + 1]):
            cell = linked[link]
            if cell % turns != turn[0]:
                continue
            if first[cell] != bounds[0, 0, record] or last[cell] != bounds[0, 1, record]:
                first[cell] = bounds[0, 0, record]
                last[cell] = bounds[0, 1, record]
                times = values[0, starts[cell] : starts[cell + 1]]
                run[cell, 0], run[cell, 1] = np.searchsorted(times, first[cell]), np.searchsorted(times, last[cell] + 1)
            if run[cell, 1] <= run[cell, 0]:
                continue
            begin = np.uint64(starts[cell] + run[cell, 0])
            size = np.uint64(run[cell, 1] - run[cell, 0])
            for i in range(size):
                missed[i] = 0
            for fact in range(np.uint64(1), np.uint64(len(values))):
                low = bounds[fact, 0, record]
                high = bounds[fact, 1, record]
                bit = np.int32(1 << (np.int64(fact) - 1))
                for i in range(size):
                    value = values[fact, begin + i]
                    missed[i] |= bit if (value < low) | (value > high) else np.int32(0)
            for ring in range(np.uint64(len(at))):
                x, y, z = discs[ring, 0, record], discs[ring, 1, record], discs[ring, 2, record]
                least_sq = discs[ring, 3, record]
                most_sq = discs[ring, 4, record]
                bit = np.int32(1 << (np.int64(ring) + len(values) - 1))
                for i in range(size):
                    target = begin + i
                    square = (
                        (at[ring, 0, target] - x) ** 2 + (at[ring, 1, target] - y) ** 2 + (at[ring, 2, target] - z) ** 2
                    )
                    missed[i] |= bit if (square < least_sq) | (square > most_sq) else np.int32(0)
            for question in range(np.uint64(len(needs))):
                need = needs[question]
                for i in range(size):
                    fitting[question, begin + i] += np.int32(missed[i] & need) == 0


@kernel
def _pairs(
    values: Array,
    bounds: Array,
    at: Array,
    discs: Array,
    records: Array,
    record_cell: Array,
    starts: Array,
    links: Array,
    linked: Array,
    weight: Array,
    targets: Array,
) -> Array:
    """Return the weight of the targets that fit each record. If there is room in `targets`, list them there in turn."""
    fitting = np.zeros(len(records))
    written = 0
    for number, record in enumerate(records):
        for cell in linked[links[record_cell[record]] : links[record_cell[record] + 1]]:
            times = values[0, starts[cell] : starts[cell + 1]]
            first = starts[cell] + np.searchsorted(times, bounds[0, 0, record])
            end = starts[cell] + np.searchsorted(times, bounds[0, 1, record], "right")
            for target in range(first, end):
                fits = True
                for fact in range(1, len(values)):
                    fits &= bounds[fact, 0, record] <= values[fact, target] <= bounds[fact, 1, record]
                for ring in range(len(at) if fits else 0):
                    square = 0.0
                    for axis in range(3):
                        square += (at[ring, axis, target] - discs[ring, axis, record]) ** 2
                    fits &= not (square < discs[ring, 3, record] or square > discs[ring, 4, record])
                if fits:
                    fitting[number] += weight[target]
                    if len(targets):
                        targets[written] = target
                        written += 1
    return fitting
