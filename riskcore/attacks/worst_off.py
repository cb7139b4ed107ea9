"""Who is worst off: an attack's successes by area, by hour and by the value of each published column.

An average hides the few. Each table here has a row for each group: how many targets were `tried`, their `weight`, and
then a column for each way of attacking, numbered from 0, with the weight of its successes. So the tables of a release's
pieces add up.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from riskcore.attacks.details import is_detail
from riskcore.attacks.risk import Rate
from riskcore.core.areas import ENOUGH, Groups
from riskcore.core.stats import Array, spoken, wilson_low
from riskcore.core.table import numbers

FEW_VALUES = 2  # with no more numbers than this, a range says nothing that a value doesn't
MANY_VALUES = 30  # with more, a range ends at a round number, since an exact one may be one person's
DIGITS = 3


def table(names: Iterable[str], tried: Array, weight: Array, hits: Sequence[Array]) -> pd.DataFrame:
    """Return the table of these groups."""
    sums = np.column_stack([tried, weight, *hits]).astype(float)
    return pd.DataFrame(sums, pd.Index(names, dtype="str"), ["tried", "weight", *range(len(hits))])


def by_group(groupings: Sequence[Groups], hits: Sequence[Array], weight: Array) -> pd.DataFrame:
    """Return the table of the areas and hours, by their names. A target of no weight is not tried."""
    summed = pd.concat([_sums(groups.number, groups.names, hits, weight) for groups in groupings])
    summed = summed[summed.index != ""]
    return summed.set_axis("in " + summed.index)


def by_value(column: pd.Series, hits: Sequence[Array], weight: Array) -> pd.DataFrame:
    """Return the table of a column's labels. A blank has the empty label."""
    labels = column.cat.categories.astype("str").insert(0, "")
    summed = _sums(column.cat.codes.to_numpy(np.int64) + 1, labels, hits, weight)
    return summed[summed["tried"] > 0]


def pooled(heading: str, labels: pd.DataFrame) -> pd.DataFrame:
    """Return a column's groups, given its `by_value`: each common value, the rare ones together, and its ranges."""
    if len(labels) < 2:
        return labels.iloc[:0]
    name = spoken(heading)
    is_common = labels["tried"] >= ENOUGH
    common = labels[is_common]
    tables = [common.set_axis([_with_value(name, label) for label in common.index]), *_ranges(name, labels)]
    if is_common.any() and not is_common.all():
        tables.append(labels[~is_common].sum().to_frame(f"with an unusual value of {name}").T)
    return pd.concat(tables)


def worst(groups: pd.DataFrame, ways: Sequence[Rate]) -> Iterator[Rate]:
    """Yield the rate that is surest to be high, and the highest in a group of enough targets.

    `ways` has a rate of nothing for each column of successes, in the words of its adversary. Where those have no
    trials, the shares are a census, and only groups of enough targets count.
    """
    groups = groups[groups["weight"] > 0]
    if groups.empty:
        return
    tried = groups["tried"].to_numpy(np.int64)
    shares = np.minimum(groups.iloc[:, 2:].to_numpy() / groups[["weight"]].to_numpy(), 1)
    is_census = ways[0].trials is None
    enough = tried >= ENOUGH

    def at_the_highest(figures: Array) -> Rate:
        row, column = divmod(int(figures.argmax()), len(ways))
        return replace(
            ways[column],
            value=float(shares[row, column]),
            trials=None if is_census else int(tried[row]),
            about=groups.index[row] if shares.any() else "in any group",
            quotes_words=" " in groups.index[row].partition(" is '")[2],
            answers=bool(enough[row] or not enough.any()),
        )

    if not is_census:
        yield at_the_highest(wilson_low(shares, tried[:, None]))
    if enough.any():
        yield at_the_highest(np.where(enough[:, None], shares, -1))


def _sums(group: Array, names: Sequence[str], hits: Sequence[Array], weight: Array) -> pd.DataFrame:
    tried, weights, *successes = (np.bincount(group, values, len(names)) for values in (weight > 0, weight, *hits))
    return table(names, tried, weights, successes)


def _with_value(name: str, label: str) -> str:
    if is_detail(label):
        return f"with one of the values of {name}"
    return f"whose {name} is '{label}'" if label else f"whose {name} is blank"


def _ranges(name: str, labels: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """Yield the groups of a column's lowest numbers, and of its highest: of 100 targets, 200, 400 and so on to half."""
    values = numbers(labels.index.to_series().astype("category"))
    is_number = np.isfinite(values)
    if is_number.sum() <= FEW_VALUES:
        return
    sizes = ENOUGH * 2 ** np.arange(32)
    sizes = sizes[sizes <= labels["tried"][is_number].sum() / 2]
    for sign, side in ((1, "less"), (-1, "more")):
        ends = sign * values[is_number]
        names = labels.index[is_number]
        if len(ends) > MANY_VALUES or any(map(is_detail, names)):
            step = 10 ** (np.floor(np.log10(np.maximum(abs(ends), 1e-9))) + 1 - DIGITS)
            ends = np.ceil(np.round(ends / step, 6)) * step
            names = None
        order = np.argsort(ends, kind="stable")
        running = labels[is_number].iloc[order].cumsum()
        reached = ends[order][np.searchsorted(running["tried"], sizes)]
        last = np.unique(np.searchsorted(ends[order], reached, "right") - 1)
        limits = [f"{sign * ends[row] + 0:.12g}" if names is None else names[row] for row in order[last]]
        yield running.iloc[last].set_axis([f"whose {name} is {limit} or {side}" for limit in limits])
