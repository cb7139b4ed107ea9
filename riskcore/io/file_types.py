"""The files that a review can hold. One is listed by being written, with `file_type`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import pandas as pd
from pydantic import AfterValidator

from riskcore.core.intake import Intake
from riskcore.core.stats import listed
from riskcore.core.table import Table
from riskcore.core.zones import Polygons
from riskcore.io.roles import Given, Layout, Role, guess_roles
from riskcore.io.sheets import Sheet


class SideTable(NamedTuple):
    """What is read from a file that holds no kind of data: the account of its rows, and those rows."""

    intake: Intake
    frame: pd.DataFrame


Reader = Callable[[Sheet, Layout], Table | Polygons | SideTable]
Guess = Callable[[str, pd.DataFrame, Given], dict[str, Role]]


@dataclass(frozen=True)
class FileType:
    """A dataset, or a side table that goes with one. `label` and `hint` stand beside its place on the Data page.

    `read` checks a sheet under its layout, and `guess` gives each column a role.
    """

    name: str
    label: str
    hint: str
    roles: tuple[Role, ...]
    read: Reader
    guess: Guess | None = None  # by default, from the usual headings of its roles
    several: bool = False  # whether a review may hold more than one
    by_name: bool = False  # it goes by the identifiers that an export replaces, so it is of no use in an audit
    of_one_period: bool = False  # it is the truth of the reviewed files, and of no later ones

    def guessed_roles(self, file: str, cells: pd.DataFrame, named: Given) -> dict[str, Role]:
        """Return a role for every column, with those that the user `named` as they were given."""
        return self.guess(file, cells, named) if self.guess else guess_roles(file, cells, self.roles, named)


FILE_TYPES: dict[str, FileType] = {}


def file_type(
    name: str,
    label: str,
    hint: str,
    roles: tuple[Role, ...],
    read: Reader,
    *,
    guess: Guess | None = None,
    several: bool = False,
    by_name: bool = False,
    of_one_period: bool = False,
) -> FileType:
    """Add a type of file to the list, and return it."""
    FILE_TYPES[name] = FileType(name, label, hint, roles, read, guess, several, by_name, of_one_period)
    return FILE_TYPES[name]


def _listed(name: str) -> str:
    if name not in FILE_TYPES:
        raise ValueError(f"'{name}' is not a kind of file; choose from {listed(FILE_TYPES, 30)}")
    return name


FileKind = Annotated[str, AfterValidator(_listed)]
