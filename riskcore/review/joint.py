"""Attacks on a release together with earlier ones, which are made again from their sources."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from riskcore.attacks import gate
from riskcore.attacks.outcome import Outcome, attack
from riskcore.attacks.suppliers.across import lines_across
from riskcore.attacks.suppliers.outcome import Suppliers
from riskcore.core.cache import cached
from riskcore.core.errors import InputError
from riskcore.core.verdict import EFFECT_OF, SEVERITY, Effect, Finding, Question, judge
from riskcore.io.parts import File, Part
from riskcore.kinds import Dataset
from riskcore.protect.source import Source
from riskcore.review import plan
from riskcore.review.extent import hashed_rows
from riskcore.review.file import Review
from riskcore.review.log import Entry
from riskcore.review.workspace import Workspace

STRONGER = "Review them together, for stronger controls or for noise."
LEDGER_FIX = "Raise the threshold, or publish a pseudonym per row."


@dataclass(frozen=True)
class Joint:
    """What a joint attack found."""

    effect: Effect
    reason: str
    fix: str
    question: Question | None = None

    @classmethod
    def worst_of(cls, findings: Sequence[Finding], fix: str) -> "Joint":
        found = max(findings, key=lambda finding: SEVERITY.index(finding.verdict))
        question = found.objections[0].question if found.verdict == "inconclusive" else None
        return cls(EFFECT_OF[found.verdict], found.discreet_reason, fix, question)


def subtracted(outcome: Outcome[Any], tables: Sequence[File]) -> Joint:
    """Attack exact totals as someone would who also holds these earlier tables."""
    public = tuple(Part(table.entry("earlier_counts"), table) for table in tables)
    knowledge = replace(outcome.knowledge, side_tables=outcome.knowledge.side_tables + public)
    found = gate.finding(attack(outcome.release, type(outcome), knowledge), exporting=True, verdict_only=True)
    return Joint.worst_of([found], "Leave that period out, or add noise.")


def together(review: Review, workspace: Workspace, dataset: Dataset, entries: Sequence[Entry]) -> Joint | None:
    """Attack the dataset and earlier releases as someone would who can tell each person's pseudonyms in all of them.

    They are attacked under each set of controls that any of them had. None means that they share nobody.
    """
    review = plan.as_exported(review)
    try:
        if dataset == "ledger":
            return _ledgers(review, workspace, entries)
        if not (sharing := workspace.sharing_people(review, dataset, entries)):
            return None
        whole, held = workspace.including(review, dataset, sharing)
        findings = [
            gate.finding(held.outcome(each, kind, dataset=dataset), exporting=True, verdict_only=True)
            for each in _under_each(whole, dataset, sharing)
            for kind in plan.attacks_on(review, dataset)
        ]
    except InputError as error:
        return Joint("doubt", f"They can't be attacked as one. {error}", STRONGER)
    return Joint.worst_of(findings, STRONGER)


def _under_each(review: Review, dataset: Dataset, entries: Sequence[Entry]) -> list[Review]:
    """Counts of several releases are not bound by the days of one."""
    every = [plan.controls_of(review, dataset), *(entry.controls for entry in entries if entry.controls)]
    counts = f"{dataset}.counts"
    undated = [controls.put(counts, controls.get(counts).replace(first_day=None, last_day=None)) for controls in every]
    return [review.replace(controls=controls) for controls in dict.fromkeys(undated)]


def _ledgers(review: Review, workspace: Workspace, entries: Sequence[Entry]) -> Joint:
    """A ledger's threshold would hold of any whole that it was applied to, so its releases are made apart."""
    outcomes = [workspace.outcome(review, Suppliers)]
    for entry in entries:
        alone, held = workspace.including(review.replace(inputs=()), "ledger", [entry], like=review)
        outcomes.append(held.outcome(alone.replace(controls=entry.controls or review.controls), Suppliers))
    return Joint.worst_of([_across(*outcomes)], LEDGER_FIX)


@cached
def _across(*outcomes: Suppliers) -> Finding:
    return judge(lines_across(outcomes))


def source_of(review: Review, workspace: Workspace, entry: Entry) -> Source[Any] | None:
    """Return the source of an earlier export, if it is at hand and can be read."""
    try:
        return workspace.earlier_source(review, entry)
    except InputError:
        return None


def has_pseudonyms(review: Review, entry: Entry) -> bool:
    """Whether both releases publish pseudonyms, by which the join intersects a target's candidates."""
    layouts = [*entry.layouts, *(its.layout for its in review.of(entry.dataset))]
    return all(layout.one("pseudonym") for layout in layouts)


def share_recurring(one: Source[Any], other: Source[Any]) -> float:
    """Return the share of the smaller source's distinct rows that are in the other too."""
    these, those = _row_keys(one), _row_keys(other)
    return float(np.isin(these, those).sum() / max(min(len(these), len(those)), 1))


@cached
def _row_keys(source: Source[Any]) -> np.ndarray:
    columns = source.table.row_keys()
    return np.unique(hashed_rows(columns)) if columns else np.zeros(0, np.uint64)
