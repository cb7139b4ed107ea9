"""Labels as people spell them, and when two spellings are one label."""

from decimal import Decimal

import numpy as np
import pandas as pd

from riskcore.core.stats import Array, first_of_each

SPREADSHEET_ERROR = r"#(?:ref!|n/a|value!|name\?|div/0!|num!|null!)"
_SPELLINGS = {
    "[\u2018’]": "'",
    "[“”]": '"',
    "[–—−]": "-",
    r"^'([-=+@\d])": r"\1",
    "([; \"])'([-=+@])": r"\1\2",
    r"^(-?\d+)[.,]0{1,2}$": r"\1",
}


def text(column: pd.Series) -> pd.Series:
    """Return the cells as stripped text, which is empty where they are missing."""
    return column.astype("str").fillna("").str.strip()


def distinct(column: pd.Series) -> tuple[Array, pd.Series]:
    """Return each row's place among the column's distinct texts, and those texts, indexed by their first rows."""
    row, spelt = pd.factorize(column.astype("str"), use_na_sentinel=False)
    same, texts = pd.factorize(text(pd.Series(spelt)))
    return same[row], pd.Series(texts, column.index[first_of_each(same[row])], "str")


def composed(texts: pd.Series) -> pd.Series:
    """Return the texts with one form for accents however encoded, for full-width digits and for odd spaces."""
    odd = ~texts.str.isascii()
    return texts.mask(odd, texts[odd].str.normalize("NFKC"))


def fold(texts: pd.Series, keep_stop: bool = False) -> pd.Series:
    """Return the form in which labels are compared.

    It has no case, stray spaces, curly marks, last full stop, `.0` or leading apostrophe.
    """
    simple = texts.str.fullmatch(r"[\w-]*") & texts.str.isascii()
    if simple.all():
        return texts.str.lower()
    rest = composed(texts[~simple]).str.replace(r"\s+", " ", regex=True).str.strip().str.casefold()
    for form, plain in _SPELLINGS.items():
        rest = rest.str.replace(form, plain, regex=True)
    if not keep_stop:
        rest = rest.str.replace(r"([a-z])\.$", r"\1", regex=True)
    folded = texts.str.lower()
    folded[~simple.to_numpy()] = rest.mask(rest.str.fullmatch(SPREADSHEET_ERROR), "").array
    return folded


def unpadded(texts: pd.Series) -> pd.Series:
    """Return the form in which identifiers are compared: folded, and with one way to write a number.

    `0000200001`, `200,001` and `2.00001E+05` are one, and so are `V-007` and `V-7`.
    """
    folded = fold(texts)
    spelt_out = folded.str.contains(r"^\D*0\d|\d[,.' ]\d")
    if not spelt_out.any():
        return folded
    rest = folded[spelt_out]
    grouped = rest.str.fullmatch(r"\d{1,3}(?:(?:,\d{3})+|(?:\.\d{3})+|(?: \d{3})+|(?:'\d{3})+)(?:[.,]00?)?")
    rest = rest.mask(grouped, rest.str.replace(r"[.,]00?$|\D", "", regex=True))
    with_exponent = rest.str.fullmatch(r"\d[.,]\d+e\+[01]\d")
    rest[with_exponent] = [f"{Decimal(number.replace(',', '.')):f}" for number in rest[with_exponent]]
    folded[spelt_out.to_numpy()] = rest.str.replace(r"^(\D*)0+(\d+)$", r"\1\2", regex=True).array
    return folded


def identifiers(column: pd.Series, keep_stop: bool = False) -> pd.Categorical:
    """Return equal labels as one category, spelt as the file first spells it. Blank ones are missing."""
    row, texts = distinct(column)
    return _categories(texts, fold(texts, keep_stop))[row]


def owners(column: pd.Series) -> pd.Categorical:
    """Return the identifiers of people or firms in the same way. Padding and a number's format don't set them apart."""
    row, texts = distinct(column)
    person, _ = pd.factorize(unpadded(texts))
    return _categories(texts, fold(texts.iloc[first_of_each(person)]).iloc[person].set_axis(texts.index))[row]


def _categories(texts: pd.Series, compared: pd.Series) -> pd.Categorical:
    codes, _ = pd.factorize(compared.mask(compared == ""), sort=True)
    spelling = texts[codes >= 0].iloc[first_of_each(codes[codes >= 0])]
    return pd.Categorical.from_codes(codes, pd.Index(spelling.array))


def locate(names: pd.Index, among: pd.Index) -> Array:
    """Return where each identifier stands among another file's, or -1. One that is spelt alike goes first."""
    place = np.full(len(names), -1)
    if among.is_unique and among.dtype == names.dtype:
        place = among.get_indexer(names)
    for compared in (fold, unpadded):
        missing = place < 0
        if not missing.any():
            break
        theirs = pd.Index(compared(pd.Series(among, dtype="str")))
        firsts = np.flatnonzero(~theirs.duplicated())
        found = theirs[firsts].get_indexer(compared(pd.Series(names[missing], dtype="str")))
        place[missing] = np.append(firsts, -1)[found]
    return place
