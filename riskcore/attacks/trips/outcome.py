"""Picking out a trip. The adversary saw one end of it, or both, and knows its attributes unless they are accepted."""

from collections.abc import Iterator
from dataclasses import replace
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd

from riskcore.attacks.curve import JoinResult
from riskcore.attacks.outcome import Chart, Listing, Measures, Outcome
from riskcore.attacks.trips.fitting import Within
from riskcore.attacks.trips.lineup import Lineup
from riskcore.attacks.trips.narrowing import Clues, sample_of
from riskcore.attacks.trips.truth import lineup_of, radius_from_true_trips_m
from riskcore.attacks.trips.witness import Attempt, Witness
from riskcore.core import areas
from riskcore.core.cache import cached, cached_property
from riskcore.core.settings import Coarsening
from riskcore.core.stats import Array, class_ids, class_sizes, in_100, listed, percent, spoken
from riskcore.core.turns import in_turn
from riskcore.core.verdict import Line, Objection
from riskcore.io.parts import Part
from riskcore.io.roles import match_column
from riskcore.kinds.trips.release import TripRelease, places_at
from riskcore.kinds.trips.table import Trips
from riskcore.protect.blur import coarsened_attributes
from riskcore.protect.source import Source

CURVE = {"knows": "Knowledge", "from_start": "From the start %", "from_end": "From the end %"}
STEPS = ("place", "+ time", "+ other place", "+ other time", "+ every attribute")
FEWEST_MATCHED, FEWEST_IN_AREA = 0.05, 20


@cached
def _clues(source: Source[Any], shown: Trips, true: Trips, rules: tuple[Coarsening, ...]) -> Clues:
    banded = (
        replace(one, attributes=coarsened_attributes(one.attributes, rules, like=shown.attributes))
        for one in (true, sample_of(source, true))
    )
    return Clues(source, shown, *banded)


@cached
def _classes(source: Source[Any], clues: Clues, names: tuple[str, ...]) -> tuple[Array, Array]:
    """The true trips and the shown ones, numbered by these attributes. A blank is a value of its own."""
    tables = clues.true.attributes, clues.shown.attributes
    both = (
        pd.api.types.union_categoricals([table[name].cat.rename_categories(str) for table in tables]) for name in names
    )
    ids = class_ids(*(column.codes for column in both)).astype(np.int32)
    return ids[: len(clues.true)], ids[len(clues.true) :]


