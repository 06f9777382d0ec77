"""AnyIO on asyncio: a timeout while Condition.wait() retakes its lock becomes a RuntimeError."""

import asyncio
import sys

import anyio


async def wait(condition):
    async with asyncio.timeout(0.3), condition:
        await condition.wait()


async def main():
    condition = anyio.Condition()
    waiter = asyncio.create_task(wait(condition))
    await asyncio.sleep(0.05)
    async with condition:
        condition.notify()
        await asyncio.sleep(0.5)
    [error] = await asyncio.gather(waiter, return_exceptions=True)
    print(f"Expected TimeoutError, and got {error!r}")
    return isinstance(error, RuntimeError)


sys.exit(int(asyncio.run(main())))
