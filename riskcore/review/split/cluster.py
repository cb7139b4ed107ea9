"""Run a function over many items, on Dask's workers. They must see the same folders as this process."""

import gc
import logging
import os
import pickle
import secrets
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

from riskcore.core.errors import InputError, unexpected
from riskcore.core.threads import CORES

Job = TypeVar("Job")
Item = TypeVar("Item")
T = TypeVar("T")
PATIENCE_S = 60


def put(path: Path, data: bytes) -> None:
    """Write the file whole or not at all, so that a lost worker's task can be run again."""
    draft = path.with_name(f".{secrets.token_hex(8)}")
    draft.write_bytes(data)
    os.replace(draft, path)


def _task(item: Item, work: Callable[[Any, Item], T], job: Path) -> T:
    try:
        return work(pickle.loads(job.read_bytes()), item)
    except InputError:
        raise
    except Exception as error:
        cause = unexpected(error) if job.exists() else f"A worker can't see {job.parent.parent}. Share that folder."
    finally:
        gc.collect()  # a piece's results point back at their cache
    raise InputError(cause)  # Dask would log the error's own text, which may quote a cell


@dataclass(frozen=True)
class Workers:
    """Dask's `client`, and a folder that its workers see. With no client, the items are done here, in turn."""

    scratch: Path
    client: Any = None

    def map(self, work: Callable[[Job, Item], T], job: Job, items: Iterable[Item]) -> Iterator[T]:
        """Yield `work(job, item)` for each item, in order."""
        if self.client is None:
            yield from (work(job, item) for item in items)
            return
        token = secrets.token_hex(8)
        path = self.scratch / f"job-{token}"
        put(path, pickle.dumps(job))
        futures = self.client.map(_task, list(items), work=work, job=path, key=f"{work.__name__}-{token}")
        while futures:
            yield self._result(futures.pop(0))

    def _result(self, future: Any) -> Any:
        """Return a task's result, or give up if no worker is left. Dask itself would wait for ever."""
        try:
            while True:
                with suppress(TimeoutError):
                    return future.result(timeout=1)
                self.client.wait_for_workers(1, timeout=PATIENCE_S)
        except (OSError, CancelledError):
            lost = f"The cluster is gone, or has had no worker for {PATIENCE_S:g} seconds. Nothing was written."
            raise InputError(f"{lost} Check its workers and their memory, and run this again.") from None


@contextmanager
def started(address: str | None, workers: int | None, scratch: Path) -> Iterator[Workers]:
    """Yield the cluster at this address, or else one of so many `workers` on loopback.

    Whoever can connect to a cluster can run code on it, so the local one takes only TLS, with keys made for this run.
    Without Dask, or `cryptography` to make the keys, there is no local cluster and this process does the work.
    """
    if address and not find_spec("distributed"):
        raise InputError("A cluster needs Dask. Install it: pip install 'riskcore[cluster]'.")
    if not address and not (find_spec("distributed") and find_spec("cryptography")):
        yield Workers(scratch)
        return
    from distributed import Client, KilledWorker

    with ExitStack() as stack:
        cluster = address or stack.enter_context(_local_cluster(workers or CORES, scratch))
        try:
            client = stack.enter_context(Client(cluster, timeout=PATIENCE_S, set_as_default=False))
            client.wait_for_workers(1, timeout=PATIENCE_S)
        except (OSError, ValueError, RuntimeError, TypeError):  # the last is of a tls:// address with no certificates
            check = "Check the address, and Dask's TLS settings."
            raise InputError(f"No Dask scheduler with a worker answers at {address}. {check}") from None
        try:
            yield Workers(scratch, client)
        except KilledWorker:
            raise InputError("One piece ended several workers in turn. Give each worker more memory.") from None


def _local_cluster(workers: int, scratch: Path) -> Any:
    from distributed import LocalCluster

    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        memory_limit=0,
        security=True,
        local_directory=str(scratch),
        host="127.0.0.1",
        dashboard_address=None,
        silence_logs=logging.CRITICAL,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # even with no dashboard, it serves its health
    )
