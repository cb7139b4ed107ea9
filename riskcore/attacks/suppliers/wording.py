"""The supplier attack's figures as sentences, a chart, tables and JSON."""

from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd

from riskcore.attacks.outcome import Chart, Listing
from riskcore.attacks.suppliers.figures import WITHIN, SupplierFigures
from riskcore.attacks.suppliers.fingerprints import KNOWLEDGE, Round
from riskcore.core.stats import class_sizes, counted, percent
from riskcore.kinds.ledger.release import firms, spelt_twice, untreated

KNOWING = {
    "buyers": "who their buyers are",
    "rhythm": "their buyers and payment rhythm",
    "amount": "their buyers, payment rhythm and the band of their total",
    "contract": "their buyers and one contract",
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
LEDGER = {
    "payments": "Payments",
    "suppliers": "Suppliers",
    "buyers": "Buyers",
    "edges": "Links",
    "total_amount": "Total",
}


def rounds_listing(rounds: Iterable[Round]) -> Listing:
    """Return a row for each round. It is private if a round picks out so few that their spend could be told."""
    rows = pd.DataFrame([vars(result) | {"name": KNOWLEDGE[result.knowledge]} for result in rounds])
    return Listing("Uniqueness", rows, ROUNDS, private=bool(rows["unique_suppliers"].between(1, 4).any()))


def notes(result: SupplierFigures) -> Iterator[str]:
    """Yield what a reader must know to read the figures rightly."""
    cost = result.release.cost
    if spelt_twice(result.source):
        firm = firms(result.source)
        shared = firm[class_sizes(firm) > 1]
        done = "Each has one pseudonym." if result.release.controls.merge_spellings else "The worse reading counts."
        yield f"{len(shared):,} supplier names look like spellings of {counted(len(set(shared)), 'firm')}. {done}"
    if result.real_grain.band_ratio != result.release.controls.band_ratio:
        yield "The file's amounts are finer than the stated bands, so a contract is matched on them as they are."
    if result.k_check and result.gated not in WITHIN[result.release.controls.k_covers]:
        yield "The threshold counts less than the adversary knows. Change it under “Rare by” (--k-covers)."
    if result.source.table.amount_estimated:
        yield "Spend is an estimate, from the middle of each amount's band."
    if result.release.totals and cost.kept < 0.5:
        yield "Under half of all spend is in the published totals."
    if not result.release.private and 0 < cost.figures["spend_kept_exact"] < 0.5 <= cost.kept:
        yield f"Only {percent(cost.figures['spend_kept_exact'])} of spend keeps its own supplier and buyer."


def adversary(result: SupplierFigures) -> str:
    who = f"Someone who can name the buyers and, of suppliers, knows {KNOWING[result.gated]}."
    if result.release.private:
        who = "Anyone, even someone who knows all other suppliers' payments."
    return " ".join([who, *result.table.limits]) if result.release.totals else who


def chart(result: SupplierFigures) -> Chart:
    if result.mechanism:
        measured = [result.table.membership.knowing_everyone_else]
        return Chart("Membership advantage", ["Knows all other suppliers"], measured, result.mechanism.most_advantage)
    measure = "Suppliers exposed" if result.rounds[0].spend_share is None else "Spend exposed"
    labels = [KNOWLEDGE[step.knowledge] for step in result.rounds]
    values = [step.weight for step in result.rounds]
    behind = [step.unique_suppliers for step in result.rounds]
    return Chart(measure, labels, values, result.knowledge.budget.spend_share, behind=behind)


def listings(result: SupplierFigures) -> list[Listing]:
    largest = result.by_supplier().dropna(subset="falls").head(20)
    # Beside totals, the whole ledger's total would give the hidden ones away.
    whole = Listing("The ledger", pd.DataFrame([as_json(result)]), LEDGER, private=result.release.totals)
    if result.release.private:
        return [*result.table.listings(), whole]
    return [
        whole,
        rounds_listing(result.rounds),
        Listing("The largest exposed suppliers", largest, SUPPLIERS, private=True),
        Listing("Spellings taken for one firm", result.spellings(), SPELLINGS, private=True),
    ]


def as_json(result: SupplierFigures) -> dict[str, Any]:
    ledger = result.source.table
    check = result.k_check
    whole = untreated(result.source, False).whole
    return {
        "payments": len(ledger),
        "suppliers": whole.suppliers,
        "firms": int(firms(result.source).max()) + 1,
        "buyers": whole.buyers,
        "edges": len(whole.supplier),
        "total_amount": None if ledger.amount is None else round(float(ledger.amount.sum()), 2),
        "spend_estimated": ledger.amount_estimated,
        "budget": result.knowledge.budget.spend_share,
        "adversary_knows": result.knowledge.facts.of_suppliers,
        "rounds": [vars(step) for step in result.rounds],
        "k_check": {**vars(check), "holds": check.holds} if check else None,
    } | (result.table.figures() if result.release.totals else {})
