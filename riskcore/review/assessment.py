"""A review's attacks and objections as one assessment, which every page, command, function and report shows."""

import datetime
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from riskcore.attacks import ATTACKS, gate
from riskcore.attacks.outcome import Outcome, attack, lasting
from riskcore.controls import describe
from riskcore.cost import Analysis
from riskcore.protect import protect
from riskcore.protect.release import Release
from riskcore.protect.totals import Summing, is_private
from riskcore.review import log
from riskcore.review.file import Account, Review
from riskcore.review.workspace import NO_SOURCE, Workspace
from riskcore.settings import Dataset
from riskcore.stats import listed
from riskcore.turns import in_turn, meanwhile
from riskcore.usefulness import answers
from riskcore.verdict import EFFECT_OF, SEVERITY, VERDICT_OF, Finding, Objection, Verdict, worst

WHAT_IF = "This is a what-if on data that Riskcore altered. Only an audit of the exported file approves that file."


@dataclass(frozen=True, eq=False)
class Result:
    """One attack, judged. `account` follows the data from its source, even if an earlier export began the journey."""

    outcome: Outcome[Any]
    finding: Finding
    account: Account
    what_if: bool

    @property
    def dataset(self) -> Dataset:
        return self.outcome.source.dataset

    @property
    def title(self) -> str:
        return self.outcome.title if self.dataset == self.outcome.form else f"{self.outcome.title} of {self.dataset}"

    def figures(self) -> dict[str, Any]:
        found, cost = self.finding, self.account.cost
        head = {"verdict": found.verdict, "reason": found.reason, "what_if": self.what_if, "kept": cost.kept}
        head |= {"warnings": list(found.warnings), "accepted_columns": list(self.account.columns_accepted)}
        return head | self.outcome.figures() | {"cost": cost.figures}


def attacks_on(review: Review, dataset: Dataset) -> list[type[Outcome[Any]]]:
    return [kind for kind in ATTACKS if kind.form == review.controls.form(dataset)]


def attack_key(kind: type[Outcome[Any]], dataset: Dataset) -> str:
    """One attack can meet two datasets, such as trips and the traces that were cut into trips."""
    return kind.key if dataset == kind.form else f"{kind.key}_of_{dataset}"


def run(
    kind: type[Outcome[Any]],
    review: Review,
    workspace: Workspace,
    dataset: Dataset | None = None,
    briefly: bool = False,
) -> Result:
    """`briefly` gives the same verdict and reason, with fewer warnings and no usefulness."""
    analysis = None if briefly else review.analysis
    outcome, origin = workspace.outcome(review, kind, dataset=dataset), review.origin
    dataset, key = outcome.source.dataset, attack_key(kind, outcome.source.dataset)
    if origin is None or dataset not in origin.accounts:
        with meanwhile(partial(account, outcome, analysis), len(outcome.source.table)):
            found = gate.finding(outcome, *_against_the_log(review, workspace, outcome), briefly=briefly)
            return Result(outcome, found, account(outcome, analysis), outcome.what_if)
    carried = [Objection(EFFECT_OF[one.verdict], one.text) for one in origin.carried if one.attack == key]
    for file in review.totals:
        if file.dataset == dataset and workspace.file(file).sha256 != file.sha256:
            carried.append(Objection("doubt", f"{file.name} has changed since it was exported. Export it again."))
    if outcome.knowledge.origin is None:
        carried.append(Objection("note", "The source is not at hand, so the exported files were judged on their own."))
    what_if = outcome.what_if and not outcome.release.totals
    found = gate.finding(outcome, *carried, exporting=outcome.release.totals, briefly=briefly)
    afresh = what_if or origin.accounts[dataset].confidential
    return Result(outcome, found, account(outcome, analysis) if afresh else origin.accounts[dataset], what_if)


def log_entry(release: Release[Any], workspace: Workspace) -> log.Entry:
    """What an export of this release would add to the log, less its files and its verdict."""
    mechanism = release.summed.mechanism if isinstance(release, Summing) and release.private else None
    return log.Entry(
        review=workspace.log.review,
        reviewed=workspace.log.reviewed,
        dataset=release.source.dataset,
        totals=release.totals,
        sources=tuple(part.file.sha256 for part in release.source.parts),
        epsilon=mechanism.epsilon if mechanism else None,
        delta=mechanism.delta if mechanism else 0,
    )


def _against_the_log(review: Review, workspace: Workspace, outcome: Outcome[Any]) -> Iterator[Objection]:
    """As if the review were exported now, with its other private tables."""
    if not outcome.release.totals:
        return
    noisy = [name for name in review.published_as("counts") if review.controls.get(name).counts.epsilon]
    others = [name for name in noisy if name != outcome.source.dataset and review.of(name)]
    releases = [protect(workspace.source(review, name), review.controls, review.seed) for name in others]
    pending = [log_entry(release, workspace) for release in (outcome.release, *releases)]
    yield from log.objections([*workspace.log.entries(), *pending], pending[0], review.budget)


def run_with_later_lines(kind: type[Outcome[Any]], review: Review, workspace: Workspace) -> Result:
    """One attack, also held to the budget lines that other attacks on its dataset add under a strict budget."""
    result = run(kind, review, workspace)
    later = [one for one in ATTACKS if one.form == kind.form and one is not kind and result.finding.verdict != "fail"]
    objections = [one for other in later for one in run(other, review, workspace).finding.objections]
    return replace(result, finding=gate.finding(result.outcome, *objections)) if objections else result


