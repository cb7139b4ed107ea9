"""For each stay: who was near it, and who has the habit of being there at that time.

Near means in the 3 × 3 cells around the stay, within `reach` windows. Its habit is the same cells and the same
time of day on any day: on the same weekday only, where the place's regulars keep to their own weekdays.
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from riskcore.attacks.colocation.stays import Stays
from riskcore.core import errors
from riskcore.core.cache import cached_property
from riskcore.core.compiled import kernel
from riskcore.core.stats import Array
from riskcore.core.threads import CORES, in_parallel

NEARNESS = ("", ", close up", ", with lag")
PLAIN, CLOSE, LAGGED = range(3)
TIERS = 3  # all places, rare ones and the rarest. A level of the score is nearness × TIERS + tier
RARE_VISITORS = 20
RAREST_VISITORS = 4
REGULAR_VISITS = 6
ALL_DAYS = 7  # the columns of `_period`'s scratch space that follow the weekdays
NEXT_VISIT = 8
WIDELY_SHARED = 1 / 8  # of the subjects
CROWD_SIZE = 30
CROWD_EXCESS = 5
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
    """Who has each habit. Its visitors are listed from its place in `starts` to that in `ends`."""

    of_stay: Array
    starts: Array
    ends: Array
    visitor: Array
    visits: Array  # by that visitor
    total: Array  # by all visitors


class VisitTable(NamedTuple):
    """The `visits` of every subject to the habits that many share. Other habits have the `row` -1."""

    row: Array
    visits: Array


@dataclass(frozen=True, eq=False)
class Model:
    """One way of being near: `nearness` is its place in `NEARNESS`."""

    stays: Stays
    nearness: int
    reach: int
    around: Around
    habits: Habits
    near: Array  # other subjects' stays near each stay
    usual: Array  # the share of a habit's visits that the population's own rhythm puts at this moment

    @cached_property
    def since(self) -> Array:
        """For each stay, the earliest window in which another may end and still be near it."""
        return self.stays.packed[0] - np.int32(self.reach)

    def table(self, scored: int) -> VisitTable:
        """Return the widely shared habits as a table, if so many subjects are to be scored.

        A row is quicker than a long list, and takes at most twice its memory.
        """
        habits = self.habits
        subjects = self.stays.subjects
        visitors = habits.ends - habits.starts
        shared = np.zeros(0, np.int64)
        if 2 * scored > subjects and habits.visits.max(initial=0) < 2**16:
            shared = np.flatnonzero(visitors > max(WIDELY_SHARED * subjects, RARE_VISITORS))
        table = VisitTable(np.full(len(visitors), -1), np.zeros((len(shared), subjects), np.uint16))
        table.row[shared] = np.arange(len(shared))
        in_parallel(partial(_spread, habits, table), shared)
        return table

    @cached_property
    def in_crowd(self) -> Array:
        """Whether each stay is in a gathering far larger than is usual there and then."""
        expected = self.habits.total[self.habits.of_stay] * self.usual
        return np.asarray((self.near >= CROWD_SIZE) & (self.near >= CROWD_EXCESS * expected))

    @cached_property
    def tier(self) -> Array:
        """For each stay: 0 at a busy habit, 1 at a rare one, 2 at the rarest, and -1 where it doesn't count."""
        visitors = self.habits.ends - self.habits.starts
        tier = ((visitors <= RARE_VISITORS).astype(np.int8) + (visitors <= RAREST_VISITORS))[self.habits.of_stay]
        return np.where(self.in_crowd | (tier < (self.nearness == LAGGED)), np.int8(-1), tier)


