"""Score the pairs of one release, and sort those beyond chance into relationships and innocent explanations."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from riskcore.attacks.colocation.habits import CLOSE, LAGGED, PLAIN, TIERS, Model, build_model
from riskcore.attacks.colocation.places import Places
from riskcore.attacks.colocation.routines import excuses, shared_routines
from riskcore.attacks.colocation.score import SCORES, encounters, score_pairs
from riskcore.attacks.colocation.stays import Clock, Stays, find_stays
from riskcore.core.cache import cached_property
from riskcore.core.geo import Positions
from riskcore.core.settings import Blur, Meetings
from riskcore.core.stats import Array, class_ids, first_of_each, generator
from riskcore.core.table import codes
from riskcore.kinds.traces.release import blur_traces
from riskcore.kinds.traces.table import Traces

FAMILY_WISE = 0.01
FALSE_DISCOVERY = 0.05
STRONG_EVIDENCE = 2.5
PLANTED_MEETINGS = 12
GOLDEN_STEP = 0.6180339887  # of a day: its multiples spread evenly over the hours
NEARLY_ALL = 0.8
LEADERS = 5000
CLOSE_UP = 2.5  # how much finer the close cells are
CLOSE_CELL_M = 300  # under these, looking closer finds no more
CLOSE_WINDOW_S = 3600
EXPOSED = "exposed"
LIKELY = "likely"
CHANCE = "chance"
CORESIDENTS = "co-residents"  # the last includes colleagues
COHORT = "cohort"
NEIGHBOURS = "neighbours"
STATUS = pd.CategoricalDtype([CHANCE, LIKELY, EXPOSED, CORESIDENTS, COHORT, NEIGHBOURS])


class Nearness(NamedTuple):
    """One way of being near: its number, its cells' side if not the usual one, and its reach in windows."""

    number: int
    side_m: float | None
    reach: int


@dataclass(frozen=True, eq=False)
class Setup:
    """What stays the same from a release to its suppressed form. A declared household is one subject."""

    blur: Blur
    meetings: Meetings
    threshold: float
    labelled: bool
    clock: Clock
    unit: Array
    names: pd.Index

    @property
    def pairs(self) -> int:
        return len(self.names) * (len(self.names) - 1) // 2

    @cached_property
    def nearnesses(self) -> list[Nearness]:
        """The ways of being near that are scored.

        Under heavy blur, all that might be an encounter is mostly chance, and would drown the true ones. Those fall
        closer together than the blur's full extent, so an adversary looks close up as well.
        """
        window_s = self.clock.window_s or 0
        reach = 0 if self.labelled else 1
        side_m = (2 * self.blur.radius_m + self.meetings.distance_m) / CLOSE_UP
        wide = side_m >= CLOSE_CELL_M
        long = window_s >= CLOSE_WINDOW_S
        nearnesses = [Nearness(PLAIN, None, reach)]
        if (wide or long) and not self.labelled:
            nearnesses.append(Nearness(CLOSE, side_m if wide else None, 0 if long else 1))
        if self.meetings.lag_min and window_s:
            nearnesses.append(Nearness(LAGGED, None, reach + math.ceil(60 * self.meetings.lag_min / window_s)))
        return nearnesses

    @property
    def beyond_chance(self) -> float:
        """The evidence needed. A pair's levels are nested and each is cautious, so they count as one test."""
        return math.log10(max(self.pairs, 1) / FAMILY_WISE)

    def exposes(self, pairs: pd.DataFrame) -> Array:
        """Return whether each pair's scores are over the threshold and beyond chance."""
        return np.asarray((pairs["ppi"] > self.threshold) & (pairs["evidence"] >= self.beyond_chance))

    def count_exposed(self, traces: Traces, pairs: Array) -> int:
        """Return how many of these (a, b) rows the traces expose, on their scores alone."""
        if not len(traces) or not len(pairs):
            return 0
        return int(self.exposes(score_pairs(self.models(traces), self.threshold, pairs).pairs).sum())

    def stays(self, traces: Traces) -> Stays:
        return find_stays(traces, self.unit, self.clock, self.blur, self.meetings.distance_m)

    def models(self, traces: Traces, population: Stays | None = None) -> list[Model]:
        """Return a model for each way of being near. `population` is everyone else, if the traces are a planted few."""
        stays = self.stays(traces)
        if population is not None:
            stays = replace(stays, calendar=population.calendar)
        return [
            build_model(stays if side_m is None else stays.on_grid(side_m), nearness, reach, population)
            for nearness, side_m, reach in self.nearnesses
        ]