class TripJoin(Outcome[TripRelease]):
    key, title, question, form = "trips", "Trips", "Whose trip is this?", "trips"
    tests = ("Singling out", "Linkability", "Inference")

    @cached_property
    def lineup(self) -> Lineup:
        return lineup_of(self.release, self.knowledge)

    @cached_property
    def clues(self) -> Clues:
        return _clues(self.source, self.release.blurred, self.lineup.targets, self.release.coarsen)

    @cached_property
    def shown_radius_m(self) -> float | None:
        """Positions on spots are attacked spot by spot, whatever the radius. A random mask shows against true trips."""
        if self.lineup.records.zone_names is not None:
            return self.release.blur.radius_m
        if self.knowledge.side_table("true_trips") is None:
            return None
        return radius_from_true_trips_m(self.lineup, self.release.blur)

    @property
    def both_ends(self) -> bool:
        return self.knowledge.facts.of_trips == "both-ends"

    @cached_property
    def attributes(self) -> list[str]:
        """Those that are published, and that the true trips have too."""
        published = self.release.published_columns(self.source.parts[0])
        shared = self.clues.shown.attributes.columns.intersection(self.clues.true.attributes.columns)
        return [name for name in shared if name in published]

    @cached_property
    def known(self) -> list[str]:
        part = self.source.parts[0]
        unknown = [*part.entry.accepted, *part.layout.all("publish")]
        return [name for name in self.attributes if not match_column(name, unknown)]

    def columns(self, part: Part) -> set[str]:
        unknown = {name for name in self.source.table.attributes.columns if name not in self.known}
        return set(self.release.published_columns(part)) - unknown

    def _agree(self, names: list[str]) -> Within:
        true, shown = _classes(self.source, self.clues, tuple(names))
        return Within(true, shown := shown[self.release.rows], shown)

    @cached_property
    def witnesses(self) -> list[Witness]:
        agree = self._agree(self.known) if self.known else None
        return [Witness(self.lineup, side, self.release.rows, self.clues, agree, self.both_ends) for side in (0, 1)]

    @cached_property
    def attempts(self) -> list[Attempt]:
        """The most successful first."""
        return sorted((one for witness in self.witnesses for one in witness.attempts), key=lambda one: -one.pi_unique)

    @cached_property
    def facts(self) -> dict[str, Within]:
        """For each attribute, the known first, that it and those before it agree."""
        names = list(dict.fromkeys(self.known + self.attributes))
        return {name: self._agree(names[:number]) for number, name in enumerate(names, 1)}

    @cached_property
    def curves(self) -> list[tuple[JoinResult, ...]]:
        return [witness.curve(self.facts) for witness in self.witnesses]

    @cached_property
    def by_group(self) -> pd.DataFrame:
        """Each area and time of day at either `end`, under the attempt that does best there."""
        tables = (one.by_group.assign(end=one.witness.name) for one in self.attempts)
        worst = pd.concat(tables).sort_values("low", ascending=False, kind="stable")
        worst = worst.drop_duplicates(["end", "grouping", "number"], ignore_index=True)
        return worst.assign(hours=worst["grouping"] == len(self.witnesses[0].groupings) - 1)

    @property
    def class_sizes(self) -> Iterator[Array]:
        """For either end, how many published trips share each one's place and window, counted afresh."""
        table, file = self.release.table, self.source.part_of[self.release.rows]
        for end, place in zip(table.ends, places_at(table, self.release.blur), strict=True):
            started = np.where(np.isnan(end.time), table.start.time, 0)
            yield class_sizes(class_ids(place, end.time, started, self.lineup.window_s, file))

    @cached_property
    def smallest_class(self) -> int | None:
        return min(int(sizes.min()) for sizes in self.class_sizes) if len(self.release.table) else None

    @property
    def sizes(self) -> tuple[int, int, int]:
        """How many trips the source has, how many are targets, and how many are published."""
        return len(self.source.table), len(self.lineup.targets), len(self.release.table)

    def giveaways(self) -> pd.DataFrame:
        """What each column adds on its own: to a witness who only reads it, and to one who knows its value."""

        def best(names: list[str], known: bool) -> float:
            agree, clues = self._agree(names) if known else None, self.clues.only(names)
            witnesses = (replace(one, clues=clues, attributes=agree) for one in self.witnesses)
            return max(attempt.pi_unique for one in witnesses for attempt in one.attempts)

        alone = best([], False)
        rows = [("None", alone, alone)]
        for name in self.attributes:
            rows.append((name, best([name], False) if name in self.clues.columns else alone, best([name], True)))
        return pd.DataFrame(rows, columns=["column", "read", "known"])

    @property
    def marginal(self) -> bool:
        """With an area over the budget, which passes only because it has too few trips to be sure."""
        groups = self.by_group[self.by_group["targets"] >= FEWEST_IN_AREA]
        return bool((groups["pi_unique"] > self.knowledge.budget.pi_unique_area).any())

    def measures(self) -> Measures:
        list(in_turn(attrgetter("attempts"), self.witnesses, len(self.source.table)))  # both ends at once
        yield from self._objections()
        yield from (Objection("note", text) for text in self._notes())
        budget, plain = self.knowledge.budget, [witness.attempts[0] for witness in self.witnesses]
        # The simplest cause of a fail is the one to show. Otherwise the headline is the highest rate.
        simple = [self._overall(max(plain, key=lambda one: one.pi_unique)), *self._in_groups(plain)]
        yield from (line for line in simple if line.interval(line.value)[0] > line.limit)
        yield self._overall(self.attempts[0])
        best = max(self.attempts, key=lambda one: one.pi_guess)
        sentence = f"{self._who(best)} guesses right among the candidates for {in_100(best.pi_guess)} trips."
        sentence += f" Guessing has a budget of {percent(budget.pi_guess)}."
        yield Line("Won by guessing", best.pi_guess, budget.pi_guess, sentence, best.witness.tried)
        yield from self._in_groups(self.attempts)
        yield self._other_end()

    def _other_end(self) -> Line:
        witness = max(self.witnesses, key=attrgetter("same_other_end"))
        rate, limit = witness.same_other_end, self.knowledge.budget.pi_unique
        sentence = f"Someone who saw a trip {witness.name} learns its other end for {in_100(rate)} trips"
        return Line("Inferred", rate, limit, f"{sentence}: nearly all candidates share it.", witness.tried, surely=True)

    def _who(self, attempt: Attempt) -> str:
        saw = "both ends of a trip" if self.both_ends else f"a trip {attempt.witness.name}"
        more = [f"knows its {listed(map(spoken, self.known), 3)}"] if attempt.knows_attributes else []
        if attempt.narrowed:
            read = listed(map(spoken, self.clues.columns), 3) or "the windows"
            more.append(f"works out from {read} when and where each row could have been")
        return f"Someone who saw {saw}" + "".join(f" and {words}" for words in more)

    def _overall(self, attempt: Attempt) -> Line:
        sentence = f"{self._who(attempt)} picks out {in_100(attempt.pi_unique)} trips."
        return Line("Picked out", attempt.pi_unique, self.knowledge.budget.pi_unique, sentence, attempt.witness.tried)

    def _in_groups(self, attempts: list[Attempt]) -> Iterator[Line]:
        limit, tried = self.knowledge.budget.pi_unique_area, [one for one in attempts if len(one.by_group)]
        if not tried:
            return
        attempt = max(tried, key=lambda one: one.by_group["low"].iloc[0])
        groups = attempt.by_group
        (name, targets, rate), others = groups[["name", "targets", "pi_unique"]].iloc[0], groups.iloc[1:]
        sentence = f"{self._who(attempt)} picks out {in_100(rate)} trips in {name}"
        sentence += f", although the average is {in_100(attempt.pi_unique)}."
        if len(others := others[others["low"] > limit].sort_values("targets", ascending=False)):
            sentence += f" Also over the budget: {listed(others['name'], 4)}."
        yield Line("Picked out in an area", min(rate, 1), limit, sentence, targets, surely=True)

    def _objections(self) -> Iterator[Objection]:
        for part in self.source.parts if self.source.finished and self.source.raw is None else ():
            for name in part.layout.all("subject"):
                links = f"{part.name}: the column '{name}' ties one person's trips together, which makes them a trace."
                yield Objection("fail", f"{links} Remove it.")
        if (k := self.knowledge.promised_k) > 1 and (self.smallest_class or k) < k:
            yield Objection("fail", f"Counted again on the file, some places and windows hold fewer than {k} trips.")
        start = self.witnesses[0]
        if (whole := start.share(start.sizes[2] > 0)) < FEWEST_MATCHED * self.release.share_kept:
            yield Objection(
                "broken",
                f"Only {percent(whole)} of the true trips fit any published one, so almost nothing was tested. Check "
                "that both files cover the same days and place, in the same time zone and zones.",
            )
        elif self.known and start.share(start.sizes[3] > 0) < whole / 2:
            empty = [name for name in self.known if self.clues.true.attributes[name].isna().mean() > 0.5]
            text = "The attributes are written differently in the true trips and the published ones."
            if empty:
                text = f"{self.clues.true.intake.name} is mostly empty in {listed(empty)}, which so tested nothing."
            yield Objection("doubt", text)

    def _notes(self) -> Iterator[str]:
        if not self.release.altered and self.lineup.window_s.min() < 60 * self.release.blur.window_min:
            yield "The file's times are finer than the stated window, so they were attacked as they are."

    @property
    def adversary(self) -> str:
        saw = "both ends of a trip" if self.both_ends else "one end of a trip, whichever tells more"
        who = f"Someone who saw {saw}" + (f", and knows its {listed(self.known, 1000)}." if self.known else ".")
        if (self.knowledge.origin or self.source).finished and self.knowledge.side_table("true_trips") is None:
            return (
                f"{who} With no true trips at hand, each published one was given a trip that it could have come from."
            )
        return who

    def chart(self) -> Chart:
        worse = np.max([witness.picked_out for witness in self.witnesses], axis=0).tolist()
        judged = len(worse) if self.both_ends else 2
        return Chart("Picked out", STEPS[: len(worse)], worse, self.knowledge.budget.pi_unique, judged=judged)

    def listings(self) -> list[Listing]:
        start, end = (witness.picked_out for witness in self.witnesses)
        curve = pd.DataFrame({"knows": STEPS[: len(start)], "from_start": start, "from_end": end})
        worst = self.by_group.groupby("hours").head(5)
        return [
            Listing(f"{self.sizes[2]:,} trips against {self.sizes[1]:,} true ones", curve, CURVE),
            Listing("The worst areas and times of day", worst, {"end": "Seen at"} | areas.HEADINGS),
            Listing("Windows", self.release.windows, {"window_min": "Minutes", "trips": "Trips", "share": "Of all %"}),
        ]

    def figures(self) -> dict[str, Any]:
        groups, shown = self.by_group, ["name", "end", "targets", "pi_unique"]
        return {
            "trips": self.sizes[0],
            "published": self.sizes[2],
            "budget": self.knowledge.budget.pi_unique,
            "knows": self.knowledge.facts.of_trips,
            "known_attributes": self.known,
            "narrowing_columns": self.clues.columns,
            "pi_unique": self.attempts[0].pi_unique,
            "curve": list(map(vars, self.curves[0])),
            "curve_from_end": list(map(vars, self.curves[1])),
            "same_other_end": max(witness.same_other_end for witness in self.witnesses),
            "areas": groups.loc[~groups["hours"], shown].to_dict("records"),
            "times_of_day": groups.loc[groups["hours"], shown].to_dict("records"),
            "windows": self.release.windows.to_dict("records"),
            "smallest_class": self.smallest_class,
        }
