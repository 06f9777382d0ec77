"""The OpenAI Agents SDK, with a scripted model that calls a tool for each step."""

import asyncio
from typing import Literal, NamedTuple

import agents
from agents.testing import ScriptedModel, assistant_message, function_call

from famrun_runtime_probe import Runtime, arun_operation, is_blocking, run_operation
from famrun_runtime_probe.runtime import Status
from famrun_runtime_probe.runtimes.tools import in_own_group


class Run(NamedTuple):
    steps: int
    result: agents.RunResultStreaming
    stream: asyncio.Task[list[object]]


class OpenAIAgents(Runtime):
    """`cancel()` on a streamed run. It counts as cancelled if its stream ends short of a result."""

    package = "openai-agents"
    promise = "ended"
    source = (
        "`RunResultStreaming.cancel` is documented to stop at once, and to cancel all tasks. "
        "It does not speak of a tool's threads or child processes."
    )
    mode: Literal["immediate", "after_turn"] = "immediate"

    async def start(self) -> None:
        agents.set_tracing_disabled(True)

    def tool(self, name: str, operation: str) -> agents.Tool:
        async def awaited() -> None:
            await (in_own_group if own_group else arun_operation)(operation)

        own_group = self.configuration == "own_group"
        plain = is_blocking(operation) and not own_group
        work = (lambda: run_operation(operation)) if plain else awaited
        return agents.function_tool(work, name_override=name, failure_error_function=None)

    async def submit(self, *operations: str) -> Run:
        tools = [self.tool(f"step_{number}", each) for number, each in enumerate(operations)]
        script = [[function_call(tool.name, {}, call_id=tool.name)] for tool in tools]
        model = ScriptedModel([*script, [assistant_message("Done.")]])
        result = agents.Runner.run_streamed(agents.Agent("probe", model=model, tools=tools), "Go.")

        async def stream() -> list[object]:
            return [event async for event in result.stream_events()]

        return Run(len(tools), result, asyncio.create_task(stream()))

    submit_steps = submit

    async def cancel(self, handle: Run) -> None:
        handle.result.cancel(self.mode)

    async def status(self, handle: Run) -> Status:
        if not handle.stream.done():
            return "running"
        if handle.stream.exception():
            return "failed"
        outputs = sum(item.type == "tool_call_output_item" for item in handle.result.new_items)
        return "completed" if outputs == handle.steps else "cancelled"


class OwnGroup(OpenAIAgents):
    """Each tool is async, and its work has a process group that a cancelled tool kills."""

    configuration, mends = "own_group", "default"


class AfterTurn(OpenAIAgents):
    """`cancel(mode="after_turn")`, which lets the running tool finish."""

    configuration, mends = "after_turn", "default"
    source = "That mode is documented to finish the turn, and to stop before the next."
    mode = "after_turn"
