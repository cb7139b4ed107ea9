"""Picking out a trip. The adversary saw one end of it, or both, and knows its attributes unless they are accepted."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial, reduce
from operator import add
from typing import Any, Self

import numpy as np
import pandas as pd

from riskcore.attacks.curve import JoinResult
from riskcore.attacks.outcome import Chart, Listing, Measures, Outcome
from riskcore.attacks.risk import Rate
from riskcore.attacks.stray_times import stray_times
from riskcore.attacks.tally import Proportion
from riskcore.attacks.trips.attack import TripAttack, tallies_of_day
from riskcore.attacks.trips.lineup import Lineup
from riskcore.attacks.trips.narrowing import Clues
from riskcore.attacks.trips.rates import TripRates
from riskcore.attacks.trips.tally import DayTallies, TripTallies
from riskcore.attacks.trips.truth import radius_from_true_trips_m
from riskcore.attacks.trips.witness import SIDES, Attempt, Witness
from riskcore.core import areas
from riskcore.core.cache import cached_property
from riskcore.core.stats import listed, percent
from riskcore.core.table import Times
from riskcore.core.verdict import Objection
from riskcore.io.parts import Part
from riskcore.kinds.trips.release import TripRelease

CURVE = {"knows": "Knowledge", "from_start": "From the start %", "from_end": "From the end %"}
SIGHTINGS = {"days": "Days", "riders": "Riders", "learnt": "Destination learnt %"}
STEPS = ("place", "+ time", "+ other place", "+ other time", "+ every attribute")
FEWEST_MATCHED = 0.05  # of the true trips, for the attack to have tested anything
FEWEST_IN_AREA = 20


class TripJoin(Outcome[TripRelease]):
    """The verdict, the chart and the figures all come from `tallies`, whether the trips are in memory or in pieces."""

    key = "trips"
    title = "Trips"
    question = "Whose trip is this?"
    form = "trips"

    @cached_property
    def attack(self) -> TripAttack:
        """The attack on the trips that are in memory. Of a source in pieces, it tells only what columns there are."""
        return TripAttack(self.release, self.knowledge)

    @cached_property
    def _of_all_days(self) -> DayTallies | None:
        if self.release.days is None:
            return None
        knowledge = replace(self.knowledge, origin=None)  # each day brings its own
        return reduce(add, self.release.days.map(partial(tallies_of_day, self.release.controls, knowledge)))

    @property
    def tallies(self) -> TripTallies:
        return self._of_all_days or self.attack

    # What the pages follow trip by trip

    @property
    def lineup(self) -> Lineup:
        return self.attack.lineup

    @property
    def clues(self) -> Clues:
        return self.attack.clues

    @property
    def both_ends(self) -> bool:
        return self.attack.both_ends

    @property
    def known(self) -> list[str]:
        return self.attack.known

    @property
    def witnesses(self) -> list[Witness]:
        return self.attack.witnesses

    @cached_property
    def attempts(self) -> list[Attempt]:
        """Those at either end, the most successful first."""
        attempts = (attempt for witness in self.witnesses for attempt in witness.attempts)
        return sorted(attempts, key=lambda attempt: -attempt.pi_unique)

    def giveaways(self) -> pd.DataFrame:
        return self.attack.giveaways()

    # The verdict

    @cached_property
    def shown_radius_m(self) -> float | None:
        """The radius that true trips show. Positions on spots are attacked spot by spot, whatever the radius."""
        if self.lineup.records.zone_names is not None:
            return self.release.blur.radius_m
        if self.knowledge.side_table("true_trips") is None:
            return None
        return radius_from_true_trips_m(self.lineup, self.release.blur)

    def columns(self, part: Part) -> set[str]:
        unknown = {name for name in self.source.table.attributes.columns if name not in self.known}
        return set(self.release.published_columns(part)) - unknown

    @property
    def marginal(self) -> bool:
        """Whether an area is over the budget, and passes only because it has too few trips to be sure."""
        groups = self.by_group[self.by_group["targets"] >= FEWEST_IN_AREA]
        return bool((groups["pi_unique"] > self.knowledge.budget.pi_unique_area).any())

    def measures(self) -> Measures:
        tally = self.tallies.verdict
        if self._of_all_days:  # the gate sees only a sample of their columns
            yield from self._of_all_days.objections
        yield from self._about_the_files()
        yield from self._about_the_times()
        yield from self._about_the_matches()
        if not self.release.altered and tally.narrowest_window_s < 60 * self.release.blur.window_min:
            yield Objection(
                "note", "The file's times are finer than the stated window, so they were attacked as they are."
            )
        if self.knowledge.facts.sightings > 1 and not self.sightings:
            yield Objection("note", "Nothing shows a rider who leaves one place on two days, so none was followed.")
        yield from self.four_questions()

    def rates(self) -> Iterator[Rate]:
        return iter(TripRates(self.tallies, self.attack))

    @property
    def sightings(self) -> dict[int, Proportion]:
        """The steps of the curve at which one rider is seen on several days.

        They can't be added up over pieces, so an export, which may be made in pieces, has them only if they are gated.
        """
        is_whole = self.release.days is None and not self.knowledge.exported
        return self.attack.sightings if is_whole or self.knowledge.facts.sightings > 1 else {}

    def _about_the_files(self) -> Iterator[Objection]:
        if self.source.finished and self.source.raw is None:
            for part in self.source.parts:
                for name in part.layout.all("subject"):
                    text = (
                        f"{part.name}: the column '{name}' ties one person's trips together, which makes them a trace."
                    )
                    yield Objection("fail", f"{text} Remove it.")
        k = self.knowledge.promised_k
        if k > 1 and (self.tallies.smallest_class or k) < k:
            yield Objection("fail", f"Counted again on the file, some places and windows hold fewer than {k} trips.")

    def _about_the_times(self) -> Iterator[Objection]:
        """Yield an objection to stray times, unless each row states its own window."""
        published = self.release.table
        true = self.knowledge.side_table("true_trips")
        if true is None or published.window_s is not None:
            return
        for side, what in enumerate(["start times"] if published.by_duration else ["start times", "end times"]):
            timed = ((trips, Times(trips.ends[side].time, trips.timezone)) for trips in (published, true))
            yield from stray_times(what, self.release.blur.window_min, *timed)

    def _about_the_matches(self) -> Iterator[Objection]:
        """Yield an objection if so few true trips fit a published one that the attack tested little."""
        tally = self.tallies.verdict
        matched = tally.ends[0].matched.value
        if matched < FEWEST_MATCHED * self.release.share_kept:
            yield Objection(
                "broken",
                f"Only {percent(matched)} of the true trips fit any published one, so almost nothing was tested. Check "
                "that both files cover the same days and place, in the same time zone and zones.",
            )
        elif tally.ends[0].matched_with_attributes.value < matched / 2:
            empty = [name for name, blank in tally.blanks.items() if blank.value > 0.5]
            text = "The attributes are written differently in the true trips and the published ones."
            if empty:
                text = f"{self.clues.true.intake.name} is mostly empty in {listed(empty)}, which so tested nothing."
            yield Objection("doubt", text)

    @property
    def adversary(self) -> str:
        saw = "both ends of a trip" if self.both_ends else "one end of a trip, whichever tells more"
        knows = f", and knows its {listed(self.known, 1000)}" if self.known else ""
        sentences = [f"Someone who saw {saw}{knows}."]
        if self.knowledge.facts.sightings > 1:
            sentences.append(f"Or a neighbour who saw one rider leave on {self.knowledge.facts.sightings} days.")
        true = self.knowledge.origin or self.source
        if true.finished and self.knowledge.side_table("true_trips") is None:
            sentences.append(
                "With no true trips at hand, each published one was given a trip that it could have come from."
            )
        return " ".join(sentences)

    # The figures

    @property
    def unprotected(self) -> Self | None:
        """The same attack on the source data. Pieces have been widened already, and can't be attacked without that."""
        return None if self.release.days else super().unprotected

    @cached_property
    def curves(self) -> list[tuple[JoinResult, ...]]:
        """Every figure at every step, from the start and from the end."""
        curves = []
        for ends, steps in zip((SIDES, SIDES[::-1]), self.tallies.steps, strict=True):
            names = [f"{end} {fact}" for end in ends for fact in ("place", "time")] + self.attack.curve_attributes
            curves.append(tuple(step.result(names[:count]) for count, step in enumerate(steps, 1)))
        return curves

    @cached_property
    def by_group(self) -> pd.DataFrame:
        """Each area and time of day at either `end`, under the attempt that does best there."""
        attempts = self.tallies.verdict.attempts
        groups = pd.concat(attempt.by_group.assign(end=attempt.end) for attempt in attempts)
        groups = groups.sort_values("low", ascending=False, kind="stable")
        groups = groups.drop_duplicates(["end", "grouping", "number"], ignore_index=True)
        last_grouping = len(self.tallies.verdict.ends[0].plain.groups.names) - 1
        return groups.assign(hours=groups["grouping"] == last_grouping)

    @property
    def _picked_out(self) -> list[list[float]]:
        return [[step.value for step in steps] for steps in self.tallies.picked_out]

    def chart(self) -> Chart:
        worse = np.max(self._picked_out, axis=0).tolist()
        judged = len(worse) if self.both_ends else 2
        return Chart("Picked out", STEPS[: len(worse)], worse, self.knowledge.budget.pi_unique, judged=judged)

    def listings(self) -> list[Listing]:
        from_start, from_end = self._picked_out
        curve = pd.DataFrame({"knows": STEPS[: len(from_start)], "from_start": from_start, "from_end": from_end})
        targets = self.tallies.verdict.ends[0].targets
        worst = self.by_group.groupby("hours").head(5)
        return [
            Listing(f"{self.release.row_count:,} trips against {targets:,} true ones", curve, CURVE),
            Listing("One rider, seen on several days", pd.DataFrame(self._by_sightings()), SIGHTINGS),
            Listing("The worst areas and times of day", worst, {"end": "Seen at"} | areas.HEADINGS),
            Listing("Windows", self.release.windows, {"window_min": "Minutes", "trips": "Trips", "share": "Of all %"}),
        ]

    def _by_sightings(self) -> list[dict[str, float]]:
        steps = self.sightings.items()
        return [{"days": days, "riders": learnt.whole, "learnt": learnt.value} for days, learnt in steps]

    def figures(self) -> dict[str, Any]:
        tally = self.tallies.verdict
        hours = self.by_group["hours"]
        groups = self.by_group[["name", "end", "targets", "pi_unique"]]
        return {
            "trips": self.source.row_count,
            "published": self.release.row_count,
            "budget": self.knowledge.budget.pi_unique,
            "knows": self.knowledge.facts.of_trips,
            "known_attributes": self.known,
            "narrowing_columns": tally.narrowing_columns,
            "pi_unique": tally.attempts[0].pi_unique,
            "curve": list(map(vars, self.curves[0])),
            "curve_from_end": list(map(vars, self.curves[1])),
            "same_other_end": max(attempt.other_end_given_away.value for attempt in tally.attempts),
            "sightings": self._by_sightings(),
            "areas": groups[~hours].to_dict("records"),
            "times_of_day": groups[hours].to_dict("records"),
            "windows": self.release.windows.to_dict("records"),
            "smallest_class": self.tallies.smallest_class,
        }
