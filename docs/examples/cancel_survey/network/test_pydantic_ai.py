import asyncio

import pytest
from pydantic_ai import Agent
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.models.test import TestModel

pytestmark = pytest.mark.anyio
OPEN = pytest.mark.xfail(reason="A second cancel leaves the stream to the garbage collector.")


async def test_run(cancel_anywhere):
    agent = Agent(TestModel(custom_output_text="done"), max_concurrency=1)

    @agent.tool_plain
    async def look_up() -> str:
        await asyncio.sleep(0)
        return "found"

    async with cancel_anywhere(by=["cancel", "scope", "twice"]):
        await agent.run("first")

    async with asyncio.timeout(2):
        assert (await agent.run("next")).output == "done"


@pytest.mark.parametrize("by", ["cancel", "scope", pytest.param("twice", marks=OPEN)])
async def test_run_stream(cancel_anywhere, by):
    streams = []

    async def words(messages, info):
        streams.append("open")
        try:
            for word in ("one", "two"):
                await asyncio.sleep(0)
                yield word
        finally:
            streams.pop()

    agent = Agent(FunctionModel(stream_function=words))

    async with cancel_anywhere(by=by), agent.run_stream("first") as result:
        await result.get_output()

    assert streams == []
