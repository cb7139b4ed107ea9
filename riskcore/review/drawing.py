"""Draw a release's mask or noise, write its bytes in memory, and audit them. Only `publishing` lets them out."""

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from riskcore.attacks.outcome import attack
from riskcore.core.errors import InputError
from riskcore.core.stats import generator
from riskcore.io.parts import File, Input
from riskcore.io.roles import Layout, Role, match_column
from riskcore.kinds import KINDS, Controls, Dataset, Form
from riskcore.protect.controls import DatasetControls
from riskcore.protect.release import Published, Release
from riskcore.protect.totals import Totals
from riskcore.review import plan
from riskcore.review.assessment import Assessment, account, assess
from riskcore.review.file import Account, Decision, LogRecord, Origin, Review, SourceFinding, Written
from riskcore.review.workspace import Workspace
from riskcore.review.writing import Format, written


@dataclass(frozen=True, eq=False)
class Drawn:
    """One dataset's tables as they are to be published. The draw itself is not kept: it would undo the mask.

    There are no `tables` if noise left nothing to publish. `controls` are those that the audit is told of.
    """

    dataset: Dataset
    form: Form
    totals: bool
    tables: Sequence[Published]
    account: Account
    controls: DatasetControls
    epsilon: float | None = None
    delta: float = 0

    @classmethod
    def of(cls, release: Release[Any], tables: Sequence[Published], account: Account) -> "Drawn":
        mechanism = release.summed.mechanism if isinstance(release, Totals) else None
        noise = (mechanism.epsilon, mechanism.delta) if mechanism else (None, 0)
        return cls(release.source.dataset, release.form, release.totals, tables, account, release.as_exported, *noise)

    def stem(self, label: str) -> str:
        """Return the name of its files, less their number and ending."""
        holding = self.form if self.form != self.dataset else "totals" if self.totals else "release"
        return "_".join(filter(None, [self.dataset, holding, label]))

    def record(self, file: File) -> Written:
        noise: dict[str, Any] = {"epsilon": self.epsilon, "delta": self.delta}
        return Written(name=file.sheet.name, sha256=file.sha256, dataset=self.dataset, totals=self.totals, **noise)


@dataclass(frozen=True, eq=False)
class Export:
    """The `audit` is of the written files under their own review. `files` has the bytes of those not yet on disk."""

    files: dict[str, bytes]
    audit: Assessment

    @property
    def written(self) -> tuple[Written, ...]:
        return self.audit.review.origin.files if self.audit.review.origin else ()


def draw(review: Review, workspace: Workspace, seed: int, verdict_only: bool = False) -> list[Drawn]:
    """Apply the controls to every dataset with this draw of the mask. Noise is always drawn afresh."""
    review, drawing, found = plan.as_exported(review), Workspace(workspace.files), []
    for dataset in review.datasets:
        outcome = drawing.outcome(review, plan.attacks_on(review, dataset)[0], seed, dataset)
        if isinstance(outcome.release, Totals):
            outcome = attack(outcome.release.drawn(), type(outcome), outcome.knowledge)
        release = outcome.release
        tables = release.files() if len(release.rows) else []
        if len(tables) > 1 and not all(len(release.rows_of(number)) for number in range(len(tables))):
            raise InputError(f"The controls leave nothing of one file of {dataset}. Lower the suppression threshold.")
        found.append(Drawn.of(release, tables, account(outcome, None if verdict_only else review.analysis)))
    return found


