"""Find personal details in the text of cells: names, addresses, numbers and positions. Each cell is judged alone."""

import re
import unicodedata
from itertools import pairwise

import numpy as np
import pandas as pd

from riskcore.attacks.name_words import (
    AFTER_A_NAMESAKE,
    BEFORE_A_NAMESAKE,
    GIVEN,
    PLACELIKE,
    SURNAMES,
    TITLES,
    WORDLIKE,
)

EMAILS = "email addresses"
ACCOUNTS = "account numbers"
PHONES = "phone numbers"
ADDRESSES = "street addresses"
POSITIONS = "a second position"
NAMES = "people's names"

_ALONE = r"(?:^|[^\w.,/+-])(?:{})(?:$|[^\w/-])"  # not a part of a longer number or code
_STREET = "street|st|road|rd|avenue|ave|lane|ln|drive|dr|way|close|boulevard|blvd|crescent|terrace"
# Where the country's two letters could begin a hash, only digits may follow.
_IBAN = (
    r"(?:[G-Z][A-Z]|[A-Z][G-Z])\d\d ?[A-Z\d]{4} ?\d{4}(?: ?[A-Z\d]{4}){0,5} ?[A-Z\d]{0,3}"
    r"|(?:AD|AE|BA|BE|DE|EE)\d\d(?: ?\d{4}){3,5} ?\d{0,3}"
)
NUMBER_AND_STREET = rf"(?i)\d+\w?,? .*\b(?:{_STREET}|rue)\b"  # an address, or a crossing
PATTERNS = {
    EMAILS: r"[\w.+-]+@[\w-]+\.[A-Za-z]{2,}",
    ACCOUNTS: _ALONE.format("(?i:" + _IBAN + r")|\d{4}(?:[ -]\d{4}){3}|\d{4}[ -]\d{6}[ -]\d{5}|\d{3}-\d\d-\d{4}"),
    PHONES: _ALONE.format(
        r"\+\d[\d ()-]{8,}|\(?\d{3}\)?[ .-]\d{3}[ .-]\d{4}|0\d{2,4} \d{3,4} ?\d{3,4}|0\d(?:[ .]\d\d){4}"
    ),
    # A house's number beside its street. A crossing, such as "1 Ave & E 16 St" or "W 52 St", is not one.
    ADDRESSES: (
        rf"(?i)(?:^|[,:] ?|\b(?:at|to|from|of) )\d+[a-z]?,? (?:[^\s&/@]+ ){{1,4}}(?:{_STREET})\b\.?(?:$|,| [^&/@]*$)"
        r"|\b\d+[a-z]?,? (?:rue|avenue|boulevard|chemin) (?:de|du|des|la|le)\b|\b\d+,? rue "
        r"|(?:stra(?:ss|ß)e|str\.|weg|gasse|straat) \d+[a-z]?(?:$|,)"
    ),
    POSITIONS: r"(?i)POINT ?Z? ?\(|-?\d{1,3}\.\d{3,}[,; ] ?-?\d{1,3}\.\d{3,}",
}
DETAILS = (*PATTERNS, NAMES)
_PLAIN = r"[A-Za-z]?-?[0-9]+(?:\.[0-9]+)?"  # a number or a serial: it holds no detail, and a column may have millions
_MAY_HOLD_A_NAME = r"^\D+$|[^\d\s][ ._,-]+[^\d\s]{2}|^[A-Z][a-z]+[A-Z][a-z]+\d*$"
_WORD = re.compile(r"[^\W\d_]+|\d+|[&/@(;:]")
MOST_WORDS_IN_A_NAME = 4


def details_in(texts: pd.Series) -> pd.DataFrame:
    """Return whether each text holds each of `DETAILS`, which are the columns."""
    unplain = ~texts.str.fullmatch(_PLAIN).to_numpy(bool)
    rest = texts[unplain]
    holds = np.zeros((len(texts), len(DETAILS)), bool)
    holds[unplain, :-1] = np.column_stack([rest.str.contains(form) for form in PATTERNS.values()])
    worded = np.flatnonzero(unplain)[rest.str.contains(_MAY_HOLD_A_NAME).to_numpy(bool)]
    holds[worded, -1] = [holds_a_name(text) for text in texts.iloc[worded].tolist()]
    return pd.DataFrame(holds, texts.index, DETAILS)


def is_half_a_name(texts: pd.Series) -> pd.Series:
    """Return whether each text is a given name or a surname, and no more. A colour or a town can be one."""
    return texts.str.lower().isin(GIVEN | SURNAMES)


def holds_a_name(text: str) -> bool:
    """Return whether a text is or mentions a person's name, in any letter case.

    A street or firm named after one is not.
    """
    spelt = _words(text)
    words = [word.lower() for word in spelt]
    short = len(words) <= MOST_WORDS_IN_A_NAME and all(word.isalpha() for word in words)
    for at, (first, second) in enumerate(pairwise(words)):
        if _is_namesake(words, at) or not second.isalpha():
            continue
        if _is_full_name(first, second) or (short and _is_listed_name(words[at:])):
            return True
        # With an unknown surname, it takes a cell that begins with the name, or capitals that mark it out.
        capitalised = spelt[at].istitle() and spelt[at + 1][:2].istitle()
        if first in GIVEN and (capitalised or (short and at == 0)):
            return True
    return short and bool(re.search(r", ?\w", text)) and len(words) > 1 and words[1] in GIVEN


def _words(text: str) -> list[str]:
    """Split a text into words with no accents, numbers, and the marks that end a name. `AnnSmith` is two words."""
    plain = re.sub("[\u0300-\u036f'’]", "", unicodedata.normalize("NFKD", text))
    return _WORD.findall(re.sub(r"^([A-Z][a-z]{2,})([A-Z][a-z]{2,}\d*)$", r"\1 \2", plain))


def _is_namesake(words: list[str], at: int) -> bool:
    """Return whether the two words at this position are part of the name of a place or a firm."""
    before = words[max(at - 1, 0) : at]
    after = words[at + 1 : at + 4]
    return not BEFORE_A_NAMESAKE.isdisjoint(before) or not AFTER_A_NAMESAKE.isdisjoint(after)


def _is_full_name(first: str, second: str) -> bool:
    """Return whether two words are a name wherever they stand: `alice smith`, `mrs smith`."""
    if first in TITLES:
        return first in ("mr", "mrs") or second in GIVEN or second in SURNAMES or len(second) == 1
    return second in SURNAMES and (first in GIVEN or (first in WORDLIKE and second not in PLACELIKE))


def _is_listed_name(words: list[str]) -> bool:
    """Return whether the last words of a cell are a name as a list gives it: `smith alice`, `j smith`."""
    first, second, *rest = words
    if first in SURNAMES:
        return second in GIVEN or second in WORDLIKE
    return len(first) == 1 and second in SURNAMES and second not in PLACELIKE and not rest


_DETAILS = [re.compile(form) for form in (*PATTERNS.values(), NUMBER_AND_STREET, r"\d\.\d{4}|\d{6}")]


def is_detail(text: str) -> bool:
    """Return whether a text holds a name, an email or street address, a phone number, an account or a coordinate."""
    return holds_a_name(text) or any(form.search(text) for form in _DETAILS)
