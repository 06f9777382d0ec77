"""aiohttp 3.10.11: a timeout while waiting for a connection no longer deadlocks the connector.

From CHANGES.rst in the source distribution.
"""

import asyncio
import contextlib

import aiohttp
from case import LATENCY, PATIENCE, Case, promptly


@contextlib.asynccontextmanager
async def set_up(port):
    connector = aiohttp.TCPConnector(limit=1)
    async with aiohttp.ClientSession(f"http://127.0.0.1:{port}", connector=connector) as session:

        async def get(after=0):
            await asyncio.sleep(after)
            async with session.get("/") as response:
                await response.read()

        ahead = asyncio.create_task(get())
        behind = asyncio.create_task(get(after=LATENCY / 2))
        await asyncio.sleep(0)

        async def check():
            _, asleep = await asyncio.wait([ahead, behind], timeout=PATIENCE)
            async with promptly("a new request gets no connection"):
                await get()
            assert not asleep, "the next waiter is never woken"

        yield Case(get, check)
