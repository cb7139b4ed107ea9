"""The one interface that every kind of data is read into."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeAlias, TypeVar

import numpy as np
import pandas as pd

from riskcore.core import spelling
from riskcore.core.clock import TimeZone, on_local_clock
from riskcore.core.errors import InputError
from riskcore.core.geo import Positions
from riskcore.core.intake import Intake
from riskcore.core.stats import Array

if TYPE_CHECKING:
    from riskcore.core.zones import Zones

Place: TypeAlias = Positions | pd.Categorical  # a position or a label for each row
Column = TypeVar("Column", Array, Positions, pd.Categorical)


@dataclass(frozen=True, eq=False)
class Times:
    """An instant for each row, NaN where it has none, and the clock that days follow."""

    seconds: Array
    timezone: TimeZone
    monthly: bool = False  # the file gives only the month

    @property
    def local_s(self) -> Array:
        return on_local_clock(self.seconds, self.timezone)


@dataclass(frozen=True, eq=False)
class Table(ABC):
    """Checked rows. `rows` has the number that each had in its file."""

    intake: Intake
    rows: Array

    place_names: ClassVar[tuple[str, ...]] = ("zone",)  # the heading of each of the `places` in a table of counts

    def __len__(self) -> int:
        return len(self.rows)

    @property
    @abstractmethod
    def places(self) -> tuple[Place, ...]:
        """Where each row is: once for an event, twice for a trip, never for a payment. Zones go before positions."""

    @property
    @abstractmethod
    def times(self) -> Times | None:
        """When each row is or begins, if the rows have dates."""

    @property
    @abstractmethod
    def owners(self) -> Array | None:
        """A number for whose each row is, if anything says so."""

    @abstractmethod
    def take(self, rows: Array) -> Self:
        """Return these rows, in this order."""

    @classmethod
    @abstractmethod
    def concat(cls, tables: Sequence[Self], linked: bool) -> Self:
        """Return the tables' rows one below the other. If `linked`, equal identifiers in two tables are one person."""

    @abstractmethod
    def in_zones(self, zones: "Zones") -> Self:
        """Return the table with each position's zone as its place."""

    def at_positions(self, positions: Sequence[Positions]) -> Self:
        """Return the table with these in place of its labels, if it can have positions."""
        return self

    @property
    def coordinates(self) -> tuple[Positions, ...]:
        """The places that are known as positions, whether or not they have a zone too."""
        return tuple(place for place in self.places if isinstance(place, Positions))

    @property
    def zone_columns(self) -> tuple[pd.Categorical, ...]:
        """The places that are labels. They share one list of names."""
        return tuple(place for place in self.places if isinstance(place, pd.Categorical))

    @property
    def zone_names(self) -> pd.Index | None:
        return self.zone_columns[0].categories if self.zone_columns else None

    @property
    def date_columns(self) -> tuple[str, ...]:
        """The columns that could give the `times`, the one in use first, where no role settles that."""
        return ()

    @property
    def window_labels(self) -> pd.Categorical | None:
        """Each row's period, where the file names periods that are not times."""
        return None

    @property
    def time_of_day_s(self) -> Array | None:
        """Each row's time on the local clock, as an analyst would count it. Unlike `times`, it may lack a date."""
        return self.times.local_s if self.times else None

    @property
    def contributors(self) -> Array:
        """The owners or, where nothing says whose the rows are, a number for each row."""
        return np.arange(len(self)) if self.owners is None else self.owners

    @property
    def form_of_places(self) -> str:
        """How the places are given, in words. Only tables that agree in this can be compared or joined."""
        if self.zone_names is not None:
            return "zones"
        on_earth = all(positions.geographic for positions in self.coordinates)
        return "positions on Earth" if on_earth else "x and y in no known coordinate system"

    def order(self) -> Array | None:
        """Return the order that the rows must be kept in, or None if any will do."""
        return None

    def row_keys(self) -> list[Any]:
        """Return the columns by which a row can be recognised in another file. There are none if it can't be."""
        return []


def taken(column: Column | None, rows: Array) -> Column | None:
    """Return these rows of a column that the table may lack."""
    return None if column is None else column[rows]


def joined_labels(tables: Sequence[Table], columns: Sequence[Any]) -> pd.Categorical | None:
    """Return a column of each table as one, or None if no table has it."""
    if all(column is None for column in columns):
        return None
    return spelling.identifiers(pd.concat(_texts(tables, columns)))


def joined_owners(tables: Sequence[Table], columns: Sequence[Any], linked: bool = True) -> pd.Categorical | None:
    """Return the tables' identifiers of people as one column. Unless `linked`, no two tables share a person."""
    if all(column is None for column in columns):
        return None
    texts = _texts(tables, columns)
    if not linked:
        texts = [f"{number}:" + text for number, text in enumerate(texts, 1)]
    return spelling.owners(pd.concat(texts))


def _texts(tables: Sequence[Table], columns: Sequence[Any]) -> list[pd.Series]:
    return [pd.Series(column, range(len(table)), "str") for column, table in zip(columns, tables, strict=True)]


def joined_positions(columns: Sequence[Positions | None]) -> Positions | None:
    """Return the positions of several tables as one column, or None if they have none."""
    known = [positions for positions in columns if positions is not None]
    return Positions.joined(known) if known else None


def check_same_form(tables: Sequence[Table]) -> None:
    """Refuse tables whose places are given in different ways."""
    first = tables[0]
    for table in tables[1:]:
        if table.form_of_places != first.form_of_places:
            raise InputError(
                f"{first.intake.name} has {first.form_of_places}, but {table.intake.name} has {table.form_of_places}. "
                "Give them in one form, or give the zones' polygons or the coordinate system of x and y (--crs)."
            )


def codes(column: pd.Categorical | None) -> Array:
    """Return a number for each label, and -1 where it is missing."""
    return np.zeros(0, np.int64) if column is None else np.asarray(column.codes, np.int64)


def numbers(column: pd.Series) -> Array:
    """Return a column of labels as numbers, or NaN. A band stands for its middle."""
    ends = pd.Series(column.cat.categories, dtype="str").str.extract(r"^(\S+)(?: to <?(\S+))?$")
    middles = ends.apply(pd.to_numeric, errors="coerce").astype(float).mean(axis=1).to_numpy(float)
    return np.append(np.where(np.isfinite(middles), middles, np.nan), np.nan)[column.cat.codes]
