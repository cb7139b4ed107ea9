"""Simpler rankings of pairs, against which a reviewer can check the attack on their own known pairs."""

import numpy as np
import pandas as pd
from scipy import sparse

from riskcore.attacks.colocation.habits import Model
from riskcore.core.stats import Array

CHUNK = 4_000_000  # possible encounters at a time


def simpler_rankings(model: Model, most: int) -> dict[str, Array]:
    """Return the `most` leading pairs by the count of encounters, raw and weighted down by a place's entropy H.

    A pair (a, b) is given as a × subjects + b.
    """
    stays = model.stays
    around = model.around
    visits = sparse.csr_array((np.ones(len(stays)), (stays.cell, stays.subject))).tocoo()
    share_of_visits = visits.data / np.bincount(visits.row, visits.data)[visits.row]
    entropy = np.bincount(visits.row, -share_of_visits * np.log(share_of_visits))[stays.cell]
    weights = {
        "Raw count": np.ones(len(stays)),
        "Weighted by 1/(1 + H)": 1 / (1 + entropy),
        "Weighted by exp(−H)": np.exp(-entropy),
    }
    since = model.since
    sizes = around.high - around.low
    chunk = (np.cumsum(np.bincount(stays.subject, sizes)) // CHUNK)[stays.subject]
    leaders: dict[str, list[pd.Series]] = {name: [] for name in weights}
    for rows in np.split(np.arange(len(stays)), np.flatnonzero(np.diff(chunk)) + 1):
        stay = np.repeat(rows, sizes[rows])
        near = np.arange(len(stay)) + np.repeat(around.high[rows] - np.cumsum(sizes[rows]), sizes[rows])
        met = (around.last[near] >= since[stay]) & (around.subject[near] > stays.subject[stay])
        stay, other = np.divmod(pd.unique(stay[met] * stays.subjects + around.subject[near[met]]), stays.subjects)
        pair, keys = pd.factorize(stays.subject[stay].astype(np.int64) * stays.subjects + other)
        for name, weight in weights.items():
            leaders[name].append(pd.Series(np.bincount(pair, weight[stay]), keys, float).nlargest(most))
    return {name: pd.concat(parts).nlargest(most).index.to_numpy() for name, parts in leaders.items()}
