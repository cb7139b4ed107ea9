"""Trips: rides from one place to another, published with no pseudonym."""

from collections.abc import Collection, Iterable
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from riskcore.core.errors import InputError
from riskcore.core.settings import Blur
from riskcore.core.stats import Array
from riskcore.core.zones import Polygons
from riskcore.kinds.counts.variants import COUNT_WAYS
from riskcore.kinds.kind import Way
from riskcore.kinds.located import SOME_RADII_M, WINDOWS_MIN, LocatedKind, radii_to_try
from riskcore.kinds.trips.controls import WIDEN_HELP, TripControls
from riskcore.kinds.trips.reader import TRIPS_FILE, TRUE_TRIPS
from riskcore.kinds.trips.release import TripRelease
from riskcore.kinds.trips.stations import stations_of
from riskcore.kinds.trips.table import Trips
from riskcore.protect.sliders import PLACES, Control, for_rows
from riskcore.protect.source import Source
from riskcore.usefulness.tally import Tally

TRIP_THRESHOLDS = (1, 5, 10, 20)


class TripKind(LocatedKind[Trips, TripControls]):
    file_type = TRIPS_FILE
    side_tables = (TRUE_TRIPS,)
    controls_type = TripControls
    rows_type = TripRelease
    ways = COUNT_WAYS | {
        "stations": Way("Trips between stations"),
        "zones": Way("Trips in zones"),
        "rows": Way("Blurred trips"),
    }
    row_noun = "trip"
    of_nobody = "Nothing says who rode."
    unit = "trip"
    measure = "trips"
    publishes_owners = False
    rows_are_events = True
    noun = "Trips"
    threshold_help = "Each end of a trip must share its place and window with at least k trips."
    places = PLACES | {"stations": "The file's own stations"}
    extra_widgets = (Control("widen", "widen", "Widen before dropping", "switch", help=WIDEN_HELP, when=for_rows),)

    def in_force(self, source: Source[Trips], controls: TripControls) -> TripControls:
        controls = super().in_force(source, controls)
        in_named_zones = controls.places in ("zones", "stations")
        return controls.put("blur.radius_m", 0) if in_named_zones and not source.finished else controls

    def prepared(self, source: Source[Trips], controls: TripControls) -> Source[Any]:
        if source.table.can_only_be_counted and not controls.is_totals:
            raise InputError(
                f"{source.table.intake.name} has no column for when a trip ends (usually called end_time or duration). "
                "Give a column that role (--column end_time=COL, or on the Data page), or publish counts."
            )
        return super().prepared(source, controls)

    def stations(self, source: Source[Trips]) -> Polygons | None:
        return stations_of(source)

    def way_of(self, controls: TripControls) -> str:
        return "stations" if controls.publishes_places and controls.places == "stations" else super().way_of(controls)

    def splits(self, controls: TripControls, roles: Collection[str], finished: bool) -> bool:
        """Rows split only in zones, and only if they have no windows yet."""
        if controls.is_totals:
            return super().splits(controls, roles, finished)
        in_zones = controls.places in ("zones", "hexagons") or "start_zone" in roles
        return in_zones and not finished and "window_min" not in roles

    def clock_moments_s(self, table: Trips) -> Array:
        return np.fmax(table.start.time, table.end.time)

    def rows_in_words(self, controls: TripControls) -> list[str]:
        return super().rows_in_words(controls) + controls.widening_in_words()

    def tally_of_rows(self, release: TripRelease, true: Tally) -> Tally:
        return tally_of_trips(release, true)

    def ladders_of_rows(self, source: Source[Trips], plain: TripControls, way: str) -> list[list[TripControls]]:
        if source.table.can_only_be_counted:
            return []
        if way == "stations":
            if source.finished or not self.stations(source):
                return []
            plain = plain.replace(places="stations")
        return [[plain.replace(widen=True, k=k) for k in TRIP_THRESHOLDS]]

    def radii_and_windows(self, source: Source[Trips], now: Blur, way: str) -> Iterable[tuple[float, int]]:
        if way == "stations":
            return product([now.radius_m], WINDOWS_MIN)
        return product(radii_to_try(source, now, way == "zones", masked=SOME_RADII_M), WINDOWS_MIN)

    def attributes(self, source: Source[Trips]) -> pd.DataFrame:
        return source.table.attributes

    def with_room_for_columns(self, source: Source[Trips], bare: TripControls) -> list[TripControls]:
        """Return the controls with the next threshold up."""
        return [bare.replace(k=k) for k in TRIP_THRESHOLDS if k > bare.k][:1]


def tally_of_trips(release: TripRelease, true: Tally) -> Tally:
    """Return the published trips, counted by where and when they start, and by where they go."""
    trips = release.table
    start, end = trips.places
    width_s = 0 if trips.window_s is None else trips.window_s
    return Tally(true.areas, release.source.placed, start, trips.time_of_day_s, width_s, None, (start, end, None))
