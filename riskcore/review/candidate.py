"""One dataset under one setting, judged and valued."""

from dataclasses import dataclass
from functools import partial

from riskcore.attacks import gate
from riskcore.core.threads import in_turn, meanwhile
from riskcore.core.verdict import USEFUL_SHARE, Line, Objection, Verdict
from riskcore.kinds import KINDS, Controls, Dataset
from riskcore.protect import protect
from riskcore.protect.controls import DatasetControls
from riskcore.protect.cost import Cost
from riskcore.review.assessment import Attack, assess
from riskcore.review.drawing import rehearsal
from riskcore.review.file import Review
from riskcore.review.plan import DRAWS, as_exported, seeded_draws
from riskcore.review.workspace import Workspace
from riskcore.usefulness import answers


@dataclass(frozen=True, eq=False)
class Candidate:
    """One dataset's controls with their verdict. `line` is the figure that takes most of its budget.

    A fail stops at its first cause. Unless it was judged `in_full`, another figure may be further over.
    """

    dataset: Dataset
    controls: DatasetControls
    settings: str
    line: Line | None
    cost: Cost
    verdict: Verdict
    marginal: bool = False
    objections: tuple[Objection, ...] = ()
    in_full: bool = True

    @property
    def way(self) -> str:
        return KINDS[self.dataset].way_of(self.controls)

    @property
    def form(self) -> str:
        """Its way of publishing, in words."""
        return KINDS[self.dataset].ways[self.way].label

    @property
    def risk(self) -> float:
        """Its worst figure, as a multiple of that figure's budget."""
        return self.line.load if self.line else 0

    @property
    def usefulness(self) -> float:
        return self.cost.usefulness

    @property
    def safe(self) -> bool:
        return self.verdict == "pass" and not self.marginal

    @property
    def keeps_enough(self) -> bool:
        """Whether enough is left, as deleting rows passes any test. Counts, the last resort, may keep less."""
        return self.cost.kept >= USEFUL_SHARE or self.controls.is_totals

    def is_safer_than(self, other: "Candidate") -> bool:
        """Return whether its risk is lower by a tenth or more, which is worth a move."""
        return self.risk < 0.9 * other.risk

    def onto(self, controls: Controls) -> Controls:
        """Return these settings for this dataset, and the given ones for the others."""
        return controls.put(self.dataset, self.controls)


def candidate(
    dataset: Dataset,
    review: Review,
    workspace: Workspace,
    seed: int | None = None,
    *,
    exporting: bool = True,
    first: Attack | None = None,
    in_full: bool = False,
) -> Candidate:
    """Assess the dataset on one draw of the mask, as `assess` does. Its cost is that of the review's own draw."""
    controls = review.controls.of(dataset)
    source = workspace.source(as_exported(review) if exporting else review, dataset)
    release = protect(source, controls, review.seed)
    valued = partial(answers.cost, release, review.analysis)
    with meanwhile(valued, len(source.table)):
        options = {"verdict_only": True, "exporting": exporting}
        assessment = assess(review, workspace, dataset=dataset, first=first, seed=seed, **options)
        marginal = any(gate.for_export(result.outcome)[1] for result in assessment.results)
        findings = [result.finding for result in assessment.results]
        lines = [line for finding in findings for line in finding.lines]
        further = [line for result in assessment.results if in_full for line in result.risk.answers.values()]
        cost = valued()
    return Candidate(
        dataset,
        controls,
        release.settings,
        max([*lines, *further], key=lambda line: line.load, default=None),
        cost,
        assessment.verdict,
        marginal or any(line.marginal for line in lines),
        tuple(objection for finding in findings for objection in finding.objections),
        in_full or assessment.verdict == "pass",
    )


def confirmed(dataset: Dataset, review: Review, workspace: Workspace) -> bool:
    """Return whether it has a margin on each draw that an export is judged on, and its export passes on one more."""
    on_draw = partial(candidate, dataset, review, workspace)
    rows = len(workspace.source(review, dataset).table)
    if not all(drawn.safe for drawn in in_turn(on_draw, seeded_draws(review, dataset), rows)):
        return False
    review = review.replace(inputs=review.of("zones", "earlier_counts", dataset, *KINDS[dataset].side_table_names))
    return rehearsal(review, workspace, review.seed + DRAWS, verdict_only=True).audit.verdict == "pass"


def frontier(candidates: list[Candidate]) -> list[Candidate]:
    """Return those that no other beats on both risk and usefulness, most useful first, less the inconclusive."""
    unbeaten: list[Candidate] = []
    for tried in sorted(candidates, key=lambda tried: (-tried.usefulness, tried.risk)):
        if tried.verdict != "inconclusive" and (not unbeaten or tried.risk < unbeaten[-1].risk):
            unbeaten.append(tried)
    return unbeaten
