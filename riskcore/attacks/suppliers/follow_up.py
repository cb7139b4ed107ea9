"""Questions that follow a ledger's verdict: one supplier, weaker adversaries, and every defence side by side."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse, special

from riskcore.attacks.gate import finding
from riskcore.attacks.suppliers import extend, fingerprints, partial
from riskcore.attacks.suppliers.figures import WITHIN
from riskcore.attacks.suppliers.outcome import UNKNOWN, Suppliers
from riskcore.attacks.variants import Variant, attacked
from riskcore.core import errors
from riskcore.core.cache import cached
from riskcore.core.stats import Array, class_ids, class_sizes, first_of_each, generator, share
from riskcore.kinds.ledger.controls import LedgerControls
from riskcore.kinds.ledger.graph import MONTHS, Graph, amounts, band, periods
from riskcore.kinds.ledger.release import firms

USUAL_K = 5


@dataclass(frozen=True)
class Supplier:
    """What a release shows of one supplier, and what each round of the attack makes of that."""

    payments: int  # in the source
    published: int
    pooled: int
    fitting: pd.Series  # by round: how many pseudonyms fit as well as its rarest, or 0 if it has none
    exposed_in: frozenset[str]  # rounds


def examples(result: Suppliers) -> pd.Index:
    """Return suppliers to walk through: first the exposed, and of those, large ones that have twins to begin with."""
    whole = result.whole
    exposed = np.bincount(result.graph.owner, result.reading.exposed_in(result.gated), whole.suppliers) > 0
    common_degree = class_sizes(whole.degree) >= 10
    shared_buyers = (class_sizes(whole.buyer_set) > 1) & (whole.degree > 1)
    twins = common_degree.astype(int) + shared_buyers
    return result.reading.seen.names[np.lexsort((-whole.spend, -twins, ~exposed, ~whole.real))]


def number_of(result: Suppliers, name: str) -> int:
    """Return a supplier's number in the graph. Where spellings are merged, any of them finds the firm."""
    spelling = result.source.table.suppliers.categories.get_loc(name)
    firm_of = firms(result.source)
    merged = result.whole.suppliers < len(firm_of)
    return int(firm_of[spelling] if merged else spelling)


def one_supplier(result: Suppliers, supplier: int) -> Supplier:
    graph = result.graph
    reading = result.reading
    payments = graph.owner == supplier
    nodes = np.unique(graph.node[payments])
    fitting = result.sets.iloc[nodes[graph.real[nodes]]].min().fillna(0).astype(int)
    return Supplier(
        payments=int((result.whole.node == supplier).sum()),
        published=int(payments.sum()),
        pooled=int((~graph.real[graph.node[payments]]).sum()),
        fitting=fitting,
        exposed_in=frozenset(name for name in fitting.index if reading.exposed_in(name)[payments].any()),
    )


def is_exposed(result: Suppliers, supplier: Supplier) -> bool:
    """Return whether any round that the adversary can play picks it out."""
    return not supplier.exposed_in.isdisjoint(WITHIN[result.gated])


def twins(result: Suppliers) -> pd.DataFrame:
    """Return the groups of pseudonyms that share their buyers and their fate, the largest spend first.

    Each has a `node` that stands for it, its number of `members` and `spend`, and whether it is `exposed`.
    """
    graph = result.graph
    exposed = result.falls(result.gated)
    group = class_ids(graph.buyer_set, exposed)
    node = first_of_each(group)
    groups = {"node": node, "members": np.bincount(group), "spend": np.bincount(group, graph.spend)}
    return pd.DataFrame(groups | {"exposed": exposed[node]}).sort_values("spend", ascending=False, kind="stable")


def buyer_ranks(result: Suppliers) -> pd.Series:
    """Return each buyer's rank in spend, from 1, by its name."""
    whole = result.whole
    spend = pd.Series(np.bincount(whole.buyer, whole.worth, whole.buyers), whole.buyer_names)
    return spend.rank(method="first", ascending=False)


