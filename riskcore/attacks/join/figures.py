"""The join's figures: its curve, its other ways to attack, and who is worst off. Nothing here is put into words."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple, Self, TypedDict

import numpy as np
import pandas as pd

from riskcore.attacks.curve import JoinResult, step_of
from riskcore.attacks.join import anonymity, displacement, inference, strategies, stronger
from riskcore.attacks.join.candidates import Candidates, Matcher, best_per_target, best_step
from riskcore.attacks.join.strategies import Strategy
from riskcore.attacks.join.tables import JoinTables
from riskcore.attacks.masking import radius_of_grid_m
from riskcore.attacks.outcome import attack
from riskcore.attacks.tally import GroupTally
from riskcore.core import areas
from riskcore.core.cache import cached_property
from riskcore.core.clock import timezone_name
from riskcore.core.masks import GEOCODING_M, MASKS
from riskcore.core.settings import Adversary
from riskcore.core.stats import Array
from riskcore.io import values
from riskcore.io.roles import match_column
from riskcore.kinds.points.table import Points

SMALLEST_SUBGROUP = 30


class AreaRates(NamedTuple):
    """How often targets are picked out. Each place also lists its `members`, as rows of the targets."""

    by_place: pd.DataFrame
    by_hour: pd.DataFrame


class Subgroup(TypedDict):
    attribute: str
    value: object
    targets: int
    pi_unique: float


def _curve(
    counts: Candidates, attributes: Sequence[str], present: Array | None, sensitive: bool
) -> tuple[JoinResult, ...]:
    """Return the figures of each step: the address alone, and then one more attribute at a time."""
    steps = []
    for step in range(len(attributes) + 1):
        alike = counts.alike[:, step] if sensitive else None
        steps.append(step_of(attributes[:step], counts.candidates[:, step], counts.own[:, step], present, alike, None))
    return tuple(steps)


def _rates(groupings: Sequence[areas.Groups], picked: Array) -> pd.DataFrame:
    """Return each group's share of `picked` targets."""
    return GroupTally.of(groupings, picked[:0], None).picking_out(groupings, picked, None).rates()


