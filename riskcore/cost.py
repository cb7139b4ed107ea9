"""What a release costs its users: the figures that every release has, and the form of its answers to them."""

from typing import Literal

import numpy as np

from riskcore.geo import Grid
from riskcore.inputs.times import DAY_S, on_local_clock
from riskcore.settings import Settings
from riskcore.stats import Array, drift, percent
from riskcore.tables import Points, Traces

MAP_CELL_M = 500
SAMPLE = 20_000
Question = Literal["areas", "times", "days", "flows", "history", "value", "buyers", "suppliers", "columns"]
QUESTIONS: dict[Question, str] = {
    "areas": "counts by area",
    "times": "counts by time of day",
    "days": "counts by day",
    "flows": "flows between areas",
    "history": "following one person",
    "value": "the chosen column",
    "buyers": "totals by buyer",
    "suppliers": "following one supplier",
    "columns": "other columns",
}


class Analysis(Settings):
    """The questions that the recommendation must `preserve`, or none for all, and a column to ask about by area."""

    preserve: tuple[Question, ...] = ()
    column: str | None = None
    statistic: Literal["median", "total"] = "median"


class Answer(Settings):
    """`score` runs from 0 to 1. `brief` is the figure alone, and empty if the question can't be answered."""

    question: Question
    score: float
    sentence: str
    brief: str = ""


class Cost(Settings):
    """`kept` is the share of the source that is published, and `usefulness` is what the search maximises."""

    kept: float
    figures: dict[str, float]
    usefulness: float = 0
    answers: tuple[Answer, ...] = ()
    loses_most: str = ""

    def shown(self) -> list[tuple[str, str, str]]:
        """Each figure's label, value and explanation."""
        what = "spend kept" if "spend_kept" in self.figures else "kept"
        found = [(what, percent(self.kept), f"Of all the source, with what could not be read. {self.loses_most}")]
        if moved_m := self.figures.get("median_displacement_m"):
            found.append(("typical move", f"{moved_m:,.0f} m", "Half of the positions are moved further than this."))
        return found + [(QUESTIONS[one.question], one.brief or "lost", one.sentence) for one in self.answers]

    @property
    def sentences(self) -> list[str]:
        return list(filter(None, [*(one.sentence for one in self.answers), self.loses_most]))


def located_cost(source: Points | Traces, blurred: Points | Traces, rows: Array, kept: float, window_min: int) -> Cost:
    """`blurred` has the source's rows, and `rows` are those that are published."""
    moved_m = map_drift = time_drift = 0.0
    if source.positions is not None and blurred.positions is not None and blurred.zone_names is None:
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
    return Cost(kept=kept, figures=figures)


def rotated_cost(cost: Cost, person: Array, pseudonym: Array) -> Cost:
    """With the share of pairs of one person's events that are still under one pseudonym."""
    linked, pairs = (float(size @ (size - 1)) for size in map(np.bincount, (pseudonym, person)))
    history = linked / pairs if pairs else 1.0
    return cost.replace(figures=cost.figures | {"history_kept": history})


def _times(table: Points | Traces, rows: Array | slice) -> Array:
    if isinstance(table, Traces):
        return on_local_clock(table.time[rows], table.timezone) if table.window_names is None else np.zeros(0)
    columns = [table.attributes[name].iloc[rows].dropna() for name in filter(table.is_time, table.attributes.columns)]
    return np.concatenate([np.zeros(0), *(column for column in columns if (column[:1000] % DAY_S).any())])