def unattacked_columns(result: Suppliers) -> list[str]:
    """Return the published dates, amounts and categories that this adversary does not use."""
    part = result.source.parts[0]
    published = result.release.published_columns(part)
    return [name for name, role in published.items() if role in UNKNOWN["buyers"] and name not in result.columns(part)]


@cached
def structural_rounds(result: Suppliers) -> tuple[fingerprints.Round, ...]:
    """Return the rounds of an adversary who knows the graph's shape around a supplier, but can't name the buyers."""
    sets = fingerprints.structural_sets(result.graph) if result.graph.suppliers else pd.DataFrame()
    return tuple(result.reading.round_of(name, (sets[name].to_numpy() == 1)[result.graph.node]) for name in sets)


@cached
def pinned(result: Suppliers) -> pd.DataFrame:
    """Return what is picked out by an adversary who knows only a few of each supplier's buyers."""
    return partial.pinned_shares(result.graph, result.whole, generator(result.knowledge.seed, 4))


def planted(result: Suppliers) -> partial.Planted:
    """Return what an adversary needs to find a supplier that they set up themselves."""
    controls = result.release.controls
    untreated = result.under(controls.replace(k=1, pseudonyms="supplier"))
    return partial.plant(untreated.graph, controls.k)


@cached
def extended(result: Suppliers, how: extend.Extension) -> pd.DataFrame:
    """Return the rounds of an adversary who can name a few buyers, and matches outward along public links."""
    rng = generator(result.knowledge.seed, 5)
    given = result.knowledge.side_table("public_graph")
    if given is None:
        public = extend.simulate_public(result.whole, how, rng)
    else:
        public = extend.uploaded_public(given, result.reading.seen.names, result.whole.buyer_names)
    return extend.seed_and_extend(result.graph, result.whole, public, how, rng)


