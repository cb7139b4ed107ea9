"""A release of a ledger: buyers merged, rare suppliers treated, amounts in bands and dates in periods."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import entr

from riskcore.core.cache import cached, cached_property
from riskcore.core.errors import InputError
from riskcore.core.settings import Counting
from riskcore.core.stats import Array, class_ids, first_of_each, share
from riskcore.core.table import codes
from riskcore.io.parts import Part
from riskcore.io.roles import Role
from riskcore.kinds.ledger import defences
from riskcore.kinds.ledger import graph as graphs
from riskcore.kinds.ledger.controls import LedgerControls, Period, Pseudonyms
from riskcore.kinds.ledger.firms import firm_numbers
from riskcore.kinds.ledger.graph import MONTHS, POOL_NAME, Graph, band, graph_of
from riskcore.kinds.ledger.reader import LEDGER_FILE, read_ledger
from riskcore.kinds.ledger.table import Ledger
from riskcore.protect import cells
from riskcore.protect.cost import Cost
from riskcore.protect.release import Columns, Published, Release, Rows
from riskcore.protect.source import Source
from riskcore.protect.totals import CellTable, Totals

PERIOD_NAMES = {"month": "%Y-%m", "quarter": "%Y-Q%q", "year": "%Y"}
FULL_DETAIL = LedgerControls(band_ratio=2)
THINNED = 0.2  # a buyer that loses more than this share of its payments is thinned
IN_TOTALS = ("buyer", "category", "amount")
OF_AMOUNTS = ("amount", "credit", "refund")


@dataclass(frozen=True, eq=False)
class Treated:
    """The source's published `rows` with their true amounts and dates, and their graph, weighed by true spend.

    `whole` is the graph before any defence, and `names` are its suppliers'.
    """

    rows: Array
    ledger: Ledger
    graph: Graph
    whole: Graph
    names: pd.Index


@cached
def firms(source: Source[Ledger]) -> Array:
    """Return the firm behind each spelling of a supplier."""
    return firm_numbers(source.table.suppliers.categories)


def spelt_twice(source: Source[Ledger]) -> bool:
    """Return whether any firm has several spellings."""
    return bool(firms(source).max() + 1 < len(firms(source)))


@cached
def weighed(source: Source[Ledger]) -> Ledger:
    """Return the ledger with the amounts that weigh its suppliers, even where their column is withheld.

    Withholding a column changes what is published, and not how much is at stake.
    """
    ledger = source.table
    part = source.parts[0]
    if ledger.amount is not None:
        return ledger
    guessed = LEDGER_FILE.guessed_roles(part.name, part.cells, {})
    unused = [*part.layout.all("withhold"), *part.layout.all("publish")]
    roles = {name: guessed[name] for name in unused if guessed[name] in OF_AMOUNTS}
    if "amount" not in roles.values():
        return ledger
    try:
        whole = read_ledger(part.file.sheet, part.layout.replace(columns=part.layout.columns | roles))
    except InputError:  # the column holds no amounts after all
        return ledger
    return replace(ledger, amount=pd.Series(whole.amount, whole.rows).reindex(ledger.rows, fill_value=0).to_numpy())


@cached
def untreated(source: Source[Ledger], merged: bool) -> Treated:
    """Return the ledger before any defence, with each firm's spellings as one supplier if they are `merged`."""
    ledger = source.table
    if merged:
        firm = firms(source)
        spellings = ledger.suppliers
        suppliers = pd.Categorical.from_codes(firm[codes(spellings)], spellings.categories[first_of_each(firm)])
        ledger = replace(ledger, suppliers=suppliers)
    graph = graph_of(ledger, graphs.payment_worth(replace(ledger, amount=weighed(source).amount)))
    return Treated(np.arange(len(ledger)), ledger, graph, graph, ledger.suppliers.categories)


def has_more_columns(source: Source[Ledger]) -> bool:
    """Return whether columns are published that an award notice would not give."""
    return bool(source.parts[0].layout.all("publish"))


def _renamed(ledger: Ledger, owner: Array, pooled: Array, pseudonyms: Pseudonyms) -> Ledger:
    """Return the ledger with each payment under the pool's name, or else the number of its pseudonym."""
    node = np.arange(len(ledger)) if pseudonyms == "row" else owner
    if pseudonyms == "buyer":
        node = pd.factorize(owner * len(ledger.buyers.categories) + codes(ledger.buyers), sort=True)[0]
    names = pd.RangeIndex(node.max(initial=0) + 1).astype("str").append(pd.Index([POOL_NAME]))
    return replace(ledger, suppliers=pd.Categorical.from_codes(np.where(pooled, len(names) - 1, node), names))


