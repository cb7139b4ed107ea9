"""The attacks written the slow, obvious way, from their definitions. They share no code with the package."""

import math
from collections import Counter, defaultdict
from itertools import combinations

import pandas as pd
from scipy import stats


def join(releases, targets, qids, radius_m):
    """Each release has id, x, y. A candidate is an id that matches in every release that holds it."""
    unique = correct = marketer = guess = none = 0
    sizes = []
    for target in targets.to_dict("records"):
        candidates = set().union(*(release["id"] for release in releases))
        for release in releases:
            matching = {
                record["id"]
                for record in release.to_dict("records")
                if math.dist((record["x"], record["y"]), (target["x"], target["y"])) <= radius_m
                and all(pd.isna(record[q]) or pd.isna(target[q]) or record[q] == target[q] for q in qids)
            }
            candidates -= set(release["id"]) - matching
        own = target["id"] in candidates
        unique, correct, none = (
            unique + (len(candidates) == 1),
            correct + (len(candidates) == 1 and own),
            none + (not candidates),
        )
        marketer, guess = (
            marketer + (1 / len(candidates) if candidates else 0),
            guess + (1 / len(candidates) if own else 0),
        )
        sizes.append(len(candidates))
    shares = {"pi_unique": unique, "pi_correct": correct, "pi_marketer": marketer, "pi_guess": guess}
    return {name: count / len(targets) for name, count in shares.items()} | {
        "median_candidates": pd.Series(sizes).median(),
        "targets_with_no_candidate": none,
    }


def supplier_rounds(ledger):
    buyers, months, total = defaultdict(set), defaultdict(set), defaultdict(float)
    for row in ledger.itertuples():
        buyers[row.supplier].add(row.buyer)
        months[row.supplier].add(row.date[:7])
        total[row.supplier] += row.amount
    periods, spend = len(set().union(*months.values())), {s: max(amount, 0) for s, amount in total.items()}
    facts = [
        lambda s: len(buyers[s]),
        lambda s: frozenset(buyers[s]),
        lambda s: math.ceil(4 * len(months[s]) / periods),
        lambda s: (total[s] > 0, math.floor(math.log10(abs(total[s])))),
    ]
    rounds = []
    for known in range(1, 5):
        prints = {s: tuple(fact(s) for fact in facts[:known]) for s in buyers}
        alone = [s for s in buyers if list(prints.values()).count(prints[s]) == 1]
        edges = sum(len(buyers[s]) for s in alone) / sum(map(len, buyers.values()))
        rounds.append([len(alone), len(alone) / len(buyers), edges, sum(spend[s] for s in alone) / sum(spend.values())])
    return rounds


def pinned(ledger, named):
    """The mean chance that so many of a supplier's buyers fit nobody else."""
    sets = [set(buyers) for _, buyers in ledger.groupby("supplier")["buyer"]]
    chances = []
    for own in sets:
        subsets = list(combinations(own, min(named, len(own))))
        chances.append(sum(sum(set(subset) <= other for other in sets) == 1 for subset in subsets) / len(subsets))
    return sum(chances) / len(sets)


class Stay:
    def __init__(self, who, x, y, window, follows):
        self.who, self.points, self.first, self.last, self.follows = who, [(x, y)], window, window, follows

    @property
    def centre(self):
        return [sum(axis) / len(self.points) for axis in zip(*self.points, strict=True)]


def _stays(traces, near_m):
    stays, outing = [], 0
    for row in traces.sort_values(["subject", "timestamp", "y", "x"]).itertuples():
        window = int(row.timestamp.timestamp()) // 900
        before = stays[-1] if stays and stays[-1].who == row.subject else None
        gap = window - before.last if before else math.inf
        near = gap <= 24 and math.dist(before.centre, (row.x, row.y)) <= near_m
        if near and gap <= 4 and window - before.first < 96:
            before.points.append((row.x, row.y))
            before.last = window
        else:
            stays.append(Stay(row.subject, row.x, row.y, window, (near or gap <= 1) and window - outing < 96))
            outing = outing if stays[-1].follows else window
    for stay in stays:
        stay.cell = [math.floor(axis / near_m) for axis in stay.centre]
        stay.windows = set(range(stay.first, stay.last + 1))
        stay.slots = {window % 96 for window in stay.windows}
    return stays


