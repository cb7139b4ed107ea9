"""The one road from a review, its files and its log to a verdict. Every page, command, search and export takes it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from riskcore.attacks import ATTACKS, gate
from riskcore.attacks.outcome import Outcome, attack, cached_by_settings
from riskcore.core.turns import in_turn, meanwhile
from riskcore.core.verdict import EFFECT_OF, SEVERITY, VERDICT_OF, Finding, Objection, Verdict, worst
from riskcore.kinds import Dataset
from riskcore.protect import protect
from riskcore.protect.cost import Analysis
from riskcore.review import approval, plan
from riskcore.review.earlier import Earlier
from riskcore.review.file import Account, Origin, Review
from riskcore.review.workspace import NO_SOURCE, Workspace
from riskcore.usefulness import answers

WHAT_IF = "This is a what-if on data that Riskcore altered. Only an audit of the exported file approves that file."
Attack = type[Outcome[Any]]


@dataclass(frozen=True, eq=False)
class Result:
    """One attack, judged. `account` follows the data from its source, even if an earlier export began the journey.

    `from_log` are those of the finding's objections that come of earlier exports.
    """

    outcome: Outcome[Any]
    finding: Finding
    account: Account
    what_if: bool
    from_log: tuple[Objection, ...] = ()

    @property
    def dataset(self) -> Dataset:
        return self.outcome.source.dataset

    @property
    def key(self) -> str:
        return plan.attack_key(type(self.outcome), self.dataset)

    @property
    def title(self) -> str:
        return self.outcome.title if self.dataset == self.outcome.form else f"{self.outcome.title} of {self.dataset}"

    def figures(self) -> dict[str, Any]:
        found, cost = self.finding, self.account.cost
        head = {"verdict": found.verdict, "reason": found.reason, "what_if": self.what_if, "kept": cost.kept}
        head |= {"warnings": list(found.warnings), "accepted_columns": list(self.account.columns_accepted)}
        return head | self.outcome.figures() | {"cost": cost.figures}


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
    def not_assessed(self) -> list[Attack]:
        return [kind for kind in ATTACKS if not any(isinstance(result.outcome, kind) for result in self.results)]

    @property
    def every_objection(self) -> list[Objection]:
        return [*self.objections, *(one for result in self.results for one in result.finding.objections)]

    @property
    def leading(self) -> Result:
        """The first attack's result, under the verdict of the whole. That is what its page and its command show."""
        first, *others = self.results
        more = list(self.objections)
        for other in (other for other in others if other.finding.verdict != "pass"):
            found = other.finding
            question = found.objections[0].question
            lead = f"{first.finding.reason} But {other.title.lower()} does not pass."
            more.append(Objection(EFFECT_OF[found.verdict], f"{lead} {found.reason}", question=question))
        return replace(first, finding=first.finding.along_with(more))

    def along_with(self, *objections: Objection) -> "Assessment":
        return replace(self, objections=(*self.objections, *objections))

    def figures(self) -> dict[str, Any]:
        attacks = {kind.key: {"verdict": "not assessed"} for kind in ATTACKS}
        for result in reversed(self.results):
            attacks[result.key] = attacks[result.outcome.key] = result.figures()
        warnings = list(dict.fromkeys(one.text for one in self.every_objection))
        head = {"verdict": self.verdict, "what_if": self.what_if, "audience": approval.audience(self.review)}
        return head | {"warnings": warnings, **attacks}


def assess(
    review: Review,
    workspace: Workspace,
    *,
    dataset: Dataset | None = None,
    first: Attack | None = None,
    verdict_only: bool = False,
    exporting: bool = False,
    seed: int | None = None,
) -> Assessment:
    """Attack the review's datasets, hold them against its log, and weigh its decision.

    Given a `dataset`, or the attack to run `first`, it assesses that dataset alone, and stops at the first fail.
    `verdict_only` gives the same verdict and reason, with fewer warnings and no usefulness.
    `exporting` asks whether an export may be made now, and `seed` draws another mask for the same adversary.
    """
    run = partial(_run, plan.as_exported(review) if exporting else review, workspace, exporting=exporting, seed=seed)
    if first and not dataset:
        dataset = workspace.outcome(review, first).source.dataset
    if dataset:
        results = []
        for kind in sorted(plan.attacks_on(review, dataset), key=lambda kind: kind is not first):
            results.append(run(kind, dataset, verdict_only=verdict_only or first not in (None, kind)))
            if results[-1].finding.verdict == "fail":
                break
        objections = [Objection("note", text) for text in approval.statements(review)]
    else:
        at_hand = [name for name in review.datasets if review.of(name) or workspace.origin(review, name)]
        pairs = [(kind, name) for kind in ATTACKS for name in review.published_as(kind.form) if name in at_hand]
        sizes = (len(workspace.outcome(review, kind, dataset=name).source.table) for kind, name in pairs)
        results = list(in_turn(lambda pair: run(*pair, verdict_only=verdict_only), pairs, max(sizes, default=0)))
        objections = list(approval.objections(review, workspace, exporting))
        if not exporting:
            objections += [objection for result in results for objection in _as_it_stands(result)]
        if not review.datasets:
            objections.append(Objection("doubt", "The review has no dataset, so nothing was attacked."))
        if len(at_hand) < len(review.datasets):
            objections.append(Objection("doubt", NO_SOURCE))
    if review.origin is None:
        results = _against_the_log(plan.as_exported(review) if exporting else review, workspace, results, exporting)
    return Assessment(review, workspace, tuple(results), tuple(objections))


