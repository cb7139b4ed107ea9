"""Points: a record for each row, with a position and attributes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from riskcore.core.clock import TimeZone
from riskcore.core.geo import Positions
from riskcore.core.intake import joined_intake
from riskcore.core.stats import Array
from riskcore.core.table import Place, Table, Times, codes, joined_labels, joined_owners, taken
from riskcore.core.zones import Polygons, Zones
from riskcore.io.roles import match_column
from riskcore.io.times import instants

NUDGES = 2**16  # the steps within a metre by which a zone's centre can be moved, on each axis


@dataclass(frozen=True, eq=False)
class Points(Table):
    """Records or targets. An attribute is a categorical of folded labels or, for a time, float seconds.

    `clocks` names the times that have no date. `ids` is the truth, which the adversary never sees.
    `as_written` names the dates that have no time zone, where `timezone` comes from another column's offsets.
    Points in `zones` stand at the zones' centres. Under an adaptive mask, `stretch` scales each one's radius.
    Points in groups lie within `spread_m` of their place.
    `dates` names the attributes that could date a record, the likeliest first, and `births` those that are of births.
    """

    positions: Positions
    attributes: pd.DataFrame
    clocks: frozenset[str] = frozenset()
    ids: pd.Categorical | None = None
    pseudonyms: pd.Categorical | None = None
    sensitive: pd.Categorical | None = None
    timezone: TimeZone = None
    as_written: frozenset[str] = frozenset()
    zones: pd.Categorical | None = None
    stretch: Array | None = None
    spread_m: Array | None = None
    dates: tuple[str, ...] = ()
    births: frozenset[str] = frozenset()

    def take(self, rows: Array) -> Self:
        return replace(
            self,
            rows=self.rows[rows],
            positions=self.positions[rows],
            ids=taken(self.ids, rows),
            pseudonyms=taken(self.pseudonyms, rows),
            attributes=self.attributes.iloc[rows].reset_index(drop=True),
            sensitive=taken(self.sensitive, rows),
            zones=taken(self.zones, rows),
            stretch=taken(self.stretch, rows),
            spread_m=taken(self.spread_m, rows),
        )

    @property
    def places(self) -> tuple[Place, ...]:
        return (self.positions if self.zones is None else self.zones,)

    @property
    def coordinates(self) -> tuple[Positions, ...]:
        return (self.positions,)

    @property
    def times(self) -> Times | None:
        """The likeliest of its `dates`."""
        if not self.dates or self.dates[0] not in self.attributes:
            return None
        name = self.dates[0]
        if self.is_time(name):
            return self.times_in(name)
        return Times(instants(self.attributes[name].astype("str"), name, None, None), None, monthly=True)

    @property
    def date_columns(self) -> tuple[str, ...]:
        return self.dates

    @property
    def time_of_day_s(self) -> Array | None:
        names = sorted(self.time_columns, key=self.births.__contains__)
        return self.times_in(names[0]).local_s if names else None

    @property
    def owners(self) -> Array | None:
        return None if self.pseudonyms is None else codes(self.pseudonyms)

    @classmethod
    def concat(cls, tables: Sequence[Self], linked: bool) -> Self:
        """Return the tables' rows one below the other. An attribute that one table lacks is missing there."""
        aligned = [renamed(table, tables[0]) for table in tables]
        attributes = pd.concat([table.attributes for table in aligned], ignore_index=True)
        for name in attributes.columns:
            if not all(table.is_time(name) for table in aligned if name in table.attributes):
                attributes[name] = attributes[name].astype("str").astype("category")
        people = [table.pseudonyms if linked else table.people for table in tables]
        spreads_m = [table.spread_m for table in tables if table.spread_m is not None]
        return replace(
            tables[0],
            spread_m=np.concatenate(spreads_m) if len(spreads_m) == len(tables) else None,
            intake=joined_intake([table.intake for table in tables]),
            rows=np.concatenate([table.rows for table in tables]),
            positions=Positions.joined([table.positions for table in tables]),
            attributes=attributes,
            ids=joined_owners(tables, [table.ids for table in tables]),
            pseudonyms=joined_owners(tables, people, linked),
            sensitive=joined_labels(tables, [table.sensitive for table in tables]),
            zones=joined_labels(tables, [table.zones for table in tables]),
        )

    def in_zones(self, zones: Zones) -> Self:
        """Return the points in their zones. Each then stands at its zone's centre."""
        names = zones.of(self.positions).remove_unused_categories() if self.zones is None else self.zones
        return replace(self, zones=names, positions=_apart(zones, names.categories)[codes(names)])

    def at_positions(self, positions: Sequence[Positions]) -> Self:
        return replace(self, positions=positions[0], zones=None)

    def row_keys(self) -> list[Any]:
        """Return what a point goes by: its position or, in a zone, whose it is."""
        if self.zones is None:
            return [self.positions.x.round(5), self.positions.y.round(5)]
        names = self.pseudonyms if self.ids is None else self.ids
        return [] if names is None else [pd.Series(names, dtype="str")]

    @property
    def time_columns(self) -> list[str]:
        return [name for name in self.attributes.columns if self.is_time(name)]

    def times_in(self, attribute: str) -> Times:
        return Times(self.attributes[attribute].to_numpy(), self.timezone_of(attribute))

    def is_time(self, attribute: str) -> bool:
        return bool(pd.api.types.is_float_dtype(self.attributes[attribute]))

    def timezone_of(self, attribute: str) -> TimeZone:
        """Return the time zone that an attribute's times are on, if they are on any."""
        return None if attribute in self.as_written | self.clocks else self.timezone

    @property
    def people(self) -> Array:
        """Who each record belongs to, as far as the release shows."""
        return self.contributors


def renamed(table: Points, like: Points, paired: Mapping[str, str] | None = None) -> Points:
    """Return the table with its attributes named as the other spells them, or as they are `paired`.

    Of two that come to share a name, a paired one is kept.
    """
    paired = dict(paired or {})
    spelt = {name: match_column(name, like.attributes.columns) or name for name in table.attributes.columns}
    new_names = spelt | paired
    paired_first = list(paired | spelt)
    attributes = table.attributes[paired_first].rename(columns=new_names)
    return replace(
        table,
        attributes=attributes.loc[:, ~attributes.columns.duplicated()],
        clocks=frozenset(new_names[name] for name in table.clocks),
        births=frozenset(new_names[name] for name in table.births & new_names.keys()),
        as_written=frozenset(new_names[name] for name in table.as_written),
    )


def _apart(zones: Zones, names: pd.Index) -> Positions:
    """Return each zone's centre, nudged by its name so that no two coincide. Those with no shape stand apart."""
    centres = zones.centres(names)
    known = zones.centres(zones.names) if isinstance(zones, Polygons) else centres
    x = np.nan_to_num(centres.x, nan=known.x.min())
    y = np.nan_to_num(centres.y, nan=known.y.min())
    hashed = pd.util.hash_array(names.str.casefold().to_numpy(object))
    east_m = hashed % NUDGES / NUDGES
    north_m = hashed // NUDGES % NUDGES / NUDGES
    return Positions(x, y, zones.geographic).moved(east_m, north_m)
