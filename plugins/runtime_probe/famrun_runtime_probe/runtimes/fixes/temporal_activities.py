"""Use `run_stoppably` in each activity, and `execute_step` in the workflow.

The work runs in a new process, without your connections, caches and start-up
settings. To set those up once and reuse them, use a `stoppable.Pool`.
"""

import asyncio
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from temporalio import activity, workflow

from famrun import stoppable

WAIT = workflow.ActivityCancellationType.WAIT_CANCELLATION_COMPLETED


async def run_stoppably(work: Callable[..., Any], *arguments: Any) -> Any:
    async def beat() -> None:
        while True:
            activity.heartbeat()
            await asyncio.sleep(0.1)

    beating = asyncio.create_task(beat())
    try:
        return await stoppable.acall(work, *arguments, best_effort=True)
    finally:
        beating.cancel()


async def execute_step(name: str, argument: Any, **options: Any) -> Any:
    """Run one step. A cancel reaches it within 80% of `heartbeat_timeout`."""
    if workflow.cancellation_reason() is not None:
        raise asyncio.CancelledError
    return await workflow.execute_activity(
        name,
        argument,
        heartbeat_timeout=timedelta(seconds=5),
        cancellation_type=WAIT,
        **options,
    )
