"""The MCP Python SDK: a client, and a server on standard input and output or on HTTP."""

import asyncio
import os
import signal
import sys
from typing import Any, ClassVar

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.types import CallToolResult, ElicitRequestParams, ElicitResult, TextContent

from famrun_runtime_probe import Runtime, is_blocking
from famrun_runtime_probe.authoring.runtime import Declared, StatusAnswer
from famrun_runtime_probe.runtimes import tools
from famrun_runtime_probe.runtimes.fixes import code_of, mcp_tools

_SERVER = ("-P", "-m", "famrun_runtime_probe.runtimes.mcp_server")
_STOPPABLE_SOURCE = (
    "famrun documents that a cancelled call of `stoppable` ends all that it started. The client is "
    "still not told when the work ends, so its `CancelledError` may come before the work has "
    "ended."
)


class Handle:
    """One `call_tool`, and what its caller knows of it."""

    def __init__(self, task: asyncio.Task[CallToolResult]) -> None:
        self.task = task
        self.was_asked = False
        self.caller_has_gone = False
        self.approval: asyncio.Future[bool] = asyncio.Future()


class Mcp(Runtime):
    """A server on stdio. The client sends `notifications/cancelled` when its task is cancelled or
    `read_timeout_seconds` passes. Approval is requested by a resolver, which is a function that
    runs before the tool's body. Closing the client shuts the server down. The status comes from the
    client, so a star in the results means only that the caller's wait had ended. Once its input
    closes, the server exits with `os._exit`.
    """

    package = "mcp"
    called: ClassVar[Declared] = {
        "cancel": "`Task.cancel()` on `call_tool`",
        "timeout": "`read_timeout_seconds`",
        "approval": "elicitation",
        "shutdown": "the client closes",
        "crash": "SIGKILL",
    }
    mode = "stdio"
    promise = "requested"
    source = (
        "The SDK documents that the notification cancels the handler, and that a cancelled request "
        "is never answered. So the client raises its error locally, and the error says nothing "
        "about the server. The SDK also documents that a resolver may run again in each round trip "
        "of an elicitation."
    )
    status_from = "the client's `call_tool`"
    side_by_side = True
    kind_of_tool = "plain"

    async def start(self) -> None:
        self.calls: dict[str, Handle] = {}
        self.stack.push_async_callback(self.close_the_client)
        await self.open_a_client()
        [said] = (await self.client.call_tool("process_id")).content
        assert isinstance(said, TextContent)
        self.server_id = int(said.text)

    def server(self) -> Any:
        arguments = [*_SERVER, self.kind_of_tool]
        return StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))

    async def open_a_client(self) -> None:
        """Open a client in its own task, since one task must enter and exit its `async with`."""
        opened, self.closing = asyncio.Future[None](), asyncio.Event()

        async def keep_open() -> None:
            async with Client(self.server(), elicitation_callback=self.ask_the_user) as self.client:
                opened.set_result(None)
                await self.closing.wait()

        self.keeping = asyncio.create_task(keep_open())
        await asyncio.wait([opened, self.keeping], return_when=asyncio.FIRST_COMPLETED)
        if self.keeping.done():
            self.keeping.result()

    async def close_the_client(self) -> None:
        self.closing.set()
        await self.keeping

    async def ask_the_user(self, context: object, params: ElicitRequestParams) -> ElicitResult:
        call = self.calls[params.message]
        call.was_asked = True
        if await call.approval:
            return ElicitResult(action="accept", content={})
        return ElicitResult(action="decline")

    def call(self, tool: str, arguments: dict[str, str], seconds: int | None = None) -> Handle:
        calling = self.client.call_tool(tool, arguments, read_timeout_seconds=seconds)
        call = self.calls[arguments["operation"]] = Handle(asyncio.create_task(calling))
        return call

    async def submit(self, operation: str, seconds: int | None = None) -> Handle:
        tool = "blocking_work" if is_blocking(operation) else "work"
        return self.call(tool, {"operation": operation}, seconds)

    async def submit_with_timeout(self, operation: str, seconds: int) -> Handle:
        return await self.submit(operation, seconds)

    async def cancel(self, handle: Handle) -> bool:
        return handle.task.cancel()

    async def status(self, handle: Handle) -> StatusAnswer:
        if handle.caller_has_gone:
            return "unknown"
        if self.closing.is_set() and not self.keeping.done():
            return "running"  # The client is still ending its server.
        if not handle.task.done():
            return "paused" if handle.was_asked and not handle.approval.done() else "running"
        if handle.task.cancelled():
            return "cancelled", "CancelledError"
        if error := handle.task.exception():
            return "failed", type(error).__name__
        if not handle.task.result().is_error:
            return "completed"
        was_declined = handle.approval.done() and not handle.approval.result()
        return ("cancelled" if was_declined else "failed"), "isError"

    async def submit_for_approval(self, before: str, asking: str, sibling: str) -> Handle:
        arguments = {"before": before, "operation": asking, "sibling": sibling}
        return self.call("approved_work", arguments)

    async def answer(self, handle: Handle, approved: bool) -> None:
        handle.approval.set_result(approved)

    async def shutdown(self) -> None:
        """The SDK closes the server's input, and signals it only if it then fails to exit."""
        await self.close_the_client()

    async def crash(self) -> None:
        os.kill(self.server_id, signal.SIGKILL)


