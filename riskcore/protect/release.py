"""What every release has: the rows to publish, the files that they make, and the key back to the source."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Generic

import numpy as np

from riskcore.cache import cached_property
from riskcore.cost import Cost
from riskcore.geo import Positions
from riskcore.inputs import values
from riskcore.inputs.roles import Role, match_column
from riskcore.inputs.source import Part, Source, Table
from riskcore.settings import Blur, Coarsening, Controls, Form
from riskcore.stats import Array, generator

Columns = dict[str, tuple[Role, Any]]


def zone_heading(columns: Columns) -> str:
    return "published zone" if match_column("zone", columns) else "zone"


@dataclass(frozen=True, eq=False)
class Published:
    """One file to write: its columns with their roles, and its positions."""

    part: Part
    columns: Columns
    positions: Positions | None = None


@dataclass(frozen=True, eq=False)
class Release(ABC, Generic[Table]):
    """Each part is computed when it is first asked for. With the seed, anyone could undo the mask."""

    source: Source[Table]
    controls: Controls
    seed: int

    @cached_property
    @abstractmethod
    def rows(self) -> Array:
        """The source's rows that are published. This key never leaves memory."""

    @cached_property
    @abstractmethod
    def table(self) -> Table:
        """Those rows as a reader of the files finds them."""

    @cached_property
    @abstractmethod
    def cost(self) -> Cost: ...

    @abstractmethod
    def files(self) -> list[Published]:
        """What an export writes: `table`, under new pseudonyms."""

    @property
    def form(self) -> Form:
        return self.controls.form(self.source.dataset)

    @property
    def chosen(self) -> Any:
        """This dataset's own controls."""
        return self.controls.get(self.source.dataset)

    @cached_property
    def blur(self) -> Blur:
        """Zones take the place of the mask."""
        return self.controls.blur if self.source.placed is None else self.controls.blur.replace(radius_m=0)

    @property
    def coarsen(self) -> tuple[Coarsening, ...]:
        return getattr(self.chosen, "coarsen", ())

    def coarsening(self, column: str) -> Coarsening | None:
        return next((how for how in self.coarsen[::-1] if match_column(how.column, [column])), None)

    @property
    def totals(self) -> bool:
        """Whether the files hold sums over `table`, and not its rows."""
        return False

    @property
    def altered(self) -> bool:
        return not self.source.finished or self.controls != self.as_it_stands

    @property
    def as_it_stands(self) -> Controls:
        """The controls that only state how a finished file was made."""
        kept = {name: value for name, value in self.chosen if name in ("places", "form")}
        return Controls(blur=self.controls.blur).put(self.source.dataset, kept)

    @property
    def as_exported(self) -> Any:
        """This dataset's controls in the audit of its export. Bands tell the adversary how to band their own table."""
        stated = self.as_it_stands.get(self.source.dataset)
        left = [name for part in self.source.parts for name in self.published_columns(part)]
        rules = [how for how in self.coarsen if match_column(how.column, left)]
        return stated.replace(coarsen=rules) if rules else stated

    @property
    def window_min(self) -> int:
        """The cloak that this release applies."""
        return 0 if self.source.finished else self.controls.blur.window_min

    @property
    def share_kept(self) -> float:
        return len(self.rows) / self.source.rows_read

    def published_columns(self, part: Part) -> dict[str, Role]:
        """The columns of a source file that reach the release, in any form."""
        withheld = [how.column for how in self.coarsen if not how.size]
        columns = part.layout.columns.items()
        return {name: role for name, role in columns if role != "withhold" and not match_column(name, withheld)}

    def rows_of(self, part: int) -> Array:
        """The rows of `table` that go into one file."""
        return np.flatnonzero(self.source.part_of[self.rows] == part)

    def pseudonyms(self, people: Array, prefix: str) -> Array:
        """New names in a random order. Missing (-1) stays blank."""
        numbers = generator(self.seed, 8, ord(prefix)).permutation(people.max(initial=0) + 1)
        return np.where(people < 0, "", np.char.add(prefix, np.char.zfill(numbers.astype(str), 7))[people])

    def copied(self, part: Part, file_rows: Array, *roles: Role) -> Columns:
        """Columns as they are, but with one spelling for each value: a stray capital would set a record apart."""
        return {
            name: (role, values.identifiers(part.cells[name].loc[file_rows]).astype(object))
            for name, role in self.published_columns(part).items()
            if role in roles
        }
