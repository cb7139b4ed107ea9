"""What a file holds, for when its user doesn't say."""

from riskcore.core import spelling
from riskcore.core.errors import InputError
from riskcore.io import owners
from riskcore.io.file_types import FileKind, FileType
from riskcore.io.polygons import ZONES_FILE, holds_areas
from riskcore.io.roles import Given, Role, heading_key
from riskcore.io.sheets import Sheet
from riskcore.kinds import Dataset
from riskcore.kinds.counts.reader import EARLIER_COUNTS
from riskcore.kinds.ledger.reader import LEDGER_FILE
from riskcore.kinds.points.reader import MARGINALS, POINTS_FILE
from riskcore.kinds.traces.reader import KNOWN_PAIRS, TRACES_FILE
from riskcore.kinds.trips.reader import TRIPS_FILE

_COUNTED = {"people", "records", "trips"}


def file_kind_of(sheet: Sheet) -> FileKind:
    """Return the kind of data that the sheet holds, or of side table, where its columns alone show that."""
    if holds_areas(sheet):
        return ZONES_FILE.name
    if _holds_counts(sheet):
        return EARLIER_COUNTS.name
    if not _is_placed(sheet, {}):
        for side_table, needed in ((KNOWN_PAIRS, {"subject_a", "subject_b"}), (MARGINALS, {"name", "value", "weight"})):
            if needed <= _roles_as(side_table, sheet, {}).keys():
                return side_table.name
    return kind_held_by(sheet, {})


def kind_held_by(sheet: Sheet, named: Given) -> Dataset:
    """Return the kind of source data that the sheet's columns suggest, given those that the user `named`.

    Trips have a place at both ends, a ledger has suppliers but no place, and traces have a person and a time. Anything
    else is points. Trips come first, as a taxi's have a vendor and an amount too.
    """
    if _holds_counts(sheet):
        raise InputError(f"{sheet.name} holds counts, which can't be judged without their source. Give the source.")
    of_trips = _roles_as(TRIPS_FILE, sheet, named)
    placed_ends = {role.partition("_")[0] for role in of_trips if not role.endswith(("time", "clock"))}
    if {"start", "end"} <= placed_ends or "route" in of_trips:
        return TRIPS_FILE.name
    if "supplier" in _roles_as(LEDGER_FILE, sheet, named) and not _is_placed(sheet, named):
        return LEDGER_FILE.name
    of_events = _roles_as(TRACES_FILE, sheet, named)
    if "subject" not in of_events or of_events.keys().isdisjoint(("time", "window")):
        return POINTS_FILE.name
    numbers_rows = owners.is_a_row_number(sheet.cells[of_events["subject"]])
    return POINTS_FILE.name if numbers_rows and _is_placed(sheet, named) else TRACES_FILE.name


def _roles_as(file_type: FileType, sheet: Sheet, named: Given) -> dict[Role, str]:
    """Return the column that would have each role, were the sheet of this type."""
    given = {role: named[role] for role in file_type.roles if role in named}
    return {role: name for name, role in file_type.guessed_roles(sheet.name, sheet.cells, given).items()}


def _is_placed(sheet: Sheet, named: Given) -> bool:
    return not _roles_as(POINTS_FILE, sheet, named).keys().isdisjoint(("lat", "x", "position", "zone"))


def _holds_counts(sheet: Sheet) -> bool:
    """Return whether it has a column such as `people`, and otherwise just the labels of different cells."""
    roles = EARLIER_COUNTS.guessed_roles(sheet.name, sheet.cells, {})
    counted = [name for name, role in roles.items() if role == "value" and heading_key(name) in _COUNTED]
    if not counted:
        return False
    if "period" in map(heading_key, roles):
        return True
    labels = sheet.cells.drop(columns=counted)
    return "withhold" not in roles.values() and not labels.apply(spelling.text).duplicated().any()
