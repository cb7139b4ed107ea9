"""Widgets that show the session and report changes to it, so that the session alone holds the truth."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from pages.parts import show
from pages.parts.state import current
from riskcore.core.errors import InputError, unexpected

Widget = Callable[..., object]


def reported(key: str) -> Any:
    """Return a widget's value, in its callback. Indexing the state would let the next click end the run first."""
    return st.session_state.to_dict()[key]


def guarded(action: Callable[..., object]) -> Callable[..., None]:
    """Return a callback whose failure is shown on the next page. Callbacks run outside a page's error handling."""
    session = current()

    def callback(*args: object) -> None:
        try:
            action(*args)
        except InputError as error:
            session.problem = str(error)
        except Exception as error:
            session.problem = unexpected(error)

    return callback


def control(
    widget: Widget, label: str, value: object, change: Callable[[Any], object], key: str, /, **options: Any
) -> None:
    """Draw a widget that shows `value`, and gives a new one to `change`."""
    st.session_state[key] = value
    widget(label, key=key, on_change=guarded(lambda: change(reported(key))), **options)


def setting(widget: Widget, label: str, path: str, **options: Any) -> None:
    """Draw a widget for one setting of the session."""
    session = current()
    control(widget, label, session.get(path), partial(session.put, path), path, **options)


def number(label: str, path: str, least: float, most: float | None, step: float, **options: Any) -> None:
    """Draw a box for a number. A fraction is shown with all its places, as 0.005 would otherwise read 0.01."""
    if isinstance(step, float):
        options.setdefault("format", "%g")
    setting(st.number_input, label, path, min_value=least, max_value=most, step=step, **options)


def share(label: str, path: str, step: float = 1.0, **options: Any) -> None:
    """Draw a box for a setting from 0 to 1, typed as a percentage."""
    session = current()

    def change(percentage: float) -> None:
        session.put(path, round(percentage / 100, 10))

    limits = {"min_value": 0.0, "max_value": 100.0, "step": step, "format": "%g"}
    control(st.number_input, f"{label} (%)", round(100.0 * session.get(path), 8), change, path, **limits, **options)


def pick(
    key: str,
    rows: pd.DataFrame,
    headings: Mapping[str, str],
    chosen: int | None,
    choose: Callable[[int], object],
    **options: Any,
) -> None:
    """Draw a table with its `chosen` row marked. A click on any cell gives `choose` that row's number.

    Streamlit can't clear a clicked cell, so the table takes a new key once that cell is no longer in the chosen row.
    """
    turn = st.session_state.get(f"{key} turn", 0)
    state = st.session_state.get(f"{key} {turn}")
    if state and any(row != chosen for row, _ in state["selection"]["cells"]):
        turn += 1
        st.session_state[f"{key} turn"] = turn

    def clicked() -> None:
        for row, _ in reported(f"{key} {turn}")["selection"]["cells"]:
            choose(row)

    rows = rows.assign(mark=["▶" if row == chosen else "" for row in range(len(rows))])
    options |= {"key": f"{key} {turn}", "on_select": guarded(clicked), "selection_mode": "single-cell"}
    show.table(rows, {"mark": " ", **headings}, **options)


def row_of(choices: list[Any], choice: object) -> int | None:
    """Return the row to mark in a table of these choices, if the chosen one is among them."""
    return choices.index(choice) if choice in choices else None
