"""Sheets to ledgers."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from riskcore.core import spelling
from riskcore.core.clock import DAY_S
from riskcore.core.stats import Array, class_ids, counted, percent, share
from riskcore.io import clues, times, values
from riskcore.io.file_types import file_type
from riskcore.io.guesses import Ambiguous, Guesses, Notation
from riskcore.io.parts import Part
from riskcore.io.reading import Reading
from riskcore.io.roles import WORDS, Layout, Role, heading_key
from riskcore.io.sheets import Sheet
from riskcore.kinds.ledger.table import Ledger

ROLES = ("supplier", "buyer", "date", "amount", "credit", "refund", "currency", "category", "publish", "withhold")
GRAPH_ROLES = ("supplier", "buyer", "withhold")


def read_ledger(sheet: Sheet, layout: Layout, roles: Sequence[Role] = ROLES) -> Ledger:
    """Read payments, with refunds netted off and rows of totals set aside."""
    reading = Reading(sheet, layout, roles, drops_total=False)
    reading.column("supplier")
    amount, estimated = None, False
    if reading.has("amount"):
        amount, estimated = _amounts(reading)
    elif reading.has("credit") or reading.has("refund"):
        raise reading.missing("the amount paid, to net the refunds off")
    elif "amount" in roles and sum(w in heading_key(c) for c in sheet.cells.columns for w in WORDS["amount"]) > 1:
        raise reading.missing("the amount that is clearly the one")
    reading.drop(_totals(reading, amount), "a total, not a payment", unread=False)
    reading.drop(_captions(reading), "a title or note, not a payment", unread=False)
    suppliers = reading.identifiers("supplier")
    if reading.has("buyer"):
        buyers = reading.identifiers("buyer")
    elif layout.one_buyer is False:
        raise reading.missing("the buyer, and it is not marked as paid by one buyer (--one-buyer)")
    else:
        buyers = pd.Categorical.from_codes(np.zeros(len(suppliers), int), ["The only buyer"])
        if layout.one_buyer is None:
            reading.doubts.append(
                f"{sheet.name} has no buyer column. Name it, or say that one buyer paid (--one-buyer)."
            )
    if amount is not None:
        reading.drop(np.isnan(amount), f"no usable amount in '{reading.layout.one('amount')}'")
        amount = _as_spend(reading, amount[reading.keep])
        _check_currency(reading)
    suppliers = reading.kept(suppliers)
    day = _days(reading) if reading.has("date") else np.full(len(suppliers), np.nan)
    categories = None
    if reading.has("category"):  # merging two would only make their payments look more alike
        categories = spelling.identifiers(reading.column("category"), keep_stop=True)[reading.keep]
    intake, rows = reading.finish()
    return Ledger(intake, rows, suppliers, reading.kept(buyers), _month(day), amount, estimated, categories, day)


def _amounts(reading: Reading) -> tuple[Array, bool]:
    """Debits less credits, whether the two sides are columns or a flag. A system may write either side negative."""
    column = reading.column("amount")
    amount, estimated = values.amounts(reading.guesses(column))
    if reading.has("credit"):
        credits = reading.column("credit")
        credit, banded = values.amounts(reading.guesses(credits))
        no_debit, no_credit = (spelling.text(side).isin(["", "-", "–"]).to_numpy() for side in (column, credits))
        amount = np.where(no_debit & ~no_credit, 0, _mostly_positive(reading.guesses(column), amount))
        return amount - np.where(no_credit, 0, _mostly_positive(reading.guesses(credits), credit)), estimated or banded
    if reading.has("refund"):
        refund = _refunds(reading, flag := reading.column("refund"))
        amount[~refund] = _mostly_positive(reading.guesses(column[~refund]), amount[~refund])
        amount[refund] = -abs(amount[refund])
        if refund.any():
            reading.note(flag, f"{counted(refund.sum(), 'row')} netted off as refunds.")
    elif (amount >= 0)[~np.isnan(amount)].all():
        for flag in filter(clues.marks_refunds, reading.unused()):
            reading.doubts.append(
                f"{reading.where(flag)} seems to mark refunds, which are now added to spend. "
                "Mark it as the refund flag (--refund), or remove it."
            )
    return amount, estimated


def _mostly_positive(guesses: Guesses, amount: Array) -> Array:
    """Return one side's amounts, with the sign turned if most suppliers have them negative."""
    rows = guesses.column.index
    negative = guesses.vote("negative", rows[amount < 0], rows[amount > 0], "which sign is the usual one?")
    return -amount if negative else amount


def _refunds(reading: Reading, flag: pd.Series) -> Array:
    kinds = spelling.fold(spelling.text(flag))
    refund = kinds.str.fullmatch(f"{clues.CREDIT}|{clues.YES}")
    unknown = ~refund & ~kinds.str.fullmatch(f"{clues.DEBIT}|{clues.NO}")
    if unknown.any() and (not refund.any() or kinds[unknown].str.fullmatch(r"[-\d.,]+").any()):
        raise Ambiguous(
            f"{reading.where(flag)}, row {unknown.idxmax()} says neither refund nor payment.",
            "Use yes and no, or debit and credit. If the column holds sums of money, mark it as the credit (--credit).",
        )
    return refund.to_numpy()


