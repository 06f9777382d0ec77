"""aiorwlock: a reader that queued behind a writer waits on after that writer is cancelled."""

import asyncio
import sys

import aiorwlock


async def use(side):
    async with side:
        pass


async def main():
    lock = aiorwlock.RWLock()
    async with lock.reader:
        writer = asyncio.create_task(use(lock.writer))
        queued = asyncio.create_task(use(lock.reader))
        await asyncio.sleep(0.01)
        writer.cancel()
        await asyncio.wait([writer])
        newcomer = asyncio.create_task(use(lock.reader))
        await asyncio.wait([queued, newcomer], timeout=1)
        print("1 s after the writer was cancelled, with only a reader holding the lock:")
        print(f"  the queued reader got in: {queued.done()}; a new reader: {newcomer.done()}")
        stuck = not queued.done()
    await queued
    print("The queued reader was in by the time that the first had left.")
    return stuck


sys.exit(int(asyncio.run(main())))
