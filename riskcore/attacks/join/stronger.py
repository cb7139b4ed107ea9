"""Adversaries who do more than count. Each names one record for some targets, and is scored on those claims."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse import csgraph

from riskcore.attacks.join.candidates import Candidates, Matcher
from riskcore.attacks.join.strategies import MOST_PAIRS
from riskcore.core.geo import at_main_place
from riskcore.core.masks import MASKS
from riskcore.core.settings import Blur
from riskcore.core.stats import Array, class_ids, first_of_each
from riskcore.core.table import codes
from riskcore.kinds.points.adaptive import MOST, Density
from riskcore.kinds.points.table import Points

FEW_CANDIDATES = 50  # with more, neither ranking nor elimination gets down to one
CONFIDENT = 2 / 3
SAME_SPOT_M = 1.0
HEADINGS = {"attack": "Attack", "named": "Names someone %", "correct": "Names them rightly %"}


@dataclass(frozen=True)
class Stronger:
    """The shares of all targets that an attack names, and names rightly (None without the truth)."""

    attack: str
    named: float
    correct: float | None

    @property
    def success(self) -> float:
        return self.named if self.correct is None else self.correct


def scored(attack: str, named: Array, right: Array, has_truth: bool) -> Stronger:
    """Return the result of an attack, given which targets it names and for which it would be right."""
    return Stronger(attack, float(named.mean()), float((named & right).mean()) if has_truth else None)


def from_counts(attack: str, counts: Candidates, has_truth: bool) -> Stronger:
    """Return the result of naming each target that has one candidate at the last step."""
    return scored(attack, counts.candidates[:, -1] == 1, counts.own[:, -1], has_truth)


def attack_file(
    records: Points, targets: Points, known: Sequence[str], blur: Blur, truth: Array | None, sizes: Array | None
) -> list[Stronger]:
    """Return the results on one file of ranking, of elimination and, where people repeat, of averaging.

    `sizes` are the targets' numbers of candidates, if they have been counted.
    """
    matcher = Matcher(records, targets, known, blur.reach_m)
    sizes = matcher.count(truth).candidates[:, -1] if sizes is None else sizes
    pairs = _pairs(matcher, np.flatnonzero((sizes > 0) & (sizes <= FEW_CANDIDATES)), blur, truth, np.ones(len(records)))
    alone = sizes[pairs["target"]] == 1
    possible = pairs[pairs["likelihood"] > 0]
    forced = pairs.index.isin(possible.index[_forced(possible["target"].to_numpy(), possible["person"].to_numpy())])
    results = [
        _claims("Ranking by likelihood", _confident(pairs), targets, truth),
        _claims("Elimination", pairs[forced | alone], targets, truth),
    ]
    if np.bincount(records.people).max(initial=0) > 1 and MASKS[blur.mask].scatter:
        results.append(_averaging(records, targets, known, blur, truth))
    return results


def knowing_the_rule(
    rule: Density, records: Points, targets: Points, known: Sequence[str], blur: Blur, truth: Array | None
) -> Stronger:
    """Return the result of ranking by an adaptive mask's rule.

    A lone house's wide mask reaches into town, but a record out in the fields can hardly be anyone else's.
    """
    matcher = Matcher(records, targets, known, blur.reach_m)
    sizes = matcher.count(truth).candidates[:, -1]
    widest = np.argsort(-rule.stretch(targets.positions))
    crowding = rule.crowding(records.positions, blur.reach_m) + 0.5 / MOST**2
    pairs = _pairs(matcher, widest[np.cumsum(sizes[widest]) <= MOST_PAIRS], blur, truth, 1 / crowding)
    return _claims("Ranking by who else could have put a record there", _confident(pairs), targets, truth)


def _pairs(matcher: Matcher, targets: Array, blur: Blur, truth: Array | None, weight: Array) -> pd.DataFrame:
    """Return each `target` and `person` that match, whether that is its `own`, and the weighted `likelihood`."""
    matches = matcher.listed(targets, matcher.steps - 1)
    records = matcher.records
    matches["person"] = records.people[matches["record"]]
    matches["own"] = False
    if truth is not None:
        identity = truth[matches["target"]]
        matches["own"] = (codes(records.ids)[matches["record"]] == identity) & (identity >= 0)
    if matcher.targets.stretch is not None:
        matches["distance_m"] /= matcher.targets.stretch[matches["target"]]
    matches["likelihood"] = _likelihood(matches, blur) * weight[matches["record"]]
    return matches.groupby(["target", "person"], as_index=False)[["own", "likelihood"]].max()


def _confident(pairs: pd.DataFrame) -> pd.DataFrame:
    """Return the pairs that hold most of their target's likelihood."""
    total = pairs.groupby("target")["likelihood"].transform("sum")
    return pairs[(total > 0) & (pairs["likelihood"] >= CONFIDENT * total)]


