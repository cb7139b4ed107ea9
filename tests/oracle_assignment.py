"""The chance of each pair, by listing every one-to-one assignment."""

from itertools import product

import numpy as np


def marginals(odds):
    """`odds` has a row for each target and a column for each record, with 0 where they don't fit."""
    choices = [[None, *np.flatnonzero(row)] for row in odds]
    chance, total = np.zeros_like(odds, float), 0
    for assignment in product(*choices):
        taken = [(target, record) for target, record in enumerate(assignment) if record is not None]
        if len({record for _, record in taken}) == len(taken):
            weight = np.prod([odds[pair] for pair in taken])
            total += weight
            for pair in taken:
                chance[pair] += weight
    return chance / total
