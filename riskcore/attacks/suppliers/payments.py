"""An adversary who knows several of a supplier's payments, as well as its buyers.

Payments that are each common can be rare together. The adversary starts from the supplier's rarest contract, and each
time adds the one that rules out most of the suppliers that are left.
"""

import numpy as np

from riskcore.core.compiled import kernel
from riskcore.core.stats import Array, offsets

MOST_PAYMENTS = 5


def anonymity_sets(node: Array, item: Array, spend: Array) -> Array:
    """Return how many suppliers fit each one: a row for each node, and a column for 1 to 5 known payments.

    Each `node` is listed once with each `item` that it holds: a contract together with its holder's set of buyers.
    Of two items that rule out as many, the one whose holders have less `spend` is taken.
    """
    holders = np.bincount(item)
    rank = np.lexsort((np.bincount(item, spend[node]).round(2), holders)).argsort()
    item = rank[item]
    by_node = np.lexsort((item, node))
    by_item = np.argsort(item, kind="stable")
    return _narrow(offsets(node, len(spend)), item[by_node], offsets(item, len(holders)), node[by_item], MOST_PAYMENTS)


@kernel
def _narrow(node_starts: Array, items: Array, item_starts: Array, holders: Array, steps: int) -> Array:
    """Return each node's set after each step. A node's `items` are in order, the rarest first."""
    sizes = np.ones((len(node_starts) - 1, steps), np.int64)
    held_by_left = np.zeros(len(item_starts) - 1, np.int64)
    for node in range(len(sizes)):
        own = items[node_starts[node] : node_starts[node + 1]]
        left = holders[item_starts[own[0]] : item_starts[own[0] + 1]]
        sizes[node] = len(left)
        for step in range(1, min(steps, len(own))):
            if len(left) == 1:
                break
            held_by_left[own] = 0
            for other in left:
                for item in items[node_starts[other] : node_starts[other + 1]]:
                    held_by_left[item] += 1
            chosen = own[np.argmin(held_by_left[own])]
            holds = np.zeros(len(left), np.bool_)
            for i, other in enumerate(left):
                holds[i] = chosen in items[node_starts[other] : node_starts[other + 1]]
            left = left[holds]
            sizes[node, step:] = len(left)
    return sizes
