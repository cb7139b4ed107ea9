"""For each stay: who was near it, and who has the habit of being there at that time.

Near means in the 3 × 3 cells around the stay, within `reach` windows. Its habit is the same cells and the same
time of day on any day: on the same weekday only, where the place's regulars keep to their own weekdays.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from riskcore import errors
from riskcore.colocation.stays import Stays
from riskcore.compiled import CORES, in_parallel, kernel
from riskcore.stats import Array

RARE_VISITORS, RAREST_VISITORS = 20, 4
REGULAR_VISITS = 6
CROWD_SIZE, CROWD_EXCESS = 30, 5
NARROWER = "Use a smaller mask radius, cloak window or lag, or assess a shorter period."


class Around(NamedTuple):
    """For each cell, the stays in it and in the cells that touch it, in order of time."""

    starts: Array
    stay: Array
    subject: Array
    first: Array
    last: Array
    low: Array  # for each stay, the part of its cell's list that holds all those near it
    high: Array


class Habits(NamedTuple):
    of_stay: Array
    starts: Array
    ends: Array
    visitor: Array
    visits: Array  # by that visitor
    total: Array  # by all visitors


@dataclass(frozen=True, eq=False)
class Model:
    stays: Stays
    reach: int
    around: Around
    habits: Habits
    near: Array  # other subjects' stays near each stay
    usual: Array  # the share of a habit's visits that the population's own rhythm puts at this moment
    period: Array  # in windows, for each cell

    @property
    def tier(self) -> Array:
        """For each stay: 0 at a busy habit, 1 at a rare one, 2 at the rarest."""
        visitors = self.habits.ends - self.habits.starts
        return ((visitors <= RARE_VISITORS).astype(np.int8) + (visitors <= RAREST_VISITORS))[self.habits.of_stay]

    @property
    def in_crowd(self) -> Array:
        expected = self.habits.total[self.habits.of_stay] * self.usual
        return np.asarray((self.near >= CROWD_SIZE) & (self.near >= CROWD_EXCESS * expected))


def build_model(stays: Stays, reach: int, population: Stays | None = None) -> Model:
    """`population` is everyone else, when `stays` are a few that are far from them."""
    origin = stays.first.min()
    first, last = (stays.first - origin).astype(np.int32), (stays.last - origin).astype(np.int32)
    links = stays.touching.indptr.astype(np.int64), stays.touching.indices.astype(np.int64)
    around = Around(*_gather(stays.by_time, stays.cell, stays.subject, first, last, *links, reach))
    errors.check_limit((around.high - around.low).sum(), errors.MAX_ENCOUNTERS, "possible encounters", NARROWER)

    day, count = stays.day_windows, len(stays)
    week_slot = (stays.phase % (7 * day)).astype(np.int32)
    of_stay, near, period = np.zeros(count, np.int64), np.zeros(count, np.int64), np.zeros(len(stays.cell_keys), int)
    room = errors.MAX_HABIT_VISITORS // CORES
    parts = in_parallel(
        lambda cells: _habits(
            cells, around, stays.cell, week_slot, stays.subjects, day, reach, stays.grid is None, room,
            of_stay, near, period,
        ),
        np.arange(len(period)),
    )  # fmt: skip
    errors.check_limit(CORES * max(len(part[2]) for part in parts), room * CORES, "visits to compare", NARROWER)
    bounds, totals, visitor, visits = zip(*parts, strict=True)
    of_stay += np.cumsum([0, *map(len, totals)])[stays.cell % CORES]
    bounds = [part + shift for part, shift in zip(bounds, np.cumsum([0, *map(len, visitor)]), strict=False)]
    starts, ends = np.concatenate([b[:-1] for b in bounds]), np.concatenate([b[1:] for b in bounds])
    habits = Habits(of_stay, starts, ends, np.concatenate(visitor), np.concatenate(visits), np.concatenate(totals))
    here = (near + 1, habits.total[of_stay]) if population is None else (0, 0)
    usual = _usual_share(stays, population or stays, reach, period[stays.cell], *here)
    return Model(stays, reach, around, habits, near, usual, period)


def _usual_share(
    stays: Stays, everyone: Stays, reach: int, period: Array, now: Array | int, ever: Array | int
) -> Array:
    """Of the stays elsewhere at this time of day, the share at this very moment, shrunk toward an even spread.

    Counting only elsewhere keeps a pair who meet at a quiet hour from explaining themselves.
    """
    width = stays.last - stays.first + 1 + 2 * reach
    firsts, order = everyone.first[everyone.by_time], stays.by_time
    at_once, at_that_time = np.empty(len(stays)), np.empty(len(stays))
    at_once[order] = np.searchsorted(firsts, (stays.last + reach)[order], "right")
    at_once[order] -= np.searchsorted(np.sort(everyone.last), (stays.first - reach)[order])
    for cycle in np.flatnonzero(np.bincount(period)):
        slot, these = everyone.phase % cycle, period == cycle
        begun = np.cumsum(np.tile(np.bincount(slot, minlength=cycle), 2))
        ended = np.bincount(np.minimum(slot + everyone.last - everyone.first, slot + cycle - 1), minlength=2 * cycle)
        covering = (np.minimum(begun, len(slot)) - np.cumsum(ended) + ended).reshape(2, cycle).sum(axis=0)
        low = (stays.phase[these] - reach) % cycle
        within = covering[low] + begun[low + np.minimum(width[these], cycle) - 1] - begun[low]
        at_that_time[these] = np.minimum(within, len(slot))
    moments = np.maximum(everyone.horizon / np.maximum(width, period), 1)
    return np.minimum((np.maximum(at_once - now, 0) + 1) / (np.maximum(at_that_time - ever, 0) + moments), 1)


@kernel
def _gather(
    by_time: Array, cell: Array, subject: Array, first: Array, last: Array, links: Array, linked: Array, reach: int
) -> tuple[Array, ...]:
    cells = len(links) - 1
    own, starts = np.zeros(cells, np.int64), np.zeros(cells + 1, np.int64)
    for c in cell:
        own[c] += 1
    for c in range(cells):
        starts[c + 1] = starts[c] + own[linked[links[c] : links[c + 1]]].sum()
    size, filled = starts[-1], starts[:-1].copy()
    stay = np.empty(size, np.int32)
    for e in by_time:
        for link in range(links[cell[e]], links[cell[e] + 1]):
            stay[filled[linked[link]]] = e
            filled[linked[link]] += 1
    who, since, until = subject[stay], first[stay], last[stay]
    low, high = np.empty(len(cell), np.int64), np.empty(len(cell), np.int64)
    for c in range(cells):
        lo = hi = starts[c]
        for i in range(starts[c], starts[c + 1]):
            if cell[stay[i]] == c:
                while until[lo] < since[i] - reach:
                    lo += 1
                while hi > i and since[hi - 1] > until[i] + reach:
                    hi -= 1
                while hi < starts[c + 1] and since[hi] <= until[i] + reach:
                    hi += 1
                low[stay[i]], high[stay[i]] = lo, hi
    return starts, stay, who, since, until, low, high


@kernel
def _period(who: Array, week_slot: Array, day: int, labelled: bool, weekdays: Array, present: Array) -> int:
    """The cycle on which a place's habits repeat, in windows. `weekdays` and `present` are scratch space."""
    visitors, usual = 0, np.zeros(7)
    for i in range(len(who)):
        if weekdays[who[i], 7] == 0:
            present[visitors] = who[i]
            visitors += 1
        weekdays[who[i], 7] += 1
        weekdays[who[i], week_slot[i] // day] += 1
        usual[week_slot[i] // day] += 1
    regulars, favourites = 0, np.zeros(7)
    for b in present[:visitors]:
        visits = weekdays[b, 7]
        if visits >= REGULAR_VISITS:
            regulars += 1
            surprise = 0.0
            for d in range(7):
                if weekdays[b, d]:
                    surprise += 2 * weekdays[b, d] * np.log(weekdays[b, d] * len(who) / (visits * usual[d]))
            # Past the 1 % point of χ² with 6 degrees of freedom, and not just because of a quiet weekend.
            if surprise > 16.8 and (weekdays[b, :7] > visits / 20).sum() <= 3:
                favourites[weekdays[b, :7].argmax()] += 1
        weekdays[b] = 0
    if labelled and visitors <= RAREST_VISITORS:
        return 1
    # One class or one group shares a weekday; a place of weekly regulars has many, on different days.
    loyal = favourites.sum()
    return 7 * day if day > 1 and loyal - favourites.max() >= max(3, regulars / 8) else day


@kernel
def _habits(
    cells: Array, around: Around, cell: Array, week_slot: Array, subjects: int, day: int, reach: int,
    labelled: bool, room: int, of_stay: Array, near: Array, period: Array,
) -> tuple[Array, ...]:  # fmt: skip
    """List each habit's visitors, stopping once they outgrow `room`. Fills `of_stay`, `near` and `period`."""
    bounds, totals = np.zeros(len(cell) + 1, np.int64), np.zeros(len(cell), np.int64)
    visitor, visits = np.empty(8 * len(cell) + subjects, np.int32), np.empty(8 * len(cell) + subjects, np.int32)
    weekdays, present = np.zeros((subjects, 8), np.int32), np.empty(subjects, np.int32)
    entry = np.full(subjects, -1, np.int64)
    habit = used = 0
    for c in cells:
        begin, end = around.starts[c], around.starts[c + 1]
        stay, who = around.stay[begin:end], around.subject[begin:end]
        slot, span = week_slot[stay], around.last[begin:end] - around.first[begin:end]
        cycle = period[c] = _period(who, slot, day, labelled, weekdays, present)
        slot %= np.int32(cycle)
        edges = np.zeros(cycle + 2, np.int64)
        for s in slot:
            edges[s + 2] += 1
        edges, by_slot = np.cumsum(edges), np.empty(len(stay), np.int64)
        for i in range(len(stay)):
            by_slot[edges[slot[i] + 1]] = i
            edges[slot[i] + 1] += 1
        lasting, known = np.flatnonzero(span), np.full((span.max() + 1, 2), -1)
        found = np.empty(len(stay), np.int32)
        for i in by_slot:
            e = stay[i]
            if cell[e] != c:
                continue
            since, company = around.first[begin + i] - reach, 0
            for j in range(around.low[e], around.high[e]):
                company += (around.last[j] >= since) & (around.subject[j] != who[i])
            near[e] = company
            if known[span[i], 0] != slot[i]:
                known[span[i], 0], known[span[i], 1] = slot[i], habit
                low, width, count = slot[i] - reach, min(span[i] + 1 + 2 * reach, cycle), 0
                for step in range(width):
                    s = (low + step) % cycle
                    for j in by_slot[edges[s] : edges[s + 1]]:
                        found[count] = who[j]
                        count += 1
                for j in lasting:  # began earlier, and still there
                    later = (slot[j] - low) % cycle
                    if later >= width and later + span[j] >= cycle:
                        found[count] = who[j]
                        count += 1
                if used + subjects > len(visitor):
                    visitor, visits = np.concatenate((visitor, visitor)), np.concatenate((visits, visits))
                for b in found[:count]:
                    if entry[b] < bounds[habit]:
                        entry[b], visitor[used], visits[used] = used, b, 0
                        used += 1
                    visits[entry[b]] += 1
                totals[habit], bounds[habit + 1] = count, used
                habit += 1
            of_stay[e] = known[span[i], 1]
            if used > room:
                break
        if used > room:
            break
    return bounds[: habit + 1], totals[:habit], visitor[:used], visits[:used]
