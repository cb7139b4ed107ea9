"""Seed and extend (Narayanan and Shmatikov): grow a few named buyers into a match with a public graph."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from pydantic import Field
from scipy import sparse
from scipy.spatial.distance import cdist

from riskcore.core import errors, spelling
from riskcore.core.settings import Settings, Share
from riskcore.core.stats import Array, class_ids, first_of_each, share
from riskcore.core.table import codes
from riskcore.kinds.ledger.graph import Graph
from riskcore.kinds.ledger.table import Ledger

MOST_ROUNDS = 12
DECOY_SHARE = 0.5


class Extension(Settings):
    """The settings of the attack.

    `coverage` and `wrong_edges` shape a simulated public graph. `margin` is in standard deviations of the scores.
    """

    seeds: int = Field(default=5, ge=1)
    coverage: Share = 0.8
    wrong_edges: Share = 0.05
    margin: float = Field(default=0.2, ge=0)


@dataclass(frozen=True, eq=False)
class Public:
    """A graph of named suppliers by named buyers, and the release's real supplier and buyer for each (or -1)."""

    matrix: sparse.csr_array
    true_supplier: Array
    true_buyer: Array


def simulate_public(graph: Graph, how: Extension, rng: np.random.Generator) -> Public:
    """Return a public graph that has each edge with chance `coverage`, and a share of those at the wrong buyer."""
    kept = np.flatnonzero(rng.random(len(graph.buyer)) < how.coverage)
    buyer = np.where(rng.random(len(kept)) < how.wrong_edges, rng.choice(graph.buyer, len(kept)), graph.buyer[kept])
    return Public(_matrix(graph.supplier[kept], buyer, graph.matrix.shape), graph.origin, np.arange(graph.buyers))


def uploaded_public(public: Ledger, true_suppliers: pd.Index, true_buyers: pd.Index) -> Public:
    """Return an uploaded public graph. Its names serve only to seed the buyers and to score the result."""
    suppliers = public.suppliers.categories
    buyers = public.buyers.categories
    matrix = _matrix(codes(public.suppliers), codes(public.buyers), (len(suppliers), len(buyers)))
    return Public(matrix, spelling.locate(suppliers, true_suppliers), spelling.locate(buyers, true_buyers))


def _matrix(supplier: Array, buyer: Array, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(supplier), bool), (supplier, buyer)), shape=shape).astype(float)


def seed_and_extend(
    graph: Graph, source: Graph, public: Public, how: Extension, rng: np.random.Generator
) -> pd.DataFrame:
    """Return a row for each round, with the claims that stand after it.

    It starts from the public graph's best-connected buyers, and matches suppliers and buyers in turn.
    """
    errors.check_limit(
        graph.buyers * public.matrix.shape[1], 25_000_000, "pairs of buyers to compare", "Merge buyers first."
    )
    release_links = sparse.diags_array(graph.real.astype(float)) @ graph.matrix
    public_links = public.matrix
    true_buyer = np.append(graph.buyer_names.get_indexer(source.buyer_names), -1)[public.true_buyer]
    seeds = np.array(
        [b for b in np.argsort(-public_links.sum(axis=0), kind="stable") if true_buyer[b] >= 0][: how.seeds], int
    )
    if not len(seeds):
        raise errors.InputError(
            "The public graph names none of the ledger's buyers. Spell the buyers the same way in both."
        )
    supplier, buyer = public_links.nonzero()
    decoy = _matrix(supplier, rng.permutation(buyer), public_links.shape)
    buyers = np.array([seeds, true_buyer[seeds]])
    history = []
    for _ in range(MOST_ROUNDS):
        matched, fit = _match_suppliers(public_links, release_links, buyers, how.margin)
        _, decoy_fit = _match_suppliers(decoy, release_links, buyers, how.margin)
        suppliers = matched[:, _beyond_decoy(fit, decoy_fit)]
        added = _match_buyers(public_links, release_links, buyers, suppliers, how.margin)
        buyers = np.hstack([buyers, added])
        history.append((suppliers, buyers))
        if not added.size:
            break
    # A wrongly matched buyer can undo earlier claims. The adversary sees that, and stops at the best round.
    best = max(range(len(history)), key=lambda number: (history[number][0].shape[1], number))

    rows = []
    for number, (suppliers, buyers) in enumerate(history[: best + 1], 1):
        right = np.zeros(graph.suppliers, bool)
        claims = suppliers.shape[1]
        right[suppliers[1]] = graph.origin[suppliers[1]] == public.true_supplier[suppliers[0]]
        spend = share(graph.spend[right].sum(), source.spend.sum())
        scores = {"correct": right.sum(), "precision": right.sum() / claims if claims else None, "spend_share": spend}
        named = {"buyers_claimed": buyers.shape[1], "buyers_correct": (true_buyer[buyers[0]] == buyers[1]).sum()}
        if not (public.true_supplier >= 0).any():
            scores = dict.fromkeys(scores)
        rows.append({"round": number, "claimed": claims, **scores, **named})
    return pd.DataFrame(rows)


def _clear_best(scores: Array, margin: float) -> Array:
    """Return each row's best column if it clears the runner-up by `margin` standard deviations, or else -1."""
    padded = np.column_stack([scores, np.zeros(len(scores))])
    second, best = np.partition(padded, -2, axis=1)[:, -2:].T
    return np.where(best - second > np.maximum(margin * padded.std(axis=1), 1e-6), scores.argmax(axis=1), -1)


