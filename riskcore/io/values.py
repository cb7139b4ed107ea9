"""Cells to labels and numbers, as people write them. What cannot be read becomes missing, for the caller to count."""

import re
from dataclasses import replace
from decimal import Decimal
from itertools import islice
from numbers import Real

import numpy as np
import pandas as pd

from riskcore.core.spelling import composed, distinct, fold, text
from riskcore.core.stats import Array
from riskcore.core.verdict import Choice
from riskcore.io.guesses import Ambiguous, Guesses, Mark

NO_VALUE = ("na", "n/a", "nan", "null", "\\n")
_CURRENCIES = {"£": "gbp", "€": "eur", "$": "usd", "¥": "jpy", "₹": "inr"}
_CURRENCY = r"[£$€¥₹]|gbp|eur|usd|jpy|inr|chf|cad|aud|nzd|sek|nok|dkk|pln"
_DEGREES = r"^-?(\d+) ?° ?(\d+(?:\.\d+)?) ?['\u2032’](?: ?(\d+(?:\.\d+)?) ?[\"'\u2032\u2033”]*)?$"
_PLAIN = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
_GROUPED = {".": r"[1-9]\d{0,2}(?:,\d{2,3})*,\d{3}(?:\.\d*)?", ",": r"[1-9]\d{0,2}(?:\.\d{3})+(?:,\d*)?"}
_OTHER_MARK = {".": ",", ",": "."}
_STRAY = 1 / 20  # of a column's marks
_MARKED_NUMBER = (
    r"-?(?:(?:0|[1-9]\d{0,11})[.,]\d+|[1-9]\d?\d?"
    r"(?:(?: \d{3}){1,3}[.,]\d+|(?:,\d{3}){1,3}(?:\.\d+)?|(?:\.\d{3}){1,3},\d+))"
)
TOTAL = r"(?i)(?:grand |sub-? ?)?(?:totals?|sum|somme|summe|gesamt)(?: (?:for|of|spend|amount|général)\b.*)? ?:?"
_SCALE = {"": 1, "k": 1e3, "m": 1e6, "b": 1e9, "bn": 1e9}


def mostly(column: pd.Series, pattern: str) -> bool:
    """Return whether most of the column's first values have this form."""
    cells = filter(None, (str(cell).strip()[:200] for cell in column.dropna().iloc[:2000]))
    fits = [bool(re.fullmatch(pattern, cell)) for cell in islice(cells, 200)]
    return sum(fits) > len(fits) / 2


def labels(column: pd.Series) -> pd.Categorical:
    """Return an attribute's values, folded, and with one way to write each number."""
    row, texts = distinct(column)
    folded = fold(texts)
    is_number = folded.str.fullmatch(_MARKED_NUMBER).to_numpy()
    if is_number.any():
        numbers = folded[is_number]
        comma = numbers.str.contains(r",(?:\d\d?|\d{4,})$|^-?0,|\d{4},|\..*,")
        read = np.where(comma, _signed(numbers, ","), _signed(numbers, "."))
        folded[is_number] = [f"{number:.15g}" for number in read]
    return pd.Categorical(folded.mask(folded.isin(("", *NO_VALUE))))[row]


def typed_numbers(column: pd.Series) -> Array:
    """Return the cells that the file stores as numbers, to which no separator applies. The rest are NaN."""
    if column.dtype == object:
        column = column.where(column.map(lambda cell: isinstance(cell, Real | Decimal))).astype(float)
    if not pd.api.types.is_numeric_dtype(column):
        return np.full(len(column), np.nan)
    values = column.to_numpy(float, na_value=np.nan)
    return np.where(np.isfinite(values), values, np.nan)


def coordinates(column: pd.Series, decimal: Mark | None = None) -> Array:
    """Read numbers or degrees, with south and west negative. The mark in `1,234` is decimal unless the other is."""
    values = typed_numbers(column)
    odd = np.isnan(values)
    cells = text(column[odd])
    if decimal == "," or cells.str.contains(",", regex=False).any():
        for mark, grouped in ((",", r"\d,\d{3}[.,]\d"), (".", r"\d\.\d{3}[.,]\d")):
            groups = cells.str.contains(grouped)
            if decimal == _OTHER_MARK[mark]:
                groups |= cells.str.fullmatch(rf"\D?[1-9]\d{{0,2}}[{mark}]\d{{3}}")
            cells = cells.mask(groups, cells.str.replace(mark, ""))
    numbers = _floats(cells)
    marked = np.isnan(numbers)
    if marked.any():
        numbers[marked] = _marked_degrees(cells[marked].str.upper())
    values[odd] = numbers
    return values


