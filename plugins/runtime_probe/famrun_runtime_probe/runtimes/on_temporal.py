"""Temporal: its development server, a worker for workflows, and a process for activities."""

import asyncio
import contextlib
import os
import sys
import uuid
from typing import Any, ClassVar, TypeAlias

from temporalio.api.enums.v1 import TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest
from temporalio.client import Client, WorkflowFailureError, WorkflowHandle
from temporalio.service import RPCError, RPCStatusCode
from temporalio.worker import Worker

from famrun_runtime_probe import Runtime
from famrun_runtime_probe.authoring.runtime import Declared, Status, StatusAnswer
from famrun_runtime_probe.runtimes import temporal_app
from famrun_runtime_probe.runtimes.fixes import code_of, temporal_activities, temporal_steps
from famrun_runtime_probe.runtimes.temporal_app import ONE_SLOT, REJECTED, TWO_SLOTS, WorkflowInput
from famrun_runtime_probe.runtimes.tools import free_port, launch, when_ready

Handle: TypeAlias = WorkflowHandle[Any, Any]

_WORKFLOWS = "workflows"
_CANCEL_SECONDS = 2
_STATUSES: dict[str, Status] = {
    "RUNNING": "running",
    "CANCELED": "cancelled",
    "COMPLETED": "completed",
}
_SERVER_SETTINGS = (
    "frontend.enableServerVersionCheck=false",
    # With the default of four partitions, a task may wait in one that no worker is polling.
    "matching.numTaskqueueReadPartitions=1",
    "matching.numTaskqueueWritePartitions=1",
)


class Temporal(Runtime):
    """The Python SDK, with `sandboxed=False`. The time limit is each activity's
    `start_to_close_timeout`. An async activity calls `heartbeat()` every 0.1 s, which the SDK
    throttles to one in 4 s, so a stop takes up to that long. A blocking activity sends no
    heartbeats. A worker has two activity slots, and is replaced when it exits. A failing branch is
    not retried. The development server has one partition for each queue. An approval is sent as a
    Temporal signal. A run counts as paused once no activity is pending and a query says that the
    workflow is waiting for the approval.
    """

    package = "temporalio"
    called: ClassVar[Declared] = {
        "cancel": "`WorkflowHandle.cancel()`",
        "timeout": "`start_to_close_timeout` of about 2 s",
        "failure": "`gather`",
        "approval": "a signal",
        "shutdown": "`Worker.shutdown()`",
        "crash": "SIGKILL",
    }
    mode = "dev server"
    settings = "`heartbeat_timeout` 5 s if async, limit 15 s"
    programs: ClassVar = {"temporal": "conda install -c conda-forge temporalio-cli"}
    promise: ClassVar[Declared] = "requested"
    stops: ClassVar[Declared] = {"cancel": "waiting", "timeout": "nothing"}
    source = (
        "The SDK's README says that an activity hears of a cancel only if it has a "
        "`heartbeat_timeout` and sends heartbeats, and the default, `TRY_CANCEL`, does not wait "
        "for it. An attempt that times out or loses its worker is retried by design, so Temporal "
        "asks that activities be idempotent."
    )
    status_from = "the workflow's `describe()`, and for an approval its query and its result"
    side_by_side = True
    # Temporal notices that a worker died in a blocking call only when the activity's time limit
    # (`limit_seconds`) passes, so that limit must be short. A drain would outlast the limit, and
    # the trial would show what the limit does instead of what the stop does. A worker's shutdown
    # has no time limit.
    drain: ClassVar[float | None] = 0
    limit_seconds = 15
    grace = 5  # An activity hears of a stop with its next heartbeat, which is up to 4 s away.
    workflow: type[temporal_app.Plain] = temporal_app.Plain

    async def start(self) -> None:
        # The ids of the workflows that need an approval.
        self.asking: set[str] = set()
        for name in list(os.environ):
            if name.startswith(("TEMPORAL_", "OTEL_")):
                del os.environ[name]
        os.environ["TEMPORAL_VERSION_CHECK_DISABLED"] = "1"
        # Many servers run at once. These make each take less of the processor.
        os.environ.update(GOMAXPROCS="1", GOGC="400")
        port = free_port()
        address = f"127.0.0.1:{port}"
        options = ["--headless", "--ip", "127.0.0.1", "--port", port, "--disable-config-file"]
        for setting in _SERVER_SETTINGS:
            options += ["--dynamic-config-value", setting]
        server = launch(self.stack, "temporal", "server", "start-dev", *options)

        async def connect() -> object:
            self.client = await Client.connect(address)
            return await self.client.count_workflows()

        await when_ready(server, connect)
        program = [sys.executable, "-P", "-m", temporal_app.__name__]
        self.worker = launch(self.stack, *program, address)
        await self.stack.enter_async_context(
            Worker(self.client, task_queue=_WORKFLOWS, workflows=[self.workflow])
        )
        await when_ready(self.worker, self.is_polled)

    def replace_worker(self) -> None:
        """Start a new worker in this process, so that a retry need not wait for Python to start."""
        stop = asyncio.Event()
        self.replacement = asyncio.create_task(temporal_app.run_activities(self.client, stop))
        self.stack.callback(stop.set)

    async def is_polled(self) -> bool:
        request = DescribeTaskQueueRequest(
            namespace=self.client.namespace,
            task_queue=TaskQueue(name=TWO_SLOTS),
            task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_ACTIVITY,
        )
        return bool((await self.client.workflow_service.describe_task_queue(request)).pollers)

    async def begin(self, job: WorkflowInput) -> Handle:
        job.seconds = job.seconds or self.limit_seconds
        return await self.client.start_workflow(
            self.workflow.run, job, id=uuid.uuid4().hex, task_queue=_WORKFLOWS
        )

    async def submit(self, *operations: str) -> Handle:
        return await self.begin(WorkflowInput(list(operations)))

    submit_steps = submit

    async def submit_queued(self, operation: str) -> Handle:
        return await self.begin(WorkflowInput([operation], queue=ONE_SLOT))

    async def submit_together(self, *operations: str) -> Handle:
        return await self.begin(WorkflowInput(list(operations), together=True))

    async def submit_with_timeout(self, operation: str, seconds: int) -> Handle:
        return await self.begin(WorkflowInput([operation], seconds=seconds))

    async def submit_for_approval(self, *operations: str) -> Handle:
        handle = await self.begin(WorkflowInput(list(operations), asks=True))
        self.asking.add(handle.id)
        return handle

    async def answer(self, handle: Handle, approved: bool) -> None:
        await handle.signal(self.workflow.answer, approved)

    async def cancel(self, handle: Handle) -> bool:
        """Cancel, and wait briefly for the result: a cancel takes several server round trips."""
        try:
            await handle.cancel()
        except RPCError as error:
            if error.status != RPCStatusCode.NOT_FOUND:
                raise
            return False
        with contextlib.suppress(WorkflowFailureError, TimeoutError):
            await asyncio.wait_for(handle.result(), _CANCEL_SECONDS)
        return True

    async def restart(self) -> None:
        self.worker.terminate()
        await asyncio.to_thread(self.worker.wait)
        self.replace_worker()

    async def shutdown(self) -> None:
        self.worker.terminate()
        self.replace_worker()

    async def crash(self) -> None:
        self.worker.kill()
        self.replace_worker()

    async def status(self, handle: Handle) -> StatusAnswer:
        asks = handle.id in self.asking
        # Query before `describe`, so the description includes activities started with the question.
        is_waiting = False
        if asks:
            is_waiting = await handle.query(self.workflow.is_waiting)
        description = await handle.describe()
        assert description.status
        word = description.status.name
        if is_waiting and word == "RUNNING" and not description.raw_description.pending_activities:
            return "paused"
        if asks and word == "COMPLETED" and await handle.result() == REJECTED:
            return "cancelled", REJECTED
        return _STATUSES.get(word, "failed"), word


