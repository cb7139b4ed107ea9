"""Widgets that show the session and report changes to it, so that the session alone holds the truth."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd
import streamlit as st

from pages.parts import live, show, undo
from pages.parts.state import current
from riskcore.core.errors import InputError

Widget = Callable[..., object]
ROWS_IN_SIGHT = 5


@dataclass
class Held:
    """What a widget in the browser holds. When the session gets another value, a new widget takes its `turn`.

    Otherwise a request that left the browser just before the new value arrived would quietly take back an Undo.
    """

    name: str
    value: object
    turn: int = 0

    @property
    def key(self) -> str:
        return f"{self.name} {self.turn}" if self.turn else self.name

    def show(self, value: object) -> None:
        if _as_compared(value) != _as_compared(self.value):
            self.turn += 1
        self.value = value


def _as_compared(value: object) -> object:
    return tuple(value) if isinstance(value, list) else value


def in_the_widgets() -> dict[str, Any]:
    """Return what the latest request said of each control, whether or not its callback has run."""
    state = st.session_state.to_dict()
    return {name: state[held.key] for name, held in state.get("held", {}).items() if held.key in state}


def guarded(action: Callable[..., object], step: str = "") -> Callable[..., None]:
    """Return a callback that can be undone, and whose failure is shown. Callbacks run outside a page's own handling."""
    return undo.undoable(current(), step, action)


def on_report(key: str, take: Callable[[Any], object], step: str = "") -> Callable[..., None]:
    """Return a guarded callback that gives `take` a widget's value, unless a page has since been drawn without it.

    Every request carries the value of every widget. Streamlit counts that of a widget that has gone as a change.
    """
    its_page = st.session_state.get(live.PAGES_DRAWN, 0) + 1

    def callback() -> None:
        state = st.session_state.to_dict()  # indexing the state would let the next click end the run first
        if state.get(live.PAGES_DRAWN, 0) <= its_page:
            take(state[key])

    return guarded(callback, step)


def control(
    widget: Widget,
    label: str,
    value: object,
    change: Callable[[Any], object],
    name: str,
    step_name: str = "",
    /,
    **options: Any,
) -> None:
    """Draw a widget that shows `value`, and gives a new one to `change`."""
    held = st.session_state.setdefault("held", {}).setdefault(name, Held(name, value))
    held.show(value)

    def changed(new: object) -> None:
        held.value = new
        change(new)

    st.session_state[held.key] = value
    widget(label, key=held.key, on_change=on_report(held.key, changed, step_name), **options)


def setting(widget: Widget, label: str, path: str, **options: Any) -> None:
    """Draw a widget for one setting of the session. A refusal calls it by its label."""
    session = current()

    def change(value: object) -> None:
        try:
            session.put(path, value)
        except InputError as error:
            raise InputError(str(error).replace(f"'{path.rpartition('.')[2]}'", f"“{label}”")) from None

    control(widget, label, session.get(path), change, path, f"changing “{label}”", **options)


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
    control(
        st.number_input,
        f"{label} (%)",
        round(100.0 * session.get(path), 8),
        change,
        path,
        f"changing “{label}”",
        **limits,
        **options,
    )


def pick(
    key: str,
    rows: pd.DataFrame,
    headings: Mapping[str, str],
    chosen: int | None,
    choose: Callable[[int], object],
    **options: Any,
) -> None:
    """Draw a table with its `chosen` row marked. A click on any cell gives `choose` that row's number.

    A table can't be scrolled from here, so a row that was chosen elsewhere, as on a map, is lifted to the top.
    Nor can a clicked cell be cleared, so the table takes a new key then.
    """
    turn, lifted, marked = st.session_state.get(f"{key} view", (0, 0, None))
    if chosen != marked:
        turn += 1
        lifted = chosen if chosen and chosen >= ROWS_IN_SIGHT else 0
    st.session_state[f"{key} view"] = turn, lifted, chosen
    order = sorted(range(len(rows)), key=lambda row: row != lifted)

    def clicked(report: Any) -> None:
        for row, _ in report["selection"]["cells"]:
            st.session_state[f"{key} view"] = turn, lifted, order[row]
            choose(order[row])

    rows = rows.assign(mark=["▶" if row == chosen else "" for row in range(len(rows))]).iloc[order]
    table_key = f"{key} {turn}"
    options |= {"key": table_key, "on_select": on_report(table_key, clicked), "selection_mode": "single-cell"}
    show.table(rows, {"mark": " ", **headings}, **options)


def row_of(choices: list[Any], choice: object) -> int | None:
    """Return the row to mark in a table of these choices, if the chosen one is among them."""
    return choices.index(choice) if choice in choices else None
