"""How far a finished file's records really lie from the targets of an uploaded table."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from riskcore.attacks.join.candidates import Matcher
from riskcore.attacks.join.strategies import MOST_PAIRS
from riskcore.attacks.masking import SMALLER, radius_of_offsets_m
from riskcore.core.masks import GEOCODING_M
from riskcore.core.settings import Blur
from riskcore.core.stats import Array, generator
from riskcore.core.table import codes
from riskcore.kinds.points.table import Points

BEYOND = 1.3  # chance agreement is measured out to this many times the mask's reach
FEWEST_AT_EDGE = 0.1  # of the targets. A disc puts 0.28 of those who are in the release at its edge


def radius_from_truth_m(records: Points, targets: Points, truth: Array, blur: Blur) -> float | None:
    """Return the radius that the distances to people's own records show, or None if most lie out of reach."""
    identities = pd.DataFrame({"id": codes(records.ids), "record": np.arange(len(records))})
    pairs = identities[identities["id"] >= 0].merge(pd.DataFrame({"id": truth, "target": np.arange(len(truth))}))
    record = pairs["record"].to_numpy()
    target = pairs["target"].to_numpy()
    distances_m = _unstretched_m(targets.positions[target].distance_m(records.positions[record]), targets, target)
    near_m = distances_m[distances_m <= blur.reach_m + GEOCODING_M]
    return radius_of_offsets_m(near_m, blur) if 2 * len(near_m) >= len(distances_m) else None


def reaches_its_edge(records: Points, targets: Points, attributes: Sequence[str], blur: Blur) -> bool:
    """Return whether the mask shows without the truth: targets' own records are found at the edge of its reach.

    Own records agree on every attribute, so pairs just inside the reach then agree more often than pairs just outside.
    Under a smaller mask, or if the targets are other people, they don't.
    """
    if not attributes:
        return False
    matcher = Matcher(records, targets, attributes, BEYOND * blur.reach_m)
    order = generator(0).permutation(len(targets))
    tried = order[np.cumsum(matcher.count(None).candidates[order, 0]) <= MOST_PAIRS]
    pairs = matcher.listed(tried, 0)
    distances_m = _unstretched_m(pairs["distance_m"].to_numpy(), targets, pairs["target"].to_numpy())
    agree = pairs["depth"].to_numpy() == len(attributes)
    inside = agree[(distances_m > SMALLER * blur.reach_m) & (distances_m <= blur.reach_m)]
    outside = agree[distances_m > blur.reach_m]
    if not len(inside) or not len(outside):
        return False
    chance = outside.mean()
    excess = inside.sum() - chance * len(inside)
    error = np.sqrt(chance * (1 - chance) * len(inside) * (1 + len(inside) / len(outside)) + 1)
    present = len(tried) * min(len(records) / len(targets), 1)
    return bool(excess > max(3 * error, FEWEST_AT_EDGE * (1 - chance) * present))


def _unstretched_m(distances_m: Array, targets: Points, target: Array) -> Array:
    """Return the distances as they would be at the stated radius, where the mask adapts."""
    return distances_m if targets.stretch is None else np.asarray(distances_m / targets.stretch[target])