class Stoppable(Temporal):
    """Every activity runs its work under famrun's `stoppable` and sends heartbeats meanwhile. The
    workflow waits for a cancelled activity, and looks for a cancel before each step.
    """

    configuration, mends = "stoppable", ("default", "wait")
    settings = "`heartbeat_timeout` 5 s if async, limit 120 s, `WAIT_CANCELLATION_COMPLETED`"
    drain, limit_seconds = None, 120
    fix = code_of(temporal_activities)
    promise: ClassVar[Declared] = {"cancel": "ended", "others": "requested"}
    stops: ClassVar[Declared] = {"cancel": "everything", "timeout": "nothing"}
    source = (
        "famrun documents that when a call of `stoppable` returns or raises, no process that it "
        "started is left. A cancel waits for that call to end. An attempt that times out or loses "
        "its worker is still retried."
    )
    workflow = temporal_app.Stopping


class Wait(Temporal):
    """Activities have the cancellation type `WAIT_CANCELLATION_COMPLETED`."""

    configuration = "wait"
    settings, drain, limit_seconds = Stoppable.settings, None, Stoppable.limit_seconds
    stops = "nothing"
    source = (
        "That type waits for the activity, which is free to finish in spite of the cancel. The "
        "SDK's README says that a cancel is delivered only once, so the workflow may then go on."
    )
    workflow: type[temporal_app.Plain] = temporal_app.Waiting
    # Only the cancel differs from `default`.
    submit_with_timeout: Any = None
    submit_together: Any = None
    submit_for_approval: Any = None
    answer: Any = None
    restart: Any = None
    shutdown: Any = None
    crash: Any = None


class WaitAndCheck(Wait):
    """Like the `wait` configuration, but the workflow also checks `cancellation_reason()` before
    each step.
    """

    configuration, mends = "wait_and_check", "wait"
    fix = code_of(temporal_steps)
    stops = "cooperative"
    source = "`cancellation_reason` is documented to show that the workflow was asked to cancel."
    workflow = temporal_app.Checking
