"""Measured uniqueness: group the suppliers by what an adversary knows, and see who stands alone."""

from dataclasses import dataclass

import networkx as nx
import numpy as np
import pandas as pd

from riskcore.attacks.suppliers import payments
from riskcore.core.cache import cached_property
from riskcore.core.stats import Array, class_ids, class_sizes, first_of_each, share
from riskcore.core.table import codes
from riskcore.kinds.ledger import graph as graphs
from riskcore.kinds.ledger.controls import LedgerControls
from riskcore.kinds.ledger.graph import Graph, band
from riskcore.kinds.ledger.release import Treated
from riskcore.kinds.ledger.table import Ledger

KNOWLEDGE = {
    "degree": "How many buyers",
    "buyers": "Which buyers",
    "rhythm": "+ payment rhythm",
    "amount": "+ band of the total",
    "contract": "Buyers and one contract",
    "2-contracts": "Buyers and 2 contracts",
    "3-contracts": "Buyers and 3 contracts",
    "5-contracts": "Buyers and 5 contracts",
    "overlap": "How many buyers + co-supply overlap",
    "core": "+ k-core number",
}
MORE_CONTRACTS = {"2-contracts": 2, "3-contracts": 3, "5-contracts": 5}


@dataclass(frozen=True)
class Round:
    """What one kind of `knowledge` exposes.

    Shares are of the whole ledger before any defence. `spend_share` is None where it has no amounts.
    """

    knowledge: str
    unique_suppliers: int
    supplier_share: float
    edge_share: float
    spend_share: float | None

    @property
    def weight(self) -> float:
        """The share of spend or, with no amounts, of suppliers."""
        return self.supplier_share if self.spend_share is None else self.spend_share


@dataclass(frozen=True, eq=False)
class Interpretation:
    """One way to read a release. `words` say which.

    Rhythm and totals are known to the `grain`. `contracts` tell payments apart as finely as is really `published`.
    """

    words: str
    seen: Treated
    grain: LedgerControls
    published: LedgerControls
    contracts: Array
    has_spend: bool
    more_columns: bool

    @cached_property
    def fingerprints(self) -> dict[str, Array]:
        """For each round but the contract's, a number for what is known of each node."""
        graph = self.seen.graph
        ledger = self.seen.ledger
        period = graphs.periods(ledger, self.grain.period)
        rhythm = graphs.rhythm(graph, period, period.max(initial=0) + 1)
        total = band(np.bincount(graph.node, graphs.amounts(ledger)), self.grain.band_ratio)
        return {"degree": graph.degree, "buyers": graph.buyer_set, "rhythm": rhythm, "amount": class_ids(rhythm, total)}

    @cached_property
    def held(self) -> tuple[Array, Array]:
        """Each node and contract that it holds, once."""
        rows = max(len(self.contracts), 1)
        return np.divmod(pd.unique(self.seen.graph.node * rows + self.contracts), rows)

    @cached_property
    def sets(self) -> pd.DataFrame:
        """For each node and round, how many suppliers share its fingerprint. The pool has 0: it is nobody's twin.

        Nobody can say which of a supplier's contracts is known, so its rarest counts.
        """
        graph = self.seen.graph
        node, contract = self.held
        rarest = np.full(graph.suppliers, graph.suppliers)
        np.minimum.at(rarest, node, class_sizes(class_ids(graph.buyer_set[node], contract)))
        return _sizes(graph, self.fingerprints).assign(contract=rarest * graph.real)

    @cached_property
    def exposed(self) -> dict[str, Array]:
        """For each round, the payments that it puts a name to. Of totals, those of a supplier who is alone in one."""
        graph = self.seen.graph
        ledger = self.seen.ledger
        whole = self.seen.whole
        if self.grain.pseudonyms == "totals":
            alone = class_sizes(graphs.cells(ledger), graph.node) == 1
            return {name: alone & (name != "degree") for name in self.sets}
        exposed = {name: (size.to_numpy() == 1)[graph.node] for name, size in self.sets.items()}
        loose = self.loose
        owner = np.where(whole.real[graph.owner[loose]], graph.owner[loose], -1)
        exposed["contract"][loose] = graphs.given_away(ledger.take(loose), owner, self.published, self.more_columns)
        return exposed

    @cached_property
    def loose(self) -> Array:
        """The payments that no pseudonym links: those in the pool, or all if each row has its own."""
        graph = self.seen.graph
        return np.flatnonzero(~graph.real[graph.node] | (self.grain.pseudonyms == "row"))

    @cached_property
    def _sets_by_contracts(self) -> Array:
        graph = self.seen.graph
        node, contract = self.held
        sizes = payments.anonymity_sets(node, class_ids(graph.buyer_set[node], contract), graph.spend)
        return np.asarray(sizes * graph.real[:, None])

    def set_sizes(self, name: str) -> Array:
        """Return a column of `sets`, or the same for one of the `MORE_CONTRACTS`."""
        if name in MORE_CONTRACTS:
            return self._sets_by_contracts[:, MORE_CONTRACTS[name] - 1]
        return np.asarray(self.sets[name])

    def exposed_in(self, name: str) -> Array:
        """Return an entry of `exposed`, or the same for one of the `MORE_CONTRACTS`."""
        if name not in MORE_CONTRACTS:
            return self.exposed[name]
        exposed = np.array(self.exposed["contract"])
        if self.grain.pseudonyms not in ("row", "totals"):
            exposed |= (self.set_sizes(name) == 1)[self.seen.graph.node]
        return exposed

    def guessed_in(self, name: str) -> Array:
        """Return the chance that a guess puts the right name to each payment.

        A loose payment may be that of any firm that has such payments from its buyer and, where contracts are known,
        in its category. The pool of a finished file says nothing of its firms, and is asked about.
        """
        graph = self.seen.graph
        ledger = self.seen.ledger.take(self.loose)
        chance = 1 / np.maximum(self.set_sizes(name), 1)[graph.node]
        owner = graph.owner[self.loose]
        alike = graphs.cells(ledger) if name in ("contract", *MORE_CONTRACTS) else codes(ledger.buyers)
        chance[self.loose] = self.seen.whole.real[owner] / class_sizes(alike, owner)
        return np.maximum(chance, self.exposed_in(name))

    @cached_property
    def rounds(self) -> dict[str, Round]:
        return {name: self.round_of(name, exposed) for name, exposed in self.exposed.items()}

    def round(self, name: str) -> Round:
        """Return one of the `rounds`, or the round of one of the `MORE_CONTRACTS`."""
        return self.round_of(name, self.exposed_in(name)) if name in MORE_CONTRACTS else self.rounds[name]

    def round_of(self, knowledge: str, exposed: Array) -> Round:
        """Return the figures of a round that exposes the marked payments."""
        graph = self.seen.graph
        whole = self.seen.whole
        rows = np.flatnonzero(exposed)
        suppliers, edges = (int(np.count_nonzero(np.bincount(ids[rows]))) for ids in (graph.owner, graph.edge))
        spend = min(share(graph.payment_worth[rows].sum(), whole.spend.sum()), 1) if self.has_spend else None
        edge_share = min(share(edges, len(whole.buyer)), 1)
        return Round(knowledge, suppliers, share(suppliers, whole.suppliers), edge_share, spend)