def _mutual(forward: Array, backward: Array) -> Array:
    """Return the pairs, as two rows, that choose each other."""
    rows = np.flatnonzero(forward >= 0)
    rows = rows[backward[forward[rows]] == rows]
    return np.array([rows, forward[rows]])


class _BuyerSets(NamedTuple):
    """A graph's suppliers, grouped by the matched buyers that they have and by how many others."""

    known: sparse.csr_array
    others: Array
    length: Array
    first: Array  # one supplier of each group
    alone: Array  # whether it is the only one


def _buyer_sets(matrix: sparse.csr_array, matched: Array, weight: Array, other_weight: float) -> _BuyerSets:
    known = matrix[:, matched].sorted_indices()
    others = matrix.sum(axis=1) - known.sum(axis=1)
    as_bytes = np.array([row.tobytes() for row in np.split(known.indices, known.indptr[1:-1])], object)
    group = class_ids(as_bytes, others)
    first = first_of_each(group)
    length = np.sqrt(np.maximum(known[first] @ weight + other_weight * others[first], 1e-9))
    return _BuyerSets(known[first], others[first], length, first, np.bincount(group) == 1)


def _match_suppliers(
    public_links: sparse.csr_array, release_links: sparse.csr_array, buyers: Array, margin: float
) -> tuple[Array, Array]:
    """Return pairs (public, release) of suppliers, and their fit.

    The fit is a cosine over the matched buyers, of which rare ones weigh more, and the number of other buyers.
    """
    if not release_links.nnz or not public_links.nnz:
        return np.zeros((2, 0), int), np.zeros(0)
    rarity = np.log1p(release_links.shape[0] / np.maximum(release_links.sum(axis=0), 1))
    weight = rarity[buyers[1]]
    other_weight = weight.min() / 2
    in_public = _buyer_sets(public_links, buyers[0], weight, other_weight)
    in_release = _buyer_sets(release_links, buyers[1], weight, other_weight)
    errors.check_limit(
        len(in_public.first) * len(in_release.first),
        4 * errors.MAX_GRAPH_CELLS,
        "pairs of buyer sets to compare",
        "Merge buyers first.",
    )

    def best_fits(these: _BuyerSets, those: _BuyerSets) -> tuple[Array, Array]:
        choice = np.full(len(these.first), -1)
        fit = np.zeros(len(these.first))
        rows = np.flatnonzero(these.alone & (np.diff(these.known.indptr) > 0))
        for chunk in filter(len, np.array_split(rows, 1 + len(rows) * len(those.first) // 4_000_000)):
            shared = (those.known @ (these.known[chunk].toarray() * weight).T).T
            shared = shared + other_weight * np.minimum.outer(these.others[chunk], those.others)
            scores = shared / np.outer(these.length[chunk], those.length)
            choice[chunk] = _clear_best(scores, margin)
            fit[chunk] = scores.max(axis=1)
        return np.where(np.append(those.alone, False)[choice], choice, -1), fit

    forward, fit = best_fits(in_public, in_release)
    backward, _ = best_fits(in_release, in_public)
    theirs, ours = _mutual(forward, backward)
    return np.array([in_public.first[theirs], in_release.first[ours]]), fit[theirs]


def _beyond_decoy(fit: Array, decoy_fit: Array) -> Array:
    """Mark the best-fitting claims, down to where a rewired public graph would yield half as many."""
    fit = np.round(fit, 9)
    decoy_fit = np.sort(np.round(decoy_fit, 9))
    as_good, by_luck = (len(among) - np.searchsorted(among, fit) for among in (np.sort(fit), decoy_fit))
    return np.asarray(fit >= fit[by_luck + 1 + np.sqrt(by_luck) <= DECOY_SHARE * as_good].min(initial=np.inf))


def _match_buyers(
    public_links: sparse.csr_array, release_links: sparse.csr_array, buyers: Array, suppliers: Array, margin: float
) -> Array:
    """Return new pairs (public, release) of buyers.

    Score open buyers by their matched suppliers, and by how many suppliers they share with each matched buyer.
    """
    unmatched = [
        np.setdiff1d(np.flatnonzero(matrix.sum(axis=0)), matched)
        for matrix, matched in zip((public_links, release_links), buyers, strict=True)
    ]
    if not all(map(len, unmatched)):
        return np.zeros((2, 0), int)
    coverage = min(public_links[:, buyers[0]].sum() / max(release_links[:, buyers[1]].sum(), 1), 1)
    profiles = []
    served = []
    for matrix, free, matched, claimed, scale in zip(
        (public_links, release_links), unmatched, buyers, suppliers, (1, coverage), strict=True
    ):
        shared = (matrix[:, free].T @ matrix[:, matched]).toarray()
        profiles.append(np.sqrt(np.column_stack([scale * matrix.sum(axis=0)[free], scale**2 * shared])))
        part = matrix[claimed][:, free]
        served.append(part / np.sqrt(part.sum(axis=0) + 1))
    # The square root of a count varies by about 1/2, so profiles further apart than that are different buyers.
    scores = np.exp(-2 * cdist(*profiles, "sqeuclidean") / profiles[0].shape[1]) + (served[0].T @ served[1]).toarray()
    scores[scores < 0.5] = 0
    theirs, ours = _mutual(_clear_best(scores, margin), _clear_best(scores.T, margin))
    return np.array([unmatched[0][theirs], unmatched[1][ours]])
