"""The true trips that a witness saw, and how coarse the published ones really are."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from riskcore.attacks.masking import SMALLER, rounding_m, unit_offsets
from riskcore.attacks.outcome import Knowledge
from riskcore.attacks.trips.lineup import Lineup
from riskcore.core.cache import cached
from riskcore.core.geo import Positions
from riskcore.core.masks import MASKS
from riskcore.core.settings import Blur
from riskcore.core.stats import Array, first_of_each, generator, wilson
from riskcore.core.table import numbers
from riskcore.io.roles import match_column
from riskcore.io.times import window_shown
from riskcore.kinds.trips.release import TripRelease
from riskcore.kinds.trips.table import Trips
from riskcore.protect.blur import mask
from riskcore.protect.placing import like
from riskcore.protect.source import Source

GEOCODING_M = 25
PROBES = 3000
UNITS_S = (1, 60, 3600)


def lineup_of(release: TripRelease, knowledge: Knowledge) -> Lineup:
    """A finished file's stated mask and window are claims, so they are tested."""
    source, records, blur, origin = release.source, release.table, release.blur, knowledge.origin
    given, own = knowledge.side_table("true_trips"), None
    as_found = source.finished and release.controls.k == 1
    window_s = real_windows_s(records, blur.window_min) if as_found or records.window_s is None else records.window_s
    rounded_m = _rounding_m(source) if source.finished else 0
    on_spots = records.positions is not None and _on_spots(source, blur, rounded_m)
    if given is not None:
        targets = _supplied(source, given)
    else:
        true = origin or source
        targets = _invented(true, blur, not on_spots, knowledge.seed) if true.finished else true.table
        if origin is None:
            own = np.full(len(targets), -1)
            own[release.rows] = np.arange(len(records))
    reach_m = blur.reach_m + rounded_m + (GEOCODING_M if given is not None else 0)
    lineup = Lineup(source, records, targets, window_s, reach_m, own)
    lineup = _snapped(lineup) if on_spots and len(records) else lineup
    return _as_it_really_is(lineup) if given is not None and len(records) else lineup


def real_windows_s(trips: Trips, stated_min: int) -> Array:
    """The windows that the times show. A row that states its own is believed only if they are no finer."""
    stated = np.full(len(trips), 60 * stated_min) if trips.window_s is None else trips.window_s
    real = stated.copy()
    for width_s in pd.unique(stated):
        rows = stated == width_s
        shown_s = window_shown(np.concatenate([end.time[rows] for end in trips.ends]), width_s)[0]
        real[rows] = min(width_s, shown_s) if trips.window_s is not None and width_s else shown_s
    return real


@cached
def _supplied(source: Source[Any], given: Trips) -> Trips:
    """In the release's zones, and under its spelling of the headings."""
    spelt = {name: match_column(name, source.table.attributes.columns) or name for name in given.attributes.columns}
    return like(_dated(replace(given, attributes=given.attributes.rename(columns=spelt))), source)


def _dated(trips: Trips) -> Trips:
    """A trip with no end time lasts as long as one of the others."""
    lasted_s = trips.end.time - trips.start.time
    usual_s = np.resize(np.append(lasted_s[~np.isnan(lasted_s)], 0), len(trips))
    return replace(
        trips, end=replace(trips.end, time=trips.start.time + np.where(np.isnan(lasted_s), usual_s, lasted_s))
    )


@cached
def _invented(source: Source[Trips], blur: Blur, moved: bool, seed: int) -> Trips:
    """With no truth at hand, each published trip gets one that it could have come from."""
    trips, rng = source.table, generator(seed, 12)
    window_s = real_windows_s(trips, blur.window_min)
    first, last = (end.time + rng.random(len(trips)) * (window_s - 1).clip(0) for end in _dated(trips).ends)
    if (stated := _stated_durations_s(trips, window_s, rng)) is not None:
        earliest = np.fmax(trips.start.time, trips.end.time - stated)
        latest = np.fmin(trips.start.time, trips.end.time - stated) + window_s - 1
        fits, start = (earliest <= latest) & (stated >= 0), earliest + rng.random(len(trips)) * (latest - earliest)
        first, last = np.where(fits, start, first), np.where(fits, start + stated, last)
    start, end = (
        replace(
            one,
            time=np.floor(time),
            positions=one.positions and (mask(one.positions, blur, rng) if moved else one.positions),
        )
        for one, time in zip(trips.ends, (np.minimum(first, last), np.maximum(first, last)), strict=True)
    )
    return replace(trips, start=start, end=end)


