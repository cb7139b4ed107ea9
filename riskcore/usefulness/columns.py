"""What is left of the columns beside the place and the time."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import entr

from riskcore.core.cache import cached
from riskcore.core.settings import Coarsening
from riskcore.core.stats import Array, counted, listed
from riskcore.core.table import codes, numbers
from riskcore.io import values
from riskcore.io.roles import match_column
from riskcore.protect.blur import coarsened
from riskcore.protect.cost import Analysis, Answer
from riskcore.protect.release import Release
from riskcore.protect.source import Source
from riskcore.usefulness.answers import compared
from riskcore.usefulness.tally import Tally


@cached
def _labels(source: Source[Any], name: str, rule: Coarsening | None) -> pd.Series:
    """Return a column's labels in every row of the source, under its rule if it has one."""
    if rule:
        return pd.Series(coarsened(_labels(source, name, None), rule))
    attributes = source.kind.attributes(source)
    if name in attributes and attributes[name].dtype == "category":
        return attributes[name]
    cells = (part.cells.get(name, pd.Series(index=part.cells.index)).loc[part.table.rows] for part in source.parts)
    return pd.Series(values.labels(pd.concat(cells, ignore_index=True)))


@cached
def _entropy(source: Source[Any], name: str, rule: Coarsening | None) -> float:
    sizes = np.bincount(codes(_labels(source, name, rule).array) + 1)  # a missing label is one more value
    return float(entr(sizes / len(source.table)).sum())


def other_columns(source: Source[Any]) -> list[str]:
    """Return the columns that could be published, beside the place and the time."""
    layout = source.parts[0].layout
    timed = source.kind.attributes(source).select_dtypes(float).columns
    names = [name for role in ("attribute", "vehicle", "sensitive", "publish") for name in layout.all(role)]
    return [name for name in names if name not in timed]


def _published(release: Release[Any], source: Source[Any]) -> list[str]:
    shown = () if release.totals else release.published_columns(source.parts[0])
    return [name for name in other_columns(source) if name in shown]


def columns_kept(release: Release[Any]) -> Iterator[Answer]:
    """Yield how much of the other columns is published. Each counts alike, by the share of its entropy that is left."""
    source = release.source.original
    names = [name for name in other_columns(source) if _entropy(source, name, None)]
    if not names:
        return
    kept = [name for name in _published(release, source) if name in names]
    left = sum(_entropy(source, name, release.coarsening(name)) / _entropy(source, name, None) for name in kept)
    sentence = f"{len(kept)} of the {counted(len(names), 'other column')} are published"
    if coarse := list(filter(release.coarsening, kept)):
        sentence += f", with {listed(coarse, 4)} made coarser"
    score = left / len(names) * release.cost.kept
    yield Answer(question="columns", score=score, brief=f"{len(kept)} of {len(names)}", sentence=f"{sentence}.")


def chosen_column(release: Release[Any], analysis: Analysis, true: Tally, shown: Tally) -> Iterator[Answer]:
    """Yield how well the column that the reviewer chose can be summed up by area."""
    source = release.source.original
    name = match_column(analysis.column or "", other_columns(source))
    if not name:
        return

    def per_area(cells: Array, area: Array) -> Array:
        figures = pd.Series(cells).groupby(area).agg("sum" if analysis.statistic == "total" else "median")
        return np.asarray(figures.reindex(range(len(true.areas))).fillna(0))

    weight = 1 if analysis.statistic == "total" else true.by_area  # a quiet area's median counts for less
    before = per_area(numbers(_labels(source, name, None)), true.area) * weight
    after = None
    if name in _published(release, source):
        published = numbers(_labels(source, name, release.coarsening(name)))[release.rows]
        after = per_area(published, shown.area) * weight
    what = f"{analysis.statistic.capitalize()}s of {name} per {true.areas.noun}"
    yield compared("value", what, true.areas.plural, before, after, true.by_area)
