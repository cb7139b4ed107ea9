"""`check`, `recommend` and `export`: the commands that take a review file."""

import json
import os
import sys
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import Progress
from typer import Argument, Option

from riskcore import report as reporting
from riskcore.cli import output
from riskcore.cli.flags import AsJson
from riskcore.controls import describe
from riskcore.cost import QUESTIONS
from riskcore.inputs.files import read_bytes
from riskcore.inputs.roles import find_column
from riskcore.review import export as exporting
from riskcore.review import recommend as recommending
from riskcore.review.assessment import Assessment, assess
from riskcore.review.file import Review, from_toml, to_toml
from riskcore.review.log import Log
from riskcore.review.search import Search
from riskcore.review.workspace import Workspace, locate
from riskcore.review.writing import Format
from riskcore.stats import percent

ReviewFile = Annotated[Path, Argument(metavar="REVIEW.toml", help="Its inputs are looked for beside it.")]
Folders = Annotated[list[Path] | None, Option("--inputs", metavar="FOLDER", help="Another folder to look in.")]


def _open(path: Path, others: list[Path] | None, destination: Path | None) -> tuple[Review, Workspace, list[Path]]:
    """The review, its files, and where they are."""
    review, folders = from_toml(read_bytes(path), path.name), [path.parent, *(others or ())]
    paths = list(filter(None, (locate(entry, review, folders) for entry in (*review.files, *review.sources))))
    if destination:
        output.refuse_inputs(destination, [path, *paths])
    with output.working("Reading"):
        workspace = Workspace.beside(review, folders)
    workspace.log = Log.beside(path)
    return review, workspace, paths


def _lines(assessment: Assessment) -> list[str]:
    lines = [f"{assessment.review.title}: {assessment.verdict.upper()}", *(one.text for one in assessment.objections)]
    for result in assessment.results:
        lines += ["", f"== {result.title}", *output.summary(result)]
    for kind in assessment.not_assessed:
        lines += ["", f"== {kind.title}", "Not assessed."]
    return lines


def check(
    review_file: ReviewFile,
    report: Annotated[Path | None, Option(metavar="FILE.html", help="Write the report here.")] = None,
    internal: Annotated[bool, Option("--internal", help="Add the worst records, pairs and suppliers to it.")] = False,
    folders: Folders = None,
    as_json: AsJson = False,
) -> None:
    """Run a saved review, as a gate. It alters none of its files."""
    review, workspace, _ = _open(review_file, folders, report)
    with output.working("Attacking"):
        assessment = assess(review, workspace)
        if report:
            output.write_file(report, reporting.render(assessment, internal=internal).encode())
    output.finish(assessment.figures(), [] if as_json else _lines(assessment), as_json)


def _offered(offer: recommending.Offer) -> str:
    found, heading = offer.found, f"\n== {offer.found.dataset.capitalize()}: {offer.form.lower()}"
    if not offer.passes:
        return f"{heading}\nNo setting passes with enough of the data left."
    return "\n".join([heading, f"Usefulness {percent(found.usefulness)}: {offer.settings}.", *found.cost.sentences])


def recommend(
    review_file: ReviewFile,
    save: Annotated[
        Path | None, Option(metavar="NEW.toml", help="Write the review with the recommended settings.")
    ] = None,
    preserve: Annotated[
        list[str] | None,
        Option(metavar="QUESTION", help=f"What matters most: {', '.join(QUESTIONS)}. May be repeated. Default: all."),
    ] = None,
    column: Annotated[str | None, Option(metavar="COL", help="A column whose median by area matters.")] = None,
    total: Annotated[bool, Option("--total", help="Its total matters, and not its median.")] = False,
    folders: Folders = None,
    as_json: AsJson = False,
) -> None:
    """Search for the settings that pass at the least loss. Ctrl-C stops the search and uses what it has found."""
    review, workspace, _ = _open(review_file, folders, save)
    if column:
        find_column(column, [name for entry in review.inputs for name in entry.layout.columns], review_file.name)
        review = review.put("analysis.column", column).put("analysis.statistic", "total" if total else "median")
    review = review.put("analysis.preserve", preserve or review.analysis.preserve)
    search = Search(review, workspace)
    with Progress(console=Console(file=sys.stderr), transient=True) as progress:
        task = progress.add_task("Searching", total=1)
        try:
            while search.running:
                search.step()
                progress.update(task, completed=search.progress)
        except KeyboardInterrupt:
            output.warn("Stopped. Confirming the best so far.")
    with output.working("Confirming on fresh draws"):
        found = recommending.recommend(search)
    if found.controls and save:
        better = found.recorded(review, found.controls)
        if better.controls != review.controls and review.decision.outcome != "undecided":
            better = better.decided("undecided")
            output.warn("The decision was about other settings, so the new review is undecided.")
        output.write_file(save, to_toml(better).encode())
    if as_json:
        forms = [
            {"dataset": one.found.dataset, "form": one.form, "passes": one.passes, "settings": one.settings}
            | {"usefulness": one.found.usefulness, "answers": one.found.cost.sentences}
            for one in found.offers
        ]
        controls = found.controls and found.controls.model_dump()
        typer.echo(json.dumps({"controls": controls, "advice": found.advice, "forms": forms}, indent=2, default=str))
    else:
        chosen = [f"{d.capitalize()}: {describe(found.controls, d)}" for d in review.datasets if found.controls]
        output.say("\n".join([*found.advice, *chosen, *map(_offered, found.offers)]))
    raise typer.Exit(output.EXIT_STATUS["pass" if found.controls else "fail"])


def export(
    review_file: ReviewFile,
    out: Annotated[
        Path, Option(metavar="FOLDER", help="A new or empty folder for the release, its review and its report.")
    ],
    form: Annotated[Format, Option("--format", help="Tables with no positions are CSV or Parquet.")] = "csv",
    folders: Folders = None,
    as_json: AsJson = False,
) -> None:
    """Write the protected release with a fresh secret draw, and audit it as written."""
    output.check_folder(out)
    review, workspace, paths = _open(review_file, folders, None)
    with output.working("Exporting"):
        done = exporting.export(review, workspace, form)
        beside = dict.fromkeys(Path(os.path.relpath(path.parent.resolve(), out.resolve())).as_posix() for path in paths)
        audited = done.assessment.review.put("origin.folders", list(beside))
        papers = {"review.toml": to_toml(audited), "report.html": reporting.render(done.assessment)}
        output.write_folder(out, {name: text.encode() for name, text in papers.items()} | done.files)
    figures = done.assessment.figures()
    figures |= {"warnings": [*exporting.notes(review), *figures["warnings"]], "files": list(done.files)}
    output.finish(figures, [] if as_json else _lines(done.assessment), as_json)
