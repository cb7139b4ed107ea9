"""Several releases of one ledger. Each has its own pseudonyms, but a supplier's payments look alike in all of them."""

from collections.abc import Sequence
from itertools import combinations, pairwise

import numpy as np
import pandas as pd
from scipy import sparse

from riskcore.attacks.risk import NAMES
from riskcore.attacks.suppliers.figures import WITHIN, SupplierFigures
from riskcore.attacks.suppliers.fingerprints import MORE_CONTRACTS, Interpretation
from riskcore.attacks.suppliers.wording import KNOWING
from riskcore.core.stats import Array, class_ids, class_sizes, percent
from riskcore.core.verdict import Line
from riskcore.kinds.ledger import graph as graphs
from riskcore.kinds.ledger.firms import firm_numbers

MOST_COMPARED = 20_000_000  # pairs of pseudonyms at a time


def lines_across(outcomes: Sequence[SupplierFigures]) -> list[Line]:
    """Return a line for each round, on the release that gives most away once pseudonyms are linked."""
    knowledge = outcomes[0].knowledge
    readings = [outcome.reading for outcome in outcomes]
    rounds = WITHIN[knowledge.facts.of_suppliers]
    lines = []
    for name, named in named_across(readings, rounds).items():
        share = max(reading.round_of(name, payments).weight for reading, payments in zip(readings, named, strict=True))
        measure = "spend" if readings[0].has_spend else "suppliers"
        sentence = "Suppliers' pseudonyms can be linked by their payments. "
        sentence += f"Knowing {KNOWING[name]} then picks out {percent(share)} of one release's {measure}."
        lines.append(Line(NAMES["picked_out"], share, knowledge.budget.spend_share, sentence))
    return lines


def named_across(readings: Sequence[Interpretation], rounds: Sequence[str]) -> dict[str, list[Array]]:
    """Return, for each round and release, the payments that are named, in it alone or with the help of any other.

    A supplier is named if its two pseudonyms are linked, and no other linked pair fits what is known of it in both.
    """
    named = {name: [reading.exposed_in(name).copy() for reading in readings] for name in rounds}
    names = [reading.seen.names[reading.seen.graph.origin] for reading in readings]
    firms = np.split(firm_numbers(names[0].append(names[1:])), np.cumsum(list(map(len, names))))
    profiles = _profiles(readings)
    for both in combinations(range(len(readings)), 2):
        ends = list(zip(both, _links(*(profiles[release] for release in both)), strict=True))
        right = np.equal(*(firms[release][nodes] for release, nodes in ends))
        if not right.any():
            continue
        for name in rounds:
            alone = right & _alone([(readings[release], nodes) for release, nodes in ends], name)
            for release, nodes in ends:
                named[name][release] |= np.isin(readings[release].seen.graph.node, nodes[alone])
    return named


def _profiles(readings: Sequence[Interpretation]) -> list[sparse.csr_array]:
    """Return each release's pseudonyms as rows of traits: buyers, their categories, bands there, and contracts.

    Rare traits weigh more.
    """

    def published(reading: Interpretation) -> pd.DataFrame:
        ledger = reading.seen.ledger
        grain = reading.published
        columns = {"buyer": ledger.buyers, "category": "" if ledger.categories is None else ledger.categories}
        columns["band"] = graphs.band(graphs.amounts(ledger), grain.band_ratio)
        return pd.DataFrame(columns | {"period": np.floor(ledger.month / graphs.MONTHS[grain.period])})

    seen_graphs = [reading.seen.graph for reading in readings]
    starts = np.cumsum([0, *(graph.suppliers for graph in seen_graphs)])
    rows = pd.concat(map(published, readings))
    node = np.concatenate([graph.node + start for graph, start in zip(seen_graphs, starts, strict=False)])
    real = np.concatenate([graph.real[graph.node] for graph in seen_graphs])
    trait = np.zeros(len(rows), int)
    blocks = []
    for _, column in rows.items():
        trait = class_ids(trait, column.astype("str").str.casefold())
        blocks.append(sparse.csr_array((real[real], (node[real], trait[real])), (starts[-1], trait.max(initial=0) + 1)))
    held = sparse.hstack(blocks, "csr").astype(float)
    held.data = np.log1p(starts[-1] / np.bincount(held.indices)[held.indices])
    held.data /= np.repeat(np.sqrt(held.power(2).sum(axis=1)), np.diff(held.indptr))
    return [held[begin:end] for begin, end in pairwise(starts)]


def _links(these: sparse.csr_array, those: sparse.csr_array) -> Array:
    """Return the pseudonyms, as two rows, that are more like each other than like any other."""
    forth = _likest(these, those)
    back = _likest(those, these)
    mutual = np.flatnonzero(np.append(back, -1)[forth] == np.arange(len(forth)))
    return np.array([mutual, forth[mutual]])


def _likest(these: sparse.csr_array, those: sparse.csr_array) -> Array:
    """Return the row of `those` that is most like each of `these`, by cosine.

    -1 where none is alike, or several tie.
    """
    likest = np.full(these.shape[0], -1)
    step = 1 + MOST_COMPARED // (1 + those.shape[0])
    turned = those.T.tocsr()
    for first in range(0, len(likest), step):
        alike = (these[first : first + step] @ turned).tocoo()
        top = np.zeros(alike.shape[0])
        np.maximum.at(top, alike.row, alike.data)
        best = np.flatnonzero(alike.data > top[alike.row] - 1e-9)
        best = best[np.bincount(alike.row[best])[alike.row[best]] == 1]
        likest[first + alike.row[best]] = alike.col[best]
    return likest


def _alone(ends: Sequence[tuple[Interpretation, Array]], name: str) -> Array:
    """Return whether each linked pair is the only one with its two fingerprints and, in that round, one contract."""
    by_contract = name in ("contract", *MORE_CONTRACTS)
    pair = class_ids(*(reading.fingerprints["buyers" if by_contract else name][nodes] for reading, nodes in ends))
    alone = class_sizes(pair) == 1
    if not by_contract:
        return np.asarray(alone)
    for reading, nodes in ends:
        holder, contract = reading.held
        link = pd.Index(nodes).get_indexer(holder)
        contract = contract[link >= 0]
        link = link[link >= 0]
        alone[link[class_sizes(class_ids(pair[link], contract)) == 1]] = True
    return np.asarray(alone)
