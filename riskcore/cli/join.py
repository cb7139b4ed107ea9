"""`riskcore join`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from riskcore.attacks.join import follow_up
from riskcore.attacks.join.outcome import Join
from riskcore.attacks.join.targets import PRESETS
from riskcore.cli import flags
from riskcore.core.errors import InputError
from riskcore.core.settings import Preset
from riskcore.core.stats import listed
from riskcore.io.parts import Input
from riskcore.io.roles import Layout, Role, find_column, match_column


def join(
    releases: Annotated[list[Path], Argument(help="One or more releases of the same population.")],
    radius_m: Annotated[
        float | None, Option(help="The mask's radius in ground metres. With it, --zones only names the areas.")
    ] = None,
    aux: Annotated[Path | None, Option(help="The adversary's table of targets. Default: simulate one.")] = None,
    qids: Annotated[str | None, Option(help="The attributes, in order. Default: every shared column.")] = None,
    truth: Annotated[
        str | None, Option("--id", metavar="COL", help="The truth column, which scores the matches.")
    ] = None,
    pair: Annotated[
        list[str] | None,
        Option(metavar="COL=COL", help="A column of the release, and its name in --aux. May be repeated."),
    ] = None,
    pseudonym: flags.Column = None,
    sensitive: flags.Column = None,
    lat: flags.Column = None,
    lon: flags.Column = None,
    x: flags.Column = None,
    y: flags.Column = None,
    position: flags.Column = None,
    lat_first: flags.LatFirst = None,
    crs: flags.Crs = None,
    aux_crs: Annotated[str | None, Option(help="The same for the adversary's files. Default: --crs.")] = None,
    timezone: flags.Timezone = None,
    day_first: flags.DayFirst = None,
    apply: flags.Apply = False,
    seed: flags.Seed = 0,
    mask: flags.MaskShape = "disc",
    adaptive: Annotated[
        bool, Option("--adaptive", help="The radius is the median one, and grows where addresses are sparse.")
    ] = False,
    zones: flags.Zones = None,
    zone_name: flags.ZoneName = None,
    zones_crs: flags.ZonesCrs = None,
    window_min: Annotated[int, Option(help="The cloak window for attributes that are times.")] = 0,
    min_subjects: flags.MinSubjects = 1,
    coarsen: flags.Coarsen = None,
    adversary: Annotated[Preset | None, Option(help="Start from a preset.")] = None,
    knows: Annotated[str | None, Option(help="The attributes that the verdict covers. Default: all.")] = None,
    assumed_radius_m: Annotated[float | None, Option(help="What if the adversary guesses this radius?")] = None,
    coverage: Annotated[float | None, Option(help="The share of people in a simulated table.")] = None,
    skew_by: Annotated[str | None, Option(help="An attribute whose higher values it covers better.")] = None,
    skew: Annotated[float | None, Option(help="How much better, from 0 to 1.")] = None,
    stale_share: Annotated[float | None, Option(help="Its share of out-of-date addresses.")] = None,
    absent_share: Annotated[float | None, Option(help="Its share of people who are not in the release.")] = None,
    addresses: Annotated[Path | None, Option(help="Address points, for spatial k and to simulate targets on.")] = None,
    marginals: Annotated[Path | None, Option(help="Rows of attribute, value and share for those targets.")] = None,
    unlinked: flags.Unlinked = False,
    budget: Annotated[float, Option(help="The most pi_unique that passes.")] = 0.09,
    accept: flags.Accept = None,
    confirm: flags.Confirm = None,
    save: flags.Save = None,
    details: flags.Details = False,
    as_json: flags.AsJson = False,
) -> None:
    """Join points with an adversary's table, one attribute at a time."""
    command = flags.Command(apply, seed, confirm, save)
    layout = Layout().replace(timezone=timezone, day_first=day_first, lat_first=lat_first)
    place: dict[Role, str | None] = {"lat": lat, "lon": lon, "x": x, "y": y, "position": position}
    for release in releases:
        named: dict[Role, str | None] = place | {"id": truth, "pseudonym": pseudonym, "sensitive": sensitive}
        command.read("points", release, named, layout.replace(crs=crs))
    first, layout = command.review.inputs[0], layout.replace(crs=aux_crs or crs)
    command.read("targets", aux, place | {"id": first.layout.one("id")}, layout)
    command.read("addresses", addresses, place, layout)
    command.read("marginals", marginals, {}, layout)

    paired = dict(_pair(text, first) for text in pair or ())
    if paired and not aux:
        raise InputError("--pair needs the adversary's table. Name it with --aux.")
    command.set({"inputs": [e.replace(paired=paired) if e.kind == "targets" else e for e in command.review.inputs]})
    attributes, notes, lacking = _names(qids), [], []
    if attributes is None:
        theirs = [[*entry.layout.all("attribute"), *entry.paired] for entry in command.review.of("targets")]
        attributes = [name for name in first.layout.all("attribute") if all(match_column(name, its) for its in theirs)]
        notes.append(
            f"No --qids given, so every shared column is an attribute: {listed(attributes) or 'there are none'}."
        )
        # A guess neither accepts a column nor withholds it, so one that the targets lack stops a pass.
        lacking = [name for name in first.layout.all("attribute") if name not in attributes]
    command.choose_attributes(attributes, lacking)
    rules = list(map(flags.coarsening, coarsen or ()))
    for name in (*(_names(knows) or ()), *(rule["column"] for rule in rules), *filter(None, [skew_by])):
        find_column(name, [*attributes, *lacking], first.name)
    command.set(
        {
            "controls.points": {"k": max(min_subjects, 1), "coarsen": rules},
            "controls.points.blur": {"radius_m": radius_m or 0, "mask": mask, "window_min": window_min},
            "controls.points.places": "adaptive" if adaptive else None,
            "releases_linked": not unlinked,
            "budget.pi_unique": budget,
            "adversary": adversary and PRESETS[adversary],
            "adversary.knows": _names(knows),
            "adversary.assumed_radius_m": assumed_radius_m,
            "adversary.coverage": coverage,
            "adversary.skew_by": skew_by,
            "adversary.skew": skew,
            "adversary.stale_share": stale_share,
            "adversary.absent_share": absent_share,
        }
    )
    command.place("points", zones, zone_name, zones_crs, masked=radius_m is not None)
    command.require_blur("points", radius_m, window_min)
    command.accept(accept or ())
    command.finish(Join, lambda result: _details(result) if details else {}, as_json, notes)


def _details(result: Join) -> dict[str, Any]:
    found = {"column_costs": follow_up.column_costs(result)}
    if not result.source.finished:
        found["radius_curve"] = follow_up.radius_curve(result)
    return found | {"spatial_k": result.hiding_places["spatial_k"].agg(["min", "median", "mean"]).to_dict()}


def _names(text: str | None) -> list[str] | None:
    return None if text is None else list(filter(None, map(str.strip, text.split(","))))


def _pair(text: str, release: Input) -> tuple[str, str]:
    name, equals, theirs = text.partition("=")
    if not equals:
        raise InputError(f"--pair {text} is not of the form age=years.")
    return find_column(name.strip(), release.layout.columns, release.name), theirs.strip()
