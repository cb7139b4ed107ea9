"""One or more releases of points, attacked under any setting of the controls."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from riskcore import controls
from riskcore.errors import InputError
from riskcore.geo import Positions
from riskcore.inputs import values
from riskcore.inputs.roles import find_column, match_column
from riskcore.inputs.times import DAY_S, on_local_clock
from riskcore.join import adversaries, stronger
from riskcore.join.candidates import Counts, Search, encode, truth_of
from riskcore.join.curve import JoinResult, best_per_target, steps_of
from riskcore.join.gate import Join, spatial_mismatch
from riskcore.memo import Memo, remembered
from riskcore.settings import Adversary, Blur, Coarsening, PointControls
from riskcore.stats import Array, generator, listed, percent
from riskcore.tables import Points, codes, joined_intake


@dataclass(frozen=True)
class Plan:
    blur: Blur
    controls: PointControls
    adversary: Adversary
    budget: float

    @property
    def assumed(self) -> Blur:
        """The mask as the adversary believes it to be."""
        radius_m = self.adversary.assumed_radius_m
        return self.blur if radius_m is None else self.blur.but(radius_m=radius_m)


class PointStudy:
    """Without `targets`, the adversary's table is simulated: over `addresses` if given, or else from the data."""

    def __init__(
        self, releases: Sequence[Points], targets: Points | None, *, apply: bool, seed: int | None = 0,
        linked: bool = True, addresses: Points | None = None, marginals: pd.DataFrame | None = None,
        memo: Memo | None = None,
    ) -> None:  # fmt: skip
        self.releases, self.given, self.addresses, self.marginals = releases, targets, addresses, marginals
        self.apply, self.seed, self.memo = apply, seed, memo or Memo()
        first = releases[0]
        for table in (*releases, targets, addresses):
            if table is not None and table.positions.geographic != first.positions.geographic:
                local, other = (table, first) if first.positions.geographic else (first, table)
                raise InputError(
                    f"{local.intake.name} has x and y in no known coordinate system, and {other.intake.name} is placed "
                    "on Earth. Give the coordinate system of x and y (--crs)."
                )
        self.linked = linked and len(releases) > 1 and all(r.pseudonyms is not None for r in releases)
        self.source = _together(releases, self.linked)
        self.release_of = np.repeat(np.arange(len(releases)), list(map(len, releases)))
        if self.source.ids is None and targets is None:
            self.source = replace(self.source, ids=pd.Categorical(self.source.people.astype(str)))

    @property
    def basis(self) -> str | None:
        """What a simulated table's figures are a bound on."""
        if self.given is not None:
            return None
        if self.addresses is not None:
            return (
                "The targets were simulated at address points, with attributes drawn at random, so the figures are a "
                "lower bound: a real table matches more people. A pass on them proves nothing."
            )
        return (
            f"The targets were simulated from the {'source data' if self.apply else 'release'}, with every attribute "
            "right. The figures are an upper bound for an adversary who knows these attributes and no others."
        )

    @remembered
    def blurred(self, blur: Blur, rules: tuple[Coarsening, ...]) -> Points:
        for how in rules:
            find_column(how.column, self.source.attributes.columns, self.source.intake.name)
        records = controls.generalise(self.source, blur.window_min if self.apply else 0, rules)
        if not self.apply:
            return records
        return replace(records, positions=controls.mask(records.positions, blur, generator(self.seed, 1)))

    @remembered
    def published(self, blur: Blur, chosen: PointControls) -> tuple[Points, Array]:
        """What the controls leave, and which of the source's rows that is. Each release is suppressed on its own."""
        records = self.blurred(blur, chosen.coarsen)
        if chosen.k == 1:
            return records, np.arange(len(records))
        rows = np.flatnonzero(controls.class_people(records, blur, self.release_of) >= chosen.k)
        return records.take(rows), rows

    @remembered
    def _raw_targets(self, adversary: Adversary, masked_by: Blur | None) -> tuple[Points, Array | None]:
        rng = generator(self.seed, 3)
        if self.given is not None:
            targets = _renamed(self.given, self.source)
        elif self.addresses is not None:
            targets = adversaries.from_marginals(self.source, self.addresses, self.marginals, adversary, rng)
        else:
            targets = adversaries.from_records(self.source, adversary, rng, masked_by)
        truth = truth_of(self.source, targets)
        return targets, truth if truth is not None and (truth >= 0).any() else None

    @remembered
    def targets(self, blur: Blur, rules: tuple[Coarsening, ...], adversary: Adversary) -> tuple[Points, Array | None]:
        """The adversary's table, with its values made as coarse as the release's, and the truth about it."""
        simulated_from_release = not self.apply and self.given is None
        targets, truth = self._raw_targets(adversary.but(knows=None), blur if simulated_from_release else None)
        targets = controls.generalise(targets, blur.window_min if self.apply else 0, rules)
        records, attributes = self.blurred(blur, rules), targets.attributes.copy()
        for name in attributes.columns.intersection(records.attributes.columns):
            if targets.is_time(name) and records.is_time(name):
                if name in records.clocks and name not in targets.clocks:
                    attributes[name] = on_local_clock(attributes[name].to_numpy(), targets.timezone) % DAY_S
                attributes[name] = _as_coarse(attributes[name], records.attributes[name], 60 * blur.window_min)
        return replace(targets, attributes=attributes), truth

    def order(self, adversary: Adversary, targets: Points) -> tuple[list[str], int]:
        """The shared attributes with the adversary's first, and how many those are."""
        shared = [name for name in self.source.attributes.columns if name in targets.attributes]
        if adversary.knows is None:
            return shared, len(shared)
        held = [find_column(name, self.source.attributes.columns, self.source.intake.name) for name in adversary.knows]
        if self.given is not None:
            for name in held:
                find_column(name, targets.attributes.columns, targets.intake.name)
        known = [name for name in dict.fromkeys(held) if name in shared]
        return known + [name for name in shared if name not in known], len(known)

    def count(self, plan: Plan, attributes: Sequence[str], *, combined: bool = True) -> Counts:
        """Over several releases: intersect where pseudonyms link them, and otherwise take the best per target."""
        records, rows = self.published(plan.blur, plan.controls)
        targets, truth = self.targets(plan.blur, plan.controls.coarsen, plan.adversary)
        if len(self.releases) == 1 or (self.linked and combined):
            release = self.release_of[rows] if self.linked else None
            return Search(records, targets, attributes, plan.assumed.reach_m).count(truth, release)
        return best_per_target(
            [Search(r, targets, attributes, plan.assumed.reach_m).count(truth) for r in self._each(plan)]
        )

    def _each(self, plan: Plan) -> list[Points]:
        records, rows = self.published(plan.blur, plan.controls)
        if len(self.releases) == 1:
            return [records]
        return [records.take(np.flatnonzero(self.release_of[rows] == n)) for n in range(len(self.releases))]

    @remembered
    def assess(self, plan: Plan) -> Join:
        records, _ = self.published(plan.blur, plan.controls)
        targets, truth = self.targets(plan.blur, plan.controls.coarsen, plan.adversary)
        attributes, known = self.order(plan.adversary, targets)
        counts = self.count(plan, attributes)
        present = None if truth is None else (truth >= 0) & np.isin(truth, codes(records.ids))
        curve = steps_of(counts, attributes, present, records.sensitive is not None)

        blurred = self.blurred(plan.blur, plan.controls.coarsen)
        altered = self.apply or plan.controls.k > 1 or not blurred.attributes.equals(self.source.attributes)
        cost = (
            controls.cost(self.source, blurred, records, plan.blur.window_min * self.apply)
            if altered
            else controls.Cost()
        )
        mismatch, doubts, notes = self._checks(plan, blurred, targets, attributes, known, truth is not None)
        what_if = altered or plan.assumed != plan.blur
        return Join(
            records,
            targets,
            plan.adversary,
            known,
            counts,
            curve,
            present,
            partial(self._stronger, plan, attributes[:known]),
            plan.budget,
            what_if,
            cost,
            mismatch,
            doubts,
            notes,
        )

    def _stronger(self, plan: Plan, known: Sequence[str]) -> list[stronger.Stronger]:
        """Each attack's best result on any one release."""
        targets, truth = self.targets(plan.blur, plan.controls.coarsen, plan.adversary)
        found = [
            one
            for release in filter(len, self._each(plan))
            for one in stronger.attack_release(release, targets, known, plan.assumed, truth)
        ]
        if self.linked:
            alone = self.count(plan, known, combined=False)
            found.append(stronger.from_counts("The best single release", alone, -1, truth is not None))
        attacks = dict.fromkeys(one.attack for one in found)
        return [max((one for one in found if one.attack == attack), key=lambda one: one.success) for attack in attacks]

    @remembered
    def unprotected(self, adversary: Adversary) -> tuple[JoinResult, ...] | None:
        """The curve on the source data at 1 m, where there is source data."""
        if not self.apply:
            return None
        plan = Plan(Blur(radius_m=0, window_min=0), PointControls(), adversary.but(assumed_radius_m=1), 1)
        targets, truth = self.targets(plan.blur, (), plan.adversary)
        attributes, _ = self.order(adversary, targets)
        return steps_of(self.count(plan, attributes), attributes, None if truth is None else truth >= 0, False)

    def _checks(
        self, plan: Plan, records: Points, targets: Points, attributes: Sequence[str], known: int, has_truth: bool
    ) -> tuple[str | None, list[str], list[str]]:
        intake = joined_intake([records.intake, targets.intake, *([self.addresses.intake] if self.addresses else [])])
        mismatch, doubts, notes = (
            spatial_mismatch(records, targets, plan.blur.reach_m),
            list(intake.doubts),
            list(intake.notes),
        )
        if self.basis:
            (notes if self.addresses is None else doubts).append(self.basis)
        for step, name in enumerate(attributes):
            mine, theirs = (column[column >= 0] for column in encode(records, targets, name))
            if not len(mine) or not len(theirs) or (np.ptp(mine) == 0 and (theirs == mine[0]).all()):
                notes.append(f"'{name}' is constant or empty, so it adds nothing to the curve.")
            elif (found := np.isin(theirs, mine).mean()) == 0 and step < known:
                mismatch = (
                    mismatch or f"The two tables have no value of '{name}' in common. Write it the same way in both."
                )
            elif found < 0.9 and len(theirs) > 20 and not records.is_time(name):
                notes.append(
                    f"{percent(1 - found)} of the targets have a value of '{name}' that the release never uses."
                )
            if 0 < len(mine) < len(records) or 0 < len(theirs) < len(targets):
                notes.append(f"'{name}' is missing in some rows. A missing value matches anything.")
        if lacking := [name for name in records.attributes.columns if name not in attributes]:
            notes.append(f"Not tested, as the targets lack them: {listed(lacking)}.")
        if records.ids is not None and targets.ids is not None and not has_truth:
            notes.append("The two tables share no identifier, so right and wrong matches can't be told apart.")
        if plan.assumed != plan.blur:
            notes.append(
                f"What-if: the adversary guesses a radius of {plan.assumed.radius_m:g} m. Assume that a real one knows it."
            )
        if len(self.releases) > 1:
            how = (
                "intersected through their pseudonyms" if self.linked else "taken from the best release for each target"
            )
            notes.append(f"Candidates are {how}.")
        return mismatch, doubts, notes


