"""Questions that follow a ledger's verdict: one supplier, weaker adversaries, and every defence side by side."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, special

from riskcore.attacks.gate import finding
from riskcore.attacks.suppliers import extend, fingerprints, partial
from riskcore.attacks.suppliers.outcome import Suppliers
from riskcore.core import errors
from riskcore.core.cache import cached
from riskcore.core.stats import Array, class_ids, class_sizes, generator, share
from riskcore.kinds.ledger.controls import LedgerControls
from riskcore.kinds.ledger.graph import MONTHS, Graph, amounts, band, periods
from riskcore.kinds.ledger.release import firms


def examples(result: Suppliers) -> pd.Index:
    """The suppliers to walk through: first the exposed, and of those, large ones that have twins to begin with."""
    graph, whole = result.graph, result.whole
    exposed = np.bincount(graph.owner, result.reading.exposed[result.gated], whole.suppliers) > 0
    twins = (class_sizes(whole.degree) >= 10).astype(int) + (class_sizes(whole.buyer_set) > 1) * (whole.degree > 1)
    return result.reading.seen.names[np.lexsort((-whole.spend, -twins, ~exposed, ~whole.real))]


def number_of(result: Suppliers, name: str) -> int:
    """A supplier's number in the graph. Where spellings are merged, any of them finds the firm."""
    spelling, merged = (
        result.source.table.suppliers.categories.get_loc(name),
        result.whole.suppliers < len(firms(result.source)),
    )
    return int(firms(result.source)[spelling] if merged else spelling)


def one_supplier(result: Suppliers, supplier: int) -> pd.DataFrame:
    """For each round, how many pseudonyms fit as well as its rarest (0 if it has none), and whether it is `exposed`."""
    graph, reading = result.graph, result.reading
    payments = graph.owner == supplier
    nodes = np.unique(graph.node[payments])
    fitting = reading.sets.iloc[nodes[graph.real[nodes]]].min().fillna(0).astype(int)
    return pd.DataFrame(
        {"fitting": fitting, "exposed": {name: reading.exposed[name][payments].any() for name in fitting.index}}
    )


@cached
def structural_rounds(result: Suppliers) -> tuple[fingerprints.Round, ...]:
    sets = fingerprints.structural_sets(result.graph) if result.graph.suppliers else pd.DataFrame()
    return tuple(result.reading.round_of(name, (sets[name].to_numpy() == 1)[result.graph.node]) for name in sets)


@cached
def pinned(result: Suppliers) -> pd.DataFrame:
    return partial.pinned_shares(result.graph, result.whole, generator(result.knowledge.seed, 4))


def planted(result: Suppliers) -> partial.Planted:
    return partial.plant(
        _under(result, result.release.controls.replace(k=1, pseudonyms="supplier")).graph, result.release.controls.k
    )


@cached
def extended(result: Suppliers, how: extend.Extension) -> pd.DataFrame:
    rng, given = generator(result.knowledge.seed, 5), result.knowledge.side_table("public_graph")
    if given is None:
        public = extend.simulate_public(result.whole, how, rng)
    else:
        public = extend.uploaded_public(given, result.reading.seen.names, result.whole.buyer_names)
    return extend.seed_and_extend(result.graph, result.whole, public, how, rng)


def _under(result: Suppliers, chosen: LedgerControls) -> Suppliers:
    return result.under(chosen)


