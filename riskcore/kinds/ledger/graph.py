"""A ledger as the bipartite graph that it is, and what can be known of a supplier in it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from riskcore.core.cache import cached_property
from riskcore.core.stats import Array, class_ids, class_sizes, offsets
from riskcore.core.table import codes
from riskcore.kinds.ledger.controls import LedgerControls, Period
from riskcore.kinds.ledger.table import Ledger

POOL_NAME = "other"
MONTHS: dict[Period, float] = {"month": 1, "quarter": 3, "year": 12, "none": np.nan}
RHYTHM_BUCKETS = 4
NOTICE_RATIO = 10  # an award notice gives at least the order of magnitude
NEARLY_ALL = 0.9


@dataclass(frozen=True, eq=False)
class Graph:
    """Suppliers and buyers, with one edge for all payments between two. Edges are sorted by supplier, then buyer.

    Each payment has its `edge`, its `payment_worth` or part of the spend, and its `owner` or real supplier.
    `pool` is the node that stands for many suppliers, or -1.
    """

    supplier: Array
    buyer: Array
    edge: Array
    payment_worth: Array
    owner: Array
    buyer_names: pd.Index
    pool: int

    @property
    def suppliers(self) -> int:
        return int(self.supplier[-1]) + 1 if len(self.supplier) else 0

    @property
    def buyers(self) -> int:
        return len(self.buyer_names)

    @cached_property
    def node(self) -> Array:
        """Each payment's supplier."""
        return np.asarray(self.supplier[self.edge])

    @cached_property
    def origin(self) -> Array:
        """The real supplier behind each node."""
        origin = np.zeros(self.suppliers, np.int64)
        origin[self.node] = self.owner
        return origin

    @cached_property
    def starts(self) -> Array:
        """Where each node's edges start, and where the last one's end."""
        return offsets(self.supplier, self.suppliers)

    @cached_property
    def degree(self) -> Array:
        return np.diff(self.starts)

    @cached_property
    def worth(self) -> Array:
        """Each edge's part of the spend."""
        return np.bincount(self.edge, self.payment_worth)

    @cached_property
    def spend(self) -> Array:
        """Each node's part of the spend."""
        return np.bincount(self.supplier, self.worth, self.suppliers)

    @cached_property
    def real(self) -> Array:
        """The nodes that are one supplier each."""
        return np.asarray(np.arange(self.suppliers) != self.pool)

    @cached_property
    def matrix(self) -> sparse.csr_array:
        """A row for each node, with a 1 for each of its buyers."""
        shape = self.suppliers, self.buyers
        return sparse.csr_array((np.ones(len(self.buyer)), self.buyer, self.starts), shape=shape)

    @cached_property
    def buyer_set(self) -> Array:
        """A number for each node's set of buyers, refined one buyer at a time. The pool has one to itself."""
        number = self.degree.copy()
        unused_number = int(self.degree.max(initial=0)) + 1
        undecided = np.flatnonzero(self.degree)
        step = 0
        while len(undecided):
            next_buyer = self.buyer[self.starts[undecided] + step]
            group, groups = pd.factorize(number[undecided] * self.buyers + next_buyer)
            number[undecided] = unused_number + group
            unused_number += len(groups)
            step += 1
            undecided = undecided[(self.degree[undecided] > step) & (np.bincount(group)[group] > 1)]
        return np.asarray(pd.factorize(np.where(self.real, number, -1))[0])

    def buyers_of(self, node: int) -> Array:
        return self.buyer[self.starts[node] : self.starts[node + 1]]


def has_spend(ledger: Ledger) -> bool:
    """Return whether any supplier has a net total above 0."""
    return ledger.amount is not None and bool((np.bincount(codes(ledger.suppliers), ledger.amount) > 0).any())


def payment_worth(ledger: Ledger) -> Array:
    """Return each payment's share of its supplier's net total, floored at 0. With no spend, each supplier weighs 1."""
    owner = codes(ledger.suppliers)
    if ledger.amount is None or not has_spend(ledger):
        return np.asarray(1 / np.bincount(owner)[owner])
    gross = np.maximum(ledger.amount, 0)
    spend = np.maximum(np.bincount(owner, ledger.amount), 0)
    return np.asarray(gross * (spend / np.maximum(np.bincount(owner, gross), 1e-300))[owner])


