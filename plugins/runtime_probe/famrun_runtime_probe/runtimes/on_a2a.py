"""The A2A SDK: its client, and its server in another process, over HTTP."""

import asyncio
import os
import sys
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path
from typing import ClassVar

# The SDK reads this as it is imported, here and in the server.
os.environ["OTEL_INSTRUMENTATION_A2A_SDK_ENABLED"] = "false"

import attrs
import httpx
from a2a.client import (
    A2AClientError,
    A2AClientTimeoutError,
    ClientCallContext,
    ClientConfig,
    create_client,
)
from a2a.helpers import new_text_message
from a2a.types import (
    CancelTaskRequest,
    GetTaskRequest,
    Role,
    SendMessageRequest,
    StreamResponse,
    TaskState,
)
from a2a.utils.errors import TaskNotCancelableError

from famrun_runtime_probe import Runtime
from famrun_runtime_probe.authoring.runtime import Declared, Status, StatusAnswer
from famrun_runtime_probe.runtimes import tools
from famrun_runtime_probe.runtimes.fixes import a2a_tasks, code_of

_SERVER = "famrun_runtime_probe.runtimes.a2a_server"
_STATUSES: dict[str, Status] = {
    "TASK_STATE_SUBMITTED": "running",
    "TASK_STATE_WORKING": "running",
    "TASK_STATE_INPUT_REQUIRED": "paused",
    "TASK_STATE_COMPLETED": "completed",
    "TASK_STATE_CANCELED": "cancelled",
    "TASK_STATE_REJECTED": "cancelled",
    "TASK_STATE_FAILED": "failed",
}


@attrs.define
class Handle:
    """One task. `caller` reads its stream, and `state` is the latest state in that stream."""

    id: str
    state: TaskState
    caller: asyncio.Task[None] = attrs.field(init=False)


def _told(state: TaskState) -> StatusAnswer:
    word = TaskState.Name(state)
    return _STATUSES[word], word


class A2A(Runtime):
    """`cancel_task`, a call's `timeout` and `input-required`, on a uvicorn server that keeps its
    tasks in memory. Blocking work is in `to_thread`. The HTTP client has no timeout of its own, and
    the server calls `handler.aclose()` as it shuts down.
    """

    package = "a2a-sdk"
    called: ClassVar[Declared] = {
        "cancel": "`cancel_task()`",
        "timeout": "the call's `timeout`",
        "approval": "`input-required`",
        "disconnect": "the stream closes",
        "shutdown": "SIGTERM",
        "crash": "SIGKILL",
    }
    mode = "JSON-RPC, uvicorn, `to_thread`"
    promise = "requested"
    stops: ClassVar[Declared] = {"cancel": "cooperative", "timeout": "nothing"}
    source = (
        "The specification defines a cancel as an attempt that may fail (3.1.5), and lets a task "
        "outlive its streams (3.5.2), so a client's timeout or disconnect stops nothing. "
        "`AgentExecutor` documents that a cancel raises `CancelledError` in `execute`."
    )
    status_from = "the client's stream, then `get_task`, and then the server's exit"
    side_by_side = True
    executor: ClassVar[str] = "plain"

    async def start(self) -> None:
        url_file = Path(self.stack.enter_context(tempfile.TemporaryDirectory()), "url")
        self.server = tools.launch(
            self.stack, sys.executable, "-P", "-m", _SERVER, self.executor, url_file
        )
        await tools.when_ready(self.server, lambda: asyncio.to_thread(url_file.read_text))
        # Drop idle connections before uvicorn does: one that it closes could look like a crash.
        limits = httpx.Limits(keepalive_expiry=1)
        http = httpx.AsyncClient(timeout=None, limits=limits, trust_env=False)
        config = ClientConfig(httpx_client=await self.stack.enter_async_context(http))
        self.client = await create_client(url_file.read_text(), config)

    def send(
        self, text: str, task_id: str | None = None, seconds: int | None = None
    ) -> AsyncIterator[StreamResponse]:
        message = new_text_message(text, task_id=task_id, role=Role.ROLE_USER)
        context = ClientCallContext(timeout=seconds)
        return self.client.send_message(SendMessageRequest(message=message), context=context)

    async def begin(self, stream: AsyncIterator[StreamResponse]) -> Handle:
        task = (await anext(stream)).task
        run = Handle(task.id, task.status.state)
        run.caller = asyncio.create_task(self.listen(run, stream))
        return run

    async def listen(self, run: Handle, stream: AsyncIterator[StreamResponse]) -> None:
        async for event in stream:
            if event.HasField("status_update"):
                run.state = event.status_update.status.state

    async def submit(self, operation: str) -> Handle:
        return await self.begin(self.send(f"do {operation}"))

    async def submit_with_timeout(self, operation: str, seconds: int) -> Handle:
        return await self.begin(self.send(f"do {operation}", seconds=seconds))

    async def submit_for_approval(self, before: str, asking: str, sibling: str) -> Handle:
        return await self.begin(self.send(f"ask {before} {asking} {sibling}"))

    async def answer(self, handle: Handle, approved: bool) -> None:
        await self.listen(handle, self.send("yes" if approved else "no", handle.id))

    async def cancel(self, handle: Handle) -> bool:
        try:
            await self.client.cancel_task(CancelTaskRequest(id=handle.id))
        except TaskNotCancelableError:
            return False
        return True

    async def disconnect(self, handle: Handle) -> None:
        handle.caller.cancel()
        await asyncio.wait([handle.caller])

    async def shutdown(self) -> None:
        self.server.terminate()
        await asyncio.to_thread(self.server.wait)

    async def crash(self) -> None:
        self.server.kill()
        await asyncio.to_thread(self.server.wait)

    async def status(self, handle: Handle) -> StatusAnswer:
        if not handle.caller.done():
            return _told(handle.state)
        error = None if handle.caller.cancelled() else handle.caller.exception()
        # A client timeout ends only the client's wait, so ask the server for the task's state.
        if error and not isinstance(error, A2AClientTimeoutError):
            return self.lost(error)
        try:
            task = await self.client.get_task(GetTaskRequest(id=handle.id))
        except A2AClientError as refused:
            return self.lost(refused)
        return _told(task.status.state)

    def lost(self, error: BaseException) -> StatusAnswer:
        """The status when the server cannot be reached.

        Its tasks are in memory, so a task counts as running while the server's process is alive,
        and as failed once it has exited.
        """
        return "running" if self.server.poll() is None else "failed", type(error).__name__


class Stoppable(A2A):
    """The work runs under famrun's `stoppable`, and the task is marked cancelled only once the work
    has ended. A client that times out cancels its task.
    """

    configuration, mends = "stoppable", "default"
    mode = "JSON-RPC, uvicorn"
    fix = code_of(a2a_tasks)
    promise, stops = "ended", "everything"
    source = tools.STOPPABLE_SOURCE
    executor = "stoppable"

    async def listen(self, run: Handle, stream: AsyncIterator[StreamResponse]) -> None:
        async with a2a_tasks.cancelled_on_timeout(self.client, run.id):
            await super().listen(run, stream)
