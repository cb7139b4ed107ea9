"""Seed and extend (Narayanan and Shmatikov): grow a few named buyers into a match with a public graph."""

from dataclasses import dataclass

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
    """`coverage` and `wrong_edges` shape a simulated public graph. `margin` is in standard deviations of the scores."""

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
    """Keep each edge with chance `coverage`, and send a share of those to the wrong buyer."""
    kept = np.flatnonzero(rng.random(len(graph.buyer)) < how.coverage)
    buyer = np.where(rng.random(len(kept)) < how.wrong_edges, rng.choice(graph.buyer, len(kept)), graph.buyer[kept])
    return Public(_matrix(graph.supplier[kept], buyer, graph.matrix.shape), graph.origin, np.arange(graph.buyers))


def uploaded_public(public: Ledger, true_suppliers: pd.Index, true_buyers: pd.Index) -> Public:
    """Names serve to seed the buyers and to score the result, and for nothing else."""
    suppliers, buyers = public.suppliers.categories, public.buyers.categories
    matrix = _matrix(codes(public.suppliers), codes(public.buyers), (len(suppliers), len(buyers)))
    return Public(matrix, spelling.locate(suppliers, true_suppliers), spelling.locate(buyers, true_buyers))


def _matrix(supplier: Array, buyer: Array, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(supplier), bool), (supplier, buyer)), shape=shape).astype(float)


def seed_and_extend(
    graph: Graph, source: Graph, public: Public, how: Extension, rng: np.random.Generator
) -> pd.DataFrame:
    """Start from the public graph's best-connected buyers, and match suppliers and buyers in turn.

    Each row has the claims that stand after a round.
    """
    errors.check_limit(
        graph.buyers * public.matrix.shape[1], 25_000_000, "pairs of buyers to compare", "Merge buyers first."
    )
    here, there = sparse.diags_array(graph.real.astype(float)) @ graph.matrix, public.matrix
    true_buyer = np.append(graph.buyer_names.get_indexer(source.buyer_names), -1)[public.true_buyer]
    seeds = np.array([b for b in np.argsort(-there.sum(axis=0), kind="stable") if true_buyer[b] >= 0][: how.seeds], int)
    if not len(seeds):
        raise errors.InputError(
            "The public graph names none of the ledger's buyers. Spell the buyers the same way in both."
        )
    supplier, buyer = there.nonzero()
    decoy = _matrix(supplier, rng.permutation(buyer), there.shape)
    buyers, history = np.array([seeds, true_buyer[seeds]]), []
    for _ in range(MOST_ROUNDS):
        matched, fit = _match_suppliers(there, here, buyers, how.margin)
        suppliers = matched[:, _beyond_decoy(fit, _match_suppliers(decoy, here, buyers, how.margin)[1])]
        added = _match_buyers(there, here, buyers, suppliers, how.margin)
        buyers = np.hstack([buyers, added])
        history.append((suppliers, buyers))
        if not added.size:
            break
    # A wrongly matched buyer can undo earlier claims. The adversary sees that, and stops at the best round.
    best = max(range(len(history)), key=lambda number: (history[number][0].shape[1], number))

    rows = []
    for number, (suppliers, buyers) in enumerate(history[: best + 1], 1):
        right, claims = np.zeros(graph.suppliers, bool), suppliers.shape[1]
        right[suppliers[1]] = graph.origin[suppliers[1]] == public.true_supplier[suppliers[0]]
        spend = share(graph.spend[right].sum(), source.spend.sum())
        scores = {"correct": right.sum(), "precision": right.sum() / claims if claims else None, "spend_share": spend}
        named = {"buyers_claimed": buyers.shape[1], "buyers_correct": (true_buyer[buyers[0]] == buyers[1]).sum()}
        scorable = (public.true_supplier >= 0).any()
        rows.append({"round": number, "claimed": claims, **(scores if scorable else dict.fromkeys(scores)), **named})
    return pd.DataFrame(rows)


def _clear_best(scores: Array, margin: float) -> Array:
    """Each row's best column if it clears the runner-up by `margin` standard deviations, or else -1."""
    padded = np.column_stack([scores, np.zeros(len(scores))])
    second, best = np.partition(padded, -2, axis=1)[:, -2:].T
    return np.where(best - second > np.maximum(margin * padded.std(axis=1), 1e-6), scores.argmax(axis=1), -1)


def _mutual(forward: Array, backward: Array) -> Array:
    rows = np.flatnonzero(forward >= 0)
    rows = rows[backward[forward[rows]] == rows]
    return np.array([rows, forward[rows]])


