"""While the room talks, ask of the sliders' next stops whatever the page just asked of this one."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from pages.parts.background import Job, when_idle
from riskcore.attacks.outcome import Outcome
from riskcore.core import cache
from riskcore.core.errors import InputError
from riskcore.core.turns import in_turn
from riskcore.kinds import Dataset
from riskcore.protect.controls import DatasetControls
from riskcore.protect.sliders import Control

FURTHEST = 4  # stops, the way that the hand is going
PAINT_S = 0.25  # the browser may share the processor
Asked = dict[Outcome[Any], list[tuple[Callable[..., object], Sequence[object]]]]


def next_stops(
    sliders: Sequence[Control], now: DatasetControls, before: DatasetControls | None
) -> list[DatasetControls]:
    """The likeliest first: on along the slider that moved last, or back, and then each of the others."""
    moves = []
    for number, slider in enumerate(sliders):
        stops, value = slider.stops_with(now.get(slider.setting)), now.get(slider.setting)
        at, was = stops.index(value), value if before is None else before.get(slider.setting)
        moved = was != value
        way = -1 if moved and was in stops and stops.index(was) > at else 1
        turns = {1: 0, -1: 1, 2: 3, **dict.fromkeys(range(3, FURTHEST + 1), 5)} if moved else {1: 2, -1: 4}
        for step, turn in turns.items():
            if 0 <= at + way * step < len(stops):
                moves.append(((turn, number, step), now.put(slider.setting, stops[at + way * step])))
    return [controls for _, controls in sorted(moves, key=lambda move: move[0])]


def every_stop(
    sliders: Sequence[Control], now: DatasetControls, before: DatasetControls | None
) -> list[DatasetControls]:
    """Each slider from end to end. The one that moved last comes first, as its stops outlast its next move."""
    in_turn = sorted(sliders, key=lambda one: before is None or before.get(one.setting) == now.get(one.setting))
    return [now.put(one.setting, stop) for one in in_turn for stop in one.stops if stop != now.get(one.setting)]


def asked_of(page: cache.Task, dataset: Dataset, now: DatasetControls) -> Asked:
    """The page's outcomes under its own setting, each with the cached functions that it was given to."""
    asked: Asked = {}
    for function, owner, *arguments in [entry.key for entry in page.entries]:
        if isinstance(owner, Outcome) and owner.source.dataset == dataset:
            asked.setdefault(owner, []).append((function, arguments))
    return {outcome: calls for outcome, calls in asked.items() if outcome.is_under(now)}


class Ahead:
    """It ends when the hand goes anywhere but to the stop that is being computed.

    A page of `verdicts_only` needs only what is cached by settings, so there is room for every stop.
    """

    def __init__(
        self,
        page: cache.Task,
        dataset: Dataset,
        sliders: Sequence[Control],
        now: DatasetControls,
        came_from: DatasetControls | None,
        left: Callable[[DatasetControls], bool],
        verdicts_only: bool,
    ) -> None:
        self.now, self.came_from, self._at, self._verdicts_only = now, came_from, now, verdicts_only
        self.job = Job(self._steps(page, dataset, sliders), lambda: not (left(now) and left(self._at)))

    def _steps(self, page: cache.Task, dataset: Dataset, sliders: Sequence[Control]) -> Iterator[None]:
        """As many stops as fit in memory together, or the last would push out the first."""
        time.sleep(PAINT_S)
        asked, stops = asked_of(page, dataset, self.now), next_stops(sliders, self.now, self.came_from)
        given = [one for outcome in asked for one in outcome.source.cache.given]
        if (room := cache.room_for_results() / max(cache.weight(asked, given), 1)) < 2:
            return
        for stop in stops if self._verdicts_only else stops[: int(room) - 1]:
            self._ask(asked, stop)
            yield
        for stop in every_stop(sliders, self.now, self.came_from) if self._verdicts_only and asked else ():
            yield from when_idle()
            if cache.weight(self._ask(asked, stop), given) > cache.room_for_results() / 2:
                return
            yield

    def _ask(self, asked: Asked, stop: DatasetControls) -> list[Outcome[Any]]:
        def there(outcome: Outcome[Any]) -> Outcome[Any] | None:
            other = None
            with suppress(InputError, LookupError):  # a question may not apply there, and its page will say so
                other = outcome.under(stop)
                for function, arguments in asked[outcome]:
                    cache.cached(function)(other, *arguments)
                if not self._verdicts_only:
                    other.chart()
            return other

        self._at, rows = stop, max((len(outcome.source.table) for outcome in asked), default=0)
        return list(filter(None, in_turn(there, list(asked), rows)))
