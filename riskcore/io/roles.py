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
    "subject": f"{_PEOPLE} pseudonym uid device deviceid card cardid id".split(),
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
_TELLING = {"id", "name", "zone", *(word for words in WORDS.values() for word in words)}
_NEVER_ATTRIBUTES = {"featureid", "fid", "rowindex", *(heading for role in PLACE_ROLES for heading in HEADINGS[role])}
_DATE_AND_CLOCK = (("date", "time"), ("date", "hour"), ("date", "heure"), ("datum", "uhrzeit"), ("datum", "zeit"))


def heading_key(heading: str) -> str:
    """A heading with its case, accents, spaces and punctuation taken away."""
    return "".join(_words(heading)) or heading


def _words(heading: str) -> list[str]:
    if not heading.isascii():
        heading = "".join(c for c in unicodedata.normalize("NFKD", heading) if not unicodedata.combining(c))
    return re.findall(r"[^\W_]+", heading.casefold())


def headings_in(row: Iterable[str], wanted: set[str]) -> int:
    """How many of a row's cells are usual or wanted headings, if enough are to make it a header."""
    keys = {heading_key(cell) for cell in set(row) if 0 < len(cell) < 500}
    found = len(keys & _USUAL | keys & wanted)
    return found if found > 1 else 0


_zones = cache(available_timezones)


class Layout(Settings):
    """How to read one file. Times with no zone of their own are in `timezone`, and habits follow its clock.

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
    notations: dict[str, Notation] | None = None

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, zone: str | None) -> str | None:
        if zone is not None and zone not in _zones():
            raise ValueError(f"'{zone}' is not a time zone; give a name such as Europe/London")
        return zone

    def all(self, role: Role) -> list[str]:
        return [column for column, its_role in self.columns.items() if its_role == role]

    def one(self, role: Role) -> str | None:
        return next(iter(self.all(role)), None)

    def notation(self, column: str) -> Notation:
        """Return all that is stated about how a column is written."""
        notations = self.notations or {}
        own = notations.get(match_column(column, notations) or column, Notation())
        for_all = {"day_first": self.day_first, "decimal": self.decimal, "lat_first": self.lat_first}
        return own.replace(**{name: value for name, value in for_all.items() if value is not None})

    def over(self, columns: Iterable[str]) -> "Layout":
        """The same roles under a file's own spelling of the headings. A column that has gone is left out."""
        exact = dict.fromkeys(columns)
        alike = {heading_key(column): column for column in reversed(exact)}
        found = ((name if name in exact else alike.get(heading_key(name)), role) for name, role in self.columns.items())
        return self.replace(columns={column: role for column, role in found if column is not None})


def match_column(name: str, columns: Iterable[str]) -> str | None:
    columns, key = list(columns), heading_key(name)
    return name if name in columns else next((column for column in columns if heading_key(column) == key), None)


def find_column(name: str, columns: Iterable[str], file: str) -> str:
    """Among columns that are known to be headings."""
    columns = list(columns)
    if (found := match_column(name, columns)) is None:
        raise InputError(f"{file} has no column '{name}' to use here. Choose from: {listed(columns, 30)}.")
    return found


def choices(columns: Iterable[str]) -> str:
    """A file's headings, for a message. If they may be its first row of data, they are not shown."""
    columns = list(columns)
    words = (_words(re.sub("(?<=[a-z])(?=[A-Z])", " ", column)) for column in columns)
    if sum("".join(its) in _USUAL or not _TELLING.isdisjoint(its) for its in words) > 1:
        return f"Its columns are: {listed(columns, 30)}."
    return "It may have no header: if so, add a first row that names each column."


def no_column(name: str, columns: Iterable[str], file: str) -> InputError:
    return InputError(f"{file} has no column '{name}' to use here. {choices(columns)}")


def named_columns(file: str, columns: Collection[str], named: Given) -> dict[Role, str]:
    """Under the file's own spelling of the headings."""
    chosen: dict[Role, str] = {}
    for role, name in named.items():
        if name and (found := match_column(name, columns)):
            chosen[role] = found
        elif name:
            raise no_column(name, columns, file)
    return chosen