def units_of(traces: Traces) -> tuple[Array, pd.Index]:
    """Return each subject's number in the attack, and the numbers' names. Subjects who share a household share one."""
    names = traces.subjects.categories
    if traces.households is None:
        return np.arange(len(names)), names
    declared = np.flatnonzero(traces.households.notna())
    links = codes(traces.subjects)[declared], len(names) + codes(traces.households)[declared]
    size = len(names) + len(traces.households.categories)
    component = connected_components(sparse.coo_array((np.ones(len(declared)), links), shape=(size, size)))[1]
    unit = class_ids(component[: len(names)])
    return unit, names[first_of_each(unit)]


@dataclass(frozen=True, eq=False)
class Scored:
    """A release's scores. `pairs` has a, b, the scores and a status, strongest first. `cohort` is -1 for none.

    `traces` are what is left of the `events` once some are removed.
    """

    setup: Setup
    events: Traces
    traces: Traces
    models: Sequence[Model]
    pairs: pd.DataFrame
    pooled: Array
    unlisted: int
    cohort: Array

    @cached_property
    def finds_planted_pair(self) -> bool:
        """Whether two people who meet 12 times in an empty place, under the same mask and cloak, would be found."""
        population = self.models[0].stays if len(self.traces) == len(self.events) else self.setup.stays(self.events)
        planted = _planted(self.events, self.setup, population)
        setup = replace(self.setup, unit=np.arange(2))
        if setup.clock.numbers is not None:  # the planted times are the windows' own numbers
            setup = replace(setup, clock=replace(setup.clock, numbers=planted.time))
            planted = replace(planted, time=np.arange(len(planted)))
        return bool(self.setup.exposes(score_pairs(setup.models(planted, population), setup.threshold).pairs).any())

    @property
    def is_quiet(self) -> bool:
        """Whether the attack worked, and no pair would count even with no excuse."""
        if not self.setup.pairs or len(self.events) == len(self.setup.names) or not self.finds_planted_pair:
            return False
        strongest = self.pairs["evidence"].to_numpy().max(initial=0)
        return bool(strongest < self.setup.beyond_chance and (graded(self.pairs, self.setup) == CHANCE).all())

    @property
    def is_near_the_line(self) -> bool:
        """Whether a pair with no excuse is within a factor of ten of the evidence needed."""
        near = self.pairs["evidence"] > self.setup.beyond_chance - 1
        return bool(self.pairs["status"][near].isin([LIKELY, CHANCE]).any())

    def of(self, pairs: Array) -> pd.DataFrame:
        """Return the plain scores of these (a, b) rows, in their order, whether or not they were worth listing."""
        wanted = pd.DataFrame(np.sort(pairs, axis=1), columns=["a", "b"])
        if not self.models or not len(wanted):
            return wanted.assign(**dict.fromkeys(SCORES, 0))
        scores = wanted.merge(score_pairs(self.models, self.setup.threshold, pairs).pairs, how="left")
        return scores.fillna(0).astype({"observed": int, "level": int})


def score_release(events: Traces, traces: Traces, setup: Setup) -> Scored:
    """Return the scored pairs of `traces`, which are what is left of the `events`."""
    if not len(traces):
        nothing = pd.DataFrame(columns=["a", "b", *SCORES], dtype=int).assign(status=pd.Categorical([], dtype=STATUS))
        return Scored(setup, events, traces, [], nothing, np.zeros((3, 2)), 0, np.full(len(setup.names), -1))
    models = setup.models(traces)
    pairs, pooled, unlisted = score_pairs(models, setup.threshold)
    pairs, cohort = _explained(pairs, models, setup)
    if setup.meetings.lag_min:
        pairs = _with_those_exposed_by(pairs, [model for model in models if model.nearness != LAGGED], setup)
    return Scored(setup, events, traces, models, ranked(pairs), pooled, unlisted, cohort)


