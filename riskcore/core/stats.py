"""Small statistics and array helpers shared by the attacks."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import numpy.typing as npt
import pandas as pd

Array = npt.NDArray[Any]
Z_95 = 1.959963984540054


def wilson(rate: float, trials: int) -> tuple[float, float]:
    """Return the 95 % Wilson interval around an observed rate."""
    if trials == 0:
        return 0.0, 1.0
    pull = Z_95**2 / trials
    centre = (rate + pull / 2) / (1 + pull)
    half = math.sqrt(pull * rate * (1 - rate) + pull**2 / 4) / (1 + pull)
    low = 0.0 if rate == 0 else centre - half
    high = 1.0 if rate == 1 else centre + half
    return low, high


def wilson_low(rates: Array, trials: Array) -> Array:
    """Return the lower ends of many such intervals at once. Each must have a trial."""
    pull = Z_95**2 / trials
    return np.asarray((rates + pull / 2 - np.sqrt(pull * rates * (1 - rates) + pull**2 / 4)) / (1 + pull))


def share(part: float, whole: float) -> float:
    """Return the part over the whole, or 0 if there is no whole."""
    return float(part / whole) if whole else 0.0


def class_ids(*columns: Array) -> Array:
    """Number the distinct rows that the columns form, from 0, in order of first appearance."""
    ids = pd.factorize(columns[0], use_na_sentinel=False)[0]
    for column in columns[1:]:
        codes, values = pd.factorize(column, use_na_sentinel=False)
        ids = pd.factorize(ids * len(values) + codes)[0]
    return np.asarray(ids)


def class_sizes(ids: Array, members: Array | None = None) -> Array:
    """Return, for each row, how many rows its class holds or, given `members`, how many distinct members."""
    counted = ids if members is None else ids[first_of_each(class_ids(ids, members))]
    return np.bincount(counted)[ids]


def first_of_each(ids: Array) -> Array:
    """Return the first row of each class, for ids that leave no number out."""
    first = np.zeros(ids.max(initial=-1) + 1, np.int64)
    first[ids[::-1]] = np.arange(len(ids))[::-1]  # backwards, as the last write to a place stands
    return first


def offsets(ids: Array, groups: int) -> Array:
    """Return where each group starts and ends once the rows are sorted by id."""
    return np.concatenate([[0], np.cumsum(np.bincount(ids, minlength=groups))])


def drift(before: Array, after: Array) -> float:
    """Return the share of a histogram's mass that moved between two samples of its bins (total variation distance)."""
    if not len(before) or not len(after):
        return 1.0
    shares_before, shares_after = (
        pd.Series(sample).value_counts(normalize=True, sort=False) for sample in (before, after)
    )
    return float(shares_before.sub(shares_after, fill_value=0).abs().sum() / 2)


def generator(seed: int | None, *stream: int) -> np.random.Generator:
    """Return a separate random stream for each purpose. With no seed, it draws on the operating system's entropy."""
    return np.random.default_rng(None if seed is None else [seed, *stream])


def percent(value: float) -> str:
    """Return a share in words that never round something to nothing, or most to all."""
    if 0 < value < 0.001:
        return "under 0.1 %"
    if 0.999 < value < 1:
        return "over 99.9 %"
    return f"{100 * value:.1f}".removesuffix(".0") + " %"


def in_100(rate: float) -> str:
    """Return a rate as so many of 100."""
    if 0 < rate < 0.001:
        return "fewer than 1 in 1,000"
    return f"{100 * rate:.1f}".removesuffix(".0") + " of 100"


def counted(number: int, noun: str) -> str:
    """Return the number with its noun, in the plural if need be."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def spoken(heading: str) -> str:
    """Return a column's heading as a sentence would have it."""
    return heading.replace("_", " ")


def listed(names: Iterable[object], most: int = 12) -> str:
    """Return the first names with commas between them, and how many more there are."""
    items = [str(name) for name in names]
    shown = ", ".join(items[:most])
    return f"{shown} and {len(items) - most:,} more" if len(items) > most else shown


def quantile(values: Array, counts: Array, share: float) -> float:
    """Return the quantile that numpy would give if each value were repeated so many times."""
    order = np.argsort(values)
    rank = share * (counts.sum() - 1)
    either_side = np.searchsorted(counts[order].cumsum(), [math.floor(rank), math.ceil(rank)], "right")
    low, high = values[order][either_side]
    return float(low + (high - low) * (rank % 1))
