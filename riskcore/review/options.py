"""The forms of release that the search compares, and the settings that it tries for each."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from typing import Any, Literal

import numpy as np
import pandas as pd

from riskcore.inputs.source import Source
from riskcore.inputs.times import DAY_S
from riskcore.masks import MASKS
from riskcore.protect.counts import moments
from riskcore.review.ledger_options import defence_ladders
from riskcore.settings import ZONED, Blur, Budget, Coarsening, Controls, Dataset
from riskcore.tables import Points, numbers

Way = Literal["exact", "private", "zones", "trips", "rows", "adaptive", "rotated"]
WAYS: dict[Dataset, dict[Way, str]] = {  # the quickest to try come first
    "points": {
        "exact": "Exact counts",
        "private": "Private counts",
        "rows": "Blurred rows",
        "zones": "Rows in zones",
        "adaptive": "Rows blurred more where sparse",
    },
    "traces": {
        "exact": "Exact counts",
        "private": "Private counts",
        "trips": "Trips in zones",
        "rows": "Blurred rows",
        "rotated": "Rotated pseudonyms",
    },
    "trips": {"exact": "Exact counts", "private": "Private counts", "zones": "Trips in zones", "rows": "Blurred trips"},
    "ledger": {"exact": "Exact totals", "private": "Private totals", "rows": "Payments"},
}
COUNTED: tuple[Way, ...] = ("exact", "private")
RADII_M = (50, 100, 200, 300, 500, 750, 1000, 2000)
SOME_RADII_M = (200, 500, 1000)  # for trips, which are slow to mask. As hexagons, resolutions 9, 8 and 7
WINDOWS_MIN = (15, 60, 240, 1440)
THRESHOLDS = (1, 2, 3, 5, 10, 20)
TRIP_THRESHOLDS = (1, 5, 10, 20)
COUNT_THRESHOLDS = (3, 5, 10, 20, 50)
PERIODS_S = {"week": 7 * DAY_S, "day": DAY_S, "hour": 3600}
CAPS, LEDGER_CAPS, CLIPS = (2, 5, 20), (1, 3), [10**power for power in range(3, 10)]
ROTATED_AT = ((1000, 240), (2000, 1440))  # relinking is slow, and under less blur one point names most people
BAND_WIDTHS = [first * 10**power for power in range(12) for first in (1, 2, 5)][1:]
BANDS = 5  # about how many hold the middle nine tenths of a column
Ladder = list[Controls]  # its rungs keep less and less


def way_of(controls: Controls, dataset: Dataset) -> Way:
    chosen, form = controls.get(dataset), controls.form(dataset)
    if form == "counts" or (dataset == "ledger" and chosen.pseudonyms == "totals"):
        return "exact" if chosen.counts.epsilon is None else "private"
    if dataset == "ledger":
        return "rows"
    if dataset == "traces":
        return "trips" if form == "trips" else "rotated" if chosen.rotate != "never" or chosen.remove_stays else "rows"
    return "zones" if chosen.places in ZONED else "adaptive" if chosen.places == "adaptive" else "rows"


def is_timed(source: Source[Any]) -> bool:
    table = source.table
    return not isinstance(table, Points) or any(map(table.is_time, table.attributes.columns))


def blurs(source: Source[Any], now: Controls, way: Way) -> list[Blur]:
    if way in COUNTED or source.dataset == "ledger":
        return [now.blur]
    radii_m: Sequence[float] = SOME_RADII_M if source.dataset == "trips" or way in ("zones", "trips") else RADII_M
    if source.table.zone_names is not None or (way in ("zones", "trips") and source.zones):
        radii_m = [now.blur.radius_m]
    pairs = (
        ROTATED_AT if way == "rotated" else product(radii_m, WINDOWS_MIN if is_timed(source) else [now.blur.window_min])
    )
    return [now.blur.replace(radius_m=radius_m, window_min=window) for radius_m, window in pairs]


def next_to(blur: Blur, free: Iterable[str]) -> list[Blur]:
    """It, and those that are one stop away in one of the `free` parts."""
    found = [blur]
    for name in free:
        stops, now = RADII_M if name == "radius_m" else WINDOWS_MIN, blur.get(name)
        near = [one for one in stops if one < now][-1:] + [one for one in stops if one > now][:1]
        found += [blur.put(name, one) for one in near]
    return found


def adapted(source: Source[Any], fixed: Controls, among: Sequence[Blur]) -> list[Controls]:
    """These settings for points, under adaptive masks that are no wider for the median address."""
    if source.finished or source.table.zone_names is not None:
        return []
    alike = [blur for blur in among if blur.window_min == fixed.blur.window_min and MASKS[blur.mask].scatter]
    found = [blur for blur in alike if blur.radius_m <= fixed.blur.radius_m][-3:]
    return [fixed.replace(blur=blur).put("points.places", "adaptive") for blur in found]


def in_larger_cells(source: Source[Any], now: Controls) -> list[Controls]:
    """For counts of too few people for the present hexagons."""
    if source.dataset == "ledger" or source.zones or source.table.zone_names is not None:
        return []
    at = now.get(path := f"{source.dataset}.counts.resolution")
    return [now.put(path, resolution) for resolution in range(at - 1, max(at - 4, 2), -1)]


def with_room_for_columns(bare: Controls, dataset: Dataset, among: Sequence[Blur]) -> list[Controls]:
    """These settings, and some that leave room for more columns: wider masks for points, and a threshold for trips."""
    if dataset == "trips":
        return [bare, *([bare.put("trips.k", TRIP_THRESHOLDS[1])] if bare.trips.k == 1 else [])]
    wider = [one for one in among if one.window_min == bare.blur.window_min and one.radius_m > bare.blur.radius_m]
    return [bare, *(bare.replace(blur=blur) for blur in wider[1:4:2])]


def ladders(source: Source[Any], now: Controls, way: Way, budget: Budget) -> list[Ladder]:
    """At the blur that `now` has. There are none where this source can't be published so."""
    dataset, chosen, table = source.dataset, now.get(source.dataset), source.table
    if way in COUNTED:
        found = list(_counting(source, chosen, way, budget))
    elif dataset == "ledger":
        found = defence_ladders(source, chosen)
    elif (way == "zones" and (source.finished or table.zone_names is not None)) or (
        way in ("trips", "rotated") and table.window_names is not None
    ):
        found = []
    else:
        found = _publishing_rows(source, chosen, way)
    return [[now.put(dataset, one) for one in ladder] for ladder in found]


