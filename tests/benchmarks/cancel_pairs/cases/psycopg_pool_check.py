"""psycopg_pool 3.2.8: a cancel during a connection's check no longer loses the connection.

https://github.com/psycopg/psycopg/blob/master/docs/news_pool.rst
"""

import contextlib

from case import Case, promptly
from psycopg_pool import AsyncConnectionPool
from servers import postgres_url


@contextlib.asynccontextmanager
async def set_up(port):
    async with AsyncConnectionPool(
        postgres_url(port), min_size=1, open=False, check=AsyncConnectionPool.check_connection
    ) as pool:
        await pool.wait()

        async def operation():
            async with pool.connection() as connection:
                await connection.execute("select 1")

        async def check():
            async with promptly("the pool has lost its connection"):
                await operation()

        yield Case(operation, check)
