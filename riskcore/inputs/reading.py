"""One pass over a sheet: its columns by role, and an account of every row that is set aside."""

import numpy as np
import pandas as pd
import pyproj

from riskcore.errors import InputError
from riskcore.geo import Positions
from riskcore.inputs import times, values
from riskcore.inputs.files import Sheet
from riskcore.inputs.roles import HEADINGS, ROLES, SHARED_ROLES, Kind, Layout, Role, find_column
from riskcore.stats import Array, counted, listed, percent
from riskcore.tables import Intake

UNREAD_DOUBT = 0.2  # past this share of unusable rows, what was read no longer speaks for the file


class Reading:
    def __init__(self, sheet: Sheet, layout: Layout, kind: Kind) -> None:
        for column, role in layout.columns.items():
            if role not in ROLES[kind]:
                raise InputError(f"{sheet.name}: '{column}' cannot be a '{role}'. Use one of {listed(ROLES[kind])}.")
            if role not in SHARED_ROLES and len(layout.all(role)) > 1:
                raise InputError(f"{sheet.name}: {listed(layout.all(role))} are all marked '{role}'. Mark only one.")
            if role != "withhold":
                find_column(column, sheet.cells.columns, sheet.name)
        if sheet.cells.empty:
            raise InputError(f"{sheet.name} has a header but no rows of data. Check that it is the right file.")
        self.sheet, self.layout = sheet, layout.over(sheet.cells.columns)
        self.keep = np.ones(len(sheet.cells), bool)
        self.set_aside = {group.reason: group.rows for group in sheet.set_aside}
        self.notes: list[str] = []
        self.doubts: list[str] = []
        self.swapped = False
        self._unread = 0

    def has(self, *roles: Role) -> bool:
        return all(self.layout.one(role) for role in roles)

    def column(self, role: Role) -> pd.Series:
        if (name := self.layout.one(role)) is None:
            raise self.missing(f"{role} (usually called {listed(HEADINGS[role][:2])})")
        return self.sheet.cells[name]

    def missing(self, what: str) -> InputError:
        return InputError(
            f"{self.sheet.name} has no column for {what}. Its columns are: {listed(self.sheet.cells.columns, 30)}. "
            "Rename the right one, or name it on the Data page or with the command's flag."
        )

    def where(self, column: pd.Series) -> str:
        return f"{self.sheet.name}, column '{column.name}'"

    def drop(self, rows: Array, reason: str, *, unread: bool = True) -> None:
        rows = self.keep & np.asarray(rows)
        if rows.any():
            numbers = self.set_aside[reason] = self.sheet.cells.index[rows].to_numpy()
            self.notes.append(
                f"{self.sheet.name}: {counted(len(numbers), 'row')} set aside, {reason} ({_rows(numbers)})."
            )
            self.keep &= ~rows
            self._unread += unread * len(numbers)

    def identifiers(self, role: Role) -> pd.Categorical:
        """A column that every row must fill."""
        column = self.column(role)
        found = values.identifiers(column)
        self.drop(found.isna(), f"nothing usable in '{column.name}'")
        cells = values.text(column)[found.notna()]
        if merged := cells.nunique() - len(found.categories):
            self.notes.append(
                f"{self.where(column)}: merged {counted(merged, 'spelling')} that differ only in case or spacing."
            )
        return found

    def instants(self, column: pd.Series) -> Array:
        return times.instants(column, self.where(column), self.layout.timezone, self.layout.day_first)

    def positions(self) -> Positions:
        degrees = self.has("lat", "lon")
        if not degrees and not self.has("x", "y"):
            raise self.missing("the position (lat and lon, or x and y)")
        east, north = (self.column("lon"), self.column("lat")) if degrees else (self.column("x"), self.column("y"))
        x, y = values.coordinates(east), values.coordinates(north)
        names = f"'{north.name}' and '{east.name}'" if degrees else f"'{east.name}' and '{north.name}'"
        self.drop(~np.isfinite(x + y), f"no usable position in {names}")
        crs = "EPSG:4326" if degrees else self.layout.crs
        if crs is None or crs.lower() == "local":
            self.drop(np.maximum(abs(x), abs(y)) > 1e8, f"{names} are too large to be metres")
            if crs is None and self.keep.any() and _could_be_degrees(x[self.keep], y[self.keep]):
                question = (
                    f"{self.sheet.name}: {names} look like degrees, not metres. Set the coordinate system "
                    "(--crs) to EPSG:4326 if they are, and to 'local' if they are metres."
                )
                if np.subtract(*np.percentile(y[self.keep], [75, 25])) < 10:
                    raise InputError(question)
                self.notes.append(question)  # as wide as a continent, or as small as a yard
            return Positions(x, y, False)
        self.drop((x == 0) & (y == 0), "the position is (0, 0), which stands for unknown")
        try:
            x, y = pyproj.Transformer.from_crs(crs, 4326, always_xy=True).transform(x, y)
        except pyproj.exceptions.ProjError:
            raise InputError(
                f"{self.sheet.name}: '{crs}' is not a coordinate system. Give one like EPSG:27700."
            ) from None
        if self.keep.any() and ((abs(y) > 90) & (abs(y) <= 180) & (abs(x) <= 90))[self.keep].mean() > 0.5:
            x, y, self.swapped = y, x, True
            self.doubts.append(f"{self.sheet.name}: latitude and longitude look swapped. Swap {names} and try again.")
        self.drop(~((abs(y) <= 90) & (abs(x) <= 360)), f"{names} are not a place on Earth; check the coordinate system")
        return Positions(np.where(np.isfinite(x) & (x > 180), x - 360, x), y, True)

    def finish(self) -> tuple[Intake, Array]:
        """The account, and the file's numbers of the rows in use."""
        used = int(self.keep.sum())
        if not used:
            raise InputError(f"{' '.join(self.notes)} That leaves no rows. Check the columns' roles and values.")
        if (unread := self._unread / (self._unread + used)) > UNREAD_DOUBT and self._unread > 5:
            self.doubts.append(
                f"{self.sheet.name}: {percent(unread)} of the rows could not be read. Mend or remove them."
            )
        intake = Intake(self.sheet.name, used, self.set_aside, tuple(self.notes), tuple(self.doubts), self.swapped)
        return intake, self.sheet.cells.index[self.keep].to_numpy()

    def kept(self, column: pd.Categorical) -> pd.Categorical:
        return column[self.keep].remove_unused_categories()


def _rows(numbers: Array) -> str:
    return f"row{'s' if len(numbers) > 1 else ''} {listed(numbers, 5)}"


def _could_be_degrees(x: Array, y: Array) -> bool:
    in_range = np.median(abs(x)) <= 180 and np.median(abs(y)) <= 180
    finely_written = np.mean(abs(np.round(x, 2) - x) + abs(np.round(y, 2) - y) > 1e-9) > 0.5
    return bool(in_range and finely_written)
