"""Cells to labels and numbers, as people write them. What cannot be read becomes missing, for the caller to count."""

import re

import numpy as np
import pandas as pd

from riskcore.errors import InputError
from riskcore.stats import Array, first_of_each

SPREADSHEET_ERROR = r"#(?:ref!|n/a|value!|name\?|div/0!|num!|null!)"
NO_VALUE = ("na", "n/a", "nan", "null", "\\n")
_CURRENCY = r"(?i)[£$€¥₹]|\b(?:gbp|eur|usd|chf)|(?:gbp|eur|usd|chf)\b"
_PLAIN = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
_GROUPED = {".": r"\d{1,3}(?:,\d{2,3})*,\d{3}(?:\.\d*)?", ",": r"\d{1,3}(?:\.\d{3})+(?:,\d*)?"}
_SCALE = {"": 1, "k": 1e3, "m": 1e6, "b": 1e9, "bn": 1e9}


def text(column: pd.Series) -> pd.Series:
    return column.astype("str").fillna("").str.strip()


def distinct(column: pd.Series) -> tuple[Array, pd.Series]:
    """Each row's place among the column's distinct texts, and those texts, indexed by the first row to hold them."""
    row, texts = pd.factorize(text(column))
    return row, pd.Series(texts, column.index[first_of_each(row)], "str")


def composed(texts: pd.Series) -> pd.Series:
    """One form for accents however they are encoded, and for full-width digits and odd spaces."""
    odd = ~texts.str.isascii()
    return texts.mask(odd, texts[odd].str.normalize("NFKC"))


def fold(texts: pd.Series) -> pd.Series:
    """The form in which labels are compared: no case, stray spaces, `.0` or spreadsheet's apostrophe."""
    simple = texts.str.fullmatch(r"[\w-]*") & texts.str.isascii()
    rest = composed(texts[~simple]).str.replace(r"\s+", " ", regex=True).str.strip().str.casefold()
    rest = rest.str.replace(r"^(-?\d+)[.,]0{1,2}$", r"\1", regex=True).str.replace(r"^'([-=+@\d])", r"\1", regex=True)
    folded = texts.str.lower()
    folded[~simple.to_numpy()] = rest.mask(rest.str.fullmatch(SPREADSHEET_ERROR), "").array
    return folded


def identifiers(column: pd.Series) -> pd.Categorical:
    """Equal identifiers as one category, spelt as the file first spells it. Blank ones are missing."""
    row, texts = distinct(column)
    folded = fold(texts)
    codes, _ = pd.factorize(folded.mask(folded == ""), sort=True)
    spelling = texts[codes >= 0].iloc[first_of_each(codes[codes >= 0])]
    return pd.Categorical.from_codes(codes[row], pd.Index(spelling.array))


def labels(column: pd.Series) -> pd.Categorical:
    """An attribute's values, folded."""
    row, texts = distinct(column)
    folded = fold(texts).str.replace(r"^(-?\d+),(\d{1,2})$", r"\1.\2", regex=True)
    folded = folded.str.replace(r"^(-?\d+\.\d*[1-9])0+$", r"\1", regex=True)
    return pd.Categorical(folded.mask(folded.isin(("", *NO_VALUE))))[row]


def locate(names: pd.Index, among: pd.Index) -> Array:
    """Where each identifier stands among another file's, or -1."""
    return np.asarray(pd.Index(fold(pd.Series(among, dtype="str"))).get_indexer(fold(pd.Series(names, dtype="str"))))


def coordinates(column: pd.Series) -> Array:
    """A lone point or comma in a coordinate is always its decimal mark. South and west are negative."""
    if pd.api.types.is_numeric_dtype(column):
        return np.asarray(column.to_numpy(float, na_value=np.nan))
    cells = text(column)
    values = _floats(cells)
    odd = np.isnan(values)
    rest = cells[odd].str.upper()
    sign = np.where(rest.str.contains("^[SW]|[SW]$"), -1, 1)
    rest = rest.str.replace("^[NSEW]|[NSEW]$|°", "", regex=True)
    comma_last = rest.str.contains(r"^[^,]*,\d*\s*$").to_numpy()
    values[odd] = sign * np.where(comma_last, _signed(rest, ","), _signed(rest, "."))
    return values