def _match_suppliers(
    there: sparse.csr_array, here: sparse.csr_array, buyers: Array, margin: float
) -> tuple[Array, Array]:
    """Pairs (public, release) and their fit: a cosine over matched buyers (rare ones weigh more) and other degree."""
    if not here.nnz or not there.nnz:
        return np.zeros((2, 0), int), np.zeros(0)
    rarity = np.log1p(here.shape[0] / np.maximum(here.sum(axis=0), 1))
    weight = rarity[buyers[1]]
    other_weight = weight.min() / 2
    sides = []
    for matrix, matched in zip((there, here), buyers, strict=True):
        known = matrix[:, matched].sorted_indices()
        rest = matrix.sum(axis=1) - known.sum(axis=1)
        kind = class_ids(np.array([row.tobytes() for row in np.split(known.indices, known.indptr[1:-1])], object), rest)
        first = first_of_each(kind)
        size = np.sqrt(np.maximum(known[first] @ weight + other_weight * rest[first], 1e-9))
        sides.append((known[first], rest[first], size, first, np.bincount(kind) == 1))
    errors.check_limit(
        len(sides[0][3]) * len(sides[1][3]),
        4 * errors.MAX_GRAPH_CELLS,
        "pairs of buyer sets to compare",
        "Merge buyers first.",
    )

    best, fits = [], []
    for (known, rest, size, _, alone), (other, other_rest, other_size, _, other_alone) in (sides, sides[::-1]):
        choice, fit, rows = (
            np.full(len(size), -1),
            np.zeros(len(size)),
            np.flatnonzero(alone & (np.diff(known.indptr) > 0)),
        )
        for chunk in filter(len, np.array_split(rows, 1 + len(rows) * len(other_size) // 4_000_000)):
            shared = (other @ (known[chunk].toarray() * weight).T).T
            scores = (shared + other_weight * np.minimum.outer(rest[chunk], other_rest)) / np.outer(
                size[chunk], other_size
            )
            choice[chunk], fit[chunk] = _clear_best(scores, margin), scores.max(axis=1)
        best.append(np.where(np.append(other_alone, False)[choice], choice, -1))
        fits.append(fit)
    theirs, ours = _mutual(*best)
    return np.array([sides[0][3][theirs], sides[1][3][ours]]), fits[0][theirs]


def _beyond_decoy(fit: Array, decoy_fit: Array) -> Array:
    """Keep the best-fitting claims, down to where a rewired public graph would yield half as many."""
    fit, decoy_fit = np.round(fit, 9), np.sort(np.round(decoy_fit, 9))
    as_good, by_luck = (len(among) - np.searchsorted(among, fit) for among in (np.sort(fit), decoy_fit))
    return np.asarray(fit >= fit[by_luck + 1 + np.sqrt(by_luck) <= DECOY_SHARE * as_good].min(initial=np.inf))


def _match_buyers(
    there: sparse.csr_array, here: sparse.csr_array, buyers: Array, suppliers: Array, margin: float
) -> Array:
    """Score open buyers by their matched suppliers, and by how many suppliers they share with each matched buyer."""
    open_ones = [
        np.setdiff1d(np.flatnonzero(m.sum(axis=0)), matched) for m, matched in zip((there, here), buyers, strict=True)
    ]
    if not all(map(len, open_ones)):
        return np.zeros((2, 0), int)
    coverage = min(there[:, buyers[0]].sum() / max(here[:, buyers[1]].sum(), 1), 1)
    profiles, served = [], []
    for matrix, free, matched, claimed, scale in zip(
        (there, here), open_ones, buyers, suppliers, (1, coverage), strict=True
    ):
        shared = (matrix[:, free].T @ matrix[:, matched]).toarray()
        profiles.append(np.sqrt(np.column_stack([scale * matrix.sum(axis=0)[free], scale**2 * shared])))
        part = matrix[claimed][:, free]
        served.append(part / np.sqrt(part.sum(axis=0) + 1))
    # The square root of a count varies by about 1/2, so profiles further apart than that are different buyers.
    scores = np.exp(-2 * cdist(*profiles, "sqeuclidean") / profiles[0].shape[1]) + (served[0].T @ served[1]).toarray()
    scores[scores < 0.5] = 0
    theirs, ours = _mutual(_clear_best(scores, margin), _clear_best(scores.T, margin))
    return np.array([open_ones[0][theirs], open_ones[1][ours]])
