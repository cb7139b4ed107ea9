"""Co-location. Its adversary knows the release and its parameters, and names nobody."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from riskcore.attacks import questions
from riskcore.attacks.colocation import pairs as scoring
from riskcore.attacks.colocation.pairs import CHANCE, COHORT, CORESIDENTS, EXPOSED, LIKELY, NEIGHBOURS, Scored, Setup
from riskcore.attacks.colocation.places import crowd_events
from riskcore.attacks.colocation.score import LEVELS, ratio_at, score_pairs
from riskcore.attacks.colocation.stays import clock_of
from riskcore.attacks.outcome import Chart, Listing, Measures, Outcome
from riskcore.attacks.relinking import joined, pooled_joins
from riskcore.core import spelling
from riskcore.core.cache import cached, cached_property
from riskcore.core.settings import Meetings
from riskcore.core.stats import Array, class_sizes, counted, percent, share
from riskcore.core.table import codes
from riskcore.core.turns import in_turn
from riskcore.core.verdict import Line, Objection, Verdict
from riskcore.kinds.traces.release import TraceRelease
from riskcore.kinds.traces.table import Traces
from riskcore.protect import protect
from riskcore.protect.source import Source

NULL_LAMBDA_WARNING = 1.5
ENOUGH_EXPECTED = 20
MOST_UNJOINED = 10_000
NOBODY = "No pair of people meets more often than their own habits explain."
SCORES = {"observed": "Met", "expected": "Expected", "lambda": "× chance", "ppi": "PPI"}
TIPS = {
    "lambda": "λ: how many times more often they met than their own habits explain.",
    "ppi": "λ / (λ + 5): the strength of the tie, from 0 to 1.",
}


def setup_of(release: TraceRelease, events: Traces, meetings: Meetings, threshold: float) -> Setup:
    blur = release.blur
    clock = clock_of(events, blur.window_min)
    return Setup(blur, meetings, threshold, events.positions is None, clock, *scoring.units_of(events))


@cached
def _scored(
    release: TraceRelease, meetings: Meetings, threshold: float, part: int | None, joined_on: TraceRelease | None
) -> Scored:
    """With `joined_on`, pseudonyms are joined up as relinking joins them in that release."""
    events, kept, trace_of = release.blurred, release.table, pooled_joins(joined_on) if joined_on else None
    if part is not None:
        rows = np.flatnonzero(release.source.part_of == part)
        events, kept = events.take(rows), events.take(np.intersect1d(rows, release.rows, assume_unique=True))
    events, kept = joined(events, trace_of), joined(kept, trace_of)
    if part is not None:
        events = replace(events, subjects=events.subjects.remove_unused_categories())
        kept = replace(kept, subjects=kept.subjects.set_categories(events.subjects.categories))
    scored = scoring.score_release(events, kept, setup_of(release, events, meetings, threshold))
    if trace_of is None or len(trace_of) > MOST_UNJOINED:
        return scored
    apart = _scored(release, meetings, threshold, part, None)
    return scoring.unless_explained_apart(scored, apart, pd.Series(trace_of, release.blurred.subjects.categories))


@cached
def _shared_subjects(source: Source[Traces]) -> int:
    subject = codes(source.table.subjects)
    return len(pd.unique(subject[class_sizes(subject, source.part_of) > 1]))


@dataclass(frozen=True, eq=False)
class Colocation(Outcome[TraceRelease]):
    """On all the release's files together, or on one `part` alone."""

    part: int | None = None

    key, title, question, form = "colocation", "Co-location", "Who meets whom?", "traces"
    tests = ("Inference",)

    def _score(self, release: TraceRelease, joining: bool) -> Scored:
        meetings, threshold = self.knowledge.meetings, self.knowledge.budget.ppi
        return _scored(release, meetings, threshold, self.part, self.release if joining else None)

    @cached_property
    def trace_of(self) -> Array | None:
        """How pseudonyms that rotate are joined up. None if they last, or show more as they are published.

        Joining loses no meeting, so very many pseudonyms are not also scored one by one.
        """
        if (trace_of := pooled_joins(self.release)) is None:
            return None

        def shown(joining: bool) -> list[int]:
            status = self._score(self.release, joining).pairs["status"]
            return [int((status == one).sum()) for one in (EXPOSED, CORESIDENTS, LIKELY)]

        return trace_of if len(trace_of) > MOST_UNJOINED or shown(True) >= shown(False) else None

    @cached_property
    def after(self) -> Scored:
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
    def each_file(self) -> list["Colocation"]:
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
        earlier, pairs, size = self.before.pairs, self.after.pairs, len(self.before.setup.names)
        row = pd.Index(earlier["a"] * size + earlier["b"]).get_indexer(pairs["a"] * size + pairs["b"])
        pairs, earlier = pairs[row >= 0], earlier[["evidence", "status"]].take(row[row >= 0])
        pairs = pairs.assign(evidence=np.minimum(pairs["evidence"], earlier["evidence"].to_numpy()))
        status, was = scoring.graded(pairs, self.before.setup), earlier["status"].array
        status[(was == LIKELY) & (status == EXPOSED)] = LIKELY
        innocent = ~was.isin([EXPOSED, LIKELY])
        status[innocent] = was[innocent]
        status[innocent & (pairs["evidence"].to_numpy() < scoring.STRONG_EVIDENCE)] = CHANCE
        return scoring.ranked(pairs.assign(status=status))

    def having(self, *statuses: str) -> pd.DataFrame:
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
        return int((self.table["ppi"] > self.knowledge.budget.ppi).sum()) + self.after.unlisted

    @cached_property
    def tail_share(self) -> float:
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
        if (side_table := self.knowledge.side_table("known_pairs")) is None:
            return None
        names = self.before.traces.subjects.categories
        found = np.array([spelling.locate(side_table[1][column], names) for column in ("subject_a", "subject_b")])
        a, b = np.sort(self.before.setup.unit[found], axis=0)
        pairs = pd.DataFrame({"a": a, "b": b, "related": side_table[1]["related"].to_numpy()})
        return pairs[(found >= 0).all(axis=0) & (a != b)].drop_duplicates(["a", "b"])

    @cached_property
    def null_lambdas(self) -> list[float | None]:
        """λ pooled over unrelated pairs, at all places and at rare ones. None where too little is expected."""

        def pooled(pairs: pd.DataFrame) -> Any:
            wanted = pairs[["a", "b"]].to_numpy()
            return score_pairs(self.before.models[:1], self.knowledge.budget.ppi, wanted).pooled if len(pairs) else 0

        known, pairs = self.known_pairs, self.before.pairs
        if known is not None and not known["related"].all():
            sums = pooled(known[~known["related"]])
        else:
            sums = self.before.pooled - pooled(pairs[pairs["status"] != CHANCE])
        return [float(seen / due) if due >= 1 else None for seen, due in sums[:2]]

    @cached_property
    def crowds(self) -> pd.DataFrame:
        return crowd_events(self.before.models[0])

    @cached_property
    def cohorts(self) -> list[int]:
        """Their sizes."""
        return sorted(np.bincount(self.before.cohort + 1)[1:].tolist(), reverse=True)

    @property
    def marginal(self) -> bool:
        """With a pair near the line in the published file, or one that only the threshold saves."""
        return any(one.after.is_near_the_line for one in (self, *self.each_file))

    def questions(self) -> Iterator[Objection]:
        """Pairs beyond chance are excused for keeping the same hours. A secret group may do so too."""
        if not len(self.release.rows):
            return
        if excused := max(one._excused_pairs for one in (self, *self.each_file)):
            yield questions.ROUTINES.asked(
                f"The release shows {counted(excused, 'pair')} who are together far more often than chance allows. "
                "They were not counted, as they look like colleagues, neighbours or a shift. So can a secret group."
            )

    @property
    def _excused_pairs(self) -> int:
        if self.after.is_quiet:
            return 0
        excused = self.having(COHORT, NEIGHBOURS)
        return int((excused["evidence"] >= self.before.setup.beyond_chance).sum()) + self._under_threshold

    def deciding_measures(self) -> Measures:
        """A pair's evidence is never above the published file's, so if that is quiet, `before` is not needed."""
        if self.after.is_quiet:
            yield from self._unused_lag()
            yield Line("Exposed pairs", 0, 0, NOBODY)
            yield from self._objections_to_each_file()
        else:
            yield from self.measures(with_notes=False)

    def measures(self, with_notes: bool = True) -> Measures:
        yield from self._unused_lag()
        yield from (Objection("doubt", text) for text in self._doubts())
        yield from self._coresidents()
        yield from (Objection("note", text) for text in (self._notes() if with_notes else ()))
        yield from self._lines()
        yield from self._objections_to_each_file()

    def _objections_to_each_file(self) -> Measures:
        rows = max(len(part.table) for part in self.source.parts)
        for number, found in enumerate(in_turn(partial(Colocation.judged, verdict_only=True), self.each_file, rows), 1):
            if found.verdict != "pass":
                cause = found.objections[0]
                yield replace(cause, text=f"In release {number} alone: {cause.text}")

    def _lines(self) -> Measures:
        likely, sentence, detail = len(self.having(LIKELY)), NOBODY, ""
        if self.exposed_pairs:
            top = self.having(EXPOSED).iloc[0]
            pairs = counted(self.exposed_pairs, "pair")
            sentence = f"The release shows {pairs} of people meeting far more often than chance allows."
            detail = f" The clearest met {top['observed']} times, where chance gives {top['expected']:.1f}."
        elif likely or self._under_threshold:
            pairs = counted(likely + self._under_threshold, "pair")
            sentence = f"No pair is exposed, though {pairs} met more often than their habits explain."
        proven = not self.knowledge.thinned  # with no "before", a pair can't be told from an artefact
        yield Line("Exposed pairs", self.exposed_pairs, 0, sentence + detail, proven=proven, discreet=sentence)
        sentence = f"{percent(self.tail_share)} of all pairs probably know each other, which is over the budget."
        yield Line("Tail share", self.tail_share, self.knowledge.budget.tail_share, sentence, proven=proven)

    @property
    def _under_threshold(self) -> int:
        """Pairs beyond chance whose PPI stays under the threshold, as when they meet on most days."""
        return int(
            ((self.table["status"] == CHANCE) & (self.table["evidence"] >= self.before.setup.beyond_chance)).sum()
        )

    def _unused_lag(self) -> Iterator[Objection]:
        if self.knowledge.meetings.lag_min and self.after.setup.clock.window_s is None:
            fix = "Use timestamps as labels, give the windows' length (--window-min), or set no lag."
            yield Objection("doubt", f"The lag was not tested: it needs windows of a known length. {fix}")

    def _coresidents(self) -> Iterator[Objection]:
        setup, published = self.before.setup, self.after.pairs
        at_home = pd.concat([self.having(CORESIDENTS), published[published["status"] == CORESIDENTS]])
        if (at_home["evidence"] >= setup.beyond_chance).any() and not setup.meetings.accept_coresidents:
            yield questions.CORESIDENTS.asked(
                "The release shows who shares a home, which may be the very secret. A column can declare households."
            )

    def _doubts(self) -> list[str]:
        setup, doubts, published = self.before.setup, [], self.after.pairs
        if not setup.pairs:
            doubts.append("There is only one subject, so there is no pair to test. Check the subject column.")
        elif len(self.before.traces) == len(setup.names):
            doubts.append("No subject appears twice, so no pair can be seen to meet again. Check the subject column.")
        if not self.before.finds_planted_pair:
            doubts.append(
                "The self-check failed: a planted pair who meet 12 times was not found, so finding nobody proves "
                "nothing. The data covers too few days for a window this wide."
            )
        apparent = int(published["status"].isin([EXPOSED, LIKELY]).sum())
        too_many = share(apparent, setup.pairs) > self.knowledge.budget.tail_share >= self.tail_share
        if self.artefacts or too_many:
            pairs = counted(self.artefacts or apparent, "pair")
            doubts.append(
                f"Removing events makes {pairs} who met by chance look related, and an outsider would accuse them."
            )
        return doubts

    def _notes(self) -> list[str]:
        scored, notes = self.before, []
        for where, value, pooled in zip(("all places", "rare places"), self.null_lambdas, scored.pooled, strict=False):
            if value and value > NULL_LAMBDA_WARNING and pooled[1] >= ENOUGH_EXPECTED:
                notes.append(
                    f"Unrelated pairs meet {value:.1f} times as often as expected at {where}: expect false alarms."
                )
        never_alone = len(scored.traces) > 500 and scored.models[0].near.min() > 0
        if self.exposed_pairs and self.after is scored and (never_alone or self.knowledge.thinned):
            notes.append(
                "This file looks suppressed, which makes pairs who met by chance look related. "
                "Assess the source with the suppression threshold to tell them apart."
            )
        if self.each_file:
            notes.append(f"The releases share {counted(self.shared_subjects, 'subject')}, by equal identifiers.")
        if scored.setup.clock.window_s is None:
            notes.append(
                "The window labels don't show the time of day, so people who keep the same hours may look related. "
                "Use timestamps as labels or, for numbered windows, give their length (--window-min)."
            )
        return notes

    @property
    def shared_subjects(self) -> int:
        return _shared_subjects(self.source)

    @property
    def adversary(self) -> str:
        meetings = self.knowledge.meetings
        lag = f", or follow each other within {meetings.lag_min} min" if meetings.lag_min else ""
        accepted = " The reviewer accepts that it shows who lives together." if meetings.accept_coresidents else ""
        joining = ", who joins up the pseudonyms that change" if self.trace_of is not None else ""
        return f"Someone with the release alone{joining}. People meet within {meetings.distance_m:g} m{lag}.{accepted}"

    def named(self, pairs: pd.DataFrame) -> pd.DataFrame:
        """Pairs with their subjects as the file spells them."""
        names, pairs = self.before.setup.names, pairs.reset_index(drop=True)
        subjects = pd.DataFrame({"subject_a": names[pairs["a"]], "subject_b": names[pairs["b"]]})
        scores = pairs[[*SCORES, "evidence"]].assign(exposed=pairs["status"] == EXPOSED, status=pairs["status"])
        return subjects.join(scores).assign(scored_at=np.array(LEVELS)[pairs["level"]])

    def chart(self) -> Chart:
        evidence = self.ranking["evidence"].head(12).tolist()
        ranks, limit = [f"pair {n + 1}" for n in range(len(evidence))], self.before.setup.beyond_chance
        return Chart("Evidence", ranks, evidence, limit, shares=False, behind=[1] * len(evidence))

    def listings(self) -> list[Listing]:
        figures = self.figures()
        summary = {"subjects": "Subjects", "events": "Events", "pairs": "Pairs", "ppi_threshold": "PPI threshold"}
        summary |= {"lambda_threshold": "That is, × chance", "null_lambda": "Unrelated pairs × chance"}
        summary |= {"cohorts": "Cohorts", "self_check": "A planted pair was found"}
        pairs, names = (
            pd.DataFrame(figures["worst_pairs"] + figures["coresidents"]),
            {"subject_a": "One", "subject_b": "Other"},
        )
        listings = [
            Listing("What was searched", pd.DataFrame([figures | {"cohorts": len(self.cohorts)}]), summary),
            Listing("The worst pairs", pairs, names | SCORES | {"status": "Finding"}, private=True),
        ]
        return [*listings, self.file_by_file()] if self.each_file else listings

    @property
    def verdict(self) -> Verdict:
        return self.judged(verdict_only=True).verdict

    def file_by_file(self) -> Listing:
        names = [*(part.name for part in self.source.parts), "All together"]
        outcomes = [*self.each_file, self]
        rows = {"name": names, "verdict": [one.verdict for one in outcomes]}
        rows["subjects"] = [f"{len(one.after.setup.names):,}" for one in outcomes]
        emergent = self.figures()["emergent_risk"]
        title = (
            "Each release passes alone: the risk emerges only when they are put together" if emergent else "Releases"
        )
        return Listing(title, pd.DataFrame(rows), {"name": "Release", "verdict": "Verdict", "subjects": "Subjects"})

    def figures(self, top: int = 20) -> dict[str, Any]:
        threshold = self.knowledge.budget.ppi
        figures = {
            "subjects": len(self.before.setup.names),
            "events": len(self.before.traces),
            "events_kept": len(self.after.traces),
            "pairs": self.before.setup.pairs,
            "ppi_threshold": threshold,
            "lambda_threshold": ratio_at(threshold),
            "max_ppi": float(self.table["ppi"].to_numpy().max(initial=0)),
            "pairs_over_threshold": self.pairs_over_threshold,
            "tail_share": self.tail_share,
            "exposed_pairs": self.exposed_pairs,
            "formerly_exposed_pairs": len(self.formerly_exposed),
            "accused_by_chance": self.artefacts,
            "null_lambda": self.null_lambdas[0],
            "null_lambda_rare": self.null_lambdas[1],
            "self_check": self.before.finds_planted_pair,
            "cohort_sizes": self.cohorts,
            "crowd_sizes": self.crowds["people"].tolist(),
            "coresident_pairs": len(self.having(CORESIDENTS)),
            "coresidents": self.named(self.having(CORESIDENTS).head(top)).to_dict("records"),
            "worst_pairs": self.named(self.ranking.head(top)).to_dict("records"),
        }
        if self.each_file:
            each, joined = [one.verdict == "pass" for one in self.each_file], self.verdict
            figures |= {"per_release_pass": each, "joined_pass": joined == "pass"}
            figures |= {"emergent_risk": all(each) and joined == "fail", "shared_subjects": self.shared_subjects}
        return figures
