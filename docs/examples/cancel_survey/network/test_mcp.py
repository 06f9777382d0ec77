import asyncio

import pytest
from mcp import Client, StdioServerParameters, stdio_client
from mcp.server import MCPServer

pytestmark = pytest.mark.anyio
HANGS = pytest.mark.xfail(reason="After a cancel as it begins to close, it waits for the server.")


@pytest.mark.parametrize(
    "by", [pytest.param("cancel", marks=HANGS), "scope", pytest.param("twice", marks=HANGS)]
)
async def test_stdio_client(cancel_anywhere, by):
    # Like an MCP server, this one runs until its input is closed.
    server = StdioServerParameters(command="cat")

    async with cancel_anywhere(by=by, timeout=1), stdio_client(server):
        await asyncio.sleep(0.01)


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_call_tool(cancel_anywhere, mode):
    server = MCPServer("echo")

    @server.tool()
    async def echo(text: str) -> str:
        await asyncio.sleep(0.01)
        return text

    async with Client(server, mode=mode) as client:
        async with cancel_anywhere(by=["cancel", "scope", "twice"]):
            await client.call_tool("echo", {"text": "first"})

        assert (await client.call_tool("echo", {"text": "next"})).content[0].text == "next"
