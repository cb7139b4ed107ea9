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
from riskcore.core.clock import clocks_of_windows, on_local_clock, roundings_s
from riskcore.core.geo import Positions
from riskcore.core.masks import GEOCODING_M, MASKS
from riskcore.core.settings import Blur
from riskcore.core.stats import Array, first_of_each, generator, wilson
from riskcore.core.table import numbers
from riskcore.io.roles import match_column
from riskcore.io.times import window_shown
from riskcore.kinds.trips.release import TripRelease
from riskcore.kinds.trips.table import End, Trips
from riskcore.protect.blur import mask
from riskcore.protect.placing import like
from riskcore.protect.source import Source

PROBES = 3000
UNITS_S = (1, 60, 3600)


def lineup_of(release: TripRelease, knowledge: Knowledge) -> Lineup:
    """Return the published trips beside the true ones. A finished file's mask and window are claims, and are tested."""
    source = release.source
    records = release.table
    blur = release.blur
    window_s = records.window_s
    if window_s is None or (source.finished and release.controls.k == 1):
        window_s = _real_windows_s(records, blur.window_min)
    rounded_m = _rounding_m(source) if source.finished else 0
    on_spots = records.positions is not None and _on_spots(source, blur, rounded_m)
    reach_m = blur.reach_m + rounded_m
    supplied = knowledge.side_table("true_trips")
    own = None
    if supplied is not None:
        targets = _supplied(source, supplied)
        reach_m += GEOCODING_M
    else:
        true = knowledge.origin or source
        targets = _invented(true, blur, not on_spots, knowledge.seed) if true.finished else true.table
        if knowledge.origin is None:
            own = np.full(len(targets), -1)
            own[release.rows] = np.arange(len(records))
    lineup = Lineup(source, records, targets, window_s, reach_m, own)
    if len(records) and on_spots:
        lineup = _snapped(lineup)
    if len(records) and supplied is not None:
        lineup = _as_it_really_is(lineup)
    return lineup


def _real_windows_s(trips: Trips, stated_min: int) -> Array:
    """Return the windows that the times show. A row that states its own is believed only if they are no finer."""
    stated_s = np.full(len(trips), 60 * stated_min) if trips.window_s is None else trips.window_s
    real_s = stated_s.copy()
    ends = trips.ends[:1] if trips.by_duration else trips.ends
    clocks = clocks_of_windows(trips.timezone)
    for width_s in pd.unique(stated_s):
        rows = stated_s == width_s
        moments_s = pd.unique(np.concatenate([end.time[rows] for end in ends]))
        shown_s = max(window_shown(on_local_clock(moments_s, clock), width_s)[0] for clock in clocks)
        real_s[rows] = min(width_s, shown_s) if trips.window_s is not None and width_s else shown_s
    return real_s


@cached
def _supplied(source: Source[Any], trips: Trips) -> Trips:
    """Return the user's true trips in the release's zones, and under its spelling of the headings."""
    spelt = {name: match_column(name, source.table.attributes.columns) or name for name in trips.attributes.columns}
    return like(_dated(replace(trips, attributes=trips.attributes.rename(columns=spelt))), source)


def _dated(trips: Trips) -> Trips:
    """Return the trips with every end dated. One that was not lasts as long as one of the others."""
    lasted_s = trips.end.time - trips.start.time
    usual_s = np.resize(np.append(lasted_s[~np.isnan(lasted_s)], 0), len(trips))
    ended = trips.start.time + np.where(np.isnan(lasted_s), usual_s, lasted_s)
    return replace(trips, end=replace(trips.end, time=ended))


@cached
def _invented(source: Source[Trips], blur: Blur, moved: bool, seed: int) -> Trips:
    """Return, for each published trip, one that it could have come from. It serves where no truth is at hand."""
    trips = source.table
    rng = generator(seed, 12)
    window_s = _real_windows_s(trips, blur.window_min)
    started, ended = (end.time + rng.random(len(trips)) * (window_s - 1).clip(0) for end in _dated(trips).ends)
    stated_s = _stated_durations_s(trips, window_s, rng)
    if stated_s is not None:
        earliest = np.fmax(trips.start.time, trips.end.time - stated_s)
        latest = np.fmin(trips.start.time, trips.end.time - stated_s) + window_s - 1
        fits = (earliest <= latest) & (stated_s >= 0)
        started = np.where(fits, earliest + rng.random(len(trips)) * (latest - earliest), started)
        ended = np.where(fits, started + stated_s, ended)

    def invented(end: End, seconds: Array) -> End:
        positions = mask(end.positions, blur, rng) if moved and end.positions else end.positions
        return replace(end, time=np.floor(seconds), positions=positions)

    start = invented(trips.start, np.minimum(started, ended))
    end = invented(trips.end, np.maximum(started, ended))
    return replace(trips, start=start, end=end)


