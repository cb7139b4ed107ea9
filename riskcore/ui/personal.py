"""Which cells a room may see while identifiers are hidden."""

import re

from riskcore.attacks.columns import PATTERNS

UNSAID = "(hidden)"
_DETAILS = [re.compile(form) for form, _ in PATTERNS.values()] + [re.compile(r"\d\.\d{4}|\d{6}")]
_IN_A_SENTENCE = re.compile(r"(?<![\w.+-])[\w.+-]+@[\w.-]+\.[A-Za-z]{2,}|-?\d{1,3}\.\d{4,}[,; ] ?-?\d{1,3}\.\d{4,}")


def is_detail(text: str) -> bool:
    """An email address, phone number, account, street address or coordinate."""
    return any(form.search(text) for form in _DETAILS)


def scrubbed(sentence: str) -> str:
    """A sentence names areas as the file does, and any column can be given as the zone."""
    return _IN_A_SENTENCE.sub(UNSAID, sentence)


def outline(text: str) -> str:
    """How a cell is written, with nothing of what it says: 00/00/0000, or abc@abc.abc."""
    return re.sub(r"\d", "0", re.sub(r"(?:[^\W\d_]|[^\x00-\x7f£€°−])+", "abc", text))
