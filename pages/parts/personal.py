"""Which cells a room may see while identifiers are hidden."""

import re

import pandas as pd

from riskcore.core.geo import Positions

UNSAID = "(hidden)"
FEWEST_SHARING = 5
MOST_VALUES = 150
_SMALL_NUMBER = r"\d{1,3}\+?|(?:1[5-9]|20)\d\d|\d{1,4}(?: to <?|-)\d{1,4}"  # a count, an age, a year or a band
_PART_OF_A_BIRTHDAY = re.compile(r"(?i)(?=.*(?:birth|born|dob))(?=.*(?:day|month))")
_IN_A_SENTENCE = re.compile(r"(?<![\w.+-])[\w.+-]+@[\w.-]+\.[A-Za-z]{2,}|-?\d{1,3}\.\d{4,}[,; ] ?-?\d{1,3}\.\d{4,}")


def common_numbers(column: pd.Series) -> set[str]:
    """Return the values of a column that are small numbers, years or bands, and are shared by several people.

    A column of many different numbers gives none, as those may be a patient's or a customer's.
    """
    counts = column.dropna().astype("str").value_counts()
    small = counts.index.str.fullmatch(_SMALL_NUMBER)
    if len(counts) > MOST_VALUES or counts[small].sum() < 0.9 * counts.sum():
        return set()
    if _PART_OF_A_BIRTHDAY.match(str(column.name)):
        return set()
    return set(counts.index[small & (counts >= FEWEST_SHARING)])


def scrubbed(sentence: str) -> str:
    """Return a sentence with no email address or coordinates.

    It names areas as the file does, and any column can be given as the zone.
    """
    return _IN_A_SENTENCE.sub(UNSAID, sentence)


def outline(text: str) -> str:
    """Return how a cell is written, with nothing of what it says: 00/00/0000, or abc@abc.abc."""
    return re.sub(r"\d", "0", re.sub(r"(?:[^\W\d_]|[^\x00-\x7f£€°−])+", "abc", text))


def coordinates(positions: Positions, row: int) -> str:
    """Return an exact position, which may be shown only with identifiers."""
    x = positions.x[row]
    y = positions.y[row]
    return f"{y:.5f}, {x:.5f}" if positions.geographic else f"{x:.0f}, {y:.0f}"
