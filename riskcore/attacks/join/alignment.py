"""Make the finer of two tables as coarse as the other, so that an exact value fits the band or day that holds it."""

from dataclasses import replace

import numpy as np
import pandas as pd

from riskcore.core.clock import DAY_S, on_local_clock
from riskcore.core.stats import Array, drift
from riskcore.io.times import window_shown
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
    mine, theirs = records.attributes.copy(), targets.attributes.copy()
    nearby = _inside(targets, records)
    for name in mine.columns.intersection(theirs.columns):
        if records.is_time(name) and targets.is_time(name):
            mine[name], theirs[name] = _aligned_times(records, targets, name, 60 * window_min)
        elif labels_too:
            one, other = _as_labels(records, name), _as_labels(targets, name)
            if other[nearby].nunique() < one.nunique():  # the coarser of the two goes first
                one = _fitted(one, other[nearby], one)
                other = _fitted(other, one, other[nearby])
            else:
                other = _fitted(other, one, other[nearby])
                one = _fitted(one, other[nearby], one)
            mine[name], theirs[name] = one, other
    return replace(records, attributes=mine), replace(targets, attributes=theirs)


def _inside(targets: Points, records: Points) -> Array:
    """People in other towns have other postcodes, and say nothing of how this release writes its own."""
    at, there = targets.positions.xyz, records.positions.xyz
    inside = ((at >= there.min(axis=0) - 1) & (at <= there.max(axis=0) + 1)).all(axis=1)
    return np.asarray(inside if inside.any() else ~inside)


def _aligned_times(records: Points, targets: Points, name: str, stated_s: int) -> list[Array]:
    """Floor both to the wider of the windows that they show, whatever was stated."""
    tables = records, targets
    times = [table.attributes[name].to_numpy() for table in tables]
    local = [on_local_clock(its, table.zone_of(name)) for its, table in zip(times, tables, strict=True)]
    if (name in records.clocks) != (name in targets.clocks):
        times = [seconds % DAY_S for seconds in local]
    elif name not in records.clocks and not all((seconds % DAY_S > 0).any() for seconds in local):
        times = [seconds // DAY_S * DAY_S for seconds in local]  # a date is a whole day, on the local clock
    released, known = window_shown(times[0], stated_s), window_shown(times[1], 1)
    step, origin = known if known[0] > released[0] and not known[0] % released[0] else released
    return [(seconds - origin) // step * step + origin for seconds in times]


def _as_labels(table: Points, name: str) -> pd.Series:
    """A time is written out, so that a year or a month is its prefix."""
    column = table.attributes[name]
    if not table.is_time(name):
        return column
    local = on_local_clock(column.to_numpy(), table.zone_of(name))
    form = "%H:%M" if name in table.clocks else "%Y-%m-%d"
    return pd.Series(pd.to_datetime(local, unit="s").strftime(form), dtype="category")


def _fitted(fine: pd.Series, coarse: pd.Series, compared: pd.Series) -> pd.Series:
    """`fine` in the values of `coarse` that hold its own. How to read `coarse` is judged against `compared`."""
    labels, held = pd.Series(fine.cat.categories, dtype="str"), coarse.value_counts().loc[lambda rows: rows > 0]
    held.index = held.index.astype("str")
    rows = compared.value_counts(sort=False).to_numpy()
    absent = ~labels.str.lstrip("0").isin(held.index.str.lstrip("0"))
    if held.empty or not rows[absent].any():
        return fine
    fitted = _by_band(labels, held.index).where(absent)
    for reading in (_by_prefix, _by_step):
        left = absent & fitted.isna()
        found = reading(labels, held, rows) if rows[left].sum() > rows.sum() / 2 else None
        if found is not None and rows[left & found.notna()].sum() > 0.8 * rows[left].sum():
            fitted = fitted.fillna(found.where(absent))
    fitted = fitted.fillna(_top_coded(labels, held)).fillna(labels)
    return pd.Series(pd.Categorical(fitted).take(fine.cat.codes.to_numpy(), allow_fill=True), fine.index)


def _numbers(labels: pd.Series | pd.Index) -> Array:
    return np.asarray(pd.to_numeric(pd.Series(labels), errors="coerce").to_numpy(float, na_value=np.nan))


def _by_band(labels: pd.Series, held: pd.Index) -> pd.Series:
    """Where two bands share an end, it belongs to the higher, unless their brackets say otherwise."""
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
    """`021`, `021**` and `sw1` stand for the codes that begin so. Words don't: `m` may not be `married`."""
    stems = pd.Series(held.index, held.index.str.replace(r"(?:[* ]|(?<=\d)x)+$", "", regex=True))
    stems = stems[(stems.str.contains(r"[\d*]")) & ~stems.index.duplicated()]
    found = pd.Series(None, labels.index, "str")
    for size in sorted(set(stems.index.str.len()), reverse=True):
        found = found.fillna(labels.str[:size].map(stems).astype("str"))
    return found


def _by_step(labels: pd.Series, held: pd.Series, rows: Array) -> pd.Series | None:
    """Numbers rounded down, to the nearest or up: whichever makes the two tables' histograms most alike."""
    steps = pd.Series(held.index, _numbers(held.index)).loc[lambda names: names.index.notna()].sort_index()
    ends, numbers = steps.index.to_numpy(), _numbers(labels)
    if len(ends) < 2 or 2 * len(ends) > np.count_nonzero(rows):
        return None
    if held.mean() < OFTEN and not (len(ends) >= 10 and np.gcd.reduce(np.diff(ends).astype(np.int64)) >= 5):
        return None
    readings = [
        np.searchsorted(ends[1:], numbers, "right"),
        np.searchsorted((ends[1:] + ends[:-1]) / 2, numbers, "right"),
    ]
    readings.append(np.searchsorted(ends[:-1], numbers))
    seen = np.repeat(np.arange(len(ends)), held[steps].to_numpy())
    best = min(readings, key=lambda step: drift(np.repeat(step, rows), seen))
    gap = 2 * np.diff(ends).max()
    return pd.Series(steps.to_numpy()[best], dtype="str").where((numbers > ends[0] - gap) & (numbers < ends[-1] + gap))


def _top_coded(labels: pd.Series, held: pd.Series) -> pd.Series:
    """A highest value that far more rows share than those below it stands for all above it too."""
    rows = pd.Series(held.to_numpy(), _numbers(held.index)).dropna().loc[lambda rows: rows.index.notna()].sort_index()
    piled = len(rows) > 5 and rows.iloc[-1] > 2 * rows.iloc[-4:-1].mean() + 5
    top = held.index[_numbers(held.index) == rows.index[-1]][0] if piled else None
    return pd.Series(top, labels.index, "str").where(_numbers(labels) > (rows.index[-1] if piled else np.inf))
