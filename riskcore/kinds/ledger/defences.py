"""Ways to change a supplier graph before it is published."""

from collections import Counter, defaultdict

import numpy as np
import pandas as pd

from riskcore.core.stats import Array, class_ids, class_sizes, first_of_each
from riskcore.kinds.ledger.controls import LedgerControls
from riskcore.kinds.ledger.graph import Graph, amounts, band, band_middle, contracts, graph_of, periods, rhythm
from riskcore.kinds.ledger.table import Ledger

MERGED_NAME = "other buyers"


def merged_buyers(graph: Graph, keep: int) -> pd.Categorical:
    """Return each payment's buyer, with all but the largest as one."""
    kept = np.sort(np.argsort(-np.bincount(graph.buyer, graph.worth), kind="stable")[:keep])
    names = np.full(graph.buyers, MERGED_NAME, object)
    names[kept] = graph.buyer_names[kept]
    return pd.Categorical(names, pd.unique(np.append(names[kept], MERGED_NAME)))[graph.buyer[graph.edge]]


def to_pool(graph: Graph, k: int) -> Array:
    """Mark the rare suppliers and, where they are fewer than k, the cheapest others that leave no rare set behind."""
    sizes = class_sizes(graph.buyer_set)
    pooled = sizes < k
    if 0 < pooled.sum() < k and graph.pool < 0:
        by_spend = np.argsort(graph.spend, kind="stable")
        buyer_set = graph.buyer_set[by_spend]
        rank_in_set = pd.Series(buyer_set).groupby(buyer_set).cumcount().to_numpy()
        spare = by_spend[rank_in_set < sizes[by_spend] - k][: k - pooled.sum()]
        if pooled.sum() + len(spare) >= k:
            pooled[spare] = True
        elif not pooled.all():  # no set has enough to spare, so the cheapest goes in whole
            spend_of_set = np.bincount(graph.buyer_set, np.where(pooled, np.inf, graph.spend))
            pooled |= graph.buyer_set == spend_of_set.argmin()
    return np.asarray(pooled)


def edges_to_keep(graph: Graph, k: int) -> Array:
    """Mark the edges that leave no set of buyers rare.

    From the broadest suppliers down, a rare one loses its least valuable edge, until its set is common or empty.
    """
    order = np.lexsort((-graph.worth, graph.supplier))
    buyers = graph.buyer[order].tolist()
    starts = graph.starts.tolist()
    sizes = class_sizes(graph.buyer_set)
    edges_left = graph.degree.copy()

    def buyer_set(node: int) -> frozenset[int]:
        return frozenset(buyers[starts[node] : starts[node] + edges_left[node]])

    common = {buyer_set(node) for node in first_of_each(graph.buyer_set) if sizes[node] >= k}
    rare_by_degree: dict[int, list[int]] = defaultdict(list)
    for node in np.flatnonzero((sizes < k) & graph.real).tolist():
        rare_by_degree[edges_left[node]].append(node)
    for degree in range(max(rare_by_degree, default=0), 0, -1):
        sets = [buyer_set(node) for node in rare_by_degree[degree]]
        twins = Counter(sets)
        for node, remaining in zip(rare_by_degree[degree], sets, strict=True):
            if remaining not in common and twins[remaining] < k:
                edges_left[node] -= 1
                rare_by_degree[degree - 1].append(node)
    keep = np.zeros(len(order), bool)
    keep[order] = np.arange(len(order)) - graph.starts[graph.supplier] < edges_left[graph.supplier]
    return keep


def rare_payments(ledger: Ledger, graph: Graph, controls: LedgerControls) -> Array:
    """Mark the payments to take from their suppliers, so that k suppliers share each fingerprint that is left.

    A rare supplier gives up its least valuable edge, which puts it among more suppliers, unless its rare contracts
    are worth less than that edge. Either can leave others rare, so this repeats until none is.
    """
    contract = contracts(ledger, controls)
    period = periods(ledger, controls.period)
    ratio = controls.band_ratio
    item = class_ids(graph.node * len(ledger) + contract)  # a supplier's like payments stay or go together
    first = first_of_each(item)
    items = ledger.take(first)
    worth = np.bincount(item, graph.payment_worth)
    item_sums = []
    if controls.k_covers == "amount":
        # The band of a total is known truly, and is also worked out from the published bands.
        item_sums = [np.bincount(item, amount) for amount in (amounts(ledger), band_middle(amounts(ledger), ratio))]

    def rare_among(kept: Array, remaining: Graph) -> Array:
        """Mark those of the kept items whose fingerprint fewer than k suppliers share."""
        rows = first[kept]
        if controls.k_covers == "contract":
            fingerprint = class_ids(remaining.buyer_set[remaining.node] * len(ledger) + contract[rows])
            return class_sizes(fingerprint) < controls.k
        published = period if controls.treatment == "pool" else period[rows]
        period_count = int((pd.unique(published) >= 0).sum())
        totals = [band(np.bincount(remaining.node, sums[kept]), ratio) for sums in item_sums]
        fingerprint = class_ids(rhythm(remaining, period[rows], period_count), *totals)
        return (class_sizes(fingerprint) < controls.k)[remaining.node]

    kept = (edges_to_keep(graph, controls.k) & graph.real[graph.supplier])[graph.edge[first]]
    while kept.any():
        remaining = graph_of(items.take(kept), worth[kept])
        rare = rare_among(kept, remaining)
        if not rare.any():
            break
        kept[kept] = ~_to_give_up(remaining, rare)
    return np.asarray(~kept[item] & graph.real[graph.node])


def _to_give_up(graph: Graph, rare: Array) -> Array:
    """Mark the payments on the least edge of each supplier that loses less so. If none does, mark the `rare` ones."""
    least_edge = np.lexsort((graph.worth, graph.supplier))[graph.starts[:-1]]
    edge_is_cheaper = np.bincount(graph.node, rare * graph.payment_worth) >= graph.worth[least_edge]
    narrowed = edge_is_cheaper & (np.bincount(graph.node, rare) > 0) & (graph.degree > 1)
    return np.isin(graph.edge, least_edge[narrowed]) if narrowed.any() else rare
