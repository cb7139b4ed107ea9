"""A claimed k, counted afresh on the published table. It shares no counting with the defences."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd

from riskcore.core.cache import cached
from riskcore.kinds.ledger.controls import LedgerControls
from riskcore.kinds.ledger.graph import POOL_NAME, RHYTHM_BUCKETS, amounts, band
from riskcore.kinds.ledger.release import LedgerRelease, Treated
from riskcore.kinds.ledger.table import Ledger
from riskcore.protect.source import Source


@dataclass(frozen=True)
class KCheck:
    """The smallest set of look-alike suppliers and the size of the pool, against the claimed k.

    `thin_pool_buyers` have fewer than k suppliers behind their payments to the pool.
    """

    k: int
    smallest_set: int | None
    pool_members: int | None
    thin_pool_buyers: int

    @property
    def holds(self) -> bool:
        return all(size is None or size >= self.k for size in (self.smallest_set, self.pool_members))


def check_k(release: LedgerRelease, claim: LedgerControls) -> KCheck:
    """Return what stands behind a claimed k, grouping suppliers by all that the claim covers."""
    known, behind_pool = _links(release.source, release.treated)
    if claim.k_covers != "buyers":
        table = release.table
        rows = pd.DataFrame({"supplier": table.suppliers.codes, "buyer": table.buyers.codes, "period": table.month})
        rows = rows.assign(amount=amounts(table), category=0 if table.categories is None else table.categories.codes)
        if claim.k_covers == "contract":
            known = rows.drop_duplicates().join(known, on="supplier", how="inner").drop(columns="supplier")
        else:
            by_supplier = rows.groupby("supplier").agg({"period": "nunique", "amount": "sum"}).loc[known.index]
            known = known.assign(
                rhythm=np.ceil(RHYTHM_BUCKETS * by_supplier["period"] / max(rows["period"].nunique(), 1)),
                total=band(by_supplier["amount"].to_numpy(), claim.band_ratio if claim.k_covers == "amount" else 0),
            )
    smallest = int(known.value_counts(dropna=False, sort=False).min()) if len(known) else None
    if behind_pool.empty or release.treated.whole.pool >= 0:  # a pool that came with the file can't be looked into
        return KCheck(claim.k, smallest, None, 0)
    thin = int((behind_pool["buyer"].value_counts() < claim.k).sum())
    return KCheck(claim.k, smallest, behind_pool["owner"].nunique(), thin)


@cached
def _links(source: Source[Ledger], treated: Treated) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return a number for each pseudonym's set of buyers, and the pairs of buyer and real supplier in the pool."""
    ledger = treated.ledger
    buyers = defaultdict(set)
    rows = pd.DataFrame(
        {"supplier": ledger.suppliers.codes, "buyer": ledger.buyers.codes, "owner": treated.graph.owner}
    )
    pooled = np.asarray(ledger.suppliers == POOL_NAME)
    for supplier, buyer in rows.loc[~pooled, ["supplier", "buyer"]].drop_duplicates().to_numpy().tolist():
        buyers[supplier].add(buyer)
    sets = pd.DataFrame({"buyers": pd.factorize(pd.Series(map(frozenset, buyers.values())))[0]}, list(buyers))
    return sets, rows[pooled].drop_duplicates()
