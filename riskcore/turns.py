"""Attack several things at once, for a caller who takes the results one by one."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextvars import ContextVar
from typing import TypeVar

from riskcore import cache
from riskcore.compiled import CORES

FEWEST_ROWS = 20_000  # on fewer, the time goes on Python, which runs one thread at a time
MOST_ROWS = 1_500_000  # under attack at once, as each attack has arrays of its own
T = TypeVar("T")
R = TypeVar("R")
_shared = ContextVar("shared", default=False)


def in_turn(work: Callable[[T], R], items: Sequence[T], rows: int) -> Iterator[R]:
    """As `map`, for work on so many `rows` each. It pauses with the caller's task, and ends if nobody reads on."""
    threads = min(CORES, len(items), MOST_ROWS // max(rows, 1))
    if threads < 2 or rows < FEWEST_ROWS or _shared.get():
        yield from map(work, items)
        return
    task, going, over = cache.running_task(), threading.Lock(), threading.Event()

    def check() -> None:
        with going:
            if over.is_set():
                raise cache.Stopped

    def shared(item: T) -> R:
        _shared.set(True)
        with task.part(check).running():
            return work(item)

    pool = ThreadPoolExecutor(threads)
    try:
        for result in [pool.submit(shared, item) for item in items]:
            while not wait([result], 0.05).done:
                with going:
                    task.check()
            yield result.result()
    finally:
        over.set()
        pool.shutdown(wait=False, cancel_futures=True)
