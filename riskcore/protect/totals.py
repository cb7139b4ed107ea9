"""A table of counts or totals as it is published: exact with some cells hidden, or under differential privacy."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from riskcore.core import spelling
from riskcore.core.cache import cached, cached_property
from riskcore.core.settings import Counting
from riskcore.core.stats import Array, generator, share
from riskcore.io import values
from riskcore.io.parts import File
from riskcore.protect import noise
from riskcore.protect.cells import FEWEST_IN_CELL, Cells, telling
from riskcore.protect.release import Release
from riskcore.protect.source import AnyTable


@dataclass(frozen=True, eq=False)
class CellTable:
    """Cells as they are published.

    `listed` is the public list of cells, if there is one, and `place` says where each filled cell is on it.
    Noise is a seeded preview, unless the table is `final`, or was read back from the file `written` by an export.
    `exact` has the published values, where another threshold than that of `counting` has been applied.
    One of several tables is given its `share` of their noise.
    """

    cells: Cells
    counting: Counting
    seed: int
    final: bool = False
    written: File | None = None
    listed: pd.DataFrame | None = None
    place: Array | None = None
    exact: Array | None = None
    share: noise.Mechanism | None = None

    @cached_property
    def mechanism(self) -> noise.Mechanism | None:
        if self.counting.epsilon is None or self.share:
            return self.share
        return noise.mechanisms(((self.bound, self.listed is not None),), self.counting.epsilon, self.counting.delta)[0]

    @property
    def bound(self) -> noise.Bound:
        return noise.bound_of(self.cells, self.counting)

    @cached_property
    def sizes(self) -> Array:
        """Each contribution, as it is counted."""
        return noise.capped(self.cells, self.bound, generator(self.seed, 11)) if self.mechanism else self.cells.size

    @cached_property
    def sums(self) -> Array:
        """Each filled cell, before noise."""
        return np.bincount(self.cells.cell, self.sizes, len(self.cells))

    @cached_property
    def _published(self) -> tuple[pd.DataFrame, Array]:
        """The table, and the value that it gives each filled cell."""
        k = self.counting.k
        if self.exact is not None:
            published = self.exact
        elif self.mechanism is None:
            published = np.where(self._suppressed(), np.nan, self.cells.values)
        elif self.written is not None:
            published = self._read_back(self.written)
        elif self.listed is not None:
            sums = np.zeros(len(self.listed))
            sums[self.place] = self.sums
            published = noise.without_floor(self._noisy(self.mechanism, sums))
            published[published < k] = 0
        else:
            published = self._noisy(self.mechanism, self.sums)
            published[published < k] = np.nan
        return self._table(self._keys, published), published if self.listed is None else published[self.place]

    @property
    def _keys(self) -> pd.DataFrame:
        """The cells that may be published."""
        return self.cells.keys if self.listed is None else self.listed

    def _suppressed(self) -> Array:
        few = self.cells.contributors < self.counting.k
        return few | self.cells.dominated if self.counting.k >= FEWEST_IN_CELL else few

    def _noisy(self, mechanism: noise.Mechanism, sums: Array) -> Array:
        return mechanism.draw(sums) if self.final else mechanism.preview(sums, generator(self.seed, 12))

    def _table(self, keys: pd.DataFrame, figures: Array) -> pd.DataFrame:
        """Return the cells that have a figure, with it as their last column."""
        shown = ~np.isnan(figures)
        measure = self.cells.measure
        column = figures[shown].round(2) if measure == "total" else figures[shown].astype(int)
        return keys[shown].reset_index(drop=True).assign(**{self.cells.heading: column})

    def _read_back(self, file: File) -> Array:
        """Return the figure that a file gives each cell that may be published, or NaN."""
        sheet = file.sheet.cells
        labels = pd.MultiIndex.from_frame(sheet.iloc[:, :-1].set_axis(self._keys.columns, axis=1).apply(_folded))
        figures = pd.Series(values.coordinates(sheet.iloc[:, -1]), labels)[~labels.duplicated()]
        return figures.reindex(pd.MultiIndex.from_frame(self._keys.apply(_folded))).to_numpy()

    @property
    def table(self) -> pd.DataFrame:
        """The table as it is published."""
        return self._published[0]

    @cached_property
    def true_table(self) -> pd.DataFrame:
        """The table with no threshold, cap or noise."""
        return self._table(self.cells.keys, self.cells.values)

    @property
    def found(self) -> Array:
        """What a reader finds for each filled cell, or NaN."""
        return self._published[1]

    @cached_property
    def shown(self) -> Array:
        """The filled cells that a reader can tell from empty ones."""
        return np.asarray(self.found > 0 if self.mechanism else ~np.isnan(self.found))

    @cached_property
    def rows(self) -> Array:
        """The source's rows in those cells."""
        return np.flatnonzero(np.append(self.shown, False)[self.cells.of_row])

    @property
    def hides_few(self) -> bool:
        """Whether the sum of all that is hidden, which the share kept tells, gives someone away."""
        cells = self.cells
        hidden = np.flatnonzero(~self.shown[cells.cell])
        in_one_cell = np.zeros(len(hidden), int)
        return len(hidden) > 0 and bool(telling(in_one_cell, cells.who[hidden], cells.size[hidden]).any())

    def guide(self, k: int) -> Iterator[str]:
        """Yield how to read the figures. Error bars come from the noise's parameters alone, and so cost no ε."""
        mechanism = self.mechanism
        if mechanism is None:
            yield "The figures are exact."
            if k > 1:
                yield f"A cell of fewer than {k}, or that one or two dominate, is left out: missing is not zero."
            return
        yield (
            f"Each figure has {mechanism.name} noise with a standard deviation of {mechanism.deviation:,.1f}. "
            f"19 in 20 are within ±{mechanism.margin:,} of what was counted, and a sum of n within √n times that."
        )
        if mechanism.threshold is not None:
            yield f"A cell is left out unless its noisy figure is over {mechanism.threshold:,}: missing is not zero."
        if self.cells.unit not in ("record", "trip"):
            yield (
                f"No {self.cells.unit} was counted for more than {self.bound.all:,} in all. "
                "So the figures fall short of the truth: compare them as shares of the table's total."
            )

    @property
    def share_capped(self) -> float:
        """Of all that was contributed, what the cap left out."""
        return 1 - share(self.sizes.sum(), self.cells.size.clip(0).sum()) if self.mechanism else 0.0


