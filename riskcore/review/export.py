"""Write the release, then audit the very bytes that were written against the review's own adversary."""

import datetime
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

from riskcore.attacks import ATTACKS, gate
from riskcore.attacks.outcome import attack
from riskcore.errors import InputError
from riskcore.inputs.roles import Layout, Role, match_column
from riskcore.inputs.source import AIDS, File, Input
from riskcore.protect.release import Published, Release
from riskcore.protect.totals import Summing
from riskcore.review import assessment, log
from riskcore.review.file import Account, Carried, Decision, Origin, Review, Written
from riskcore.review.workspace import Workspace
from riskcore.review.writing import Format, written
from riskcore.settings import ZONED, Controls, Dataset
from riskcore.stats import generator
from riskcore.turns import in_turn
from riskcore.verdict import VERDICT_OF, Objection

DRAWS = 4
BY_NAME = ("known_pairs", "public_graph")  # side tables that go by the names that an export replaces
SECOND_RELEASE = (
    "Each export draws a new mask. A second export of the same people is a second release: together, two narrow "
    "down where everyone is. Publish one, and destroy any other."
)


@dataclass(frozen=True, eq=False)
class Export:
    """`files` are for publishing. `assessment` audits them under its own review, which names them as finished."""

    files: dict[str, bytes]
    assessment: assessment.Assessment
    entries: list[log.Entry]


def seeded_draws(review: Review, dataset: Dataset) -> range:
    """The draws of the mask that every export of this review is also judged on, so that trying again can't help."""
    return range(review.seed, review.seed + (DRAWS if masked(review, dataset) else 1))


def masked(review: Review, dataset: Dataset) -> bool:
    if review.controls.form(dataset) in ("ledger", "counts") or dataset in review.finished:
        return False
    labelled = any(entry.layout.one(role) for entry in review.of(dataset) for role in ("zone", "start_zone", "cell"))
    return not labelled and review.controls.get(dataset).places not in ZONED


def as_exported(review: Review) -> Review:
    """A ledger is always written in the bands and periods that the review states."""
    return review.replace(finished=[name for name in review.finished if name != "ledger"])


def notes(review: Review) -> list[str]:
    """What an export of this review does to positions."""
    located = [name for name in review.datasets if review.controls.form(name) not in ("ledger", "counts")]
    unmoved = "The {} are a finished release, so nothing is moved or cloaked: the export gives them no new mask."
    second = [SECOND_RELEASE] if any(masked(review, name) for name in located) else []
    return second + [unmoved.format(name) for name in located if name in review.finished]


def export(
    review: Review,
    workspace: Workspace,
    form: Format,
    seed: int | None = None,
    more: Sequence[Carried] = (),
    briefly: bool = False,
) -> Export:
    """With no `seed`, the draw comes from the operating system and is dropped on return: it would undo the mask.

    With one, the workspace's log does not record it: it is a rehearsal, or its caller logs the `entries`. The
    audit carries any `more` objections. `briefly` it is good for its verdict alone.
    """
    if review.totals:
        raise InputError("This review audits exported totals. Export from the review of their source instead.")
    rehearsal, entries = seed is not None, []
    plan, seed = as_exported(review), secrets.randbits(128) if seed is None else seed
    drawing = Workspace(workspace.files)
    audit = Workspace({(name, f.sha256): f for (name, _), f in workspace.files.items()})
    files, inputs, records, accounts, controls = {}, [], [], {}, plan.controls
    for dataset in plan.datasets:
        outcome = drawing.outcome(plan, assessment.attacks_on(plan, dataset)[0], seed, dataset)
        if isinstance(outcome.release, Summing):
            outcome = attack(outcome.release.drawn(), type(outcome), outcome.knowledge)
        release, tables = outcome.release, outcome.release.files() if len(outcome.release.rows) else []
        if not tables or (len(tables) > 1 and not all(len(release.rows_of(number)) for number in range(len(tables)))):
            raise InputError(f"The controls leave nothing of {dataset} to export. Lower the suppression threshold.")
        accounts[dataset] = assessment.account(outcome, None if briefly else plan.analysis).to_circulate()
        controls = controls.put(dataset, release.as_exported)
        entry = assessment.log_entry(release, workspace)
        spends = entry.model_dump(include={"epsilon", "delta"})
        for number, table in enumerate(tables, 1):
            stem = f"{dataset}_{_holding(release)}{f'_{number}' if len(tables) > 1 else ''}"
            name, data, roles = written(stem, table, form, generator(seed, 9, number))
            file = File.open(name, data, list(roles))
            files[name], audit.files[name, file.sha256] = data, file
            records.append(Written(name=name, sha256=file.sha256, dataset=dataset, totals=release.totals, **spends))
            if not release.totals:
                inputs.append(finished_input(release, file, roles, table))
        hashes = [record.sha256 for record in records if record.dataset == dataset]
        entries.append(entry.replace(files=hashes))
    audited = audit_of(review, workspace, controls, inputs, records, accounts, [*_carried(review, workspace), *more])
    return Export(files, _logged(audited, audit, entries, workspace.log, rehearsal, briefly), entries)