@cached
def _treated(source: Source[Ledger], controls: LedgerControls) -> Treated:
    """Return the ledger under its defences, with amounts and dates still exact."""
    start = untreated(source, controls.merge_spellings)
    ledger = start.ledger
    graph = start.graph
    whole = start.whole
    if controls.withhold_categories:
        ledger = replace(ledger, categories=None)
    if 0 < controls.keep_buyers < graph.buyers - 1:
        ledger = replace(ledger, buyers=defences.merged_buyers(graph, controls.keep_buyers))
        graph = graph_of(ledger, whole.payment_worth)
    kept = np.ones(len(ledger), bool)
    pooled = ~graph.real[graph.node]
    if controls.k > 1 and controls.k_covers != "buyers":
        renamed = _renamed(ledger, whole.node, pooled, controls.pseudonyms)
        kept, pooled = _beyond_buyers(renamed, whole, source, controls)
    elif controls.k > 1 and controls.treatment == "drop-edges":
        kept = defences.edges_to_keep(graph, controls.k)[graph.edge]
    elif controls.k > 1:
        pooled |= defences.to_pool(graph, controls.k)[graph.node]
    if controls.is_totals:
        if not controls.band_ratio:
            ledger = replace(ledger, amount=None)
        if controls.k > 1 and kept.any():
            kept[kept] = ~telling(source, ledger.take(kept), kept, max(controls.k, cells.FEWEST_IN_CELL))
    else:
        ledger = _renamed(ledger, whole.node, pooled, controls.pseudonyms)
    rows = np.flatnonzero(kept)
    return _publishing(start, rows, ledger.take(rows))


def _publishing(start: Treated, rows: Array, ledger: Ledger) -> Treated:
    """Return the treatment that publishes these rows of the source as this ledger."""
    graph = graph_of(ledger, start.whole.payment_worth[rows], start.whole.node[rows])
    return replace(start, rows=rows, ledger=ledger, graph=graph)


def _beyond_buyers(
    ledger: Ledger, whole: Graph, source: Source[Ledger], controls: LedgerControls
) -> tuple[Array, Array]:
    """Mark the payments that are kept, and those in the pool, where k covers more than a supplier's buyers.

    What the pool could not hide is dropped.
    """
    graph = graph_of(ledger, whole.payment_worth)
    known = graph.real[graph.node]
    by_contract = controls.k_covers == "contract"
    per_row = controls.pseudonyms == "row"
    rare = np.zeros(len(ledger), bool) if by_contract and per_row else defences.rare_payments(ledger, graph, controls)
    kept = ~rare | (controls.treatment == "pool")
    pooled = rare | ~known
    if by_contract:
        owner = np.where(known, whole.node, -1)
        unlinked = pooled | per_row
        while (kept & unlinked).any():
            rows = np.flatnonzero(kept & unlinked)
            exposed = graphs.given_away(ledger.take(rows), owner[rows], controls, has_more_columns(source))
            if not exposed.any():
                break
            kept[rows[exposed]] = False
    if known.all() and len(pd.unique(whole.node[kept & pooled])) < controls.k:
        kept &= ~pooled
    return kept, pooled


def telling(source: Source[Ledger], ledger: Ledger, rows: Array, fewest: int = cells.FEWEST_IN_CELL) -> Array:
    """Mark the payments in totals that give a supplier away, with its spellings apart or merged."""
    readings = [False, True] if spelt_twice(source) else [False]
    owners = [untreated(source, merged).whole.node[rows] for merged in readings]
    cell = graphs.cells(ledger)
    return np.asarray(np.any([cells.telling(cell, owner, ledger.amount, fewest) for owner in owners], axis=0))


@cached
def _cells(source: Source[Ledger], controls: LedgerControls) -> cells.Cells:
    """Return every payment by buyer and category, before any is treated. A firm's spellings are one contributor."""
    ledger = _treated(source, controls).ledger
    labels = pd.DataFrame({"buyer": ledger.buyers})
    if ledger.categories is not None:
        labels["category"] = ledger.categories
    cell = graphs.cells(ledger)
    firm = untreated(source, True).whole.node
    keys = labels.iloc[first_of_each(cell)].reset_index(drop=True)
    return cells.Cells.of(keys, cell, firm, "payments" if ledger.amount is None else "total", "supplier", ledger.amount)


