"""The settings that the search tries."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import pandas as pd

from riskcore.inputs.source import Source
from riskcore.protect.blur import generalise
from riskcore.review.ledger_options import defence_ladders
from riskcore.settings import Blur, Coarsening, Controls, Dataset
from riskcore.tables import Points

RADII_M = (50, 100, 200, 300, 500, 750, 1000, 2000)
WINDOWS_MIN = (15, 60, 240, 1440)
THRESHOLDS = (1, 2, 3, 5, 10, 20)
ROTATED_AT = ((1000, 240), (2000, 1440))  # relinking is slow, and under less blur one point names most people
BAND_WIDTHS = [first * 10**power for power in range(12) for first in (1, 2, 5)][1:]
BANDS = 5  # about how many hold the middle nine tenths of a column
Ladder = tuple[Dataset, list[Controls]]


def blurs(sources: Sequence[Source[Any]], now: Blur) -> list[Blur]:
    """The widest comes last. A finished release has been blurred already."""
    located = [source for source in sources if source.dataset != "ledger"]
    if not located or any(source.finished for source in located):
        return [now]
    timed = any(s.dataset == "traces" or any(map(s.table.is_time, s.table.attributes.columns)) for s in located)
    windows = WINDOWS_MIN if timed else (now.window_min,)
    return [now.replace(radius_m=radius_m, window_min=window) for window, radius_m in product(windows, RADII_M)]


def thresholds(controls: Controls, dataset: Dataset) -> list[Controls]:
    controls = controls.put("traces.aggregates_only", False)
    return [controls.put(f"{dataset}.k", k) for k in THRESHOLDS]


def ladders(sources: Sequence[Source[Any]], now: Controls, its_blurs: Sequence[Blur]) -> list[Ladder]:
    """Each ladder's rungs keep less and less."""
    found: list[Ladder] = []
    for source in (source for source in sources if source.dataset == "ledger"):
        found += [("ledger", [now.replace(ledger=one) for one in its]) for its in defence_ladders(source, now.ledger)]
    for blur, source in product(its_blurs, (source for source in sources if source.dataset != "ledger")):
        found.append((source.dataset, thresholds(now.replace(blur=blur), source.dataset)))
    if any(source.dataset == "traces" and source.table.window_names is None for source in sources):
        for blur in (one for one in its_blurs if (one.radius_m, one.window_min) in ROTATED_AT or len(its_blurs) == 1):
            found += [("traces", ladder) for ladder in publishing_less(now.replace(blur=blur))]
    return found


def publishing_less(controls: Controls) -> list[list[Controls]]:
    """Ever shorter pseudonyms, and the same without the places where people stay."""
    plain = controls.traces.replace(k=1, aggregates_only=False)
    ladders = [
        [plain.replace(rotate=rotate) for rotate in ("week", "day", "outing")],
        [plain.replace(remove_stays=True, rotate=rotate) for rotate in ("never", "outing")],
    ]
    return [[controls.replace(traces=one) for one in ladder] for ladder in ladders]


def withholding(controls: Controls, dataset: Dataset, columns: Sequence[str]) -> Controls:
    for column in dict.fromkeys(columns):
        controls = with_rule(controls, column, Coarsening(column=column, rule="prefix", size=0), dataset)
    return controls


def with_rule(controls: Controls, column: str, rule: Coarsening | None, dataset: Dataset = "points") -> Controls:
    others = [how for how in controls.get(dataset).coarsen if how.column != column]
    return controls.put(f"{dataset}.coarsen", [*others, rule] if rule else others)


def coarser_columns(source: Source[Points], controls: Controls, blur: Blur) -> Iterator[Controls]:
    """Numbers go into bands one column after another, and then columns are withheld. The most telling goes first."""

    def most_telling() -> pd.DataFrame:
        attributes = generalise(source.table, blur.window_min, controls.points.coarsen).attributes.dropna(
            axis=1, how="all"
        )
        alike = attributes.apply(lambda column: (column.value_counts(normalize=True) ** 2).sum())
        return attributes[alike.sort_values(kind="stable").index] if len(attributes.columns) else attributes

    controls = controls.put("points.k", 1)
    for name, column in most_telling().items():
        numbers = pd.to_numeric(column.dropna().astype("str"), errors="coerce")
        if not source.table.is_time(name) and numbers.notna().all() and numbers.nunique() > 2 * BANDS:
            width = next((w for w in BAND_WIDTHS if w * BANDS >= numbers.quantile(0.95) - numbers.quantile(0.05)), 0)
            yield (controls := with_rule(controls, name, Coarsening(column=name, rule="bands", size=width)))
    for name in most_telling().columns:
        yield (controls := withholding(controls, "points", [name]))
