"""LangGraph, with a node for each step and a checkpointer."""

import asyncio
import os
from typing import Any, ClassVar, TypedDict

import attrs
import langsmith
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import GraphDrained
from langgraph.graph import START, StateGraph
from langgraph.runtime import RunControl
from langgraph.types import Command, interrupt

from famrun_runtime_probe import Runtime, is_blocking, run_operation
from famrun_runtime_probe.authoring.runtime import Declared, StatusAnswer
from famrun_runtime_probe.runtimes import tools
from famrun_runtime_probe.runtimes.fixes import code_of, langgraph_nodes

# Each run has a checkpointer of its own, so all can use one thread id.
CONFIG = {"configurable": {"thread_id": "probe"}}


class GraphState(TypedDict, total=False):
    rejected: bool


@attrs.define
class Handle:
    """`task` is the latest call of the graph. The history is `graph.aget_state(CONFIG)`."""

    graph: Any
    task: asyncio.Task[dict[str, Any]]
    control: RunControl


class LangGraph(Runtime):
    """The task that awaits `ainvoke` is cancelled, a node has a `timeout`, or `interrupt()` asks.
    Blocking work is a synchronous node, or is in `to_thread` where the node must be async.
    """

    package = "langgraph"
    called: ClassVar[Declared] = {
        "cancel": "`Task.cancel()`",
        "timeout": "a node's `timeout`",
        "failure": "parallel nodes",
        "approval": "`interrupt()`",
    }
    mode = "`ainvoke`"
    settings = "`InMemorySaver`"
    promise = "requested"
    source = (
        "`TimeoutPolicy` is documented to rest on asyncio's cancellation, and `add_node` says that "
        "a synchronous node cannot be cancelled safely. `interrupt` is documented to run its "
        "whole node again, so the manual asks that any effect ahead of it be idempotent."
    )
    status_from = "what `ainvoke` returns or raises"
    side_by_side = True

    async def start(self) -> None:
        langsmith.configure(enabled=False)
        for name in list(os.environ):
            if name.startswith(("LANGSMITH_", "LANGCHAIN_")):
                del os.environ[name]

    async def work(self, operation: str) -> None:
        await tools.plainly(operation)

    def node(self, operation: str) -> Any:
        def node(state: GraphState) -> None:
            run_operation(operation)

        return node if is_blocking(operation) else self.async_node(operation)

    def async_node(self, operation: str) -> Any:
        async def node(state: GraphState) -> None:
            await self.work(operation)

        return node

    def asking_node(self, operation: str, before: str | None = None) -> Any:
        async def node(state: GraphState) -> GraphState:
            if before:
                await self.work(before)
            if not interrupt("May this be done?"):
                return {"rejected": True}
            await self.work(operation)
            return {"rejected": False}

        return node

    def begin(self, builder: StateGraph[GraphState]) -> Handle:
        return self.invoke(builder.compile(InMemorySaver()), {"rejected": False})

    def invoke(self, graph: Any, given: object) -> Handle:
        control = RunControl()
        task = asyncio.create_task(graph.ainvoke(given, CONFIG, control=control))
        return Handle(graph, task, control)

    async def submit(self, *operations: str) -> Handle:
        nodes = [(f"step_{number}", self.node(each)) for number, each in enumerate(operations)]
        return self.begin(StateGraph(GraphState).add_sequence(nodes).add_edge(START, "step_0"))

    submit_steps = submit

    async def submit_together(self, *operations: str) -> Handle:
        builder = StateGraph(GraphState)
        for number, operation in enumerate(operations):
            builder.add_node(f"branch_{number}", self.node(operation))
            builder.add_edge(START, f"branch_{number}")
        return self.begin(builder)

    async def submit_with_timeout(self, operation: str, seconds: int) -> Handle:
        builder = StateGraph(GraphState)
        builder.add_node("work", self.async_node(operation), timeout=seconds)
        return self.begin(builder.add_edge(START, "work"))

    async def submit_for_approval(self, before: str, asking: str, sibling: str) -> Handle:
        builder = StateGraph(GraphState)
        builder.add_node("asking", self.asking_node(asking, before))
        builder.add_node("sibling", self.node(sibling))
        return self.begin(builder.add_edge(START, "asking").add_edge(START, "sibling"))

    async def answer(self, handle: Handle, approved: bool) -> None:
        answered = self.invoke(handle.graph, Command(resume=approved))
        handle.task, handle.control = answered.task, answered.control

    async def resume(self, handle: Handle) -> Handle:
        return self.invoke(handle.graph, None)

    async def cancel(self, handle: Handle) -> object:
        return handle.task.cancel()

    async def status(self, handle: Handle) -> StatusAnswer:
        if not handle.task.done():
            return "running"
        try:
            state = handle.task.result()
        except (asyncio.CancelledError, GraphDrained) as stop:
            return "cancelled", type(stop).__name__
        except Exception as error:
            return "failed", type(error).__name__
        if "__interrupt__" in state:
            return "paused", "__interrupt__"
        return "cancelled" if state["rejected"] else "completed"


class Stoppable(LangGraph):
    """Each node's work runs under famrun's `stoppable`, and a node that asks for approval does so
    before any of its work.
    """

    configuration, mends = "stoppable", "default"
    fix = code_of(langgraph_nodes)
    stops = "everything"
    source = "famrun documents that cancelling a call of `stoppable` ends all that it started."

    async def work(self, operation: str) -> None:
        await langgraph_nodes.run_stoppably(run_operation, operation)

    def node(self, operation: str) -> Any:
        return self.async_node(operation)

    async def submit_for_approval(self, before: str, asking: str, sibling: str) -> Handle:
        builder = StateGraph(GraphState)
        langgraph_nodes.add_question(builder, self.node(before), self.asking_node(asking))
        builder.add_node("sibling", self.node(sibling))
        return self.begin(builder.add_edge(START, "prepare").add_edge("prepare", "sibling"))


class OwnGroup(LangGraph):
    """Each node is async, and its work has a process group that a cancelled node kills."""

    configuration = "own_group"
    # Skip these methods' trials, which would show nothing new.
    submit_together = submit_with_timeout = submit_for_approval = answer = None  # type: ignore[assignment]

    async def work(self, operation: str) -> None:
        await tools.in_own_group(operation)

    def node(self, operation: str) -> Any:
        return self.async_node(operation)


class Drain(LangGraph):
    """`RunControl.request_drain()`, for a cancel or a shutdown. The running step finishes."""

    configuration = "drain"
    called: ClassVar[Declared] = "`request_drain()`"
    promise = "ended"
    stops: ClassVar[Declared] = {"cancel": "waiting"}
    source = (
        "`GraphDrained` is documented to mean that the graph stopped between two steps, for "
        "example on a SIGTERM, and that it can be resumed from there."
    )
    # Skip these methods' trials, which do not involve LangGraph's drain.
    submit_together = submit_with_timeout = submit_for_approval = answer = None  # type: ignore[assignment]

    async def start(self) -> None:
        await super().start()
        self.controls: list[RunControl] = []

    def invoke(self, graph: Any, given: object) -> Handle:
        run = super().invoke(graph, given)
        self.controls.append(run.control)
        return run

    async def cancel(self, handle: Handle) -> None:
        handle.control.request_drain()

    async def shutdown(self) -> None:
        for control in self.controls:
            control.request_drain()
