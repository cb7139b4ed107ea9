"""Reach k at both ends of every trip, by widening the windows of the rare ones before dropping any."""

from collections.abc import Sequence

import numpy as np

from riskcore.core.compiled import kernel
from riskcore.core.stats import Array, class_ids
from riskcore.kinds.trips.table import Trips

WIDER_MIN = (60, 240, 1440)
DROPPED = -1


def windows_min(
    trips: Trips,
    places: Sequence[Array],
    first_min: int,
    k: int,
    widen: bool,
    here: Array | None = None,
    barred: Array | None = None,
) -> Array:
    """Each trip's window, or `DROPPED`. `places` number each end's zone or cell.

    A widened trip is dated by its start alone, so that is also what its end is counted by. Of a piece of the
    trips, only the ends that are `here` are counted in the first window, which the `barred` trips don't get.
    """
    found, left = np.full(len(trips), DROPPED), np.arange(len(trips))
    undated = np.isnan(trips.end.time)
    for window in (first_min, *(wider for wider in WIDER_MIN if widen and wider > first_min)):
        start, end = (np.floor(one.time[left] / max(60 * window, 1)) for one in trips.ends)
        end = np.where(undated[left], 2 * start + 1, 2 * end)
        slots = [_slots(places[0][left], start), _slots(places[1][left], end if window == first_min else start)]
        members = [
            np.arange(len(left)) if trips.people is None else class_ids(its, trips.people[left]) for its in slots
        ]
        whole = window > first_min or here is None or barred is None
        counted, stays = (np.ones((2, len(left)), bool), np.ones(len(left), bool)) if whole else (here, ~barred)  # type: ignore[operator]
        stays = _stable(np.stack(slots), np.stack(members), k, counted, stays)
        found[left[stays]], left = window, left[~stays]
    return found


def _slots(place: Array, window: Array) -> Array:
    """Each pair's number, under the number of trips. Zones in windows are few, and need no hashing."""
    if len(place) and (np.ptp(place) + 1) * (np.ptp(window) + 1) <= len(place):
        return np.asarray((place - place.min()) * (np.ptp(window) + 1) + window - window.min(), np.int64)
    return class_ids(place, window)


@kernel
def _stable(slots: Array, members: Array, k: int, counted: Array, stays: Array) -> Array:
    """The most of `stays` in which each `counted` end's slot has k members. Losing a trip can take others under k."""
    trips = slots.shape[1]
    sizes, held = np.zeros((2, trips), np.int32), np.zeros((2, trips), np.int32)
    for side in range(2):
        for trip in range(trips):
            sizes[side, slots[side, trip]] += stays[trip] and held[side, members[side, trip]] == 0
            held[side, members[side, trip]] += stays[trip]
    changed = True
    while changed:
        changed = False
        for trip in range(trips):
            short = counted[0, trip] and sizes[0, slots[0, trip]] < k
            if stays[trip] and (short or (counted[1, trip] and sizes[1, slots[1, trip]] < k)):
                stays[trip], changed = False, True
                for side in range(2):
                    held[side, members[side, trip]] -= 1
                    sizes[side, slots[side, trip]] -= held[side, members[side, trip]] == 0
    return stays
