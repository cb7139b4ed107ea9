"""Other ways to count candidates, for an adversary who doesn't take the file at its word."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from riskcore.attacks.join.candidates import Candidates, Matcher
from riskcore.attacks.masking import SMALLER, radius_of_grid_m
from riskcore.core.masks import GEOCODING_M, MASKS
from riskcore.core.settings import Blur
from riskcore.core.stats import Array, class_ids, first_of_each
from riskcore.core.table import codes
from riskcore.kinds.points.table import Points

MOST_REPEATS = 10  # more rows than this at the usual spot make it an address or a grid point
MOST_PAIRS = 2_000_000
DENSER = 1.5  # how much closer together matches must lie than the stated mask allows
BLANK_TIME = -1e15
BLANK_LABEL = "\0"
FEWEST_SPOTS = 20


@dataclass(frozen=True, eq=False)
class Strategy:
    """One way of counting, with its result. One that rests on an estimate is not `proven` without the truth."""

    name: str
    counts: Candidates
    records: Points
    reach_m: float
    proven: bool = True


def preferring_agreement(
    records: Points, targets: Points, known: Sequence[str], count: Callable[[Points, Points], Candidates]
) -> Candidates | None:
    """Count the records that really agree or, only where there are none, those with ever more blanks.

    Return None if no record has a blank.
    """
    names = [name for name in known if records.attributes[name].notna().any()]
    blanks = records.attributes[names].isna().sum(axis=1).to_numpy()
    if not blanks.any():
        return None

    def filled(table: Points, rows: Array | bool) -> Points:
        """Return the table with a blank as a value of its own in these rows, so that it matches no other."""
        columns = {}
        for name, column in table.attributes[names].items():
            if table.is_time(name):
                columns[name] = column.mask(column.isna() & rows, BLANK_TIME)
            else:
                columns[name] = column.cat.add_categories(BLANK_LABEL).mask(column.isna() & rows, BLANK_LABEL)
        return replace(table, attributes=table.attributes.assign(**columns))

    best = count(filled(records, True), filled(targets, True))
    for most in sorted({0, 1, 2, blanks.max()} & {0, *blanks}):
        looser = count(filled(records, blanks > most), targets)
        best = best.replaced(best.candidates == 0, looser)
    return best


def random_spots(records: Points, blur: Blur) -> Array | None:
    """Number the records' positions, if some repeat although a random mask never lands twice on one spot."""
    x = records.positions.x
    y = records.positions.y
    if not blur.radius_m or not MASKS[blur.mask].scatter or not len(records):
        return None
    spot = class_ids(x, y)
    rows_at_spot = np.bincount(spot)
    on_a_lattice = min(len(pd.unique(x)), len(pd.unique(y))) < min(
        len(rows_at_spot) / 2, 10 * np.sqrt(len(rows_at_spot))
    )
    none_repeats = len(rows_at_spot) == len(spot)
    if none_repeats or len(rows_at_spot) < FEWEST_SPOTS or on_a_lattice or np.median(rows_at_spot) > MOST_REPEATS:
        return None
    return spot


def one_person_each(records: Points, people: Array) -> Points:
    """Return the records with these numbers as their pseudonyms."""
    return replace(records, pseudonyms=pd.Categorical.from_codes(people, pd.RangeIndex(people.max() + 1)))


def without_repeats(records: Points, blur: Blur) -> Points:
    """Return the records with rows that repeat at a randomly masked spot as one, unless they name different people."""
    spot = random_spots(records, blur) if records.pseudonyms is None else None
    if spot is None:
        return records
    people = class_ids(spot, *(column.factorize()[0] for _, column in records.attributes.items()))
    return one_person_each(records, people) if np.bincount(people).max() <= 100 * MOST_REPEATS else records


def real_reach_m(
    records: Points, targets: Points, attributes: Sequence[str], blur: Blur, truth: Array | None
) -> float | None:
    """Return how far records really lie from their targets, if that is clearly less than the stated mask allows."""
    mask = MASKS[blur.mask]
    reach_m = blur.reach_m + GEOCODING_M
    stated_m = abs(mask.samples[0]) * blur.radius_m if blur.radius_m >= GEOCODING_M else np.full(1, np.inf)
    own_m = np.zeros(0) if truth is None else _own_distances_m(records, targets, truth)
    near_m = own_m[own_m <= reach_m]
    if len(near_m) >= max(30, len(own_m) / 2):
        smaller = (stated_m > np.quantile(near_m, 0.9) / SMALLER).mean() > 0.1
        return float(np.quantile(near_m, 0.99)) + 0.01 if smaller else None
    if mask.scatter or blur.radius_m < GEOCODING_M:
        return _reach_from_matches_m(Matcher(records, targets, attributes, reach_m), reach_m, stated_m)
    corner_m = radius_of_grid_m(records.positions)
    return corner_m if corner_m is not None and corner_m < SMALLER * blur.radius_m else None


def _own_distances_m(records: Points, targets: Points, truth: Array) -> Array:
    """Return the distance from each target to its own record, where it has just one."""
    rows = pd.Series(np.arange(len(records)), codes(records.ids))
    rows = rows[~rows.index.duplicated(keep=False) & (rows.index >= 0)].reindex(truth).to_numpy()
    present = ~np.isnan(rows)
    return targets.positions[present].distance_m(records.positions[rows[present].astype(int)])


def _reach_from_matches_m(matcher: Matcher, reach_m: float, stated_m: Array) -> float | None:
    """Return the distance at which the matches stop, if they lie closer than the stated mask would put them.

    An honest mask puts no more matches near a target than an even spread would, or than its own offsets do.
    """
    sizes = matcher.count(None).candidates[:, -1]
    positions = matcher.targets.positions
    order = np.random.default_rng(0).permutation(first_of_each(class_ids(positions.x, positions.y)))
    matches = matcher.listed(order[np.cumsum(sizes[order]) <= MOST_PAIRS], matcher.steps - 1)
    distance_m = np.sort(matches["distance_m"])
    radii_m = np.geomspace(1, reach_m, 50)
    within, twice_the_area = (np.searchsorted(distance_m, radii_m * wider, "right") for wider in (1, np.sqrt(2)))
    honest = np.maximum((radii_m / reach_m) ** 2, (stated_m[:, None] <= radii_m).mean(axis=0))
    allowed = DENSER * honest * len(distance_m)
    excess = 2 * within - twice_the_area  # over the ring outside, which has the same area
    too_near = (within > allowed + 5 * np.sqrt(allowed) + 10) & (excess > 4 * np.sqrt(twice_the_area))
    if not too_near.any():
        return None
    first_m = radii_m[too_near.argmax()]
    edge = np.where((radii_m >= first_m) & (radii_m <= 3 * first_m), excess / np.sqrt(within + 1), 0)
    return float(radii_m[np.argmax(edge >= 0.99 * edge.max())])  # where the matches stop


def unique_both_ways(strategy: Strategy, targets: Points, known: Sequence[str], unique: Array) -> float:
    """Return the share of the release's people who are one target's only candidate, and fit no other target."""
    matcher = Matcher(strategy.records, targets, known, strategy.reach_m)
    rows = matcher.listed(np.flatnonzero(unique), len(known))["record"].unique()
    if not len(rows):
        return 0
    matched = strategy.records.take(rows)
    others = Matcher(replace(targets, pseudonyms=None, sensitive=None), matched, known, strategy.reach_m).count(None)
    people = strategy.records.people
    named = np.unique(people[rows[others.candidates[:, -1] == 1]])
    return min(len(named), int(unique.sum())) / len(np.unique(people))
