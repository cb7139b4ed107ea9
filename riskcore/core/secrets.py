"""When the rows that could be someone's give their sensitive value away."""

from collections.abc import Iterable

import numpy as np

from riskcore.core.stats import Array

NEARLY_ALL = 0.9
HALF = 0.5
TIMES_USUAL = 5
FEWEST_HOLDERS = 30  # rarer values are judged together
BANDS = 10  # that a column of many numbers is put in


def telling_share(usual: Array) -> Array:
    """Return the share of those rows from which a value is given away, given its `usual` share of everyone."""
    return np.clip(TIMES_USUAL * usual, HALF, NEARLY_ALL)


def named_harmless(confirmed: Iterable[str]) -> set[str]:
    """Return the values that these answers name harmless, folded as a column's own are."""
    named = (key.partition("=") for key in confirmed)
    return {value.strip().casefold() for kind, _, value in named if kind == "harmless"}


def lower_ends(amounts: Array) -> Array:
    """Return where each band of a column of numbers begins. Each holds about a tenth."""
    return np.unique(np.nanquantile(amounts, np.arange(BANDS) / BANDS, method="lower"))
