"""One ledger, attacked under any setting of its defences."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from riskcore.memo import Memo, remembered
from riskcore.settings import LedgerControls
from riskcore.stats import class_ids, class_sizes, counted, generator, percent
from riskcore.suppliers import defences, extend, fingerprints, partial, zipf
from riskcore.suppliers.defences import Defended, KCheck
from riskcore.suppliers.fingerprints import Round
from riskcore.suppliers.graph import MONTHS, Graph, graph_of
from riskcore.tables import Ledger, codes
from riskcore.verdict import Finding, Verdict, conclude


@dataclass(frozen=True, eq=False)
class Suppliers:
    """One published form of the ledger. `sets` has each of its nodes' anonymity set in each round."""

    ledger: Ledger
    chosen: LedgerControls
    defended: Defended
    graph: Graph
    sets: pd.DataFrame
    rounds: tuple[Round, ...]
    budget: float
    what_if: bool

    @property
    def exposed_share(self) -> float:
        """The gated figure."""
        return self.rounds[1].weight

    @cached_property
    def cost(self) -> dict[str, float]:
        kept, exact = self.defended.edge >= 0, self.defended.exact
        return {
            "spend_kept": self.defended.spend_share(kept),
            "spend_kept_exact": self.defended.spend_share(exact),
            "edges_kept": float(kept.mean()),
            "edges_kept_exact": float(exact.mean()),
        }

    @cached_property
    def k_check(self) -> KCheck | None:
        return defences.check_k(self.defended, self.chosen.k) if self.chosen.k > 1 else None

    @cached_property
    def finding(self) -> Finding:
        found, measure = self.rounds[1], "spend" if self.rounds[1].spend_share is not None else "all suppliers"
        verdict: Verdict = "fail" if self.exposed_share > self.budget else "pass"
        reason = (
            f"Knowing who their buyers are picks out {counted(found.unique_suppliers, 'supplier')}: "
            f"{percent(self.exposed_share)} of {measure}."
        )
        doubts, notes, check = list(self.ledger.intake.doubts), list(self.ledger.intake.notes), self.k_check
        if check and not check.holds:
            doubts.append(
                f"The defence does not reach k = {check.k}: the ledger has too few suppliers. Lower the threshold."
            )
        if check and check.thin_pool_buyers:
            notes.append(
                f"At {counted(check.thin_pool_buyers, 'buyer')}, fewer than {check.k} suppliers stand behind 'other'."
            )
        if verdict == "pass" and self.rounds[-1].weight > self.budget:
            notes.append(
                f"Left open: with payment rhythm and the band of the total as well, {percent(self.rounds[-1].weight)} of {measure} is exposed."
            )
        if self.defended.source.pool >= 0:
            notes.append("The supplier 'other' is taken for a pool of many. How many can't be checked from this file.")
        if self.ledger.amount is None:
            notes.append("The ledger has no amounts, so the budget applies to the share of suppliers.")
        elif found.spend_share is None:
            notes.append(
                "No supplier has a positive total, so the budget applies to the share of suppliers. Are payments negative?"
            )
        elif self.ledger.amount_estimated:
            notes.append("Spend is an estimate, from the middle of each amount's band.")
        if self.defended.source.buyers == 1:
            notes.append("There is only one buyer, so the set of buyers tells nobody apart. Look at the later rounds.")
        kept = self.cost["spend_kept"] if self.cost["spend_kept_exact"] or self.chosen.pseudonyms != "supplier" else 0
        if verdict == "pass" and 0 < self.cost["spend_kept_exact"] < 0.5 <= kept:
            notes.append(
                f"Only {percent(self.cost['spend_kept_exact'])} of {measure} keeps its own supplier and buyer."
            )
        return conclude(verdict, reason, what_if=self.what_if, kept=kept, doubts=doubts, warnings=notes)

    def table(self) -> pd.DataFrame:
        """The published suppliers, largest first, with the round in which each falls and the spend exposed so far."""
        graph, alone = self.graph, self.sets == 1
        table = self.sets.assign(
            supplier=graph.origin,
            buyer_count=graph.degree,
            spend=graph.spend,
            falls=alone.idxmax(axis=1).where(alone.any(axis=1)),
        )[graph.real].sort_values("spend", ascending=False, kind="stable")
        whole = max(self.defended.source.spend.sum(), 1e-300)
        return table.assign(
            spend_so_far=table["spend"].cumsum() / whole,
            exposed_so_far=(table["spend"] * (table["buyers"] == 1)).cumsum() / whole,
        )

    def figures(self) -> dict[str, Any]:
        source, check = self.defended.source, self.k_check
        return {
            "payments": len(self.ledger),
            "suppliers": source.suppliers,
            "buyers": source.buyers,
            "edges": len(source.supplier),
            "total_amount": None if self.ledger.amount is None else round(float(self.ledger.amount.sum()), 2),
            "spend_estimated": self.ledger.amount_estimated,
            "budget": self.budget,
            "rounds": [vars(found) for found in self.rounds],
            "k_check": None if check is None else {**vars(check), "holds": check.holds},
            "cost": self.cost,
        }


