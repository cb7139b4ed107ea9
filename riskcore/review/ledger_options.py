"""The defences that the search tries on a ledger."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from riskcore.graph import MONTHS
from riskcore.inputs.source import Source
from riskcore.protect.ledger import spelt_twice
from riskcore.settings import LedgerControls
from riskcore.tables import Ledger

THRESHOLDS = (2, 3, 5, 10, 20)
WIDER_BANDS = (10, 100)


def defence_ladders(source: Source[Ledger], now: LedgerControls) -> list[list[LedgerControls]]:
    """Each ladder's rungs keep less and less, and the search climbs it until one passes."""
    plain = now.replace(k=1, treatment="pool", keep_buyers=0, pseudonyms="supplier", k_covers="buyers")
    plain = plain.replace(merge_spellings=now.merge_spellings or spelt_twice(source))
    buyers = len(source.table.buyers.categories)
    ladders = [
        [plain.replace(k=k) for k in (1, *THRESHOLDS)],
        [plain.replace(k=k, treatment="drop-edges") for k in THRESHOLDS],
        *([plain.replace(keep_buyers=kept)] for kept in sorted({buyers // 2, buyers // 4} - {0})),
    ]
    for grain in _grains(source.table, plain):
        if grain != plain:
            ladders.append([grain, grain.replace(k=2, treatment="drop-edges")])
        for covers in ("contract", "amount", "rhythm"):
            ladders.append([grain.replace(k=2, k_covers=covers, treatment=how) for how in ("pool", "drop-edges")])
    per_row = plain.replace(pseudonyms="row")
    return [*ladders, [plain.replace(pseudonyms="buyer"), per_row, per_row.replace(k=2, k_covers="contract")]]


def _grains(ledger: Ledger, now: LedgerControls) -> Iterator[LedgerControls]:
    """The present amounts, dates and categories, and each coarser choice. Only the user may withhold amounts."""
    ratios, periods, withheld = [now.band_ratio], [now.period], [now.withhold_categories]
    if now.band_ratio and ledger.amount is not None:
        ratios += [ratio for ratio in WIDER_BANDS if ratio > now.band_ratio]
    if np.isfinite(ledger.month).any():
        periods = list(MONTHS)[list(MONTHS).index(now.period) :]
    if not now.withhold_categories and ledger.categories is not None:
        withheld.append(True)
    for withhold, ratio, period in product(withheld, ratios, periods):
        yield now.replace(band_ratio=ratio, period=period, withhold_categories=withhold)