@lasting
def account(outcome: Outcome[Any], analysis: Analysis | None) -> Account:
    """With no `analysis`, usefulness is not measured."""
    release, source = outcome.release, outcome.source
    removed: list[str] = []
    for part in source.parts:
        published = release.published_columns(part)
        removed += [name for name in part.cells.columns if name not in published]
    settings = describe(release.controls, source.dataset)
    return Account(
        settings=f"as it stands, stated to have {settings}"
        if source.finished and release.form != "counts"
        else settings,
        cost=answers.cost(release, analysis) if analysis else release.cost,
        rows_read=source.rows_read,
        rows_set_aside=source.rows_read - len((source.raw or source).table),
        rows_removed=len(source.table) - len(release.rows),
        columns_removed=tuple(dict.fromkeys(removed)),
        columns_accepted=tuple(
            dict.fromkeys(name for part in source.parts for name in gate.unattacked(outcome, part)[0])
        ),
        confidential=is_private(release),
    )


@dataclass(frozen=True, eq=False)
class Assessment:
    """`objections` are to the review as a whole. Those to one dataset are in its attacks' findings."""

    review: Review
    workspace: Workspace
    results: tuple[Result, ...]
    objections: tuple[Objection, ...]

    @property
    def verdict(self) -> Verdict:
        attacks = worst(result.finding.verdict for result in self.results)
        return worst([attacks, *(VERDICT_OF[one.effect] for one in self.objections)])

    @property
    def what_if(self) -> bool:
        return any(result.what_if for result in self.results)

    @property
    def not_assessed(self) -> list[type[Outcome[Any]]]:
        return [kind for kind in ATTACKS if not any(isinstance(result.outcome, kind) for result in self.results)]

    def figures(self) -> dict[str, Any]:
        attacks = {kind.key: {"verdict": "not assessed"} for kind in ATTACKS}
        for result in reversed(self.results):
            key = attack_key(type(result.outcome), result.dataset)
            attacks[key] = attacks[result.outcome.key] = result.figures()
        warnings = [one.text for one in self.objections]
        for found in (result.finding for result in self.results):
            warnings += [one.text for one in found.objections]
        return {"verdict": self.verdict, "what_if": self.what_if, "warnings": list(dict.fromkeys(warnings)), **attacks}


def assess(
    review: Review, workspace: Workspace, briefly: bool = False, attacks: Sequence[type[Outcome[Any]]] = ATTACKS
) -> Assessment:
    datasets = [name for name in review.datasets if review.of(name) or workspace.origin(review, name)]
    pairs = [(kind, name) for kind in attacks for name in review.published_as(kind.form) if name in datasets]
    rows = max((len(workspace.outcome(review, kind, dataset=name).source.table) for kind, name in pairs), default=0)
    results = tuple(in_turn(lambda pair: run(pair[0], review, workspace, pair[1], briefly), pairs, rows))
    objections = [*decision_objections(review, workspace), *(found for one in results for found in _as_it_stands(one))]
    if not review.datasets:
        objections.append(Objection("doubt", "The review has no dataset, so nothing was attacked."))
    if len(datasets) < len(review.datasets):
        objections.append(Objection("doubt", NO_SOURCE))
    return Assessment(review, workspace, results, tuple(objections))


def lapsed(review: Review, workspace: Workspace) -> list[str]:
    """What has changed since the decision was signed."""
    now, signed = review.digests, review.decision.signed
    held = (entry for entry in review.files if entry.key in workspace.files)
    if any(workspace.file(entry).sha256 != entry.sha256 for entry in held):
        now["files"] = ""
    return [part for part in now | signed if signed and signed.get(part) != now.get(part)]


def expired(review: Review) -> str:
    """What to say if the approval's next review is overdue."""
    due = review.decision.next_review
    overdue = review.decision.approves and due and due < datetime.date.today()
    return f"The approval expired on {due}. Review the data, and sign again." if overdue else ""


def approval_stands(review: Review, workspace: Workspace) -> bool:
    return review.decision.approves and bool(review.decision.signed) and not lapsed(review, workspace)


def decision_objections(review: Review, workspace: Workspace) -> Iterator[Objection]:
    decision = review.decision
    if decision.outcome == "rejected":
        yield Objection("fail", "The review's outcome is 'rejected'.")
    elif decision.approves and not decision.signed:
        yield Objection("note", "The approval was never signed, so it does not count. Record it on the Decision page.")
    elif decision.approves and (parts := lapsed(review, workspace)):
        yield Objection(
            "doubt", f"The approval has lapsed: the {listed(parts)} changed after it was signed. Sign again."
        )
    elif text := expired(review):
        yield Objection("note", text)


def _as_it_stands(result: Result) -> Iterator[Objection]:
    """A finished file is published as it is, so controls that were only tried on it can't save it."""
    outcome = result.outcome
    if outcome.source.finished and outcome.release.altered and result.what_if:
        stands = protect(outcome.source, outcome.release.as_it_stands, outcome.release.seed)
        kinds = [type(outcome)] if stands.form == outcome.form else [one for one in ATTACKS if one.form == stands.form]
        findings = (gate.finding(attack(stands, kind, outcome.knowledge)) for kind in kinds)
        found = max(findings, key=lambda one: SEVERITY.index(one.verdict))
        if SEVERITY.index(found.verdict) > SEVERITY.index(result.finding.verdict):
            text = f"The finished {result.dataset} only do better under controls that the files lack. Export them."
            yield Objection(EFFECT_OF[found.verdict], f"{text} As they stand: {found.discreet_reason}")
