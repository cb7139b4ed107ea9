"""An attack's verdict on a release, with everything that is wrong with the release's files and columns."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from riskcore.attacks import ATTACKS
from riskcore.attacks.cells.table import INTERNAL
from riskcore.attacks.columns import revealing_columns
from riskcore.attacks.files import about_all_files, about_file
from riskcore.attacks.masking import UNMASKED_M, mask_objections
from riskcore.attacks.outcome import Outcome, attack, cached_by_settings
from riskcore.attacks.questions import OUTSIDE_THE_ZONES
from riskcore.attacks.risk import Rate, Risk
from riskcore.attacks.unread import with_unread
from riskcore.core import spelling
from riskcore.core.stats import listed, percent
from riskcore.core.verdict import Finding, Objection
from riskcore.core.zones import OUTSIDE
from riskcore.io.copies import NOT_COPIES
from riskcore.io.parts import Part
from riskcore.io.roles import match_column
from riskcore.kinds.counts.release import CountRelease
from riskcore.protect.release import Release

ACCEPT = "accept them by name (--accept, or on the Data or Suppliers page)"
NEARLY_ALL = 0.9


def finding(outcome: Outcome[Any], *further: Objection, exporting: bool = False, verdict_only: bool = False) -> Finding:
    """Return an attack's verdict, given these further objections.

    An export leaves out what is withheld. Otherwise a finished file is judged by all that it holds.
    """
    source = outcome.source
    return _finding(outcome, further, source.finished and not (exporting or source.is_reworked), verdict_only)


@cached_by_settings
def _finding(outcome: Outcome[Any], further: tuple[Objection, ...], whole_file: bool, verdict_only: bool) -> Finding:
    unread = outcome.source.kind.unread_share(outcome.source) if whole_file else 0
    standing = [*further, *objections(outcome, whole_file)]
    return outcome.judged(*standing, verdict_only=verdict_only, unread=unread, asking=True)


@cached_by_settings
def risk(outcome: Outcome[Any], quoting: bool = True) -> Risk:
    """Return the answers to all four questions. A verdict stops at the first that fails, and this does not.

    Unless `quoting`, their sentences suit a screen on which identifiers are hidden.
    """
    source = outcome.source
    rates = outcome.rates() if outcome.release.row_count else ()
    unread = source.kind.unread_share(source) if source.finished and not source.is_reworked else 0
    answers = Risk.of(rates if quoting else map(Rate.unquoted, rates), outcome.limits).answers
    return Risk({key: with_unread(line, unread) for key, line in answers.items()})


@cached_by_settings
def for_export(outcome: Outcome[Any]) -> tuple[Finding, bool]:
    """Return the brief finding on what an export would write, and whether a pass is marginal."""
    brief = finding(outcome, exporting=True, verdict_only=True)
    return brief, brief.verdict != "fail" and outcome.marginal


def objections(outcome: Outcome[Any], whole_file: bool) -> list[Objection]:
    """Return all that stands against the release, apart from the attack's own measures."""
    source = outcome.source
    standing: list[Objection] = []
    side_tables = [
        part
        for part in outcome.knowledge.side_tables
        if part.entry.kind in (*source.kind.side_table_names, "earlier_counts")
    ]
    for part in (*source.parts, *side_tables, *filter(None, [source.zoning])):
        standing += about_file(part, outcome.release.private)
    if outcome.knowledge.exported:  # the source was asked, and groups make rows alike
        standing = [objection for objection in standing if objection.question != NOT_COPIES]
    standing += about_all_files(outcome.release)
    standing += _about_zones(outcome.release)
    standing += _about_mask(outcome)
    standing += revealing_columns(outcome.release)
    for part in source.parts:
        standing += _about_columns(outcome, part)
        if whole_file:
            standing += _about_finished_file(part)
    if outcome.release.private:
        standing = [replace(objection, discreet=INTERNAL) for objection in standing]
    return standing


