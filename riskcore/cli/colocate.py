"""`riskcore colocate`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from riskcore.attacks.colocation import evidence, follow_up
from riskcore.attacks.colocation.outcome import Colocation
from riskcore.attacks.identify.outcome import Identify
from riskcore.attacks.outcome import attack
from riskcore.cli import flags
from riskcore.io.roles import Layout, Role


def colocate(
    traces: flags.TraceFiles,
    radius_m: flags.TraceRadius = None,
    window_min: flags.TraceWindow = None,
    min_subjects: flags.MinSubjects = 1,
    lag_min: Annotated[int, Option(help="Count one following another to a rare place within this.")] = 0,
    top: Annotated[int, Option(min=0, help="How many of the worst pairs to list.")] = 20,
    subject: flags.Column = None,
    time: flags.Column = None,
    lat: flags.Column = None,
    lon: flags.Column = None,
    x: flags.Column = None,
    y: flags.Column = None,
    position: flags.Column = None,
    lat_first: flags.LatFirst = None,
    clock: flags.Column = None,
    cell: flags.Column = None,
    window: flags.Column = None,
    household: flags.Column = None,
    crs: flags.Crs = None,
    timezone: flags.Timezone = None,
    day_first: flags.DayFirst = None,
    apply: flags.Apply = False,
    seed: flags.Seed = 0,
    mask: flags.MaskShape = "disc",
    zones: flags.Zones = None,
    zone_name: flags.ZoneName = None,
    zones_crs: flags.ZonesCrs = None,
    remove_anchors: flags.RemoveAnchors = False,
    meeting_m: Annotated[float, Option(help="How close two people are when they meet.")] = 50,
    accept_coresidents: Annotated[
        bool, Option("--accept-coresidents", help="Showing who shares a home is acceptable.")
    ] = False,
    unlinked: flags.Unlinked = False,
    known_pairs: Annotated[
        Path | None, Option(help="Pairs known to be related, or not, to check the attack on.")
    ] = None,
    threshold: Annotated[float, Option(help="The PPI over which a pair can be exposed.")] = 0.30,
    budget: Annotated[float, Option(help="The most tail_share that passes.")] = 0.001,
    accept: flags.Accept = None,
    confirm: flags.Confirm = None,
    save: flags.Save = None,
    details: flags.Details = False,
    as_json: flags.AsJson = False,
) -> None:
    """Find pairs of pseudonyms that keep meeting."""
    command = flags.Command(apply, seed, confirm, save)
    layout = Layout().replace(crs=crs, timezone=timezone, day_first=day_first, lat_first=lat_first)
    named: dict[Role, str | None] = {"subject": subject, "time": time, "lat": lat, "lon": lon, "x": x, "y": y}
    named |= {"position": position, "clock": clock, "cell": cell, "window": window, "household": household}
    for release in traces:
        command.read("traces", release, named, layout)
    command.read("known_pairs", known_pairs, {}, layout)
    command.set(
        {
            "controls.traces": {"remove_anchors": remove_anchors, "anchor_m": meeting_m},
            "controls.traces.blur": {"radius_m": radius_m or 0, "mask": mask, "window_min": window_min or 0},
            "controls.traces.k": max(min_subjects, 1),
            "meetings": {"distance_m": meeting_m, "lag_min": lag_min, "accept_coresidents": accept_coresidents},
            "releases_linked": not unlinked,
            "budget.ppi": threshold,
            "budget.tail_share": budget,
        }
    ).accept(accept or ())
    command.place("traces", zones, zone_name, zones_crs, masked=radius_m is not None)
    command.require_blur("traces", radius_m, window_min)
    command.finish(Colocation, lambda result: _more(result, top, details), as_json)


def _more(result: Colocation, top: int, details: bool) -> dict[str, Any]:
    found = result.figures(top)
    if result.known_pairs is not None:
        found["known_pairs"] = evidence.check_known(result, result.known_pairs)
    if details:
        known = attack(result.release, Identify, result.knowledge).known_points.rename(columns={"singled_out": "share"})
        found["suppression_sweep"] = follow_up.suppression_sweep(result)
        found["known_points"] = known[["points", "share", "low", "high"]]
    if details and len(result.ranking):
        found["worst_pair_under_controls"] = follow_up.pair_under_controls(result, *result.ranking[["a", "b"]].iloc[0])
    return found
