"""What the attacks' commands share: each builds a review from its flags, and runs one attack."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, NoReturn

from typer import Argument, Option

from riskcore.cli import output
from riskcore.core.errors import InputError
from riskcore.core.masks import MASKS
from riskcore.core.stats import listed
from riskcore.core.zones import RESOLUTIONS, Hexagons
from riskcore.io.file_types import FILE_TYPES, FileKind
from riskcore.io.files import read_bytes
from riskcore.io.parts import File
from riskcore.io.roles import Given, Layout, Role, match_column
from riskcore.kinds import DATASETS, Dataset
from riskcore.review import approval, saved
from riskcore.review.assessment import assess
from riskcore.review.draft import Draft
from riskcore.review.workspace import AnyOutcome

Column = Annotated[str | None, Option(metavar="COL", help="This column, if its name is not a usual one.")]
Crs = Annotated[str | None, Option(help="The coordinate system of x and y, such as EPSG:27700. Default: local metres.")]
Timezone = Annotated[str | None, Option(help="Such as Europe/London. Habits, and times with no zone, follow it.")]
DayFirst = Annotated[bool | None, Option("--day-first/--month-first", help="How to read 03/04/2021.")]
LatFirst = Annotated[bool | None, Option("--lat-first/--lon-first", help="How to read a pair in one cell.")]
Apply = Annotated[bool, Option("--apply", help="Treat the files as source data, and apply the controls first.")]
Seed = Annotated[int, Option(help="For the what-if's random draws.")]
MaskShape = Annotated[str, Option(metavar="|".join(MASKS), help="How positions are, or were, moved.")]
MinSubjects = Annotated[int, Option(min=0, help="Suppress what fewer than this many share.")]
TraceFiles = Annotated[list[Path], Argument(help="One or more releases of traces, or of (cell, window) labels.")]
TraceRadius = Annotated[float | None, Option(help="The mask's radius in ground metres. Not needed for labels.")]
TraceWindow = Annotated[int | None, Option(help="The cloak window in minutes. Not needed for labels.")]
RemoveAnchors = Annotated[bool, Option("--remove-anchors", help="Remove each subject's home and workplace.")]
Unlinked = Annotated[bool, Option("--unlinked", help="Equal identifiers in different releases are different people.")]
Accept = Annotated[
    list[str] | None, Option(metavar="COL", help="Publish this though no attack uses it. May be repeated.")
]
Confirm = Annotated[
    list[str] | None, Option(metavar="KEY", help="Answer the question that a verdict asks. May be repeated.")
]
Zones = Annotated[str | None, Option(metavar="FILE|h3:RESOLUTION", help="Polygons or hexagons, in place of a mask.")]
ZoneName = Annotated[str | None, Option(metavar="COL", help="The column that names the polygons.")]
ZonesCrs = Annotated[str | None, Option(help="The polygons' coordinate system, if their file lacks it.")]
Coarsen = Annotated[list[str] | None, Option(help="COLUMN=bands:10 or COLUMN=prefix:3. May be repeated.")]
Roles = Annotated[
    list[str] | None,
    Option(metavar="ROLE=COL", help="A column with an unusual name, as in start_time=T0. May be repeated."),
]
Save = Annotated[Path | None, Option(metavar="REVIEW.toml", help="Write these files and flags as a review.")]
Details = Annotated[bool, Option("--details", help="Add the slower analyses.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object.")]


def coarsening(text: str) -> dict[str, Any]:
    column, _, how = text.rpartition("=")
    rule, _, size = how.partition(":")
    if rule not in ("bands", "prefix") or not size.isdecimal():
        raise InputError(f"--coarsen {text} is not of the form COLUMN=bands:10 or COLUMN=prefix:3.")
    return {"column": column, "rule": rule, "size": int(size)}


def roles(texts: Sequence[str] | None, kind: FileKind) -> Given:
    named: dict[Any, str | None] = {role: name for role, _, name in (text.partition("=") for text in texts or ())}
    for role in (role for role in named if role not in FILE_TYPES[kind].roles or not named[role]):
        raise InputError(
            f"--column {role}: give ROLE=COL, with one of these roles: {listed(FILE_TYPES[kind].roles, 30)}."
        )
    return named


class Command(Draft):
    def __init__(self, apply: bool, seed: int, confirm: Sequence[str] | None, save: Path | None) -> None:
        super().__init__()
        self.confirmed, self.save = confirm or (), save
        self.set({"finished": () if apply else None, "seed": seed})
        if save:
            self.review = saved.begun_at(save, self.review, self.workspace)

    def read(self, kind: FileKind, path: Path | None, named: Mapping[Role, str | None], layout: Layout) -> None:
        """A side table that lacks a named column has it guessed instead."""
        if path is None:
            return
        if self.save:
            output.refuse_inputs(self.save, [path])
        named = {role: name for role, name in named.items() if name}
        name = saved.seen_from(self.save.parent, path) if self.save else path.name
        with output.working("Reading"):
            file = File.open(name, read_bytes(path), list(filter(None, named.values())))
        if kind not in (*DATASETS, "zones"):
            named = {
                role: name for role, name in named.items() if name and match_column(name, file.sheet.cells.columns)
            }
        self.add(file, kind, named, layout)

    def place(self, dataset: Dataset, zones: str | None, name: str | None, crs: str | None, masked: bool) -> None:
        """Publish in these zones, unless the positions are `masked`: then polygons only name the areas."""
        if zones is None:
            return
        hexagons = self.read_zones(zones, name, crs)
        if masked and hexagons:
            raise InputError("Hexagons take the place of a mask. Give --radius-m or --zones, and not both.")
        if not masked:
            self.set({f"controls.{dataset}.places": "hexagons" if hexagons else "zones"})
            self.set({f"controls.{dataset}.blur.radius_m": hexagons and round(hexagons.radius_m)})

    def read_zones(self, zones: str, name: str | None, crs: str | None) -> Hexagons | None:
        if not zones.lower().startswith("h3:"):
            self.read("zones", Path(zones), {"zone": name}, Layout(crs=crs))
            return None
        if zones[3:] not in map(str, RESOLUTIONS):
            raise InputError(
                f"--zones {zones}: give a resolution from {RESOLUTIONS[0]} to {RESOLUTIONS[-1]}, as in h3:8."
            )
        return Hexagons(int(zones[3:]))

    def require_blur(self, dataset: Dataset, radius_m: float | None, window_min: int | None) -> None:
        source, zoned = (
            self.workspace.source(self.review, dataset),
            not self.review.controls.of(dataset).moves_positions,
        )
        if source.table.zone_names is not None:
            return
        holds = f"{source.table.intake.name} holds positions"
        if zoned and source.finished:
            raise InputError(f"{holds}, and not zones. Add --apply to put it in zones, or --radius-m to audit it.")
        if window_min is None or (radius_m is None and not zoned):
            raise InputError(f"{holds}, so say how they are masked: --radius-m and --window-min, or --zones.")

    def finish(
        self,
        kind: type[AnyOutcome],
        more: Callable[[AnyOutcome], dict[str, Any]],
        as_json: bool,
        notes: Sequence[str] = (),
    ) -> NoReturn:
        """`more` gives the figures that only this command prints."""
        self.confirm(self.confirmed)
        with output.working("Attacking"):
            result = assess(self.review, self.workspace, first=kind).leading
            figures = result.figures() | {"audience": approval.audience(self.review)}
            extras = more(self.outcome(kind))
        if self.save:
            saved.save(self.review, self.workspace, self.save)
        lines = [] if as_json else output.summary(result, self.review)
        for name in [name for name in extras if name not in figures and not as_json]:
            lines += ["", name.replace("_", " ").capitalize(), output.table(extras[name])]
        output.finish(figures | extras | {"warnings": [*notes, *figures["warnings"]]}, lines, as_json)