def audit_of(
    review: Review,
    workspace: Workspace,
    controls: Controls,
    inputs: list[Input],
    records: list[Written],
    accounts: dict[Dataset, Account],
    carried: Sequence[Carried],
) -> Review:
    """The review of the written files, of which `inputs` are those that hold rows."""
    plan = as_exported(review)

    def as_found(named: tuple[Input, ...]) -> list[Input]:
        return [entry.replace(sha256=workspace.file(entry).sha256) for entry in named]

    stands = assessment.approval_stands(review, workspace) or review.decision.outcome == "rejected"
    origin = Origin(
        date=datetime.date.today(),
        controls=plan.controls,
        finished=plan.finished,
        inputs=tuple(as_found(plan.of(*plan.datasets))),
        decision=review.decision if stands else Decision(),
        accounts=accounts,
        files=tuple(records),
        carried=tuple(dict.fromkeys(carried)),
    )
    aids = as_found(
        plan.of(
            "zones", "earlier_counts", *(kind for name in plan.datasets for kind in AIDS[name] if kind not in BY_NAME)
        )
    )
    left = [column for entry in inputs if entry.kind == "points" for column in entry.layout.all("attribute")]
    knows = plan.adversary.knows and tuple(name for name in plan.adversary.knows if match_column(name, left))
    secret = [dataset for dataset, account in accounts.items() if account.confidential]
    return plan.replace(
        alternatives=[one.replace(usefulness=0) if one.dataset in secret else one for one in plan.alternatives],
        finished=[dataset for dataset in plan.datasets if any(entry.slot == dataset for entry in inputs)],
        controls=controls,
        adversary=plan.adversary.replace(knows=knows),
        inputs=inputs + aids,
        pinned=(),
        reviewed={},
        decision=Decision(),
        origin=origin,
    )


def _logged(
    review: Review, audit: Workspace, entries: list[log.Entry], book: log.Log, rehearsal: bool, briefly: bool
) -> assessment.Assessment:
    """The audit, in the light of earlier exports. Those that ran meanwhile only show once this one is in the log."""

    def judged(whole: list[log.Entry]) -> assessment.Assessment:
        carried = list(review.get("origin.carried"))
        for entry in (entry for entry in entries if entry.totals):
            key = assessment.attack_key(assessment.attacks_on(review, entry.dataset)[0], entry.dataset)
            found = log.objections(whole, entry, review.budget)
            carried += [Carried(attack=key, verdict=VERDICT_OF[one.effect], text=one.text) for one in found]
        attacks = ATTACKS
        return assessment.assess(review.put("origin.carried", carried), audit, briefly, attacks)

    first = judged([*book.entries(), *entries])
    if rehearsal or not entries:
        return first
    entries = [entry.replace(verdict=first.verdict) for entry in entries]
    try:
        return judged(book.add(entries))
    except OSError as error:
        unwritten = f"Cannot add to the log {book.path}: {error.strerror}."
        if any(entry.epsilon for entry in entries):
            raise InputError(f"{unwritten} Keep the review in a folder that can be written to.") from None
        return replace(first, objections=(*first.objections, Objection("note", unwritten)))


def _holding(release: Release[Any]) -> str:
    if release.form != release.source.dataset:
        return release.form
    return "totals" if release.totals else "release"


def finished_input(release: Release[Any], file: File, roles: dict[str, Role], table: Published) -> Input:
    """The entry for a file that was just written, which leaves its reader nothing to ask."""
    local, dataset = not {"x", "start_x"}.isdisjoint(roles.values()), release.source.dataset
    layout = Layout(columns=roles, crs="local" if local else None, decimal=".", payments_negative=False)
    return Input(
        kind=cast(Dataset, release.form),
        name=file.sheet.name,
        sha256=file.sha256,
        layout=layout.over(file.sheet.cells.columns).replace(timezone=table.part.layout.timezone),
        accepted=table.part.entry.accepted,
        made_from=None if dataset == release.form else dataset,
    )


def _carried(review: Review, workspace: Workspace) -> Iterator[Carried]:
    """The worst that `check` says of the review itself, and of its settings on each seeded draw."""
    plan = as_exported(review)
    for dataset, kind in ((name, kind) for name in plan.datasets for kind in assessment.attacks_on(plan, name)):
        key = assessment.attack_key(kind, dataset)
        for one in assessment.decision_objections(review, workspace):
            yield Carried(attack=key, verdict=VERDICT_OF[one.effect], text=one.text)
        yield from (one for one in (review.origin.carried if review.origin else ()) if one.attack == key)
        seeds = seeded_draws(plan, dataset)
        draws = [workspace.outcome(plan, kind, seed, dataset) for seed in seeds]
        rows = len(workspace.source(plan, dataset).table)
        for seed, (found, _) in zip(seeds, in_turn(gate.for_export, draws, rows), strict=True):
            if found.verdict != "pass":
                draw = "On another draw of the same mask: " if seed != plan.seed else ""
                yield Carried(attack=key, verdict=found.verdict, text=draw + found.discreet_reason)
            if found.verdict == "fail":
                break
