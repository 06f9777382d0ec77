import httpx2
import openai
import pytest

pytestmark = pytest.mark.anyio
WAYS = ["cancel", "scope", "twice"]


@pytest.fixture
async def client(url):
    """A client with one connection, so that the next request shows if it was lost."""
    async with openai.AsyncOpenAI(
        base_url=url,
        api_key="dummy",
        max_retries=0,
        timeout=httpx2.Timeout(5, pool=2),
        http_client=openai.DefaultAsyncHttpxClient(limits=httpx2.Limits(max_connections=1)),
    ) as client:
        yield client


def prompt(text):
    return {"model": "fake", "messages": [{"role": "user", "content": text}]}


async def ask(client, text):
    return (await client.chat.completions.create(**prompt(text))).choices[0].message.content


async def test_create(cancel_anywhere, client):
    await ask(client, "open")

    async with cancel_anywhere(by=WAYS):
        await ask(client, "first")

    assert await ask(client, "next") == "next"


async def test_stream(cancel_anywhere, client):
    await ask(client, "open")

    async with (
        cancel_anywhere(by=WAYS),
        client.chat.completions.stream(**prompt("first")) as stream,
    ):
        async for _ in stream:
            pass

    assert await ask(client, "next") == "next"
