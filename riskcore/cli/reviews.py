"""The commands that take a review file."""

import datetime
import json
import sys
from pathlib import Path
from typing import Annotated, NoReturn

import typer
from rich.console import Console
from rich.progress import Progress
from typer import Argument, Option

from riskcore import report as reporting
from riskcore.cli import output
from riskcore.cli.flags import AsJson, Confirm, day
from riskcore.core.stats import listed, percent
from riskcore.io.files import check_not_an_input
from riskcore.io.roles import find_column
from riskcore.protect.cost import QUESTIONS
from riskcore.review import recommend as recommending
from riskcore.review import releasing, saved, signing
from riskcore.review.assessment import Assessment, assess
from riskcore.review.file import Decision, Review
from riskcore.review.publishing import Publication
from riskcore.review.search import Search
from riskcore.review.workspace import Workspace
from riskcore.review.writing import Format, write_file

ReviewFile = Annotated[Path, Argument(metavar="REVIEW.toml", help="Its inputs are looked for beside it.")]
Form = Annotated[Format, Option("--format", help="Tables with no positions are CSV or Parquet.")]
Day = Annotated[datetime.datetime | None, Option(formats=["%Y-%m-%d"], help="For counts between stated days.")]
Folders = Annotated[list[Path] | None, Option("--inputs", metavar="FOLDER", help="Another folder to look in.")]


def _open(path: Path, folders: list[Path] | None, destination: Path | None) -> tuple[Review, Workspace]:
    """Return a saved review and its files. The `destination` that is to be written must be none of them."""
    with output.working("Reading"):
        review, workspace, paths = saved.opened(path, folders or ())
    if destination:
        check_not_an_input(destination, [path, *paths])
    return review, workspace


def _lines(assessment: Assessment) -> list[str]:
    """Return the lines that tell a review's verdict, and then each attack's."""
    review = assessment.review
    lines = [f"{review.title}: {output.headline(assessment.verdict, review)}"]
    lines += [objection.text for objection in assessment.objections]
    for result in assessment.results:
        lines += ["", f"== {result.title}", *output.summary(result, review)]
    return lines


def check(
    review_file: ReviewFile,
    report: Annotated[Path | None, Option(metavar="FILE.html", help="Write the report here.")] = None,
    internal: Annotated[bool, Option("--internal", help="Add the worst records, pairs and suppliers to it.")] = False,
    folders: Folders = None,
    as_json: AsJson = False,
) -> None:
    """Run a saved review, as a gate. It alters none of its files."""
    review, workspace = _open(review_file, folders, report)
    with output.working("Attacking"):
        assessment = assess(review, workspace)
        if report:
            write_file(report, reporting.render(assessment, internal=internal).encode())
    output.finish(assessment.figures(), [] if as_json else _lines(assessment), as_json)


def _offer_in_words(offer: recommending.Offer) -> str:
    candidate = offer.candidate
    heading = f"\n== {candidate.dataset.capitalize()}: {offer.form.lower()}"
    if not offer.passes:
        return f"{heading}\nNo setting tried passes with enough of the data left."
    usefulness = f"Usefulness {percent(candidate.usefulness)}: {offer.settings}."
    if not candidate.cost.useful:
        usefulness += " That is too little to be of use."
    return "\n".join([heading, usefulness, *candidate.cost.sentences])


def _offer_as_json(offer: recommending.Offer) -> dict[str, object]:
    return {
        "dataset": offer.candidate.dataset,
        "form": offer.form,
        "passes": offer.passes,
        "settings": offer.settings,
        "usefulness": offer.candidate.usefulness,
        "useful": offer.candidate.cost.useful,
        "answers": offer.candidate.cost.sentences,
    }


def _print_recommendation(recommendation: recommending.Recommendation, search: Search, as_json: bool) -> None:
    controls = recommendation.controls
    if as_json:
        figures = {
            "controls": controls.model_dump() if controls else None,
            "advice": recommendation.advice,
            "forms": [_offer_as_json(offer) for offer in recommendation.offers],
        }
        typer.echo(json.dumps(figures, indent=2, default=str))
        return
    lines = list(recommendation.advice)
    lines += [f"{pick.dataset.capitalize()}: {pick.settings}" for pick in search.best()]
    lines += map(_offer_in_words, recommendation.offers)
    output.say("\n".join(lines))


def _search_with_progress(review: Review, workspace: Workspace) -> Search:
    """Return the search once it has ended, or Ctrl-C has stopped it."""
    search = Search(review, workspace)
    with Progress(console=Console(file=sys.stderr), transient=True) as progress:
        task = progress.add_task("Searching", total=1)
        try:
            while search.running:
                search.step()
                so_far = "; ".join(f"{pick.form.lower()}, {percent(pick.usefulness)}" for pick in search.best())
                words = f"Best so far: {so_far}" if so_far else "Searching"
                progress.update(task, completed=search.progress, description=words)
        except KeyboardInterrupt:
            output.warn("Stopped. Confirming the best so far.")
    return search