def _marked_degrees(cells: pd.Series) -> Array:
    """Read degrees such as `−1.5`, `1,5° W` and `1°30'W`."""
    bare = cells.str.replace("^[NSEW] ?| ?°? ?[NSEW]?$", "", regex=True).str.replace("^'?[−–-]", "-", regex=True)
    bare = bare.str.replace(r"^([^,]*),([^,]*)$", r"\1.\2", regex=True)
    degrees, minutes, seconds = (_floats(part.astype("str")) for _, part in bare.str.extract(_DEGREES).items())
    angle = np.where(np.isnan(degrees), _signed(bare, "."), degrees + minutes / 60 + np.nan_to_num(seconds) / 3600)
    return np.where(cells.str.contains("^[SW]|[SW]$") | bare.str.startswith("-"), -abs(angle), angle)


def amounts(guesses: Guesses, in_bands: bool = True) -> tuple[Array, bool]:
    """Return the column's amounts, and whether any was estimated from a band such as `10k-50k`.

    A cell that reads in only one way is read so, whichever decimal mark the others have. Unless the column may
    be `in_bands`, a band is no number.
    """
    values = typed_numbers(guesses.column)
    written = np.isnan(values)
    cells = text(guesses.column[written])
    if cells.str.fullmatch(r"(?:-?[0-9]+(?:\.[0-9]{1,2})?)?").all():
        if not guesses.stated.decimal and cells.str.contains(".", regex=False).any():
            guesses.made["decimal"] = "."
        values[written] = _floats(cells)
        return values, False
    row, texts = distinct(cells)
    bare = texts.str.replace(f"(?i){_CURRENCY}", "", regex=True).str.strip()
    decimal = guesses.stated.decimal or _decimal_mark(bare, texts, guesses)
    numbers = _in_either_notation(bare, decimal)
    unread = np.isnan(numbers) & (bare.str.len() < 60).to_numpy() & in_bands
    numbers[unread] = [_band_middle(cell, decimal) for cell in bare[unread]]
    values[written] = numbers[row]
    return values, bool(np.isfinite(numbers[unread]).any())


def quantities(guesses: Guesses) -> Array:
    """Return measures such as shares or minutes. They may have three decimals, so `1.234` is no question.

    It is one where the other cells are whole numbers under a thousand.
    """
    cells = text(guesses.column)
    unmarked = cells[~cells.str.fullmatch(r"[1-9]\d{0,2}\.\d{3}|")]
    may_be_thousands = len(unmarked) and unmarked.str.fullmatch(r"\d{1,3}").all()
    if not guesses.stated.decimal and not may_be_thousands:
        decimal = "," if cells.str.fullmatch(r"0,\d+|\d+,(?:\d\d?|\d{4,})").any() else "."
        if cells.str.contains("[.,]").any():
            guesses.made["decimal"] = decimal
        guesses = replace(guesses, stated=guesses.stated.replace(decimal=decimal))
    return amounts(guesses, in_bands=False)[0]


def currencies(column: pd.Series) -> pd.Series:
    """Return the currency sign or code in each cell that has one, as a code."""
    cells = text(column[np.isnan(typed_numbers(column))])
    signs = cells[cells.str.contains(f"(?i){_CURRENCY}")].drop_duplicates().str.lower()
    return signs.str.extract(f"({_CURRENCY})")[0].replace(_CURRENCIES)


def _floats(cells: pd.Series) -> Array:
    """Read numbers that have nothing but digits, a sign, a point and an exponent. The rest are NaN."""
    values = np.array(
        cells.where(cells.str.fullmatch(_PLAIN)).astype("float64[pyarrow]").to_numpy(float, na_value=np.nan)
    )
    return np.where(np.isfinite(values), values, np.nan)