def _run(
    review: Review,
    workspace: Workspace,
    kind: Attack,
    dataset: Dataset,
    *,
    verdict_only: bool,
    exporting: bool,
    seed: int | None,
) -> Result:
    analysis = None if verdict_only else workspace.analysis(review)
    outcome = workspace.outcome(review, kind, seed, dataset)
    if review.origin and dataset in review.origin.accounts:
        return _audited(review, review.origin, workspace, outcome, analysis, verdict_only)
    with meanwhile(partial(account, outcome, analysis), len(outcome.source.table)):
        found = gate.finding(outcome, exporting=exporting, verdict_only=verdict_only)
        found = found.along_with(workspace.objections(review, dataset))
        return Result(outcome, found, account(outcome, analysis), outcome.what_if)


def _audited(
    review: Review,
    origin: Origin,
    workspace: Workspace,
    outcome: Outcome[Any],
    analysis: Analysis | None,
    verdict_only: bool,
) -> Result:
    """Judge files that an export wrote, with all that was said of their source."""
    dataset = outcome.source.dataset
    key = plan.attack_key(type(outcome), dataset)
    carried = [Objection(EFFECT_OF[one.verdict], one.text) for one in origin.carried if one.attack == key]
    for file in review.totals:
        if file.dataset == dataset and workspace.file(file).sha256 != file.sha256:
            carried.append(Objection("doubt", f"{file.name} has changed since it was exported. Export it again."))
    if workspace.origin(review, dataset) is None:
        carried.append(Objection("note", "The source is not at hand, so the exported files were judged on their own."))
    found = gate.finding(outcome, exporting=outcome.release.totals, verdict_only=verdict_only).along_with(carried)
    what_if = outcome.what_if and not outcome.release.totals
    afresh = what_if or origin.accounts[dataset].confidential
    return Result(outcome, found, account(outcome, analysis) if afresh else origin.accounts[dataset], what_if)


def _against_the_log(review: Review, workspace: Workspace, results: Sequence[Result], further: bool) -> list[Result]:
    """Add what earlier exports hold against each dataset. Joint attacks are slow, and wait for all else to pass."""
    said = {}
    for dataset in dict.fromkeys(result.dataset for result in results):
        own = [result for result in results if result.dataset == dataset]
        passes = all(one.by_chance or one.effect == "note" for result in own for one in result.finding.objections)
        said[dataset] = tuple(Earlier(review, workspace, dataset, further).objections(own[0].outcome, passes))
    return [
        replace(one, finding=one.finding.along_with(said[one.dataset]), from_log=said[one.dataset]) for one in results
    ]


@cached_by_settings
def account(outcome: Outcome[Any], analysis: Analysis | None) -> Account:
    """Return what became of the dataset's rows and columns. With no `analysis`, usefulness is not measured."""
    release, source = outcome.release, outcome.source
    removed: list[str] = []
    for part in source.parts:
        published = release.published_columns(part)
        removed += [name for name in part.cells.columns if name not in published]
    settings = source.kind.describe(release.controls)
    if source.finished and not release.totals:
        settings = f"as it stands, stated to have {settings}"
    accepted = (name for part in source.parts for name in gate.unattacked(outcome, part)[0])
    return Account(
        settings=settings,
        cost=answers.cost(release, analysis) if analysis else release.cost,
        rows_read=source.rows_read,
        rows_set_aside=source.rows_read - len((source.original).table),
        rows_removed=len(source.table) - len(release.rows),
        columns_removed=tuple(dict.fromkeys(removed)),
        columns_accepted=tuple(dict.fromkeys(accepted)),
        confidential=release.private,
    )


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