def _publishing_rows(source: Source[Any], chosen: Any, way: Way) -> list[list[Any]]:
    plain = chosen.replace(form="rows", k=1, places=chosen.places if source.finished else "masked")
    if way in ("zones", "trips") and source.table.zone_names is None and not source.finished:
        if source.zones or source.table.positions.geographic:
            plain = plain.replace(places="zones" if source.zones else "hexagons")
        elif way == "zones":
            return []
    if source.dataset == "traces":
        plain = plain.replace(rotate="never", remove_stays=False)
    if way == "rotated":
        return [
            [plain.replace(rotate=rotate) for rotate in ("week", "day", "outing")],
            [plain.replace(remove_stays=True, rotate=rotate) for rotate in ("never", "outing")],
        ]
    if way == "trips" or source.dataset == "trips":
        plain = plain.replace(widen=True, form="trips" if way == "trips" else "rows")
        return [[plain.replace(k=k) for k in TRIP_THRESHOLDS]]
    return [[plain.replace(k=k) for k in THRESHOLDS]]


def _counting(source: Source[Any], chosen: Any, way: Way, budget: Budget) -> Iterator[list[Any]]:
    """Noise is as little as the budget allows. Whatever its cap it then passes, so each cap is a ladder of its own."""
    counts = chosen.counts.replace(epsilon=None, k=1)
    if way == "private":
        counts = counts.replace(epsilon=budget.epsilon, delta=min(counts.delta, budget.delta))
    if source.dataset == "ledger":
        totals = chosen.replace(k=1, treatment="pool", pseudonyms="totals", counts=counts)
        if way == "exact":
            yield [totals.replace(k=k) for k in (1, 3)]
        for cap, clip in product(LEDGER_CAPS, CLIPS) if way == "private" else ():
            yield [totals.replace(withhold_categories=True, counts=counts.replace(cap=cap, clip=clip))]
        return
    counts = counts.replace(zones=source.zones is not None)
    one_row_each = getattr(source.table, "people", 0) is None or getattr(source.table, "pseudonyms", 0) is None
    times = moments(source.table)[0]
    span_s = 0 if times is None else np.nanmax(times) - np.nanmin(times)
    for period in ("all", *(name for name, seconds in PERIODS_S.items() if seconds < span_s)):
        plain = chosen.replace(form="counts", counts=counts.replace(period=period))
        if way == "exact":
            yield [plain.put("counts.k", k) for k in COUNT_THRESHOLDS]
        else:
            yield from ([plain.put("counts.cap", cap)] for cap in ((1,) if one_row_each else CAPS))


def with_rule(controls: Controls, column: str, rule: Coarsening | None, dataset: Dataset = "points") -> Controls:
    others = [how for how in controls.get(dataset).coarsen if how.column != column]
    return controls.put(f"{dataset}.coarsen", [*others, rule] if rule else others)


def withholding(controls: Controls, dataset: Dataset, columns: Sequence[str]) -> Controls:
    for column in dict.fromkeys(columns):
        controls = with_rule(controls, column, Coarsening(column=column, rule="prefix", size=0), dataset)
    return controls


def telling_columns(source: Source[Any], now: Controls) -> list[str]:
    """The attributes that are still published and tell rows apart, the least telling first."""
    if source.dataset not in ("points", "trips"):
        return []
    withheld = [how.column for how in now.get(source.dataset).coarsen if not how.size]
    columns = source.table.attributes.drop(columns=withheld, errors="ignore").items()
    alike = {name: (column.value_counts(normalize=True, dropna=False) ** 2).sum() for name, column in columns}
    return [name for name in sorted(alike, key=lambda name: -alike[name]) if alike[name] < 1]


def bands_for(source: Source[Any], name: str) -> Iterator[Coarsening]:
    """Very few bands, and then a few more, for a column of many numbers."""
    column = source.table.attributes[name]
    if column.dtype != "category":
        return
    found = pd.Series(numbers(column)[column.notna()])
    if found.notna().all() and found.nunique() > 2 * BANDS:
        spread = found.quantile(0.95) - found.quantile(0.05)
        for width in [width for width in BAND_WIDTHS if width * BANDS >= spread][1::-1]:
            yield Coarsening(column=name, rule="bands", size=width)
