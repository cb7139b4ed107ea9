"""One user's latest results, so that a slider only pays for what it changes."""

import functools
import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar, cast

from cachetools import LRUCache

ROOM = 6_000_000  # a result is charged for the rows that it was computed from
LEAST_CHARGE, MOST_CHARGE = ROOM // 300, ROOM // 20
F = TypeVar("F", bound=Callable[..., Any])


class Cache(LRUCache[Hashable, tuple[int, Any]]):
    def __init__(self) -> None:
        super().__init__(ROOM, getsizeof=lambda entry: min(max(entry[0], LEAST_CHARGE), MOST_CHARGE))
        self.lock = threading.RLock()
        self.shelves: dict[Hashable, LRUCache[Hashable, Any]] = {}

    def clear(self) -> None:
        super().clear()
        self.shelves.clear()


def cached(function: F) -> F:
    """Keep results in the cache of the first argument, which is a source or has one."""

    @functools.wraps(function)
    def wrapper(owner: Any, *arguments: Hashable) -> Any:
        source, key = getattr(owner, "source", owner), (function, owner, *arguments)
        with source.cache.lock:
            if key not in source.cache:
                source.cache[key] = len(source.table), function(owner, *arguments)
            return source.cache[key][1]

    return cast(F, wrapper)


def latest(count: int) -> Callable[[F], F]:
    """For what many settings share: each dataset keeps so many results, which no stream of slider steps evicts."""

    def decorate(function: F) -> F:
        @functools.wraps(function)
        def wrapper(source: Any, *arguments: Hashable) -> Any:
            with source.cache.lock:
                shelf = source.cache.shelves.setdefault((function, source.dataset), LRUCache(count))
                if (key := (source, *arguments)) not in shelf:
                    shelf[key] = function(source, *arguments)
                return shelf[key]

        return cast(F, wrapper)

    return decorate
