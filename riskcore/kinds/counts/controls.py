"""The controls of counts, as users meet them."""

from riskcore.core.settings import Counting, FurtherTable
from riskcore.core.zones import RESOLUTIONS, Hexagons
from riskcore.protect.cells import Measure
from riskcore.protect.controls import DatasetControls
from riskcore.protect.sliders import Control, for_noise, for_totals, noise_in_words, threshold

SPANS = {
    "hour": "by hour",
    "day": "by day",
    "hour-of-week": "by hour of the week",
    "week": "by week",
    "hour-of-day": "by hour of the day",
    "month": "by month",
    "day-of-week": "by day of the week",
    "all": "all in one",
}
# The tables that can go out beside another.
FURTHER = {
    "where": FurtherTable(),
    "when": FurtherTable(by_place=False, period="hour-of-week"),
    "flows": FurtherTable(flows=True),
}


def widgets(dataset: str) -> list[Control]:
    """Return the controls of counts, for this dataset."""
    sizes = tuple(reversed(RESOLUTIONS))
    span_help = "How long a period each count covers."
    return [
        Control(
            f"size_{dataset}",
            "counts.resolution",
            "Zone size",
            "slider",
            sizes,
            _across,
            "How wide a hexagon is.",
            _in_hexagons,
        ),
        Control(
            f"span_{dataset}",
            "counts.period",
            "Period",
            "slider",
            tuple(SPANS),
            SPANS.__getitem__,
            span_help,
            for_totals,
        ),
        threshold(f"hide_{dataset}", "counts.k", "Hide the cells that hold fewer than k people.", for_totals),
        *for_noise(dataset),
        Control(f"zones_{dataset}", "counts.zones", "Count in your zones", "switch", when=for_totals),
    ]


def in_words(counting: Counting, measure: Measure) -> list[str]:
    """Return a phrase for each setting that is in force."""
    words = [table_in_words(table, measure) for table in counting.tables]
    if len(words) > 1:
        numbered = (f"{number}. {table}" for number, table in enumerate(words, 1))
        words = [f"{len(words)} tables ({'; '.join(numbered)})"]
    words += [f"{word} {day}" for word, day in (("from", counting.first_day), ("to", counting.last_day)) if day]
    if counting.epsilon is None:
        return [*words, "exact", f"k = {counting.k}"]
    words += noise_in_words(counting)
    return [*words, f"k = {counting.k}"] if counting.k > 1 else words


def table_in_words(counting: Counting, measure: Measure) -> str:
    """Return what one table counts, and how it is divided."""
    what = "flows" if counting.by_place and (measure == "trips" or counting.flows) else "counts"
    where = "zones" if counting.zones else Hexagons(counting.resolution).label
    by = "".join(f", by {name}" for name in counting.by)
    return f"{what} in {where if counting.by_place else 'the whole area'}{by}, {SPANS[counting.period]}"


def _across(resolution: int) -> str:
    across_m = float(f"{2 * Hexagons(resolution).radius_m:.2g}")
    return f"{across_m:,.0f} m"


def _in_hexagons(controls: DatasetControls) -> bool:
    return controls.is_totals and controls.counts.by_place and not controls.counts.zones
