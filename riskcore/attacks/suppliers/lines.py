"""The supplier attack's budget lines, and the questions on which they hang."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from riskcore.attacks import questions
from riskcore.attacks.outcome import Measures
from riskcore.attacks.suppliers.figures import SupplierFigures
from riskcore.attacks.suppliers.wording import measure
from riskcore.core.stats import counted, percent
from riskcore.core.verdict import Line, Objection
from riskcore.kinds.ledger.graph import cells
from riskcore.kinds.ledger.release import telling
from riskcore.protect.cells import FEWEST_IN_CELL


def budget_lines(result: SupplierFigures) -> Measures:
    """Yield the lines of a release of noisy totals, of exact totals or of payments."""
    if result.mechanism:
        yield from result.table.under_noise(result.mechanism)
    elif result.release.totals:
        yield _totals_line(result)
        yield from result.table.by_subtraction(result.source.parts)
    else:
        yield from result.four_questions()
        if not result.knowledge.exported:  # its source was asked
            yield from _unknown_spend(result)


def _totals_line(result: SupplierFigures) -> Line:
    cell = cells(result.release.table)
    totals = cell.max() + 1
    telling_totals = len(pd.unique(cell[telling(result.source, result.release.table, result.release.rows)]))
    sentence = f"Each of the {counted(totals, 'total')} hides its suppliers among at least {FEWEST_IN_CELL}."
    if telling_totals:
        sentence = (
            f"A supplier is given away in {counted(telling_totals, 'total')} of {totals:,}: fewer than "
            f"{FEWEST_IN_CELL} firms stand behind it, or two hold nearly all of it. A threshold leaves those out."
        )
    return Line("Totals that give a supplier away", telling_totals, 0, sentence)


def _unknown_spend(result: SupplierFigures) -> Iterator[Objection]:
    """Ask where the budget holds only if something is as the file makes it look."""
    reading = result.reading
    limit = result.knowledge.budget.spend_share
    pooled = np.flatnonzero(~result.whole.real[result.graph.owner])
    share = result.share_with(reading, pooled) if len(pooled) else 0
    if share > limit:
        why = f"The supplier 'other' is taken for a pool. If it is not, {percent(share)} of {measure(reading)}"
        yield questions.POOL.asked(f"{why} is exposed.")
    if reading.has_spend:
        return
    suppliers = result.share_with(reading, pooled[:0])
    if suppliers and limit < 1:
        lacks = "The ledger has no amounts"
        if result.source.table.amount is not None:
            lacks = "No supplier has a positive total (are payments negative?)"
        why = f"{lacks}, so nothing says how much of the spend the {percent(suppliers)} who stand out hold."
        yield questions.UNWEIGHED.asked(why)
