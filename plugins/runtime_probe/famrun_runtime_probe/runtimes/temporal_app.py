"""The workflows and the activities of on_temporal. Run as a program, it is their worker."""

import asyncio
import signal
import sys
from collections.abc import Awaitable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import timedelta

from temporalio import activity, workflow
from temporalio.client import Client
from temporalio.common import RetryPolicy
from temporalio.worker import Worker
from temporalio.workflow import ActivityCancellationType

from famrun_runtime_probe import arun_operation, is_blocking, run_operation
from famrun_runtime_probe.runtimes.tools import stoppably

TWO_SLOTS, ONE_SLOT = "two_slots", "one_slot"
# The result of a workflow whose approval was refused.
REJECTED = "rejected"

# A stop is heard only in the answer to a heartbeat, so several must be sent within a grace.
_HEARTBEAT_INTERVAL = timedelta(milliseconds=100)
_HEARTBEAT_TIMEOUT = timedelta(seconds=5)
# Without this, the branch that a trial makes raise would be retried, and the run would not fail.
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
    await _with_heartbeats(stoppably(operation))


@dataclass
class WorkflowInput:
    """What a workflow is to do. `seconds` limits each attempt at an operation."""

    operations: list[str]
    together: bool = False
    # If so, the operations are one to run first, one that needs an approval, and its sibling.
    asks: bool = False
    queue: str = TWO_SLOTS
    # Only this limit shows that a worker has died in a blocking call, so a trial must outlast it.
    seconds: int = 10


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

    def activity_for(self, operation: str) -> str:
        return "blocking_work" if is_blocking(operation) else "async_work"

    async def step(self, job: WorkflowInput, operation: str) -> None:
        name = self.activity_for(operation)
        await workflow.execute_activity(
            name,
            operation,
            task_queue=job.queue,
            start_to_close_timeout=timedelta(seconds=job.seconds),
            # A blocking call cannot send heartbeats, so this would time it out while it was well.
            heartbeat_timeout=None if name == "blocking_work" else _HEARTBEAT_TIMEOUT,
            retry_policy=_RETRIES,
            cancellation_type=self.cancellation_type,
        )


@workflow.defn(sandboxed=False)
class Waiting(Plain):
    """A cancel waits for the activity."""

    cancellation_type = ActivityCancellationType.WAIT_CANCELLATION_COMPLETED

    @workflow.run
    async def run(
        self, job: WorkflowInput
    ) -> str:  # Temporal wants each workflow to define its own.
        return await super().run(job)


@workflow.defn(sandboxed=False)
class Checking(Waiting):
    """No step begins after a cancel, even if the step before it finished."""

    @workflow.run
    async def run(self, job: WorkflowInput) -> str:
        return await super().run(job)

    async def step(self, job: WorkflowInput, operation: str) -> None:
        if workflow.cancellation_reason() is not None:
            raise asyncio.CancelledError
        await super().step(job, operation)


@workflow.defn(sandboxed=False)
class Stopping(Checking):
    """Every operation runs under `stoppable`."""

    @workflow.run
    async def run(self, job: WorkflowInput) -> str:
        return await super().run(job)

    def activity_for(self, operation: str) -> str:
        return "stoppable_work"


async def run_activities(client: Client, stop: asyncio.Event) -> None:
    """Work until the event is set, and then shut down in the SDK's own way."""

    async def serve(queue: str, slots: int) -> None:
        async with Worker(
            client,
            task_queue=queue,
            activities=[async_work, blocking_work, stoppable_work],
            activity_executor=ThreadPoolExecutor(slots),
            max_concurrent_activities=slots,
            max_heartbeat_throttle_interval=_HEARTBEAT_INTERVAL,
        ):
            await stop.wait()

    await asyncio.gather(serve(TWO_SLOTS, 2), serve(ONE_SLOT, 1))


async def _main(address: str) -> None:
    stop = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop.set)
    await run_activities(await Client.connect(address), stop)


if __name__ == "__main__":
    asyncio.run(_main(sys.argv[1]))
