"""Which supplier names are one firm, spelt in several ways."""

import re
import unicodedata
from collections import Counter

import numpy as np
import pandas as pd
from cleanco.clean import get_unique_terms

from riskcore.core.stats import Array, class_ids
from riskcore.kinds.ledger.graph import POOL_NAME

# By its length, how many other last words after the same stem make an ending a serial: Supplier AA, Supplier AB.
SERIES = {2: 2, 3: 10}
PUNCTUATION = r"[ !-/:-@\[-`{-~\u2010-\u2015“”]"


def _words(name: str) -> tuple[str, ...]:
    name = unicodedata.normalize("NFKD", name.casefold()).replace("&", " and ")
    name = re.sub(r"[\u0300-\u036f'’]|(?<!\d)\.|\.(?!\d)", "", name)
    return tuple(re.sub(r"[(),;]|\s-\s", " ", name).split())


ENDINGS = {_words(term) for term in get_unique_terms()}


def _stem(words: tuple[str, ...]) -> str:
    """No legal ending, and no punctuation unless it may be a code's: A-12 is not A1-2, and 1-2 is never 12."""
    while size := next((n for n in (4, 3, 2, 1) if n < len(words) and words[-n:] in ENDINGS), 0):
        words = words[:-size]
    name = " ".join(words[1:] if len(words) > 1 and words[0] == "the" else words)
    ignored = PUNCTUATION if re.search(r"[^\W\d_]{4}", name) else " "
    return re.sub(rf"(?<!\d){ignored}|{ignored}(?!\d)", "", re.sub(rf"{ignored}+", " ", name))


def firm_numbers(names: pd.Index) -> Array:
    """Each name's firm. The pool is no firm, so nothing joins it."""
    split = [_words(name) for name in names.astype("str").tolist()]
    serials = Counter((words[:-1], len(words[-1])) for words in split if words and words[-1:] not in ENDINGS)

    def key(name: str, words: tuple[str, ...]) -> str:
        if not words or name.lower() == POOL_NAME:
            return f"\n{name}"
        size = len(words[-1])
        serial = words[-1:] in ENDINGS and serials[words[:-1], size] >= SERIES.get(size, np.inf)
        return f"\n{name}" if serial else _stem(words)

    return class_ids(np.array(list(map(key, names.astype("str").tolist(), split)), object))
