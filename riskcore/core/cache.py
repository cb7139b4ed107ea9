"""Each result is computed once, whoever asks, and kept within one budget of memory for the whole process."""

import copy
import ctypes
import functools
import gc
import math
import platform
import threading
import time
import weakref
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import FunctionType, ModuleType
from typing import Any, TypeVar, cast

import numpy as np
import pyarrow as pa
from pydantic import BaseModel

ROOM = 700 * 2**20
FEWEST, MOST = 20, 3000  # results, whatever their size
GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")
waiting: set[int] = set()  # the threads of the tasks that wait for another's result
_under_way: dict[tuple[int, str | None], threading.Event] = {}


class cached_property(functools.cached_property[T]):  # noqa: TID251
    """Before Python 3.12 the standard one has one lock for all instances, so each user would wait for every other."""

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        if instance is None:
            return self
        known, key, mine = instance.__dict__, (id(instance), self.attrname), threading.Event()
        while self.attrname not in known:
            if task := _task.get():
                task.check()
            if (first := _under_way.setdefault(key, mine)) is not mine:
                waiting.add(thread := task.thread if task else 0)
                first.wait(0.2)
                waiting.discard(thread)
                continue
            try:
                if self.attrname not in known:
                    known[self.attrname] = self.func(instance)
            finally:
                _under_way.pop(key).set()
        return known[self.attrname]


class Entry:
    def __init__(self, key: tuple[Any, ...]) -> None:
        self.key, self.used = key, -math.inf

    def use(self, task: "Task | None") -> None:
        self.used = max(self.used, time.monotonic() - (task.backdated_s if task else 0))

    @cached_property
    def value(self) -> Any:
        return self.key[0](*self.key[1:])


class Cache:
    """The results on one workspace's files. What those `given` files hold themselves is not counted."""

    def __init__(self) -> None:
        self.entries: dict[Hashable, Entry] = {}
        self.given: list[object] = []
        with _listing:
            _caches.add(self)

    def clear(self) -> None:
        self.entries, self.given = {}, []


class Stopped(BaseException):
    """Ends a task from the middle of a computation."""


class Task:
    """Some work. `check` is called before each result is computed, and may pause it or raise to end it.

    The results that it `used` are kept for as long as the task is, even past the budget.
    """

    def __init__(self, check: Callable[[], object]) -> None:
        self.check, self.used, self.backdated_s = check, weakref.WeakKeyDictionary[Entry, None](), 0.0
        self.thread = threading.get_ident()
        with _listing:
            _tasks.add(self)

    def part(self, check: Callable[[], object]) -> "Task":
        """For another thread that does some of this work."""
        part = copy.copy(self)
        part.check = check
        return part

    @property
    def entries(self) -> list[Entry]:
        """Those that are still in a cache, in the order of their first use."""
        return [entry for reference in self.used.keyrefs() if (entry := reference())]

    @contextmanager
    def running(self) -> Iterator[None]:
        token = _task.set(self)
        try:
            yield
        finally:
            _task.reset(token)


_task = ContextVar[Task | None]("task", default=None)
_caches, _tasks, _listing = weakref.WeakSet[Cache](), weakref.WeakSet[Task](), threading.Lock()
_next_trim, _set_aside = 0.0, 0.0


def cached(function: F) -> F:
    """Keep results in the cache of the first argument, which is a source or has one."""

    @functools.wraps(function)
    def wrapper(owner: Any, *arguments: Hashable) -> Any:
        entries, key = getattr(owner, "source", owner).cache.entries, (function, owner, *arguments)
        entry = entries.setdefault(key, Entry(key))
        if task := _task.get():
            task.used[entry] = None
        entry.use(task)
        if "value" not in vars(entry):
            _ = entry.value
            entries[key] = entry  # a trim may have dropped it meanwhile
            entry.use(task)
            if time.monotonic() > _next_trim and trim(room_for_results()):
                _shrink_the_heap()
        return entry.value

    return cast(F, wrapper)


def running_task() -> Task:
    """Outside any, one that keeps nothing."""
    if not (task := _task.get()):
        task = Task(bool)
        with _listing:
            _tasks.discard(task)
    return task


def push_nothing_out() -> None:
    """From now on, what only the running task uses is the first to go."""
    running_task().backdated_s = 1e9


def set_aside(size: float) -> None:
    """So many bytes of the budget go to what can't be computed again."""
    global _set_aside
    _set_aside = size


def room_for_results() -> float:
    return ROOM - _set_aside


def trim(room: float, fewest: int = FEWEST) -> int:
    """Keep the results in use, and then the latest that fit, and say how many others were dropped.

    They grow as they are read, so all are weighed afresh.
    """
    global _next_trim
    began, _next_trim, dropped = time.monotonic(), math.inf, 0
    try:
        with _listing:
            caches, held = list(_caches), set[Entry]().union(*(task.entries for task in _tasks))
        entries = [(entry, cache.entries) for cache in caches for entry in cache.entries.copy().values()]
        entries.sort(key=lambda one: (one[0] not in held, -one[0].used))
        counted = _reached([one for cache in caches for one in cache.given], {})
        for number, (entry, home) in enumerate(entries):
            own = _reached([entry], counted) if number < MOST else None
            if own and (entry in held or number < fewest or sum(own.values()) <= max(room, 2**16)):
                room -= sum(own.values())
                counted |= own
            else:
                home.pop(entry.key, None)
                dropped += 1
        return dropped
    finally:
        _next_trim = time.monotonic() + max(0.5, 20 * (time.monotonic() - began))


def give_back() -> None:
    """A workspace's results refer to its cache, so only a collection frees them."""
    gc.collect()
    _shrink_the_heap()


def _shrink_the_heap() -> None:
    """glibc keeps what is freed until it is asked."""
    if GLIBC:
        GLIBC.malloc_trim(0)


def weight(things: Iterable[object], besides: Iterable[object] = ()) -> int:
    """The bytes that these hold, other than through those `besides`."""
    return sum(_reached(list(things), _reached(list(besides), {})).values())


def _reached(queue: list[Any], counted: dict[int, int]) -> dict[int, int]:
    """The bytes of each object that these lead to, by its id, unless it is already `counted`."""
    found: dict[int, int] = {}
    while queue:
        one = queue.pop()
        if id(one) in found or id(one) in counted or _is_beside_the_point(one.__class__):
            continue
        if isinstance(one, np.ndarray):
            found[id(one)] = 0 if isinstance(one.base, np.ndarray) else one.nbytes
            queue.append(one.base)
        elif isinstance(one, pa.ChunkedArray):
            found[id(one)] = one.get_total_buffer_size()
        else:
            found[id(one)] = 64
            queue += gc.get_referents(one)
    return found


@functools.lru_cache(512)
def _is_beside_the_point(kind: type) -> bool:
    return issubclass(kind, type | ModuleType | FunctionType | BaseModel | Cache | str | int | float | None)
