"""What is left of the columns beside the place and the time."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import entr

from riskcore.core.cache import cached
from riskcore.core.settings import Coarsening
from riskcore.core.stats import Array, counted, listed
from riskcore.core.table import codes, numbers
from riskcore.io.roles import match_column
from riskcore.protect.columns import labels_of
from riskcore.protect.cost import Analysis, Answer
from riskcore.protect.release import Release
from riskcore.protect.source import Source
from riskcore.usefulness.answers import compared, share_left
from riskcore.usefulness.tally import Tally

FULLY_TELLING = math.log(30)
NAMED = 4  # how many times as much the first of the named columns counts, and how many times less the others


@cached
def _entropy(source: Source[Any], name: str, rule: Coarsening | None) -> float:
    sizes = np.bincount(codes(labels_of(source, name, rule).array) + 1)  # a missing label is one more value
    return float(entr(sizes / len(source.table)).sum())


def other_columns(source: Source[Any]) -> list[str]:
    """Return the columns that could be published, beside the place and the time."""
    layout = source.parts[0].layout
    timed = source.kind.attributes(source).select_dtypes(float).columns
    names = [name for role in ("attribute", "vehicle", "sensitive", "publish") for name in layout.all(role)]
    return [name for name in names if name not in timed]


def _published(release: Release[Any], source: Source[Any]) -> list[str]:
    shown = release.published_columns(source.parts[0])
    return [name for name in other_columns(source) if name in shown]


def worth(source: Source[Any], name: str, analysis: Analysis) -> float:
    """Return how much a column counts: by what it tells, and far more if the reviewer has named it.

    One that is nearly all blank or all alike is worth nearly nothing. Past a few dozen values, more add nothing.
    """
    tells = min(_entropy(source, name, None), FULLY_TELLING)
    named = [match_column(column, [name]) is not None for column in analysis.columns]
    return tells * NAMED / (1 + named.index(True)) if any(named) else tells * (1 / NAMED if named else 1)


def columns_kept(release: Release[Any], analysis: Analysis) -> Iterator[Answer]:
    """Yield how much of the other columns is published: of each one's worth, the share of its entropy that is left."""
    source = release.source.original
    names = [name for name in other_columns(source) if _entropy(source, name, None)]
    if not names:
        return
    kept = [name for name in _published(release, source) if name in names]

    def left(name: str) -> float:
        coarser = min(_entropy(source, name, release.coarsening(name)), FULLY_TELLING)
        return coarser / min(_entropy(source, name, None), FULLY_TELLING) * (1 - release.share_blanked(name))

    sentence = f"{len(kept)} of the {counted(len(names), 'other column')} are published"
    if coarse := list(filter(release.coarsening, kept)):
        sentence += f", with {listed(coarse, 4)} made coarser"
    whole = sum(worth(source, name, analysis) for name in names)
    score = sum(worth(source, name, analysis) * left(name) for name in kept) / whole * release.cost.kept
    yield share_left("columns", score, f"{sentence}.", f"{len(kept)} of {len(names)}")


def chosen_column(release: Release[Any], analysis: Analysis, true: Tally, shown: Tally) -> Iterator[Answer]:
    """Yield how well the column that the reviewer chose can be summed up by area."""
    source = release.source.original
    name = match_column(analysis.column or "", other_columns(source))
    if not name or np.isnan(numbers(labels_of(source, name, None))).all():
        return

    def per_area(cells: Array, area: Array) -> Array:
        figures = pd.Series(cells).groupby(area).agg("sum" if analysis.statistic == "total" else "median")
        return np.asarray(figures.reindex(range(len(true.areas))).fillna(0))

    weight = 1 if analysis.statistic == "total" else true.by_area  # a quiet area's median counts for less
    before = per_area(numbers(labels_of(source, name, None)), true.area) * weight
    after = None
    if name in _published(release, source) and not release.totals:
        published = numbers(labels_of(source, name, release.coarsening(name)))[release.rows]
        after = per_area(published, shown.area) * weight
    what = f"{analysis.statistic.capitalize()}s of {name} per {true.areas.noun}"
    amounts = numbers(labels_of(source, name, None))
    even = np.full(len(before), before.mean()) if analysis.statistic == "total" else np.nanmedian(amounts) * weight
    yield compared("value", what, true.areas.plural, before, after, true.by_area, even=even)
