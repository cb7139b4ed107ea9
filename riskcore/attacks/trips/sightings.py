"""A neighbour who sees one rider leave the same place on several days, and keeps the destinations that fit every day.

Each day alone leaves many candidates. But the rider goes to the same place each time, and the others do not.
"""

from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from riskcore.attacks.matching import Near
from riskcore.attacks.tally import Proportion
from riskcore.attacks.trips import fitting
from riskcore.attacks.trips.witness import Witness
from riskcore.core.cache import cached
from riskcore.core.clock import DAY_S
from riskcore.core.geo import Grid
from riskcore.core.stats import Array, class_ids, class_sizes, generator
from riskcore.core.table import codes
from riskcore.kinds.trips.table import Trips
from riskcore.protect.source import Source

DAYS = (2, 3, 4, 5)
MOST_RIDERS = 1000
SAME_PLACE_M = 200
APART = 1e9  # further than any two places on Earth


def destinations_learnt(witness: Witness, seed: int) -> dict[int, Proportion]:
    """Return, by number of days, the share of the riders seen so often for whom just their own destination is left.

    The `witness` is one of the start. It is empty where nothing says who rode, or nobody leaves one place twice.
    """
    lineup = witness.lineup
    if lineup.targets.people is None or not len(lineup.records):
        return {}
    seen = _sightings(lineup.source, lineup.targets, seed)
    if seen.empty:
        return {}
    place = lineup.places[0]
    trips = seen.index.to_numpy()
    cell = fitting.grid_for(place).cells(place.at[trips]) if isinstance(place, Near) else place.value[trips]
    index = fitting.Index.of(cell, lineup.times[0].value[trips])
    index = fitting.Index(len(lineup.targets), trips[index.order], index.cell, index.cells)
    target, record = fitting.listed(index, place, lineup.times[0], (witness.attributes,) if witness.attributes else ())
    rider = seen["rider"].loc[target].to_numpy()
    day = seen["day"].loc[target].to_numpy()

    true_end, shown_end, apart_m = _ends(witness, target, record)
    is_right = np.linalg.norm(shown_end - true_end, axis=1) <= apart_m
    destination = np.column_stack([shown_end, APART * rider])
    left = np.flatnonzero(day == 1)
    learnt = {}
    for days in DAYS:
        riders = seen["rider"][seen["day"] == days].nunique()
        if not riders:
            break
        away_m, _ = KDTree(destination[day == days]).query(destination[left], distance_upper_bound=apart_m + 0.5)
        left = left[np.isfinite(away_m)]
        only_right = pd.Series(is_right[left]).groupby(rider[left]).all()
        learnt[days] = Proportion(int(only_right.sum()), riders)
    return learnt


def _ends(witness: Witness, target: Array, record: Array) -> tuple[Array, Array, float]:
    """Return the true end and the published one of each pair, and how far apart two rows of one place can be.

    Zones stand along a line, each a step from the next.
    """
    end = witness.lineup.places[1]
    if isinstance(end, Near):
        return end.at.xyz[target], end.centre.xyz[record], 2 * witness.lineup.reach_m + SAME_PLACE_M
    return end.value[target, None].astype(float), end.low[record, None].astype(float), 0


@cached
def _sightings(source: Source[Any], trips: Trips, seed: int) -> pd.DataFrame:
    """Return, by trip, the `rider` and the number of the `day`: their first trip each day from their usual place."""
    assert trips.people is not None
    start = trips.start
    if start.positions is None:
        place = codes(start.zones)
    else:
        place = Grid(SAME_PLACE_M, start.positions.geographic).cells(start.positions)
    habit = class_ids(trips.people, place)
    date = trips.times.local_s // DAY_S
    rows = pd.DataFrame({"rider": trips.people, "days": class_sizes(habit, date), "date": date})
    rows = rows.assign(place=place, time=start.time)[(rows["days"] > 1) & (rows["rider"] >= 0)]
    rows = rows.sort_values(["rider", "days", "place", "time"], ascending=[True, False, True, True])
    rows = rows[rows["place"] == rows.groupby("rider")["place"].transform("first")].drop_duplicates(["rider", "date"])
    rows["day"] = rows.groupby("rider").cumcount() + 1
    tried = generator(seed, 18).permutation(rows["rider"].unique())[:MOST_RIDERS]
    rows = rows[rows["rider"].isin(tried) & (rows["day"] <= max(DAYS))]
    return rows[["day"]].assign(rider=class_ids(rows["rider"].to_numpy()))
