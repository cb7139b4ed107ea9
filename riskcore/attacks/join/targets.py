"""The adversary's table: uploaded or simulated, and made as coarse as the release so that values can be compared."""

from dataclasses import replace
from typing import NamedTuple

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


class StatedMask(NamedTuple):
    """The mask that a finished file is said to have."""

    blur: Blur
    adaptive: bool


class RawTargets(NamedTuple):
    """The adversary's table, with a number for who each of the source's records is and, as `truth`, each target.

    A target who is nobody in the source has -1. `truth` is None if that holds for all, or if nothing says.
    """

    table: Points
    record_identity: Array
    truth: Array | None


class Compared(NamedTuple):
    records: Points
    targets: Points


def usual_knowledge(records: Points, preset: Preset | None) -> list[str]:
    """Return the attributes that an adversary knows, unless told otherwise.

    A broker sells standing facts about people, such as when they were born.
    Only someone close knows when they went out.
    """
    if preset == "address-list":
        return []
    outings = set(records.time_columns) - records.births if preset == "broker" else set()
    return [name for name in records.attributes.columns if name not in outings]


@cached
def raw_targets(source: Source[Points], knowledge: Knowledge, stated: StatedMask | None) -> RawTargets:
    """Return the uploaded targets, or else simulated ones. Only a finished release has a `stated` mask."""
    records = source.table
    rng = generator(knowledge.seed, 3)
    uploaded, addresses, marginals = map(knowledge.side_table, ("targets", "addresses", "marginals"))
    if uploaded is not None:
        uploaded = like(uploaded, source)
    if addresses is not None:
        addresses = like(addresses, source)
    elif marginals is not None:
        raise InputError("Marginals need address points to stand on. Add a file of addresses.")
    identity = records.people if records.ids is None else codes(records.ids)
    people = knowledge.origin.table if knowledge.origin else records
    truth = None
    if uploaded is not None:
        targets = renamed(uploaded, records, _paired_columns(uploaded, knowledge))
        if records.ids is not None and uploaded.ids is not None:
            truth = np.append(spelling.locate(uploaded.ids.categories, records.ids.categories), -1)[uploaded.ids.codes]
    elif addresses is not None:
        targets = _from_marginals(people, addresses, marginals[1] if marginals else None, knowledge.adversary, rng)
    else:
        masked_by = None
        if stated and (knowledge.origin is None or knowledge.origin.finished):
            masked_by = stated.blur
            if stated.adaptive:
                people = replace(people, stretch=density(source, masked_by.radius_m).stretch(people.positions))
        targets, copied_rows = _from_records(people, knowledge.adversary, rng, masked_by)
        if not knowledge.origin:
            truth = np.append(identity, -1)[copied_rows]
    if truth is not None and (truth < 0).all():
        truth = None
    return RawTargets(renamed(targets, records), identity, truth)


def _paired_columns(uploaded: Points, knowledge: Knowledge) -> dict[str, str]:
    """Return the release's name for each of the uploaded columns that the reviewer has paired with one."""
    paired = {}
    for part in knowledge.side_tables:
        for in_release, in_targets in part.entry.paired.items():
            if column := match_column(in_targets, uploaded.attributes.columns):
                paired[column] = in_release
    return paired


def _table_size(adversary: Adversary, people: int) -> int:
    return min(max(round(adversary.coverage * people), 1), MOST_TARGETS)


def _from_records(
    records: Points, adversary: Adversary, rng: np.random.Generator, masked_by: Blur | None
) -> tuple[Points, Array]:
    """Return targets copied from the data, one a person, and their rows.

    If it is masked, each lives a mask's offset away.
    """
    shuffled = rng.permutation(len(records))
    people = shuffled[first_of_each(pd.factorize(records.people[shuffled])[0])]
    weight = np.ones(len(people))
    usual = usual_knowledge(records, "broker") if adversary.preset == "broker" else []
    skew_by = adversary.skew_by or next(iter(usual), "")
    name = match_column(skew_by, records.attributes.columns) if adversary.skew else None
    if name:
        rank = records.attributes[name].astype("category").cat.codes.iloc[people].rank(pct=True).to_numpy()
        weight = 1 + adversary.skew * (2 * rank - 1) + 1e-9
    size = _table_size(adversary, len(people))
    rows = np.sort(people[np.argsort(rng.exponential(size=len(people)) / weight)[:size]])

    # Stale and absent targets live next door to someone else; absent ones are also strangers to the release.
    absent = rng.random(size) < adversary.absent_share
    elsewhere = absent | (rng.random(size) < adversary.stale_share)
    others = records.take(rng.integers(len(records), size=size))
    targets = records.take(rows)
    next_door = mask(others.positions, Blur(radius_m=NEXT_DOOR_M if records.zones is None else 0), rng)
    home = targets.positions
    if masked_by is not None:
        inside_a_cell = Blur(radius_m=0.69 * masked_by.radius_m)
        home = mask(home, masked_by if MASKS[masked_by.mask].scatter else inside_a_cell, rng, targets.stretch)
    positions = replace(home, x=np.where(elsewhere, next_door.x, home.x), y=np.where(elsewhere, next_door.y, home.y))
    zones = None if records.zones is None else pd.Series(targets.zones).mask(elsewhere, pd.Series(others.zones)).array
    targets = replace(targets, intake=Intake("simulated targets", size), positions=positions, ids=None, zones=zones)
    return targets, np.where(absent, -1, rows)


def _from_marginals(
    records: Points, addresses: Points, marginals: pd.DataFrame | None, adversary: Adversary, rng: np.random.Generator
) -> Points:
    """Return targets at real addresses. Each attribute is drawn on its own: from `marginals`, or as in the data."""
    size = _table_size(adversary, len(addresses))
    targets = addresses.take(np.sort(rng.permutation(len(addresses))[:size]))
    drawn: dict[str, pd.Categorical | Array] = {}
    for name, column in records.attributes.items():
        if marginals is None:
            drawn[name] = column.array[rng.integers(len(records), size=size)]
            continue
        marginal = marginals[marginals["attribute"].astype(str).map(heading_key) == heading_key(name)]
        if len(marginal):
            picked = marginal["value"].iloc[
                rng.choice(len(marginal), size, p=marginal["weight"] / marginal["weight"].sum())
            ]
            if name in records.clocks:
                drawn[name] = clock_seconds(picked)
            elif records.is_time(name):
                drawn[name] = instants(picked, name, records.timezone, None)
            else:
                drawn[name] = picked.array
    if marginals is not None and not drawn:
        raise InputError("The marginals name none of the release's attributes. Use its column names under 'attribute'.")
    return replace(targets, attributes=pd.DataFrame(drawn, index=pd.RangeIndex(size)), clocks=records.clocks)


@cached
def compared(
    source: Source[Points], records: Points, targets: Points, controls: PointControls, window_min: int, copied: bool
) -> Compared:
    """Return both tables as the adversary compares them.

    Targets `copied` from the data already write values as it does.
    """
    targets = generalise(targets, 0, controls.coarsen, like=records)
    return Compared(*aligned(records, targets, window_min, labels_too=not copied))
