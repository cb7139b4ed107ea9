"""`riskcore counts`."""

import datetime
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from riskcore.attacks.counts.outcome import Counts
from riskcore.attacks.suppliers.outcome import Suppliers
from riskcore.cli import flags, output
from riskcore.cli.command import Command
from riskcore.core.errors import InputError
from riskcore.core.settings import Counting, Span
from riskcore.core.stats import listed
from riskcore.io.file_types import FILE_TYPES
from riskcore.io.files import open_sheet, read_bytes
from riskcore.io.roles import Layout, find_column
from riskcore.kinds import Dataset
from riskcore.kinds.counts.caps import with_best_caps
from riskcore.kinds.counts.controls import FURTHER
from riskcore.kinds.recognition import kind_held_by

Day = Annotated[datetime.datetime | None, Option(formats=["%Y-%m-%d"], help="Count nothing beyond this day.")]


@dataclass(frozen=True, kw_only=True)
class CellFlags(flags.ZoneFlags):
    """The zones and periods that are counted."""

    zones: Annotated[
        str | None, Option(metavar="FILE|h3:RESOLUTION", help="Not needed where the data names its zones.")
    ] = None
    period: Annotated[Span, Option(help="How long a period each count covers, or how time is folded.")] = "all"
    by: Annotated[
        list[str] | None, Option(metavar="COL", help="Split the counts by this sensitive column. May be repeated.")
    ] = None
    known: Annotated[
        list[str] | None, Option(metavar="COL", help="Others may know this --by column, so it is no secret.")
    ] = None
    coarsen: flags.Coarsen = None
    from_traces: Annotated[bool, Option("--from-traces", help="The files are traces. Count flows between zones.")] = (
        False
    )
    whole_area: Annotated[bool, Option("--whole-area", help="One figure for each period, in no zones.")] = False
    also: Annotated[
        list[str] | None,
        Option(
            metavar="|".join(FURTHER), help="Another table in the same release, attacked together. May be repeated."
        ),
    ] = None
    first_day: Day = None
    last_day: Day = None


@dataclass(frozen=True, kw_only=True)
class NoiseFlags:
    epsilon: Annotated[float | None, Option(help="Add noise for differential privacy at this ε.")] = None
    delta: Annotated[float, Option(help="Pays for a threshold, where there is no public list of cells.")] = 1e-6
    cap: Annotated[
        int | None, Option(help="The most visits, trips or totals that one adds. Default: what suits the table.")
    ] = None
    clip: Annotated[int | None, Option(help="The most that a supplier adds to one total. Default: 100,000.")] = None

    def __post_init__(self) -> None:
        if self.epsilon is None and (self.cap is not None or self.clip is not None):
            raise InputError(
                "--cap and --clip limit what one contributor adds under noise. Give --epsilon too, or neither."
            )

    @property
    def counting(self) -> Counting:
        return Counting().replace(**{name: value for name, value in vars(self).items() if value is not None})


@dataclass(frozen=True, kw_only=True)
class CountedColumns(flags.ColumnFlags):
    subject: flags.Column = None
    time: flags.Column = None
    lat: flags.Column = None
    lon: flags.Column = None