def _as_spend(reading: Reading, amount: Array) -> Array:
    """Return the amounts with payments positive.

    The file has them the other way if four entries in five are negative, and so is the total. Each supplier's entries
    weigh the same in all, so that no one supplier turns the others' sign.
    """
    column, chosen = reading.column("amount"), reading.layout.payments_negative
    guesses = reading.guesses(column)
    two_sided = reading.has("credit") or reading.has("refund")
    name = "credits_are_payments" if two_sided else "negative"
    share = _negative_share(reading, amount)
    if two_sided and share <= 0.5 and chosen is not None:
        chosen = False  # the sides have settled it
    if chosen is not None:
        return 0 - amount if chosen else amount
    shown = share > 0.5
    clear = not shown or (share >= 0.8 and amount.sum() < 0)
    negative = getattr(guesses.stated, name)
    said = f"{percent(share)} of a supplier's amounts are negative, on average"
    fix = "Say which sign is a payment (--payments-negative or --payments-positive)."
    if negative is None and clear:
        negative = shown
        if amount.any():
            guesses.made[name] = negative
    if negative is None:
        reading.doubt(column, f"{said}, and were read as refunds. {fix}")
    elif clear and negative != shown and amount.any():
        reading.doubt(column, f"{said}, unlike in the file that was reviewed. {fix}")
    elif negative:
        reading.note(column, f"{said}, and were read as the payments.")
    return 0 - amount if negative else amount


def _negative_share(reading: Reading, amount: Array) -> float:
    """Return the share of a supplier's entries that are negative, averaged over the suppliers."""
    if not (amount < 0).any():
        return 0.0
    supplier = reading.owners().to_numpy()[reading.keep]
    return float(pd.Series(amount < 0)[amount != 0].groupby(supplier[amount != 0]).mean().mean())


def _check_currency(reading: Reading) -> None:
    sides = [reading.column(role)[reading.keep] for role in ("amount", "credit") if reading.has(role)]
    column, count = sides[0], values.currencies(pd.concat(sides)).nunique()
    if count < 2 and reading.has("currency"):
        column = reading.column("currency")
        count = len(values.labels(column[reading.keep]).categories)
    if count > 1:
        reading.doubts.append(
            f"{reading.where(column)} has {count} currencies, which were added up as if they were one. Convert the "
            "amounts to one currency. If they are in one already, withhold the currency column."
        )


def _totals(reading: Reading, amount: Array | None) -> Array:
    """Rows labelled as a total. A firm may be called Total, so a full row must also hold the others' sum."""
    columns = [spelling.distinct(reading.column(role)) for role in ("supplier", "buyer", "date") if reading.has(role)]
    sparse = np.any([(texts == "").to_numpy()[row] for row, texts in columns], axis=0)
    labelled = np.any([texts.str.fullmatch(values.TOTAL).to_numpy()[row] for row, texts in columns], axis=0)
    for _, column in reading.sheet.cells[sparse].items():
        labelled[sparse] |= spelling.text(column).str.fullmatch(values.TOTAL).to_numpy()
    adds_up = False if amount is None else np.isclose(amount, np.nansum(amount[~labelled]), rtol=0, atol=0.01)
    return np.asarray(labelled & (sparse | adds_up))


def _captions(reading: Reading) -> Array:
    """Rows of a wide table with a single cell filled."""
    filled = sum((spelling.text(column) != "").to_numpy(int) for _, column in reading.sheet.cells.items())
    return np.asarray((filled == 1) & (reading.sheet.cells.shape[1] > 2))


def _month(day: Array) -> Array:
    month = np.nan_to_num(day).astype("datetime64[D]").astype("datetime64[M]").astype(float)
    return np.where(np.isnan(day), np.nan, month)


def _days(reading: Reading) -> Array:
    """A payment with an unreadable date still links its supplier and buyer, so it stays."""
    column = reading.column("date")[reading.keep]

    guesses = reading.guesses(column)

    def read(day_first: bool | None) -> Array:
        stated = guesses.stated.replace(day_first=day_first)
        return times.as_shown(replace(guesses, stated=stated))[0] // DAY_S

    try:
        day = read(guesses.stated.day_first)
    except times.AmbiguousDates:
        day = read(True)
        month, other = _month(day), _month(read(False))
        if not all(np.array_equal(class_ids(month // span), class_ids(other // span)) for span in (1, 3)):
            raise
        reading.notes.append(f"{reading.where(column)} was read day first. Month first gives the same figures.")
    if (unread := np.isnan(day)).any():
        which = f"{counted(unread.sum(), 'payment')} with no usable date, first in row {column.index[unread][0]}"
        reading.unread_times(column, unread, f"{which}. They count everywhere but in the payment rhythm.")
    return day


LEDGER_FILE = file_type(
    "ledger",
    "Ledger to publish",
    "A row per payment: supplier and buyer, with date and amount if there are any.",
    ROLES,
    read_ledger,
)
PUBLIC_GRAPH = file_type(
    "public_graph",
    "Known suppliers and buyers",
    "Rows of supplier and buyer that are public already. Without them, they are simulated.",
    GRAPH_ROLES,
    partial(read_ledger, roles=GRAPH_ROLES),
    by_name=True,
)


def unread_share_of_amounts(part: Part) -> float:
    """Return the unread payments' share of all amounts. Titles and totals are set aside too, but are no payments."""
    if (name := part.layout.one("amount")) is None:
        return 0
    column = part.cells[name]
    sizes = np.nan_to_num(abs(values.amounts(Guesses(column, part.name, Notation(decimal=part.layout.decimal)))[0]))
    unread = [rows for reason, rows in part.table.intake.set_aside.items() if not reason.endswith("not a payment")]
    lost = sizes[column.index.isin(np.concatenate(unread))].sum()
    return share(lost, lost + sizes[column.index.isin(part.table.rows)].sum())
