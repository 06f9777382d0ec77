import anthropic
import httpx2
import pytest

pytestmark = pytest.mark.anyio
WAYS = ["cancel", "scope", "twice"]


@pytest.fixture
async def client(url):
    """A client with one connection, so that the next request shows if it was lost."""
    async with anthropic.AsyncAnthropic(
        base_url=url,
        api_key="dummy",
        max_retries=0,
        timeout=httpx2.Timeout(5, pool=2),
        http_client=anthropic.DefaultAsyncHttpxClient(limits=httpx2.Limits(max_connections=1)),
    ) as client:
        yield client


def prompt(text):
    return {"model": "fake", "max_tokens": 9, "messages": [{"role": "user", "content": text}]}


async def ask(client, text):
    return (await client.messages.create(**prompt(text))).content[0].text


async def test_create(cancel_anywhere, client):
    await ask(client, "open")

    async with cancel_anywhere(by=WAYS):
        await ask(client, "first")

    assert await ask(client, "next") == "next"


async def test_stream(cancel_anywhere, client):
    await ask(client, "open")

    async with cancel_anywhere(by=WAYS), client.messages.stream(**prompt("first")) as stream:
        async for _ in stream:
            pass

    assert await ask(client, "next") == "next"
