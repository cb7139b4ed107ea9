"""The attacks on counts, by loops over plain tables."""

import numpy as np


def people_per_cell(visits, k=1):
    found = {}
    for subject, zone, period in visits[["subject", "zone", "period"]].to_numpy():
        found.setdefault((zone, period), set()).add(subject)
    return {cell: len(subjects) for cell, subjects in found.items() if len(subjects) >= k}


def small_and_dominated(rows, keys, owner, amount):
    small = set()
    dominated = set()
    for cell, in_cell in rows.groupby(keys):
        parts = sorted(in_cell.groupby(owner)[amount].sum(), key=abs, reverse=True)
        if len(parts) < 3:
            small.add(cell)
        elif abs(sum(parts[2:])) < 0.1 * abs(parts[0]):
            dominated.add(cell)
    return small, dominated


def recovered(visits, k):
    """The hidden cells that the sums of rows and columns fix, or whose row or column hides only one or two people."""
    hidden = [cell for cell, count in people_per_cell(visits).items() if count < k]
    lines = [[cell[side] == label for cell in hidden] for side in (0, 1) for label in {cell[side] for cell in hidden}]
    rank = np.linalg.matrix_rank(np.array(lines, float))
    found = {
        cell
        for cell, unit in zip(hidden, np.eye(len(hidden)), strict=True)
        if np.linalg.matrix_rank([*lines, unit]) == rank
    }
    for line in lines:
        cells = {cell for cell, on in zip(hidden, line, strict=True) if on}
        if len({who for who, *cell in visits[["subject", "zone", "period"]].to_numpy() if tuple(cell) in cells}) < 3:
            found |= cells
    return found


def views(visits, subject, k):
    """What the table says of a person's cells, as it is and as it would be without them. None is hidden."""
    own = people_per_cell(visits[visits["subject"] == subject])
    tables = people_per_cell(visits, k), people_per_cell(visits[visits["subject"] != subject], k)
    return [{cell: table.get(cell) for cell in own} for table in tables]


def advantage(rankings, splits):
    """`rankings` has a row for each way to rank. In each split, either half picks the way and the cut for the other."""
    won = 0
    for half in [*splits, *(~split for split in splits)]:
        choosers, tried = np.flatnonzero(half), np.flatnonzero(~half)
        with_them, without = rankings(half)
        gains = {
            (way, cut): [int(one >= cut) - int(other >= cut) for one, other in zip(scores, without[way], strict=True)]
            for way, scores in enumerate(with_them)
            for cut in sorted(scores[list(choosers)])
        }
        best = max(gains.values(), key=lambda gain: sum(gain[one] for one in choosers))
        won += sum(best[one] for one in tried)
    return won / sum(map(len, splits))
