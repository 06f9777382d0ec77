"""After Task.cancel(), an httpx client with one connection can make no more requests.

The request is cancelled after 0, 1, 2, ... turns of the event loop, each time with a new client.
"""

import asyncio
import sys
from contextlib import closing, suppress

import httpx


async def answer(reader, writer):
    with closing(writer), suppress(asyncio.IncompleteReadError, ConnectionError):
        while await reader.readuntil(b"\r\n\r\n"):
            writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok")


async def is_lost(url, turns):
    limits, timeout = httpx.Limits(max_connections=1), httpx.Timeout(5, pool=1)
    async with httpx.AsyncClient(limits=limits, timeout=timeout, trust_env=False) as client:
        request = asyncio.create_task(client.get(url))
        for _ in range(turns):
            await asyncio.sleep(0)
        request.cancel()
        await asyncio.wait([request])
        for _ in range(2):
            with suppress(httpx.PoolTimeout):
                await client.get(url)
                return False
        return True


async def main():
    server = await asyncio.start_server(answer, "127.0.0.1", 0)
    url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    lost = [turns for turns in range(30) if await is_lost(url, turns)]
    await asyncio.sleep(0.1)  # The server sees the last connection close.
    print(f"The next two requests raised PoolTimeout after a cancel at these turns: {lost}")
    return bool(lost)


sys.exit(asyncio.run(main()))
