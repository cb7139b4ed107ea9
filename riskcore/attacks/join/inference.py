"""A sensitive value that the candidates give away, though nobody is picked out."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd

from riskcore.attacks.join.guessing import BestGuess
from riskcore.attacks.join.tables import JoinTables
from riskcore.core.secrets import BANDS, FEWEST_HOLDERS, HALF, NEARLY_ALL, TIMES_USUAL, lower_ends, named_harmless
from riskcore.core.stats import Array, share
from riskcore.core.table import numbers
from riskcore.kinds.points.table import Points

SECRET = "\0secret"  # a heading that no file has
BLANK = "\0blank"  # a value that no file has


@dataclass(frozen=True)
class Secret:
    """One sensitive value or, where `value` is None, the rare ones together.

    `if_held_out` counts the holders who would be given away even if they were not in the release, by their neighbours.
    """

    value: str | None
    holders: int
    given_away: int
    if_held_out: int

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
    by_file = join.counts_by_file(join.known)
    everyone = np.array([counts.candidates for counts in by_file])
    own = np.array([counts.own for counts in by_file])
    given_away = _tells(sharing, stating, everyone, usual[:, None]).any(axis=(0, 2))
    if_held_out = _tells(sharing - own, stating - own, everyone - own, usual[:, None]).any(axis=(0, 2))
    for best in join.best_guesses:
        given_away |= _tells(*_weighed(best, published, held), usual)

    tried = (held != BLANK).to_numpy() & everyone.any(axis=(0, 2))
    marks = pd.DataFrame({"holders": 1, "given_away": given_away, "if_held_out": if_held_out})
    counted = marks[tried].groupby(held[tried].to_numpy()).sum()
    counted = counted.sort_values("holders", ascending=False, kind="stable")
    is_rare = counted["holders"] < FEWEST_HOLDERS
    secrets = [Secret(value, *map(int, sums)) for value, *sums in counted[~is_rare].itertuples()]
    rare = counted[is_rare & ~counted.index.isin(harmless_values(join))]
    if len(rare):
        secrets.append(Secret(None, *map(int, rare.sum())))
    return secrets


def _tells(sharing: Array, stating: Array, everyone: Array, usual: Array) -> Array:
    """Return whether the candidates give a target's value away.

    The arrays weigh the candidates that share it, those that state any value, and all. Blanks can't dilute a value for
    long: it is given away if it holds half of all, and nearly all that is stated or many times its `usual` share.
    """
    weight = sharing / np.where(everyone > 0, everyone, 1)
    return np.asarray((weight >= HALF) & ((sharing >= NEARLY_ALL * stating) | (weight >= TIMES_USUAL * usual)))


def _weighed(best: BestGuess, published: pd.Series, held: pd.Series) -> tuple[Array, Array, Array]:
    """Return what `_tells` takes, with each candidate weighed by its chance of being the target's own record."""
    value, names = pd.factorize(pd.concat([published, held]))
    of_record = value[: len(published)][best.record]
    of_target = value[len(published) :][best.target]
    is_stated = (names != BLANK)[of_record]
    sharing = np.bincount(best.target, best.chance * (of_record == of_target), len(held))
    stating = np.bincount(best.target, best.chance * is_stated, len(held))
    return sharing, stating, np.bincount(best.target, best.chance, len(held))


def harmless_values(join: JoinTables) -> set[str]:
    """Return the values that the reviewer has named harmless, folded as the column's own are."""
    return named_harmless(join.confirmed)


def _banded(records: Points, targets: Points) -> tuple[pd.Series, pd.Series]:
    """Return both tables' sensitive values as text. Numbers of many values are put in bands of a tenth each."""
    published = pd.Series(records.sensitive)
    held = pd.Series(targets.sensitive)
    amounts = numbers(held)
    if held.nunique() <= BANDS or np.isfinite(amounts).sum() < NEARLY_ALL * held.notna().sum():
        return published.astype("str").fillna(BLANK), held.astype("str").fillna(BLANK)
    lows = lower_ends(amounts)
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
