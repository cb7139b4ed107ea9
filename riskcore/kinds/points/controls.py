"""The controls of points."""

from typing import Literal

from riskcore.core.settings import Coarsening, Places
from riskcore.protect.controls import LocatedControls


class PointControls(LocatedControls):
    coarsen: tuple[Coarsening, ...] = ()
    places: Literal[Places, "adaptive"] = "masked"
    form: Literal["rows", "counts"] = "rows"

    takes_rules = True

    @property
    def rules(self) -> tuple[Coarsening, ...]:
        return self.coarsen
