"""Each data file as a resource of a data package, with every column described."""

from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from riskcore.io.roles import Role
from riskcore.review.pack.about import About
from riskcore.review.writing import as_headings

AS_IN_THE_SOURCE = "The source's column of this name."
PSEUDONYM = "A pseudonym, drawn for this release alone."
# Each role's type in a table schema, and what its column holds.
ROLES: dict[Role, tuple[str, str]] = {
    "lat": ("number", "Latitude, in degrees (WGS 84)."),
    "lon": ("number", "Longitude, in degrees (WGS 84)."),
    "x": ("number", "Metres east, on the source's own grid."),
    "y": ("number", "Metres north, on the source's own grid."),
    "zone": ("string", "The zone."),
    "cell": ("string", "The zone."),
    "time": ("datetime", "The start of the window of time."),
    "window": ("string", "The window of time."),
    "window_min": ("integer", "How long the row's window lasts, in minutes. 0 is an exact time."),
    "spread": ("integer", "No member of the group is truly further than this from its place, in metres."),
    "pseudonym": ("string", PSEUDONYM),
    "subject": ("string", PSEUDONYM),
    "household": ("string", PSEUDONYM),
    "supplier": ("string", PSEUDONYM),
    "buyer": ("string", "Who paid."),
    "date": ("string", "The period of the payment."),
    "amount": ("string", "The amount, or its band."),
    "category": ("string", "What was paid for."),
}
FIGURES = {"people": "integer", "records": "integer", "trips": "integer", "payments": "integer", "total": "number"}


@dataclass(frozen=True)
class DataFile:
    """A file that was written, with its columns' roles in its own order."""

    name: str
    sha256: str
    roles: dict[str, Role]


def resource(file: DataFile, about: About) -> dict[str, Any]:
    """Return the file's entry in the descriptor."""
    path = PurePath(file.name)
    is_csv = path.suffix == ".csv"
    headings = as_headings(list(file.roles)) if is_csv else list(file.roles)
    fields = [_field(heading, role, about) for heading, role in zip(headings, file.roles.values(), strict=True)]
    if not is_csv:
        fields = _with_geometry(fields)
    entry = {"name": path.stem.lower(), "path": file.name, "format": path.suffix[1:], "hash": f"sha256:{file.sha256}"}
    if is_csv:
        return entry | {"encoding": "utf-8", "dialect": {"delimiter": ","}, "schema": {"fields": fields}}
    return entry | {"type": "file", "schema": {"fields": fields}}


def _field(heading: str, role: Role, about: About) -> dict[str, str]:
    side, _, rest = role.partition("_")
    if heading in about.meanings:
        kind, meaning = FIGURES.get(heading, "string"), about.meanings[heading]
    elif side in ("start", "end") and rest in ROLES:
        kind, meaning = ROLES[rest]
        meaning = f"At the trip's {side}: {meaning[0].lower()}{meaning[1:]}"
    else:
        kind, meaning = ROLES.get(role, ("string", AS_IN_THE_SOURCE))
    return {"name": heading, "type": kind, "description": meaning}


def _with_geometry(fields: list[dict[str, str]]) -> list[dict[str, str]]:
    """Return the fields of a map's file, which holds its two coordinates as one geometry."""
    others = [field for field in fields if not field["name"].startswith("geometry ")]
    if len(others) == len(fields):
        return fields
    return [*others, {"name": "geometry", "type": "any", "description": "The published position."}]
