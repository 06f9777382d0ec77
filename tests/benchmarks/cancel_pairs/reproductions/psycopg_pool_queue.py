"""A task that is cancelled just as the pool gives it a connection goes on as if it were not."""

import asyncio
import sys

from psycopg_pool import AsyncConnectionPool
from servers import postgres_url


async def main(url):
    async with AsyncConnectionPool(url, min_size=1, open=False) as pool:
        held = await pool.getconn()
        waiter = asyncio.create_task(pool.getconn())
        await asyncio.sleep(0.05)
        await pool.putconn(held)
        accepted = waiter.cancel()
        await asyncio.wait([waiter])
        if accepted and not waiter.cancelled():
            print("swallowed in psycopg_pool")


asyncio.run(main(postgres_url(sys.argv[1])))
