"""A release of points in groups."""

from dataclasses import replace

import numpy as np
import pandas as pd

from riskcore.core import secrets
from riskcore.core.cache import cached, cached_property
from riskcore.core.settings import Coarsening
from riskcore.core.stats import Array, counted, percent
from riskcore.core.table import codes, numbers
from riskcore.io.roles import match_column
from riskcore.kinds.points.groups import Grouping, Members, grouped
from riskcore.kinds.points.release import PointRelease, generalised_source
from riskcore.kinds.points.table import Points
from riskcore.protect.cost import Cost
from riskcore.protect.source import Source

MOSTLY = 0.75  # a value that so many hold can't be mixed away. The verdict asks whether it is harmless


@cached
def _grouping(
    source: Source[Points], window_min: int, rules: tuple[Coarsening, ...], names: tuple[str, ...], k: int, cap_m: float
) -> Grouping:
    points = generalised_source(source, window_min, rules)
    values = np.array([pd.factorize(points.attributes[name], sort=True)[0] for name in names], np.int64)
    secret, telling_share = _secrets(source)
    members = Members(
        points.positions, points.people, source.part_of, values.reshape(-1, len(points)), secret, telling_share
    )
    return grouped(members, k, cap_m)


def _secrets(source: Source[Points]) -> tuple[Array, Array]:
    """Return a number for each record's sensitive value, or its band, and the share of a group that would tell each."""
    sensitive = source.table.sensitive
    if sensitive is None or sensitive.isna().all():
        return np.full(len(source.table), -1), np.ones(1)
    secret = codes(sensitive)
    names = sensitive.categories.astype("str")
    amounts = numbers(pd.Series(sensitive))
    if len(names) > secrets.BANDS and np.isfinite(amounts).sum() >= secrets.NEARLY_ALL * (secret >= 0).sum():
        lows = secrets.lower_ends(amounts)
        secret = np.where(np.isfinite(amounts), np.searchsorted(lows, amounts, "right") - 1, -1)
        names = pd.Index([""] * len(lows))
    usual = np.bincount(secret[secret >= 0], minlength=len(names)) / np.count_nonzero(secret >= 0)
    harmless = secrets.named_harmless(key for part in source.parts for key in part.entry.confirmed)
    return secret, np.where(names.isin(harmless) | (usual > MOSTLY), 2, secrets.telling_share(usual))


class GroupRelease(PointRelease):
    """Each record at its group's place. A finished file is published as it is, and so are points that name zones."""

    @property
    def _forms_groups(self) -> bool:
        return not self.source.finished and self.source.table.zones is None

    @cached_property
    def agreed(self) -> tuple[str, ...]:
        """The attributes that a group agrees on: those that are published, and not accepted as unknown to others."""
        attributes = self.generalised.attributes
        accepted = [name for part in self.source.parts for name in part.entry.accepted]
        names = [name for name in attributes if attributes[name].notna().any() and not match_column(name, accepted)]
        first = [match_column(name, names) for name in self.controls.keep_first]
        return tuple(dict.fromkeys([*filter(None, first), *names]))

    @cached_property
    def grouping(self) -> Grouping:
        controls = self.controls
        return _grouping(
            self.source, self.window_min, controls.coarsen, self.agreed, controls.k, controls.blur.radius_m
        )

    @cached_property
    def blurred(self) -> Points:
        points = self.generalised
        if not self._forms_groups:
            return points
        grouping = self.grouping
        blanked = {
            name: points.attributes[name].mask(rows) for name, rows in zip(self.agreed, grouping.blanked, strict=True)
        }
        attributes = points.attributes.assign(**blanked)
        return replace(points, positions=grouping.place, spread_m=grouping.spread_m, attributes=attributes)

    @property
    def suppresses(self) -> bool:
        return super().suppresses and not self._forms_groups

    def share_blanked(self, column: str) -> float:
        if not self._forms_groups or column not in self.agreed:
            return 0
        return float(self.grouping.blanked[self.agreed.index(column)].mean())

    @property
    def guide(self) -> list[str]:
        groups = (
            f"Each record is at the place of its group of {self.controls.k} or more neighbours, who share their "
            "published attributes. To count by area, count the rows at their places, in areas wider than most spreads."
        )
        blanks = "A blank may be a value that too few neighbours shared, so rare values are the ones that are short."
        return [groups, blanks, *super().guide]

    @cached_property
    def cost(self) -> Cost:
        cost = self._cost_of_blur()
        if not self._forms_groups:
            return cost
        moved_m = self.source.table.positions.distance_m(self.grouping.place)
        cap_m = self.controls.blur.radius_m
        figures = {
            "rows_blanked": float(self.grouping.blanked.any(axis=0).mean()),
            "beyond_cap": int(np.count_nonzero(moved_m > cap_m)) if cap_m else 0,
            "tenth_move_over_m": float(np.quantile(moved_m, 0.9)),
        }
        remarks = [f"A tenth of the records move over {figures['tenth_move_over_m']:,.0f} m."]
        if figures["rows_blanked"]:
            remarks.append(f"{percent(figures['rows_blanked'])} have a value blanked.")
        if figures["beyond_cap"]:
            further = counted(int(figures["beyond_cap"]), "record")
            remarks.append(f"{further} with nothing left to blank had to go past {cap_m:,.0f} m.")
        return cost.replace(figures=cost.figures | figures, remarks=[" ".join(remarks)])
