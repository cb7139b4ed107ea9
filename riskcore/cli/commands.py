"""The list of commands, and the one that opens the app."""

import os
from importlib.metadata import version
from typing import Annotated

import typer

from riskcore.cli import colocate, counts, graph, identify, join, reviews, trips
from riskcore.review.workspace import APP_FOLDER

commands = typer.Typer(
    help="Attack a location or payments dataset before you publish it. "
    "Exit status: 0 pass, 1 fail, 2 bad input, 3 inconclusive.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"riskcore {version('riskcore')}")
        raise typer.Exit


@commands.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    pass


@commands.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def app(
    context: typer.Context,
    port: Annotated[int | None, typer.Option(help="By default, the first free one from 8501.")] = None,
    address: Annotated[
        str, typer.Option(help="Any other address lets other machines in, with no login.")
    ] = "127.0.0.1",
    browser: Annotated[bool, typer.Option(help="Open the app in a browser.")] = True,
) -> None:
    """Open the app. Further options go to Streamlit."""
    from streamlit.web import cli

    options = [f"--server.address={address}", "--browser.gatherUsageStats=false"]
    if address not in ("127.0.0.1", "localhost") and not any("allowedHosts" in word for word in context.args):
        options.append("--server.allowedHosts=*")
    if port is not None:
        options.append(f"--server.port={port}")
    if not browser:
        options.append("--server.headless=true")
    os.chdir(APP_FOLDER)
    cli.main(["run", str(APP_FOLDER / "app.py"), *options, *context.args], "streamlit")


ATTACKS = join.join, identify.identify, colocate.colocate, trips.trips, graph.graph, counts.counts
for command in (*ATTACKS, reviews.check, reviews.recommend, reviews.sign, reviews.export, reviews.release):
    commands.command()(command)
