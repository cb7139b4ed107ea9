"""What someone gets who saw one end of each trip."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from riskcore.attacks.curve import JoinResult, step_of
from riskcore.attacks.trips import fitting
from riskcore.attacks.trips.fitting import Question, Within
from riskcore.attacks.trips.lineup import Lineup
from riskcore.attacks.trips.narrowing import Clues
from riskcore.core import areas
from riskcore.core.cache import cached, cached_property
from riskcore.core.clock import TimeZone
from riskcore.core.stats import Array
from riskcore.core.table import codes
from riskcore.core.zones import OUTSIDE, Polygons
from riskcore.kinds.trips.table import End
from riskcore.protect.source import Source

SIDES = ("start", "end")
PLACE_ALONE = 10_000  # masked trips tried by place alone, where everything in reach is a candidate
NEARLY_ALL = 0.9


@cached
def groupings(source: Source[Any], end: End, timezone: TimeZone) -> list[areas.Groups]:
    """The areas, the finest first, and last the hours. Spots are no areas."""
    if source.table.zone_names is None or end.zones is None:
        places = areas.areas_of(end.positions, None, source.zones)
    else:
        names, zone = end.zones.categories, codes(end.zones)
        by_zone = zone_groups(names, np.bincount(zone, minlength=len(names)), source.zones)
        places = [areas.Groups(one.number[zone], one.names) for one in by_zone]
    return [*places, areas.hours_of(end.time, timezone)]


def zone_groups(names: pd.Index, trips: Array, polygons: Polygons | None) -> list[areas.Groups]:
    """The areas, with a row for each zone. All that matters of its number of `trips` is how near that is to enough."""
    zone = np.repeat(np.arange(len(names)), np.minimum(trips, areas.ENOUGH))
    first = np.searchsorted(zone, np.arange(len(names))).clip(max=len(zone) - 1)
    found = areas.areas_of(None, pd.Categorical.from_codes(zone, names), polygons)
    return [areas.Groups(one.number[first], one.names) for one in found]


@dataclass(frozen=True, eq=False)
class Attempt:
    """One way of counting, with `sizes` in the order of the witness's index.

    Its shares are of the trips that have any candidate: the absent protect nobody.
    """

    witness: "Witness"
    narrowed: bool
    knows_attributes: bool
    sizes: Array

    @cached_property
    def _tally(self) -> Array:
        return np.bincount(self.sizes, self.witness.weight, 2)

    @cached_property
    def pi_unique(self) -> float:
        return float(self._tally[1] / self.witness.in_reach) if self.witness.in_reach else 0.0

    @cached_property
    def pi_guess(self) -> float:
        """The mean of 1 / candidates."""
        odds = self._tally[1:] @ (1 / np.arange(1, len(self._tally)))
        return float(odds / self.witness.in_reach) if self.witness.in_reach else 0.0

    @cached_property
    def by_group(self) -> pd.DataFrame:
        return self.rates(self.witness.groupings)

    def rates(self, groupings: list[areas.Groups], among: Array | None = None) -> pd.DataFrame:
        """`among` marks the targets to count, if not all."""
        witness, index = self.witness, self.witness.index
        picked, absent = index.order[np.flatnonzero(self.sizes == 1)], witness.absent
        if among is not None:
            picked, absent = picked[among[picked]], np.union1d(absent, np.flatnonzero(~among))
        return areas.rates(groupings, picked, absent, None if index.weight is None else index.by_target(index.weight))


@dataclass(frozen=True, eq=False)
class Witness:
    """`attributes` is the one fact that they all agree. The lineup's records are these `rows` of the source."""

    lineup: Lineup
    side: int
    rows: Array
    clues: Clues
    attributes: Within | None
    both_ends: bool

    @property
    def name(self) -> str:
        return SIDES[self.side]

    @property
    def step_names(self) -> list[str]:
        return [f"{end} {what}" for end in (self.name, SIDES[1 - self.side]) for what in ("place", "time")]

    @property
    def index(self) -> fitting.Index:
        return self.lineup.indexes[self.side]

    @property
    def weight(self) -> Array | None:
        return self.index.weight

    @property
    def groupings(self) -> list[areas.Groups]:
        return groupings(self.lineup.source, self.clues.true.ends[self.side], self.clues.true.timezone)

    @cached_property
    def _counted(self) -> tuple[list[Array], list[Attempt]]:
        """The curve's steps from the time on, and every way of counting. The first is the plain count."""
        other = self.lineup.other_end(self.side)
        seen = other if self.both_ends else ()
        bases = [seen] if self.attributes is None else [seen, (*seen, self.attributes)]
        narrowings = [(), *self.clues.facts(self.lineup, self.rows, self.side, self.both_ends)]
        ways = [(base, more) for base in bases for more in narrowings]
        curve: list[Question] = [(), other[:1], other, *([(*other, self.attributes)] if self.attributes else [])]
        every, finest = self.lineup.count(self.side, [*curve, *((*base, *more) for base, more in ways)])
        attempts = [Attempt(self, False, False, every[len(seen)])]
        for (base, more), sizes in zip(ways, finest[len(curve) :], strict=True):
            attempts.append(Attempt(self, bool(more) or base is seen, base is not seen, sizes))
        return every[: len(curve)], attempts

    @property
    def sizes(self) -> list[Array]:
        """Candidates by the time, the other place, the other time and, if there are any, every attribute."""
        return self._counted[0]

    @property
    def attempts(self) -> list[Attempt]:
        return self._counted[1]

    @cached_property
    def absent(self) -> Array:
        return self.index.order[np.flatnonzero(self.attempts[0].sizes == 0)]

    @property
    def tried(self) -> int:
        return len(self.lineup.targets) - len(self.absent)

    @cached_property
    def in_reach(self) -> float:
        return self.tried if self.weight is None else float(self.weight[self.attempts[0].sizes > 0].sum())

    def share(self, marked: Array) -> float:
        return float(
            np.count_nonzero(marked) / len(marked) if self.weight is None else np.average(marked, weights=self.weight)
        )

    @cached_property
    def _by_place(self) -> tuple[Lineup, Array]:
        lineup, place = self.lineup, self.lineup.places[self.side]
        if isinstance(place, Within):
            return lineup, np.bincount(place.low + 1, minlength=int(place.value.max()) + 2)[1:][place.value]
        some = lineup.sampled(PLACE_ALONE)
        ever = Within(np.zeros(len(some.targets), np.int32), *np.zeros((2, len(some.records)), np.int32))
        near = some.places[self.side]
        assert isinstance(near, fitting.Near)
        index = fitting.Index.of(fitting.grid_for(near).cells(near.at), ever.value)
        return some, index.by_target(fitting.count(index, near, ever, [()], ever.low)[0][0])

    @cached_property
    def picked_out(self) -> list[float]:
        """The curve in brief: the four steps, and then every attribute at once."""
        return [float(np.mean(self._by_place[1] == 1)), *(self.share(sizes == 1) for sizes in self.sizes)]

    @cached_property
    def no_secret(self) -> Array:
        """The targets whose other end tells nothing: it is where this one is, as far as is published, or in no zone."""
        seen, other = (self.lineup.targets.ends[side] for side in (self.side, 1 - self.side))
        if other.zones is not None:
            return np.asarray((codes(seen.zones) == codes(other.zones)) | (other.zones == OUTSIDE))[self.index.order]
        assert seen.positions is not None and other.positions is not None
        return np.asarray(seen.positions.distance_m(other.positions) <= self.lineup.reach_m)[self.index.order]

    @cached_property
    def same_other_end(self) -> float:
        """Of the trips with a candidate, the share whose other end nearly all candidates have, and so give away."""
        fitting_one_end, fitting_both = self.sizes[:2]
        tried = fitting_one_end > 0
        given_away = tried & (fitting_both >= NEARLY_ALL * fitting_one_end) & ~self.no_secret
        return self.share(given_away) / self.share(tried) if tried.any() else 0.0

    def steps(self, attributes: dict[str, Within]) -> list[tuple[Array, Array]]:
        """From the time on, each target's candidates and whether their own trip is one.

        Each of the `attributes` is the fact that it and those before it agree.
        """
        lineup = self.lineup
        other, seen = lineup.other_end(self.side), (lineup.places[self.side], lineup.times[self.side])
        questions: list[Question] = [(), other[:1], other, *((*other, fact) for fact in attributes.values())]
        sizes = [*self.sizes[:3], *(lineup.count(self.side, questions[3:])[0] if attributes else ())]
        return [
            (size, lineup.fits_own((*seen, *one))[self.index.order]) for one, size in zip(questions, sizes, strict=True)
        ]

    def curve(self, attributes: dict[str, Within]) -> tuple[JoinResult, ...]:
        """Every figure at every step."""
        (some, by_place), names = self._by_place, [*self.step_names, *attributes]
        own = some.fits_own((some.places[self.side],))
        steps = [step_of(names[:1], by_place, own, None if some.own is None else some.own >= 0, None, None)]
        present = None if self.lineup.own is None else self.lineup.own[self.index.order] >= 0
        for number, (sizes, own) in enumerate(self.steps(attributes), 2):
            steps.append(step_of(names[:number], sizes, own, present, None, self.weight))
        return tuple(steps)