def _claims(attack: str, chosen: pd.DataFrame, targets: Points, truth: Array | None) -> Stronger:
    named = np.zeros(len(targets), bool)
    right = np.zeros(len(targets), bool)
    named[chosen["target"]] = True
    right[chosen["target"]] = chosen["own"]
    return scored(attack, named, right, truth is not None)


def _likelihood(matches: pd.DataFrame, blur: Blur) -> Array:
    """Return how likely the mask is to put each match's record where it is."""
    distance_m = matches["distance_m"].to_numpy()
    if MASKS[blur.mask].scatter:
        return MASKS[blur.mask].likelihood(distance_m / max(blur.radius_m, SAME_SPOT_M))
    # Every record snapped from the target's cell stands at the nearest of the grid's points, whosever grid it is.
    nearest_m = matches.groupby("target")["distance_m"].transform("min").to_numpy()
    return np.asarray(distance_m <= nearest_m + SAME_SPOT_M, float)


def _largest_assignment(target: Array, person: Array) -> Array:
    """Return each target's person, or -1.

    It is solved as a flow, since scipy's own matching can take minutes on a town's links.
    """
    targets = target.max() + 1
    source = target.max() + person.max() + 2
    people = np.arange(targets, source)
    tails = np.concatenate([np.full(targets, source), target, people])
    heads = np.concatenate([np.arange(targets), targets + person, np.full(len(people), source + 1)])
    links = sparse.csr_array(
        (np.ones(len(tails), np.int32), (tails.astype(np.int32), heads.astype(np.int32))), shape=(source + 2,) * 2
    )
    matched, assigned = (csgraph.maximum_flow(links, source, source + 1).flow[:targets, targets:source] > 0).nonzero()
    match = np.full(targets, -1)
    match[matched] = assigned
    return match


def _forced(target: Array, person: Array) -> Array:
    """Return whether each (target, person) link is in every largest one-to-one assignment."""
    if not len(target):
        return np.zeros(0, bool)
    target = class_ids(target)
    person = class_ids(person)
    match = _largest_assignment(target, person)
    outside = len(match)
    holder = np.full(person.max() + 1, outside)
    holder[match[match >= 0]] = np.flatnonzero(match >= 0)
    # A target points at whoever holds a record that it could take instead; free records are held by the outside.
    swaps = sparse.csr_array((np.ones(len(target)), (target, holder[person])), shape=(outside + 1, outside + 1))
    component = csgraph.connected_components(swaps, connection="strong")[1]
    loose = np.bincount(component)[component] > 1
    loose |= np.isfinite(csgraph.dijkstra(swaps.T, indices=[outside], min_only=True))
    if (match < 0).any():
        loose |= np.isfinite(csgraph.dijkstra(swaps, indices=np.flatnonzero(match < 0), min_only=True))
    return np.asarray((match[target] == person) & ~loose[target])


def _averaging(records: Points, targets: Points, known: Sequence[str], blur: Blur, truth: Array | None) -> Stronger:
    """Return the result of matching on each pseudonym's mean position.

    The mean of a pseudonym's n points at its main place is √n times closer to the truth than one of them.
    """
    rows = np.flatnonzero(at_main_place(records.people, records.positions, blur.reach_m * 1.5 + 50))
    person = class_ids(records.people[rows])
    means = records.positions[rows].means(person)
    reach_m = np.minimum(3.5 * MASKS[blur.mask].spread * blur.radius_m / np.sqrt(np.bincount(person)), blur.reach_m)
    averaged = replace(records.take(rows), positions=means[person])
    distinct = first_of_each(class_ids(person, *(averaged.attributes[name].factorize()[0] for name in known)))
    counts = Matcher(averaged.take(distinct), targets, known, reach_m[person[distinct]]).count(truth)
    return from_counts("Averaging repeated points", counts, truth is not None)