def build_model(stays: Stays, nearness: int, reach: int, population: Stays | None = None) -> Model:
    """Return who was near each stay, within `reach` windows, and who has its habit.

    `population` is everyone else, when `stays` are a few that are far from them.
    """
    first, last = stays.packed
    day = stays.day_windows
    count = len(stays)
    links = stays.touching.indptr.astype(np.uint32), stays.touching.indices.astype(np.uint32)
    starts = np.concatenate([[0], np.cumsum(stays.touching @ np.bincount(stays.cell))])
    around = Around(
        starts=starts,
        stay=np.empty(starts[-1], np.uint32),
        subject=np.empty(starts[-1], np.int32),
        first=np.empty(starts[-1], np.int32),
        last=np.empty(starts[-1], np.int32),
        low=np.empty(count, np.int64),
        high=np.empty(count, np.int64),
    )
    cells = np.arange(len(stays.cell_keys))
    _gather(around, stays.by_time, stays.cell, *links)
    in_parallel(partial(_ranges, around, stays.cell, stays.subject, first, last, reach), cells)
    errors.check_limit((around.high - around.low).sum(), errors.MAX_ENCOUNTERS, "possible encounters", NARROWER)

    moment, stay_of_moment = stays.moments
    in_week = (stays.phase[stay_of_moment] % (7 * day)).astype(np.uint16)[moment]
    of_stay = np.zeros(count, np.int64)
    near = np.zeros(count, np.int64)
    period = np.zeros(len(cells), np.int64)
    room = errors.MAX_HABIT_VISITORS // CORES
    inputs = (around, stays.cell, in_week, stays.subjects, day, reach, stays.grid is None, room)
    bounds, totals, visitor, visits = zip(
        *in_parallel(partial(_habits, *inputs, of_stay, near, period), cells), strict=True
    )
    errors.check_limit(CORES * max(map(len, visitor)), CORES * room, "visits to compare", NARROWER)
    # Each core numbered its own habits from 0.
    of_stay += np.cumsum([0, *map(len, totals)])[cells % CORES][stays.cell]
    shifted = [part + shift for part, shift in zip(bounds, np.cumsum([0, *map(len, visitor)]), strict=False)]
    begins = np.concatenate([edges[:-1] for edges in shifted])
    ends = np.concatenate([edges[1:] for edges in shifted])
    habits = Habits(of_stay, begins, ends, np.concatenate(visitor), np.concatenate(visits), np.concatenate(totals))

    now, ever = (near + 1, habits.total[of_stay]) if population is None else np.zeros((2, count), np.int64)
    cycles, cycle = np.unique(period, return_inverse=True)
    rhythms = np.hstack([_rhythm(population or stays, stays, stay_of_moment, reach, length) for length in cycles])
    at_once, at_that_time, passes = rhythms.take(cycle[stays.cell] * len(stay_of_moment) + moment, axis=1)
    # Counting only elsewhere keeps a pair who meet at a quiet hour from explaining themselves.
    usual = (np.maximum(at_once - now, 0) + 1) / (np.maximum(at_that_time - ever, 0) + passes)
    return Model(stays, nearness, reach, around, habits, near, np.minimum(usual, 1))


def _rhythm(everyone: Stays, stays: Stays, rows: Array, reach: int, cycle: int) -> tuple[Array, Array, Array]:
    """Return, for these stays, everyone's stays at that moment and at that time of any cycle, and the cycles passed."""
    since = stays.first[rows] - reach
    until = stays.last[rows] + reach
    at_once = np.searchsorted(everyone.sorted_first, until, "right") - np.searchsorted(everyone.sorted_last, since)
    moment, stay_of_moment = everyone.moments
    slot = everyone.phase[stay_of_moment] % cycle
    lasts = np.minimum(everyone.last[stay_of_moment] - everyone.first[stay_of_moment], cycle - 1)
    counts = (np.bincount(at + 1, np.bincount(moment), 2 * cycle) for at in (slot, slot + lasts))
    begun, ended = map(np.cumsum, counts)
    lasting = (begun - ended).reshape(2, cycle).sum(axis=0)  # began before each slot, and still there
    begun[cycle:] += begun[:cycle]
    low = (stays.phase[rows] - reach) % cycle
    width = until - since + 1
    at_that_time = np.minimum(lasting[low] + begun[low + np.minimum(width, cycle)] - begun[low], len(everyone))
    return at_once, at_that_time, np.maximum(everyone.horizon / np.maximum(width, cycle), 1)


