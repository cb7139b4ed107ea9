"""The command line. An exit status of 0 or 1 always means a verdict."""

import io
import re
import sys
from contextlib import suppress

from riskcore.core.errors import InputError, unexpected

NO_VERDICT = 2


def inert(text: str) -> str:
    """Return the text without control characters, so that users' text can't steer the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "?", text)


def main() -> None:
    """Run the command that `sys.argv` names, and exit with its status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a console may lack some characters
    try:
        from riskcore.cli.commands import commands  # a failure to load must not exit with 1 either

        commands(*sys.argv[1:3])()
    except SystemExit as stop:
        closed_pipe = isinstance(stop.__context__, BrokenPipeError)  # the argument parser makes that status 1
        sys.exit(NO_VERDICT if closed_pipe else stop.code)
    except Exception as error:
        message = str(error) if isinstance(error, InputError) else unexpected(error)
        with suppress(OSError):
            print(inert(f"Error: {message}"), file=sys.stderr)
        sys.exit(NO_VERDICT)
