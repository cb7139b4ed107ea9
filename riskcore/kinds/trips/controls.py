"""The controls of trips."""

from typing import Literal

from riskcore.core.settings import Coarsening, Places
from riskcore.protect.controls import LocatedControls

WIDEN_HELP = "Try rare trips in windows of 1 hour, 4 hours and a day. Drop only what is left."


class WideningControls(LocatedControls):
    """The controls of data that is, or can be cut into, trips."""

    places: Places = "masked"
    widen: bool = True

    def widening_in_words(self) -> list[str]:
        if self.k == 1:
            return []
        return ["widening before dropping" if self.widen else "dropping only"]


class TripControls(WideningControls):
    coarsen: tuple[Coarsening, ...] = ()
    places: Literal[Places, "stations"] = "masked"  # type: ignore[assignment]
    form: Literal["rows", "counts"] = "rows"

    takes_rules = True

    @property
    def rules(self) -> tuple[Coarsening, ...]:
        return self.coarsen
