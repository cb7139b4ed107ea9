"""The defences that the search tries on a ledger."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from riskcore.core.settings import Budget
from riskcore.kinds.counts.variants import plain_counting
from riskcore.kinds.ledger.controls import LedgerControls
from riskcore.kinds.ledger.graph import MONTHS
from riskcore.kinds.ledger.release import spelt_twice
from riskcore.kinds.ledger.table import Ledger
from riskcore.protect.source import Source

THRESHOLDS = (2, 3, 5, 10, 20)
CROWDS = (5, 10)  # where twins are guessed too often
WIDER_BANDS = (10, 100)
CAPS = (1, 3)
CLIPS = [10**power for power in range(3, 10)]


def ladders_of_totals(now: LedgerControls, way: str, budget: Budget) -> list[list[LedgerControls]]:
    """Return one ladder of exact totals or, as noise passes whatever its limits, a ladder for each cap and clip."""
    counts = plain_counting(now.counts, way, budget)
    totals = now.replace(k=1, treatment="pool", pseudonyms="totals", counts=counts)
    if way == "exact":
        return [[totals.replace(k=k) for k in (1, 3)]]
    limited = (counts.replace(cap=cap, clip=clip) for cap, clip in product(CAPS, CLIPS))
    return [[totals.replace(withhold_categories=True, counts=counting)] for counting in limited]


def defence_ladders(source: Source[Ledger], now: LedgerControls) -> list[list[LedgerControls]]:
    """Return the ladders of defences under which the payments themselves are published."""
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
            twins = [grain.replace(k=2, k_covers=covers, treatment=how) for how in ("pool", "drop-edges")]
            ladders.append([*twins, *(twins[-1].replace(k=k) for k in CROWDS)])
    per_row = plain.replace(pseudonyms="row")
    return [*ladders, [plain.replace(pseudonyms="buyer"), per_row, per_row.replace(k=2, k_covers="contract")]]


def _grains(ledger: Ledger, now: LedgerControls) -> Iterator[LedgerControls]:
    """Yield the present amounts, dates and categories, and each coarser choice. Only the user may withhold amounts."""
    ratios = [now.band_ratio]
    periods = [now.period]
    withheld = [now.withhold_categories]
    if now.band_ratio and ledger.amount is not None:
        ratios += [ratio for ratio in WIDER_BANDS if ratio > now.band_ratio]
    if np.isfinite(ledger.month).any():
        periods = list(MONTHS)[list(MONTHS).index(now.period) :]
    if not now.withhold_categories and ledger.categories is not None:
        withheld.append(True)
    for withhold, ratio, period in product(withheld, ratios, periods):
        yield now.replace(band_ratio=ratio, period=period, withhold_categories=withhold)
