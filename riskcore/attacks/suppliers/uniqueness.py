"""How many twins suppliers have, by their number of buyers: as measured, and as the Zipf model expects."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from riskcore.attacks.suppliers.outcome import Suppliers
from riskcore.attacks.suppliers.zipf import ZipfFit, fit_zipf
from riskcore.core.cache import cached
from riskcore.core.stats import class_sizes

CLASSES_FROM = (1, 2, 3, 4, 5, 7, 10, 15, 25)  # buyers


@dataclass(frozen=True, eq=False)
class Uniqueness:
    """A row for each class of suppliers, from `least` to `most` buyers. Its twins are means over its suppliers."""

    table: pd.DataFrame
    fit: ZipfFit


@cached
def uniqueness(result: Suppliers) -> Uniqueness | None:
    """Return the table for the pseudonyms that are published, if there are any. Shares are of the source's spend."""
    graph = result.graph
    fit = fit_zipf(graph)
    if fit is None:
        return None
    degree = graph.degree[graph.real]
    model = fit.model.table.iloc[degree - 1]
    total = result.whole.spend.sum() or 1
    exposed = np.bincount(graph.node, result.reading.exposed_in(result.gated) * graph.payment_worth, graph.suppliers)
    each = pd.DataFrame(
        {
            "degree": degree,
            "twins": class_sizes(degree) - 1,
            "model_twins": model["twins"].to_numpy(),
            "same_buyers": class_sizes(graph.buyer_set[graph.real]) - 1,
            "model_same_buyers": model["twins_same_buyers"].to_numpy(),
            "spend": graph.spend[graph.real] / total,
            "exposed": exposed[graph.real] / total,
        }
    )
    classes = each.groupby(np.searchsorted(CLASSES_FROM, degree, "right"))
    sizes = classes["degree"].agg(least="min", most="max", suppliers="size")
    twins = classes[["twins", "model_twins", "same_buyers", "model_same_buyers"]].mean()
    return Uniqueness(pd.concat([sizes, twins, classes[["spend", "exposed"]].sum()], axis=1), fit)
