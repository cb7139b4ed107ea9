"""What a column's cells leave open, such as the order of a date, and how the reader decides it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd

from riskcore.core.errors import InputError
from riskcore.core.settings import Settings
from riskcore.core.stats import Array
from riskcore.core.verdict import Choice

Content = Literal["labels", "moments", "times of day", "durations"]
Mark = Literal[".", ","]
Decision = str | bool | float
DATE_ORDERS = (Choice("Day first", "day_first", True), Choice("Month first", "day_first", False))


class Ambiguous(InputError):
    """A file that reads in two ways. `cause` says where, and `advice` names the flag or change that settles it.

    A page offers the `choices` as buttons.
    """

    def __init__(self, cause: str, advice: str, choices: tuple[Choice, ...] = ()) -> None:
        super().__init__(cause, advice, choices)
        self.choices = choices
        self.cause = cause
        self.advice = advice

    def __str__(self) -> str:
        return f"{self.cause} {self.advice}"


class Notation(Settings):
    """How one column is written. What is None is not settled, and is decided from the cells."""

    holds: Content | None = None
    day_first: bool | None = None
    days_since_1970: bool | None = None  # five digits under 25,569, which a spreadsheet counts from 1899
    ten_digit_dates: bool | None = None  # 2024061308 is a date and an hour, and not seconds since 1970
    shares_of_day: bool | None = None  # 0.25 is 06:00
    clock_has_minutes: bool | None = None  # 8 is 00:08
    clock_has_seconds: bool | None = None  # 815 is 00:08:15
    decimal: Mark | None = None
    negative: bool | None = None  # the usual entry has a minus sign
    credits_are_payments: bool | None = None
    degrees: bool | None = None
    lat_first: bool | None = None
    unit_s: float | None = None  # of a duration
    numbers_rows: bool | None = None  # an identifier that is no person's
    nobody: str | None = None  # the number that stands for no one
    within: str | None = None  # the column that an identifier is only unique within, or empty for none


@dataclass(frozen=True, eq=False)
class Guesses:
    """The decisions about one column: those that are `stated`, and those `made` from its cells.

    `owners` gives a number for whoever each of the file's rows belongs to. Without it, each row is its own.
    """

    column: pd.Series
    where: str
    stated: Notation = field(default_factory=Notation)
    made: dict[str, Decision] = field(default_factory=dict)
    owners: Callable[[], pd.Series] | None = None

    def holds(self, guess: Callable[[], Content]) -> Content:
        """Return what the column holds. A blank column settles nothing."""
        if self.stated.holds:
            return self.stated.holds
        content = guess()
        if content != "labels" or (self._texts(self.column.dropna().head(2000)) != "").any():
            self.made["holds"] = content
        return content

    def vote(self, name: str, yes: pd.Index, no: pd.Index, question: str) -> bool:
        """Return what is stated, or else what most owners' rows say. `yes` and `no` are numbers of rows.

        Each owner has one vote, and a tie is refused. So adding one owner can't change how the others are read.
        """
        stated = self.stated.get(name)
        if stated is not None:
            return bool(stated)
        lead = len(yes) - len(no)
        if len(yes) and len(no):
            sides = pd.Series(np.repeat([1, -1], [len(yes), len(no)]))
            lead = np.sign(sides.groupby(self._owners_of(yes.append(no))).sum()).sum()
            if not lead:
                raise self.undecided(question, yes, no)
        if lead:
            self.made[name] = bool(lead > 0)
        return bool(lead > 0)

    def vote_on_texts(self, name: str, yes: pd.Series, no: pd.Series, question: str) -> bool:
        """Vote with masks over the column's distinct texts, each indexed by the first row that holds it."""
        rows = [mask.index[mask.to_numpy(bool)] for mask in (yes, no)]
        if all(map(len, rows)):
            rows = [self.rows_like(firsts) for firsts in rows]
        return self.vote(name, rows[0], rows[1], question)

    def undecided(self, question: str, rows: pd.Index, other_rows: pd.Index) -> Ambiguous:
        """Return the error for a question on which these two sets of rows disagree."""
        cause = f"{self.where}: {question} Rows {rows[0]} and {other_rows[0]} disagree."
        return Ambiguous(cause, "Write the whole column in one way.")

    def rows_like(self, rows: pd.Index) -> pd.Index:
        """Return every row that has the same text as one of these."""
        texts = self._texts(self.column)
        return texts.index[texts.isin(texts.loc[rows])]

    def count_owners(self, rows: pd.Index) -> int:
        return len(pd.unique(self._owners_of(rows)))

    def _owners_of(self, rows: pd.Index) -> Array:
        return rows.to_numpy() if self.owners is None else self.owners().loc[rows].to_numpy()

    @staticmethod
    def _texts(column: pd.Series) -> pd.Series:
        return column.astype("str").str.strip()
