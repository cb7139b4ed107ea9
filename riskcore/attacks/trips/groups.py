"""The trips' successes by area, hour and published value, for finding who is worst off."""

from dataclasses import dataclass

import pandas as pd

from riskcore.attacks import worst_off


@dataclass(frozen=True, eq=False)
class TripGroups:
    """Tables of `worst_off`: one of the areas and hours, and one for each published column."""

    by_area: pd.DataFrame
    by_column: dict[str, pd.DataFrame]

    def __add__(self, other: "TripGroups") -> "TripGroups":
        by_column = {name: _added(sums, other.by_column[name]) for name, sums in self.by_column.items()}
        return TripGroups(self.by_area + other.by_area.to_numpy(), by_column)

    def pooled(self) -> pd.DataFrame:
        """Return every group, with the columns' rare values pooled."""
        return pd.concat([self.by_area, *(worst_off.pooled(name, sums) for name, sums in self.by_column.items())])


def _added(sums: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([sums, other]).groupby(level=0, sort=False).sum()
