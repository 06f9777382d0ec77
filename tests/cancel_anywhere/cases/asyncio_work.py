"""What is particular to asyncio: plain tasks, executors, timers, streams and processes."""

import asyncio
import collections
import contextlib
import contextvars
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import AsyncMock

import anyio
import pytest

pytestmark = pytest.mark.anyio
finds = pytest.mark.finds
EVERY_WAY = ["cancel", "scope", "twice"]


def send_slowly(outbox):
    time.sleep(0.05)
    outbox.append("email")


@finds("the test fails", saying="assert not ['email']")
async def test_faulty_effect_of_a_thread_is_awaited(cancel_anywhere):
    outbox = []
    async with cancel_anywhere() as stop:
        await asyncio.to_thread(send_slowly, outbox)
    if stop.cancelled:
        assert not outbox


@finds("late_effect")
async def test_faulty_shield_that_does_not_wait(cancel_anywhere):
    async def send():
        await asyncio.sleep(0.001)
        outbox.append("email")

    outbox = []
    async with cancel_anywhere(watch=lambda: len(outbox)):
        await asyncio.shield(send())


@finds("late_effect")
async def test_faulty_timer(cancel_anywhere):
    outbox = []
    async with cancel_anywhere(watch=lambda: len(outbox)):
        timer = asyncio.get_running_loop().call_later(0.05, outbox.append, "reminder")
        await asyncio.sleep(0)
        timer.cancel()


async def test_correct_timer(cancel_anywhere):
    outbox = []
    async with cancel_anywhere(watch=lambda: len(outbox)):
        timer = asyncio.get_running_loop().call_later(0.05, outbox.append, "reminder")
        try:
            await asyncio.sleep(0)
        finally:
            timer.cancel()


@finds("left_running", saying="The task sleep")
@pytest.mark.parametrize("start", [asyncio.create_task, asyncio.Task])
async def test_faulty_task_left(cancel_anywhere, start):
    async with cancel_anywhere(timeout=0.1):
        task = start(asyncio.sleep(60))
        await asyncio.sleep(0)
        task.cancel()


@finds("left_running", saying="The thread _worker")
async def test_faulty_pool_left(cancel_anywhere):
    async with cancel_anywhere(timeout=0.1):
        pool = ThreadPoolExecutor()
        pool.submit(int).result()
        await asyncio.sleep(0)
        pool.shutdown()


async def test_correct_pools(cancel_anywhere):
    async with cancel_anywhere():
        with ThreadPoolExecutor() as pool:
            await asyncio.get_running_loop().run_in_executor(pool, time.sleep, 0.001)
        await asyncio.to_thread(time.sleep, 0.001)


@finds("left_running", saying="sleep 30")
async def test_faulty_grandchild_left(cancel_anywhere):
    async with cancel_anywhere(timeout=0.3):
        try:
            await asyncio.sleep(0)
        except asyncio.CancelledError:
            shell = await asyncio.create_subprocess_shell("sleep 30 &")
            await shell.wait()
            raise


@pytest.fixture
async def server():
    async def answer(reader, writer):
        with contextlib.closing(writer), contextlib.suppress(ConnectionError):
            while line := await reader.readline():
                await asyncio.sleep(0.02)
                writer.write(line)

    server = await asyncio.start_server(answer, "127.0.0.1", 0)
    yield server.sockets[0].getsockname()
    server.close()


class Client:
    def __init__(self, address, drops_on):
        self.address, self.drops_on, self.streams = address, drops_on, None

    async def get(self, key):
        self.streams = self.streams or await asyncio.open_connection(*self.address)
        reader, writer = self.streams
        try:
            writer.write(key + b"\n")
            return (await reader.readline()).strip()
        except self.drops_on:
            self.close()
            raise

    def close(self):
        self.streams[1].close()
        self.streams = None


async def check_replies(block, client):
    with contextlib.closing(client):
        await client.get(b"hello")
        async with block:
            await client.get(b"a")
        assert await client.get(b"b") == b"b"


@finds("the test fails", saying="assert b'a' == b'b'")
async def test_faulty_reply_left_for_the_next_caller(cancel_anywhere, server):
    await check_replies(cancel_anywhere(), Client(server, drops_on=Exception))


async def test_correct_reply_dropped(cancel_anywhere, server):
    await check_replies(cancel_anywhere(), Client(server, drops_on=BaseException))


async def test_correct_leaves_the_task_as_it_was(cancel_anywhere):
    variable = contextvars.ContextVar("variable")
    loop, task = asyncio.get_running_loop(), asyncio.current_task()
    async with cancel_anywhere(by=EVERY_WAY):
        variable.set("kept")
        assert asyncio.current_task() is task
        try:
            await asyncio.sleep(0.001)
        finally:
            await asyncio.sleep(0)
    assert (variable.get(), task.cancelling(), loop.get_task_factory()) == ("kept", 0, None)
    await asyncio.sleep(0)


