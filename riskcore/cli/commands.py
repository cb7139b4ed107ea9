"""The list of commands. Only the one that is asked for is loaded, as its libraries take seconds."""

import ast
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

MODULES = {name: name for name in ("app", "join", "identify", "colocate", "trips", "graph", "counts")}
MODULES |= dict.fromkeys(("check", "recommend", "sign", "export", "release"), "reviews")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"riskcore {version('riskcore')}")
        raise typer.Exit


def _options(
    _: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    pass


@cache
def _summaries(module: str) -> dict[str, str | None]:
    tree = ast.parse(Path(__file__).with_name(f"{module}.py").read_text(encoding="utf-8"))
    return {node.name: ast.get_docstring(node) for node in tree.body if isinstance(node, ast.FunctionDef)}


def commands(*asked: str) -> typer.Typer:
    """Those not `asked` for are only listed."""
    found = typer.Typer(
        callback=_options,
        help="Attack a location or payments dataset before you publish it. "
        "Exit status: 0 pass, 1 fail, 2 bad input, 3 inconclusive.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for name, module in MODULES.items():
        if name in asked:
            passes_on = dict.fromkeys(["allow_extra_args", "ignore_unknown_options"], name == "app")
            found.command(context_settings=passes_on)(getattr(import_module(f"riskcore.cli.{module}"), name))
        else:
            found.command(name, help=_summaries(module)[name])(lambda: None)
    return found
