"""One dataset under one setting, judged and valued."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from riskcore.attacks import gate
from riskcore.cost import Cost
from riskcore.inputs.source import AIDS
from riskcore.protect import protect
from riskcore.review import options
from riskcore.review.assessment import assess
from riskcore.review.drawing import rehearsal
from riskcore.review.file import Review
from riskcore.review.plan import DRAWS, seeded_draws
from riskcore.review.workspace import Workspace
from riskcore.settings import Blur, Controls, Dataset
from riskcore.turns import in_turn, meanwhile
from riskcore.usefulness import answers
from riskcore.verdict import USEFUL_SHARE, Line, Objection, Verdict


@dataclass(frozen=True, eq=False)
class Candidate:
    """`line` is the highest of the figures that share the headline's budget.

    It `needs` these parts of the blur, which all datasets share.
    """

    dataset: Dataset
    controls: Controls
    line: Line | None
    cost: Cost
    verdict: Verdict
    marginal: bool = False
    objections: tuple[Objection, ...] = ()
    needs: Mapping[str, Any] = field(default_factory=dict)

    @property
    def way(self) -> options.Way:
        return options.way_of(self.controls, self.dataset)

    @property
    def risk(self) -> float:
        return self.line.value if self.line else 0

    @property
    def usefulness(self) -> float:
        return self.cost.usefulness

    @property
    def safe(self) -> bool:
        return self.verdict == "pass" and not self.marginal

    @property
    def keeps_enough(self) -> bool:
        """Deleting rows passes any test. Counts are the last resort, so they may keep less."""
        return self.cost.kept >= USEFUL_SHARE or self.way in options.COUNTED

    def fits(self, blur: Blur) -> bool:
        return all(blur.get(name) == value for name, value in self.needs.items())

    def onto(self, controls: Controls) -> Controls:
        """These settings for this dataset, and the given ones for the others."""
        own = self.controls.get(self.dataset)
        return controls.replace(blur=controls.blur.replace(**self.needs)).put(self.dataset, own)


def candidate(dataset: Dataset, review: Review, workspace: Workspace, seed: int | None = None) -> Candidate:
    """Assess an export of the dataset on one draw of the mask. Its cost is that of the review's own draw."""
    controls, source, needs = review.controls, workspace.source(review, dataset), {}
    valued = partial(answers.cost, protect(source, controls, review.seed), review.analysis)
    with meanwhile(valued, len(source.table)):
        assessment = assess(review, workspace, dataset=dataset, briefly=True, exporting=True, seed=seed)
        marginal = any(gate.for_export(result.outcome)[1] for result in assessment.results)
        cost = valued()
    findings = [result.finding for result in assessment.results]
    lines = [line for found in findings for line in found.lines]
    line = max((line for line in lines if line.limit == lines[0].limit), key=lambda line: line.value, default=None)
    if dataset != "ledger" and controls.form(dataset) != "counts":
        if source.table.zone_names is None and controls.get(dataset).places != "zones":
            needs["radius_m"] = controls.blur.radius_m
        if options.is_timed(source):
            needs["window_min"] = controls.blur.window_min
    return Candidate(
        dataset,
        controls,
        line,
        cost,
        assessment.verdict,
        marginal or any(line.marginal for line in lines),
        tuple(one for found in findings for one in found.objections),
        needs,
    )


def needs_of(picks: Iterable[Candidate]) -> dict[str, Any]:
    return {name: value for one in picks for name, value in one.needs.items()}


def confirmed(dataset: Dataset, review: Review, workspace: Workspace) -> bool:
    """Whether it has a margin on each draw that an export is judged on, and its export passes on one more."""
    on_draw, rows = partial(candidate, dataset, review, workspace), len(workspace.source(review, dataset).table)
    if not all(one.safe for one in in_turn(on_draw, seeded_draws(review, dataset), rows)):
        return False
    review = review.replace(inputs=review.of("zones", "earlier_counts", dataset, *AIDS[dataset]))
    return rehearsal(review, workspace, review.seed + DRAWS, briefly=True).audit.verdict == "pass"


def frontier(candidates: list[Candidate]) -> list[Candidate]:
    """Those that no other beats on both risk and usefulness, most useful first, leaving out the inconclusive."""
    best: list[Candidate] = []
    for found in sorted(candidates, key=lambda found: (-found.usefulness, found.risk)):
        if found.verdict != "inconclusive" and (not best or found.risk < best[-1].risk):
            best.append(found)
    return best