def _with_those_exposed_by(pairs: pd.DataFrame, unlagged: Sequence[Model], setup: Setup) -> pd.DataFrame:
    """Return the pairs, with any that is exposed only without the lag. An adversary need not use what it knows."""
    plain, _ = _explained(score_pairs(unlagged, setup.threshold).pairs, unlagged, setup)
    exposed = (table[table["status"] == EXPOSED] for table in (pairs, plain))
    return pd.concat([*exposed, pairs]).drop_duplicates(["a", "b"]).sort_values(["a", "b"], ignore_index=True)


def _explained(pairs: pd.DataFrame, models: Sequence[Model], setup: Setup) -> tuple[pd.DataFrame, Array]:
    """Return the pairs with their statuses, scored again without their shared routines, and each subject's cohort."""
    ends = pairs[["a", "b"]].to_numpy()
    evidence = pairs["evidence"].to_numpy()
    status = graded(pairs, setup)
    # Homes are rare places, so neighbours' chance encounters there can dilute their secret ones.
    strong = evidence >= STRONG_EVIDENCE
    rare = pairs["level"].to_numpy() % TIERS > 0
    suspect = _notable(pairs, status, setup) | (strong & rare & (pairs["observed"].to_numpy() >= PLANTED_MEETINGS / 2))
    rows = np.flatnonzero(strong & np.isin(ends, ends[suspect]).any(axis=1))
    if not len(rows):
        return pairs.assign(status=status), np.full(len(setup.names), -1)
    places = Places(models[0].stays, ends[rows], setup.blur.reach_m + 2 * setup.meetings.distance_m)
    shared = shared_routines(places, models, ends[rows], setup.meetings.distance_m)
    shared["pair"] = rows[shared["pair"]]
    shared = shared[suspect[shared["pair"]] | shared["cohort"]]

    # A routine covers its own place only: two of one shift, or one street, may still meet somewhere else.
    excused = shared[shared["excused"] > 0]
    grouped = excused["pair"][excused["crew"] | excused["cohort"]]
    status[excused["pair"]] = NEIGHBOURS
    status[grouped] = COHORT
    rows = excused["pair"].unique()
    if len(rows):
        again = score_pairs(models, setup.threshold, ends[rows], excuses(places, models, shared)).pairs
        again = again[again["evidence"] >= STRONG_EVIDENCE]
        again = pairs[["a", "b"]].iloc[rows].reset_index().merge(again).set_index("index")
        pairs.loc[again.index, SCORES] = again[SCORES]
        status[again.index] = CHANCE
    unexplained = ~status.isin([NEIGHBOURS, COHORT])
    status[unexplained] = graded(pairs.loc[unexplained, ["ppi", "evidence"]], setup)

    homes = shared[shared["one_home"] & (_notable(pairs, status, setup) & unexplained)[shared["pair"]]]
    met = encounters(models, pairs.iloc[homes["pair"]])
    at_home = places.of_stay[met["stay"]] == homes["p"].to_numpy()[met["pair"]]
    status[homes["pair"].iloc[met["pair"][at_home]]] = CORESIDENTS
    return pairs.assign(status=status), _cohorts(ends[grouped], len(setup.names))


def unless_explained_apart(joined: Scored, apart: Scored, trace_of: pd.Series) -> Scored:
    """Return the scores of joined traces, less what their pseudonyms' own habits explain.

    A wrong join thins a habit, and so makes a coincidence of it. `trace_of` is indexed by pseudonym.

    Where two pseudonyms hold nearly all of a pair's meetings, and their own habits explain those, that score stands.
    """

    def by_trace(scored: Scored, pairs: pd.DataFrame) -> pd.DataFrame:
        ends = np.sort(trace_of[scored.setup.names].to_numpy()[pairs[["a", "b"]].to_numpy()], axis=1)
        return pairs.assign(trace_a=ends[:, 0], trace_b=ends[:, 1])

    pairs = joined.pairs.copy()
    unjoined = apart.pairs
    accused = by_trace(joined, pairs[pairs["status"].isin([EXPOSED, LIKELY])])[["trace_a", "trace_b", "observed"]]
    unjoined = by_trace(apart, unjoined[unjoined["observed"] > 1])
    unjoined = unjoined.sort_values("observed").drop_duplicates(["trace_a", "trace_b"], keep="last")
    unjoined = accused.rename(columns={"observed": "in_all"}).reset_index().merge(unjoined).set_index("index")
    innocent = (unjoined["ppi"] <= joined.setup.threshold) | unjoined["status"].isin([COHORT, NEIGHBOURS])
    unjoined = unjoined[innocent & (unjoined["observed"] >= NEARLY_ALL * unjoined["in_all"])]
    pairs.loc[unjoined.index, [*SCORES, "status"]] = unjoined[[*SCORES, "status"]]
    return replace(joined, pairs=ranked(pairs))


