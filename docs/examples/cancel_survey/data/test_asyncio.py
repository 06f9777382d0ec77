import asyncio
import sys

import pytest

pytestmark = pytest.mark.anyio

WAYS = ["cancel", "scope", "twice"]
CONDITION = pytest.mark.xfail(sys.version_info < (3, 13), reason="A notify is lost")


@pytest.mark.parametrize("kind", [asyncio.Lock, asyncio.Semaphore])
async def test_lock(cancel_anywhere, kind):
    lock = kind()

    async def use():
        async with lock:
            await asyncio.sleep(0.005)

    ahead = asyncio.create_task(use())
    await asyncio.sleep(0)
    behind = asyncio.create_task(use())
    async with cancel_anywhere(by=WAYS):
        await use()
    await asyncio.gather(ahead, behind)
    assert not lock.locked()


@pytest.mark.parametrize(
    "by", [pytest.param("cancel", marks=CONDITION), "scope", pytest.param("twice", marks=CONDITION)]
)
async def test_condition(cancel_anywhere, by):
    condition, items = asyncio.Condition(), []

    async def consume():
        async with condition:
            await condition.wait_for(lambda: items)
            items.pop()

    async def produce():
        await asyncio.sleep(0.005)
        async with condition:
            items.append("item")
            condition.notify()

    behind, producer = asyncio.create_task(consume()), asyncio.create_task(produce())
    async with cancel_anywhere(by=by):
        await consume()
    await producer
    await asyncio.wait([behind], timeout=0.05)
    behind.cancel()
    assert items == []


async def test_queue(cancel_anywhere):
    queue, received = asyncio.Queue(), []
    asyncio.get_running_loop().call_later(0.005, queue.put_nowait, "item")
    async with cancel_anywhere(by=WAYS):
        received.append(await queue.get())
    await asyncio.sleep(0.01)
    assert len(received) + queue.qsize() == 1


@pytest.mark.xfail(sys.version_info < (3, 12), reason="The cancel is swallowed")
async def test_wait_for(cancel_anywhere):
    async with cancel_anywhere(by=WAYS):
        await asyncio.wait_for(asyncio.sleep(0.005), timeout=5)


async def test_task_group(cancel_anywhere):
    tasks = []
    async with cancel_anywhere(by=WAYS), asyncio.TaskGroup() as group:
        tasks += [group.create_task(asyncio.sleep(delay)) for delay in (0.002, 0.005)]
    assert all(task.done() for task in tasks)
