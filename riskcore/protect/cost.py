"""What a release costs its users: the figures that every release has, and the form of its answers to them."""

from typing import Literal

import numpy as np

from riskcore.core.geo import Grid
from riskcore.core.settings import Settings
from riskcore.core.stats import Array, drift, percent
from riskcore.core.table import Table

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
    """How well a question is answered, from 0 to 1. `brief` is the figure alone, and empty if there is no answer."""

    question: Question
    score: float
    sentence: str
    brief: str = ""


class Cost(Settings):
    """What a release costs. `kept` is the share of the source that it holds. The search maximises `usefulness`."""

    kept: float
    figures: dict[str, float]
    usefulness: float = 0
    answers: tuple[Answer, ...] = ()
    loses_most: str = ""

    def shown(self) -> list[tuple[str, str, str]]:
        """Return each figure's label, value and explanation."""
        label = "spend kept" if "spend_kept" in self.figures else "kept"
        figures = [(label, percent(self.kept), f"Of all the source, with what could not be read. {self.loses_most}")]
        if moved_m := self.figures.get("median_displacement_m"):
            figures.append(("typical move", f"{moved_m:,.0f} m", "Half of the positions are moved further than this."))
        figures += [(QUESTIONS[answer.question], answer.brief or "lost", answer.sentence) for answer in self.answers]
        return figures

    @property
    def sentences(self) -> list[str]:
        """What the release can still answer, and who loses most."""
        return list(filter(None, [*(answer.sentence for answer in self.answers), self.loses_most]))


def blur_cost(
    source: Table, blurred: Table, rows: Array, kept: float, times_s: tuple[Array, Array], window_min: int
) -> Cost:
    """Return how far positions and times have moved. `blurred` has the source's rows, of which `rows` are published.

    `times_s` has the times of day in the source, and those in the release.
    """
    moved_m = map_drift = time_drift = 0.0
    if blurred.zone_names is None:
        true = source.coordinates[0]
        moved = blurred.coordinates[0]
        sample = slice(None, None, 1 + len(source) // SAMPLE)
        moved_m = float(np.median(true[sample].distance_m(moved[sample])))
        grid = Grid(MAP_CELL_M, true.geographic)
        map_drift = drift(grid.cells(true), grid.cells(moved[rows]))
    before, after = times_s
    if len(before):
        # A reader can only spread a window's count evenly over it. Steps of the golden ratio do that with no seed.
        spread = np.resize(np.arange(997) * 0.6180339887 % 1 * 60 * window_min, len(after))
        time_drift = drift(_quarter_hours(before), _quarter_hours(after + spread))
    figures = {"median_displacement_m": moved_m, "map_drift": map_drift, "time_drift": time_drift}
    return Cost(kept=kept, figures={"kept": kept} | figures)


def _quarter_hours(seconds: Array) -> Array:
    return seconds.astype(np.int64) // 900 % 96
