"""Source data that names its stations, given their positions from the review's table of them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from riskcore.core import spelling
from riskcore.core.cache import cached_property
from riskcore.core.stats import Array, counted, listed
from riskcore.core.table import Table, codes
from riskcore.core.zones import Polygons, zones_named
from riskcore.io.parts import Part
from riskcore.io.reading import UNREAD_DOUBT


@dataclass(frozen=True)
class AtStations(Part):
    """A file whose labels are read as the positions of these `stations`."""

    stations: Polygons

    def __hash__(self) -> int:
        return hash(self.file)

    @cached_property
    def table(self) -> Any:
        """The rows whose stations are listed. The others are set aside."""
        table: Table = self.file.table(self.entry.kind, self.entry.layout)
        station = spelling.locate(table.zone_names, self.stations.names)
        ends = [station[codes(labels)] for labels in table.zone_columns]
        known = np.all(np.array(ends) >= 0, axis=0)
        if not known.all():
            table = self._without(table, np.sort(table.rows[~known]))
        assert self.stations.stations is not None
        return table.at_positions([self.stations.stations[end[known]] for end in ends])

    def _without(self, table: Table, rows: Array) -> Table:
        intake = table.intake
        reason = f"a station that {self.stations.intake.name} doesn't list"
        note = f"{intake.name}: {counted(len(rows), 'row')} set aside, {reason} (rows {listed(rows, 5)})."
        doubts = [f"{note} Add the missing stations."] if len(rows) > UNREAD_DOUBT * len(table) else []
        intake = replace(
            intake,
            used=intake.used - len(rows),
            unusable=intake.unusable + len(rows),
            set_aside=intake.set_aside | {reason: rows},
            notes=(*intake.notes, note),
            doubts=(*intake.doubts, *doubts),
        )
        return replace(table.take(np.flatnonzero(~np.isin(table.rows, rows))), intake=intake)


def located(part: Part, zones: Polygons | None) -> Part:
    """Return the part at its stations' positions, if the zones are stations and its labels name them."""
    names = part.table.zone_names
    if zones is None or zones.stations is None or names is None or part.table.window_labels is not None:
        return part
    return AtStations(part.entry, part.file, zones) if zones_named(names, zones) is zones else part
