"""Each result is computed once, whoever asks, and kept within one budget of memory for the whole process."""

import copy
import functools
import math
import threading
import time
import weakref
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar, cast

from riskcore.core import memory

ROOM_BYTES = 700 * 2**20
LEAST_SPARE_BYTES = 300 * 2**20
NEGLIGIBLE_BYTES = 2**16  # a result this small is kept even when there is no room
FEWEST_RESULTS = 20  # whatever their size
MOST_RESULTS = 3000
F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")

waiting: set[int] = set()  # the threads of the tasks that wait for another's result
_under_way: dict[tuple[int, str | None], threading.Event] = {}


class cached_property(functools.cached_property[T]):  # noqa: TID251
    """A property that one thread computes, while any other that asks for it waits.

    Before Python 3.12 the standard one has one lock for all instances, so each user would wait for every other.
    """

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        if instance is None:
            return self
        values = instance.__dict__
        key = id(instance), self.attrname
        claim = threading.Event()
        while self.attrname not in values:
            task = _task.get()
            if task:
                task.check()
            first_claim = _under_way.setdefault(key, claim)
            if first_claim is not claim:
                _wait_a_while(first_claim, task)
                continue
            try:
                if self.attrname not in values:
                    values[self.attrname] = self.func(instance)
            finally:
                _under_way.pop(key).set()
        return values[self.attrname]


def _wait_a_while(done: threading.Event, task: "Task | None") -> None:
    thread = task.thread if task else 0
    waiting.add(thread)
    done.wait(0.2)
    waiting.discard(thread)


class Call:
    """One call of a cached function, with its result. `key` has the function, and then its arguments."""

    def __init__(self, key: tuple[Any, ...]) -> None:
        self.key = key
        self.last_used = -math.inf

    @cached_property
    def result(self) -> Any:
        function, *arguments = self.key
        return function(*arguments)


class Cache(memory.Unweighed):
    """The results on one workspace's files. What those `given` files hold themselves is not counted."""

    def __init__(self) -> None:
        self.entries: dict[Hashable, Call] = {}
        self.given: list[object] = []
        with _listing:
            _caches.add(self)

    def clear(self) -> None:
        self.entries = {}
        self.given = []


class Task:
    """Some work. `check` is called before each result is computed, and may pause it or raise to end it.

    The results that it `used` are kept for as long as the task is, even past the budget.
    """

    def __init__(self, check: Callable[[], object] = lambda: None) -> None:
        self.check = check
        self.used = weakref.WeakKeyDictionary[Call, None]()
        self.thread = threading.get_ident()
        with _listing:
            _tasks.add(self)

    def part(self, check: Callable[[], object]) -> "Task":
        """Return the task for another thread that does some of this work."""
        part = copy.copy(self)
        part.check = check
        return part

    @property
    def calls(self) -> list[Call]:
        """The calls that it made and that are still in a cache, in the order of their first use."""
        calls = [reference() for reference in self.used.keyrefs()]
        return [call for call in calls if call]

    @contextmanager
    def running(self) -> Iterator[None]:
        """Do the block as this task."""
        token = _task.set(self)
        try:
            yield
        finally:
            _task.reset(token)


_task = ContextVar[Task | None]("task", default=None)
_caches = weakref.WeakSet[Cache]()
_tasks = weakref.WeakSet[Task]()
_listing = threading.Lock()  # for those two sets
_next_trim = 0.0
_next_memory_check = 0.0
_bytes_set_aside = 0.0


def cached(function: F) -> F:
    """Keep a function's results in the cache of its first argument, which is a source or has one."""

    @functools.wraps(function)
    def wrapper(owner: Any, *arguments: Hashable) -> Any:
        entries = getattr(owner, "source", owner).cache.entries
        key = (function, owner, *arguments)
        call = entries.setdefault(key, Call(key))
        if task := _task.get():
            task.used[call] = None
        call.last_used = time.monotonic()
        if "result" in vars(call):
            return call.result
        result = call.result
        entries[key] = call  # a trim may have dropped it meanwhile
        call.last_used = time.monotonic()
        if time.monotonic() > _next_trim and trim(room_for_results()):
            memory.shrink_the_heap()
        return result

    return cast(F, wrapper)


def running_task() -> Task:
    """Return this thread's task or, outside any, one that keeps nothing."""
    task = _task.get()
    if task is None:
        task = Task()
        with _listing:
            _tasks.discard(task)
    return task


def set_aside(size_bytes: float) -> None:
    """Give so much of the budget to what can't be computed again."""
    global _bytes_set_aside
    _bytes_set_aside = size_bytes


def room_for_results() -> float:
    """Return the bytes that all results together may hold."""
    return ROOM_BYTES - _bytes_set_aside


def check_memory() -> None:
    """Drop results if memory is short, and then raise if it still is: once the machine swaps, every page hangs."""
    global _next_memory_check
    if time.monotonic() <= _next_memory_check:
        return
    if memory.spare_bytes() < LEAST_SPARE_BYTES:
        trim(0, fewest=0)
        memory.give_back()
        if memory.spare_bytes() < LEAST_SPARE_BYTES:
            raise MemoryError
    _next_memory_check = time.monotonic() + 0.1


def trim(room_bytes: float, fewest: int = FEWEST_RESULTS) -> int:
    """Keep the results in use, and then the latest that fit. Return how many others were dropped.

    They grow as they are read, so all are weighed afresh. At most a twentieth of the time goes on that.
    """
    global _next_trim
    began = time.monotonic()
    _next_trim = math.inf
    try:
        return _drop_what_does_not_fit(room_bytes, fewest)
    finally:
        _next_trim = time.monotonic() + max(0.5, 20 * (time.monotonic() - began))


def _drop_what_does_not_fit(room_bytes: float, fewest: int) -> int:
    with _listing:
        caches = list(_caches)
        in_use = {call for task in _tasks for call in task.calls}
    homes = {call: cache.entries for cache in caches for call in cache.entries.copy().values()}
    most_wanted_first = sorted(homes, key=lambda call: (call not in in_use, -call.last_used))
    counted = memory.sizes_reached([given for cache in caches for given in cache.given], {})
    dropped = 0
    for rank, call in enumerate(most_wanted_first):
        sizes = memory.sizes_reached([call], counted) if rank < MOST_RESULTS else {}
        size_bytes = sum(sizes.values())
        if sizes and (call in in_use or rank < fewest or size_bytes <= max(room_bytes, NEGLIGIBLE_BYTES)):
            room_bytes -= size_bytes
            counted |= sizes
        else:
            homes[call].pop(call.key, None)
            dropped += 1
    return dropped
