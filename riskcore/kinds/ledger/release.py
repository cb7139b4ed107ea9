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
from riskcore.kinds.ledger.controls import LedgerControls, Pseudonyms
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
THINNED = 0.2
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
    """The firm behind each spelling of a supplier."""
    return firm_numbers(source.table.suppliers.categories)


def spelt_twice(source: Source[Ledger]) -> bool:
    return bool(firms(source).max() + 1 < len(firms(source)))


@cached
def weighed(source: Source[Ledger]) -> Ledger:
    """Return the ledger with the amounts that weigh its suppliers, even where their column is withheld.

    Withholding a column changes what is published, and not how much is at stake.
    """
    ledger, part = source.table, source.parts[0]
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
    ledger = source.table
    if merged:
        firm, spellings = firms(source), ledger.suppliers
        suppliers = pd.Categorical.from_codes(firm[codes(spellings)], spellings.categories[first_of_each(firm)])
        ledger = replace(ledger, suppliers=suppliers)
    graph = graph_of(ledger, graphs.payment_worth(replace(ledger, amount=weighed(source).amount)))
    return Treated(np.arange(len(ledger)), ledger, graph, graph, ledger.suppliers.categories)


def has_more_columns(source: Source[Ledger]) -> bool:
    return bool(source.parts[0].layout.all("publish"))


def _renamed(ledger: Ledger, owner: Array, pooled: Array, pseudonyms: Pseudonyms) -> Ledger:
    node = np.arange(len(ledger)) if pseudonyms == "row" else owner
    if pseudonyms == "buyer":
        node = pd.factorize(owner * len(ledger.buyers.categories) + codes(ledger.buyers), sort=True)[0]
    names = pd.RangeIndex(node.max(initial=0) + 1).astype("str").append(pd.Index([POOL_NAME]))
    return replace(ledger, suppliers=pd.Categorical.from_codes(np.where(pooled, len(names) - 1, node), names))


@cached
def _treated(source: Source[Ledger], chosen: LedgerControls) -> Treated:
    start = untreated(source, chosen.merge_spellings)
    ledger, graph, whole = start.ledger, start.graph, start.whole
    if chosen.withhold_categories:
        ledger = replace(ledger, categories=None)
    if 0 < chosen.keep_buyers < graph.buyers - 1:
        ledger = replace(ledger, buyers=defences.merged_buyers(graph, chosen.keep_buyers))
        graph = graph_of(ledger, whole.payment_worth)
    kept, pooled = np.ones(len(ledger), bool), ~graph.real[graph.node]
    if chosen.k > 1 and chosen.k_covers != "buyers":
        kept, pooled = _beyond_buyers(_renamed(ledger, whole.node, pooled, chosen.pseudonyms), whole, source, chosen)
    elif chosen.k > 1 and chosen.treatment == "drop-edges":
        kept = defences.edges_to_keep(graph, chosen.k)[graph.edge]
    elif chosen.k > 1:
        pooled |= defences.to_pool(graph, chosen.k)[graph.node]
    if chosen.pseudonyms != "totals":
        ledger = _renamed(ledger, whole.node, pooled, chosen.pseudonyms)
    else:
        ledger = ledger if chosen.band_ratio else replace(ledger, amount=None)
        if chosen.k > 1 and kept.any():
            kept[kept] = ~telling(source, ledger.take(kept), kept, max(chosen.k, cells.FEWEST_IN_CELL))
    rows = np.flatnonzero(kept)
    ledger = ledger.take(rows)
    return Treated(rows, ledger, graph_of(ledger, whole.payment_worth[rows], whole.node[rows]), whole, start.names)


def _beyond_buyers(ledger: Ledger, whole: Graph, source: Source[Ledger], chosen: LedgerControls) -> tuple[Array, Array]:
    """The payments that are kept, and those in the pool. What the pool could not hide is dropped."""
    graph, by_contract = graph_of(ledger, whole.payment_worth), chosen.k_covers == "contract"
    known, per_row = graph.real[graph.node], chosen.pseudonyms == "row"
    rare = np.zeros(len(ledger), bool) if by_contract and per_row else defences.rare_payments(ledger, graph, chosen)
    kept, pooled = ~rare | (chosen.treatment == "pool"), rare | ~known
    while by_contract and len(rows := np.flatnonzero(kept & (pooled | per_row))):
        owner = np.where(known, whole.node, -1)[rows]
        if not (found := graphs.given_away(ledger.take(rows), owner, chosen, has_more_columns(source))).any():
            break
        kept[rows[found]] = False
    if known.all() and len(pd.unique(whole.node[kept & pooled])) < chosen.k:
        kept &= ~pooled
    return kept, pooled


