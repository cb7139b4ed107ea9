"""`riskcore counts`."""

import datetime
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from riskcore.attacks.counts.outcome import Counts
from riskcore.cli import flags, output
from riskcore.errors import InputError
from riskcore.inputs.files import read_bytes
from riskcore.inputs.roles import ROLES, Layout, Role, heading_key
from riskcore.inputs.source import File
from riskcore.review.log import Log
from riskcore.settings import Dataset, Span

Day = Annotated[datetime.datetime | None, Option(formats=["%Y-%m-%d"], help="Count nothing beyond this day.")]


def counts(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="Source data: traces, trips or points.")],
    zones: Annotated[
        str | None, Option(metavar="FILE|h3:RESOLUTION", help="Not needed where the data names its zones.")
    ] = None,
    zone_name: flags.ZoneName = None,
    zones_crs: flags.ZonesCrs = None,
    period: Annotated[Span, Option(help="How long a period each count covers.")] = "all",
    first_day: Day = None,
    last_day: Day = None,
    min_subjects: flags.MinSubjects = 1,
    epsilon: Annotated[float | None, Option(help="Add noise for differential privacy at this ε.")] = None,
    delta: Annotated[float, Option(help="Pays for a threshold, where there is no public list of cells.")] = 1e-6,
    cap: Annotated[int | None, Option(help="The most visits or trips that one person adds. Default: 5.")] = None,
    earlier: Annotated[
        list[Path] | None, Option(metavar="COUNTS", help="Exact counts or totals that are public. May be repeated.")
    ] = None,
    totals_public: Annotated[
        bool, Option("--totals-public", help="The sums of the table's rows and columns are published too.")
    ] = False,
    kind: Annotated[
        Literal["traces", "trips", "points"] | None, Option(help="What the files hold. Default: as the headings say.")
    ] = None,
    column: flags.Roles = None,
    subject: flags.Column = None,
    time: flags.Column = None,
    lat: flags.Column = None,
    lon: flags.Column = None,
    crs: flags.Crs = None,
    timezone: flags.Timezone = None,
    day_first: flags.DayFirst = None,
    lat_first: flags.LatFirst = None,
    apply: Annotated[bool, Option("--apply", help="This command always takes source data.")] = True,
    seed: flags.Seed = 0,
    budget: Annotated[float, Option(help="The most membership advantage that exact counts pass with.")] = 0.10,
    epsilon_budget: Annotated[float, Option(help="The most ε that passes.")] = 1,
    delta_budget: Annotated[float, Option(help="The most δ that passes.")] = 1e-6,
    strict: flags.AlwaysStrict = True,
    save: flags.Save = None,
    as_json: flags.AsJson = False,
) -> None:
    """Count people per zone, or trips between zones, and attack the counts."""
    if cap is not None and epsilon is None:
        raise InputError("--cap limits what one person adds under noise. Give --epsilon too, or leave it out.")
    command = flags.Command(apply, seed, strict, save)
    shorthand: dict[Role, str | None] = {"subject": subject, "time": time, "lat": lat, "lon": lon}
    texts = [*(column or ()), *(f"{role}={name}" for role, name in shorthand.items() if name)]
    dataset = kind or _kind(files[0], texts)
    layout = Layout().replace(crs=crs, timezone=timezone, day_first=day_first, lat_first=lat_first)
    for file in files:
        command.read(dataset, file, flags.roles(texts, dataset), layout)
    for file in earlier or ():
        command.read("earlier_counts", file, {}, Layout(day_first=day_first))
    hexagons = command.read_zones(zones, zone_name, zones_crs) if zones else None
    source = command.workspace.source(command.review, dataset)
    if source.table.zone_names is None and not zones:
        raise InputError(f"{files[0].name} holds positions. Say where to count them: --zones FILE, or --zones h3:8.")
    if source.table.zone_names is not None and hexagons and hexagons != source.placed:
        raise InputError(f"{files[0].name} has zones of its own, and no positions to put in others. Leave out --zones.")
    counting: dict[str, object] = {
        "zones": not hexagons,
        "resolution": hexagons and hexagons.resolution,
        "period": period,
    }
    counting |= {"first_day": first_day and first_day.date(), "last_day": last_day and last_day.date()}
    counting |= {"k": max(min_subjects, 1), "epsilon": epsilon, "delta": delta, "cap": cap}
    command.set({f"controls.{dataset}.counts.{name}": value for name, value in counting.items()})
    command.set({f"controls.{dataset}.form": "counts", "facts.totals_public": totals_public})
    command.set({"budget.membership": budget, "budget.epsilon": epsilon_budget, "budget.delta": delta_budget})
    if save:
        command.workspace.log = Log.beside(save)
    command.finish(Counts, lambda _: {}, as_json)


def _kind(path: Path, named: list[str]) -> Dataset:
    """Trips have two ends, and traces a subject and a time."""
    given = dict(text.partition("=")[::2] for text in named)
    with output.working("Reading"):
        file = File.open(path.name, read_bytes(path), list(given.values()))
    if {"period", "people"} <= (keys := set(map(heading_key, file.sheet.cells.columns))) or {"period", "trips"} <= keys:
        raise InputError(f"{path.name} holds counts, which can't be judged without their source. Give the source.")

    def roles(kind: Dataset) -> set[str]:
        return set(
            file.entry(kind, {role: given[role] for role in ROLES[kind] if role in given}).layout.columns.values()
        )

    if {"start", "end"} <= {role.partition("_")[0] for role in roles("trips") if not role.endswith(("time", "clock"))}:
        return "trips"
    return "traces" if "subject" in (found := roles("traces")) and found & {"time", "window"} else "points"
