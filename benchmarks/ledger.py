"""The supplier attacks and defences on a year of UK central government payments."""

from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.common import UK_LEDGER, median_s, show, source_data
from riskcore.attacks.gate import finding
from riskcore.attacks.suppliers import follow_up
from riskcore.attacks.suppliers.across import lines_across
from riskcore.attacks.suppliers.extend import Extension
from riskcore.attacks.suppliers.outcome import Suppliers
from riskcore.attacks.suppliers.zipf import fit_zipf
from riskcore.review.draft import Draft

BY_CONTRACT = {"k": 2, "k_covers": "contract"}
SETTINGS: dict[str, dict[str, Any]] = {
    "No defence": {},
    "Drop edges to k = 2 on buyers": {"k": 2, "treatment": "drop-edges"},
    "Pool to k = 2 on a contract": BY_CONTRACT,
    "Drop to k = 2 on a contract": BY_CONTRACT | {"treatment": "drop-edges"},
    "Pool, by year": BY_CONTRACT | {"period": "year"},
    "Pool, no categories": BY_CONTRACT | {"withhold_categories": True},
    "A pseudonym per row": {"pseudonyms": "row"},
}


def run(shared: Path) -> None:
    draft = source_data({"ledger": [shared / UK_LEDGER]})
    result = draft.outcome(Suppliers)
    show(vars(step) for step in (*result.rounds, *follow_up.structural_rounds(result)))
    largest = result.by_supplier()[["buyers", "contract"]] == 1
    show({"Largest": n, **largest.head(n).sum()} for n in (10, 100, 1000))
    if fit := fit_zipf(result.whole):
        unique = {"Model unique": round(fit.model.expected_unique), "Unique": fit.measured_unique}
        show([{"alpha": fit.alpha, "p": fit.p_value, "Misplaced": fit.distance, **unique}])
        by_degree = fit.table.groupby(pd.cut(fit.table["degree"], [0, 1, 2, 3, 5, 10, 64]))
        show(by_degree[["measured", "suppliers", "measured_unique", "unique"]].sum().round().astype(int).reset_index())
    show(follow_up.pinned(result))
    noises = [{"coverage": coverage, "wrong_edges": wrong} for coverage, wrong in ((1, 0), (0.8, 0.05), (0.6, 0.1))]
    show(pd.concat([follow_up.extended(result, Extension(**noise)).tail(1).assign(**noise) for noise in noises]))
    show(follow_up.compare_defences(result, 3))
    show({"Setting": name, **against_a_contract(draft, chosen)} for name, chosen in SETTINGS.items())


def recurring(shared: Path) -> None:
    """Show what a release each month gives away, alone and once the first few are linked."""
    year = pd.read_csv(shared / UK_LEDGER, dtype="str")
    months = [source_data({"ledger": [payments]}) for _, payments in year.groupby(year["date"].str[:7])]
    rows = []
    for name in ("Pool to k = 2 on a contract", "Pool, no categories"):
        for k in (2, 5, 10):
            chosen = {"controls.ledger": SETTINGS[name] | {"k": k}}
            outcomes = [month.set(chosen).outcome(Suppliers) for month in months]
            rows.append({"Setting": name, "k": k, "Alone": max(outcome.rounds[4].weight for outcome in outcomes)})
            rows[-1] |= {f"{n} months": lines_across(outcomes[:n])[0].value for n in (2, 3, 6, 12)}
    show(rows)


def against_a_contract(draft: Draft, chosen: dict[str, Any]) -> dict[str, Any]:
    """Return the verdict and the cost, and the time that a step of the band slider takes."""

    def attacked(**changes: float) -> Suppliers:
        result = draft.set({"controls.ledger": chosen | changes}).outcome(Suppliers)
        finding(result)
        return result

    result = attacked()
    figures = {"verdict": finding(result).verdict, "suppliers": result.rounds[4].unique_suppliers}
    step_s = median_s(lambda ratio: attacked(band_ratio=ratio), (1.25, 1.5, 2, 3, 5, 100))
    return figures | {"exposed": result.rounds[4].weight, **result.release.cost.figures, "step_s": step_s}
