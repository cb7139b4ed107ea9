"""What the kinds of data with places share: a blur, zones, and counts as a form to publish in."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product
from typing import Any, ClassVar, TypeVar, get_args

import numpy as np

from riskcore.core.cache import cached, cached_property
from riskcore.core.settings import ZONED, Blur, Budget, Coarsening
from riskcore.core.table import Table
from riskcore.core.zones import Hexagons
from riskcore.kinds.counts import controls as count_controls
from riskcore.kinds.counts import variants as count_variants
from riskcore.kinds.counts.questions import tallies_of_counts
from riskcore.kinds.counts.release import CountRelease, in_counted_zones
from riskcore.kinds.counts.variants import COUNT_WAYS
from riskcore.kinds.kind import AnyRows, Kind
from riskcore.protect.controls import LocatedControls
from riskcore.protect.cost import Analysis, Answer
from riskcore.protect.placing import placed
from riskcore.protect.release import Release, Rows
from riskcore.protect.sliders import PLACES, Control, choice, for_blur, for_rows, mask_shape, threshold
from riskcore.protect.source import Source
from riskcore.usefulness.columns import chosen_column, columns_kept
from riskcore.usefulness.located import area_that_loses, by_area_and_time, true_tally
from riskcore.usefulness.tally import Tally

AnyLocated = TypeVar("AnyLocated", bound=LocatedControls)

RADII_M = (50, 100, 200, 300, 500, 750, 1000, 2000)
SOME_RADII_M = (200, 500, 1000)  # where an attack is slow. As hexagons, resolutions 9, 8 and 7
WINDOWS_MIN = (15, 60, 240, 1440)
THRESHOLDS = (1, 2, 3, 5, 10, 20)
FORMS = {"rows": "Rows", "trips": "Trips, with no pseudonym", "counts": "Counts"}


class LocatedKind(Kind[AnyRows, AnyLocated]):
    """A kind of data with places. It is published as counts with no more code, and as rows if it has a `rows_type`."""

    rows_type: ClassVar[type[Rows[Any]]]
    ways = COUNT_WAYS
    noun: ClassVar[str] = "Records"  # for its rows, at the start of a sentence
    threshold_help: ClassVar[str] = ""
    places: ClassVar[Mapping[str, str]] = PLACES
    extra_widgets: ClassVar[Sequence[Control]] = ()

    @property
    def _choices_of_form(self) -> tuple[str, ...]:
        return get_args(self.controls_type.model_fields["form"].annotation)

    @property
    def forms(self) -> list[str]:
        return [self.name if form == "rows" else form for form in self._choices_of_form]

    def prepared(self, source: Source[AnyRows], controls: AnyLocated) -> Source[Any]:
        return in_counted_zones(source, controls.counts) if controls.is_totals else placed(source, controls)

    def release_type(self, controls: AnyLocated) -> type[Release[Any]]:
        return CountRelease if controls.is_totals else self.rows_type

    def unprotected(self, controls: AnyLocated) -> AnyLocated:
        return self.controls_type(blur=Blur(radius_m=1, window_min=0), form=controls.form)

    def links_releases(self, controls: AnyLocated) -> bool:
        return controls.is_totals or self.publishes_owners

    @cached_property
    def widgets(self) -> Sequence[Control]:
        forms = {form: FORMS[form] for form in self._choices_of_form}
        return [
            *for_blur(self.name),
            threshold(f"k_{self.name}", "k", self.threshold_help, for_rows),
            choice(f"places_{self.name}", "places", "Places", self.places, when=for_rows),
            choice(f"form_{self.name}", "form", "Publish as", forms),
            *count_controls.widgets(self.name),
            mask_shape(self.name),
            *self.extra_widgets,
        ]

    def in_words(self, controls: AnyLocated) -> list[str]:
        if controls.is_totals:
            return count_controls.in_words(controls.counts, self.measure)
        return [*self.rows_in_words(controls), *map(_rule_in_words, controls.rules)]

    def rows_in_words(self, controls: AnyLocated) -> list[str]:
        """Return a phrase for each setting that is in force where rows are published."""
        window_min = controls.blur.window_min
        times = f"{window_min} min windows" if window_min else "exact times"
        return [_places_in_words(controls), times, f"k = {controls.k}"]

    def answers(self, release: Release[Any], analysis: Analysis) -> Iterator[Answer]:
        true, shown = self.tallies(release)
        counts_people = isinstance(release, CountRelease) and release.counted.heading == "people"
        yield from by_area_and_time("People" if counts_people else self.noun, true, shown)
        yield from self.further_answers(release, analysis)

    def further_answers(self, release: Release[Any], analysis: Analysis) -> Iterator[Answer]:
        """Yield the answers to questions other than where and when."""
        yield from columns_kept(release)
        yield from chosen_column(release, analysis, *self.tallies(release))

    def who_loses_most(self, release: Release[Any]) -> str:
        return area_that_loses(release, *self.tallies(release))

    def tallies(self, release: Release[Any]) -> tuple[Tally, Tally]:
        return _tallies(release, self)

    def tally_of_rows(self, release: Any, true: Tally) -> Tally:
        """Return a release of rows, counted in the areas of its source's tally."""
        table = release.table
        width_s = np.maximum(60 * release.window_min, true.width_s)
        return Tally(true.areas, release.source.placed, table.places[0], table.time_of_day_s, width_s)

    def way_of(self, controls: AnyLocated) -> str:
        if controls.is_totals:
            return count_variants.way_of(controls)
        return "zones" if controls.places in ZONED else "rows"

    def ladders(self, source: Source[AnyRows], now: AnyLocated, way: str, budget: Budget) -> list[list[AnyLocated]]:
        if self.ways[way].totals:
            return list(count_variants.ladders(source, now, way, budget))
        plain = now.replace(form="rows", k=1, places=now.places if source.finished else "masked")
        if way == "zones":
            plain = in_any_zones(source, plain)
            if source.finished or plain.places not in ZONED:
                return []
        return self.ladders_of_rows(source, plain, way)

    def ladders_of_rows(self, source: Source[AnyRows], plain: AnyLocated, way: str) -> list[list[AnyLocated]]:
        """Return the ladders that begin at these `plain` controls, which have no threshold."""
        return [[plain.replace(k=k) for k in THRESHOLDS]]

    def blurs(self, source: Source[AnyRows], now: AnyLocated, way: str) -> list[AnyLocated]:
        """Return the controls under each blur that is worth trying. A finished file has its blur already."""
        if source.finished or self.ways[way].totals:
            return [now]
        pairs = self.radii_and_windows(source, now.blur, way)
        blurs = (now.blur.replace(radius_m=radius_m, window_min=window_min) for radius_m, window_min in pairs)
        return [now.replace(blur=blur) for blur in blurs]

    def radii_and_windows(self, source: Source[AnyRows], now: Blur, way: str) -> Iterable[tuple[float, int]]:
        """Return each pair of a radius in metres and a window in minutes to try."""
        windows_min = [now.window_min] if self.is_undated(source) else WINDOWS_MIN
        return product(radii_to_try(source, now, zoned=way == "zones"), windows_min)

    def is_undated(self, source: Source[AnyRows]) -> bool:
        """Return whether the source has no time for a window to cloak."""
        return False

    def fallbacks(self, source: Source[AnyRows], now: AnyLocated, way: str) -> list[AnyLocated]:
        return count_variants.in_larger_cells(source, now) if self.ways[way].totals else []


