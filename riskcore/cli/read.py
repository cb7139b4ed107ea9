"""`riskcore read`."""

import json
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument

from riskcore.attacks.files import about_file
from riskcore.cli import flags, output
from riskcore.cli.command import COMMAND_FOR
from riskcore.io.file_types import FILE_TYPES
from riskcore.io.files import read_bytes
from riskcore.io.parts import File
from riskcore.review import arrivals
from riskcore.review.draft import Draft


def read(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="Any data, and then any zones or stations for it.")],
    *,
    written: flags.LayoutFlags,
    as_json: flags.AsJson = False,
) -> None:
    """Say what each file holds and how it is read. It attacks nothing, and exits with 3 if a question is open."""
    draft = Draft()
    with output.working("Reading"):
        for path in files:
            file = File.open(path.name, read_bytes(path))
            kind = arrivals.proposed_kind(file, draft.review, draft.workspace)
            draft.add(file, kind, {}, written.layout.replace(crs=None) if kind == "zones" else written.layout)
        review = arrivals.with_zones_matched(draft.review, draft.workspace)
        parts = draft.workspace.parts(review.inputs)
        accounts = [
            {
                "file": part.name,
                "kind": part.entry.kind,
                "read": arrivals.read_back(part, draft.workspace.zones(review)),
                "columns": part.layout.columns,
                "questions": [said.text for said in about_file(part) if said.effect != "note"],
                "notes": list(part.intake.notes),
            }
            for part in parts
        ]
    if as_json:
        typer.echo(json.dumps({"files": accounts}, indent=2))
    else:
        for part, account in zip(parts, accounts, strict=True):
            kind = part.entry.kind
            roles = ", ".join(f"{name}: {role}" for name, role in part.layout.columns.items())
            output.say(f"{part.name}: {account['read']}\n  {FILE_TYPES[kind].label}. {roles}.")
            for line in (*account["questions"], *account["notes"]):
                output.say(f"  {line}")
            if kind in COMMAND_FOR:
                output.say(f"  To attack it: riskcore {COMMAND_FOR[kind]}, or riskcore counts.")
    raise typer.Exit(output.EXIT_STATUS["inconclusive" if any(part.intake.doubts for part in parts) else "pass"])
