"""A ledger: payments from buyers to suppliers, published under pseudonyms or as totals."""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

from riskcore.core.settings import Budget
from riskcore.core.stats import counted
from riskcore.kinds.counts.variants import way_of
from riskcore.kinds.kind import Kind, Way
from riskcore.kinds.ledger import questions, variants
from riskcore.kinds.ledger.controls import WIDGETS, LedgerControls
from riskcore.kinds.ledger.reader import LEDGER_FILE, PUBLIC_GRAPH, unread_share_of_amounts
from riskcore.kinds.ledger.release import LedgerRelease, LedgerRows, LedgerTotals
from riskcore.kinds.ledger.table import Ledger
from riskcore.protect.cost import Analysis, Answer
from riskcore.protect.release import Release
from riskcore.protect.sliders import Control
from riskcore.protect.source import Source


class LedgerKind(Kind[Ledger, LedgerControls]):
    file_type = LEDGER_FILE
    side_tables = (PUBLIC_GRAPH,)
    controls_type = LedgerControls
    ways: ClassVar = {
        "exact": Way("Exact totals", totals=True),
        "private": Way("Private totals", totals=True),
        "rows": Way("Payments"),
    }
    row_noun = "payment"
    owner_noun = "firm"
    population = "suppliers"
    unit = "supplier"
    measure = "total"
    is_always_rewritten = True  # in the stated bands and periods

    def parties(self, table: Ledger) -> str:
        buyers = counted(len(table.buyers.categories), "buyer")
        return f"from {buyers} to {counted(len(table.suppliers.categories), 'supplier')}"

    def release_type(self, controls: LedgerControls) -> type[Release[Any]]:
        return LedgerTotals if controls.is_totals else LedgerRows

    def unprotected(self, controls: LedgerControls) -> LedgerControls:
        return LedgerControls(band_ratio=1)

    def links_releases(self, controls: LedgerControls) -> bool:
        return controls.pseudonyms not in ("row", "totals")

    def unread_share(self, source: Source[Ledger]) -> float:
        """Return the share of the rows that could not be read or, if that is more, of the amounts."""
        rows = super().unread_share(source)
        return max(rows, unread_share_of_amounts(source.parts[0])) if rows else 0

    @property
    def widgets(self) -> Sequence[Control]:
        return WIDGETS

    def in_words(self, controls: LedgerControls) -> list[str]:
        return controls.in_words()

    def answers(self, release: LedgerRelease, analysis: Analysis) -> Iterator[Answer]:
        return questions.answers(release)

    def who_loses_most(self, release: LedgerRelease, analysis: Analysis) -> str:
        return questions.buyers_who_lose(release)

    def way_of(self, controls: LedgerControls) -> str:
        return way_of(controls) if controls.is_totals else "rows"

    def ladders(
        self, source: Source[Ledger], now: LedgerControls, way: str, budget: Budget
    ) -> list[list[LedgerControls]]:
        if self.ways[way].totals:
            return variants.ladders_of_totals(now, way, budget)
        return variants.defence_ladders(source, now)
