"""janus before Python 3.13: when a woken consumer is cancelled, the next one is not woken.

The queue waits on an asyncio.Condition. See asyncio_notify_lost.py.
"""

import asyncio
import sys

import janus


async def main():
    queue = janus.Queue()
    first, second = (asyncio.create_task(queue.async_q.get()) for _ in range(2))
    await asyncio.sleep(0)
    await queue.async_q.put("item")
    first.cancel()
    await asyncio.wait([first, second], timeout=0.5)
    waiting, items = not second.done(), queue.async_q.qsize()
    print(f"Items in the queue: {items}; the second consumer still waits: {waiting}")
    second.cancel()
    await queue.aclose()
    return waiting and items == 1


sys.exit(int(asyncio.run(main())))
