import threading
from contextlib import suppress

import pytest
from websockets import ConnectionClosed
from websockets.asyncio.client import connect
from websockets.sync.server import serve

pytestmark = pytest.mark.anyio
WAYS = ["cancel", "scope", "twice"]


def echo_in_two_frames(connection):
    with suppress(ConnectionClosed):
        for message in connection:
            connection.send(slowly([message[:2], message[2:]]))


def slowly(parts):
    for part in parts:
        yield part
        threading.Event().wait(0.01)


@pytest.fixture(scope="module")
def uri():
    with serve(echo_in_two_frames, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"ws://127.0.0.1:{server.socket.getsockname()[1]}"


async def test_recv_loses_no_message(cancel_anywhere, uri):
    async with connect(uri) as connection:
        await connection.send("first")
        received = []

        async with cancel_anywhere(by=WAYS):
            received.append(await connection.recv())

        await connection.send("next")
        while "next" not in received:
            received.append(await connection.recv())
    assert received == ["first", "next"]


async def test_connect_and_close(cancel_anywhere, uri):
    async with cancel_anywhere(by=WAYS), connect(uri) as connection:
        await connection.send("first")
        await connection.recv()
