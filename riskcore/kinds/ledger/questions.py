"""What an analyst can still learn from a released ledger: each buyer's total, and who supplies it."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from riskcore.core.cache import cached
from riskcore.core.stats import Array, percent
from riskcore.core.table import codes
from riskcore.kinds.ledger.graph import amounts
from riskcore.kinds.ledger.release import LedgerRelease, LedgerTotals, detail_kept
from riskcore.kinds.ledger.table import Ledger
from riskcore.protect.cost import Answer
from riskcore.usefulness.answers import compared, loss_in_words


def _per_buyer(ledger: Ledger, weights: Array | None) -> pd.Series:
    names = ledger.buyers.categories.astype("str")
    return pd.Series(np.bincount(codes(ledger.buyers), weights, len(names)), names)


@cached
def spend_by_buyer(release: LedgerRelease) -> pd.DataFrame:
    """Return each buyer's spend `before` and `after`, with an amount in a band at the band's middle.

    With no amounts, payments are counted.
    """
    priced = release.source.table.amount is not None

    def summed(ledger: Ledger) -> pd.Series:
        return _per_buyer(ledger, np.nan_to_num(amounts(ledger)) if priced else np.ones(len(ledger)))

    totals = release.summed.table if isinstance(release, LedgerTotals) else None
    after = summed(release.table) if totals is None else totals.iloc[:, -1].groupby(totals.iloc[:, 0]).sum()
    return pd.DataFrame({"before": summed(release.source.table), "after": after.rename(str)}).fillna(0)


def answers(release: LedgerRelease) -> Iterator[Answer]:
    source, chosen, spend = release.source, release.controls, spend_by_buyer(release)
    priced = source.table.amount is not None
    after = None if priced and release.table.amount is None else spend["after"].to_numpy()
    what = f"Totals of {'spend' if priced else 'payments'} per buyer"
    yield compared("buyers", what, "buyers", spend["before"].to_numpy(), after, np.ones(len(spend)))
    exact = release.cost.figures["spend_kept_exact"]
    told = f"{percent(exact)} of spend can be followed by supplier." if exact else "No supplier can be followed."
    yield Answer(question="suppliers", score=exact, brief=percent(exact) if exact else "", sentence=told)
    grain = chosen.replace(period="none", band_ratio=0) if release.totals else chosen
    detail = detail_kept(source, grain) * release.cost.kept
    sentence = f"{percent(detail)} of the detail in single payments' dates, amounts and categories is left."
    yield Answer(question="columns", score=detail, brief=percent(detail), sentence=sentence)


def buyers_who_lose(release: LedgerRelease) -> str:
    """Say which buyer loses most. A buyer can be a person, so it goes by its rank, as on the screens."""
    lost, thinned = (int(release.cost.figures[name]) for name in ("buyers_lost", "buyers_thinned"))
    spend = spend_by_buyer(release).sort_values("before", ascending=False, kind="stable")
    had, left = (
        _per_buyer(its, None).reindex(spend.index, fill_value=0) for its in (release.source.table, release.table)
    )
    had, left, what = (spend["before"], spend["after"], "total") if release.totals else (had, left, "rows")
    short = (1 - left / had).where(had > 0, 0).clip(0, 1).round(6).to_numpy()
    if not short.any():
        return f"No buyer loses any of its {what}."
    worst = f"Buyer {short.argmax() + 1}, by size, loses most: {loss_in_words(release, short.max())} of its {what}."
    return (
        f"{worst} Buyers who vanish: {lost:,}. Others who lose over a fifth: {thinned - lost:,}." if thinned else worst
    )
