"""What the commands print."""

import json
import math
import sys
from collections.abc import Iterable
from typing import Any, NoReturn

import numpy as np
import pandas as pd
import typer
from rich.console import Console
from rich.status import Status

from riskcore.cli import inert
from riskcore.core.stats import percent
from riskcore.review import approval
from riskcore.review.assessment import WHAT_IF, Result
from riskcore.review.file import Review

EXIT_STATUS = {"pass": 0, "fail": 1, "inconclusive": 3}


def say(text: str) -> None:
    """Print to standard output."""
    typer.echo(inert(text))


def warn(text: str) -> None:
    """Print to standard error."""
    typer.echo(inert(text), err=True)


def working(text: str) -> Status:
    """Return a spinner for standard error, to use in a `with`."""
    return Console(file=sys.stderr).status(text)


def plain(value: object) -> Any:
    """Return the value in JSON's types, with None for what is not a finite number."""
    if isinstance(value, pd.DataFrame):
        return plain(value.to_dict("records"))
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, np.generic):
        value = value.item()
    return None if isinstance(value, float) and not math.isfinite(value) else value


def table(rows: object) -> str:
    """Return a frame, a list of records or one record as aligned text."""
    frame = pd.DataFrame(plain([rows] if isinstance(rows, dict) else rows))
    return "(none)" if frame.empty else frame.map(_cell).to_string(index=False)


def _cell(value: object) -> object:
    if isinstance(value, float):
        return "-" if math.isnan(value) else f"{value:.4g}"
    return "-" if value is None or value is pd.NaT else value


def headline(verdict: str, review: Review) -> str:
    """Return the verdict in capitals. A pass under a looser budget says whom it is for."""
    if verdict == "pass" and review.budget.is_looser:
        return f"PASS for {approval.audience(review)}, and not for publication"
    return verdict.upper()


def summary(result: Result, review: Review) -> list[str]:
    """Return the lines that tell one attack's result: its verdict, its adversary, its cost and its tables."""
    lines = [
        f"{headline(result.finding.verdict, review)}: {result.finding.reason}",
        f"Read: {result.outcome.source.read_back}",
        f"The adversary: {result.outcome.adversary}",
        " ".join([f"Data kept: {percent(result.account.cost.kept)}.", *result.account.cost.sentences]),
    ]
    if result.risk.answers:
        lines += ["", "The four questions"]
    for row in result.risk.rows():
        lines += [
            f"{line.name}: {percent(line.value)}, against {percent(line.limit)}. {line.sentence}" for line in row.lines
        ]
    for listing in result.outcome.listings():
        if len(listing.rows):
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
