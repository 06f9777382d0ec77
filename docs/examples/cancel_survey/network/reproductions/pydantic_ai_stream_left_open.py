"""A second cancel in the clean-up of run_stream leaves the model's stream to the collector.

The second cancel comes 1, 2, 3, ... turns of the event loop after the first, or not at all.
"""

import asyncio
import gc
import sys

from pydantic_ai import Agent
from pydantic_ai.models.function import FunctionModel

streams = []


async def words(messages, info):
    streams.append("open")
    try:
        while True:
            await asyncio.sleep(0)
            yield "word"
    finally:
        streams.pop()


async def use(streaming):
    async with Agent(FunctionModel(stream_function=words)).run_stream("hello") as result:
        streaming.set()
        await result.get_output()


async def is_left_open(turns):
    errors = []
    asyncio.get_running_loop().set_exception_handler(
        lambda loop, context: errors.append(repr(context.get("exception")))
    )
    streaming = asyncio.Event()
    task = asyncio.create_task(use(streaming))
    await streaming.wait()
    await asyncio.sleep(0.01)
    task.cancel()
    if turns:
        for _ in range(turns):
            await asyncio.sleep(0)
        task.cancel()
    await asyncio.wait([task])
    del task
    await asyncio.sleep(0.2)
    left = len(streams)
    for _ in range(2):
        gc.collect()
        await asyncio.sleep(0.01)
    when = f"second cancel after {turns} turns" if turns else "one cancel"
    print(f"{when}: {left} open, {len(streams)} after a collection. Logged: {sorted(set(errors))}")
    return bool(left)


async def main():
    left = [await is_left_open(turns) for turns in range(7)]
    return any(left)


sys.exit(asyncio.run(main()))
