"""Supplier-graph fingerprinting. Its adversary knows who the buyers are, and some facts about a supplier."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from riskcore.attacks import questions
from riskcore.attacks.cells.table import INTERNAL, TableAttack
from riskcore.attacks.outcome import Chart, Listing, Measures, Outcome
from riskcore.attacks.suppliers.fingerprints import KNOWLEDGE, Reading, Round, real_ratio
from riskcore.attacks.suppliers.k_check import KCheck, check_k
from riskcore.core.cache import cached_property
from riskcore.core.stats import Array, class_ids, class_sizes, counted, percent
from riskcore.core.table import codes
from riskcore.core.verdict import Line, Objection
from riskcore.io.parts import Part
from riskcore.kinds.ledger.controls import LedgerControls
from riskcore.kinds.ledger.graph import Graph, cells, contracts, graph_of, has_spend
from riskcore.kinds.ledger.release import (
    LedgerRelease,
    LedgerTotals,
    firms,
    has_more_columns,
    spelt_twice,
    telling,
    untreated,
    weighed,
)
from riskcore.protect.cells import FEWEST_IN_CELL

KNOWING = {
    "buyers": "who their buyers are",
    "rhythm": "their buyers and payment rhythm",
    "amount": "their buyers, payment rhythm and the band of their total",
    "contract": "their buyers and one contract",
}
# Each adversary's rounds, strongest first, and the roles of the columns that it can't use.
WITHIN = {
    "buyers": ["buyers"],
    "rhythm": ["rhythm", "buyers"],
    "amount": ["amount", "rhythm", "buyers"],
    "contract": ["contract", "buyers"],
}
UNKNOWN = {
    "buyers": ["date", "amount", "category"],
    "rhythm": ["amount", "category"],
    "amount": ["category"],
    "contract": [],
}
ROUNDS = {
    "name": "The adversary knows",
    "unique_suppliers": "Unique suppliers",
    "supplier_share": "Of suppliers %",
    "edge_share": "Of links %",
    "spend_share": "Of spend %",
}
SUPPLIERS = {"name": "Supplier", "spend": "Spend", "buyer_count": "Buyers", "falls": "Falls to"}
SPELLINGS = {"firm": "Firm", "name": "Spelt as", "payments": "Payments"}


def rounds_listing(rounds: Iterable[Round]) -> Listing:
    rows = pd.DataFrame([vars(found) | {"name": KNOWLEDGE[found.knowledge]} for found in rounds])
    return Listing("Uniqueness", rows, ROUNDS, private=bool(rows["unique_suppliers"].between(1, 4).any()))


def _worst(readings: list[Reading], name: str) -> Reading:
    return max(readings, key=lambda reading: reading.rounds[name].weight)


class Suppliers(Outcome[LedgerRelease]):
    key, title, question, form = "suppliers", "Suppliers", "Which suppliers stand out?", "ledger"
    tests = ("Singling out", "Linkability")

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
    def readings(self) -> list[Reading]:
        """With suppliers as they are spelt and, if that differs, with each firm's spellings merged."""
        release, source = self.release, self.source
        grain = self.real_grain
        contract = contracts(release.treated.ledger, grain if release.altered else grain.replace(band_ratio=1))
        if not release.altered and source.table.day is not None:
            contract = class_ids(contract, source.table.day)
        spend = has_spend(weighed(source))
        reading = Reading("", release.treated, self.release.controls, grain, contract, spend, has_more_columns(source))
        if self.release.controls.merge_spellings or not spelt_twice(source):
            return [reading]
        return [reading, replace(reading, words=", with spellings merged", seen=release.merged)]

    @cached_property
    def file_readings(self) -> list[Reading]:
        """A finished file as fine as it really is, or an export with only its own amounts to weigh suppliers by."""
        if not self.release.altered:
            finer = ", at the amounts and dates that the file really has"
            return [replace(one, words=one.words + finer, grain=self.real_grain) for one in self.readings]
        first, table = self.readings[0], self.release.table
        graph = graph_of(table, owner=first.seen.graph.node)
        seen = replace(first.seen, ledger=table, graph=graph, whole=graph)
        return [replace(first, words=", as the published file weighs it", seen=seen, has_spend=has_spend(table))]

    @cached_property
    def reading(self) -> Reading:
        """The worse one, for the pictures and the questions that follow."""
        return max(self.readings, key=lambda one: (one.rounds[self.gated].weight, one.rounds["buyers"].weight))

    @property
    def graph(self) -> Graph:
        return self.reading.seen.graph

    @property
    def whole(self) -> Graph:
        return self.reading.seen.whole

    @cached_property
    def rounds(self) -> tuple[Round, ...]:
        """Each under its worse reading."""
        return tuple(_worst(self.readings, name).rounds[name] for name in self.reading.rounds)

    @cached_property
    def k_check(self) -> KCheck | None:
        """Rows under their own pseudonyms are not made to share a contract: finding one leads nowhere."""
        chosen = self.release.controls
        unclaimed = chosen.k == 1 or self.release.totals or (chosen.pseudonyms, chosen.k_covers) == ("row", "contract")
        return None if unclaimed else check_k(self.release, chosen)

    @cached_property
    def table(self) -> TableAttack:
        """The attacks on totals."""
        assert isinstance(self.release, LedgerTotals)
        return TableAttack(self.release.summed, self.knowledge)

    def columns(self, part: Part) -> set[str]:
        unknown = [] if self.release.totals else UNKNOWN[self.gated]
        return {name for name in super().columns(part) if part.layout.columns[name] not in unknown}

    def measures(self) -> Measures:
        if self.k_check and not self.k_check.holds:
            text = f"The defence does not reach k = {self.release.controls.k}: there are too few suppliers. Lower it."
            yield Objection("doubt", text)
        private = self.release.private
        yield from (Objection("note", text, discreet=INTERNAL if private else "") for text in self._notes())
        if private and (mechanism := self.table.totals.mechanism):
            yield from self.table.under_noise(mechanism)
        elif self.release.totals:
            yield self._totals_line()
            yield from self.table.by_subtraction(self.source.parts)
        else:
            yield from map(self._line, WITHIN[self.gated])
            yield from self._with_thin_pool()
            if not self.knowledge.exported:  # its source was asked
                yield from self._unknown_spend()

    def _with_thin_pool(self) -> Iterator[Line]:
        """Where one supplier is all of a buyer's pool, 'other' ties its payments together as a pseudonym would."""
        for reading in self.readings:
            graph, whole = reading.seen.graph, reading.seen.whole
            rows = np.flatnonzero(~graph.real[graph.node])
            buyer, owner = codes(reading.seen.ledger.buyers)[rows], graph.owner[rows]
            alone = rows[(class_sizes(buyer, owner) == 1) & (class_sizes(buyer) > 1) & whole.real[owner]]
            if len(alone):
                sentence = "At some buyers, one supplier is all that stands behind 'other'."
                share = self._share_with(reading, alone)
                sentence += f" With those, {percent(share)} of {self._measure} is exposed{reading.words}."
                yield Line("Spend exposed", share, self.knowledge.budget.spend_share, sentence)

    def _unknown_spend(self) -> Iterator[Objection]:
        """Ask where the budget holds only if something is as the file makes it look."""
        reading, limit = self.reading, self.knowledge.budget.spend_share
        pooled = np.flatnonzero(~self.whole.real[self.graph.owner])
        if len(pooled) and (share := self._share_with(reading, pooled)) > limit:
            why = f"The supplier 'other' is taken for a pool. If it is not, {percent(share)} of {self._measure}"
            yield questions.POOL.asked(f"{why} is exposed.")
        if not reading.has_spend and (suppliers := self._share_with(reading, pooled[:0])) and limit < 1:
            lacks = "The ledger has no amounts"
            if self.source.table.amount is not None:
                lacks = "No supplier has a positive total (are payments negative?)"
            why = f"{lacks}, so nothing says how much of the spend the {percent(suppliers)} who stand out hold."
            yield questions.UNWEIGHED.asked(why)

    def _share_with(self, reading: Reading, rows: Array) -> float:
        """Return the share that the gated rounds expose, if these payments are exposed too."""
        exposed = np.any([reading.exposed[name] for name in WITHIN[self.gated]], axis=0)
        exposed[rows] = True
        return reading.round_of(self.gated, exposed).weight

    @property
    def _measure(self) -> str:
        return "spend" if self.reading.has_spend else "all suppliers"

    def _line(self, name: str) -> Line:
        limit, reading = self.knowledge.budget.spend_share, _worst(self.readings, name)
        if reading.rounds[name].weight <= limit and (self.release.altered or name in ("rhythm", "amount")):
            reading = _worst([reading, *self.file_readings], name)
        found = reading.rounds[name]
        picks = f"Knowing {KNOWING[name]} picks out {counted(found.unique_suppliers, 'supplier')}"
        measure = "all suppliers" if found.spend_share is None else "spend"
        sentence = f"{picks}: {percent(found.weight)} of {measure}{reading.words}."
        discreet = f"{picks}." if 0 < found.unique_suppliers < 5 else ""
        return Line("Spend exposed", found.weight, limit, sentence, discreet=discreet)

    def _totals_line(self) -> Line:
        cell = cells(self.release.table)
        totals, bad = (
            cell.max() + 1,
            len(pd.unique(cell[telling(self.source, self.release.table, self.release.rows)])),
        )
        sentence = f"Each of the {counted(totals, 'total')} hides its suppliers among at least {FEWEST_IN_CELL}."
        if bad:
            sentence = (
                f"A supplier is given away in {counted(bad, 'total')} of {totals:,}: fewer than "
                f"{FEWEST_IN_CELL} firms stand behind it, or two hold nearly all of it. A threshold leaves those out."
            )
        return Line("Totals that give a supplier away", bad, 0, sentence)

    def _notes(self) -> Iterator[str]:
        cost = self.release.cost
        if spelt_twice(self.source):
            firm = firms(self.source)
            shared = firm[class_sizes(firm) > 1]
            done = "Each has one pseudonym." if self.release.controls.merge_spellings else "The worse reading counts."
            yield f"{len(shared):,} supplier names look like spellings of {counted(len(set(shared)), 'firm')}. {done}"
        if self.real_grain.band_ratio != self.release.controls.band_ratio:
            yield "The file's amounts are finer than the stated bands, so a contract is matched on them as they are."
        if self.k_check and self.gated not in WITHIN[self.release.controls.k_covers]:
            yield "The threshold counts less than the adversary knows. Change it under “Rare by” (--k-covers)."
        if self.source.table.amount_estimated:
            yield "Spend is an estimate, from the middle of each amount's band."
        if self.release.totals and cost.kept < 0.5:
            yield "Under half of all spend is in the published totals."
        if not self.release.private and 0 < (exact := cost.figures["spend_kept_exact"]) < 0.5 <= cost.kept:
            yield f"Only {percent(exact)} of spend keeps its own supplier and buyer."

    @property
    def adversary(self) -> str:
        who = f"Someone who can name the buyers and, of suppliers, knows {KNOWING[self.gated]}."
        if self.release.private:
            who = "Anyone, even someone who knows all other suppliers' payments."
        return " ".join([who, *self.table.limits]) if self.release.totals else who

    def falls(self, name: str) -> Array:
        """The nodes that a round exposes. The pool is nobody in particular."""
        return np.asarray((np.bincount(self.graph.node, self.reading.exposed[name]) > 0) & self.graph.real)

    def by_supplier(self) -> pd.DataFrame:
        """The published suppliers, largest first, with the round in which each falls and the spend exposed so far."""
        graph, sets = self.graph, self.reading.sets
        alone = pd.DataFrame({name: self.falls(name) for name in sets})
        table = sets.assign(name=self.reading.seen.names[graph.origin], buyer_count=graph.degree, spend=graph.spend)
        table = table.assign(
            exposed=alone[self.gated], falls=alone.idxmax(axis=1).where(alone.any(axis=1)).map(KNOWLEDGE)
        )
        return table[graph.real].sort_values("spend", ascending=False, kind="stable")

    def spellings(self) -> pd.DataFrame:
        """The names that were taken for one firm."""
        firm, suppliers = firms(self.source), self.source.table.suppliers
        table = pd.DataFrame({"name": suppliers.categories, "payments": suppliers.value_counts().to_numpy()})
        table["firm"] = table["name"].groupby(firm).transform("first")
        return table[class_sizes(firm) > 1].sort_values("firm", kind="stable")

    def chart(self) -> Chart:
        if self.release.private and (mechanism := self.table.totals.mechanism):
            measured = [self.table.membership.knowing_everyone_else]
            return Chart("Membership advantage", ["Knows all other suppliers"], measured, mechanism.most_advantage)
        measure = "Suppliers exposed" if self.rounds[0].spend_share is None else "Spend exposed"
        labels, values = [KNOWLEDGE[one.knowledge] for one in self.rounds], [one.weight for one in self.rounds]
        behind = [one.unique_suppliers for one in self.rounds]
        return Chart(measure, labels, values, self.knowledge.budget.spend_share, behind=behind)

    def listings(self) -> list[Listing]:
        counts = {"payments": "Payments", "suppliers": "Suppliers", "buyers": "Buyers", "edges": "Links"}
        largest = self.by_supplier().dropna(subset="falls").head(20)
        # Beside totals, the whole ledger's total would give the hidden ones away.
        whole = Listing(
            "The ledger", pd.DataFrame([self.figures()]), counts | {"total_amount": "Total"}, self.release.totals
        )
        if self.release.private:
            return [*self.table.listings(), whole]
        return [
            whole,
            rounds_listing(self.rounds),
            Listing("The largest exposed suppliers", largest, SUPPLIERS, private=True),
            Listing("Spellings taken for one firm", self.spellings(), SPELLINGS, private=True),
        ]

    def figures(self) -> dict[str, Any]:
        ledger, check, whole = self.source.table, self.k_check, untreated(self.source, False).whole
        return {
            "payments": len(ledger),
            "suppliers": whole.suppliers,
            "firms": int(firms(self.source).max()) + 1,
            "buyers": whole.buyers,
            "edges": len(whole.supplier),
            "total_amount": None if ledger.amount is None else round(float(ledger.amount.sum()), 2),
            "spend_estimated": ledger.amount_estimated,
            "budget": self.knowledge.budget.spend_share,
            "adversary_knows": self.knowledge.facts.of_suppliers,
            "rounds": [vars(found) for found in self.rounds],
            "k_check": check and {**vars(check), "holds": check.holds},
        } | (self.table.figures() if self.release.totals else {})
