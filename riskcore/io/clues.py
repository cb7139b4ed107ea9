"""What a column's first values say that it is, whatever its heading."""

import re

import pandas as pd

from riskcore.core import spelling
from riskcore.io import times, values

REFUND = r"refund(?:s|ed)?|credit ?(?:note|memo)s?|crn|avoir|gutschrift"
CREDIT = rf"{REFUND}|credit|cred|crdt|cr|c|h|-1?"
DEBIT = r"debit|deb|dbit|dr|db|d|s|\+1?|payment|invoice|inv|purchase|charge|facture|rechnung"
YES = r"yes|y|true|t|1|x"
NO = r"no|n|false|f|0|"
_AXIS = r"[-+−]?\d+(?:\.\d+°?|°[\d.'\"\u2032\u2033]*)(?: ?[NSEW])?"


def holds_days(column: pd.Series) -> bool:
    """Return whether the column has dates with no time, or at midnight."""
    return values.mostly(column, rf"{times.DAY}(?:[ T]0?0:00(?::00)?)?")


def holds_clock(column: pd.Series) -> bool:
    """Return whether the column has times of day, and its heading doesn't call them durations."""
    is_duration = re.search(r"(?i)duration|elapsed|length|dwell", str(column.name))
    return not is_duration and values.mostly(column, times.CLOCK)


def holds_moments(column: pd.Series) -> bool:
    """Return whether the column has dates with or without a time, written out or counted since 1970."""
    return values.mostly(column, rf"{times.DATED}|\d{{9,}}(?:\.\d+)?") and not values.mostly(column, times.CLOCK)


def counts_time(column: pd.Series) -> bool:
    """Return whether the column has numbers that its heading says are dates.

    They are a spreadsheet's days, run-together dates or times since 1970.
    """
    heading = re.sub("(?<=[a-z])(?=[A-Z])|_", " ", str(column.name))
    if re.search(r"(?i)\b(?:date|datetime|timestamp|dob|born)\b", heading):
        return values.mostly(column, r"\d{5}(?:\.\d+)?|(?:19|20)\d{6}|\d{10,}(?:\.\d+)?")
    if re.search(r"(?i)\b(?:time|ts|at)$", heading):
        return values.mostly(column, r"1\d{9,}(?:\.\d+)?|20\d{10,12}")
    return False


def holds_positions(column: pd.Series) -> bool:
    """Return whether each cell is a point in WKT or WKB, or a pair of coordinates."""
    pair = rf"[(\[]? ?{_AXIS}[,; ]+{_AXIS} ?[)\]]?"
    return values.mostly(column, rf"(?i)(?:srid=\d+;)?point[ zm]*\(.*|{pair}|0101000[0-9a-f]{{35,}}")


def holds_routes(column: pd.Series) -> bool:
    """Return whether each cell is a line, or several points, in WKT."""
    return values.mostly(column, r"(?is)(?:srid=\d+;)?(?:multipoint|(?:multi)?linestring)[ zm]*\([^,]*,.*")


def holds_births(column: pd.Series) -> bool:
    """Return whether the heading says that the column's dates are of births."""
    return bool(re.search(r"(?i)birth|born|dob|naissance|geburt|nacimiento", str(column.name)))


def has_a_heading(column: pd.Series) -> bool:
    """Return whether the column's name is words, above dates or numbers with no gap that a word could stand for."""
    cells = spelling.text(column.head(200))
    in_words = re.fullmatch(r"[^\W\d_]{2}\D*", str(column.name)) and str(column.name).lower() not in values.NO_VALUE
    return bool(in_words and len(cells) > 5 and cells.str.fullmatch(rf"{times.DATED}|-?[\d.,]+").all())


def marks_refunds(column: pd.Series) -> bool:
    """Return whether the column has a few kinds of entry, one of them a refund, or nothing but debit and credit."""
    kinds = spelling.text(column).drop_duplicates().str.lower().str.rstrip(".")
    if len(kinds) > 20 or re.search(r"(?i)card|method", str(column.name)):
        return False
    debit = kinds.str.fullmatch(DEBIT)
    credit = kinds.str.fullmatch(CREDIT)
    both_sides = debit.any() and credit.any() and (debit | credit | (kinds == "")).all()
    return bool(both_sides or kinds.str.fullmatch(REFUND).any() or {"invoice", "credit"} <= set(kinds))
