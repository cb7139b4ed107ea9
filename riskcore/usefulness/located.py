"""The questions that are asked of all data with places: how many where, when, and from where to where."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from riskcore.core.areas import area_names, areas_of
from riskcore.core.stats import Array
from riskcore.core.zones import Hexagons, Squares, Zones
from riskcore.protect.cost import Answer, Question
from riskcore.protect.release import Release
from riskcore.usefulness.answers import ENOUGH, compared, loss_in_words
from riskcore.usefulness.tally import Tally

BUSIEST = 20
USUAL_IN_CELL = 5  # a joint question is asked only where the typical row has so many like it
LARGE_AREA = 100
MUCH_COARSER = 1.7  # in width
OF_PLACES: tuple[Question, ...] = ("areas", "area_times", "flows", "flow_times")


def by_area_and_time(rows: str, true: Tally, shown: Tally) -> Iterator[Answer]:
    """Yield an answer for each way in which the source can be counted. `rows` is the word for what is counted."""

    def answer(
        question: Question, what: str, unit: str, before: Array, after: Array | None, even: int | None = None
    ) -> Answer:
        if shown.as_shares and after is not None and after.any():
            what = f"As shares, {what[0].lower()}{what[1:]}"
            after = after * before.sum() / after.sum()
        return compared(question, what, unit, before, after, even=even)

    area = true.areas.noun
    filled = int(np.count_nonzero(true.by_area))
    by_area = None if shown.place is None else shown.by_area
    areas = answer("areas", f"{rows} per {area}", true.areas.plural, true.by_area, by_area, filled)
    yield areas if by_area is None else areas.replace(sentence=areas.sentence + _still_busiest(true.by_area, by_area))
    if true.by_quarter_hour is not None:
        yield answer("times", f"{rows} by time of day", "quarter hours", true.by_quarter_hour, shown.by_quarter_hour)
    days = 0 if true.by_day is None else np.count_nonzero(true.by_day)
    if days >= 7 and true.by_quarter_hour is not None and true.by_hour_of_week is not None:
        yield answer("week", f"{rows} by hour of the week", "hours", true.by_hour_of_week, shown.by_hour_of_week)
    if days > 2:
        yield answer("days", f"{rows} per day", "days", *_on_the_same_days(true.by_day, shown.by_day))
    if true.by_area_and_hour is not None and _is_filled(true.by_area_and_hour):
        after = None if shown.by_area_and_hour is None else shown.by_area_and_hour.ravel()
        yield answer("area_times", f"{rows} per {area} and hour", "cells", true.by_area_and_hour.ravel(), after)
    between = true.areas.for_flows or true.areas
    pairs = len(between.names) ** 2
    if true.flows is not None:
        yield answer(
            "flows", f"Trips between {between.noun}s", "flows", *_in_the_same_cells(true.flows, shown.flows), pairs
        )
    if true.flows_by_hour is not None and _is_filled(true.flows_by_hour.data):
        cells = _in_the_same_cells(true.flows_by_hour, shown.flows_by_hour)
        yield answer("flow_times", f"Trips between {between.noun}s by hour", "flows", *cells, 24 * pairs)


def _is_filled(cells: Array) -> bool:
    return bool(cells[cells >= USUAL_IN_CELL].sum() >= cells.sum() / 4)


def _in_the_same_cells(true: sparse.sparray, shown: sparse.sparray | None) -> tuple[Array, Array | None]:
    cells = (true if shown is None else true + abs(shown)).nonzero()
    return true.tocsr()[cells], None if shown is None else shown.tocsr()[cells]


def _on_the_same_days(true: pd.Series, shown: pd.Series | None) -> tuple[Array, Array | None]:
    if shown is None:
        return true.to_numpy(), None
    before, after = true.align(shown, fill_value=0)
    return before.to_numpy(), after.to_numpy()


def _still_busiest(true: Array, shown: Array) -> str:
    """Say how many of the busiest areas still lead. A cap can spoil the figures, and leave their order."""
    if np.count_nonzero(true) < 2 * BUSIEST or np.allclose(true, shown):
        return ""
    before, after = (np.argsort(-sizes[:-1], kind="stable")[:BUSIEST] for sizes in (true, shown))
    return f" Of the {BUSIEST} busiest, {np.isin(before, after[shown[after] > 0]).sum()} still lead."


def is_much_coarser(grid: Zones, squares: Zones | None) -> bool:
    """Return whether a release's hexagons or tiles are too wide to stand for these squares."""
    assert isinstance(grid, Hexagons | Squares)
    width_m = 1.6 * grid.radius_m if isinstance(grid, Hexagons) else grid.side_m  # of a square as large
    return isinstance(squares, Squares) and width_m > MUCH_COARSER * squares.side_m


def at_finer_areas(own: Answer, finer: Answer, squares: Zones) -> Answer:
    """Return an answer in the release's own areas, scored as it would serve the analyst's smaller ones."""
    sentence = f"{own.sentence} They are too wide to tell {squares.noun}s apart." if own.brief else own.sentence
    return own.replace(score=finer.score, useful=finer.useful, sentence=sentence)


def area_that_loses(release: Release[Any], true: Tally, shown: Tally) -> str:
    """Say in which area the counts fall furthest short. Of those that lose alike, it names the largest."""
    if shown.place is None:
        return ""
    before = true.by_area[:-1]
    after = shown.by_area[:-1] * (before.sum() / max(shown.by_area.sum(), 1) if shown.as_shares else 1)
    names, region = _regions(release, true)
    before, after = (np.bincount(region, sizes, len(names)) for sizes in (before, after))
    lost = 1 - after / np.maximum(before, 1e-9)
    lost[(before < (LARGE_AREA if before.max() >= 5 * LARGE_AREA else ENOUGH)) | (np.array(names) == "")] = 0
    if lost.max() < 0.001:
        return "No area loses anything."
    worst = int(np.lexsort((before, lost.round(2)))[-1])
    return f"The loss is greatest in {names[worst]}, where counts fall short by {loss_in_words(release, lost[worst])}."


def _regions(release: Release[Any], true: Tally) -> tuple[list[str], Array]:
    """Return the names of the regions that a sentence can speak of, and the one that each area is in."""
    zones = true.areas.zones
    names = true.areas.names
    if isinstance(zones, Squares | Hexagons):
        return area_names(zones.noun, zones.centres(names), true.by_area[:-1]), np.arange(len(names))
    labels = pd.Categorical.from_codes(true.area, names)
    groupings = areas_of(None, labels, release.source.zones)
    groups = next((groups for groups in groupings if any(groups.names)), groupings[0])
    region = np.zeros(len(names), np.int64)
    region[true.area] = groups.number
    return list(groups.names), region
