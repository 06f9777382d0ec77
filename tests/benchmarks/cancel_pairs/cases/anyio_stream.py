"""AnyIO 4.4.0: a memory stream no longer loses an item to a receiver that is being cancelled.

From docs/versionhistory.rst in the source distribution. The fix is for a cancel that comes before
the send, so the complaint says which came first.
"""

import asyncio
import contextlib

import anyio
from case import LATENCY, Case


@contextlib.asynccontextmanager
async def set_up(port):
    sender, receiver = anyio.create_memory_object_stream(1)
    received, receivers = [], []

    async def produce():
        await asyncio.sleep(LATENCY)
        await sender.send("item")
        return "before" if any(task.cancelling() for task in receivers) else "after"

    async def operation():
        receivers.append(asyncio.current_task())
        received.append(await receiver.receive())

    async def check():
        order = await producer
        with contextlib.suppress(anyio.WouldBlock):
            received.append(receiver.receive_nowait())
        assert received == ["item"], f"a cancel {order} the send loses the item"

    with sender, receiver:
        producer = asyncio.create_task(produce())
        yield Case(operation, check)
