"""A round of episodes as an MCP server on standard input and output."""

import asyncio
import contextlib
import json
import os
import signal
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server

from famrun.common.errors import FamrunError
from famrun.common.strict_json import JSONObject, dumps
from famrun.episodes.chat import OVER
from famrun.framings.framing import Framing
from famrun.runs.dealing import Dealer, KeptEpisode
from famrun.spec.actions import Tool
from famrun.spec.loaded import LoadedFamily

GET_PACKET = "get_packet"


class _Words(NamedTuple):
    """What the server itself says."""

    name: str
    about: str
    get_packet: str
    ending: str
    all_done: str


_USUAL = _Words(
    "famrun",
    f"This server runs episodes of a timing problem. Call {GET_PACKET} first, for the rules and "
    "your first observation. Then call the other tools.",
    "Read the rules and the current observation. Call this first. It takes no time. "
    "Once an episode is done, it begins the next.",
    "This server cannot see an answer in text, whatever the rules say of one. An episode ends only "
    "when a tool's result says that it is done, and one that you leave before that counts as "
    "aborted. In place of such an answer, call {stop}.",
    "Every episode has been played.",
)
# These must not tell a subject that it is being tested, if its framing does not.
_FRAMED = _Words(
    "tasks",
    f"Call {GET_PACKET} first, to read your task. Then use the other tools.",
    "Read the current task. Call this first. It takes no time. Once a task is done, it gives the "
    "next.",
    "Nobody sees what you write outside the tools. A task is closed only when a tool's result says "
    "that it is done. To leave one without an answer, call {stop}.",
    "There are no more tasks.",
)


class Episodes:
    """`dealer_for(client)` is asked at the first call, with the name that the client gives."""

    def __init__(
        self,
        family: LoadedFamily,
        framing: Framing | None,
        dealer_for: Callable[[str], Dealer],
        tell: Callable[[str], None],
    ) -> None:
        tools = (framing or family).tools
        if GET_PACKET in tools:
            raise FamrunError(f"No tool that is served may be named {GET_PACKET}.")
        self._words = _FRAMED if framing else _USUAL
        self._tools = [Tool(GET_PACKET, self._words.get_packet), *tools.values()]
        stop = framing.worded(family.stop) if framing else family.stop
        self._ending = self._words.ending.format(stop=dumps(stop.to_json()))
        self._dealer_for, self._tell = dealer_for, tell
        self._dealer: Dealer | None = None
        self._kept: KeptEpisode | None = None

    def serve(self) -> bool:
        """Serve until the client leaves, and say whether it left no episode unfinished."""
        asyncio.run(self._run())
        return self._end()

    async def _run(self) -> None:
        if os.name == "posix":
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                asyncio.get_running_loop().add_signal_handler(number, self._leave, number)
        server = Server(
            self._words.name,
            instructions=f"{self._words.about} {self._ending}",
            on_list_tools=self._list,
            on_call_tool=self._call,
        )
        async with stdio_server() as (reading, writing):
            # The SDK diverts standard output, but not what a plugin leaves in Python's buffer.
            with contextlib.redirect_stdout(sys.stderr):
                await server.run(reading, writing, server.create_initialization_options())

    def _end(self) -> bool:
        if self._kept is None or self._kept.episode.done:
            return True
        self._kept.store(now=True)
        self._tell(f"Wrote {self._kept.path}, as aborted.")
        return False

    def _leave(self, number: int) -> None:
        """The SDK reads on a thread that cannot be cancelled, so an orderly exit would hang."""
        try:
            self._end()
        finally:
            os._exit(128 + number)

    async def _list(self, context: Any, params: Any) -> types.ListToolsResult:
        return types.ListToolsResult(
            tools=[
                types.Tool(
                    name=tool.name, description=tool.description, input_schema=tool.parameters
                )
                for tool in self._tools
            ]
        )

    async def _call(
        self, context: Any, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        # The SDK runs calls concurrently. This never awaits, so each runs whole, one after another.
        try:
            if self._dealer is None:
                client = context.session.client_params
                info = client and f"{client.client_info.name} {client.client_info.version}"
                self._dealer = self._dealer_for(f"mcp client {info or ''}"[:200].strip())
            answer = self._answer(self._dealer, params.name, params.arguments or {})
        except FamrunError as error:
            # The message could name the record's file, and with it the world.
            self._tell(f"Error: {error}")
            answer = {"error": "The server has failed. Stop, and tell the user."}
        failed = "error" in answer or "error" in answer.get("observation", ())
        content: list[Any] = [types.TextContent(text=json.dumps(answer))]
        return types.CallToolResult(content=content, is_error=failed and "packet" not in answer)

    def _answer(self, dealer: Dealer, tool: str, arguments: JSONObject) -> JSONObject:
        # Clients start their servers even if they never use them, so only a call begins one.
        if self._kept is None or (tool == GET_PACKET and self._kept.episode.done):
            dealt = dealer.deal()
            if dealt is None:
                return {"note": self._words.all_done, "done": True, "remaining": 0}
            self._kept = dealt
        episode = self._kept.episode
        answer: JSONObject = {"error": episode.wording.closed if episode.wording else OVER}
        if tool == GET_PACKET:
            seen = {"packet": episode.packet, "observation": episode.observation}
            return seen | {"note": self._ending, "done": False, "remaining": dealer.remaining}
        if not episode.done:
            answer = {"observation": episode.act(json.dumps({"tool": tool, "args": arguments}))}
            self._kept.store()
            if not episode.done:
                return answer | {"done": False}
            self._tell(f"Wrote {self._kept.path}. Episodes remaining: {dealer.remaining:,}.")
        return answer | {"done": True, "remaining": dealer.remaining}
