"""Which encounters two people's routines explain.

The score takes each day to be as likely as any other. People on one rota are out on the same days, so at a place
where both are regulars a second expectation applies: b is there on the shifts that b was there, at b's usual hours.
Two people with a secret also keep the same days, so something must show that these two would be there anyway.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from riskcore.attacks.colocation.habits import Model
from riskcore.attacks.colocation.places import REGULAR_STAYS, Places
from riskcore.attacks.colocation.score import Excuses
from riskcore.core.clock import DAY_S
from riskcore.core.compiled import kernel
from riskcore.core.stats import Array, offsets
from riskcore.core.threads import in_parallel

SHIFT_S = 3 * 3600  # two stays this close are on the same shift
SHIFT_EXCESS = 2  # beyond this many times what shifts and hours give, two people time their visits together
USUAL_VISITS = 4  # to a place at one time of day, for that to be a usual hour
COHORT_PARTNERS = 10
WEEKLY_CREW_PARTNERS = 3
STREET_PARTNERS = 2
CORESIDENT_DAYS = 20
IN_COMPANY, SECLUDED, ODD_HOUR = range(3)  # kinds of stay, each harder to excuse than the one before


class Visits(NamedTuple):
    """The stays at regular places, by place. `slot` is the time of day."""

    starts: Array
    first: Array
    last: Array
    slot: Array
    day: int
    xyz: Array


def shared_routines(places: Places, models: Sequence[Model], pairs: Array, meeting_m: float) -> pd.DataFrame:
    """Return the places (`p` of a's, `q` of b's) where the (a, b) row numbered `pair` keep meeting.

    `excused` is how many kinds of stay there are no evidence, and `met` how many stays could be true meetings.
    """
    stays = places.stays
    pair, p, q = places.in_common(pairs)
    reaches = [model.reach for model in models]
    cohort = _partners(places, p, q, np.ones(len(p), bool)) >= COHORT_PARTNERS
    shift = max(SHIFT_S * stays.day_windows // DAY_S, 2)
    near_m = stays.grid.side_m if stays.grid else 0.0
    measured = np.zeros((6, 2 * len(p)))
    both_ways = np.array([np.r_[p, q], np.r_[q, p]])
    compare = partial(_compare, _visits(places), both_ways, min(reaches), max(reaches), shift, near_m, measured)
    in_parallel(compare, np.flatnonzero(np.tile(~cohort, 2) & (stays.day_windows > 1)))
    near, close, at_once, expected, offset_m, spread_m = measured.reshape(6, 2, len(p))
    in_step = near.min(axis=0) >= REGULAR_STAYS
    close = close.min(axis=0)
    as_usual = at_once.sum(axis=0) <= SHIFT_EXCESS * expected.sum(axis=0)

    # The mean offset of two people who are together shrinks like 1/√n. That of neighbours does not.
    error_m = spread_m[0] / np.sqrt(np.maximum(close - 1, 1))
    apart = in_step & ((close < REGULAR_STAYS) | (offset_m[0] > meeting_m + 3 * error_m))

    often, main, home, only = (kind[p] & kind[q] for kind in (places.often, places.main, places.home, places.only))
    core = as_usual & in_step & (_partners(places, p, q, in_step | cohort) >= np.where(often, 1, WEEKLY_CREW_PARTNERS))
    crew = as_usual & np.isin([p, q], [p[core], q[core]]).all(axis=0)

    # One who calls at the other's home is no colleague. Someone who lives by the office has other company there.
    attended = np.bincount(places.of_stay[places.rows], models[0].near[places.rows] > 1) > np.diff(places.starts) / 2
    calling = home | (places.home[p] & ~attended[q]) | (places.home[q] & ~attended[p])
    colleagues = as_usual & often & main & ~calling & ~only

    one_home = home & in_step & ~apart & ~(as_usual & (_partners(places, p, q, apart | cohort) >= STREET_PARTNERS))
    one_home[one_home] = [places.days_together(p[i], q[i]) >= CORESIDENT_DAYS for i in np.flatnonzero(one_home)]
    excused = np.select([one_home, cohort, crew | apart, colleagues], [0, ODD_HOUR + 1, SECLUDED + 1, IN_COMPANY + 1])
    links = pd.DataFrame({"pair": pair, "p": p, "q": q, "met": np.minimum(close, at_once.sum(axis=0))})
    return links.assign(excused=excused, cohort=cohort, crew=crew, one_home=one_home)[in_step | cohort]


def excuses(places: Places, models: Sequence[Model], shared: pd.DataFrame) -> Excuses:
    """Return what the score leaves out. If a place touches several of the other's, a home or the busiest decides."""
    both = pd.concat([shared, shared.assign(p=shared["q"], q=shared["p"])])
    both = both.sort_values(["p", "one_home", "cohort", "met", "excused"], ascending=[True, False, False, False, True])
    both = both.assign(other=places.owner[both["q"]]).drop_duplicates(["p", "other"])
    place, other, excused = (np.array(both[column]) for column in ("p", "other", "excused"))
    visits = _own_visits(_visits(places), np.unique(place), min(model.reach for model in models))
    kind = np.full(len(places.of_stay), ODD_HOUR)
    usual = places.rows[visits >= USUAL_VISITS]
    kind[usual] = np.where(models[0].tier[usual] == 2, SECLUDED, IN_COMPANY)
    return Excuses(places.of_stay, kind, offsets(place, len(places.owner)), other, excused)


