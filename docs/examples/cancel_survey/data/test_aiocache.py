import asyncio
import sys

import pytest
from aiocache import cached

pytestmark = pytest.mark.anyio

WAYS = ["cancel", "scope", "twice"]


@pytest.mark.xfail(
    sys.version_info < (3, 12), reason="On Python 3.11, asyncio.wait_for swallows the cancel"
)
async def test_cached(cancel_anywhere):
    @cached()
    async def double(number):
        await asyncio.sleep(0.005)
        return 2 * number

    async with cancel_anywhere(by=WAYS):
        await double(1)
    assert await double(1) == 2
