"""Where work can run besides this process: on local cores, or on a Dask cluster."""

import collections
import contextlib
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor
from multiprocessing.connection import Connection
from typing import TypeVar

from famrun.common.errors import FamrunError, needing_extra

T = TypeVar("T")
R = TypeVar("R")

_CONNECT_SECONDS = 10


def in_order(
    executor: Executor, work: Callable[[T], R], items: Iterable[T], *, ahead: int
) -> Iterator[R]:
    """Like `executor.map`, but with only a few items in flight, so that memory stays flat."""
    pending: collections.deque[Future[R]] = collections.deque()
    for item in items:
        pending.append(executor.submit(work, item))
        if len(pending) >= ahead:
            yield pending.popleft().result()
    yield from (future.result() for future in pending)


def usable_cores() -> int:
    """The cores that this process may use, which in a container may be fewer than there are."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextlib.contextmanager
def local_pool(workers: int) -> Iterator[tuple[Executor, int]]:
    """A pool of processes, and their number."""
    context = multiprocessing.get_context("spawn")
    dismissed, dismiss = context.Pipe(duplex=False)
    with ProcessPoolExecutor(workers, context, _serve_until, (dismissed,)) as pool, dismissed:
        try:
            yield pool, workers
            pool.shutdown()
        except BrokenExecutor:
            raise FamrunError("A worker died, perhaps for want of memory. Lower --jobs.") from None
        finally:
            dismiss.close()


def _serve_until(dismissed: Connection) -> None:
    """A worker ends as soon as its pipe closes: on an error, on Ctrl-C, or if famrun is killed."""

    def watch() -> None:
        dismissed.poll(None)
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


@contextlib.contextmanager
def dask_cluster(address: str) -> Iterator[tuple[Executor, int]]:
    """A Dask cluster as an executor, and its number of threads."""
    with needing_extra("dask"):
        from distributed import Client, KilledWorker
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise FamrunError(
            f"Cannot reach a Dask scheduler at {address}: {error}. "
            "Start one with `dask scheduler`, and give its address."
        ) from None
    with client:
        try:
            # Without `pure=False`, Dask would merge submissions that look alike.
            yield client.get_executor(pure=False), max(1, sum(client.nthreads().values()))
        except KilledWorker:
            raise FamrunError("Dask's workers died. Check their memory and their logs.") from None
