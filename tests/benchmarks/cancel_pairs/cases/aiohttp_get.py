"""aiohttp 3.9.1: closing a response closes its connection, where it had gone back to the pool.

From CHANGES.rst in the source distribution.
"""

import contextlib

import aiohttp
from case import Case


@contextlib.asynccontextmanager
async def set_up(port):
    async with aiohttp.ClientSession(f"http://127.0.0.1:{port}") as session:

        async def get(path):
            async with session.get(path) as response:
                return await response.text()

        async def operation():
            await get("/a")

        async def check():
            assert await get("/b") == "/b", "got the reply to another request"

        yield Case(operation, check)
