"""psycopg_pool: a task that is cancelled as it is given a connection runs on.

This shows on Python 3.11, whose asyncio.wait_for guards the wait for a connection.
"""

import asyncio
import sys

from psycopg_pool import AsyncConnectionPool
from servers import postgres_server


async def use(pool):
    async with pool.connection():
        await asyncio.sleep(0.05)


async def main(url):
    swallowed = 0
    async with AsyncConnectionPool(url, min_size=1, open=False) as pool:
        for turns in range(5):
            async with pool.connection():
                task = asyncio.create_task(use(pool))
                await asyncio.sleep(0.01)
            for _ in range(turns):
                await asyncio.sleep(0)
            accepted = task.cancel()
            await asyncio.wait([task])
            swallowed += accepted and not task.cancelled() and task.exception() is None
    print(f"After {swallowed} of 5 cancels, the task ran to its end")
    return bool(swallowed)


with postgres_server() as url:
    sys.exit(int(asyncio.run(main(url))))
