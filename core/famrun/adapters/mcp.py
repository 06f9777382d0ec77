"""One episode as an MCP server on standard input and output."""

import asyncio
import json
import os
import signal
from collections.abc import Callable
from typing import Any

from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server

from famrun.common.errors import FamrunError
from famrun.common.schema import closed_object
from famrun.common.strict_json import JSONObject
from famrun.episodes.episode import Episode
from famrun.spec.record import Record

GET_PACKET = "get_packet"

_INSTRUCTIONS = (
    f"This server runs one episode of a timing problem. Call {GET_PACKET} first, for the rules and "
    "your first observation. Then act by calling the other tools, until one says that it is done."
)
_PACKET_TOOL: JSONObject = {
    "name": GET_PACKET,
    "description": "Read the rules and the current observation. Call this first. It takes no time.",
    "parameters": closed_object(),
}


def serve(episode: Episode, keep: Callable[[Record], None]) -> None:
    """Serve until the client leaves. `keep` gets the record, if the client ever took its turn."""
    if any(tool["name"] == GET_PACKET for tool in episode.packet["tools"]):
        raise FamrunError(f"A family cannot be served if it has a tool named {GET_PACKET}.")
    session = _Session(episode, keep)
    try:
        asyncio.run(session.run())
    finally:
        session.end()


class _Session:
    def __init__(self, episode: Episode, keep: Callable[[Record], None]) -> None:
        self._episode = episode
        self._keep = keep
        self._begun = False
        self._kept = False

    async def run(self) -> None:
        if os.name == "posix":
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                asyncio.get_running_loop().add_signal_handler(number, self._leave, number)
        server = Server(
            "famrun", instructions=_INSTRUCTIONS, on_list_tools=self._list, on_call_tool=self._call
        )
        async with stdio_server() as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())

    def end(self) -> None:
        # Clients start their servers whether or not they use them, and that is no episode.
        if self._begun and not self._kept:
            self._keep(self._episode.close(aborted="the client went away"))
            self._kept = True

    def _leave(self, number: int) -> None:
        """The SDK reads on a thread that cannot be cancelled, so an orderly exit would hang."""
        self.end()
        os._exit(128 + number)

    async def _list(self, context: Any, params: Any) -> types.ListToolsResult:
        return types.ListToolsResult(
            tools=[
                types.Tool(
                    name=t["name"], description=t["description"], input_schema=t["parameters"]
                )
                for t in (_PACKET_TOOL, *self._episode.packet["tools"])
            ]
        )

    async def _call(
        self, context: Any, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        # The SDK runs calls concurrently. This never awaits, so each runs whole, one after another.
        episode, self._begun = self._episode, True
        if params.name == GET_PACKET:
            return self._answer({"packet": episode.packet, "observation": episode.observation})
        if episode.done:
            return self._answer({"error": "The episode is over, so this call did not run."}, True)
        seen = episode.act(json.dumps({"tool": params.name, "args": params.arguments or {}}))
        if episode.done:
            self.end()
        return self._answer({"observation": seen}, "error" in seen)

    def _answer(self, message: JSONObject, is_error: bool = False) -> types.CallToolResult:
        text = json.dumps({**message, "done": self._episode.done})
        return types.CallToolResult(content=[types.TextContent(text=text)], is_error=is_error)
