import asyncio

import httpx
import pytest
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.responses import FileResponse, StreamingResponse
from starlette.routing import Route

pytestmark = pytest.mark.anyio


async def pass_on(request, call_next):
    return await call_next(request)


async def lines():
    for line in ("one", "two"):
        await asyncio.sleep(0)
        yield line


async def stream(request):
    return StreamingResponse(lines())


async def file(request):
    return FileResponse(__file__)


@pytest.fixture
async def client():
    app = Starlette(
        routes=[Route("/stream", stream), Route("/file", file)],
        middleware=[Middleware(BaseHTTPMiddleware, dispatch=pass_on)],
    )
    async with httpx.AsyncClient(
        transport=httpx.ASGITransport(app), base_url="http://test"
    ) as client:
        yield client


async def test_streaming_response(cancel_anywhere, client):
    async with cancel_anywhere(by=["cancel", "scope", "twice"]):
        await client.get("/stream")

    assert (await client.get("/stream")).text == "onetwo"


@pytest.mark.parametrize("by", ["cancel", "scope"])
async def test_file_response(cancel_anywhere, client, by):
    expected = (await client.get("/file")).text

    async with cancel_anywhere(by=by):
        await client.get("/file")

    assert (await client.get("/file")).text == expected
