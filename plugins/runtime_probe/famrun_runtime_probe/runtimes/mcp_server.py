"""The MCP server that on_mcp starts. Its arguments are a kind of tool, and a port for HTTP."""

import os
import sys
from typing import Annotated

from mcp.server import MCPServer
from mcp.server.mcpserver import Context, Elicit, Resolve
from pydantic import BaseModel

from famrun_runtime_probe import arun_operation, run_operation
from famrun_runtime_probe.runtimes import tools
from famrun_runtime_probe.runtimes.fixes import mcp_tools


class Consent(BaseModel):
    """A form with no fields, which the user accepts or declines."""


async def ask(before: str, operation: str) -> Elicit[Consent]:
    """Do the work that precedes the approval, and then ask.

    That work must be in a resolver, because a tool's body runs only after its resolvers.
    """
    await tools.plainly(before)
    return Elicit(operation, Consent)


async def beside(sibling: str) -> None:
    await tools.plainly(sibling)


async def approved_work(
    before: str,
    operation: str,
    sibling: str,
    consent: Annotated[Consent, Resolve(ask)],
    other: Annotated[None, Resolve(beside)],
) -> None:
    await tools.plainly(operation)


async def ask_once(before: str, operation: str, context: Context) -> Elicit[Consent]:
    await mcp_tools.run_once(context, run_operation, before)
    return Elicit(operation, Consent)


async def beside_once(sibling: str, context: Context) -> None:
    await mcp_tools.run_once(context, run_operation, sibling)


async def approved_work_once(
    before: str,
    operation: str,
    sibling: str,
    consent: Annotated[Consent, Resolve(ask_once)],
    other: Annotated[None, Resolve(beside_once)],
) -> None:
    await stoppable_work(operation)


async def stoppable_work(operation: str) -> None:
    await mcp_tools.run_stoppably(run_operation, operation)


async def work(operation: str) -> None:
    await arun_operation(operation)


def blocking_work(operation: str) -> None:
    run_operation(operation)


def process_id() -> str:
    return str(os.getpid())


def serve(kind: str, port: str = "") -> None:
    server = MCPServer("famrun probe", log_level="WARNING")
    server.add_tool(process_id)
    if kind == "plain":
        server.add_tool(work)
        server.add_tool(blocking_work)
        server.add_tool(approved_work)
    else:
        tool = stoppable_work if kind == "stoppable" else tools.in_own_group
        server.add_tool(tool, "work")
        server.add_tool(tool, "blocking_work")
        server.add_tool(approved_work_once, "approved_work")
    if port:
        server.run("streamable-http", host="127.0.0.1", port=int(port))
    else:
        server.run()


if __name__ == "__main__":
    serve(*sys.argv[1:])
    # The client signals the server's group only if the server takes 2 s to exit. On a busy
    # machine, Python's own clean-up would sometimes take that long.
    os._exit(0)
