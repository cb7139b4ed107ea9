"""Cut each class of records in two, again and again, for as long as both halves can stand as groups."""

import numpy as np

from riskcore.core.compiled import kernel
from riskcore.core.stats import Array

FEW = 400  # records. With no more than this, cuts are tried in four directions, and not just across the longest


@kernel
def split(
    x: Array, y: Array, person: Array, secret: Array, telling: Array, order: Array, starts: Array, k: int
) -> Array:
    """Return each record's group, or -1 where its class can't stand as one.

    `order` lists the records class by class, each from its place in `starts`.
    """
    group = np.full(len(x), -1)
    marks = np.zeros(len(x), np.bool_), np.zeros(len(telling), np.int64)
    groups = 0
    for number in range(len(starts) - 1):
        whole = order[starts[number] : starts[number + 1]]
        if not _can_stand(whole, person, secret, telling, k, marks)[-1]:
            continue
        waiting = [whole]
        while waiting:
            rows = waiting.pop()
            cut, rows = _best_cut(rows, x, y, person, secret, telling, k, marks)
            if cut:
                waiting.append(rows[:cut])
                waiting.append(rows[cut:])
            else:
                group[rows] = groups
                groups += 1
    return group


@kernel
def _can_stand(rows: Array, person: Array, secret: Array, telling: Array, k: int, marks: tuple[Array, Array]) -> Array:
    """Return, for each number of the first rows, whether they hold k people and give no secret away."""
    is_seen, holders = marks
    stands = np.zeros(len(rows) + 1, np.bool_)
    people = 0
    stated = 0
    needed = 0.0  # stated values, to dilute the commonest secret
    for count, row in enumerate(rows, 1):
        people += not is_seen[person[row]]
        is_seen[person[row]] = True
        if secret[row] >= 0:
            stated += 1
            holders[secret[row]] += 1
            needed = max(needed, holders[secret[row]] / telling[secret[row]])
        stands[count] = people >= k and (not stated or stated > needed + 1e-9)
    for row in rows:
        is_seen[person[row]] = False
        if secret[row] >= 0:
            holders[secret[row]] = 0
    return stands


@kernel
def _best_cut(
    rows: Array, x: Array, y: Array, person: Array, secret: Array, telling: Array, k: int, marks: tuple[Array, Array]
) -> tuple[int, Array]:
    """Return where to cut, or 0, and the rows in the order that this is of.

    The best cut saves most squared distance. One that leaves room for as many groups as before goes first.
    """
    size = len(rows)
    best = (False, 1e-6)
    best_cut = 0
    best_order = rows
    if size < 2 * k:
        return best_cut, best_order
    east = x[rows] - x[rows].mean()
    north = y[rows] - y[rows].mean()
    longest = np.arctan2(2 * (east * north).sum(), (east**2 - north**2).sum()) / 2
    for turn in range(4):
        if turn and size > FEW and best_cut:
            break
        angle = longest + turn * np.pi / 4
        along = np.argsort(east * np.cos(angle) + north * np.sin(angle), kind="mergesort")
        ordered = rows[along]
        first_stand = _can_stand(ordered, person, secret, telling, k, marks)
        last_stand = _can_stand(ordered[::-1].copy(), person, secret, telling, k, marks)
        east_sum = north_sum = 0.0
        for cut in range(1, size):
            east_sum += east[along[cut - 1]]
            north_sum += north[along[cut - 1]]
            saved = (east_sum**2 + north_sum**2) * size / (cut * (size - cut))
            worth = (cut // k + (size - cut) // k == size // k, saved)
            if first_stand[cut] and last_stand[size - cut] and saved > 1e-6 and worth > best:
                best = worth
                best_cut = cut
                best_order = ordered
    return best_cut, best_order