@kernel
def _spread(habits: Habits, table: VisitTable, shared: Array) -> None:
    """Fill in the table's rows for these habits."""
    for habit in shared:
        row = table.visits[table.row[habit]]
        for j in range(np.uint64(habits.starts[habit]), np.uint64(habits.ends[habit])):
            row[habits.visitor[j]] = habits.visits[j]


@kernel
def _gather(around: Around, by_time: Array, cell: Array, links: Array, linked: Array) -> None:
    """List each stay under every cell that touches its own, in order of time."""
    filled = around.starts[:-1].astype(np.uint64)
    stay = around.stay
    for row in by_time:
        for link in range(links[cell[row]], links[cell[row] + 1]):
            stay[filled[linked[link]]] = row
            filled[linked[link]] += np.uint64(1)


@kernel
def _ranges(around: Around, cell: Array, subject: Array, first: Array, last: Array, reach: int, cells: Array) -> None:
    """Fill in the rest of `around` for these cells."""
    for this_cell in cells:
        begin, end = around.starts[this_cell], around.starts[this_cell + 1]
        stay = around.stay[begin:end]
        who = around.subject[begin:end]
        since = around.first[begin:end]
        until = around.last[begin:end]
        for i in range(len(stay)):
            who[i] = subject[stay[i]]
            since[i] = first[stay[i]]
            until[i] = last[stay[i]]
        low = high = 0
        for i in range(len(stay)):
            if cell[stay[i]] == this_cell:
                while until[low] < since[i] - reach:
                    low += 1
                while high > i and since[high - 1] > until[i] + reach:
                    high -= 1
                while high < len(stay) and since[high] <= until[i] + reach:
                    high += 1
                around.low[stay[i]] = begin + low
                around.high[stay[i]] = begin + high


@kernel
def _period(who: Array, since: Array, weekday: Array, day: int, labelled: bool, visits: Array) -> int:
    """Return the cycle on which a place's habits repeat, in windows. `visits` is scratch space, by subject."""
    present = np.empty(len(who), np.uint32)
    visitors = 0
    usual = np.zeros(7, np.int64)
    for i in range(len(who)):
        b = np.uint32(who[i])
        present[visitors] = b
        visitors += visits[b, ALL_DAYS] == 0
        # One visit a day, or a single busy day would look like a favourite weekday.
        if since[i] >= visits[b, NEXT_VISIT]:
            visits[b, ALL_DAYS] += 1
            visits[b, NEXT_VISIT] = since[i] + day // 2
            visits[b, weekday[i]] += 1
            usual[weekday[i]] += 1
    regulars = 0
    favourites = np.zeros(7)
    counted = usual.sum()
    for b in present[:visitors]:
        total = visits[b, ALL_DAYS]
        days = 0
        surprise = 0.0
        if total >= REGULAR_VISITS:
            regulars += 1
            for weekday_number in range(7):
                days += 20 * visits[b, weekday_number] > total
            for weekday_number in range(7 if days <= 3 else 0):
                if visits[b, weekday_number]:
                    surprise += (
                        2
                        * visits[b, weekday_number]
                        * np.log(visits[b, weekday_number] * counted / (total * usual[weekday_number]))
                    )
            if surprise > 16.8:  # the 1 % point of χ² with 6 degrees of freedom
                favourites[visits[b, :7].argmax()] += 1
        for weekday_number in range(9):
            visits[b, weekday_number] = 0
    if labelled and visitors <= RAREST_VISITORS:
        # A few who come to a station only together have no habit there. Neighbours also come and go alone.
        along = np.concatenate((np.zeros(1, np.bool_), since[1:] == since[:-1], np.zeros(1, np.bool_)))
        if (along[1:] | along[:-1]).mean() >= 0.8:
            return 1
    # One class or one group shares a weekday; a place of weekly regulars has many, on different days.
    return 7 * day if day > 1 and favourites.sum() - favourites.max() >= max(3, regulars / 16) else day


@kernel
def _company(around: Around, stay: int, subject: int, since: int) -> int:
    """Return how many stays of other subjects are near a stay."""
    who = around.subject[around.low[stay] : around.high[stay]]
    until = around.last[around.low[stay] : around.high[stay]]
    company = 0
    for j in range(len(who)):
        company += (until[j] >= since) & (who[j] != subject)
    return company


