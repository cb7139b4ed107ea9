"""Supplier-graph fingerprinting. Its adversary knows who the buyers are, and some facts about a supplier.

`figures` has what the adversary achieves. `lines` and `wording` put that into words.
"""

from collections.abc import Iterator
from typing import Any

from riskcore.attacks.cells.table import INTERNAL
from riskcore.attacks.outcome import Chart, Listing, Measures
from riskcore.attacks.risk import Limits, Rate
from riskcore.attacks.suppliers import lines, rates, wording
from riskcore.attacks.suppliers.figures import SupplierFigures
from riskcore.attacks.suppliers.fingerprints import MORE_CONTRACTS
from riskcore.core.verdict import Objection
from riskcore.io.parts import Part

# The roles of the columns that each adversary can't use.
UNKNOWN = {
    "buyers": ["date", "amount", "category"],
    "rhythm": ["amount", "category"],
    "amount": ["category"],
    "contract": [],
    **{name: [] for name in MORE_CONTRACTS},
}


class Suppliers(SupplierFigures):
    """Name the suppliers behind a ledger's pseudonyms, by whom they supply and how they are paid."""

    key = "suppliers"
    title = "Suppliers"
    question = "Which suppliers stand out?"
    form = "ledger"
    tests = ("Singling out", "Inference")  # of its totals

    def columns(self, part: Part) -> set[str]:
        unknown = [] if self.release.totals else UNKNOWN[self.gated]
        return {name for name in super().columns(part) if part.layout.columns[name] not in unknown}

    def measures(self) -> Measures:
        if self.k_check and not self.k_check.holds:
            text = f"The defence does not reach k = {self.release.controls.k}: there are too few suppliers. Lower it."
            yield Objection("doubt", text)
        for text in wording.notes(self):
            yield Objection("note", text, discreet=INTERNAL if self.release.private else "")
        yield from lines.budget_lines(self)

    def rates(self) -> Iterator[Rate]:
        return iter(()) if self.release.totals else rates.rates(self)

    @property
    def limits(self) -> Limits:
        return Limits.following(self.knowledge.budget.spend_share, self.knowledge.budget)

    @property
    def adversary(self) -> str:
        return wording.adversary(self)

    def chart(self) -> Chart:
        return wording.chart(self)

    def listings(self) -> list[Listing]:
        return wording.listings(self)

    def figures(self) -> dict[str, Any]:
        return wording.as_json(self)
