"""One pass over a sheet: its columns by role, and an account of every row that is set aside."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import pandas as pd

from riskcore.core import spelling
from riskcore.core.cache import cached_property
from riskcore.core.clock import TimeZone
from riskcore.core.errors import InputError
from riskcore.core.intake import Intake
from riskcore.core.stats import Array, counted, listed, percent
from riskcore.core.verdict import Choice, Question
from riskcore.io import times, values
from riskcore.io.guesses import DATE_ORDERS, Ambiguous, Decision, Guesses
from riskcore.io.roles import HEADINGS, SHARED_ROLES, Layout, Role, choices, heading_key, no_column
from riskcore.io.sheets import Sheet

UNREAD_DOUBT = 0.2  # past this share of unusable rows, what was read no longer speaks for the file
OWNERS: tuple[Role, ...] = ("subject", "pseudonym", "id", "supplier")


def _check_layout(sheet: Sheet, layout: Layout, roles: Sequence[Role]) -> None:
    """Refuse a role that is not among these or is given twice, and a column that the sheet lacks."""
    headings = set(map(heading_key, sheet.cells.columns))
    for column, role in layout.columns.items():
        if role not in roles:
            raise InputError(f"{sheet.name}: '{column}' cannot be a '{role}'. Use one of {listed(roles)}.")
        if role not in SHARED_ROLES and len(layout.all(role)) > 1:
            raise InputError(f"{sheet.name}: {listed(layout.all(role))} are all marked '{role}'. Mark only one.")
        if role != "withhold" and heading_key(column) not in headings:
            raise no_column(column, sheet.cells, sheet.name)


def _rounded(spellings: pd.Series) -> pd.Series:
    """Mark the numbers that are too long for a spreadsheet, or show fewer digits than their exponent has places."""
    suspects = spellings[spellings.str.fullmatch(r"\d(?:[.,]\d+)?[Ee]\+\d\d|\d{16}\.0")]
    parts = suspects.str.extract(r"(\d*)[Ee]\+(\d\d)")
    return ~(parts[0].str.len() >= parts[1].astype(float).clip(2))


class Reading:
    """A sheet as it is being read. `keep` marks the rows still in use, and `finish` gives the account of the rest."""

    def __init__(self, sheet: Sheet, layout: Layout, roles: Sequence[Role], drops_total: bool = True) -> None:
        """Check the layout against the allowed `roles`. If it `drops_total`, a last row of totals is set aside."""
        _check_layout(sheet, layout, roles)
        if sheet.cells.empty:
            raise InputError(f"{sheet.name} has a header but no rows of data. Check that it is the right file.")
        self.sheet = sheet
        self.layout = layout.over(sheet.cells.columns)
        self.keep = np.ones(len(sheet.cells), bool)
        self.set_aside = dict(sheet.set_aside)
        self.notes = [f"{sheet.name}: not read, {listed(sheet.unread)}."] if sheet.unread else []
        self.doubts: list[str] = []
        self.questions: dict[str, Question] = {}
        self.choices: dict[str, tuple[Choice, ...]] = {}
        self.side = ""  # what a trip's roles begin with, while one of its ends is read
        self.swapped = False
        self.owner = next(filter(None, map(self.layout.one, OWNERS)), None)  # the column that says whose a row is
        self.within: str | None = None  # the column that its identifiers are only unique within
        self.numbers_rows = False  # whether it says nothing, after all, of whose they are
        self._unread_cells: list[str] = []
        self._moot_under_noise: set[str] = set()
        self._guessed: dict[str, dict[str, Decision]] = {}
        self._unread_rows = 0
        if drops_total and values.mostly(sheet.cells.iloc[-1:, 0], values.TOTAL):
            self.drop(sheet.cells.index == sheet.cells.index[-1], "a total", unread=False)

    @contextmanager
    def one_side(self, prefix: str) -> Iterator[None]:
        """Narrow the layout for a while to the roles that begin so, each under the rest of its name."""
        whole = self.layout
        roles = {name: role.removeprefix(prefix) for name, role in whole.columns.items() if role.startswith(prefix)}
        self.layout = whole.replace(columns=roles)
        self.side = prefix
        yield
        self.layout = whole
        self.side = ""

    def has(self, *roles: Role) -> bool:
        """Return whether there is a column for each of these roles."""
        return all(self.layout.one(role) for role in roles)

    def column(self, role: Role) -> pd.Series:
        """Return the column that has this role. A file without one is refused."""
        name = self.layout.one(role)
        if name is None:
            usual = HEADINGS.get(role, [role])
            raise self.missing(f"{role} (usually called {role if role in usual else usual[0]})")
        return self.sheet.cells[name]

    def unused(self) -> list[pd.Series]:
        """Return the columns that no reader looks at, whether they are withheld or published."""
        return [self.sheet.cells[name] for name in (*self.layout.all("withhold"), *self.layout.all("publish"))]

    def missing(self, what: str, *answers: Choice) -> InputError:
        """Return the error for a file that has no column for this."""
        return Ambiguous(
            f"{self.sheet.name} has no column for {what}. {choices(self.sheet.cells)}",
            "Rename the right one, or give it that role (--help has the flags, or on the Data page).",
            answers,
        )

    def where(self, column: pd.Series) -> str:
        """Return the file and the column, to begin a message with."""
        return f"{self.sheet.name}, column '{column.name}'"

    def note(self, column: pd.Series, text: str) -> None:
        """Say something about a column that stops nothing."""
        self.notes.append(f"{self.where(column)}: {text}")

    def doubt(self, column: pd.Series, text: str, *choices: Choice) -> None:
        """Say something about a column that stops a pass."""
        self.ask(f"{self.where(column)}: {text}", *choices)

    def ask(self, doubt: str, *choices: Choice, question: Question | None = None) -> None:
        """Raise a doubt that one of the `choices` answers, or confirming the statement of the `question`."""
        self.doubts.append(doubt)
        self.choices[doubt] = choices
        if question:
            self.questions[doubt] = question

    def not_attacked(self, column: pd.Series, what: str) -> None:
        """Account for a part of some cells that is not read. An export leaves it out, but a finished file holds it."""
        self.note(column, f"{what}.")
        self._unread_cells.append(f"{self.where(column)}: {what}")

    def unread_times(self, column: pd.Series, unread: Array, text: str) -> None:
        """Account for cells that hold no usable time, in rows that stay. Those with digits may still tell one."""
        self.note(column, text)
        telling = int(spelling.text(column[unread]).str.contains("[1-9]").sum())
        cause = f"{counted(telling, 'cell')} could not be read as a time"
        if telling > max(UNREAD_DOUBT * len(column), 5):
            self.doubt(
                column, f"{cause}. Check the date order (--day-first or --month-first), or mend them.", *DATE_ORDERS
            )
        elif telling:
            self._unread_cells.append(f"{self.where(column)}: {cause}")

    def drop(self, rows: Array, reason: str, *, unread: bool = True) -> None:
        """Set aside the marked rows that are still in use. They are `unread` if they hold data that is lost by it."""
        rows = self.keep & np.asarray(rows)
        if not rows.any():
            return
        numbers = self.sheet.cells.index[rows].to_numpy()
        self.set_aside[reason] = np.union1d(numbers, self.set_aside.get(reason, numbers))
        which = f"{'rows' if len(numbers) > 1 else 'row'} {listed(numbers, 5)}"
        self.notes.append(f"{self.sheet.name}: {counted(len(numbers), 'row')} set aside, {reason} ({which}).")
        self.keep &= ~rows
        if unread:
            self._unread_rows += len(numbers)

    def identifiers(self, role: Role) -> pd.Categorical:
        """Return a column of labels. Rows that leave it blank are set aside."""
        column = self.column(role)
        identifiers = spelling.identifiers(column)
        self.drop(identifiers.isna(), f"nothing usable in '{column.name}'")
        self.check_spellings(column, identifiers)
        return identifiers

    def check_spellings(self, column: pd.Series, identifiers: pd.Categorical) -> None:
        """Note the spellings that were taken for one, and doubt identifiers that have lost digits."""
        spellings = spelling.text(column[identifiers.notna()].drop_duplicates()).drop_duplicates()
        if merged := len(spellings) - len(identifiers.categories):
            self.note(column, f"merged {counted(merged, 'spelling')} that differ only in case, spacing or padding.")
        rounded = _rounded(spellings)
        if rounded.any():
            self.doubts.append(
                f"{self.where(column)}, row {rounded.idxmax()}: a long identifier has been rounded, so several may now "
                "be one. Save the column again from its source, as text."
            )

    def guesses(self, column: pd.Series) -> Guesses:
        """Return the decisions about how this column is written. Those that are made end up in the account."""
        name = str(column.name)
        made = self._guessed.setdefault(name, {})
        return Guesses(column, self.where(column), self.layout.notation(name), made, self.owners)

    @cached_property
    def named(self) -> pd.Categorical:
        """The identifiers in the column that says whose a row is, as they stand."""
        return spelling.owners(self.sheet.cells[self.owner])

    def owners(self) -> pd.Series:
        """Return a number for whoever each row belongs to. A row that names nobody is its own."""
        rows = self.sheet.cells.index
        if self.owner is None:
            return rows.to_series()
        named = self.named.codes
        return pd.Series(np.where(named < 0, -rows, named), rows)

    def shown(self, column: pd.Series) -> tuple[Array, Array]:
        """Return each cell's own clock as seconds since 1970, and how far that is ahead of UTC."""
        return times.as_shown(self.guesses(column))

    def timezone(self, column: pd.Series, shown: Array, ahead: Array) -> TimeZone:
        """Return the time zone that the user set, or else the one that the times' own offsets trace."""
        if self.layout.timezone:
            return self.layout.timezone
        has_offset = np.isfinite(ahead[np.isfinite(shown)])
        if has_offset.any() and not has_offset.all():
            self._doubt_clock(column, "some times have an offset from UTC and some have none")
            return None
        timezone, fits = times.timezone_shown(shown, ahead)
        if not fits:
            self._doubt_clock(column, "the times' offsets are those of several zones")
        return timezone

    def _doubt_clock(self, column: pd.Series, cause: str) -> None:
        self.doubt(column, f"{cause}, so the local clock is not known. Set the time zone (--timezone).")
        self._moot_under_noise.add(self.doubts[-1])

    def finish(self) -> tuple[Intake, Array]:
        """Return the account of the rows, and the file's numbers of those in use."""
        used = int(self.keep.sum())
        if not used:
            raise InputError(f"{' '.join(self.notes)} That leaves no rows. Check the columns' roles and values.")
        unread = self._unread_rows / (self._unread_rows + used)
        if unread > UNREAD_DOUBT and self._unread_rows > 5:
            self.doubts.append(
                f"{self.sheet.name}: {percent(unread)} of the rows could not be read. Mend or remove them."
            )
        intake = Intake(
            name=self.sheet.name,
            used=used,
            set_aside=self.set_aside,
            notes=tuple(self.notes),
            doubts=tuple(self.doubts),
            swapped=self.swapped,
            unusable=self._unread_rows,
            questions=self.questions,
            choices=self.choices,
            owner=() if self.numbers_rows else tuple(filter(None, [self.owner, self.within])),
            moot_under_noise=frozenset(self._moot_under_noise),
            unread_cells=tuple(self._unread_cells),
            guessed={name: made for name, made in self._guessed.items() if made},
        )
        return intake, self.sheet.cells.index[self.keep].to_numpy()

    def kept(self, column: pd.Categorical) -> pd.Categorical:
        """Return the labels of the rows in use, without those that only other rows had."""
        return column[self.keep].remove_unused_categories()
