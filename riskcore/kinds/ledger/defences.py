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
    """Each payment's buyer, with all but the largest as one."""
    kept = np.sort(np.argsort(-np.bincount(graph.buyer, graph.worth), kind="stable")[:keep])
    names = np.full(graph.buyers, MERGED_NAME, object)
    names[kept] = graph.buyer_names[kept]
    return pd.Categorical(names, pd.unique(np.append(names[kept], MERGED_NAME)))[graph.buyer[graph.edge]]


def to_pool(graph: Graph, k: int) -> Array:
    """The rare suppliers and, where they are fewer than k, the cheapest others that leave no rare set behind."""
    sizes = class_sizes(graph.buyer_set)
    pooled = sizes < k
    if 0 < pooled.sum() < k and graph.pool < 0:
        by_spend = np.argsort(graph.spend, kind="stable")
        turn = pd.Series(graph.buyer_set[by_spend]).groupby(graph.buyer_set[by_spend]).cumcount().to_numpy()
        spare = by_spend[turn < sizes[by_spend] - k][: k - pooled.sum()]
        if pooled.sum() + len(spare) >= k:
            pooled[spare] = True
        elif not pooled.all():
            spend = np.bincount(graph.buyer_set, np.where(pooled, np.inf, graph.spend))
            pooled |= graph.buyer_set == spend.argmin()
    return np.asarray(pooled)


def edges_to_keep(graph: Graph, k: int) -> Array:
    """From the broadest suppliers down, a rare one loses its least valuable edge, until its set is common or empty."""
    order = np.lexsort((-graph.worth, graph.supplier))
    buyers, sizes = graph.buyer[order].tolist(), class_sizes(graph.buyer_set)
    length, starts = graph.degree.copy(), graph.starts.tolist()

    def buyer_set(node: int) -> frozenset[int]:
        return frozenset(buyers[starts[node] : starts[node] + length[node]])

    common = {buyer_set(node) for node in first_of_each(graph.buyer_set) if sizes[node] >= k}
    rare: dict[int, list[int]] = defaultdict(list)
    for node in np.flatnonzero((sizes < k) & graph.real).tolist():
        rare[length[node]].append(node)
    for degree in range(max(rare, default=0), 0, -1):
        sets = [buyer_set(node) for node in rare[degree]]
        twins = Counter(sets)
        for node, its in zip(rare[degree], sets, strict=True):
            if its not in common and twins[its] < k:
                length[node] -= 1
                rare[degree - 1].append(node)
    keep = np.zeros(len(order), bool)
    keep[order] = np.arange(len(order)) - graph.starts[graph.supplier] < length[graph.supplier]
    return keep


def rare_payments(ledger: Ledger, graph: Graph, chosen: LedgerControls) -> Array:
    """The payments to take from their suppliers, so that k suppliers share each fingerprint that is left.

    A rare supplier gives up its least valuable edge, which puts it among more suppliers, unless its rare contracts
    are worth less than that edge. Either can leave others rare, so this repeats until none is.
    """
    contract, period, ratio = contracts(ledger, chosen), periods(ledger, chosen.period), chosen.band_ratio
    item = class_ids(graph.node * len(ledger) + contract)  # a supplier's like payments stay or go together
    first, worth = first_of_each(item), np.bincount(item, graph.payment_worth)
    # The band of a total is known truly, and is also worked out from the published bands.
    sums = [np.bincount(item, amount) for amount in (amounts(ledger), band_middle(amounts(ledger), ratio))]
    items = ledger.take(first)
    left = (edges_to_keep(graph, chosen.k) & graph.real[graph.supplier])[graph.edge[first]]
    while left.any():
        rows = first[left]
        now = graph_of(items.take(left), worth[left])
        if chosen.k_covers == "contract":
            rare = class_sizes(class_ids(now.buyer_set[now.node] * len(ledger) + contract[rows])) < chosen.k
        else:
            in_all = int((pd.unique(period if chosen.treatment == "pool" else period[rows]) >= 0).sum())
            totals = [band(np.bincount(now.node, one[left]), ratio) for one in sums if chosen.k_covers == "amount"]
            rare = (class_sizes(class_ids(rhythm(now, period[rows], in_all), *totals)) < chosen.k)[now.node]
        if not rare.any():
            break
        least = np.lexsort((now.worth, now.supplier))[now.starts[:-1]]
        costly = np.bincount(now.node, rare * now.payment_worth) >= now.worth[least]
        narrowed = costly & (np.bincount(now.node, rare) > 0) & (now.degree > 1)
        left[left] = ~(np.isin(now.edge, least[narrowed]) if narrowed.any() else rare)
    return np.asarray(~left[item] & graph.real[graph.node])
