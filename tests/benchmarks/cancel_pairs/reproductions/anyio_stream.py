"""Task.cancel() loses an item that is handed to a receiver in the same turn of the loop."""

import asyncio

import anyio


async def loses_the_item(order):
    sender, receiver = anyio.create_memory_object_stream(1)
    with sender, receiver:
        task = asyncio.create_task(receiver.receive())
        await anyio.wait_all_tasks_blocked()
        if order == "before":
            task.cancel()
        sender.send_nowait("item")
        if order == "after":
            task.cancel()
        await asyncio.wait([task])
        return task.cancelled() and not receiver.statistics().current_buffer_used


for order in ("before", "after"):
    if asyncio.run(loses_the_item(order)):
        print(f"a cancel {order} the send loses the item")
