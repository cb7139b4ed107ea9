"""Trips, the slow and obvious way. Tables have x and y in metres and times in seconds."""

import numpy as np
import pandas as pd
import shapely

SIDES = ("start", "end")


def zone_of(x, y, shapes):
    """The smallest of the named shapes that holds the point."""
    holding = [name for name, shape in shapes.items() if shape.intersects(shapely.Point(x, y))]
    return min(holding, key=lambda name: shapes[name].area, default="Outside the zones")


def windows(trips, first_min, k, widen=True):
    """Each trip's window in minutes, or -1. `trips` has start_zone, end_zone, start, end and person."""
    found = pd.Series(-1, trips.index)
    left = trips
    for window in [first_min, *(wider for wider in (60, 240, 1440) if widen and wider > first_min)]:
        stay = left
        while len(stay):
            ended = stay["end" if window == first_min else "start"]
            at_start = stay.groupby([stay["start_zone"], stay["start"] // (60 * window)])["person"].transform("nunique")
            at_end = stay.groupby([stay["end_zone"], ended // (60 * window)])["person"].transform("nunique")
            if (enough := (at_start >= k) & (at_end >= k)).all():
                break
            stay = stay[enough]
        found[stay.index], left = window, left.drop(stay.index)
    return found.to_numpy()


def candidates(published, true, side, radius_m, attributes=()):
    """For each true trip, the rows that fit at each step: place, time, other place, other time, attributes."""
    longest = np.ceil((true["end"] - true["start"]).quantile(0.995))
    sizes = []
    for trip in true.to_dict("records"):
        fits = np.ones(len(published), bool)
        steps = []
        for end in (side, *set(SIDES) - {side}):
            if radius_m is None:
                fits &= published[f"{end}_zone"] == trip[f"{end}_zone"]
            else:
                away_m = np.hypot(published[f"{end}_x"] - trip[f"{end}_x"], published[f"{end}_y"] - trip[f"{end}_y"])
                fits &= away_m <= radius_m + 0.02
            steps.append(fits.sum())
            first = published[end].fillna(published["start"])
            last = first + (60 * published["window_min"]).clip(lower=1) + published[end].isna() * longest
            fits &= (first <= trip[end]) & (trip[end] < last)
            steps.append(fits.sum())
        for name in attributes:
            fits &= published[name] == trip[name]
            steps.append(fits.sum())
        sizes.append(steps)
    return np.array(sizes)


def other_end_given_away(published, true, side, radius_m):
    """The share of masked trips, round trips aside, for which nine in ten candidates have the other end too."""
    sizes = candidates(published, true, side, radius_m)
    went_m = np.hypot(true["end_x"] - true["start_x"], true["end_y"] - true["start_y"])
    return ((sizes[:, 2] >= 0.9 * sizes[:, 1]) & (went_m > radius_m))[sizes[:, 1] > 0].mean()


def fitting(facts, targets, records, rank):
    """Every pair is tried. The records that fit each target, and those of them in the narrowest window."""
    every = []
    finest = []
    for target in range(targets):
        fits = np.all([fact.holds(np.full(records, target), np.arange(records)) for fact in facts], axis=0)
        every.append(fits.sum())
        finest.append((rank[fits] == rank[fits].min()).sum() if fits.any() else 0)
    return every, finest


def smallest_class(exported):
    """From the bytes of a file in zones. A row with no end time is counted at its end by its start's window."""
    rows = pd.read_csv(exported, dtype="str")
    ended = rows["end_time"].fillna("started " + rows["start_time"])
    at_start = rows.groupby(["start_zone", "start_time", "window_min"]).size()
    return min(at_start.min(), rows.groupby(["end_zone", ended, "window_min"]).size().min())