@cached
def defences(result: Suppliers) -> dict[str, LedgerControls]:
    """Each by name, at the bands and periods that are set. A threshold is tried at 2, and as set or else at 5."""
    k, third = _threshold(result), max(result.whole.buyers // 3, 1)
    plain = result.release.controls.replace(
        k=1, treatment="pool", keep_buyers=0, pseudonyms="supplier", k_covers="buyers"
    )
    options = {
        "No defence": plain,
        f"Column k-anonymity, k = {k}": _column_k(result, k)[0],
        "Yearly dates, 100× bands": plain.replace(period="year", band_ratio=100),
        "No categories": plain.replace(withhold_categories=True),
        f"Merge all but {third} buyers": plain.replace(keep_buyers=third),
    }
    for least in sorted({2, k}):
        deeper = plain.replace(k=least, k_covers=result.knowledge.facts.of_suppliers)
        options[f"Pool to k = {least}"] = plain.replace(k=least)
        options[f"Drop edges to k = {least}"] = plain.replace(k=least, treatment="drop-edges")
        if deeper.k_covers != "buyers":
            options[f"Pool to k = {least}, on all that is known"] = deeper
            options[f"Drop to k = {least}, on all that is known"] = deeper.replace(treatment="drop-edges")
    return options | {
        "A pseudonym per buyer": plain.replace(pseudonyms="buyer"),
        "A pseudonym per row": plain.replace(pseudonyms="row"),
        "Totals by buyer and category": plain.replace(pseudonyms="totals"),
    }


def _threshold(result: Suppliers) -> int:
    return result.release.controls.k if result.release.controls.k > 1 else 5


@cached
def compare_defences(result: Suppliers, epsilon: float) -> pd.DataFrame:
    """Every defence, attacked again: by the set of buyers, with rhythm and total, with a contract, by two buyers."""
    column_k, reached = _column_k(result, _threshold(result))
    rows: list[dict[str, Any]] = []
    for name, chosen in defences(result).items():
        one = _under(result, chosen)
        by_two = pinned(one)["spend_share"][1] if chosen.pseudonyms == "supplier" else one.rounds[1].weight
        holds = reached if chosen is column_k else one.k_check and one.k_check.holds
        exposed = {"exposed": one.rounds[1].weight, "exposed_fully": one.rounds[3].weight, "exposed_by_two": by_two}
        exposed |= {
            "exposed_by_contract": one.rounds[4].weight,
            "exposed_to_adversary": one.reading.rounds[one.gated].weight,
            "k_holds": holds,
        }
        rows.append({"defence": name, "verdict": finding(one).verdict, **exposed, **one.release.cost.figures})
    whole = result.whole
    found, kept, added = _randomised_response(whole, epsilon, generator(result.knowledge.seed, 6))
    spend, edges = share(whole.worth[kept].sum(), whole.worth.sum()), float(kept.mean())
    costs = {"spend_kept": spend, "spend_kept_exact": spend, "edges_kept": edges, "edges_kept_exact": edges}
    exposure = share(whole.spend[found].sum(), whole.spend.sum())
    exposed = {"exposed": exposure, "exposed_to_adversary": exposure if result.gated == "buyers" else None}
    rows.append({"defence": f"Randomised response, ε = {epsilon:g}", **exposed, **costs, "false_edges": added})
    return pd.DataFrame(rows)


@cached
def _column_k(result: Suppliers, k: int) -> tuple[LedgerControls, bool]:
    """Coarsen dates and amounts until k rows share each (period, band). The graph stays as it was."""
    ledger = result.source.table
    steps = [LedgerControls(period=period, band_ratio=ratio) for period in MONTHS for ratio in (10, 100, 0)]
    for chosen in sorted(steps, key=lambda step: not step.band_ratio):
        if class_sizes(class_ids(periods(ledger, chosen.period), band(amounts(ledger), chosen.band_ratio))).min() >= k:
            return chosen, True
    return chosen, False


def _randomised_response(graph: Graph, epsilon: float, rng: np.random.Generator) -> tuple[Array, Array, int]:
    """Flip every possible edge with chance 1 / (1 + e^ε), then look for each supplier by its true set.

    Gives the suppliers whose own noisy set is the one nearest to their true set, the true edges kept, and the
    number of false ones added. Suppliers with a twin can't be told from it, and are never counted.
    """
    cells = graph.suppliers * graph.buyers
    errors.check_limit(cells, errors.MAX_GRAPH_CELLS, "supplier and buyer pairs to randomise", "Merge buyers first.")
    flipped = rng.choice(cells, rng.binomial(cells, special.expit(-epsilon)), replace=False, shuffle=False)
    flips = sparse.csr_array((np.ones(len(flipped)), np.divmod(flipped, graph.buyers)), shape=graph.matrix.shape)
    noisy = abs(graph.matrix - flips).astype(np.float32)
    found, sizes = np.zeros(graph.suppliers, bool), noisy.sum(axis=1)
    alone = np.flatnonzero((class_sizes(graph.buyer_set) == 1) & graph.real)
    for chunk in np.array_split(alone, 1 + len(alone) * graph.suppliers // 10_000_000):
        closeness = 2 * (noisy @ graph.matrix[chunk].toarray().T.astype(np.float32)) - sizes[:, None]
        found[chunk] = (closeness >= closeness[chunk, np.arange(len(chunk))]).sum(axis=0) == 1
    kept = ~np.isin(graph.supplier * graph.buyers + graph.buyer, flipped)
    return found, kept, len(flipped) - int((~kept).sum())
