"""What the commands print and write."""

import json
import math
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pandas as pd
import typer
from rich.console import Console
from rich.status import Status

from riskcore.cli import inert
from riskcore.core.errors import InputError
from riskcore.core.stats import percent
from riskcore.review import approval
from riskcore.review.assessment import WHAT_IF, Result
from riskcore.review.file import Review

EXIT_STATUS = {"pass": 0, "fail": 1, "inconclusive": 3}


def say(text: str) -> None:
    typer.echo(inert(text))


def warn(text: str) -> None:
    typer.echo(inert(text), err=True)


def working(text: str) -> Status:
    return Console(file=sys.stderr).status(text)


def plain(value: Any) -> Any:
    """Only what JSON has, with null for what is not a number."""
    if isinstance(value, pd.DataFrame):
        return plain(value.to_dict("records"))
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not math.isfinite(value) else value


def table(rows: Any) -> str:
    frame = pd.DataFrame(plain([rows] if isinstance(rows, dict) else rows))
    frame = frame.map(
        lambda cell: "-" if cell is None or cell != cell else f"{cell:.4g}" if isinstance(cell, float) else cell
    )
    return "(none)" if frame.empty else frame.to_string(index=False)


def headline(verdict: str, review: Review) -> str:
    """Return the verdict in capitals. A pass under a looser budget says whom it is for."""
    if verdict == "pass" and review.budget.is_looser:
        return f"PASS for {approval.audience(review)}, and not for publication"
    return verdict.upper()


def summary(result: Result, review: Review) -> list[str]:
    lines = [
        f"{headline(result.finding.verdict, review)}: {result.finding.reason}",
        f"The adversary: {result.outcome.adversary}",
        " ".join([f"Data kept: {percent(result.account.cost.kept)}.", *result.account.cost.sentences]),
    ]
    for listing in (listing for listing in result.outcome.listings() if len(listing.rows)):
        lines += ["", listing.title, listing.texts().to_string(index=False)]
    return lines


def finish(figures: dict[str, Any], lines: Iterable[str], as_json: bool) -> NoReturn:
    """Print the result, send its warnings to standard error, and exit with its status."""
    for warning in figures["warnings"]:
        warn(f"Warning: {warning}")
    if as_json:
        typer.echo(json.dumps(plain(figures), indent=2))
    else:
        say("\n".join([*lines, "", WHAT_IF] if figures["what_if"] else lines))
    raise typer.Exit(EXIT_STATUS[figures["verdict"]])


def refuse_inputs(path: Path, inputs: Sequence[Path]) -> None:
    if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
        raise InputError(f"{path} is one of the review's own files. Choose another name.")
