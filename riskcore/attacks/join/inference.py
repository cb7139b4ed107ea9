"""A sensitive value that the candidates give away, though nobody is picked out."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd

from riskcore.attacks.join.tables import JoinTables
from riskcore.core.stats import Array, share
from riskcore.core.table import numbers
from riskcore.kinds.points.table import Points

NEARLY_ALL = 0.9
HALF = 0.5
TIMES_USUAL = 5
FEWEST_HOLDERS = 30
BANDS = 10
SECRET = "\0secret"  # a heading that no file has
BLANK = "\0blank"  # a value that no file has


@dataclass(frozen=True)
class Secret:
    """One sensitive value or, where `value` is None, the rare ones together."""

    value: str | None
    holders: int
    given_away: int

    @property
    def inferred(self) -> float:
        return share(self.given_away, self.holders)


def secrets_of(join: JoinTables) -> list[Secret]:
    """Return each value with how many of its holders are given away, the commonest first and the rare ones last.

    The join's targets must have their own values. A holder with no candidate tells nothing, and is left out.
    """
    published, held = _banded(join.records, join.targets)
    usual = held.map(published.value_counts(normalize=True)).to_numpy(float, na_value=0)
    stated = pd.Series(np.where(published == BLANK, BLANK, "stated"))
    sharing = _matching(join, published, held)
    stating = _matching(join, stated, pd.Series("stated", held.index))
    everyone = np.array([counts.candidates for counts in join.counts_by_file(join.known)])
    weight = sharing / np.maximum(everyone, 1)
    # Blanks can't dilute a value for long: it is given away if it holds half of all, and nearly all that is stated.
    telling = (sharing >= NEARLY_ALL * stating) | (weight >= TIMES_USUAL * usual[:, None])
    given_away = ((weight >= HALF) & telling).any(axis=(0, 2))
    tried = (held != BLANK).to_numpy() & everyone.any(axis=(0, 2))
    counted = pd.Series(given_away[tried]).groupby(held[tried].to_numpy()).agg(["size", "sum"])
    counted = counted.sort_values("size", ascending=False, kind="stable")
    is_rare = counted["size"] < FEWEST_HOLDERS
    secrets = [Secret(value, int(holders), int(exposed)) for value, holders, exposed in counted[~is_rare].itertuples()]
    rare = counted[is_rare & ~counted.index.isin(harmless_values(join))]
    if len(rare):
        secrets.append(Secret(None, int(rare["size"].sum()), int(rare["sum"].sum())))
    return secrets


def harmless_values(join: JoinTables) -> set[str]:
    """Return the values that the reviewer has named harmless, folded as the column's own are."""
    named = (key.partition("=") for key in join.confirmed)
    return {value.strip().casefold() for kind, _, value in named if kind == "harmless"}


def _banded(records: Points, targets: Points) -> tuple[pd.Series, pd.Series]:
    """Return both tables' sensitive values as text. Numbers of many values are put in bands of a tenth each."""
    published = pd.Series(records.sensitive)
    held = pd.Series(targets.sensitive)
    amounts = numbers(held)
    if held.nunique() <= BANDS or np.isfinite(amounts).sum() < NEARLY_ALL * held.notna().sum():
        return published.astype("str").fillna(BLANK), held.astype("str").fillna(BLANK)
    lows = np.unique(np.nanquantile(amounts, np.arange(BANDS) / BANDS, method="lower"))
    names = np.array([*(f"{low:.15g} to {high:.15g}" for low, high in pairwise(lows)), f"{lows[-1]:.15g} or more"])

    def in_bands(column: pd.Series) -> pd.Series:
        amount = numbers(column)
        band = names[(np.searchsorted(lows, amount, "right") - 1).clip(0)]
        return column.astype("str").fillna(BLANK).mask(np.isfinite(amount), band)

    return in_bands(published), in_bands(held)


def _matching(join: JoinTables, of_records: pd.Series, of_targets: pd.Series) -> Array:
    """Return, by file, target and step, how many candidates also have the target's value in these columns."""
    records, targets = (
        replace(table, sensitive=None, attributes=table.attributes.assign(**{SECRET: pd.Categorical(column)}))
        for table, column in ((join.records, of_records), (join.targets, of_targets))
    )
    return np.array(
        [counts.candidates[:, 1:] for counts in join.counts_by_file([SECRET, *join.known], records, targets)]
    )
