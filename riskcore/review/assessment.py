"""The one road from a review, its files and its log to a verdict. Every page, command, search and export takes it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from riskcore.attacks import ATTACKS, gate
from riskcore.attacks.outcome import Outcome, attack, cached_by_settings
from riskcore.attacks.risk import NAMES, Risk
from riskcore.core.threads import in_turn, meanwhile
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

    @property
    def risk(self) -> Risk:
        """The answers to the four questions. A release with nothing left in it has none."""
        return gate.risk(self.outcome)

    @property
    def tests(self) -> set[str]:
        """Those of the regulator's three tests that it answers: singling out, linkability and inference."""
        asked = {row.asked.test for row in self.risk.rows()}
        return asked | set(self.outcome.tests) if self.outcome.release.totals or not asked else asked

    def at_its_worst(self, answers: Risk) -> "Result":
        """Return a failed result with its plainest reason: who is picked out, or else its question's highest figure.

        A fail stops at the first figure that is over budget, which may be neither.
        """
        finding = self.finding
        cause = next((line for line in finding.lines if line.sentence == finding.reason), None)
        if cause is None or finding.verdict != "fail" or cause.name not in NAMES.values():
            return self
        lines = answers.answers.values()
        failing = (line for line in lines if line.is_over and line.proven)
        reason = next((line for line in failing if line.name in (NAMES["picked_out"], cause.name)), cause).sentence
        return replace(self, finding=replace(finding, reason=reason, lines=(*finding.lines, *lines)))

    def with_log(self, objections: tuple[Objection, ...]) -> "Result":
        """Return the result with what earlier exports hold against it."""
        return replace(self, finding=self.finding.along_with(objections), from_log=objections)

    def figures(self) -> dict[str, Any]:
        """Return its part of the JSON."""
        return {
            "verdict": self.finding.verdict,
            "reason": self.finding.reason,
            "what_if": self.what_if,
            "read": self.outcome.source.read_back,
            "who_is_one": self.account.who_is_one,
            "risk": self.risk.figures(),
            "kept": self.account.cost.kept,
            "warnings": list(self.finding.warnings),
            "accepted_columns": list(self.account.columns_accepted),
            **self.outcome.figures(),
            "cost": self.account.cost.figures,
        }


@dataclass(frozen=True, eq=False)
class Assessment:
    """The verdict on a review. `objections` are to the whole: those to one dataset are in its attacks' findings."""

    review: Review
    workspace: Workspace
    results: tuple[Result, ...]
    objections: tuple[Objection, ...]

    @property
    def verdict(self) -> Verdict:
        attacks = worst(result.finding.verdict for result in self.results)
        return worst([attacks, *(VERDICT_OF[objection.effect] for objection in self.objections)])

    @property
    def what_if(self) -> bool:
        return any(result.what_if for result in self.results)

    @property
    def every_objection(self) -> list[Objection]:
        return [*self.objections, *(objection for result in self.results for objection in result.finding.objections)]

    @property
    def leading(self) -> Result:
        """The first attack's result, under the verdict of the whole. That is what its page and its command show."""
        first, *others = self.results
        objections = list(self.objections)
        for other in others:
            finding = other.finding
            if finding.verdict != "pass":
                text = f"{first.finding.reason} But {other.title.lower()} does not pass. {finding.reason}"
                objections.append(Objection(EFFECT_OF[finding.verdict], text, question=finding.objections[0].question))
        return replace(first, finding=first.finding.along_with(objections))

    def along_with(self, *objections: Objection) -> "Assessment":
        return replace(self, objections=(*self.objections, *objections))

    def figures(self) -> dict[str, Any]:
        """Return the JSON. An attack's own key has its first result."""
        attacks = {kind.key: {"verdict": "not assessed"} for kind in ATTACKS}
        for result in reversed(self.results):
            attacks[result.key] = attacks[result.outcome.key] = result.figures()
        return {
            "verdict": self.verdict,
            "what_if": self.what_if,
            "audience": approval.audience(self.review),
            "warnings": list(dict.fromkeys(objection.text for objection in self.every_objection)),
            **attacks,
        }


def stops_an_export(objection: Objection) -> bool:
    """Return whether an objection to a what-if means that nothing is drawn.

    What rests on a preview's noise says nothing of the real draw, and a refusal for it would tell of the source.
    """
    return objection.effect != "note" and not objection.by_chance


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
    run = _Run(plan.as_exported(review) if exporting else review, workspace, exporting, seed)
    if first and not dataset:
        dataset = workspace.outcome(review, first).source.dataset
    if dataset:
        results = run.until_a_fail(dataset, first, verdict_only)
        objections = [Objection("note", text) for text in approval.statements(review)]
    else:
        at_hand = [name for name in review.datasets if review.of(name) or workspace.origin(review, name)]
        results = run.every_attack(at_hand, verdict_only)
        objections = list(approval.objections(review, workspace, exporting))
        if not exporting:
            objections += [objection for result in results for objection in _as_it_stands(result)]
        if not review.datasets:
            objections.append(Objection("doubt", "The review has no dataset, so nothing was attacked."))
        if len(at_hand) < len(review.datasets):
            objections.append(Objection("doubt", NO_SOURCE))
    if review.origin is None:
        results = run.against_the_log(results)
    return Assessment(review, workspace, tuple(results), tuple(objections))


