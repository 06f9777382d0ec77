import anyio
import pytest

pytestmark = pytest.mark.anyio

WAYS = ["cancel", "scope", "twice"]
OPEN_FILE = pytest.mark.xfail(reason="The file is left to the garbage collector")
MEMORY_STREAM = pytest.mark.xfail(reason="An item is lost")
CONDITION = pytest.mark.xfail(reason="RuntimeError comes out in place of the cancel")


@pytest.mark.parametrize(
    "make",
    [anyio.Lock, lambda: anyio.Semaphore(1), lambda: anyio.CapacityLimiter(1)],
    ids=["Lock", "Semaphore", "CapacityLimiter"],
)
async def test_lock(cancel_anywhere, make):
    lock = make()

    async def use():
        async with lock:
            await anyio.sleep(0.005)

    async with anyio.create_task_group() as rivals:
        rivals.start_soon(use)
        await anyio.lowlevel.checkpoint()
        rivals.start_soon(use)
        async with cancel_anywhere(by=WAYS):
            await use()
    with anyio.fail_after(1):
        await use()


@pytest.mark.parametrize(
    "by", [pytest.param("cancel", marks=CONDITION), "scope", pytest.param("twice", marks=CONDITION)]
)
async def test_condition(cancel_anywhere, by):
    condition = anyio.Condition()

    async def notify():
        await anyio.sleep(0.005)
        async with condition:
            condition.notify()
            await anyio.sleep(0.005)

    async with anyio.create_task_group() as rivals:
        rivals.start_soon(notify)
        async with cancel_anywhere(by=by), condition:
            await condition.wait()
    assert not condition.locked()


@pytest.mark.parametrize(
    "by",
    [
        pytest.param("cancel", marks=MEMORY_STREAM),
        "scope",
        pytest.param("twice", marks=MEMORY_STREAM),
    ],
)
async def test_memory_stream(cancel_anywhere, by):
    send, receive = anyio.create_memory_object_stream[str](1)
    received = []

    async def produce():
        with send:
            await anyio.sleep(0.005)
            await send.send("item")

    with receive:
        async with anyio.create_task_group() as producers:
            producers.start_soon(produce)
            async with cancel_anywhere(by=by):
                received.append(await receive.receive())
        received += [item async for item in receive]
    assert received == ["item"]


@pytest.mark.parametrize(
    "by", [pytest.param("cancel", marks=OPEN_FILE), "scope", pytest.param("twice", marks=OPEN_FILE)]
)
async def test_open_file(cancel_anywhere, tmp_path, by):
    async with cancel_anywhere(by=by), await anyio.open_file(tmp_path / "notes", "w") as file:
        await file.write("hello")
