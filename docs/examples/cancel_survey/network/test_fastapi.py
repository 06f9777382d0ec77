import asyncio

import httpx
import pytest
from fastapi import Depends, FastAPI
from fastapi.responses import StreamingResponse

pytestmark = pytest.mark.anyio


@pytest.fixture
def held():
    return []


@pytest.fixture
async def client(held):
    app = FastAPI()

    @app.middleware("http")
    async def pass_on(request, call_next):
        return await call_next(request)

    async def async_resource():
        held.append("async")
        try:
            yield
        finally:
            held.remove("async")

    def sync_resource():
        held.append("sync")
        try:
            yield
        finally:
            held.remove("sync")

    async def lines():
        for line in ("one", "two"):
            await asyncio.sleep(0)
            yield line

    @app.get("/stream", dependencies=[Depends(async_resource)])
    async def stream():
        return StreamingResponse(lines())

    @app.get("/sync", dependencies=[Depends(sync_resource)])
    def sync():
        return "done"

    async with httpx.AsyncClient(
        transport=httpx.ASGITransport(app), base_url="http://test"
    ) as client:
        yield client


@pytest.mark.parametrize("by", ["cancel", "scope", "twice"])
@pytest.mark.parametrize("path", ["/stream", "/sync"])
async def test_a_dependency_is_closed(cancel_anywhere, client, held, path, by):
    await client.get(path)

    async with cancel_anywhere(by=by):
        await client.get(path)

    assert held == []
