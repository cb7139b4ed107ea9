"""What stands against a verdict because of how the files were read. It takes no attack to find."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from riskcore.core import spelling
from riskcore.core.cache import cached
from riskcore.core.verdict import Objection, Question
from riskcore.io.copies import NOT_COPIES
from riskcore.io.overlap import overlapping
from riskcore.io.parts import Part
from riskcore.io.records import GPX_OWNER
from riskcore.protect.release import Release
from riskcore.protect.source import Source

A_PERSON_EACH = Question("a-person-each", "each GPX file is of another person")


def about_file(part: Part, private: bool = False) -> Iterator[Objection]:
    """Yield the reader's doubts, each with its answers, and then its notes. Some doubts are moot if it is `private`."""
    if part.file.sha256 != part.entry.sha256:
        yield Objection("doubt", f"{part.name} has changed since the review was saved. Review it again.")
    intake = part.intake
    for text in intake.doubts:
        choices = tuple(replace(choice, file=part.entry.name) for choice in intake.choices.get(text, ()))
        if text in intake.questions:
            yield replace(intake.questions[text].asked(text), choices=choices)
        elif not (private and text in intake.moot_under_noise):
            yield Objection("doubt", text, choices=choices)
    yield from (Objection("note", text) for text in intake.notes)


def about_all_files(release: Release[Any]) -> Iterator[Objection]:
    """Yield what only shows when a dataset's files are taken together, or with the zones."""
    source = release.source.original
    if source.pieces:
        return
    is_one_crowd = release.totals or not source.kind.publishes_owners
    has_a_census = source.kind.rows_are_events and source.table.row_keys()  # which also sees across pieces
    if len(source.parts) > 1 and is_one_crowd and not source.table.intake.owner and not has_a_census:
        yield from _shared_rows(source)
    if sum(part.intake.owner == (GPX_OWNER,) for part in source.parts) > 1:
        yield A_PERSON_EACH.asked("A GPX file doesn't say whose it is, and one person's files would count as a crowd.")
    names = source.table.zone_names
    if source.zones and names is not None and (spelling.locate(names, source.zones.names) < 0).all():
        unmatched = f"None of the zones in {source.table.intake.name} is among those of {source.zones.intake.name}"
        yield Objection("note", f"{unmatched}, so that file is not used for them.")


@cached
def _shared_rows(source: Source[Any]) -> list[Objection]:
    files = overlapping(source.table, source.part_of)
    if files is None:
        return []
    first, second = (source.parts[number].name for number in files)
    return [NOT_COPIES.asked(f"{first} and {second} share rows, which would count twice. Give each row once.")]
