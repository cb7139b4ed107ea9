"""Mask positions, cloak times and coarsen attributes."""

import numpy as np
import pandas as pd

from riskcore.core.clock import TimeZone, on_local_clock
from riskcore.core.errors import InputError
from riskcore.core.geo import Positions
from riskcore.core.masks import MASKS
from riskcore.core.settings import Blur, Coarsening
from riskcore.core.stats import Array
from riskcore.io.roles import match_column

DATE_PREFIXES = {"year": 4, "month": 7}  # the characters of an ISO date that give each
_BAND = r"^(?P<low>-?\d+) to (?P<under><?)(?P<high>-?\d+)$"


def mask(positions: Positions, blur: Blur, rng: np.random.Generator, stretch: Array | None = None) -> Positions:
    """Return the positions, each moved by the mask, or `stretch` times as far.

    One seed gives the same offsets at any radius, only scaled, so that curves move smoothly under a slider.
    """
    moved = MASKS[blur.mask].move(positions, blur.radius_m, rng) if blur.radius_m else positions
    if stretch is None:
        return moved
    east_m, north_m = moved.offset_m(positions)
    return positions.moved(stretch * east_m, stretch * north_m)


def cloak(seconds: Array, window_min: int, timezone: TimeZone) -> Array:
    """Return the start of each instant's window. Those count from 1970 on the local clock, so that a day is a date."""
    if not window_min:
        return seconds
    local_s = on_local_clock(seconds, timezone)
    elapsed_s = local_s % (60 * window_min)
    start_s = seconds - elapsed_s
    clocks_moved_s = local_s - elapsed_s - on_local_clock(start_s, timezone)
    return np.asarray(start_s + clocks_moved_s)


def coarsened_attributes(
    attributes: pd.DataFrame, rules: tuple[Coarsening, ...], like: pd.DataFrame | None = None
) -> pd.DataFrame:
    """Apply each rule to its column. Bands take the labels that they have in `like`."""
    attributes = attributes.copy(deep=False)
    for rule in rules:
        if column := match_column(rule.column, attributes.columns):
            model = None if like is None else like.get(column)
            attributes[column] = coarsened(attributes[column], rule, model)
    return attributes


def coarsened(column: pd.Series, how: Coarsening, like: pd.Series | None = None) -> pd.Categorical:
    """Return a column's values as bands or prefixes, or all missing if the rule withholds it."""
    if how.size == 0:
        return pd.Categorical.from_codes(np.full(len(column), -1, np.int8), pd.Index([], dtype="str"))
    if pd.api.types.is_float_dtype(column):
        raise InputError(
            f"'{how.column}' is a time. Coarsen it with the cloak window, or cut a date to its year or month."
        )
    names = pd.Series(column.cat.categories, dtype="str")
    coarse = names.str[: how.size].str.strip() if how.rule == "prefix" else _bands(names, how, like)
    return pd.Categorical(coarse).take(column.cat.codes.to_numpy(), allow_fill=True)


def _bands(names: pd.Series, how: Coarsening, like: pd.Series | None) -> pd.Series:
    """Label each number's band: `0 to 4` in a column of whole numbers, and `0 to <5` in one with decimals.

    A band that is already labelled in either way counts as that band. Other text is left as it is.
    """
    numbers = pd.to_numeric(names, errors="coerce").astype(float)
    numbers = numbers.where(np.isfinite(numbers))
    ends = names.str.extract(_BAND)
    if len(names) and numbers.isna().all() and ends["low"].isna().all():
        raise InputError(f"'{how.column}' holds no numbers to put in bands. Cut it to a prefix, or withhold it.")
    width = ends["high"].astype(float) - ends["low"].astype(float) + (ends["under"] != "<")
    low = (numbers // how.size * how.size).fillna(ends["low"].astype(float).where(width == how.size))
    if _has_decimals(names if like is None else pd.Series(like.dropna().unique(), dtype="str")):
        bands = [f"{start:.0f} to <{start + how.size:.0f}" for start in low]
    else:
        bands = [f"{start:.0f} to {start + how.size - 1:.0f}" for start in low]
    return names.where(low.isna(), pd.Series(bands, dtype="str"))


def _has_decimals(names: pd.Series) -> bool:
    """Return whether any of these values is a number that is not whole, or a band of such numbers."""
    numbers = pd.to_numeric(names, errors="coerce").astype(float)
    return bool((numbers[np.isfinite(numbers)] % 1 != 0).any() or names.str.contains(" to <", regex=False).any())
