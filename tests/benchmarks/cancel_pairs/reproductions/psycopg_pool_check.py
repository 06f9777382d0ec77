"""Two ways in which a cancelled task goes on as if it were not.

The pool takes a cancel during a check for a failed check, and tries again. Psycopg waits with
`asyncio.wait_for`, which before Python 3.12 drops a cancel that comes as the wait ends.
"""

import asyncio
import sys
import time

from psycopg import AsyncConnection
from psycopg_pool import AsyncConnectionPool
from servers import postgres_url


async def survives(task):
    accepted = task.cancel()
    await asyncio.wait([task])
    return accepted and not task.cancelled()


async def during_a_check(url):
    checking = asyncio.Event()

    async def check(connection):
        checking.set()
        await asyncio.sleep(0.05)

    async with AsyncConnectionPool(url, min_size=1, open=False, check=check) as pool:
        task = asyncio.create_task(pool.getconn())
        await checking.wait()
        return await survives(task)


async def as_a_reply_arrives(url):
    for turns in range(1, 10):
        async with await AsyncConnection.connect(url, autocommit=True) as connection:
            task = asyncio.create_task(connection.execute("select pg_sleep(0.01)"))
            for _ in range(turns):
                await asyncio.sleep(0)
                # Block the loop, so that the reply is there by its next turn.
                time.sleep(0.02)
            if await survives(task):
                return True
    return False


url = postgres_url(sys.argv[1])
if asyncio.run(during_a_check(url)):
    print("swallowed in psycopg_pool")
if asyncio.run(as_a_reply_arrives(url)):
    print("swallowed in psycopg")
