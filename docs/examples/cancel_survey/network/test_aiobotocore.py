import asyncio

import pytest
from aiobotocore.config import AioConfig
from aiobotocore.session import get_session

pytestmark = pytest.mark.anyio
SESSION = get_session()


@pytest.fixture
async def s3(url):
    """A client with one connection, so that the next request shows if it was lost."""
    async with SESSION.create_client(
        "s3",
        endpoint_url=url,
        region_name="us-east-1",
        aws_access_key_id="dummy",
        aws_secret_access_key="dummy",
        config=AioConfig(max_pool_connections=1),
    ) as client:
        yield client


async def download(s3, key):
    response = await s3.get_object(Bucket="bucket", Key=key)
    async with response["Body"] as body:
        return await body.read()


async def test_get_object(cancel_anywhere, s3):
    async with cancel_anywhere(by=["cancel", "scope", "twice"]):
        await download(s3, "first")

    async with asyncio.timeout(2):
        assert await download(s3, "next") == b"next"
