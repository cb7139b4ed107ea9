"""What each column is for: guessed from its heading, or named by the user."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cache
from zoneinfo import available_timezones

import pandas as pd
from pydantic import Field, field_validator

from riskcore.core.errors import InputError
from riskcore.core.settings import Settings
from riskcore.core.stats import listed
from riskcore.io import clues
from riskcore.io.guesses import Mark, Notation

Role = str  # what a column is for. Each type of file lists those that it takes
Given = Mapping[Role, str | None]  # the columns that the user named

_PEOPLE = "subject subjectid user userid person personid"
_NUMBERED = [
    firm + end for firm in ("supplier", "vendor", "creditor") for end in "id no number num nr code ref".split()
]
_DEBIT = "debit debits debitamount amountdebit dr moneyout paidout".split()
# Usual headings, best first, in the form that `heading_key` gives.
HEADINGS: dict[Role, list[str]] = {
    "lat": "geometrylat lat latitude latdeg".split(),
    "lon": "geometrylon lon lng long longitude londeg".split(),
    "x": "geometryx x easting eastings xm xcoord".split(),
    "y": "geometryy y northing northings ym ycoord".split(),
    "position": "geometry geom thegeom wkt latlon latlng latlong lonlat lnglat longlat coordinates coords".split(),
    "id": f"id trueid truth {_PEOPLE} uid recordid".split(),
    "pseudonym": f"pseudonym pseudo pseudonymid {_PEOPLE}".split(),
    "subject": f"{_PEOPLE} pseudonym uid device deviceid card cardid gpxfile id".split(),
    "spread": ["spreadm"],
    "time": "timestamp datetime time ts eventtime date".split(),
    "clock": "timeofday clock".split(),
    "cell": "cell cellid station stationid place".split(),
    "window": "window windowid timewindow slot".split(),
    "household": "household householdid".split(),
    "subject_a": "subjecta usera a subject1 user1".split(),
    "subject_b": "subjectb userb b subject2 user2".split(),
    "related": "related isrelated".split(),
    "supplier": [*_NUMBERED, *"supplier suppliername vendor vendorname payee recipient beneficiary".split()],
    "buyer": "buyer buyername buyerid entity payer purchaser department customer".split(),
    "date": "paymentdate datepaid paiddate dateofpayment date transactiondate month period quarter year".split(),
    "amount": "amount paymentvalue paymentamount netamount amountgbp amounteur amountusd value spend".split() + _DEBIT,
    "credit": "credit credits creditamount amountcredit cr moneyin paidin refundamount".split(),
    "refund": "refund isrefund refundflag iscredit creditflag creditnote drcr crdr dc debitcredit creditdebit".split(),
    "currency": "currency currencycode currencyname transactioncurrency ccy curr devise wahrung".split(),
    "category": "category expensetype".split(),
    "name": "attribute".split(),
    "value": "value".split(),
    "weight": "share count weight".split(),
}
# Tried after the usual headings, and taken only when one column fits.
WORDS: dict[Role, tuple[str, ...]] = {
    "lat": ("latitude", "lat"),
    "lon": ("longitude", "lon", "lng"),
    "position": ("location", "position", "coordinates", "wkt"),
    "time": ("timestamp", "time"),
    "supplier": ("beneficiaire", "fournisseur"),
    "date": ("date", "annee"),
    "amount": ("amount", "montant"),
}
PLACE_ROLES: tuple[Role, ...] = ("lat", "lon", "x", "y", "position")
SHARED_ROLES = ("attribute", "publish", "withhold")
_USUAL = {heading for headings in HEADINGS.values() for heading in headings if len(heading) > 1} | {"x", "y"}
_USUAL |= {
    side + part
    for side in ("start", "end", "pickup", "dropoff")
    for part in "lat lon lng latitude longitude time date datetime zone station".split()
}
_TELLING = {"id", "name", "zone", *(word for words in WORDS.values() for word in words)}
_NEVER_ATTRIBUTES = {"featureid", "fid", "rowindex", *(heading for role in PLACE_ROLES for heading in HEADINGS[role])}
_DATE_AND_CLOCK = (("date", "time"), ("date", "hour"), ("date", "heure"), ("datum", "uhrzeit"), ("datum", "zeit"))


def heading_key(heading: str) -> str:
    """Return a heading without its case, accents, spaces and punctuation."""
    return "".join(_words(heading)) or heading


def heading_words(heading: str) -> list[str]:
    """Return a heading's words in lower case. `PULocationID` has three."""
    return _words(re.sub("(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", heading))


