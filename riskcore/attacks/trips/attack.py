"""The attack on trips that fit in memory: a whole release, or one day of a release in pieces."""

import math
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter, methodcaller
from typing import Any

import numpy as np
import pandas as pd

from riskcore.attacks.assignment import Guesses
from riskcore.attacks.columns import revealing_columns
from riskcore.attacks.curve import StepTally
from riskcore.attacks.matching import Within
from riskcore.attacks.outcome import Knowledge
from riskcore.attacks.tally import Proportion
from riskcore.attacks.trips.groups import TripGroups
from riskcore.attacks.trips.guessing import best_guess
from riskcore.attacks.trips.lineup import Lineup
from riskcore.attacks.trips.narrowing import Clues, sample_of
from riskcore.attacks.trips.sightings import destinations_learnt
from riskcore.attacks.trips.tally import DayTallies, VerdictTally
from riskcore.attacks.trips.truth import lineup_of
from riskcore.attacks.trips.witness import Attempt, Witness
from riskcore.core.cache import cached, cached_property
from riskcore.core.masks import MASKS
from riskcore.core.settings import Coarsening
from riskcore.core.stats import Array, class_ids, class_sizes
from riskcore.core.threads import in_turn
from riskcore.io.roles import match_column
from riskcore.kinds.trips.controls import WideningControls
from riskcore.kinds.trips.days import Day, release_of_day
from riskcore.kinds.trips.release import TripRelease, places_at
from riskcore.kinds.trips.table import Trips
from riskcore.protect.blur import coarsened_attributes
from riskcore.protect.source import Source


