"""AnyIO 4.10.0: a cancelled task that is given a limiter's token wakes the next waiter.

From docs/versionhistory.rst in the source distribution.
"""

import asyncio
import contextlib

import anyio
from case import LATENCY, Case, promptly


@contextlib.asynccontextmanager
async def set_up(port):
    limiter = anyio.CapacityLimiter(1)

    async def use(after=0):
        await asyncio.sleep(after)
        async with limiter:
            await asyncio.sleep(LATENCY)

    ahead = asyncio.create_task(use())
    while limiter.available_tokens:
        await asyncio.sleep(0)
    behind = asyncio.create_task(use(after=LATENCY / 2))

    async def check():
        async with promptly("the next waiter is never woken"):
            await asyncio.gather(ahead, behind)

    yield Case(use, check)
