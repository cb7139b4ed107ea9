"""What the kinds of data with places share: a blur, zones, and counts as a form to publish in."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, product
from typing import Any, ClassVar, TypeVar, get_args

import numpy as np
import pandas as pd

from riskcore.core.cache import cached, cached_property
from riskcore.core.settings import ZONED, Blur, Budget, Coarsening
from riskcore.core.stats import listed
from riskcore.core.table import Table
from riskcore.core.zones import Hexagons
from riskcore.io.roles import match_column
from riskcore.kinds.counts import controls as count_controls
from riskcore.kinds.counts import variants as count_variants
from riskcore.kinds.counts.questions import tallies_of_counts
from riskcore.kinds.counts.release import CountRelease
from riskcore.kinds.counts.table import in_counted_zones
from riskcore.kinds.counts.variants import COUNT_WAYS
from riskcore.kinds.kind import AnyRows, Kind
from riskcore.protect.columns import labels_of
from riskcore.protect.controls import LocatedControls
from riskcore.protect.cost import Analysis, Answer
from riskcore.protect.placing import placed
from riskcore.protect.release import Release, Rows
from riskcore.protect.sliders import PLACES, Control, choice, for_blur, for_rows, mask_shape, noise_in_words, threshold
from riskcore.protect.source import Source
from riskcore.usefulness.clusters import clustered_column, clusters
from riskcore.usefulness.columns import chosen_column, columns_kept
from riskcore.usefulness.geography import analysts_zones, own_grid, true_tally
from riskcore.usefulness.located import OF_PLACES, area_that_loses, at_finer_areas, by_area_and_time, is_much_coarser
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
        if controls.is_totals:
            return in_counted_zones(self.to_count(source, controls.counts), controls.counts)
        return placed(source, controls)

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
        withheld = [rule.column for rule in controls.rules if not rule.size]
        coarser = [_rule_in_words(rule) for rule in controls.rules if rule.size]
        return [*self.rows_in_words(controls), *coarser, *([f"{listed(withheld, 3)} withheld"] if withheld else [])]

    def as_applied(self, source: Source[Any], controls: AnyLocated) -> str:
        """A file that names its zones keeps them. One with no times has no windows, and one of nobody no cap."""
        if source.table.zone_names is not None and not source.pieces:
            controls = controls.replace(places="zones").put("counts.zones", True)
        idle = [_times_in_words(controls)] if self.is_undated(source) else []
        if controls.is_noisy and not source.table.intake.owner:
            idle += noise_in_words(controls.counts)[1:]
        return ", ".join(words for words in self.in_words(controls) if words not in idle)

    def rows_in_words(self, controls: AnyLocated) -> list[str]:
        """Return a phrase for each setting that is in force where rows are published."""
        return [_places_in_words(controls), _times_in_words(controls), f"k = {controls.k}"]

    def answers(self, release: Release[Any], analysis: Analysis) -> Iterator[Answer]:
        """Yield the answers to each question. Of several tables, the one that answers it best counts."""
        of_each = [list(self._where_and_when(release, analysis, number)) for number in range(_table_count(release))]
        by_question: dict[str, Answer] = {}
        for answer in chain(*of_each):
            best = by_question.setdefault(answer.question, answer)
            if (answer.useful, answer.score) > (best.useful, best.score):
                by_question[answer.question] = answer
        yield from by_question.values()
        yield from self.further_answers(release, analysis)

    def _where_and_when(self, release: Release[Any], analysis: Analysis, number: int) -> Iterator[Answer]:
        """Yield one table's answers. Its own hexagons are its areas, but don't score as smaller ones would."""
        is_of_people = isinstance(release, CountRelease) and release.tables[number].counted.heading == "people"
        noun = "People" if is_of_people else self.noun
        true, shown = _tallies(release, analysis.area_m, number, True)
        asked = true_tally(
            release.source.original, analysts_zones(release.source.original, analysis.area_m), not analysis.area_m
        )
        finer: dict[str, Answer] = {}
        for answer in by_area_and_time(noun, true, shown):
            areas = (asked.areas.for_flows if answer.question.startswith("flow") else None) or asked.areas
            grid = true.areas.zones
            if (
                answer.question in OF_PLACES
                and grid
                and areas.zones
                and grid != asked.zones
                and is_much_coarser(grid, areas.zones)
            ):
                if not finer:
                    in_squares = by_area_and_time(noun, *_tallies(release, analysis.area_m, number, False))
                    finer = {answer.question: answer for answer in in_squares}
                if answer.question not in finer:
                    continue
                answer = at_finer_areas(answer, finer[answer.question], areas.zones)
            yield answer

    def further_answers(self, release: Release[Any], analysis: Analysis) -> Iterator[Answer]:
        """Yield the answers to questions other than where and when."""
        yield from columns_kept(release, analysis)
        true, shown = _tallies(release, analysis.area_m, 0, False)
        yield from chosen_column(release, analysis, true, shown)
        source = release.source.original
        if name := clustered_column(source, analysis):
            held = labels_of(source, name, None)
            yield from filter(None, [clusters(name, true, held, shown, _published_labels(release, name))])

    def who_loses_most(self, release: Release[Any], analysis: Analysis) -> str:
        return area_that_loses(release, *self.tallies(release, analysis))

    def tallies(self, release: Release[Any], analysis: Analysis) -> tuple[Tally, Tally]:
        return _tallies(release, analysis.area_m, 0, True)

    def tally_of_rows(self, release: Any, true: Tally) -> Tally:
        """Return a release of rows, counted in the areas of its source's tally."""
        table = release.table
        width_s = np.maximum(60 * release.window_min, true.width_s)
        return Tally(true.areas, release.source.placed, table.places[0], table.time_of_day_s, width_s)

    def way_of(self, controls: AnyLocated) -> str:
        if controls.is_totals:
            way = count_variants.way_of(controls)
            return way if way in self.ways else count_variants.way_of(controls.put("counts.flows", False))
        return "zones" if controls.places in ZONED else "rows"

    def ladders(self, source: Source[AnyRows], now: AnyLocated, way: str, budget: Budget) -> list[list[AnyLocated]]:
        if self.ways[way].totals:
            return list(count_variants.ladders(source, now, way, budget))
        plain = now.replace(form="rows", k=1, places=now.places if source.finished else "masked")
        if source.table.zone_names is not None and not source.finished and "zones" in self.ways:
            return self.ladders_of_rows(source, plain.replace(places="zones"), way) if way == "zones" else []
        if way == "zones":
            plain = in_any_zones(source, plain)
            if source.finished or plain.places not in ZONED:
                return []
        return self.ladders_of_rows(source, plain, way)

    def ladders_of_rows(self, source: Source[AnyRows], plain: AnyLocated, way: str) -> list[list[AnyLocated]]:
        """Return the ladders that begin at these `plain` controls, which have no threshold."""
        return [[plain.replace(k=k) for k in THRESHOLDS]]

    def starts(self, source: Source[AnyRows], now: AnyLocated, way: str, analysis: Analysis) -> list[AnyLocated]:
        return count_variants.with_splits(source, now, analysis) if self.ways[way].totals else [now]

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


