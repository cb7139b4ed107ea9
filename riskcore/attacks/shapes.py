"""The shape of a column that was accepted by name, and how later cells depart from it.

No attack uses such a column, so an approval holds only while the column stays the kind of thing that was signed.
A shape circulates with its review, and holds no cell's value. It is a set of upper limits, so a slice of a file departs
only if the whole does.
"""

from typing import Literal, get_args

import pandas as pd
from pydantic import Field

from riskcore.attacks.details import DETAILS, details_in
from riskcore.attacks.name_words import GIVEN
from riskcore.core import spelling
from riskcore.core.settings import Settings
from riskcore.io import values

Form = Literal["numbers", "dates", "times of day", "words", "codes", "another script"]
GIVEN_NAMES = "given names"
PROPER_NOUNS = "what may be names"

# Any category may be as long as this, and any number.
CATEGORY_WORDS = 4
CATEGORY_CHARACTERS = 40
NUMBER_DIGITS = 8
NEW_CATEGORIES = 20  # allowed beyond twice as many as were signed
NEW_PROPER_NOUNS = 2  # likewise, such as "Mobile Wallet" beside "Cash"
ROWS_PER_CATEGORY = 10  # on average, for a column to be a list of categories

_NUMBER = r"[(+−-]?[£$€]? ?-?(?:\d+(?:[,. ]\d{3})*(?:[.,]\d*)?|[.,]\d+)(?:[eE][+-]?\d+)? ?[%£$€)]?"
_DATE = r"\d{4}-\d\d(?:-\d\d)?|\d{4}/\d\d?/\d\d?|\d\d?[/.-](?:\d\d?|[A-Za-z]{3})[/.-](?:\d\d){1,2}"
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)? ?(?:[AaPp][Mm]|Z|UTC|[+-]\d\d:?\d\d)?"
_PROPER_NOUN = r"(?:[A-ZÀ-Ž][^\s\d]*,? ){1,3}[A-ZÀ-Ž][^\s\d]+"
_ANOTHER_SCRIPT = "[\u0370-\u1dff\u3040-\ud7ff]"
_CODE = r"\d{3}|\d[A-Za-z].*\d|[A-Za-z]\d.*\d"


class Shape(Settings):
    """What the cells of a column may be. The default is the shape of a blank column, which allows only blanks.

    `most_values` limits the different texts in a list of categories, and is 0 for any other column.
    `most_details` limits the different texts that hold each kind of personal detail. A kind not listed is not allowed.
    """

    forms: tuple[Form, ...] = ()
    most_words: int = Field(default=CATEGORY_WORDS, ge=0)
    most_characters: int = Field(default=CATEGORY_CHARACTERS, ge=0)
    most_digits: int = Field(default=NUMBER_DIGITS, ge=0)
    most_values: int = Field(default=0, ge=0)
    most_details: dict[str, int] = Field(default_factory=dict)

    def __or__(self, other: "Shape") -> "Shape":
        """Return the shape that allows what either does, as for two files or slices that are signed together."""
        worded = [shape.most_values for shape in (self, other) if "words" in shape.forms]
        details = sorted(self.most_details | other.most_details)
        return Shape(
            forms=tuple(form for form in get_args(Form) if form in self.forms or form in other.forms),
            most_words=max(self.most_words, other.most_words),
            most_characters=max(self.most_characters, other.most_characters),
            most_digits=max(self.most_digits, other.most_digits),
            most_values=max(worded, default=0) if all(worded) else 0,
            most_details={
                detail: max(self.most_details.get(detail, 0), other.most_details.get(detail, 0)) for detail in details
            },
        )


