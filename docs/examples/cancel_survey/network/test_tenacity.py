from unittest.mock import AsyncMock

import pytest
from tenacity import retry, retry_if_not_exception_type, stop_after_attempt, wait_fixed

pytestmark = pytest.mark.anyio
RETRIED = pytest.mark.xfail(reason="The cancel is retried, like any other exception.")


async def test_retry(cancel_anywhere):
    service = AsyncMock(side_effect=[OSError, "done", "done"])

    @retry(stop=stop_after_attempt(3), wait=wait_fixed(0.01))
    async def call():
        return await service()

    async with cancel_anywhere(by=["cancel", "scope", "twice"]):
        await call()


@pytest.mark.parametrize(
    "by", [pytest.param("cancel", marks=RETRIED), "scope", pytest.param("twice", marks=RETRIED)]
)
async def test_retry_if_not_exception_type(cancel_anywhere, by):
    service = AsyncMock(side_effect=[OSError, "done", "done"])

    @retry(retry=retry_if_not_exception_type(ValueError), stop=stop_after_attempt(3))
    async def call():
        return await service()

    async with cancel_anywhere(by=by):
        await call()
