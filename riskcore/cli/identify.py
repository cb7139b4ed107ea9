"""`riskcore identify`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from riskcore.attacks.identify.outcome import Identify
from riskcore.cli import flags
from riskcore.io.roles import Layout, Role
from riskcore.kinds.traces.controls import Rotation


def identify(
    traces: flags.TraceFiles,
    radius_m: flags.TraceRadius = None,
    window_min: flags.TraceWindow = None,
    known_points: Annotated[int, Option(min=1, max=5, help="How many places and times the adversary knows.")] = 4,
    aux: Annotated[Path | None, Option(metavar="TRUE_TRACES", help="The same people's unmasked events.")] = None,
    min_subjects: flags.MinSubjects = 1,
    rotate: Annotated[Rotation, Option(help="What if people get new pseudonyms this often?")] = "never",
    remove_anchors: flags.RemoveAnchors = False,
    remove_stays: Annotated[bool, Option("--remove-stays", help="Remove every place where a subject stays.")] = False,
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
    unlinked: flags.Unlinked = False,
    budget: Annotated[float, Option(help="The most of people singled out, or pseudonyms joined, that passes.")] = 0.09,
    guess_budget: Annotated[float, Option(help="The most often that a best guess may be right.")] = 0.20,
    accept: flags.Accept = None,
    confirm: flags.Confirm = None,
    save: flags.Save = None,
    as_json: flags.AsJson = False,
) -> None:
    """Pick people out of traces by a few known points or by home and work, and join up pseudonyms that rotate."""
    command = flags.Command(apply, seed, confirm, save)
    layout = Layout().replace(crs=crs, timezone=timezone, day_first=day_first, lat_first=lat_first)
    named: dict[Role, str | None] = {"subject": subject, "time": time, "lat": lat, "lon": lon, "x": x, "y": y}
    named |= {"position": position, "clock": clock, "cell": cell, "window": window}
    for release in traces:
        command.read("traces", release, named | {"household": household}, layout)
    command.read("true_traces", aux, named, layout)
    command.set(
        {
            "controls.traces": {"rotate": rotate, "remove_anchors": remove_anchors, "remove_stays": remove_stays},
            "controls.traces.blur": {"radius_m": radius_m or 0, "mask": mask, "window_min": window_min or 0},
            "controls.traces.k": max(min_subjects, 1),
            "facts.known_points": known_points,
            "releases_linked": not unlinked,
            "budget.singled_out": budget,
            "budget.pi_guess": guess_budget,
        }
    ).accept(accept or ())
    command.place("traces", zones, zone_name, zones_crs, masked=radius_m is not None)
    command.require_blur("traces", radius_m, window_min)
    command.finish(Identify, lambda _: {}, as_json)
