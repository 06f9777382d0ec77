"""Submit with `submit`, and wait with `results`.

To cancel work that is running, set `stop`.

The work runs in a new process, without your connections, caches and start-up
settings. To set those up once and reuse them, use a `stoppable.Pool`.
"""

from collections.abc import Callable
from concurrent.futures import Executor, Future, wait
from threading import Event
from typing import Any

from famrun import stoppable


def submit(pool: Executor, stop: Event, work: Callable[[], Any]) -> Future[Any]:
    return pool.submit(stoppable.call, work, cancel=stop, best_effort=True)


def results(
    futures: list[Future[Any]], stop: Event, timeout: float | None
) -> Any:
    try:
        return [future.result(timeout) for future in futures]
    finally:
        stop.set()
        wait(futures)
