"""Reach k at both ends of every trip, by widening the windows of the rare ones before dropping any."""

from collections.abc import Sequence

import numpy as np

from riskcore.compiled import kernel
from riskcore.stats import Array, class_ids
from riskcore.tables import Trips

WIDER_MIN = (60, 240, 1440)
DROPPED = -1


def windows_min(trips: Trips, places: Sequence[Array], first_min: int, k: int, widen: bool) -> Array:
    """Each trip's window, or `DROPPED`. `places` number each end's zone or cell.

    A widened trip is dated by its start alone, so that is also what its end is counted by.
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
        stays = _stable(np.stack(slots), np.stack(members), k)
        found[left[stays]], left = window, left[~stays]
    return found


def _slots(place: Array, window: Array) -> Array:
    """Each pair's number, under the number of trips. Zones in windows are few, and need no hashing."""
    if len(place) and (np.ptp(place) + 1) * (np.ptp(window) + 1) <= len(place):
        return np.asarray((place - place.min()) * (np.ptp(window) + 1) + window - window.min(), np.int64)
    return class_ids(place, window)


@kernel
def _stable(slots: Array, members: Array, k: int) -> Array:
    """The largest set of trips in which each end's slot has k members. Removing one trip can take others under k."""
    trips = slots.shape[1]
    stays, sizes, held = np.ones(trips, np.bool_), np.zeros((2, trips), np.int32), np.zeros((2, trips), np.int32)
    for side in range(2):
        for trip in range(trips):
            sizes[side, slots[side, trip]] += held[side, members[side, trip]] == 0
            held[side, members[side, trip]] += 1
    changed = True
    while changed:
        changed = False
        for trip in range(trips):
            if stays[trip] and min(sizes[0, slots[0, trip]], sizes[1, slots[1, trip]]) < k:
                stays[trip], changed = False, True
                for side in range(2):
                    held[side, members[side, trip]] -= 1
                    sizes[side, slots[side, trip]] -= held[side, members[side, trip]] == 0
    return stays