def guess_roles(file: str, columns: Iterable[str], allowed: Sequence[Role], named: Given) -> dict[str, Role]:
    """Return one of the `allowed` roles for every column.

    One that nothing claims is an attribute of points, and otherwise withheld.
    Given a sheet's cells as `columns`, and not just their names, it also goes by what they hold.
    """
    cells = columns if isinstance(columns, pd.DataFrame) else pd.DataFrame(columns=list(columns))
    keys = {column: heading_key(column) for column in cells.columns}
    chosen = named_columns(file, keys, named)
    given = set(chosen)
    for loosely in (False, True):
        for role in (role for role in allowed if role not in chosen):
            free = [column for column in keys if column not in chosen.values()]
            if loosely:
                fits = [column for column in free if set(_words(column)) & set(WORDS.get(role, ()))]
            else:
                fits = [column for heading in HEADINGS.get(role, ()) for column in free if keys[column] == heading][:1]
            if len(fits) == 1:
                chosen[role] = fits[0]
    spare = _choose_place(chosen, given, cells) if "position" in allowed else []
    label: Role = "cell" if "cell" in allowed else "zone"
    if label in allowed and chosen.keys().isdisjoint((*PLACE_ROLES, label)) and (zone := match_column("zone", keys)):
        chosen[label] = zone
    if "clock" in allowed and "clock" not in given:
        _choose_clock(chosen, keys, cells)
    if "credit" in allowed:
        _choose_sides(chosen, given, keys, cells)
    roles: dict[str, Role] = dict.fromkeys(keys, "withhold")
    if "attribute" in allowed:
        roles |= {name: "attribute" for name, key in keys.items() if key not in _NEVER_ATTRIBUTES and name not in spare}
    return roles | {column: role for role, column in chosen.items()}


def _only(cells: pd.DataFrame, taken: Collection[str], fits: Callable[[pd.Series], bool]) -> str | None:
    """The free column whose values fit, if there is just one."""
    found = [name for name in cells.columns if name not in taken and fits(cells[name])]
    return found[0] if len(found) == 1 else None


def _choose_place(chosen: dict[Role, str], given: set[Role], cells: pd.DataFrame) -> list[str]:
    """Keep one way of giving the place: the one that the user named, or else the most exact. Return the others."""
    ways: list[set[Role]] = [{"x", "y"}, {"lat", "lon"}] if "geometry x" in cells else [{"lat", "lon"}, {"x", "y"}]
    whole = [way for way in ways if way <= chosen.keys()]
    column = None if "position" in given else chosen.get("position")
    if column and heading_key(column) not in HEADINGS["position"] and not clues.holds_positions(cells[column]):
        del chosen["position"]  # a "location" may be a place's name
    placed = whole or {"position", "cell"} & chosen.keys()
    if not placed and (column := _only(cells, chosen.values(), clues.holds_positions)):
        chosen["position"] = column
    if "position" in chosen:
        whole.append({"position"})
    if not whole:
        return []
    way = max(whole, key=lambda way: bool(way & given))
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
    free, key = {key: column for column, key in keys.items() if column not in taken}, keys.get(time or "", "")
    pairs: list[tuple[str | None, str | None]] = []
    for day, hour in _DATE_AND_CLOCK:
        pairs += [(time, free.get(key.replace(day, hour))), (free.get(key.replace(hour, day)), time)]
    days, clock = _only(cells, taken, clues.holds_days), _only(cells, taken, clues.holds_clock)
    pairs.append((days, time) if time and clues.holds_clock(cells[time]) else (time or days, clock))
    for date, clock in pairs:
        if date and clock and date != clock:
            chosen["time"], chosen["clock"] = date, clock
            return


def _choose_sides(chosen: dict[Role, str], given: set[Role], keys: dict[str, str], cells: pd.DataFrame) -> None:
    """An amount beside debit and credit columns is already net, and one that names its currency is converted."""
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
    if not {"credit", "refund"} & chosen.keys() and (flag := _only(cells, chosen.values(), clues.marks_refunds)):
        chosen["refund"] = flag
