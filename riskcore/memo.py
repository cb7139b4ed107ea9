"""A cache bounded by size, so that a slider only pays for what it changes."""

import functools
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar

import numpy as np
import pandas as pd

P = ParamSpec("P")
T = TypeVar("T")
CACHE_BYTES = 512 * 2**20
ENTRY_BYTES = 200_000  # charged to every entry, which also bounds their number
ALWAYS_KEPT = 6  # the latest steps of one assessment, however large


class Memo:
    """One user's results. The least recently used go first."""

    def __init__(self, room: int = CACHE_BYTES) -> None:
        self.room = room
        self._entries: OrderedDict[tuple[Hashable, ...], tuple[Any, dict[int, int]]] = OrderedDict()
        self._lock = threading.RLock()

    def get(self, key: tuple[Hashable, ...], compute: Callable[[], T]) -> T:
        with self._lock:
            if key not in self._entries:
                value = compute()
                self._entries[key] = value, _arrays(value, {}, 6)
                while len(self._entries) > ALWAYS_KEPT and self.held_bytes > self.room:
                    self._entries.popitem(last=False)
            self._entries.move_to_end(key)
            return self._entries[key][0]

    def forget(self, owner: object) -> None:
        """Drop what `remembered` kept for one object, so that replaced data leaves memory."""
        with self._lock:
            for key in [key for key in self._entries if key[0] is owner]:
                del self._entries[key]

    @property
    def held_bytes(self) -> int:
        sizes = {address: size for _, arrays in self._entries.values() for address, size in arrays.items()}
        return sum(sizes.values()) + ENTRY_BYTES * len(self._entries)


def _arrays(value: Any, found: dict[int, int], depth: int) -> dict[int, int]:
    if isinstance(value, np.ndarray | pd.Categorical):
        found[id(value)] = value.nbytes
    elif isinstance(value, pd.DataFrame):
        found[id(value)] = 8 * value.size
    elif depth and isinstance(value, tuple | list):
        for item in value[:50]:
            _arrays(item, found, depth - 1)
    elif depth and hasattr(value, "__dataclass_fields__"):
        for item in list(vars(value).values()):
            _arrays(item, found, depth - 1)
    return found


class Remembers(Protocol):
    @property
    def memo(self) -> Memo: ...


S = TypeVar("S", bound=Remembers)


def remembered(method: Callable[Concatenate[S, P], T]) -> Callable[Concatenate[S, P], T]:
    """Keep a method's results in its object's `memo`, keyed on the object and the arguments."""

    @functools.wraps(method)
    def wrapper(self: S, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return self.memo.get((self, method.__name__, args, *kwargs.items()), lambda: method(self, *args, **kwargs))

    return wrapper
