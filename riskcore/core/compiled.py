"""Run the few loops that profiling convicted as machine code, on several cores."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

import joblib
import numba
import numpy as np

from riskcore.core.stats import Array

T = TypeVar("T")
CORES = min(joblib.cpu_count(), 8)  # unlike os.cpu_count, it heeds a container's quota and the process's affinity


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Plain threads share the work: numba's own pool aborts when two of the app's users enter it at once."""
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # with nowhere to write, it is compiled at every start
        compiled.enable_caching()
    return compiled


def in_parallel(work: Callable[[Array], T], items: Array) -> list[T]:
    """Deal the items out in turn, so that a run of costly ones is shared."""
    with ThreadPoolExecutor(CORES) as pool:
        return list(pool.map(work, (np.ascontiguousarray(items[turn::CORES]) for turn in range(CORES))))
