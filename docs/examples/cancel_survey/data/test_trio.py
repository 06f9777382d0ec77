import pytest
import trio

pytestmark = pytest.mark.anyio


@pytest.fixture
def anyio_backend():
    return "trio"


@pytest.mark.parametrize(
    "make",
    [trio.Lock, lambda: trio.Semaphore(1), lambda: trio.CapacityLimiter(1)],
    ids=["Lock", "Semaphore", "CapacityLimiter"],
)
async def test_lock(cancel_anywhere, make):
    lock = make()

    async def use():
        async with lock:
            await trio.sleep(0.005)

    async with trio.open_nursery() as rivals:
        rivals.start_soon(use)
        await trio.sleep(0.001)
        async with cancel_anywhere():
            await use()
    with trio.fail_after(1):
        await use()


async def test_memory_channel(cancel_anywhere):
    send, receive = trio.open_memory_channel(1)
    received = []

    async def produce():
        with send:
            await trio.sleep(0.005)
            await send.send("item")

    async with trio.open_nursery() as producers:
        producers.start_soon(produce)
        async with cancel_anywhere():
            received.append(await receive.receive())
    received += [item async for item in receive]
    assert received == ["item"]


async def test_open_file(cancel_anywhere, tmp_path):
    async with cancel_anywhere(), await trio.open_file(tmp_path / "notes", "w") as file:
        await file.write("hello")
