"""The adversary's table: uploaded or simulated, and made as coarse as the release so that values can be compared."""

from dataclasses import replace

import numpy as np
import pandas as pd

from riskcore.attacks.join.alignment import aligned
from riskcore.attacks.outcome import Knowledge
from riskcore.core import spelling
from riskcore.core.cache import cached
from riskcore.core.errors import InputError
from riskcore.core.intake import Intake
from riskcore.core.masks import MASKS
from riskcore.core.settings import Adversary, Blur, Preset
from riskcore.core.stats import Array, first_of_each, generator
from riskcore.core.table import codes
from riskcore.io.roles import heading_key, match_column
from riskcore.io.times import clock_seconds, instants
from riskcore.kinds.points.adaptive import density
from riskcore.kinds.points.controls import PointControls
from riskcore.kinds.points.release import generalise
from riskcore.kinds.points.table import Points, renamed
from riskcore.protect.blur import mask
from riskcore.protect.placing import like
from riskcore.protect.source import Source

MOST_TARGETS = 100_000
NEXT_DOOR_M = 60
PRESETS: dict[Preset, Adversary] = {
    "address-list": Adversary(name="Someone with an address list", preset="address-list", stale_share=0.05),
    "broker": Adversary(name="A data broker", preset="broker", coverage=0.6, skew=0.5, stale_share=0.05),
    "colleague": Adversary(name="A colleague or neighbour", preset="colleague"),
}


def usual_knowledge(records: Points, preset: Preset | None) -> list[str]:
    """A broker sells standing facts about people. Only someone close knows when they went out."""
    names = [] if preset == "address-list" else list(records.attributes.columns)
    return [name for name in names if preset != "broker" or not records.is_time(name)]


@cached
def raw_targets(
    source: Source[Points], knowledge: Knowledge, stated: tuple[Blur, bool] | None
) -> tuple[Points, Array, Array | None]:
    """The targets, each record's identity, and each target's, or -1.

    A finished release has the `stated` mask, and says whether that adapts.
    """
    records, rng, adversary = source.table, generator(knowledge.seed, 3), knowledge.adversary
    given, addresses, marginals = map(knowledge.side_table, ("targets", "addresses", "marginals"))
    given, addresses = (None if table is None else like(table, source) for table in (given, addresses))
    if marginals is not None and addresses is None:
        raise InputError("Marginals need address points to stand on. Add a file of addresses.")
    identity, truth = records.people if records.ids is None else codes(records.ids), None
    people = knowledge.origin.table if knowledge.origin else records
    if given is not None:
        pairs = (pair for part in knowledge.side_tables for pair in part.entry.paired.items())
        paired = {own: name for name, its in pairs if (own := match_column(its, given.attributes.columns))}
        targets = renamed(given, records, paired)
        if records.ids is not None and given.ids is not None:
            truth = np.append(spelling.locate(given.ids.categories, records.ids.categories), -1)[given.ids.codes]
    elif addresses is not None:
        targets = _from_marginals(people, addresses, marginals and marginals[1], adversary, rng)
    else:
        unmasked = knowledge.origin is not None and not knowledge.origin.finished
        if stated and stated[1] and not unmasked:
            people = replace(people, stretch=density(source, stated[0].radius_m).stretch(people.positions))
        targets, copied = _from_records(people, adversary, rng, stated[0] if stated and not unmasked else None)
        truth = None if knowledge.origin else np.append(identity, -1)[copied]
    return renamed(targets, records), identity, truth if truth is not None and (truth >= 0).any() else None


def _from_records(
    records: Points, adversary: Adversary, rng: np.random.Generator, masked_by: Blur | None
) -> tuple[Points, Array]:
    """Targets copied from the data, one a person, and their rows. If it is masked, each lives a mask's offset away."""
    shuffled = rng.permutation(len(records))
    people = shuffled[first_of_each(pd.factorize(records.people[shuffled])[0])]
    weight, usual = np.ones(len(people)), usual_knowledge(records, "broker") if adversary.preset == "broker" else []
    if adversary.skew and (
        name := match_column(adversary.skew_by or next(iter(usual), ""), records.attributes.columns)
    ):
        rank = records.attributes[name].astype("category").cat.codes.iloc[people].rank(pct=True).to_numpy()
        weight = 1 + adversary.skew * (2 * rank - 1) + 1e-9
    size = min(max(round(adversary.coverage * len(people)), 1), MOST_TARGETS)
    rows = np.sort(people[np.argsort(rng.exponential(size=len(people)) / weight)[:size]])

    # Stale and absent targets live next door to someone else; absent ones are also strangers to the release.
    absent = rng.random(size) < adversary.absent_share
    elsewhere = absent | (rng.random(size) < adversary.stale_share)
    others, targets = records.take(rng.integers(len(records), size=size)), records.take(rows)
    other, own = (
        mask(others.positions, Blur(radius_m=NEXT_DOOR_M if records.zones is None else 0), rng),
        targets.positions,
    )
    if masked_by is not None:
        inside_a_cell = Blur(radius_m=0.69 * masked_by.radius_m)
        own = mask(own, masked_by if MASKS[masked_by.mask].scatter else inside_a_cell, rng, targets.stretch)
    positions = replace(own, x=np.where(elsewhere, other.x, own.x), y=np.where(elsewhere, other.y, own.y))
    zones = None if records.zones is None else pd.Series(targets.zones).mask(elsewhere, pd.Series(others.zones)).array
    targets = replace(targets, intake=Intake("simulated targets", size), positions=positions, ids=None, zones=zones)
    return targets, np.where(absent, -1, rows)


def _from_marginals(
    records: Points, addresses: Points, marginals: pd.DataFrame | None, adversary: Adversary, rng: np.random.Generator
) -> Points:
    """Targets at real addresses, each attribute drawn on its own: from `marginals`, or as common as in the data."""
    size = min(max(round(adversary.coverage * len(addresses)), 1), MOST_TARGETS)
    targets = addresses.take(np.sort(rng.permutation(len(addresses))[:size]))
    drawn: dict[str, pd.Categorical | Array] = {}
    for name, column in records.attributes.items():
        if marginals is None:
            drawn[name] = column.array[rng.integers(len(records), size=size)]
        elif len(its := marginals[marginals["attribute"].astype(str).map(heading_key) == heading_key(name)]):
            picked = its["value"].iloc[rng.choice(len(its), size, p=its["weight"] / its["weight"].sum())]
            if name in records.clocks:
                drawn[name] = clock_seconds(picked)
            else:
                drawn[name] = instants(picked, name, records.timezone, None) if records.is_time(name) else picked.array
    if marginals is not None and not drawn:
        raise InputError("The marginals name none of the release's attributes. Use its column names under 'attribute'.")
    return replace(targets, attributes=pd.DataFrame(drawn, index=pd.RangeIndex(size)), clocks=records.clocks)


@cached
def compared(
    source: Source[Points], records: Points, targets: Points, controls: PointControls, window_min: int, copied: bool
) -> tuple[Points, Points]:
    """Both tables as the adversary compares them. Targets `copied` from the data already write values as it does."""
    targets = generalise(targets, 0 if source.finished else window_min, controls.coarsen, like=records)
    return aligned(records, targets, window_min, labels_too=not copied)
