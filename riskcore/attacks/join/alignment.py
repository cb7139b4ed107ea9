"""Make the finer of two tables as coarse as the other, so that an exact value fits the band or day that holds it."""

from dataclasses import replace

import numpy as np
import pandas as pd

from riskcore.attacks.join.windows import in_one_window
from riskcore.core.clock import on_local_clock
from riskcore.core.stats import Array, drift
from riskcore.kinds.points.table import Points

NUMBER = r"(-?\d+(?:\.\d+)?)"
BANDS = (  # each gives the lowest and the highest value
    rf"^[\[(]?{NUMBER} ?(?:-|–|to|,) ?<?{NUMBER}[\])]?(?: ?[a-z]+)?$",
    rf"^(?:>=?|≥|over|above) ?{NUMBER}()$",
    rf"^{NUMBER} ?(?:\+|or more|or older|and over|and above|plus)()(?: ?[a-z]+)?$",
    rf"^()(?:<=?|≤|under|below|up to) ?{NUMBER}$",
)
OFTEN = 5  # a value that stands for a band is shared by this many rows, on average


def aligned(records: Points, targets: Points, window_min: int, labels_too: bool) -> tuple[Points, Points]:
    """Return both tables with their times, and their labels if `labels_too`, equally coarse."""
    shared = records.attributes.columns.intersection(targets.attributes.columns)
    times = [name for name in shared if records.is_time(name) and targets.is_time(name)]
    labels = [name for name in shared if name not in times]
    nearby = _inside(targets, records)
    for name in labels if labels_too else ():
        published = _as_labels(records, name)
        known = _as_labels(targets, name)
        if known[nearby].nunique() < published.nunique():  # the coarser of the two goes first
            published = _fitted(published, known[nearby], published)
            known = _fitted(known, published, known[nearby])
        else:
            known = _fitted(known, published, known[nearby])
            published = _fitted(published, known[nearby], published)
        records, targets = _with(records, name, published), _with(targets, name, known)
    for name in times:
        published_s, known_s = in_one_window(records, targets, name, window_min, labels)
        records, targets = _with(records, name, published_s), _with(targets, name, known_s)
    return records, targets


def _with(table: Points, name: str, values: pd.Series | Array) -> Points:
    attributes = table.attributes.copy(deep=False)
    attributes[name] = values
    return replace(table, attributes=attributes)


def _inside(targets: Points, records: Points) -> Array:
    """Return whether each target lies within the records' bounds. If none does, all count.

    People in other towns have other postcodes, and say nothing of how this release writes its own.
    """
    target_xyz = targets.positions.xyz
    record_xyz = records.positions.xyz
    inside = ((target_xyz >= record_xyz.min(axis=0) - 1) & (target_xyz <= record_xyz.max(axis=0) + 1)).all(axis=1)
    return np.asarray(inside if inside.any() else ~inside)


def _as_labels(table: Points, name: str) -> pd.Series:
    """Return an attribute as labels. A time is written out, so that a year or a month is its prefix."""
    column = table.attributes[name]
    if not table.is_time(name):
        return column
    local = on_local_clock(column.to_numpy(), table.timezone_of(name))
    form = "%H:%M" if name in table.clocks else "%Y-%m-%d"
    return pd.Series(pd.to_datetime(local, unit="s").strftime(form), dtype="category")


def _fitted(fine: pd.Series, coarse: pd.Series, compared: pd.Series) -> pd.Series:
    """Return `fine` in the values of `coarse` that hold its own. How to read `coarse` is judged against `compared`."""
    labels = pd.Series(fine.cat.categories, dtype="str")
    held = coarse.value_counts().loc[lambda rows: rows > 0]
    held.index = held.index.astype("str")
    rows = compared.value_counts(sort=False).to_numpy()
    absent = ~labels.str.lstrip("0").isin(held.index.str.lstrip("0"))
    if held.empty or not rows[absent].any():
        return fine
    fitted = _by_band(labels, held.index).where(absent)
    for reading in (_by_prefix, _by_step):
        unfitted = absent & fitted.isna()
        if rows[unfitted].sum() <= rows.sum() / 2:
            continue
        read = reading(labels, held, rows)
        if read is not None and rows[unfitted & read.notna()].sum() > 0.8 * rows[unfitted].sum():
            fitted = fitted.fillna(read.where(absent))
    fitted = fitted.fillna(_top_coded(labels, held)).fillna(labels)
    return pd.Series(pd.Categorical(fitted).take(fine.cat.codes.to_numpy(), allow_fill=True), fine.index)


