"""The supplier attack's answers to the four questions, as shares of spend. A ledger has no secret to infer."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from riskcore.attacks import worst_off
from riskcore.attacks.risk import Rate
from riskcore.attacks.suppliers.figures import WITHIN, SupplierFigures, worst
from riskcore.attacks.suppliers.fingerprints import Interpretation
from riskcore.attacks.suppliers.wording import KNOWING, measure
from riskcore.core.stats import Array, class_ids, class_sizes, counted, first_of_each, share
from riskcore.core.table import codes

FEW_SUPPLIERS = 5  # the spend of fewer could be told from their share


def rates(result: SupplierFigures) -> Iterator[Rate]:
    """Yield every rate of a release of payments, the cheapest first."""
    for name in WITHIN[result.gated]:
        yield _picked_out(result, name)
    yield from _with_thin_pool(result)
    readings = [*result.readings, *(result.file_readings if _file_may_tell_more(result, result.gated) else ())]
    chances = [np.max([reading.guessed_in(name) for name in WITHIN[result.gated]], axis=0) for reading in readings]
    for reading, chance in zip(readings, chances, strict=True):
        value = min(share(chance @ reading.seen.graph.payment_worth, reading.seen.whole.spend.sum()), 1)
        yield replace(_rate(result.gated, reading), key="guessed", value=value)
    for reading, chance in zip(readings, chances, strict=True):
        exposed = np.any([reading.exposed_in(name) for name in WITHIN[result.gated]], axis=0)
        like = _rate(result.gated, reading)
        yield from worst_off.worst(_groups(reading, exposed), [replace(like, key="worst_group")])
        yield from worst_off.worst(_groups(reading, chance), [replace(like, key="worst_group_guessed")])


def _rate(name: str, reading: Interpretation) -> Rate:
    """Return a rate of nothing, in the words of one round and one reading."""
    return Rate("picked_out", 0, None, f"Knowing {KNOWING[name]}", measure(reading), aside=reading.words)


def _file_may_tell_more(result: SupplierFigures, name: str) -> bool:
    """Return whether to read the release as its file alone shows it. One that has failed already needs no more."""
    is_within = worst(result.readings, name).round(name).weight <= result.limits.picked_out
    return is_within and (result.release.altered or name in ("rhythm", "amount"))


def _picked_out(result: SupplierFigures, name: str) -> Rate:
    """Return the rate of one round, under the worst reading."""
    reading = worst(result.readings, name)
    if _file_may_tell_more(result, name):
        reading = worst([reading, *result.file_readings], name)
    exposed = reading.round(name)
    rate = _rate(name, reading)
    suppliers = counted(exposed.unique_suppliers, "supplier")
    discreet = f"{rate.who} picks out {suppliers}." if 0 < exposed.unique_suppliers < FEW_SUPPLIERS else ""
    return replace(rate, value=exposed.weight, about=f"({suppliers})", discreet=discreet)


def _with_thin_pool(result: SupplierFigures) -> Iterator[Rate]:
    """Yield a rate that also counts the suppliers who are all of a buyer's pool.

    Where one supplier is all of a buyer's pool, 'other' ties its payments together as a pseudonym would.
    """
    for reading in result.readings:
        graph = reading.seen.graph
        rows = np.flatnonzero(~graph.real[graph.node])
        buyer = codes(reading.seen.ledger.buyers)[rows]
        owner = graph.owner[rows]
        alone = rows[(class_sizes(buyer, owner) == 1) & (class_sizes(buyer) > 1) & reading.seen.whole.real[owner]]
        if len(alone):
            rate = _rate(result.gated, reading)
            remark = "At some buyers, one supplier is all that stands behind 'other'."
            yield replace(rate, value=result.share_with(reading, alone), remark=remark)


def _groups(reading: Interpretation, success: Array) -> pd.DataFrame:
    """Return the published spend of each buyer and category, with how much of it the adversary puts a name to.

    A buyer goes by its rank, as a report that circulates names none.
    """
    ledger = reading.seen.ledger
    graph = reading.seen.graph
    tables = []
    for noun, column in (("buyer", ledger.buyers), ("category", ledger.categories)):
        if column is None:
            continue
        group = codes(column) + 1
        suppliers = np.bincount(group[first_of_each(class_ids(group, graph.owner))])
        spend = np.bincount(group, graph.payment_worth)
        hits = np.bincount(group, success * graph.payment_worth)
        rank = np.argsort(-spend, kind="stable").argsort() + 1
        phrases = [f"in the {noun} that is number {place:,} by spend" for place in rank]
        tables.append(worst_off.table(phrases, suppliers, spend, [hits]))
    return pd.concat(tables)