def recommend(
    review_file: ReviewFile,
    save: Annotated[
        Path | None, Option(metavar="NEW.toml", help="Write the review with the recommended settings.")
    ] = None,
    preserve: Annotated[
        list[str] | None,
        Option(metavar="QUESTION", help=f"What matters most: {', '.join(QUESTIONS)}. May be repeated. Default: all."),
    ] = None,
    keep: Annotated[
        list[str] | None, Option(metavar="COL", help="A column that matters, the foremost first. May be repeated.")
    ] = None,
    area: Annotated[
        float | None, Option(metavar="METRES", help="The side of the squares that analysts count in, if not in zones.")
    ] = None,
    column: Annotated[str | None, Option(metavar="COL", help="A column whose median by area matters.")] = None,
    total: Annotated[bool, Option("--total", help="Its total matters, and not its median.")] = False,
    folders: Folders = None,
    as_json: AsJson = False,
) -> None:
    """Search for the settings that pass at the least loss. Ctrl-C stops the search and uses what it has found."""
    review, workspace = _open(review_file, folders, save)
    if save:
        saved.check_replaceable(save)
    headings = [name for entry in review.inputs for name in entry.layout.columns]
    if keep:
        review = review.put("analysis.columns", [find_column(name, headings, review_file.name) for name in keep])
    if area:
        review = review.put("analysis.area_m", area)
    if column:
        find_column(column, headings, review_file.name)
        review = review.put("analysis.column", column).put("analysis.statistic", "total" if total else "median")
    review = review.put("analysis.preserve", preserve or review.analysis.preserve)
    search = _search_with_progress(review, workspace)
    with output.working("Confirming on fresh draws"):
        recommendation = recommending.recommend(search)
    if recommendation.controls and save:
        better = recommendation.to_save(review)
        if better.decision.outcome != review.decision.outcome:
            output.warn("The decision was about other settings, so the new review is undecided.")
        saved.save(better, workspace, save)
    _print_recommendation(recommendation, search, as_json)
    raise typer.Exit(output.EXIT_STATUS["pass" if recommendation.controls else "inconclusive"])


def export(
    review_file: ReviewFile,
    out: Annotated[
        Path, Option(metavar="FOLDER", help="A new or empty folder for the release, its review and its report.")
    ],
    form: Form = "csv",
    confirm: Confirm = None,
    folders: Folders = None,
    as_json: AsJson = False,
) -> None:
    """Protect the data with a fresh secret draw, audit it as written, and write it only if it passes."""
    with output.working("Exporting"):
        publication = releasing.export(review_file, out, form, folders or (), confirm or ())
    _finish(publication, out, as_json)


def _finish(publication: Publication, out: Path, as_json: bool) -> NoReturn:
    """Print what was audited and written, and exit with the verdict's status."""
    if not publication.files:
        ending = "Nothing was written."
    elif publication.review.budget.is_looser:
        ending = f"Written to {out}. Give {publication.review.decision.recipient} only {listed(publication.pack, 8)}."
    else:
        ending = f"Written to {out}. Publish only {listed(publication.pack, 8)}."
    output.finish(publication.figures(), [] if as_json else [*_lines(publication.assessment), "", ending], as_json)


def sign(
    review_file: ReviewFile,
    approver: Annotated[str, Option(metavar="NAME")],
    next_review: Annotated[datetime.datetime, Option(formats=["%Y-%m-%d"], help="The approval's last day.")],
    conditions: Annotated[str, Option(help="Approve on these conditions.")] = "",
    accepted_risks: Annotated[str, Option(help="With these, a review that does not pass is signed too.")] = "",
    purpose: Annotated[str | None, Option(help="What the release is for.")] = None,
    harms: Annotated[str | None, Option(help="Who could be harmed, and how.")] = None,
    lawful_basis: Annotated[str | None, Option(help="What allows you to publish it.")] = None,
    retention: Annotated[str | None, Option(help="How long the release and its source are kept.")] = None,
    recipient: Annotated[str, Option(help="Who alone gets it, under a budget that is looser than the default.")] = "",
    reason: Annotated[str, Option(help="Why the budget is looser, or allows more releases.")] = "",
    rows: Annotated[
        float | None, Option("--rows-within", help="The factor by which rows per day may differ. At first 1.5.")
    ] = None,
    area: Annotated[
        float | None, Option("--area-within", help="The share of rows that may lie elsewhere. At first 0.2.")
    ] = None,
    confirm: Confirm = None,
    folders: Folders = None,
    as_json: AsJson = False,
) -> None:
    """Run a saved review and, if it passes, record an approval in its file."""
    decision = Decision(approver=approver, next_review=next_review.date(), recipient=recipient, reason=reason)
    decision = decision.replace(conditions=conditions, accepted_risks=accepted_risks)
    settings = signing.settings(
        rows, area, purpose=purpose, harms=harms, lawful_basis=lawful_basis, retention=retention
    )
    with output.working("Attacking"):
        signed = signing.sign_file(review_file, decision, settings, confirm or (), folders or ())
    assessment = signed.assessment
    reasons = dict.fromkeys(result.finding.reason for result in assessment.results)
    ending = f"Signed by {approver}, until {decision.next_review}." if signed.approved else "Not signed."
    figures = signed.figures()
    if not as_json:
        figures["what_if"] = False  # so that the text ends with the signature, and not the note on what-ifs
    output.finish(figures, [output.headline(assessment.verdict, assessment.review), *reasons, ending], as_json)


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
    days = day(first_day), day(last_day)
    order = releasing.Order(review_file, files, out, form, folders or (), days, cluster, workers)
    with output.working("Releasing"):
        publication = releasing.release(order)
    _finish(publication, out, as_json)
