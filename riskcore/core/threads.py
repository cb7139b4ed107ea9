"""The one way to run work on other threads. It can be cancelled, and in the background it gives way to every page.

Work stops or pauses only where it asks for a cached result, so it leaves nothing half done. The threads are plain
ones: numba's own pool aborts when two of the app's users enter it at once.
"""

import logging
import os
import sys
import threading
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from typing import ClassVar, TypeVar

import joblib
import numpy as np

from riskcore.core import cache
from riskcore.core.errors import InputError, unexpected
from riskcore.core.stats import Array

CORES = min(joblib.cpu_count(), 8)  # unlike os.cpu_count, it heeds a container's quota and the process's affinity
FEWEST_ROWS = 20_000  # on fewer, the time goes on Python, which runs one thread at a time
MOST_ROWS = 1_500_000  # under attack at once, as each attack has arrays of its own
LONGEST_PAUSE_S = 3  # so that a busy server still gets on with a search
T = TypeVar("T")
R = TypeVar("R")

_is_helping = ContextVar("is helping", default=False)
_in_foreground: set[int] = set()  # the threads that someone is waiting for


class Cancelled(BaseException):
    """Ends work from the middle of a computation."""


class Executor(ABC):
    """Does work on threads of its own until it is done or cancelled. Its two uses differ in the task that they obey."""

    holds_up_exit: ClassVar[bool] = True

    def __init__(self) -> None:
        self.cancelled = False
        self.threads: list[threading.Thread] = []

    def start(self, works: Sequence[Callable[[], R]], threads: int) -> list[Future[R]]:
        """Begin on the works in their order, so many at once, and return their results to come."""
        futures = [Future[R]() for _ in works]
        queue = deque(zip(works, futures, strict=True))
        for _ in range(threads):
            thread = threading.Thread(target=self._work_through, args=(queue,), daemon=not self.holds_up_exit)
            self.threads.append(thread)
            thread.start()
        return futures

    def cancel(self) -> None:
        """Begin nothing more, and end what is under way when it next asks for a result."""
        self.cancelled = True

    @abstractmethod
    def _join_in(self) -> cache.Task:
        """Prepare the calling thread for its work, and return the task that it works as."""

    def _work_through(self, queue: deque[tuple[Callable[[], R], Future[R]]]) -> None:
        with self._join_in().running(), suppress(IndexError):  # the queue is empty
            while not self.cancelled:
                _settle(*queue.popleft())


def _settle(work: Callable[[], R], future: Future[R]) -> None:
    try:
        future.set_result(work())
    except BaseException as error:
        future.set_exception(error)
        del future  # the error refers to this frame, and a cycle would keep the work's arrays


class _Helpers(Executor):
    """Work that is part of the caller's task. It pauses when that does, and ends with its `with` block."""

    def __init__(self) -> None:
        super().__init__()
        self._caller = cache.running_task()
        self._unpaused = threading.Lock()

    def __enter__(self) -> "_Helpers":
        return self

    def __exit__(self, *_: object) -> None:
        self.cancel()

    def result(self, future: Future[R]) -> R:
        """Wait for a result, and meanwhile pass on any pause or end of the caller's task."""
        while not wait([future], 0.05).done:
            with self._unpaused:
                self._caller.check()
        return future.result()

    def _join_in(self) -> cache.Task:
        _is_helping.set(True)
        return self._caller.part(self._check)

    def _check(self) -> None:
        with self._unpaused:
            if self.cancelled:
                raise Cancelled


class BackgroundJob(Executor):
    """Steps that nobody is waiting for, taken at a low priority until they end or are no longer `wanted`.

    It pauses for work in the foreground, and stops when memory is short. `problem` says why it failed.
    """

    holds_up_exit = False

    def __init__(self, steps: Iterable[object], wanted: Callable[[], bool] | None = None) -> None:
        super().__init__()
        self.problem = ""
        self._wanted = wanted
        self.start([partial(self._take, steps)], threads=1)

    @property
    def thread(self) -> threading.Thread:
        return self.threads[0]

    def _join_in(self) -> cache.Task:
        if sys.platform == "linux":
            os.nice(10)  # there it holds for this thread alone, and for those that it starts
        return cache.Task(self._check)

    def cancel(self) -> None:
        super().cancel()
        self._wanted = None  # it refers to a session, which refers to this job

    def _take(self, steps: Iterable[object]) -> None:
        try:
            for _ in steps:
                cache.running_task().used.clear()
                self._check()
        except Cancelled:
            pass
        except InputError as error:
            self.problem = str(error)
        except Exception as error:
            logging.getLogger("riskcore").error(unexpected(error))
            self.problem = unexpected(error)
        finally:
            self.cancel()

    def _is_wanted(self) -> bool:
        wanted = self._wanted
        return not self.cancelled and (wanted is None or wanted())

    def _check(self) -> None:
        """Pause while there is work in the foreground, unless that is itself waiting for a result."""
        until = time.monotonic() + LONGEST_PAUSE_S
        while self._is_wanted():
            if not _in_foreground - cache.waiting or time.monotonic() > until:
                cache.check_memory()
                return
            time.sleep(0.02)
        raise Cancelled


@contextmanager
def foreground(check: Callable[[], object] = lambda: None) -> Iterator[cache.Task]:
    """Do the block as a task that someone is waiting for. `check` raises if they no longer are."""

    def check_with_memory() -> None:
        check()
        cache.check_memory()

    task = cache.Task(check_with_memory)
    _in_foreground.add(threading.get_ident())
    try:
        with task.running():
            yield task
    finally:
        _in_foreground.discard(threading.get_ident())


def in_turn(work: Callable[[T], R], items: Sequence[T], rows: int) -> Iterator[R]:
    """Yield as `map` does, for work on so many `rows` each. Several are done at once, until nobody reads on."""
    threads = _threads_for(len(items), rows)
    if threads < 2:
        yield from map(work, items)
        return
    with _Helpers() as helpers:
        yield from map(helpers.result, helpers.start([partial(work, item) for item in items], threads))


@contextmanager
def meanwhile(work: Callable[[], object], rows: int) -> Iterator[None]:
    """Begin on cached results that the block will ask for later. If that fails, the block meets the failure itself."""
    if _threads_for(2, rows) < 2:
        yield
        return
    with _Helpers() as helpers:
        helpers.start([work], threads=1)
        yield


def in_parallel(work: Callable[[Array], R], items: Array) -> list[R]:
    """Return the results of a compiled loop on each core's share of the items. It can't be stopped half way.

    The items are dealt out in turn, so that a run of costly ones is shared.
    """
    works = [partial(work, np.ascontiguousarray(items[turn::CORES])) for turn in range(CORES)]
    with _Helpers() as helpers:
        return [future.result() for future in helpers.start(works, CORES)]


def _threads_for(works: int, rows: int) -> int:
    """Return how many attacks to run at once. Work that is shared already is not shared again."""
    if rows < FEWEST_ROWS or _is_helping.get():
        return 1
    return min(CORES, works, MOST_ROWS // max(rows, 1))
