"""The join's curve, from each step's counts."""

from collections.abc import Sequence

import numpy as np

from riskcore.attacks.curve import JoinResult, step_of
from riskcore.attacks.join.candidates import Candidates
from riskcore.core.stats import Array, spoken


def steps_of(
    counts: Candidates, attributes: Sequence[str], present: Array | None, sensitive: bool
) -> tuple[JoinResult, ...]:
    steps = enumerate(zip(counts.candidates.T, counts.own.T, counts.alike.T, strict=True))
    return tuple(
        step_of(attributes[:step], size, own, present, alike if sensitive else None, None)
        for step, (size, own, alike) in steps
    )


def best_per_target(releases: Sequence[Candidates]) -> Candidates:
    """Where nothing links the releases, the adversary takes the one with the fewest candidates, but some."""
    if len(releases) == 1:
        return releases[0]
    sizes = np.stack([counts.candidates for counts in releases])
    best = np.where(sizes > 0, sizes, sizes.max() + 1).argmin(axis=0)[None]
    stacks = (sizes, np.stack([c.own for c in releases]), np.stack([c.alike for c in releases]))
    return Candidates(*(np.take_along_axis(stack, best, axis=0)[0] for stack in stacks))


def knowledge(attributes: Sequence[str]) -> str:
    if not attributes:
        return "the address alone"
    names = list(map(spoken, attributes))
    return ", ".join(["the address", *names[:-1]]) + f" and {names[-1]}"
