"""LangGraph, with a node for each step and a checkpointer."""

import asyncio
import functools
import os
from typing import Any, NamedTuple

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import GraphDrained
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.runtime import RunControl

from famrun_runtime_probe import Runtime, arun_operation, is_blocking, run_operation
from famrun_runtime_probe.runtime import Status
from famrun_runtime_probe.runtimes.tools import in_own_group


class Run(NamedTuple):
    graph: Any
    control: RunControl
    task: asyncio.Task[Any]


def _invoke(graph: Any, given: object) -> Run:
    control, config = RunControl(), {"configurable": {"thread_id": "probe"}}
    return Run(graph, control, asyncio.create_task(graph.ainvoke(given, config, control=control)))


class LangGraph(Runtime):
    """The task that awaits `ainvoke` is cancelled. Blocking work is a synchronous node."""

    package = "langgraph"
    promise = "requested"
    source = "Its executor notes that synchronous work can be cancelled only before it starts."

    async def start(self) -> None:
        os.environ.update(LANGSMITH_TRACING="false", LANGSMITH_TRACING_V2="false")

    def node(self, operation: str) -> Any:
        async def awaited(work: Any, state: MessagesState) -> None:
            await work(operation)

        if self.configuration == "own_group":
            return functools.partial(awaited, in_own_group)
        if is_blocking(operation):
            return lambda state: run_operation(operation)
        return functools.partial(awaited, arun_operation)

    async def submit(self, *operations: str) -> Run:
        nodes = [(f"step {number}", self.node(each)) for number, each in enumerate(operations)]
        graph = StateGraph(MessagesState).add_sequence(nodes).add_edge(START, "step 0")
        return _invoke(graph.compile(InMemorySaver()), {"messages": []})

    submit_steps = submit

    async def resume(self, handle: Run) -> Run:
        return _invoke(handle.graph, None)

    async def cancel(self, handle: Run) -> object:
        return handle.task.cancel()

    async def status(self, handle: Run) -> Status:
        if not handle.task.done():
            return "running"
        if handle.task.cancelled() or isinstance(handle.task.exception(), GraphDrained):
            return "cancelled"
        return "failed" if handle.task.exception() else "completed"


class OwnGroup(LangGraph):
    """Each node is async, and its work has a process group that a cancelled node kills."""

    configuration, mends = "own_group", "default"


class Drain(LangGraph):
    """`RunControl.request_drain()`, which lets the running step finish."""

    configuration, mends = "drain", "default"
    promise = "ended"
    source = "`GraphDrained` is documented to mean that the graph stopped between two steps."

    async def cancel(self, handle: Run) -> None:
        handle.control.request_drain()
