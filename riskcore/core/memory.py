"""How much memory objects hold, how much is left, and giving it back to the system."""

import ctypes
import functools
import gc
import math
import os
import platform
from collections.abc import Iterable
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
import psutil
import pyarrow as pa
from pydantic import BaseModel

GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
SMALL_OBJECT_BYTES = 64


class Unweighed:
    """Neither an object of this type is counted, nor what is reached only through it."""


def spare_bytes() -> float:
    """Return the memory that is left. A container shows the whole machine's, so its own limit has to be stated."""
    limit = float(os.environ.get("RISKCORE_MEMORY_GB", math.inf)) * 2**30
    return float(min(psutil.virtual_memory().available, limit - psutil.Process().memory_info().rss))


def give_back() -> None:
    """Return freed memory to the system. A workspace's results refer to its cache, so only a collection frees them."""
    gc.collect()
    shrink_the_heap()


def shrink_the_heap() -> None:
    """Ask glibc to return what has been freed, which it would otherwise keep."""
    if GLIBC:
        GLIBC.malloc_trim(0)


def weight(things: Iterable[object], besides: Iterable[object] = ()) -> int:
    """Return the bytes that these hold, other than through those `besides`."""
    return sum(sizes_reached(things, sizes_reached(besides, {})).values())


def sizes_reached(things: Iterable[object], counted: dict[int, int]) -> dict[int, int]:
    """Return the bytes of each object that these lead to, by its id, unless it is already `counted`."""
    sizes: dict[int, int] = {}
    queue: list[Any] = list(things)
    while queue:
        thing = queue.pop()
        if id(thing) in sizes or id(thing) in counted or _is_unweighed(thing.__class__):
            continue
        if isinstance(thing, np.ndarray):
            sizes[id(thing)] = 0 if isinstance(thing.base, np.ndarray) else thing.nbytes
            queue.append(thing.base)
        elif isinstance(thing, pa.ChunkedArray):
            sizes[id(thing)] = thing.get_total_buffer_size()
        else:
            sizes[id(thing)] = SMALL_OBJECT_BYTES
            queue += gc.get_referents(thing)
    return sizes


@functools.lru_cache(512)
def _is_unweighed(kind: type) -> bool:
    return issubclass(kind, type | ModuleType | FunctionType | BaseModel | Unweighed | str | int | float | None)
