"""`riskcore trips`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from riskcore.attacks.trips import follow_up
from riskcore.attacks.trips.outcome import TripJoin
from riskcore.cli import flags
from riskcore.cli.command import Command
from riskcore.core.errors import InputError
from riskcore.kinds import Dataset


@dataclass(frozen=True, kw_only=True)
class TripBlur(flags.BlurFlags):
    radius_m: Annotated[float | None, Option(help="The mask's radius. With it, --zones only names the areas.")] = None
    window_min: Annotated[int, Option(help="The cloak window in minutes.")]


@dataclass(frozen=True, kw_only=True)
class TripAudit(flags.AuditFlags):
    accept: Annotated[
        list[str] | None, Option(metavar="COL", help="Publish this, though no witness knows it. May be repeated.")
    ] = None


def trips(
    files: Annotated[list[Path], Argument(metavar="TRIPS...", help="Trips, with positions or zones at both ends.")],
    *,
    blur: TripBlur,
    zoning: flags.ZoneFlags,
    stations: Annotated[bool, Option("--stations", help="The stations that the file names are the zones.")] = False,
    widen: Annotated[
        bool, Option("--widen/--drop-only", help="Try rare trips in wider windows before dropping them.")
    ] = True,
    knows: Annotated[Literal["one-end", "both-ends"], Option(help="What the adversary saw.")] = "one-end",
    sightings: Annotated[int, Option(help="On how many days it saw one rider leave, from 1 to 5.")] = 1,
    aux: Annotated[Path | None, Option(metavar="TRUE_TRIPS", help="Some of the same trips, unprotected.")] = None,
    from_traces: Annotated[bool, Option("--from-traces", help="The files are traces. Cut them into trips.")] = False,
    column: flags.Roles = None,
    coarsen: flags.Coarsen = None,
    withhold: Annotated[
        list[str] | None, Option(metavar="COL", help="Leave this column out of the release. May be repeated.")
    ] = None,
    written: flags.LayoutFlags,
    budget: Annotated[float, Option(help="The most pi_unique that passes.")] = 0.09,
    details: flags.Details = False,
    run: TripAudit,
) -> None:
    """Pick out a trip from where and when it started or ended."""
    command = Command(run)
    dataset: Dataset = "traces" if from_traces else "trips"
    named = flags.columns_by_role(column)
    flags.check_roles(named, dataset)
    for file in files:
        command.read(dataset, file, named, written.layout)
    command.read("true_trips", aux, named, written.layout)

    rules = [flags.coarsening(text) for text in coarsen or ()]
    rules += [flags.coarsening(f"{name}=prefix:0") for name in withhold or ()]
    if from_traces:
        if not run.apply or rules or aux:
            raise InputError("--from-traces takes source data (--apply), with no attributes and no --aux.")
        command.set({"controls.traces.form": "trips", "controls.traces.widen": widen})
    else:
        command.set({"controls.trips.coarsen": rules, "controls.trips.widen": widen})
    if stations:
        if from_traces or blur.radius_m is not None:
            raise InputError("--stations takes trips, and the place of a mask. Leave out --from-traces and --radius-m.")
        command.set({"controls.trips.places": "stations"})
    command.set({"facts.of_trips": knows, "facts.sightings": sightings, "budget.pi_unique": budget})
    command.protect(dataset, blur, zoning, run)

    def extra_figures(result: TripJoin) -> dict[str, object]:
        figures: dict[str, object] = {}
        if blur.min_subjects > 1:
            figures["kept_by_area"] = follow_up.kept_by_area(result)
        if details:
            figures["columns"] = result.giveaways()
        return figures

    command.finish(TripJoin, extra_figures)
