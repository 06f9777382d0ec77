import asyncio
import sys

import pytest
from psycopg_pool import AsyncConnectionPool, ConnectionPool

pytestmark = pytest.mark.anyio

WAYS = ["cancel", "scope", "twice"]
SWALLOWED = pytest.mark.xfail(
    sys.version_info < (3, 12), reason="On Python 3.11, asyncio.wait_for swallows the cancel"
)


@pytest.fixture
async def pool(postgres_url):
    async with AsyncConnectionPool(postgres_url, min_size=1, open=False) as pool:
        await pool.wait()
        yield pool


async def test_connection(cancel_anywhere, pool):
    async with cancel_anywhere(by=WAYS), pool.connection() as connection:
        await connection.execute("select 1")
    async with pool.connection(timeout=1) as connection:
        assert await (await connection.execute("select 2")).fetchone() == (2,)


@pytest.mark.parametrize(
    "by", [pytest.param("cancel", marks=SWALLOWED), "scope", pytest.param("twice", marks=SWALLOWED)]
)
async def test_waiting_for_a_connection(cancel_anywhere, pool, by):
    async def give_back(connection):
        await asyncio.sleep(0.01)
        await pool.putconn(connection)

    rival = asyncio.create_task(give_back(await pool.getconn()))
    async with cancel_anywhere(by=by), pool.connection():
        pass
    await rival
    async with pool.connection(timeout=1) as connection:
        assert await (await connection.execute("select 2")).fetchone() == (2,)


def test_sync_connection(cancel_anywhere, postgres_url):
    with ConnectionPool(postgres_url, min_size=1, open=False) as pool:
        pool.wait()
        with cancel_anywhere(), pool.connection() as connection:
            connection.execute("select 1")
        with pool.connection(timeout=1) as connection:
            assert connection.execute("select 2").fetchone() == (2,)
