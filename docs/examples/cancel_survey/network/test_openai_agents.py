import asyncio
from contextlib import closing

import pytest
from agents import Agent, Runner, SQLiteSession, function_tool
from agents.testing import ScriptedModel, assistant_message, function_call

pytestmark = pytest.mark.anyio
WAYS = ["cancel", "scope", "twice"]


@function_tool
async def look_up() -> str:
    await asyncio.sleep(0)
    return "found"


@pytest.fixture
def agent():
    script = [[function_call("look_up", {}, call_id="1")], [assistant_message("done")]]
    return Agent(name="agent", model=ScriptedModel(script), tools=[look_up])


async def test_run(cancel_anywhere, agent):
    async with cancel_anywhere(by=WAYS):
        await Runner.run(agent, "first")


async def test_run_streamed(cancel_anywhere, agent):
    async with cancel_anywhere(by=WAYS):
        async for _ in Runner.run_streamed(agent, "first").stream_events():
            pass


async def test_a_session_has_no_call_without_its_output(cancel_anywhere, agent):
    with closing(SQLiteSession("1")) as session:
        await session.get_items()

        async with cancel_anywhere(by=["cancel", "scope"]):
            await Runner.run(agent, "first", session=session)

        kinds = [item.get("type") for item in await session.get_items()]
    assert kinds.count("function_call") == kinds.count("function_call_output")
