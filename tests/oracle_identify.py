"""Singling out, one person and one pseudonym at a time. Tables have `subject`, `person`, `x`, `y` and `second`."""

import math
from collections import Counter, defaultdict

import numpy as np
from scipy.optimize import linear_sum_assignment


def singled_out(published, person, known, radius_m, window_s):
    """Return whether some trace of the person's fits known points that nobody else's trace fits all of."""
    fitted = defaultdict(set)
    for number, point in enumerate(known.itertuples()):
        for event in published[published["second"] == point.second // window_s * window_s].itertuples():
            if math.hypot(event.x - point.x, event.y - point.y) <= radius_m + 0.02:
                fitted[event.subject, event.person].add(number)
    theirs = [points for (_, owner), points in fitted.items() if owner != person]
    return any(owner == person and not any(own <= rival for rival in theirs) for (_, owner), own in fitted.items())


def best_tolerance(scores):
    """Return the most that any one tolerance singles out.

    `scores` has each person's score for every trace, their own on the diagonal. Lower is better.
    """
    return max(
        np.mean([np.flatnonzero(row <= tolerance).tolist() == [person] for person, row in enumerate(scores)])
        for tolerance in np.diag(scores)
    )


def home_and_work(published, addresses, radius_m):
    """Return the best share singled out by the three ways to score a trace.

    For people seen only at home in the evening and at work by day. `addresses` has a (home, work) for each.
    """
    by_averages, by_visits, by_centre = np.full((3, len(addresses), len(addresses)), np.inf)
    reach_m = radius_m + 300
    for subject, events in published.groupby("subject"):
        xy = events[["x", "y"]].to_numpy()
        evening = (events["second"] % 86_400 >= 18 * 3600).to_numpy()
        for person, (home, work) in enumerate(addresses):
            away_m = math.hypot(math.dist(xy[evening].mean(axis=0), home), math.dist(xy[~evening].mean(axis=0), work))
            by_averages[person, subject] = away_m
            visits = centred = 1
            for address in (home, work):
                rings = np.array([int(math.dist(point, address) / (reach_m + 0.02) * 64) + 1 for point in xy])
                weights = np.exp(-2 * (rings / 64) ** 2) * (rings <= 64)
                variance = radius_m**2 / 4 / weights.sum() + 30**2
                off_m = math.dist(np.average(xy, axis=0, weights=weights), address)
                visits = visits * weights.sum()
                centred = centred * math.exp(-(off_m**2) / variance / 2) / variance
            by_visits[person, subject] = -visits / len(xy)
            by_centre[person, subject] = -visits * centred
    return max(map(best_tolerance, (by_averages, by_visits, by_centre)))


def _profiles(published, radius_m):
    """Return each pseudonym's weight for each cell, and for each cell at each half hour."""
    side_m = 1.2 * radius_m
    centres = {((x // side_m + 0.5) * side_m, (y // side_m + 0.5) * side_m) for x, y in published[["x", "y"]].values}
    anytime = defaultdict(Counter)
    timed = defaultdict(Counter)
    profiles = defaultdict(dict)
    for event in published.itertuples():
        slot, late = divmod(event.second % 86_400 / 1800, 1)
        for away_m, centre in sorted((math.dist(centre, (event.x, event.y)), centre) for centre in centres)[:6]:
            weight = math.exp(-((away_m / (0.6 * radius_m)) ** 2) / 2) * (away_m < 1.5 * radius_m)
            anytime[event.subject] += {centre: weight}
            timed[event.subject] += {(centre, slot): weight * (1 - late), (centre, (slot + 1) % 48): weight * late}
    for share, visits in ((0.3, anytime), (0.7, timed)):
        visitors = sum(
            (Counter({key: min(n**0.5, 1) for key, n in counts.items()}) for counts in visits.values()), Counter()
        )
        for subject, counts in visits.items():
            weights = {key: count**0.5 / visitors[key] ** 0.25 for key, count in counts.items()}
            profiles[subject] |= {
                key: weight * share**0.5 / math.hypot(*weights.values()) for key, weight in weights.items()
            }
    return profiles


def relink_weeks(published, radius_m):
    """Return the joined traces, as sets of weekly pseudonyms. For 16 traces at most, as every one is tried."""
    profiles = _profiles(published, radius_m)
    traces = []

    def likeness(subject, trace, week):
        cells = Counter()
        for turn, (member, _) in enumerate(trace):
            cells += {key: weight * 5**turn for key, weight in profiles[member].items()}
        cosine = sum(weight * cells[key] for key, weight in profiles[subject].items()) / math.hypot(*cells.values())
        return cosine * 2 / (1 + week - trace[-1][1])

    for week, waiting in published.groupby((published["second"] // 86_400 + 3) // 7)["subject"].unique().items():
        gain = np.array([[max(likeness(subject, trace, week) - 0.05, 0) for trace in traces] for subject in waiting])
        chosen = {row: at for row, at in zip(*linear_sum_assignment(gain, True), strict=True) if gain[row, at] > 0}
        for row, subject in enumerate(waiting):
            if row not in chosen:
                traces.append([])
            traces[chosen.get(row, -1)].append((subject, week))
    return {frozenset(member for member, _ in trace) for trace in traces}
