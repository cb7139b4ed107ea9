"""A sweep along the sliders: where the verdict turns, which stop to judge next, and which slider is the best buy."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count, product
from typing import Any

import numpy as np

from riskcore.core.cache import cached_property
from riskcore.kinds.located import LocatedKind
from riskcore.protect.controls import DatasetControls
from riskcore.protect.sliders import Control
from riskcore.protect.source import Source
from riskcore.review.candidate import Candidate
from riskcore.review.sweep import Sweep

GRID_STOPS = (7, 6)
LEAST_LOSS = 0.01  # so that a stop which costs nothing is not infinitely good


def bears(slider: Control, source: Source[Any], now: DatasetControls) -> bool:
    """Return whether moving a slider would change the release.

    For a finished file, the blur's sliders say what was done. To move them would only misstate it.
    """
    has_own_zones = source.table.zone_names is not None
    if slider.setting in ("blur.radius_m", "blur.window_min", "band_ratio", "period") and source.finished:
        return False
    if slider.setting in ("band_ratio", "period"):
        return not now.is_totals
    if slider.setting == "blur.radius_m":
        return not has_own_zones and now.get("places") not in ("zones", "stations")
    if slider.setting == "counts.resolution":
        return not has_own_zones
    if slider.setting in ("blur.window_min", "counts.period") and isinstance(source.kind, LocatedKind):
        return not source.kind.is_undated(source)
    return True


@dataclass(frozen=True, eq=False)
class Track:
    """One slider's stops, with all else as the sweep's review has it."""

    sweep: Sweep
    slider: Control

    @cached_property
    def stops(self) -> list[object]:
        return self.slider.stops_with(self.sweep.controls.get(self.slider.setting))

    @cached_property
    def settings(self) -> list[DatasetControls]:
        return [self.sweep.controls.put(self.slider.setting, stop) for stop in self.stops]

    @property
    def at(self) -> int:
        return self.settings.index(self.sweep.controls)

    @property
    def marks(self) -> list[Candidate | None]:
        """What is known of each stop."""
        return [self.sweep.tried.get(controls) for controls in self.settings]

    @property
    def is_filled(self) -> bool:
        return all(map(self.sweep.knows, self.settings))

    def to_the_turn(self) -> Iterator[None]:
        """Judge stops ever further from the present one until the verdict differs, and then close in on the turn."""
        passes = self._passes(self.at)
        yield
        for direction in (-1, 1) if passes else (1, -1):
            near = self.at
            for stride in (2**power for power in count(1)):
                far = min(max(near + direction * stride, 0), len(self.stops) - 1)
                if far == near:
                    break
                is_alike = self._passes(far) == passes
                yield
                if not is_alike:
                    yield from self._closing_in(near, far)
                    return
                near = far

    def _closing_in(self, near: int, far: int) -> Iterator[None]:
        while abs(far - near) > 1:
            middle = (near + far) // 2
            near, far = (middle, far) if self._passes(middle) == self._passes(near) else (near, middle)
            yield

    def _passes(self, at: int) -> bool:
        tried = self.sweep.judge(self.settings[at], in_full=True)
        return tried is not None and tried.verdict == "pass"

    def few_stops(self, most: int) -> list[object]:
        """Return so many of its stops, with the present one: its neighbours or, of many, more of the mild ones."""
        if len(self.stops) < 2 * most:
            first = max(min(self.at - most // 2, len(self.stops) - most), 0)
            return self.stops[first : first + most]
        chosen = np.unique(((len(self.stops) - 1) * np.linspace(0, 1, most) ** 1.3).round().astype(int))
        chosen[abs(chosen - self.at).argmin()] = self.at
        return [self.stops[at] for at in chosen]


def tracks_of(sweep: Sweep) -> list[Track]:
    """Return a track for each slider that would change the release."""
    source = sweep.source
    sliders = (widget for widget in source.kind.widgets_for(sweep.controls) if widget.widget == "slider")
    return [Track(sweep, slider) for slider in sliders if bears(slider, source, sweep.controls)]


def _fineness(at: int, stops: int) -> int:
    """Return in which round a stop is judged: the ends first, then every eighth, every fourth and so on."""
    return 0 if at in (0, stops - 1) else next(rank for rank, step in enumerate((8, 4, 2, 1), 1) if at % step == 0)


def coarse_first(tracks: Sequence[Track]) -> list[DatasetControls]:
    """Return every stop of these tracks, in the order that shows their shapes soonest."""
    ranked = [
        (_fineness(at, len(track.stops)), controls) for track in tracks for at, controls in enumerate(track.settings)
    ]
    return [controls for _, controls in sorted(ranked, key=lambda pair: pair[0])]


@dataclass(frozen=True, eq=False)
class Plane:
    """Some stops of one slider `across`, against some of another `down`, if there is another."""

    across: Track
    down: Track | None

    @cached_property
    def columns(self) -> list[object]:
        return self.across.few_stops(GRID_STOPS[0])

    @cached_property
    def rows(self) -> list[object]:
        return self.down.few_stops(GRID_STOPS[1]) if self.down else [None]

    @cached_property
    def cells(self) -> list[list[DatasetControls]]:
        now = self.across.sweep.controls
        firsts = [now.put(self.down.slider.setting, stop) for stop in self.rows] if self.down else [now]
        return [[first.put(self.across.slider.setting, stop) for stop in self.columns] for first in firsts]

    def coarse_first(self) -> list[DatasetControls]:
        places = product(range(len(self.rows)), range(len(self.columns)))
        ordered = sorted(places, key=lambda place: (place[0] % 2 + place[1] % 2, sum(place)))
        return [self.cells[row][column] for row, column in ordered]


def best_buy(tracks: Sequence[Track]) -> tuple[Track, Candidate] | None:
    """Return the one move that buys most safety for the least loss, of those that have been judged.

    From a fail, that is the most useful pass. With none, it takes off most risk for each point of usefulness.
    """
    now = tracks[0].sweep.tried.get(tracks[0].sweep.controls) if tracks else None
    if now is None:
        return None
    moves = [(track, mark) for track in tracks for mark in track.marks if mark and mark.in_full and mark.keeps_enough]
    passes = [move for move in moves if move[1].verdict == "pass"]
    if now.verdict == "pass":
        moves = passes
    elif passes:
        return max(passes, key=lambda move: move[1].usefulness)

    def bargain(move: tuple[Track, Candidate]) -> float:
        return (now.risk - move[1].risk) / max(now.usefulness - move[1].usefulness, LEAST_LOSS)

    return max((move for move in moves if move[1].is_safer_than(now)), key=bargain, default=None)