def _stated_durations_s(trips: Trips, window_s: Array, rng: np.random.Generator) -> Array | None:
    """From a column that, in seconds, minutes or hours, agrees with the windows and rises with them."""
    between_s = trips.end.time - trips.start.time
    for value in map(numbers, (column for _, column in trips.attributes.items())):
        if not pd.Series(value).corr(pd.Series(between_s), "spearman") > 0.3:
            continue
        step = 1 if (value == np.round(value))[~np.isnan(value)].all() else 0
        for unit_s in UNITS_S:
            off_s = (value * unit_s - between_s)[np.isfinite(value + between_s)]
            if (
                np.mean(abs(off_s) < window_s.min() + step * unit_s) > 0.9
                and abs(np.median(off_s)) < window_s.min() / 2
            ):
                return np.round(unit_s * (value + step * rng.uniform(-0.5, 0.5, len(value))))
    return None


@cached
def _rounding_m(source: Source[Trips]) -> float:
    """How far rounding the coordinates can have moved a position."""
    at = source.table.positions
    return 0 if at is None else rounding_m(at)


def _on_spots(source: Source[Trips], blur: Blur, rounded_m: float) -> bool:
    """Whether positions are snapped or rounded, or are stations, and not scattered at random."""
    if blur.radius_m and not MASKS[blur.mask].scatter:
        return True
    at = source.table.positions
    if rounded_m > 5 or not source.finished or at is None:
        return bool(rounded_m > 5 and blur.radius_m <= 1.5 * rounded_m)
    return len(pd.unique(at.x + 1j * at.y)) < len(at) / 2


def _snapped(lineup: Lineup) -> Lineup:
    """Each published spot is a zone, and a true position belongs to the nearest."""
    at = Positions.joined([end.positions for end in lineup.records.ends if end.positions])
    spot = pd.factorize(at.x + 1j * at.y)[0]
    tree, names = KDTree(at[first_of_each(spot)].xyz), pd.RangeIndex(spot.max() + 2).astype("str")

    def at_spots(trips: Trips) -> Trips:
        found = (tree.query(end.positions.xyz, distance_upper_bound=lineup.reach_m + 1)[1] for end in trips.ends)  # type: ignore[union-attr]
        start, end = (
            replace(one, zones=pd.Categorical.from_codes(its, names))
            for one, its in zip(trips.ends, found, strict=True)
        )
        return replace(trips, start=start, end=end)

    return replace(lineup, records=at_spots(lineup.records), targets=at_spots(lineup.targets))


def _whole_matches(lineup: Lineup) -> Array:
    return lineup.indexes[0].by_target(lineup.count(0, [lineup.other_end(0)])[0][0])


def radius_from_true_trips_m(lineup: Lineup, blur: Blur) -> float | None:
    """Return the radius that the true trips show, or None if chance matches are too many to tell.

    A mask that is notably smaller than stated leaves 95 % of ends, and so 90 % of trips, within a shorter reach.
    If surely fewer keep a match there, the mask is as wide as stated.
    """
    usual = float(unit_offsets(blur, 0.95))
    shorter_m = SMALLER * usual * blur.radius_m
    if lineup.reach_m < shorter_m:
        return lineup.reach_m / usual
    some = lineup.sampled(PROBES)
    matched = _whole_matches(some) > 0
    if matched.mean() < 0.8 * min(len(lineup.records) / len(lineup.targets), 1):  # they are other trips
        return None
    kept = _whole_matches(replace(some, reach_m=shorter_m))[matched] > 0
    return blur.radius_m if wilson(kept.mean(), len(kept))[1] < 0.9 else None


def _as_it_really_is(lineup: Lineup) -> Lineup:
    """Times may be rounded down, to the nearest or up.

    The search shrinks if nearly all trips keep a match and most have just one, which chance matches never do.
    """
    some = lineup.sampled(PROBES)
    ways: list[Any] = [0, lineup.window_s // 2, (lineup.window_s - 1).clip(0)]
    some = max((replace(some, early_s=way) for way in ways), key=lambda one: np.count_nonzero(_whole_matches(one)))
    matched, lineup = _whole_matches(some) > 0, replace(lineup, early_s=some.early_s)
    while lineup.records.zone_names is None and matched.sum() >= 30 and some.reach_m > 1:
        sizes = _whole_matches(some := replace(some, reach_m=0.85 * some.reach_m))[matched]
        if np.mean(sizes > 0) < 0.9:
            break
        lineup = replace(lineup, reach_m=some.reach_m) if np.mean(sizes == 1) > 0.5 else lineup
    return lineup
