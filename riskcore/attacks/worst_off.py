"""Who is worst off: an attack's successes by area, by hour and by the value of each published column.

An average hides the few. Every table here has the `SUMS` as its columns, so the tables of a release's pieces add up.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from riskcore.attacks.risk import Rate
from riskcore.core.areas import ENOUGH, Groups
from riskcore.core.stats import Array, spoken, wilson
from riskcore.core.table import numbers

# How many targets were tried, what they weigh together, and the weight of the successes among them.
SUMS = ["tried", "weight", "hits"]
FEW_VALUES = 2  # with no more numbers than this, a range says nothing that a value doesn't


def by_group(groupings: Sequence[Groups], hits: Array, weight: Array) -> pd.DataFrame:
    """Return the sums of each area or hour, under a phrase such as "in Brooklyn". A target of no weight is not tried."""
    tables = [_sums(groups.number, pd.Index(groups.names, dtype="str"), hits, weight) for groups in groupings]
    named = together(table[table.index != ""] for table in tables)
    return named.set_axis("in " + named.index.astype("str"))


def by_value(column: pd.Series, hits: Array, weight: Array) -> pd.DataFrame:
    """Return the sums of each label in a column. A blank has the empty label."""
    labels = column.cat.categories.astype("str").insert(0, "")
    return _sums(column.cat.codes.to_numpy(np.int64) + 1, labels, hits, weight)


def pooled(heading: str, sums: pd.DataFrame) -> pd.DataFrame:
    """Return a column's groups, given its sums by label: each common value, the rare ones together, and its ranges."""
    if len(sums) < 2:
        return sums.iloc[:0]
    name = spoken(heading)
    is_common = sums["tried"] >= ENOUGH
    common = sums[is_common]
    phrases = [f"whose {name} is '{label}'" if label else f"whose {name} is blank" for label in common.index]
    tables = [common.set_axis(phrases), _ranges(name, sums)]
    if is_common.any() and not is_common.all():
        tables.append(sums[~is_common].sum().to_frame(f"with a rare {name}").T)
    return together(tables)


def together(tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """Return the groups of several tables as one table."""
    return pd.concat([pd.DataFrame(columns=SUMS, dtype=float), *tables])


def worst(groups: pd.DataFrame, like: Rate) -> Iterator[Rate]:
    """Yield `like` for the group whose share is surest to be high, and for the highest among those with enough targets.

    Where `like` has no trials, the shares are a census, and only groups with enough targets count.
    """
    groups = groups[groups["weight"] > 0]
    shares = np.minimum(groups["hits"] / groups["weight"], 1).to_numpy()
    tried = groups["tried"].to_numpy(np.int64)
    enough = tried >= ENOUGH

    def of_group(row: int) -> Rate:
        trials = None if like.trials is None else int(tried[row])
        return replace(like, value=float(shares[row]), trials=trials, about=groups.index[row])

    if like.trials is not None and len(groups):
        surest = int(np.argmax([wilson(share, size)[0] for share, size in zip(shares, tried, strict=True)]))
        yield replace(of_group(surest), answers=bool(enough[surest] or not enough.any()))
    if enough.any():
        yield of_group(int(np.argmax(np.where(enough, shares, -1))))


def _sums(group: Array, names: pd.Index, hits: Array, weight: Array) -> pd.DataFrame:
    columns = [np.bincount(group, summed, len(names)) for summed in (weight > 0, weight, hits)]
    table = pd.DataFrame(dict(zip(SUMS, columns, strict=True)), names)
    return table[table["tried"] > 0]


def _ranges(name: str, sums: pd.DataFrame) -> pd.DataFrame:
    """Return the sums of a column's highest numbers and of its lowest: of 100 targets, 200, 400 and so on up to half."""
    values = numbers(sums.index.to_series().astype("category"))
    order = np.argsort(values, kind="stable")[: np.isfinite(values).sum()]
    if len(order) <= FEW_VALUES:
        return sums.iloc[:0]
    tables = []
    for rows, side in ((order, "less"), (order[::-1], "more")):
        running = sums.iloc[rows].cumsum()
        sizes = ENOUGH * 2 ** np.arange(32)
        ends = np.unique(np.searchsorted(running["tried"], sizes[sizes <= running["tried"].iloc[-1] / 2]))
        ranges = running.iloc[ends]
        tables.append(ranges.set_axis([f"whose {name} is {label} or {side}" for label in ranges.index]))
    return together(tables)
