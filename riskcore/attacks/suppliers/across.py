"""Several releases of one ledger. Each has its own pseudonyms, but a supplier's payments look alike in all of them."""

from collections.abc import Sequence
from itertools import combinations, pairwise

import numpy as np
import pandas as pd
from scipy import sparse

from riskcore.attacks.suppliers.fingerprints import Reading
from riskcore.attacks.suppliers.outcome import KNOWING, WITHIN, Suppliers
from riskcore.core.stats import Array, class_ids, class_sizes, percent
from riskcore.core.verdict import Line
from riskcore.kinds.ledger import graph as graphs
from riskcore.kinds.ledger.firms import firm_numbers

MOST_COMPARED = 20_000_000  # pairs of pseudonyms at a time


def lines_across(outcomes: Sequence[Suppliers]) -> list[Line]:
    """For each of the adversary's rounds, the release that gives most away once pseudonyms are linked."""
    knowledge, readings = outcomes[0].knowledge, [one.reading for one in outcomes]
    rounds, lines = WITHIN[knowledge.facts.of_suppliers], []
    for name, named in named_across(readings, rounds).items():
        share = max(one.round_of(name, payments).weight for one, payments in zip(readings, named, strict=True))
        measure = "spend" if readings[0].has_spend else "suppliers"
        sentence = "Suppliers' pseudonyms can be linked by their payments. "
        sentence += f"Knowing {KNOWING[name]} then picks out {percent(share)} of one release's {measure}."
        lines.append(Line("Spend exposed", share, knowledge.budget.spend_share, sentence))
    return lines


def named_across(readings: Sequence[Reading], rounds: Sequence[str]) -> dict[str, list[Array]]:
    """For each round and release, the payments that are named, in it alone or with the help of any other.

    A supplier is named if its two pseudonyms are linked, and no other linked pair fits what is known of it in both.
    """
    named = {name: [one.exposed[name].copy() for one in readings] for name in rounds}
    names = [one.seen.names[one.seen.graph.origin] for one in readings]
    firms = np.split(firm_numbers(names[0].append(names[1:])), np.cumsum(list(map(len, names))))
    profiles = _profiles(readings)
    for both in combinations(range(len(readings)), 2):
        ends = list(zip(both, links(*(profiles[at] for at in both)), strict=True))
        right = np.equal(*(firms[at][nodes] for at, nodes in ends))
        for name in rounds if right.any() else ():
            alone = right & _alone([(readings[at], nodes) for at, nodes in ends], name)
            for at, nodes in ends:
                named[name][at] |= np.isin(readings[at].seen.graph.node, nodes[alone])
    return named


def _profiles(readings: Sequence[Reading]) -> list[sparse.csr_array]:
    """What each pseudonym has of buyers, of their categories, of bands there and of contracts. Rare ones weigh more."""

    def published(one: Reading) -> pd.DataFrame:
        ledger, grain = one.seen.ledger, one.published
        columns = {"buyer": ledger.buyers, "category": "" if ledger.categories is None else ledger.categories}
        columns["band"] = graphs.band(graphs.amounts(ledger), grain.band_ratio)
        return pd.DataFrame(columns | {"period": np.floor(ledger.month / graphs.MONTHS[grain.period])})

    each = [one.seen.graph for one in readings]
    starts, rows = np.cumsum([0, *(graph.suppliers for graph in each)]), pd.concat(map(published, readings))
    node = np.concatenate([graph.node + start for graph, start in zip(each, starts, strict=False)])
    real, trait, blocks = np.concatenate([graph.real[graph.node] for graph in each]), np.zeros(len(rows), int), []
    for _, column in rows.items():
        trait = class_ids(trait, column.astype("str").str.casefold())
        blocks.append(sparse.csr_array((real[real], (node[real], trait[real])), (starts[-1], trait.max(initial=0) + 1)))
    held = sparse.hstack(blocks, "csr").astype(float)
    held.data = np.log1p(starts[-1] / np.bincount(held.indices)[held.indices])
    held.data /= np.repeat(np.sqrt(held.power(2).sum(axis=1)), np.diff(held.indptr))
    return [held[begin:end] for begin, end in pairwise(starts)]


def links(these: sparse.csr_array, those: sparse.csr_array) -> Array:
    """The pseudonyms, as two rows, that are more like each other than like any other."""
    forth, back = _likest(these, those), _likest(those, these)
    mutual = np.flatnonzero(np.append(back, -1)[forth] == np.arange(len(forth)))
    return np.array([mutual, forth[mutual]])


def _likest(these: sparse.csr_array, those: sparse.csr_array) -> Array:
    """By cosine. It is -1 where none is alike, or several tie."""
    found, step, turned = np.full(these.shape[0], -1), 1 + MOST_COMPARED // (1 + those.shape[0]), those.T.tocsr()
    for first in range(0, len(found), step):
        alike = (these[first : first + step] @ turned).tocoo()
        top = np.zeros(alike.shape[0])
        np.maximum.at(top, alike.row, alike.data)
        best = np.flatnonzero(alike.data > top[alike.row] - 1e-9)
        best = best[np.bincount(alike.row[best])[alike.row[best]] == 1]
        found[first + alike.row[best]] = alike.col[best]
    return found


def _alone(ends: Sequence[tuple[Reading, Array]], name: str) -> Array:
    """Whether each linked pair is the only one with its two fingerprints and, in that round, with one contract."""
    pair = class_ids(*(one.fingerprints["buyers" if name == "contract" else name][nodes] for one, nodes in ends))
    alone = class_sizes(pair) == 1
    for one, nodes in ends if name == "contract" else ():
        link = pd.Index(nodes).get_indexer(one.held[0])
        link, contract = link[link >= 0], one.held[1][link >= 0]
        alone[link[class_sizes(class_ids(pair[link], contract)) == 1]] = True
    return np.asarray(alone)