def _notable(pairs: pd.DataFrame, status: pd.Categorical, setup: Setup) -> Array:
    """Return whether each pair is beyond chance, or near enough for its routines to matter."""
    return np.asarray((status != CHANCE) | (pairs["evidence"] >= setup.beyond_chance - STRONG_EVIDENCE))


def _cohorts(pairs: Array, subjects: int) -> Array:
    """Number the groups that these pairs hold together. Others get -1."""
    links = sparse.coo_array((np.ones(len(pairs)), pairs.T), shape=(subjects, subjects))
    cohort = np.full(subjects, -1)
    members = np.unique(pairs)
    cohort[members] = class_ids(connected_components(links, directed=False)[1][members])
    return cohort


def ranked(pairs: pd.DataFrame) -> pd.DataFrame:
    """Return the pairs by evidence, and then by PPI. Ties among the leaders go by the subjects' numbers."""
    a, b, ppi, evidence = (pairs[column].to_numpy() for column in ("a", "b", "ppi", "evidence"))
    order = np.argsort(np.where(evidence > 0, -evidence, 1 - ppi))
    leaders = order[: max(LEADERS, np.count_nonzero(evidence >= STRONG_EVIDENCE))]
    leaders[:] = leaders[np.lexsort((b[leaders], a[leaders], -ppi[leaders], -evidence[leaders]))]
    return pairs.take(order).reset_index(drop=True)


def graded(pairs: pd.DataFrame, setup: Setup) -> pd.Categorical:
    """Return each pair's status from its scores alone.

    It is exposed at a family-wise 1 %, likely at a 5 % false discovery rate (Benjamini–Hochberg), or chance.
    """
    evidence = pairs["evidence"].to_numpy()
    status = pd.Categorical.from_codes(np.zeros(len(pairs), "i1"), dtype=STATUS)
    over = np.flatnonzero((pairs["ppi"] > setup.threshold) & (evidence >= -math.log10(FALSE_DISCOVERY)))
    over = over[np.argsort(-evidence[over], kind="stable")]
    clears = evidence[over] >= np.log10(max(setup.pairs, 1) / FALSE_DISCOVERY / np.arange(1, len(over) + 1))
    status[over[: np.flatnonzero(clears).max(initial=-1) + 1]] = LIKELY
    status[setup.exposes(pairs)] = EXPOSED
    return status


def _planted(traces: Traces, setup: Setup, population: Stays) -> Traces:
    """Return two people's meetings, spread over the data's days and over all hours.

    Alone in their place, they need no copy of the other events.
    """
    turn = np.arange(PLANTED_MEETINGS)
    calendar = population.calendar
    day = setup.clock.day
    elapsed = np.cumsum(np.minimum(np.diff(calendar, prepend=calendar[0]), day))
    due = ((turn + 0.5) / PLANTED_MEETINGS * elapsed[-1]).astype(np.int64)
    before = np.searchsorted(elapsed, due, "right") - 1
    window = calendar[before] + due - elapsed[before]
    if population.day_windows > 1:
        window = np.sort(window // day * day + (turn * GOLDEN_STEP % 1 * day).astype(np.int64))
    time = window if setup.clock.numbers is not None else setup.clock.start_s(window)
    count = 2 * PLANTED_MEETINGS
    pair = replace(
        traces,
        rows=np.arange(count),
        subjects=pd.Categorical(np.repeat([0, 1], PLANTED_MEETINGS)),
        time=np.tile(time, 2),
        households=None,
    )
    if traces.positions is None:
        return replace(pair, cells=pd.Categorical(np.zeros(count, int)))
    place = Positions(np.zeros(count), np.zeros(count), False)
    return blur_traces(replace(pair, positions=place), setup.blur, generator(0))
