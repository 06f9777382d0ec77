"""Temporal: its development server, and a worker with one slot for activities."""

import os
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from typing import Any, ClassVar

from temporalio.client import Client, WorkflowHandle
from temporalio.service import RPCError, RPCStatusCode
from temporalio.worker import Worker

from famrun_runtime_probe import Runtime
from famrun_runtime_probe.runtime import Status
from famrun_runtime_probe.runtimes.temporal_app import Steps, blocking_work, work
from famrun_runtime_probe.runtimes.tools import free_port, launch, when_ready

_STATUSES: dict[str, Status] = {
    "RUNNING": "running",
    "CANCELED": "cancelled",
    "COMPLETED": "completed",
}


class Temporal(Runtime):
    """`WorkflowHandle.cancel()`. A cooperative activity sends heartbeats."""

    package = "temporalio"
    programs: ClassVar = {"temporal": "conda install -c conda-forge temporalio-cli"}
    promise = "requested"
    source = (
        "An activity's default cancellation type is `TRY_CANCEL`, and the SDK's README says that "
        "it must send heartbeats to hear of a cancellation."
    )
    waits = checks = False

    async def start(self) -> None:
        os.environ["TEMPORAL_VERSION_CHECK_DISABLED"] = "1"
        port, quiet = free_port(), "frontend.enableServerVersionCheck=false"
        options = ["--ip", "127.0.0.1", "--port", port, "--dynamic-config-value", quiet]
        server = launch(self.stack, "temporal", "server", "start-dev", "--headless", *options)

        async def connect() -> object:
            self.client = await Client.connect(f"127.0.0.1:{port}")
            return await self.client.count_workflows()

        await when_ready(server, connect)
        often: dict[str, Any] = {"max_heartbeat_throttle_interval": timedelta(milliseconds=100)}
        worker = Worker(
            self.client,
            task_queue="probe",
            workflows=[Steps],
            activities=[work, blocking_work],
            activity_executor=self.stack.enter_context(ThreadPoolExecutor(1)),
            max_concurrent_activities=1,
            **often if self.waits else {},
        )
        await self.stack.enter_async_context(worker)

    async def submit(self, *operations: str) -> WorkflowHandle[Any, Any]:
        arguments = [operations, self.waits, self.checks]
        return await self.client.start_workflow(
            Steps.run, args=arguments, id=uuid.uuid4().hex, task_queue="probe"
        )

    submit_queued = submit_steps = submit

    async def cancel(self, handle: WorkflowHandle[Any, Any]) -> bool:
        try:
            await handle.cancel()
        except RPCError as error:
            if error.status != RPCStatusCode.NOT_FOUND:
                raise
            return False
        return True

    async def status(self, handle: WorkflowHandle[Any, Any]) -> Status:
        status = (await handle.describe()).status
        return _STATUSES.get(status.name if status else "RUNNING", "failed")


class Wait(Temporal):
    """`WAIT_CANCELLATION_COMPLETED`, with heartbeats throttled to 0.1 s in place of 30."""

    configuration, mends = "wait", "default"
    source = "That type waits for the activity, which is free to finish in spite of the cancel."
    waits = True


class WaitAndCheck(Wait):
    """As `wait`, and the workflow looks at `cancellation_reason()` before each step."""

    configuration, mends = "wait_and_check", "wait"
    checks = True
