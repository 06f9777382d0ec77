import asyncio
import sys
import threading

import janus
import pytest

pytestmark = pytest.mark.anyio

WAYS = ["cancel", "scope", "twice"]
TWO_CONSUMERS = pytest.mark.xfail(
    sys.version_info < (3, 13), reason="The other consumer is not woken"
)


async def test_get(cancel_anywhere):
    queue, received = janus.Queue(), []
    producer = threading.Timer(0.02, queue.sync_q.put, ["item"])
    producer.start()
    async with cancel_anywhere(by=WAYS):
        received.append(await queue.async_q.get())
    await asyncio.to_thread(producer.join)
    assert len(received) + queue.async_q.qsize() == 1
    await queue.aclose()


@pytest.mark.parametrize(
    "by",
    [
        pytest.param("cancel", marks=TWO_CONSUMERS),
        "scope",
        pytest.param("twice", marks=TWO_CONSUMERS),
    ],
)
async def test_two_consumers(cancel_anywhere, by):
    queue = janus.Queue()
    behind = asyncio.create_task(queue.async_q.get())
    asyncio.get_running_loop().call_later(0.005, queue.sync_q.put, "item")
    async with cancel_anywhere(by=by):
        await queue.async_q.get()
    await asyncio.wait([behind], timeout=0.1)
    behind.cancel()
    assert queue.async_q.empty()
    await queue.aclose()
