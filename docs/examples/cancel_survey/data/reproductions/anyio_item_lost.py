"""AnyIO on asyncio: Task.cancel() loses the item that a memory stream had just handed over."""

import asyncio
import sys

import anyio


async def main():
    send, receive = anyio.create_memory_object_stream[str](1)
    with send, receive:
        consumer = asyncio.create_task(receive.receive())
        await anyio.wait_all_tasks_blocked()
        send.send_nowait("item")
        consumer.cancel()
        await asyncio.wait([consumer])
        buffered = receive.statistics().current_buffer_used
    print(f"1 item sent; consumer cancelled: {consumer.cancelled()}; items buffered: {buffered}")
    return consumer.cancelled() and not buffered


sys.exit(int(asyncio.run(main())))
