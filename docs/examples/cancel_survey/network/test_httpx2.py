import asyncio

import httpx2
import pytest

pytestmark = pytest.mark.anyio


@pytest.fixture
async def client(url):
    """A client with one connection, so that the next request shows if it was lost."""
    limits, timeout = httpx2.Limits(max_connections=1), httpx2.Timeout(5, pool=2)
    async with httpx2.AsyncClient(base_url=url, limits=limits, timeout=timeout) as client:
        yield client


async def test_get(cancel_anywhere, client):
    async with cancel_anywhere(by=["cancel", "scope", "twice"]):
        await client.get("/first")

    assert (await client.get("/next")).text == "next"


async def test_get_on_an_open_connection(cancel_anywhere, client):
    await client.get("/open")

    async with cancel_anywhere(by=["cancel", "scope", "twice"]):
        await client.get("/first")

    assert (await client.get("/next")).text == "next"


async def test_two_requests_for_one_connection(cancel_anywhere, client):
    async with cancel_anywhere(by=["cancel", "scope"]), asyncio.TaskGroup() as group:
        group.create_task(client.get("/first"))
        group.create_task(client.get("/second"))

    assert (await client.get("/next")).text == "next"
