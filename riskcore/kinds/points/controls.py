"""The controls of points."""

from typing import Literal

from riskcore.core.settings import Coarsening, Places
from riskcore.protect.controls import LocatedControls

USUAL_GROUP = 6  # the smallest in which a guess is surely within the default budget


class PointControls(LocatedControls):
    coarsen: tuple[Coarsening, ...] = ()
    places: Literal[Places, "adaptive", "groups"] = "masked"
    keep_first: tuple[str, ...] = ()  # in groups, the columns whose values are blanked last
    form: Literal["rows", "counts"] = "rows"

    takes_rules = True

    @property
    def is_grouped(self) -> bool:
        return self.publishes_places and self.places == "groups"

    @property
    def rules(self) -> tuple[Coarsening, ...]:
        return self.coarsen
