"""The Zipf model: what uniqueness would be if degrees followed a power law and all buyer sets were equally likely."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import optimize, special

from riskcore.core.errors import InputError
from riskcore.core.stats import Array
from riskcore.kinds.ledger.graph import RHYTHM_BUCKETS, Graph


@dataclass(frozen=True, eq=False)
class ZipfModel:
    """What the model expects of a ledger.

    `table` has a row per degree: `suppliers` expected, and their twins by degree, by buyers and with rhythm.
    """

    normaliser: float
    mean_degree: float
    edges: float
    critical_degree: float
    expected_unique: float
    table: pd.DataFrame

    def in_range(self, least_degree: int) -> tuple[float, float]:
        """Return the suppliers, and their edges, that have at least this many buyers."""
        broad = self.table[self.table["degree"] >= least_degree]
        return float(broad["suppliers"].sum()), float((broad["suppliers"] * broad["degree"]).sum())


def zipf_model(suppliers: int, buyers: int, alpha: float) -> ZipfModel:
    """Return the model for so many suppliers and buyers, with degrees Zipf(alpha) cut at the number of buyers."""
    if not (suppliers >= 1 and 1 <= buyers <= 1_000_000 and 0 < alpha <= 50):
        raise InputError("The model needs at least one supplier, 1 to 1,000,000 buyers and an exponent from 0 to 50.")
    degree = np.arange(1, buyers + 1)
    weight = degree ** -float(alpha)
    chance = weight / weight.sum()
    twins = (suppliers - 1) * chance
    log_sets = special.gammaln(buyers + 1) - special.gammaln(degree + 1) - special.gammaln(buyers - degree + 1)
    same_buyers = twins * np.exp(-log_sets)
    table = pd.DataFrame(
        {
            "degree": degree,
            "suppliers": suppliers * chance,
            "twins": twins,
            "twins_same_buyers": same_buyers,
            "twins_with_rhythm": same_buyers / RHYTHM_BUCKETS,
            "unique": suppliers * chance * np.exp(-same_buyers),
        }
    )
    mean = float(degree @ chance)
    critical = float(np.exp(min(np.log(max(suppliers - 1, 1e-300) / weight.sum()) / alpha, 700)))
    return ZipfModel(float(weight.sum()), mean, suppliers * mean, critical, float(table["unique"].sum()), table)


@dataclass(frozen=True, eq=False)
class ZipfFit:
    """The model that fits a ledger best. `distance` is the share of suppliers that it puts at the wrong degree."""

    alpha: float
    distance: float
    p_value: float
    measured_unique: int
    model: ZipfModel
    table: pd.DataFrame

    @property
    def poor(self) -> bool:
        return self.p_value < 0.01


def fit_zipf(graph: Graph) -> ZipfFit | None:
    """Return the most likely exponent, with a χ² test over degree classes that each expect at least 5 suppliers."""
    if not graph.real.any():
        return None
    degree = graph.degree[graph.real]
    logs = np.log(np.arange(1, graph.buyers + 1))
    mean_log = np.log(degree).mean()
    best = optimize.minimize_scalar(
        lambda alpha: alpha * mean_log + special.logsumexp(-alpha * logs), bounds=(0.01, 20), method="bounded"
    )
    model = zipf_model(len(degree), graph.buyers, best.x)
    measured = np.bincount(degree, minlength=graph.buyers + 1)[1:]
    expected = model.table["suppliers"].to_numpy()
    alone = (np.bincount(graph.buyer_set)[graph.buyer_set] == 1)[graph.real]
    table = model.table.assign(
        measured=measured, measured_unique=np.bincount(degree[alone], minlength=graph.buyers + 1)[1:]
    )
    distance = float(abs(measured - expected).sum() / 2 / len(degree))
    return ZipfFit(float(best.x), distance, _p_value(measured, expected), int(alone.sum()), model, table)


def _p_value(measured: Array, expected: Array) -> float:
    group = np.minimum(np.arange(len(expected)), np.count_nonzero(expected >= 5))
    measured = np.bincount(group, measured)
    expected = np.bincount(group, expected)
    return (
        float(special.chdtrc(len(expected) - 2, ((measured - expected) ** 2 / expected).sum()))
        if len(expected) > 2
        else 1.0
    )
