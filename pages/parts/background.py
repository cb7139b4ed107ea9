"""Work that no page is waiting for. It gives way to every page that is being drawn, and stops when memory is short."""

import logging
import math
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import psutil

from riskcore.core import cache
from riskcore.core.errors import InputError, unexpected

LONGEST_PAUSE_S = 3  # so that a busy server still gets on with a search
LEAST_SPARE = 300 * 2**20
_drawing: set[int] = set()
_pressing: set[int] = set()  # the threads of jobs that someone may soon wait for
_next_look = 0.0


def spare_bytes() -> float:
    """A container shows the whole machine's memory, so its own limit has to be stated."""
    limit = float(os.environ.get("RISKCORE_MEMORY_GB", math.inf)) * 2**30
    return float(min(psutil.virtual_memory().available, limit - psutil.Process().memory_info().rss))


def check_memory() -> None:
    """Refuse to go on before the machine starts to swap, and every page hangs."""
    global _next_look
    if time.monotonic() > _next_look and spare_bytes() < LEAST_SPARE:
        cache.trim(0, fewest=0)
        cache.give_back()
        if spare_bytes() < LEAST_SPARE:
            raise MemoryError
    if time.monotonic() > _next_look:
        _next_look = time.monotonic() + 0.1


@contextmanager
def drawing(check: Callable[[], object]) -> Iterator[cache.Task]:
    """For a page's run. `check` raises if the page is no longer wanted."""

    def both() -> None:
        check()
        check_memory()

    _drawing.add(threading.get_ident())
    try:
        with (task := cache.Task(both)).running():
            yield task
    finally:
        _drawing.discard(threading.get_ident())


def when_idle() -> Iterator[None]:
    """A job's steps until every other has ended, or has come here too."""
    _pressing.discard(threading.get_ident())
    cache.push_nothing_out()
    while _pressing:
        time.sleep(0.1)
        yield


class Job:
    """Steps taken on a thread of their own, until they end or are stopped. `problem` says why they failed."""

    def __init__(self, steps: Iterator[object], wanted: Callable[[], bool] = lambda: True) -> None:
        self.stopped, self.problem, self._wanted = False, "", wanted
        self.thread = threading.Thread(target=self._run, args=(steps,), daemon=True)
        self.thread.start()

    def _run(self, steps: Iterator[object]) -> None:
        if sys.platform == "linux":
            os.nice(10)  # there it holds for this thread alone, and for those that it starts
        _pressing.add(threading.get_ident())
        try:
            with (task := cache.Task(self._check)).running():
                for _ in steps:
                    task.used.clear()
                    self._check()
        except cache.Stopped:
            pass
        except InputError as error:
            self.problem = str(error)
        except Exception as error:
            logging.getLogger("riskcore").error(unexpected(error))
            self.problem = unexpected(error)
        finally:
            _pressing.discard(threading.get_ident())
            self._wanted = bool  # it refers to a session, which refers to this job

    def _check(self) -> None:
        """A page that waits for this job's result is no reason to pause."""
        until = time.monotonic() + LONGEST_PAUSE_S
        while not self.stopped and self._wanted():
            if not _drawing - cache.waiting or time.monotonic() > until:
                return check_memory()
            time.sleep(0.02)
        raise cache.Stopped
