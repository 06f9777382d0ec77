"""Call `run_stoppably` in a task, and limit it with `soft_time_limit`.

Give all of a run's tasks one key. To cancel, call `StopKey(app, key).set()`,
and not `revoke()`. The result backend must be Redis.

The work runs in a new process, without your connections, caches and start-up
settings. To set those up once and reuse them, use a `stoppable.Pool`.
"""

import threading
from collections.abc import Callable
from typing import Any

from celery import Celery

from famrun import stoppable


class StopKey(threading.Event):
    """An event that a client can set, and any worker can see."""

    def __init__(self, app: Celery, key: str) -> None:
        super().__init__()
        self.redis, self.key = app.backend.client, key

    def set(self) -> None:
        self.redis.set(self.key, "stop")

    def is_set(self) -> bool:
        return bool(self.redis.exists(self.key))


def run_stoppably(app: Celery, key: str, work: Callable[[], Any]) -> Any:
    stop = StopKey(app, key)
    try:
        return stoppable.call(work, cancel=stop, grace=0, best_effort=True)
    except Exception:
        stop.set()  # This stops the rest of a group.
        raise
