"""`riskcore graph`."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from riskcore.attacks.suppliers import follow_up, partial
from riskcore.attacks.suppliers.extend import Extension
from riskcore.attacks.suppliers.outcome import Suppliers
from riskcore.attacks.suppliers.zipf import fit_zipf
from riskcore.cli import flags
from riskcore.core.settings import Fingerprint
from riskcore.io.roles import Layout, Role
from riskcore.kinds.ledger.controls import Period, Pseudonyms, Treatment


def graph(
    ledger: Annotated[Path, Argument(help="Payments from buyers to suppliers.")],
    supplier: flags.Column = None,
    buyer: flags.Column = None,
    date: flags.Column = None,
    amount: flags.Column = None,
    category: flags.Column = None,
    credit: flags.Column = None,
    refund: flags.Column = None,
    currency: flags.Column = None,
    payments_negative: Annotated[
        bool | None, Option("--payments-negative/--payments-positive", help="The sign that a payment has.")
    ] = None,
    one_buyer: Annotated[
        bool, Option("--one-buyer", help="The ledger has no buyer column: one buyer paid it all.")
    ] = False,
    day_first: flags.DayFirst = None,
    decimal: Annotated[Literal[".", ","] | None, Option(help="The decimal mark, where 1.234 leaves it open.")] = None,
    apply: flags.Apply = False,
    seed: flags.Seed = 0,
    band_ratio: Annotated[float, Option(help="A band's top over its bottom. 1 is exact, and 0 is no amounts.")] = 10,
    period: Annotated[Period, Option(help="How finely dates are known. 'none' is no dates.")] = "month",
    min_subjects: flags.MinSubjects = 1,
    treatment: Annotated[Treatment, Option(help="What happens to suppliers that are rarer than that.")] = "pool",
    keep_buyers: Annotated[int, Option(help="Merge all buyers but this many of the largest.")] = 0,
    pseudonyms: Annotated[
        Pseudonyms, Option(help="One per supplier, buyer or row, or none: totals only.")
    ] = "supplier",
    knows: Annotated[Fingerprint, Option(help="What the adversary knows of a supplier.")] = "contract",
    k_covers: Annotated[Fingerprint, Option(help="What --min-subjects suppliers must share.")] = "buyers",
    merge_spellings: Annotated[bool, Option("--merge-spellings", help="Give each firm one pseudonym.")] = False,
    withhold_categories: Annotated[bool, Option("--withhold-categories", help="Publish no categories.")] = False,
    ask: Annotated[
        list[str] | None, Option(metavar="BUYER", help="How many suppliers have this buyer? May be repeated.")
    ] = None,
    public: Annotated[Path | None, Option(help="A public graph for seed and extend. Default: simulate one.")] = None,
    seeds: Annotated[int, Option(help="The buyers known when seed and extend starts.")] = 5,
    coverage: Annotated[float, Option(help="The share of edges in a simulated public graph.")] = 0.8,
    wrong_edges: Annotated[float, Option(help="The share of those that are wrong.")] = 0.05,
    margin: Annotated[float, Option(help="How far a match must clear the runner-up.")] = 0.2,
    epsilon: Annotated[float, Option(min=0, help="For randomised response among the defences.")] = 3,
    budget: Annotated[float, Option(help="The largest share of spend that may be exposed.")] = 0.09,
    accept: flags.Accept = None,
    confirm: flags.Confirm = None,
    save: flags.Save = None,
    details: flags.Details = False,
    as_json: flags.AsJson = False,
) -> None:
    """Fingerprint suppliers by who pays them."""
    command = flags.Command(apply, seed, confirm, save)
    layout = Layout(day_first=day_first, decimal=decimal, one_buyer=one_buyer or (None if supplier else False))
    named: dict[Role, str | None] = {"supplier": supplier, "buyer": buyer}
    sides: dict[Role, str | None] = {"amount": amount, "credit": credit, "refund": refund, "currency": currency}
    signed = layout.replace(payments_negative=payments_negative)
    command.read("ledger", ledger, named | sides | {"date": date, "category": category}, signed)
    command.read("public_graph", public, named, layout)
    chosen: dict[str, Any] = {"band_ratio": band_ratio, "period": period, "withhold_categories": withhold_categories}
    chosen |= {"k": max(min_subjects, 1), "k_covers": k_covers, "treatment": treatment, "keep_buyers": keep_buyers}
    chosen |= {"pseudonyms": pseudonyms, "merge_spellings": merge_spellings}
    command.set({"controls.ledger": chosen, "budget.spend_share": budget, "facts.of_suppliers": knows})
    command.accept(accept or ())
    how = Extension().replace(seeds=seeds, coverage=coverage, wrong_edges=wrong_edges, margin=margin)

    def more(result: Suppliers) -> dict[str, Any]:
        found: dict[str, Any] = {}
        if fit := fit_zipf(result.whole):
            unique = {"model_unique": fit.model.expected_unique, "measured_unique": fit.measured_unique}
            found["zipf"] = {"alpha": fit.alpha, "poor_fit": fit.poor, **unique}
        if ask:
            fits = partial.supplying(result.graph, ask)
            found["asked"] = {"buyers": ask, "suppliers": 0 if result.release.totals else len(fits)}
        if details or public:
            found["seed_and_extend"] = follow_up.extended(result, how)
        if details:
            found["buyers_unnamed"] = list(map(vars, follow_up.structural_rounds(result)))
            found |= {"partial_knowledge": follow_up.pinned(result), "planted": vars(follow_up.planted(result))}
            found["defences"] = follow_up.compare_defences(result, epsilon)
        return found

    command.finish(Suppliers, more, as_json)