def _visits(places: Places) -> Visits:
    stays = places.stays
    rows = places.rows
    day = places.stays.day_windows
    return Visits(places.starts, stays.packed[0][rows], stays.packed[1][rows], stays.phase[rows] % day, day, places.xyz)


def _partners(places: Places, p: Array, q: Array, counts: Array) -> Array:
    """Return, for each link, to how many other people both its ends are linked, by the links that count."""
    ends = np.r_[p[counts], q[counts]], places.owner[np.r_[q[counts], p[counts]]]
    links = sparse.csr_array((np.ones(len(ends[0]), bool), ends), shape=(len(places.owner), places.stays.subjects))
    lists = links.indptr.astype(np.uint64), links.indices.astype(np.uint32)
    return np.asarray(_in_common(np.argsort(p), p, q, *lists, places.stays.subjects))


@kernel
def _in_common(by_a: Array, a: Array, b: Array, starts: Array, partner: Array, subjects: int) -> Array:
    """Return how many partners the ends of each link share, counted no further than a cohort needs."""
    common = np.zeros(len(a), np.int64)
    partner_of = np.full(subjects, -1)
    marked = -1
    for link in by_a:
        if marked != a[link]:
            marked = a[link]
            for i in range(starts[marked], starts[marked + 1]):
                partner_of[partner[i]] = marked
        count = 0
        for j in range(starts[b[link]], starts[b[link] + 1]):
            count += partner_of[partner[j]] == marked
            if count == COHORT_PARTNERS:
                break
        common[link] = count
    return common


@kernel
def _clock_gap(visits: Visits, stay: int, other: int) -> int:
    """Return the windows between two stays, had they been on one day."""
    ahead = visits.slot[other] - visits.slot[stay] + (visits.day if visits.slot[other] < visits.slot[stay] else 0)
    return min(
        ahead - visits.last[stay] + visits.first[stay], visits.day - ahead - visits.last[other] + visits.first[other]
    )


@kernel
def _own_visits(visits: Visits, places: Array, reach: int) -> Array:
    """Return, for each stay at these places, its subject's stays there at that time of day."""
    count = np.zeros(len(visits.first), np.int64)
    for p in places:
        for stay in range(visits.starts[p], visits.starts[p + 1]):
            for other in range(visits.starts[p], visits.starts[p + 1]):
                count[stay] += _clock_gap(visits, stay, other) <= reach
    return count


@kernel
def _compare(
    visits: Visits, ends: Array, fine: int, wide: int, shift: int, near_m: float, measured: Array, links: Array
) -> None:
    """Count the stays at p with one at q within `wide` windows, those also within `near_m`, and those within `fine`.

    Then how many of the last the shifts and hours at q would give, and the close ones' mean offset and its spread.
    """
    near = measured[0]
    close = measured[1]
    at_once = measured[2]
    expected = measured[3]
    xyz = visits.xyz
    for link in links:
        p, q = ends[:, link]
        count = 0
        squares = 0.0
        x, y, z = 0.0, 0.0, 0.0
        for stay in range(visits.starts[p], visits.starts[p + 1]):
            least_gap = wide + 1
            before = count
            on_shift = 0
            at_that_hour = 0
            at_that_shift = 0
            for other in range(visits.starts[q], visits.starts[q + 1]):
                gap = max(visits.first[other] - visits.last[stay], visits.first[stay] - visits.last[other])
                least_gap = min(least_gap, gap)
                clock_gap = _clock_gap(visits, stay, other)
                on_shift += gap <= shift
                at_that_hour += clock_gap <= fine
                at_that_shift += clock_gap <= shift
                if gap <= wide:
                    dx, dy, dz = (
                        xyz[stay, 0] - xyz[other, 0],
                        xyz[stay, 1] - xyz[other, 1],
                        xyz[stay, 2] - xyz[other, 2],
                    )
                    if dx**2 + dy**2 + dz**2 <= near_m**2:
                        count = count + 1
                        squares = squares + dx**2 + dy**2 + dz**2
                        x, y, z = x + dx, y + dy, z + dz
            near[link] += least_gap <= wide
            close[link] += count > before
            at_once[link] += least_gap <= fine
            expected[link] += min(on_shift * at_that_hour / max(at_that_shift, 1), 1)
        if count:
            measured[4, link] = np.sqrt(x**2 + y**2 + z**2) / count
            measured[5, link] = np.sqrt(max(squares / count - measured[4, link] ** 2, 0) / 2)
