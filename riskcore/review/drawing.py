"""Draw a release's mask or noise, write its bytes, and audit them. Only `publishing` lets them out."""

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from riskcore.attacks.outcome import Outcome, attack
from riskcore.core.errors import InputError
from riskcore.core.settings import Adversary
from riskcore.core.stats import generator
from riskcore.io.parts import File, Input
from riskcore.io.roles import match_column
from riskcore.kinds import KINDS, Dataset, Form
from riskcore.protect.controls import DatasetControls
from riskcore.protect.cost import Analysis
from riskcore.protect.release import Published, Release
from riskcore.protect.source import Partition
from riskcore.protect.totals import Totals
from riskcore.review import pack, plan
from riskcore.review.assessment import Assessment, account, assess
from riskcore.review.file import Account, Decision, LogRecord, Origin, Review, SourceFinding, Written
from riskcore.review.pack.about import About, about
from riskcore.review.pack.resources import DataFile
from riskcore.review.workspace import Workspace
from riskcore.review.writing import Format, finished_input, written


@dataclass(frozen=True, eq=False)
class Drawn:
    """One dataset's tables as they are to be published. The draw itself is not kept: it would undo the mask.

    A table of rows may lie in pieces. There are no `tables` if noise left nothing to publish. `controls` are those
    that the audit is told of.
    """

    dataset: Dataset
    form: Form
    totals: bool
    tables: Sequence[Published | Partition[Any]]
    account: Account
    controls: DatasetControls
    epsilon: float | None
    delta: float
    about: About

    def stems(self, label: str) -> list[str]:
        """Return the name of each of its files, less the ending."""
        contents = self.form
        if self.form == self.dataset:
            contents = "totals" if self.totals else "release"
        stem = "_".join(filter(None, [self.dataset, contents, label]))
        if len(self.tables) == 1:
            return [stem]
        return [f"{stem}_{number}" for number in range(1, len(self.tables) + 1)]

    def record(self, file: File) -> Written:
        """Return the record of one of its files, for the export's review."""
        return Written(
            name=file.sheet.name,
            sha256=file.sha256,
            dataset=self.dataset,
            totals=self.totals,
            epsilon=self.epsilon,
            delta=self.delta,
        )


@dataclass(frozen=True, eq=False)
class Export:
    """Written files, and the `audit` of them under their own review. `files` has the bytes of those not yet on disk.

    `papers` are published with them.
    """

    files: dict[str, bytes]
    audit: Assessment
    papers: dict[str, bytes]

    @property
    def written(self) -> tuple[Written, ...]:
        return self.audit.review.origin.files if self.audit.review.origin else ()


def draw(review: Review, workspace: Workspace, seed: int, verdict_only: bool = False) -> list[Drawn]:
    """Apply the controls to every dataset with this draw of the mask. Noise is always drawn afresh."""
    review = plan.as_exported(review)
    secret = workspace.afresh(workspace.files)  # nobody else's results may hold the draw
    analysis = None if verdict_only else workspace.analysis(review)
    return [_drawn(plan.first_outcome(review, secret, dataset, seed), analysis) for dataset in review.datasets]


def _drawn(preview: Outcome[Any], analysis: Analysis | None) -> Drawn:
    release = preview.release.drawn()
    outcome = attack(release, type(preview), preview.knowledge)
    mechanism = release.mechanism
    accounted = account(outcome, analysis)
    return Drawn(
        dataset=release.source.dataset,
        form=release.form,
        totals=release.totals,
        tables=_tables(release),
        account=accounted,
        controls=release.as_exported,
        epsilon=mechanism.epsilon if mechanism else None,
        delta=mechanism.delta if mechanism else 0,
        about=about(release, accounted.cost),
    )


def _tables(release: Release[Any]) -> Sequence[Published | Partition[Any]]:
    source = release.source
    if not release.row_count:
        return []
    if source.pieces and not release.totals:
        return [source.pieces]
    tables = release.files()
    if isinstance(release, Totals):
        return tables if all(table.shown.any() for table in release.every_table) else []
    if len(tables) > 1 and not all(len(release.rows_of(number)) for number in range(len(tables))):
        raise InputError(
            f"The controls leave nothing of one file of {source.dataset}. Lower the suppression threshold."
        )
    return tables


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
    audit = workspace.afresh({(name, file.sha256): file for (name, _), file in workspace.files.items()})
    in_memory = {}
    inputs = []
    records = []
    described = []
    for dataset in drawn:
        told = dataset.about
        data_files = []
        stems = dataset.stems(labels[dataset.dataset] if labels else "")
        for number, (stem, table) in enumerate(zip(stems, dataset.tables, strict=True), 1):
            if isinstance(table, Published):
                name, data, roles = written(stem, table, form, generator(shuffle, 9, number))
                in_memory[name] = data
                file = File.open(name, data, list(roles))
                if not dataset.totals:
                    inputs.append(finished_input(dataset.dataset, dataset.form, file, roles, table))
            else:
                assert workspace.dealer is not None
                part = workspace.dealer.write(table, stem, form, shuffle)
                file = part.file
                inputs.append(part.entry)
                roles = part.layout.columns
                told = told.in_zones_of(workspace.dealer.written[file.sha256])
            audit.files[file.sheet.name, file.sha256] = file
            records.append(dataset.record(file))
            data_files.append(DataFile(file.sheet.name, file.sha256, roles))
        described.append((told, data_files))
    audited = _review_of_export(review, workspace, drawn, inputs, records, carried)
    return Export(in_memory, assess(audited, audit, verdict_only=verdict_only), pack.papers(review, described))


def rehearsal(review: Review, workspace: Workspace, seed: int, verdict_only: bool = False) -> Export:
    """Return what an export would be under a seeded mask, which anyone could undo. It is for its audit alone."""
    return write(review, workspace, draw(review, workspace, seed, verdict_only), "csv", seed, verdict_only=verdict_only)


def _review_of_export(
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
        accounts={dataset.dataset: dataset.account.to_circulate() for dataset in drawn},
        files=tuple(records),
        carried=tuple(dict.fromkeys(carried)),
    )
    side_tables = (table.name for name in source.datasets for table in KINDS[name].side_tables if not table.by_name)
    confidential = [dataset.dataset for dataset in drawn if dataset.account.confidential]
    alternatives = [
        alternative.replace(usefulness=0) if alternative.dataset in confidential else alternative
        for alternative in source.alternatives
    ]
    audited_controls = {
        dataset.dataset: dataset.controls.with_blur_of(source.controls.of(dataset.dataset)) for dataset in drawn
    }
    return source.replace(
        alternatives=alternatives,
        finished=[dataset for dataset in source.datasets if any(entry.slot == dataset for entry in inputs)],
        controls=source.controls.replace(**audited_controls),
        adversary=_knowing_what_is_left(source.adversary, inputs),
        inputs=inputs + as_found(source.of("zones", "earlier_counts", *side_tables)),
        pinned=(),
        reviewed={},
        shapes={},
        decision=Decision(),
        log=LogRecord(),
        origin=origin,
    )


def _knowing_what_is_left(adversary: Adversary, inputs: Sequence[Input]) -> Adversary:
    """Return the adversary without any attribute that the written files lack."""
    if not adversary.knows:
        return adversary
    joined = [entry for entry in inputs if KINDS[entry.kind].is_joined_with_targets]
    left = [column for entry in joined for column in entry.layout.all("attribute")]
    return adversary.replace(knows=tuple(name for name in adversary.knows if match_column(name, left)))
