"""Traces: where people were, again and again, under pseudonyms. They can also be cut into trips."""

from collections.abc import Iterable, Iterator
from itertools import product
from typing import Any

from riskcore.core.settings import Blur, Counting
from riskcore.core.stats import Array
from riskcore.kinds.counts.variants import COUNT_WAYS, FLOWS_WAY
from riskcore.kinds.kind import Way
from riskcore.kinds.located import WINDOWS_MIN, LocatedKind, in_any_zones, radii_to_try
from riskcore.kinds.traces import cutting, questions
from riskcore.kinds.traces.controls import EXTRA_WIDGETS, TraceControls
from riskcore.kinds.traces.reader import KNOWN_PAIRS, TRACES_FILE, TRUE_TRACES
from riskcore.kinds.traces.release import TraceRelease
from riskcore.kinds.traces.table import Traces
from riskcore.kinds.trips import TRIP_THRESHOLDS
from riskcore.kinds.trips.release import TripRelease
from riskcore.protect.cost import Analysis, Answer
from riskcore.protect.release import Release
from riskcore.protect.source import Source
from riskcore.usefulness.tally import Tally

ROTATED_AT = ((1000, 240), (2000, 1440))  # relinking is slow, and under less blur one point names most people


class TraceKind(LocatedKind[Traces, TraceControls]):
    file_type = TRACES_FILE
    side_tables = (KNOWN_PAIRS, TRUE_TRACES)
    controls_type = TraceControls
    rows_type = TraceRelease
    ways = (
        COUNT_WAYS
        | FLOWS_WAY
        | {
            "trips": Way("Trips in zones"),
            "rows": Way("Blurred rows"),
            "rotated": Way("Rotated pseudonyms", seldom_passes=True),
        }
    )
    row_noun = "event"
    rows_are_events = True
    noun = "Visits"
    threshold_help = "Drop events where fewer than k people are in the cell during the window."
    extra_widgets = EXTRA_WIDGETS

    def prepared(self, source: Source[Traces], controls: TraceControls) -> Source[Any]:
        """Return the source to publish, cut into trips if that is its form. An export's trips are cut already."""
        if controls.form == "trips" and isinstance(source.table, Traces):
            source = cutting.cut(source)
        return super().prepared(source, controls)

    def to_count(self, source: Source[Traces], counting: Counting) -> Source[Any]:
        return cutting.cut(source) if counting.flows else source

    def release_type(self, controls: TraceControls) -> type[Release[Any]]:
        return TripRelease if controls.form == "trips" else super().release_type(controls)

    def links_releases(self, controls: TraceControls) -> bool:
        return controls.form != "trips"

    def rows_in_words(self, controls: TraceControls) -> list[str]:
        words = super().rows_in_words(controls)
        if controls.form == "trips":
            return ["cut into trips", *words, *controls.widening_in_words()]
        return words + controls.removals_in_words()

    def definitions(self, controls: TraceControls) -> list[str]:
        has_flows = controls.is_totals and any(table.flows for table in controls.counts.tables)
        return [cutting.DEFINITION] if has_flows or controls.form == "trips" else []

    def further_answers(self, release: Release[Any], analysis: Analysis) -> Iterator[Answer]:
        yield questions.history(release)

    def journeys(self, source: Source[Traces]) -> tuple[Array, Array] | None:
        return cutting.journeys(source) if source.table.times else None

    def tally_of_rows(self, release: TraceRelease | TripRelease, true: Tally) -> Tally:
        if isinstance(release, TripRelease):
            return questions.tally_of_cut_trips(release, true)
        shown = super().tally_of_rows(release, true)
        return shown if true.journey is None else questions.with_journeys(release, shown)

    def way_of(self, controls: TraceControls) -> str:
        if controls.form == "rows":
            return "rotated" if controls.rotate != "never" or controls.remove_stays else "rows"
        return "trips" if controls.form == "trips" else super().way_of(controls)

    def ladders_of_rows(self, source: Source[Traces], plain: TraceControls, way: str) -> list[list[TraceControls]]:
        plain = plain.replace(rotate="never", remove_stays=False)
        if way == "rows":
            return super().ladders_of_rows(source, plain, way)
        if source.table.times is None:
            return []
        if way == "trips":
            as_trips = in_any_zones(source, plain).replace(form="trips", widen=True)
            return [[as_trips.replace(k=k) for k in TRIP_THRESHOLDS]]
        return [
            [plain.replace(rotate=rotate) for rotate in ("week", "day", "outing")],
            [plain.replace(remove_stays=True, rotate=rotate) for rotate in ("never", "outing")],
        ]

    def radii_and_windows(self, source: Source[Traces], now: Blur, way: str) -> Iterable[tuple[float, int]]:
        if way == "rotated":
            return ROTATED_AT
        return product(radii_to_try(source, now, zoned=way == "trips"), WINDOWS_MIN)

    def advice(self, controls: TraceControls) -> list[str]:
        sentences = []
        if controls.form == "rows" and controls.rotate != "never":
            sentences.append(f"Everyone gets a new pseudonym each {controls.rotate}.")
        if controls.form == "rows" and controls.remove_stays:
            sentences.append("The places where people stay are left out.")
        return sentences
