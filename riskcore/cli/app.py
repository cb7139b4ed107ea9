"""`app`: the server."""

import gc
import os
import sys
from typing import Annotated

import typer

from riskcore.core.memory import GLIBC
from riskcore.review.workspace import APP_FOLDER

# The parameters of glibc's mallopt.
M_TRIM_THRESHOLD = -1
M_MMAP_THRESHOLD = -3
M_ARENA_MAX = -8


def stop_address_lookups() -> None:
    """Keep Streamlit from asking for this machine's addresses, which none of its settings does.

    It would ask an outside service whenever a page of another origin opens a WebSocket, and allow pages at the answer.
    """
    from streamlit import net_util

    for lookup in ("get_external_ip", "get_internal_ip"):
        setattr(net_util, lookup, lambda: None)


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

    stop_address_lookups()
    options = [f"--server.address={address}", "--browser.gatherUsageStats=false"]
    if address not in ("127.0.0.1", "localhost") and not any("allowedHosts" in word for word in context.args):
        options.append("--server.allowedHosts=*")
    if port is not None:
        options.append(f"--server.port={port}")
    if not browser:
        options.append("--server.headless=true")
    if GLIBC:
        GLIBC.mallopt(M_ARENA_MAX, 1)  # each run of a page has a new thread, whose own heap would never shrink
        GLIBC.mallopt(M_MMAP_THRESHOLD, 4 * 2**20)  # the heap doesn't grow for a larger array, which is mapped apart
        GLIBC.mallopt(M_TRIM_THRESHOLD, 32 * 2**20)  # which would otherwise stay at 128 KiB, once the other is set
    gc.freeze()  # a full collection stalls every page, and need not go through the libraries
    os.chdir(APP_FOLDER)
    try:
        cli.main(["run", str(APP_FOLDER / "app.py"), *options, *context.args], "streamlit")
    except SystemExit as stop:
        if stop.code:
            raise
        sys.stdout.flush()
        os._exit(0)  # Python would wait for every page that is still being computed
