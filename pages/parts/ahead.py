"""While the room talks, get the sliders' next stops ready, run the page's errands, and fill in the tracks."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice

from riskcore.core.cache import Task
from riskcore.core.threads import BackgroundJob
from riskcore.protect.controls import DatasetControls
from riskcore.protect.sliders import Control
from riskcore.review.sweep import Sweep
from riskcore.review.tracks import coarse_first, tracks_of

FIRST_READY = 4  # of the next stops, so many come before all else once a slider has moved
PAINT_S = 0.25  # the browser may share the processor
# The rank of each move, by its number of stops in the direction that the hand was going.
RANKS_IF_MOVED_LAST = {1: 0, -1: 1, 2: 3, 3: 5, 4: 5}
RANKS_OTHERWISE = {1: 2, -1: 4}


def next_stops(
    sliders: Sequence[Control], now: DatasetControls, before: DatasetControls | None
) -> list[DatasetControls]:
    """Return the settings a move away, likeliest first: along the slider that moved last, and then the others."""
    moves = {}
    for number, slider in enumerate(sliders):
        value = now.get(slider.setting)
        earlier = value if before is None else before.get(slider.setting)
        stops = slider.stops_with(value)
        at = stops.index(value)
        direction = -1 if earlier in stops[at + 1 :] else 1
        ranks = RANKS_OTHERWISE if earlier == value else RANKS_IF_MOVED_LAST
        for distance, rank in ranks.items():
            to = at + direction * distance
            if 0 <= to < len(stops):
                moves[rank, number, distance] = now.put(slider.setting, stops[to])
    return [moves[order] for order in sorted(moves)]


class LookAhead:
    """A sweep of the next stops. It ends when the controls `in_hand` go anywhere but to the one under way."""

    def __init__(
        self,
        sweep: Sweep,
        page: Task,
        sliders: Sequence[Control],
        earlier: "LookAhead | None",
        in_hand: Callable[[], DatasetControls],
        errands: Iterable[object],
        *,
        in_full: bool,
    ) -> None:
        self.now = sweep.controls
        self.came_from: DatasetControls | None = None
        if earlier and type(earlier.now) is type(self.now):
            self.came_from = earlier.came_from if earlier.now == self.now else earlier.now
        self._under_way = self.now
        steps = self._steps(sweep, page, sliders, errands, in_full)
        self.job = BackgroundJob(steps, lambda: in_hand() in (self.now, self._under_way))

    def _steps(
        self, sweep: Sweep, page: Task, sliders: Sequence[Control], errands: Iterable[object], in_full: bool
    ) -> Iterator[object]:
        time.sleep(PAINT_S)
        stops = next_stops(sliders, self.now, self.came_from)
        ahead_of_the_page = partial(sweep.ahead_of, page, in_full=in_full)
        readying = ahead_of_the_page(self._noting(stops))
        tracks = sorted(tracks_of(sweep), key=lambda track: not self._moved_last(track.slider))
        yield from islice(readying, FIRST_READY if self.came_from else 1)
        for track in tracks[:1]:
            yield from track.to_the_turn()
        yield from islice(readying, FIRST_READY)
        yield from errands
        yield from readying
        for track in tracks[1:]:
            yield from track.to_the_turn()
        yield from sweep.over(coarse_first(tracks))
        yield from ahead_of_the_page(self._noting(stops))  # filling the tracks may have pushed them out of memory

    def _moved_last(self, slider: Control) -> bool:
        return self.came_from is not None and self.came_from.get(slider.setting) != self.now.get(slider.setting)

    def _noting(self, stops: Sequence[DatasetControls]) -> Iterator[DatasetControls]:
        for stop in stops:
            self._under_way = stop
            yield stop
