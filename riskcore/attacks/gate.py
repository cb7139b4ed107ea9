"""An attack's verdict on a release, with everything that is wrong with the release's files and columns."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from riskcore.attacks import ATTACKS
from riskcore.attacks.cells.table import INTERNAL
from riskcore.attacks.columns import revealing_columns
from riskcore.attacks.outcome import Outcome, attack, lasting
from riskcore.inputs import values
from riskcore.inputs.roles import match_column
from riskcore.inputs.source import AIDS, Part, Source
from riskcore.protect.totals import is_private
from riskcore.stats import listed
from riskcore.verdict import Finding, Objection
from riskcore.zones import OUTSIDE

ACCEPT = "accept them by name (--accept, or on the Data or Suppliers page)"


def finding(outcome: Outcome[Any], *more: Objection, exporting: bool = False, briefly: bool = False) -> Finding:
    """An export leaves out what is withheld. Otherwise a finished file is judged by all that it holds."""
    return _finding(outcome, more, outcome.source.finished and not exporting, briefly)


@lasting
def _finding(outcome: Outcome[Any], more: tuple[Objection, ...], whole_file: bool, briefly: bool) -> Finding:
    return outcome.judged(*more, *objections(outcome, whole_file), briefly=briefly)


@lasting
def for_export(outcome: Outcome[Any]) -> tuple[Finding, bool]:
    """Its brief finding, and whether a pass is marginal."""
    found = finding(outcome, exporting=True, briefly=True)
    return found, found.verdict != "fail" and outcome.marginal


def objections(outcome: Outcome[Any], whole_file: bool) -> list[Objection]:
    source, found = outcome.source, list[Objection]()
    aids = [part for part in outcome.knowledge.aids if part.entry.kind in (*AIDS[source.dataset], "earlier_counts")]
    for part in (*source.parts, *aids, *filter(None, [source.zoning])):
        found += _about_file(part)
    found += _about_zones(source)
    found += revealing_columns(outcome.release)
    for part in source.parts:
        found += _about_columns(outcome, part)
        if whole_file:
            found += _about_finished_file(part)
    if is_private(outcome.release):
        found = [replace(one, discreet=INTERNAL) for one in found]
    return found


def changed(part: Part) -> Iterator[Objection]:
    if part.file.sha256 != part.entry.sha256:
        yield Objection("doubt", f"{part.name} has changed since the review was saved. Review it again.")


def unattacked(outcome: Outcome[Any], part: Part) -> tuple[list[str], list[str]]:
    """The published columns that no gated adversary uses: those that the reviewer has accepted, and the rest."""
    release = outcome.release
    outcomes = [attack(release, kind, outcome.knowledge) for kind in ATTACKS if kind.form == outcome.form]
    used = set().union(*(one.columns(part) for one in outcomes))
    columns = {name: role for name, role in release.published_columns(part).items() if name not in used}
    chosen = [name for name, role in columns.items() if role in ("publish", "sensitive")]
    accepted = [name for name in columns if name in chosen or match_column(name, part.entry.accepted)]
    return accepted, [name for name in columns if name not in accepted and _tells_rows_apart(part, name)]


def _tells_rows_apart(part: Part, column: str) -> bool:
    cells = part.cells[column]
    return (
        values.text(cells.head(1000)).nunique() > 1
        or values.text(cells.loc[part.table.rows] if part.entry.kind == "ledger" else cells).nunique() > 1
    )


def _about_file(part: Part) -> Iterator[Objection]:
    yield from changed(part)
    intake = part.file.intake(part.entry.kind, part.entry.layout)
    yield from (Objection("doubt", text) for text in intake.doubts)
    yield from (Objection("note", text) for text in intake.notes)


def _about_zones(source: Source[Any]) -> Iterator[Objection]:
    if source.placed and OUTSIDE in source.table.zone_names:
        yield Objection("note", f"What lies in none of the zones is published as one more: “{OUTSIDE}”.")


def _about_columns(outcome: Outcome[Any], part: Part) -> Iterator[Objection]:
    if unknown := [column for column in part.cells.columns if column not in part.layout.columns]:
        yield Objection("fail", f"{part.name} has columns that the review never classified: {listed(unknown)}.")
    accepted, rest = unattacked(outcome, part)
    if rest:
        fix = f"Let the adversary know them, withhold them, or {ACCEPT}."
        yield Objection(
            "doubt", f"{part.name} publishes columns that no attack uses: {listed(rest)}. {fix}", tuple(rest)
        )
    if accepted:
        yield Objection("note", f"{part.name}: accepted by name, and used by no attack: {listed(accepted, 1000)}.")


def _about_finished_file(part: Part) -> Iterator[Objection]:
    if held := [name for name in part.layout.all("withhold") if _tells_rows_apart(part, name)]:
        holds = f"{part.name} is a finished release, yet holds columns that no attack uses: {listed(held)}."
        yield Objection("fail", f"{holds} Remove them, or {ACCEPT}.")
    if unread := part.file.sheet.unread:
        yield Objection(
            "doubt", f"{part.name} also holds {listed(unread)}, which no attack read. Remove that, or export."
        )
    if truth := part.layout.one("id"):
        yield Objection("note", f"{part.name} holds the truth column '{truth}'. Remove it before publishing.")