def write(
    review: Review,
    workspace: Workspace,
    drawn: Sequence[Drawn],
    form: Format,
    shuffle: int,
    labels: Mapping[Dataset, str] | None = None,
    carried: Sequence[SourceFinding] = (),
    verdict_only: bool = False,
) -> Export:
    """Write the tables with their rows in the order that `shuffle` gives, read the bytes back, and attack them."""
    audit = Workspace({(name, file.sha256): file for (name, _), file in workspace.files.items()})
    files, inputs, records = {}, [], []
    for its in drawn:
        for number, table in enumerate(its.tables, 1):
            stem = its.stem((labels or {}).get(its.dataset, "")) + (f"_{number}" if len(its.tables) > 1 else "")
            name, data, roles = written(stem, table, form, generator(shuffle, 9, number))
            file = File.open(name, data, list(roles))
            files[name] = data
            audit.files[name, file.sha256] = file
            records.append(its.record(file))
            if not its.totals:
                inputs.append(finished_input(its.dataset, its.form, file, roles, table))
    audited = review_of_export(review, workspace, drawn, inputs, records, carried)
    return Export(files, assess(audited, audit, verdict_only=verdict_only))


def rehearsal(review: Review, workspace: Workspace, seed: int, verdict_only: bool = False) -> Export:
    """Return what an export would be under a seeded mask, which anyone could undo. It is for its audit alone."""
    return write(review, workspace, draw(review, workspace, seed, verdict_only), "csv", seed, verdict_only=verdict_only)


def review_of_export(
    review: Review,
    workspace: Workspace,
    drawn: Sequence[Drawn],
    inputs: list[Input],
    records: Sequence[Written],
    carried: Sequence[SourceFinding],
) -> Review:
    """Return the review of the written files, of which `inputs` are those that hold rows."""
    source = plan.as_exported(review)

    def as_found(named: tuple[Input, ...]) -> list[Input]:
        return [entry.replace(sha256=workspace.file(entry).sha256) for entry in named]

    origin = Origin(
        date=datetime.date.today(),
        controls=source.controls,
        finished=source.finished,
        inputs=tuple(as_found(source.of(*source.datasets))),
        decision=review.decision if review.decision.approves else Decision(),
        accounts={its.dataset: its.account.to_circulate() for its in drawn},
        files=tuple(records),
        carried=tuple(dict.fromkeys(carried)),
    )
    side_tables = (table.name for name in source.datasets for table in KINDS[name].side_tables if not table.by_name)
    left = [column for entry in inputs if entry.kind == "points" for column in entry.layout.all("attribute")]
    knows = source.adversary.knows and tuple(name for name in source.adversary.knows if match_column(name, left))
    secret = [its.dataset for its in drawn if its.account.confidential]
    return source.replace(
        alternatives=[one.replace(usefulness=0) if one.dataset in secret else one for one in source.alternatives],
        finished=[dataset for dataset in source.datasets if any(entry.slot == dataset for entry in inputs)],
        controls=_as_audited(source.controls, drawn),
        adversary=source.adversary.replace(knows=knows),
        inputs=inputs + as_found(source.of("zones", "earlier_counts", *side_tables)),
        pinned=(),
        reviewed={},
        shapes={},
        decision=Decision(),
        log=LogRecord(),
        origin=origin,
    )


def _as_audited(controls: Controls, drawn: Sequence[Drawn]) -> Controls:
    return controls.replace(**{its.dataset: its.controls.with_blur_of(controls.of(its.dataset)) for its in drawn})


def finished_input(dataset: Dataset, form: Form, file: File, roles: dict[str, Role], table: Published) -> Input:
    """Return the entry for a file that was just written, which leaves its reader nothing to ask."""
    local = not {"x", "start_x"}.isdisjoint(roles.values())
    on_earth = "EPSG:4326" if table.part.layout.crs else None  # stated, as the source's was
    layout = Layout(columns=roles, crs="local" if local else on_earth, decimal=".", payments_negative=False)
    return Input(
        kind=form,
        name=file.sheet.name,
        sha256=file.sha256,
        layout=layout.over(file.sheet.cells.columns).replace(timezone=table.part.layout.timezone),
        accepted=table.part.entry.accepted,
        confirmed=table.part.entry.confirmed,
        made_from=None if dataset == form else dataset,
    )