class JoinFigures(JoinTables):
    """What the adversary achieves with the two tables."""

    @cached_property
    def curve(self) -> tuple[JoinResult, ...]:
        return _curve(self.counts, self.attributes, self.present, self.records.sensitive is not None)

    @cached_property
    def shown_curve(self) -> tuple[JoinResult, ...]:
        """The curve, with the sensitive value as a last step: one that is published exactly may be known too."""
        name = self.source.parts[0].layout.one("sensitive")
        if name is None or not len(self.records):
            return self.curve
        of_targets = self.targets.sensitive
        uploaded = [part for part in self.knowledge.side_tables if part.entry.kind == "targets"]
        column = match_column(name, uploaded[0].cells.columns) if uploaded else None
        if column:
            of_targets = values.labels(uploaded[0].cells[column].loc[self.targets.rows])
        if of_targets is None:
            return self.curve
        records = replace(self.records, attributes=self.records.attributes.assign(**{name: self.records.sensitive}))
        targets = replace(self.targets, attributes=self.targets.attributes.assign(**{name: of_targets}))
        attributes = [*self.attributes, name]
        longer = _curve(self.count(attributes, records, targets), attributes, self.present, sensitive=False)
        return (*self.curve, longer[-1])

    @cached_property
    def chosen(self) -> JoinResult:
        """The step at which the adversary does best."""
        step, _ = best_step(self.counts.up_to(len(self.known)).candidates)
        return self.curve[step]

    @property
    def first_break(self) -> JoinResult | None:
        """The first step that is over the budget."""
        return next((step for step in self.curve if step.pi_unique > self.knowledge.budget.pi_unique), None)

    @cached_property
    def strategies(self) -> list[Strategy]:
        """The plain count first, then each other way of counting that this file leaves room for."""
        records = self.records
        blur = self.assumed
        ways = [Strategy("Counting candidates", self.counts.up_to(len(self.known)), records, blur.reach_m)]
        if not len(records):
            return ways
        if records.attributes[self.known].dropna(axis=1, how="all").isna().any(axis=None):
            ways.append(self._strategy("Preferring records that really agree", records, blur.reach_m))
        if self.source.finished and not self.source.linked:
            spots = strategies.random_spots(records, blur)
            if spots is not None:
                by_spot = strategies.one_person_each(records, spots)
                ways.append(self._strategy("Counting each spot once", by_spot, blur.reach_m))
        ways.append(self._strategy("Allowing for geocoding error", records, blur.reach_m + GEOCODING_M))

        only_claimed = self.source.finished and self.knowledge.origin is None
        slight = blur.radius_m < GEOCODING_M
        doubted = (only_claimed or slight) and records.zones is None
        if self.targets_are_uploaded and doubted and self._real_reach_m is not None:
            real_m = self._real_reach_m
            name = "Exact positions" if real_m <= 1 else f"Searching the {real_m:,.0f} m that the mask really has"
            ways.append(self._strategy(name, records, real_m, proven=self.truth is not None or slight))
        return ways

    def _strategy(self, name: str, records: Points, reach_m: float, proven: bool = True) -> Strategy:
        count = partial(self.count, self.known, reach_m=reach_m)
        agreeing = strategies.preferring_agreement(records, self.targets, self.known, count)
        return Strategy(name, agreeing or count(records), records, reach_m, proven)

    @cached_property
    def best_strategy(self) -> Strategy:
        return max(self.strategies, key=lambda strategy: best_step(strategy.counts.candidates)[1].sum())

    @cached_property
    def recounts(self) -> dict[str, Candidates]:
        """The candidates of adversaries who take the release apart first, by the name of each attack."""
        files = [file for file in self.each_file(self.records) if len(file)]
        recounts = {}
        averaged = [
            stronger.by_averaging(file, self.targets, self.known, self.assumed, self.truth)
            for file in files
            if stronger.can_average(file, self.assumed)
        ]
        if averaged:
            recounts["Averaging repeated points"] = best_per_target(averaged)
        if self.source.linked and files:
            alone = [Matcher(file, self.targets, self.known, self.assumed.reach_m).count(self.truth) for file in files]
            recounts["The best single release"] = best_per_target(alone)
        return recounts

    @cached_property
    def stronger(self) -> list[stronger.Stronger]:
        """The results of the attacks that do more than count."""
        has_truth = self.truth is not None
        guessed = stronger.scored(stronger.BEST_GUESS, self.guesses.named, self.guesses.right, has_truth)
        return [guessed, *(stronger.from_counts(name, counts, has_truth) for name, counts in self.recounts.items())]

    @cached_property
    def groupings(self) -> list[areas.Groups]:
        """The targets' areas, and the hours of each published time."""
        targets = self.raw.table
        return [*areas.areas_of(targets.positions, targets.zones, self.source.zones), *self._hours(targets)]

    def _hours(self, targets: Points) -> list[areas.Groups]:
        hours = []
        for name in filter(targets.is_time, self.known):
            timezone = targets.timezone_of(name)
            label = f" of '{name}' ({timezone_name(timezone)})"
            hours.append(areas.hours_of(targets.attributes[name].to_numpy(), timezone, label))
        return hours

    @cached_property
    def published_values(self) -> dict[str, pd.Series]:
        """Each target's value in each published column that is no time.

        Where the adversary's table lacks a column, only the truth can say whose value is whose.
        """
        columns = {name: column for name, column in self.targets.attributes.items() if not self.targets.is_time(name)}
        if self.truth is None:
            return columns
        identity = pd.Series(self.raw.record_identity).drop_duplicates()
        identity = identity[identity >= 0]
        own_row = pd.Series(identity.index, identity.to_numpy()).reindex(self.truth, fill_value=-1).to_numpy()
        for name, column in self._other_columns(columns).items():
            columns[name] = pd.Series(column.array.take(own_row, allow_fill=True))
        return columns

    def _other_columns(self, have: Collection[str]) -> dict[str, pd.Series]:
        """Return the published columns of labels, other than these, with a value for each row of the source."""
        table = self.release.generalised
        columns = {name: table.attributes[name] for name in table.attributes.columns if not table.is_time(name)}
        first = self.source.parts[0]
        for name, role in self.release.published_columns(first).items():
            if role in ("publish", "sensitive") and all(name in part.cells.columns for part in self.source.parts):
                cells = pd.concat([part.cells[name].loc[part.table.rows] for part in self.source.parts])
                columns[name] = pd.Series(pd.Categorical(values.labels(cells)))
        return {name: column for name, column in columns.items() if name not in have}

    @cached_property
    def secrets(self) -> list[inference.Secret]:
        """The published sensitive values, and how often each is given away.

        Everyone in the data is tried, at their own address, as an uploaded table need not say who holds which value.
        """
        roles = (role for part in self.source.parts for role in self.release.published_columns(part).values())
        if "sensitive" not in roles or not len(self.records):
            return []
        flawless = replace(self.knowledge, side_tables=(), adversary=Adversary(knows=tuple(self.known)))
        return inference.secrets_of(attack(self.release, type(self), flawless))

    @property
    def informed(self) -> Self:
        """The same attack by an adversary who knows the mask's radius."""
        if self.knows_the_radius:
            return self
        knowledge = replace(self.knowledge, adversary=self.who.replace(assumed_radius_m=None))
        return attack(self.release, type(self), knowledge)

    @cached_property
    def _real_reach_m(self) -> float | None:
        return strategies.real_reach_m(self.records, self.targets, self.attributes, self.assumed, self.truth)

    @cached_property
    def shown_radius_m(self) -> float | None:
        """The radius that the file shows. A grid shows its own; a random mask, only against uploaded targets."""
        blur = self.release.blur
        if not self.knows_the_radius:
            return self.informed.shown_radius_m
        if not MASKS[blur.mask].scatter:
            return radius_of_grid_m(self.source.table.positions)
        if not self.targets_are_uploaded:
            return None
        if self.truth is not None:
            radius_m = displacement.radius_from_truth_m(self.records, self.targets, self.truth, blur)
            if radius_m is not None:
                return radius_m
        if self._real_reach_m is not None:
            return self._real_reach_m / MASKS[blur.mask].reach
        if displacement.reaches_its_edge(self.records, self.targets, self.attributes, blur):
            return blur.radius_m
        return None

    @cached_property
    def by_area(self) -> AreaRates:
        """The rates under the best strategy, among the targets with any record in reach."""
        sizes = self.best_strategy.counts.candidates
        rows = np.flatnonzero(sizes[:, 0]) if sizes.any() else np.arange(len(sizes))
        targets = self.raw.table.take(rows)
        _, unique = best_step(sizes)
        picked = np.flatnonzero(unique[rows])

        places = areas.areas_of(targets.positions, targets.zones, self.source.zones)
        by_place = _rates(places, picked)
        in_area = [pd.Series(rows).groupby(grouping.number).indices for grouping in places]
        members = [rows[in_area[grouping][number]] for grouping, number in by_place[["grouping", "number"]].to_numpy()]

        return AreaRates(by_place.assign(members=members), _rates(self._hours(targets), picked))

    @cached_property
    def worst_subgroup(self) -> Subgroup | None:
        """The attribute value, held by at least 30 targets, whose holders are picked out most often."""
        picked = pd.Series(self.counts.candidates[:, len(self.chosen.attributes)] == 1)
        groups = []
        for name, column in self.targets.attributes.items():
            if self.targets.is_time(name):
                continue
            for value, size, rate in picked.groupby(column).agg(["size", "mean"]).itertuples():
                if size >= SMALLEST_SUBGROUP:
                    groups.append(Subgroup(attribute=name, value=value, targets=int(size), pi_unique=float(rate)))
        return max(groups, key=lambda group: group["pi_unique"], default=None)

    @cached_property
    def anonymity(self) -> anonymity.Anonymity | None:
        """The familiar measures. An uploaded table stands for the population where it is the larger of the two."""
        if not len(self.records):
            return None
        is_population = self.targets_are_uploaded and len(self.targets) >= len(self.source.table)
        return anonymity.anonymity(self.records, self.release.blur, self.targets if is_population else None)

    @cached_property
    def hiding_places(self) -> pd.DataFrame:
        """Each record's spatial k. With no file of addresses, the data's own positions stand in."""
        addresses = self.knowledge.side_table("addresses") or self.source.table
        return anonymity.hiding_places(self.release, addresses.positions)
