"""Reasons to doubt co-location's figures, questions for the reviewer, and notes on how to read them."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import pandas as pd

from riskcore.attacks import questions
from riskcore.attacks.colocation.figures import ColocationFigures
from riskcore.attacks.colocation.pairs import CORESIDENTS, EXPOSED, LIKELY
from riskcore.core.stats import counted, share
from riskcore.core.threads import in_turn
from riskcore.core.verdict import Objection

NULL_LAMBDA_WARNING = 1.5
ENOUGH_EXPECTED = 20


def to_routines(result: ColocationFigures) -> Iterator[Objection]:
    """Ask about the pairs that are excused for keeping the same hours. A secret group may do so too."""
    if not len(result.release.rows):
        return
    excused = max(outcome.excused_pairs for outcome in (result, *result.each_file))
    if excused:
        yield questions.ROUTINES.asked(
            f"The release shows {counted(excused, 'pair')} who are together far more often than chance allows. "
            "They were not counted, as they look like colleagues, neighbours or a shift. So can a secret group."
        )


def to_coresidents(result: ColocationFigures) -> Iterator[Objection]:
    """Ask about the pairs that are shown to share a home."""
    setup = result.before.setup
    published = result.after.pairs
    at_home = pd.concat([result.having(CORESIDENTS), published[published["status"] == CORESIDENTS]])
    if (at_home["evidence"] >= setup.beyond_chance).any() and not setup.meetings.accept_coresidents:
        yield questions.CORESIDENTS.asked(
            "The release shows who shares a home, which may be the very secret. A column can declare households."
        )


def to_the_lag(result: ColocationFigures) -> Iterator[Objection]:
    """Yield a doubt if a lag was set and could not be tested."""
    if result.knowledge.meetings.lag_min and result.after.setup.clock.window_s is None:
        fix = "Use timestamps as labels, give the windows' length (--window-min), or set no lag."
        yield Objection("doubt", f"The lag was not tested: it needs windows of a known length. {fix}")


def to_each_file(result: ColocationFigures) -> Iterator[Objection]:
    """Yield the first objection to each file that does not pass alone."""
    rows = max(len(part.table) for part in result.source.parts)
    findings = in_turn(partial(ColocationFigures.judged, verdict_only=True), result.each_file, rows)
    for number, finding in enumerate(findings, 1):
        if finding.verdict != "pass":
            cause = finding.objections[0]
            yield replace(cause, text=f"In release {number} alone: {cause.text}")


def doubts(result: ColocationFigures) -> Iterator[str]:
    """Yield each reason why finding nobody proves nothing."""
    setup = result.before.setup
    if not setup.pairs:
        yield "There is only one subject, so there is no pair to test. Check the subject column."
    elif len(result.before.traces) == len(setup.names):
        yield "No subject appears twice, so no pair can be seen to meet again. Check the subject column."
    if not result.before.finds_planted_pair:
        yield (
            "The self-check failed: a planted pair who meet 12 times was not found, so finding nobody proves "
            "nothing. The data covers too few days for a window this wide."
        )
    apparent = int(result.after.pairs["status"].isin([EXPOSED, LIKELY]).sum())
    too_many = share(apparent, setup.pairs) > result.knowledge.budget.tail_share >= result.tail_share
    if result.artefacts or too_many:
        pairs = counted(result.artefacts or apparent, "pair")
        yield f"Removing events makes {pairs} who met by chance look related, and an outsider would accuse them."


def notes(result: ColocationFigures) -> Iterator[str]:
    scored = result.before
    levels = zip(("all places", "rare places"), result.null_lambdas, scored.pooled, strict=False)
    for where, ratio, (_, expected) in levels:
        if ratio and ratio > NULL_LAMBDA_WARNING and expected >= ENOUGH_EXPECTED:
            yield f"Unrelated pairs meet {ratio:.1f} times as often as expected at {where}: expect false alarms."
    never_alone = len(scored.traces) > 500 and scored.models[0].near.min() > 0
    if result.exposed_pairs and result.after is scored and (never_alone or result.knowledge.thinned):
        yield (
            "This file looks suppressed, which makes pairs who met by chance look related. "
            "Assess the source with the suppression threshold to tell them apart."
        )
    if result.each_file:
        yield f"The releases share {counted(result.shared_subjects, 'subject')}, by equal identifiers."
    if scored.setup.clock.window_s is None:
        yield (
            "The window labels don't show the time of day, so people who keep the same hours may look related. "
            "Use timestamps as labels or, for numbered windows, give their length (--window-min)."
        )
