import asyncio

import pytest
from async_lru import alru_cache

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize("shared", [False, True], ids=["alone", "shared"])
async def test_other_callers_get_their_answer(cancel_anywhere, shared):
    @alru_cache
    async def double(number):
        await asyncio.sleep(0.005)
        return 2 * number

    other = asyncio.create_task(double(1 if shared else 2))
    async with cancel_anywhere(by=["cancel", "scope", "twice"]):
        await double(1)
    assert await other == (2 if shared else 4)
    assert await double(1) == 2
