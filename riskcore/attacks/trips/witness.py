"""What someone gets who saw one end of each trip: each target's candidates, and their tallies."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from riskcore.attacks import worst_off
from riskcore.attacks.curve import StepTally
from riskcore.attacks.matching import Near, Within
from riskcore.attacks.tally import GroupTally, Proportion
from riskcore.attacks.trips import fitting
from riskcore.attacks.trips.fitting import Question
from riskcore.attacks.trips.groups import TripGroups
from riskcore.attacks.trips.lineup import Lineup
from riskcore.attacks.trips.narrowing import Clues
from riskcore.attacks.trips.tally import AttemptTally, EndTally
from riskcore.core import areas
from riskcore.core.cache import cached, cached_property
from riskcore.core.clock import DAY_S, TimeZone, on_local_clock
from riskcore.core.stats import Array
from riskcore.core.table import codes
from riskcore.core.zones import OUTSIDE, Polygons
from riskcore.kinds.trips.table import End
from riskcore.protect.source import Source

SIDES = ("start", "end")
PLACE_ALONE = 10_000  # masked trips tried by place alone, where everything in reach is a candidate
NEARLY_ALL = 0.9
DURATION = "duration in minutes"


@cached
def groupings(source: Source[Any], end: End, timezone: TimeZone) -> list[areas.Groups]:
    """Return the groups that these ends are in: the areas, the finest first, and last the hours. Spots are no areas."""
    if source.table.zone_names is None or end.zones is None:
        places = areas.areas_of(end.positions, None, source.zones)
    else:
        trips_by_zone = np.bincount(codes(end.zones), minlength=len(end.zones.categories))
        places = _areas_of_zones(end.zones, trips_by_zone, source.zones)
    return [*places, areas.hours_of(end.time, timezone)]


def hour_of_day(end: End, timezone: TimeZone) -> Array:
    """Return each trip's hour on the local clock, from 0 to 23."""
    return (on_local_clock(end.time, timezone) % DAY_S // 3600).astype(np.int64)


def _areas_of_zones(zones: pd.Categorical, trips_by_zone: Array, polygons: Polygons | None) -> list[areas.Groups]:
    """Return the areas that these zones are in. All that matters of a zone's trips is how near they are to enough."""
    numbers = np.arange(len(trips_by_zone))
    zone = np.repeat(numbers, np.minimum(trips_by_zone, areas.ENOUGH))
    first_in_zone = np.searchsorted(zone, numbers).clip(max=len(zone) - 1)
    levels = areas.areas_of(None, pd.Categorical.from_codes(zone, zones.categories), polygons)
    return [areas.Groups(level.number[first_in_zone][codes(zones)], level.names) for level in levels]


def _times_of_day(hours: Array, trips_by_hour: Array) -> areas.Groups:
    """Return the times of day that these hours are in, where the whole has so many trips in each hour."""
    hour = np.repeat(np.arange(24), np.minimum(trips_by_hour, areas.ENOUGH))
    pooled = areas.hours_of(3600.0 * hour, None)
    group_of_hour = np.zeros(24, np.int64)
    group_of_hour[hour] = pooled.number
    return areas.Groups(group_of_hour[hours], pooled.names)


@dataclass(frozen=True, eq=False)
class Attempt:
    """One way of counting. `sizes` has each target's number of candidates, in the order of the witness's index.

    Of those, so many are `at_the_other_place`: they have the target's other end too.
    """

    witness: "Witness"
    narrowed: bool
    knows_attributes: bool
    sizes: Array
    at_the_other_place: Array
    question: Question

    @cached_property
    def tally(self) -> AttemptTally:
        witness = self.witness
        return AttemptTally(
            end=witness.name,
            narrowed=self.narrowed,
            knows_attributes=self.knows_attributes,
            tried=witness.tried,
            in_reach=witness.in_reach,
            by_candidates=np.bincount(self.sizes, witness.index.weight, 2),
            other_end_given_away=witness.given_away(self.sizes, self.at_the_other_place),
            groups=witness.tried_by_group.picking_out(witness.groupings, self._picked_out, witness.weight_by_target),
        )

    @property
    def _picked_out(self) -> Array:
        return self.witness.index.order[np.flatnonzero(self.sizes == 1)]

    @property
    def pi_unique(self) -> float:
        return self.tally.pi_unique

    @property
    def by_group(self) -> pd.DataFrame:
        return self.tally.by_group

    def rates(self, groupings: list[areas.Groups], among: Array | None = None) -> pd.DataFrame:
        """Return the share picked out in each of these groups. `among` marks the targets to count, if not all."""
        picked_out = self._picked_out
        left_out = self.witness.left_out
        if among is not None:
            picked_out = picked_out[among[picked_out]]
            left_out = np.union1d(left_out, np.flatnonzero(~among))
        weight = self.witness.weight_by_target
        return GroupTally.of(groupings, left_out, weight).picking_out(groupings, picked_out, weight).rates()


@dataclass(frozen=True, eq=False)
class Witness:
    """Someone who saw when and where each trip began or ended, as `side` says, or else `both_ends`.

    If they know any attributes, `attributes` is the one fact that these all agree. The lineup's records are these
    `rows` of the source.
    """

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
    def index(self) -> fitting.Index:
        return self.lineup.indexes[self.side]

    @cached_property
    def weight_by_target(self) -> Array | None:
        """How many trips each target stands for, if crowded places are sampled."""
        return None if self.index.weight is None else self.index.by_target(self.index.weight)

    @cached_property
    def groupings(self) -> list[areas.Groups]:
        """The targets' areas and times of day. A day's are those of the whole release, so that its tallies add up."""
        lineup = self.lineup
        end = self.clues.true.ends[self.side]
        timezone = self.clues.true.timezone
        if lineup.day is None:
            return groupings(lineup.source, end, timezone)
        all_days = lineup.day.all_days
        places = _areas_of_zones(end.zones, all_days.true_by_zone[self.side], lineup.source.zones)
        return [*places, _times_of_day(hour_of_day(end, timezone), all_days.true_by_hour[self.side])]

    # Each target's candidates

    @cached_property
    def _counted(self) -> tuple[list[Array], list[Attempt]]:
        """The curve's steps from the time on, and every way of counting. One pass over the records gives both."""
        other_end = self.lineup.other_end(self.side)
        steps: list[Question] = [(), other_end[:1], other_end]
        seen = other_end if self.both_ends else ()
        known = [seen]
        if self.attributes is not None:
            steps.append((*other_end, self.attributes))
            known.append((*seen, self.attributes))
        narrowings = [(), *self.clues.facts(self.lineup, self.rows, self.side, self.both_ends)]
        ways = [(facts, narrowing) for facts in known for narrowing in narrowings]
        asked = [(*facts, *narrowing) for facts, narrowing in ways]
        with_other_place = [(*question, other_end[0]) for question in asked]
        parts = {len(steps) + len(asked) + number: len(steps) + number for number in range(len(asked))}
        in_any_window, in_the_narrowest = self.lineup.count(self.side, [*steps, *asked, *with_other_place], parts)
        attempts = [Attempt(self, False, False, in_any_window[len(seen)], in_any_window[max(len(seen), 1)], seen)]
        for (part, whole), (facts, narrowing), question in zip(parts.items(), ways, asked, strict=True):
            knows_attributes = facts is not seen
            narrowed = bool(narrowing) or not knows_attributes
            sizes = in_the_narrowest[whole]
            attempts.append(Attempt(self, narrowed, knows_attributes, sizes, in_the_narrowest[part], question))
        return in_any_window[: len(steps)], attempts

    @property
    def sizes(self) -> list[Array]:
        """Candidates by the time, the other place, the other time and, if any are known, the attributes."""
        return self._counted[0]

    @property
    def attempts(self) -> list[Attempt]:
        """Every way of counting. The first is the plain count."""
        return self._counted[1]

    @cached_property
    def _by_place(self) -> tuple[Lineup, Array]:
        """The lineup that is tried by place alone, and the candidates of each of its targets."""
        lineup = self.lineup
        place = lineup.places[self.side]
        if isinstance(place, Within):
            if lineup.day:
                published_by_zone = lineup.day.all_days.published_by_zone[self.side]
            else:
                in_known_zones = place.low[place.low >= 0]
                published_by_zone = np.bincount(in_known_zones, minlength=int(place.value.max()) + 1)
            return lineup, published_by_zone[place.value]
        sample = lineup.sampled(PLACE_ALONE)
        near = sample.places[self.side]
        assert isinstance(near, Near)
        no_time = np.zeros(len(sample.records), np.int32)
        at_any_time = Within(np.zeros(len(sample.targets), np.int32), no_time, no_time)
        index = fitting.Index.of(fitting.grid_for(near).cells(near.at), at_any_time.value)
        (candidates,), _ = fitting.count(index, near, at_any_time, [()], no_time)
        return sample, index.by_target(candidates)

    @cached_property
    def left_out(self) -> Array:
        """The targets that no share counts: those with no candidate, and those that another day counts."""
        absent = self.index.order[np.flatnonzero(self.attempts[0].sizes == 0)]
        return np.concatenate([absent, self.lineup.of_other_days(self.side)])

    # Their tallies

    @property
    def tried(self) -> int:
        return len(self.lineup.targets) - len(self.left_out)

    @cached_property
    def in_reach(self) -> float:
        """How many trips the targets with a candidate stand for."""
        return self.weight_of(self.attempts[0].sizes > 0)

    @cached_property
    def tried_by_group(self) -> GroupTally:
        return GroupTally.of(self.groupings, self.left_out, self.weight_by_target)

    def weight_of(self, marked: Array) -> float:
        """Return how many trips the marked targets of the index stand for."""
        weight = self.index.weight
        return float(np.count_nonzero(marked) if weight is None else weight[marked].sum())

    def _proportion(self, marked: Array) -> Proportion:
        weight = self.index.weight
        return Proportion(self.weight_of(marked), len(marked) if weight is None else float(weight.sum()))

    @cached_property
    def tally(self) -> EndTally:
        return EndTally(
            name=self.name,
            targets=len(self.lineup.targets) - len(self.lineup.of_other_days(self.side)),
            attempts=tuple(attempt.tally for attempt in self.attempts),
            matched=self._proportion(self.sizes[2] > 0),
            matched_with_attributes=self._proportion(self.sizes[-1] > 0),
        )

    def groups(self, columns: Sequence[str], hits: Sequence[Array], weight: Array) -> TripGroups:
        """Return the successes in each group of the targets. `hits` and `weight` follow the index.

        Both ends' times are published, so a trip's duration is too.
        """
        order = self.index.order
        true = self.clues.true
        groupings = [areas.Groups(groups.number[order], groups.names) for groups in self.groupings]
        values = {name: true.attributes[name].iloc[order] for name in columns}
        minutes = np.floor((true.end.time - true.start.time)[order] / 60)
        values[DURATION] = pd.Series(pd.Categorical(minutes).rename_categories("{:.0f}".format))
        by_column = {name: worst_off.by_value(column, hits, weight) for name, column in values.items()}
        return TripGroups(worst_off.by_group(groupings, hits, weight), by_column)

    @property
    def weights(self) -> Array:
        """How many trips each target of the index stands for."""
        return np.ones(len(self.index.order)) if self.index.weight is None else self.index.weight

    def groups_of_attempts(self, columns: Sequence[str]) -> TripGroups:
        """Return the groups with a column for each attempt's picking out, and then one for each attempt's guessing."""
        weight = self.weights * (self.attempts[0].sizes > 0)
        picked_out = [weight * (attempt.sizes == 1) for attempt in self.attempts]
        guessed = [weight * (attempt.sizes > 0) / np.maximum(attempt.sizes, 1) for attempt in self.attempts]
        return self.groups(columns, [*picked_out, *guessed], weight)

    def given_away(self, candidates: Array, at_the_other_place: Array) -> Proportion:
        """Return, of the trips that any fits at this end, those whose other end nearly all `candidates` have.

        Someone who saw both ends has nothing to learn, so it is then what one end tells by place and time alone.
        """
        if self.both_ends:
            candidates, at_the_other_place = self.sizes[:2]
        given_away = (candidates > 0) & (at_the_other_place >= NEARLY_ALL * candidates)
        given_away[given_away] = ~self._has_no_secret(self.index.order[given_away])
        return Proportion(self.weight_of(given_away), self.weight_of(self.sizes[0] > 0))

    def _has_no_secret(self, targets: Array) -> Array:
        """Mark those whose other end tells nothing: it is where this one is, as far as is published, or in no zone."""
        seen = self.lineup.targets.ends[self.side].take(targets)
        other = self.lineup.targets.ends[1 - self.side].take(targets)
        if other.zones is not None:
            return np.asarray((codes(seen.zones) == codes(other.zones)) | (other.zones == OUTSIDE))
        assert seen.positions is not None and other.positions is not None
        return np.asarray(seen.positions.distance_m(other.positions) <= self.lineup.reach_m)

    @property
    def same_other_end(self) -> float:
        """The share of trips whose other end the plain count gives away."""
        return self.tally.plain.other_end_given_away.value

    @cached_property
    def brief_curve(self) -> list[Proportion]:
        """The targets picked out at each of the four steps, and then with every known attribute at once."""
        lineup, by_place = self._by_place
        by_place = by_place[lineup.counted_here(self.side)]
        place_alone = Proportion(int(np.count_nonzero(by_place == 1)), len(by_place))
        return [place_alone, *(self._proportion(sizes == 1) for sizes in self.sizes)]

    @property
    def picked_out(self) -> list[float]:
        """The `brief_curve` as shares."""
        return [step.value for step in self.brief_curve]

    def curve(self, attribute_facts: list[Within]) -> list[StepTally]:
        """Return the tally of every step. Each fact is that one more attribute agrees, and all before it."""
        lineup = self.lineup
        other_end = lineup.other_end(self.side)
        with_attributes: list[Question] = [(*other_end, fact) for fact in attribute_facts]
        sizes = self.sizes[:3]
        if with_attributes:
            sizes += lineup.count(self.side, with_attributes)[0]
        seen = lineup.places[self.side], lineup.times[self.side]
        present = None if lineup.own is None else lineup.own[self.index.order] >= 0
        steps = [self._step_of_place_alone()]
        for question, candidates in zip([(), other_end[:1], other_end, *with_attributes], sizes, strict=True):
            own = lineup.fits_own((*seen, *question))[self.index.order]
            steps.append(StepTally.of(candidates, own, present, None, self.index.weight))
        return steps

    def _step_of_place_alone(self) -> StepTally:
        lineup, candidates = self._by_place
        targets = lineup.counted_here(self.side)
        own = lineup.fits_own((lineup.places[self.side],))
        present = None if lineup.own is None else lineup.own[targets] >= 0
        return StepTally.of(candidates[targets], own[targets], present, None, None)