def _words(heading: str) -> list[str]:
    if not heading.isascii():
        decomposed = unicodedata.normalize("NFKD", heading)
        heading = "".join(character for character in decomposed if not unicodedata.combining(character))
    return re.findall(r"[^\W_]+", heading.casefold())


def headings_in(row: Iterable[str], wanted: set[str]) -> int:
    """Return how many of a row's cells are usual or wanted headings, or 0 if too few are to make it a header."""
    keys = {heading_key(cell) for cell in set(row) if 0 < len(cell) < 500}
    known = len((keys & _USUAL) | (keys & wanted))
    return known if known > 1 else 0


_timezones = cache(available_timezones)


class Layout(Settings):
    """How to read one file. Times with no offset of their own are in `timezone`, and habits follow its clock.

    `notations` fixes, column by column, what the reader would otherwise guess. The other settings overrule it.
    """

    columns: dict[str, Role] = Field(default_factory=dict)
    crs: str | None = None
    timezone: str | None = None
    day_first: bool | None = None
    decimal: Mark | None = None
    one_buyer: bool | None = False  # None: read a ledger with no buyer column as one buyer's, but let it not pass
    lat_first: bool | None = None  # in a pair of numbers in one cell
    payments_negative: bool | None = None
    unit_s: float | None = None  # of a trip's duration
    within: str | None = None  # the column that a person's identifier is only unique within, or empty for none
    dated_by: str | None = None  # of the points' dates, the one that they are counted by
    notations: dict[str, Notation] | None = None

    @field_validator("timezone")
    @classmethod
    def _known_timezone(cls, name: str | None) -> str | None:
        if name is not None and name not in _timezones():
            raise ValueError(f"'{name}' is not a time zone; give a name such as Europe/London")
        return name

    def all(self, role: Role) -> list[str]:
        """Return the columns that have this role."""
        return [column for column, given in self.columns.items() if given == role]

    def one(self, role: Role) -> str | None:
        """Return the first column that has this role, if any has."""
        return next(iter(self.all(role)), None)

    def notation(self, column: str) -> Notation:
        """Return all that is stated about how a column is written."""
        notations = self.notations or {}
        for_column = notations.get(match_column(column, notations) or column, Notation())
        for_all = {name: self.get(name) for name in ("day_first", "decimal", "lat_first", "unit_s", "within")}
        return for_column.replace(**{name: value for name, value in for_all.items() if value is not None})

    def over(self, columns: Iterable[str]) -> "Layout":
        """Return the same roles under a file's own spelling of the headings. A column that has gone is left out."""
        headings = dict.fromkeys(columns)
        first_with_key = {heading_key(heading): heading for heading in reversed(headings)}
        roles = {}
        for name, role in self.columns.items():
            heading = name if name in headings else first_with_key.get(heading_key(name))
            if heading is not None:
                roles[heading] = role
        return self.replace(columns=roles)


def match_column(name: str, columns: Iterable[str]) -> str | None:
    """Return the column of this name, or else the first that differs only in case, accents or punctuation."""
    columns = list(columns)
    if name in columns:
        return name
    key = heading_key(name)
    return next((column for column in columns if heading_key(column) == key), None)


def find_column(name: str, columns: Iterable[str], file: str) -> str:
    """Return the column that matches this name, or refuse it. The message lists them, so they must be headings."""
    columns = list(columns)
    column = match_column(name, columns)
    if column is None:
        raise InputError(f"{file} has no column '{name}' to use here. Choose from: {listed(columns, 30)}.")
    return column


