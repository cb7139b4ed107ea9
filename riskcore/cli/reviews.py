"""The commands that take a review file."""

import datetime
import json
import sys
from dataclasses import replace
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
from riskcore.inputs.roles import find_column
from riskcore.review import export as exporting
from riskcore.review import recommend as recommending
from riskcore.review import releasing, signing
from riskcore.review.assessment import Assessment, assess, lapsed
from riskcore.review.file import Decision, Review, to_toml
from riskcore.review.saved import opened, seen_from
from riskcore.review.search import Search
from riskcore.review.workspace import Workspace
from riskcore.review.writing import Format
from riskcore.stats import listed, percent
from riskcore.verdict import Objection

ReviewFile = Annotated[Path, Argument(metavar="REVIEW.toml", help="Its inputs are looked for beside it.")]
Form = Annotated[Format, Option("--format", help="Tables with no positions are CSV or Parquet.")]
Day = Annotated[datetime.datetime | None, Option(formats=["%Y-%m-%d"], help="For counts between stated days.")]
Folders = Annotated[list[Path] | None, Option("--inputs", metavar="FOLDER", help="Another folder to look in.")]


def _open(path: Path, others: list[Path] | None, destination: Path | None) -> tuple[Review, Workspace, list[Path]]:
    """The review, its files, and where they are."""
    with output.working("Reading"):
        review, workspace, paths = opened(path, others or ())
    if destination:
        output.refuse_inputs(destination, [path, *paths])
    return review, workspace, paths


def _lines(assessment: Assessment) -> list[str]:
    lines = [f"{assessment.review.title}: {assessment.verdict.upper()}", *(one.text for one in assessment.objections)]
    for result in assessment.results:
        lines += ["", f"== {result.title}", *output.summary(result)]
    for kind in assessment.not_assessed if assessment.results else ():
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
        return f"{heading}\nNo setting tried passes with enough of the data left."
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
        if (better := found.to_save(review)).decision.outcome != review.decision.outcome:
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
    form: Form = "csv",
    folders: Folders = None,
    as_json: AsJson = False,
) -> None:
    """Write the protected release with a fresh secret draw, and audit it as written."""
    output.check_folder(out)
    review, workspace, paths = _open(review_file, folders, None)
    if review.decision.approves and "files" in lapsed(review, workspace):
        fix = f"No data was written. To publish new data under this approval: riskcore release {review_file} FILE..."
        found = assess(review, workspace)
        found = replace(found, objections=(*found.objections, Objection("doubt", fix)))
        output.write_folder(out, {"report.html": reporting.render(found).encode()})
        output.finish(found.figures() | {"files": []}, [] if as_json else _lines(found), as_json)
    with output.working("Exporting"):
        done = exporting.export(review, workspace, form)
        beside = dict.fromkeys(seen_from(out, path.parent.resolve()) for path in paths)
        audited = done.assessment.review.put("origin.folders", list(beside))
        papers = {"review.toml": to_toml(audited), "report.html": reporting.render(done.assessment)}
        output.write_folder(out, {name: text.encode() for name, text in papers.items()} | done.files)
    figures = done.assessment.figures()
    figures |= {"warnings": [*exporting.notes(review), *figures["warnings"]], "files": list(done.files)}
    output.finish(figures, [] if as_json else _lines(done.assessment), as_json)


def sign(
    review_file: ReviewFile,
    approver: Annotated[str, Option(metavar="NAME")],
    next_review: Annotated[datetime.datetime, Option(formats=["%Y-%m-%d"], help="The approval's last day.")],
    conditions: Annotated[str, Option(help="Approve on these conditions.")] = "",
    accepted_risks: Annotated[str, Option(help="With these, a review that does not pass is signed too.")] = "",
    rows: Annotated[
        float | None, Option("--rows-within", help="The factor by which rows per day may differ. At first 1.5.")
    ] = None,
    area: Annotated[
        float | None, Option("--area-within", help="The share of rows that may lie elsewhere. At first 0.2.")
    ] = None,
    folders: Folders = None,
    as_json: AsJson = False,
) -> None:
    """Run a saved review and, if it passes, record an approval in its file."""
    decision = Decision(
        approver=approver, next_review=next_review.date(), conditions=conditions, accepted_risks=accepted_risks
    )
    with output.working("Attacking"):
        figures = signing.sign(review_file, decision, {"rows": rows, "area": area}, folders or ())
    reasons = dict.fromkeys(one["reason"] for one in figures.values() if isinstance(one, dict) and "reason" in one)
    done = f"Signed by {approver}, until {decision.next_review}." if figures["signed"] else "Not signed."
    output.finish(
        figures | {"what_if": figures["what_if"] and as_json}, [figures["verdict"].upper(), *reasons, done], as_json
    )


def release(
    review_file: ReviewFile,
    files: Annotated[list[Path], Argument(metavar="FILE...", help="New data, with the reviewed columns.")],
    out: Annotated[Path, Option(metavar="FOLDER", help="A new or empty folder. It is filled only on a pass.")],
    form: Form = "csv",
    cluster: Annotated[
        str | None, Option(metavar="ADDRESS", help="A Dask scheduler, for trips in zones and for counts.")
    ] = None,
    workers: Annotated[int | None, Option(min=1, help="With no --cluster. Default: one a core, up to 8.")] = None,
    first_day: Day = None,
    last_day: Day = None,
    folders: Folders = None,
    as_json: AsJson = False,
) -> None:
    """Apply a signed review to new data, attack the result, and write it if everything holds."""
    days = first_day.date() if first_day else None, last_day.date() if last_day else None
    with output.working("Releasing"):
        done = releasing.release(releasing.Order(review_file, files, out, form, folders or (), days, cluster, workers))
    last = f"Released to {out}. Publish only {listed(done.files, 3)}."
    if not done.files:
        last = "Nothing was written." + " Review the new data for settings that pass." * bool(done.assessment.results)
    output.finish(done.figures(), [] if as_json else [*_lines(done.assessment), "", last], as_json)
