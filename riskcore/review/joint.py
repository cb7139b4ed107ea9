"""Attacks on a release together with earlier ones, which are made again from their sources."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from riskcore.attacks import gate
from riskcore.attacks.outcome import Outcome, attack
from riskcore.attacks.suppliers.across import lines_across
from riskcore.attacks.suppliers.outcome import Suppliers
from riskcore.core.cache import cached
from riskcore.core.errors import InputError
from riskcore.core.stats import Array, share
from riskcore.core.verdict import EFFECT_OF, SEVERITY, Effect, Finding, Question, judge
from riskcore.io.parts import File, Input, Part
from riskcore.kinds import Dataset
from riskcore.protect.source import Source
from riskcore.review import plan
from riskcore.review.extent import hashed_rows
from riskcore.review.file import Review
from riskcore.review.log import Entry, Period
from riskcore.review.workspace import Workspace

STRONGER = "Review them together, for stronger controls or for noise."
LEDGER_FIX = "Raise the threshold, or publish a pseudonym per row."
T = TypeVar("T")


@dataclass(frozen=True)
class Joint:
    """What a joint attack found, and the `fix` if that is no pass."""

    effect: Effect
    reason: str
    fix: str
    question: Question | None = None

    @classmethod
    def worst_of(cls, findings: Sequence[Finding], fix: str) -> "Joint":
        gravest = max(findings, key=lambda finding: SEVERITY.index(finding.verdict))
        question = gravest.objections[0].question if gravest.verdict == "inconclusive" else None
        return cls(EFFECT_OF[gravest.verdict], gravest.discreet_reason, fix, question)


def subtracted(outcome: Outcome[Any], tables: Sequence[File]) -> Joint:
    """Attack exact totals as someone would who also holds these earlier tables."""
    ours = {totals.cells.measure == "trips" for totals in outcome.release.every_table}
    alike = (table for table in tables if (table.sheet.cells.columns[-1] == "trips") in ours)
    public = tuple(Part(table.entry("earlier_counts"), table) for table in alike)
    knowledge = replace(outcome.knowledge, side_tables=outcome.knowledge.side_tables + public)
    finding = gate.finding(attack(outcome.release, type(outcome), knowledge), exporting=True, verdict_only=True)
    return Joint.worst_of([finding], "Leave that period out, or add noise.")


def as_one_release(outcome: Outcome[Any], entries: Sequence[Entry]) -> Joint | None:
    """Attack exact counts as if the tables of earlier exports of the same files went out with them.

    None means that they add no table.
    """
    controls = outcome.release.controls
    counting = controls.counts
    earlier = [table for entry in entries if entry.controls for table in entry.controls.of(entry.dataset).counts.tables]
    days = counting.first_day, counting.last_day
    added = [
        table.as_further
        for table in earlier
        if (table.first_day, table.last_day) == days and table not in counting.tables
    ]
    if not added:
        return None
    try:
        whole = outcome.under(controls.put("counts.more", [*counting.more, *dict.fromkeys(added)]))
        return Joint.worst_of([gate.finding(whole, exporting=True, verdict_only=True)], STRONGER)
    except InputError as error:
        return Joint("doubt", f"They can't be attacked as one. {error}", STRONGER)


def together(review: Review, workspace: Workspace, dataset: Dataset, entries: Sequence[Entry]) -> Joint | None:
    """Attack the dataset and earlier releases as someone would who can tell each person's pseudonyms in all of them.

    They are attacked under each set of controls that any of them had. None means that they share nobody.
    """
    review = plan.as_exported(review)
    try:
        if Suppliers in plan.attacks_on(review, dataset):
            return _across_ledgers(review, workspace, entries)
        sharing = [entry for entry in entries if _may_share_people(review, workspace, entry)]
        if not sharing:
            return None
        whole, held = _including(review, workspace, sharing, review.inputs)
        findings = [
            gate.finding(held.outcome(variant, kind, dataset=dataset), exporting=True, verdict_only=True)
            for variant in _under_each(whole, dataset, sharing)
            for kind in plan.attacks_on(review, dataset)
        ]
    except InputError as error:
        return Joint("doubt", f"They can't be attacked as one. {error}", STRONGER)
    return Joint.worst_of(findings, STRONGER)


def _under_each(review: Review, dataset: Dataset, entries: Sequence[Entry]) -> list[Review]:
    """Return the review under its own controls and each entry's. Counts of several are not bound by the days of one."""
    every = [plan.controls_of(review, dataset), *(entry.controls for entry in entries if entry.controls)]
    undated = [plan.between_days(controls, dataset, None, None) for controls in every]
    return [review.replace(controls=controls) for controls in dict.fromkeys(undated)]