def choices(columns: Collection[str]) -> str:
    """Return a sentence that lists a file's headings. If they may be its first row of data, they are not shown.

    Given a sheet's cells, it also goes by them: words above a column of numbers or dates are its heading.
    """
    headed = isinstance(columns, pd.DataFrame) and any(map(clues.has_a_heading, dict(columns.items()).values()))
    if headed or sum(map(_looks_like_a_heading, columns)) > 1:
        return f"Its columns are: {listed(columns, 30)}."
    return "It may have no header: if so, add a first row that names each column."


def _looks_like_a_heading(text: str) -> bool:
    words = heading_words(text)
    return "".join(words) in _USUAL or not _TELLING.isdisjoint(words)


def no_column(name: str, columns: Collection[str], file: str) -> InputError:
    """Return the error for a column that a file lacks."""
    return InputError(f"{file} has no column '{name}' to use here. {choices(columns)}")


def named_columns(file: str, columns: Collection[str], named: Given) -> dict[Role, str]:
    """Return the column that the user named for each role, under the file's own spelling of the heading."""
    chosen: dict[Role, str] = {}
    for role, name in named.items():
        if not name:
            continue
        column = match_column(name, columns)
        if not column:
            raise no_column(name, columns, file)
        chosen[role] = column
    return chosen


def choose_by_heading(chosen: dict[Role, str], columns: Iterable[str], usual: Mapping[Role, Sequence[str]]) -> None:
    """Give each role that has no column yet the free one with the best of its `usual` headings."""
    keys = {column: heading_key(column) for column in columns}
    for role, headings in usual.items():
        fits = [column for heading in headings for column, key in keys.items() if key == heading]
        choose_first_free(chosen, role, fits)


def choose_first_free(chosen: dict[Role, str], role: Role, columns: Iterable[str]) -> None:
    """Give the role the first of these columns that no other has, unless it has one already."""
    free = [column for column in columns if column not in chosen.values()]
    if free:
        chosen.setdefault(role, free[0])


def role_of_each(columns: Iterable[str], chosen: Mapping[Role, str], attributes: Iterable[str] = ()) -> dict[str, Role]:
    """Return every column's role: the one that it was chosen for, or else that of an attribute, or else withheld."""
    roles = dict.fromkeys(columns, "withhold") | dict.fromkeys(attributes, "attribute")
    return roles | {column: role for role, column in chosen.items()}


def guess_roles(file: str, columns: Iterable[str], allowed: Sequence[Role], named: Given) -> dict[str, Role]:
    """Return one of the `allowed` roles for every column.

    One that nothing claims is an attribute of points, and otherwise withheld.
    Given a sheet's cells as `columns`, and not just their names, it also goes by what they hold.
    """
    cells = columns if isinstance(columns, pd.DataFrame) else pd.DataFrame(columns=list(columns))
    keys = {column: heading_key(column) for column in cells.columns}
    chosen = named_columns(file, keys, named)
    given = set(chosen)
    choose_by_heading(chosen, keys, {role: HEADINGS.get(role, ()) for role in allowed})
    _choose_by_word(chosen, keys, allowed)
    spare = _choose_place(chosen, given, cells) if "position" in allowed else []
    label: Role = "cell" if "cell" in allowed else "zone"
    zone = match_column("zone", keys)
    if zone and label in allowed and chosen.keys().isdisjoint((*PLACE_ROLES, label)):
        chosen[label] = zone
    if "clock" in allowed and "clock" not in given:
        _choose_clock(chosen, keys, cells)
    if "credit" in allowed:
        _choose_sides(chosen, given, keys, cells)
    attributes = [name for name, key in keys.items() if key not in _NEVER_ATTRIBUTES and name not in spare]
    return role_of_each(keys, chosen, attributes if "attribute" in allowed else ())


def _choose_by_word(chosen: dict[Role, str], columns: Collection[str], allowed: Sequence[Role]) -> None:
    """Give each role that has no column yet the free one with a telling word in its heading, if just one has."""
    for role in allowed:
        if role in chosen:
            continue
        free = [column for column in columns if column not in chosen.values()]
        fits = [column for column in free if set(_words(column)) & set(WORDS.get(role, ()))]
        if len(fits) == 1:
            chosen[role] = fits[0]


