"""What places mean to people: where each is a regular, where each lives, and crowd events."""

from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse

from riskcore.attacks.colocation.habits import CROWD_SIZE, Model
from riskcore.attacks.colocation.stays import Stays
from riskcore.core.clock import DAY_S
from riskcore.core.compiled import in_parallel, kernel
from riskcore.core.stats import Array, class_ids, first_of_each, offsets
from riskcore.kinds.traces.anchors import ANCHOR_DAYS, MORNING_S, at_night

REGULAR_STAYS = 5
OFTEN_GAP_DAYS, RUN_GAP_DAYS, LONGEST_BREAK_DAYS = 5, 2, 14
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
        in_cell, starts = np.bincount(seed)[seed], offsets(stays.subject[rows], 0)
        place = _cluster(xyz, starts, np.lexsort((-in_cell, stays.subject[rows])), seed, in_cell, float(spread_m))
        order = np.argsort(place, kind="stable")[(place < 0).sum() :]
        self.stays, self.rows, self.xyz, place = stays, rows[order], xyz[order], class_ids(place[order])
        self.of_stay, self.starts = np.full(len(stays), -1), offsets(place, 0)
        self.of_stay[self.rows] = place
        self.owner = stays.subject[self.rows[self.starts[:-1]]].astype(np.int64)

        begin, end = stays.clock.local_s(stays.first[self.rows]), stays.clock.local_s(stays.last[self.rows])
        night, self.date = at_night(begin) | at_night(end) | (end - begin > DAY_S / 2), (begin - MORNING_S) // DAY_S
        dates = pd.DataFrame({"place": place, "date": self.date, "night": night})
        dates = dates.groupby(["place", "date"], as_index=False).max()
        gaps = dates.groupby("place")["date"].diff().clip(upper=LONGEST_BREAK_DAYS).groupby(dates["place"])
        days, nights = gaps.size(), dates.groupby("place")["night"].sum()
        second = days.where(days.groupby(self.owner).rank("first", ascending=False) == 2, 0)
        self.often = np.asarray((gaps.mean() < OFTEN_GAP_DAYS) | (gaps.median() <= RUN_GAP_DAYS))
        self.main = np.asarray(MAIN_LEAD * days >= second.groupby(self.owner).transform("max"))
        self.only = np.bincount(self.owner)[self.owner] == 1
        sleeps = np.asarray((nights >= ANCHOR_DAYS) & (nights == nights.groupby(self.owner).transform("max")))
        self.home = sleeps & self.often & self.main & (stays.positions is not None and stays.day_windows > 1)

    def in_common(self, pairs: Array) -> tuple[Array, Array, Array]:
        """Where a place of a's touches one of b's: the number of the (a, b) row, and the two places."""
        stays, rows = self.stays, self.rows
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
        return len(np.intersect1d(*(self.date[self.starts[place] : self.starts[place + 1]] for place in (p, q))))


@kernel
def _touching(
    pairs: Array, owned: Array, reaches: Array, reached: Array, covers: Array, covered: Array, cells: int, rows: Array
) -> Array:
    """Rows of (pair, p, q) where q covers a cell that p reaches."""
    links, count, marked = np.empty((len(rows) + 1, 3), np.int64), 0, np.full(cells, -1)
    for pair in rows:
        for p in range(owned[pairs[pair, 0]], owned[pairs[pair, 0] + 1]):
            for at in range(reaches[p], reaches[p + 1]):
                marked[reached[at]] = p
            for q in range(owned[pairs[pair, 1]], owned[pairs[pair, 1] + 1]):
                for at in range(covers[q], covers[q + 1]):
                    if marked[covered[at]] == p:
                        links[count, 0], links[count, 1], links[count, 2], count = pair, p, q, count + 1
                        break
                if count == len(links):
                    links = np.concatenate((links, links))
    return links[:count]


@kernel
def _cluster(xyz: Array, starts: Array, order: Array, cell: Array, in_cell: Array, spread_m: float) -> Array:
    """From each subject's busiest cell on, a centre moves to the mean of the stays that are nearest to it."""
    place, away_sq, tried = np.full(len(xyz), -1), np.full(len(xyz), spread_m**2), np.zeros(len(xyz), np.bool_)
    inside, distance_sq = np.zeros(len(xyz), np.bool_), np.zeros(len(xyz))
    for subject in range(len(starts) - 1):
        begin, end = starts[subject], starts[subject + 1]
        for e in order[begin:end]:
            if in_cell[e] < 2 or place[e] >= 0 or tried[cell[e]]:
                continue
            tried[cell[e]] = True
            for f in range(begin, end):
                inside[f] = cell[f] == cell[e] and place[f] < 0
            for _ in range(3):
                x, y, z, count = 0.0, 0.0, 0.0, 0
                for f in range(begin, end):
                    if inside[f]:
                        x, y, z, count = x + xyz[f, 0], y + xyz[f, 1], z + xyz[f, 2], count + 1
                x, y, z, count = x / count, y / count, z / count, 0
                for f in range(begin, end):
                    distance_sq[f] = (xyz[f, 0] - x) ** 2 + (xyz[f, 1] - y) ** 2 + (xyz[f, 2] - z) ** 2
                    inside[f] = distance_sq[f] < away_sq[f]
                    count += inside[f]
            for f in range(begin, end if count >= REGULAR_STAYS else begin):
                if inside[f]:
                    place[f], away_sq[f] = e, distance_sq[f]
    return place


def crowd_events(model: Model) -> pd.DataFrame:
    """Gatherings far larger than is usual there and then: `stay` (one that was in it) and `people`."""
    from sklearn.cluster import DBSCAN  # slow to import

    stays, rows = model.stays, np.flatnonzero(model.in_crowd)
    if not len(rows):
        return pd.DataFrame({"stay": [], "people": []}, dtype=int)
    slot = class_ids(stays.cell[rows], stays.first[rows])
    one = rows[first_of_each(slot)]
    if stays.grid is None:
        where = 10.0 * stays.cell[one, None]
    else:
        where = stays.grid.centres(stays.cell_keys[stays.cell[one]]).xyz / stays.grid.side_m
    event = DBSCAN(2, min_samples=1).fit_predict(np.column_stack([where, stays.first[one]]))[slot]
    crowd = pd.DataFrame({"event": event, "stay": rows, "who": stays.subject[rows], "near": model.near[rows]})
    found = (
        crowd.sort_values("near", kind="stable").groupby("event").agg(stay=("stay", "last"), people=("who", "nunique"))
    )
    return found[found["people"] >= CROWD_SIZE].sort_values("people", ascending=False, ignore_index=True)