@dataclass(frozen=True, eq=False)
class Totals(Release[AnyTable]):
    """A release of sums: counts, or a ledger's totals. `final` and `written` are as in `CellTable`, file by file."""

    final: bool = False
    written: tuple[File, ...] = ()

    totals = True

    @cached_property
    @abstractmethod
    def summed(self) -> CellTable:
        """Its cells, true and published."""

    @property
    def every_table(self) -> list[CellTable]:
        """That table, and any that go out with it."""
        return [self.summed]

    @property
    def hides_few(self) -> bool:
        return any(table.hides_few for table in self.every_table)

    def drawn(self) -> Self:
        return replace(self, final=True) if self.private else self

    @property
    def mechanism(self) -> noise.Mechanism | None:
        return self.summed.mechanism

    @property
    def guide(self) -> list[str]:
        each = [" ".join(table.guide(max(table.counting.k, self.controls.k))) for table in self.every_table]
        numbered = [f"Table {number}. {words}" for number, words in enumerate(each, 1)]
        sentences = numbered if len(set(each)) > 1 else each[:1]
        if self.mechanism:
            unit = self.summed.cells.unit
            cost = f"ε = {self.mechanism.epsilon:.3g} and δ = {self.mechanism.delta:.2g}"
            sentences.append(f"The whole is differentially private for each {unit}, at {cost}.")
        return sentences

    def to_write(self, totals: CellTable, stated_sides: tuple[str, ...] = ()) -> pd.DataFrame:
        """Return a table to publish. Labels are plain text, as Parquet would list hidden ones as categories.

        Under noise they are also folded, but for the `stated_sides`: a spelling could show whose row came first.
        """
        if self.private and not self.final:
            raise RuntimeError("A preview's noise must not be published.")
        table = totals.table
        labels = {
            name: _folded(column) if self.private and name not in stated_sides else spelling.text(column)
            for name, column in table.iloc[:, :-1].items()
        }
        return table.assign(**labels)


def _folded(labels: pd.Series) -> pd.Series:
    return spelling.fold(spelling.text(labels), keep_stop=labels.name == "category")


@cached
def as_written(release: Totals[Any], files: tuple[File, ...]) -> Totals[Any]:
    """Return the release with the noise that an export drew."""
    return replace(release, written=files)
