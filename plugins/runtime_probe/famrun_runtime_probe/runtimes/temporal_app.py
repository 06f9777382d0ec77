"""The workflows and activities that `on_temporal` probes. Run as a program, it is their worker."""

import asyncio
import signal
import sys
from collections.abc import Awaitable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from temporalio import activity, workflow
from temporalio.client import Client
from temporalio.common import RetryPolicy
from temporalio.worker import Worker
from temporalio.workflow import ActivityCancellationType

from famrun_runtime_probe import arun_operation, is_blocking, run_operation
from famrun_runtime_probe.runtimes.fixes import temporal_activities, temporal_steps

TWO_SLOTS, ONE_SLOT = "two_slots", "one_slot"
# The result of a workflow whose approval was refused.
REJECTED = "rejected"

_HEARTBEAT_INTERVAL = timedelta(milliseconds=100)
_HEARTBEAT_TIMEOUT = timedelta(seconds=5)
# Some trials make a branch raise. Without this, it would be retried, and the run would not fail.
_RETRIES = RetryPolicy(non_retryable_error_types=["RuntimeError"])


async def _with_heartbeats(work: Awaitable[object]) -> None:
    async def beat() -> None:
        while True:
            activity.heartbeat()
            await asyncio.sleep(_HEARTBEAT_INTERVAL.total_seconds())

    beating = asyncio.create_task(beat())
    try:
        await work
    finally:
        beating.cancel()


@activity.defn
async def async_work(operation: str) -> None:
    await _with_heartbeats(arun_operation(operation))


@activity.defn
def blocking_work(operation: str) -> None:
    run_operation(operation)


@activity.defn
async def stoppable_work(operation: str) -> None:
    await temporal_activities.run_stoppably(run_operation, operation)


@dataclass
class WorkflowInput:
    """What a workflow is to do. `seconds` limits each attempt at an operation."""

    operations: list[str]
    together: bool = False
    # If true, the operations are: one to run first, one that needs approval, and its sibling.
    asks: bool = False
    queue: str = TWO_SLOTS
    seconds: int = 0

    def options(self) -> dict[str, Any]:
        """The options with which each activity is executed."""
        limit = timedelta(seconds=self.seconds)
        return {"task_queue": self.queue, "start_to_close_timeout": limit, "retry_policy": _RETRIES}


@workflow.defn(sandboxed=False)
class Plain:
    """An activity for each operation."""

    cancellation_type = ActivityCancellationType.TRY_CANCEL

    def __init__(self) -> None:
        self.has_asked = False
        self.approved: bool | None = None

    @workflow.signal
    def answer(self, approved: bool) -> None:
        self.approved = approved

    @workflow.query
    def is_waiting(self) -> bool:
        return self.has_asked and self.approved is None

    @workflow.run
    async def run(self, job: WorkflowInput) -> str:
        if job.asks:
            before, asking, sibling = job.operations
            await self.step(job, before)
            await asyncio.gather(self.step_if_approved(job, asking), self.step(job, sibling))
        elif job.together:
            await asyncio.gather(*(self.step(job, each) for each in job.operations))
        else:
            for operation in job.operations:
                await self.step(job, operation)
        return REJECTED if self.approved is False else "done"

    async def step_if_approved(self, job: WorkflowInput, operation: str) -> None:
        self.has_asked = True
        await workflow.wait_condition(lambda: self.approved is not None)
        if self.approved:
            await self.step(job, operation)

    async def step(self, job: WorkflowInput, operation: str) -> None:
        await workflow.execute_activity(
            "blocking_work" if is_blocking(operation) else "async_work",
            operation,
            # A blocking call cannot send heartbeats, so this would time out a healthy activity.
            heartbeat_timeout=None if is_blocking(operation) else _HEARTBEAT_TIMEOUT,
            cancellation_type=self.cancellation_type,
            **job.options(),
        )


@workflow.defn(sandboxed=False)
class Waiting(Plain):
    """A cancel waits for the activity."""

    cancellation_type = ActivityCancellationType.WAIT_CANCELLATION_COMPLETED

    @workflow.run
    async def run(self, job: WorkflowInput) -> str:
        """Temporal requires each workflow class to define its own `run`."""
        return await super().run(job)


@workflow.defn(sandboxed=False)
class Checking(Waiting):
    """No step begins after a cancel, even if the step before it finished."""

    @workflow.run
    async def run(self, job: WorkflowInput) -> str:
        return await super().run(job)

    async def step(self, job: WorkflowInput, operation: str) -> None:
        temporal_steps.raise_if_cancelled()
        await super().step(job, operation)


@workflow.defn(sandboxed=False)
class Stopping(Plain):
    """Every operation runs under `stoppable`."""

    @workflow.run
    async def run(self, job: WorkflowInput) -> str:
        return await super().run(job)

    async def step(self, job: WorkflowInput, operation: str) -> None:
        await temporal_activities.execute_step("stoppable_work", operation, **job.options())


async def run_activities(client: Client, stop: asyncio.Event) -> None:
    """Run the activity workers until `stop` is set, and then let the SDK shut them down."""

    async def serve(queue: str, slots: int) -> None:
        async with Worker(
            client,
            task_queue=queue,
            activities=[async_work, blocking_work, stoppable_work],
            activity_executor=ThreadPoolExecutor(slots),
            max_concurrent_activities=slots,
        ):
            await stop.wait()

    await asyncio.gather(serve(TWO_SLOTS, 2), serve(ONE_SLOT, 1))


async def _main(address: str) -> None:
    stop = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop.set)
    await run_activities(await Client.connect(address), stop)


if __name__ == "__main__":
    asyncio.run(_main(sys.argv[1]))
