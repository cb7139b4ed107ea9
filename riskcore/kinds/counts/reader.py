"""Sheets of counts or totals that are already public."""

import numpy as np
import pandas as pd

from riskcore.core import periods, spelling
from riskcore.core.clock import DAY_S
from riskcore.core.stats import Array
from riskcore.io import values
from riskcore.io.file_types import SideTable, file_type
from riskcore.io.reading import Reading
from riskcore.io.roles import HEADINGS, Given, Layout, Role, choose_by_heading, heading_key, named_columns, role_of_each
from riskcore.io.sheets import Sheet

LABELS: tuple[Role, ...] = ("zone", "start_zone", "end_zone", "buyer", "category")
ROLES = (*LABELS, "window", "value", "attribute", "withhold")
USUAL: dict[Role, list[str]] = {
    "zone": "zone zonename cell h3 area district borough station".split(),
    "start_zone": "startzone origin originzone pickupzone from".split(),
    "end_zone": "endzone destination destinationzone dropoffzone to".split(),
    "buyer": HEADINGS["buyer"],
    "category": HEADINGS["category"],
    "window": "period hour day date week month window".split(),
    "value": "people records trips totalsum total paymentssum payments count visits amount spend value".split(),
}
EVERY = rf"{values.TOTAL}|all"
MONTH = r"\d{4}[-/]\d\d?|\d\d?[-/]\d{4}|[a-z]{3,9}\.?[ -]\d{4}"


def guess_roles(file: str, cells: pd.DataFrame, named: Given) -> dict[str, Role]:
    """Return a role for every column, by its heading. Those that nothing claims split the table, if it needs that."""
    chosen = named_columns(file, cells.columns, named)
    choose_by_heading(chosen, cells.columns, USUAL)
    labels = [name for role, name in chosen.items() if role != "value"]
    if not labels or not cells[labels].duplicated().any():
        return role_of_each(cells.columns, chosen)
    free = [name for name in cells.columns if name not in chosen.values()]
    return role_of_each(cells.columns, chosen, [name for name in free if cells[name].nunique() <= len(cells) / 2])


def read_counts(sheet: Sheet, layout: Layout) -> SideTable:
    """Read folded labels, with "all" for a total over them, and each row's `value`, `period`, `span` and `start_s`.

    A period that is no time has an empty span. Times are taken on the clock that they are written in.
    """
    reading = Reading(sheet, layout, ROLES, drops_total=False)
    if not reading.has("value"):
        raise reading.missing("the count (usually called people, trips or total)")
    column = reading.column("value")
    value, _ = values.amounts(reading.guesses(column), in_bands=False)  # "<10" marks a hidden cell
    reading.drop(np.isnan(value), f"hidden, with no number in '{column.name}'", unread=False)
    table = pd.DataFrame({role: _folded(reading.column(role)) for role in LABELS if reading.has(role)}, column.index)
    for name in reading.layout.all("attribute"):
        table[split_key(name)] = _folded(sheet.cells[name])
    table = table.assign(value=value, period=periods.ALL, span=periods.ALL, start_s=0)
    if reading.has("window"):
        when = reading.column("window")
        table["period"] = _folded(when)
        dated = (table["period"] != periods.ALL) & reading.keep
        if dated.any():
            table.loc[dated, "start_s"], table.loc[dated, "span"] = _periods(reading, when[dated])
    if (table[reading.keep].drop(columns="value").duplicated()).any():
        reading.doubts.append(f"{sheet.name} has several rows for one cell. Mark its zones and its period.")
    intake, _ = reading.finish()
    return SideTable(intake, table[reading.keep])


def split_key(heading: str) -> str:
    """Return the name under which a table's column is compared with another table's."""
    return heading if heading in LABELS else f"by {heading_key(heading)}"


def _folded(column: pd.Series) -> pd.Series:
    """Return the labels as they are compared, with one label for every way to write a total."""
    labels = spelling.fold(spelling.text(column))
    return labels.mask(labels.str.fullmatch(EVERY), periods.ALL)


def _periods(reading: Reading, column: pd.Series) -> tuple[Array, str]:
    """Return when each row's period starts, and the longest span that every row begins.

    One date alone is taken for a day, unless it is written as a month.
    """
    texts = spelling.text(column).str.lower()
    for folded in periods.FOLDS:
        if texts.isin(periods.cycle(folded).index).all():
            return periods.parsed(texts, folded), folded
    if texts.str.fullmatch(r"\d{1,3}|[^\d]*|[a-z_ ]+\d{1,3}").all():
        return np.zeros(len(column), np.int64), ""
    shown, _ = reading.shown(column)
    reading.drop(reading.sheet.cells.index.isin(column.index[np.isnan(shown)]), f"no usable date in '{column.name}'")
    if np.isnan(shown).any():
        reading.doubt(column, "some dates could not be read, so those public counts can't be subtracted. Mend them.")
    start_s = np.nan_to_num(shown).astype(np.int64)
    known = np.unique(shown[~np.isnan(shown)])
    if texts.str.fullmatch(MONTH).mean() > 0.5:
        return start_s, "month"
    for span in ("month", "week"):
        if len(known) > 1 and (periods.starts(known, span) == known).all():
            return start_s, span
    return start_s, "hour" if (known % DAY_S).any() else "day"


EARLIER_COUNTS = file_type(
    "earlier_counts",
    "Counts or totals that are already public",
    "Exact ones can be subtracted from new counts.",
    ROLES,
    read_counts,
    guess=guess_roles,
    several=True,
)
