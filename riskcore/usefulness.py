"""What a release has lost, measured against its source."""

import numpy as np

from riskcore.geo import Grid
from riskcore.inputs.times import DAY_S, on_local_clock
from riskcore.settings import Settings
from riskcore.stats import Array, drift, percent
from riskcore.tables import Points, Traces, Trips

MAP_CELL_M = 500
SAMPLE = 20_000
LABELS = {
    "kept": ("rows kept", "Of all the source's rows of data, those that could not be read included."),
    "median_displacement_m": ("median displacement", ""),
    "map_drift": ("drift of a count map", "The share of a map of 500 m squares that ends up in the wrong square."),
    "time_drift": ("drift of the daily profile", "The share of a chart by quarter hour that is at the wrong time."),
    "history_kept": ("history kept", "The share of pairs of one person's events that are still under one pseudonym."),
    "spend_kept": ("spend kept", ""),
    "spend_kept_exact": ("spend kept exact", "Published under its supplier's one pseudonym and its own buyer."),
    "rows_kept": ("rows kept", ""),
    "buyers_lost": ("buyers lost", "No payment of theirs is published under their own name."),
    "buyers_thinned": ("buyers thinned", "They lose over a fifth of their rows. Those that are lost are among them."),
    "edges_kept": ("links kept", ""),
    "edges_kept_exact": ("links kept exact", ""),
}


class Cost(Settings):
    """`kept` is the share of the source that is published, and `usefulness` is what the search maximises."""

    kept: float
    usefulness: float
    figures: dict[str, float]

    def shown(self) -> list[tuple[str, str, str]]:
        """Each figure's label, value and explanation."""

        def text(name: str, value: float) -> str:
            return f"{value:,.0f} m" if name.endswith("_m") else f"{value:,.0f}" if "buyers" in name else percent(value)

        return [(LABELS[name][0], text(name, value), LABELS[name][1]) for name, value in self.figures.items()]


def located_cost(source: Points | Traces, blurred: Points | Traces, rows: Array, kept: float, window_min: int) -> Cost:
    """`blurred` has the source's rows, and `rows` are those that are published."""
    moved_m = map_drift = time_drift = 0.0
    if source.positions is not None and blurred.positions is not None:
        some = slice(None, None, 1 + len(source) // SAMPLE)
        moved_m = float(np.median(source.positions[some].distance_m(blurred.positions[some])))
        grid = Grid(MAP_CELL_M, source.positions.geographic)
        map_drift = drift(grid.cells(source.positions), grid.cells(blurred.positions[rows]))
    if len(before := _times(source, slice(None))):
        after = _times(blurred, rows)
        # A reader can only spread a window's count evenly over it.
        spread = np.resize(np.arange(997) * 0.6180339887 % 1 * 60 * window_min, len(after))
        time_drift = drift(*(seconds.astype(np.int64) // 900 % 96 for seconds in (before, after + spread)))
    figures = {"kept": kept, "median_displacement_m": moved_m, "map_drift": map_drift, "time_drift": time_drift}
    return Cost(kept=kept, usefulness=kept * (1 - map_drift) * (1 - time_drift), figures=figures)


def rotated_cost(cost: Cost, person: Array, pseudonym: Array) -> Cost:
    """Half of a trace's use is taken to lie in counts, which need no pseudonym, and half in following a person."""
    linked, pairs = (float(size @ (size - 1)) for size in map(np.bincount, (pseudonym, person)))
    history = linked / pairs if pairs else 1.0
    return cost.replace(
        usefulness=cost.usefulness * (1 + history) / 2, figures=cost.figures | {"history_kept": history}
    )


def _times(table: Points | Traces, rows: Array | slice) -> Array:
    if isinstance(table, Traces):
        return on_local_clock(table.time[rows], table.timezone) if table.window_names is None else np.zeros(0)
    columns = [table.attributes[name].iloc[rows].dropna() for name in filter(table.is_time, table.attributes.columns)]
    return np.concatenate([np.zeros(0), *(column for column in columns if (column[:1000] % DAY_S).any())])


def trip_cost(source: Trips, published: Trips, rows: Array, kept: float) -> Cost:
    return Cost(kept=kept, usefulness=kept, figures={"kept": kept})
