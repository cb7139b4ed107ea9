"""Whose each row is. Second spellings are one person, a placeholder is nobody, and a row's number says nothing."""

import re

import numpy as np
import pandas as pd

from riskcore.core import spelling
from riskcore.core.geo import Positions
from riskcore.core.stats import Array, class_ids, class_sizes, first_of_each
from riskcore.core.table import codes
from riskcore.io import times, values
from riskcore.io.reading import Reading
from riskcore.io.roles import find_column, heading_key, heading_words

ROW_NUMBER_SHARE = 0.99  # with this many values to a row, an identifier names rows
PERSON = (
    r"\b(?:customer|client|patient|member|rider|user|person|subject|subscriber|account|e ?mail)(?: ?(?:id|no|number))?$"
)
_OF_A_ROW = r"(?:record|row|event|feature|object|u)?id|truth|trueid"
_HIDDEN = r"redacted|withheld|removed|suppressed|confidential|undisclosed|anonymous|anonymi[sz]ed"
_NO_NAME = (
    r"\W+|x{3,}|n/?a|nan|null|nil|none|\\n|missing|unknown|various|anon|guest|sundry|not (?:known|available|given)"
    rf"|\W*(?:(?:name|supplier|vendor|payee|personal|data|details?|information|expenses?|{_HIDDEN})\W+)*(?:{_HIDDEN})"
    r"(?:\W+(?:name|supplier|vendor|payee|personal|data|details?|information|expenses?))*\W*"
)
_NO_NUMBER = r"0|-1|-9+|9{3,}|[0-]{20,}"
FAR_MORE = 5  # times the rows of the busiest other identifier
ONE_PLACE_M = 200
FIRST_ROWS = 5000
_MAY_BE_A_SCOPE = ("attribute", "publish", "withhold", "household", "buyer", "zone")


def read_owners(reading: Reading, positions: Positions | None = None) -> pd.Categorical:
    """Return whose each row is, or missing where the cell is blank or a placeholder."""
    column = reading.sheet.cells[reading.owner]
    named = reading.named
    reading.check_spellings(column, named)
    if values.mostly(column, rf"{times.DAY}(?:[ T]\d\d?:.*)?|-?\d{{1,3}}\.\d{{4,}}"):
        reading.doubt(column, "it holds dates or coordinates, and not identifiers. Check the headings and their roles.")
    compared = spelling.unpadded(pd.Series(named.categories, dtype="str"))
    nobody = compared.str.fullmatch(_NO_NAME) | (compared == _number_for_nobody(reading, compared, positions))
    named = named.remove_categories(named.categories[nobody.to_numpy()]) if nobody.any() else named
    reading.within = _scope(reading, named)
    if reading.within:
        scope = pd.Series(spelling.identifiers(reading.sheet.cells[reading.within])).astype("str").fillna("")
        named = spelling.identifiers(scope + ": " + pd.Series(named).astype("str"))
    return named


def required_owners(reading: Reading, positions: Positions | None = None) -> pd.Categorical:
    """Return whose each row is. Those of nobody are set aside: they could all be one person's, and no crowd."""
    named = read_owners(reading, positions)
    set_nobody_aside(reading, named)
    return named


def set_nobody_aside(reading: Reading, named: pd.Categorical) -> None:
    reading.drop(reading.named.isna(), f"nothing usable in '{reading.owner}'")
    reading.drop(named.isna(), f"a placeholder in '{reading.owner}', which names nobody")


def differs_on_every_row(named: pd.Categorical) -> bool:
    """Return whether hardly any identifier recurs. Blank cells name nobody."""
    numbers = codes(named)[named.notna()]
    return len(pd.unique(numbers)) >= ROW_NUMBER_SHARE * len(numbers)


def is_a_row_number(column: pd.Series) -> bool:
    """Return whether a column with a heading such as `id` names its rows, and not people."""
    return bool(re.fullmatch(_OF_A_ROW, heading_key(str(column.name)))) and differs_on_every_row(
        spelling.owners(column)
    )


def settle_row_numbers(reading: Reading, named: pd.Categorical) -> None:
    """Decide whether the identifiers only name rows: hardly any recurs, and the heading doesn't call them people.

    Copies must have been set aside.
    """
    guesses = reading.guesses(reading.sheet.cells[reading.owner])
    if guesses.stated.numbers_rows is not None:
        reading.numbers_rows = guesses.stated.numbers_rows
    elif re.fullmatch(_OF_A_ROW, heading_key(str(reading.owner))):
        reading.numbers_rows = differs_on_every_row(named[reading.keep])
        guesses.made["numbers_rows"] = reading.numbers_rows


