"""The join on groups. Its adversary knows the rule, so it can work out which group each target is in.

Each target is then stood at that group's place, where the usual counting finds just the group's members.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from riskcore.attacks.join.candidates import encode
from riskcore.core.geo import Positions
from riskcore.core.masks import GEOCODING_M
from riskcore.core.stats import Array, class_ids, first_of_each, generator
from riskcore.core.table import codes
from riskcore.kinds.points.table import Points

FAR_M = 1e8  # between classes, as one more coordinate
NEAREST = 8  # groups of a target's class that are tried, for one that reaches it
STEP_M = 1e-4  # between groups that share a place, and that the adversary can tell apart


def at_groups(
    records: Points, targets: Points, known: Sequence[str], true: Points | None, truth: Array | None, linked: Array
) -> tuple[Points, Points]:
    """Return the records and the targets, each at a spot that only its own group has.

    `true` has the records before they were grouped, if those are at hand. Records that can be `linked` are in several
    groups at once, and only those who are in all of the same ones are left to hide them.
    """
    assert records.spread_m is not None
    own_values = (encode(records, records, name)[0] for name in known)
    group = class_ids(records.positions.x, records.positions.y, records.spread_m, *own_values)
    spots = _apart(records.positions, _same_groups(group, linked))
    row = np.full(len(targets), -1)
    if true is not None:
        row = _own_rows(true, records, targets, known, truth)
    lost = np.flatnonzero(row < 0)
    first = first_of_each(group)
    covering = _covering(records.take(first), targets.take(lost), known)
    row[lost] = np.append(first, -1)[covering]
    x = np.where(row >= 0, spots.x[row], targets.positions.x)
    y = np.where(row >= 0, spots.y[row], targets.positions.y)
    return replace(records, positions=spots), replace(targets, positions=Positions(x, y, spots.geographic))


def _same_groups(group: Array, linked: Array) -> Array:
    """Return a number for each set of groups that linked records are in, for each record."""
    if pd.Index(linked).is_unique:
        return group
    once = first_of_each(class_ids(linked, group))
    sums = np.bincount(linked[once], generator(0).integers(2**40, size=group.max() + 1)[group[once]])
    return class_ids(sums[linked])


def _apart(positions: Positions, crowd: Array) -> Positions:
    """Return a spot for each record that only its crowd has, within a hair of the first member's place."""
    places = positions[first_of_each(crowd)]
    turn = pd.Series(0, range(len(places))).groupby([places.x, places.y]).cumcount().to_numpy()
    return places.moved(STEP_M * turn, np.zeros(len(places)))[crowd]


def _own_rows(true: Points, records: Points, targets: Points, known: Sequence[str], truth: Array | None) -> Array:
    """Return the record that each target is, or that is at its address and agrees with it, or -1."""
    _, nearest = _nearest_alike(true, targets, known, 1, GEOCODING_M)
    row = nearest[:, 0]
    if truth is not None:
        identity = codes(records.ids)
        by_truth = np.append(np.full(max(identity.max(), truth.max()) + 1, -1), -1)
        by_truth[identity[identity >= 0]] = np.flatnonzero(identity >= 0)
        own = by_truth[truth]
        is_there = (own >= 0) & (true.positions[own].distance_m(targets.positions) <= GEOCODING_M)
        if len(np.unique(identity)) < len(identity):  # one person's records may differ, and the nearest is the one
            is_there &= (row < 0) | (identity[row] != truth)
        row = np.where(is_there, own, row)
    return row


def _covering(groups: Points, targets: Points, known: Sequence[str]) -> Array:
    """Return the group that each target fits best, or -1: the nearest that reaches it, of those with fewest blanks."""
    assert groups.spread_m is not None
    chosen = np.full(len(targets), -1)
    blanks = groups.attributes[list(known)].isna().to_numpy()
    tries = [
        (
            np.flatnonzero((blanks == blank).all(axis=1)),
            [name for name, gone in zip(known, blank, strict=True) if not gone],
        )
        for blank in sorted(np.unique(blanks, axis=0), key=np.sum)
    ]
    for among, names in (*tries, (np.arange(len(groups)), [])):  # the last is for targets with blanks of their own
        rows = np.flatnonzero(chosen < 0)
        if not len(rows):
            break
        away_m, nearest = _nearest_alike(groups.take(among), targets.take(rows), names, NEAREST, FAR_M / 2)
        reaches = (nearest >= 0) & (away_m <= groups.spread_m[among][nearest] + GEOCODING_M)
        best = nearest[np.arange(len(rows)), reaches.argmax(axis=1)]
        chosen[rows] = np.where(reaches.any(axis=1), among[best], -1)
    return chosen


def _nearest_alike(
    records: Points, targets: Points, names: Sequence[str], count: int, reach_m: float
) -> tuple[Array, Array]:
    """Return how far each target's nearest records of the same values are, and which they are, or -1."""
    both = [np.concatenate(encode(records, targets, name)) for name in names]
    alike = FAR_M * class_ids(np.zeros(len(records) + len(targets), int), *both)
    tree = KDTree(np.column_stack([records.positions.xyz, alike[: len(records)]]), balanced_tree=False)
    probes = np.column_stack([targets.positions.xyz, alike[len(records) :]])
    away_m, nearest = tree.query(probes, list(range(1, count + 1)), distance_upper_bound=reach_m)
    return away_m, np.where(np.isfinite(away_m), nearest, -1)
