import asyncpg
import pytest

pytestmark = pytest.mark.anyio

WAYS = ["cancel", "scope", "twice"]


@pytest.fixture
async def connection(postgres_url):
    connection = await asyncpg.connect(postgres_url)
    yield connection
    await connection.close()


@pytest.fixture
async def pool(postgres_url):
    pool = await asyncpg.create_pool(postgres_url, min_size=1, max_size=1)
    yield pool
    pool.terminate()


@pytest.mark.xfail(reason="The event loop logs a ConnectionError that nobody retrieved")
async def test_connect(cancel_anywhere, postgres_url):
    connection = None
    async with cancel_anywhere(by=WAYS):
        connection = await asyncpg.connect(postgres_url)
    if connection:
        await connection.close()


async def test_query(cancel_anywhere, connection):
    async with cancel_anywhere(by=WAYS):
        await connection.fetchval("select $1::int", 1)
    assert await connection.fetchval("select 2") == 2


async def test_pool(cancel_anywhere, pool):
    async with cancel_anywhere(by=WAYS), pool.acquire() as connection:
        await connection.execute("select 1")
    async with pool.acquire(timeout=1) as connection:
        assert await connection.fetchval("select 2") == 2
