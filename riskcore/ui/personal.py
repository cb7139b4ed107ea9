"""Which cells a room may see while identifiers are hidden."""

import re

import pandas as pd

from riskcore.attacks.columns import PATTERNS, VARIED_PATTERNS

FEW_KINDS = 25  # a column with more kinds of word than this is free text, and may be names
_DETAILS = [re.compile(form) for form, _ in PATTERNS.values()] + [re.compile(r"\d\.\d{4}|\d{6}")]


def is_detail(text: str) -> bool:
    """An email address, phone number, account, street address or coordinate."""
    return any(form.search(text) for form in _DETAILS)


def could_identify(column: pd.Series, text: str) -> bool:
    if is_detail(text) or re.match(VARIED_PATTERNS["people's names"], text):
        return True
    worded = re.search(r"[^\W\d_]", text) and not re.fullmatch(r"-?\d+ to -?\d+", text)
    return bool(worded) and column.nunique() > min(FEW_KINDS, len(column) / 5)


def outline(text: str) -> str:
    """How a cell is written, with nothing of what it says: 00/00/0000, or abc@abc.abc."""
    return re.sub(r"\d", "0", re.sub(r"(?:[^\W\d_]|[^\x00-\x7f£€°−])+", "abc", text))
