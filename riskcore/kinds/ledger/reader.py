"""Sheets to ledgers."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from riskcore.core import spelling
from riskcore.core.clock import DAY_S
from riskcore.core.intake import NOT_A_PAYMENT
from riskcore.core.stats import Array, class_ids, counted, percent, share
from riskcore.core.verdict import Choice
from riskcore.io import clues, owners, times, values
from riskcore.io.file_types import file_type
from riskcore.io.guesses import Ambiguous, Guesses, Notation
from riskcore.io.parts import Part
from riskcore.io.reading import Reading
from riskcore.io.roles import WORDS, Layout, Role, heading_key
from riskcore.io.sheets import Sheet
from riskcore.kinds.ledger.graph import POOL_NAME
from riskcore.kinds.ledger.table import Ledger

ROLES = ("supplier", "buyer", "date", "amount", "credit", "refund", "currency", "category", "publish", "withhold")
GRAPH_ROLES = ("supplier", "buyer", "withhold")
ONE_BUYER = Choice("One buyer paid it all", "one_buyer", True)
SIGNS = (
    Choice("Payments are negative", "payments_negative", True),
    Choice("Payments are positive", "payments_negative", False),
)


def read_ledger(sheet: Sheet, layout: Layout, roles: Sequence[Role] = ROLES) -> Ledger:
    """Read payments, with refunds netted off and rows of totals set aside."""
    reading = Reading(sheet, layout, roles, drops_total=False)
    reading.column("supplier")  # a file without one is refused for that, before anything else
    amount = None
    estimated = False
    if reading.has("amount"):
        amount, estimated = _amounts(reading)
    elif reading.has("credit") or reading.has("refund"):
        raise reading.missing("the amount paid, to net the refunds off")
    elif "amount" in roles and len(headed := _headed_as_amounts(sheet)) > 1:
        choices = (Choice.of_role(name, name, "amount") for name in headed)
        raise reading.missing("the amount that is clearly the one", *choices)
    reading.drop(_totals(reading, amount), f"a total, {NOT_A_PAYMENT}", unread=False)
    reading.drop(_captions(reading), f"a title or note, {NOT_A_PAYMENT}", unread=False)
    suppliers = _suppliers(reading)
    buyers = _buyers(reading)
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


def _headed_as_amounts(sheet: Sheet) -> list[str]:
    return [name for name in sheet.cells.columns if any(word in heading_key(name) for word in WORDS["amount"])]


def _suppliers(reading: Reading) -> pd.Categorical:
    """Return each row's supplier. A placeholder stands for many firms, as the pool does, and so its rows go there."""
    named = owners.read_owners(reading)
    reading.drop(reading.named.isna(), f"nothing usable in '{reading.owner}'")
    withheld = named.isna() & reading.keep
    if not withheld.any():
        return named
    rows = counted(withheld.sum(), "payment")
    reading.note(reading.column("supplier"), f"{rows} have a placeholder, and count as the pool '{POOL_NAME}'.")
    return spelling.identifiers(pd.Series(named).astype("str").mask(withheld, POOL_NAME))


def _buyers(reading: Reading) -> pd.Categorical:
    """Return each row's buyer. With no column for it, one buyer paid everything, if the layout allows that."""
    if reading.has("buyer"):
        return reading.identifiers("buyer")
    if reading.layout.one_buyer is False:
        raise reading.missing("the buyer, and it is not marked as paid by one buyer (--one-buyer)", ONE_BUYER)
    if reading.layout.one_buyer is None:
        fix = "Name it, or say that one buyer paid (--one-buyer)."
        reading.ask(f"{reading.sheet.name} has no buyer column. {fix}", ONE_BUYER)
    return pd.Categorical.from_codes(np.zeros(len(reading.keep), int), ["The only buyer"])


def _amounts(reading: Reading) -> tuple[Array, bool]:
    """Return debits less credits, and whether any was estimated from a band.

    The two sides are columns or a flag, and a system may write either side negative.
    """
    column = reading.column("amount")
    amount, estimated = values.amounts(reading.guesses(column))
    if reading.has("credit"):
        credits = reading.column("credit")
        credit, banded = values.amounts(reading.guesses(credits))
        no_debit, no_credit = (spelling.text(side).isin(["", "-", "–"]).to_numpy() for side in (column, credits))
        amount = np.where(no_debit & ~no_credit, 0, _mostly_positive(reading.guesses(column), amount))
        credit = np.where(no_credit, 0, _mostly_positive(reading.guesses(credits), credit))
        return amount - credit, estimated or banded
    if reading.has("refund"):
        flag = reading.column("refund")
        refund = _refunds(reading, flag)
        amount[~refund] = _mostly_positive(reading.guesses(column[~refund]), amount[~refund])
        amount[refund] = -abs(amount[refund])
        if refund.any():
            reading.note(flag, f"{counted(refund.sum(), 'row')} netted off as refunds.")
    elif (amount >= 0)[~np.isnan(amount)].all():
        for flag in filter(clues.marks_refunds, reading.unused()):
            reading.ask(
                f"{reading.where(flag)} seems to mark refunds, which are now added to spend. "
                "Mark it as the refund flag (--refund), or remove it.",
                Choice.of_role("It marks refunds", str(flag.name), "refund"),
            )
    return amount, estimated