def _as_coarse(times: pd.Series, released: pd.Series, stated_s: int) -> pd.Series:
    """Floor the adversary's times to the windows that the release shows, whatever was stated."""
    seen = released.dropna().unique().astype(np.int64)
    if len(seen) >= 10:
        step = int(np.gcd.reduce(seen - seen[0]))
    else:
        step = stated_s if stated_s and not (seen % stated_s).any() else int(np.gcd.reduce([*seen, DAY_S]))
    origin = seen[0] % step if len(seen) else 0
    return (times - origin) // step * step + origin


def _renamed(table: Points, like: Points) -> Points:
    """With attributes under the other table's spelling of their names."""
    names = {name: match_column(name, like.attributes.columns) or name for name in table.attributes.columns}
    attributes = table.attributes.rename(columns=names)
    attributes = attributes.loc[:, ~attributes.columns.duplicated()]
    return replace(table, attributes=attributes, clocks=frozenset(names[name] for name in table.clocks))


def _together(releases: Sequence[Points], linked: bool) -> Points:
    """All the records as one table. An attribute that one release lacks is missing there."""
    first = releases[0]
    if len(releases) == 1:
        return first
    parts = [_renamed(release, first) for release in releases]
    attributes = pd.concat([part.attributes for part in parts], ignore_index=True)
    for name in attributes.columns:
        if not all(part.is_time(name) for part in parts if name in part.attributes):
            attributes[name] = attributes[name].astype("str").astype("category")

    def column(columns: Sequence[pd.Categorical | None]) -> pd.Categorical | None:
        if all(c is None for c in columns):
            return None
        texts = [
            pd.Series([None] * len(p) if c is None else c, dtype="str") for c, p in zip(columns, parts, strict=True)
        ]
        return values.identifiers(pd.concat(texts))

    apart = [pd.Categorical(np.char.add(f"{n}:", part.people.astype(str))) for n, part in enumerate(parts)]
    return Points(
        joined_intake([part.intake for part in parts]), np.concatenate([part.rows for part in parts]),
        Positions.joined([part.positions for part in parts]), attributes, first.clocks,
        column([part.ids for part in parts]), column([part.pseudonyms for part in parts] if linked else apart),
        column([part.sensitive for part in parts]), first.timezone,
    )  # fmt: skip