def _only(cells: pd.DataFrame, taken: Collection[str], fits: Callable[[pd.Series], bool]) -> str | None:
    """Return the free column whose values fit, if there is just one."""
    fitting = [name for name in cells.columns if name not in taken and fits(cells[name])]
    return fitting[0] if len(fitting) == 1 else None


def _choose_place(chosen: dict[Role, str], given: set[Role], cells: pd.DataFrame) -> list[str]:
    """Keep one way of giving the place: the one that the user named, or else the most exact. Return the others."""
    ways: list[set[Role]] = [{"x", "y"}, {"lat", "lon"}] if "geometry x" in cells else [{"lat", "lon"}, {"x", "y"}]
    complete = [way for way in ways if way <= chosen.keys()]
    column = None if "position" in given else chosen.get("position")
    if column and heading_key(column) not in HEADINGS["position"] and not clues.holds_positions(cells[column]):
        del chosen["position"]  # a "location" may be a place's name
    if not complete and chosen.keys().isdisjoint(("position", "cell")):
        column = _only(cells, chosen.values(), clues.holds_positions)
        if column:
            chosen["position"] = column
    if "position" in chosen:
        complete.append({"position"})
    if not complete:
        return []
    way = max(complete, key=lambda way: bool(way & given))
    spare = set(PLACE_ROLES) - way
    if "cell" in given or ("cell" in chosen and way == {"position"} and "position" not in given):
        spare = {*PLACE_ROLES, "time"} if "window" in chosen else set(PLACE_ROLES)
    elif "time" in chosen:
        spare |= {"cell", "window"}
    return [chosen.pop(role) for role in spare & chosen.keys()]


def _choose_clock(chosen: dict[Role, str], keys: dict[str, str], cells: pd.DataFrame) -> None:
    """Pair a date with its time of day, whichever was taken for the time: by their headings, or else their values."""
    time = chosen.get("time")
    if "window" in chosen or (time and clues.holds_moments(cells[time]) and not clues.holds_days(cells[time])):
        chosen.pop("clock", None)
        return
    taken = [column for role, column in chosen.items() if role not in ("time", "clock")]
    free = {key: column for column, key in keys.items() if column not in taken}
    time_key = keys[time] if time else ""
    pairs: list[tuple[str | None, str | None]] = []  # of a date and its time of day, the likeliest first
    for date_word, clock_word in _DATE_AND_CLOCK:
        pairs.append((time, free.get(time_key.replace(date_word, clock_word))))
        pairs.append((free.get(time_key.replace(clock_word, date_word)), time))
    days = _only(cells, taken, clues.holds_days)
    if time and clues.holds_clock(cells[time]):
        pairs.append((days, time))
    else:
        pairs.append((time or days, _only(cells, taken, clues.holds_clock)))
    for date, clock in pairs:
        if date and clock and date != clock:
            chosen["time"] = date
            chosen["clock"] = clock
            return


def _choose_sides(chosen: dict[Role, str], given: set[Role], keys: dict[str, str], cells: pd.DataFrame) -> None:
    """Settle a ledger's columns of credits, refunds and currencies.

    An amount beside debit and credit columns is already net, and one that names its currency is converted.
    """
    if "amount" not in chosen:
        for role in (chosen.keys() - given).intersection(("refund", "currency")):
            del chosen[role]
        return
    amount = keys[chosen["amount"]]
    if amount not in _DEBIT and "credit" in chosen.keys() - given:
        credit = chosen.pop("credit")
        if set(keys.values()).isdisjoint(_DEBIT):
            chosen.setdefault("refund", credit)  # if it holds sums, the reader asks
    if amount.endswith(("gbp", "eur", "usd")) and "currency" not in given:
        chosen.pop("currency", None)
    if chosen.keys().isdisjoint(("credit", "refund")):
        flag = _only(cells, chosen.values(), clues.marks_refunds)
        if flag:
            chosen["refund"] = flag
