import asyncio
import sys

import pytest
import redis
import redis.asyncio

pytestmark = pytest.mark.anyio

WAYS = ["cancel", "scope", "twice"]
KNOWN = ["swallowed:redis"]  # See test_get_passes_the_cancel_on.


@pytest.fixture
def sync_client(redis_url):
    pool = redis.BlockingConnectionPool.from_url(redis_url, max_connections=1, timeout=0.2)
    with redis.Redis.from_pool(pool) as client:
        client.flushall()
        client.mset({"a": 1, "b": 2})
        yield client


@pytest.fixture
async def client(redis_url, sync_client):
    async with redis.asyncio.from_url(redis_url) as client:
        await client.ping()
        yield client


@pytest.mark.xfail(
    sys.version_info < (3, 12), reason="On Python 3.11, asyncio.wait_for swallows the cancel"
)
async def test_get_passes_the_cancel_on(cancel_anywhere, client):
    async with cancel_anywhere(by=WAYS):
        await client.get("a")


async def test_get(cancel_anywhere, client):
    async with cancel_anywhere(by=WAYS, allow=KNOWN):
        await client.get("a")
    assert await client.get("b") == b"2"


async def test_pipeline(cancel_anywhere, client):
    async with cancel_anywhere(by=WAYS, allow=KNOWN), client.pipeline() as pipe:
        await pipe.incr("a").decr("b").execute()
    assert await client.mget("a", "b") in ([b"1", b"2"], [b"2", b"1"])


@pytest.mark.xfail(reason="The lock stays held until its timeout")
async def test_lock(cancel_anywhere, client, sync_client):
    async with cancel_anywhere(by=WAYS, allow=KNOWN), client.lock("job", timeout=60):
        await asyncio.sleep(0)
    assert not sync_client.exists("job")


async def test_blocking_pool(cancel_anywhere, redis_url, sync_client):
    pool = redis.asyncio.BlockingConnectionPool.from_url(redis_url, max_connections=1, timeout=1)
    async with redis.asyncio.Redis.from_pool(pool) as client:
        async with cancel_anywhere(by=WAYS, allow=KNOWN):
            await client.get("a")
        assert await client.get("b") == b"2"


def test_sync_get(cancel_anywhere, sync_client):
    with cancel_anywhere():
        sync_client.get("a")
    assert sync_client.get("b") == b"2"


def test_sync_pipeline(cancel_anywhere, sync_client):
    with cancel_anywhere(), sync_client.pipeline() as pipe:
        pipe.incr("a").decr("b").execute()
    assert sync_client.mget("a", "b") in ([b"1", b"2"], [b"2", b"1"])


@pytest.mark.xfail(reason="The lock stays held until its timeout")
def test_sync_lock(cancel_anywhere, sync_client):
    with cancel_anywhere(), sync_client.lock("job", timeout=60):
        sync_client.get("a")
    assert not sync_client.exists("job")
