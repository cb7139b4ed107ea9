"""One pass over a sheet: its columns by role, and an account of every row that is set aside."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from riskcore.core import spelling
from riskcore.core.clock import TimeZone
from riskcore.core.errors import InputError
from riskcore.core.intake import Intake
from riskcore.core.stats import Array, counted, listed, percent
from riskcore.core.verdict import Question
from riskcore.io import times, values
from riskcore.io.guesses import Guesses
from riskcore.io.roles import HEADINGS, SHARED_ROLES, Layout, Role, choices, heading_key, no_column
from riskcore.io.sheets import Sheet

UNREAD_DOUBT = 0.2  # past this share of unusable rows, what was read no longer speaks for the file
OWNERS: tuple[Role, ...] = ("subject", "pseudonym", "id", "supplier")


class Reading:
    def __init__(self, sheet: Sheet, layout: Layout, roles: Sequence[Role], drops_total: bool = True) -> None:
        """Check the layout against the allowed `roles`. If it `drops_total`, a last row of totals is set aside."""
        found = set(map(heading_key, sheet.cells.columns))
        for column, role in layout.columns.items():
            if role not in roles:
                raise InputError(f"{sheet.name}: '{column}' cannot be a '{role}'. Use one of {listed(roles)}.")
            if role not in SHARED_ROLES and len(layout.all(role)) > 1:
                raise InputError(f"{sheet.name}: {listed(layout.all(role))} are all marked '{role}'. Mark only one.")
            if role != "withhold" and heading_key(column) not in found:
                raise no_column(column, sheet.cells.columns, sheet.name)
        if sheet.cells.empty:
            raise InputError(f"{sheet.name} has a header but no rows of data. Check that it is the right file.")
        self.sheet, self.layout = sheet, layout.over(sheet.cells.columns)
        self.keep = np.ones(len(sheet.cells), bool)
        self.set_aside = dict(sheet.set_aside)
        self.notes = [f"{sheet.name}: not read, {listed(sheet.unread)}."] if sheet.unread else []
        self.doubts: list[str] = []
        self.questions: dict[str, Question] = {}
        self.swapped = False
        self.owner = next(filter(None, map(self.layout.one, OWNERS)), None)  # the column that says whose a row is
        self._unread_cells: list[str] = []
        self._moot_under_noise: set[str] = set()
        self._guessed: dict[str, dict[str, Any]] = {}
        self._unread = 0
        if drops_total and values.mostly(sheet.cells.iloc[-1:, 0], values.TOTAL):
            self.drop(sheet.cells.index == sheet.cells.index[-1], "a total", unread=False)

    def has(self, *roles: Role) -> bool:
        return all(self.layout.one(role) for role in roles)

    def column(self, role: Role) -> pd.Series:
        if (name := self.layout.one(role)) is None:
            usual = HEADINGS.get(role, [role])
            raise self.missing(f"{role} (usually called {role if role in usual else usual[0]})")
        return self.sheet.cells[name]

    def unused(self) -> list[pd.Series]:
        return [self.sheet.cells[name] for name in (*self.layout.all("withhold"), *self.layout.all("publish"))]

    def missing(self, what: str) -> InputError:
        return InputError(
            f"{self.sheet.name} has no column for {what}. {choices(self.sheet.cells.columns)} "
            "Rename the right one, or give it that role (--help has the flags, or on the Data page)."
        )

    def where(self, column: pd.Series) -> str:
        return f"{self.sheet.name}, column '{column.name}'"

    def note(self, column: pd.Series, text: str) -> None:
        self.notes.append(f"{self.where(column)}: {text}")

    def doubt(self, column: pd.Series, text: str) -> None:
        self.doubts.append(f"{self.where(column)}: {text}")

    def ask(self, doubt: str, question: Question) -> None:
        """Raise a doubt that the reviewer may also answer by confirming the question's statement."""
        self.doubts.append(doubt)
        self.questions[doubt] = question

    def unread_times(self, column: pd.Series, unread: Array, text: str) -> None:
        """Account for cells that hold no usable time, in rows that stay. Those with digits may still tell one."""
        self.note(column, text)
        telling = int(spelling.text(column[unread]).str.contains("[1-9]").sum())
        cause = f"{counted(telling, 'cell')} could not be read as a time"
        if telling > max(UNREAD_DOUBT * len(column), 5):
            self.doubt(column, f"{cause}. Check the date order (--day-first or --month-first), or mend them.")
        elif telling:
            self._unread_cells.append(f"{self.where(column)}: {cause}")

    def drop(self, rows: Array, reason: str, *, unread: bool = True) -> None:
        rows = self.keep & np.asarray(rows)
        if rows.any():
            numbers = self.sheet.cells.index[rows].to_numpy()
            self.set_aside[reason] = np.union1d(numbers, self.set_aside.get(reason, numbers))
            which = f"{'rows' if len(numbers) > 1 else 'row'} {listed(numbers, 5)}"
            self.notes.append(f"{self.sheet.name}: {counted(len(numbers), 'row')} set aside, {reason} ({which}).")
            self.keep &= ~rows
            self._unread += len(numbers) if unread else 0

    def identifiers(self, role: Role) -> pd.Categorical:
        """A column that every row must fill."""
        column = self.column(role)
        found = spelling.identifiers(column)
        self.drop(found.isna(), f"nothing usable in '{column.name}'")
        spellings = spelling.text(column[found.notna()].drop_duplicates()).drop_duplicates()
        if merged := len(spellings) - len(found.categories):
            self.note(column, f"merged {counted(merged, 'spelling')} that differ only in case or spacing.")
        if (lost := spellings.str.fullmatch(r"\d(?:\.\d+)?[Ee]\+\d\d|\d{16}\.0")).any():
            self.doubts.append(
                f"{self.where(column)}, row {lost.idxmax()}: a long identifier has been rounded, so several may now "
                "be one. Save the column again from its source, as text."
            )
        return found

    def guesses(self, column: pd.Series) -> Guesses:
        """Return the decisions about how this column is written. Those that are made end up in the account."""
        name = str(column.name)
        made = self._guessed.setdefault(name, {})
        return Guesses(column, self.where(column), self.layout.notation(name), made, self.owners)

    def owners(self) -> pd.Series:
        """Return a number for whoever each row belongs to. A row that names nobody is its own."""
        rows = self.sheet.cells.index
        if self.owner is None:
            return rows.to_series()
        named = spelling.identifiers(self.sheet.cells[self.owner]).codes
        return pd.Series(np.where(named < 0, -rows, named), rows)

    def shown(self, column: pd.Series) -> tuple[Array, Array]:
        return times.as_shown(self.guesses(column))

    def zone(self, column: pd.Series, shown: Array, ahead: Array) -> TimeZone:
        """Return the zone that the user set, or else the one that the times' own offsets trace."""
        if self.layout.timezone:
            return self.layout.timezone
        has_offset = np.isfinite(ahead[np.isfinite(shown)])
        if has_offset.any() and not has_offset.all():
            self._doubt_clock(column, "some times have an offset from UTC and some have none")
            return None
        zone, fits = times.zone_shown(shown, ahead)
        if not fits:
            self._doubt_clock(column, "the times' offsets are those of several zones")
        return zone

    def _doubt_clock(self, column: pd.Series, cause: str) -> None:
        self.doubt(column, f"{cause}, so the local clock is not known. Set the time zone (--timezone).")
        self._moot_under_noise.add(self.doubts[-1])

    def finish(self) -> tuple[Intake, Array]:
        """The account, and the file's numbers of the rows in use."""
        used = int(self.keep.sum())
        if not used:
            raise InputError(f"{' '.join(self.notes)} That leaves no rows. Check the columns' roles and values.")
        if (unread := self._unread / (self._unread + used)) > UNREAD_DOUBT and self._unread > 5:
            self.doubts.append(
                f"{self.sheet.name}: {percent(unread)} of the rows could not be read. Mend or remove them."
            )
        intake = Intake(
            self.sheet.name,
            used,
            self.set_aside,
            tuple(self.notes),
            tuple(self.doubts),
            self.swapped,
            self._unread,
            self.questions,
            frozenset(self._moot_under_noise),
            tuple(self._unread_cells),
            {name: made for name, made in self._guessed.items() if made},
        )
        return intake, self.sheet.cells.index[self.keep].to_numpy()

    def kept(self, column: pd.Categorical) -> pd.Categorical:
        return column[self.keep].remove_unused_categories()
