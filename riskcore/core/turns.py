"""Do several things at once, for a caller who takes the results one by one."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, closing, nullcontext
from contextvars import ContextVar
from functools import partial
from typing import TypeVar

from riskcore.core import cache
from riskcore.core.compiled import CORES

FEWEST_ROWS = 20_000  # on fewer, the time goes on Python, which runs one thread at a time
MOST_ROWS = 1_500_000  # under attack at once, as each attack has arrays of its own
T = TypeVar("T")
R = TypeVar("R")
_shared = ContextVar("shared", default=False)


class _Helpers:
    """Threads that work as part of the caller's task, until they are closed."""

    def __init__(self, threads: int) -> None:
        self._task, self._pool = cache.running_task(), ThreadPoolExecutor(threads)
        self._going, self._over = threading.Lock(), False

    def begin(self, work: Callable[[], R]) -> Future[R]:
        def shared() -> R:
            _shared.set(True)
            with self._task.part(self._check).running():
                return work()

        return self._pool.submit(shared)

    def result(self, begun: Future[R]) -> R:
        """While the caller's task is paused, so are the helpers."""
        while not wait([begun], 0.05).done:
            with self._going:
                self._task.check()
        return begun.result()

    def close(self) -> None:
        self._over = True
        self._pool.shutdown(wait=False, cancel_futures=True)

    def _check(self) -> None:
        with self._going:
            if self._over:
                raise cache.Stopped


def _threads(jobs: int, rows: int) -> int:
    return 1 if rows < FEWEST_ROWS or _shared.get() else min(CORES, jobs, MOST_ROWS // max(rows, 1))


def in_turn(work: Callable[[T], R], items: Sequence[T], rows: int) -> Iterator[R]:
    """As `map`, for work on so many `rows` each. It pauses with the caller's task, and ends if nobody reads on."""
    if (threads := _threads(len(items), rows)) < 2:
        yield from map(work, items)
        return
    with closing(_Helpers(threads)) as helpers:
        yield from map(helpers.result, [helpers.begin(partial(work, item)) for item in items])


def meanwhile(work: Callable[[], object], rows: int) -> AbstractContextManager[object]:
    """Begin on cached results that the block will ask for later. If that fails, the block meets the failure itself."""
    if _threads(2, rows) < 2:
        return nullcontext()
    (helpers := _Helpers(1)).begin(work)
    return closing(helpers)
