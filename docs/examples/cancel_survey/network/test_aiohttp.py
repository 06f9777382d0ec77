import asyncio

import aiohttp
import pytest

pytestmark = pytest.mark.anyio


@pytest.fixture
async def session(url):
    """A session with one connection, so that the next request shows if it was lost."""
    connector, timeout = aiohttp.TCPConnector(limit=1), aiohttp.ClientTimeout(total=2)
    async with aiohttp.ClientSession(url, connector=connector, timeout=timeout) as session:
        yield session


async def get(session, path):
    async with session.get(path) as response:
        return await response.text()


async def test_get(cancel_anywhere, session):
    async with cancel_anywhere(by=["cancel", "scope", "twice"]):
        await get(session, "/first")

    assert await get(session, "/next") == "next"


async def test_get_that_waits_for_the_connection(cancel_anywhere, session):
    rival = asyncio.create_task(get(session, "/rival"))
    await asyncio.sleep(0)

    async with cancel_anywhere(by=["cancel", "scope", "twice"]):
        await get(session, "/first")

    assert await rival == "rival"
    assert await get(session, "/next") == "next"
