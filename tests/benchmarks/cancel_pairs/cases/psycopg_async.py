"""Psycopg 3.1.9: an async connection cancels its running query when it is interrupted.

https://github.com/psycopg/psycopg/blob/master/docs/news.rst
"""

import contextlib

from case import LATENCY, Case
from psycopg import AsyncConnection
from servers import postgres_url


@contextlib.asynccontextmanager
async def set_up(port):
    connection = await AsyncConnection.connect(postgres_url(port), autocommit=True)
    async with contextlib.AsyncExitStack() as stack:
        stack.push_async_callback(connection.close)

        async def operation():
            await connection.execute("select pg_sleep(%s)", [LATENCY])

        async def check():
            status = connection.info.transaction_status
            assert status.name != "ACTIVE", "the query is still in progress"
            await connection.execute("select 1")

        yield Case(operation, check)