def in_any_zones(source: Source[Table], controls: AnyLocated) -> AnyLocated:
    """Return the controls with the review's zones as their places, or else hexagons, if the source can have either."""
    if source.finished or source.table.zone_names is not None:
        return controls
    if source.zones:
        return controls.replace(places="zones")
    return controls.replace(places="hexagons") if source.table.coordinates[0].geographic else controls


def radii_to_try(source: Source[Table], now: Blur, zoned: bool, masked: Sequence[float] = RADII_M) -> Sequence[float]:
    """Return the radii of hexagons if the release is `zoned`, and else of a mask. Polygons and labels have none."""
    if source.table.zone_names is not None or (zoned and source.zones):
        return [now.radius_m]
    return SOME_RADII_M if zoned else masked


@cached
def _tallies(release: Release[Any], kind: LocatedKind[Any, Any]) -> tuple[Tally, Tally]:
    true = true_tally(release.source.original)
    if isinstance(release, CountRelease):
        return tallies_of_counts(release, true)
    return true, kind.tally_of_rows(release, true)


def _places_in_words(controls: LocatedControls) -> str:
    blur = controls.blur
    if controls.places == "zones":
        return "in zones"
    if controls.places == "hexagons":
        return f"in {Hexagons.of_size(blur.radius_m).label}"
    grows = " that grows where addresses are sparse" if controls.places == "adaptive" else ""
    return f"{blur.radius_m:g} m {blur.mask} mask{grows}"


def _rule_in_words(rule: Coarsening) -> str:
    if not rule.size:
        return f"{rule.column} withheld"
    if rule.rule == "bands":
        return f"{rule.column} in bands of {rule.size}"
    return f"{rule.column} cut to {rule.size} characters"
