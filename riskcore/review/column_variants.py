"""The columns that the search withholds, and the bands in which it tries to give them back."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from riskcore.core.clock import DAY_S
from riskcore.core.settings import Coarsening
from riskcore.core.table import numbers
from riskcore.io.roles import match_column
from riskcore.protect.blur import DATE_PREFIXES
from riskcore.protect.controls import DatasetControls
from riskcore.protect.cost import Analysis
from riskcore.protect.source import Source
from riskcore.usefulness.columns import other_columns, worth

BAND_WIDTHS = [first * 10**power for power in range(12) for first in (1, 2, 5)][1:]
WORTHLESS = 0.02  # a column that tells less is nearly all blank or all alike
RARE = 0.05  # of the rows
BANDS = 5  # about how many hold the middle nine tenths of a column


def telling_columns(attributes: pd.DataFrame, now: DatasetControls) -> list[str]:
    """Return the attributes that are still published and tell rows apart, the least telling first.

    A column that is nearly constant tells little on average, but gives the few away. So those with no rare value lead.
    """
    withheld = [rule.column for rule in now.rules if not rule.size]
    columns = attributes.drop(columns=withheld, errors="ignore").items()
    alike = {name: _chance_of_a_match(column) for name, column in columns}
    telling = [name for name in alike if alike[name] < 1]
    return sorted(telling, key=lambda name: (_has_a_rare_value(attributes[name]), -alike[name]))


def worth_giving_back(source: Source[Any], columns: Sequence[str], analysis: Analysis) -> list[str]:
    """Return the columns in the order in which to give them back: those that the reviewer named, and then the rest."""
    named = filter(None, (match_column(name, columns) for name in filter(None, [analysis.column, *analysis.columns])))
    labels = other_columns(source)
    rest = (name for name in columns if name not in labels or worth(source, name, Analysis()) > WORTHLESS)
    return list(dict.fromkeys([*named, *rest]))


def _has_a_rare_value(column: pd.Series) -> bool:
    shares = column.value_counts(normalize=True, dropna=False)
    return bool(shares[shares > 0].min() < RARE)


def _chance_of_a_match(column: pd.Series) -> float:
    """Return how often two rows, drawn at random, have the same value."""
    return float((column.value_counts(normalize=True, dropna=False) ** 2).sum())


def bands_for(column: pd.Series) -> Iterator[Coarsening]:
    """Yield very few bands, and then a few more, for a column of many numbers. Dates go to years or months."""
    if column.dtype != "category":
        if column.max() - column.min() > 366 * DAY_S:
            yield from (
                Coarsening(column=str(column.name), rule="prefix", size=size) for size in DATE_PREFIXES.values()
            )
        return
    known = pd.Series(numbers(column)[column.notna()])
    if known.notna().all() and known.nunique() > 2 * BANDS:
        spread = known.quantile(0.95) - known.quantile(0.05)
        narrowest = [width for width in BAND_WIDTHS if width * BANDS >= spread][:2]
        for width in reversed(narrowest):
            yield Coarsening(column=str(column.name), rule="bands", size=width)
