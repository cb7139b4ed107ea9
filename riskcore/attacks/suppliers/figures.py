"""The figures of supplier fingerprinting: who stands alone, however the release is read."""

from dataclasses import replace

import numpy as np
import pandas as pd

from riskcore.attacks.cells.table import TableAttack
from riskcore.attacks.outcome import Outcome
from riskcore.attacks.suppliers.fingerprints import KNOWLEDGE, MORE_CONTRACTS, Interpretation, Round, real_ratio
from riskcore.attacks.suppliers.k_check import KCheck, check_k
from riskcore.core.cache import cached_property
from riskcore.core.stats import Array, class_ids, class_sizes
from riskcore.kinds.ledger.controls import LedgerControls
from riskcore.kinds.ledger.graph import Graph, contracts, graph_of, has_spend
from riskcore.kinds.ledger.release import LedgerRelease, LedgerTotals, firms, has_more_columns, spelt_twice, weighed
from riskcore.protect.noise import Mechanism

# Each adversary's rounds, strongest first.
WITHIN = {
    "buyers": ["buyers"],
    "rhythm": ["rhythm", "buyers"],
    "amount": ["amount", "rhythm", "buyers"],
    "contract": ["contract", "buyers"],
    **{name: [name, "buyers"] for name in MORE_CONTRACTS},
}


def worst(readings: list[Interpretation], name: str) -> Interpretation:
    """Return the reading under which a round exposes most."""
    return max(readings, key=lambda reading: reading.round(name).weight)


class SupplierFigures(Outcome[LedgerRelease]):
    """What the adversary achieves in each round, which is one thing that it may know of a supplier."""

    @property
    def gated(self) -> str:
        """The strongest round that can fail."""
        return self.knowledge.facts.of_suppliers

    @cached_property
    def real_grain(self) -> LedgerControls:
        """The bands and periods that are published. Those stated of a finished file are only a claim."""
        if self.release.altered:
            return self.release.controls
        return self.release.controls.replace(
            period="month", band_ratio=real_ratio(self.source.table, self.release.controls.band_ratio)
        )

    @cached_property
    def readings(self) -> list[Interpretation]:
        """The release with suppliers as they are spelt and, if that differs, with each firm's spellings merged."""
        release = self.release
        source = self.source
        grain = self.real_grain
        contract = contracts(release.treated.ledger, grain if release.altered else grain.replace(band_ratio=1))
        if not release.altered and source.table.day is not None:
            contract = class_ids(contract, source.table.day)
        as_spelt = Interpretation(
            words="",
            seen=release.treated,
            grain=release.controls,
            published=grain,
            contracts=contract,
            has_spend=has_spend(weighed(source)),
            more_columns=has_more_columns(source),
        )
        if release.controls.merge_spellings or not spelt_twice(source):
            return [as_spelt]
        return [as_spelt, replace(as_spelt, words=", with spellings merged", seen=release.merged)]

    @cached_property
    def file_readings(self) -> list[Interpretation]:
        """A finished file as fine as it really is, or an export with only its own amounts to weigh suppliers by."""
        if not self.release.altered:
            finer = ", at the amounts and dates that the file really has"
            return [replace(reading, words=reading.words + finer, grain=self.real_grain) for reading in self.readings]
        first = self.readings[0]
        table = self.release.table
        graph = graph_of(table, owner=first.seen.graph.node)
        seen = replace(first.seen, ledger=table, graph=graph, whole=graph)
        return [replace(first, words=", as the published file weighs it", seen=seen, has_spend=has_spend(table))]

    @cached_property
    def reading(self) -> Interpretation:
        """The worse of the `readings`, for the pictures and the questions that follow."""
        return max(self.readings, key=lambda reading: [reading.round(name).weight for name in (self.gated, "buyers")])

    @property
    def graph(self) -> Graph:
        """The graph that is published."""
        return self.reading.seen.graph

    @property
    def whole(self) -> Graph:
        """The graph before any defence."""
        return self.reading.seen.whole

    @cached_property
    def rounds(self) -> tuple[Round, ...]:
        """Each round under its worse reading."""
        return tuple(worst(self.readings, name).rounds[name] for name in self.reading.rounds)

    @cached_property
    def rounds_with_more_contracts(self) -> tuple[Round, ...]:
        """The rounds in which 2, 3 and 5 contracts are known. Totals have none."""
        names = () if self.release.totals else MORE_CONTRACTS
        return tuple(worst(self.readings, name).round(name) for name in names)

    @cached_property
    def k_check(self) -> KCheck | None:
        """The claimed k, counted afresh. None if none is claimed.

        Rows under their own pseudonyms are not made to share a contract: finding one leads nowhere.
        """
        controls = self.release.controls
        if controls.k == 1 or self.release.totals:
            return None
        if controls.pseudonyms == "row" and controls.k_covers == "contract":
            return None
        return check_k(self.release, controls)

    @cached_property
    def table(self) -> TableAttack:
        """The attacks on totals."""
        assert isinstance(self.release, LedgerTotals)
        return TableAttack(self.release.summed, self.knowledge, owner=self.source.table.intake.owner_in_words)

    @property
    def mechanism(self) -> Mechanism | None:
        """The noise on the totals, if there is any."""
        return self.table.totals.mechanism if self.release.private else None

    def share_with(self, reading: Interpretation, rows: Array) -> float:
        """Return the share that the gated rounds expose, if these payments are exposed too."""
        exposed = np.any([reading.exposed_in(name) for name in WITHIN[self.gated]], axis=0)
        exposed[rows] = True
        return reading.round_of(self.gated, exposed).weight

    @property
    def sets(self) -> pd.DataFrame:
        """For each node, how many suppliers share its fingerprint in each round up to the adversary's."""
        return self.reading.sets.assign(**{self.gated: self.reading.set_sizes(self.gated)})

    def falls(self, name: str) -> Array:
        """Return whether a round exposes each node. The pool is nobody in particular."""
        return np.asarray((np.bincount(self.graph.node, self.reading.exposed_in(name)) > 0) & self.graph.real)

    def by_supplier(self) -> pd.DataFrame:
        """Return the source's suppliers, largest first, with the round in which each falls, as the verdict counts."""
        graph = self.graph
        whole = self.whole
        fewest = self.sets[graph.real].groupby(graph.origin[graph.real]).min().reindex(range(whole.suppliers))
        alone = pd.DataFrame(
            {name: np.bincount(graph.owner, self.reading.exposed_in(name), whole.suppliers) > 0 for name in fewest}
        )
        table = fewest.assign(name=self.reading.seen.names, buyer_count=whole.degree, spend=whole.spend)
        falls = alone.idxmax(axis=1).where(alone.any(axis=1)).map(KNOWLEDGE)
        table = table.assign(exposed=alone[WITHIN[self.gated]].any(axis=1), falls=falls)
        return table[whole.real].sort_values("spend", ascending=False, kind="stable")

    def spellings(self) -> pd.DataFrame:
        """Return the names that were taken for one firm."""
        firm = firms(self.source)
        suppliers = self.source.table.suppliers
        table = pd.DataFrame({"name": suppliers.categories, "payments": suppliers.value_counts().to_numpy()})
        table["firm"] = table["name"].groupby(firm).transform("first")
        return table[class_sizes(firm) > 1].sort_values("firm", kind="stable")
