"""aiohttp 3.9.4: a WebSocket stays open after its `receive` is cancelled or times out.

From CHANGES.rst in the source distribution.
"""

import asyncio
import contextlib

import aiohttp
from aiohttp import web
from aiohttp.test_utils import TestClient, TestServer
from case import LATENCY, Case, promptly


@contextlib.asynccontextmanager
async def set_up(port):
    server_end, finished = web.WebSocketResponse(), asyncio.Event()

    async def handler(request):
        await server_end.prepare(request)
        await finished.wait()
        return server_end

    async def send_later():
        await asyncio.sleep(LATENCY)
        with contextlib.suppress(ConnectionError):
            await client_end.send_str("hello")

    async def operation():
        await server_end.receive()

    async def check():
        await sender
        with contextlib.suppress(ConnectionError):
            await server_end.send_str("still here")
        async with promptly("the WebSocket is closed"):
            message = await client_end.receive()
        assert message.type is aiohttp.WSMsgType.TEXT, "the WebSocket is closed"

    app = web.Application()
    app.router.add_get("/", handler)
    async with TestClient(TestServer(app)) as client, client.ws_connect("/") as client_end:
        sender = asyncio.create_task(send_later())
        try:
            yield Case(operation, check)
        finally:
            finished.set()
