"""Groups of flags that several commands take, which typer has no way to declare."""

from collections.abc import Callable
from dataclasses import is_dataclass
from inspect import Parameter, Signature, signature


def with_groups_spread(command: Callable[..., None]) -> Callable[..., None]:
    """Return the command as typer needs it: a parameter that is a dataclass gives way to one for each of its fields.

    The command itself is still called with the dataclass.
    """
    flags: list[Parameter] = []
    groups: dict[str, type] = {}
    for parameter in signature(command).parameters.values():
        if isinstance(parameter.annotation, type) and is_dataclass(parameter.annotation):
            groups[parameter.name] = parameter.annotation
            flags += signature(parameter.annotation).parameters.values()
        else:
            flags.append(parameter)

    def run(**values: object) -> None:
        grouped = {}
        for name, group in groups.items():
            grouped[name] = group(**{flag: values.pop(flag) for flag in signature(group).parameters})
        command(**values, **grouped)

    # typer reads all three.
    by_keyword = [flag.replace(kind=Parameter.KEYWORD_ONLY) for flag in flags]
    run.__signature__ = Signature(by_keyword)  # type: ignore[attr-defined]
    run.__annotations__ = {flag.name: flag.annotation for flag in flags}
    run.__doc__ = command.__doc__
    return run