@kernel
def _habits(
    around: Around,
    cell: Array,
    in_week: Array,
    subjects: int,
    day: int,
    reach: int,
    labelled: bool,
    room: int,
    of_stay: Array,
    near: Array,
    period: Array,
    cells: Array,
) -> tuple[Array, ...]:
    """List each habit's visitors, stopping once they outgrow `room`. Fills `of_stay`, `near` and `period`."""
    bounds = np.zeros(len(cell) + 1, np.int64)
    totals = np.zeros(len(cell), np.int64)
    size = 8 * len(cell) + subjects + 1
    visitor = np.empty(size, np.uint32)
    visits = np.empty(size, np.int32)
    scratch = np.zeros((subjects, 9), np.int32)
    tally = np.zeros(subjects, np.int32)
    habit = used = 0
    for this_cell in cells:
        begin, end = around.starts[this_cell], around.starts[this_cell + 1]
        stay = around.stay[begin:end]
        who = around.subject[begin:end]
        since = around.first[begin:end]
        span = around.last[begin:end] - since
        slot = in_week[stay]
        cycle = _period(who, since, slot // np.uint16(day), day, labelled, scratch)
        period[this_cell] = cycle
        slot %= np.uint16(cycle)

        # Sort the cell's list by slot.
        edges = np.zeros(cycle + 2, np.int64)
        sorted_who = np.empty(len(stay), np.uint32)
        in_cell = np.empty(len(stay), np.int32)
        for stay_slot in slot:
            edges[stay_slot + 2] += 1
        edges = np.cumsum(edges)
        for i in range(len(stay)):
            at = np.uint64(edges[slot[i] + 1])
            sorted_who[at] = who[i]
            in_cell[at] = i if cell[stay[i]] == this_cell else -1
            edges[slot[i] + 1] += 1

        lasting = np.flatnonzero(span)
        habit_by_span = np.full((span.max() + 1, 2), -1)
        visiting = np.empty(len(stay), np.uint32)
        for i in in_cell[in_cell >= 0]:
            near[stay[i]] = _company(around, stay[i], who[i], since[i] - reach)
            if habit_by_span[span[i], 0] != slot[i]:  # the first stay of a new habit
                habit_by_span[span[i], 0], habit_by_span[span[i], 1] = slot[i], habit
                low = (slot[i] - reach) % cycle
                width = min(span[i] + 1 + 2 * reach, cycle)
                count = 0
                for from_slot, to_slot in ((low, min(low + width, cycle)), (np.int64(0), max(low + width - cycle, 0))):
                    for b in sorted_who[edges[from_slot] : edges[to_slot]]:
                        visiting[count] = b
                        count += 1
                for j in lasting:  # began earlier, and still there
                    later = slot[j] - low + (cycle if slot[j] < low else 0)
                    if later >= width and later + span[j] >= cycle:
                        visiting[count] = who[j]
                        count += 1
                if used + subjects >= len(visitor):
                    visitor = np.concatenate((visitor, visitor))
                    visits = np.concatenate((visits, visits))
                used += _tally(visiting[:count], tally, visitor[used:], visits[used:])
                totals[habit] = count
                bounds[habit + 1] = used
                habit += 1
            of_stay[stay[i]] = habit_by_span[span[i], 1]
            if used > room:
                return bounds[: habit + 1], totals[:habit], visitor[:used], visits[:used]
    return bounds[: habit + 1], totals[:habit], visitor[:used], visits[:used]


@kernel
def _tally(visiting: Array, tally: Array, visitor: Array, visits: Array) -> np.int64:
    """Write out the distinct subjects and how often each is visiting, and return how many they are.

    `tally` is scratch space, by subject.
    """
    distinct = np.uint64(0)
    for b in visiting:
        visitor[distinct] = b
        distinct += np.uint64(tally[b] == 0)
        tally[b] += 1
    for i in range(distinct):
        visits[i] = tally[visitor[i]]
        tally[visitor[i]] = 0
    return np.int64(distinct)