def telling(source: Source[Ledger], ledger: Ledger, rows: Array, fewest: int = cells.FEWEST_IN_CELL) -> Array:
    """The payments in totals that give a supplier away, with its spellings apart or merged."""
    readings = [False, True] if spelt_twice(source) else [False]
    owners = [untreated(source, merged).whole.node[rows] for merged in readings]
    return np.asarray(
        np.any([cells.telling(graphs.cells(ledger), owner, ledger.amount, fewest) for owner in owners], axis=0)
    )


@cached
def _cells(source: Source[Ledger], chosen: LedgerControls) -> cells.Cells:
    """Every payment by buyer and category, before any is treated. All spellings of a firm are one contributor."""
    ledger = _treated(source, chosen).ledger
    keys = pd.DataFrame(
        {"buyer": ledger.buyers} | ({} if ledger.categories is None else {"category": ledger.categories})
    )
    cell, firm = graphs.cells(ledger), untreated(source, True).whole.node
    keys = keys.iloc[first_of_each(cell)].reset_index(drop=True)
    return cells.Cells.of(keys, cell, firm, "payments" if ledger.amount is None else "total", "supplier", ledger.amount)


@cached
def _detail(source: Source[Ledger], grain: LedgerControls) -> Array:
    """The information in the dates, the amounts and the categories, as the entropy of each."""
    ledger = source.table.take(np.arange(0, len(source.table), 1 + len(source.table) // 20_000))
    categories = np.zeros(1) if grain.withhold_categories or ledger.categories is None else codes(ledger.categories)
    columns = graphs.periods(ledger, grain.period), band(graphs.amounts(ledger), grain.band_ratio), categories
    return np.array([entr(np.bincount(class_ids(column)) / len(column)).sum() for column in columns])


def detail_kept(source: Source[Ledger], grain: LedgerControls) -> float:
    """What is left of usefulness once columns are coarsened. Each of the three, if withheld, halves it."""
    detail, full = _detail(source, grain), _detail(source, FULL_DETAIL)
    return float(np.prod((1 + np.minimum(detail[full > 0] / full[full > 0], 1)) / 2))


class LedgerRelease(Release[Ledger]):
    """What its rows and its totals share: the payments that the defences leave."""

    controls: LedgerControls

    @cached_property
    def _treatment(self) -> LedgerControls:
        """Unless the threshold counts bands and periods, moving them leaves the graph as it is."""
        chosen = self.controls.replace(counts=Counting())
        if chosen.k == 1 or chosen.k_covers == "buyers" or self.totals:
            ratio = 0 if self.totals and not chosen.band_ratio else 10
            chosen = chosen.replace(band_ratio=ratio, period="month", k_covers="buyers")
        return chosen

    @cached_property
    def treated(self) -> Treated:
        return _treated(self.source, self._treatment)

    @cached_property
    def merged(self) -> Treated:
        """The same release, to someone who can tell which spellings are one firm."""
        now, start = self.treated, untreated(self.source, True)
        owner, worth = start.whole.node[now.rows], start.whole.payment_worth[now.rows]
        ledger = _renamed(now.ledger, owner, ~now.graph.real[now.graph.node], self.controls.pseudonyms)
        return replace(start, rows=now.rows, ledger=ledger, graph=graph_of(ledger, worth, owner))

    @cached_property
    def rows(self) -> Array:
        return self.treated.rows

    @cached_property
    def table(self) -> Ledger:
        return self.treated.ledger

    @property
    def as_it_stands(self) -> LedgerControls:
        """A pseudonym per row can be stated of a finished file only if it has one."""
        now, whole = self.controls, untreated(self.source, False).whole
        period = "month" if now.period == "none" else now.period
        stated = LedgerControls(
            band_ratio=now.band_ratio or 10, period=period, treatment=now.treatment, k_covers=now.k_covers
        )
        if now.pseudonyms == "row" and (not self.source.finished or (np.bincount(whole.node)[whole.real] == 1).all()):
            stated = stated.replace(pseudonyms="row")
        return stated

    @cached_property
    def cost(self) -> Cost:
        whole, graph, chosen, rows = self.treated.whole, self.treated.graph, self.controls, self.rows
        own_buyer = graph.buyer_names.isin(whole.buyer_names)[graph.buyer][graph.edge]
        names = np.bincount(graph.origin[graph.real], minlength=whole.suppliers)
        exact = (graph.real & (names[graph.origin] == 1))[graph.node] & own_buyer
        exact &= chosen.pseudonyms in ("supplier", "buyer")
        spend = [
            share(part.sum(), whole.payment_worth.sum()) for part in (graph.payment_worth, graph.payment_worth[exact])
        ]
        edges = [np.count_nonzero(np.bincount(whole.edge[its])) / len(whole.buyer) for its in (rows, rows[exact])]
        buyer = codes(self.source.table.buyers)
        had = np.bincount(buyer, minlength=whole.buyers)
        lost = had - np.bincount(buyer[rows[own_buyer]], minlength=whole.buyers)
        figures = {"spend_kept": spend[0], "spend_kept_exact": spend[1], "rows_kept": self.share_kept}
        figures |= {"edges_kept": edges[0], "edges_kept_exact": edges[1]}
        figures |= {"buyers_lost": (lost == had).sum(), "buyers_thinned": (lost > THINNED * had).sum()}
        nothing_left = chosen.pseudonyms == "supplier" and not graph.real.any()
        kept = 0 if nothing_left else round(spend[0] * len(self.source.table) / self.source.rows_read, 12)
        return Cost(kept=kept, figures=figures)

    def published_columns(self, part: Part) -> dict[str, Role]:
        chosen = self.controls
        left_out = {"date": chosen.period == "none", "amount": not chosen.band_ratio}
        left_out["category"] = chosen.withhold_categories
        return {name: role for name, role in super().published_columns(part).items() if not left_out.get(role)}

    @property
    def _headings(self) -> dict[Role, str]:
        return {role: name for name, role in self.published_columns(self.source.parts[0]).items()}


class LedgerTotals(LedgerRelease, Totals[Ledger]):
    """Spend by buyer and category."""

    @cached_property
    def treated(self) -> Treated:
        """Noise takes the place of the threshold."""
        if not self.private:
            return _treated(self.source, self._treatment)
        start, rows = _treated(self.source, self._treatment.replace(k=1)), self.summed.rows
        ledger, whole = start.ledger.take(rows), start.whole
        return replace(
            start, rows=rows, ledger=ledger, graph=graph_of(ledger, whole.payment_worth[rows], whole.node[rows])
        )

    @cached_property
    def summed(self) -> CellTable:
        """Exact totals are of the payments that the threshold leaves."""
        every, counting = _cells(self.source, self._treatment.replace(k=1)), self.controls.counts.replace(k=1)
        if not self.private:
            rows = self.treated.rows
            amount = np.ones(len(rows)) if self.treated.ledger.amount is None else self.treated.ledger.amount
            exact = pd.Series(amount).groupby(every.of_row[rows]).sum().reindex(range(len(every)))
            return CellTable(every, counting, self.seed, exact=exact.to_numpy())
        if self.controls.keep_buyers:
            raise InputError("Which buyers are the largest is read off the data, so noise can't cover it. Merge none.")
        return CellTable(every, counting, self.seed, self.final, self.written)

    def published_columns(self, part: Part) -> dict[str, Role]:
        return {name: role for name, role in super().published_columns(part).items() if role in IN_TOTALS}

    def files(self) -> list[Published]:
        table = self.to_write()
        *sides, measure = table.columns
        names = [self._headings.get(role, role) for role in sides]
        names.append(f"{measure} (sum)" if measure in names else measure)
        columns = {name: ("publish", column) for name, column in table.set_axis(names, axis=1).items()}
        return [Published(self.source.parts[0], columns)]


class LedgerRows(LedgerRelease, Rows[Ledger]):
    """Payments under pseudonyms."""

    @cached_property
    def table(self) -> Ledger:
        """An amount in a band stands at the band's middle, and a date at its period's start."""
        ledger = self.treated.ledger
        if not self.altered:
            return ledger
        ratio = self.controls.band_ratio
        span = MONTHS[self.controls.period]
        amount = None if ledger.amount is None or not ratio else graphs.band_middle(ledger.amount, ratio)
        return replace(ledger, month=np.floor(ledger.month / span) * span, amount=amount, amount_estimated=ratio > 1)

    def files(self) -> list[Published]:
        (part,) = self.source.parts
        ledger, graph = self.treated.ledger, self.treated.graph
        chosen, heading = self.controls, self._headings
        buyer: Columns = {heading.get("buyer", "buyer"): ("buyer", np.asarray(ledger.buyers))}
        copied = self.copied(part, ledger.rows, "category", "publish")
        suppliers = np.where(graph.real[graph.node], self.pseudonyms(graph.node, "v"), POOL_NAME)
        columns: Columns = {heading["supplier"]: ("supplier", suppliers), **buyer}
        if "date" in heading:
            row, months = pd.factorize(ledger.month)
            periods = pd.PeriodIndex(months.astype(np.int64).astype("datetime64[M]"), freq="M")
            columns[heading["date"]] = "date", np.append(periods.strftime(PERIOD_NAMES[chosen.period]), "")[row]
        if "amount" in heading and ledger.amount is not None:
            columns[heading["amount"]] = "amount", _written_amounts(ledger.amount, chosen.band_ratio)
        return [Published(part, columns | copied)]


def _written_amounts(amount: Array, ratio: float) -> Array:
    def band_name(low: float) -> str:
        ends = " to ".join(np.format_float_positional(abs(end), 4, trim="-") for end in (low, low * ratio))
        return "0" if not low else ends if low > 0 else f"minus {ends}"

    if ratio <= 1:
        return band(amount, ratio)
    row, lows = pd.factorize(band(amount, ratio))
    return np.array(list(map(band_name, lows)), str)[row]
