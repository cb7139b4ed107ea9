"""What may be said in public about one release."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import pandas as pd
import shapely

from riskcore.attacks import personal
from riskcore.core.zones import Polygons, Zones
from riskcore.io.roles import match_column
from riskcore.kinds.counts.release import CountRelease
from riskcore.protect.cost import QUESTIONS, Answer, Cost
from riskcore.protect.release import Release
from riskcore.protect.source import Source

STATED_ERRORS = (1, 2, 5, 10, 15, 20, 30, 40, 50, 75, 100)  # in %
ROOM = 1.1  # an analyst's squares won't lie just where ours did


@dataclass(frozen=True)
class About:
    """`errors` has the most that each question's figures are off by, in %. `unanswered` are the other questions."""

    dataset: str
    settings: str
    guide: tuple[str, ...]
    meanings: dict[str, str]
    private: bool
    errors: dict[str, int]
    unanswered: tuple[str, ...]
    zones: dict[str, shapely.Geometry]

    def in_zones_of(self, written: Source[Any]) -> "About":
        """Return it with the geometry of a release that was written in pieces, and has been read back."""
        zones = [(written.placed, written.table.zone_names)] if written.placed else []
        return replace(self, zones=_geometry(zones))


def about(release: Release[Any], cost: Cost) -> About:
    """Return what may be said of a release, given what it cost."""
    answers = [] if release.private or release.hides_few else [one for one in cost.answers if one.question != "columns"]
    return About(
        dataset=release.source.dataset,
        settings=_settings(release),
        guide=(*release.guide, *release.source.kind.definitions(release.controls)),
        meanings=release.meanings,
        private=release.private,
        errors={answer.what: error for answer in answers if (error := _stated_error(answer))},
        unanswered=tuple(
            QUESTIONS[answer.question] for answer in answers if not (answer.useful or _stated_error(answer))
        ),
        zones=_geometry(_published_zones(release)),
    )


def _settings(release: Release[Any]) -> str:
    """Return what was done, less any word of the columns that are not published."""
    controls = release.controls
    if controls.rules:
        published = [name for part in release.source.parts for name in release.published_columns(part)]
        controls = controls.replace(coarsen=[rule for rule in controls.rules if match_column(rule.column, published)])
    return release.in_words(controls)


def _stated_error(answer: Answer) -> int | None:
    if answer.error is None or not (answer.useful or answer.error < 0.5):
        return None
    return next((step for step in STATED_ERRORS if 100 * answer.error * ROOM <= step), None)


def _geometry(published: Iterable[tuple[Zones, pd.Index]]) -> dict[str, shapely.Geometry]:
    shapes = chain.from_iterable(_shapes(zones, names) for zones, names in published)
    return {name: shape for name, shape in shapes if shape is not None}


def _shapes(zones: Zones, names: pd.Index) -> Iterable[tuple[str, shapely.Geometry | None]]:
    """Return the named zones' shapes. All of the user's polygons go out, unless a name could be somebody's.

    A station is a point, as the ground that is nearest to it would show where the unpublished ones are.
    """
    if isinstance(zones, Polygons) and zones.stations is not None:
        points = shapely.points(zones.stations.x.round(4), zones.stations.y.round(4))
        return [(name, point) for name, point in zip(zones.names, points, strict=True) if name in names]
    if isinstance(zones, Polygons) and personal.of_labels(pd.Series(zones.names)) == personal.Disclosure():
        names = zones.names
    return zip(names, zones.outlines(names), strict=True)


def _published_zones(release: Release[Any]) -> Iterator[tuple[Zones, pd.Index]]:
    """Yield each table's zones, with the names that it shows. Any other hexagon would tell where hidden rows are."""
    if isinstance(release, CountRelease):
        for table, totals in zip(release.tables, release.every_table, strict=True):
            if table.zones:
                yield table.zones, _distinct([totals.table[side] for side in table.zone_headings])
    elif release.source.placed and not release.totals and not release.source.pieces:
        yield release.source.placed, _distinct([pd.Series(column.unique()) for column in release.table.zone_columns])


def _distinct(columns: list[pd.Series]) -> pd.Index:
    return pd.Index(pd.concat([column.astype("str") for column in columns]).unique())
