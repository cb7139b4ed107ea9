"""Sheets to ledgers."""

import numpy as np
import pandas as pd

from riskcore.inputs import times, values
from riskcore.inputs.files import Sheet
from riskcore.inputs.reading import Reading
from riskcore.inputs.roles import WORDS, Kind, Layout, heading_key
from riskcore.stats import Array, class_ids, class_sizes, counted
from riskcore.tables import Ledger, codes

TOTAL = r"(?i)(?:grand |sub-? ?)?(?:totals?|sum|somme|summe|gesamt)(?: (?:for|of|spend|amount|général)\b.*)? ?:?"


def read_ledger(sheet: Sheet, layout: Layout, kind: Kind = "ledger") -> Ledger:
    reading = Reading(sheet, layout, kind)
    reading.column("supplier")
    amount, estimated = None, False
    if reading.has("amount"):
        column = reading.column("amount")
        amount, estimated = values.amounts(column, layout.decimal, reading.where(column))
    elif kind == "ledger" and sum(w in heading_key(c) for c in sheet.cells.columns for w in WORDS["amount"]) > 1:
        raise reading.missing("the amount that is clearly the one")
    reading.drop(_totals(reading, amount), "a total, not a payment", unread=False)
    reading.drop(_captions(reading), "a title or note, not a payment", unread=False)
    suppliers = reading.identifiers("supplier")
    if layout.one_buyer is not False and not reading.has("buyer"):
        if layout.one_buyer is None:
            reading.doubts.append(f"{sheet.name} has no buyer column. Name it, or confirm that there is --one-buyer.")
        buyers = pd.Categorical.from_codes(np.zeros(len(suppliers), int), ["The only buyer"])
    else:
        if not reading.has("buyer"):
            raise reading.missing("the buyer (if all payments come from one buyer, say so with --one-buyer)")
        buyers = reading.identifiers("buyer")
    if amount is not None:
        reading.drop(np.isnan(amount), f"no usable amount in '{column.name}'")
    suppliers = reading.kept(suppliers)
    month = _months(reading, codes(suppliers)) if reading.has("date") else np.full(len(suppliers), np.nan)
    categories = values.identifiers(reading.column("category"))[reading.keep] if reading.has("category") else None
    intake, rows = reading.finish()
    amount = None if amount is None else amount[reading.keep]
    return Ledger(intake, rows, suppliers, reading.kept(buyers), month, amount, estimated, categories)


def _totals(reading: Reading, amount: Array | None) -> Array:
    """Rows labelled as a total. A firm may be called Total, so a full row must also hold the others' sum."""
    columns = [values.text(reading.column(role)) for role in ("supplier", "buyer", "date") if reading.has(role)]
    sparse = np.any([column == "" for column in columns], axis=0)
    labelled = np.any([column.str.fullmatch(TOTAL) for column in columns], axis=0)
    for _, column in reading.sheet.cells[sparse].items():
        labelled[sparse] |= values.text(column).str.fullmatch(TOTAL).to_numpy()
    adds_up = False if amount is None else np.isclose(amount, np.nansum(amount[~labelled]), rtol=0, atol=0.01)
    return np.asarray(labelled & (sparse | adds_up))


def _captions(reading: Reading) -> Array:
    """Rows of a wide table with a single cell filled."""
    filled = sum((values.text(column) != "").to_numpy(int) for _, column in reading.sheet.cells.items())
    return np.asarray((filled == 1) & (reading.sheet.cells.shape[1] > 2))


def _months(reading: Reading, supplier: Array) -> Array:
    """A payment with an unreadable date still links its supplier and buyer, so it stays."""
    column = reading.column("date")[reading.keep]

    def read(day_first: bool | None) -> Array:
        written = values.text(column).str.replace(r"(:\d\d)(?:Z| ?[+-]\d\d:?\d\d)$", r"\1", regex=True)
        seconds = times.instants(written, reading.where(column), None, day_first)
        month = np.nan_to_num(seconds).astype("datetime64[s]").astype("datetime64[M]").astype(float)
        return np.where(np.isnan(seconds), np.nan, month)

    def rhythm(period: Array) -> Array:
        return np.append(class_sizes(supplier, class_ids(period)), len(np.unique(period)))

    try:
        month = read(reading.layout.day_first)
    except times.AmbiguousDates:
        month, other = read(True), read(False)
        if any(not np.array_equal(rhythm(month // span), rhythm(other // span)) for span in (1, 3)):
            raise
        reading.notes.append(f"{reading.where(column)} was read day first. Month first gives the same figures.")
    if (unread := np.isnan(month)).any():
        reading.notes.append(
            f"{reading.where(column)}: {counted(unread.sum(), 'payment')} with no usable date, first in row "
            f"{column.index[unread][0]}. They count everywhere but in the payment rhythm."
        )
    return month
