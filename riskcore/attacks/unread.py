"""The rows of a finished file that its reader set aside. They are published and not attacked, so they are exposed."""

from dataclasses import replace
from typing import Any

import numpy as np

from riskcore.inputs import values
from riskcore.inputs.guesses import Guesses, Notation
from riskcore.inputs.source import Part, Source
from riskcore.stats import percent, share
from riskcore.verdict import Line

SHARES_EXPOSED = ("Picked out", "Won by guessing", "Known points", "Known points, by guessing", "Spend exposed")


def unread_share(source: Source[Any]) -> float:
    """Return the share of the rows that could not be read or, if that is more, of a ledger's amounts."""
    rows = share(sum(part.table.intake.unusable for part in source.parts), source.rows_read)
    if rows and source.dataset == "ledger":
        return max(rows, _share_of_amounts(source.parts[0]))
    return rows


def _share_of_amounts(part: Part) -> float:
    """Return the unread payments' share of all amounts. Titles and totals are set aside too, but are no payments."""
    if (name := part.layout.one("amount")) is None:
        return 0
    column = part.cells[name]
    sizes = np.nan_to_num(abs(values.amounts(Guesses(column, part.name, Notation(decimal=part.layout.decimal)))[0]))
    unread = [rows for reason, rows in part.table.intake.set_aside.items() if not reason.endswith("not a payment")]
    lost = sizes[column.index.isin(np.concatenate(unread))].sum()
    return share(lost, lost + sizes[column.index.isin(part.table.rows)].sum())


def with_unread(line: Line, unread: float) -> Line:
    """Return the line with this share of the data counted as exposed, if it is a line of that kind."""
    if not unread or line.name not in SHARES_EXPOSED:
        return line
    value = unread + (1 - unread) * line.value
    more = f" With the rows that could not be read, which count as exposed, that is {percent(value)}."
    discreet = line.discreet and f"{line.discreet} Rows that could not be read count as exposed too."
    return replace(line, value=value, sentence=line.sentence + more, discreet=discreet)
