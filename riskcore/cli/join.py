"""`riskcore join`."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from riskcore.attacks.join import follow_up
from riskcore.attacks.join.outcome import Join
from riskcore.attacks.join.targets import PRESETS
from riskcore.cli import flags
from riskcore.cli.command import Command
from riskcore.core.errors import InputError
from riskcore.core.settings import Preset
from riskcore.core.stats import listed
from riskcore.io.parts import Input
from riskcore.io.roles import find_column
from riskcore.kinds.points.controls import USUAL_GROUP
from riskcore.kinds.points.reader import shared_attributes


@dataclass(frozen=True, kw_only=True)
class PointBlur(flags.BlurFlags):
    radius_m: Annotated[
        float | None, Option(help="The mask's radius in ground metres. With it, --zones only names the areas.")
    ] = None
    window_min: Annotated[int, Option(help="The cloak window for attributes that are times.")] = 0


@dataclass(frozen=True, kw_only=True)
class AdversaryFlags:
    """What the adversary knows, and how their table is simulated. A flag that is left out follows the preset."""

    adversary: Annotated[Preset | None, Option(help="Start from a preset.")] = None
    knows: Annotated[str | None, Option(help="The attributes that the verdict covers. Default: all.")] = None
    assumed_radius_m: Annotated[float | None, Option(help="What if the adversary guesses this radius?")] = None
    coverage: Annotated[float | None, Option(help="The share of people in a simulated table.")] = None
    skew_by: Annotated[str | None, Option(help="An attribute whose higher values it covers better.")] = None
    skew: Annotated[float | None, Option(help="How much better, from 0 to 1.")] = None
    stale_share: Annotated[float | None, Option(help="Its share of out-of-date addresses.")] = None
    absent_share: Annotated[float | None, Option(help="Its share of people who are not in the release.")] = None

    @property
    def settings(self) -> dict[str, object]:
        return {
            "adversary": PRESETS[self.adversary] if self.adversary else None,
            "adversary.knows": _names(self.knows),
            "adversary.assumed_radius_m": self.assumed_radius_m,
            "adversary.coverage": self.coverage,
            "adversary.skew_by": self.skew_by,
            "adversary.skew": self.skew,
            "adversary.stale_share": self.stale_share,
            "adversary.absent_share": self.absent_share,
        }


def join(
    releases: Annotated[list[Path], Argument(help="One or more releases of the same population.")],
    *,
    blur: PointBlur,
    adaptive: Annotated[
        bool, Option("--adaptive", help="The radius is the median one, and grows where addresses are sparse.")
    ] = False,
    groups: Annotated[
        bool,
        Option(
            "--groups", help="Like neighbours share a place, --min-subjects to a group (6). A radius caps the move."
        ),
    ] = False,
    zoning: flags.ZoneFlags,
    coarsen: flags.Coarsen = None,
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
    place: flags.PositionColumns,
    written: flags.LayoutFlags,
    aux_crs: Annotated[str | None, Option(help="The same for the adversary's files. Default: --crs.")] = None,
    attacker: AdversaryFlags,
    addresses: Annotated[Path | None, Option(help="Address points, for spatial k and to simulate targets on.")] = None,
    marginals: Annotated[Path | None, Option(help="Rows of attribute, value and share for those targets.")] = None,
    unlinked: flags.Unlinked = False,
    budget: Annotated[float, Option(help="The most pi_unique that passes.")] = 0.09,
    details: flags.Details = False,
    run: flags.AuditFlags,
) -> None:
    """Join points with an adversary's table, one attribute at a time."""
    command = Command(run)
    named = place.by_role | {"id": truth, "pseudonym": pseudonym, "sensitive": sensitive}
    for release in releases:
        command.read("points", release, named, written.layout)
    first = command.review.inputs[0]
    aux_layout = written.layout.replace(crs=aux_crs or written.crs)
    command.read("targets", aux, place.by_role | {"id": first.layout.one("id")}, aux_layout)
    command.read("addresses", addresses, place.by_role, aux_layout)
    command.read("marginals", marginals, {}, aux_layout)
    _pair_with_targets(command, dict(_pair(text, first) for text in pair or ()))

    notes = []
    unshared = []
    attributes = _names(qids)
    if attributes is None:
        attributes = shared_attributes(first, command.review.of("targets"))
        # A guess neither accepts a column nor withholds it, so one that the targets lack stops a pass.
        unshared = [name for name in first.layout.all("attribute") if name not in attributes]
        shared = listed(attributes) or "there are none"
        notes.append(f"No --qids given, so every shared column is an attribute: {shared}.")
    command.choose_attributes(attributes, unshared)

    rules = [flags.coarsening(text) for text in coarsen or ()]
    mentioned = [*(_names(attacker.knows) or ()), *(str(rule["column"]) for rule in rules)]
    if attacker.skew_by:
        mentioned.append(attacker.skew_by)
    for name in mentioned:
        find_column(name, [*attributes, *unshared], first.name)

    places = "adaptive" if adaptive else "masked"
    if groups:
        if adaptive or (zoning.zones or "").lower().startswith("h3:"):
            raise InputError("Groups take the place of a mask and of hexagons. Leave out --adaptive and --zones h3.")
        places = "groups"
        usual = USUAL_GROUP if run.apply else 1
        blur = replace(
            blur, radius_m=blur.radius_m or 0, min_subjects=blur.min_subjects if blur.min_subjects > 1 else usual
        )
    elif first.layout.one("spread") and not run.apply:
        blur = replace(blur, radius_m=0)
    command.set({"controls.points": {"coarsen": rules, "places": places}})
    command.set({"releases_linked": not unlinked, "budget.pi_unique": budget})
    command.set(attacker.settings)
    command.protect("points", blur, zoning, run)
    command.finish(Join, lambda result: _details(result) if details else {}, notes)


def _details(result: Join) -> dict[str, object]:
    figures: dict[str, object] = {"column_costs": follow_up.column_costs(result)}
    if not result.source.finished:
        figures["radius_curve"] = follow_up.radius_curve(result)
    figures["spatial_k"] = result.hiding_places["spatial_k"].agg(["min", "median", "mean"]).to_dict()
    return figures


def _names(text: str | None) -> list[str] | None:
    """Return the names in a list with commas, or None if the flag was left out."""
    if text is None:
        return None
    return [name.strip() for name in text.split(",") if name.strip()]


def _pair(text: str, release: Input) -> tuple[str, str]:
    """Return the release's column and the targets' that a `--pair` names."""
    in_release, equals, in_targets = text.partition("=")
    if not equals:
        raise InputError(f"--pair {text} is not of the form age=years.")
    return find_column(in_release.strip(), release.layout.columns, release.name), in_targets.strip()


def _pair_with_targets(command: Command, paired: dict[str, str]) -> None:
    targets = command.review.of("targets")
    if paired and not targets:
        raise InputError("--pair needs the adversary's table. Name it with --aux.")
    inputs = [entry.replace(paired=paired) if entry in targets else entry for entry in command.review.inputs]
    command.set({"inputs": inputs})
