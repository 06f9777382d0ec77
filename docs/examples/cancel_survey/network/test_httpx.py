import httpx
import pytest

pytestmark = pytest.mark.anyio
LOST = pytest.mark.xfail(reason="The pool loses its connection, and the next request times out.")
WAYS = [pytest.param("cancel", marks=LOST), "scope", pytest.param("twice", marks=LOST)]


@pytest.fixture
async def client(url):
    """A client with one connection, so that the next request shows if it was lost."""
    limits, timeout = httpx.Limits(max_connections=1), httpx.Timeout(5, pool=0.2)
    async with httpx.AsyncClient(base_url=url, limits=limits, timeout=timeout) as client:
        yield client


@pytest.mark.parametrize("by", WAYS)
async def test_get(cancel_anywhere, client, by):
    async with cancel_anywhere(by=by):
        await client.get("/first")

    assert (await client.get("/next")).text == "next"


@pytest.mark.parametrize("by", WAYS)
async def test_get_on_an_open_connection(cancel_anywhere, client, by):
    await client.get("/open")

    async with cancel_anywhere(by=by):
        await client.get("/first")

    assert (await client.get("/next")).text == "next"