def graph_of(ledger: Ledger, worth: Array | None = None, owner: Array | None = None) -> Graph:
    """Return the ledger's graph. Given the key to a release, `worth` and `owner` are each payment's true ones."""
    buyers = ledger.buyers.categories
    named = codes(ledger.suppliers)
    edge, pairs = pd.factorize(named * len(buyers) + codes(ledger.buyers), sort=True)
    supplier, nodes = pd.factorize(pairs // len(buyers))
    pool = np.flatnonzero((ledger.suppliers.categories.astype("str").str.lower() == POOL_NAME)[nodes])
    return Graph(
        supplier=supplier,
        buyer=pairs % len(buyers),
        edge=edge,
        payment_worth=payment_worth(ledger) if worth is None else worth,
        owner=named if owner is None else owner,
        buyer_names=buyers,
        pool=int(pool[0]) if len(pool) else -1,
    )


def amounts(ledger: Ledger) -> Array:
    """Return each payment's amount, or 0 in a ledger that has none."""
    return np.zeros(len(ledger)) if ledger.amount is None else ledger.amount


def band(amount: Array, ratio: float) -> Array:
    """Return the lower end of each amount's band, with its sign. A ratio of 1 keeps the cents, and 0 keeps nothing."""
    size = np.round(np.abs(amount), 2)
    if ratio <= 1:
        return np.asarray(np.sign(amount) * size) if ratio else np.zeros(len(amount))
    low = ratio ** np.floor(np.log(np.maximum(size, 0.01)) / np.log(ratio) + 1e-12)
    return np.asarray(np.sign(amount) * low * (size > 0))


def band_middle(amount: Array, ratio: float) -> Array:
    """Return the geometric middle of each amount's band."""
    return np.asarray(band(amount, ratio) * np.sqrt(max(ratio, 1)))


def periods(ledger: Ledger, period: Period) -> Array:
    """Return each payment's period, numbered from 0, or -1 where it has none."""
    return np.asarray(pd.factorize(np.floor(ledger.month / MONTHS[period]))[0])


def rhythm(graph: Graph, period: Array, period_count: int) -> Array:
    """Return a number for each node's set of buyers together with the share of all periods in which it was paid."""
    period_count = max(period_count, 1)
    nodes_and_periods = pd.unique((graph.node * period_count + period)[period >= 0])
    active = np.bincount(nodes_and_periods // period_count, minlength=graph.suppliers)
    bucket = (RHYTHM_BUCKETS * active + period_count - 1) // period_count  # rounded up
    return class_ids(graph.buyer_set, bucket)


def cells(ledger: Ledger) -> Array:
    """Return a number for each payment's buyer and category."""
    buyer = codes(ledger.buyers)
    if ledger.categories is None:
        return class_ids(buyer)
    return class_ids(buyer * (len(ledger.categories.categories) + 1) + codes(ledger.categories))


def contracts(ledger: Ledger, grain: LedgerControls) -> Array:
    """Return a number for each payment's buyer, category, period and band: what an award notice says of it."""
    period = periods(ledger, grain.period)
    size = class_ids(band(amounts(ledger), grain.band_ratio))
    return class_ids((cells(ledger) * (period.max(initial=0) + 2) + period) * len(ledger) + size)


def given_away(ledger: Ledger, owner: Array, grain: LedgerControls, more_columns: bool) -> Array:
    """Mark, of payments that no pseudonym links, those that one known contract still leads to.

    Finding the contract itself gains nothing, unless its row tells more than the notice did. But where one `owner`
    has nearly all of a buyer's category, the other rows there are rightly put down to it. An owner of -1 is unknown.
    """
    cell = cells(ledger)
    size = np.ones(len(ledger)) if ledger.amount is None else abs(ledger.amount)
    holding = class_ids(cell, owner)
    dominates = np.bincount(holding, size)[holding] > NEARLY_ALL * np.bincount(cell, size)[cell]
    exposed = dominates & (class_sizes(holding) > 1) & (owner >= 0)
    if more_columns:
        exposed |= class_sizes(contracts(ledger, grain)) == 1
    elif ledger.amount is not None and 0 < grain.band_ratio < NOTICE_RATIO:
        exposed |= class_sizes(contracts(ledger, grain.replace(band_ratio=NOTICE_RATIO))) == 1
    return np.asarray(exposed)
