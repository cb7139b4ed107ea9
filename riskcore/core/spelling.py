"""Labels as people spell them, and when two spellings are one label."""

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


def identifiers(column: pd.Series, keep_stop: bool = False) -> pd.Categorical:
    """Return equal identifiers as one category, spelt as the file first spells it. Blank ones are missing."""
    row, texts = distinct(column)
    folded = fold(texts, keep_stop)
    codes, _ = pd.factorize(folded.mask(folded == ""), sort=True)
    spelling = texts[codes >= 0].iloc[first_of_each(codes[codes >= 0])]
    return pd.Categorical.from_codes(codes[row], pd.Index(spelling.array))


def locate(names: pd.Index, among: pd.Index) -> Array:
    """Return where each identifier stands among another file's, or -1."""
    if among.is_unique and among.dtype == names.dtype:
        spelt_alike = among.get_indexer(names)
        if spelt_alike.min(initial=0) >= 0:
            return np.asarray(spelt_alike)
    folded = pd.Index(fold(pd.Series(among, dtype="str")))
    return np.asarray(folded.get_indexer(fold(pd.Series(names, dtype="str"))))
