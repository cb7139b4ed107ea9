"""What every release has: the rows to publish, the files that they make, and the key back to the source."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, Self

import numpy as np

from riskcore.core import spelling
from riskcore.core.cache import cached_property
from riskcore.core.geo import Positions
from riskcore.core.settings import NO_BLUR, Blur, Coarsening
from riskcore.core.stats import Array, generator
from riskcore.io.parts import Part
from riskcore.io.roles import Role, match_column
from riskcore.protect.controls import DatasetControls
from riskcore.protect.cost import Cost
from riskcore.protect.noise import Mechanism
from riskcore.protect.source import AnyTable, Source

Columns = dict[str, tuple[Role, Any]]


def zone_heading(columns: Columns) -> str:
    """Return a heading for the published zones that none of these columns has."""
    return "published zone" if match_column("zone", columns) else "zone"


@dataclass(frozen=True, eq=False)
class Published:
    """One file to write: its columns with their roles, and its positions."""

    part: Part
    columns: Columns
    positions: Positions | None = None


@dataclass(frozen=True, eq=False)
class Release(ABC, Generic[AnyTable]):
    """What an export would write: `Rows` or `Totals`. Each part is computed when it is first asked for.

    With the seed, anyone could undo the mask.
    """

    source: Source[AnyTable]
    controls: DatasetControls
    seed: int

    totals: ClassVar[bool] = False  # whether the files hold sums over `table`, and not its rows

    @cached_property
    @abstractmethod
    def rows(self) -> Array:
        """The source's rows that are published. This key never leaves memory."""

    @cached_property
    @abstractmethod
    def table(self) -> AnyTable:
        """Those rows as a reader of the files finds them."""

    @cached_property
    @abstractmethod
    def cost(self) -> Cost:
        """What is kept of the source, and how far it has moved."""

    @abstractmethod
    def files(self) -> list[Published]:
        """Return what an export writes: `table`, under new pseudonyms."""

    def drawn(self) -> Self:
        """Return the release with the noise that is to be published, in place of a preview's."""
        return self

    @property
    def form(self) -> str:
        """What the files hold: the name of a kind of data, or "counts"."""
        return self.source.kind.form(self.controls)

    @property
    def private(self) -> bool:
        """Whether it is published under differential privacy."""
        return self.controls.is_noisy

    @cached_property
    def blur(self) -> Blur:
        """The blur of its rows."""
        blur = NO_BLUR if self.totals else self.controls.stated_blur
        return blur.replace(radius_m=0) if self.shares_places else blur

    @property
    def shares_places(self) -> bool:
        """Whether zones or groups take the place of the mask."""
        return self.source.placed is not None

    @property
    def window_min(self) -> int:
        """The cloak that this release applies."""
        return 0 if self.source.finished else self.blur.window_min

    @property
    def coarsen(self) -> tuple[Coarsening, ...]:
        """The rules for its columns."""
        return () if self.totals else self.controls.rules

    def coarsening(self, column: str) -> Coarsening | None:
        """Return the rule for a column, if it has one."""
        return next((rule for rule in reversed(self.coarsen) if match_column(rule.column, [column])), None)

    @property
    def altered(self) -> bool:
        """Whether it differs from the files that were read."""
        return not self.source.finished or self.controls != self.as_it_stands

    @property
    def as_it_stands(self) -> DatasetControls:
        """The controls that only state how a finished file was made."""
        stated = {name: value for name, value in self.controls if name in ("blur", "places", "form")}
        return type(self.controls)(**stated)

    @property
    def as_exported(self) -> DatasetControls:
        """The controls in the audit of its export. Bands tell the adversary how to band their own table."""
        published = [name for part in self.source.parts for name in self.published_columns(part)]
        rules = [rule for rule in self.coarsen if match_column(rule.column, published)]
        return self.as_it_stands.replace(coarsen=rules) if rules else self.as_it_stands

    @property
    def row_count(self) -> int:
        """How many of the source's rows are published, in all its pieces."""
        return len(self.rows)

    @property
    def mechanism(self) -> Mechanism | None:
        """Its noise, with what publishing it spends."""
        return None

    @property
    def hides_few(self) -> bool:
        """Whether a figure about its source would give back the few cells that it hides."""
        return False

    @property
    def sources(self) -> list[Source[Any]]:
        """The source in the places of each of its tables."""
        return [self.source]

    @property
    def usual_spread_m(self) -> float:
        """How far its groups reach at the median, if it has any."""
        return 0

    def share_blanked(self, column: str) -> float:
        """Return the share of the published rows whose value in this column was taken out."""
        return 0

    @property
    def settings(self) -> str:
        """What was done to it, in words."""
        return self.in_words(self.controls)

    def in_words(self, controls: DatasetControls) -> str:
        """Return what these controls did to it. They are its own, or those less some rules."""
        return self.source.kind.as_applied(self.source.original, controls)

    @property
    def guide(self) -> list[str]:
        """What a reader has to know of how it was made, and how to read it. It tells nothing of the source's rows."""
        blur = self.blur
        sentences = []
        if blur.radius_m and self.controls.moves_positions and self.source.table.zone_names is None:
            moved = f"Each position was moved by a {blur.mask} mask of {blur.radius_m:g} m"
            wider = ", and further where addresses are sparse" if self.controls.get("places") == "adaptive" else ""
            sentences.append(f"{moved}{wider}. Count in areas that are several times as wide.")
        if blur.window_min and self.source.table.times:
            sentences.append(
                f"A time is the start of a window of {blur.window_min} minutes. "
                "To count by any shorter period, spread each row evenly over its window."
            )
        if self.controls.k > 1 and not self.controls.is_grouped and not self.totals:
            sentences.append(f"What fewer than {self.controls.k} share is blurred or left out, so the rare fall short.")
        if any(rule.rule == "bands" and rule.size for rule in self.coarsen):
            sentences.append("A band such as `10 to 19` holds both of its ends. For a mean or a sum, take its middle.")
        return sentences

    @property
    def meanings(self) -> dict[str, str]:
        """What the columns hold, by heading, where their roles don't say."""
        return {}

    @property
    def share_kept(self) -> float:
        return self.row_count / self.source.rows_read

    def published_columns(self, part: Part) -> dict[str, Role]:
        """Return the columns of a source file that reach the release, in any form."""
        withheld = [rule.column for rule in self.coarsen if not rule.size]
        columns = part.layout.columns.items()
        return {name: role for name, role in columns if role != "withhold" and not match_column(name, withheld)}

    def rows_of(self, part: int) -> Array:
        """Return the rows of `table` that come from one file."""
        return np.flatnonzero(self.source.part_of[self.rows] == part)


class Rows(Release[AnyTable]):
    """A release of the rows themselves, with a file for each of the source's."""

    def pseudonyms(self, people: Array, prefix: str) -> Array:
        """Return new names in a random order. Missing (-1) stays blank."""
        numbers = generator(self.seed, 8, ord(prefix)).permutation(people.max(initial=0) + 1)
        names = np.char.add(prefix, np.char.zfill(numbers.astype(str), 7))
        return np.where(people < 0, "", names[people])

    def copied(self, part: Part, file_rows: Array, *roles: Role) -> Columns:
        """Return columns as they are, but with one spelling for each value: a stray capital would set a row apart."""
        return {
            name: (role, spelling.identifiers(part.cells[name].loc[file_rows]).astype(object))
            for name, role in self.published_columns(part).items()
            if role in roles
        }
