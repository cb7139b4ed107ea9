"""Which kind of data a file holds, for when its user doesn't say."""

from riskcore.core.errors import InputError
from riskcore.io.file_types import FileType
from riskcore.io.roles import Given, Role, heading_key
from riskcore.io.sheets import Sheet
from riskcore.kinds import Dataset
from riskcore.kinds.ledger.reader import LEDGER_FILE
from riskcore.kinds.points.reader import POINTS_FILE
from riskcore.kinds.traces.reader import TRACES_FILE
from riskcore.kinds.trips.reader import TRIPS_FILE


def kind_held_by(sheet: Sheet, named: Given) -> Dataset:
    """Return the kind of source data that the sheet's columns suggest, given those that the user `named`.

    Trips have a place at both ends, a ledger has suppliers and amounts but no place, and traces have a subject and a
    time. Anything else is points. Trips come first, as a taxi's have a vendor and an amount too.
    """
    headings = {heading_key(column) for column in sheet.cells.columns}
    if "period" in headings and headings & {"people", "trips"}:
        raise InputError(f"{sheet.name} holds counts, which can't be judged without their source. Give the source.")

    def roles_as(file_type: FileType) -> set[Role]:
        given = {role: named[role] for role in file_type.roles if role in named}
        return set(file_type.guessed_roles(sheet.name, sheet.cells, given).values())

    placed_ends = {role.partition("_")[0] for role in roles_as(TRIPS_FILE) if not role.endswith(("time", "clock"))}
    if {"start", "end"} <= placed_ends:
        return TRIPS_FILE.name
    if {"supplier", "amount"} <= roles_as(LEDGER_FILE) and not roles_as(POINTS_FILE) & {"lat", "x", "position", "zone"}:
        return LEDGER_FILE.name
    event_roles = roles_as(TRACES_FILE)
    if "subject" in event_roles and event_roles & {"time", "window"}:
        return TRACES_FILE.name
    return POINTS_FILE.name
