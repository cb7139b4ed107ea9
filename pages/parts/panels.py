"""Parts that the attacks' pages share."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from pages.parts import frame, show, uploads
from pages.parts.frame import Panel
from pages.parts.state import Session, control, guarded, reported
from riskcore.core.geo import Positions
from riskcore.kinds import Dataset


def beside(walk: Panel[Any], picture: Panel[Any]) -> Panel[Any]:
    """Show, then count: the walk-through of one example, and the picture of everyone."""

    def both(session: Session, outcome: Any) -> None:
        for column, panel in zip(st.columns(2), (walk, picture), strict=True):
            with column:
                frame.safely(partial(lambda panel, _: panel(session, outcome), panel), session)

    return both


@dataclass(frozen=True)
class OneOf:
    """Panels one step further in than the tabs. Only the chosen one is computed."""

    key: str
    panels: Mapping[str, Panel[Any]]

    def __call__(self, session: Session, outcome: Any) -> None:
        names = list(self.panels)
        st.session_state.setdefault(self.key, names[0])
        name = st.pills("Show", names, required=True, key=self.key, label_visibility="collapsed")
        self.panels[name or names[0]](session, outcome)


def pick(
    key: str,
    rows: pd.DataFrame,
    headings: Mapping[str, str],
    chosen: int | None,
    choose: Callable[[int], object],
    **options: Any,
) -> None:
    """A table with its `chosen` row marked. A click on any cell gives `choose` that row's number.

    Streamlit can't clear a clicked cell, so the table takes a new key once that cell is no longer in the chosen row.
    """
    turn = st.session_state.get(f"{key} turn", 0)

    def clicked() -> None:
        for row, _ in reported(f"{key} {turn}")["selection"]["cells"]:
            choose(row)

    held = st.session_state.get(f"{key} {turn}")
    if held and any(row != chosen for row, _ in held["selection"]["cells"]):
        turn = st.session_state[f"{key} turn"] = turn + 1
    rows = rows.assign(mark=["▶" if row == chosen else "" for row in range(len(rows))])
    options |= {"key": f"{key} {turn}", "on_select": guarded(clicked), "selection_mode": "single-cell"}
    show.table(rows, {"mark": " ", **headings}, **options)


def share(session: Session, label: str, path: str, step: float = 1.0, **options: Any) -> None:
    """A setting from 0 to 1, typed as a percentage."""

    def change(value: float) -> None:
        session.put(path, round(value / 100, 10))

    limits = {"min_value": 0.0, "max_value": 100.0, "step": step, "format": "%g"}
    control(st.number_input, f"{label} (%)", round(100.0 * session.get(path), 8), change, path, **limits, **options)


def coordinates(positions: Positions, row: int) -> str:
    x, y = positions.x[row], positions.y[row]
    return f"{y:.5f}, {x:.5f}" if positions.geographic else f"{x:.0f}, {y:.0f}"


def may_quote(session: Session, dataset: Dataset) -> bool:
    """Any column of text may hold names, whatever its role. The sample's are invented."""
    return session.view.reveal or all(map(uploads.is_sample, session.review.of(dataset)))
