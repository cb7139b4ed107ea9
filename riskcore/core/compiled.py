"""Run the few loops that profiling convicted as machine code."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return the function compiled. It lets go of Python's lock, so that `in_parallel` can share it between cores."""
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # with nowhere to write, it is compiled at every start
        compiled.enable_caching()
    return compiled
