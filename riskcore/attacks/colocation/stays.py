"""Events to stays, so that one stay counts once however many fixes it logs."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse

from riskcore.core import errors
from riskcore.core.cache import cached_property
from riskcore.core.clock import DAY_S, TimeZone, on_local_clock, summer_ahead_s
from riskcore.core.compiled import kernel
from riskcore.core.geo import DEGREE_M, Grid, Positions
from riskcore.core.settings import Blur
from riskcore.core.stats import Array, class_ids, first_of_each, offsets
from riskcore.core.table import codes
from riskcore.kinds.traces.table import Traces

DEFAULT_WINDOW_S = 900  # for times that were never cloaked
PAUSE_S = 65 * 60  # fixes at one place this far apart are one stay, so that hourly logs chain
LINGER_S = 6 * 3600  # a return to the same place within this is the same outing
TRAVEL_S = 20 * 60  # so is the next stay anywhere within this
LONGEST_CHAINED_WINDOW_S = 4 * 3600  # longer windows that touch would chain a whole life into one stay
ROUTINE_DAYS = 5  # with fewer, a time of day says nothing about habit
PERIODS = 8
THIN_DAY = 0.1  # of a typical day's stays


@dataclass(frozen=True, eq=False)
class Clock:
    """How events fall into windows. `window_s` is None for labels that tell nothing of time."""

    window_s: float | None
    numbers: Array | None = None  # of labelled windows
    timezone: TimeZone = None

    @property
    def day(self) -> int:
        """The windows in a day, or 1 where that is unknown or less."""
        return max(int(DAY_S / (self.window_s or DAY_S) + 1e-9), 1)

    @cached_property
    def _shift_s(self) -> int:
        """What makes the windows count from local midnight. By summer time, no two that were cloaked fall in one."""
        return summer_ahead_s(self.timezone) % int(self.window_s or 1) if self.timezone else 0

    def windows(self, time: Array) -> Array:
        """Return the number of the window that holds each time."""
        if self.numbers is not None:
            return np.asarray(self.numbers[time])
        return np.asarray((time + self._shift_s) // int(self.window_s or 1))

    def start_s(self, windows: Array) -> Array:
        """Return the first instant of each of these windows."""
        return np.asarray(np.round(windows * (self.window_s or 0)).astype(np.int64) - self._shift_s)

    def local_s(self, windows: Array) -> Array:
        """Return when these windows start, on the local clock."""
        local_s = on_local_clock(self.start_s(windows), self.timezone)
        return local_s + -local_s % int(self.window_s or 1) if self.timezone else local_s

    def spanning(self, seconds: int) -> int:
        """Return how many windows apart two events can be and still be within so many seconds, or touch."""
        if self.window_s is None or self.window_s > LONGEST_CHAINED_WINDOW_S:
            return 0
        return max(1, int(seconds // self.window_s))


def clock_of(traces: Traces, window_min: int) -> Clock:
    """Return how the traces' times fall into windows, as stated or as the file shows."""
    stated_s = 60 * window_min
    if traces.window_names is not None:
        if not traces.window_names.str.fullmatch(r"-?\d{1,15}").all():
            return Clock(None, np.arange(len(traces.window_names)))
        numbers = traces.window_names.astype(np.int64).to_numpy()
        return Clock(stated_s or _window_from_routine(traces, numbers[traces.time]), numbers)
    if traces.cells is not None:
        step_s = min(int(np.gcd.reduce(traces.time - traces.time[:1])), DAY_S)
        stated_s = max(stated_s, step_s if step_s >= 300 else 0)
    return Clock(stated_s or DEFAULT_WINDOW_S, None, traces.timezone)


