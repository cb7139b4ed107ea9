"""`riskcore identify`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from riskcore.attacks.identify.outcome import Identify
from riskcore.cli import flags
from riskcore.cli.command import Command
from riskcore.kinds.traces.controls import Rotation


def identify(
    traces: flags.TraceFiles,
    *,
    blur: flags.TraceBlur,
    zoning: flags.ZoneFlags,
    known_points: Annotated[int, Option(min=1, max=5, help="How many places and times the adversary knows.")] = 4,
    aux: Annotated[Path | None, Option(metavar="TRUE_TRACES", help="The same people's unmasked events.")] = None,
    rotate: Annotated[Rotation, Option(help="What if people get new pseudonyms this often?")] = "never",
    remove_anchors: flags.RemoveAnchors = False,
    remove_stays: Annotated[bool, Option("--remove-stays", help="Remove every place where a subject stays.")] = False,
    columns: flags.EventColumns,
    household: flags.Column = None,
    written: flags.LayoutFlags,
    unlinked: flags.Unlinked = False,
    budget: Annotated[float, Option(help="The most of people singled out, or pseudonyms joined, that passes.")] = 0.09,
    guess_budget: flags.GuessBudget = 0.20,
    run: flags.AuditFlags,
) -> None:
    """Pick people out of traces by a few known points or by home and work, and join up pseudonyms that rotate."""
    command = Command(run)
    for release in traces:
        command.read("traces", release, columns.by_role | {"household": household}, written.layout)
    command.read("true_traces", aux, columns.by_role, written.layout)
    command.set(
        {
            "controls.traces": {"rotate": rotate, "remove_anchors": remove_anchors, "remove_stays": remove_stays},
            "facts.known_points": known_points,
            "releases_linked": not unlinked,
            "budget.singled_out": budget,
            "budget.pi_guess": guess_budget,
        }
    )
    command.protect("traces", blur, zoning, run)
    command.finish(Identify)