def real_ratio(ledger: Ledger, stated: float) -> float:
    """Return the bands that a finished file's amounts are really in, where those are finer than stated."""
    sizes = np.unique(abs(graphs.amounts(ledger)))
    steps = np.diff(np.log(sizes[sizes > 0]))
    if not len(steps):
        return stated
    ratio = float(np.exp(np.median(steps)))
    if ratio > 0.95 * stated:
        return stated
    return round(ratio, 2) if ledger.amount_estimated else 1


def structural_sets(graph: Graph) -> pd.DataFrame:
    """Return `Interpretation.sets` for an adversary who can't name the buyers.

    One who can gains nothing from these rounds: both follow from the set of buyers.
    """
    first = first_of_each(graph.buyer_set)
    sets = graph.matrix[first]
    twins = np.bincount(graph.buyer_set)
    chunks = np.array_split(np.arange(len(first)), 1 + len(first) ** 2 // 20_000_000)
    overlap = np.concatenate([(sets[chunk] @ sets.T).astype(bool) @ twins for chunk in chunks])[graph.buyer_set] - 1
    # Buyers are the negative nodes.
    network = nx.Graph(zip(graph.supplier.tolist(), (-1 - graph.buyer).tolist(), strict=True))
    core = pd.Series(nx.core_number(network)).reindex(range(graph.suppliers)).to_numpy()
    by_overlap = class_ids(graph.degree, overlap)
    return _sizes(graph, {"overlap": by_overlap, "core": class_ids(by_overlap, core)})


def _sizes(graph: Graph, rounds: dict[str, Array]) -> pd.DataFrame:
    """Return how many real suppliers share each node's fingerprint in each round, and 0 for the pool."""
    sizes = {name: class_sizes(np.where(graph.real, ids + 1, 0)) * graph.real for name, ids in rounds.items()}
    return pd.DataFrame(sizes)