def _number_for_nobody(reading: Reading, compared: pd.Series, positions: Positions | None) -> str | None:
    """Return a number such as 0 or -1, if it stands out from the others and its rows are not all at one place."""
    guesses = reading.guesses(reading.sheet.cells[reading.owner])
    if guesses.stated.nobody is not None:
        return guesses.stated.nobody
    suspect = compared.str.fullmatch(_NO_NUMBER).to_numpy()
    if not suspect.any() or suspect.all():
        return None
    owner = codes(reading.named)
    sizes = np.bincount(owner[owner >= 0], minlength=len(compared))
    number = np.flatnonzero(suspect)[sizes[suspect].argmax()]
    others = pd.to_numeric(compared[~suspect], errors="coerce")
    lies_apart = compared[number].startswith("-") or not (others < 100).any()
    stands_out = sizes[number] > (1 if lies_apart else FAR_MORE * sizes[~suspect].max())
    if not stands_out or (positions is not None and _at_one_place(positions[(owner == number) & reading.keep])):
        return None
    guesses.made["nobody"] = compared[number]
    return str(compared[number])


def _at_one_place(positions: Positions) -> bool:
    if not len(positions):
        return False
    middle = Positions(np.median(positions.x)[None], np.median(positions.y)[None], positions.geographic)
    return bool(np.median(positions.distance_m(middle)) < ONE_PLACE_M)


def _scope(reading: Reading, named: pd.Categorical) -> str | None:
    """Return the column that the identifiers are only unique within, if the review says so or the values show it."""
    cells = reading.sheet.cells
    guesses = reading.guesses(cells[reading.owner])
    if guesses.stated.within is not None:
        return find_column(guesses.stated.within, cells.columns, reading.sheet.name) if guesses.stated.within else None
    rows = np.flatnonzero(named.notna())
    if differs_on_every_row(named):
        return None
    owner = codes(named)[rows]
    number = pd.to_numeric(pd.Series(named.categories), errors="coerce").to_numpy(float, na_value=np.nan)[owner]
    names = _names_beside(reading, rows)
    if not (np.isfinite(number).all() and number.min() in (0, 1)) and not _belies(names, owner):
        return None
    for name, column in cells.drop(columns=reading.owner).items():
        if reading.layout.columns.get(name) not in _MAY_BE_A_SCOPE or column.head(FIRST_ROWS).is_unique:
            continue
        group = class_ids(codes(spelling.identifiers(column))[rows])
        pair = class_ids(owner, group)
        by_name = _belies(names, owner) and _belies(names, group) and not _belies(names, pair, most=0.02)
        if by_name or _restarts(number, group, pair):
            guesses.made["within"] = str(name)
            return str(name)
    return None


def _names_beside(reading: Reading, rows: Array) -> Array | None:
    """Return a number for the name in each of these rows, if a column beside the identifier is headed as one's name."""
    own = set(heading_words(str(reading.owner))) | {"full", "last", "name"}
    for heading, column in reading.sheet.cells.drop(columns=reading.owner).items():
        words = set(heading_words(str(heading)))
        if words <= own | {"supplier", "vendor"} and words & {"name", "supplier", "vendor"}:
            return codes(spelling.identifiers(column))[rows]
    return None


def _belies(names: Array | None, group: Array, most: float = 0.3) -> bool:
    """Return whether over this share of the rows are in a group that goes by several names."""
    return names is not None and bool(np.mean(class_sizes(class_ids(group), names) > 1) > most)


def _restarts(number: Array, group: Array, pair: Array) -> bool:
    """Return whether each group numbers its members afresh: all from the same start, with no gap, to different ends."""
    first = first_of_each(pair)
    runs = pd.Series(number[first]).groupby(group[first]).agg(["min", "max", "size"])
    whole = (runs["min"] == number.min()) & (runs["max"] - runs["min"] + 1 == runs["size"])
    well_short = runs["size"] < 0.9 * runs["size"].max()
    return bool(whole.all() and runs["size"][well_short].sum() >= 20)
