"""redis.asyncio: a task that is cancelled while get() sends its command runs on.

This shows on Python 3.11, whose asyncio.wait_for guards the send if socket_timeout is set.
"""

import asyncio
import sys

import redis.asyncio
from servers import redis_server


async def swallows(url, **options):
    async with redis.asyncio.from_url(url, **options) as client:
        await client.ping()
        task = asyncio.create_task(client.get("key"))
        await asyncio.sleep(0)
        accepted = task.cancel()
        await asyncio.wait([task])
    print(f"{options or 'defaults'}: cancel() gave {accepted}, cancelled() {task.cancelled()}")
    return accepted and not task.cancelled()


with redis_server() as url:
    asyncio.run(swallows(url, socket_timeout=None))
    sys.exit(int(asyncio.run(swallows(url))))
