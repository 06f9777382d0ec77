"""asyncio before Python 3.13: a Condition's notify() is lost if the woken task is cancelled."""

import asyncio
import sys


async def wait(condition):
    async with condition:
        await condition.wait()


async def main():
    condition = asyncio.Condition()
    first, second = (asyncio.create_task(wait(condition)) for _ in range(2))
    await asyncio.sleep(0)
    async with condition:
        condition.notify()
    first.cancel()
    await asyncio.wait([first, second], timeout=0.5)
    print(f"First waiter cancelled: {first.cancelled()}; second waiter woken: {second.done()}")
    return first.cancelled() and not second.done()


sys.exit(int(asyncio.run(main())))
