"""Reach k at both ends of every trip, by widening the windows of the rare ones before dropping any."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from riskcore.core.compiled import kernel
from riskcore.core.stats import Array, class_ids
from riskcore.kinds.trips.table import Trips

WIDER_MIN = (60, 240, 1440)
DROPPED = -1


@dataclass(frozen=True, eq=False)
class Borders:
    """How a piece of the trips meets the others, in the first window.

    Only the ends that are `counted` lie in the piece. The `barred` trips have fallen short of k in another.
    """

    counted: Array
    barred: Array

    @classmethod
    def none(cls, trips: int) -> "Borders":
        return cls(np.ones((2, trips), bool), np.zeros(trips, bool))


def windows_min(
    trips: Trips, places: Sequence[Array], first_min: int, k: int, widen: bool, borders: Borders | None = None
) -> Array:
    """Return each trip's window, or `DROPPED`. `places` number each end's zone or cell.

    A widened trip is dated by its start alone, so that is also what its end is counted by.
    """
    windows = np.full(len(trips), DROPPED)
    left = np.arange(len(trips))
    undated = np.isnan(trips.end.time)
    wider_min = [minutes for minutes in WIDER_MIN if widen and minutes > first_min]
    for minutes in (first_min, *wider_min):
        started, ended = (trips.window_of(end.time[left], 60 * minutes) for end in trips.ends)
        is_first = minutes == first_min
        ended = np.where(undated[left], 2 * started + 1, 2 * ended)  # odd numbers keep undated ends apart
        slots = [_slots(places[0][left], started), _slots(places[1][left], ended if is_first else started)]
        if trips.people is None:
            members = [np.arange(len(left))] * 2
        else:
            members = [class_ids(slot, trips.people[left]) for slot in slots]
        in_force = borders if borders and is_first else Borders.none(len(left))
        stays = _stable(np.stack(slots), np.stack(members), k, in_force.counted, ~in_force.barred)
        windows[left[stays]] = minutes
        left = left[~stays]
    return windows


def _slots(place: Array, window: Array) -> Array:
    """Number each pair of place and window, under the number of trips.

    Zones in windows are few, and need no hashing.
    """
    if len(place) and (np.ptp(place) + 1) * (np.ptp(window) + 1) <= len(place):
        return np.asarray((place - place.min()) * (np.ptp(window) + 1) + window - window.min(), np.int64)
    return class_ids(place, window)


@kernel
def _stable(slots: Array, members: Array, k: int, counted: Array, stays: Array) -> Array:
    """Return the most of `stays` in which each `counted` end's slot has k members.

    Losing a trip can take others under k, so it goes round until nothing changes.
    """
    trips = slots.shape[1]
    members_in_slot = np.zeros((2, trips), np.int32)
    trips_of_member = np.zeros((2, trips), np.int32)
    for side in range(2):
        for trip in range(trips):
            if stays[trip]:
                if trips_of_member[side, members[side, trip]] == 0:
                    members_in_slot[side, slots[side, trip]] += 1
                trips_of_member[side, members[side, trip]] += 1
    changed = True
    while changed:
        changed = False
        for trip in range(trips):
            short_at_start = counted[0, trip] and members_in_slot[0, slots[0, trip]] < k
            short_at_end = counted[1, trip] and members_in_slot[1, slots[1, trip]] < k
            if stays[trip] and (short_at_start or short_at_end):
                stays[trip] = False
                changed = True
                for side in range(2):
                    trips_of_member[side, members[side, trip]] -= 1
                    if trips_of_member[side, members[side, trip]] == 0:
                        members_in_slot[side, slots[side, trip]] -= 1
    return stays