class LedgerStudy:
    def __init__(
        self,
        ledger: Ledger,
        *,
        apply: bool,
        seed: int | None = 0,
        public: Ledger | None = None,
        memo: Memo | None = None,
    ) -> None:
        self.ledger, self.apply, self.seed, self.public, self.memo = ledger, apply, seed, public, memo or Memo()
        self.source, self.edge_of_row = graph_of(ledger)
        self.has_amounts = ledger.amount is not None and bool(self.source.spend.any())

    @remembered
    def _defended(self, chosen: LedgerControls) -> tuple[Defended, Graph]:
        """The defence, and the graph that the adversary sees."""
        defended = defences.defend(self.source, chosen)
        graph = defended.graph
        if chosen.pseudonyms == "row":
            rows, row_edge = graph_of(self.ledger, per_row=True)
            edge = defended.edge[self.edge_of_row[np.argsort(row_edge)]]
            node = np.where(np.append(graph.real[graph.supplier], True)[edge], rows.supplier, rows.suppliers)
            buyer = np.append(graph.buyer, 0)[edge]
            graph, _ = rows.regrouped(
                np.where(edge < 0, -1, node), buyer, np.append(rows.origin, -1), graph.buyer_names, rows.suppliers
            )
        return defended, graph

    @remembered
    def assess(self, chosen: LedgerControls, budget: float) -> Suppliers:
        reshaping = chosen.but(period="month", band_ratio=10)
        defended, graph = self._defended(reshaping)
        if chosen.pseudonyms == "totals":
            graph, sets = self._totals(reshaping)
        else:
            sets = fingerprints.anonymity_sets(graph, chosen.period, chosen.band_ratio)
        what_if = (
            self.apply
            or reshaping.but(treatment="pool") != LedgerControls()
            or chosen.period == "none"
            or not chosen.band_ratio
        )
        return Suppliers(self.ledger, chosen, defended, graph, sets, self._rounds(sets, graph), budget, what_if)

    @remembered
    def _totals(self, chosen: LedgerControls) -> tuple[Graph, pd.DataFrame]:
        """A total by buyer and category gives away a supplier who is alone in it, to anyone who knows that."""
        defended, _ = self._defended(chosen)
        rows, _ = graph_of(self.ledger, per_row=True)
        edge = defended.edge[self.edge_of_row]
        category = np.zeros(len(edge), int) if self.ledger.categories is None else codes(self.ledger.categories)
        cell = class_ids(np.append(defended.graph.buyer, -1)[edge], category)
        node = np.where(edge < 0, -1, class_ids(cell, rows.origin))
        origin, sizes = np.zeros((2, node.max() + 1), int)
        origin[node[node >= 0]], sizes[node[node >= 0]] = (
            rows.origin[node >= 0],
            class_sizes(cell, rows.origin)[node >= 0],
        )
        graph, _ = rows.regrouped(
            node, np.append(defended.graph.buyer, 0)[edge], origin, defended.graph.buyer_names, -1
        )
        sizes = sizes[np.unique(node[node >= 0])]
        return graph, pd.DataFrame({"degree": graph.suppliers, "buyers": sizes, "rhythm": sizes, "amount": sizes})

    def _rounds(self, sets: pd.DataFrame, graph: Graph) -> tuple[Round, ...]:
        return tuple(
            fingerprints.shares(name, size.to_numpy() == 1, graph, self.source, self.has_amounts)
            for name, size in sets.items()
        )

    @remembered
    def structural_rounds(self, chosen: LedgerControls) -> tuple[Round, ...]:
        graph = self.assess(chosen, 1).graph
        return self._rounds(fingerprints.structural_sets(graph), graph) if graph.suppliers else ()

    @remembered
    def pinned(self, chosen: LedgerControls) -> pd.DataFrame:
        return partial.pinned_shares(self.assess(chosen, 1).graph, self.source, generator(self.seed, 4))

    @remembered
    def zipf_fit(self) -> zipf.ZipfFit | None:
        return zipf.fit_zipf(self.source) if self.source.real.any() else None

    @remembered
    def planted(self, chosen: LedgerControls) -> partial.Planted:
        return partial.plant(self.assess(chosen.but(k=1, pseudonyms="supplier"), 1).graph, chosen.k)

    @remembered
    def extended(self, chosen: LedgerControls, how: extend.Extension) -> extend.Extended:
        rng = generator(self.seed, 5)
        public = (
            extend.simulate_public(self.source, how, rng)
            if self.public is None
            else extend.uploaded_public(self.public, self.ledger)
        )
        return extend.seed_and_extend(self.assess(chosen, 1).graph, self.source, public, how, rng)

    @remembered
    def defences(self, k: int, epsilon: float) -> pd.DataFrame:
        """Every defence, attacked again: by the set of buyers, by the whole fingerprint, and by two named buyers."""
        plain, third = LedgerControls(), max(self.source.buyers // 3, 1)
        options = {
            "No defence": plain,
            "Yearly dates, 100× bands": plain.but(period="year", band_ratio=100),
            f"Merge all but {third} buyers": plain.but(keep_buyers=third),
            f"Pool to k = {k}": plain.but(k=k),
            f"Drop edges to k = {k}": plain.but(k=k, treatment="drop-edges"),
            "A pseudonym per buyer": plain.but(pseudonyms="buyer"),
            "A pseudonym per row": plain.but(pseudonyms="row"),
            "Totals by buyer and category": plain.but(pseudonyms="totals"),
        }
        rows = []
        for name, chosen in options.items():
            result = self.assess(chosen, 1)
            two = result.exposed_share if chosen.pseudonyms != "supplier" else self.pinned(chosen)["spend_share"][1]
            check = None if result.k_check is None else result.k_check.holds
            rows.append(
                {
                    "defence": name,
                    "exposed": result.exposed_share,
                    "exposed_fully": result.rounds[-1].weight,
                    "exposed_by_two": two,
                    **result.cost,
                    "k_holds": check,
                }
            )
        rows.insert(1, self._column_k(k, rows[0]))
        found, kept, added = defences.randomised_response(self.source, epsilon, generator(self.seed, 6))
        whole, part = self.assess(plain, 1).defended, float(kept.mean())
        rows.append(
            {"defence": f"Randomised response, ε = {epsilon:g}", "exposed": whole.spend_share(found[self.source.supplier]),
             "spend_kept": whole.spend_share(kept), "spend_kept_exact": whole.spend_share(kept), "edges_kept": part,
             "edges_kept_exact": part, "false_edges": added}
        )  # fmt: skip
        return pd.DataFrame(rows)

    def _column_k(self, k: int, undefended: dict[str, Any]) -> dict[str, Any]:
        """Coarsen dates and amounts until k rows share each (period, band). The graph stays as it was."""
        ledger = self.ledger
        amount = np.zeros(len(ledger)) if ledger.amount is None else ledger.amount
        steps = [LedgerControls(period=p, band_ratio=r) for p in (*MONTHS, "none") for r in (10, 100, 0)]
        for chosen in sorted(steps, key=lambda step: not step.band_ratio):
            period = ledger.month // MONTHS.get(chosen.period, np.inf)
            if (smallest := class_sizes(class_ids(period, fingerprints.band(amount, chosen.band_ratio))).min()) >= k:
                break
        result = self.assess(chosen, 1)
        exposure = {"exposed": result.exposed_share, "exposed_fully": result.rounds[-1].weight}
        return undefended | {"defence": f"Column k-anonymity, k = {k}", **exposure, "k_holds": bool(smallest >= k)}
