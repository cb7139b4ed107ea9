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
from riskcore.usefulness.answers import compared, loss_in_words, share_left

SEVERAL = (2, 5)


def _per_buyer(ledger: Ledger, weights: Array | None) -> pd.Series:
    """Return each buyer's sum of the weights or, with none, its number of payments."""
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

    if isinstance(release, LedgerTotals):
        totals = release.summed.table
        after = totals.iloc[:, -1].groupby(totals.iloc[:, 0]).sum()
    else:
        after = summed(release.table)
    return pd.DataFrame({"before": summed(release.source.table), "after": after.rename(str)}).fillna(0)


def answers(release: LedgerRelease) -> Iterator[Answer]:
    """Yield how well the release tells each buyer's total, each supplier's spend, and single payments."""
    source = release.source
    spend = spend_by_buyer(release)
    priced = source.table.amount is not None
    after = None if priced and release.table.amount is None else spend["after"].to_numpy()
    what = f"Totals of {'spend' if priced else 'payments'} per buyer"
    yield compared("buyers", what, "buyers", spend["before"].to_numpy(), after, np.ones(len(spend)))
    exact = release.cost.figures["spend_kept_exact"]
    told = f"{percent(exact)} of spend can be followed by supplier." if exact else "No supplier can be followed."
    yield share_left("suppliers", exact, told)
    yield from _network(release)
    grain = release.controls.replace(period="none", band_ratio=0) if release.totals else release.controls
    detail = detail_kept(source, grain) * release.cost.kept
    sentence = f"{percent(detail)} of the detail in single payments' dates, amounts and categories is left."
    yield share_left("columns", detail, sentence)


def _network(release: LedgerRelease) -> Iterator[Answer]:
    """Yield how many suppliers of several buyers are still that, if there are any."""
    whole = release.treated.whole
    graph = release.treated.graph
    degree = np.zeros(whole.suppliers)
    if not release.totals:
        np.maximum.at(degree, graph.origin[graph.real], graph.degree[graph.real])
    had, have = (
        [int(((buyers >= least) & whole.real).sum()) for least in SEVERAL] for buyers in (whole.degree, degree)
    )
    counts = [(least, before, after) for least, before, after in zip(SEVERAL, had, have, strict=True) if before]
    if counts:
        told = (f"{after:,} of the {before:,} with {least} or more buyers" for least, before, after in counts)
        sentence = f"Of the suppliers, {' and '.join(told)} still have so many."
        yield share_left("network", float(np.mean([after / before for _, before, after in counts])), sentence)


def buyers_who_lose(release: LedgerRelease) -> str:
    """Say which buyer loses most. A buyer can be a person, so it goes by its rank, as on the screens."""
    spend = spend_by_buyer(release).sort_values("before", ascending=False, kind="stable")
    what = "total" if release.totals else "rows"
    if release.totals:
        before = spend["before"]
        after = spend["after"]
    else:
        before = _per_buyer(release.source.table, None).reindex(spend.index, fill_value=0)
        after = _per_buyer(release.table, None).reindex(spend.index, fill_value=0)
    short = (1 - after / before).where(before > 0, 0).clip(0, 1).round(6).to_numpy()
    if not short.any():
        return f"No buyer loses any of its {what}."
    worst = f"Buyer {short.argmax() + 1}, by size, loses most: {loss_in_words(release, short.max())} of its {what}."
    lost = int(release.cost.figures["buyers_lost"])
    thinned = int(release.cost.figures["buyers_thinned"])
    if not thinned:
        return worst
    return f"{worst} Buyers who vanish: {lost:,}. Others who lose over a fifth: {thinned - lost:,}."