def _window_from_routine(traces: Traces, window: Array) -> float | None:
    """Return the length of numbered windows in seconds, if the data shows it.

    Numbered windows don't say how long a day is, but people who return to a cell each day do.
    """
    visit = class_ids(codes(traces.subjects), codes(traces.cells))
    order = np.lexsort((window, visit))
    gap = np.diff(window[order])
    again = np.diff(visit[order]) == 0
    again &= (gap >= 12) & (gap <= 1440)
    counts = np.bincount(gap[again], minlength=2000)
    day = int(counts.argmax())
    stands_out = counts[day] > max(
        len(traces.subjects.categories), 5 * counts[day // 2], 5 * counts[day * 3 // 2 % 2000]
    )
    return DAY_S / day if stands_out else None


@dataclass(frozen=True, eq=False)
class Stays:
    """Spells of one subject at one place, sorted by subject and time. A stay covers windows `first` to `last`."""

    subjects: int
    subject: Array
    cell: Array
    first: Array
    last: Array
    follows: Array  # continues the outing of the stay before it
    touching: sparse.csr_array
    cell_keys: Array
    clock: Clock
    calendar: Array  # the windows in which stays begin, without outlying dates
    grid: Grid | None
    positions: Positions | None

    def __len__(self) -> int:
        return len(self.subject)

    @cached_property
    def day_windows(self) -> int:
        """The windows in a day, or 1 where there is no time of day to go by."""
        return self.clock.day if self.horizon >= ROUTINE_DAYS * self.clock.day else 1

    @cached_property
    def horizon(self) -> int:
        """The windows that the data spans. A gap counts for a week at most."""
        return int(np.minimum(np.diff(self.calendar), 7 * self.clock.day).sum()) + 1

    @cached_property
    def phase(self) -> Array:
        """`first` on the local clock."""
        if self.clock.numbers is not None:
            return self.first
        moment, stay_of_moment = self.moments
        return np.asarray((self.clock.local_s(self.first[stay_of_moment]) * self.day_windows // DAY_S)[moment])

    @cached_property
    def packed(self) -> tuple[Array, Array]:
        """`first` and `last` in 32 bits, however far off a date is: gaps that no stay or lag spans are shortened."""
        steps = np.minimum(np.diff(self.sorted_first, prepend=self.sorted_first[0]), 4 * self.clock.day + 4)
        errors.check_limit(steps.sum(), 2**30, "windows", "Assess a shorter period.")
        first = np.empty(len(self), np.int32)
        first[self.by_time] = np.cumsum(steps)
        return first, first + (self.last - self.first).astype(np.int32)

    @cached_property
    def starts(self) -> Array:
        """Where each subject's stays start."""
        return offsets(self.subject, self.subjects)

    @cached_property
    def by_time(self) -> Array:
        """The stays' rows in order of time."""
        since = self.first - self.first.min()
        return np.argsort(since.astype(np.min_scalar_type(since.max())), kind="stable")

    @cached_property
    def sorted_first(self) -> Array:
        return self.first[self.by_time]

    @cached_property
    def moments(self) -> tuple[Array, Array]:
        """Stays that cover the same windows share a moment: each stay's, and one stay of each, in order of time."""
        moment = np.empty(len(self), np.int64)
        key = self.packed[0].astype(np.int64) * 2**16 + self.last - self.first
        moment[self.by_time] = class_ids(key[self.by_time])
        return moment, first_of_each(moment)

    @cached_property
    def sorted_last(self) -> Array:
        return np.sort(self.last)

    @cached_property
    def presence(self) -> Array:
        """When each subject is in the data: the share of its stays in each of the data's equally busy periods."""
        moment, stay_of_moment = self.moments
        period = (np.searchsorted(self.sorted_first, self.first[stay_of_moment]) * PERIODS // len(self))[moment]
        counts = np.bincount(self.subject * PERIODS + period, minlength=self.subjects * PERIODS).reshape(-1, PERIODS)
        if self.day_windows == 1:
            counts = np.zeros_like(counts)
        counts += 1  # so that a few stays say little
        return np.asarray(counts / counts.sum(axis=1, keepdims=True))

    def on_grid(self, side_m: float) -> "Stays":
        """Return the same stays in cells of another size. Labels have only the one."""
        if self.positions is None:
            return self
        grid = Grid(side_m, self.positions.geographic)
        cell, keys = pd.factorize(grid.cells(self.positions), sort=True)
        moved = replace(self, cell=cell.astype(np.int32), cell_keys=keys, touching=grid.touching(keys), grid=grid)
        vars(moved).update(vars(self) | vars(moved))  # nothing that is cached here depends on the cells
        return moved


def find_stays(traces: Traces, unit: Array, clock: Clock, blur: Blur, meeting_m: float) -> Stays:
    """Return the traces' events joined into stays.

    `unit` gives each of the traces' subjects its number in the attack: its own, or its household's.
    """
    person = codes(traces.subjects)
    window = clock.windows(traces.time)
    near_m = 2 * blur.radius_m + meeting_m
    positions = traces.positions
    # Labels stand on a line, further apart than anything counts as near.
    places = positions or Positions(codes(traces.cells) * 2.0 * near_m, np.zeros(len(traces)), False)
    in_order = clock.numbers is None and not ((np.diff(window) < 0) & (np.diff(person) == 0)).any()
    order = np.arange(len(traces)) if in_order else np.lexsort((places.x, window, person))
    gaps = [clock.spanning(seconds) for seconds in (PAUSE_S, TRAVEL_S, LINGER_S)]
    event, x, y, last, follows = _chain(
        order, person, window, places.x, places.y, places.geographic, near_m, *gaps, clock.day
    )
    subject = unit[person[event]]
    first = window[event]
    if (np.diff(subject) < 0).any():
        moved = np.argsort(subject, kind="stable")
        event, subject, first, x, y, last, follows = (
            column[moved] for column in (event, subject, first, x, y, last, follows)
        )

    cell, keys = pd.factorize(np.zeros(len(event), int) if positions else codes(traces.cells)[event], sort=True)
    touching = sparse.eye_array(len(keys), dtype=bool, format="csr")
    centres = Positions(x, y, positions.geographic) if positions else None
    calendar = _calendar(first, clock.day)
    subjects = int(unit.max()) + 1
    subject = subject.astype(np.int32)
    cell = cell.astype(np.int32)
    stays = Stays(subjects, subject, cell, first, last, follows, touching, keys, clock, calendar, None, centres)
    return stays.on_grid(near_m)


def _calendar(first: Array, day: int) -> Array:
    """Return the windows in the run of days that holds the most stays, when each day spanned costs a thin day's worth.

    A few rows from a wrong clock don't pay for the days that they add. They are scored, but lengthen nothing.
    """
    windows, counts = np.unique(first, return_counts=True)
    days, begins = np.unique(windows // day, return_index=True)
    stays = np.add.reduceat(counts, begins)
    thin = THIN_DAY * np.quantile(stays, 0.5, weights=stays, method="inverted_cdf")
    until = np.cumsum(stays - thin * np.minimum(np.diff(days, prepend=days[0]), 7))
    before = until - stays
    end = np.argmax(until - np.minimum.accumulate(before))
    begin = np.argmin(before[: end + 1])
    return np.asarray(windows[(windows // day >= days[begin]) & (windows // day <= days[end])])


@kernel
def _chain(
    order: Array,
    person: Array,
    window: Array,
    east: Array,
    north: Array,
    geographic: bool,
    near_m: float,
    pause: int,
    travel: int,
    linger: int,
    longest: int,
) -> tuple[Array, ...]:
    """Join each fix to the stay before it, if it is near that stay's mean. No stay or outing outlasts a day."""
    count = len(order)
    event = np.empty(count, np.int64)
    last = np.empty(count, np.int64)
    x = np.empty(count)
    y = np.empty(count)
    follows = np.zeros(count, np.bool_)
    stay = -1
    fixes = 0
    outing_from = 0
    before = -1
    for fix in order:
        gap = window[fix] - last[stay] if stay >= 0 and person[fix] == person[event[stay]] else linger + 1
        near = False
        dx = 0.0
        dy = 0.0
        if gap <= linger:
            dx, dy = east[fix] - x[stay], north[fix] - y[stay]
            if geographic:
                dx = (dx + 180) % 360 - 180
                near = (dx * np.cos(np.radians(y[stay]))) ** 2 + dy**2 <= (near_m / DEGREE_M) ** 2
            else:
                near = dx**2 + dy**2 <= near_m**2
        if near and gap <= pause and window[fix] - window[event[stay]] < longest:
            if east[fix] != east[before] or north[fix] != north[before] or gap:  # a repeated row weighs nothing
                fixes += 1
                x[stay] += dx / fixes
                y[stay] += dy / fixes
        else:
            stay += 1
            event[stay] = fix
            x[stay] = east[fix]
            y[stay] = north[fix]
            fixes = 1
            follows[stay] = (near or gap <= travel) and window[fix] - outing_from < longest
            if not follows[stay]:
                outing_from = window[fix]
        last[stay] = window[fix]
        before = fix
    return event[: stay + 1], x[: stay + 1], y[: stay + 1], last[: stay + 1], follows[: stay + 1]
