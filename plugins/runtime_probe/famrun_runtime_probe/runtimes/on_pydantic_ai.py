"""Pydantic AI, with a scripted model that calls a tool for each step."""

import asyncio
from typing import Any, NamedTuple

from pydantic_ai import Agent, CancellationToken, ModelResponse, TextPart, Tool, ToolCallPart
from pydantic_ai.exceptions import RunCancelled
from pydantic_ai.models.function import FunctionModel

from famrun_runtime_probe import Runtime, arun_operation, is_blocking, run_operation
from famrun_runtime_probe.runtime import Status
from famrun_runtime_probe.runtimes.tools import in_own_group


class Run(NamedTuple):
    token: CancellationToken
    task: asyncio.Task[Any]


async def _work(operation: str) -> None:
    await arun_operation(operation)


def _blocking_work(operation: str) -> None:
    run_operation(operation)


class PydanticAI(Runtime):
    """A `CancellationToken`. The run counts as cancelled once it raises `RunCancelled`."""

    package = "pydantic-ai-slim"
    source = (
        "`AgentRun.cancel` is documented to cancel the tools that are running, and to drain them. "
        "It does not speak of a tool's child processes."
    )

    def tool(self, operation: str) -> Any:
        return _blocking_work if is_blocking(operation) else _work

    async def submit(self, *operations: str) -> Run:
        named = {f"step_{number}": each for number, each in enumerate(operations)}
        script = iter([ToolCallPart(name, {"operation": each}) for name, each in named.items()])
        model = FunctionModel(lambda *_: ModelResponse([next(script, None) or TextPart("Done.")]))
        tools: list[Tool[Any]] = [Tool(self.tool(each), name=name) for name, each in named.items()]
        token = CancellationToken()
        run = Agent(model, tools=tools).run("Go.", cancellation_token=token)
        return Run(token, asyncio.create_task(run))

    submit_steps = submit

    async def cancel(self, handle: Run) -> None:
        handle.token.cancel()

    async def status(self, handle: Run) -> Status:
        if not handle.task.done():
            return "running"
        if isinstance(error := handle.task.exception(), RunCancelled):
            return "cancelled"
        return "failed" if error else "completed"


class OwnGroup(PydanticAI):
    """Each tool is async, and its work has a process group that a cancelled tool kills."""

    configuration, mends = "own_group", "default"

    def tool(self, operation: str) -> Any:
        return in_own_group
