"""The controls of traces."""

from typing import Literal

from pydantic import Field

from riskcore.kinds.trips.controls import WIDEN_HELP, WideningControls
from riskcore.protect.sliders import Control, choice

Rotation = Literal["never", "week", "day", "outing"]
ROTATIONS = {"never": "Never", "week": "Every week", "day": "Every day", "outing": "Every outing"}


class TraceControls(WideningControls):
    remove_anchors: bool = False
    anchor_m: float = Field(default=50, ge=1, le=10_000)  # events within twice this of a home or workplace are at it
    remove_stays: bool = False
    rotate: Rotation = "never"
    form: Literal["rows", "trips", "counts"] = "rows"

    def removals_in_words(self) -> list[str]:
        """Return a phrase for each thing that is taken out of the traces."""
        words = []
        if self.remove_anchors:
            words.append("homes and workplaces removed")
        if self.remove_stays:
            words.append("places where people stay removed")
        if self.rotate != "never":
            words.append(f"new pseudonyms every {self.rotate}")
        return words


def _as_traces(controls: TraceControls) -> bool:
    return controls.form == "rows"


def _as_trips(controls: TraceControls) -> bool:
    return controls.form == "trips"


EXTRA_WIDGETS = (
    Control("widen_traces", "widen", "Widen before dropping", "switch", help=WIDEN_HELP, when=_as_trips),
    Control("anchors", "remove_anchors", "Remove homes and workplaces", "switch", when=_as_traces),
    Control("stays", "remove_stays", "Remove every place where people stay", "switch", when=_as_traces),
    choice("rotate", "rotate", "New pseudonyms", ROTATIONS, when=_as_traces),
)
