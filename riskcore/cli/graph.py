"""`riskcore graph`."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from riskcore.attacks.suppliers import follow_up, partial
from riskcore.attacks.suppliers.extend import Extension
from riskcore.attacks.suppliers.outcome import Suppliers
from riskcore.attacks.suppliers.zipf import fit_zipf
from riskcore.cli import flags
from riskcore.cli.command import Command
from riskcore.core.settings import Fingerprint, OfSuppliers
from riskcore.io.roles import Layout
from riskcore.kinds.ledger.controls import Period, Pseudonyms, Treatment


@dataclass(frozen=True, kw_only=True)
class LedgerColumns(flags.ColumnFlags):
    supplier: flags.Column = None
    buyer: flags.Column = None
    date: flags.Column = None
    amount: flags.Column = None
    category: flags.Column = None
    credit: flags.Column = None
    refund: flags.Column = None
    currency: flags.Column = None


@dataclass(frozen=True, kw_only=True)
class DefenceFlags:
    """The ledger's controls. All but the threshold go by their own names."""

    band_ratio: Annotated[float, Option(help="A band's top over its bottom. 1 is exact, and 0 is no amounts.")] = 10
    period: Annotated[Period, Option(help="How finely dates are known. 'none' is no dates.")] = "month"
    min_subjects: flags.MinSubjects = 1
    treatment: Annotated[Treatment, Option(help="What happens to suppliers that are rarer than that.")] = "pool"
    keep_buyers: Annotated[int, Option(help="Merge all buyers but this many of the largest.")] = 0
    pseudonyms: Annotated[Pseudonyms, Option(help="One per supplier, buyer or row, or none: totals only.")] = "supplier"
    k_covers: Annotated[Fingerprint, Option(help="What --min-subjects suppliers must share.")] = "buyers"
    merge_spellings: Annotated[bool, Option("--merge-spellings", help="Give each firm one pseudonym.")] = False
    withhold_categories: Annotated[bool, Option("--withhold-categories", help="Publish no categories.")] = False

    @property
    def controls(self) -> dict[str, object]:
        controls = asdict(self)
        controls["k"] = flags.threshold(controls.pop("min_subjects"))
        return controls


@dataclass(frozen=True, kw_only=True)
class ExtensionFlags:
    """The settings of seed and extend, under their own names."""

    seeds: Annotated[int, Option(help="The buyers known when seed and extend starts.")] = 5
    coverage: Annotated[float, Option(help="The share of edges in a simulated public graph.")] = 0.8
    wrong_edges: Annotated[float, Option(help="The share of those that are wrong.")] = 0.05
    margin: Annotated[float, Option(help="How far a match must clear the runner-up.")] = 0.2


def graph(
    ledger: Annotated[Path, Argument(help="Payments from buyers to suppliers.")],
    *,
    columns: LedgerColumns,
    payments_negative: Annotated[
        bool | None, Option("--payments-negative/--payments-positive", help="The sign that a payment has.")
    ] = None,
    one_buyer: Annotated[
        bool, Option("--one-buyer", help="The ledger has no buyer column: one buyer paid it all.")
    ] = False,
    within: flags.Within = None,
    day_first: flags.DayFirst = None,
    decimal: flags.DecimalMark = None,
    defences: DefenceFlags,
    knows: Annotated[OfSuppliers, Option(help="What the adversary knows of a supplier.")] = "contract",
    ask: Annotated[
        list[str] | None, Option(metavar="BUYER", help="How many suppliers have this buyer? May be repeated.")
    ] = None,
    public: Annotated[Path | None, Option(help="A public graph for seed and extend. Default: simulate one.")] = None,
    extending: ExtensionFlags,
    epsilon: Annotated[float, Option(min=0, help="For randomised response among the defences.")] = 3,
    budget: Annotated[float, Option(help="The largest share of spend that may be exposed.")] = 0.09,
    guess_budget: flags.GuessBudget = 0.20,
    details: flags.Details = False,
    run: flags.AuditFlags,
) -> None:
    """Fingerprint suppliers by who pays them."""
    command = Command(run)
    layout = Layout(day_first=day_first, decimal=decimal, one_buyer=one_buyer)
    if columns.supplier and not one_buyer:
        layout = layout.replace(one_buyer=None)  # a ledger with no buyer column is then read, though it can't pass
    command.read("ledger", ledger, columns.by_role, layout.replace(payments_negative=payments_negative, within=within))
    command.read("public_graph", public, {"supplier": columns.supplier, "buyer": columns.buyer}, layout)
    command.set({"controls.ledger": defences.controls, "facts.of_suppliers": knows})
    command.set({"budget.spend_share": budget, "budget.pi_guess": guess_budget})
    command.accept(run.accept or ())
    extension = Extension().replace(**asdict(extending))

    def extra_figures(result: Suppliers) -> dict[str, object]:
        figures: dict[str, object] = {}
        if fit := fit_zipf(result.whole):
            figures["zipf"] = {
                "alpha": fit.alpha,
                "poor_fit": fit.poor,
                "model_unique": fit.model.expected_unique,
                "measured_unique": fit.measured_unique,
            }
        if ask:
            suppliers = partial.supplying(result.graph, ask)
            figures["asked"] = {"buyers": ask, "suppliers": 0 if result.release.totals else len(suppliers)}
        if details or public:
            figures["seed_and_extend"] = follow_up.extended(result, extension)
        if details:
            figures["buyers_unnamed"] = list(map(vars, follow_up.structural_rounds(result)))
            figures["partial_knowledge"] = follow_up.pinned(result)
            figures["planted"] = vars(follow_up.planted(result))
            figures["defences"] = follow_up.compare_defences(result, epsilon)
        return figures

    command.finish(Suppliers, extra_figures)
