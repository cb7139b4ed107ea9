"""The flags that commands share. A command takes a whole group by having a parameter of that dataclass."""

import datetime
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from riskcore.core.errors import InputError
from riskcore.core.masks import MASKS
from riskcore.core.stats import listed
from riskcore.io.file_types import FILE_TYPES, FileKind
from riskcore.io.guesses import Mark
from riskcore.io.roles import Layout, Role
from riskcore.protect.blur import DATE_PREFIXES

Column = Annotated[str | None, Option(metavar="COL", help="This column, if its name is not a usual one.")]
Roles = Annotated[
    list[str] | None,
    Option(metavar="ROLE=COL", help="A column with an unusual name, as in start_time=T0. May be repeated."),
]
DayFirst = Annotated[bool | None, Option("--day-first/--month-first", help="How to read 03/04/2021.")]
Within = Annotated[
    str | None, Option(metavar="COL", help="The column that an identifier is only unique within, or '' for none.")
]
DecimalMark = Annotated[Mark | None, Option(help="The decimal mark, where 1.234 leaves it open.")]
MinSubjects = Annotated[int, Option(min=0, help="Suppress what fewer than this many share.")]
Coarsen = Annotated[
    list[str] | None, Option(help="COLUMN=bands:10, COLUMN=prefix:3, or for a date =year or =month. May be repeated.")
]
TraceFiles = Annotated[list[Path], Argument(help="One or more releases of traces, or of (cell, window) labels.")]
RemoveAnchors = Annotated[bool, Option("--remove-anchors", help="Remove each subject's home and workplace.")]
Unlinked = Annotated[bool, Option("--unlinked", help="Equal identifiers in different releases are different people.")]
Confirm = Annotated[
    list[str] | None, Option(metavar="KEY", help="Answer the question that a verdict asks. May be repeated.")
]
GuessBudget = Annotated[float, Option(help="The most often that a best guess may be right.")]
Details = Annotated[bool, Option("--details", help="Add the slower analyses.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object.")]


@dataclass(frozen=True, kw_only=True)
class LayoutFlags:
    """How a file's positions and times are written."""

    timezone: Annotated[
        str | None, Option(help="Such as Europe/London. Habits, and times with no zone, follow it.")
    ] = None
    day_first: DayFirst = None
    lat_first: Annotated[bool | None, Option("--lat-first/--lon-first", help="How to read a pair in one cell.")] = None
    within: Within = None
    crs: Annotated[  # last, as the help of `join`'s next flag refers to it
        str | None, Option(help="The coordinate system of x and y, such as EPSG:27700. Default: local metres.")
    ] = None

    @property
    def layout(self) -> Layout:
        return Layout().replace(**asdict(self))


@dataclass(frozen=True, kw_only=True)
class ColumnFlags:
    """A group whose every flag is called after a role, and names the column that has it."""

    @property
    def by_role(self) -> dict[Role, str | None]:
        return asdict(self)


@dataclass(frozen=True, kw_only=True)
class PositionColumns(ColumnFlags):
    lat: Column = None
    lon: Column = None
    x: Column = None
    y: Column = None
    position: Column = None


@dataclass(frozen=True, kw_only=True)
class EventColumns(PositionColumns):
    subject: Column = None
    time: Column = None
    clock: Column = None
    cell: Column = None
    window: Column = None


@dataclass(frozen=True, kw_only=True)
class ZoneFlags:
    """The zones that positions are put in."""

    zones: Annotated[
        str | None, Option(metavar="FILE|h3:RESOLUTION", help="Polygons or hexagons, in place of a mask.")
    ] = None
    zone_name: Annotated[str | None, Option(metavar="COL", help="The column that names the polygons.")] = None
    zones_crs: Annotated[str | None, Option(help="The polygons' coordinate system, if their file lacks it.")] = None


@dataclass(frozen=True, kw_only=True)
class BlurFlags:
    """How rows with places are, or were, protected. A subclass words the radius and the window for its data."""

    radius_m: float | None
    window_min: int | None
    mask: Annotated[str, Option(metavar="|".join(MASKS), help="How positions are, or were, moved.")] = "disc"
    min_subjects: MinSubjects = 1


@dataclass(frozen=True, kw_only=True)
class TraceBlur(BlurFlags):
    radius_m: Annotated[float | None, Option(help="The mask's radius in ground metres. Not needed for labels.")] = None
    window_min: Annotated[int | None, Option(help="The cloak window in minutes. Not needed for labels.")] = None


@dataclass(frozen=True, kw_only=True)
class RunFlags:
    """How an attack is run, and where its result goes."""

    seed: Annotated[int, Option(help="For the what-if's random draws.")] = 0
    confirm: Confirm = None
    save: Annotated[Path | None, Option(metavar="REVIEW.toml", help="Write these files and flags as a review.")] = None
    as_json: AsJson = False

    @property
    def on_source_data(self) -> bool:
        """Whether the files are yet to be protected."""
        return True


@dataclass(frozen=True, kw_only=True)
class AuditFlags(RunFlags):
    """The same, for a command that audits rows as they stand unless it is told to apply the controls."""

    apply: Annotated[bool, Option("--apply", help="Treat the files as source data, and apply the controls first.")] = (
        False
    )
    accept: Annotated[
        list[str] | None, Option(metavar="COL", help="Publish this though no attack uses it. May be repeated.")
    ] = None

    @property
    def on_source_data(self) -> bool:
        return self.apply


def threshold(min_subjects: int) -> int:
    """Return the k that `--min-subjects` stands for. 0 suppresses nothing, as 1 does."""
    return max(min_subjects, 1)


def day(moment: datetime.datetime | None) -> datetime.date | None:
    """Return the date that a flag gives, which typer reads as a moment."""
    return moment.date() if moment else None


def coarsening(text: str) -> dict[str, str | int]:
    """Return the fields of the rule that a `--coarsen` gives."""
    column, _, how = text.rpartition("=")
    if how in DATE_PREFIXES:
        how = f"prefix:{DATE_PREFIXES[how]}"
    rule, _, size = how.partition(":")
    if rule not in ("bands", "prefix") or not size.isdecimal():
        raise InputError(f"--coarsen {text} is not of the form COLUMN=bands:10, COLUMN=prefix:3 or COLUMN=year.")
    return {"column": column, "rule": rule, "size": int(size)}


def columns_by_role(texts: Sequence[str] | None) -> dict[Role, str]:
    """Return the column that each `--column ROLE=COL` names."""
    parts = (text.partition("=") for text in texts or ())
    return {role: column for role, _, column in parts}


def check_roles(named: dict[Role, str], kind: FileKind) -> None:
    """Refuse a `--column` that names no column, or a role that this kind of file lacks."""
    allowed = FILE_TYPES[kind].roles
    for role, column in named.items():
        if role not in allowed or not column:
            raise InputError(f"--column {role}: give ROLE=COL, with one of these roles: {listed(allowed, 30)}.")