def shape_of(cells: pd.Series) -> Shape:
    """Return the shape of these cells, with room for the ordinary changes of a later period."""
    counts = _filled(cells)
    texts = pd.Series(counts.index, dtype="str")
    forms = _forms(texts)
    words = texts[forms["words"]]
    forms["codes"] |= forms["words"] & texts.str.contains(r"\d")  # after C9 comes C10
    details = {detail: 2 * count for detail, count in _details(texts, words).items() if count}
    if (words != words.str.lower()).any():
        details[PROPER_NOUNS] = details.get(PROPER_NOUNS, 0) + NEW_PROPER_NOUNS
    is_list = 0 < len(words) * ROWS_PER_CATEGORY <= counts.sum()
    return Shape(
        forms=tuple(form for form in get_args(Form) if forms[form].any()),
        most_words=max(CATEGORY_WORDS, 2 * _most_words(words)),
        most_characters=max(CATEGORY_CHARACTERS, 2 * _most(words.str.len())),
        most_digits=max(NUMBER_DIGITS, _most_digits(texts, forms) + 1),
        most_values=2 * len(words) + NEW_CATEGORIES if is_list else 0,
        most_details=details,
    )


def departure(signed: Shape, cells: pd.Series) -> str | None:
    """Return a clause that says how the cells have left the signed shape, or None if they haven't.

    It begins with "it", which is the column, and quotes no cell.
    """
    texts = pd.Series(_filled(cells).index, dtype="str")
    forms = _forms(texts)
    words = texts[forms["words"]]
    for detail, count in _details(texts, words).items():
        if count > signed.most_details.get(detail, 0):
            how_many = ", in many more values than were signed" if detail in signed.most_details else ""
            return f"it now holds {detail}{how_many}"
    if _most_digits(texts, forms) > signed.most_digits:
        return "it now holds long numbers, such as a phone's or an account's"
    if _most_words(words) > signed.most_words or _most(words.str.len()) > signed.most_characters:
        return "it now holds longer text, which may be free text"
    if new := [form for form in forms if form not in signed.forms and forms[form].any()]:
        return f"it now holds {' and '.join(new)}"
    if signed.most_values and len(words) > signed.most_values:
        return "it was a short list of categories, and now has many more values"
    return None


def _filled(cells: pd.Series) -> pd.Series:
    """Count the rows of each text that is not a blank."""
    counts = spelling.text(cells).value_counts()
    blank = counts.index.str.lower().isin(("", "-", "?", *values.NO_VALUE))
    return counts[~blank & ~counts.index.str.fullmatch(f"(?i){spelling.SPREADSHEET_ERROR}")]


def _forms(texts: pd.Series) -> pd.DataFrame:
    """Return whether each text has each form. Whatever is no number, date or time is words."""
    numbers = texts.str.fullmatch(_NUMBER)
    dated = texts.str.fullmatch(f"(?:{_DATE})(?:[ T]{_CLOCK})?")
    timed = texts.str.fullmatch(f"(?:(?:{_DATE})[ T])?{_CLOCK}")
    words = ~(numbers | dated | timed)
    return pd.DataFrame(
        {
            "numbers": numbers,
            "dates": dated,
            "times of day": timed,
            "words": words,
            "codes": words & texts.str.contains(_CODE),
            "another script": texts.str.contains(_ANOTHER_SCRIPT),
        },
        dtype=bool,
    )


def _details(texts: pd.Series, words: pd.Series) -> dict[str, int]:
    """Count the texts that hold each kind of personal detail, the surest kinds first."""
    holders = details_in(texts).sum()
    counts = {detail: int(holders[detail]) for detail in DETAILS}
    counts[GIVEN_NAMES] = int(words.str.lower().isin(GIVEN).sum())
    counts[PROPER_NOUNS] = int(words.str.fullmatch(_PROPER_NOUN).sum())
    return counts


def _most(sizes: pd.Series) -> int:
    return int(sizes.max()) if len(sizes) else 0


def _most_words(words: pd.Series) -> int:
    return _most(words.str.count(r"\S+"))


def _most_digits(texts: pd.Series, forms: pd.DataFrame) -> int:
    """Count the digits in the text that has most. A number's decimals are left out, and so are dates and times."""
    numbers = texts[forms["numbers"]]
    scientific = numbers.str.contains("[eE]")
    written_out = pd.to_numeric(numbers[scientific], errors="coerce").map("{:.0f}".format).astype("str")
    whole = numbers[~scientific].str.replace(r"\.\d*\D*$|,\d\d?\D*$", "", regex=True)
    return _most(pd.concat([written_out, whole, texts[forms["words"]]]).str.count(r"\d"))