def _stated_durations_s(trips: Trips, window_s: Array, rng: np.random.Generator) -> Array | None:
    """Return the durations in a column that, in seconds, minutes or hours, agrees and rises with the windows."""
    between_s = trips.end.time - trips.start.time
    for _, column in trips.attributes.items():
        value = numbers(column)
        if not pd.DataFrame({"value": value, "between_s": between_s}).corr("spearman").iloc[0, 1] > 0.3:
            continue
        step = 1 if (value == np.round(value))[~np.isnan(value)].all() else 0
        for unit_s in UNITS_S:
            off_s = (value * unit_s - between_s)[np.isfinite(value + between_s)]
            mostly_within = np.mean(abs(off_s) < window_s.min() + step * unit_s) > 0.9
            if mostly_within and abs(np.median(off_s)) < window_s.min() / 2:
                return np.round(unit_s * (value + step * rng.uniform(-0.5, 0.5, len(value))))
    return None


@cached
def _rounding_m(source: Source[Trips]) -> float:
    """Return how far rounding the coordinates can have moved a position."""
    positions = source.table.positions
    return 0 if positions is None else rounding_m(positions)


def _on_spots(source: Source[Trips], blur: Blur, rounded_m: float) -> bool:
    """Return whether positions are snapped or rounded, or are stations, and not scattered at random."""
    if blur.radius_m and not MASKS[blur.mask].scatter:
        return True
    if rounded_m > 5:
        return bool(blur.radius_m <= 1.5 * rounded_m)
    positions = source.table.positions
    if not source.finished or positions is None:
        return False
    return bool(_spots(positions).max() + 1 < len(positions) / 2)


def _spots(positions: Positions) -> Array:
    """Number the distinct positions. As complex numbers, they are hashed in one pass."""
    return pd.factorize(positions.x + 1j * positions.y)[0]


def _snapped(lineup: Lineup) -> Lineup:
    """Return the lineup with each published spot as a zone. A true position belongs to the nearest in reach."""
    published = Positions.joined(list(lineup.records.coordinates))
    spot = _spots(published)
    tree = KDTree(published[first_of_each(spot)].xyz)
    names = pd.RangeIndex(spot.max() + 2).astype("str")  # the last is for no spot

    def at_spot(end: End) -> End:
        assert end.positions is not None
        _, nearest = tree.query(end.positions.xyz, distance_upper_bound=lineup.reach_m + 1)
        return replace(end, zones=pd.Categorical.from_codes(nearest, names))

    def at_spots(trips: Trips) -> Trips:
        return replace(trips, start=at_spot(trips.start), end=at_spot(trips.end))

    return replace(lineup, records=at_spots(lineup.records), targets=at_spots(lineup.targets))


def _whole_matches(lineup: Lineup) -> Array:
    """Count the records that fit each target at both ends."""
    (candidates,), _ = lineup.count(0, [lineup.other_end(0)])
    return lineup.indexes[0].by_target(candidates)


def radius_from_true_trips_m(lineup: Lineup, blur: Blur) -> float | None:
    """Return the radius that the true trips show, or None if chance matches are too many to tell.

    A mask that is notably smaller than stated leaves 95 % of ends, and so 90 % of trips, within a shorter reach.
    If surely fewer keep a match there, the mask is as wide as stated.
    """
    usual = float(unit_offsets(blur, 0.95))
    shorter_m = SMALLER * usual * blur.radius_m
    if lineup.reach_m < shorter_m:
        return lineup.reach_m / usual
    probe = lineup.sampled(PROBES)
    matched = _whole_matches(probe) > 0
    if matched.mean() < 0.8 * min(len(lineup.records) / len(lineup.targets), 1):  # they are other trips
        return None
    kept = _whole_matches(replace(probe, reach_m=shorter_m))[matched] > 0
    return blur.radius_m if wilson(kept.mean(), len(kept))[1] < 0.9 else None


def _as_it_really_is(lineup: Lineup) -> Lineup:
    """Return the lineup with the rounding of times, and the reach, that fit the true trips best.

    Times may be rounded down, to the nearest or up. The reach shrinks if nearly all trips keep a match and most have
    just one, which chance matches never do.
    """
    probe = lineup.sampled(PROBES)
    probes = (replace(probe, early_s=early_s) for early_s in roundings_s(lineup.window_s))
    probe = max(probes, key=lambda probe: np.count_nonzero(_whole_matches(probe)))
    lineup = replace(lineup, early_s=probe.early_s)
    matched = _whole_matches(probe) > 0
    while lineup.records.zone_names is None and matched.sum() >= 30 and probe.reach_m > 1:
        probe = replace(probe, reach_m=0.85 * probe.reach_m)
        candidates = _whole_matches(probe)[matched]
        if np.mean(candidates > 0) < 0.9:
            break
        if np.mean(candidates == 1) > 0.5:
            lineup = replace(lineup, reach_m=probe.reach_m)
    return lineup
