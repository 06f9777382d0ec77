"""In `execute`, do the work with `run_stoppably`. Leave `cancel` empty.

In the client, read each stream inside `cancelled_on_timeout`.

The work runs in a new process, without your connections, caches and start-up
settings. To set those up once and reuse them, use a `stoppable.Pool`.
"""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable
from typing import Any

from a2a.client import A2AClientTimeoutError, Client
from a2a.server.tasks import TaskUpdater
from a2a.types import CancelTaskRequest

from famrun import stoppable


async def run_stoppably(updater: TaskUpdater, work: Callable[[], Any]) -> Any:
    try:
        return await stoppable.acall(work, best_effort=True)
    except asyncio.CancelledError:
        await updater.cancel()
        raise


@contextlib.asynccontextmanager
async def cancelled_on_timeout(
    client: Client, task_id: str
) -> AsyncIterator[None]:
    try:
        yield
    except A2AClientTimeoutError:
        await client.cancel_task(CancelTaskRequest(id=task_id))
        raise
