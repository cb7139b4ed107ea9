"""Attacks that need less than a whole set of buyers: a press release, and a planted supplier."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import combinations
from operator import and_

import numpy as np
import pandas as pd

from riskcore.core import spelling
from riskcore.core.errors import InputError
from riskcore.core.stats import Array, counted, first_of_each, listed
from riskcore.kinds.ledger.graph import Graph

MOST_KNOWN = 5
SUBSETS = 100  # a supplier with more ways to name j buyers is tried on this many, at random


def supplying(graph: Graph, names: Sequence[str]) -> Array:
    """Return the real suppliers of at least these buyers. The pool is nobody in particular, so it is not among them."""
    buyers = spelling.locate(pd.Index(names), graph.buyer_names)
    if (buyers < 0).any():
        raise InputError(
            f"'{names[int(buyers.argmin())]}' is not a buyer here. Choose from: {listed(graph.buyer_names)}."
        )
    return np.unique(graph.origin[(graph.matrix[:, buyers].sum(axis=1) == len(buyers)) & graph.real])


def pinned(graph: Graph, rng: np.random.Generator, most: int = MOST_KNOWN) -> Array:
    """Return, for j = 1 to `most` and each node, the chance that j of its buyers, named at random, fit no other.

    A supplier with fewer than j buyers has them all named. Any that the pool also serves could be in the pool.
    """
    first = first_of_each(graph.buyer_set)
    twins = np.bincount(graph.buyer_set)
    columns = graph.matrix[first].tocsc()
    # One integer per buyer, of unlimited length, with a bit for each distinct set that holds the buyer.
    # The sets that hold several buyers are then the `and` of their integers.
    holders = [sum(1 << row for row in rows.tolist()) for rows in np.split(columns.indices, columns.indptr[1:-1])]
    chance = np.zeros((most, graph.suppliers))
    for node in first[(twins == 1) & graph.real[first]]:
        held = [holders[buyer] for buyer in graph.buyers_of(node)]
        if reduce(and_, held).bit_count() > 1:
            continue
        for j in range(1, most + 1):
            fits = [reduce(and_, named).bit_count() == 1 for named in _subsets(held, min(j, len(held)), rng)]
            chance[j - 1, node] = sum(fits) / len(fits)
    return chance


def _subsets(items: list[int], size: int, rng: np.random.Generator) -> Iterable[Sequence[int]]:
    """Return all subsets of this size or, if they are too many, a random sample."""
    if math.comb(len(items), size) <= SUBSETS:
        return combinations(items, size)
    return ([items[i] for i in row] for row in rng.random((SUBSETS, len(items))).argpartition(size)[:, :size].tolist())


def pinned_shares(graph: Graph, source: Graph, rng: np.random.Generator) -> pd.DataFrame:
    """Return the shares of suppliers and of spend that a press release naming 1 to 5 buyers would give away."""
    chance = pinned(graph, rng)
    return pd.DataFrame(
        {
            "buyers_named": np.arange(MOST_KNOWN) + 1,
            "supplier_share": np.minimum(chance.sum(axis=1) / source.suppliers, 1),
            "spend_share": chance @ graph.spend / max(source.spend.sum(), 1e-300),
        }
    )


@dataclass(frozen=True)
class Planted:
    """A supplier set up by the adversary, which sends one invoice to each of some buyers and then looks for itself.

    `invoices` to the right `buyers` are enough, and `blind_invoices` to any buyers work 19 times in 20. With
    `unnamed_invoices`, its degree alone gives it away and names its buyers as a group. None where no number works.
    """

    invoices: int | None
    buyers: tuple[str, ...]
    blind_invoices: int | None
    unnamed_invoices: int | None
    accomplices: int

    def in_words(self) -> str:
        if self.invoices is None:
            return "Every set of buyers is taken, so a planted supplier can't find itself by its buyers alone."
        words = [f"It finds itself with {counted(self.invoices, 'invoice')}, to {listed(self.buyers)}."]
        if self.blind_invoices:
            words.append(f"With {self.blind_invoices} invoices to any buyers it does so 19 times in 20.")
        if self.unnamed_invoices:
            words.append(f"With {self.unnamed_invoices}, it stands out even if buyers have pseudonyms, and names them.")
        if self.accomplices:
            words.append(f"To get past the threshold it needs {counted(self.accomplices, 'accomplice')}.")
        return " ".join([*words, "If amounts are exact, one odd amount is enough."])


def plant(graph: Graph, k: int = 1) -> Planted:
    """Return what it takes for a planted supplier to find itself.

    `graph` is the ledger before the threshold. To get past k it takes k - 1 accomplices with the same set.
    """
    first = first_of_each(graph.buyer_set)
    taken = {tuple(graph.buyers_of(n).tolist()) for n in first[graph.real[first]]}
    per_size = Counter(map(len, taken))
    sizes = range(1, graph.buyers + 1)
    size = next((j for j in sizes if per_size[j] < math.comb(graph.buyers, j)), None)
    free: tuple[int, ...] = ()
    if size:  # at most one more set is looked at than there are suppliers
        free = next(buyers for buyers in combinations(range(graph.buyers), size) if buyers not in taken)
    return Planted(
        invoices=size,
        buyers=tuple(graph.buyer_names[list(free)]),
        blind_invoices=next((j for j in sizes if 20 * per_size[j] <= math.comb(graph.buyers, j)), None),
        unnamed_invoices=next((j for j in sizes if not per_size[j]), None),
        accomplices=k - 1,
    )
