"""`riskcore counts`."""

import datetime
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from riskcore.attacks.counts.outcome import Counts
from riskcore.attacks.suppliers.outcome import Suppliers
from riskcore.cli import flags, output
from riskcore.core.errors import InputError
from riskcore.core.settings import Span
from riskcore.io.file_types import FILE_TYPES
from riskcore.io.files import read_bytes
from riskcore.io.parts import File
from riskcore.io.roles import Layout, Role, heading_key
from riskcore.kinds import Dataset

Day = Annotated[datetime.datetime | None, Option(formats=["%Y-%m-%d"], help="Count nothing beyond this day.")]


def counts(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="Source data: traces, trips, points or a ledger.")],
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
    cap: Annotated[int | None, Option(help="The most visits, trips or totals that one adds. Default: 5.")] = None,
    clip: Annotated[int | None, Option(help="The most that a supplier adds to one total. Default: 100,000.")] = None,
    earlier: Annotated[
        list[Path] | None, Option(metavar="COUNTS", help="Exact counts or totals that are public. May be repeated.")
    ] = None,
    totals_public: Annotated[
        bool, Option("--totals-public", help="The sums of the table's rows and columns are published too.")
    ] = False,
    kind: Annotated[Dataset | None, Option(help="What the files hold. Default: as the headings say.")] = None,
    column: flags.Roles = None,
    subject: flags.Column = None,
    time: flags.Column = None,
    lat: flags.Column = None,
    lon: flags.Column = None,
    crs: flags.Crs = None,
    timezone: flags.Timezone = None,
    day_first: flags.DayFirst = None,
    lat_first: flags.LatFirst = None,
    decimal: Annotated[Literal[".", ","] | None, Option(help="The decimal mark, where 1.234 leaves it open.")] = None,
    seed: flags.Seed = 0,
    budget: Annotated[float, Option(help="The most membership advantage that exact counts pass with.")] = 0.10,
    epsilon_budget: Annotated[float, Option(help="The most ε that passes.")] = 1,
    delta_budget: Annotated[float, Option(help="The most δ that passes.")] = 1e-6,
    releases: Annotated[float, Option(help="All exports together may spend so many times that ε and δ.")] = 4,
    confirm: flags.Confirm = None,
    save: flags.Save = None,
    as_json: flags.AsJson = False,
) -> None:
    """Count people per zone, trips between zones or spend per buyer, and attack the counts."""
    if (cap, clip) != (None, None) and epsilon is None:
        raise InputError(
            "--cap and --clip limit what one contributor adds under noise. Give --epsilon too, or neither."
        )
    command = flags.Command(True, seed, confirm, save)
    shorthand: dict[Role, str | None] = {"subject": subject, "time": time, "lat": lat, "lon": lon}
    texts = [*(column or ()), *(f"{role}={name}" for role, name in shorthand.items() if name)]
    dataset = kind or _kind(files[0], texts)
    layout = Layout().replace(crs=crs, timezone=timezone, day_first=day_first, lat_first=lat_first, decimal=decimal)
    for file in files:
        command.read(dataset, file, flags.roles(texts, dataset), layout)
    for file in earlier or ():
        command.read("earlier_counts", file, {}, Layout(day_first=day_first, decimal=decimal))
    command.set({"budget.membership": budget, "budget.epsilon": epsilon_budget, "budget.delta": delta_budget})
    command.set({"budget.releases": releases, "facts.totals_public": totals_public})
    counting: dict[str, Any] = {"epsilon": epsilon, "delta": delta, "cap": cap, "clip": clip}
    if dataset == "ledger":
        if zones or period != "all" or first_day or last_day:
            raise InputError("A ledger's totals are by buyer and category. Leave out --zones, --period and the days.")
        command.set({"controls.ledger.pseudonyms": "totals", "controls.ledger.k": max(min_subjects, 1)})
        command.set({f"controls.ledger.counts.{name}": value for name, value in counting.items()})
        command.finish(Suppliers, lambda _: {}, as_json)
    hexagons = command.read_zones(zones, zone_name, zones_crs) if zones else None
    source = command.workspace.source(command.review, dataset)
    if source.table.zone_names is None and not zones:
        raise InputError(f"{files[0].name} holds positions. Say where to count them: --zones FILE, or --zones h3:8.")
    if source.table.zone_names is not None and hexagons and hexagons != source.placed:
        raise InputError(f"{files[0].name} has zones of its own, and no positions to put in others. Leave out --zones.")
    counting |= {"zones": not hexagons, "resolution": hexagons and hexagons.resolution, "k": max(min_subjects, 1)}
    counting |= {
        "period": period,
        "first_day": first_day and first_day.date(),
        "last_day": last_day and last_day.date(),
    }
    command.set({f"controls.{dataset}.counts.{name}": value for name, value in counting.items()})
    command.set({f"controls.{dataset}.form": "counts"})
    command.finish(Counts, lambda _: {}, as_json)


def _kind(path: Path, named: list[str]) -> Dataset:
    """Trips have two ends, traces a subject and a time, and a ledger suppliers and amounts."""
    given = dict(text.partition("=")[::2] for text in named)
    with output.working("Reading"):
        file = File.open(path.name, read_bytes(path), list(given.values()))
    if {"period", "people"} <= (keys := set(map(heading_key, file.sheet.cells.columns))) or {"period", "trips"} <= keys:
        raise InputError(f"{path.name} holds counts, which can't be judged without their source. Give the source.")

    def roles(kind: Dataset) -> set[str]:
        return set(
            file.entry(
                kind, {role: given[role] for role in FILE_TYPES[kind].roles if role in given}
            ).layout.columns.values()
        )

    if {"start", "end"} <= {role.partition("_")[0] for role in roles("trips") if not role.endswith(("time", "clock"))}:
        return "trips"
    if {"supplier", "amount"} <= roles("ledger") and not roles("points") & {"lat", "x", "position", "zone"}:
        return "ledger"
    return "traces" if "subject" in (found := roles("traces")) and found & {"time", "window"} else "points"