@cached
def defences(result: Suppliers) -> list[Variant]:
    """Return every defence, at the bands and periods that are set. A threshold is tried at 2, and as set or at 5."""
    k = _threshold(result)
    third = max(result.whole.buyers // 3, 1)
    plain = result.release.controls.replace(
        k=1, treatment="pool", keep_buyers=0, pseudonyms="supplier", k_covers="buyers"
    )
    column_k, _ = _column_k(result, k)
    variants = [
        Variant("No defence", plain),
        Variant(f"Column k-anonymity, k = {k}", column_k),
        Variant("Yearly dates, 100× bands", plain.replace(period="year", band_ratio=100)),
        Variant("No categories", plain.replace(withhold_categories=True)),
        Variant(f"Merge all but {third} buyers", plain.replace(keep_buyers=third)),
    ]
    known = result.knowledge.facts.fingerprint
    for least in sorted({2, k}):
        pooled = plain.replace(k=least)
        dropped = pooled.replace(treatment="drop-edges")
        variants.append(Variant(f"Pool to k = {least}", pooled))
        variants.append(Variant(f"Drop edges to k = {least}", dropped))
        if known != "buyers":
            variants.append(Variant(f"Pool to k = {least}, on all that is known", pooled.replace(k_covers=known)))
            variants.append(Variant(f"Drop to k = {least}, on all that is known", dropped.replace(k_covers=known)))
    return [
        *variants,
        Variant("A pseudonym per buyer", plain.replace(pseudonyms="buyer")),
        Variant("A pseudonym per row", plain.replace(pseudonyms="row")),
        Variant("Totals by buyer and category", plain.replace(pseudonyms="totals")),
    ]


def _threshold(result: Suppliers) -> int:
    return result.release.controls.k if result.release.controls.k > 1 else USUAL_K


@cached
def compare_defences(result: Suppliers, epsilon: float) -> pd.DataFrame:
    """Return each of the `defences` and then randomised response, with their cost and what each adversary exposes."""
    column_k, column_k_reached = _column_k(result, _threshold(result))

    def figures(variant: Variant, outcome: Suppliers) -> dict[str, object]:
        _, by_buyers, _, by_rhythm_and_total, by_contract = outcome.rounds
        is_linked = outcome.release.controls.pseudonyms == "supplier"
        return {
            "defence": variant.name,
            "verdict": finding(outcome).verdict,
            "exposed": by_buyers.weight,
            "exposed_fully": by_rhythm_and_total.weight,
            "exposed_by_two": pinned(outcome)["spend_share"][1] if is_linked else by_buyers.weight,
            "exposed_by_contract": by_contract.weight,
            "exposed_to_adversary": outcome.reading.round(outcome.gated).weight,
            "k_holds": column_k_reached if variant.controls is column_k else _k_holds(outcome),
            **outcome.release.cost.figures,
        }

    rows = [figures(variant, outcome) for variant, outcome in attacked(result, defences(result))]
    return pd.DataFrame([*rows, _under_randomised_response(result, epsilon)])


def _k_holds(outcome: Suppliers) -> bool | None:
    return outcome.k_check.holds if outcome.k_check else None


@cached
def _column_k(result: Suppliers, k: int) -> tuple[LedgerControls, bool]:
    """Return the dates and amounts at which k rows share each period and band, and whether any are that coarse.

    The graph stays as it was.
    """
    ledger = result.source.table
    steps = [LedgerControls(period=period, band_ratio=ratio) for period in MONTHS for ratio in (10, 100, 0)]
    for controls in sorted(steps, key=lambda step: not step.band_ratio):
        classes = class_ids(periods(ledger, controls.period), band(amounts(ledger), controls.band_ratio))
        if class_sizes(classes).min() >= k:
            return controls, True
    return controls, False


def _under_randomised_response(result: Suppliers, epsilon: float) -> dict[str, object]:
    whole = result.whole
    exposed, kept, false_edges = _randomised_response(whole, epsilon, generator(result.knowledge.seed, 6))
    spend_exposed = share(whole.spend[exposed].sum(), whole.spend.sum())
    spend_kept = share(whole.worth[kept].sum(), whole.worth.sum())
    edges_kept = float(kept.mean())
    return {
        "defence": f"Randomised response, ε = {epsilon:g}",
        "exposed": spend_exposed,
        "exposed_to_adversary": spend_exposed if result.gated == "buyers" else None,
        "spend_kept": spend_kept,
        "spend_kept_exact": spend_kept,
        "edges_kept": edges_kept,
        "edges_kept_exact": edges_kept,
        "false_edges": false_edges,
    }


def _randomised_response(graph: Graph, epsilon: float, rng: np.random.Generator) -> tuple[Array, Array, int]:
    """Flip every possible edge with chance 1 / (1 + e^ε), then look for each supplier by its true set.

    Return the suppliers whose own noisy set is the one nearest to their true set, the true edges kept, and the
    number of false ones added. Suppliers with a twin can't be told from it, and are never counted.
    """
    cells = graph.suppliers * graph.buyers
    errors.check_limit(cells, errors.MAX_GRAPH_CELLS, "supplier and buyer pairs to randomise", "Merge buyers first.")
    flipped = rng.choice(cells, rng.binomial(cells, special.expit(-epsilon)), replace=False, shuffle=False)
    flips = sparse.csr_array((np.ones(len(flipped)), np.divmod(flipped, graph.buyers)), shape=graph.matrix.shape)
    noisy = abs(graph.matrix - flips).astype(np.float32)
    sizes = noisy.sum(axis=1)
    exposed = np.zeros(graph.suppliers, bool)
    alone = np.flatnonzero((class_sizes(graph.buyer_set) == 1) & graph.real)
    for chunk in np.array_split(alone, 1 + len(alone) * graph.suppliers // 10_000_000):
        closeness = 2 * (noisy @ graph.matrix[chunk].toarray().T.astype(np.float32)) - sizes[:, None]
        exposed[chunk] = (closeness >= closeness[chunk, np.arange(len(chunk))]).sum(axis=0) == 1
    kept = ~np.isin(graph.supplier * graph.buyers + graph.buyer, flipped)
    return exposed, kept, len(flipped) - int((~kept).sum())
