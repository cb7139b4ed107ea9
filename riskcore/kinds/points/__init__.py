"""Points: addresses or sightings, each with attributes that others may know."""

from dataclasses import replace
from typing import Any

import pandas as pd

from riskcore.core.masks import MASKS
from riskcore.core.settings import ZONED
from riskcore.kinds.counts.variants import COUNT_WAYS
from riskcore.kinds.kind import Way
from riskcore.kinds.located import RADII_M, LocatedKind, radii_to_try
from riskcore.kinds.points.controls import PointControls
from riskcore.kinds.points.reader import ADDRESSES, MARGINALS, POINTS_FILE, TARGETS
from riskcore.kinds.points.release import PointRelease
from riskcore.kinds.points.table import Points
from riskcore.protect.placing import zoned
from riskcore.protect.sliders import PLACES
from riskcore.protect.source import Source
from riskcore.usefulness.tally import Tally


class PointKind(LocatedKind[Points, PointControls]):
    file_type = POINTS_FILE
    side_tables = (TARGETS, ADDRESSES, MARGINALS)
    controls_type = PointControls
    rows_type = PointRelease
    ways = COUNT_WAYS | {
        "rows": Way("Blurred rows"),
        "zones": Way("Rows in zones"),
        "adaptive": Way("Rows blurred more where sparse", refines="rows"),
    }
    is_of_a_period = False
    threshold_help = "Drop records whose cell and attributes fewer than k people share."
    places = PLACES | {"adaptive": "A mask that grows where sparse"}

    def prepared(self, source: Source[Points], controls: PointControls) -> Source[Any]:
        """Return the source to publish. Points that name their zones go to those zones' centres, to be joined there."""
        if source.table.zones is not None and not controls.is_totals:
            return zoned(source, source.placed)
        return super().prepared(source, controls)

    def tally_of_rows(self, release: PointRelease, true: Tally) -> Tally:
        """Return the rows counted. Times are those of the source's first column of them, or none if it is withheld."""
        shown = super().tally_of_rows(release, true)
        same_column = release.table.time_columns[:1] == release.source.table.time_columns[:1]
        return shown if same_column else replace(shown, local_s=None)

    def way_of(self, controls: PointControls) -> str:
        return "adaptive" if controls.moves_positions and controls.places == "adaptive" else super().way_of(controls)

    def is_undated(self, source: Source[Points]) -> bool:
        return not source.table.time_columns

    def refinements(self, source: Source[Points], best: PointControls, way: str) -> list[PointControls]:
        """Return adaptive masks that are no wider for the median address than the best fixed one."""
        if source.finished or source.table.zones is not None or not MASKS[best.blur.mask].scatter:
            return []
        radii_m = [radius_m for radius_m in RADII_M if radius_m <= best.blur.radius_m]
        return [best.replace(places="adaptive").put("blur.radius_m", radius_m) for radius_m in radii_m[-3:]]

    def attributes(self, source: Source[Points]) -> pd.DataFrame:
        return source.table.attributes

    def with_room_for_columns(self, source: Source[Points], bare: PointControls) -> list[PointControls]:
        """Return the controls with the second radius up, and with the fourth."""
        radii_m = [] if source.finished else radii_to_try(source, bare.blur, bare.places in ZONED)
        wider_m = [radius_m for radius_m in radii_m if radius_m > bare.blur.radius_m]
        return [bare.put("blur.radius_m", radius_m) for radius_m in wider_m[1:4:2]]