@dataclass(frozen=True, eq=False)
class TripAttack:
    """A witness at either end of each trip, who knows its attributes unless they are accepted.

    It has the `TripTallies`, and counts each when it is first asked for.
    """

    release: TripRelease
    knowledge: Knowledge
    day: Day | None = None

    @cached_property
    def lineup(self) -> Lineup:
        return replace(lineup_of(self.release, self.knowledge), day=self.day)

    @cached_property
    def clues(self) -> Clues:
        release = self.release
        true = self.lineup.targets
        sample = self.day.all_days.sample if self.day else None
        return _clues(release.source, release.blurred, true, sample, release.coarsen)

    @property
    def both_ends(self) -> bool:
        return self.knowledge.facts.of_trips == "both-ends"

    @cached_property
    def attributes(self) -> list[str]:
        """Those that are published, and that the true trips have too."""
        published = self.release.published_columns(self.release.source.parts[0])
        shared = self.clues.shown.attributes.columns.intersection(self.clues.true.attributes.columns)
        return [name for name in shared if name in published]

    @cached_property
    def known(self) -> list[str]:
        """The attributes that the witnesses know."""
        part = self.release.source.parts[0]
        unknown = [*part.entry.accepted, *part.layout.all("publish")]
        return [name for name in self.attributes if not match_column(name, unknown)]

    @property
    def curve_attributes(self) -> list[str]:
        """The attributes in the order in which the curve adds them: the known first."""
        return list(dict.fromkeys(self.known + self.attributes))

    def _agree(self, names: list[str]) -> Within | None:
        """Return the fact that a record has a target's values of these attributes, if there are any."""
        if not names:
            return None
        true, shown = _classes(self.release.source, self.clues, tuple(names))
        published = shown[self.release.rows]
        return Within(true, published, published)

    @cached_property
    def witnesses(self) -> list[Witness]:
        agree = self._agree(self.known)
        return [Witness(self.lineup, side, self.release.rows, self.clues, agree, self.both_ends) for side in (0, 1)]

    def giveaways(self) -> pd.DataFrame:
        """Return what each column adds on its own: to a witness who only reads it, and to one who knows its value."""

        def most_picked_out(read: list[str], known: list[str]) -> float:
            clues = self.clues.only(read)
            agree = self._agree(known)
            witnesses = (replace(witness, clues=clues, attributes=agree) for witness in self.witnesses)
            return max(attempt.pi_unique for witness in witnesses for attempt in witness.attempts)

        with_none = most_picked_out([], [])
        rows = [("None", with_none, with_none)]
        for name in self.attributes:
            by_reading = most_picked_out([name], []) if name in self.clues.columns else with_none
            rows.append((name, by_reading, most_picked_out([name], [name])))
        return pd.DataFrame(rows, columns=["column", "read", "known"])

    @cached_property
    def best_guesses(self) -> list[tuple[Attempt, Guesses]]:
        """At either end, the attempt that guesses best at random, and its best guess. Trips in zones have none."""
        if self.lineup.records.zone_names is not None or not len(self.lineup.records):
            return []
        attempts = [max(witness.attempts, key=attrgetter("tally.pi_guess")) for witness in self.witnesses]
        guess = partial(best_guess, mask=MASKS[self.release.blur.mask])
        return list(zip(attempts, in_turn(guess, attempts, len(self.release.source.table)), strict=True))

    @cached_property
    def sightings(self) -> dict[int, Proportion]:
        """By the number of days on which one rider is seen, the share of riders whose destination is learnt."""
        return destinations_learnt(self.witnesses[0], self.knowledge.seed)

    # Its tallies

    @cached_property
    def verdict(self) -> VerdictTally:
        ends = tuple(in_turn(attrgetter("tally"), self.witnesses, len(self.release.source.table)))
        true = self.clues.true.attributes[self.known]
        counted = self.lineup.counted_here(0)
        blanks = {name: Proportion(int(true[name][counted].isna().sum()), ends[0].targets) for name in self.known}
        window_s = self.lineup.window_s
        return VerdictTally(ends, self.clues.columns, blanks, float(window_s.min()) if len(window_s) else math.inf)

    @cached_property
    def groups(self) -> list[TripGroups]:
        of_witness = methodcaller("groups_of_attempts", self.attributes)
        return list(in_turn(of_witness, self.witnesses, len(self.release.source.table)))

    @property
    def picked_out(self) -> list[list[Proportion]]:
        return [witness.brief_curve for witness in self.witnesses]

    @cached_property
    def steps(self) -> list[list[StepTally]]:
        names = self.curve_attributes
        facts = [fact for count in range(1, len(names) + 1) if (fact := self._agree(names[:count]))]
        return [witness.curve(facts) for witness in self.witnesses]

    @cached_property
    def smallest_class(self) -> int | None:
        """The fewest published trips that share a place and a window at either end, counted afresh."""
        trips = self.release.table
        file = self.release.source.part_of[self.release.rows]
        smallest = []
        for end, place in zip(trips.ends, places_at(trips, self.release.blur), strict=True):
            undated = np.isnan(end.time)
            window = np.where(undated, trips.start.time, end.time)
            sizes = class_sizes(class_ids(place, window, undated, self.lineup.window_s, file))
            if self.day:
                sizes = sizes[self.day.holds(window)]
            if len(sizes):
                smallest.append(int(sizes.min()))
        return min(smallest, default=None)


def tallies_of_day(controls: WideningControls, knowledge: Knowledge, day: Day) -> DayTallies:
    """Attack one day. A day is slow to load, so all is counted at once, and its columns are judged too."""
    release = release_of_day(day.source, controls, day.windows_min)
    attack = TripAttack(release, replace(knowledge, origin=day.origin), day)
    objections = list(revealing_columns(release)) if len(day.source.table) else []
    return DayTallies(attack.verdict, attack.groups, attack.picked_out, attack.steps, attack.smallest_class, objections)


@cached
def _clues(
    source: Source[Any], shown: Trips, true: Trips, sample: Trips | None, rules: tuple[Coarsening, ...]
) -> Clues:
    """Return what the `sample`, or else one of the `true` trips, teaches an adversary who bands as the release does."""

    def banded(trips: Trips) -> Trips:
        return replace(trips, attributes=coarsened_attributes(trips.attributes, rules, like=shown.attributes))

    return Clues(source, shown, banded(true), banded(sample_of(source, true) if sample is None else sample))


@cached
def _classes(source: Source[Any], clues: Clues, names: tuple[str, ...]) -> tuple[Array, Array]:
    """Number the true trips and the shown ones by these attributes. A blank is a value of its own."""
    tables = clues.true.attributes, clues.shown.attributes
    columns = (
        pd.api.types.union_categoricals([table[name].cat.rename_categories(str) for table in tables]) for name in names
    )
    ids = class_ids(*(column.codes for column in columns)).astype(np.int32)
    return ids[: len(clues.true)], ids[len(clues.true) :]
