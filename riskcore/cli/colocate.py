"""`riskcore colocate`."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option

from riskcore.attacks.colocation import evidence, follow_up
from riskcore.attacks.colocation.outcome import Colocation
from riskcore.attacks.identify.outcome import Identify
from riskcore.attacks.outcome import attack
from riskcore.cli import flags
from riskcore.cli.command import Command


def colocate(
    traces: flags.TraceFiles,
    *,
    blur: flags.TraceBlur,
    zoning: flags.ZoneFlags,
    lag_min: Annotated[int, Option(help="Count one following another to a rare place within this.")] = 0,
    top: Annotated[int, Option(min=0, help="How many of the worst pairs to list.")] = 20,
    columns: flags.EventColumns,
    household: flags.Column = None,
    written: flags.LayoutFlags,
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
    details: flags.Details = False,
    run: flags.AuditFlags,
) -> None:
    """Find pairs of pseudonyms that keep meeting."""
    command = Command(run)
    for release in traces:
        command.read("traces", release, columns.by_role | {"household": household}, written.layout)
    command.read("known_pairs", known_pairs, {}, written.layout)
    command.set(
        {
            "controls.traces": {"remove_anchors": remove_anchors, "anchor_m": meeting_m},
            "meetings": {"distance_m": meeting_m, "lag_min": lag_min, "accept_coresidents": accept_coresidents},
            "releases_linked": not unlinked,
            "budget.ppi": threshold,
            "budget.tail_share": budget,
        }
    )
    command.protect("traces", blur, zoning, run)
    command.finish(Colocation, partial(_extra_figures, top=top, details=details))


def _extra_figures(result: Colocation, top: int, details: bool) -> dict[str, object]:
    figures: dict[str, object] = result.figures(top)
    if result.known_pairs is not None:
        figures["known_pairs"] = evidence.check_known(result, result.known_pairs)
    if details:
        singled_out = attack(result.release, Identify, result.knowledge).known_points
        singled_out = singled_out.rename(columns={"singled_out": "share"})
        figures["suppression_sweep"] = follow_up.suppression_sweep(result)
        figures["known_points"] = singled_out[["points", "share", "low", "high"]]
    if details and len(result.ranking):
        worst_pair = result.ranking[["a", "b"]].iloc[0]
        figures["worst_pair_under_controls"] = follow_up.pair_under_controls(result, *worst_pair)
    return figures
