import asyncio
import operator
from typing import Annotated, TypedDict

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import StateGraph

pytestmark = pytest.mark.anyio
CONFIG = {"configurable": {"thread_id": "1"}}


class State(TypedDict):
    steps: Annotated[list[str], operator.add]


def build():
    def node(name):
        async def run(state):
            await asyncio.sleep(0)
            return {"steps": [name]}

        return name, run

    graph = StateGraph(State).add_sequence([node("a"), node("b")]).set_entry_point("a")
    return graph.compile(checkpointer=InMemorySaver())


async def test_resume(cancel_anywhere):
    """The state has each step once. A node may run again, as LangGraph's docs allow."""
    graph = build()

    async with cancel_anywhere(by=["cancel", "scope", "twice"]):
        await graph.ainvoke({"steps": []}, CONFIG, durability="sync")

    began = (await graph.aget_state(CONFIG)).created_at
    assert await graph.ainvoke(None if began else {"steps": []}, CONFIG) == {"steps": ["a", "b"]}
