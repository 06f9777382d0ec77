"""aiocache: a task that is cancelled while @cached looks in the cache runs on.

This shows on Python 3.11, whose asyncio.wait_for guards each of the cache's operations.
"""

import asyncio
import sys

from aiocache import cached


@cached()
async def double(number):
    await asyncio.sleep(0.1)
    return 2 * number


async def main():
    task = asyncio.create_task(double(1))
    await asyncio.sleep(0)
    accepted = task.cancel()
    await asyncio.wait([task])
    print(f"cancel() gave {accepted}, cancelled() {task.cancelled()}")
    return accepted and not task.cancelled()


sys.exit(int(asyncio.run(main())))
