"""`riskcore trips`."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from riskcore.attacks.trips import follow_up
from riskcore.attacks.trips.outcome import TripJoin
from riskcore.cli import flags
from riskcore.core.errors import InputError
from riskcore.io.roles import Layout
from riskcore.kinds import Dataset


def trips(
    files: Annotated[list[Path], Argument(metavar="TRIPS...", help="Trips, with positions or zones at both ends.")],
    window_min: Annotated[int, Option(help="The cloak window in minutes.")],
    radius_m: Annotated[float | None, Option(help="The mask's radius. With it, --zones only names the areas.")] = None,
    zones: flags.Zones = None,
    zone_name: flags.ZoneName = None,
    zones_crs: flags.ZonesCrs = None,
    min_subjects: flags.MinSubjects = 1,
    widen: Annotated[
        bool, Option("--widen/--drop-only", help="Try rare trips in wider windows before dropping them.")
    ] = True,
    knows: Annotated[Literal["one-end", "both-ends"], Option(help="What the adversary saw.")] = "one-end",
    aux: Annotated[Path | None, Option(metavar="TRUE_TRIPS", help="Some of the same trips, unprotected.")] = None,
    from_traces: Annotated[bool, Option("--from-traces", help="The files are traces. Cut them into trips.")] = False,
    column: flags.Roles = None,
    coarsen: flags.Coarsen = None,
    withhold: Annotated[
        list[str] | None, Option(metavar="COL", help="Leave this column out of the release. May be repeated.")
    ] = None,
    crs: flags.Crs = None,
    timezone: flags.Timezone = None,
    day_first: flags.DayFirst = None,
    lat_first: flags.LatFirst = None,
    apply: flags.Apply = False,
    seed: flags.Seed = 0,
    mask: flags.MaskShape = "disc",
    budget: Annotated[float, Option(help="The most pi_unique that passes.")] = 0.09,
    accept: Annotated[
        list[str] | None, Option(metavar="COL", help="Publish this, though no witness knows it. May be repeated.")
    ] = None,
    confirm: flags.Confirm = None,
    save: flags.Save = None,
    details: flags.Details = False,
    as_json: flags.AsJson = False,
) -> None:
    """Pick out a trip from where and when it started or ended."""
    command = flags.Command(apply, seed, confirm, save)
    dataset: Dataset = "traces" if from_traces else "trips"
    layout = Layout().replace(crs=crs, timezone=timezone, day_first=day_first, lat_first=lat_first)
    named = flags.roles(column, dataset)
    for file in files:
        command.read(dataset, file, named, layout)
    command.read("true_trips", aux, named, layout)
    command.set({f"controls.{dataset}.blur": {"radius_m": radius_m or 0, "mask": mask, "window_min": window_min}})
    command.set({f"controls.{dataset}.k": max(min_subjects, 1), f"controls.{dataset}.widen": widen})
    command.set({"facts.of_trips": knows, "budget.pi_unique": budget})
    command.place(dataset, zones, zone_name, zones_crs, masked=radius_m is not None)
    rules = [*map(flags.coarsening, coarsen or ()), *(flags.coarsening(f"{name}=prefix:0") for name in withhold or ())]
    if from_traces and (not apply or rules or aux):
        raise InputError("--from-traces takes source data (--apply), with no attributes and no --aux.")
    command.set({"controls.traces.form": "trips"} if from_traces else {"controls.trips.coarsen": rules})
    command.accept(accept or ())
    command.require_blur(dataset, radius_m, window_min)

    def more(result: TripJoin) -> dict[str, Any]:
        found = {"kept_by_area": follow_up.kept_by_area(result)} if min_subjects > 1 else {}
        return found | ({"columns": result.giveaways()} if details else {})

    command.finish(TripJoin, more, as_json)