def _signed(cells: pd.Series, decimal: str) -> Array:
    """Read numbers with this decimal mark, any separators of thousands, and a sign as accountants write it."""
    cells = composed(cells).str.replace("[\\s'’]", "", regex=True).str.replace("^[−–]", "-", regex=True)
    negative = cells.str.fullmatch(r"(?i)\([^-]*\)|-.*|.*(?:-|cr)")
    digits = cells.str.replace(r"(?i)^[(+-]|(?:[)-]|[cd]r)$", "", regex=True)
    group = "," if decimal == "." else "."
    digits = digits.mask(digits.str.fullmatch(_GROUPED[decimal]), digits.str.replace(group, ""))
    return np.where(negative, -1, 1) * _floats(digits.str.replace(decimal, "."))


def _in_either_notation(cells: pd.Series, decimal: str) -> Array:
    """Read with this decimal mark, and with the other where that gives no number."""
    numbers = _signed(cells, decimal)
    unread = np.isnan(numbers)
    if unread.any():
        numbers[unread] = _signed(cells[unread], _OTHER_MARK[decimal])
    return numbers


def _decimal_mark(bare: pd.Series, texts: pd.Series, guesses: Guesses) -> str:
    """Return the mark that settles `1,234` and `1.234`. Further cells can bring a refusal, but no other reading.

    Money is not written to three decimals, so `1,234` is thousands or is refused. `1.234` follows the other cells.
    """
    digits = bare.str.replace(r"^[^\d.,]+|\D+$", "", regex=True)
    open_point, open_comma = (
        digits.str.contains(rf"(?:^|[-–o] ?)[1-9]\d{{0,2}}[{mark}]\d{{3}}(?:$|[^\d.,eE])") for mark in ".,"
    )
    settled = digits[~open_point & ~open_comma]
    points = settled.str.contains(r"^[^.]*\.\d+$|,\d{3},\d{3}$").sum() + texts.str.contains("[£$]").any()
    commas = settled.str.contains(r"^[^,]*,\d+$|\.\d{3}\.\d{3}$").sum()
    point_in_doubt = open_point.any() and bool(points) == bool(commas)
    comma_in_doubt = open_comma.any() and commas > _STRAY * (points + open_comma.sum())
    if point_in_doubt or comma_in_doubt or (open_point.any() and open_comma.any() and commas):
        row = (open_point if point_in_doubt else open_comma).idxmax()
        raise Ambiguous(
            f"{guesses.where}, row {row}: the mark before the last three digits may be decimal or for thousands.",
            "Choose the decimal mark (--decimal . or --decimal ,).",
            (Choice("A point is decimal: 1,234.50", "decimal", "."), Choice("A comma is: 1.234,50", "decimal", ",")),
        )
    decimal = "," if commas > points + open_comma.sum() else "."
    if points or commas or open_comma.any():
        guesses.made["decimal"] = decimal
    return decimal


def _band_middle(cell: str, decimal: str) -> float:
    """Return a band's geometric middle. An open band counts as half its top, or twice its bottom."""
    number = r"(\d[\d,. ]*?) ?(k|m|bn?|)"
    forms = {
        rf"(-?)[\[(]?{number} ?(?:-|–|to) ?<?{number}[\])]?": 1.0,
        rf"(-?)(?:<=?|≤|under|below|up to|less than) ?{number}": 0.5,
        rf"(-?)(?:>=?|≥|over|above|more than) ?{number}": 2.0,
        rf"(-?){number} ?(?:\+|or more|and over)": 2.0,
        rf"(-?){number}": 1.0,
    }
    band = re.sub(r"^minus ", "-", cell.lower()).removeprefix("'")
    for form, factor in forms.items():
        if match := re.fullmatch(form, band):
            sign, *parts = match.groups()
            ends = _in_either_notation(pd.Series(parts[::2], dtype="str"), decimal)
            ends *= [_SCALE[unit] for unit in parts[1::2]]
            if len(ends) == 2 and not parts[1] and ends[0] * _SCALE[parts[3]] < ends[1] and parts[3]:
                ends[0] *= _SCALE[parts[3]]  # 10-50k
            middle = np.sqrt(ends[0] * ends[-1]) if ends[0] else ends[-1] / 2
            return float(middle * factor * (-1 if sign else 1))
    return np.nan
