"""Whether a column, a set of labels or a finished file's identifiers name people, judged by all their values.

Where many values are personal, that is certain. Where a few look so, as a station called "Grace Adams" does, only the
reviewer can tell.
"""

from dataclasses import dataclass

import pandas as pd

from riskcore.attacks.details import (
    ACCOUNTS,
    ADDRESSES,
    EMAILS,
    NAMES,
    NUMBER_AND_STREET,
    PHONES,
    POSITIONS,
    details_in,
    is_half_a_name,
)

# The share of a column's filled cells that settles it. One email address exposes somebody.
MOST_CELLS = {EMAILS: 0, ACCOUNTS: 0.05, PHONES: 0.05, ADDRESSES: 0.2, POSITIONS: 0.05}
MOST_NAMES = 0.2  # of its different values. It is low, as only the commoner names are known
FEWEST_NAMES = 10  # so few may be chance, whatever their share
FEWEST_ADDRESSES = 3
_LETTERS = r"[^\x00-@\[-`{-\x7f]"
TWO_WORDS = rf"{_LETTERS}{{2,}},?(?: {_LETTERS}\.?)? (?:{_LETTERS}|['-]){{2,}}"
_WORDS_ONLY = rf"{_LETTERS}+(?:[ ,.&'()-]+{_LETTERS}+)+[.)]?|[^\x00-\x7f]{{2,}}"


@dataclass(frozen=True)
class Disclosure:
    """The detail that the values surely hold, or else those that they may hold."""

    sure: str | None = None
    possible: tuple[str, ...] = ()


def of_column(cells: pd.Series) -> Disclosure:
    """Judge the texts of a column that is published as it is."""
    counts = cells[cells != ""].value_counts()
    texts = counts.index.to_series()
    holds = details_in(texts)
    often = holds.assign(**{ADDRESSES: holds[ADDRESSES] | texts.str.contains(NUMBER_AND_STREET)})
    for detail, most in MOST_CELLS.items():
        if counts[often[detail]].sum() > most * counts.sum():
            return Disclosure(detail)
    holds[NAMES] |= _halves_of_names(texts)
    if _many(holds[NAMES], FEWEST_NAMES, MOST_NAMES):
        return Disclosure(NAMES)
    return Disclosure(possible=_present(holds))


def of_identifiers(cells: pd.Series) -> Disclosure:
    """Judge the texts that a finished file gives as pseudonyms. Those are codes, so words may be anybody's name."""
    disclosure = of_column(cells)
    texts = pd.Series(cells[cells != ""].unique(), dtype="str")
    worded = texts[are_words(texts)]
    serial = worded.str.replace(r"[ -].*", "", regex=True).nunique() == 1  # Supplier AA, Supplier AB
    if disclosure.sure or serial or len(worded) <= MOST_NAMES * len(texts):
        return disclosure
    return Disclosure(possible=tuple(dict.fromkeys([NAMES, *disclosure.possible])))


def of_labels(labels: pd.Series) -> Disclosure:
    """Judge the names of zones or buyers. A public place has an address too, so it takes most of them to be sure."""
    texts = pd.Series(labels[labels != ""].unique(), dtype="str")
    holds = details_in(texts)
    if holds[EMAILS].any():
        return Disclosure(EMAILS)
    fewest = {ACCOUNTS: 1, PHONES: 1, ADDRESSES: FEWEST_ADDRESSES, NAMES: FEWEST_NAMES}
    for detail in fewest:
        if _many(holds[detail], fewest[detail], 0.5):
            return Disclosure(detail)
    holds[NAMES] |= _halves_of_names(texts)
    return Disclosure(possible=_present(holds))


def are_words(texts: pd.Series) -> pd.Series:
    """Return whether each text has the form of a name in any script: several words, and no digit."""
    return texts.str.fullmatch(_WORDS_ONLY)


def _halves_of_names(texts: pd.Series) -> pd.Series:
    """Mark the given names and surnames that stand alone, if there are too many to be colours or towns."""
    halves = is_half_a_name(texts)
    return halves & _many(halves, 5, MOST_NAMES)


def _many(marked: pd.Series, fewest: int, most_share: float) -> bool:
    return bool(marked.sum() >= fewest and marked.mean() > most_share)


def _present(holds: pd.DataFrame) -> tuple[str, ...]:
    """Return the details that any value holds."""
    return tuple(holds.columns[holds.any()])
