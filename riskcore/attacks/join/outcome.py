"""The join. Its adversary holds named targets with a position and some attributes, and knows the mask."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np
import pandas as pd

from riskcore.attacks.curve import JoinResult
from riskcore.attacks.join import anonymity, displacement, inference, mismatches, strategies, stronger
from riskcore.attacks.join.candidates import Candidates, Matcher
from riskcore.attacks.join.curve import best_per_target, knowledge, steps_of
from riskcore.attacks.join.lines import best_step, budget_lines
from riskcore.attacks.join.strategies import Strategy
from riskcore.attacks.join.targets import compared, raw_targets, usual_knowledge
from riskcore.attacks.masking import radius_of_grid_m
from riskcore.attacks.outcome import Chart, Listing, Measures, Outcome, attack
from riskcore.core import areas
from riskcore.core.cache import cached_property
from riskcore.core.clock import zone_name
from riskcore.core.masks import MASKS
from riskcore.core.settings import Adversary, Blur
from riskcore.core.stats import Array, listed, percent
from riskcore.core.verdict import Objection
from riskcore.io import values
from riskcore.io.parts import Part
from riskcore.io.roles import find_column, match_column
from riskcore.kinds.points.adaptive import Density, density
from riskcore.kinds.points.release import PointRelease
from riskcore.kinds.points.table import Points

LOW_PRECISION = 0.35
SMALLEST_SUBGROUP = 30
CURVE = {
    "knows": "Knowledge",
    "pi_unique": "Picked out %",
    "interval": "95 % interval of it",
    "pi_correct": "Rightly %",
    "pi_guess": "Won by guessing %",
    "median_candidates": "Median candidates",
    "targets_with_no_candidate": "With no candidate",
}


class Join(Outcome[PointRelease]):
    key, title, question, form = "join", "Join", "Who can be named?", "points"
    tests = ("Singling out", "Linkability")

    @property
    def who(self) -> Adversary:
        return self.knowledge.adversary

    @cached_property
    def assumed(self) -> Blur:
        """The mask as the adversary believes it to be."""
        blur, radius_m = self.release.blur, self.who.assumed_radius_m
        return blur if radius_m is None else blur.replace(radius_m=radius_m)

    @property
    def what_if(self) -> bool:
        return self.release.altered or self.assumed != self.release.blur

    @cached_property
    def _raw(self) -> tuple[Points, Array, Array | None]:
        table = replace(self.knowledge, adversary=self.who.replace(knows=None, assumed_radius_m=None))
        stated = (self.release.blur, self.release.adaptive) if self.source.finished else None
        return raw_targets(self.source, table, stated)

    @property
    def truth(self) -> Array | None:
        """Each target's identity, or -1. It only scores the attack."""
        return self._raw[2]

    @cached_property
    def _compared(self) -> tuple[Points, Points]:
        controls, copied = self.release.controls, not self.knowledge.side_tables
        rules = controls.replace(k=1, blur=Blur())
        return compared(self.source, self.release.generalised, self._raw[0], rules, controls.blur.window_min, copied)

    @cached_property
    def rule(self) -> Density | None:
        """The adaptive mask's rule, which the adversary knows. With no source at hand, the file shows the density."""
        adapts = self.release.adaptive and self.assumed.radius_m
        return density(self.knowledge.origin or self.source, self.assumed.radius_m) if adapts else None

    @cached_property
    def targets(self) -> Points:
        targets = self._compared[1]
        return replace(targets, stretch=self.rule.stretch(targets.positions)) if self.rule else targets

    @cached_property
    def records(self) -> Points:
        identity, rows = self._raw[1], self.release.rows
        ids = pd.Categorical.from_codes(identity[rows], pd.RangeIndex(identity.max() + 1))
        attributes = self._compared[0].attributes.iloc[rows].reset_index(drop=True)
        records = replace(self.release.table, ids=ids, attributes=attributes)
        return strategies.without_repeats(records, self.release.blur) if self.source.finished else records

    @cached_property
    def known(self) -> list[str]:
        """The attributes that the adversary knows, in order. One that is withheld for now is passed over."""
        table = self.source.table
        names = usual_knowledge(table, self.who.preset)
        if self.who.knows is not None:
            headings = [name for part in self.source.parts for name in part.cells.columns]
            named = (find_column(name, headings, table.intake.name) for name in self.who.knows)
            names = list(filter(None, (match_column(name, table.attributes.columns) for name in named)))
        return [name for name in dict.fromkeys(names) if name in self._raw[0].attributes]

    @cached_property
    def attributes(self) -> list[str]:
        """All that both tables have, with the adversary's first."""
        shared = [name for name in self.source.table.attributes.columns if name in self._raw[0].attributes]
        return list(dict.fromkeys(self.known + shared))

    def columns(self, part: Part) -> set[str]:
        return super().columns(part) | {name for name in part.layout.all("attribute") if match_column(name, self.known)}

    def _each_file(self, records: Points) -> list[Points]:
        parts = range(len(self.source.parts))
        return [records] if len(parts) == 1 else [records.take(self.release.rows_of(number)) for number in parts]

    def count(
        self,
        attributes: Sequence[str],
        records: Points | None = None,
        targets: Points | None = None,
        reach_m: float | None = None,
    ) -> Candidates:
        """Over several files: intersect where pseudonyms link them, and otherwise take the best per target."""
        return best_per_target(self.counts_by_file(attributes, records, targets, reach_m))

    def counts_by_file(
        self,
        attributes: Sequence[str],
        records: Points | None = None,
        targets: Points | None = None,
        reach_m: float | None = None,
    ) -> list[Candidates]:
        """Return each file's candidates. Files that pseudonyms link are intersected, and count as one."""
        records, targets = self.records if records is None else records, targets or self.targets
        reach_m = self.assumed.reach_m if reach_m is None else reach_m
        if self.source.linked:
            file = self.source.part_of[self.release.rows]
            return [Matcher(records, targets, attributes, reach_m).count(self.truth, file)]
        return [Matcher(one, targets, attributes, reach_m).count(self.truth) for one in self._each_file(records)]

    @cached_property
    def counts(self) -> Candidates:
        return self.count(self.attributes)

    @cached_property
    def present(self) -> Array | None:
        return None if self.truth is None else (self.truth >= 0) & np.isin(self.truth, self._raw[1][self.release.rows])

    @cached_property
    def curve(self) -> tuple[JoinResult, ...]:
        return steps_of(self.counts, self.attributes, self.present, self.records.sensitive is not None)

    @cached_property
    def shown_curve(self) -> tuple[JoinResult, ...]:
        """A sensitive value that is published exactly may be known too, so it is shown as a last step."""
        name = self.source.parts[0].layout.one("sensitive")
        given = [part for part in self.knowledge.side_tables if part.entry.kind == "targets"]
        if name is None or not len(self.records):
            return self.curve
        theirs = self.targets.sensitive
        if given and (column := match_column(name, given[0].cells.columns)):
            theirs = values.labels(given[0].cells[column].loc[self.targets.rows])
        if theirs is None:
            return self.curve
        both = (self.records, self.records.sensitive), (self.targets, theirs)
        records, targets = (
            replace(table, attributes=table.attributes.assign(**{name: cells})) for table, cells in both
        )
        attributes = [*self.attributes, name]
        return (*self.curve, steps_of(self.count(attributes, records, targets), attributes, self.present, False)[-1])

    @property
    def chosen(self) -> JoinResult:
        """The step at which the adversary does best."""
        return max(reversed(self.curve[: len(self.known) + 1]), key=lambda step: step.pi_unique)

    @property
    def first_break(self) -> JoinResult | None:
        return next((step for step in self.curve if step.pi_unique > self.knowledge.budget.pi_unique), None)

    @cached_property
    def strategies(self) -> list[Strategy]:
        """The plain count first, then each other way of counting that this file leaves room for."""
        records, known, blur = self.records, self.known, self.assumed
        plain = Candidates(*(part[:, : len(known) + 1] for part in vars(self.counts).values()))
        found = [Strategy("Counting candidates", plain, records, blur.reach_m)]
        if not len(records):
            return found

        def add(name: str, records: Points, reach_m: float, proven: bool = True) -> None:
            count = partial(self.count, known, reach_m=reach_m)
            agreeing = strategies.preferring_agreement(records, self.targets, known, count)
            found.append(Strategy(name, agreeing or count(records), records, reach_m, proven))

        if records.attributes[known].dropna(axis=1, how="all").isna().any(axis=None):
            add("Preferring records that really agree", records, blur.reach_m)
        if (
            self.source.finished
            and (spot := strategies.random_spots(records, blur)) is not None
            and not self.source.linked
        ):
            add("Counting each spot once", strategies.one_person_each(records, spot), blur.reach_m)
        add("Allowing for geocoding error", records, blur.reach_m + strategies.GEOCODING_M)
        claimed = self.source.finished and self.knowledge.origin is None
        doubted = (claimed or blur.radius_m < strategies.GEOCODING_M) and records.zones is None
        if self.knowledge.side_table("targets") is not None and doubted:
            real_m = self._real_reach_m
            if real_m is not None:
                name = "Exact positions" if real_m <= 1 else f"Searching the {real_m:,.0f} m that the mask really has"
                add(name, records, real_m, proven=self.truth is not None or blur.radius_m < strategies.GEOCODING_M)
        return found

    @cached_property
    def _real_reach_m(self) -> float | None:
        return strategies.real_reach_m(self.records, self.targets, self.attributes, self.assumed, self.truth)

    @property
    def _informed(self) -> "Join":
        """The same attack by an adversary who knows the mask's radius."""
        if self.assumed == self.release.blur:
            return self
        informed = replace(self.knowledge, adversary=self.who.replace(assumed_radius_m=None))
        return cast(Join, attack(self.release, Join, informed))

    @cached_property
    def shown_radius_m(self) -> float | None:
        """A grid shows its own size. A random mask shows only against an uploaded table of targets."""
        blur = self.release.blur
        if self._informed is not self:
            return self._informed.shown_radius_m
        if not MASKS[blur.mask].scatter:
            return radius_of_grid_m(self.source.table.positions)
        if self.knowledge.side_table("targets") is None:
            return None
        if self.truth is not None:
            radius_m = displacement.radius_from_truth_m(self.records, self.targets, self.truth, blur)
            if radius_m is not None:
                return radius_m
        if self._real_reach_m is not None:
            return self._real_reach_m / MASKS[blur.mask].reach
        return (
            blur.radius_m if displacement.reaches_its_edge(self.records, self.targets, self.attributes, blur) else None
        )

    @cached_property
    def secrets(self) -> list[inference.Secret]:
        """The published sensitive values, and how often each is given away.

        Everyone in the data is tried, at their own address, as an uploaded table need not say who holds which value.
        """
        roles = (role for part in self.source.parts for role in self.release.published_columns(part).values())
        if "sensitive" not in roles or not len(self.records):
            return []
        flawless = replace(self.knowledge, side_tables=(), adversary=Adversary(knows=tuple(self.known)))
        return inference.secrets_of(attack(self.release, Join, flawless))

    @cached_property
    def best_strategy(self) -> Strategy:
        return max(self.strategies, key=lambda one: (one.counts.candidates == 1).sum(axis=0).max())

    @cached_property
    def stronger(self) -> list[stronger.Stronger]:
        """Attacks that do more than count, each with its best result on any one file."""
        sizes = self.counts.candidates[:, len(self.known)] if len(self.source.parts) == 1 else None
        files = list(filter(len, self._each_file(self.records)))
        found = [
            one
            for file in files
            for one in stronger.attack_file(file, self.targets, self.known, self.assumed, self.truth, sizes)
        ]
        if self.rule:
            known = self.targets, self.known, self.assumed, self.truth
            found += [stronger.knowing_the_rule(self.rule, file, *known) for file in files]
        if self.source.linked and files:
            alone = best_per_target(
                [Matcher(file, self.targets, self.known, self.assumed.reach_m).count(self.truth) for file in files]
            )
            found.append(stronger.from_counts("The best single release", alone, self.truth is not None))
        names = dict.fromkeys(one.attack for one in found)
        return [max((one for one in found if one.attack == name), key=lambda one: one.success) for name in names]

    @property
    def every_attack(self) -> list[dict[str, Any]]:
        counting = (stronger.from_counts(one.name, one.counts, self.truth is not None) for one in self.strategies[1:])
        return [vars(one) for one in (*counting, *self.stronger)]

    @cached_property
    def by_area(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Under the best strategy and among the targets with any record in reach: by place, and by time of day."""
        sizes = self.best_strategy.counts.candidates
        rows = np.flatnonzero(sizes[:, 0]) if sizes.any() else np.arange(len(sizes))
        targets, picked = self._raw[0].take(rows), np.flatnonzero(best_step(sizes)[1][rows])
        places = areas.areas_of(targets.positions, targets.zones, self.source.zones)
        hours = [
            areas.hours_of(targets.attributes[name].to_numpy(), zone, f" of '{name}' ({zone_name(zone)})")
            for name in filter(targets.is_time, self.known)
            for zone in [targets.zone_of(name)]
        ]
        by_place, by_hour = (areas.rates(groupings, picked, picked[:0]) for groupings in (places, hours))
        members = [pd.Series(rows).groupby(groups.number).indices for groups in places]
        found = [rows[members[grouping][number]] for grouping, number in by_place[["grouping", "number"]].to_numpy()]
        return by_place.assign(members=found), by_hour

    @cached_property
    def worst_subgroup(self) -> dict[str, Any] | None:
        """The attribute value, held by at least 30 targets, whose holders are picked out most often."""
        groups = [
            {"attribute": name, "value": value, "targets": int(size), "pi_unique": float(rate)}
            for name, column in self.targets.attributes.items()
            if not self.targets.is_time(name)
            for value, size, rate in pd.Series(self.counts.candidates[:, len(self.chosen.attributes)] == 1)
            .groupby(column)
            .agg(["size", "mean"])
            .itertuples()
            if size >= SMALLEST_SUBGROUP
        ]
        return max(groups, key=lambda group: group["pi_unique"], default=None)

    @cached_property
    def anonymity(self) -> anonymity.Anonymity | None:
        """The adversary's own table stands for the population where it is the larger of the two."""
        whole = self.knowledge.side_table("targets") is not None and len(self.targets) >= len(self.source.table)
        population = self.targets if whole else None
        return anonymity.anonymity(self.records, self.release.blur, population) if len(self.records) else None

    @cached_property
    def hiding_places(self) -> pd.DataFrame:
        """With no file of addresses, the data's own positions stand in."""
        return anonymity.hiding_places(
            self.release, (self.knowledge.side_table("addresses") or self.source.table).positions
        )

    def mismatches(self) -> Iterator[Objection]:
        yield from mismatches.in_space(self.source.table, self.targets, self.release.blur.reach_m)
        records, targets = self._compared
        yield from mismatches.in_values(records, targets, self.attributes, len(self.known))

    def measures(self) -> Measures:
        yield from self.mismatches()
        yield from self._self_check()
        yield from self._basis()
        yield from (Objection("note", text) for text in self._notes())
        yield from budget_lines(self)
        yield from inference.inference_lines(self)
        if self._informed is not self:  # a wrong guess protects nobody from an adversary who knows
            yield from self._informed.measures()

    def _self_check(self) -> Iterator[Objection]:
        """An attack that almost nobody matches is broken, not reassuring."""
        located, matched = (self.counts.candidates[:, [0, len(self.known)]] > 0).mean(axis=0)
        if self.present is not None and self.present.any():
            by_file = self.counts_by_file(self.attributes) if len(self.source.parts) > 1 else [self.counts]
            own = np.any([counts.own for counts in by_file], axis=0)
            located, matched = own[self.present][:, [0, len(self.known)]].mean(axis=0)
            failed = (
                f"The self-check failed: only {percent(matched)} of the targets in the release match their own record."
            )
            if located < 0.5 and self.assumed == self.release.blur:
                fix = "Check the radius, the coordinate system and that the truth column means the same in both tables."
                yield Objection("doubt", f"{failed} {fix}")
            elif matched < 0.5 * located:
                yield Objection("doubt", f"{failed} The attributes are probably written differently in the two tables.")
        elif matched < 0.05 * located and len(self.release.rows) == len(self.source.table):
            failed = f"Only {percent(matched)} of the targets match any record, so almost nothing was tested."
            yield Objection("doubt", f"{failed} The attributes are probably written differently in the two tables.")
        if self.knowledge.side_table("targets") is not None:
            yield from mismatches.in_clocks(self.records, self.targets, self.known, self.assumed.reach_m)

    def _basis(self) -> Iterator[Objection]:
        """Targets with attributes drawn at random can fail a release, but can't pass one."""
        if self.knowledge.side_table("targets") is None and self.knowledge.side_table("addresses") is not None:
            drawn = "The targets were simulated at address points, with attributes drawn at random"
            yield Objection("doubt", f"{drawn}, so the figures are a lower bound. A pass on them proves nothing.")

    def _notes(self) -> Iterator[str]:
        step = self.chosen
        if lacking := [name for name in self.records.attributes.columns if name not in self.attributes]:
            cure = "If only the headings differ, pair them (--pair)."
            yield f"Not tested, as the targets lack them: {listed(lacking)}. {cure}"
        if self.source.table.ids is not None and self.targets.ids is not None and self.truth is None:
            yield "The two tables share no identifier, so right and wrong matches can't be told apart."
        if self.assumed != self.release.blur:
            yield f"What-if: the curve is for a guess of {self.assumed.radius_m:g} m. The true radius is judged too."
        if step.precision is not None and step.precision < LOW_PRECISION:
            yield f"Only {percent(step.precision)} of single matches name the right person. Wrong ones hurt too."

    @property
    def adversary(self) -> str:
        table = "The table of targets was supplied."
        if self.knowledge.side_table("targets") is None:
            flaws = f"{percent(self.who.stale_share)} stale addresses and {percent(self.who.absent_share)} absent"
            table = f"The simulated table covers {percent(self.who.coverage)} of people, with {flaws}."
            if self.knowledge.side_table("addresses") is None:
                table += " Its attributes are all right, so the figures are an upper bound for this knowledge."
        if len(self.source.parts) > 1:
            how = "intersected over the releases" if self.source.linked else "taken from each target's best release"
            table += f" Candidates are {how}."
        return f"{self.who.name} who knows {knowledge(self.known)}. {table}"

    @property
    def step_names(self) -> list[str]:
        return ["address", *(f"+ {name}" for name in self.shown_curve[-1].attributes)]

    def chart(self) -> Chart:
        rates, limit = [step.pi_unique for step in self.shown_curve], self.knowledge.budget.pi_unique
        return Chart("Picked out", self.step_names, rates, limit, judged=len(self.known) + 1)

    def listings(self) -> list[Listing]:
        names = self.step_names
        names[len(self.known)] += " ◀ adversary"
        intervals = [" to ".join(map(percent, step.intervals["pi_unique"])) for step in self.shown_curve]
        curve = pd.DataFrame(map(vars, self.shown_curve)).assign(knows=names, interval=intervals)
        title = f"{len(self.records):,} records against {len(self.targets):,} targets. "
        first = self.first_break
        title += (
            f"Knowing {knowledge(first.attributes)} first breaks the budget" if first else "No step breaks the budget"
        )
        if not self.anonymity:
            return [Listing(title, curve, CURVE)]
        return [
            Listing(title, curve, CURVE),
            Listing("Stronger attacks", pd.DataFrame(self.every_attack), stronger.HEADINGS),
            Listing(
                "The worst areas and times of day", pd.concat([table.head(3) for table in self.by_area]), areas.HEADINGS
            ),
            Listing("Familiar measures", pd.DataFrame([vars(self.anonymity)]), anonymity.HEADINGS),
            Listing("The most isolated records", self.hiding_places.head(20), anonymity.PLACE_HEADINGS, private=True),
        ]

    def figures(self) -> dict[str, Any]:
        harmless = inference.harmless_values(self)
        return {
            "records": len(self.records),
            "targets": len(self.targets),
            "budget": self.knowledge.budget.pi_unique,
            "adversary": self.who.name,
            "known_attributes": self.known,
            "first_break": self.first_break and list(self.first_break.attributes),
            "curve": [vars(step) for step in self.curve],
            "worst_subgroup": self.worst_subgroup,
            "inferred": max((one.inferred for one in self.secrets if one.value not in harmless), default=None),
            "stronger": self.every_attack,
            "areas": self.by_area[0][["name", "targets", "pi_unique"]].to_dict("records"),
            "times_of_day": self.by_area[1][["name", "targets", "pi_unique"]].to_dict("records"),
            "with_sensitive_value": vars(self.shown_curve[-1]) if len(self.shown_curve) > len(self.curve) else None,
            **({"anonymity": vars(self.anonymity)} if self.anonymity else {}),
        }
