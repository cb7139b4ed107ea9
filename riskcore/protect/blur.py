"""Mask positions, cloak times and coarsen attributes."""

from dataclasses import replace

import numpy as np
import pandas as pd

from riskcore.errors import InputError
from riskcore.geo import Positions
from riskcore.inputs.roles import match_column
from riskcore.masks import MASKS
from riskcore.settings import Blur, Coarsening
from riskcore.stats import Array
from riskcore.tables import Points, Traces


def mask(positions: Positions, blur: Blur, rng: np.random.Generator, stretch: Array | None = None) -> Positions:
    """One seed gives the same offsets at any radius, only scaled, so that curves move smoothly under a slider."""
    moved = MASKS[blur.mask].move(positions, blur.radius_m, rng) if blur.radius_m else positions
    return moved if stretch is None else positions.moved(*(stretch * offset for offset in moved.offset_m(positions)))


def cloak(seconds: Array, window_min: int) -> Array:
    """Windows are counted from 1970 in UTC, so one instant has one window however it was written."""
    width_s = 60 * window_min
    return (np.floor(seconds / width_s) * width_s).astype(seconds.dtype, copy=False) if window_min else seconds


def blur_traces(traces: Traces, blur: Blur, rng: np.random.Generator) -> Traces:
    """Labels have no position to mask, and only those that are times can be cloaked."""
    positions = None if traces.positions is None else mask(traces.positions, blur, rng)
    time = cloak(traces.time, blur.window_min) if traces.window_names is None else traces.time
    return replace(traces, positions=positions, time=time)


def generalise(points: Points, window_min: int, rules: tuple[Coarsening, ...]) -> Points:
    """Cloak the times among the attributes, and coarsen the others. Doing it twice changes nothing."""
    attributes = points.attributes.copy()
    for name in filter(points.is_time, attributes.columns):
        attributes[name] = cloak(attributes[name].to_numpy(), window_min)
    return replace(points, attributes=coarsened_attributes(attributes, rules))


def coarsened_attributes(attributes: pd.DataFrame, rules: tuple[Coarsening, ...]) -> pd.DataFrame:
    attributes = attributes.copy(deep=False)
    for how in rules:
        if column := match_column(how.column, attributes.columns):
            attributes[column] = coarsened(attributes[column], how)
    return attributes


def coarsened(column: pd.Series, how: Coarsening) -> pd.Categorical:
    if how.size == 0:
        return pd.Categorical.from_codes(np.full(len(column), -1, np.int8), pd.Index([], dtype="str"))
    if pd.api.types.is_float_dtype(column):
        raise InputError(f"'{how.column}' is a time. Coarsen it with the cloak window.")
    names = pd.Series(column.cat.categories, dtype="str")
    if how.rule == "prefix":
        coarse = names.str[: how.size].str.strip()
    else:
        low = pd.to_numeric(names, errors="coerce") // how.size * how.size
        if len(names) and not np.isfinite(low).any() and not names.str.fullmatch(r"-?\d+ to -?\d+").any():
            raise InputError(f"'{how.column}' holds no numbers to put in bands. Cut it to a prefix, or withhold it.")
        bands = [f"{start:.0f} to {start + how.size - 1:.0f}" for start in low]
        coarse = names.where(~np.isfinite(low), pd.Series(bands, dtype="str"))
    return pd.Categorical(coarse).take(column.cat.codes.to_numpy(), allow_fill=True)
