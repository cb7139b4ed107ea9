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
    """Many payments between two parties are one edge. Edges are sorted by supplier, then buyer.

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
        return offsets(self.supplier, self.suppliers)

    @cached_property
    def degree(self) -> Array:
        return np.diff(self.starts)

    @cached_property
    def worth(self) -> Array:
        return np.bincount(self.edge, self.payment_worth)

    @cached_property
    def spend(self) -> Array:
        return np.bincount(self.supplier, self.worth, self.suppliers)

    @cached_property
    def real(self) -> Array:
        """The nodes that are one supplier each."""
        return np.asarray(np.arange(self.suppliers) != self.pool)

    @cached_property
    def matrix(self) -> sparse.csr_array:
        shape = self.suppliers, self.buyers
        return sparse.csr_array((np.ones(len(self.buyer)), self.buyer, self.starts), shape=shape)

    @cached_property
    def buyer_set(self) -> Array:
        """A number for each node's set of buyers, refined one buyer at a time. The pool has one to itself."""
        number, rows, step = self.degree.copy(), np.flatnonzero(self.degree), 0
        fresh = int(self.degree.max(initial=0)) + 1
        while len(rows):
            split, found = pd.factorize(number[rows] * self.buyers + self.buyer[self.starts[rows] + step])
            number[rows], fresh, step = fresh + split, fresh + len(found), step + 1
            rows = rows[(self.degree[rows] > step) & (np.bincount(split)[split] > 1)]
        return np.asarray(pd.factorize(np.where(self.real, number, -1))[0])

    def buyers_of(self, node: int) -> Array:
        return self.buyer[self.starts[node] : self.starts[node + 1]]


def has_spend(ledger: Ledger) -> bool:
    return ledger.amount is not None and bool((np.bincount(codes(ledger.suppliers), ledger.amount) > 0).any())


def payment_worth(ledger: Ledger) -> Array:
    """Each supplier's net total, floored at 0, shared among its payments. With no spend, all suppliers weigh 1."""
    owner = codes(ledger.suppliers)
    if ledger.amount is None or not has_spend(ledger):
        return np.asarray(1 / np.bincount(owner)[owner])
    gross, spend = np.maximum(ledger.amount, 0), np.maximum(np.bincount(owner, ledger.amount), 0)
    return np.asarray(gross * (spend / np.maximum(np.bincount(owner, gross), 1e-300))[owner])


def graph_of(ledger: Ledger, worth: Array | None = None, owner: Array | None = None) -> Graph:
    """Given the key to a release, `worth` and `owner` are each payment's true worth and real supplier."""
    buyers, named = ledger.buyers.categories, codes(ledger.suppliers)
    edge, keys = pd.factorize(named * len(buyers) + codes(ledger.buyers), sort=True)
    supplier, nodes = pd.factorize(keys // len(buyers))
    pool = np.flatnonzero((ledger.suppliers.categories.astype("str").str.lower() == POOL_NAME)[nodes])
    worth, owner = payment_worth(ledger) if worth is None else worth, named if owner is None else owner
    return Graph(supplier, keys % len(buyers), edge, worth, owner, buyers, int(pool[0]) if len(pool) else -1)


def amounts(ledger: Ledger) -> Array:
    return np.zeros(len(ledger)) if ledger.amount is None else ledger.amount


def band(amount: Array, ratio: float) -> Array:
    """The lower end of each amount's band, with its sign. A ratio of 1 keeps the cents, and 0 keeps nothing."""
    size = np.round(np.abs(amount), 2)
    if ratio <= 1:
        return np.asarray(np.sign(amount) * size) if ratio else np.zeros(len(amount))
    low = ratio ** np.floor(np.log(np.maximum(size, 0.01)) / np.log(ratio) + 1e-12)
    return np.asarray(np.sign(amount) * low * (size > 0))


def band_middle(amount: Array, ratio: float) -> Array:
    return np.asarray(band(amount, ratio) * np.sqrt(max(ratio, 1)))


def periods(ledger: Ledger, period: Period) -> Array:
    """Each payment's period, numbered from 0, or -1 where it has none."""
    return np.asarray(pd.factorize(np.floor(ledger.month / MONTHS[period]))[0])


def rhythm(graph: Graph, period: Array, in_all: int) -> Array:
    """A number for each node's set of buyers together with the share of all periods in which it was paid."""
    in_all = max(in_all, 1)
    active = np.bincount(pd.unique((graph.node * in_all + period)[period >= 0]) // in_all, minlength=graph.suppliers)
    return class_ids(graph.buyer_set, -(-RHYTHM_BUCKETS * active // in_all))


def cells(ledger: Ledger) -> Array:
    """A number for each payment's buyer and category."""
    buyers, categories = codes(ledger.buyers), ledger.categories
    return class_ids(buyers if categories is None else buyers * (len(categories.categories) + 1) + codes(categories))


def contracts(ledger: Ledger, grain: LedgerControls) -> Array:
    """A number for each payment's buyer, category, period and band: what an award notice says of it."""
    period, size = periods(ledger, grain.period), class_ids(band(amounts(ledger), grain.band_ratio))
    return class_ids((cells(ledger) * (period.max(initial=0) + 2) + period) * len(ledger) + size)


def given_away(ledger: Ledger, owner: Array, grain: LedgerControls, more_columns: bool) -> Array:
    """Of payments that no pseudonym links, those that one known contract still leads to.

    Finding the contract itself gains nothing, unless its row tells more than the notice did. But where one `owner`
    has nearly all of a buyer's category, the other rows there are rightly put down to it. An owner of -1 is unknown.
    """
    cell, size = cells(ledger), np.ones(len(ledger)) if ledger.amount is None else abs(ledger.amount)
    its = class_ids(cell, owner)
    found = (np.bincount(its, size)[its] > NEARLY_ALL * np.bincount(cell, size)[cell]) & (class_sizes(its) > 1)
    found &= owner >= 0
    if more_columns:
        found |= class_sizes(contracts(ledger, grain)) == 1
    elif ledger.amount is not None and 0 < grain.band_ratio < NOTICE_RATIO:
        found |= class_sizes(contracts(ledger, grain.replace(band_ratio=NOTICE_RATIO))) == 1
    return np.asarray(found)