def _table_count(release: Release[Any]) -> int:
    return len(release.tables) if isinstance(release, CountRelease) else 1


@cached
def _tallies(release: Release[Any], area_m: float | None, number: int, in_own_grid: bool) -> tuple[Tally, Tally]:
    """Return the source and one table of the release, counted in the analyst's areas or in the table's own grid."""
    source = release.source.original
    asked = analysts_zones(source, area_m)
    placed = release.tables[number].zones if isinstance(release, CountRelease) else release.source.placed
    grid = own_grid(placed, asked) if in_own_grid else None
    true = true_tally(source, grid, False) if grid else true_tally(source, asked, not area_m)
    if isinstance(release, CountRelease):
        return tallies_of_counts(release.tables[number], release.every_table[number], true)
    assert isinstance(source.kind, LocatedKind)
    return true, source.kind.tally_of_rows(release, true)


def _published_labels(release: Release[Any], name: str) -> pd.Series | None:
    """Return a column's label in each published row or cell, or None if it is not published."""
    source = release.source.original
    if isinstance(release, CountRelease):
        heading = match_column(name, release.tables[0].split_headings)
        return release.cells[heading].astype("category") if heading else None
    if name not in release.published_columns(source.parts[0]):
        return None
    return labels_of(source, name, release.coarsening(name)).iloc[release.rows].reset_index(drop=True)


def _places_in_words(controls: LocatedControls) -> str:
    blur = controls.blur
    if controls.places in ("zones", "stations"):
        return "in zones" if controls.places == "zones" else "between stations"
    if controls.places == "hexagons":
        return f"in {Hexagons.of_size(blur.radius_m).label}"
    grows = " that grows where addresses are sparse" if controls.places == "adaptive" else ""
    return f"{blur.radius_m:g} m {blur.mask} mask{grows}"


def _times_in_words(controls: LocatedControls) -> str:
    return f"{controls.blur.window_min} min windows" if controls.blur.window_min else "exact times"


def _rule_in_words(rule: Coarsening) -> str:
    if rule.rule == "bands":
        return f"{rule.column} in bands of {rule.size}"
    return f"{rule.column} cut to {rule.size} characters"