def unattacked(outcome: Outcome[Any], part: Part) -> tuple[list[str], list[str]]:
    """Return the published columns that no gated adversary uses: those that the reviewer has accepted, and the rest."""
    release = outcome.release
    used = set().union(*(other.columns(part) for other in _attacks_beside(outcome)))
    columns = {name: role for name, role in release.published_columns(part).items() if name not in used}
    chosen = [name for name, role in columns.items() if role in ("publish", "sensitive")]
    accepted = [name for name in columns if name in chosen or match_column(name, part.entry.accepted)]
    return accepted, [name for name in columns if name not in accepted and _tells_rows_apart(part, name)]


def _attacks_beside(outcome: Outcome[Any]) -> Iterator[Outcome[Any]]:
    """Yield every attack on the same release, this one included."""
    for kind in ATTACKS:
        if kind.form == outcome.form:
            yield attack(outcome.release, kind, outcome.knowledge)


def _tells_rows_apart(part: Part, column: str) -> bool:
    cells = part.cells[column]
    if spelling.text(cells.head(1000)).nunique() > 1:
        return True
    is_data = ~cells.index.isin(part.table.intake.captions)
    return bool(spelling.text(cells[is_data]).nunique() > 1)


def _about_zones(release: Release[Any]) -> Iterator[Objection]:
    """Yield a note if any data lies in none of the zones, and a question if nearly all does.

    Misread positions all land in one zone, where they hide each other and so pass any test.
    """
    source = release.source
    if not source.placed or OUTSIDE not in source.table.zone_names:
        return
    yield Objection("note", f"What lies in none of the zones is published as one more: “{OUTSIDE}”.")
    for what, outside in _shares_outside(release).items():
        if outside > NEARLY_ALL:
            why = f"{source.table.intake.name}: {percent(outside)} of the {what} lie in none of the zones."
            yield OUTSIDE_THE_ZONES.asked(f"{why} Check for swapped coordinates, or a wrong coordinate system.")


def _shares_outside(release: Release[Any]) -> dict[str, float]:
    """Return the share in no zone, of the positions or of each end of the trips."""
    table = release.source.table
    weights = None
    if isinstance(release, CountRelease):  # the cells are of the whole, even where the source is read in pieces
        sides = [release.counted.keys[name] for name in release.tables[0].zone_headings]
        weights = release.counted.values
    else:
        sides = list(table.zone_columns)
    names = ["trips' starts", "trips' ends"] if len(sides) == 2 else ["positions"][: len(sides)]
    return {name: float(np.average(side == OUTSIDE, weights=weights)) for name, side in zip(names, sides, strict=True)}


def _about_mask(outcome: Outcome[Any]) -> Iterator[Objection]:
    """Yield what stands against a finished file's mask.

    A finished file's mask is only a claim, unless Riskcore's own export applied it.
    """
    source = outcome.source
    release = outcome.release
    if not source.finished or outcome.knowledge.exported:
        return
    if source.table.zone_names is None and release.blur.radius_m > UNMASKED_M and len(release.rows):
        shown = (other.shown_radius_m for other in _attacks_beside(outcome))
        yield from mask_objections(release.blur, next((radius_m for radius_m in shown if radius_m is not None), None))


def _about_columns(outcome: Outcome[Any], part: Part) -> Iterator[Objection]:
    """Yield what stands against the columns that are published and not attacked."""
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
    """Yield what stands against all that a finished file holds and an export would leave out."""
    if held := [name for name in part.layout.all("withhold") if _tells_rows_apart(part, name)]:
        holds = f"{part.name} is a finished release, yet holds columns that no attack uses: {listed(held)}."
        yield Objection("fail", f"{holds} Remove them, or {ACCEPT}.")
    if unread := part.file.sheet.unread:
        yield Objection(
            "doubt", f"{part.name} also holds {listed(unread)}, which no attack read. Remove that, or export."
        )
    for cells in part.table.intake.unread_cells:
        yield Objection("doubt", f"{cells}, so no attack used them. Mend them, or export, which leaves them out.")
    truth = part.layout.one("id")
    if truth and _tells_rows_apart(part, truth):
        holds = f"{part.name} holds the truth column '{truth}', which says who each record is."
        yield Objection("doubt", f"{holds} Export it, which leaves that out, or remove the column.")
