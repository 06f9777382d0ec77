"""The MCP Python SDK: a client, and a server on standard input and output."""

import asyncio
import contextlib
import os
import sys
import tempfile

from mcp import Client, StdioServerParameters

from famrun import FamrunError
from famrun_runtime_probe import TaskRuntime, is_blocking
from famrun_runtime_probe.runtime import Status
from famrun_runtime_probe.runtimes import mcp_server
from famrun_transition_sidecar.guard import FileRegistry


class Mcp(TaskRuntime):
    """The client's task is cancelled, which sends `notifications/cancelled`."""

    package = "mcp"
    promise = "requested"
    source = "The SDK's dispatcher calls that a courtesy, and never answers a cancelled request."

    async def start(self) -> None:
        self.folder = self.stack.enter_context(tempfile.TemporaryDirectory())
        FileRegistry(f"{self.folder}/registry.json").create()
        arguments = ["-P", "-m", mcp_server.__name__, self.configuration, self.folder]
        server = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
        self.client = await self.stack.enter_async_context(Client(server))

    async def submit(self, operation: str) -> asyncio.Task[None]:
        async def call() -> None:
            tool = "blocking_work" if is_blocking(operation) else "work"
            if (await self.client.call_tool(tool, {"operation": operation})).is_error:
                raise RuntimeError("The tool failed.")

        return asyncio.create_task(call(), name=operation)


class OwnGroup(Mcp):
    """The tool's work has a process group of its own, which a cancelled tool kills."""

    configuration, mends = "own_group", "default"


class Guarded(Mcp):
    """famrun's `@guard.tool` is around the tool, and the status is the guard's `outcome`."""

    configuration, mends = "guard", "default"
    promise = "ended"
    source = "The guard's manual says that a cancellation is reported once the work has ended."

    async def start(self) -> None:
        await super().start()
        self.guard = self.stack.enter_context(mcp_server.open_guard(self.folder))

    async def status(self, handle: asyncio.Task[None]) -> Status:  # type: ignore[override]
        with contextlib.suppress(FamrunError):  # The journal does not have the call yet.
            if ending := self.guard.outcome(handle.get_name()):
                stopped = ending.ended_by == "error" and handle.cancelled()
                return "cancelled" if stopped else _STATUSES.get(ending.ended_by, "failed")
        return "running"


_STATUSES: dict[str, Status] = {"completion": "completed"}