async def test_correct_beside_an_older_producer(cancel_anywhere):
    async def produce():
        await asyncio.sleep(0.002)
        await queue.put("item")

    queue, got = asyncio.Queue(), []
    producer = asyncio.create_task(produce())
    async with cancel_anywhere():
        got.append(await queue.get())
    await producer
    assert len(got) + queue.qsize() == 1


@finds("not_reached", saying="a task that began before it")
async def test_faulty_only_waits_for_an_older_task(cancel_anywhere):
    async def work():
        await asyncio.sleep(0.001)

    task = asyncio.create_task(work())
    async with cancel_anywhere():
        await task


@finds("not_reached", saying="another thread's event loop")
async def test_faulty_work_on_another_loop(cancel_anywhere):
    other = asyncio.new_event_loop()
    thread = threading.Thread(target=other.run_forever)
    thread.start()
    try:
        async with cancel_anywhere():
            await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(asyncio.sleep(0.01), other))
    finally:
        other.call_soon_threadsafe(other.stop)
        thread.join()
        other.close()


async def answer_through_a_stream():
    """As Starlette's middleware does. The child closes the stream when it is cancelled."""
    send, receive = anyio.create_memory_object_stream()

    async def child():
        with send:
            await anyio.sleep(0.001)
            await send.send("answer")

    with receive:
        async with anyio.create_task_group() as group:
            group.start_soon(child)
            await anyio.sleep(0)
            await anyio.sleep(0)
            await receive.receive()


async def test_correct_scope_cancels_a_task_with_its_children(cancel_anywhere):
    async with cancel_anywhere(by="scope"):
        await answer_through_a_stream()


@finds("the test fails")
async def test_faulty_by_scope_before_a_task_has_begun(cancel_anywhere):
    async def child():
        try:
            await asyncio.sleep(0.001)
        finally:
            held.clear()

    held = ["lock"]
    async with cancel_anywhere(by="scope"):
        await asyncio.create_task(child())
    assert not held


@pytest.mark.skipif(sys.version_info < (3, 12), reason="eager tasks came with 3.12")
@finds("the test fails", saying="at 6 of 7 points")
async def test_faulty_beside_eager_tasks(cancel_anywhere):
    asyncio.get_running_loop().set_task_factory(asyncio.eager_task_factory)
    first, second = AsyncMock(), AsyncMock()
    async with cancel_anywhere():
        await asyncio.create_task(first())
        asyncio.create_task(asyncio.Lock().acquire())  # noqa: RUF006 (it ends at once)
        await second()
    assert second.await_count == 1


RUNS = collections.Counter()


@finds("the test fails")
@pytest.mark.parametrize("is_last", [False, True])
async def test_faulty_wait_that_the_control_did_not_need(cancel_anywhere, request, is_last):
    RUNS[request.node] += 1
    held = []
    async with cancel_anywhere():
        await asyncio.sleep(0)
        held.append("lock")
        if RUNS[request.node] > 1:  # As when a reply is there before it is asked for.
            await asyncio.sleep(0)
        held.pop()
        if not is_last:
            await asyncio.sleep(0)
    assert not held


async def pages():
    for _ in range(2):
        await asyncio.sleep(0)
        yield


@finds("the test fails", saying="in pages")
async def test_faulty_in_an_async_generator(cancel_anywhere):
    seen = []
    async with cancel_anywhere():
        async for page in pages():
            seen.append(page)
    assert len(seen) != 1


async def stubborn_child():
    with contextlib.suppress(asyncio.CancelledError):
        await asyncio.sleep(0)
        return
    await asyncio.sleep(60)


@finds("hang", saying="in stubborn_child")
async def test_faulty_hang_of_an_awaited_task(cancel_anywhere):
    async with cancel_anywhere(timeout=0.1):
        await asyncio.create_task(stubborn_child())


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="wait_for was rewritten in 3.12")
class TestWaitFor:
    @finds("swallowed:asyncio", saying='cancel_anywhere(allow=["swallowed:asyncio"])')
    async def test_faulty_inside_a_library(self, cancel_anywhere):
        future = asyncio.get_running_loop().create_future()
        async with cancel_anywhere():
            asyncio.get_running_loop().call_soon(future.set_result, None)
            await asyncio.wait_for(future, 5)

    async def test_correct_with_the_printed_allowance(self, cancel_anywhere):
        future = asyncio.get_running_loop().create_future()
        async with cancel_anywhere(allow=["swallowed:asyncio"]):
            asyncio.get_running_loop().call_soon(future.set_result, None)
            await asyncio.wait_for(future, 5)


@finds("swallowed")
async def test_faulty_in_spite_of_a_librarys_allowance(cancel_anywhere):
    async with cancel_anywhere(allow=["swallowed:asyncio"]):
        with contextlib.suppress(asyncio.CancelledError):
            await asyncio.sleep(0.001)