@cached
def _detail(source: Source[Ledger], grain: LedgerControls) -> Array:
    """Return the information in the dates, the amounts and the categories, as the entropy of each."""
    ledger = source.table.take(np.arange(0, len(source.table), 1 + len(source.table) // 20_000))
    categories = np.zeros(1) if grain.withhold_categories or ledger.categories is None else codes(ledger.categories)
    columns = graphs.periods(ledger, grain.period), band(graphs.amounts(ledger), grain.band_ratio), categories
    return np.array([entr(np.bincount(class_ids(column)) / len(column)).sum() for column in columns])


def detail_kept(source: Source[Ledger], grain: LedgerControls) -> float:
    """Return what is left of usefulness once columns are coarsened. Each of the three, if withheld, halves it."""
    detail = _detail(source, grain)
    full = _detail(source, FULL_DETAIL)
    return float(np.prod((1 + np.minimum(detail[full > 0] / full[full > 0], 1)) / 2))


class LedgerRelease(Release[Ledger]):
    """What its rows and its totals share: the payments that the defences leave."""

    controls: LedgerControls

    @cached_property
    def _treatment(self) -> LedgerControls:
        """The controls that bear on the graph. Bands and periods do only if the threshold counts them."""
        controls = self.controls.replace(counts=Counting())
        if controls.k == 1 or controls.k_covers == "buyers" or self.totals:
            ratio = 0 if self.totals and not controls.band_ratio else 10
            controls = controls.replace(band_ratio=ratio, period="month", k_covers="buyers")
        return controls

    @cached_property
    def treated(self) -> Treated:
        return _treated(self.source, self._treatment)

    @cached_property
    def merged(self) -> Treated:
        """The same release, to someone who can tell which spellings are one firm."""
        treated = self.treated
        by_firm = untreated(self.source, True)
        pooled = ~treated.graph.real[treated.graph.node]
        ledger = _renamed(treated.ledger, by_firm.whole.node[treated.rows], pooled, self.controls.pseudonyms)
        return _publishing(by_firm, treated.rows, ledger)

    @cached_property
    def rows(self) -> Array:
        return self.treated.rows

    @cached_property
    def table(self) -> Ledger:
        return self.treated.ledger

    @property
    def as_it_stands(self) -> LedgerControls:
        """The controls that only state how a finished file was made. It has a pseudonym per row only if none recurs."""
        controls = self.controls
        stated = LedgerControls(
            band_ratio=controls.band_ratio or 10,
            period="month" if controls.period == "none" else controls.period,
            treatment=controls.treatment,
            k_covers=controls.k_covers,
        )
        if controls.pseudonyms != "row":
            return stated
        whole = untreated(self.source, False).whole
        if self.source.finished and (np.bincount(whole.node)[whole.real] != 1).any():
            return stated
        return stated.replace(pseudonyms="row")

    @cached_property
    def cost(self) -> Cost:
        whole = self.treated.whole
        graph = self.treated.graph
        rows = self.rows
        buyer_is_named = graph.buyer_names.isin(whole.buyer_names)[graph.buyer][graph.edge]
        pseudonyms_of_supplier = np.bincount(graph.origin[graph.real], minlength=whole.suppliers)
        # A payment is exact if it can be followed: its supplier has one pseudonym, and its buyer is not merged.
        exact = (graph.real & (pseudonyms_of_supplier[graph.origin] == 1))[graph.node] & buyer_is_named
        exact &= self.controls.pseudonyms in ("supplier", "buyer")

        def share_of_edges(payments: Array) -> float:
            return np.count_nonzero(np.bincount(whole.edge[payments])) / len(whole.buyer)

        buyer = codes(self.source.table.buyers)
        had = np.bincount(buyer, minlength=whole.buyers)
        lost = had - np.bincount(buyer[rows[buyer_is_named]], minlength=whole.buyers)
        spend_kept = share(graph.payment_worth.sum(), whole.payment_worth.sum())
        figures = {
            "spend_kept": spend_kept,
            "spend_kept_exact": share(graph.payment_worth[exact].sum(), whole.payment_worth.sum()),
            "rows_kept": self.share_kept,
            "edges_kept": share_of_edges(rows),
            "edges_kept_exact": share_of_edges(rows[exact]),
            "buyers_lost": (lost == had).sum(),
            "buyers_thinned": (lost > THINNED * had).sum(),
        }
        nothing_left = self.controls.pseudonyms == "supplier" and not graph.real.any()
        kept = 0 if nothing_left else round(spend_kept * len(self.source.table) / self.source.rows_read, 12)
        return Cost(kept=kept, figures=figures)

    def published_columns(self, part: Part) -> dict[str, Role]:
        left_out = {
            "date": self.controls.period == "none",
            "amount": not self.controls.band_ratio,
            "category": self.controls.withhold_categories,
        }
        return {name: role for name, role in super().published_columns(part).items() if not left_out.get(role)}

    @property
    def _headings(self) -> dict[Role, str]:
        return {role: name for name, role in self.published_columns(self.source.parts[0]).items()}


class LedgerTotals(LedgerRelease, Totals[Ledger]):
    """Spend by buyer and category."""

    @cached_property
    def treated(self) -> Treated:
        """The payments that are summed. Noise takes the place of the threshold."""
        if not self.private:
            return _treated(self.source, self._treatment)
        start = _treated(self.source, self._treatment.replace(k=1))
        rows = self.summed.rows
        return _publishing(start, rows, start.ledger.take(rows))

    @cached_property
    def summed(self) -> CellTable:
        """The table of totals. Exact ones are of the payments that the threshold leaves."""
        all_cells = _cells(self.source, self._treatment.replace(k=1))
        counting = self.controls.counts.replace(k=1)
        if not self.private:
            rows = self.treated.rows
            amount = np.ones(len(rows)) if self.treated.ledger.amount is None else self.treated.ledger.amount
            exact = pd.Series(amount).groupby(all_cells.of_row[rows]).sum().reindex(range(len(all_cells)))
            return CellTable(all_cells, counting, self.seed, exact=exact.to_numpy())
        if self.controls.keep_buyers:
            raise InputError("Which buyers are the largest is read off the data, so noise can't cover it. Merge none.")
        return CellTable(all_cells, counting, self.seed, self.final, next(iter(self.written), None))

    def published_columns(self, part: Part) -> dict[str, Role]:
        return {name: role for name, role in super().published_columns(part).items() if role in IN_TOTALS}

    @property
    def meanings(self) -> dict[str, str]:
        headings = {name: f"The {role}." for role, name in self._headings.items() if role != "amount"}
        return {"total": "The spend in this cell.", "payments": "The payments in this cell."} | headings

    def files(self) -> list[Published]:
        table = self.to_write(self.summed)
        *sides, measure = table.columns
        names = [self._headings.get(role, role) for role in sides]
        names.append(f"{measure} (sum)" if measure in names else measure)
        columns = {name: ("publish", column) for name, column in table.set_axis(names, axis=1).items()}
        return [Published(self.source.parts[0], columns)]


class LedgerRows(LedgerRelease, Rows[Ledger]):
    """Payments under pseudonyms."""

    @cached_property
    def table(self) -> Ledger:
        """The payments as published: an amount at its band's middle, and a date at its period's start."""
        ledger = self.treated.ledger
        if not self.altered:
            return ledger
        ratio = self.controls.band_ratio
        span = MONTHS[self.controls.period]
        amount = None if ledger.amount is None or not ratio else graphs.band_middle(ledger.amount, ratio)
        return replace(ledger, month=np.floor(ledger.month / span) * span, amount=amount, amount_estimated=ratio > 1)

    @property
    def guide(self) -> list[str]:
        sentences = super().guide
        if self.controls.band_ratio > 1:
            sentences.append(
                "An amount is a band, from its first figure up to its second. To add amounts up, take each band's "
                "geometric middle: the square root of its two ends multiplied. The plain middle is far too high. "
                "A band that begins with `minus` is a refund."
            )
        if self.controls.k > 1:
            sentences.append(f"The supplier `{POOL_NAME}` stands for many. Leave it out when you count suppliers.")
        if self.controls.pseudonyms != "supplier":
            sentences.append(f"A supplier has another pseudonym for each {self.controls.pseudonyms}.")
        return sentences

    def files(self) -> list[Published]:
        (part,) = self.source.parts
        ledger = self.treated.ledger
        graph = self.treated.graph
        heading = self._headings
        suppliers = np.where(graph.real[graph.node], self.pseudonyms(graph.node, "v"), POOL_NAME)
        columns: Columns = {
            heading["supplier"]: ("supplier", suppliers),
            heading.get("buyer", "buyer"): ("buyer", np.asarray(ledger.buyers)),
        }
        if "date" in heading:
            columns[heading["date"]] = "date", _written_periods(ledger.month, self.controls.period)
        if "amount" in heading and ledger.amount is not None:
            columns[heading["amount"]] = "amount", _written_amounts(ledger.amount, self.controls.band_ratio)
        return [Published(part, columns | self.copied(part, ledger.rows, "category", "publish"))]


def _written_periods(month: Array, period: Period) -> Array:
    """Return the name of each month's period, which is blank where there is no date."""
    row, months = pd.factorize(month)
    names = pd.PeriodIndex(months.astype(np.int64).astype("datetime64[M]"), freq="M").strftime(PERIOD_NAMES[period])
    return np.append(names, "")[row]


def _written_amounts(amount: Array, ratio: float) -> Array:
    """Return the name of each amount's band or, with no bands, the amount to the cent."""
    if ratio <= 1:
        return band(amount, ratio)
    row, lows = pd.factorize(band(amount, ratio))
    return np.array([_band_name(low, ratio) for low in lows], str)[row]


def _band_name(low: float, ratio: float) -> str:
    if not low:
        return "0"
    ends = " to ".join(np.format_float_positional(abs(end), 4, trim="-") for end in (low, low * ratio))
    return ends if low > 0 else f"minus {ends}"
