"""The figures of co-location: which pairs a release exposes, and what they were before anything was removed."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from riskcore.attacks.colocation import pairs as scoring
from riskcore.attacks.colocation.pairs import CHANCE, COHORT, CORESIDENTS, EXPOSED, LIKELY, NEIGHBOURS, Scored, Setup
from riskcore.attacks.colocation.places import crowd_events
from riskcore.attacks.colocation.score import score_pairs
from riskcore.attacks.colocation.stays import clock_of
from riskcore.attacks.outcome import Outcome
from riskcore.attacks.relinking import joined, pooled_joins
from riskcore.core import spelling
from riskcore.core.cache import cached, cached_property
from riskcore.core.settings import Meetings
from riskcore.core.stats import Array, class_sizes, share
from riskcore.core.table import codes
from riskcore.core.verdict import Verdict
from riskcore.kinds.traces.release import TraceRelease
from riskcore.kinds.traces.table import Traces
from riskcore.protect import protect
from riskcore.protect.source import Source

MOST_UNJOINED = 10_000


def _setup_of(release: TraceRelease, events: Traces, meetings: Meetings, threshold: float) -> Setup:
    blur = release.blur
    clock = clock_of(events, blur.window_min)
    unit, names = scoring.units_of(events)
    return Setup(blur, meetings, threshold, events.positions is None, clock, unit, names)


@cached
def _scored(
    release: TraceRelease, meetings: Meetings, threshold: float, part: int | None, joined_on: TraceRelease | None
) -> Scored:
    """Return the scores of a release, or of one `part` of it.

    With `joined_on`, pseudonyms are joined up as relinking joins them in that release.
    """
    events = release.blurred
    kept = release.table
    trace_of = pooled_joins(joined_on) if joined_on else None
    if part is not None:
        rows = np.flatnonzero(release.source.part_of == part)
        kept = events.take(np.intersect1d(rows, release.rows, assume_unique=True))
        events = events.take(rows)
    events = joined(events, trace_of)
    kept = joined(kept, trace_of)
    if part is not None:
        events = replace(events, subjects=events.subjects.remove_unused_categories())
        kept = replace(kept, subjects=kept.subjects.set_categories(events.subjects.categories))
    scored = scoring.score_release(events, kept, _setup_of(release, events, meetings, threshold))
    if trace_of is None or len(trace_of) > MOST_UNJOINED:
        return scored
    apart = _scored(release, meetings, threshold, part, None)
    return scoring.unless_explained_apart(scored, apart, pd.Series(trace_of, release.blurred.subjects.categories))


@cached
def _shared_subjects(source: Source[Traces]) -> int:
    subject = codes(source.table.subjects)
    return len(pd.unique(subject[class_sizes(subject, source.part_of) > 1]))


@dataclass(frozen=True, eq=False)
class ColocationFigures(Outcome[TraceRelease]):
    """What the adversary finds in all the release's files together, or in one `part` alone."""

    part: int | None = None

    def _score(self, release: TraceRelease, joining: bool) -> Scored:
        meetings = self.knowledge.meetings
        threshold = self.knowledge.budget.ppi
        return _scored(release, meetings, threshold, self.part, self.release if joining else None)

    @cached_property
    def trace_of(self) -> Array | None:
        """How pseudonyms that rotate are joined up. None if they last, or show more as they are published.

        Joining loses no meeting, so very many pseudonyms are not also scored one by one.
        """
        trace_of = pooled_joins(self.release)
        if trace_of is None:
            return None

        def shown(joining: bool) -> list[int]:
            """Return how many pairs the release shows, the gravest status first."""
            status = self._score(self.release, joining).pairs["status"]
            return [int((status == grave).sum()) for grave in (EXPOSED, CORESIDENTS, LIKELY)]

        return trace_of if len(trace_of) > MOST_UNJOINED or shown(True) >= shown(False) else None

    @cached_property
    def after(self) -> Scored:
        """The release as it is published."""
        return self._score(self.release, self.trace_of is not None)

    @cached_property
    def before(self) -> Scored:
        """The same release with no event removed."""
        if len(self.release.rows) == len(self.source.table):
            return self.after
        controls = self.release.controls.replace(k=1, remove_anchors=False, remove_stays=False)
        whole = protect(self.source, controls, self.release.seed)
        return self._score(whole, self.trace_of is not None)

    @cached_property
    def subject_of_event(self) -> Array:
        """For each of the source's events, its subject's number in the pairs."""
        subject = codes(self.release.blurred.subjects)
        return np.asarray(self.before.setup.unit[subject if self.trace_of is None else self.trace_of[subject]])

    @cached_property
    def each_file(self) -> list[Self]:
        """The same attack on each file alone, where there are several."""
        several = self.part is None and len(self.source.parts) > 1
        return [replace(self, part=number) for number in range(len(self.source.parts))] if several else []

    @cached_property
    def table(self) -> pd.DataFrame:
        """Every pair worth listing, strongest evidence first.

        Suppression keeps the moments when people coincide, so strangers look related in what is left. A pair
        therefore has the weaker of its evidence in the release and its evidence before anything was removed.
        """
        if self.after is self.before:
            return self.before.pairs
        earlier = self.before.pairs
        pairs = self.after.pairs
        size = len(self.before.setup.names)
        row = pd.Index(earlier["a"] * size + earlier["b"]).get_indexer(pairs["a"] * size + pairs["b"])
        pairs = pairs[row >= 0]
        earlier = earlier[["evidence", "status"]].take(row[row >= 0])
        pairs = pairs.assign(evidence=np.minimum(pairs["evidence"], earlier["evidence"].to_numpy()))
        status = scoring.graded(pairs, self.before.setup)
        was = earlier["status"].array
        status[(was == LIKELY) & (status == EXPOSED)] = LIKELY
        innocent = ~was.isin([EXPOSED, LIKELY])
        status[innocent] = was[innocent]
        status[innocent & (pairs["evidence"].to_numpy() < scoring.STRONG_EVIDENCE)] = CHANCE
        return scoring.ranked(pairs.assign(status=status))

    def having(self, *statuses: str) -> pd.DataFrame:
        """Return the pairs that have any of these statuses."""
        pairs = self.table if CHANCE in statuses else self._beyond_chance
        return pairs[pairs["status"].isin(statuses)]

    @cached_property
    def _beyond_chance(self) -> pd.DataFrame:
        return self.table[self.table["status"] != CHANCE]

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """The pairs that nothing innocent explains."""
        return self.having(EXPOSED, LIKELY, CHANCE)

    @cached_property
    def exposed_pairs(self) -> int:
        return len(self.having(EXPOSED))

    @property
    def pairs_over_threshold(self) -> int:
        """How many pairs have a PPI over the threshold, whatever their evidence."""
        return int((self.table["ppi"] > self.knowledge.budget.ppi).sum()) + self.after.unlisted

    @cached_property
    def tail_share(self) -> float:
        """The share of all pairs who probably know each other."""
        return share(len(self.having(EXPOSED, LIKELY)), self.before.setup.pairs)

    @cached_property
    def formerly_exposed(self) -> pd.DataFrame:
        """The pairs exposed before anything was removed, and whether each still is."""
        pairs = self.before.pairs[self.before.pairs["status"] == EXPOSED]
        still = pairs[["a", "b"]].merge(self.having(EXPOSED), how="left")["status"].notna()
        return pairs.assign(still_exposed=still.to_numpy())

    @cached_property
    def artefacts(self) -> int:
        """Pairs that an outsider with the published file alone would accuse, though they met by chance."""
        apparent = self.after.pairs[self.after.pairs["status"] == EXPOSED][["a", "b"]]
        return len(apparent) - len(apparent.merge(self.having(EXPOSED)))

    @cached_property
    def known_pairs(self) -> pd.DataFrame | None:
        """The user's known pairs as (a, b, related), where both are subjects here."""
        side_table = self.knowledge.side_table("known_pairs")
        if side_table is None:
            return None
        _, given = side_table
        names = self.before.traces.subjects.categories
        subjects = np.array([spelling.locate(given[column], names) for column in ("subject_a", "subject_b")])
        a, b = np.sort(self.before.setup.unit[subjects], axis=0)
        pairs = pd.DataFrame({"a": a, "b": b, "related": given["related"].to_numpy()})
        return pairs[(subjects >= 0).all(axis=0) & (a != b)].drop_duplicates(["a", "b"])

    @cached_property
    def null_lambdas(self) -> list[float | None]:
        """λ pooled over unrelated pairs, at all places and at rare ones. None where too little is expected."""

        def pooled(pairs: pd.DataFrame) -> Array:
            if not len(pairs):
                return np.zeros_like(self.before.pooled)
            return score_pairs(self.before.models[:1], self.knowledge.budget.ppi, pairs[["a", "b"]].to_numpy()).pooled

        known = self.known_pairs
        pairs = self.before.pairs
        if known is not None and not known["related"].all():
            sums = pooled(known[~known["related"]])
        else:
            sums = self.before.pooled - pooled(pairs[pairs["status"] != CHANCE])
        return [float(observed / expected) if expected >= 1 else None for observed, expected in sums[:2]]

    @cached_property
    def crowds(self) -> pd.DataFrame:
        return crowd_events(self.before.models[0])

    @cached_property
    def cohorts(self) -> list[int]:
        """The cohorts' sizes, largest first."""
        return sorted(np.bincount(self.before.cohort + 1)[1:].tolist(), reverse=True)

    @property
    def marginal(self) -> bool:
        """Whether a pair is near the line in the published file, or is saved only by the threshold."""
        return any(outcome.after.is_near_the_line for outcome in (self, *self.each_file))

    @property
    def under_threshold(self) -> int:
        """Pairs beyond chance whose PPI stays under the threshold, as when they meet on most days."""
        beyond_chance = self.table["evidence"] >= self.before.setup.beyond_chance
        return int((beyond_chance & (self.table["status"] == CHANCE)).sum())

    @property
    def excused_pairs(self) -> int:
        """Pairs beyond chance that are not counted as exposed, since a routine or the threshold excuses them."""
        if self.after.is_quiet:
            return 0
        excused = self.having(COHORT, NEIGHBOURS)
        return int((excused["evidence"] >= self.before.setup.beyond_chance).sum()) + self.under_threshold

    @property
    def shared_subjects(self) -> int:
        """How many subjects are in more than one of the files."""
        return _shared_subjects(self.source)

    @property
    def verdict(self) -> Verdict:
        return self.judged(verdict_only=True).verdict