def colocation(traces, radius_m):
    """{(a, b): (observed, expected, evidence)} at 15 min, for places with no weekly regulars and no crowds."""
    stays = _stays(traces, 2 * radius_m + 50)
    days = (max(s.last for s in stays) - min(s.first for s in stays) + 1) / 96
    span = {}
    for who in {s.who for s in stays}:
        own = [s.first for s in stays if s.who == who]
        pad = (max(own) - min(own)) // max(len(own) - 1, 1) + 96
        span[who] = [sum(s.first < edge for s in stays) / len(stays) for edge in (min(own) - pad, max(own) + pad + 1)]

    # For (a, b) and each of a's habits: its tier, and each trial's chance, whether b was near, and the stay before.
    habits = defaultdict(lambda: defaultdict(list))
    for before, stay in zip([None, *stays], stays, strict=False):
        windows = set(range(stay.first - 1, stay.last + 2))
        slots = {window % 96 for window in windows}
        here = [s for s in stays if max(abs(s.cell[0] - stay.cell[0]), abs(s.cell[1] - stay.cell[1])) <= 1]
        visits = Counter(s.who for s in here if s.slots & slots)
        stay.near = Counter(s.who for s in here if s.windows & windows and s.who != stay.who)
        now = sum(bool(s.windows & windows) for s in stays) - stay.near.total() - 1
        stay.usual = min((now + 1) / (sum(bool(s.slots & slots) for s in stays) - visits.total() + days), 1)
        stay.tier, stay.visits, stay.before = (len(visits) <= 20) + (len(visits) <= 4), visits, before
        for b in visits.keys() - {stay.who}:
            habits[stay.who, b][(*stay.cell, stay.first % 96, stay.last - stay.first)].append(stay)

    def direction(a, b, level):
        overlap = min(span[a][1], span[b][1]) - max(span[a][0], span[b][0])
        both_in = min(max(overlap / (span[a][1] - span[a][0]) / (span[b][1] - span[b][0]), 1 / 3), 3)
        due, tried, hits, repeats = Counter(), Counter(), 0, 0
        for trials in habits.get((a, b), {}).values():
            visits, tier, share = trials[0].visits, trials[0].tier, sum(s.usual for s in trials)
            if tier >= level:
                if len(visits) - 2 >= 10:
                    others_that_day = sum(s.near.total() - s.near[b] + 1 for s in trials)
                    share = others_that_day / (visits.total() - visits[a] - visits[b] + len(trials) / share)
                due[tier], tried[tier] = due[tier] + min(visits[b] * share, len(trials)), tried[tier] + len(trials)
                hits += sum(b in s.near for s in trials)
                repeats += sum(
                    b in s.near and s.follows and b in s.before.near and s.before.tier >= level for s in trials
                )
        if not hits:
            return None
        expected = sum(min(due[tier] * (both_in if tier < 2 else 1), tried[tier]) for tier in due)
        met = hits - repeats
        tail = stats.binom.sf(met - 1, max(round(tried.total() * met / hits), met), expected / tried.total())
        return met, expected * met / hits, -math.log10(tail) if met > 1 else 0

    best = {}
    for a, b in (pair for pair in list(habits) if pair[0] < pair[1]):
        levels = []
        for level in range(3):
            if None not in (both := [direction(a, b, level), direction(b, a, level)]):
                met, expected, _ = min(both, key=lambda d: (d[0] / d[1], d[0]))
                levels.append((met, expected, min(d[2] for d in both)))
        if levels:
            best[a, b] = max(levels, key=lambda s: (s[0] / s[1] > 15 / 7, round(s[2], 6), s[0] / s[1]))
    return best
