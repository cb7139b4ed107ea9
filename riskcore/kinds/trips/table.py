"""Trips: a start and an end for each row."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from riskcore.core import spelling
from riskcore.core.clock import TimeZone, winter_ahead_s
from riskcore.core.errors import InputError
from riskcore.core.geo import Positions
from riskcore.core.intake import joined_intake
from riskcore.core.stats import Array
from riskcore.core.table import Place, Table, Times, codes, joined_owners, joined_positions, taken
from riskcore.core.zones import Zones


@dataclass(frozen=True, eq=False)
class End:
    """Where and when trips start, or end. `time` is in seconds, and NaN where only the start is dated."""

    time: Array
    positions: Positions | None = None
    zones: pd.Categorical | None = None

    @classmethod
    def at(cls, time: Array, place: Place) -> "End":
        return cls(time, place) if isinstance(place, Positions) else cls(time, zones=place)

    @property
    def place(self) -> Place:
        return self.positions if self.zones is None else self.zones

    def take(self, rows: Array) -> "End":
        return End(self.time[rows], taken(self.positions, rows), taken(self.zones, rows))


@dataclass(frozen=True, eq=False)
class Trips(Table):
    """Trips, each with its two ends and its attributes.

    An attribute is a categorical of folded labels, and `vehicle` names one of them.
    `window_s` is how long after its times each trip may have been, where the rows say so. `people` made the trips,
    and `rider_names` has the identifier of each. If they end `by_duration`, the file has no end times, and each
    is that long after a start that may have been rounded.
    """

    start: End
    end: End
    attributes: pd.DataFrame
    window_s: Array | None = None
    people: Array | None = None
    vehicle: str | None = None
    timezone: TimeZone = None
    rider_names: pd.Index | None = None
    by_duration: bool = False

    place_names = ("start_zone", "end_zone")

    @property
    def ends(self) -> tuple[End, End]:
        return self.start, self.end

    @property
    def positions(self) -> Positions | None:
        return self.start.positions

    @property
    def places(self) -> tuple[Place, ...]:
        return self.start.place, self.end.place

    @property
    def coordinates(self) -> tuple[Positions, ...]:
        return tuple(end.positions for end in self.ends if end.positions is not None)

    @property
    def times(self) -> Times:
        return Times(self.start.time, self.timezone)

    def window_of(self, seconds: Array, window_s: Array | int) -> Array:
        """Return the number of each moment's window. Windows count from the time zone's midnight, in winter."""
        return np.asarray(np.floor((seconds + winter_ahead_s(self.timezone)) / np.maximum(window_s, 1)))

    def window_starts(self, seconds: Array, window_s: Array | int) -> Array:
        """Return the start of each moment's window."""
        return np.asarray(self.window_of(seconds, window_s) * np.maximum(window_s, 1) - winter_ahead_s(self.timezone))

    @property
    def owners(self) -> Array | None:
        return self.people

    @classmethod
    def concat(cls, tables: Sequence[Self], linked: bool) -> Self:
        """Return the tables as one. Riders are never published, so one identifier is one rider in every file."""
        if len({tuple(sorted(table.attributes.columns)) for table in tables}) > 1:
            first = tables[0].intake.name
            raise InputError(f"{first} and the other files of trips differ in their columns. Give all the same.")
        zone_names = tables[0].zone_names
        if zone_names is not None and not all(zone_names.equals(table.zone_names) for table in tables):
            spellings = pd.concat(pd.Series(table.zone_names) for table in tables)
            zone_names = spelling.identifiers(spellings).categories
            tables = [table.with_zone_names(zone_names) for table in tables]
        attributes = {name: _joined([table.attributes[name] for table in tables]) for name in tables[0].attributes}
        named = [table.rider_names[table.people] for table in tables if table.rider_names is not None]
        riders = joined_owners(tables, named) if len(named) == len(tables) else None
        windows_s = [table.window_s for table in tables if table.window_s is not None]
        return replace(
            tables[0],
            intake=joined_intake([table.intake for table in tables]),
            rows=np.concatenate([table.rows for table in tables]),
            start=_joined_ends([table.start for table in tables]),
            end=_joined_ends([table.end for table in tables]),
            attributes=pd.DataFrame(attributes, pd.RangeIndex(sum(map(len, tables)))),
            window_s=np.concatenate(windows_s) if len(windows_s) == len(tables) else None,
            people=None if riders is None else codes(riders),
            rider_names=None if riders is None else riders.categories,
            by_duration=all(table.by_duration for table in tables),
        ).with_shared_zones()

    def in_zones(self, zones: Zones) -> Self:
        """Return the trips with their zones, beside which they keep their true positions."""
        if self.zone_names is not None:
            return self
        start, end = (
            replace(end, zones=zones.of(positions)) for end, positions in zip(self.ends, self.coordinates, strict=True)
        )
        return replace(self, start=start, end=end).with_shared_zones()

    def at_positions(self, positions: Sequence[Positions]) -> Self:
        return replace(self, start=End(self.start.time, positions[0]), end=End(self.end.time, positions[1]))

    @property
    def can_only_be_counted(self) -> bool:
        """Whether nothing says when the trips end, so that no witness of an end could be tried."""
        return self.window_s is None and bool(np.isnan(self.end.time).all())

    def row_keys(self) -> list[Any]:
        """Return the times and the places. Only trips that are timed to the second can be told apart by them."""
        if np.mean(self.start.time % 60 == 0) > 0.5:
            return []
        columns: list[Any] = [end.time for end in self.ends]
        for end in self.ends:
            columns += [end.zones] if end.positions is None else [end.positions.x.round(6), end.positions.y.round(6)]
        return columns

    def take(self, rows: Array) -> Self:
        return replace(
            self,
            rows=self.rows[rows],
            start=self.start.take(rows),
            end=self.end.take(rows),
            attributes=self.attributes.iloc[rows].reset_index(drop=True),
            window_s=taken(self.window_s, rows),
            people=taken(self.people, rows),
        )

    def with_shared_zones(self) -> Self:
        """Return the trips with both ends numbered by one list, of the zones in use."""
        if self.start.zones is None:
            return self
        both = _joined(self.zone_columns).remove_unused_categories()
        start = replace(self.start, zones=both[: len(self)])
        end = replace(self.end, zones=both[len(self) :])
        return replace(self, start=start, end=end)

    def with_zone_names(self, names: pd.Index) -> Self:
        """Return the trips with their zones numbered and spelt as in this list, which must hold them all."""
        if names.equals(self.zone_names):
            return self
        number = spelling.locate(self.zone_names, names)
        start, end = (
            replace(end, zones=pd.Categorical.from_codes(number[codes(end.zones)], names)) for end in self.ends
        )
        return replace(self, start=start, end=end)


def _joined(columns: Sequence[pd.Series | pd.Categorical]) -> pd.Categorical:
    return pd.api.types.union_categoricals(columns, sort_categories=True)


def _joined_ends(ends: Sequence[End]) -> End:
    zones = [end.zones for end in ends if end.zones is not None]
    return End(
        np.concatenate([end.time for end in ends]),
        joined_positions([end.positions for end in ends]),
        _joined(zones) if zones else None,
    )
