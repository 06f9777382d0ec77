import asyncio

import pytest
from aiolimiter import AsyncLimiter

pytestmark = pytest.mark.anyio


async def test_the_next_waiter_gets_its_turn(cancel_anywhere):
    limiter = AsyncLimiter(1, time_period=0.02)
    await limiter.acquire()
    behind = asyncio.create_task(limiter.acquire())
    async with cancel_anywhere(by=["cancel", "scope", "twice"]), limiter:
        await asyncio.sleep(0)
    await asyncio.wait_for(behind, timeout=1)