def _across_ledgers(review: Review, workspace: Workspace, entries: Sequence[Entry]) -> Joint:
    """Attack ledgers that are each made apart: a threshold would hold of any whole that it was applied to."""
    outcomes = [workspace.outcome(review, Suppliers)]
    for entry in entries:
        alone, held = _including(review, workspace, [entry], ())
        outcomes.append(held.outcome(alone.replace(controls=entry.controls or review.controls), Suppliers))
    return Joint.worst_of([_across(*outcomes)], LEDGER_FIX)


@cached
def _across(*outcomes: Suppliers) -> Finding:
    return judge(lines_across(outcomes))


def has_sources(review: Review, workspace: Workspace, entry: Entry) -> bool:
    """Return whether the sources of an earlier export are at hand."""
    return _sources(review, workspace, entry) is not None


def _sources(review: Review, workspace: Workspace, entry: Entry) -> list[File] | None:
    archive = workspace.archive
    if workspace.dealer:
        paths = archive.paths(entry)
        return None if paths is None else list(map(workspace.dealer.add, paths, entry.sources))
    archive.files |= {file.sha256: file for file in workspace.files.values() if file.sha256 in entry.sources}
    layouts = entry.layouts or [present.layout for present in review.of(entry.dataset)]
    return archive.sources(entry, [column for layout in layouts for column in layout.columns])


def _including(
    review: Review, workspace: Workspace, entries: Sequence[Entry], beside: Sequence[Input]
) -> tuple[Review, Workspace]:
    """Return the review of earlier exports' sources, `beside` these inputs, and a workspace that holds them all.

    An entry that does not say how its files were read has them read as the review reads its own.
    """
    inputs = list(beside)
    files = {}
    for entry in entries:
        model = review.of(entry.dataset)[0]
        for number, file in enumerate(_sources(review, workspace, entry) or ()):
            layout = entry.layouts[number] if entry.layouts else model.layout
            inputs.append(model.replace(name=f"{entry.id}/{file.sheet.name}", sha256=file.sha256, layout=layout))
            files[inputs[-1].key] = file
    review = review.replace(inputs=inputs)
    return review, workspace.extended(review, files)


def _ask_source(
    question: Callable[[Workspace, Review, Dataset], T], review: Review, workspace: Workspace, entry: Entry
) -> T | None:
    """Return what a method of `Workspace` says of an earlier export's source, if that is at hand."""
    if not has_sources(review, workspace, entry):
        return None
    alone, held = _including(review, workspace, [entry], review.of("zones"))
    return question(held, alone, entry.dataset)


def _may_share_people(review: Review, workspace: Workspace, entry: Entry) -> bool:
    """Return whether an earlier export has an identifier in common with the review's data, or either has none."""
    now = workspace.identifiers(review, entry.dataset)
    then = _ask_source(Workspace.identifiers, review, workspace, entry)
    if then is None or not len(then) or not len(now):
        return True
    return bool(np.isin(then, now).any())


def period_of(review: Review, workspace: Workspace, entry: Entry) -> Period | None:
    """Return the period of an earlier export's source, if that is at hand and can be read."""
    try:
        census = _ask_source(Workspace.census, review, workspace, entry)
    except InputError:
        return None
    return census.period if census else None


def share_recurring(review: Review, workspace: Workspace, entry: Entry) -> float | None:
    """Return the share of the smaller source's distinct rows that are in both an earlier export and the review's data.

    It is None unless the earlier source is at hand and can be read.
    """
    try:
        earlier = _ask_source(Workspace.source, review, workspace, entry)
    except InputError:
        return None
    if earlier is None:
        return None
    then = _row_keys(earlier)
    now = _row_keys(workspace.source(review, entry.dataset))
    return share(np.isin(then, now).sum(), min(len(then), len(now)))


def has_pseudonyms(review: Review, entry: Entry) -> bool:
    """Return whether both releases publish pseudonyms, by which the join intersects a target's candidates."""
    layouts = [*entry.layouts, *(present.layout for present in review.of(entry.dataset))]
    return all(layout.one("pseudonym") for layout in layouts)


@cached
def _row_keys(source: Source[Any]) -> Array:
    columns = source.table.row_keys()
    return np.unique(hashed_rows(columns)) if columns else np.zeros(0, np.uint64)