@dataclass(frozen=True, eq=False)
class _Run:
    """The attacks of one assessment, on the draw of the mask that `seed` gives, or else on the review's own."""

    review: Review
    workspace: Workspace
    exporting: bool
    seed: int | None

    def until_a_fail(self, dataset: Dataset, first: Attack | None, verdict_only: bool) -> list[Result]:
        """Return one dataset's results. Where an attack comes `first`, the others give only their verdicts."""
        results = []
        for kind in sorted(plan.attacks_on(self.review, dataset), key=lambda kind: kind is not first):
            results.append(self._result(kind, dataset, verdict_only or first not in (None, kind)))
            if results[-1].finding.verdict == "fail":
                break
        return results

    def every_attack(self, datasets: Sequence[Dataset], verdict_only: bool) -> list[Result]:
        review = self.review
        pairs = [(kind, name) for kind in ATTACKS for name in review.published_as(kind.form) if name in datasets]
        sizes = (len(self.workspace.outcome(review, kind, dataset=name).source.table) for kind, name in pairs)
        return list(in_turn(lambda pair: self._result(*pair, verdict_only), pairs, max(sizes, default=0)))

    def _result(self, kind: Attack, dataset: Dataset, verdict_only: bool) -> Result:
        review = self.review
        analysis = None if verdict_only else self.workspace.analysis(review)
        outcome = self.workspace.outcome(review, kind, self.seed, dataset)
        if review.origin and dataset in review.origin.accounts:
            return self._audited(review.origin, outcome, analysis, verdict_only)
        with meanwhile(partial(account, outcome, analysis), len(outcome.source.table)):
            finding = gate.finding(outcome, exporting=self.exporting, verdict_only=verdict_only)
            finding = finding.along_with(self.workspace.objections(review, dataset))
            return Result(outcome, finding, account(outcome, analysis), outcome.what_if)

    def _audited(self, origin: Origin, outcome: Outcome[Any], analysis: Analysis | None, verdict_only: bool) -> Result:
        """Judge files that an export wrote, with all that was said of their source."""
        totals = outcome.release.totals
        finding = gate.finding(outcome, exporting=totals, verdict_only=verdict_only)
        finding = finding.along_with(self._about_the_export(origin, outcome))
        what_if = outcome.what_if and not totals
        recorded = origin.accounts[outcome.source.dataset]
        if what_if or recorded.confidential:
            return Result(outcome, finding, account(outcome, analysis), what_if)
        return Result(outcome, finding, recorded, what_if)

    def _about_the_export(self, origin: Origin, outcome: Outcome[Any]) -> Iterator[Objection]:
        dataset = outcome.source.dataset
        for carried in origin.carried:
            if carried.attack == plan.attack_key(type(outcome), dataset):
                yield Objection(EFFECT_OF[carried.verdict], carried.text)
        for file in self.review.totals:
            if file.dataset == dataset and self.workspace.file(file).sha256 != file.sha256:
                yield Objection("doubt", f"{file.name} has changed since it was exported. Export it again.")
        if self.workspace.origin(self.review, dataset) is None:
            yield Objection("note", "The source is not at hand, so the exported files were judged on their own.")

    def against_the_log(self, results: Sequence[Result]) -> list[Result]:
        """Add what earlier exports hold against each dataset. Joint attacks are slow, and wait for all else to pass."""
        from_log = {}
        for dataset in dict.fromkeys(result.dataset for result in results):
            of_dataset = [result for result in results if result.dataset == dataset]
            stopped = any(
                stops_an_export(objection) for result in of_dataset for objection in result.finding.objections
            )
            earlier = Earlier(self.review, self.workspace, dataset, further=self.exporting)
            from_log[dataset] = tuple(earlier.objections(of_dataset[0].outcome, attacking=not stopped))
        return [result.with_log(from_log[result.dataset]) for result in results]


@cached_by_settings
def account(outcome: Outcome[Any], analysis: Analysis | None) -> Account:
    """Return what became of the dataset's rows and columns. With no `analysis`, usefulness is not measured."""
    release = outcome.release
    source = outcome.source
    removed: list[str] = []
    for part in source.parts:
        published = release.published_columns(part)
        removed += [name for name in part.cells.columns if name not in published]
    settings = release.settings
    if source.finished and not release.totals:
        settings = f"as it stands, stated to have {settings}"
    accepted = (name for part in source.parts for name in gate.unattacked(outcome, part)[0])
    return Account(
        settings=settings,
        cost=answers.cost(release, analysis) if analysis else release.cost,
        rows_read=source.rows_read,
        rows_set_aside=source.rows_read - source.original.row_count,
        rows_removed=source.row_count - release.row_count,
        columns_removed=tuple(dict.fromkeys(removed)),
        columns_accepted=tuple(dict.fromkeys(accepted)),
        confidential=release.private,
        who_is_one=source.kind.who_is_one(source.original.table),
    )


def _as_it_stands(result: Result) -> Iterator[Objection]:
    """Yield an objection if a finished file does worse as it is: controls that were only tried on it can't save it."""
    outcome = result.outcome
    if outcome.source.is_reworked or not (outcome.source.finished and outcome.release.altered and result.what_if):
        return
    as_it_is = protect(outcome.source, outcome.release.as_it_stands, outcome.release.seed)
    kinds = [type(outcome)] if as_it_is.form == outcome.form else plan.attacks_of_form(as_it_is.form)
    findings = (gate.finding(attack(as_it_is, kind, outcome.knowledge)) for kind in kinds)
    gravest = max(findings, key=lambda finding: SEVERITY.index(finding.verdict))
    if SEVERITY.index(gravest.verdict) > SEVERITY.index(result.finding.verdict):
        text = f"The finished {result.dataset} only do better under controls that the files lack. Export them."
        yield Objection(EFFECT_OF[gravest.verdict], f"{text} As they stand: {gravest.discreet_reason}")
