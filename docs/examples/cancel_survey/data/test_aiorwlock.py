import asyncio

import aiorwlock
import pytest

pytestmark = pytest.mark.anyio

WAYS = ["cancel", "scope", "twice"]


async def hold(side):
    async with side:
        await asyncio.sleep(0.005)


@pytest.mark.parametrize("mine", ["reader", "writer"])
@pytest.mark.parametrize("theirs", ["reader", "writer"])
async def test_the_lock_is_free(cancel_anywhere, mine, theirs):
    lock = aiorwlock.RWLock()
    ahead = asyncio.create_task(hold(getattr(lock, theirs)))
    await asyncio.sleep(0)
    behind = asyncio.create_task(hold(lock.writer))
    async with cancel_anywhere(by=WAYS):
        await hold(getattr(lock, mine))
    await asyncio.gather(ahead, behind)
    assert not lock.reader.locked
    assert not lock.writer.locked


@pytest.mark.xfail(reason="The reader waits on, though only another reader holds the lock")
async def test_a_reader_behind_a_cancelled_writer(cancel_anywhere):
    lock = aiorwlock.RWLock()

    async def long_read():
        async with lock.reader:
            await asyncio.sleep(0.3)

    ahead = asyncio.create_task(long_read())
    await asyncio.sleep(0)
    behind = asyncio.create_task(hold(lock.reader))
    async with cancel_anywhere(by=WAYS):
        await hold(lock.writer)
    await asyncio.wait([behind], timeout=0.1)
    served = behind.done()
    await asyncio.gather(ahead, behind)
    assert served