def _numbers(labels: pd.Series | pd.Index) -> Array:
    return np.asarray(pd.to_numeric(pd.Series(labels), errors="coerce").to_numpy(float, na_value=np.nan))


def _by_band(labels: pd.Series, held: pd.Index) -> pd.Series:
    """Return the band that holds each label, if any does.

    Where two bands share an end, it belongs to the higher, unless their brackets say otherwise.
    """
    ends = pd.concat([held.to_series().str.extract(form).dropna() for form in BANDS]).apply(
        pd.to_numeric, errors="coerce"
    )
    ends = ends.fillna({0: -np.inf, 1: np.inf}).sort_values(0)
    if ends.empty:
        return pd.Series(None, labels.index, "str")
    low = ends[0].to_numpy() + np.where(ends.index.str.match(r"\(|>[^=]|over|above"), 1e-9, 0)
    numbers = _numbers(labels)
    band = np.searchsorted(low, numbers, "right") - 1
    return pd.Series(ends.index[band], dtype="str").where((band >= 0) & (numbers < ends[1].to_numpy()[band] + 1))


def _by_prefix(labels: pd.Series, held: pd.Series, rows: Array) -> pd.Series:
    """Return the longest prefix that stands for each label, if any does.

    `021`, `021**` and `sw1` stand for the codes that begin so. Words don't: `m` may not be `married`.
    """
    stems = pd.Series(held.index, held.index.str.replace(r"(?:[* ]|(?<=\d)x)+$", "", regex=True))
    stems = stems[(stems.str.contains(r"[\d*]")) & ~stems.index.duplicated()]
    prefixes = pd.Series(None, labels.index, "str")
    for size in sorted(set(stems.index.str.len()), reverse=True):
        prefixes = prefixes.fillna(labels.str[:size].map(stems).astype("str"))
    return prefixes


def _by_step(labels: pd.Series, held: pd.Series, rows: Array) -> pd.Series | None:
    """Return the numbers rounded down, to the nearest or up: whichever makes the two histograms most alike."""
    steps = pd.Series(held.index, _numbers(held.index)).loc[lambda names: names.index.notna()].sort_index()
    ends = steps.index.to_numpy()
    numbers = _numbers(labels)
    if len(ends) < 2 or 2 * len(ends) > np.count_nonzero(rows):
        return None
    if held.mean() < OFTEN and not (len(ends) >= 10 and np.gcd.reduce(np.diff(ends).astype(np.int64)) >= 5):
        return None
    rounded_down = np.searchsorted(ends[1:], numbers, "right")
    to_nearest = np.searchsorted((ends[1:] + ends[:-1]) / 2, numbers, "right")
    rounded_up = np.searchsorted(ends[:-1], numbers)
    seen = np.repeat(np.arange(len(ends)), held[steps].to_numpy())
    best = min(rounded_down, to_nearest, rounded_up, key=lambda step: drift(np.repeat(step, rows), seen))
    gap = 2 * np.diff(ends).max()
    return pd.Series(steps.to_numpy()[best], dtype="str").where((numbers > ends[0] - gap) & (numbers < ends[-1] + gap))


def _top_coded(labels: pd.Series, held: pd.Series) -> pd.Series:
    """Return the top code for each label that lies above it.

    A highest value that far more rows share than those below it stands for all above it too.
    """
    rows = pd.Series(held.to_numpy(), _numbers(held.index)).dropna().loc[lambda rows: rows.index.notna()].sort_index()
    piled = len(rows) > 5 and rows.iloc[-1] > 2 * rows.iloc[-4:-1].mean() + 5
    if not piled:
        return pd.Series(None, labels.index, "str")
    top = held.index[_numbers(held.index) == rows.index[-1]][0]
    return pd.Series(top, labels.index, "str").where(_numbers(labels) > rows.index[-1])
