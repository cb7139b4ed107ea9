"""What a release costs its users: the figures that every release has, and the form of its answers to them."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import Field

from riskcore.core.geo import Grid
from riskcore.core.settings import Settings
from riskcore.core.stats import Array, drift, listed, percent
from riskcore.core.table import Table

MAP_CELL_M = 500
SAMPLE = 20_000
Question = Literal[
    "areas", "times", "week", "days", "area_times", "flows", "flow_times", "history", "value", "clusters", "buyers",
    "suppliers", "network", "columns",
]  # fmt: skip
QUESTIONS: dict[Question, str] = {
    "areas": "counts by area",
    "times": "counts by time of day",
    "week": "counts by hour of the week",
    "days": "counts by day",
    "area_times": "counts by area and hour",
    "flows": "flows between areas",
    "flow_times": "flows by hour",
    "history": "following one person",
    "value": "the chosen column",
    "clusters": "where a value clusters",
    "buyers": "totals by buyer",
    "suppliers": "following one supplier",
    "network": "suppliers of several buyers",
    "columns": "other columns",
}
MOST_SHOWN = 5  # answers, in a page's row of figures
JOINT: tuple[Question, ...] = ("area_times", "flow_times", "week", "days")  # the first to give way there


class Analysis(Settings):
    """What the release is for: the questions to `preserve` and the `columns` that matter, the foremost first.

    With none, all count alike. One `column` is also asked about by area. Where the review has no zones, the areas are
    squares of `area_m`, or else of a size that suits the data.
    """

    preserve: tuple[Question, ...] = ()
    columns: tuple[str, ...] = ()
    column: str | None = None
    statistic: Literal["median", "total"] = "median"
    area_m: float | None = Field(default=None, ge=50, le=1_000_000)

    def chosen(self, answers: Sequence["Answer"]) -> list[tuple["Answer", float]]:
        """Return the answers that count, each with its weight. The second question counts half, and so on."""
        wanted = list(dict.fromkeys([*self.preserve, *(["columns"] if self.preserve and self.columns else [])]))
        ranked = sorted(
            (answer for answer in answers if answer.question in wanted),
            key=lambda answer: wanted.index(answer.question),
        )
        return [(answer, 1 / rank) for rank, answer in enumerate(ranked, 1)] or [(answer, 1) for answer in answers]


class Answer(Settings):
    """How well a question is answered, from 0 to 1. `brief` is the figure alone, and empty if there is no answer.

    It is `useful` if it has at most half the error of an even spread. Where figures are compared, `what` names them,
    and `error` is the sum of their errors over the sum of the true ones.
    """

    question: Question
    score: float
    sentence: str
    brief: str = ""
    useful: bool = False
    what: str = ""
    error: float | None = None


class Cost(Settings):
    """What a release costs. `kept` is the share of the source that it holds. The search maximises `usefulness`."""

    kept: float
    figures: dict[str, float]
    usefulness: float = 0
    answers: tuple[Answer, ...] = ()
    loses_most: str = ""
    remarks: tuple[str, ...] = ()
    useful: bool = False  # whether it answers any chosen question usefully

    def shown(self) -> list[tuple[str, str, str]]:
        """Return each figure's label, value and explanation."""
        label = "spend kept" if "spend_kept" in self.figures else "kept"
        figures = [(label, percent(self.kept), f"Of all the source, with what could not be read. {self.loses_most}")]
        if moved_m := self.figures.get("median_displacement_m"):
            figures.append(("typical move", f"{moved_m:,.0f} m", "Half of the positions are moved further than this."))
        if blanked := self.figures.get("rows_blanked"):
            figures.append(("lose a value", percent(blanked), "Too few in reach share it, so it is blanked."))
        main = sorted(self.answers, key=lambda answer: answer.question in JOINT)[:MOST_SHOWN]
        for answer in filter(main.__contains__, self.answers):
            figures.append((QUESTIONS[answer.question], answer.brief or "lost", answer.sentence))
        return figures

    @property
    def losses(self) -> list[str]:
        """What the release can't answer usefully, and who loses most."""
        lost = [QUESTIONS[answer.question] for answer in self.answers if not answer.useful]
        return list(filter(None, [f"It is of little use for {listed(lost, 20)}." if lost else "", self.loses_most]))

    @property
    def sentences(self) -> list[str]:
        """What the release can still answer, and who loses most."""
        return list(filter(None, [*(answer.sentence for answer in self.answers), *self.remarks, self.loses_most]))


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
