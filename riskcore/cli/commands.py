"""The list of commands. Only the one that is asked for is loaded, as its libraries take seconds."""

import ast
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated

import typer

from riskcore.cli.groups import with_groups_spread

# The module of each command, which is a function of the same name.
MODULES = {name: name for name in ("app", "read", "join", "identify", "colocate", "trips", "graph", "counts")}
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
    """Return the docstring of each function in a module, without importing it."""
    tree = ast.parse(Path(__file__).with_name(f"{module}.py").read_text(encoding="utf-8"))
    return {node.name: ast.get_docstring(node) for node in tree.body if isinstance(node, ast.FunctionDef)}


def commands(*asked: str) -> typer.Typer:
    """Return the command line. Commands that are not `asked` for are listed in its help, and do nothing."""
    program = typer.Typer(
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
            command = with_groups_spread(resolve_name(f"riskcore.cli.{module}:{name}"))
            passes_on = name == "app"  # to Streamlit
            context = {"allow_extra_args": passes_on, "ignore_unknown_options": passes_on}
            program.command(name, context_settings=context)(command)
        else:
            program.command(name, help=_summaries(module)[name])(lambda: None)
    return program
