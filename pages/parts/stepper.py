"""A walk-through of one example, stepped in the browser with the arrow keys or its buttons."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import streamlit as st

from pages.parts.state import guarded
from riskcore.core.stats import Array

# How a dot is drawn. The example is ringed, and a second person is a square, so that colour is not the only signal.
HIDDEN, RULED_OUT, FITS, EXAMPLE, SECOND, MARK = range(6)
MOST_DOTS = 700
HEIGHT = 410  # as in the style sheet
HTML, CSS, SCRIPT = (Path(__file__).with_suffix(end).read_text(encoding="utf-8") for end in (".html", ".css", ".js"))
Choice = TypeVar("Choice")


@dataclass(frozen=True, eq=False)
class Dots:
    """`x` and `y` run from -1 to 1, rightwards and upwards. A dot glides to the next step's dot of the same number."""

    x: Array
    y: Array
    tone: Array
    frame: str = ""  # "disc" or "box"
    caption: str = ""


@dataclass(frozen=True, eq=False)
class Step:
    """A sentence, over a picture and either a large `figure` with its `unit`, or a `card` of facts. All stay text."""

    words: str
    dots: Dots | None = None
    figure: str = ""
    unit: str = ""
    card: Mapping[str, str] = field(default_factory=dict)


def crowd(size: int, fitting: int, example: bool = True) -> Dots:
    """`size` dots, of which `fitting` still fit, the example among them. A large crowd is drawn to scale."""
    shown = min(size, MOST_DOTS)
    lit = fitting if fitting <= 20 or size == shown else max(round(fitting * shown / size), 20)
    number = np.arange(shown)
    reach, turn = np.sqrt((number + 2 * (number > 0)) / max(shown + 2, 40)), number * np.pi * (3 - np.sqrt(5))
    tone = np.where(number < lit, FITS, RULED_OUT)
    tone[:1] = EXAMPLE if example else tone[:1]
    caption = "" if size == shown else f"{shown} dots stand for {size:,}"
    return Dots(reach * np.cos(turn), reach * np.sin(turn), tone, caption=caption)


def narrowed(knowing: str, others: int, dots: Dots, alone: str = "only they fit") -> Step:
    """One more thing is known, and so many `others` still fit."""
    unit = "other fits" if others == 1 else "others fit"
    return Step(f"{knowing}, {f'{others:,} {unit}' if others else alone}.", dots, f"{others:,}", unit)


def followed(key: str, scope: object, first: Callable[[], Choice], holds: Callable[[Choice], bool]) -> Choice:
    """The example, which stays the same as the sliders move once it `holds`, as by being exposed.

    A new `scope`, such as another file, starts afresh.
    """
    its_scope, choice = st.session_state.get(f"{key} example", (None, None))
    if its_scope != scope and holds(choice := first()):
        follow(key, scope, choice)
    return choice


def follow(key: str, scope: object, choice: object) -> None:
    st.session_state[f"{key} example"] = scope, choice


def after(choices: Sequence[Choice], now: Choice) -> Choice:
    """The next in turn."""
    return choices[(choices.index(now) + 1) % len(choices) if now in choices else 0]


def draw(key: str, steps: Sequence[Step], another: tuple[str, Callable[[], object]] | None = None) -> None:
    """`another` is the label of a button that changes the example, and what it does."""
    data = {"key": key, "steps": list(map(_sent, steps)), "another": another[0] if another else ""}
    # Registered at each use: the registry belongs to the running server, and outlives no restart of it.
    stepper = st.components.v2.component("riskcore_stepper", html=HTML, css=CSS, js=SCRIPT)
    stepper(key=f"{key} walk", data=data, height=HEIGHT, on_another_change=guarded(another[1] if another else list))


def _sent(step: Step) -> dict[str, Any]:
    dots = step.dots or Dots(*np.zeros((3, 0)))
    places = np.column_stack([100 * dots.x, -100 * dots.y, dots.tone]).round().astype(int)
    picture = {"dots": places.ravel().tolist(), "frame": dots.frame, "caption": dots.caption}
    return vars(step) | picture | {"card": list(step.card.items())}
