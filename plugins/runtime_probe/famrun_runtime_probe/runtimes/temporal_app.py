"""The workflow and the activities of on_temporal."""

import asyncio
from datetime import timedelta

from temporalio import activity, workflow
from temporalio.workflow import ActivityCancellationType

from famrun_runtime_probe import arun_operation, is_blocking, run_operation


@activity.defn
async def work(operation: str) -> None:
    await arun_operation(operation, activity.heartbeat)


@activity.defn
def blocking_work(operation: str) -> None:
    run_operation(operation)


@workflow.defn(sandboxed=False)
class Steps:
    @workflow.run
    async def run(self, operations: list[str], waits: bool, checks: bool) -> None:
        how = ActivityCancellationType
        for operation in operations:
            if checks and workflow.cancellation_reason() is not None:
                raise asyncio.CancelledError
            await workflow.execute_activity(
                "blocking_work" if is_blocking(operation) else "work",
                operation,
                start_to_close_timeout=timedelta(hours=2),
                cancellation_type=how.WAIT_CANCELLATION_COMPLETED if waits else how.TRY_CANCEL,
            )
