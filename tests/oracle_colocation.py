"""Co-location written the slow, obvious way, from its definition. It shares no code with the package.

It takes local metres or labelled cells, times with no zone, and a window that divides the day.
"""

import math
import statistics
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from itertools import combinations, combinations_with_replacement, pairwise, product

import numpy as np
from scipy import stats

MEETING_M = 50
THRESHOLD = 15 / 7
STRONG = 2.5


class Stay:
    def __init__(self, who, point, window, follows):
        self.who = who
        self.points = [point]
        self.first = window
        self.last = window
        self.follows = follows

    @property
    def centre(self):
        return np.mean(self.points, axis=0)


@dataclass(frozen=True)
class Score:
    observed: int
    expected: float
    evidence: float
    tier: int
    nearness: int
    status: str = "chance"

    @property
    def ratio(self):
        return self.observed / self.expected


class Release:
    def __init__(self, traces, radius_m, window_min, lag_min):
        self.labelled = "cell" in traces
        self.radius_m = radius_m
        self.window_min = window_min
        self.near_m = 2 * radius_m + MEETING_M
        day = 1440 // window_min
        if self.labelled:
            traces = traces.assign(x=traces["cell"].rank(method="dense") * 1e6, y=0, timestamp=traces["window"])
        self.stays = self._stays(traces, day)
        self.people = sorted({stay.who for stay in self.stays})
        self.of = {who: [e for e, stay in enumerate(self.stays) if stay.who == who] for who in self.people}
        self.horizon = self._horizon(day)
        self.day = day if self.horizon >= 5 * day else 1

        reach = int(not self.labelled)
        wide = self.near_m / 2.5 >= 300
        long = window_min >= 60
        self.views = [View(self, 0, self.near_m, reach)]
        if (wide or long) and not self.labelled:
            self.views.append(View(self, 1, self.near_m / 2.5 if wide else self.near_m, int(not long)))
        if lag_min:
            self.views.append(View(self, 2, self.near_m, reach + math.ceil(lag_min / window_min)))

        eighth = [8 * sum(other.first < stay.first for other in self.stays) // len(self.stays) for stay in self.stays]
        counts = {who: 1 + np.bincount([eighth[e] for e in own], minlength=8) for who, own in self.of.items()}
        self.presence = {who: count / count.sum() if self.day > 1 else np.ones(8) / 8 for who, count in counts.items()}

    def _stays(self, traces, day):
        pause, travel, linger = (max(1, minutes // self.window_min) for minutes in (65, 20, 360))
        stays = []
        outing = 0
        for row in traces.sort_values(["subject", "timestamp", "y", "x"]).itertuples():
            window = int(row.timestamp.timestamp()) // (60 * self.window_min)
            point = (row.x, row.y)
            before = stays[-1] if stays and stays[-1].who == row.subject else None
            gap = window - before.last if before else math.inf
            near = gap <= linger and math.dist(before.centre, point) <= self.near_m
            if near and gap <= pause and window - before.first < day:
                if gap or point != before.points[-1]:
                    before.points.append(point)
                before.last = window
            else:
                stays.append(Stay(row.subject, point, window, (near or gap <= travel) and window - outing < day))
                outing = outing if stays[-1].follows else window
        return stays

    def _horizon(self, day):
        count = Counter(stay.first // day for stay in self.stays)
        typical = statistics.median_low(count[stay.first // day] for stay in self.stays)

        def worth(run):
            days = sorted(date for date in count if run[0] <= date <= run[1])
            return sum(count[date] for date in days) - typical / 10 * sum(min(b - a, 7) for a, b in pairwise(days))

        begin, end = max(combinations_with_replacement(sorted(count), 2), key=worth)
        windows = sorted(stay.first for stay in self.stays if begin <= stay.first // day <= end)
        return 1 + sum(min(b - a, 7 * day) for a, b in pairwise(windows))

    def score(self, a, b, excused=lambda e, other: False):
        """Return the weaker direction at the strongest level, or None if they never met."""
        both_in = np.clip(8 * self.presence[a] @ self.presence[b], 1 / 3, 3)
        levels = []
        for view, tier in product(self.views, range(3)):
            both = [view.toward(subject, other, tier, both_in, excused) for subject, other in ((a, b), (b, a))]
            if None not in both:
                weaker = min(both, key=lambda score: (score.ratio, score.observed))
                levels.append(replace(weaker, evidence=min(score.evidence for score in both)))

        def merit(s):
            return s.ratio > THRESHOLD, round(s.evidence, 6), round(s.ratio / (s.ratio + 5), 2), -s.nearness, s.tier

        return max(levels, key=merit, default=None)


class View:
    """One way of being near. Matrices have a row and a column for each stay."""

    def __init__(self, release, nearness, side_m, reach):
        self.release = release
        self.nearness = nearness
        self.reach = reach
        stays = release.stays
        who, first, last = (np.array([getattr(stay, name) for stay in stays]) for name in ("who", "first", "last"))
        cell = np.array([stay.centre // side_m for stay in stays])
        self.cell = list(map(tuple, cell))
        self.here = (abs(cell[:, None, 0] - cell[:, 0]) <= 1) & (abs(cell[:, None, 1] - cell[:, 1]) <= 1)
        now = (first <= last[:, None] + reach) & (last >= first[:, None] - reach)
        cycles = {key: self._cycle(np.flatnonzero(self.here[self.cell.index(key)])) for key in set(self.cell)}

        self.near = []
        self.visits = []
        self.usual = []
        self.tier = []
        self.habit = []
        for e, stay in enumerate(stays):
            cycle = cycles[self.cell[e]]
            width = stay.last - stay.first + 1 + 2 * reach
            slots = np.isin(np.arange(cycle), np.arange(stay.first - reach, stay.last + reach + 1) % cycle)
            that_time = np.any([slots[np.minimum(first + n, last) % cycle] for n in range(max(last - first) + 1)], 0)
            near = Counter(who[self.here[e] & now[e] & (who != stay.who)])
            visits = Counter(who[self.here[e] & that_time])
            moments = max(release.horizon / max(width, cycle), 1)
            usual = min((now[e].sum() - near.total()) / ((that_time & ~self.here[e]).sum() + moments), 1)
            tier = (len(visits) <= 20) + (len(visits) <= 4)
            crowd = near.total() >= max(30, 5 * visits.total() * usual)
            self.near.append(near)
            self.visits.append(visits)
            self.usual.append(usual)
            self.tier.append(-1 if crowd or (nearness == 2 and not tier) else tier)
            self.habit.append((self.cell[e], stay.first % cycle, width))

    def _cycle(self, around):
        day = self.release.day
        stays = sorted((self.release.stays[e] for e in around), key=lambda stay: stay.first)
        at_once = Counter(stay.first for stay in stays)
        only_together = np.mean([at_once[stay.first] > 1 for stay in stays]) >= 0.8
        if self.release.labelled and len({stay.who for stay in stays}) <= 4 and only_together:
            return 1
        weekdays = defaultdict(lambda: np.zeros(7))
        counted = {}
        for stay in stays:
            if stay.first - counted.get(stay.who, -math.inf) >= day // 2:
                weekdays[stay.who][stay.first // day % 7] += 1
                counted[stay.who] = stay.first
        usual = sum(weekdays.values()) / sum(weekdays.values()).sum()
        regulars = [visits for visits in weekdays.values() if visits.sum() >= 6]
        favourites = np.zeros(7)
        for visits in regulars:
            if (visits > visits.sum() / 20).sum() <= 3 and 2 * visits.sum() * stats.entropy(visits, usual) > 16.8:
                favourites[visits.argmax()] += 1
        return 7 * day if day > 1 and favourites.sum() - favourites.max() >= max(3, len(regulars) / 16) else day

    def toward(self, a, b, tier, both_in, excused):
        """Return a's score toward b at a tier, or None if they never met there."""
        counted = [e for e in self.release.of[a] if self.tier[e] >= tier and not excused(e, b)]
        hits = [e for e in counted if b in self.near[e]]
        if not hits or (self.nearness == 2 and tier == 0):
            return None
        habits = defaultdict(list)
        due = Counter()
        tried = Counter()
        for e in counted:
            if b in self.visits[e]:
                habits[self.habit[e], self.tier[e]].append(e)
        for (_, habit_tier), trials in habits.items():
            visits = self.visits[trials[0]]
            share = sum(self.usual[e] for e in trials)
            if len(visits) - 2 >= 10:
                others_that_day = sum(self.near[e].total() - self.near[e][b] + 1 for e in trials)
                share = others_that_day / (visits.total() - visits[a] - visits[b] + len(trials) / share)
            due[habit_tier] += min(visits[b] * share, len(trials))
            tried[habit_tier] += len(trials)
        expected = sum(min(due[level] * (both_in if level < 2 else 1), tried[level]) for level in due)
        met = sum(not (self.release.stays[e].follows and e - 1 in hits) for e in hits)
        tail = stats.binom.logsf(met - 1, max(round(tried.total() * met / len(hits)), met), expected / tried.total())
        return Score(met, expected * met / len(hits), -tail / math.log(10) if met > 1 else 0, tier, self.nearness)


class Place:
    def __init__(self, release, who, members):
        self.who = who
        self.members = members
        self.stays = [release.stays[e] for e in members]
        minutes = [(stay.first * release.window_min, stay.last * release.window_min) for stay in self.stays]
        self.days = {(begin - 360) // 1440 for begin, _ in minutes}
        at_night = [
            begin
            for begin, end in minutes
            if end - begin > 720 or any(not 360 <= m % 1440 < 1080 for m in (begin, end))
        ]
        self.nights = len({(begin - 360) // 1440 for begin in at_night})
        gaps = [min(b - a, 14) for a, b in pairwise(sorted(self.days))]
        self.often = bool(gaps) and (statistics.mean(gaps) < 5 or statistics.median(gaps) <= 2)
        self.attended = np.mean([release.views[0].near[e].total() > 1 for e in members]) > 0.5


def _places(release, who):
    cell = release.views[0].cell
    own = release.of[who]
    tried = set()
    seed_of = {}
    count = Counter(cell[e] for e in own)
    at = {e: release.stays[e].centre for e in own}
    away = dict.fromkeys(own, release.radius_m + 2 * MEETING_M)
    for seed in sorted(own, key=lambda e: -count[cell[e]]):
        if seed not in seed_of and count[cell[seed]] > 1 and cell[seed] not in tried:
            tried.add(cell[seed])
            members = [e for e in own if cell[e] == cell[seed] and e not in seed_of]
            for _ in range(3):
                centre = np.mean([at[e] for e in members], axis=0) if members else [math.inf] * 2
                members = [e for e in own if math.dist(at[e], centre) < away[e]]
            if len(members) < 5:
                continue
            for e in members:
                seed_of[e] = seed
                away[e] = math.dist(at[e], centre)
    places = [Place(release, who, [e for e in own if seed_of.get(e) == seed]) for seed in set(seed_of.values())]
    for place in places:
        place.only = len(places) == 1
        place.main = sum(len(other.days) > 1.5 * len(place.days) for other in places) < 2
        most_nights = place.nights >= max(10, *(other.nights for other in places))
        place.home = most_nights and place.often and place.main and not release.labelled and release.day > 1
    return places


def _gap(stay, other, days=(0,), day=0):
    """Return the windows between two stays, when the second is moved by the best of so many days."""
    return min(max(other.first + n * day - stay.last, stay.first - other.last - n * day) for n in days)


def _clock_gap(stay, other, day):
    same_day = (stay.first - other.first) // day
    return _gap(stay, other, (same_day, same_day + 1), day)


class Link:
    """A regular place of each of a pair's, and how their stays there compare."""

    def __init__(self, release, p, q):
        self.p = p
        self.q = q
        self.pair = (p.who, q.who)
        fine, wide = (extreme(view.reach for view in release.views) for extreme in (min, max))
        shift = max(180 // release.window_min, 2)
        at_once = 0
        expected = 0
        for place, other in ((p, q), (q, p)):
            for e in place.stays:
                at_once += any(_gap(e, f) <= fine for f in other.stays)
                on_shift = sum(_gap(e, f) <= shift for f in other.stays)
                by_clock = np.array([_clock_gap(e, f, release.day) for f in other.stays])
                expected += min(on_shift * (by_clock <= fine).sum() / max((by_clock <= shift).sum(), 1), 1)
        near = [(e, f) for e, f in product(p.stays, q.stays) if _gap(e, f) <= wide]
        close = [(e, f) for e, f in near if math.dist(e.centre, f.centre) <= release.near_m]
        met, met_close = (min(len({e for e, _ in both}), len({f for _, f in both})) for both in (near, close))
        self.in_step = met >= 5 and release.day > 1
        self.as_usual = at_once <= 2 * expected
        self.met = min(met_close, at_once)
        self.apart = self.in_step
        if self.in_step and met_close >= 5:
            offsets = np.array([e.centre - f.centre for e, f in close])
            error_m = math.sqrt(offsets.var(axis=0).mean() / (met_close - 1))
            self.apart = np.linalg.norm(offsets.mean(axis=0)) > MEETING_M + 3 * error_m

    def partners(self, links):
        def linked_to(place):
            return {who for link in links if place in (link.p, link.q) for who in link.pair}

        return len((linked_to(self.p) & linked_to(self.q)) - set(self.pair))


def _shared_routines(release, pairs):
    places = {who: _places(release, who) for who in release.people}
    here = release.views[0].here
    ends = [(p, q) for a, b in pairs for p, q in product(places[a], places[b])]
    links = [Link(release, p, q) for p, q in ends if here[np.ix_(p.members, q.members)].any()]
    for link in links:
        link.cohort = link.partners(links) >= 10
    links = [link for link in links if link.cohort or link.in_step]
    in_crews = set()
    for link in links:
        if link.as_usual and not link.cohort and link.partners(links) >= (1 if link.p.often and link.q.often else 3):
            in_crews |= {link.p, link.q}
    next_door = [link for link in links if link.cohort or link.apart]
    for link in links:
        p, q = link.p, link.q
        link.crew = link.as_usual and {p, q} <= in_crews
        calling = (p.home and q.home) or (p.home and not q.attended) or (q.home and not p.attended)
        at_work = p.often and q.often and p.main and q.main and not calling and not (p.only and q.only)
        whole_street = link.cohort or (link.as_usual and link.partners(next_door) >= 2)
        link.one_home = p.home and q.home and not link.apart and not whole_street and len(p.days & q.days) >= 20
        if link.one_home:
            link.excuses = set()
        elif link.cohort:
            link.excuses = {"in company", "secluded", "odd hour"}
        elif link.crew or link.apart:
            link.excuses = {"in company", "secluded"}
        else:
            link.excuses = {"in company"} if link.as_usual and at_work else set()
    return links


def _excused(release, links):
    fine = min(view.reach for view in release.views)
    excused = set()
    for place in {end for link in links for end in (link.p, link.q)}:
        place_links = [link for link in links if place in (link.p, link.q)]
        deciding = max(place_links, key=lambda link: (link.one_home, link.cohort, link.met, -len(link.excuses)))
        for e, stay in zip(place.members, place.stays, strict=True):
            kind = "secluded" if release.views[0].tier[e] == 2 else "in company"
            if sum(_clock_gap(stay, other, release.day) <= fine for other in place.stays) < 4:
                kind = "odd hour"
            if kind in deciding.excuses:
                excused.add(e)
    return lambda e, other: e in excused


def _graded(scores, pairs):
    over = sorted((pair for pair in scores if scores[pair].ratio > THRESHOLD), key=lambda pair: -scores[pair].evidence)
    ranks = [n for n, pair in enumerate(over, 1) if 10 ** -scores[pair].evidence <= 0.05 * n / pairs]
    status = dict.fromkeys(scores, "chance") | dict.fromkeys(over[: max(ranks, default=0)], "likely")
    status |= {pair: "exposed" for pair in over if 10 ** -scores[pair].evidence <= 0.01 / pairs}
    return {pair: replace(score, status=status[pair]) for pair, score in scores.items()}


def colocation(traces, radius_m, window_min=15, lag_min=0):
    """Return the score and status of each pair (a, b) that met."""
    release = Release(traces, radius_m, window_min, lag_min)
    pairs = math.comb(len(release.people), 2)
    scores = {pair: release.score(*pair) for pair in combinations(release.people, 2)}
    scores = _graded({pair: score for pair, score in scores.items() if score}, pairs)

    def notable(score):
        return score.status != "chance" or score.evidence >= math.log10(pairs / 0.01) - STRONG

    strong = [pair for pair, score in scores.items() if score.evidence >= STRONG]
    suspects = {pair for pair, score in scores.items() if notable(score)}
    suspects |= {pair for pair in strong if scores[pair].tier and scores[pair].observed >= 6}
    people = {who for pair in suspects for who in pair}
    links = defaultdict(list)
    for link in _shared_routines(release, [pair for pair in strong if people & set(pair)]):
        if link.cohort or link.pair in suspects:
            links[link.pair].append(link)

    innocent = {}
    for pair, pair_links in links.items():
        if excusing := [link for link in pair_links if link.excuses]:
            again = release.score(*pair, _excused(release, pair_links))
            if again and again.evidence >= STRONG:
                scores[pair] = again
            else:
                group = any(link.crew or link.cohort for link in excusing)
                innocent[pair] = replace(scores.pop(pair), status="cohort" if group else "neighbours")
    scores = _graded(scores, pairs)

    for (a, b), pair_links in links.items():
        score = scores.get((a, b))
        if score and notable(score):
            view = next(view for view in release.views if view.nearness == score.nearness)
            at_home = [e for link in pair_links if link.one_home for e in link.p.members]
            if any(view.tier[e] >= score.tier and b in view.near[e] for e in at_home):
                scores[a, b] = replace(score, status="co-residents")
    return scores | innocent