def counts(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="Source data: traces, trips, points or a ledger.")],
    *,
    cells: CellFlags,
    min_subjects: flags.MinSubjects = 1,
    noise: NoiseFlags,
    earlier: Annotated[
        list[Path] | None, Option(metavar="COUNTS", help="Exact counts or totals that are public. May be repeated.")
    ] = None,
    totals_public: Annotated[
        bool, Option("--totals-public", help="The sums of the table's rows and columns are published too.")
    ] = False,
    kind: Annotated[Dataset | None, Option(help="What the files hold. Default: as the headings say.")] = None,
    column: flags.Roles = None,
    usual_columns: CountedColumns,
    written: flags.LayoutFlags,
    decimal: flags.DecimalMark = None,
    budget: Annotated[float, Option(help="The most membership advantage that exact counts pass with.")] = 0.10,
    epsilon_budget: Annotated[float, Option(help="The most ε that passes.")] = 1,
    delta_budget: Annotated[float, Option(help="The most δ that passes.")] = 1e-6,
    releases: Annotated[float, Option(help="All exports together may spend so many times that ε and δ.")] = 4,
    run: flags.RunFlags,
) -> None:
    """Count people per zone, trips between zones or spend per buyer, and attack the counts."""
    command = Command(run)
    named = flags.columns_by_role(column) | {role: name for role, name in usual_columns.by_role.items() if name}
    dataset = kind or ("traces" if cells.from_traces else None) or _kind_in(files[0], named)
    layout = written.layout.replace(decimal=decimal)
    roles = FILE_TYPES[dataset].roles
    if "time" in named and "pseudonym" in roles:  # points have no such roles
        layout = layout.replace(dated_by=named.pop("time"))
    if "subject" in named and "pseudonym" in roles:
        named["pseudonym"] = named.pop("subject")
    flags.check_roles(named, dataset)
    for file in files:
        command.read(dataset, file, named, layout)
    for file in earlier or ():
        command.read("earlier_counts", file, {}, Layout(day_first=written.day_first, decimal=decimal))
    command.set(
        {
            "budget.membership": budget,
            "budget.epsilon": epsilon_budget,
            "budget.delta": delta_budget,
            "budget.releases": releases,
            "facts.totals_public": totals_public,
        }
    )
    k = flags.threshold(min_subjects)
    first = command.workspace.parts(command.review.of(dataset))[0]
    if first.table.places:
        known = [*(cells.known or ()), *filter(None, [named.get("attribute")])]
        _count_in_cells(command, dataset, cells, noise.counting.replace(k=k, known=known), first.name)
        if noise.cap is None:
            source = command.workspace.source(command.review, dataset)
            command.set_controls(dataset, with_best_caps(source, command.review.controls.of(dataset)))
        command.finish(Counts)
    if cells != CellFlags(zone_name=cells.zone_name, zones_crs=cells.zones_crs):
        raise InputError("A ledger's totals are by buyer and category. Leave out --zones, --period, --by and the days.")
    command.set_controls(dataset, command.review.controls.of(dataset).as_totals().replace(k=k, counts=noise.counting))
    command.finish(Suppliers)


def _kind_in(path: Path, named: dict[str, str]) -> Dataset:
    with output.working("Reading"):
        sheet = open_sheet(path.name, read_bytes(path), list(named.values()))
    return kind_held_by(sheet, named)


def _count_in_cells(command: Command, dataset: Dataset, cells: CellFlags, counting: Counting, file: str) -> None:
    """Have the review publish the dataset as counts in these zones and periods."""
    hexagons = command.read_zones(cells) if cells.zones else None
    source = command.workspace.source(command.review, dataset)
    if unknown := [name for name in cells.also or () if name not in FURTHER]:
        raise InputError(f"--also {unknown[0]}: choose from {listed(FURTHER)}.")
    more = [FURTHER[name] for name in dict.fromkeys(cells.also or ())]
    if (
        source.table.zone_names is None
        and not cells.zones
        and (not cells.whole_area or any(table.by_place for table in more))
    ):
        raise InputError(f"{file} holds positions. Say where to count them: --zones FILE, or --zones h3:8.")
    if source.table.zone_names is not None and hexagons and hexagons != source.placed:
        raise InputError(f"{file} has zones of its own, and no positions to put in others. Leave out --zones.")
    counting = counting.replace(resolution=hexagons.resolution) if hexagons else counting.replace(zones=True)
    counting = counting.replace(
        period=cells.period, first_day=flags.day(cells.first_day), last_day=flags.day(cells.last_day)
    )
    by = [find_column(name, source.parts[0].cells.columns, file) for name in cells.by or ()]
    counting = counting.replace(
        by=list(dict.fromkeys(by)), flows=cells.from_traces, by_place=not cells.whole_area, more=more
    )
    controls = command.review.controls.of(dataset).as_totals().replace(counts=counting)
    if cells.coarsen:
        if not controls.takes_rules:
            raise InputError(f"The columns of {dataset} can't be coarsened. Leave out --coarsen.")
        controls = controls.replace(coarsen=list(map(flags.coarsening, cells.coarsen)))
    command.set_controls(dataset, controls)
