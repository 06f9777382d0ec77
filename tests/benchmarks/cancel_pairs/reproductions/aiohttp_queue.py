"""A waiter that is woken and then cancelled does not wake the one behind it."""

import asyncio
import sys

import aiohttp


async def main(url):
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=1)) as session:

        async def get():
            async with session.get(url) as response:
                await response.read()

        async def go_first():
            await get()
            second.cancel()

        first, second, third = map(asyncio.create_task, [go_first(), get(), get()])
        await asyncio.wait([first, second, third], timeout=1)
        if first.done() and not third.done():
            print("the next waiter is never woken")


asyncio.run(main(f"http://127.0.0.1:{sys.argv[1]}"))