class Stoppable(Mcp):
    """The tool's work runs under famrun's `stoppable`, and a resolver does its work only in the
    first round trip of an elicitation. The client still hears nothing from the server after a
    cancel.
    """

    configuration, mends = "stoppable", "default"
    fix = code_of(mcp_tools)
    stops: ClassVar[Declared] = dict.fromkeys(["others", "shutdown", "crash"], "everything")
    source = _STOPPABLE_SOURCE
    kind_of_tool = "stoppable"


class OwnGroup(Mcp):
    """The tool's work has a process group of its own, which a cancelled tool kills."""

    configuration = "own_group"
    kind_of_tool = "own_group"
    submit_with_timeout = submit_for_approval = answer = shutdown = crash = None  # type: ignore[assignment]


class Http(Mcp):
    """A server on Streamable HTTP, where a cancel, a timeout and a disconnect each close the
    request's connection. A shutdown is SIGTERM to the server.
    """

    configuration = "http"
    called: ClassVar[Declared] = {
        "cancel": "`Task.cancel()` on `call_tool`",
        "timeout": "`read_timeout_seconds`",
        "disconnect": "the client closes",
        "shutdown": "SIGTERM",
        "crash": "SIGKILL",
    }
    mode = "HTTP"
    stops: ClassVar[Declared] = dict.fromkeys(["others", "disconnect"], "cooperative")
    source = (
        "The specification of 2026-07-28 requires a server to treat a disconnect as the "
        "cancellation of that request, and the SDK documents that it then cancels the handler. No "
        "answer can follow, so the client raises its error locally, and the error says nothing "
        "about the server."
    )
    submit_for_approval = answer = None  # type: ignore[assignment]

    async def start(self) -> None:
        port = tools.free_port()
        self.url = f"http://127.0.0.1:{port}"
        # A proxy in the environment must not be used.
        http = httpx2.AsyncClient(trust_env=False, timeout=300)
        self.http = await self.stack.enter_async_context(http)
        server = tools.launch(self.stack, sys.executable, *_SERVER, self.kind_of_tool, port)
        await tools.when_ready(server, lambda: self.http.get(self.url))
        await super().start()

    def server(self) -> Any:
        return streamable_http_client(f"{self.url}/mcp", http_client=self.http)

    async def disconnect(self, handle: Handle) -> None:
        """Close the client in the middle of the call. Later calls come from a new one."""
        handle.caller_has_gone = True
        await self.close_the_client()
        await self.open_a_client()

    async def shutdown(self) -> None:
        os.kill(self.server_id, signal.SIGTERM)


class HttpStoppable(Http):
    """On HTTP, the tool's work runs under famrun's `stoppable`."""

    configuration, mends, fix = "http_stoppable", "http", code_of(mcp_tools)
    stops: ClassVar[Declared] = dict.fromkeys(["others", "disconnect", "crash"], "everything")
    source = _STOPPABLE_SOURCE
    kind_of_tool = "stoppable"
