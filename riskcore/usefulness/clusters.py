"""Whether the places where a value stands out are still to be seen, and whether false ones appear."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from riskcore.core.stats import Array, counted, spoken
from riskcore.core.table import codes, numbers
from riskcore.io.roles import match_column
from riskcore.protect.cost import Analysis, Answer
from riskcore.protect.source import Source
from riskcore.usefulness.answers import share_left
from riskcore.usefulness.columns import other_columns
from riskcore.usefulness.tally import Tally

MOST_VALUES = 10
TIMES_USUAL = 1.5
DEVIATIONS = 3
TOP = 0.8  # of a column of many numbers, the values from this quantile up


def clustered_column(source: Source[Any], analysis: Analysis) -> str | None:
    """Return the column whose clusters are asked about: the chosen one, or else the sensitive one."""
    return match_column(analysis.column or source.parts[0].layout.one("sensitive") or "", other_columns(source))


def clusters(name: str, true: Tally, held: pd.Series, shown: Tally, published: pd.Series | None) -> Answer | None:
    """Return how a column's clusters fare, if it has any, given the value that each row of either tally has."""
    before = _standing_out(true, _marks(held, held))
    if not before.any():
        return None
    where = f"{counted(int(before.sum()), 'cluster')} of {spoken(name)}"
    if published is None or shown.place is None:
        return share_left("clusters", 0, f"The {where} can't be seen.")
    after = _standing_out(shown, _marks(published, held))
    survive = int((before & after).sum())
    false = int((after & ~before).sum())
    sentence = f"Of {where}, {survive:,} can still be seen, beside {counted(false, 'false one')}."
    return share_left("clusters", survive / (before | after).sum(), sentence, f"{survive:,} of {before.sum():,}")


def _marks(column: pd.Series, true: pd.Series) -> Array:
    """Mark the rows that have each of the true column's common values or, of many numbers, a high one."""
    amounts = numbers(true)
    if true.nunique() > MOST_VALUES and np.isfinite(amounts).mean() > 0.5:
        return np.array([numbers(column) >= np.nanquantile(amounts, TOP)])
    common = true.value_counts().index[:MOST_VALUES].astype("str")
    value = column.cat.categories.astype("str").get_indexer(common)
    return (codes(column.array) == value[:, None]) & (value[:, None] >= 0)


def _standing_out(tally: Tally, marks: Array) -> Array:
    """Mark, for each value and area, whether it is well and surely commoner there than overall."""
    weight = np.ones(marks.shape[1]) if tally.weight is None else tally.weight
    holders = np.array([replace(tally, weight=weight * marked).by_area for marked in marks])[:, :-1]
    everyone = tally.by_area[:-1]
    usual = holders.sum(axis=1, keepdims=True) / max(everyone.sum(), 1)
    expected = usual * everyone
    surely = holders - expected > DEVIATIONS * np.sqrt(expected * (1 - usual)) + 1
    return np.asarray(surely & (holders >= TIMES_USUAL * expected))
