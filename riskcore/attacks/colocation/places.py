"""What places mean to people: where each is a regular, where each lives, and crowd events."""

from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse

from riskcore.attacks.colocation.habits import CROWD_SIZE, Model
from riskcore.attacks.colocation.stays import Stays
from riskcore.core.clock import DAY_S
from riskcore.core.compiled import kernel
from riskcore.core.stats import Array, class_ids, first_of_each, offsets
from riskcore.core.threads import in_parallel
from riskcore.kinds.traces.anchors import ANCHOR_DAYS, MORNING_S, at_night

REGULAR_STAYS = 5
OFTEN_GAP_DAYS = 5
RUN_GAP_DAYS = 2
LONGEST_BREAK_DAYS = 14
MAIN_LEAD = 1.5


class Places:
    """The places where some subjects are regulars. `rows` lists their stays by place, and `of_stay` is -1 for others.

    A place is visited `often` if that is more than weekly, or in runs of days. It is a `main` one unless two others of
    its owner's have far more days, and a `home` if it is both and holds the most nights.
    """

    def __init__(self, stays: Stays, subjects: Array, spread_m: float) -> None:
        rows = np.flatnonzero(np.isin(stays.subject, subjects))
        # Labels stand on a line, too far apart to join.
        xyz = stays.positions[rows].xyz if stays.positions else np.outer(stays.cell[rows], [2 * spread_m, 0, 0])
        seed = class_ids(stays.subject[rows], stays.cell[rows])
        in_cell = np.bincount(seed)[seed]
        starts = offsets(stays.subject[rows], 0)
        place = _cluster(xyz, starts, np.lexsort((-in_cell, stays.subject[rows])), seed, in_cell, float(spread_m))
        order = np.argsort(place, kind="stable")[(place < 0).sum() :]
        place = class_ids(place[order])
        self.stays = stays
        self.rows = rows[order]
        self.xyz = xyz[order]
        self.starts = offsets(place, 0)
        self.of_stay = np.full(len(stays), -1)
        self.of_stay[self.rows] = place
        self.owner = stays.subject[self.rows[self.starts[:-1]]].astype(np.int64)

        begin_s = stays.clock.local_s(stays.first[self.rows])
        end_s = stays.clock.local_s(stays.last[self.rows])
        night = at_night(begin_s) | at_night(end_s) | (end_s - begin_s > DAY_S / 2)
        self.date = (begin_s - MORNING_S) // DAY_S
        dates = pd.DataFrame({"place": place, "date": self.date, "night": night})
        dates = dates.groupby(["place", "date"], as_index=False).max()
        gaps = dates.groupby("place")["date"].diff().clip(upper=LONGEST_BREAK_DAYS).groupby(dates["place"])
        days = gaps.size()
        nights = dates.groupby("place")["night"].sum()
        second = days.where(days.groupby(self.owner).rank("first", ascending=False) == 2, 0)
        self.often = np.asarray((gaps.mean() < OFTEN_GAP_DAYS) | (gaps.median() <= RUN_GAP_DAYS))
        self.main = np.asarray(MAIN_LEAD * days >= second.groupby(self.owner).transform("max"))
        self.only = np.bincount(self.owner)[self.owner] == 1
        sleeps = np.asarray((nights >= ANCHOR_DAYS) & (nights == nights.groupby(self.owner).transform("max")))
        can_tell_homes = stays.positions is not None and stays.day_windows > 1
        self.home = sleeps & self.often & self.main & can_tell_homes

    def in_common(self, pairs: Array) -> tuple[Array, Array, Array]:
        """Return where a place of a's touches one of b's: the number of the (a, b) row, and the two places."""
        stays = self.stays
        rows = self.rows
        shape = (len(self.owner), len(stays.cell_keys))
        cells = sparse.csr_array((np.ones(len(rows), bool), (self.of_stay[rows], stays.cell[rows])), shape=shape)
        reached = cells @ stays.touching
        lists = (part.astype(np.int64) for links in (reached, cells) for part in (links.indptr, links.indices))
        touch = partial(
            _touching, pairs.astype(np.int64, order="C"), offsets(self.owner, stays.subjects), *lists, shape[1]
        )
        links = np.concatenate(in_parallel(touch, np.arange(len(pairs))))
        pair, p, q = links[np.argsort(links[:, 0], kind="stable")].T.copy()
        return pair, p, q

    def days_together(self, p: int, q: int) -> int:
        """Return on how many days the owners of two places were both there."""
        return len(np.intersect1d(*(self.date[self.starts[place] : self.starts[place + 1]] for place in (p, q))))


