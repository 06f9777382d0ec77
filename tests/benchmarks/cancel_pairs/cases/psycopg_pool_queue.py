"""psycopg_pool 3.1.7 copes with a task that is cancelled while it queues for a connection.

https://github.com/psycopg/psycopg/blob/master/docs/news_pool.rst
"""

import asyncio
import contextlib

from case import LATENCY, Case, promptly
from psycopg_pool import AsyncConnectionPool
from servers import postgres_url


@contextlib.asynccontextmanager
async def set_up(port):
    async with AsyncConnectionPool(postgres_url(port), min_size=1, open=False) as pool:
        await pool.wait()
        held = await pool.getconn()

        async def give_back():
            await asyncio.sleep(LATENCY)
            await pool.putconn(held)

        async def operation():
            async with pool.connection() as connection:
                await connection.execute("select 1")

        async def check():
            async with promptly("the pool has lost its connection"):
                await rival
                await operation()

        rival = asyncio.create_task(give_back())
        yield Case(operation, check)
