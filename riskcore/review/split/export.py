"""What `review.export` gives, of data that lies in pieces."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from riskcore.attacks import gate
from riskcore.attacks.outcome import Knowledge, Outcome
from riskcore.controls import describe
from riskcore.inputs.source import File, Input
from riskcore.review import assessment, log
from riskcore.review.export import Export, audit_of
from riskcore.review.file import Carried, Review, Written
from riskcore.review.split import counts, pieces, trips
from riskcore.review.split.cluster import Workers
from riskcore.review.workspace import Workspace
from riskcore.review.writing import Format, written
from riskcore.stats import generator
from riskcore.tables import Intake
from riskcore.verdict import EFFECT_OF, Objection


def knowledge_of(plan: Review, workspace: Workspace) -> Knowledge:
    settings = plan.seed, plan.budget, plan.adversary, plan.facts, plan.meetings
    return Knowledge(*settings, workspace.parts(plan.of("earlier_counts")), promised_k=plan.controls.trips.k)


def export(
    workers: Workers, job: pieces.Job, workspace: Workspace, out: Path, form: Format, seed: int, more: Sequence[Carried]
) -> Export:
    """The files go straight to the folder `out`."""
    plan, dataset, inputs = job.review, job.dataset, list[Input]()
    knowledge, found = knowledge_of(plan, workspace), [Objection(EFFECT_OF[one.verdict], one.text) for one in more]
    outcome: Outcome[Any]
    if plan.controls.form(dataset) == "counts":
        drawn = counts.counted(workers, job, seed).drawn()
        name, data, roles = written(f"{dataset}_counts", drawn.files()[0], form, generator(seed, 9))
        (out / name).write_bytes(data)
        files, kept = [File.open(name, data, list(roles))], drawn.rows_shown
        outcome = counts.WholeCounts(replace(drawn, written=files[0]) if drawn.private else drawn, knowledge)
    else:
        outcome, objections, parts = trips.released(workers, trips.Days(job, knowledge, out, form, seed))
        found, inputs, kept = found + objections, [entry for entry, _ in parts], sum(rows for _, rows in parts)
        files = [pieces.Held(one.name, pd.DataFrame(), _Rows(one.name, rows), one.sha256) for one, rows in parts]
    release, used = outcome.release, outcome.source.table.intake.used
    workspace.files |= {(file.sheet.name, file.sha256): file for file in files}
    entry = assessment.log_entry(release, workspace).replace(
        sources=[one.sha256 for one in plan.of(dataset)], files=[file.sha256 for file in files]
    )
    found += log.objections([*workspace.log.entries(), entry], entry, plan.budget) if release.totals else []
    spends = entry.model_dump(include={"dataset", "totals", "epsilon", "delta"})
    records = [Written(name=file.sheet.name, sha256=file.sha256, **spends) for file in files]
    rows = {"rows_set_aside": outcome.source.rows_read - used, "rows_removed": used - kept}
    account = assessment.account(outcome, None).replace(settings=describe(plan.controls, dataset), **rows)
    controls = plan.controls.put(dataset, release.as_exported)
    audited = audit_of(plan, workspace, controls, inputs, records, {dataset: account.to_circulate()}, more)
    result = assessment.Result(outcome, gate.finding(outcome, *found, exporting=True), account, False)
    return Export({}, assessment.Assessment(audited, workspace, (result,), ()), [entry])


class _Rows:
    """All that the report asks of a written file."""

    def __init__(self, name: str, count: int) -> None:
        self.intake = Intake(name, count)