@kernel
def _touching(
    pairs: Array, owned: Array, reaches: Array, reached: Array, covers: Array, covered: Array, cells: int, rows: Array
) -> Array:
    """Return rows of (pair, p, q) where q covers a cell that p reaches."""
    links = np.empty((len(rows) + 1, 3), np.int64)
    count = 0
    marked = np.full(cells, -1)
    for pair in rows:
        for p in range(owned[pairs[pair, 0]], owned[pairs[pair, 0] + 1]):
            for at in range(reaches[p], reaches[p + 1]):
                marked[reached[at]] = p
            for q in range(owned[pairs[pair, 1]], owned[pairs[pair, 1] + 1]):
                for at in range(covers[q], covers[q + 1]):
                    if marked[covered[at]] == p:
                        links[count, 0], links[count, 1], links[count, 2] = pair, p, q
                        count += 1
                        break
                if count == len(links):
                    links = np.concatenate((links, links))
    return links[:count]


@kernel
def _cluster(xyz: Array, starts: Array, order: Array, cell: Array, in_cell: Array, spread_m: float) -> Array:
    """Return each stay's place, as the stay that seeded it, or -1.

    From each subject's busiest cell on, a centre moves to the mean of the stays that are nearest to it.
    """
    place = np.full(len(xyz), -1)
    away_sq = np.full(len(xyz), spread_m**2)
    tried = np.zeros(len(xyz), np.bool_)
    inside = np.zeros(len(xyz), np.bool_)
    distance_sq = np.zeros(len(xyz))
    for subject in range(len(starts) - 1):
        begin, end = starts[subject], starts[subject + 1]
        for seed in order[begin:end]:
            if in_cell[seed] < 2 or place[seed] >= 0 or tried[cell[seed]]:
                continue
            tried[cell[seed]] = True
            for stay in range(begin, end):
                inside[stay] = cell[stay] == cell[seed] and place[stay] < 0
            for _ in range(3):
                x, y, z = 0.0, 0.0, 0.0
                count = 0
                for stay in range(begin, end):
                    if inside[stay]:
                        x, y, z = x + xyz[stay, 0], y + xyz[stay, 1], z + xyz[stay, 2]
                        count += 1
                x, y, z = x / count, y / count, z / count
                count = 0
                for stay in range(begin, end):
                    distance_sq[stay] = (xyz[stay, 0] - x) ** 2 + (xyz[stay, 1] - y) ** 2 + (xyz[stay, 2] - z) ** 2
                    inside[stay] = distance_sq[stay] < away_sq[stay]
                    count += inside[stay]
            if count < REGULAR_STAYS:
                continue
            for stay in range(begin, end):
                if inside[stay]:
                    place[stay] = seed
                    away_sq[stay] = distance_sq[stay]
    return place


def crowd_events(model: Model) -> pd.DataFrame:
    """Return gatherings far larger than is usual there and then: `stay` (one that was in it) and `people`."""
    from sklearn.cluster import DBSCAN  # slow to import

    stays = model.stays
    rows = np.flatnonzero(model.in_crowd)
    if not len(rows):
        return pd.DataFrame({"stay": [], "people": []}, dtype=int)
    slot = class_ids(stays.cell[rows], stays.first[rows])
    stay_of_slot = rows[first_of_each(slot)]
    if stays.grid is None:
        where = 10.0 * stays.cell[stay_of_slot, None]
    else:
        where = stays.grid.centres(stays.cell_keys[stays.cell[stay_of_slot]]).xyz / stays.grid.side_m
    event = DBSCAN(2, min_samples=1).fit_predict(np.column_stack([where, stays.first[stay_of_slot]]))[slot]
    crowd = pd.DataFrame({"event": event, "stay": rows, "who": stays.subject[rows], "near": model.near[rows]})
    events = (
        crowd.sort_values("near", kind="stable").groupby("event").agg(stay=("stay", "last"), people=("who", "nunique"))
    )
    return events[events["people"] >= CROWD_SIZE].sort_values("people", ascending=False, ignore_index=True)
