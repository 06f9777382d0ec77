"""redis 4.5.5 goes back to dropping a connection whose read was stopped.

https://github.com/redis/redis-py/blob/master/CHANGES
"""

import contextlib

from case import Case
from redis.asyncio import Redis


@contextlib.asynccontextmanager
async def set_up(port):
    async with Redis(host="127.0.0.1", port=port) as client:
        await client.mset({"a": "A", "b": "B"})

        async def operation():
            await client.get("a")

        async def check():
            assert await client.get("b") == b"B", "got the reply to another request"

        yield Case(operation, check)
