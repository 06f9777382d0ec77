"""aiosqlite 0.21.0: a BaseException while connecting now closes the connection.

https://raw.githubusercontent.com/omnilib/aiosqlite/main/CHANGELOG.md
"""

import asyncio
import contextlib
import threading

import aiosqlite
from case import Case, promptly


@contextlib.asynccontextmanager
async def set_up(port):
    before = set(threading.enumerate())

    async def operation():
        async with aiosqlite.connect(":memory:") as db:
            await db.execute("select 1")

    async def peer_check():
        async with promptly("left_running"):
            while set(threading.enumerate()) - before:
                await asyncio.sleep(0.001)

    yield Case(operation, peer_check=peer_check)
