"""Traces: an event for each row, with its subject, place and time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from riskcore.core.clock import TimeZone
from riskcore.core.geo import Positions
from riskcore.core.intake import joined_intake
from riskcore.core.stats import Array
from riskcore.core.table import Place, Table, Times, codes, joined_labels, joined_owners, joined_positions, taken
from riskcore.core.zones import Zones


@dataclass(frozen=True, eq=False)
class Traces(Table):
    """Events, sorted by subject and time, at `positions` or else in labelled `cells`.

    `time` is in seconds, unless the windows are labels that aren't times: then it numbers `window_names`.
    """

    subjects: pd.Categorical
    time: Array
    positions: Positions | None = None
    cells: pd.Categorical | None = None
    window_names: pd.Index | None = None
    households: pd.Categorical | None = None
    timezone: TimeZone = None

    def take(self, rows: Array) -> Self:
        return replace(
            self,
            rows=self.rows[rows],
            subjects=self.subjects[rows],
            time=self.time[rows],
            positions=taken(self.positions, rows),
            cells=taken(self.cells, rows),
            households=taken(self.households, rows),
        )

    @property
    def places(self) -> tuple[Place, ...]:
        return (self.cells if self.positions is None else self.positions,)

    @property
    def times(self) -> Times | None:
        return Times(self.time, self.timezone) if self.window_names is None else None

    @property
    def window_labels(self) -> pd.Categorical | None:
        return None if self.window_names is None else pd.Categorical.from_codes(self.time, self.window_names)

    @property
    def owners(self) -> Array:
        return codes(self.subjects)

    @property
    def form_of_places(self) -> str:
        if self.positions is not None:
            return super().form_of_places
        return "cells and times" if self.window_names is None else "cells and window labels"

    @classmethod
    def concat(cls, tables: Sequence[Self], linked: bool) -> Self:
        windows = joined_labels(tables, [table.window_labels for table in tables])
        return replace(
            tables[0],
            intake=joined_intake([table.intake for table in tables]),
            rows=np.concatenate([table.rows for table in tables]),
            subjects=joined_owners(tables, [table.subjects for table in tables], linked),
            time=np.concatenate([table.time for table in tables]) if windows is None else codes(windows),
            positions=joined_positions([table.positions for table in tables]),
            cells=joined_labels(tables, [table.cells for table in tables]),
            window_names=None if windows is None else windows.categories,
            households=joined_owners(tables, [table.households for table in tables], linked),
        )

    def in_zones(self, zones: Zones) -> Self:
        """Return the events in their zones. They then have no positions."""
        if self.positions is None:
            return self
        return replace(self, cells=zones.of(self.positions).remove_unused_categories(), positions=None)

    def at_positions(self, positions: Sequence[Positions]) -> Self:
        return replace(self, positions=positions[0], cells=None).sorted()

    def order(self) -> Array:
        """Return the order by subject, time and place, so that shuffling a file's rows changes no figure."""
        subject_and_time = codes(self.subjects) * (np.ptp(self.time) + 1) + self.time - self.time.min()
        order = np.argsort(subject_and_time)
        same_as_next = np.diff(subject_and_time[order]) == 0
        tied = np.flatnonzero(np.append(same_as_next, False) | np.append(False, same_as_next))
        place = [self.positions.x, self.positions.y] if self.positions is not None else [codes(self.cells)]
        rows = order[tied]  # only these need the slower sort on several columns
        order[tied] = rows[np.lexsort([column[rows] for column in (*place, subject_and_time)])]
        return order

    def sorted(self) -> Self:
        return self.take(self.order())
