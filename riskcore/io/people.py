"""Ask whose the rows are, where a column with no such role recurs as a person's identifier would."""

import re

import numpy as np
import pandas as pd

from riskcore.core import spelling
from riskcore.core.verdict import Question
from riskcore.io import clues, times, values
from riskcore.io.reading import Reading

FEWEST_PEOPLE = 20
FEWEST_REPEATS = 5
MOST_SMALL_NUMBERS = 200  # ages and years have no more values than this
ROW_NUMBER_SHARE = 0.99  # with this many values to a row, an identifier names rows
_PERSON = r"\b(?:customer|client|patient|member|rider|user|person|subscriber|account|e ?mail)(?: ?(?:id|no|number))?$"
_PLACE_OR_MEASURE = (
    r"station|hub|stop\b|zone|area|tract|district|venue|location|post ?code|postal|zip|\bh3\b|geohash|\byear|"
    r"price|amount|fare|income|salary|duration|distance|seconds|minutes|"
    r"\b(?:tips?|tolls?|cost|total|count|score|weight|height|length|speed|secs?|mins?|ms|km|miles|met(?:re|er)s)\b"
)


def ask_who_is_one(reading: Reading, flag: str) -> None:
    """Doubt each column that may say whose a row is, unless one that recurs already does. `flag` would name it."""
    cells = reading.sheet.cells
    if reading.owner is None:
        so_far = "no column is marked as the person"
    elif _names_rows(cells[reading.owner][reading.keep]):
        so_far = f"'{reading.owner}' differs on every row"
    else:
        return
    for name, role in reading.layout.columns.items():
        if role in ("attribute", "publish", "withhold") and _recurs_like_a_person(cells[name][reading.keep]):
            reading.ask(
                f"{reading.where(cells[name])} recurs as a person's identifier would, and {so_far}. "
                f"One person could then count as a crowd. If it is the person, say so ({flag}).",
                Question(f"not-a-person={name}", f"'{name}' does not say whose a row is"),
            )


def _names_rows(column: pd.Series) -> bool:
    """Return whether hardly any value recurs. Blank cells name nobody."""
    named = spelling.identifiers(column)
    return len(named.categories) < 2 or len(named.categories) >= ROW_NUMBER_SHARE * int(named.notna().sum())


def _recurs_like_a_person(column: pd.Series) -> bool:
    """Return whether many values recur and look like codes. A heading counts only if it says what the column is."""
    heading = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", str(column.name)).lower()
    says_person = bool(re.search(_PERSON, heading))
    if not says_person and (re.search(_PLACE_OR_MEASURE, heading) or not _looks_like_codes(column)):
        return False
    named = spelling.identifiers(column)
    people = len(named.categories)
    if people < FEWEST_PEOPLE or named.notna().sum() - people < FEWEST_REPEATS:
        return False
    texts = pd.Series(named.categories, dtype="str").str.removesuffix(".0")
    whole = texts[texts.str.fullmatch(r"[0-9]{1,30}")]
    if says_person or len(whole) < people / 2:
        return True
    return bool(re.search(r"\b(?:id|no|number)$", heading)) or _numbered_in_turn(whole.astype(float))


def _looks_like_codes(column: pd.Series) -> bool:
    """Return whether the cells are whole numbers, or single words with a digit or an @ that are no time or quantity."""
    quantity = rf"{times.DATED}|{times.CLOCK.removeprefix('(?i)')}|\d{{4}}-\d\d|\W?[-+<>\d.,]*[.,]\d*[1-9]\d*|\d+-\d+"
    if values.mostly(column, quantity) or clues.counts_time(column) or clues.holds_positions(column):
        return False
    return values.mostly(column, r"\S*[\d@]\S*")


def _numbered_in_turn(numbers: pd.Series) -> bool:
    """Return whether distinct whole numbers are many or long, and evenly spread. A measure's thin out at the top."""
    low, middle, high = np.percentile(numbers, [2, 50, 98])
    many_or_long = len(numbers) > MOST_SMALL_NUMBERS or middle >= 10_000
    return bool(many_or_long and (middle >= 1e7 or middle - low >= (high - low) / 4))
