"""The MCP server that on_mcp starts. Its arguments are a configuration and a folder."""

import itertools
import sys

from mcp.server import MCPServer

from famrun_runtime_probe import arun_operation, run_operation
from famrun_runtime_probe.runtimes.tools import in_own_group
from famrun_transition_sidecar.guard import FileRegistry, Guard


def open_guard(folder: str) -> Guard:
    return Guard(f"{folder}/journal.db", FileRegistry(f"{folder}/registry.json"))


def serve(configuration: str, folder: str) -> None:
    guard = open_guard(folder) if configuration == "guard" else None

    async def work(operation: str) -> None:
        units = itertools.count(1)
        await arun_operation(operation, (lambda: guard.acheckpoint(next(units))) if guard else None)

    def blocking_work(operation: str) -> None:
        run_operation(operation)

    server = MCPServer("famrun probe")
    for name, tool in {"work": work, "blocking_work": blocking_work}.items():
        if guard:
            tool = guard.tool("STOP_AT_CHECKPOINT", call_id=lambda operation: operation)(tool)
        server.add_tool(in_own_group if configuration == "own_group" else tool, name)
    server.run()


if __name__ == "__main__":
    serve(*sys.argv[1:])
