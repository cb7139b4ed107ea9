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
    """Return a name's words, with no case, accents, apostrophes or full stops."""
    name = unicodedata.normalize("NFKD", name.casefold()).replace("&", " and ")
    name = re.sub(r"[\u0300-\u036f'’]|(?<!\d)\.|\.(?!\d)", "", name)
    return tuple(re.sub(r"[(),;]|\s-\s", " ", name).split())


ENDINGS = {_words(term) for term in get_unique_terms()}


def _ending_length(words: tuple[str, ...]) -> int:
    """Return how many last words are a legal ending such as Ltd. A whole name never is one."""
    return next((length for length in (4, 3, 2, 1) if length < len(words) and words[-length:] in ENDINGS), 0)


def _stem(words: tuple[str, ...]) -> str:
    """Return the name with no legal ending, and no punctuation unless it may be a code's.

    A-12 is not A1-2, and 1-2 is never 12.
    """
    while length := _ending_length(words):
        words = words[:-length]
    name = " ".join(words[1:] if len(words) > 1 and words[0] == "the" else words)
    ignored = PUNCTUATION if re.search(r"[^\W\d_]{4}", name) else " "
    return re.sub(rf"(?<!\d){ignored}|{ignored}(?!\d)", "", re.sub(rf"{ignored}+", " ", name))


def firm_numbers(names: pd.Index) -> Array:
    """Return a number for each name's firm. The pool is no firm, so nothing joins it."""
    texts = names.astype("str").tolist()
    split = [_words(name) for name in texts]
    serials = Counter((words[:-1], len(words[-1])) for words in split if words and words[-1:] not in ENDINGS)

    def firm(name: str, words: tuple[str, ...]) -> str:
        alone = f"\n{name}"  # no stem has a line break
        if not words or name.lower() == POOL_NAME:
            return alone
        size = len(words[-1])
        is_serial = words[-1:] in ENDINGS and serials[words[:-1], size] >= SERIES.get(size, np.inf)
        return alone if is_serial else _stem(words)

    return class_ids(np.array(list(map(firm, texts, split)), object))