def _mostly_positive(guesses: Guesses, amount: Array) -> Array:
    """Return one side's amounts, with the sign turned if most suppliers have them negative."""
    rows = guesses.column.index
    negative = guesses.vote("negative", rows[amount < 0], rows[amount > 0], "which sign is the usual one?")
    return -amount if negative else amount


def _refunds(reading: Reading, flag: pd.Series) -> Array:
    """Mark the rows that the flag calls refunds."""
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
    column = reading.column("amount")
    chosen = reading.layout.payments_negative
    guesses = reading.guesses(column)
    two_sided = reading.has("credit") or reading.has("refund")
    name = "credits_are_payments" if two_sided else "negative"
    negative_share = _negative_share(reading, amount)
    if two_sided and negative_share <= 0.5 and chosen is not None:
        chosen = False  # the sides have settled it
    if chosen is not None:
        return 0 - amount if chosen else amount
    seems_negative = negative_share > 0.5
    clear = not seems_negative or (negative_share >= 0.8 and amount.sum() < 0)
    negative = guesses.stated.get(name)
    said = f"{percent(negative_share)} of a supplier's amounts are negative, on average"
    fix = "Say which sign is a payment (--payments-negative or --payments-positive)."
    if negative is None and clear:
        negative = seems_negative
        if amount.any():
            guesses.made[name] = negative
    if negative is None:
        reading.doubt(column, f"{said}, and were read as refunds. {fix}", *SIGNS)
    elif clear and negative != seems_negative and amount.any():
        reading.doubt(column, f"{said}, unlike in the file that was reviewed. {fix}", *SIGNS)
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
    """Doubt amounts that are in several currencies, by their signs or by a column of their own."""
    sides = [reading.column(role)[reading.keep] for role in ("amount", "credit") if reading.has(role)]
    column = sides[0]
    count = values.currencies(pd.concat(sides)).nunique()
    if count < 2 and reading.has("currency"):
        column = reading.column("currency")
        count = len(values.labels(column[reading.keep]).categories)
    if count > 1:
        reading.doubts.append(
            f"{reading.where(column)} has {count} currencies, which were added up as if they were one. Convert the "
            "amounts to one currency. If they are in one already, withhold the currency column."
        )


def _totals(reading: Reading, amount: Array | None) -> Array:
    """Mark the rows labelled as a total. A firm may be called Total, so a full row must also hold the others' sum."""
    columns = [spelling.distinct(reading.column(role)) for role in ("supplier", "buyer", "date") if reading.has(role)]
    sparse = np.any([(texts == "").to_numpy()[row] for row, texts in columns], axis=0)
    labelled = np.any([texts.str.fullmatch(values.TOTAL).to_numpy()[row] for row, texts in columns], axis=0)
    for _, column in reading.sheet.cells[sparse].items():
        labelled[sparse] |= spelling.text(column).str.fullmatch(values.TOTAL).to_numpy()
    adds_up = False if amount is None else np.isclose(amount, np.nansum(amount[~labelled]), rtol=0, atol=0.01)
    return np.asarray(labelled & (sparse | adds_up))


def _captions(reading: Reading) -> Array:
    """Mark the rows of a wide table that have a single cell filled."""
    filled = sum((spelling.text(column) != "").to_numpy(int) for _, column in reading.sheet.cells.items())
    return np.asarray((filled == 1) & (reading.sheet.cells.shape[1] > 2))


def _month(day: Array) -> Array:
    """Return each day's month, counted from 1970."""
    month = np.nan_to_num(day).astype("datetime64[D]").astype("datetime64[M]").astype(float)
    return np.where(np.isnan(day), np.nan, month)


def _days(reading: Reading) -> Array:
    """Return each payment's day, or NaN. One with no usable date still links its parties, so it stays."""
    column = reading.column("date")[reading.keep]
    guesses = reading.guesses(column)

    def read(day_first: bool | None) -> Array:
        stated = guesses.stated.replace(day_first=day_first)
        return times.as_shown(replace(guesses, stated=stated))[0] // DAY_S

    try:
        day = read(guesses.stated.day_first)
    except times.AmbiguousDates:
        day = read(True)
        month = _month(day)
        month_if_swapped = _month(read(False))
        if not all(np.array_equal(class_ids(month // span), class_ids(month_if_swapped // span)) for span in (1, 3)):
            raise
        reading.notes.append(f"{reading.where(column)} was read day first. Month first gives the same figures.")
    unread = np.isnan(day)
    if unread.any():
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
    name = part.layout.one("amount")
    if name is None:
        return 0
    column = part.cells[name]
    amounts, _ = values.amounts(Guesses(column, part.name, Notation(decimal=part.layout.decimal)))
    sizes = np.nan_to_num(abs(amounts))
    unread = [rows for reason, rows in part.table.intake.set_aside.items() if not reason.endswith(NOT_A_PAYMENT)]
    lost = sizes[column.index.isin(np.concatenate(unread))].sum()
    return share(lost, lost + sizes[column.index.isin(part.table.rows)].sum())