def amounts(column: pd.Series, decimal: str | None, where: str) -> tuple[Array, bool]:
    """The column's amounts, and whether any was estimated from a band such as `10k-50k`."""
    if pd.api.types.is_numeric_dtype(column):
        values = column.to_numpy(float, na_value=np.nan)
        return np.where(np.isfinite(values), values, np.nan), False
    cells = text(column)
    if decimal != "," and cells.str.fullmatch(r"-?[0-9]+(?:\.[0-9]{1,2})?").all():
        return _floats(cells), False
    row, texts = distinct(column)
    bare = texts.str.replace(_CURRENCY, "", regex=True).str.strip()
    decimal = decimal or _decimal_mark(bare, texts, where)
    values = _signed(bare, decimal)
    unread = np.isnan(values)
    values[unread] = [_band_middle(cell, decimal) for cell in bare[unread]]
    return values[row], bool(np.isfinite(values[unread]).any())


def _floats(cells: pd.Series) -> Array:
    values = np.array(
        cells.where(cells.str.fullmatch(_PLAIN)).astype("float64[pyarrow]").to_numpy(float, na_value=np.nan)
    )
    return np.where(np.isfinite(values), values, np.nan)


def _signed(cells: pd.Series, decimal: str) -> Array:
    cells = composed(cells).str.replace("[\\s'’]", "", regex=True).str.replace("^[−–]", "-", regex=True)
    negative = cells.str.fullmatch(r"(?i)\([^-]*\)|-.*|.*(?:-|cr)")
    digits = cells.str.replace(r"(?i)^[(+-]|(?:[)-]|cr)$", "", regex=True)
    group = "," if decimal == "." else "."
    digits = digits.mask(digits.str.fullmatch(_GROUPED[decimal]), digits.str.replace(group, ""))
    return np.where(negative, -1, 1) * _floats(digits.str.replace(decimal, "."))


def _decimal_mark(bare: pd.Series, texts: pd.Series, where: str) -> str:
    """`1,234` and `1.234` can each be read two ways, so the rest of the column has to settle it."""
    digits = bare.str.replace(r"^[^\d.,]+|\D+$", "", regex=True)
    open_cases = digits.str.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}")
    settled = digits[~open_cases]
    points = settled.str.contains(r"^[^.]*\.\d+$|,\d{3},\d{3}$").sum()
    commas = settled.str.contains(r"^[^,]*,(?:\d{1,2}|\d{4,})$|^[\d. ]{4,},\d{3}$|\.\d{3}\.\d{3}$").sum()
    if not open_cases.any() or bool(points) != bool(commas):
        return "," if commas > points else "."
    if not commas and (texts.str.contains("[£$]").any() or digits[open_cases].str.contains(",").all()):
        return "."  # money is not written to three decimals
    row = open_cases.idxmax()
    raise InputError(
        f"{where}, row {row}: '{texts[row]}' may hold a decimal mark or a thousands separator. "
        "Choose the decimal mark (--decimal . or --decimal ,)."
    )


def _band_middle(cell: str, decimal: str) -> float:
    """A band's geometric middle. An open band counts as half its top, or twice its bottom."""
    number = r"(\d[\d,. ]*?) ?(k|m|bn?|)"
    forms = {
        rf"(-?)[\[(]?{number} ?(?:-|–|to) ?<?{number}[\])]?": 1.0,
        rf"(-?)(?:<=?|≤|under|below|up to|less than) ?{number}": 0.5,
        rf"(-?)(?:>=?|≥|over|above|more than) ?{number}": 2.0,
        rf"(-?){number} ?(?:\+|or more|and over)": 2.0,
        rf"(-?){number}": 1.0,
    }
    for form, factor in forms.items():
        if match := re.fullmatch(form, re.sub(r"^'|^minus ", lambda m: "-" * (m[0] != "'"), cell.lower())):
            sign, *parts = match.groups()
            ends = _signed(pd.Series(parts[::2], dtype="str"), decimal) * [_SCALE[unit] for unit in parts[1::2]]
            if len(ends) == 2 and not parts[1] and ends[0] * _SCALE[parts[3]] < ends[1] and parts[3]:
                ends[0] *= _SCALE[parts[3]]  # 10-50k
            middle = np.sqrt(ends[0] * ends[-1]) if ends[0] else ends[-1] / 2
            return float(middle * factor * (-1 if sign else 1))
    return np.nan
