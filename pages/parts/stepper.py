"""A walk-through of one example, stepped in the browser with the arrow keys or its buttons."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np
import streamlit as st

from pages.parts.state import current
from pages.parts.widgets import guarded
from riskcore.core.stats import Array

# How a dot is drawn. The example is ringed, and a second person is a square, so that colour is not the only signal.
HIDDEN, RULED_OUT, FITS, EXAMPLE, SECOND, MARK = range(6)
MOST_DOTS = 700
COUNTABLE_DOTS = 20  # so few are each drawn, however large the crowd
MOST_EXAMPLES = 50
GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))
HEIGHT = 410  # as in the style sheet
HTML, CSS, SCRIPT = (Path(__file__).with_suffix(end).read_text(encoding="utf-8") for end in (".html", ".css", ".js"))
Choice = TypeVar("Choice")


@dataclass(frozen=True, eq=False)
class Dots:
    """A step's picture. `x` and `y` run from -1 to 1. A dot glides to the next step's dot of the same number."""

    x: Array
    y: Array
    tone: Array
    frame: str = ""  # "disc" or "box"
    caption: str = ""


@dataclass(frozen=True, eq=False)
class WalkStep:
    """A sentence, over a picture and either a large `figure` with its `unit`, or a `card` of facts. All stay text."""

    words: str
    dots: Dots | None = None
    figure: str = ""
    unit: str = ""
    card: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Focus:
    """What a page follows while the sliders move: a person, a pair or an area. A new `scope` starts afresh."""

    key: str
    scope: object

    def get(self, first: Callable[[], Choice], stays: Callable[[Choice], bool] = lambda _: False) -> Choice:
        """Return what was chosen, or else the `first`, which counts as chosen if it `stays`, as by being exposed."""
        scope, choice = current().in_sight.get(f"{self.key} example", (None, None))
        if scope == self.scope:
            return choice
        choice = first()
        if stays(choice):
            self.choose(choice)
        return choice

    def choose(self, choice: object) -> None:
        current().in_sight[f"{self.key} example"] = self.scope, choice


@dataclass(frozen=True)
class Walk(Generic[Choice]):
    """An attack on one example at a time. The first of the `examples` that `is_exposed` stays as the sliders move."""

    focus: Focus
    examples: Callable[[], Sequence[Choice]]
    is_exposed: Callable[[Choice], bool]
    steps: Callable[[Choice], Sequence[WalkStep]]
    another: str  # on the button that goes on to the next example

    def example(self) -> Choice:
        return self.focus.get(lambda: self.examples()[0], self.is_exposed)

    def follow(self, example: Choice) -> None:
        """Show the walk-through, with this example."""
        self.focus.choose(example)
        current().put("view.walking", True)

    def draw(self) -> None:
        example = self.example()

        def choose_the_next() -> None:
            examples = list(self.examples()[:MOST_EXAMPLES])
            after = examples.index(example) + 1 if example in examples else 0
            self.focus.choose(examples[after % len(examples)])

        draw(self.focus.key, self.steps(example), self.another, choose_the_next)


def crowd(size: int, fitting: int, example: bool = True) -> Dots:
    """Return `size` dots in a spiral, of which `fitting` still fit, the example first. A large crowd is to scale."""
    shown = min(size, MOST_DOTS)
    lit = fitting
    if shown < size and fitting > COUNTABLE_DOTS:
        lit = max(round(fitting * shown / size), COUNTABLE_DOTS)
    number = np.arange(shown)
    place = np.where(number > 0, number + 2, 0)  # which leaves room around the example
    reach = np.sqrt(place / max(shown + 2, 40))
    turn = number * GOLDEN_ANGLE
    tone = np.where(number < lit, FITS, RULED_OUT)
    if example:
        tone[:1] = EXAMPLE
    caption = "" if size == shown else f"{shown} dots stand for {size:,}"
    return Dots(reach * np.cos(turn), reach * np.sin(turn), tone, caption=caption)


def narrowed(knowing: str, others: int, dots: Dots, alone: str = "only they fit") -> WalkStep:
    """Return the step at which one more thing is known, and so many `others` still fit."""
    unit = "other fits" if others == 1 else "others fit"
    left = f"{others:,} {unit}" if others else alone
    return WalkStep(f"{knowing}, {left}.", dots, f"{others:,}", unit)


def ending(steps: Sequence[WalkStep], words: str) -> list[WalkStep]:
    """Return the steps, and then the last one again under these words."""
    return [*steps, replace(steps[-1], words=words)]


def draw(key: str, steps: Sequence[WalkStep], another: str = "", on_another: Callable[[], None] = lambda: None) -> None:
    """Draw a walk-through. `another` is the label of a button that changes the example."""
    data = {"key": key, "steps": list(map(_for_the_browser, steps)), "another": another}
    # Registered at each use: the registry belongs to the running server, and outlives no restart of it.
    stepper = st.components.v2.component("riskcore_stepper", html=HTML, css=CSS, js=SCRIPT)
    stepper(key=f"{key} walk", data=data, height=HEIGHT, on_another_change=guarded(on_another))


def _for_the_browser(step: WalkStep) -> dict[str, object]:
    dots = step.dots or Dots(*np.zeros((3, 0)))
    places = np.column_stack([100 * dots.x, -100 * dots.y, dots.tone]).round().astype(int)
    picture = {"dots": places.ravel().tolist(), "frame": dots.frame, "caption": dots.caption}
    return vars(step) | picture | {"card": list(step.card.items())}
