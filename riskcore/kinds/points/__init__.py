"""Points: addresses or sightings, each with attributes that others may know."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import pandas as pd

from riskcore.core.masks import MASKS
from riskcore.core.settings import ZONED, Blur
from riskcore.kinds.counts.variants import COUNT_WAYS
from riskcore.kinds.kind import Way
from riskcore.kinds.located import RADII_M, LocatedKind, radii_to_try
from riskcore.kinds.points.controls import USUAL_GROUP, PointControls
from riskcore.kinds.points.group_release import GroupRelease
from riskcore.kinds.points.reader import ADDRESSES, MARGINALS, POINTS_FILE, TARGETS
from riskcore.kinds.points.release import PointRelease
from riskcore.kinds.points.table import Points
from riskcore.protect.cost import Analysis
from riskcore.protect.placing import zoned
from riskcore.protect.release import Release
from riskcore.protect.sliders import PLACES
from riskcore.protect.source import Source
from riskcore.usefulness.tally import Tally

GROUP_SIZES = (USUAL_GROUP, 10, 20)
GROUP_CAPS_M = (0, 500, 2000)


class PointKind(LocatedKind[Points, PointControls]):
    file_type = POINTS_FILE
    side_tables = (TARGETS, ADDRESSES, MARGINALS)
    controls_type = PointControls
    rows_type = PointRelease
    ways = COUNT_WAYS | {
        "groups": Way("Rows in groups", best_with_columns=True),
        "rows": Way("Blurred rows"),
        "zones": Way("Rows in zones"),
        "adaptive": Way("Rows blurred more where sparse", refines="rows"),
    }
    is_of_a_period = False
    threshold_help = "Drop records whose cell and attributes fewer than k people share. In groups, the size of each."
    places = PLACES | {"adaptive": "A mask that grows where sparse", "groups": "Groups of like neighbours"}

    def release_type(self, controls: PointControls) -> type[Release[Any]]:
        return GroupRelease if controls.is_grouped else super().release_type(controls)

    def rows_in_words(self, controls: PointControls) -> list[str]:
        if not controls.is_grouped:
            return super().rows_in_words(controls)
        _, times, _ = super().rows_in_words(controls)
        cap = f" within {controls.blur.radius_m:g} m" if controls.blur.radius_m else ""
        return [f"groups of {controls.k} or more{cap}", times]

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
        if controls.is_grouped:
            return "groups"
        return "adaptive" if controls.moves_positions and controls.places == "adaptive" else super().way_of(controls)

    def ladders_of_rows(self, source: Source[Points], plain: PointControls, way: str) -> list[list[PointControls]]:
        if way != "groups":
            return super().ladders_of_rows(source, plain, way)
        if source.finished or source.table.zones is not None:
            return []
        has_values_to_blank = set(source.table.attributes) - {rule.column for rule in plain.rules if not rule.size}
        capped = (plain.put("blur.radius_m", cap_m) for cap_m in (GROUP_CAPS_M if has_values_to_blank else [0]))
        return [[controls.replace(places="groups", k=k) for k in GROUP_SIZES] for controls in capped]

    def starts(self, source: Source[Points], now: PointControls, way: str, analysis: Analysis) -> list[PointControls]:
        if way == "groups":
            return [now.replace(keep_first=analysis.columns or now.keep_first)]
        return super().starts(source, now, way, analysis)

    def radii_and_windows(self, source: Source[Points], now: Blur, way: str) -> Iterable[tuple[float, int]]:
        pairs = super().radii_and_windows(source, now, way)
        return dict.fromkeys((0, window_min) for _, window_min in pairs) if way == "groups" else pairs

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
        radii_m = [] if source.finished or bare.is_grouped else radii_to_try(source, bare.blur, bare.places in ZONED)
        wider_m = [radius_m for radius_m in radii_m if radius_m > bare.blur.radius_m]
        return [bare.put("blur.radius_m", radius_m) for radius_m in wider_m[1:4:2]]
